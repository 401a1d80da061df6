#include "bench/clock_warning.h"

#include <inttypes.h>
#include <string.h>

#include "device/conditions.h"

static bool drop_clock_warnings(ks_profile *profile) {
    size_t count = profile->warnings.count, kept = 0;
    for (size_t row = 0; row < count; row++)
        if (strcmp(profile->warnings.rows[row].kind, KS_WARNING_CLOCK) != 0)
            profile->warnings.rows[kept++] = profile->warnings.rows[row];
    profile->warnings.count = kept;
    return kept < count;
}

static ks_status warn_if_clock_moved(ks_profile *profile, int64_t device, int64_t start_ns) {
    int64_t lowest = INT64_MAX, highest = 0;
    for (size_t row = 0; row < profile->conditions.count; row++) {
        const ks_condition *reading = &profile->conditions.rows[row];
        if (reading->device != device || reading->time_ns < start_ns || reading->sm_clock_khz <= 0)
            continue;
        lowest = reading->sm_clock_khz < lowest ? reading->sm_clock_khz : lowest;
        highest = reading->sm_clock_khz > highest ? reading->sm_clock_khz : highest;
    }
    if (!highest || ks_clock_is_steady(lowest, highest))
        return KS_OK;
    return ks_profile_warn(profile, KS_NONE, KS_WARNING_CLOCK,
                           "The SM clock moved between %" PRId64 " and %" PRId64
                           " MHz after the warm-up, so times from different moments don't compare. "
                           "Raise warmup_s, or lock the clock: `nvidia-smi --lock-gpu-clocks`.",
                           lowest / 1000, highest / 1000);
}

ks_status ks_narrow_clock_warning(ks_profile *profile, int64_t start_ns) {
    /* Only the session knows which readings were of an idle GPU, so its silence stands. */
    if (!drop_clock_warnings(profile))
        return KS_OK;
    ks_status status = KS_OK;
    for (size_t device = 0; status == KS_OK && device < profile->devices.count; device++)
        status = warn_if_clock_moved(profile, (int64_t)device, start_ns);
    return status;
}
