#include "analysis/explain/gain.h"

#include <math.h>

static const double launch_ns = 2000;
static const double least_speedup = 1.05;

/* A norm of this order is a fifth above the larger of two equal bounds, and hardly above the larger
 * of two unequal ones. */
static const double overlap_order = 4;

/* A real fix also tends to spare work that no rule foresees. So the range ends at this power of the
 * best case, unless DRAM or the launch rules that out. */
static const double luck = 1.4;

/* NaN counts as nothing. */
static double part(double value) {
    return fmin(fmax(value, 0), 1);
}

ks_gain ks_gain_estimate(const ks_kernel_facts *kernel, const ks_fix *fix) {
    if (!kernel->has_loads || isnan(fix->warp_time) || !(kernel->duration_ns > 0))
        return (ks_gain){NAN, NAN, NAN, ""};
    double left[KS_UNIT_COUNT], units = 0, highest = 0, relief = 0;
    for (int unit = 0; unit < KS_UNIT_COUNT; unit++) {
        left[unit] = part(kernel->loads[unit]) * (1 - part(fix->removed[unit]));
        units = fmax(units, left[unit]);
        if (kernel->loads[unit] > highest) {
            highest = kernel->loads[unit];
            relief = highest - left[unit];
        }
    }
    double warps = fmax(fix->more_warps, 1), launch = part(launch_ns / kernel->duration_ns);
    double waits = (1 - part(fix->warp_time)) / warps;
    double least_waits = fmin(waits, (1 - relief) / warps);
    if (highest >= KS_ROOF)
        waits = least_waits;
    double best = fmax(fmax(units, least_waits), launch);
    double overlapped =
        pow(pow(units, overlap_order) + pow(waits, overlap_order), 1 / overlap_order);
    double worst = part(fmax(overlapped, units / KS_ROOF) + launch),
           speedup = 1 / sqrt(best * worst);
    double lucky = fmax(pow(best, luck), fmax(left[KS_UNIT_DRAM], launch));
    ks_gain gain = {speedup, 1 / worst, 1 / lucky, "latency"};
    if (speedup < least_speedup)
        gain = (ks_gain){1, 1, 1 / best, gain.next_limit};
    if (units >= fmin(least_waits, KS_ROOF) || launch >= least_waits)
        gain.next_limit =
            launch > units ? "the launch itself" : ks_unit_name(ks_busiest_unit(left));
    return gain;
}
