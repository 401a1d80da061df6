/* A gap ends when the next work starts, so its causes are what the host did before it queued that
 * work. Driver calls that ended by then, and the queuing call itself, take the time that they
 * overlap. The host's time between them is the program's own code if it is long, and otherwise the
 * ordinary cost of launching. From a launch's latency after the queuing call, the delay is the
 * GPU's.
 *
 * A wait for the GPU overlaps almost none of the gap that it causes: the harm is that the queue is
 * empty when it returns. Without a wait of W, the host would be W ahead, and that lead would hide
 * its next W of work. So a wait that drained the queue leaves W of lead, which later gaps use up
 * until the next such wait. Short stretches that the lead covers are put down to the wait. A long
 * one stays the program's own, and only notes how much of it the lead would have hidden. */
#include "analysis/timeline/causes.h"

#include <stdlib.h>
#include <string.h>

enum {
    LAUNCH_LATENCY_NS =
        25 * 1000,             /* from entering a launch call until an idle GPU starts, at most */
    CLOCK_SKEW_NS = 20 * 1000, /* between the GPU's times and the host's */
    OWN_CODE_NS = 500 * 1000
};

/* The part of a gap that has no cause yet. */
typedef struct unexplained {
    ks_gap_finder *finder;
    const ks_whole_gap *gap;
    int64_t from_ns;
    bool follows_wait; /* which no graph could span */
} unexplained;

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static void keep(ks_gap_finder *finder, ks_status status) {
    if (finder->status == KS_OK)
        finder->status = status;
}

static bool continues(const ks_gap *last, const ks_gap *part) {
    return last->device == part->device && last->end_ns == part->start_ns &&
           last->cause == part->cause && last->site == part->site &&
           last->drain_site == part->drain_site &&
           last->is_between_launches == part->is_between_launches;
}

/* Gives the rest up to `until_ns` one cause. */
static void take(unexplained *rest, int64_t until_ns, ks_gap part) {
    ks_gap_finder *finder = rest->finder;
    part.device = finder->device;
    part.next_site = rest->gap->site;
    part.start_ns = rest->from_ns;
    part.end_ns = least(until_ns, rest->gap->end_ns);
    if (part.end_ns <= part.start_ns)
        return;
    rest->from_ns = part.end_ns;
    if (part.cause != KS_IDLE_QUEUED && !rest->gap->is_last)
        part.drained_ns = least(finder->lead_ns, part.end_ns - part.start_ns);
    part.drain_site = finder->drain_site;
    finder->lead_ns -= part.drained_ns;
    size_t count = finder->timeline->gaps.count;
    ks_gap *last = count ? &finder->timeline->gaps.items[count - 1] : NULL;
    if (last && continues(last, &part)) {
        last->end_ns = part.end_ns;
        last->drained_ns += part.drained_ns;
    } else {
        keep(finder, ks_array_push(&finder->timeline->gaps, part));
    }
}

/* What no sampled stretch covers goes to the one that follows, or else to `next_site`. */
static void take_own_code(unexplained *rest, int64_t until_ns, int64_t next_site) {
    ks_gap_finder *finder = rest->finder;
    for (; finder->next_own_code < finder->own_code.count; finder->next_own_code++) {
        const ks_host_call *stretch = finder->own_code.items[finder->next_own_code];
        if (stretch->start_ns >= until_ns)
            break;
        bool is_nearly_all = until_ns - stretch->end_ns < OWN_CODE_NS;
        if (stretch->end_ns > rest->from_ns)
            take(rest, is_nearly_all ? until_ns : stretch->end_ns,
                 (ks_gap){.cause = KS_IDLE_HOST, .site = stretch->site});
        if (stretch->end_ns > until_ns)
            break;
    }
    take(rest, until_ns, (ks_gap){.cause = KS_IDLE_HOST, .site = next_site});
}

static void take_between_calls(unexplained *rest, int64_t until_ns, int64_t next_site) {
    const ks_gap_finder *finder = rest->finder;
    until_ns = least(until_ns, rest->gap->end_ns);
    if (until_ns <= rest->from_ns)
        return;
    if (until_ns - rest->from_ns >= OWN_CODE_NS || rest->gap->is_last) {
        take_own_code(rest, until_ns, next_site);
        return;
    }
    ks_gap part = {.cause = KS_IDLE_SYNC,
                   .site = finder->drain_site,
                   .is_between_launches = !rest->follows_wait};
    take(rest, rest->from_ns + least(until_ns - rest->from_ns, finder->lead_ns), part);
    part.cause = KS_IDLE_LAUNCH;
    part.site = next_site;
    take(rest, until_ns, part);
}

