/* What `explain` says of a kernel beside its flaws. */
#include <math.h>
#include <string.h>

#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"

static ks_finding at_start(const ks_kernel_facts *kernel) {
    return (ks_finding){.file = kernel->start.file, .line = kernel->start.line};
}

void ks_rule_kernel_time(const ks_facts *facts, ks_findings *found) {
    const double busy = 0.6, brief_ns = 10e3;
    const ks_kernel_facts *kernel = facts->kernel;
    const char *limit = "latency", *times = "";
    if (ks_highest_load(kernel->loads) >= busy)
        limit = ks_unit_name(ks_busiest_unit(kernel->loads));
    else if (kernel->duration_ns < brief_ns || kernel->blocks < kernel->sm_count / 2)
        limit = "the size of its launch";
    if (kernel->launches >= 1.5)
        times =
            ks_findings_printf(found, " each, %s launches",
                               ks_phrase_count((size_t)fmin(kernel->launches + 0.5, 1e18)).text);
    else if (isnan(kernel->launches))
        times = ks_findings_printf(found, " with %.0f block%s", kernel->blocks,
                                   kernel->blocks == 1 ? "" : "s");
    ks_finding finding = at_start(kernel);
    finding.bottleneck = kernel->has_loads ? limit : "";
    finding.detail = ks_findings_printf(
        found, "%s%s%s%s", ks_phrase_duration(kernel->duration_ns, KS_DURATION_ROUGH).text, times,
        kernel->has_loads ? ", limited by " : "", finding.bottleneck);
    ks_findings_add(found, finding);
}

static const char *use_of(const ks_kernel_facts *kernel, ks_gpu_unit unit, ks_findings *found) {
    return ks_findings_printf(found, "%.0f%% of the peak of %s",
                              ks_kernel_metric(kernel, ks_unit_metric(unit)), ks_unit_name(unit));
}

void ks_rule_at_limit(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    double load = ks_highest_load(kernel->loads);
    if (!kernel->has_loads || kernel->are_loads_estimated || load < KS_ROOF ||
        ks_speedup_found(found, NULL) >= KS_WORTH_A_FIX)
        return;
    ks_gpu_unit unit = ks_busiest_unit(kernel->loads);
    /* Other units are as often kept busy by waste, which only the code would show. */
    bool streams = kernel->loads[KS_UNIT_DRAM] >= 0.75 * load;
    if (!kernel->work.is_sampled && !streams && unit != KS_UNIT_TENSOR)
        return;
    ks_finding finding = at_start(kernel);
    finding.speedup = finding.speedup_low = 1;
    finding.speedup_high = 1 / load;
    finding.next_limit = ks_unit_name(unit);
    ks_gpu_unit top = unit;
    while (kernel->loads[top] != load)
        top++;
    finding.detail = ks_findings_printf(found, "It uses %s%s%s.", use_of(kernel, unit, found),
                                        top == unit ? "" : ", and ",
                                        top == unit ? "" : use_of(kernel, top, found));
    finding.advice = unit <= KS_UNIT_L1 && unit != KS_UNIT_TENSOR
                         ? "Only moving fewer bytes will make it much faster, such as by fusing it "
                           "with its neighbours or using narrower types."
                         : "Only fewer operations or a narrower type will make it much faster.";
    ks_findings_add(found, finding);
}

/* Of all its leaves, as several functions may call it. It is 0 for all but the first of those. */
static double share_of_builtin(const ks_analysis *analysis, const ks_node *leaf) {
    const ks_node *first = analysis->tree.builtins.items;
    double blamed = 0;
    for (const ks_node *other = first; other < first + analysis->tree.builtins.count; other++) {
        if (other->function != leaf->function)
            continue;
        if (other < leaf)
            return 0;
        blamed += other->own.blamed;
    }
    return ks_listing_percent(&analysis->listing, blamed) / 100;
}

void ks_rule_builtins(const ks_facts *facts, ks_findings *found) {
    const double notable = 0.1;
    const ks_analysis *analysis = facts->kernel->analysis;
    const char *list = "";
    for (size_t at = 0; analysis && at < analysis->tree.builtins.count; at++) {
        const ks_node *leaf = &analysis->tree.builtins.items[at];
        double share = share_of_builtin(analysis, leaf);
        if (share >= notable)
            list = ks_findings_printf(found, "%s%s%s %s", list, *list ? ", " : "",
                                      ks_findings_name(found, leaf->function, 60),
                                      ks_phrase_part(share).text);
    }
    if (*list)
        ks_findings_add(found, (ks_finding){.detail = ks_findings_printf(
                                                found, "Time in built-in functions: %s.", list)});
}

