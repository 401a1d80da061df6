/* What a job of several GPUs loses in the kernels that wait for each other. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/rules.h"
#include "analysis/findings/timeline_findings.h"

#define UNTRIED "This rule has not been tried on several GPUs."

/* The time in which only collectives ran. */
static double exposed_ns(const ks_gpu_time *gpu) {
    return (double)(gpu->kernel_ns - gpu->compute_ns);
}

static int64_t rank_of(const ks_profile *profile, const ks_gpu_time *gpu) {
    return profile->processes.rows[profile->devices.rows[gpu->device].process].rank;
}

/* The GPU that waits least in collectives, which is the last to reach them. The rest of the others'
 * time there is spent waiting for it. NULL if none ran any. */
static const ks_gpu_time *last_to_arrive(const ks_timeline *timeline, const ks_gpu_time *except) {
    const ks_gpu_time *last = NULL;
    for (size_t at = 0; at < timeline->gpus.count; at++) {
        const ks_gpu_time *gpu = &timeline->gpus.items[at];
        if (gpu != except && gpu->has_collectives && (!last || exposed_ns(gpu) < exposed_ns(last)))
            last = gpu;
    }
    return last;
}

void ks_rule_exposed_collective(const ks_facts *facts, ks_findings *found) {
    const ks_gpu_time *last = last_to_arrive(facts->timeline, NULL);
    if (!last)
        return;
    /* It can hide only behind as much computing as there is. */
    double gpus = (double)facts->timeline->gpus.count;
    double saved_ns = fmin(exposed_ns(last), (double)last->compute_ns) * gpus;
    if (!ks_is_worth_a_fix(facts, saved_ns))
        return;
    ks_finding finding = ks_timeline_finding(facts, KS_NONE, saved_ns);
    finding.headline = ks_findings_printf(
        found, "Collectives run for at least %s with no other kernel beside them",
        ks_timeline_duration(facts, exposed_ns(last) * gpus).text);
    finding.detail = UNTRIED;
    finding.advice = "Overlap them with computing, as by reducing gradients in buckets on another "
                     "stream, or send less.";
    ks_add_timeline_finding(facts, found, finding);
}

void ks_rule_straggler(const ks_facts *facts, ks_findings *found) {
    const ks_gpu_time *last = last_to_arrive(facts->timeline, NULL);
    const ks_gpu_time *next = last_to_arrive(facts->timeline, last);
    if (!last || !next || rank_of(facts->profile, last) == KS_NONE)
        return;
    double saved_ns = (exposed_ns(next) - exposed_ns(last)) * (double)facts->timeline->gpus.count;
    if (!ks_is_worth_a_fix(facts, saved_ns))
        return;
    ks_finding finding = ks_timeline_finding(facts, KS_NONE, saved_ns);
    finding.headline = ks_findings_printf(
        found, "Every other rank waits at least %s for rank %" PRId64 " in collectives",
        ks_timeline_duration(facts, saved_ns).text, rank_of(facts->profile, last));
    finding.detail = UNTRIED;
    finding.advice = "Compare that rank's kernels and idle time with the others', and even out the "
                     "work.";
    ks_add_timeline_finding(facts, found, finding);
}
