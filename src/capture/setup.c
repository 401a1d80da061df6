/* Opening and closing a session. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "capture/counters.h"
#include "capture/cubin_facts.h"
#include "capture/sampled/pm.h"
#include "capture/sampled/sampled.h"
#include "capture/session.h"
#include "capture/timing.h"
#include "metrics/sampled.h"
#include "vendor/cupti_abilities.h"
#include "vendor/nvtx.h"

static const char *const cache_names[] = {"all", "none", "region"};
static const char *const replay_names[] = {"kernel", "range", "function", "sampled"};
static const char *const clock_names[] = {"none", "base"};

static ks_status read_options(const ks_session_options *given, ks_session_options *options) {
    static const char *const duration[] = {KS_DURATION_METRIC};
    ks_status status = ks_copy_options(options, sizeof *options, given);
    if (status != KS_OK)
        return status;
    if ((size_t)options->cache_control >= KS_COUNT(cache_names) ||
        (size_t)options->replay_mode >= KS_COUNT(replay_names) ||
        (size_t)options->clock_control >= KS_COUNT(clock_names))
        return ks_fail(KS_ERROR_ARGUMENT, "cache_control, replay_mode and clock_control must each "
                                          "be one of their enum's values.");
    if (options->sample_interval_ns && options->replay_mode != KS_REPLAY_SAMPLED)
        return ks_fail(KS_ERROR_ARGUMENT, "sample_interval_ns goes with KS_REPLAY_SAMPLED.");
    if ((status = ks_pm_check_interval(options->sample_interval_ns)) != KS_OK)
        return status;
    if (options->metric_count == 0) {
        options->metrics = duration;
        options->metric_count = KS_COUNT(duration);
    }
    for (size_t at = 0; at < options->metric_count; at++)
        if (!options->metrics || !options->metrics[at])
            return ks_fail(KS_ERROR_ARGUMENT, "Metric %zu is NULL. Check metric_count.", at);
    if (options->ignored_kernel_count > 0 && !options->ignored_kernels)
        return ks_fail(KS_ERROR_ARGUMENT, "ignored_kernels is NULL, yet its count isn't 0.");
    return KS_OK;
}

static bool needs_chip(const ks_session_options *options) {
    return ks_plan_needs_chip(options->metrics, options->metric_count) ||
           (options->replay_mode == KS_REPLAY_SAMPLED &&
            ks_names_ask_for_sampling(options->metrics, options->metric_count));
}

static ks_status make_plan(ks_capture *capture, const ks_session_options *options, CUdevice device,
                           int64_t device_row) {
    const char *chip = NULL;
    ks_table *devices = &capture->profile->devices.table;
    bool is_sampled = options->replay_mode == KS_REPLAY_SAMPLED;
    ks_status status = needs_chip(options) ? ks_counters_chip(device, &chip) : KS_OK;
    if (status == KS_OK && chip)
        status = ks_counters_warn_if_limited(device, capture->profile);
    if (status == KS_OK)
        status = ks_table_set_text(devices, &capture->profile->devices.rows[device_row].chip, chip);
    if (status == KS_OK)
        status = (is_sampled ? ks_plan_new_sampled : ks_plan_new)(
            options->metrics, options->metric_count, chip, &capture->plan);
    for (size_t at = 0; status == KS_OK && at < capture->plan->metrics.count; at++) {
        const ks_metric *metric = &capture->plan->metrics.rows[at];
        if (ks_comes_with_launch(metric))
            capture->ledger.metric_count = capture->plan->metrics.count;
        status = ks_table_push(&capture->profile->metrics.table, metric);
    }
    return status;
}

ks_status ks_record_method(ks_profile *profile, const ks_session_options *options,
                           const char *timer, size_t pass_count) {
    char created[32], passes[32];
    struct tm utc;
    strftime(created, sizeof created, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &utc));
    snprintf(passes, sizeof passes, "%zu", pass_count);
    const ks_setting settings[] = {
        {"kernelscope_version", KS_VERSION},
        {"created", created},
        {"timer", timer},
        {"cache_control", cache_names[options->cache_control]},
        {"replay_mode", replay_names[options->replay_mode]},
        {"clock_control", clock_names[options->clock_control]},
        {"passes", passes},
    };
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < KS_COUNT(settings); at++)
        status = ks_profile_set(profile, settings[at].key, settings[at].value);
    return status;
}

ks_status ks_capture_plan(ks_capture *capture, const ks_session_options *options, CUdevice device,
                          int64_t *device_row) {
    ks_status status = ks_gpus_use(&capture->gpus, device, device_row);
    if (status == KS_OK)
        status = ks_cupti_check_gpu(device);
    if (status == KS_OK)
        status = make_plan(capture, options, device, *device_row);
    if (status != KS_OK)
        return status;
    capture->planned_device = device;
    capture->gpus.are_counted = capture->plan->group_count > 0;
    bool is_replayed = capture->gpus.are_counted && !capture->plan->is_sampled;
    status = ks_cubin_facts_listen(capture->plan);
    if (status != KS_OK)
        return status;
    return ks_record_method(capture->profile, options, is_replayed ? "counters" : "activity",
                            ks_counters_passes(capture->plan));
}

static ks_status start_collector(ks_session *session, const ks_session_options *options) {
    ks_capture *capture = &session->engine.capture;
    CUdevice device = ks_driver_current_device();
    ks_status status = ks_capture_plan(capture, options, device, &session->home_device);
    if (status != KS_OK)
        return status;
    ks_collector *collector;
    bool counts = capture->plan->group_count > 0, samples = counts && capture->plan->is_sampled;
    status = counts && !samples ? ks_counters_open(capture, &collector)
                                : ks_timing_open(capture, &collector);
    if (status == KS_OK)
        ks_engine_add(&session->engine, collector);
    if (status != KS_OK || !samples)
        return status;
    status = ks_sampled_open(capture, collector, options->sample_interval_ns, &collector);
    if (status == KS_OK)
        ks_engine_add(&session->engine, collector);
    return status;
}

static ks_status ignore_kernels(ks_capture *capture, const ks_session_options *options) {
    if (options->replay_mode == KS_REPLAY_RANGE && options->ignored_kernel_count > 0)
        return ks_profile_warn(capture->profile, KS_NONE, "ignored_kernels",
                               "A range covers every kernel in it, so none was ignored. Move those "
                               "kernels out of the annotation, or use replay_mode=\"kernel\".");
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < options->ignored_kernel_count; at++)
        status = ks_kernel_filter_add(&capture->ignored, options->ignored_kernels[at]);
    return status;
}

static ks_status start(ks_session *session, const ks_session_options *options) {
    ks_capture *capture = &session->engine.capture;
    capture->cache_control = options->cache_control;
    capture->replay_mode = options->replay_mode;
    capture->record_copies = options->record_copies;
    capture->one_kernel = options->one_kernel;
    ks_status status = ks_profile_new(&capture->profile);
    capture->gpus = (ks_gpus){
        .profile = capture->profile,
        .lock_clocks = options->clock_control == KS_CLOCK_BASE,
        .allowed.idle_processes = options->idle_processes,
    };
    if (status == KS_OK)
        status = ignore_kernels(capture, options);
    if (status == KS_OK)
        status = ks_thermal_guard_open(options->thermal, &session->thermal);
    if (status == KS_OK && needs_chip(options))
        status = ks_attach_clean_up_sampling(options->take_over);
    if (status == KS_OK)
        status = ks_engine_attach(&session->engine,
                                  (ks_attach_options){.take_over = options->take_over});
    if (status != KS_OK)
        return status;
    ks_engine_lock(&session->engine);
    status = start_collector(session, options);
    ks_engine_unlock(&session->engine);
    return status;
}

ks_status ks_session_open_for(const ks_session_options *given, size_t launches_of_a_run,
                              ks_session **session) {
    if (!session)
        return ks_fail(KS_ERROR_ARGUMENT, "ks_session_open needs a place to put the session.");
    *session = NULL;
    ks_session_options options;
    ks_status status = read_options(given, &options);
    if (status != KS_OK)
        return status;
    ks_session *opened = malloc(sizeof *opened);
    if (!opened)
        return ks_out_of_memory();
    *opened = (ks_session){KS_ENGINE(&ks_memory_sink), .config = KS_NONE, .next_repeat = KS_NONE};
    opened->engine.capture.launches_of_a_run = launches_of_a_run;
    status = start(opened, &options);
    if (status == KS_OK)
        *session = opened;
    else
        ks_session_close(opened);
    return status;
}

ks_status ks_session_open(const ks_session_options *options, ks_session **session) {
    return ks_session_open_for(options, 0, session);
}

void ks_session_stop(ks_session *session) {
    if (session->engine.is_in_region)
        ks_nvtx_end(session->nvtx_range);
    ks_engine_detach(&session->engine);
}

void ks_session_close(ks_session *session) {
    /* A forked child leaves its copy alone: the locks and the GPU's state are the parent's. */
    if (!session || (session->engine.is_attached && ks_attach_is_forked()))
        return;
    ks_failure pending = {0};
    ks_failure_keep(&pending, KS_ERROR_STATE);
    ks_session_stop(session);
    ks_thermal_guard_close(session->thermal);
    ks_ledger_clear(&session->engine.capture.ledger);
    ks_kernel_index_clear(&session->engine.capture.kernels);
    ks_kernel_filter_clear(&session->engine.capture.ignored);
    ks_plan_free(session->engine.capture.plan);
    ks_profile_free(session->engine.capture.profile);
    free(session);
    /* Closing often follows a failure, whose message must outlast any trouble in cleaning up. */
    ks_failure_report(&pending);
}
