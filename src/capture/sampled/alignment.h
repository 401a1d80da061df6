/* CUPTI brings samples and activity records to the host's clock apart, and now and then the two
 * end up several microseconds from each other. This moves the samples back under their work. */
#ifndef KS_CAPTURE_SAMPLED_ALIGNMENT_H
#define KS_CAPTURE_SAMPLED_ALIGNMENT_H

#include "capture/sampled/totals.h"

enum {
    KS_MOST_CLOCK_ERROR_NS = 32 * 1000
};

/* It needs the samples of that long before and after the work. */
ks_status ks_align_samples(const ks_profile *profile, ks_sampled_stretch *stretch);

#endif
