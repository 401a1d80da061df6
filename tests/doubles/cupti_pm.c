/* CUPTI: PM sampling, with its ways of losing data. A kernel's counts are spread evenly over its
 * time, and any other metric holds for as long as it runs. */
#include <stdlib.h>
#include <string.h>

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>

#include "model.h"

#define MAGIC UINT64_C(0x64656c706d6173)

enum {
    MOST_METRICS = 32,
    NAME_SIZE = 128,
    EVICTION_COUNT = 100 * 1000 * 1000
};

typedef struct sample {
    int64_t start_ns, end_ns;
    double values[MOST_METRICS];
} sample;

typedef struct image {
    uint64_t magic;
    size_t capacity, count;
    bool has_part; /* of the sample after those */
    sample samples[];
} image;

typedef struct span {
    int64_t start_ns, end_ns;
    char *counters;
    double otherwise;
} span;

typedef struct CUpti_PmSampling_Object {
    bool is_enabled, is_running, has_overflowed, has_junk, has_part, is_part_lost;
    int64_t interval_ns, next_ns, stopped_ns;
    char names[MOST_METRICS][NAME_SIZE];
    size_t name_count;
    span *spans;
    size_t span_count;
} sampler;

static sampler samplers[MOST_DEVICES];

static void forget_spans(sampler *subject, int64_t before_ns) {
    size_t kept = 0;
    for (size_t at = 0; at < subject->span_count; at++) {
        if (subject->spans[at].end_ns > before_ns)
            subject->spans[kept++] = subject->spans[at];
        else
            free(subject->spans[at].counters);
    }
    subject->span_count = kept;
}

static void release(sampler *subject) {
    hold("PM sampler", -subject->is_enabled);
    forget_spans(subject, INT64_MAX);
    free(subject->spans);
    *subject = (sampler){0};
}

void pm_reset(void) {
    for (size_t at = 0; at < COUNT(samplers); at++)
        release(&samplers[at]);
}

void pm_observe(const work *done) {
    sampler *subject = &samplers[done->stream->context->device];
    const fake_kernel *kernel = &done->kernel;
    bool is_eviction = strstr(kernel->name, "kernelscope_evict") != NULL;
    if (!subject->is_enabled || (is_eviction && kernel->grid[0] == 1))
        return;
    span *grown = reallocarray(subject->spans, subject->span_count + 1, sizeof *grown);
    if (!grown)
        abort();
    subject->spans = grown;
    grown[subject->span_count++] =
        (span){done->start_ns, done->end_ns, strdup(kernel->counters ? kernel->counters : ""),
               is_eviction ? EVICTION_COUNT : (double)kernel->duration_ns};
}

static double value_of(const span *own, const char *name) {
    size_t length = strlen(name);
    for (const char *found = own->counters; (found = strstr(found, name)); found++)
        if (found[length] == '=' && (found == own->counters || found[-1] == ' '))
            return strtod(found + length + 1, NULL);
    return strstr(name, ".pct") ? 50 : own->otherwise;
}

static void count(const sampler *subject, sample *own) {
    for (const span *each = subject->spans; each && each < subject->spans + subject->span_count;
         each++) {
        int64_t inside_ns = (each->end_ns < own->end_ns ? each->end_ns : own->end_ns) -
                            (each->start_ns > own->start_ns ? each->start_ns : own->start_ns);
        for (size_t at = 0; inside_ns > 0 && at < subject->name_count; at++) {
            const char *name = subject->names[at];
            bool is_count = strlen(strrchr(name, '.')) == strlen(".sum");
            int64_t whole_ns = is_count ? each->end_ns - each->start_ns : subject->interval_ns;
            own->values[at] += value_of(each, name) * (double)inside_ns / (double)whole_ns;
        }
    }
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *call) {
    VENDOR_CALL(fault);
    sampler *subject = &samplers[call->deviceIndex];
    if (fault || subject->is_enabled)
        return fault ? fault : CUPTI_ERROR_INVALID_OPERATION;
    subject->is_enabled = true;
    call->pPmSamplingObject = subject;
    hold("PM sampler", +1);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *call) {
    VENDOR_CALL(fault);
    release(call->pPmSamplingObject);
    return fault;
}

