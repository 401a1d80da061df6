/* Why a GPU had nothing to do. Each gain is that of the whole wall time if only that fix were made.
 * Fixes can overlap, so the gains don't add up. */
#include <math.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "analysis/findings/timeline_findings.h"

enum {
    SMALLEST_COPY = 64 * 1024, /* below this, latency is all */
    FEWEST_GAPS = 16,          /* that make a graph worth the trouble */
    NODE_GAP_NS = 1000         /* between a graph's kernels */
};

static const char *idle_for(const ks_facts *facts, const ks_line_loss *loss, ks_findings *found) {
    return ks_findings_printf(found, "%s%s", ks_timeline_duration(facts, loss->lost_ns).text,
                              ks_at_line(facts, found, " at ", loss->site));
}

static ks_line_losses losses_by_cause(const ks_facts *facts, ks_idle_cause cause,
                                      ks_findings *found) {
    ks_line_losses losses = {0};
    for (size_t at = 0; at < facts->timeline->gaps.count; at++) {
        const ks_gap *gap = &facts->timeline->gaps.items[at];
        double ns = (double)(gap->end_ns - gap->start_ns);
        if (gap->cause == cause)
            ks_add_loss(facts, &losses, gap->site, (ks_line_loss){.lost_ns = ns, ns}, found);
    }
    return losses;
}

/* In bytes a nanosecond. Without a pinned copy to go by, it is what PCIe 4.0 reaches. */
static double pinned_rate(const ks_profile *profile, bool *is_measured) {
    double bytes = 0, ns = 0;
    for (size_t row = 0; row < profile->copies.count; row++) {
        const ks_copy *copy = &profile->copies.rows[row];
        bool crosses_bus = strstr(copy->kind, "host") && strstr(copy->kind, "device");
        if (crosses_bus && copy->pageable == 0 && copy->bytes >= INT64_C(16) * SMALLEST_COPY &&
            ks_is_timed(copy->start_ns, copy->end_ns)) {
            bytes += (double)copy->bytes;
            ns += (double)(copy->end_ns - copy->start_ns);
        }
    }
    *is_measured = ns > 0;
    return ns > 0 ? bytes / ns : 25;
}

/* A copy that runs beside kernels costs the wall time nothing. */
static double exposed_share_of_copies(const ks_facts *facts) {
    double all_ns = 0, exposed_ns = 0;
    for (size_t row = 0; row < facts->profile->copies.count; row++) {
        const ks_copy *copy = &facts->profile->copies.rows[row];
        if (ks_timeline_holds(facts->timeline, copy->device, copy->start_ns, copy->end_ns))
            all_ns += (double)(copy->end_ns - copy->start_ns);
    }
    for (size_t at = 0; at < facts->timeline->gpus.count; at++)
        exposed_ns += (double)(facts->timeline->gpus.items[at].busy_ns -
                               facts->timeline->gpus.items[at].kernel_ns);
    return all_ns > 0 ? exposed_ns / all_ns : 0;
}

static ks_line_losses pageable_losses(const ks_facts *facts, double rate, ks_findings *found) {
    ks_line_losses losses = {0};
    double exposed = exposed_share_of_copies(facts);
    for (size_t row = 0; row < facts->profile->copies.count; row++) {
        const ks_copy *copy = &facts->profile->copies.rows[row];
        if (copy->pageable != 1 || copy->bytes < SMALLEST_COPY ||
            !ks_timeline_holds(facts->timeline, copy->device, copy->start_ns, copy->end_ns))
            continue;
        double ns = (double)(copy->end_ns - copy->start_ns), bytes = (double)copy->bytes;
        double saved_ns = fmax(ns - bytes / rate, 0) * exposed;
        ks_add_loss(facts, &losses, copy->site, (ks_line_loss){.lost_ns = ns, saved_ns, bytes},
                    found);
    }
    /* The driver stages pageable memory before the GPU sees any of it. */
    for (size_t at = 0; at < facts->timeline->gaps.count; at++) {
        const ks_gap *gap = &facts->timeline->gaps.items[at];
        ks_line_loss *loss =
            gap->cause == KS_IDLE_COPY ? ks_find_loss(facts, &losses, gap->site) : NULL;
        if (loss) {
            loss->lost_ns += (double)(gap->end_ns - gap->start_ns);
            loss->saved_ns += (double)(gap->end_ns - gap->start_ns);
        }
    }
    return losses;
}

void ks_rule_pageable_copy(const ks_facts *facts, ks_findings *found) {
    bool is_measured;
    double rate = pinned_rate(facts->profile, &is_measured);
    ks_line_losses losses = pageable_losses(facts, rate, found);
    for (size_t at = 0, count = ks_rank_losses(facts, &losses); at < count; at++) {
        const ks_line_loss *loss = &losses.list.items[at];
        ks_finding finding = ks_timeline_finding(facts, loss->site, loss->saved_ns);
        finding.headline = ks_findings_printf(found, "Copies of pageable memory take %s",
                                              idle_for(facts, loss, found));
        finding.detail = ks_findings_printf(
            found, "They move %s GB/s, and pinned memory %s %s GB/s.",
            ks_phrase_real('f', 1, loss->bytes / loss->lost_ns, "").text,
            is_measured ? "here moves" : "is taken to move", ks_phrase_real('f', 0, rate, "").text);
        finding.advice = "Keep the data in pinned memory, as with pin_memory=True or "
                         "cudaMallocHost, and copy it asynchronously.";
        ks_add_timeline_finding(facts, found, finding);
    }
    ks_line_losses_clear(&losses);
}

