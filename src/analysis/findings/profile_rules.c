/* What went wrong while measuring, and where the time of a whole profile went. */
#include <inttypes.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "analysis/launch_index.h"
#include "kernelscope/merge.h"

/* A smaller part of the slowest rank's time is no gap worth naming. */
static const double smallest_rank_gap = 0.02;

/* Counts it again if `seen` has its texts, and adds it otherwise. */
static void tally(ks_findings *found, ks_map *seen, ks_finding finding, const char *message) {
    const char *key = ks_findings_printf(found, "%s\n%s\n%s\n%s", finding.rule, finding.annotation,
                                         finding.config, message);
    int64_t row = ks_map_get(seen, key, strlen(key));
    if (row != KS_NONE && found->status == KS_OK)
        found->list.rows[row].count++;
    else if (ks_findings_check(found,
                               ks_map_put(seen, key, strlen(key), (int64_t)found->list.count)))
        ks_findings_add(found, finding);
}

static void add_failure(const ks_profile *profile, ks_findings *found, ks_map *seen,
                        const ks_region *region, const char *reason) {
    const char *config = ks_config_label(profile, region->config);
    tally(found, seen,
          (ks_finding){found->defaults.rule, .annotation = region->annotation, .config = config,
                       .detail = reason},
          reason);
}

/* A result may fail in a region that didn't. Several that do for one reason count as one run. */
void ks_rule_failed(const ks_facts *facts, ks_findings *found) {
    const ks_profile *profile = facts->profile;
    const ks_region *regions = profile->regions.rows;
    ks_map seen = {0}, runs = {0};
    for (size_t row = 0; row < profile->regions.count; row++)
        if (ks_region_failed(profile, (int64_t)row))
            add_failure(profile, found, &seen, &regions[row], regions[row].reason);
    for (size_t row = 0; row < profile->results.count; row++) {
        const ks_result *result = &profile->results.rows[row];
        const int64_t run[] = {result->region, (intptr_t)result->reason};
        if (*result->reason && !ks_region_failed(profile, result->region) &&
            ks_map_get(&runs, run, sizeof run) == KS_NONE &&
            ks_findings_check(found, ks_map_put(&runs, run, sizeof run, 0)))
            add_failure(profile, found, &seen, &regions[result->region], result->reason);
    }
    ks_map_clear(&seen);
    ks_map_clear(&runs);
}

void ks_rule_saved_warnings(const ks_facts *facts, ks_findings *found) {
    ks_map seen = {0};
    for (size_t row = 0; row < facts->profile->warnings.count; row++) {
        const ks_warning *warning = &facts->profile->warnings.rows[row];
        ks_finding finding = ks_findings_split(found, warning->message);
        finding.rule = warning->kind;
        finding.annotation = finding.config = "";
        tally(found, &seen, finding, warning->message);
    }
    ks_map_clear(&seen);
}

/* Work that ran once is sampled, and not timed. */
void ks_rule_no_kernels(const ks_facts *facts, ks_findings *found) {
    if (facts->totals->count == 0 && facts->profile->sampling.sampled_kernels.count == 0)
        ks_findings_add(found, (ks_finding){.headline = "No kernel was measured",
                                            .advice = "Check that the program uses the GPU, and "
                                                      "see the warnings, if there are any."});
}

static const char *kernel_at(const ks_table *totals, size_t row, ks_findings *found) {
    const char *label = ks_table_text(totals, row, "label");
    const char *functor = ks_table_text(totals, row, "functor");
    if (functor && *functor)
        label = ks_findings_printf(found, "%s<%s>", label, functor);
    return ks_findings_name(found, *label ? label : "(whole range)", 80);
}

static ks_phrase time_at(const ks_table *totals, size_t row, const char *column) {
    return ks_phrase_duration(ks_table_real(totals, row, column), KS_DURATION_TYPESET);
}

void ks_rule_largest_kernel(const ks_facts *facts, ks_findings *found) {
    const ks_table *totals = facts->totals;
    double share = ks_table_real(totals, 0, "share_pct");
    bool is_partial = ks_profile_has_warning(facts->profile, KS_WARNING_TIMES_APART) ||
                      ks_profile_has_warning(facts->profile, "left_out");
    if (facts->profile->results.count > 0 || !(share > 0) || is_partial)
        return;
    const char *next = "";
    for (size_t row = 1; row < 3 && ks_table_real(totals, row, "share_pct") > 0; row++)
        next = ks_findings_printf(found, "%s %s %s (%s)", next,
                                  *next ? "and" : "Next:", kernel_at(totals, row, found),
                                  ks_phrase_percent(ks_table_real(totals, row, "share_pct")).text);
    size_t launches = (size_t)ks_table_int(totals, 0, "launches");
    ks_finding finding = {.kernel = ks_table_text(totals, 0, "label")};
    finding.headline =
        ks_findings_printf(found, "%s takes %s of the kernel time", kernel_at(totals, 0, found),
                           *next ? ks_phrase_percent(share).text : "all");
    finding.detail = ks_findings_printf(
        found, "%s in %s launch%s, with a median of %s.%s%s", time_at(totals, 0, "total_ns").text,
        ks_phrase_count(launches).text, launches == 1 ? "" : "es",
        time_at(totals, 0, "median_ns").text, next, *next ? "." : "");
    ks_findings_add(found, finding);
}

/* Leaves out collectives, where the ranks that take longest are those that wait. */
void ks_rule_slowest_rank(const ks_facts *facts, ks_findings *found) {
    const ks_table *totals = facts->totals;
    size_t row = 0;
    double widest = 0;
    for (size_t at = 0; at < totals->count; at++) {
        double slowest = ks_table_real(totals, at, "slowest_rank_ns");
        double gap = slowest - ks_table_real(totals, at, "fastest_rank_ns");
        if (gap > widest && gap >= smallest_rank_gap * slowest &&
            ks_table_int(totals, at, "is_collective") != 1) {
            widest = gap;
            row = at;
        }
    }
    if (widest == 0)
        return;
    ks_finding finding = {.kernel = ks_table_text(totals, row, "label")};
    finding.headline = ks_findings_printf(found, "Rank %" PRId64 " is the slowest in %s",
                                          ks_table_int(totals, row, "slowest_rank"),
                                          kernel_at(totals, row, found));
    finding.detail = ks_findings_printf(found,
                                        "It spends %s there, and the fastest rank %s. Apart from "
                                        "collectives, no kernel has a wider gap.",
                                        time_at(totals, row, "slowest_rank_ns").text,
                                        time_at(totals, row, "fastest_rank_ns").text);
    ks_findings_add(found, finding);
}

/* For a program under `kernelscope run`. */
void ks_rule_only_timed(const ks_facts *facts, ks_findings *found) {
    const ks_profile *profile = facts->profile;
    const char *command = ks_profile_setting(profile, "command");
    if (command && *command && facts->totals->count > 0 && profile->metrics.count == 1 &&
        profile->sampling.sampled_kernels.count == 0)
        ks_findings_add(
            found,
            (ks_finding){.headline = "This run measured only times",
                         .advice = "Run it again with --metrics speed_of_light to see what limits "
                                   "each kernel, or with --hotspots to find the lines inside. "
                                   "Choose kernels with --kernel and --count."});
}
