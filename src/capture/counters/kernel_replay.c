/* Runs each kernel once for every pass, from restored memory. A launch waits in a batch if that is
 * safe, and is otherwise replayed at once.
 *
 * Only a function's code tells which it is, and CUPTI lends that only during a launch. So a first
 * launch joins the batch on trial, inside a checkpoint that can undo it. */
#include <stdlib.h>

#include "capture/counters/at_once.h"
#include "capture/counters/batch.h"
#include "capture/counters/reach.h"
#include "capture/memory_calls.h"
#include "device/green.h"
#include "frameworks/libraries.h"

enum {
    NOTE_AT_ONCE = 1,
    NOTE_BATCHED,
    NOTE_ON_TRIAL,
    NOTE_ONLY_LISTED,
    NOTE_UNMEASURED
};

enum {
    LEAST_FREE_BYTES = 256 << 20 /* for a batch's own table and kernel */
};

typedef struct replay {
    ks_counting counting;
    ks_batch batch;
    ks_reach reach;
    ks_at_once at_once;
    ks_checkpoint before_trial;
    bool are_trials_useless; /* one has shown no code, which a counted launch still may */
    ks_context *context;     /* of the launch under way, like the next two */
    CUfunction function;
    const char *symbol;
    int64_t counted_region, crowded_region; /* the last to have a first kernel, and a second */
} replay;

static ks_capture *capture_of(const replay *self) {
    return self->counting.collector.capture;
}

static ks_status drain(ks_collector *collector) {
    replay *self = (replay *)collector;
    ks_status status = ks_batch_replay(&self->batch, &self->counting);
    collector->capture->has_waiting_launches = false;
    return status;
}

/* A failure ends the measurement, and may have left the history unfit to replay from. */
static ks_status give_up_on_failure(replay *self, ks_status status) {
    if (status != KS_OK) {
        ks_batch_clear(&self->batch);
        capture_of(self)->has_waiting_launches = false;
    }
    return status;
}

static ks_status choose_partition(replay *self, const ks_launch *launch) {
    const ks_capture *capture = capture_of(self);
    ks_partitions *partitions = &self->counting.partitions;
    ks_status status = KS_OK;
    if (ks_partitions_is_new(partitions, launch)) {
        ks_profiler_disable(&self->counting.profiler);
        status = ks_partitions_learn(partitions, capture, launch);
    }
    return status == KS_OK
               ? ks_partitions_choose(partitions, capture, launch, &self->at_once.slot.host)
               : status;
}

/* For a caller who refuses a region with several kernels, unless it failed. So a second kernel's
 * counters are never used, and after such a region has ended well, nor are any others. */
static bool is_wasted(const replay *self) {
    const ks_capture *capture = capture_of(self);
    bool is_refused = self->crowded_region != KS_NONE &&
                      !ks_region_failed(capture->profile, self->crowded_region);
    return capture->one_kernel && (is_refused || capture->region == self->counted_region);
}

static ks_status add_entry(replay *self, const ks_launch *launch, const ks_context *context) {
    if (ks_is_collective(launch->symbol))
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "The kernel %.200s talks to other GPUs, and would hang if it were replayed. "
                       "Use replay_mode=\"function\" or \"range\", on every rank.",
                       launch->symbol);
    ks_entry *entry;
    ks_status status = ks_counting_check_launch(launch);
    /* This also loads a lazy module, whose variables must exist before memory is saved. */
    if (status == KS_OK)
        status = ks_capture_add_kernel(capture_of(self), launch, context->device, &entry);
    if (status == KS_OK)
        self->at_once = (ks_at_once){&self->counting, {entry->position}};
    return status;
}

static ks_status replay_at_once(replay *self, const ks_launch *launch, ks_context *context) {
    ks_capture *capture = capture_of(self);
    /* The checkpoint saves the batch's copies too. */
    ks_status status =
        self->batch.history.whole.bytes > KS_SPARE_BYTES ? drain(&self->counting.collector) : KS_OK;
    if (status == KS_OK)
        status = choose_partition(self, launch);
    if (status == KS_OK && !ks_capture_evicts_each_kernel(capture) &&
        ks_capture_must_evict(capture, context))
        status = ks_capture_evict(capture, launch, context);
    /* For that time it counts as waiting, which keeps other threads' copies out. */
    bool had_waiting_launches = atomic_exchange(&capture->has_waiting_launches, true);
    if (status == KS_OK)
        status = ks_at_once_begin(&self->at_once, launch, context);
    capture->has_waiting_launches = had_waiting_launches;
    *launch->note = status == KS_OK ? NOTE_AT_ONCE : 0;
    return status;
}

static bool may_wait(const replay *self, const ks_launch *launch) {
    return ks_reach_code_of(&self->reach, launch) != KS_CODE_REACHES_FURTHER &&
           ks_launch_can_be_saved(launch) &&
           !ks_green_find(launch->config.hStream, &(ks_green){0}) &&
           ks_driver_free_bytes() >= LEAST_FREE_BYTES;
}

