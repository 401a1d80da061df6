/* The user's work, and the ways in which `hotspots` and `explain` call it. Caches are left as the
 * work leaves them. */
#ifndef KS_TOOLS_USER_WORK_H
#define KS_TOOLS_USER_WORK_H

#include "kernelscope/hotspots.h"
#include "kernelscope/session.h"

enum {
    KS_MOST_TIMED_CALLS = 10
};

typedef struct ks_user_work {
    ks_callback *work, *setup;
    void *context;
    const char *name; /* of its regions */
    bool take_over;
    size_t launches; /* of a call, once that is known */
} ks_user_work;

/* Measures up to `calls` calls, or fewer if they are slow, each as often as its passes need. Of the
 * options, the metrics, the ignored kernels and the replay mode are used. */
ks_status ks_user_work_measure(const ks_user_work *workload, ks_session_options options,
                               bool warms_up, int64_t calls, ks_profile **profile);

/* Makes the passes that an open sampler asks for, finishes it, and closes it either way. */
ks_status ks_user_work_sample(const ks_user_work *workload, ks_sampler *sampler);

#endif
