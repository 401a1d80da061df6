/* Decides which of the old series are set against which of the new.
 *
 * Series meet if they share a place and, unless two sweeps are compared, a kernel. That kernel may
 * have variants: a template's instances, launch shapes and specialisations. They are matched in
 * rounds, as closely as they can be. Each round groups the series that are left by a looser
 * likeness than the last, and takes out the groups that have both sides. So a kernel whose block
 * size was tuned still finds its earlier self. What no round takes out was added or removed.
 *
 * All of it sorts the job's series in place, so that each pair ends as a span of them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff/diff.h"
#include "base/display.h"
#include "cubin/names.h"
#include "frameworks/functors.h"

/* What series are grouped by. */
enum {
    PLACE = 1, /* and the kernel's identity */
    NAME = 2,
    FULL_NAME = 4,
    UNHASHED_NAME = 8,
    SHAPE = 16,
    CODE = 32
};

enum {
    SHOWN_DIGITS = 6,
    LONGEST_LABEL = 120
};

static const unsigned likenesses[] = {
    FULL_NAME | SHAPE, UNHASHED_NAME | SHAPE, FULL_NAME, UNHASHED_NAME, SHAPE, 0,
};

static int64_t number_of(ks_diff_job *job, ks_map *numbers, const ks_series *series, unsigned by) {
    const char *name = by & NAME            ? series->kernel
                       : by & FULL_NAME     ? series->full_name
                       : by & UNHASHED_NAME ? ks_diff_without_hashes(job, series->full_name)
                                            : NULL;
    const char *variant[] = {name, by & SHAPE ? series->shape : NULL,
                             by & CODE ? series->code : NULL};
    const int64_t place[] = {(intptr_t)series->annotation, (intptr_t)series->card,
                             series->config_id, series->identity};
    return by & PLACE ? ks_diff_number(job, numbers, place, sizeof place)
                      : ks_diff_number(job, numbers, variant, sizeof variant);
}

static int by_group_then_side(const void *left, const void *right) {
    const ks_series *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->side != b->side)
        return a->side == KS_OLD ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static void sort_by_group(ks_series_span span) {
    for (size_t at = 0; at < span.count; at++)
        span.items[at].position = (int64_t)at;
    qsort(span.items, span.count, sizeof *span.items, by_group_then_side);
}

/* Makes neighbours of series that are alike. Groups come in the order of their first old series,
 * and then of their first new one. */
static ks_series_span group_by(ks_diff_job *job, ks_series_span span, unsigned by) {
    ks_map numbers = {0};
    for (ks_diff_side side = KS_OLD; side < KS_SIDES; side++)
        for (size_t at = 0; at < span.count; at++)
            if (span.items[at].side == side)
                span.items[at].group = number_of(job, &numbers, &span.items[at], by);
    ks_map_clear(&numbers);
    sort_by_group(span);
    return span;
}

/* Takes the first group off `rest`. */
static bool next_group(ks_series_span *rest, ks_series_span *group) {
    if (!rest->count)
        return false;
    *group = (ks_series_span){rest->items, 1};
    while (group->count < rest->count && rest->items[group->count].group == rest->items->group)
        group->count++;
    *rest = (ks_series_span){rest->items + group->count, rest->count - group->count};
    return true;
}

ks_series_span ks_series_side(ks_series_span span, ks_diff_side side) {
    size_t old_count = 0;
    while (old_count < span.count && span.items[old_count].side == KS_OLD)
        old_count++;
    return side == KS_OLD ? (ks_series_span){span.items, old_count}
                          : (ks_series_span){span.items + old_count, span.count - old_count};
}

static bool has_both_sides(ks_series_span group) {
    return group.items[0].side != group.items[group.count - 1].side;
}

static void set_group(ks_series_span span, int64_t group) {
    for (size_t at = 0; at < span.count; at++)
        span.items[at].group = group;
}

/* Parts the specialisations of one name. Those that were edited pair up in launch order, or are
 * pooled if their number changed. */
