#include "analysis/diff/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernelscope/session.h"
#include "profile/method.h"

enum {
    MOST_METRICS_LISTED = 8
};

typedef struct remark {
    const char *kind, *message;
} remark;

static const ks_field overview_fields[] = {
    KS_FIELD(ks_diff_overview_row, metric),       KS_FIELD(ks_diff_overview_row, unit),
    KS_FIELD(ks_diff_overview_row, margin),       KS_FIELD(ks_diff_overview_row, withheld),
    KS_FIELD(ks_diff_overview_row, old_total_ns), KS_FIELD(ks_diff_overview_row, new_total_ns),
    KS_FIELD(ks_diff_overview_row, outcome),      KS_FIELD(ks_diff_overview_row, reason),
};
static const ks_field row_fields[] = {
    KS_FIELD(ks_diff_row, annotation), KS_FIELD(ks_diff_row, config),
    KS_FIELD(ks_diff_row, kernel),     KS_FIELD(ks_diff_row, old_value),
    KS_FIELD(ks_diff_row, new_value),  KS_FIELD(ks_diff_row, old_count),
    KS_FIELD(ks_diff_row, new_count),  KS_FIELD(ks_diff_row, ratio),
    KS_FIELD(ks_diff_row, ci95_low),   KS_FIELD(ks_diff_row, ci95_high),
    KS_FIELD(ks_diff_row, verdict),    KS_FIELD(ks_diff_row, label),
};
static const ks_field function_fields[] = {
    KS_FIELD(ks_function_change, annotation), KS_FIELD(ks_function_change, config),
    KS_FIELD(ks_function_change, kernel),     KS_FIELD(ks_function_change, call_path),
    KS_FIELD(ks_function_change, old_ns),     KS_FIELD(ks_function_change, new_ns),
};
static const ks_field part_fields[] = {
    KS_FIELD(ks_part_change, kind),
    KS_FIELD(ks_part_change, name),
    KS_FIELD(ks_part_change, old_ns),
    KS_FIELD(ks_part_change, new_ns),
};
static const ks_field remark_fields[] = {KS_FIELD(remark, kind), KS_FIELD(remark, message)};

static const ks_schema overview_schema = KS_SCHEMA(overview, ks_diff_overview_row, overview_fields),
                       row_schema = KS_SCHEMA(rows, ks_diff_row, row_fields),
                       function_schema = KS_SCHEMA(functions, ks_function_change, function_fields),
                       part_schema = KS_SCHEMA(parts, ks_part_change, part_fields),
                       remark_schema = KS_SCHEMA(remarks, remark, remark_fields);

void ks_diff_note(ks_diff_job *job, const char *message) {
    ks_diff_check(job, ks_table_push(&job->result->remarks, &(remark){"note", message}));
}

static ks_status refuse_metric(ks_diff_job *job, ks_diff_side side) {
    const ks_profile *profile = job->inputs[side].profile;
    const char *which = side == KS_OLD ? "old" : "new", *listed = "";
    size_t count = profile->metrics.count;
    if (!count)
        return ks_fail(KS_ERROR_ARGUMENT,
                       "The %s profile holds no measurement. Check that a kernel ran.", which);
    for (size_t row = 0; row < count && row < MOST_METRICS_LISTED; row++)
        listed =
            ks_diff_join(job, listed, ", ", ks_diff_quote(job, profile->metrics.rows[row].name));
    if (count > MOST_METRICS_LISTED)
        listed = ks_diff_format(job, "%s and %zu more", listed, count - MOST_METRICS_LISTED);
    return ks_fail(KS_ERROR_ARGUMENT,
                   "The %s profile has no metric %s. Choose one of its own with --metric: %s.",
                   which, ks_diff_quote(job, job->overview.metric), listed);
}

static const ks_metric *metric_of(const ks_diff_job *job, ks_diff_side side) {
    return &job->inputs[side].profile->metrics.rows[job->inputs[side].metric];
}

static bool is_derived(const ks_diff_job *job) {
    return strcmp(metric_of(job, KS_OLD)->source, KS_SOURCE_DERIVED) == 0 ||
           strcmp(metric_of(job, KS_NEW)->source, KS_SOURCE_DERIVED) == 0;
}

static ks_status find_metric(ks_diff_job *job) {
    const char *name = job->overview.metric;
    for (ks_diff_side side = KS_OLD; side < KS_SIDES; side++) {
        job->inputs[side].metric = ks_profile_find_metric(job->inputs[side].profile, name);
        if (job->inputs[side].metric == KS_NONE)
            return refuse_metric(job, side);
    }
    const char *old = metric_of(job, KS_OLD)->unit, *new = metric_of(job, KS_NEW)->unit;
    if (*old && *new &&strcmp(old, new) != 0)
        return ks_fail(KS_ERROR_ARGUMENT,
                       "%s is in %s in the old profile, and in %s in the new one. Measure both in "
                       "one unit.",
                       ks_diff_quote(job, name), ks_diff_quote(job, old), ks_diff_quote(job, new));
    job->overview.unit = *old ? old : new;
    return KS_OK;
}

static void check_derived(ks_diff_job *job) {
    if (is_derived(job) && !job->by_region)
        job->status =
            ks_fail(KS_ERROR_ARGUMENT, "%s is derived, so it is compared only between two sweeps.",
                    ks_diff_quote(job, job->overview.metric));
}

