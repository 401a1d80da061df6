/* The timeline as the public tables of idle time, wall time and steps. */
#include <math.h>
#include <stdlib.h>

#include "analysis/timeline/timeline.h"
#include "kernelscope/trace.h"
#include "profile/hand_over.h"

typedef struct idle_row {
    int64_t device, start_ns, duration_ns, site;
    const char *cause;
} idle_row;

static const ks_field idle_fields[] = {
    KS_FIELD(idle_row, device), KS_FIELD(idle_row, start_ns), KS_FIELD(idle_row, duration_ns),
    KS_FIELD(idle_row, site),   KS_FIELD(idle_row, cause),
};
static const ks_schema idle_schema = KS_SCHEMA(idle, idle_row, idle_fields);

typedef struct part_row {
    const char *part;
    double total_ns, share_pct;
    int64_t gpus;
    double step_ns, step_pct;
} part_row;

static const ks_field part_fields[] = {
    KS_FIELD(part_row, part), KS_FIELD(part_row, total_ns), KS_FIELD(part_row, share_pct),
    KS_FIELD(part_row, gpus), KS_FIELD(part_row, step_ns),  KS_FIELD(part_row, step_pct),
};
static const ks_schema part_schema = KS_SCHEMA(wall_time, part_row, part_fields);

static const ks_field step_fields[] = {
    KS_FIELD(ks_step, device),
    KS_FIELD(ks_step, start_ns),
    KS_FIELD(ks_step, duration_ns),
    KS_FIELD(ks_step, launches),
};
static const ks_schema step_schema = KS_SCHEMA(steps, ks_step, step_fields);

/* Parts that only the rules tell apart make one row. */
static ks_status add_gap(ks_table *table, const ks_gap *gap, const ks_gap *before) {
    if (before && before->device == gap->device && before->end_ns == gap->start_ns &&
        before->cause == gap->cause && before->site == gap->site) {
        ((idle_row *)table->rows)[table->count - 1].duration_ns += gap->end_ns - gap->start_ns;
        return KS_OK;
    }
    return ks_table_push(table, &(idle_row){gap->device, gap->start_ns, gap->end_ns - gap->start_ns,
                                            gap->site, ks_idle_cause_names[gap->cause]});
}

/* A trace has an empty command. Unlike a run, it can't have left any work out. */
static bool is_empty_trace(const ks_profile *profile) {
    const char *command = ks_profile_setting(profile, "command");
    return command && !*command && profile->devices.count == 0;
}

ks_status ks_profile_idle(const ks_profile *profile, ks_table **gaps) {
    if (!profile || !gaps)
        return ks_fail(KS_ERROR_ARGUMENT, "Give a profile and a place for the table.");
    *gaps = NULL;
    if (profile->spans.count == 0 && !is_empty_trace(profile))
        return ks_fail(KS_ERROR_UNSUPPORTED,
                       "Idle time needs all of a program's GPU work, and this profile has none, or "
                       "only chosen launches. Use kernelscope.trace(), or `kernelscope run` "
                       "without --kernel, --skip, --count, counters, hotspots or eviction.");
    ks_timeline timeline;
    ks_status status = ks_timeline_read(profile, NULL, &timeline);
    if (status == KS_OK)
        status = ks_table_new(&idle_schema, gaps);
    const ks_gap *all = timeline.gaps.items;
    for (size_t at = 0; status == KS_OK && at < timeline.gaps.count; at++)
        status = add_gap(*gaps, &all[at], at ? &all[at - 1] : NULL);
    ks_timeline_clear(&timeline);
    return ks_table_hand_over(status, *gaps, gaps);
}

static int longest_first(const void *left, const void *right) {
    const part_row *a = left, *b = right;
    return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

static ks_status add_parts(ks_table *table, ks_timeline *timeline) {
    const ks_wall_parts all = timeline->parts;
    const double wall_ns = timeline->wall_ns;
    const int64_t gpus = (int64_t)timeline->gpus.count;
    ks_timeline_narrow(timeline);
    const ks_wall_parts in_steps = timeline->parts;
    const double steps = (double)timeline->steps->list.count, steps_ns = timeline->wall_ns;
    part_row parts[2 + KS_IDLE_CAUSES] = {{"kernels", all.kernel_ns, .step_ns = in_steps.kernel_ns},
                                          {"copies", all.copy_ns, .step_ns = in_steps.copy_ns}};
    part_row *idle = parts + 2;
    for (size_t cause = 0; cause < KS_IDLE_CAUSES; cause++)
        idle[cause] = (part_row){ks_idle_cause_names[cause], all.idle_ns[cause],
                                 .step_ns = in_steps.idle_ns[cause]};
    qsort(idle, KS_IDLE_CAUSES, sizeof *idle, longest_first);
    ks_status status = KS_OK;
    for (part_row *each = parts; status == KS_OK && each < parts + KS_COUNT(parts); each++) {
        if (each->total_ns == 0 && each->step_ns == 0)
            continue;
        each->share_pct = 100 * each->total_ns / wall_ns;
        each->gpus = gpus;
        each->total_ns /= (double)each->gpus;
        each->step_pct = steps_ns > 0 ? 100 * each->step_ns / steps_ns : NAN;
        each->step_ns = steps_ns > 0 ? each->step_ns / steps : NAN;
        status = ks_table_push(table, each);
    }
    return status;
}

ks_status ks_profile_wall_time(const ks_profile *profile, ks_table **parts) {
    if (!profile || !parts)
        return ks_fail(KS_ERROR_ARGUMENT, "Give a profile and a place for the table.");
    *parts = NULL;
    ks_steps steps;
    ks_timeline timeline = {0};
    ks_status status = ks_steps_find(profile, &steps);
    if (status == KS_OK)
        status = ks_timeline_read(profile, &steps, &timeline);
    if (status == KS_OK)
        status = ks_table_new(&part_schema, parts);
    if (status == KS_OK)
        status = add_parts(*parts, &timeline);
    ks_timeline_clear(&timeline);
    ks_steps_clear(&steps);
    return ks_table_hand_over(status, *parts, parts);
}

ks_status ks_profile_steps(const ks_profile *profile, ks_table **steps) {
    if (!profile || !steps)
        return ks_fail(KS_ERROR_ARGUMENT, "Give a profile and a place for the table.");
    *steps = NULL;
    ks_steps found;
    ks_status status = ks_steps_find(profile, &found);
    if (status == KS_OK)
        status = ks_table_new(&step_schema, steps);
    for (size_t at = 0; status == KS_OK && at < found.list.count; at++)
        status = ks_table_push(*steps, &found.list.items[at]);
    ks_steps_clear(&found);
    return ks_table_hand_over(status, *steps, steps);
}
