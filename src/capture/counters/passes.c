/* Keeps the profiler running across many launches, as starting it is what costs. It then makes a
 * range of each measured kernel. Unless it is selective, our evictions and the unmeasured "strays"
 * get ranges too, which are skipped.
 *
 * With a single pass, a full batch is simply read and another begun. With several, the program
 * repeats its runs, and each measured kernel must follow as many others every time, whether or not
 * they were counted. */
#include <stdlib.h>

#include "capture/counters.h"
#include "capture/counters/counting.h"
#include "frameworks/libraries.h"

enum {
    SMALL_CAPACITY = 8,
    USUAL_CAPACITY = 64,
    LONG_RUN_CAPACITY = 256,
    BATCHES_OF_A_LONG_RUN = 12,
    LARGEST_CAPACITY = 4096,
    STRAYS_WORTH_A_RESTART = 16,
};

enum {
    NOTE_STRAY = 1,
    NOTE_MEASURED
};

typedef struct passes {
    ks_counting counting;
    bool is_single, by_region;
    size_t capacity, full_batches;
    KS_ARRAY(ks_slot) slots; /* the measured ranges, as the first pass made them */
    size_t group, pass;
    bool is_repeat;

    struct progress {
        size_t next_slot;
        size_t launches; /* of every kind, since the runs began */
        size_t strays_in_a_row;
        bool has_begun;
        bool has_outgrown; /* the profiler had to stop, so this pass only counts the ranges */
        bool met_graph, was_cut_short;
        bool is_in_range;        /* the open region has been given its range */
        uint64_t range_launches; /* as in ks_slot; a sum, so that threads may take any turns */
    } now;
} passes;

static ks_capture *capture_of(const passes *self) {
    return self->counting.collector.capture;
}

/* A kernel that is to find L2 warm must not be the one to pay for the profiler's first start. */
static ks_status prime_for_warm_cache(passes *self) {
    bool is_needed = capture_of(self)->cache_control == KS_CACHE_NONE &&
                     !self->counting.profiler.image && !self->now.has_outgrown;
    return is_needed ? ks_counting_prime(&self->counting, self->group, self->capacity) : KS_OK;
}

static ks_status read_batch(passes *self) {
    if (!self->now.has_begun)
        return KS_OK;
    ks_status status = ks_profiler_stop(&self->counting.profiler);
    if (status == KS_OK)
        status = ks_counting_harvest(&self->counting, self->slots.items, self->slots.count);
    self->slots.count = 0;
    self->now = (struct progress){0};
    return status;
}

static ks_status passes_differ(const char *how) {
    return ks_fail(KS_ERROR_UNSUPPORTED,
                   "The passes launched different kernels (%s), so their counters don't belong "
                   "together. Call the function once beforehand, so that compiling and autotuning "
                   "are over, or use replay_mode=\"kernel\".",
                   how);
}

static ks_status let_stray_pass(passes *self, const ks_launch *launch) {
    ks_profiler *profiler = &self->counting.profiler;
    bool is_countable = launch->kind == KS_LAUNCH_KERNEL;
    bool takes_range = !profiler->is_selective;
    self->now.launches += takes_range;
    self->now.met_graph |= takes_range && !is_countable;
    if (!self->now.has_begun || launch->context != profiler->setup.context)
        return KS_OK;
    if (!takes_range) {
        *launch->note = is_countable ? NOTE_STRAY : 0;
        if (is_countable)
            ks_profiler_skip_kernel(profiler);
        return KS_OK;
    }
    bool must_stop = !is_countable || profiler->ranges == self->capacity;
    if (self->is_single && (must_stop || ks_is_collective(launch->symbol) ||
                            ++self->now.strays_in_a_row > STRAYS_WORTH_A_RESTART))
        return read_batch(self);
    self->now.was_cut_short |= !is_countable;
    ks_status status = must_stop ? ks_profiler_stop(profiler) : KS_OK;
    ks_profiler_skip_kernel(profiler);
    *launch->note = NOTE_STRAY;
    return status;
}

static bool has_own_range(const passes *self, bool evicts) {
    return evicts && !self->by_region && !self->counting.profiler.is_selective;
}

