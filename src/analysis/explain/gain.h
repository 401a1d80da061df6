/* Estimates how much faster a kernel would be after a fix.
 *
 * Three things bound its time afterwards, each as a part of its time now:
 *
 *   the units   Each still has its load, less the work that the fix takes from it.
 *   the waits   Warps still spend the time that the fix doesn't remove. More warps, or more SMs,
 *               share that out.
 *   the launch  No kernel is shorter than the GPU's own work to start and end it.
 *
 * At best the time is the largest of the three. The waits are then also taken to shrink with the
 * busiest unit's load, as warps may only have been queueing for it. At worst that happens only if
 * it is full, no unit gets beyond KS_ROOF, units and waits overlap badly where they are about
 * equal, and the launch comes on top. The estimate is the geometric mean of the two. */
#ifndef KS_ANALYSIS_EXPLAIN_GAIN_H
#define KS_ANALYSIS_EXPLAIN_GAIN_H

#include "analysis/explain/kernel_facts.h"

/* The load from which a unit is as busy as well-tuned kernels keep it. */
#define KS_ROOF 0.85

/* A zeroed one changes nothing. */
typedef struct ks_fix {
    double removed[KS_UNIT_COUNT]; /* the part of each unit's work */
    double warp_time;              /* the part of that which it removes */
    double more_warps;             /* the factor by which more run at once, if it is above 1 */
} ks_fix;

/* The speed-ups are NaN without the kernel's loads, or if the fix's warp time is. One that would be
 * lost in the noise of a measurement is exactly 1. */
typedef struct ks_gain {
    double speedup, low, high;
    const char *next_limit;
} ks_gain;

ks_gain ks_gain_estimate(const ks_kernel_facts *kernel, const ks_fix *fix);

#endif