/* A second call has no effect. */
CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *call) {
    VENDOR_CALL(fault);
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = {
        .structSize = CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
        .configImageSize = call->configSize,
        .pConfigImage = (uint8_t *)call->pConfig};
    call_real_cupti("cuptiProfilerHostGetNumOfPasses", &passes);
    bool is_timed = call->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
    if (fault || passes.numOfPasses > 1 || (is_timed && settings.compute_major <= 8))
        return fault ? fault : CUPTI_ERROR_NOT_SUPPORTED;
    if (!call->pPmSamplingObject->interval_ns)
        call->pPmSamplingObject->interval_ns =
            (int64_t)call->samplingInterval * (is_timed ? 5 : 3) / 5;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *call) {
    VENDOR_CALL(fault);
    sampler *subject = call->pPmSamplingObject;
    if (fault || subject->is_running || subject->has_overflowed || !subject->interval_ns)
        return fault ? fault : CUPTI_ERROR_UNKNOWN;
    subject->is_running = subject->has_junk = true;
    subject->next_ns = now_ns() + subject->interval_ns;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *call) {
    VENDOR_CALL(fault);
    sampler *subject = call->pPmSamplingObject;
    if (!subject->is_running)
        return CUPTI_ERROR_INVALID_OPERATION;
    subject->is_running = false;
    subject->stopped_ns = now_ns();
    return fault;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *call) {
    VENDOR_CALL(fault);
    sampler *subject = call->pPmSamplingObject;
    if (fault || call->numMetrics > MOST_METRICS)
        return fault ? fault : CUPTI_ERROR_INVALID_PARAMETER;
    subject->name_count = call->numMetrics;
    for (size_t at = 0; at < call->numMetrics; at++)
        strncpy(subject->names[at], call->pMetricNames[at], NAME_SIZE - 1);
    call->counterDataSize = sizeof(image) + call->maxSamples * sizeof(sample);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params *call) {
    VENDOR_CALL(fault);
    sampler *subject = call->pPmSamplingObject;
    subject->is_part_lost |= subject->has_part;
    *(image *)call->pCounterData =
        (image){MAGIC, (call->counterDataSize - sizeof(image)) / sizeof(sample)};
    return fault;
}

static void add_sample(sampler *subject, image *target, int64_t start_ns, int64_t end_ns) {
    if (target->count == target->capacity)
        return;
    sample *own = &target->samples[target->count++];
    *own = (sample){start_ns, end_ns};
    count(subject, own);
    for (size_t at = 0; subject->is_part_lost && at < subject->name_count; at++)
        own->values[at] /= 8;
    subject->is_part_lost = false;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *call) {
    VENDOR_CALL(fault);
    sampler *subject = call->pPmSamplingObject;
    image *target = (image *)call->pCounterDataImage;
    int64_t until_ns = subject->is_running ? now_ns() : subject->stopped_ns;
    int64_t interval_ns = subject->interval_ns, due = (until_ns - subject->next_ns) / interval_ns;
    subject->has_overflowed |= due > settings.pm_buffer_samples;
    call->overflow = subject->has_overflowed;
    if (fault || subject->has_overflowed)
        return fault ? fault : CUPTI_ERROR_OUT_OF_MEMORY;
    if (subject->has_junk)
        add_sample(subject, target, subject->next_ns - 1000000000, subject->next_ns);
    subject->has_junk = false;
    for (; due > 0; due--, subject->next_ns += interval_ns)
        add_sample(subject, target, subject->next_ns, subject->next_ns + interval_ns);
    forget_spans(subject, subject->next_ns);
    target->has_part = subject->has_part =
        subject->is_running &&
        100 * (until_ns - subject->next_ns) >= settings.pm_whole_pct * interval_ns;
    call->decodeStopReason =
        target->count == target->capacity ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
        : subject->is_running             ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_OTHER
                                          : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *call) {
    VENDOR_CALL(fault);
    const image *data = (const image *)call->pCounterDataImage;
    call->numTotalSamples = data->capacity;
    call->numCompletedSamples = data->count;
    call->numPopulatedSamples = data->count + data->has_part;
    return fault;
}

CUptiResult
cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *call) {
    VENDOR_CALL(fault);
    const sample *own = &((const image *)call->pCounterDataImage)->samples[call->sampleIndex];
    call->startTimestamp = (uint64_t)(own->start_ns - settings.clock_lag_ns);
    call->endTimestamp = (uint64_t)(own->end_ns - settings.clock_lag_ns);
    return fault;
}

bool pm_evaluate(const void *bytes, size_t position, size_t count, double *values) {
    const image *data = bytes;
    if (data->magic == MAGIC)
        memcpy(values, data->samples[position].values, count * sizeof *values);
    return data->magic == MAGIC;
}
