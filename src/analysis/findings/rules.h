/* Every rule. One is a function that reads the facts of its scope and adds what it finds.
 * docs/findings.md states them. */
#ifndef KS_ANALYSIS_FINDINGS_RULES_H
#define KS_ANALYSIS_FINDINGS_RULES_H

#include "analysis/findings/findings.h"

/* Function, id, scope, kind and topic. Within a scope they are applied in this order. */
// clang-format off
#define KS_RULES(RULE)                                                                      \
    RULE(ks_rule_failed,            "failed",            PROFILE,  FAILURE, "Failed")       \
    RULE(ks_rule_saved_warnings,    "warning",           PROFILE,  WARNING, "Warning")      \
    RULE(ks_rule_fastest,           "fastest",           SWEEP,    RESULT,  "Sweep")        \
    RULE(ks_rule_time_range,        "time-range",        SWEEP,    RESULT,  "Sweep")        \
    RULE(ks_rule_noise,             "noise",             SWEEP,    RESULT,  "Noise")        \
    RULE(ks_rule_no_kernels,        "no-kernels",        TOTALS,   WARNING, "Kernels")      \
    RULE(ks_rule_largest_kernel,    "largest-kernel",    TOTALS,   RESULT,  "Time")         \
    RULE(ks_rule_slowest_rank,      "slowest-rank",      TOTALS,   RESULT,  "Ranks")        \
    RULE(ks_rule_only_timed,        "only-timed",        TOTALS,   NOTE,    "Next")         \
    RULE(ks_rule_pageable_copy,     "pageable-copy",     TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_host_sync,         "host-sync",         TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_slow_launching,    "launch-bound",      TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_host_gap,          "host-gap",          TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_fusable,           "fusable",           TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_allocation,        "allocation",        TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_exposed_collective,"exposed-collective",TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_straggler,         "straggler",         TIMELINE, FLAW,    "Wall time")    \
    RULE(ks_rule_unknown_limit,     "unknown-limit",     COUNTERS, LIMIT,   "")             \
    RULE(ks_rule_memory_bound,      "memory-bound",      COUNTERS, LIMIT,   "Limit")        \
    RULE(ks_rule_compute_bound,     "compute-bound",     COUNTERS, LIMIT,   "Limit")        \
    RULE(ks_rule_small_grid,        "small-grid",        COUNTERS, LIMIT,   "Limit")        \
    RULE(ks_rule_short_kernel,      "short-kernel",      COUNTERS, LIMIT,   "Limit")        \
    RULE(ks_rule_latency_bound,     "latency-bound",     COUNTERS, LIMIT,   "Limit")        \
    RULE(ks_rule_sampling_gap,      "sampling-gap",      SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_no_line_info,      "no-line-info",      SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_warps_wait,        "warps-wait",        SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_warps_queue,       "warps-queue",       SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_warp_roles,        "warp-roles",        SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_no_blame,          "no-blame",          SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_estimated_calls,   "estimated-calls",   SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_dropped_samples,   "dropped-samples",   SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_few_samples,       "few-samples",       SAMPLES,  NOTE,    "")             \
    RULE(ks_rule_hottest_line,      "hottest-line",      LINES,    RESULT,  "Hotspot")      \
    RULE(ks_rule_bank_conflicts,    "bank-conflicts",    LINES,    FLAW,    "")             \
    RULE(ks_rule_uncoalesced,       "uncoalesced",       LINES,    FLAW,    "")             \
    RULE(ks_rule_divergence,        "divergence",        LINES,    FLAW,    "")             \
    RULE(ks_rule_kernel_time,       "kernel-time",       KERNEL,   RESULT,  "")             \
    RULE(ks_rule_wasted_sectors,    "uncoalesced",       KERNEL,   FLAW,    "")             \
    RULE(ks_rule_wasted_wavefronts, "bank-conflicts",    KERNEL,   FLAW,    "")             \
    RULE(ks_rule_local_memory,      "local-memory",      KERNEL,   FLAW,    "")             \
    RULE(ks_rule_atomics,           "atomics",           KERNEL,   FLAW,    "")             \
    RULE(ks_rule_idle_lanes,        "divergence",        KERNEL,   FLAW,    "")             \
    RULE(ks_rule_fp64,              "fp64",              KERNEL,   FLAW,    "")             \
    RULE(ks_rule_slow_math,         "slow-math",         KERNEL,   FLAW,    "")             \
    RULE(ks_rule_no_tensor_cores,   "no-tensor-cores",   KERNEL,   FLAW,    "")             \
    RULE(ks_rule_narrow_loads,      "narrow-loads",      KERNEL,   FLAW,    "")             \
    RULE(ks_rule_barrier_imbalance, "barrier-imbalance", KERNEL,   FLAW,    "")             \
    RULE(ks_rule_few_blocks,        "small-grid",        KERNEL,   FLAW,    "")             \
    RULE(ks_rule_tail,              "tail",              KERNEL,   FLAW,    "")             \
    RULE(ks_rule_sm_imbalance,      "sm-imbalance",      KERNEL,   FLAW,    "")             \
    RULE(ks_rule_occupancy,         "occupancy",         KERNEL,   FLAW,    "")             \
    RULE(ks_rule_memory_latency,    "memory-latency",    KERNEL,   FLAW,    "")             \
    RULE(ks_rule_at_limit,          "at-limit",          KERNEL,   NOTE,    "")             \
    RULE(ks_rule_builtins,          "built-ins",         KERNEL,   NOTE,    "")             \
    RULE(ks_rule_launched_by,       "launched-by",       KERNEL,   NOTE,    "")             \
    RULE(ks_rule_unseen,            "unseen",            KERNEL,   NOTE,    "")             \
    RULE(ks_rule_launch_bound,      "launch-bound",      CALLS,    WARNING, "")             \
    RULE(ks_rule_copies,            "copies",            CALLS,    WARNING, "")             \
    RULE(ks_rule_unknown_sizes,     "sizes",             CALLS,    WARNING, "")             \
    RULE(ks_rule_varying_work,      "varying-work",      CALLS,    WARNING, "")             \
    RULE(ks_rule_drift,             "drift",             CALLS,    WARNING, "")             \
    RULE(ks_rule_two_modes,         "two-modes",         CALLS,    WARNING, "")             \
    RULE(ks_rule_above_peak,        "above-peak",        CALLS,    WARNING, "")             \
    RULE(ks_rule_wide_median,       "imprecise",         MEDIAN,   WARNING, "")             \
    RULE(ks_rule_late_work,         "late-work",         RATIO,    WARNING, "")             \
    RULE(ks_rule_slow_calls,        "slow-calls",        RATIO,    WARNING, "")             \
    RULE(ks_rule_moved_to_copies,   "moved-to-copies",   RATIO,    WARNING, "")             \
    RULE(ks_rule_moved_to_host,     "moved-to-host",     RATIO,    WARNING, "")             \
    RULE(ks_rule_wide_ratio,        "imprecise",         RATIO,    WARNING, "")
// clang-format on

typedef void ks_rule_function(const ks_facts *facts, ks_findings *found);

#define KS_DECLARE_RULE(function, id, scope, kind, topic) ks_rule_function function;
KS_RULES(KS_DECLARE_RULE)

#endif