static ks_status move_batch(replay *self, const ks_context *context) {
    if (self->batch.context == context->handle)
        return KS_OK;
    ks_status status = drain(&self->counting.collector);
    return status == KS_OK ? ks_batch_move_to(&self->batch, context) : status;
}

/* A first replay at once shows whether the profiler is selective, and so how much a batch holds.
 * The checkpoint needs room for the program's memory and for the history's copy of it. */
static bool may_have_trial(const replay *self) {
    size_t bytes = ks_allocations_bytes(&self->batch.allocations, KS_MEMORY_PLAIN);
    return self->counting.profiler.has_made_a_pass && !self->are_trials_useless &&
           3 * bytes <= ks_store_room_on_gpu();
}

/* Leaves the note unset if the launch can't wait. */
static ks_status add_to_batch(replay *self, const ks_launch *launch, ks_context *context) {
    ks_capture *capture = capture_of(self);
    ks_allocations *allocations = &self->batch.allocations;
    ks_saved_launch saved;
    bool is_followed = false, is_trial = ks_reach_code_of(&self->reach, launch) == KS_CODE_UNSEEN;
    ks_status status = ks_launch_save(launch, &saved);
    if (status == KS_OK)
        status = move_batch(self, context);
    if (status == KS_OK)
        status = ks_allocations_update(allocations);
    if (status == KS_OK)
        status = ks_reach_check(&self->reach, launch, &saved, allocations, &is_followed);
    is_followed = is_followed && ks_history_has_room(&self->batch.history, allocations) &&
                  (!is_trial || may_have_trial(self));
    if (status == KS_OK && is_followed)
        status = ks_batch_add(&self->batch, &saved, self->at_once.slot.entry,
                              ks_capture_must_evict(capture, context));
    if (status == KS_OK && is_followed && is_trial)
        status = ks_checkpoint_save(&self->before_trial, context->handle);
    if (status == KS_OK && is_followed) {
        capture->has_waiting_launches = true;
        *launch->note = is_trial ? NOTE_ON_TRIAL : NOTE_BATCHED;
    }
    ks_saved_launch_clear(&saved);
    return status;
}

static ks_status measure(replay *self, const ks_launch *launch, ks_context *context) {
    ks_capture *capture = capture_of(self);
    ks_status status = add_entry(self, launch, context);
    if (status == KS_OK && is_wasted(self)) {
        *launch->note = NOTE_ONLY_LISTED;
        return KS_OK;
    }
    if (status == KS_OK && capture->cache_control != KS_CACHE_NONE)
        status = ks_evictor_prepare(&context->evictor, context->device);
    if (status == KS_OK)
        status = ks_capture_wait(capture);
    if (status == KS_OK && may_wait(self, launch))
        status = add_to_batch(self, launch, context);
    return status != KS_OK || *launch->note ? status : replay_at_once(self, launch, context);
}

static ks_status before_launch(ks_collector *collector, const ks_launch *launch,
                               ks_context *context) {
    replay *self = (replay *)collector;
    self->context = context;
    self->function = launch->function;
    self->symbol = launch->symbol;
    if (context)
        return give_up_on_failure(self, measure(self, launch, context));
    *launch->note = NOTE_UNMEASURED; /* it may still show its code */
    /* A graph may free memory. Once a collective has begun, it may not be safe to wait for it. */
    return launch->kind == KS_LAUNCH_GRAPH || ks_is_collective(launch->symbol) ? drain(collector)
                                                                               : KS_OK;
}

static ks_status end_batched(replay *self) {
    self->context->evicted_region = capture_of(self)->region;
    ks_status status = ks_capture_wait(capture_of(self));
    if (status == KS_OK)
        status = ks_batch_confirm(&self->batch);
    return status == KS_OK && ks_batch_is_full(&self->batch, &self->counting.profiler)
               ? drain(&self->counting.collector)
               : status;
}

/* A variable of its module may be in memory that the history didn't know of before the launch. */
static ks_status judge_trial(replay *self, const ks_launch *launch, bool *may_stay) {
    ks_batch *batch = &self->batch;
    ks_code_reach code = ks_reach_code_of(&self->reach, launch);
    self->are_trials_useless = code == KS_CODE_UNSEEN;
    *may_stay = code == KS_CODE_PLAIN_MEMORY;
    ks_status status = ks_capture_wait(capture_of(self));
    if (status == KS_OK && *may_stay)
        status = ks_reach_check(&self->reach, launch, &batch->launches[batch->count - 1].saved,
                                &batch->allocations, may_stay);
    *may_stay &= ks_history_unfollowed_bytes(&batch->history, &batch->allocations) == 0;
    return status;
}

/* The program's launch has been undone, so the last pass is ours, and is made whatever fails. */
static ks_status replay_after_trial(replay *self, const ks_launch *launch) {
    ks_status status = replay_at_once(self, launch, self->context);
    CUresult result = ks_launch_repeat(launch);
    if (result != CUDA_SUCCESS && ks_launch_repeat(launch) != CUDA_SUCCESS)
        return ks_fail(KS_ERROR_VENDOR,
                       "The driver refused to replay %.200s, so it has not been applied. Use "
                       "replay_mode=\"function\".",
                       launch->symbol);
    if (status == KS_OK)
        status = ks_driver_check(result, "replay a kernel");
    return status == KS_OK ? ks_at_once_end(&self->at_once, launch) : status;
}

