/* Finds the functions and lines inside a kernel that take its time, by sampling its warps.
 *
 *     ks_hotspots_measure(launch, &arguments, NULL, &profile);
 *     ks_hotspots_format(profile, &tree);
 *     puts(tree);
 *
 * Measuring needs the permission that counters need. It waits for each sampled kernel, so kernels
 * that wait for each other can't be sampled. It may restart CUPTI, so no other thread may be
 * inside CUDA as it begins. The analyses need only a profile. Their tables have the columns of
 * the frames in docs/python-api.md, in snake case. */
#ifndef KERNELSCOPE_HOTSPOTS_H
#define KERNELSCOPE_HOTSPOTS_H

#include "profile.h"

typedef struct ks_hotspots_options {
    size_t size;
    const char *kernel; /* a pattern for the bare, full or mangled name; NULL for every kernel */
    ks_callback *setup; /* runs unmeasured before each call of the work, with the same context */
    /* How often to call the work in all; 0 for as often as it takes. With 1 there is no unprofiled
     * call, so times are those of the sampled one. */
    int64_t repeat;
    bool counters;  /* spend one call on counting what each instruction does */
    bool take_over; /* as in ks_session_options */
} ks_hotspots_options;

/* Times the kernels that `work` launches, then samples them. `options` may be NULL. */
KS_API ks_status ks_hotspots_measure(ks_callback *work, void *context,
                                     const ks_hotspots_options *options, ks_profile **profile);

/* A sampler adds hotspots to a profile, for a caller who makes the runs itself:
 *
 *     ks_sampler_open(profile, NULL, &sampler);
 *     do {
 *         ks_sampler_begin_region(sampler, region);
 *         step<<<blocks, threads>>>(...);
 *         ks_sampler_end_region(sampler);
 *         ks_sampler_end_pass(sampler, &again);
 *     } while (again);
 *     ks_sampler_finish(sampler);
 *     ks_sampler_close(sampler);
 *
 * It follows a session's rules on threads and failures, and can't be open while one is. */
typedef struct ks_sampler ks_sampler;

typedef struct ks_sampler_options {
    size_t size;
    const char *kernel;                 /* as in ks_hotspots_options */
    const char *const *ignored_kernels; /* as in ks_session_options */
    size_t ignored_kernel_count;
    int64_t passes; /* how many to sample before `again` is false; 0 for as many as it takes */
    bool counters;  /* ask for one more pass, to count what each instruction does */
    bool evict;     /* evict L2 before each sampled kernel, as KS_CACHE_ALL does */
    bool take_over; /* as in ks_session_options */
} ks_sampler_options;

/* The sampler changes `profile` until it is closed. The times that the profile already has for a
 * kernel set the sampling period, and become the kernel's unprofiled time. */
KS_API ks_status ks_sampler_open(ks_profile *profile, const ks_sampler_options *options,
                                 ks_sampler **sampler);
KS_API void ks_sampler_close(ks_sampler *sampler);

/* `region` is the row of the timed region that this one repeats, or KS_NONE. */
KS_API ks_status ks_sampler_begin_region(ks_sampler *sampler, int64_t region);
KS_API ks_status ks_sampler_end_region(ks_sampler *sampler);

/* If `again` comes back true, make the regions since the last pass once more, and call this again.
 * After false, other regions may follow. */
KS_API ks_status ks_sampler_end_pass(ks_sampler *sampler, bool *again);

/* Adds the samples, with their source, to the profile. Having none at all is an error that gives
 * the cause. Only closing the sampler remains. */
KS_API ks_status ks_sampler_finish(ks_sampler *sampler);

/* Each of these covers every sampled kernel of a profile, by region and then by time, and
 * has its row number in the column "sampled_kernel". A profile without any is KS_ERROR_ARGUMENT. */

/* A row for each kernel: its time, samples, uncertainty and notes. */
KS_API ks_status ks_hotspots_kernels(const ks_profile *profile, ks_table **table);

/* The call trees, depth first, with the largest callee first. "parent" is the caller's row. */
KS_API ks_status ks_hotspots_functions(const ks_profile *profile, ks_table **table);

/* The same, with a framework's own functions as leaves. Their time then leaves "self_pct". */
KS_API ks_status ks_hotspots_functions_with_builtins(const ks_profile *profile, ks_table **table);

/* A row for each source line that was sampled or executed, or that called one that was. */
KS_API ks_status ks_hotspots_lines(const ks_profile *profile, ks_table **table);

/* A row for each line and each state that its warps were found in. */
KS_API ks_status ks_hotspots_stalls(const ks_profile *profile, ks_table **table);

/* A row for each line that causes a wait, each line that meets it, and its state. Longest first. */
KS_API ks_status ks_hotspots_waits(const ks_profile *profile, ks_table **table);

/* A row for each instruction. `nvdisasm` is that program's path, or a name to look for in PATH.
 * If it is NULL or doesn't run, the column "sass" is empty. */
KS_API ks_status ks_hotspots_instructions(const ks_profile *profile, const char *nvdisasm,
                                          ks_table **table);

/* The call trees as text to read. Free it with ks_string_free. */
KS_API ks_status ks_hotspots_format(const ks_profile *profile, char **text);

/* The same for the first `most` kernels, or for all with 0. A last line counts the rest. */
KS_API ks_status ks_hotspots_format_top(const ks_profile *profile, size_t most, char **text);

/* The call trees as folded stacks, for flame graph tools: "step;viscosity 1200" on each line, in
 * nanoseconds. Free it with ks_string_free. */
KS_API ks_status ks_hotspots_fold(const ks_profile *profile, char **text);
KS_API ks_status ks_hotspots_fold_with_builtins(const ks_profile *profile, char **text);

/* The file in a row of the table "sources", with each line ended by "\n". A line on which the
 * profile's versions of that file differ is empty. Free it with ks_string_free. */
KS_API ks_status ks_hotspots_source(const ks_profile *profile, int64_t source, char **text);

#endif