static ks_status make_room(passes *self, const ks_context *context, bool evicts) {
    size_t ranges = 1 + has_own_range(self, evicts);
    ks_profiler *profiler = &self->counting.profiler;
    bool has_moved = self->now.has_begun && context->handle != profiler->setup.context;
    bool is_full = self->now.has_begun && profiler->ranges + ranges > self->capacity;
    ks_status status = KS_OK;
    if (self->is_single && (has_moved || is_full)) {
        status = read_batch(self);
        /* More room saves 0.16 ms a kernel. But it takes 0.4 s, and sweeps L2. */
        if (is_full && ++self->full_batches == BATCHES_OF_A_LONG_RUN &&
            capture_of(self)->cache_control == KS_CACHE_ALL)
            self->capacity = LONG_RUN_CAPACITY;
    } else if (has_moved || self->now.was_cut_short) {
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "Passes can't be repeated over kernels %s. Use replay_mode=\"kernel\".",
                       has_moved ? "in several CUDA contexts" : "with a CUDA graph between them");
    } else if (is_full) {
        self->now.has_outgrown = true;
        status = ks_profiler_stop(profiler);
    }
    if (status == KS_OK && !self->now.has_begun)
        status = ks_counting_start(&self->counting, context, self->group, self->capacity);
    self->now.has_begun = status == KS_OK;
    return status;
}

static ks_status add_slot(passes *self, const ks_launch *launch, const ks_context *context,
                          ks_slot slot) {
    ks_capture *capture = capture_of(self);
    ks_entry *entry;
    ks_status status = self->by_region
                           ? ks_capture_add_range(capture, capture->region, context->device, &entry)
                           : ks_capture_add_kernel(capture, launch, context->device, &entry);
    if (status != KS_OK)
        return status;
    slot.entry = entry->position;
    if (!self->by_region)
        status = ks_partitions_choose(&self->counting.partitions, capture, launch, &slot.host);
    return status == KS_OK ? ks_array_push(&self->slots, slot) : status;
}

/* That needs the GPU's one profiler. So a single pass is read, and a first of several is redone. */
static ks_status learn_partition(passes *self, const ks_launch *launch) {
    ks_counting *counting = &self->counting;
    if (self->by_region || self->is_repeat || capture_of(self)->open_captures > 0 ||
        !ks_partitions_is_new(&counting->partitions, launch))
        return KS_OK;
    ks_status status = self->is_single ? read_batch(self) : ks_profiler_stop(&counting->profiler);
    if (status != KS_OK)
        return status;
    ks_profiler progress = {.setup.context = counting->profiler.setup.context,
                            .is_selective = counting->profiler.is_selective,
                            .kernels = counting->profiler.kernels,
                            .ranges = counting->profiler.ranges};
    ks_profiler_disable(&counting->profiler);
    status = ks_partitions_learn(&counting->partitions, capture_of(self), launch);
    if (!self->now.has_begun)
        return status == KS_OK ? prime_for_warm_cache(self) : status;
    counting->profiler = progress;
    self->now.has_outgrown = true;
    return status;
}

/* A first call often launches more strays than later ones, so a shortfall is padded out. */
static ks_status match_slot(passes *self, const ks_launch *launch, size_t kernels_before) {
    ks_capture *capture = capture_of(self);
    if (self->now.next_slot == self->slots.count)
        return passes_differ("a later one launched more");
    ks_slot slot = self->slots.items[self->now.next_slot];
    const ks_activity *first = &capture->ledger.entries.items[slot.entry].activity;
    int64_t kernel = first->kernel;
    ks_status status = self->by_region ? KS_OK : ks_capture_find_kernel(capture, launch, &kernel);
    if (status == KS_OK && (kernel != first->kernel || capture->region != first->region))
        return passes_differ("another name, shape or annotation");
    if (status == KS_OK && kernels_before > slot.kernels_before)
        return passes_differ("more of them outside the annotations");
    for (; status == KS_OK && kernels_before < slot.kernels_before; kernels_before++) {
        status = ks_eviction_launch_idle(launch->config.hStream);
        ks_profiler_skip_kernel(&self->counting.profiler);
    }
    return status;
}

