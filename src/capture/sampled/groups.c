/* The counters are the whole GPU's, so only time says whose a count is. Work that overlaps is one
 * group. Work that follows other work shares at most a sample with each neighbour, and stands alone
 * if those are a small part of its time. Shorter work is gathered until the same holds for the
 * group, or until its next neighbour stands alone. */
#include "capture/sampled/groups.h"

enum {
    /* Samples and activity records agree on the time to within this. */
    CLOCK_SLACK_NS = 250,
    /* Shared samples may last one such part of a group's time. */
    SHARED_PARTS = 4,
    /* A dependent launch may start this small part early, and still count as following. */
    EARLY_PARTS = 16
};

#define OVERLAPS "it overlapped other work, so only its group has a value"
#define TOO_SHORT "it is too short to tell from its neighbours, so only its group has a value"

static int64_t length_of(const ks_work_group *group) {
    return group->end_ns - group->start_ns;
}

static bool overlaps(const ks_work_group *group, const ks_gpu_work *next) {
    int64_t own_ns = next->end_ns - next->start_ns;
    int64_t shorter_ns = own_ns < length_of(group) ? own_ns : length_of(group);
    return group->end_ns - next->start_ns > CLOCK_SLACK_NS + shorter_ns / EARLY_PARTS;
}

static ks_status join_overlaps(const ks_gpu_work_list *work, ks_work_groups *groups) {
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < work->count; at++) {
        const ks_gpu_work *next = &work->items[at];
        ks_work_group *last = groups->count ? &groups->items[groups->count - 1] : NULL;
        if (!last || !overlaps(last, next)) {
            status = ks_array_push(groups, (ks_work_group){next, 1, next->start_ns, next->end_ns});
            continue;
        }
        last->count++;
        last->end_ns = next->end_ns > last->end_ns ? next->end_ns : last->end_ns;
        last->reason = OVERLAPS;
    }
    return status;
}

static void find_samples(ks_work_group *group, const ks_pm_samples *samples) {
    size_t end = group->first_sample =
        ks_pm_sample_after(samples, group->start_ns - CLOCK_SLACK_NS);
    while (end < samples->periods.count &&
           samples->periods.items[end].start_ns < group->end_ns + CLOCK_SLACK_NS)
        end++;
    group->end_sample = end;
}

/* The time of the samples that two neighbours share. Either may be NULL. */
static int64_t shared_ns(const ks_work_group *earlier, const ks_work_group *later,
                         const ks_pm_samples *samples) {
    if (!earlier || !later || later->first_sample >= earlier->end_sample)
        return 0;
    return samples->periods.items[earlier->end_sample - 1].end_ns -
           samples->periods.items[later->first_sample].start_ns;
}

static bool stands_alone(const ks_work_group *before, const ks_work_group *group,
                         const ks_work_group *after, const ks_pm_samples *samples) {
    return shared_ns(before, group, samples) + shared_ns(group, after, samples) <=
           length_of(group) / SHARED_PARTS;
}

static void gather_short_work(ks_work_groups *groups, const ks_pm_samples *samples) {
    const ks_work_group *end = groups->items + groups->count;
    size_t kept = 0;
    for (const ks_work_group *next = groups->items; next < end;) {
        const ks_work_group *before = kept ? &groups->items[kept - 1] : NULL;
        ks_work_group group = *next++;
        while (!stands_alone(before, &group, next < end ? next : NULL, samples)) {
            group.reason = group.reason ? group.reason : TOO_SHORT;
            if (next == end || !shared_ns(&group, next, samples) ||
                stands_alone(&group, next, next + 1 < end ? next + 1 : NULL, samples))
                break;
            group.count += next->count;
            group.end_ns = next->end_ns;
            group.end_sample = next++->end_sample;
        }
        groups->items[kept++] = group;
    }
    groups->count = kept;
}

/* The group before keeps an idle sample, which bounds what it did after its own end. */
static void take_early_blocks(ks_work_groups *groups, const ks_pm_samples *samples) {
    for (size_t at = 0; at < groups->count; at++) {
        ks_work_group *group = &groups->items[at];
        size_t first = group->first_sample, first_free = at ? group[-1].end_sample + 1 : 0;
        if (first > first_free && ks_pm_sample_follows(samples, first) &&
            samples->periods.items[first].start_ns > group->start_ns - KS_EARLY_BLOCKS_NS)
            group->first_sample--;
    }
}

ks_status ks_work_groups_find(const ks_gpu_work_list *work, const ks_pm_samples *samples,
                              ks_work_groups *groups) {
    *groups = (ks_work_groups){0};
    ks_status status = join_overlaps(work, groups);
    if (status != KS_OK || groups->count == 0)
        return status;
    for (size_t at = 0; at < groups->count; at++)
        find_samples(&groups->items[at], samples);
    gather_short_work(groups, samples);
    take_early_blocks(groups, samples);
    return KS_OK;
}
