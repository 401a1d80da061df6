/* Gives each pair its ratio, interval and verdict. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff/diff.h"
#include "analysis/sorted.h"
#include "base/phrase.h"

/* One side of a pair, with its series pooled. */
typedef struct sample {
    ks_series_span series;
    double *values;
    size_t count;
    bool has_means;
} sample;

typedef struct judge {
    ks_diff_job *job;
    sample (*samples)[KS_SIDES]; /* by pair */
    double rounding;
    bool is_time;
} judge;

static void pool_values(judge *self, double *room) {
    const ks_diff_job *job = self->job;
    for (size_t pair = 0; pair < job->pairs.count; pair++)
        for (ks_diff_side side = KS_OLD; side < KS_SIDES; side++) {
            sample *pooled = &self->samples[pair][side];
            *pooled = (sample){ks_series_side(job->pairs.items[pair].span, side), room};
            for (size_t at = 0; at < pooled->series.count; at++) {
                const ks_series *series = &pooled->series.items[at];
                for (size_t value = 0; value < series->count; value++)
                    room[pooled->count++] = job->values.items[series->first + value];
                pooled->has_means |= series->moments.count != KS_NONE;
            }
            room += pooled->count;
        }
}

static bool is_whole_call(const judge *self, size_t pair) {
    return strcmp(self->job->pairs.items[pair].kernel, KS_WHOLE_CALL) == 0;
}

static bool are_equal(const sample *one, const sample *other) {
    return one->count == other->count &&
           memcmp(one->values, other->values, one->count * sizeof *one->values) == 0;
}

/* Whether these are calls of one launch each, of which their kernel's row says all. */
static bool repeats_a_kernel(const judge *self, size_t pair) {
    for (size_t other = 0; other < self->job->pairs.count; other++)
        if (!is_whole_call(self, other) &&
            are_equal(&self->samples[pair][KS_OLD], &self->samples[other][KS_OLD]) &&
            are_equal(&self->samples[pair][KS_NEW], &self->samples[other][KS_NEW]))
            return true;
    return false;
}

static double rounding_of(const ks_profile *profile) {
    const char *text = ks_profile_setting(profile, "time_rounded_to_ns");
    return text && !text[strspn(text, "0123456789")] ? (double)strtoull(text, NULL, 10) : 0;
}

static bool has_a_multiple(const sample *side, double step) {
    for (size_t at = 0; at < side->count; at++)
        if (fmod(side->values[at], step) == 0)
            return true;
    return false;
}

/* A file gives its coarsest rounding. Values that it doesn't divide were rounded less. */
static double step_of(const judge *self, const sample sides[KS_SIDES]) {
    double step = self->rounding;
    while (step > KS_TIMER_STEP_NS && !has_a_multiple(&sides[KS_OLD], step) &&
           !has_a_multiple(&sides[KS_NEW], step))
        step /= 10;
    return self->is_time ? fmax(step, KS_TIMER_STEP_NS) : 0;
}

/* The median, or the mean if either side has no more than that. */
static ks_moments centre_of(ks_diff_job *job, const sample *side, bool by_mean) {
    if (side->has_means && side->series.count == 1)
        return side->series.items->moments;
    ks_sorted sorted;
    ks_diff_check(job, ks_sorted_copy(side->values, side->count, &sorted));
    ks_moments centre = {by_mean ? ks_sorted_mean(sorted) : ks_sorted_median(sorted), NAN,
                         (int64_t)side->count};
    /* The spread of several means is not that of their runs. */
    if (by_mean && !side->has_means)
        centre.std_dev = ks_sorted_deviation(sorted, centre.mean);
    free(sorted.values);
    return centre;
}

static const char *verdict_of(const judge *self, const sample sides[KS_SIDES], ks_estimate ratio) {
    if (!sides[KS_OLD].series.count || !sides[KS_NEW].series.count)
        return sides[KS_NEW].series.count ? "added" : "removed";
    if (sides[KS_OLD].count && !sides[KS_NEW].count)
        return "failed";
    if (self->job->overview.withheld)
        return "withheld";
    ks_verdict verdict = ks_estimate_verdict(&ratio, self->job->overview.margin);
    if (!self->is_time && (verdict == KS_VERDICT_FASTER || verdict == KS_VERDICT_SLOWER))
        return verdict == KS_VERDICT_FASTER ? "lower" : "higher";
    return ks_verdict_name(verdict);
}

