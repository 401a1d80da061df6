/* The GPU writes records to a buffer in host memory, and decoding moves all that are there into an
 * image. CUPTI loses data in three ways without an error, and each shows here as a gap in time:
 *
 * - Samples that don't fit the image are dropped.
 * - The first sample after a start covers the time since the last stop, with part of its counts.
 * - Some counters are written out several times in a busy interval, and the image adds the parts
 * up. Clearing the image while it holds an incomplete sample makes that sample too small. */
#include "capture/sampled/pm.h"

#include <stdlib.h>
#include <time.h>

#include "base/clock.h"

#define CALL(name, last_field, ...)                                                                \
    CUpti_PmSampling_##name##_Params call = {                                                      \
        KS_SIZE_UP_TO(CUpti_PmSampling_##name##_Params, last_field), __VA_ARGS__}

#define WHAT_WORKS "Counters can still be read for each kernel, without sampling."

enum {
    BUFFER_BYTES = 256 << 20,   /* GH100 writes 14 KB for a sample of the set "sampled" */
    LATE_START_NS = 100 * 1000, /* sampling may begin only just as the call to start it returns */
    SPARE_SAMPLES = 64,
    POLLED_CAPACITY = 4096
};

ks_status ks_pm_check_interval(int64_t interval_ns) {
    if (interval_ns == 0 ||
        (interval_ns >= KS_SHORTEST_INTERVAL_NS && interval_ns <= KS_LONGEST_INTERVAL_NS))
        return KS_OK;
    return ks_fail(KS_ERROR_ARGUMENT, "The interval between samples must be from %d to %d ns.",
                   KS_SHORTEST_INTERVAL_NS, KS_LONGEST_INTERVAL_NS);
}

static ks_status check_supported(CUdevice device) {
    CUpti_Profiler_DeviceSupported_Params support = {
        KS_SIZE_UP_TO(CUpti_Profiler_DeviceSupported_Params, api), .cuDevice = device,
        .api = CUPTI_PROFILER_PM_SAMPLING};
    ks_status status = ks_cupti_check(ks_cupti.cuptiProfilerDeviceSupported(&support),
                                      "ask whether the GPU can sample");
    if (status != KS_OK || support.isSupported == CUPTI_PROFILER_CONFIGURATION_SUPPORTED ||
        (int)support.isSupported == KS_LIMITED_SUPPORT)
        return status;
    return ks_fail(
        KS_ERROR_UNSUPPORTED,
        "CUPTI says that GPU %d can't sample its counters over time in this set-up. " WHAT_WORKS,
        device);
}

static ks_status configure(const ks_pm *pm) {
    int major = 0, minor = 0;
    CUresult result = ks_driver.cuDeviceGetAttribute(
        &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, pm->device);
    if (result == CUDA_SUCCESS)
        result = ks_driver.cuDeviceGetAttribute(
            &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, pm->device);
    if (result != CUDA_SUCCESS)
        return ks_driver_check(result, "ask for the GPU's architecture");
    CALL(SetConfig, triggerMode, .pPmSamplingObject = pm->object,
         .configSize = pm->group->config_size, .pConfig = pm->group->config_image,
         .hardwareBufferSize = BUFFER_BYTES, .samplingInterval = (uint64_t)pm->interval_ns,
         .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    /* Turing and GA100 have only a clock that varies. Below 2 GHz, this gives no more samples. */
    if (major * 10 + minor <= 80) {
        call.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
        call.samplingInterval *= 2;
    }
    return ks_cupti_check(ks_cupti.cuptiPmSamplingSetConfig(&call), "set up sampling over time");
}

ks_status ks_pm_open(ks_pm *pm) {
    CALL(Enable, pPmSamplingObject, .deviceIndex = (size_t)pm->device);
    ks_status status = check_supported(pm->device);
    if (status != KS_OK)
        return status;
    if (!(pm->values = calloc(pm->group->count, sizeof *pm->values)))
        return ks_out_of_memory();
    status = ks_cupti_check(ks_cupti.cuptiPmSamplingEnable(&call), "take the counters to sample");
    if (status != KS_OK)
        return status;
    pm->object = call.pPmSamplingObject;
    return configure(pm);
}

static ks_status halt(ks_pm *pm) {
    CALL(Stop, pPmSamplingObject, .pPmSamplingObject = pm->object);
    CUptiResult result = pm->is_running ? ks_cupti.cuptiPmSamplingStop(&call) : CUPTI_SUCCESS;
    pm->is_running = false;
    pm->stopped_ns = ks_wall_ns();
    return ks_cupti_check(result, "stop sampling over time");
}

void ks_pm_close(ks_pm *pm) {
    CALL(Disable, pPmSamplingObject, .pPmSamplingObject = pm->object);
    (void)halt(pm);
    if (pm->object)
        ks_cupti.cuptiPmSamplingDisable(&call);
    free(pm->image);
    free(pm->values);
    *pm = (ks_pm){pm->device, pm->group, pm->interval_ns, pm->sink, pm->owner};
}

/* Three intervals allow for a clock that varies. A sleep would overshoot by many short ones. */
static void await_sample(const ks_pm *pm, int64_t delay_ns) {
    const int64_t longest_spin_ns = 200000;
    int64_t wait_ns = delay_ns + 3 * pm->interval_ns, until_ns = ks_steady_ns() + wait_ns;
    while (ks_steady_ns() < until_ns)
        if (wait_ns > longest_spin_ns)
            nanosleep(&(struct timespec){.tv_nsec = (long)pm->interval_ns}, NULL);
}

ks_status ks_pm_start(ks_pm *pm) {
    CALL(Start, pPmSamplingObject, .pPmSamplingObject = pm->object);
    pm->started_ns = ks_wall_ns();
    ks_status status =
        ks_cupti_check(ks_cupti.cuptiPmSamplingStart(&call), "start sampling over time");
    pm->is_running = status == KS_OK;
    if (status == KS_OK)
        await_sample(pm, LATE_START_NS);
    return status;
}

ks_status ks_pm_stop(ks_pm *pm) {
    await_sample(pm, 0);
    return halt(pm);
}

static ks_status clear_image(ks_pm *pm) {
    CALL(CounterDataImage_Initialize, pCounterData, .pPmSamplingObject = pm->object,
         .counterDataSize = pm->image_size, .pCounterData = pm->image);
    pm->taken = 0;
    return ks_cupti_check(ks_cupti.cuptiPmSamplingCounterDataImageInitialize(&call),
                          "make room for samples");
}

/* Clearing takes time for every sample that would fit, so the image isn't kept much too large. */
static ks_status prepare_image(ks_pm *pm, size_t samples) {
    if (samples <= pm->capacity && pm->capacity <= 4 * samples)
        return clear_image(pm);
    CALL(GetCounterDataSize, counterDataSize, .pPmSamplingObject = pm->object,
         .pMetricNames = pm->group->names, .numMetrics = pm->group->count,
         .maxSamples = (uint32_t)samples);
    ks_status status =
        ks_cupti_check(ks_cupti.cuptiPmSamplingGetCounterDataSize(&call), "make room for samples");
    if (status != KS_OK)
        return status;
    free(pm->image);
    pm->image = calloc(1, call.counterDataSize);
    pm->image_size = call.counterDataSize;
    pm->capacity = pm->image ? samples : 0;
    return pm->image ? clear_image(pm) : ks_out_of_memory();
}

static ks_status take(ks_pm *pm, size_t sample, ks_time_span wanted) {
    CALL(CounterData_GetSampleInfo, endTimestamp, .pPmSamplingObject = pm->object,
         .pCounterDataImage = pm->image, .counterDataImageSize = pm->image_size,
         .sampleIndex = sample);
    ks_status status = ks_cupti_check(ks_cupti.cuptiPmSamplingCounterDataGetSampleInfo(&call),
                                      "read a sample's time");
    ks_time_span period = {(int64_t)call.startTimestamp, (int64_t)call.endTimestamp};
    bool is_whole =
        !pm->is_next_broken && period.start_ns >= pm->started_ns && period.end_ns > period.start_ns;
    pm->is_next_broken = false;
    if (status != KS_OK || !is_whole || period.end_ns < wanted.start_ns ||
        period.start_ns > wanted.end_ns)
        return status;
    status = ks_counter_group_evaluate(pm->group, pm->image, pm->image_size, sample, pm->values);
    return status == KS_OK ? pm->sink(pm->owner, period, pm->values) : status;
}

static ks_status count_samples(const ks_pm *pm, size_t *begun, size_t *complete) {
    CALL(GetCounterDataInfo, numCompletedSamples, .pCounterDataImage = pm->image,
         .counterDataImageSize = pm->image_size);
    CUptiResult result = ks_cupti.cuptiPmSamplingGetCounterDataInfo(&call);
    *begun = call.numPopulatedSamples;
    *complete = call.numCompletedSamples;
    return ks_cupti_check(result, "count the samples");
}

/* `begun` counts the image's samples, with any that is incomplete. */
static ks_status decode(ks_pm *pm, ks_time_span wanted, size_t *begun) {
    CALL(DecodeData, overflow, .pPmSamplingObject = pm->object, .pCounterDataImage = pm->image,
         .counterDataImageSize = pm->image_size);
    CUptiResult result = ks_cupti.cuptiPmSamplingDecodeData(&call);
    size_t complete = 0;
    *begun = 0;
    if (call.overflow || result == CUPTI_ERROR_OUT_OF_MEMORY) {
        pm->has_overflowed = true;
        return KS_OK;
    }
    pm->has_overflowed =
        call.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
    ks_status status = ks_cupti_check(result, "decode the samples");
    if (status == KS_OK)
        status = count_samples(pm, begun, &complete);
    while (status == KS_OK && pm->taken < complete)
        status = take(pm, pm->taken++, wanted);
    return status;
}

ks_status ks_pm_read(ks_pm *pm, ks_time_span wanted) {
    int64_t samples = (pm->stopped_ns - pm->started_ns) / pm->interval_ns;
    samples = samples < 0 ? 0 : samples < KS_MOST_HELD_SAMPLES ? samples : KS_MOST_HELD_SAMPLES;
    ks_status status = prepare_image(pm, (size_t)samples + SPARE_SAMPLES);
    return status == KS_OK ? decode(pm, wanted, &(size_t){0}) : status;
}

ks_status ks_pm_prepare_to_poll(ks_pm *pm) {
    pm->is_next_broken = false;
    return prepare_image(pm, POLLED_CAPACITY);
}

/* Once the image is half full, this decodes over and over until it finds no sample incomplete, as
 * happens just after one has ended. If room runs short first, that one sample is given up. */
ks_status ks_pm_poll(ks_pm *pm) {
    const ks_time_span always = {0, INT64_MAX};
    const int64_t patience_ns = 20000000;
    size_t begun;
    ks_status status = decode(pm, always, &begun);
    if (status != KS_OK || begun < pm->capacity / 2)
        return status;
    int64_t until_ns = ks_steady_ns() + patience_ns;
    while (status == KS_OK && !pm->has_overflowed && pm->is_running && begun > pm->taken &&
           ks_steady_ns() < until_ns)
        status = decode(pm, always, &begun);
    if (status != KS_OK || pm->has_overflowed ||
        (begun > pm->taken && begun < pm->capacity - pm->capacity / 4))
        return status;
    pm->is_next_broken = begun > pm->taken;
    return clear_image(pm);
}
