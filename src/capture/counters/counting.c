#include "capture/counters/counting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "capture/counters.h"
#include "device/green.h"

size_t ks_counters_passes(const ks_plan *plan) {
    size_t passes = 0;
    for (size_t at = 0; at < plan->group_count; at++)
        passes += plan->groups[at].passes;
    return passes ? passes : 1;
}

ks_status ks_counters_unfinished(const ks_plan *plan) {
    return ks_fail(
        KS_ERROR_STATE,
        "These metrics need %zu passes. Repeat the runs for as long as ks_session_end_pass asks.",
        ks_counters_passes(plan));
}

ks_status ks_counters_open(ks_capture *capture, ks_collector **collector) {
    if (capture->record_copies)
        return ks_fail(KS_ERROR_UNSUPPORTED, "Copies can only be timed, so record_copies can't be "
                                             "used with counters. Measure twice.");
    if (capture->replay_mode == KS_REPLAY_KERNEL && ks_counters_passes(capture->plan) > 1)
        return ks_kernel_replay_open(capture, collector);
    return ks_passes_open(capture, collector);
}

ks_status ks_counters_check_chip(const ks_capture *capture, CUdevice device) {
    const char *planned = NULL, *chip = NULL;
    ks_status status = ks_counters_chip(capture->planned_device, &planned);
    if (status == KS_OK)
        status = ks_counters_chip(device, &chip);
    if (status != KS_OK || strcmp(chip, planned) == 0)
        return status;
    return ks_fail(KS_ERROR_UNSUPPORTED,
                   "The counters were chosen for the current GPU, a %s, but a kernel ran on GPU "
                   "%d, a %s. Make that the current device before measuring.",
                   planned, device, chip);
}

static ks_profiler_setup set_up(const ks_capture *capture, CUcontext context, size_t group,
                                size_t capacity) {
    bool by_region = capture->replay_mode == KS_REPLAY_RANGE;
    return (ks_profiler_setup){context, &capture->plan->groups[group], capacity, by_region,
                               .chooses = !by_region};
}

ks_status ks_counting_start(ks_counting *counting, const ks_context *context, size_t group,
                            size_t capacity) {
    const ks_capture *capture = counting->collector.capture;
    ks_status status = context->device == counting->device
                           ? KS_OK
                           : ks_counters_check_chip(capture, context->device);
    counting->device = context->device;
    if (status == KS_OK)
        status = ks_capture_wait(capture);
    if (status == KS_OK)
        status = ks_profiler_start(&counting->profiler,
                                   set_up(capture, context->handle, group, capacity));
    return status;
}

ks_status ks_counting_prime(ks_counting *counting, size_t group, size_t capacity) {
    const ks_capture *capture = counting->collector.capture;
    CUcontext context = NULL;
    CUdevice device = counting->device;
    CUresult result = ks_green_current_parent(&context);
    if (result == CUDA_SUCCESS && context)
        result = ks_driver.cuCtxGetDevice(&device);
    if (result != CUDA_SUCCESS || !context || device != counting->device ||
        capture->open_captures > 0)
        return ks_driver_check(result, "find the current context");
    return ks_profiler_prime(&counting->profiler, set_up(capture, context, group, capacity));
}

ks_status ks_counting_await_eviction(const ks_counting *counting, CUstream stream) {
    return counting->profiler.is_selective && counting->collector.capture->open_captures == 0
               ? ks_driver_check(ks_driver.cuStreamSynchronize(stream),
                                 "wait for the eviction of L2")
               : KS_OK;
}

ks_status ks_counting_empty_caches(ks_counting *counting, const ks_context *context,
                                   CUstream stream) {
    ks_status status = ks_eviction_drop_code();
    ks_profiler_skip_kernel(&counting->profiler);
    if (status == KS_OK)
        status = ks_evictor_launch(&context->evictor, stream);
    return status == KS_OK ? ks_counting_await_eviction(counting, stream) : status;
}

ks_status ks_counting_restore(ks_counting *counting, ks_checkpoint *checkpoint,
                              ks_status replayed) {
    ks_failure failure = {0};
    ks_failure_keep(&failure, replayed);
    if (replayed != KS_OK)
        ks_profiler_disable(&counting->profiler);
    ks_status status = ks_checkpoint_restore(checkpoint);
    if (status != KS_OK && ks_checkpoint_restore(checkpoint) != KS_OK)
        status = ks_fail(status, "%s The kernel has been applied twice.", ks_last_error());
    ks_failure_keep(&failure, status);
    return ks_failure_report(&failure);
}

static void store(ks_reading *readings, const ks_counter_group *group, const double *values,
                  const char *why_missing) {
    for (size_t at = 0; at < group->count; at++)
        readings[group->metrics[at]] =
            (ks_reading){isfinite(values[at]) ? values[at] : NAN, why_missing};
}

static const char *why_counters_go_missing(const ks_profile *profile) {
    if (strstr(profile->devices.rows[0].name, "MIG"))
        return "MIG hides the counters of units that instances share; use a whole GPU for them";
    return "the counter overflowed, was not collected, or is a ratio of zero events";
}

ks_status ks_counting_harvest(ks_counting *counting, const ks_slot *slots, size_t count) {
    const ks_capture *capture = counting->collector.capture;
    ks_profiler *profiler = &counting->profiler;
    const ks_counter_group *group = profiler->setup.group;
    double *values = malloc(group->count * sizeof *values);
    ks_status status = values ? ks_profiler_decode(profiler) : ks_out_of_memory();
    for (size_t at = 0; status == KS_OK && at < count; at++) {
        if (!capture->ledger.entries.items[slots[at].entry].activity.kind)
            continue;
        status = ks_partition_evaluate(slots[at].host, profiler, slots[at].range, values);
        if (status == KS_OK)
            store(ks_ledger_readings(&capture->ledger, slots[at].entry), group, values,
                  why_counters_go_missing(capture->profile));
    }
    free(values);
    return status == KS_OK ? ks_profiler_clear_image(profiler) : status;
}

ks_status ks_counting_check_launch(const ks_launch *launch) {
    /* CUPTI would give a whole graph the counters of just one of its kernels, and no error. */
    if (launch->kind == KS_LAUNCH_GRAPH)
        return ks_fail(
            KS_ERROR_UNSUPPORTED,
            "Counters can't be read for each kernel of a CUDA graph in this mode. Sample them with "
            "replay_mode=\"sampled\", measure the graph whole with replay_mode=\"range\", or ask "
            "only for times.");
    if (launch->kind != KS_LAUNCH_KERNEL)
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "Counters can't be read for kernels launched with the driver's deprecated "
                       "calls. Use cuLaunchKernel, or replay_mode=\"range\".");
    return KS_OK;
}

void ks_counting_close(ks_collector *collector) {
    ks_profiler_disable(&((ks_counting *)collector)->profiler);
    ks_partitions_clear(&((ks_counting *)collector)->partitions);
    free(collector);
}