static ks_status measure(passes *self, const ks_launch *launch, ks_context *context) {
    ks_capture *capture = capture_of(self);
    ks_profiler *profiler = &self->counting.profiler;
    bool evicts = ks_capture_must_evict(capture, context);
    ks_status status = make_room(self, context, evicts);
    if (status != KS_OK)
        return status;
    self->now.launches += 1 + has_own_range(self, evicts);
    if (evicts && !self->by_region)
        ks_profiler_skip_kernel(profiler);
    const ks_slot slot = {.range = profiler->ranges, .kernels_before = profiler->kernels};
    status = self->is_repeat ? match_slot(self, launch, slot.kernels_before)
                             : add_slot(self, launch, context, slot);
    if (status == KS_OK && evicts)
        status = ks_capture_evict(capture, launch, context);
    if (status != KS_OK)
        return status;
    self->now.next_slot++;
    self->now.strays_in_a_row = 0;
    self->now.is_in_range = self->by_region;
    if (self->by_region)
        return ks_profiler_push(profiler, slot.range);
    status = evicts ? ks_counting_await_eviction(&self->counting, launch->config.hStream) : KS_OK;
    return status == KS_OK ? ks_profiler_begin_kernel(profiler) : status;
}

static ks_status add_to_range(passes *self, const ks_launch *launch, ks_context *context) {
    ks_status status = self->now.is_in_range ? KS_OK : measure(self, launch, context);
    if (status == KS_OK && context->handle != self->counting.profiler.setup.context)
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "A range's counters cover one CUDA context, and this one used several. "
                       "Annotate each context's work apart.");
    self->now.range_launches += ks_launch_fingerprint(launch);
    if (status != KS_OK)
        return status;
    /* A range may span several green contexts, so this only warns of them. */
    return ks_partitions_choose(&self->counting.partitions, capture_of(self), launch,
                                &(CUpti_Profiler_Host_Object *){NULL});
}

static ks_status before_launch(ks_collector *collector, const ks_launch *launch,
                               ks_context *context) {
    passes *self = (passes *)collector;
    /* A warm-up's launch is the best place, as starting the profiler anew sweeps L2. */
    bool is_early = capture_of(self)->cache_control == KS_CACHE_NONE && !self->now.has_begun;
    ks_status status = context || is_early ? learn_partition(self, launch) : KS_OK;
    if (status != KS_OK)
        return status;
    if (!context) {
        status = prime_for_warm_cache(self);
        return status != KS_OK || self->by_region ? status : let_stray_pass(self, launch);
    }
    if (self->by_region)
        return add_to_range(self, launch, context);
    status = ks_counting_check_launch(launch);
    if (status == KS_OK)
        status = measure(self, launch, context);
    if (status == KS_OK)
        *launch->note = NOTE_MEASURED;
    return status;
}

static ks_status after_launch(ks_collector *collector, const ks_launch *launch) {
    passes *self = (passes *)collector;
    bool was_measured = *launch->note == NOTE_MEASURED;
    if (launch->result != CUDA_SUCCESS) {
        ks_profiler_withdraw_kernel(&self->counting.profiler, was_measured);
        if (was_measured)
            collector->capture->ledger.entries
                .items[self->slots.items[self->now.next_slot - 1].entry]
                .activity.kind = NULL;
    }
    bool was_last = was_measured && self->is_repeat && self->now.next_slot == self->slots.count;
    return was_last ? ks_profiler_stop(&self->counting.profiler)
                    : ks_profiler_end_kernel(&self->counting.profiler);
}

static ks_status end_region(ks_collector *collector) {
    passes *self = (passes *)collector;
    if (!self->now.is_in_range)
        return KS_OK;
    ks_status status = ks_profiler_pop(&self->counting.profiler);
    ks_slot *slot = &self->slots.items[self->now.next_slot - 1];
    if (!self->is_repeat)
        slot->launches = self->now.range_launches;
    else if (status == KS_OK && slot->launches != self->now.range_launches)
        status = passes_differ("in one range");
    self->now.is_in_range = false;
    self->now.range_launches = 0;
    return status;
}

static bool is_pass_full(const ks_collector *collector) {
    const passes *self = (const passes *)collector;
    return !self->is_single && (self->now.met_graph || 2 * self->now.launches > self->capacity);
}

