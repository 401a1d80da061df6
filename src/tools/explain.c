/* Gathers what an explanation needs: times, then counters, then samples. Counters go before
 * samples, which would make some releases of CUPTI restart for them. */
#include "kernelscope/explain.h"

#include <string.h>

#include "capture/sampling/choice.h"
#include "capture/sampling/sampler.h"
#include "metrics/names.h"
#include "metrics/sampled.h"
#include "profile/merge.h"
#include "tools/main_kernels.h"
#include "tools/user_work.h"

typedef struct job {
    ks_user_work workload;
    ks_profile *timed; /* has every kernel's true times, and gets the samples and the warnings */
    ks_main_kernels kernels;
    ks_status counting;
} job;

/* The machine or the work rules that way of measuring out, but others may still work. */
static bool is_refusal(ks_status status) {
    return status == KS_ERROR_PERMISSION || status == KS_ERROR_UNSUPPORTED ||
           status == KS_ERROR_BUSY || status == KS_ERROR_LOST_DATA;
}

static ks_status measure_metrics(const job *self, const char *const *metrics, size_t count,
                                 ks_replay_mode mode, ks_profile **profile) {
    const ks_session_options options = {.metrics = metrics,
                                        .metric_count = count,
                                        .ignored_kernels = self->kernels.others.items,
                                        .ignored_kernel_count = self->kernels.others.count,
                                        .replay_mode = mode};
    return ks_user_work_measure(&self->workload, options, false, 1, profile);
}

/* A session's advice may be another replay mode, which an explanation doesn't have. */
static ks_status warn_of_no_counters(ks_profile *profile, const char *reason) {
    const char *stop = strstr(reason, "replay_mode") ? strstr(reason, ". ") : NULL;
    return ks_profile_warn(
        profile, KS_NONE, "no_counters", "No counters were read. %.*s%s",
        (int)(stop ? (size_t)(stop - reason) : strlen(reason)), reason,
        stop ? ". For counters, launch the same kernels each time, and not in a graph." : "");
}

static ks_status count(job *self, ks_profile **profile) {
    static const char *const counters[] = {"explain"};
    static const char *const launch_alone[] = {KS_DURATION_METRIC, KS_LAUNCH_FIGURES};
    ks_status status = self->counting =
        measure_metrics(self, counters, KS_COUNT(counters), KS_REPLAY_FUNCTION, profile);
    if (!is_refusal(status))
        return status;
    status = warn_of_no_counters(self->timed, ks_last_error());
    return status == KS_OK ? measure_metrics(self, launch_alone, KS_COUNT(launch_alone),
                                             KS_REPLAY_FUNCTION, profile)
                           : status;
}

static ks_status find_uneven_work(const ks_profile *counted, bool *is_found) {
    ks_table *findings;
    ks_status status = ks_profile_explain(counted, &findings);
    *is_found = false;
    for (size_t row = 0; status == KS_OK && row < findings->count; row++) {
        const char *rule = ks_table_text(findings, row, "rule");
        *is_found |= strcmp(rule, "tail") == 0 || strcmp(rule, "sm-imbalance") == 0;
    }
    ks_table_free(findings);
    return status;
}

/* Setting this up takes a third of a second, so it is done only where it has something to show. */
static ks_status follow_warps(const job *self, ks_profile *counted) {
    static const char *const warps[] = {KS_SAMPLED_PREFIX KS_ACTIVE_WARPS_PERCENT};
    bool is_uneven = false;
    ks_status status = self->counting == KS_OK && counted->activities.count > 0
                           ? find_uneven_work(counted, &is_uneven)
                           : KS_OK;
    if (status != KS_OK || !is_uneven)
        return status;
    ks_profile *sampled = NULL;
    status = measure_metrics(self, warps, KS_COUNT(warps), KS_REPLAY_SAMPLED, &sampled);
    if (is_refusal(status) || status == KS_ERROR_UNKNOWN_METRIC)
        return ks_profile_warn(self->timed, KS_NONE, "no_series",
                               "Warps were not followed over time. %s", ks_last_error());
    if (status == KS_OK)
        status = ks_profile_add_series(counted, sampled);
    ks_profile_free(sampled);
    return status;
}

static ks_status sample(const job *self) {
    const ks_sampler_options options = {.size = sizeof options,
                                        .ignored_kernels = self->kernels.others.items,
                                        .ignored_kernel_count = self->kernels.others.count,
                                        .counters = true,
                                        .take_over = self->workload.take_over};
    ks_sampler *sampler;
    /* Samples need the same permission, and even trying would restart CUPTI. */
    ks_status status =
        self->counting == KS_ERROR_PERMISSION
            ? ks_fail(KS_ERROR_PERMISSION, "They need the same permission as counters.")
            : ks_sampler_open(self->timed, &options, &sampler);
    if (status == KS_OK)
        status = ks_user_work_sample(&self->workload, sampler);
    if (!is_refusal(status))
        return status;
    status = ks_profile_warn(self->timed, KS_NONE, "no_samples", "No samples were taken. %s",
                             ks_last_error());
    if (status == KS_OK)
        status = ks_sampler_open_for_code(self->timed, &options, &sampler);
    return status == KS_OK ? ks_user_work_sample(&self->workload, sampler) : status;
}

ks_status ks_explain_measure(ks_callback *work, void *context, const ks_explain_options *options,
                             ks_profile **profile) {
    if (!work || !profile)
        return ks_fail(KS_ERROR_ARGUMENT, "Explaining needs a work function, and a place to go.");
    *profile = NULL;
    ks_explain_options own;
    ks_status status = ks_copy_options(&own, sizeof own, options);
    if (status != KS_OK || (status = ks_choice_check(own.kernel)) != KS_OK)
        return status;
    job self = {{work, own.setup, context, "explain", own.take_over}};
    status = ks_user_work_measure(&self.workload, (ks_session_options){0}, true,
                                  KS_MOST_TIMED_CALLS, &self.timed);
    if (status == KS_OK)
        status = ks_main_kernels_choose(self.timed, own.kernel, 0, &self.kernels);
    if (status == KS_OK) {
        self.workload.launches = self.timed->activities.count / self.timed->regions.count;
        status = count(&self, profile);
    }
    if (status == KS_OK)
        status = follow_warps(&self, *profile);
    if (status == KS_OK)
        status = sample(&self);
    if (status == KS_OK)
        status = ks_profile_add_samples(*profile, self.timed);
    ks_main_kernels_clear(&self.kernels);
    ks_profile_free(self.timed);
    if (status != KS_OK) {
        ks_profile_free(*profile);
        *profile = NULL;
    }
    return status;
}
