#include "capture/counters/at_once.h"

#include "capture/counters/batch.h"
#include "vendor/cupti_abilities.h"

/* The profiler's first start slows the next kernel by 0.4 us, unless a restore follows. */
static ks_status settle(const ks_counting *counting, ks_checkpoint *checkpoint) {
    if (!checkpoint || counting->profiler.has_made_a_pass || ks_cupti_counts_its_restores())
        return KS_OK;
    ks_status status = ks_checkpoint_restore(checkpoint);
    return status == KS_OK ? ks_capture_wait(counting->collector.capture) : status;
}

/* The last pass has no checkpoint. */
static ks_status begin_pass(ks_at_once *replay, const ks_launch *launch, const ks_context *context,
                            size_t group, ks_checkpoint *checkpoint) {
    ks_counting *counting = replay->counting;
    bool evicts = ks_capture_evicts_each_kernel(counting->collector.capture);
    /* With a batch's room, so that the profiler need not start afresh between the two. */
    ks_status status = ks_counting_start(counting, context, group, KS_BATCH_RANGES);
    if (status == KS_OK && evicts)
        status = settle(counting, checkpoint);
    if (status == KS_OK && evicts)
        status = ks_counting_empty_caches(counting, context, launch->config.hStream);
    replay->slot.range = counting->profiler.ranges;
    return status == KS_OK ? ks_profiler_begin_kernel(&counting->profiler) : status;
}

static ks_status repeat_once(ks_at_once *replay, const ks_launch *launch,
                             ks_checkpoint *checkpoint) {
    /* The program's own launch will fail in the same way, and that is for it to handle. */
    replay->was_rejected = ks_launch_repeat(launch) != CUDA_SUCCESS;
    if (replay->was_rejected)
        return KS_OK;
    return ks_counting_restore(replay->counting, checkpoint,
                               ks_profiler_stop(&replay->counting->profiler));
}

static ks_status repeat_all_but_last(ks_at_once *replay, const ks_launch *launch,
                                     const ks_context *context, ks_checkpoint *checkpoint) {
    const ks_plan *plan = replay->counting->collector.capture->plan;
    for (size_t group = 0; group < plan->group_count; group++) {
        bool is_last = group + 1 == plan->group_count;
        ks_status status = KS_OK;
        for (size_t left = plan->groups[group].passes - is_last; left > 0; left--) {
            status = begin_pass(replay, launch, context, group, checkpoint);
            if (status == KS_OK)
                status = repeat_once(replay, launch, checkpoint);
            if (status != KS_OK || replay->was_rejected)
                return status;
        }
        if (!is_last && (status = ks_counting_harvest(replay->counting, &replay->slot, 1)) != KS_OK)
            return status;
    }
    return KS_OK;
}

ks_status ks_at_once_begin(ks_at_once *replay, const ks_launch *launch, const ks_context *context) {
    size_t last_group = replay->counting->collector.capture->plan->group_count - 1;
    ks_checkpoint checkpoint;
    ks_status status = ks_checkpoint_save(&checkpoint, context->handle);
    if (status != KS_OK)
        return status;
    status = repeat_all_but_last(replay, launch, context, &checkpoint);
    ks_checkpoint_free(&checkpoint);
    if (status == KS_OK && !replay->was_rejected)
        status = begin_pass(replay, launch, context, last_group, NULL);
    if (status != KS_OK || replay->was_rejected)
        ks_profiler_disable(&replay->counting->profiler);
    return status;
}

ks_status ks_at_once_end(ks_at_once *replay, const ks_launch *launch) {
    if (replay->was_rejected)
        return ks_fail(
            KS_ERROR_UNSUPPORTED,
            "The driver refused to launch %.200s for replay. Use replay_mode=\"function\".",
            launch->symbol);
    ks_status status = ks_profiler_stop(&replay->counting->profiler);
    return status == KS_OK ? ks_counting_harvest(replay->counting, &replay->slot, 1) : status;
}
