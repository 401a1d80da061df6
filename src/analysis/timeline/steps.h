/* The steps of a program: the rounds of a loop that launches the same kernels each time. */
#ifndef KS_ANALYSIS_TIMELINE_STEPS_H
#define KS_ANALYSIS_TIMELINE_STEPS_H

#include "base/array.h"
#include "profile/profile.h"

/* A step lasts from the end of the kernels before it to the end of its own. */
typedef struct ks_step {
    int64_t device, start_ns, duration_ns, launches;
} ks_step;

typedef struct ks_window {
    int64_t start_ns, end_ns;
} ks_window;

typedef struct ks_steps {
    KS_ARRAY(ks_step) list; /* by GPU, in order */
    ks_window *of_device;   /* around all of its steps, or empty */
    bool are_in_step;       /* there are some, and every GPU that ran kernels has as many */
    bool are_open_ended;    /* the windows also hold all that follows the steps */
} ks_steps;

/* A profile without idle time has none. Clear `steps` afterwards, also after a failure. */
ks_status ks_steps_find(const ks_profile *profile, ks_steps *steps);
void ks_steps_clear(ks_steps *steps);

/* Whether something that ends then is in a step. */
bool ks_steps_hold(const ks_steps *steps, int64_t device, int64_t end_ns);

/* Whether they are in step, and code was loaded or memory allocated before them. If the program was
 * warm already, the loop may be only a part of the one step that the user meant to record. */
bool ks_steps_follow_warm_up(const ks_steps *steps, const ks_profile *profile);

/* Lets the windows run on, if work ends so long after the last step that it must not be missed. */
void ks_steps_keep_long_ending(ks_steps *steps, const ks_profile *profile);

#endif