/* The site whose launches of the kernel took longest, or NULL. */
static const ks_site *main_site(const ks_kernel_facts *kernel, ks_findings *found) {
    const ks_profile *profile = kernel->subjects->profile;
    const ks_groups *groups = &kernel->subjects->index.groups;
    ks_map ns_of_site = {0};
    int64_t site = KS_NONE, most_ns = KS_NONE;
    for (size_t at = groups->starts[kernel->subject]; at < groups->starts[kernel->subject + 1];
         at++) {
        const ks_activity *own = &profile->activities.rows[groups->items[at]];
        if ((uint64_t)own->site >= profile->sites.count)
            continue;
        int64_t ns = ks_map_get(&ns_of_site, &own->site, sizeof own->site);
        ns = (ns == KS_NONE ? 0 : ns) + own->end_ns - own->start_ns;
        ks_findings_check(found, ks_map_put(&ns_of_site, &own->site, sizeof own->site, ns));
        site = ns > most_ns ? own->site : site;
        most_ns = ns > most_ns ? ns : most_ns;
    }
    ks_map_clear(&ns_of_site);
    return site == KS_NONE ? NULL : &profile->sites.rows[site];
}

static const char *clause(ks_findings *found, const char *word, const char *name) {
    return *name ? ks_findings_printf(found, " %s %s", word, ks_findings_name(found, name, 80))
                 : "";
}

void ks_rule_launched_by(const ks_facts *facts, ks_findings *found) {
    const ks_site *site = facts->kernel->subjects ? main_site(facts->kernel, found) : NULL;
    if (!site || !(*site->file || *site->operation || *site->module))
        return;
    bool is_backward = strcmp(site->phase, KS_PHASE_BACKWARD) == 0;
    ks_finding finding = {.file = site->file, .line = site->line};
    finding.detail = ks_findings_printf(
        found, "It is launched%s%s%s.", clause(found, "by", site->operation),
        clause(found, is_backward ? "in the backward pass of" : "in", site->module),
        clause(found, is_backward ? "for" : "at",
               ks_findings_place(found, site->file, site->line)));
    ks_findings_add(found, finding);
}

static const char *missing_loads(const ks_kernel_facts *kernel, ks_findings *found) {
    const char *list = "";
    for (int unit = 0; unit < KS_UNIT_COUNT; unit++)
        if (isnan(kernel->loads[unit]))
            list = ks_findings_printf(found, "%s%s%s", list, *list ? ", " : "",
                                      ks_unit_name((ks_gpu_unit)unit));
    return list;
}

static const char *hint_for(const ks_kernel_facts *kernel) {
    if (kernel->analysis)
        return kernel->analysis->listing.kernel->hint;
    return kernel->has_loads || ks_profile_has_warning(kernel->subjects->profile, "no_counters")
               ? ""
               : "Measure the rest with kernelscope.explain, or `kernelscope explain -- COMMAND`.";
}

void ks_rule_unseen(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    const char *loads = missing_loads(kernel, found), *code = "";
    if (!kernel->has_loads)
        loads = "Without counters, the limit and the gains are unknown.";
    else if (kernel->are_loads_estimated)
        loads = "Without counters, the limit and the gains are estimated from instruction counts, "
                "and occupancy, tails, uneven SMs and contention for addresses were not examined.";
    else if (*loads)
        loads = ks_findings_printf(found, "The gains ignore these loads, which are unknown: %s.",
                                   loads);
    if (kernel->work.instructions.count == 0)
        code = kernel->has_loads ? "The code is unknown, so no line was examined."
                                 : "The code is unknown, so only the launch was examined.";
    else if (!kernel->work.is_sampled)
        code = "Without samples, accesses, waits and branches were not examined.";
    else if (!kernel->work.is_counted && !kernel->has_loads)
        code = "Coalescing, bank conflicts and divergence were not examined.";
    else if (!kernel->work.is_counted)
        code = "Instructions were not counted, so waste is put on the lines that wait longest.";
    const char *hint = hint_for(kernel);
    if (*loads || *code || *hint)
        ks_findings_add(found,
                        (ks_finding){.detail = ks_findings_printf(found, "%s%s%s", loads,
                                                                  *loads && *code ? " " : "", code),
                                     .advice = hint});
}
