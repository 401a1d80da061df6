/* Whether a comparison should stop a build. What can't be judged doesn't pass, or a build would
 * stay green without being checked. */
#include <math.h>
#include <string.h>

#include "analysis/diff/diff.h"
#include "base/display.h"

typedef struct evidence {
    size_t failed, worse, compared, doubtful, unjudged;
    double unjudged_change_ns;
    const ks_diff_row *worst;
} evidence;

static bool is(const ks_diff_row *row, const char *verdict) {
    return strcmp(row->verdict, verdict) == 0;
}

static bool is_past(const ks_diff_options *options, const ks_diff_row *row) {
    if (options->higher_is_better)
        return row->ratio < 1 - options->fail_above;
    /* A rise from zero has no ratio. */
    return row->ratio > 1 + options->fail_above || (row->old_value == 0 && row->new_value > 0);
}

static void weigh(const ks_diff_options *options, const ks_diff_row *row, evidence *found) {
    found->failed += is(row, "failed");
    found->compared += row->old_count && row->new_count;
    if (!is_past(options, row))
        return;
    bool falls = options->higher_is_better;
    if (is(row, falls ? "faster" : "slower") || is(row, falls ? "lower" : "higher")) {
        if (found->worse++ == 0 ||
            (falls ? row->ratio < found->worst->ratio : row->ratio > found->worst->ratio))
            found->worst = row;
    }
    found->doubtful += is(row, "inconclusive");
    if (is(row, "inconclusive") && isnan(row->ci95_low)) {
        found->unjudged++;
        found->unjudged_change_ns += fabs(row->new_value - row->old_value) * (double)row->new_count;
    }
}

static const char *name_of(ks_diff_job *job, const ks_diff_row *row) {
    const char *place = ks_diff_join(job, row->annotation, ", ", row->config);
    ks_text name = {0};
    ks_text_add_visible(&name, ks_diff_join(job, place, ", ", row->label));
    return ks_diff_finish(job, &name);
}

#define DECIDE(word, ...)                                                                          \
    (job->overview.outcome = (word), job->overview.reason = ks_diff_format(job, __VA_ARGS__))

void ks_diff_apply_gate(ks_diff_job *job) {
    if (!job->options.has_fail_above)
        return;
    size_t count = job->result->rows.count;
    evidence found = {0};
    for (size_t row = 0; row < count; row++)
        weigh(&job->options, &job->result->rows.rows[row], &found);
    char limit[KS_NUMBER_SIZE];
    ks_print_real(limit, 'g', 6, 100 * job->options.fail_above);
    /* Nearly every program has small kernels that run once, and chance alone moves some. */
    bool is_negligible =
        found.unjudged_change_ns <= job->overview.margin * job->overview.old_total_ns;
    if (job->overview.withheld)
        DECIDE("undecided", "Can't judge profiles that were measured differently.");
    else if (found.failed)
        DECIDE("regressed", "Failed: %zu of %zu no longer have a value.", found.failed, count);
    else if (found.worst)
        DECIDE("regressed", "Failed: %zu of %zu got worse by more than %s%%. The worst: %s",
               found.worse, count, limit, name_of(job, found.worst));
    else if (!found.compared)
        DECIDE("undecided", "Can't judge: the profiles have no value in common.");
    else if (found.unjudged && !is_negligible)
        DECIDE("undecided", "Can't judge: %zu of %zu are past %s%% with no interval.",
               found.unjudged, count, limit);
    else
        DECIDE("passed", "Passed: nothing is surely worse by more than %s%%.%s", limit,
               found.doubtful
                   ? ks_diff_format(job, " Past it, but inconclusive: %zu.", found.doubtful)
                   : "");
}
