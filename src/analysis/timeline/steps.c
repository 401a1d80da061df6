#include "analysis/timeline/steps.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/launch_index.h"
#include "analysis/timeline/period.h"
#include "analysis/timeline/timeline.h"

/* One GPU's launches in the order of launching, which other streams' work doesn't shuffle. */
typedef struct sequence {
    int64_t *symbols, *done_ns; /* when all of them up to each had ended */
    size_t count;
} sequence;

static void read_sequence(const ks_launch_index *index, int64_t device, sequence *self) {
    int64_t done_ns = 0;
    self->count = 0;
    for (size_t row = 0; row < index->groups.item_count; row++) {
        const ks_activity *launch = &index->profile->activities.rows[row];
        if (launch->device != device || index->groups.of_item[row] == KS_NONE ||
            !ks_is_timed(launch->start_ns, launch->end_ns))
            continue;
        done_ns = launch->end_ns > done_ns ? launch->end_ns : done_ns;
        self->symbols[self->count] = index->groups.of_item[row];
        self->done_ns[self->count++] = done_ns;
    }
}

/* Periods are counted from the end, as a first step often has launches of its own. The first whole
 * one is warm-up too: it loads the code and allocates the memory. */
static ks_status add_steps(ks_steps *steps, int64_t device, const sequence *launches) {
    ks_repetition loop;
    ks_status status = ks_find_repetition(launches->symbols, launches->count, &loop);
    if (status != KS_OK || !loop.period)
        return status;
    const int64_t *done_ns = launches->done_ns;
    size_t last = loop.start + (loop.end - loop.start) % loop.period + loop.period - 1;
    steps->of_device[device] = (ks_window){done_ns[last], done_ns[loop.end - 1]};
    for (; status == KS_OK && last + 1 < loop.end; last += loop.period)
        status = ks_array_push(&steps->list, (ks_step){device, done_ns[last],
                                                       done_ns[last + loop.period] - done_ns[last],
                                                       (int64_t)loop.period});
    return status;
}

ks_status ks_steps_find(const ks_profile *profile, ks_steps *steps) {
    *steps = (ks_steps){.of_device = calloc(profile->devices.count + 1, sizeof(ks_window))};
    if (!steps->of_device)
        return ks_out_of_memory();
    if (profile->spans.count == 0)
        return KS_OK;
    /* Not by shape, which may change with each step's data. Modules tell layers from steps. */
    ks_launch_query query = {KS_BY_KERNEL | KS_BY_FUNCTOR | KS_BY_LINE | KS_BY_MODULE};
    ks_launch_index index;
    sequence launches = {calloc(profile->activities.count + 1, sizeof(int64_t)),
                         calloc(profile->activities.count + 1, sizeof(int64_t))};
    ks_status status = ks_launch_index_build(profile, query, &index);
    if (status == KS_OK && (!launches.symbols || !launches.done_ns))
        status = ks_out_of_memory();
    size_t gpus = 0, most_steps = 0;
    for (int64_t device = 0; status == KS_OK && device < (int64_t)profile->devices.count;
         device++) {
        read_sequence(&index, device, &launches);
        size_t before = steps->list.count;
        status = add_steps(steps, device, &launches);
        gpus += launches.count > 0;
        if (steps->list.count - before > most_steps)
            most_steps = steps->list.count - before;
    }
    steps->are_in_step = most_steps > 0 && steps->list.count == gpus * most_steps;
    free(launches.symbols);
    free(launches.done_ns);
    ks_launch_index_clear(&index);
    return status;
}

void ks_steps_clear(ks_steps *steps) {
    free(steps->list.items);
    free(steps->of_device);
    *steps = (ks_steps){0};
}

bool ks_steps_hold(const ks_steps *steps, int64_t device, int64_t end_ns) {
    return device != KS_NONE && end_ns > steps->of_device[device].start_ns &&
           end_ns <= steps->of_device[device].end_ns;
}

/* Recording makes any kernel's first launch slow, so that shows nothing. */
static bool is_one_time_work(const ks_host_call *call) {
    return strcmp(call->cause, KS_CAUSE_ALLOCATION) == 0 ||
           (strcmp(call->cause, KS_CAUSE_MODULE) == 0 &&
            strcmp(call->function, KS_FIRST_LAUNCH) != 0);
}

bool ks_steps_follow_warm_up(const ks_steps *steps, const ks_profile *profile) {
    for (size_t row = 0; steps->are_in_step && row < profile->host_calls.count; row++) {
        const ks_host_call *call = &profile->host_calls.rows[row];
        if (call->end_ns <= steps->list.items[0].start_ns && is_one_time_work(call))
            return true;
    }
    return false;
}

static bool ends_late(const ks_steps *steps, int64_t device, int64_t start_ns, int64_t end_ns) {
    if (device == KS_NONE || !ks_is_timed(start_ns, end_ns))
        return false;
    ks_window window = steps->of_device[device];
    return window.end_ns > 0 && end_ns - window.end_ns > (window.end_ns - window.start_ns) / 2;
}

void ks_steps_keep_long_ending(ks_steps *steps, const ks_profile *profile) {
    for (size_t row = 0; row < profile->activities.count; row++) {
        const ks_activity *own = &profile->activities.rows[row];
        steps->are_open_ended |= ends_late(steps, own->device, own->start_ns, own->end_ns);
    }
    for (size_t row = 0; row < profile->copies.count; row++) {
        const ks_copy *own = &profile->copies.rows[row];
        steps->are_open_ended |= ends_late(steps, own->device, own->start_ns, own->end_ns);
    }
    for (size_t device = 0; steps->are_open_ended && device < profile->devices.count; device++)
        if (steps->of_device[device].end_ns > 0)
            steps->of_device[device].end_ns = INT64_MAX;
}