static ks_idle_cause cause_of(const ks_host_call *call) {
    ks_idle_cause cause = 0;
    while (cause < KS_IDLE_HOST && strcmp(ks_idle_cause_names[cause], call->cause) != 0)
        cause++;
    return cause;
}

/* A copy to or from pageable memory waits for the kernels before it too. */
static void note_drain(unexplained *rest, const ks_host_call *call) {
    int64_t kernels_end_ns = rest->gap->kernels_end_ns;
    int64_t waited_ns = least(call->end_ns, kernels_end_ns) - call->start_ns;
    if (call->end_ns >= kernels_end_ns - CLOCK_SKEW_NS && waited_ns > CLOCK_SKEW_NS) {
        rest->finder->lead_ns = waited_ns;
        rest->finder->drain_site = call->site;
        rest->follows_wait = true;
    }
}

static void take_call(unexplained *rest, const ks_host_call *call, bool has_returned) {
    ks_idle_cause cause = cause_of(call);
    take_between_calls(rest, call->start_ns, call->site);
    if (has_returned && (cause == KS_IDLE_SYNC || cause == KS_IDLE_COPY))
        note_drain(rest, call);
    take(rest, call->end_ns, (ks_gap){.cause = cause, .site = call->site});
}

static int by_start(const void *left, const void *right) {
    const ks_host_call *a = *(const ks_host_call *const *)left;
    const ks_host_call *b = *(const ks_host_call *const *)right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int by_end(const void *left, const void *right) {
    const ks_host_call *a = *(const ks_host_call *const *)left;
    const ks_host_call *b = *(const ks_host_call *const *)right;
    return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

static const ks_host_call *call_made_at(const ks_gap_finder *finder, int64_t start_ns) {
    const ks_host_call *wanted = &(ks_host_call){.start_ns = start_ns};
    const ks_host_call *const *found =
        finder->by_start.count ? bsearch(&wanted, finder->by_start.items, finder->by_start.count,
                                         sizeof wanted, by_start)
                               : NULL;
    return found ? *found : NULL;
}

/* Work whose launch is unknown is a graph's node, and one that follows closely was queued. */
static int64_t queuing_time(const ks_whole_gap *gap) {
    if (gap->queued_ns >= 0)
        return least(gap->queued_ns, gap->end_ns);
    bool follows_closely = !gap->is_last && gap->end_ns - gap->start_ns < LAUNCH_LATENCY_NS;
    return follows_closely ? gap->start_ns - LAUNCH_LATENCY_NS : gap->end_ns;
}

void ks_gap_finder_add(ks_gap_finder *finder, const ks_whole_gap *gap) {
    unexplained rest = {finder, gap, gap->start_ns};
    int64_t queued_ns = queuing_time(gap);
    const ks_host_calls *calls = &finder->by_end;
    while (finder->next_call < calls->count && calls->items[finder->next_call]->end_ns <= queued_ns)
        take_call(&rest, calls->items[finder->next_call++], true);
    const ks_host_call *own = call_made_at(finder, gap->queued_ns);
    if (own)
        take_call(&rest, own, false);
    take_between_calls(&rest, queued_ns + LAUNCH_LATENCY_NS, gap->site);
    take(&rest, gap->end_ns, (ks_gap){.cause = KS_IDLE_QUEUED, .site = gap->site});
}

static void sort(ks_host_calls *calls, int (*order)(const void *, const void *)) {
    if (calls->count > 0)
        qsort(calls->items, calls->count, sizeof *calls->items, order);
}

void ks_gap_finder_open(ks_gap_finder *finder, const ks_profile *profile, int64_t device,
                        ks_timeline *timeline) {
    *finder = (ks_gap_finder){timeline, device, .drain_site = KS_NONE};
    for (size_t row = 0; finder->status == KS_OK && row < profile->host_calls.count; row++) {
        const ks_host_call *call = &profile->host_calls.rows[row];
        if (call->process != profile->devices.rows[device].process ||
            !ks_is_timed(call->start_ns, call->end_ns))
            continue;
        if (cause_of(call) == KS_IDLE_HOST) {
            keep(finder, ks_array_push(&finder->own_code, call));
        } else {
            keep(finder, ks_array_push(&finder->by_end, call));
            keep(finder, ks_array_push(&finder->by_start, call));
        }
    }
    sort(&finder->by_end, by_end);
    sort(&finder->by_start, by_start);
    sort(&finder->own_code, by_end);
}

ks_status ks_gap_finder_close(ks_gap_finder *finder) {
    free(finder->by_end.items);
    free(finder->by_start.items);
    free(finder->own_code.items);
    return finder->status;
}