static ks_status grow(passes *self) {
    size_t needed = self->slots.items[self->slots.count - 1].range + 1;
    if (needed > LARGEST_CAPACITY)
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "One pass would have to follow %zu launches, and the limit is %d. Use "
                       "replay_mode=\"kernel\", or annotate less at a time.",
                       needed, LARGEST_CAPACITY);
    self->capacity = needed > self->capacity ? needed : self->capacity;
    ks_profiler_disable(&self->counting.profiler);
    return KS_OK;
}

static ks_status advance(passes *self) {
    const ks_plan *plan = capture_of(self)->plan;
    if (++self->pass < plan->groups[self->group].passes)
        return KS_OK;
    ks_status status = ks_counting_harvest(&self->counting, self->slots.items, self->slots.count);
    self->pass = 0;
    self->group = (self->group + 1) % plan->group_count;
    if (self->group == 0)
        self->slots.count = 0;
    if (plan->group_count > 1)
        ks_profiler_disable(&self->counting.profiler);
    return status;
}

static ks_status end_pass(ks_collector *collector, bool *again) {
    passes *self = (passes *)collector;
    if (self->is_single)
        return KS_OK;
    ks_status status = ks_profiler_stop(&self->counting.profiler);
    if (status == KS_OK && self->now.next_slot < self->slots.count)
        status = passes_differ("a later one launched fewer");
    if (status == KS_OK && self->slots.count > 0)
        status = self->now.has_outgrown ? grow(self) : advance(self);
    self->now = (struct progress){0};
    if (status == KS_OK)
        status = prime_for_warm_cache(self);
    *again = self->is_repeat = status == KS_OK && self->slots.count > 0;
    return status;
}

static ks_status drain(ks_collector *collector) {
    passes *self = (passes *)collector;
    if (self->is_single)
        return read_batch(self);
    return self->slots.count == 0 ? KS_OK : ks_counters_unfinished(collector->capture->plan);
}

/* Reading a batch waits for the GPU, which would break a capture once it has begun. */
static ks_status pause_passes(ks_collector *collector, CUcontext dying) {
    passes *self = (passes *)collector;
    ks_profiler *profiler = &self->counting.profiler;
    if (!dying)
        return self->is_single && !ks_profiler_is_in_range(profiler) ? read_batch(self) : KS_OK;
    if (dying != profiler->setup.context)
        return KS_OK;
    ks_status status = ks_profiler_pop(profiler);
    if (status == KS_OK && self->is_single)
        status = read_batch(self);
    else if (status == KS_OK && self->slots.count > 0)
        status = ks_fail(KS_ERROR_UNSUPPORTED,
                         "The CUDA context was destroyed between passes. Create it outside the "
                         "measured function, or use replay_mode=\"kernel\".");
    ks_profiler_disable(profiler);
    return status;
}

static void close_passes(ks_collector *collector) {
    free(((passes *)collector)->slots.items);
    ks_counting_close(collector);
}

ks_status ks_passes_open(ks_capture *capture, ks_collector **collector) {
    static const ks_collector_methods methods = {
        .before_launch = before_launch,
        .after_launch = after_launch,
        .end_region = end_region,
        .is_pass_full = is_pass_full,
        .end_pass = end_pass,
        .drain = drain,
        .pause = pause_passes,
        .close = close_passes,
        .serialises = true,
    };
    bool are_few = capture->launches_of_a_run > 0 && capture->launches_of_a_run <= SMALL_CAPACITY;
    passes *self = malloc(sizeof *self);
    if (!self)
        return ks_out_of_memory();
    *self = (passes){
        .counting = {{&methods, capture}, .device = capture->planned_device},
        .is_single = ks_counters_passes(capture->plan) == 1,
        .by_region = capture->replay_mode == KS_REPLAY_RANGE,
        .capacity = are_few ? SMALL_CAPACITY : USUAL_CAPACITY,
    };
    ks_status status = prime_for_warm_cache(self);
    if (status == KS_OK)
        *collector = &self->counting.collector;
    else
        close_passes(&self->counting.collector);
    return status;
}
