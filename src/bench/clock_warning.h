/* A session's warning of a moving clock covers the warm-up, in which the clock is meant to rise. */
#ifndef KS_BENCH_CLOCK_WARNING_H
#define KS_BENCH_CLOCK_WARNING_H

#include "profile/profile.h"

/* Judges that warning again, by the readings from `start_ns` on. */
ks_status ks_narrow_clock_warning(ks_profile *profile, int64_t start_ns);

#endif