static void add_row(const judge *self, size_t pair, bool by_mean) {
    ks_diff_job *job = self->job;
    const sample *sides = self->samples[pair], *old = &sides[KS_OLD], *new = &sides[KS_NEW];
    ks_moments before = centre_of(job, old, by_mean), after = centre_of(job, new, by_mean);
    double step = step_of(self, sides);
    ks_estimate ratio = {NAN, NAN, NAN};
    ks_diff_check(job, by_mean ? ks_estimate_mean_ratio(&before, &after, step, &ratio)
                               : ks_estimate_ratio(old->values, old->count, new->values, new->count,
                                                   step, &ratio));
    const ks_series *first = job->pairs.items[pair].span.items;
    const ks_diff_row row = {
        .annotation = first->annotation,
        .config = ks_diff_join(job, first->config, ", ", first->card),
        .kernel = job->pairs.items[pair].kernel,
        .old_value = before.mean,
        .new_value = after.mean,
        .old_count = before.count,
        .new_count = after.count,
        .ratio = ratio.value,
        .ci95_low = ratio.low,
        .ci95_high = ratio.high,
        .verdict = verdict_of(self, sides, ratio),
        .label = job->pairs.items[pair].label,
    };
    ks_diff_check(job, ks_table_push(&job->result->rows.table, &row));
}

static double launch_total(const judge *self, ks_diff_side side) {
    long double total = 0;
    for (size_t pair = 0; pair < self->job->pairs.count; pair++) {
        const sample *own = &self->samples[pair][side];
        for (size_t at = is_whole_call(self, pair) ? own->count : 0; at < own->count; at++)
            total += own->values[at];
    }
    return (double)total;
}

static void add_notes(ks_diff_job *job) {
    const ks_diff_row *rows = job->result->rows.rows;
    size_t count = job->result->rows.count, matched = 0, unbounded = 0;
    bool has_several_ranges = false;
    for (size_t at = 0; at < count; at++) {
        matched +=
            strcmp(rows[at].verdict, "added") != 0 && strcmp(rows[at].verdict, "removed") != 0;
        unbounded += !isnan(rows[at].ratio) && isnan(rows[at].ci95_low);
        has_several_ranges |= rows[at].annotation != rows[0].annotation;
    }
    if (!matched)
        ks_diff_note(job, job->options.by_kernel ? "Nothing matches. No kernel is in both."
                                                 : "Nothing matches. Try --by-kernel, or --ignore "
                                                   "with a column that differs.");
    bool may_be_numbered = !job->by_region && 2 * unbounded > count && has_several_ranges;
    const char *hint = may_be_numbered ? " If the ranges are numbered, add --by-kernel." : "";
    if (!*hint && job->inputs->profile->sampling.sampled_kernels.count > 0)
        hint = " To settle whether a function got faster, use kernelscope.compare.";
    if (unbounded)
        ks_diff_note(
            job, ks_diff_format(
                     job, "No interval for %s of the rows. That takes 5 runs or launches a side.%s",
                     ks_phrase_count(unbounded).text, hint));
}

static void judge_pairs(judge *self) {
    ks_diff_job *job = self->job;
    bool has_means = false;
    for (size_t pair = 0; job->status == KS_OK && pair < job->pairs.count; pair++) {
        if (is_whole_call(self, pair) && repeats_a_kernel(self, pair))
            continue;
        bool by_mean =
            self->samples[pair][KS_OLD].has_means || self->samples[pair][KS_NEW].has_means;
        add_row(self, pair, by_mean);
        has_means |= by_mean;
    }
    if (has_means)
        ks_diff_note(job, "A processed CSV file holds no single runs, so means are compared.");
    bool has_totals = job->is_duration && !job->by_region && !has_means;
    job->overview.old_total_ns = has_totals ? launch_total(self, KS_OLD) : NAN;
    job->overview.new_total_ns = has_totals ? launch_total(self, KS_NEW) : NAN;
}

void ks_diff_judge(ks_diff_job *job) {
    judge self = {job, ks_diff_allocate(job, job->pairs.count, sizeof *self.samples),
                  .is_time = strcmp(job->overview.unit, "ns") == 0};
    for (ks_diff_side side = KS_OLD; job->is_duration && side < KS_SIDES; side++)
        self.rounding = fmax(self.rounding, rounding_of(job->inputs[side].profile));
    double *room = ks_diff_allocate(job, job->values.count, sizeof *room);
    if (self.samples && room) {
        pool_values(&self, room);
        judge_pairs(&self);
        add_notes(job);
    }
    free(room);
    free(self.samples);
}
