/* The collector of KS_REPLAY_SAMPLED. */
#ifndef KS_CAPTURE_SAMPLED_SAMPLED_H
#define KS_CAPTURE_SAMPLED_SAMPLED_H

#include "capture/collector.h"

/* It goes on the engine after `timer`, from ks_timing_open, whose records it reads. An interval of
 * 0 is chosen from the work. */
ks_status ks_sampled_open(ks_capture *capture, ks_collector *timer, int64_t interval_ns,
                          ks_collector **collector);

#endif