/* Each difference is a reason to give no verdict. */
static void compare_methods(ks_diff_job *job) {
    const ks_profile *old = job->inputs[KS_OLD].profile, *new = job->inputs[KS_NEW].profile;
    /* Anything but a plain count may depend on the timer and the clocks. */
    bool is_timed = is_derived(job) || strcmp(job->overview.unit, "ns") == 0 ||
                    strcmp(job->overview.unit, "cycle") == 0 ||
                    !ks_ends_with(job->overview.metric, ".sum");
    ks_table *differences;
    ks_text list = {0};
    ks_diff_check(job, ks_method_compare(old, new, is_timed ? KS_FOR_TIMES : KS_FOR_COUNTS,
                                         &differences, &list));
    for (size_t at = 0; at < ks_table_row_count(differences); at++) {
        const ks_difference *row = (ks_difference *)differences->rows + at;
        remark found = {"difference", ks_diff_format(job, "The %s differ: %s and %s.", row->aspect,
                                                     row->first, row->second)};
        ks_diff_check(job, ks_table_push(&job->result->remarks, &found));
        job->overview.withheld = !job->options.force;
    }
    ks_table_free(differences);
    const char *unknowns = ks_diff_finish(job, &list);
    if (*unknowns &&
        !(ks_setting_is(old, "imported_from", "") && ks_setting_is(new, "imported_from", "")))
        ks_diff_note(
            job, ks_diff_format(job, "Not in the CSV file, so taken to be alike: %s.", unknowns));
}

static bool is_fraction(double value) {
    return value >= 0 && isfinite(value);
}

static ks_status begin(ks_diff_job *job, const ks_profile *old, const ks_profile *new) {
    const ks_diff_options *options = &job->options;
    double margin = options->has_margin ? options->margin : KS_DEFAULT_MARGIN;
    if (!is_fraction(margin) || (options->has_fail_above && !is_fraction(options->fail_above)))
        return ks_fail(
            KS_ERROR_ARGUMENT,
            "Give margin and fail_above as fractions of 0 or more, such as 0.03 for 3%%.");
    for (size_t at = 0; at < options->ignored_count; at++)
        if (!options->ignored || !options->ignored[at])
            return ks_fail(KS_ERROR_ARGUMENT, "Ignored parameter %zu needs a name.", at);
    job->overview.metric = options->metric ? options->metric : KS_DURATION_METRIC;
    job->overview.margin = options->has_fail_above ? fmin(margin, options->fail_above) : margin;
    job->inputs[KS_OLD] = (ks_diff_input){old, 0, options->old_arguments, options->old_spreads};
    job->inputs[KS_NEW] = (ks_diff_input){new, 0, options->new_arguments, options->new_spreads};
    job->is_duration = strcmp(job->overview.metric, KS_DURATION_METRIC) == 0;
    job->by_region = old->results.count && new->results.count && !options->by_kernel;
    if (!(job->result = malloc(sizeof *job->result)))
        return ks_out_of_memory();
    *job->result = (ks_diff){
        {&overview_schema}, {&function_schema}, {&part_schema}, {&remark_schema}, {{&row_schema}}};
    return find_metric(job);
}

ks_status ks_profile_diff(const ks_profile *old_profile, const ks_profile *new_profile,
                          const ks_diff_options *options, ks_diff **diff) {
    static ks_diff_step *const steps[] = {
        compare_methods,          ks_diff_read_configs, check_derived, ks_diff_read_series,
        ks_diff_identify_kernels, ks_diff_match,        ks_diff_judge, ks_diff_compare_functions,
        ks_diff_compare_parts,    ks_diff_apply_gate,
    };
    if (!old_profile || !new_profile || !diff)
        return ks_fail(KS_ERROR_ARGUMENT, "A comparison needs two profiles and a place to go.");
    ks_diff_job job = {0};
    if (ks_diff_check(&job, ks_copy_options(&job.options, sizeof job.options, options)))
        job.status = begin(&job, old_profile, new_profile);
    for (size_t at = 0; job.status == KS_OK && at < KS_COUNT(steps); at++)
        steps[at](&job);
    if (job.status == KS_OK)
        job.status = ks_table_push(&job.result->overview, &job.overview);
    *diff = job.status == KS_OK ? job.result : NULL;
    if (!*diff)
        ks_diff_free(job.result);
    for (ks_diff_side side = KS_OLD; side < KS_SIDES; side++) {
        free(job.inputs[side].config_ids);
        free(job.inputs[side].config_labels);
    }
    ks_map_clear(&job.texts);
    free(job.values.items);
    free(job.series.items);
    free(job.pairs.items);
    return job.status;
}

void ks_diff_free(ks_diff *diff) {
    if (!diff)
        return;
    ks_table_clear(&diff->overview);
    ks_table_clear(&diff->rows.table);
    ks_table_clear(&diff->functions);
    ks_table_clear(&diff->parts);
    ks_table_clear(&diff->remarks);
    free(diff);
}

const ks_table *ks_diff_overview(const ks_diff *diff) {
    return &diff->overview;
}

const ks_table *ks_diff_rows(const ks_diff *diff) {
    return &diff->rows.table;
}

const ks_table *ks_diff_functions(const ks_diff *diff) {
    return &diff->functions;
}

const ks_table *ks_diff_parts(const ks_diff *diff) {
    return &diff->parts;
}

const ks_table *ks_diff_remarks(const ks_diff *diff) {
    return &diff->remarks;
}
