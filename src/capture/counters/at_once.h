/* Replays a launch from inside its call, for those that can't wait in a batch. CUPTI's checkpoint
 * restores memory after each pass but the last. The program's own launch is the last, so memory
 * ends up as after exactly one. */
#ifndef KS_CAPTURE_COUNTERS_AT_ONCE_H
#define KS_CAPTURE_COUNTERS_AT_ONCE_H

#include "capture/counters/counting.h"

typedef struct ks_at_once {
    ks_counting *counting;
    ks_slot slot;
    bool was_rejected; /* the driver refused to repeat the launch */
} ks_at_once;

/* Before the launch, with the GPU idle and the evictor prepared. */
ks_status ks_at_once_begin(ks_at_once *replay, const ks_launch *launch, const ks_context *context);

/* After it, unless the driver refused it. */
ks_status ks_at_once_end(ks_at_once *replay, const ks_launch *launch);

#endif
