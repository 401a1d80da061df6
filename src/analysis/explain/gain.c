#include "analysis/explain/gain.h"

#include <math.h>

static const double launch_ns = 2000;
static const double least_speedup = 1.05;

/* A norm of this order is a fifth above the larger of two equal bounds, and hardly above the larger
 * of two unequal ones. */
static const double overlap_order = 4;

/* The same sectors take about a tenth less of L2's time once it is busy. Raising its load to this
 * power allows for that. */
static const double l2_batching = 1.25;

/* Queues start to form in front of a unit at about this load. */
static const double first_queues = 0.5;

/* The range's ends take the waits, and the best case, to these powers. A fix may remove less than
 * it seems to, or also spare work that no rule foresees. */
static const double bad_luck = 0.7, luck = 1.8;

/* NaN counts as nothing. */
static double part(double value) {
    return fmin(fmax(value, 0), 1);
}

static double overlap(double units, double waits) {
    return part(pow(pow(units, overlap_order) + pow(waits, overlap_order), 1 / overlap_order));
}

/* Loads are parts of the time between the launch's start and its end. */
typedef struct units {
    ks_gpu_unit busiest; /* before the fix, as is its load */
    double highest;
    double left[KS_UNIT_COUNT];
} units;

static units units_after(const ks_kernel_facts *kernel, const ks_fix *fix, double running) {
    double spread = fmin(fmax(fix->more_sms, 1), kernel->crowding);
    units after = {0};
    for (ks_gpu_unit unit = 0; unit < KS_UNIT_COUNT; unit++) {
        double load = part(ks_crowded_load(kernel, unit) / running);
        load = unit == KS_UNIT_L2 ? pow(load, l2_batching) : load;
        after.left[unit] = load * (1 - part(fix->removed[unit])) / (ks_is_in_sm(unit) ? spread : 1);
        after.busiest = load > after.highest ? unit : after.busiest;
        after.highest = fmax(after.highest, load);
    }
    return after;
}

/* Warps also queue for a busy unit in states that don't show it, and those shrink with its load. So
 * does the memory's backlog, which holds up sound accesses too. */
static double kept_warp_time(const ks_kernel_facts *kernel, const units *after, const ks_fix *fix) {
    double queued = part((after->highest - first_queues) / (KS_ROOF - first_queues));
    if (!ks_is_in_sm(after->busiest) || after->busiest == KS_UNIT_L1)
        queued = fmax(queued, part(kernel->work.backlog));
    double spared = queued * part(fix->removed[after->busiest]);
    return (1 - fmax(part(fix->warp_time), spared)) / fmax(fix->more_warps, 1);
}

/* A full unit hides how long the waits would be alone, but not the fixed latencies among them. */
static double waits_after(const ks_kernel_facts *kernel, const units *after, const ks_fix *fix) {
    double now = pow(1 - pow(after->highest, overlap_order), 1 / overlap_order);
    double fixed =
        kernel->work.unqueued * (1 - part(fix->removed[KS_UNIT_ISSUE])) / fmax(fix->more_warps, 1);
    double kept = kept_warp_time(kernel, after, fix);
    return fmax(kept * now, fmin(fixed, kept));
}

ks_gain ks_gain_estimate(const ks_kernel_facts *kernel, const ks_fix *fix) {
    if (!kernel->has_loads || isnan(fix->warp_time) || !(kernel->duration_ns > 0))
        return (ks_gain){NAN, NAN, NAN, ""};
    double launch = part(launch_ns / kernel->duration_ns), running = 1 - launch;
    units after = units_after(kernel, fix, running);
    double busiest = ks_highest_load(after.left), waits = waits_after(kernel, &after, fix);
    double best = fmax(busiest, waits);
    double worst = overlap(busiest / KS_ROOF, pow(kept_warp_time(kernel, &after, fix), bad_luck));
    double lucky =
        fmax(pow(best, luck), ks_unit_attainable(KS_UNIT_DRAM) * after.left[KS_UNIT_DRAM]);
    ks_gain gain = {1 / (launch + running * overlap(busiest, waits)),
                    1 / part(2 * launch + running * worst), 1 / (launch + running * lucky),
                    "latency"};
    if (gain.speedup < least_speedup)
        gain = (ks_gain){1, 1, 1 / (launch + running * best), gain.next_limit};
    if (launch >= running * best)
        gain.next_limit = "the launch itself";
    else if (busiest >= fmin(waits, KS_ROOF))
        gain.next_limit = ks_unit_name(ks_busiest_unit(after.left));
    return gain;
}