void ks_rule_host_sync(const ks_facts *facts, ks_findings *found) {
    ks_line_losses losses = {0};
    for (size_t at = 0; at < facts->timeline->gaps.count; at++) {
        const ks_gap *gap = &facts->timeline->gaps.items[at];
        double ns = (double)gap->drained_ns;
        if (ns > 0 && gap->cause != KS_IDLE_MODULE)
            ks_add_loss(facts, &losses, gap->drain_site, (ks_line_loss){.lost_ns = ns, ns}, found);
    }
    for (size_t at = 0, count = ks_rank_losses(facts, &losses); at < count; at++) {
        const ks_line_loss *loss = &losses.list.items[at];
        ks_finding finding = ks_timeline_finding(facts, loss->site, loss->saved_ns);
        finding.headline = ks_findings_printf(found, "Waiting for the GPU%s leaves it idle for %s",
                                              ks_at_line(facts, found, " at ", loss->site),
                                              ks_timeline_duration(facts, loss->lost_ns).text);
        finding.detail = "The wait empties the queue, so the host's next work is not hidden.";
        finding.advice = "Leave results on the GPU and read them later or less often. In PyTorch, "
                         "look for .item(), .cpu() and copies without non_blocking=True.";
        ks_add_timeline_finding(facts, found, finding);
    }
    ks_line_losses_clear(&losses);
}

/* A graph's kernels have one launch, or only the first of them has any. */
static bool runs_mostly_graphs(const ks_profile *profile) {
    const ks_activity *rows = profile->activities.rows;
    size_t followers = 0;
    for (size_t at = 1; at < profile->activities.count; at++)
        followers += rows[at].queued_ns == KS_NONE || rows[at].queued_ns == rows[at - 1].queued_ns;
    return 2 * followers >= profile->activities.count;
}

void ks_rule_slow_launching(const ks_facts *facts, ks_findings *found) {
    ks_line_losses losses = {0};
    double lost_ns = 0, saved_ns = 0;
    size_t gaps = 0;
    int64_t last_end_ns = KS_NONE;
    for (size_t at = 0; at < facts->timeline->gaps.count; at++) {
        const ks_gap *gap = &facts->timeline->gaps.items[at];
        double ns = (double)(gap->end_ns - gap->start_ns);
        if (!gap->is_between_launches)
            continue;
        gaps += gap->start_ns != last_end_ns; /* two causes may share one */
        last_end_ns = gap->end_ns;
        lost_ns += ns;
        saved_ns += fmax(ns - NODE_GAP_NS, 0);
        ks_add_loss(facts, &losses, gap->next_site, (ks_line_loss){.lost_ns = ns, ns}, found);
    }
    ks_rank_losses(facts, &losses);
    if (gaps >= FEWEST_GAPS && losses.list.count > 0 && ks_is_worth_a_fix(facts, saved_ns)) {
        const ks_line_loss *worst = &losses.list.items[0];
        ks_finding finding = ks_timeline_finding(facts, worst->site, saved_ns);
        finding.headline = ks_findings_printf(found, "The GPU waits %s for the host's launches",
                                              ks_timeline_duration(facts, lost_ns).text);
        finding.detail =
            ks_findings_printf(found, "It runs out of work %s times%s.", ks_phrase_count(gaps).text,
                               ks_at_line(facts, found, ", for longest at ", worst->site));
        finding.advice = ks_findings_printf(
            found, "%s Recording slows launches too, so the real gain is smaller.",
            runs_mostly_graphs(facts->profile)
                ? "Put more of the work in each CUDA graph, or do less on the host between them."
                : "Replay the launches as a CUDA graph, or make fewer and larger kernels.");
        ks_add_timeline_finding(facts, found, finding);
    }
    ks_line_losses_clear(&losses);
}

void ks_rule_host_gap(const ks_facts *facts, ks_findings *found) {
    ks_line_losses losses = losses_by_cause(facts, KS_IDLE_HOST, found);
    for (size_t at = 0, count = ks_rank_losses(facts, &losses); at < count; at++) {
        const ks_line_loss *loss = &losses.list.items[at];
        ks_finding finding = ks_timeline_finding(facts, loss->site, loss->saved_ns);
        finding.headline = ks_findings_printf(
            found, "The host's own work keeps the GPU idle for %s", idle_for(facts, loss, found));
        finding.advice = ks_findings_printf(
            found, "%s%s",
            facts->profile->sites.count > 0
                ? "Shorten it, move it to another thread, or queue GPU work before it."
                : "For its lines in Python, record with kernelscope.trace() or `run --stacks`.",
            facts->timeline->is_narrowed ? "" : " If it is only set-up, record after the warm-up.");
        ks_add_timeline_finding(facts, found, finding);
    }
    ks_line_losses_clear(&losses);
}

void ks_rule_allocation(const ks_facts *facts, ks_findings *found) {
    ks_line_losses losses = losses_by_cause(facts, KS_IDLE_ALLOCATION, found);
    for (size_t at = 0, count = ks_rank_losses(facts, &losses); at < count; at++) {
        const ks_line_loss *loss = &losses.list.items[at];
        ks_finding finding = ks_timeline_finding(facts, loss->site, loss->saved_ns);
        finding.headline = ks_findings_printf(
            found, "Allocating and freeing keep the GPU idle for %s", idle_for(facts, loss, found));
        finding.advice =
            ks_findings_printf(found, "Allocate once and reuse the memory, or use a pool.%s",
                               facts->timeline->is_narrowed
                                   ? ""
                                   : " If a pool was only filling up, record after the warm-up.");
        ks_add_timeline_finding(facts, found, finding);
    }
    ks_line_losses_clear(&losses);
}
