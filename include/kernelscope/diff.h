/* Compares two profiles: which kernels got faster or slower, and whether that should stop a build.
 * Nothing here needs a GPU. docs/comparing.md says what is matched, and how it is judged. */
#ifndef KERNELSCOPE_DIFF_H
#define KERNELSCOPE_DIFF_H

#include "foreign.h"
#include "profile.h"

typedef struct ks_diff ks_diff;

typedef struct ks_diff_options {
    size_t size;
    const char *metric;         /* by default KS_DURATION_METRIC */
    const char *const *ignored; /* parameters to leave out of the matching */
    size_t ignored_count;
    /* For each row of a profile's table "arguments", the text that its value is shown and matched
     * as. By default that is its JSON. */
    const char *const *old_arguments, *const *new_arguments;
    /* For each row of "regions" whose one value is a mean, the `std_dev` and `count` behind it. The
     * `count` of any other is KS_NONE. NULL if there are no means. */
    const ks_moments *old_spreads, *new_spreads;
    /* These two are fractions. */
    double margin;     /* counts with `has_margin`; by default KS_DEFAULT_MARGIN */
    double fail_above; /* counts with `has_fail_above`, and is then the largest margin too */
    bool has_margin, has_fail_above;
    bool higher_is_better; /* makes `fail_above` guard against a fall */
    bool force;            /* judge profiles that were measured differently */
    bool by_kernel;        /* leave annotations and configs out of the matching */
} ks_diff_options;

/* Ratios are new over old. `options` may be NULL. The result needs neither profile afterwards. */
KS_API ks_status ks_profile_diff(const ks_profile *old_profile, const ks_profile *new_profile,
                                 const ks_diff_options *options, ks_diff **diff);
KS_API void ks_diff_free(ks_diff *diff);

/* One row.
 *
 *     metric, unit, margin
 *     withheld                    1 if there are no verdicts, as the two were measured differently
 *     old_total_ns, new_total_ns  over all launches; NaN unless launches' times are compared
 *     outcome, reason             with `fail_above`: "passed", "regressed" or "undecided", and a
 *                                 sentence. What can't be judged doesn't pass */
KS_API const ks_table *ks_diff_overview(const ks_diff *diff);

/* A row for each thing that was matched, added or removed.
 *
 *     annotation, config, kernel
 *     old_value, new_value        medians, or means if a profile holds no more
 *     old_count, new_count
 *     ratio, ci95_low, ci95_high
 *     verdict                     "faster" or "slower" ("lower" or "higher" unless it is a time),
 *                                 "same", "inconclusive", "withheld", "added", "removed", or
 *                                 "failed" if only the old side has values
 *     label                       the kernel for people: short, and with its functor if generic */
KS_API const ks_table *ks_diff_rows(const ks_diff *diff);

/* The functions whose own time in a launch changed, the largest change first: `annotation`,
 * `config`, `kernel`, `call_path`, `old_ns` and `new_ns`. It needs hotspots in both profiles. */
KS_API const ks_table *ks_diff_functions(const ks_diff *diff);

/* What changed between two whole programs, as `kind`, `name`, `old_ns` and `new_ns`. The first row
 * has the kind "wall". Its name is "step" if all times are of the mean step, and else "program".
 * The others changed by over 1% of that time, and come with the largest change first:
 *
 *     gpu                         "kernels" or "copies", as in ks_profile_wall_time
 *     gap                         a cause of idle time
 *     module, operator            the time of its own kernels */
KS_API const ks_table *ks_diff_parts(const ks_diff *diff);

/* Sentences to read: `message`, of the `kind` "difference" (in method) or "note". */
KS_API const ks_table *ks_diff_remarks(const ks_diff *diff);

#endif
