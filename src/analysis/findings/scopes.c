/* Gathers the facts of each scope that a profile has, for its one table of findings. */
#include "analysis/explain/explanation.h"
#include "analysis/findings/findings.h"
#include "analysis/findings/sweep_times.h"
#include "analysis/findings/timeline_findings.h"
#include "analysis/hotspots/rows.h"
#include "analysis/loads.h"
#include "kernelscope/findings.h"
#include "kernelscope/totals.h"
#include "metrics/names.h"

static ks_status examine_sweep(const ks_profile *profile, ks_findings *found) {
    ks_sweep_times sweep;
    ks_status status = ks_sweep_times_read(profile, &sweep);
    if (status == KS_OK && sweep.timed > 0)
        status = ks_findings_apply(found, KS_SCOPE_SWEEP, &(ks_facts){profile, .sweep = &sweep});
    ks_sweep_times_clear(&sweep);
    return status;
}

static ks_status examine_timeline(const ks_profile *profile, ks_findings *found) {
    ks_steps steps;
    ks_timeline timeline = {0};
    size_t first = found->list.count;
    ks_status status = ks_steps_find(profile, &steps);
    bool has_warm_up = status == KS_OK && ks_steps_follow_warm_up(&steps, profile);
    if (has_warm_up)
        ks_steps_keep_long_ending(&steps, profile);
    if (status == KS_OK)
        status = ks_timeline_read(profile, &steps, &timeline);
    if (status == KS_OK && has_warm_up)
        ks_timeline_narrow(&timeline);
    if (status == KS_OK && timeline.gpus.count > 0)
        status = ks_findings_apply(found, KS_SCOPE_TIMELINE,
                                   &(ks_facts){profile, .timeline = &timeline});
    ks_rank_timeline_findings(found, first);
    ks_timeline_clear(&timeline);
    ks_steps_clear(&steps);
    return status;
}

static ks_status examine_counters(const ks_profile *profile, ks_findings *found) {
    ks_subjects subjects;
    ks_status status = ks_subjects_find(profile, &subjects);
    ks_facts facts = {profile, .subjects = &subjects};
    for (; status == KS_OK && facts.subject < subjects.list.count; facts.subject++)
        status = ks_findings_apply(found, KS_SCOPE_COUNTERS, &facts);
    ks_subjects_clear(&subjects);
    return status;
}

static ks_status examine_samples(const ks_analysis *analysis, void *found) {
    ks_table lines = {.schema = &ks_line_rows_schema};
    const ks_facts facts = {analysis->listing.profile, .analysis = analysis, .lines = &lines};
    ks_status status = ks_add_line_rows(analysis, &lines);
    if (status == KS_OK)
        status = ks_findings_apply(found, KS_SCOPE_LINES, &facts);
    if (status == KS_OK)
        status = ks_findings_apply(found, KS_SCOPE_SAMPLES, &facts);
    ks_table_clear(&lines);
    return status;
}

ks_status ks_profile_findings_with(const ks_profile *profile, const ks_table *totals,
                                   ks_table **findings) {
    if (!profile || !totals || !findings ||
        (totals->count > 0 && !ks_table_text(totals, 0, "label")))
        return ks_fail(KS_ERROR_ARGUMENT, "Give a profile, its totals and a place for the table.");
    *findings = NULL;
    ks_findings found = {0};
    ks_status status = ks_findings_apply(&found, KS_SCOPE_PROFILE, &(ks_facts){profile});
    if (status == KS_OK)
        status = examine_sweep(profile, &found);
    if (status == KS_OK)
        status = examine_timeline(profile, &found);
    if (status == KS_OK)
        status = ks_findings_apply(&found, KS_SCOPE_TOTALS, &(ks_facts){profile, .totals = totals});
    bool has_loads = totals->count > 0 && !ks_missing_load_metric(profile);
    bool has_samples = profile->sampling.sampled_kernels.count > 0;
    /* With these, explain's rules know more, and a second verdict could only contradict theirs. */
    bool is_explained =
        has_samples && ks_profile_find_metric(profile, KS_ATOMICS_PERCENT) != KS_NONE;
    if (status == KS_OK && has_loads && !is_explained)
        status = examine_counters(profile, &found);
    if (status == KS_OK && has_samples)
        status = ks_hotspots_walk(profile, examine_samples, &found);
    if (status == KS_OK && (has_loads || has_samples))
        status = ks_explain_kernels(profile, &found);
    return ks_findings_hand_over(&found, status, findings);
}

ks_status ks_profile_findings(const ks_profile *profile, ks_table **findings) {
    if (!profile || !findings)
        return ks_fail(KS_ERROR_ARGUMENT, "Give a profile and a place for the table.");
    *findings = NULL;
    ks_table *totals = NULL;
    ks_status status = ks_profile_totals(profile, KS_BY_KERNEL | KS_BY_FUNCTOR, 0, NULL, &totals);
    if (status == KS_OK)
        status = ks_profile_findings_with(profile, totals, findings);
    ks_table_free(totals);
    return status;
}