static ks_status end_trial(replay *self, const ks_launch *launch) {
    bool may_stay;
    ks_status status = judge_trial(self, launch, &may_stay);
    if (status == KS_OK && !may_stay)
        status = ks_checkpoint_restore(&self->before_trial);
    ks_checkpoint_free(&self->before_trial);
    if (status != KS_OK || may_stay)
        return status == KS_OK ? end_batched(self) : status;
    ks_batch_withdraw(&self->batch);
    return replay_after_trial(self, launch);
}

static void forget_refused(replay *self, uint64_t note) {
    if (note == NOTE_ON_TRIAL)
        ks_checkpoint_free(&self->before_trial);
    if (note == NOTE_ON_TRIAL || note == NOTE_BATCHED)
        ks_batch_withdraw(&self->batch);
    else
        ks_profiler_disable(&self->counting.profiler);
}

static ks_status after_launch(ks_collector *collector, const ks_launch *launch) {
    replay *self = (replay *)collector;
    uint64_t note = *launch->note;
    self->function = NULL;
    if (note == NOTE_UNMEASURED)
        return KS_OK;
    ks_activity *activity =
        &collector->capture->ledger.entries.items[self->at_once.slot.entry].activity;
    if (launch->result != CUDA_SUCCESS) {
        activity->kind = NULL;
        forget_refused(self, note);
        return KS_OK;
    }
    if (note == NOTE_ONLY_LISTED) {
        if (activity->region == self->counted_region)
            self->crowded_region = activity->region;
        return KS_OK;
    }
    self->counted_region = activity->region;
    if (note == NOTE_AT_ONCE)
        return ks_at_once_end(&self->at_once, launch);
    return give_up_on_failure(self,
                              note == NOTE_ON_TRIAL ? end_trial(self, launch) : end_batched(self));
}

static ks_status on_resource(ks_collector *collector, CUpti_CallbackId id,
                             const CUpti_ResourceData *resource) {
    replay *self = (replay *)collector;
    if (id != CUPTI_CBID_RESOURCE_MODULE_PROFILED || !self->function)
        return KS_OK;
    return ks_reach_learn(&self->reach, self->function, self->symbol, resource->resourceDescriptor);
}

static ks_status on_memory_call(ks_collector *collector, const CUpti_CallbackData *call) {
    replay *self = (replay *)collector;
    ks_call_effect effect = ks_memory_call_read(call);
    if (effect.unloads)
        ks_reach_clear(&self->reach);
    if (effect.gained)
        return ks_allocations_hint(&self->batch.allocations, effect.gained);
    /* Our copies must never be the reason that the program runs out of memory. */
    bool needs_room = effect.wanted_bytes > 0 && collector->capture->has_waiting_launches &&
                      effect.wanted_bytes + LEAST_FREE_BYTES > ks_driver_free_bytes();
    return effect.ends_batch || needs_room || ks_batch_has(&self->batch, effect.altered)
               ? drain(collector)
               : KS_OK;
}

static ks_status pause_replay(ks_collector *collector, CUcontext dying) {
    replay *self = (replay *)collector;
    ks_status status = drain(collector);
    if (dying && dying == self->counting.profiler.setup.context)
        ks_profiler_disable(&self->counting.profiler);
    if (dying && dying == self->batch.context)
        ks_batch_clear(&self->batch);
    if (dying)
        ks_reach_clear(&self->reach);
    return status;
}

static void close_replay(ks_collector *collector) {
    collector->capture->guards_memory = collector->capture->has_waiting_launches = false;
    ks_batch_clear(&((replay *)collector)->batch);
    ks_reach_clear(&((replay *)collector)->reach);
    ks_counting_close(collector);
}

ks_status ks_kernel_replay_open(ks_capture *capture, ks_collector **collector) {
    static const ks_collector_methods methods = {
        .before_launch = before_launch,
        .after_launch = after_launch,
        .drain = drain,
        .pause = pause_replay,
        .on_resource = on_resource,
        .on_memory_call = on_memory_call,
        .close = close_replay,
        .serialises = true,
    };
    ks_status status = ks_checkpoint_load();
    if (status == KS_OK)
        status = ks_memory_calls_listen();
    if (status == KS_OK && capture->cache_control != KS_CACHE_ALL)
        status =
            ks_profile_warn(capture->profile, KS_NONE, "cache",
                            "These metrics need several passes, and restoring memory between them "
                            "disturbs L2, so the kernels don't find it as the program left it. Use "
                            "replay_mode=\"function\" to measure with a warm cache.");
    if (status != KS_OK)
        return status;
    replay *self = malloc(sizeof *self);
    if (!self)
        return ks_out_of_memory();
    *self = (replay){.counting = {{&methods, capture}, .device = capture->planned_device},
                     .counted_region = KS_NONE,
                     .crowded_region = KS_NONE};
    capture->guards_memory = true;
    *collector = &self->counting.collector;
    return KS_OK;
}
