/* A session's state, shared by setup.c and session.c (runs and regions). */
#ifndef KS_CAPTURE_SESSION_H
#define KS_CAPTURE_SESSION_H

#include "capture/engine.h"

struct ks_session {
    ks_engine engine;
    ks_thermal_guard *thermal;
    int64_t home_device; /* the row for regions that launch nothing */
    int64_t config, run;
    uint64_t nvtx_range; /* of the open region */
    size_t first_region_of_pass;
    int64_t next_repeat; /* the region that a later pass must enter next; KS_NONE in the first */
};

/* For a tool that knows about how many launches a run makes. Room for counters costs over a
 * millisecond a launch, so knowing that they are few saves time. 0 is unknown. */
ks_status ks_session_open_for(const ks_session_options *given, size_t launches_of_a_run,
                              ks_session **session);

/* Writes the settings that say how a profile was measured. */
ks_status ks_record_method(ks_profile *profile, const ks_session_options *options,
                           const char *timer, size_t pass_count);

/* Waits for the measured work, between regions. Unlike a peek it leaves CUPTI its buffer, which the
 * next launch would otherwise have to replace. */
ks_status ks_session_wait(ks_session *session);

/* From now on, waits for this stream alone and evicts on it. NULL is the whole context. */
void ks_session_keep_to_stream(ks_session *session, CUstream stream);

/* Whether a graph capture is known to be under way. */
bool ks_session_is_capturing(ks_session *session);

/* Ends measuring and lets go of the GPU and CUPTI. The profile stays. */
void ks_session_stop(ks_session *session);

#endif
