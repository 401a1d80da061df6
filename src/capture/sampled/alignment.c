/* SMs count only while they have work, and only work reads memory. So a sample that is busy in one
 * of those ways, and yet lies outside all work, shows that the clocks disagree. The samples are
 * then moved by the least that puts nearly all such activity under work. If no move does, its cause
 * is something else, such as another process. */
#include "capture/sampled/alignment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/sampled/groups.h"

enum {
    STEP_NS = 500
};

/* Caches go on writing after a kernel has ended. */
static bool ends_with_its_work(const char *metric) {
    return ks_starts_with(metric, "sm") || ks_starts_with(metric, "tpc__") ||
           ks_starts_with(metric, "l1tex__") || strstr(metric, "_read");
}

/* Squares make noise weigh next to nothing. A counter that never rests, as a clock, shows nothing.
 */
static void add_activity(const ks_pm_samples *samples, size_t column, double *activity) {
    double least = INFINITY, most = 0;
    for (size_t at = 0; at < samples->periods.count; at++) {
        least = fmin(least, ks_pm_value(samples, at, column));
        most = fmax(most, ks_pm_value(samples, at, column));
    }
    for (size_t at = 0; least < most / 8 && at < samples->periods.count; at++)
        activity[at] += pow(fmax(ks_pm_value(samples, at, column), 0) / most, 2);
}

static double activity_outside_work(const ks_sampled_stretch *stretch, const double *activity,
                                    int64_t shift_ns) {
    const ks_gpu_work_list *work = &stretch->work;
    int64_t busy_until_ns = INT64_MIN;
    double outside = 0;
    for (size_t at = 0, next = 0; at < stretch->samples.periods.count; at++) {
        ks_time_span period = stretch->samples.periods.items[at];
        int64_t reach_ns = period.end_ns + shift_ns + KS_EARLY_BLOCKS_NS;
        for (; next < work->count && work->items[next].start_ns < reach_ns; next++)
            if (work->items[next].end_ns > busy_until_ns)
                busy_until_ns = work->items[next].end_ns;
        outside += busy_until_ns < period.start_ns + shift_ns ? activity[at] : 0;
    }
    return outside;
}

static int64_t find_shift(const ks_sampled_stretch *stretch, const double *activity) {
    const double notable = 0.1, noise = 0.001, unexplained = 0.25;
    double now = activity_outside_work(stretch, activity, 0), least = now;
    int64_t best_ns = 0;
    for (int64_t ns = STEP_NS; now >= notable && ns <= KS_MOST_CLOCK_ERROR_NS; ns += STEP_NS)
        for (int64_t shift_ns = -ns; shift_ns <= ns; shift_ns += 2 * ns) {
            double outside = activity_outside_work(stretch, activity, shift_ns);
            if (outside < least - noise) {
                least = outside;
                best_ns = shift_ns;
            }
        }
    return least <= unexplained * now ? best_ns : 0;
}

ks_status ks_align_samples(const ks_profile *profile, ks_sampled_stretch *stretch) {
    ks_pm_samples *samples = &stretch->samples;
    double *activity = calloc(samples->periods.count + 1, sizeof *activity);
    if (!activity)
        return ks_out_of_memory();
    for (size_t column = 0; column < samples->width; column++)
        if (ends_with_its_work(profile->metrics.rows[samples->metrics[column]].name))
            add_activity(samples, column, activity);
    int64_t shift_ns = find_shift(stretch, activity);
    free(activity);
    for (size_t at = 0; at < samples->periods.count; at++) {
        samples->periods.items[at].start_ns += shift_ns;
        samples->periods.items[at].end_ns += shift_ns;
    }
    return KS_OK;
}