static ks_series_span part_by_code(ks_diff_job *job, ks_series_span span) {
    for (size_t at = 0; at < span.count; at++)
        if (!*span.items[at].code)
            return span;
    int64_t edited[KS_SIDES] = {0}, seen[KS_SIDES] = {0};
    ks_series_span rest = group_by(job, span, CODE), group;
    while (next_group(&rest, &group))
        edited[group.items->side] += !has_both_sides(group);
    for (rest = span; next_group(&rest, &group);)
        if (!has_both_sides(group))
            set_group(group,
                      (int64_t)span.count +
                          (edited[KS_OLD] == edited[KS_NEW] ? seen[group.items->side]++ : 0));
    sort_by_group(span);
    return span;
}

/* Leaves the variants as groups, in the order in which they were matched. */
static void match_variants(ks_diff_job *job, ks_series_span left) {
    int64_t variants = 0;
    ks_series_span alike, rest, twins, group;
    for (size_t round = 0; left.count && round < KS_COUNT(likenesses); round++) {
        size_t matched = 0;
        for (rest = group_by(job, left, likenesses[round]); next_group(&rest, &alike);)
            for (twins = part_by_code(job, alike); next_group(&twins, &group);) {
                set_group(group, has_both_sides(group) ? variants++ : INT64_MAX);
                matched += has_both_sides(group) ? group.count : 0;
            }
        sort_by_group(left);
        left = (ks_series_span){left.items + matched, left.count - matched};
    }
    for (rest = group_by(job, left, FULL_NAME | SHAPE | CODE); next_group(&rest, &group);)
        set_group(group, variants++);
}

static size_t count_distinct(ks_diff_job *job, ks_series_span span, unsigned by, bool only_coded) {
    ks_map seen = {0};
    for (size_t at = 0; at < span.count; at++)
        if (!only_coded || *span.items[at].code)
            number_of(job, &seen, &span.items[at], by);
    size_t count = seen.count;
    ks_map_clear(&seen);
    return count;
}

static const char *functor_of(ks_diff_job *job, const ks_series *series) {
    ks_text text = {0};
    ks_text_add_functor(&text, series->full_name);
    return ks_diff_finish(job, &text);
}

/* A name for people to read, with the functor that all of `span` share, if there is one. */
static const char *label_of(ks_diff_job *job, const char *name, ks_series_span span) {
    const char *functor = functor_of(job, span.items);
    for (size_t at = 1; *functor && at < span.count; at++)
        if (functor_of(job, &span.items[at]) != functor)
            functor = "";
    ks_text text = {0};
    ks_text_add_shortened(&text, name, LONGEST_LABEL);
    ks_text_printf(&text, "%s", functor);
    return ks_diff_finish(job, &text);
}

/* The same for one instance of a template. A long one starts at the kernel's own name. */
static const char *instance_label(ks_diff_job *job, ks_series_span span) {
    const char *name = span.items->full_name, *bare = span.items->kernel;
    if (ks_name_is_mangled(name) || *functor_of(job, span.items))
        return label_of(job, bare, span);
    const char *start = strstr(name, ks_diff_format(job, "%s<", bare));
    return label_of(job, start && strlen(name) > LONGEST_LABEL ? start : name, span);
}

/* "old name -> new name" */
static const char *kernel_names(ks_diff_job *job, ks_series_span span, bool as_label) {
    ks_map seen = {0};
    const char *names = "";
    for (size_t at = 0; at < span.count; at++) {
        int64_t next = (int64_t)seen.count;
        const char *name = span.items[at].kernel;
        if (number_of(job, &seen, &span.items[at], NAME) == next)
            names = ks_diff_join(job, names, " -> ", as_label ? label_of(job, name, span) : name);
    }
    ks_map_clear(&seen);
    return names;
}

static const char *shapes_of(ks_diff_job *job, ks_series_span side) {
    size_t count = count_distinct(job, side, SHAPE, false);
    return count > 1 ? ks_diff_format(job, "(%zu shapes)", count) : count ? side.items->shape : "";
}

