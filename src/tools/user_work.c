#include "tools/user_work.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/session.h"

enum {
    BUDGET_NS = 20 * 1000 * 1000
};

static ks_status call(const ks_user_work *workload, ks_callback *function) {
    int code = function ? function(workload->context) : 0;
    return code ? ks_fail(KS_ERROR_ARGUMENT, "The %s function failed with %d.",
                          function == workload->work ? "work" : "setup", code)
                : KS_OK;
}

static ks_status warm_up(const ks_user_work *workload) {
    ks_status status = call(workload, workload->setup);
    return status == KS_OK ? call(workload, workload->work) : status;
}

static ks_status measure_pass(const ks_user_work *workload, ks_session *session, int64_t run,
                              bool *again) {
    ks_status status = ks_session_begin_run(session, KS_NONE, run);
    if (status == KS_OK)
        status = call(workload, workload->setup);
    if (status == KS_OK)
        status = ks_session_begin_region(session, workload->name, NULL);
    if (status == KS_OK)
        status = call(workload, workload->work);
    if (status == KS_OK)
        status = ks_session_end_region(session);
    return status == KS_OK ? ks_session_end_pass(session, again) : status;
}

static ks_status measure_call(const ks_user_work *workload, ks_session *session, int64_t run) {
    const ks_profile *so_far;
    ks_status status = KS_OK;
    for (bool again = true; status == KS_OK && again;)
        status = measure_pass(workload, session, run, &again);
    /* This waits for the GPU, whose time counts towards the budget. */
    return status == KS_OK ? ks_session_peek(session, &so_far) : status;
}

ks_status ks_user_work_measure(const ks_user_work *workload, ks_session_options options,
                               bool warms_up, int64_t calls, ks_profile **profile) {
    const ks_thermal_options thermal = {sizeof thermal, .mode = KS_THERMAL_OFF};
    options.size = sizeof options;
    options.cache_control = KS_CACHE_NONE;
    options.thermal = &thermal;
    options.take_over = workload->take_over;
    ks_session *session;
    ks_status status = ks_session_open_for(&options, workload->launches, &session);
    if (status == KS_OK && warms_up)
        status = warm_up(workload);
    int64_t deadline_ns = ks_steady_ns() + BUDGET_NS;
    for (int64_t run = 0;
         status == KS_OK && run < calls && (run == 0 || ks_steady_ns() < deadline_ns); run++)
        status = measure_call(workload, session, run);
    if (status == KS_OK)
        status = ks_session_finish(session, profile);
    ks_session_close(session);
    return status;
}

static ks_status sample_pass(const ks_user_work *workload, ks_sampler *sampler, bool *again) {
    ks_status status = call(workload, workload->setup);
    if (status == KS_OK)
        status = ks_sampler_begin_region(sampler, KS_NONE);
    if (status == KS_OK)
        status = call(workload, workload->work);
    if (status == KS_OK)
        status = ks_sampler_end_region(sampler);
    return status == KS_OK ? ks_sampler_end_pass(sampler, again) : status;
}

ks_status ks_user_work_sample(const ks_user_work *workload, ks_sampler *sampler) {
    ks_status status = KS_OK;
    for (bool again = true; status == KS_OK && again;)
        status = sample_pass(workload, sampler, &again);
    if (status == KS_OK)
        status = ks_sampler_finish(sampler);
    ks_sampler_close(sampler);
    return status;
}
