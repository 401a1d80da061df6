#include "capture/counters/batch.h"

#include "vendor/checkpoint.h"

enum {
    FREE_BYTES_PER_CHANGED_BYTE = 8
};

ks_status ks_batch_move_to(ks_batch *batch, const ks_context *context) {
    ks_allocations_forget(&batch->allocations);
    batch->context = context->handle;
    ks_status status = ks_allocations_add_ours(&batch->allocations, context->evictor.buffer);
    return status == KS_OK ? ks_allocations_search(&batch->allocations) : status;
}

ks_status ks_batch_add(ks_batch *batch, ks_saved_launch *saved, size_t entry, bool evicts) {
    size_t number;
    if (batch->count == 0)
        batch->budget_bytes = ks_driver_free_bytes() / FREE_BYTES_PER_CHANGED_BYTE;
    ks_status status = ks_history_mark(&batch->history, &batch->allocations, &number);
    if (status != KS_OK)
        return status;
    batch->slots[batch->count] = (ks_slot){entry};
    batch->launches[batch->count++] = (ks_batched_launch){*saved, number, evicts};
    *saved = (ks_saved_launch){0};
    return KS_OK;
}

/* The next mark alone would miss what the kernel wrote, if the program had zeroed it again. */
ks_status ks_batch_confirm(ks_batch *batch) {
    return ks_history_mark(&batch->history, &batch->allocations, &(size_t){0});
}

void ks_batch_withdraw(ks_batch *batch) {
    ks_saved_launch_clear(&batch->launches[--batch->count].saved);
}

bool ks_batch_is_full(const ks_batch *batch, const ks_profiler *profiler) {
    /* Until the profiler has shown itself to be selective, each eviction may take a range too. */
    return batch->count >= (profiler->is_selective ? KS_BATCH_RANGES : KS_BATCH_RANGES / 2 - 1) ||
           batch->history.changed.bytes > batch->budget_bytes;
}

bool ks_batch_has(const ks_batch *batch, CUfunction function) {
    for (size_t at = 0; at < batch->count; at++) {
        const ks_saved_launch *saved = &batch->launches[at].saved;
        if (saved->function == function || saved->launch.function == function)
            return true;
    }
    return false;
}

static ks_status launch_again(ks_batch *batch, size_t position, ks_counting *counting,
                              const ks_context *context) {
    const ks_batched_launch *own = &batch->launches[position];
    CUstream stream = own->saved.launch.config.hStream;
    ks_status status = position == 0 ? ks_history_rewind(&batch->history, stream) : KS_OK;
    if (status == KS_OK)
        status =
            ks_history_advance(&batch->history, position ? own[-1].mark : 0, own->mark, stream);
    if (status == KS_OK && own->evicts)
        status = ks_counting_empty_caches(counting, context, stream);
    batch->slots[position].range = counting->profiler.ranges;
    if (status == KS_OK)
        status = ks_profiler_begin_kernel(&counting->profiler);
    if (status == KS_OK)
        status = ks_driver_check(ks_launch_repeat(&own->saved.launch), "replay a kernel");
    if (status == KS_OK)
        status = ks_profiler_end_kernel(&counting->profiler);
    /* The next launch's memory may be restored on another stream. */
    return status == KS_OK ? ks_driver_check(ks_driver.cuCtxSynchronize(), "replay a kernel")
                           : status;
}

static ks_status make_pass(ks_batch *batch, ks_counting *counting, const ks_context *context,
                           size_t group) {
    ks_status status = ks_counting_start(counting, context, group, KS_BATCH_RANGES);
    /* The first launch's memory is rewound into an evicted L2, as that of the others is. Straight
     * after the profiler's first start, up to 200 KB of it outlasted the launch's own eviction. */
    if (status == KS_OK && batch->launches[0].evicts)
        status = ks_counting_empty_caches(counting, context,
                                          batch->launches[0].saved.launch.config.hStream);
    for (size_t at = 0; status == KS_OK && at < batch->count; at++)
        status = launch_again(batch, at, counting, context);
    return status == KS_OK ? ks_profiler_stop(&counting->profiler) : status;
}

static ks_status make_passes(ks_batch *batch, ks_counting *counting) {
    ks_capture *capture = counting->collector.capture;
    ks_context *context;
    ks_status status = ks_gpus_use_context(&capture->gpus, batch->context, &context);
    for (size_t group = 0; status == KS_OK && group < capture->plan->group_count; group++) {
        for (size_t pass = 0; status == KS_OK && pass < capture->plan->groups[group].passes; pass++)
            status = make_pass(batch, counting, context, group);
        if (status == KS_OK)
            status = ks_counting_harvest(counting, batch->slots, batch->count);
    }
    return status;
}

/* The checkpoint might not cover all that the history has rewound. */
static ks_status return_to(const ks_history *history, size_t present, ks_status replayed) {
    ks_failure failure = {0};
    ks_failure_keep(&failure, replayed);
    ks_failure_keep(&failure, ks_history_rewind(history, NULL));
    ks_failure_keep(&failure, ks_history_advance(history, 0, present, NULL));
    ks_failure_keep(&failure, ks_driver_check(ks_driver.cuCtxSynchronize(), "restore memory"));
    return ks_failure_report(&failure);
}

static ks_status replay_in_checkpoint(ks_batch *batch, ks_counting *counting) {
    ks_checkpoint checkpoint;
    size_t present;
    ks_status status = ks_capture_wait(counting->collector.capture);
    if (status == KS_OK)
        status = ks_allocations_update(&batch->allocations);
    if (status == KS_OK)
        status = ks_history_end(&batch->history, &batch->allocations, &present);
    if (status == KS_OK)
        status = ks_checkpoint_save(&checkpoint, batch->context);
    if (status != KS_OK)
        return status;
    status = return_to(&batch->history, present, make_passes(batch, counting));
    status = ks_counting_restore(counting, &checkpoint, status);
    ks_checkpoint_free(&checkpoint);
    return status;
}

static void empty(ks_batch *batch) {
    while (batch->count > 0)
        ks_batch_withdraw(batch);
    ks_history_clear(&batch->history);
}

ks_status ks_batch_replay(ks_batch *batch, ks_counting *counting) {
    if (batch->history.marks.count == 0 && batch->count == 0)
        return KS_OK;
    ks_status status = ks_driver_check(ks_driver.cuCtxPushCurrent(batch->context), "replay");
    if (status != KS_OK)
        return status;
    status = batch->count > 0 ? replay_in_checkpoint(batch, counting) : KS_OK;
    empty(batch);
    ks_driver.cuCtxPopCurrent(&(CUcontext){NULL});
    return status;
}

void ks_batch_clear(ks_batch *batch) {
    /* Freeing works without the context too, so a failed push is no reason to leak. */
    bool pushed = batch->context && ks_driver.cuCtxPushCurrent(batch->context) == CUDA_SUCCESS;
    empty(batch);
    if (pushed)
        ks_driver.cuCtxPopCurrent(&(CUcontext){NULL});
    ks_allocations_clear(&batch->allocations);
    batch->context = NULL;
}