/* What it takes to tell one kernel's variants apart. */
typedef struct variety {
    bool is_template;
    bool has_twins; /* one full name stands for different code */
} variety;

static variety variety_of(ks_diff_job *job, ks_series_span kernel) {
    variety found = {false};
    for (ks_diff_side side = KS_OLD; side < KS_SIDES; side++) {
        ks_series_span own = ks_series_side(kernel, side);
        found.is_template |= count_distinct(job, own, FULL_NAME, false) > 1;
        found.has_twins |= count_distinct(job, own, FULL_NAME | CODE, true) >
                           count_distinct(job, own, FULL_NAME, true);
    }
    return found;
}

static const char *variant_name(ks_diff_job *job, ks_series_span variant, variety kind,
                                bool as_label) {
    ks_series_span before = ks_series_side(variant, KS_OLD),
                   after = ks_series_side(variant, KS_NEW);
    ks_series_span named = after.count ? after : before;
    bool is_instance = kind.is_template && count_distinct(job, named, FULL_NAME, false) == 1;
    const ks_series *first = named.items;
    const char *name = is_instance && *first->full_name ? first->full_name : first->kernel;
    if (as_label)
        name = name == first->kernel ? label_of(job, name, named) : instance_label(job, named);
    if (kind.has_twins && *first->code && count_distinct(job, named, CODE, false) == 1)
        name = ks_diff_format(job, "%s#%.*s", name, SHOWN_DIGITS, first->code);
    const char *from = shapes_of(job, before), *to = shapes_of(job, after);
    return ks_diff_join(job, name, " ", from == to ? to : ks_diff_join(job, from, " -> ", to));
}

static void add_pair(ks_diff_job *job, ks_series_span span, const char *kernel, const char *label) {
    ks_diff_check(job, ks_array_push(&job->pairs, (ks_series_pair){span, kernel, label}));
}

static void add_whole_kernel(ks_diff_job *job, ks_series_span span) {
    add_pair(job, span, kernel_names(job, span, false), kernel_names(job, span, true));
}

/* Labels leave things out, so two in one place may read alike. The second then ends in "(2)". */
static void number_namesakes(ks_diff_job *job) {
    ks_map counts = {0};
    for (size_t at = 0; job->status == KS_OK && at < job->pairs.count; at++) {
        ks_series_pair *pair = &job->pairs.items[at];
        if (pair->label == pair->kernel)
            continue;
        const ks_series *first = pair->span.items;
        const int64_t key[] = {(intptr_t)first->annotation, (intptr_t)first->card, first->config_id,
                               (intptr_t)pair->label};
        int64_t before = ks_map_get(&counts, key, sizeof key);
        int64_t count = before == KS_NONE ? 1 : before + 1;
        ks_diff_check(job, ks_map_put(&counts, key, sizeof key, count));
        if (count > 1)
            pair->label = ks_diff_format(job, "%s (%" PRId64 ")", pair->label, count);
    }
    ks_map_clear(&counts);
}

static void match_kernel(ks_diff_job *job, ks_series_span kernel) {
    variety kind = variety_of(job, kernel);
    match_variants(job, kernel);
    for (ks_series_span rest = kernel, variant; next_group(&rest, &variant);)
        if (variant.count == kernel.count)
            add_whole_kernel(job, variant);
        else
            add_pair(job, variant, variant_name(job, variant, kind, false),
                     variant_name(job, variant, kind, true));
}

void ks_diff_match(ks_diff_job *job) {
    if (!job->series.count)
        return;
    ks_series_span all = {job->series.items, job->series.count}, met;
    for (group_by(job, all, PLACE); job->status == KS_OK && next_group(&all, &met);)
        /* One series a side always ends as a pair, and most kernels have no more. */
        if (job->by_region || met.count == 1 || (met.count == 2 && has_both_sides(met)))
            add_whole_kernel(job, met);
        else
            match_kernel(job, met);
    number_namesakes(job);
}
