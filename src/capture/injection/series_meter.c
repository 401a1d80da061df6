#include "capture/injection/series_meter.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "capture/counters.h"
#include "capture/injection/log.h"
#include "capture/sampled/reader.h"

enum {
    MOST_GPUS = 64,
    MOST_SAMPLES = 5 * 1000 * 1000 /* which keeps a profile within the size that loads */
};

/* It has a plan of its own, as only one thread at a time may evaluate with each. */
typedef struct sampled_gpu {
    ks_plan *plan;
    ks_pm pm;
    ks_pm_reader reader;
    ks_sample_entry *entry;
} sampled_gpu;

static ks_collector meter;
static int64_t first_interval_ns;
static bool is_met[MOST_GPUS];
static sampled_gpu *_Atomic gpus[MOST_GPUS];
static _Atomic int64_t sampled_since_ns[MOST_GPUS];
static atomic_bool is_closed;
static atomic_size_t sample_count;

static ks_status log_sample(void *owner, ks_time_span period, const double *values) {
    sampled_gpu *gpu = owner;
    size_t size = gpu->pm.group->count * sizeof *values;
    if (++sample_count > MOST_SAMPLES)
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "A process keeps at most %d samples. Give a longer --sample-interval-ns.",
                       MOST_SAMPLES);
    *gpu->entry = (ks_sample_entry){gpu->pm.device, period.start_ns, period.end_ns};
    memcpy(gpu->entry->values, values, size);
    ks_log_entry(KS_ENTRY_SAMPLE, gpu->entry, sizeof *gpu->entry + size, NULL);
    return ks_log_is_recording() ? KS_OK : ks_fail(KS_ERROR_STATE, "The recording has ended.");
}

ks_status ks_series_meter_check(size_t passes) {
    if (passes == 1)
        return KS_OK;
    if (passes == 0)
        return ks_fail(
            KS_ERROR_ARGUMENT,
            "None of these metrics is a counter to sample. Name one, or leave --metrics out.");
    return ks_fail(
        KS_ERROR_UNSUPPORTED,
        "These metrics need %zu passes of sampling, and a run makes just one. `kernelscope "
        "metrics --passes pmsampling:NAME ...` shows what fits together.",
        passes);
}

static ks_status plan_again(const ks_capture *capture, ks_plan **plan) {
    const ks_plan *first = capture->plan;
    const char **names = calloc(first->metrics.count, sizeof *names), *chip;
    for (size_t at = 0; names && at < first->metrics.count; at++)
        names[at] = first->metrics.rows[at].name;
    ks_status status =
        names ? ks_counters_chip(capture->planned_device, &chip) : ks_out_of_memory();
    if (status == KS_OK)
        status = ks_plan_new_sampled(names, first->metrics.count, chip, plan);
    free(names);
    return status == KS_OK ? ks_series_meter_check((*plan)->group_count) : status;
}

static ks_status start(sampled_gpu *gpu, CUdevice device) {
    ks_status status = ks_counters_check_chip(meter.capture, device);
    if (status == KS_OK)
        status = plan_again(meter.capture, &gpu->plan);
    if (status != KS_OK)
        return status;
    gpu->pm = (ks_pm){device, gpu->plan->groups, first_interval_ns, log_sample, gpu};
    gpu->entry = malloc(sizeof *gpu->entry + gpu->pm.group->count * sizeof(double));
    status = gpu->entry ? ks_records_add_copies() : ks_out_of_memory();
    if (status == KS_OK)
        status = ks_pm_open(&gpu->pm);
    return status == KS_OK ? ks_pm_reader_start(&gpu->reader, &gpu->pm) : status;
}

static void release(sampled_gpu *gpu) {
    ks_pm_close(&gpu->pm);
    ks_plan_free(gpu->plan);
    free(gpu->entry);
    free(gpu);
}

/* A GPU that can't be sampled is no reason to lose its times. */
static ks_status before_launch(ks_collector *collector, const ks_launch *launch,
                               ks_context *context) {
    (void)collector, (void)launch;
    if (!context || context->device >= MOST_GPUS || is_closed || is_met[context->device])
        return KS_OK;
    CUdevice device = context->device;
    is_met[device] = true;
    sampled_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return ks_out_of_memory();
    if (start(gpu, device) == KS_OK) {
        gpus[device] = gpu;
        sampled_since_ns[device] = ks_wall_ns();
    } else {
        ks_log_warn(KS_WARNING_FAILURE, "GPU %d was not sampled. %s", device, ks_last_error());
        release(gpu);
    }
    return KS_OK;
}

static void close_meter(ks_collector *collector) {
    (void)collector;
    is_closed = true;
    for (CUdevice device = 0; device < MOST_GPUS; device++) {
        sampled_gpu *gpu = atomic_exchange(&gpus[device], NULL);
        if (!gpu)
            continue;
        if (ks_pm_reader_stop(&gpu->reader) != KS_OK)
            ks_log_warn(sample_count > MOST_SAMPLES ? "lost" : KS_WARNING_FAILURE,
                        "Sampling GPU %d stopped. %s", device, ks_last_error());
        else if (gpu->pm.interval_ns != first_interval_ns)
            ks_log_warn("lost",
                        "Reading the samples of GPU %d fell behind, so their interval was raised "
                        "to %" PRId64 " ns. Give that as --sample-interval-ns to leave no gaps.",
                        device, gpu->pm.interval_ns);
        release(gpu);
    }
}

ks_collector *ks_series_meter_open(ks_capture *capture, int64_t interval_ns) {
    static const ks_collector_methods methods = {.before_launch = before_launch,
                                                 .close = close_meter};
    meter = (ks_collector){&methods, capture};
    first_interval_ns = interval_ns ? interval_ns : KS_POLLED_INTERVAL_NS;
    return &meter;
}

void ks_series_meter_receive(const ks_record *record) {
    int64_t since_ns = record->device < MOST_GPUS ? sampled_since_ns[record->device] : 0;
    int64_t start_ns = record->start_ns > since_ns ? record->start_ns : since_ns;
    if (since_ns && record->end_ns > since_ns && ks_log_is_on_our_clock(record))
        ks_log_entry(KS_ENTRY_WORK, &(ks_sample_entry){record->device, start_ns, record->end_ns},
                     sizeof(ks_sample_entry), NULL);
}
