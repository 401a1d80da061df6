/* Samples each region from its first launch to the end of its work, and waits for the GPU at those
 * two times only. The samples are then divided among the launches that the timer has recorded.
 *
 * A pass samples one of the plan's groups. The interval follows the work, but a function's first
 * call may be too long for it. Such a pass is thrown away, and made again. */
#include "capture/sampled/sampled.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "capture/counters.h"
#include "capture/sampled/alignment.h"
#include "capture/sampled/interval.h"
#include "capture/sampled/reader.h"
#include "capture/sampled/repeats.h"
#include "capture/sampled/series.h"
#include "capture/timing.h"

enum {
    IDLE_KERNEL_NS = 1000, /* at least */
    MOST_IDLE_KERNELS = 6,
    MARGIN_SAMPLES = 3,
    MOST_RETRIES = 2,
    MOST_SERIES_ROWS = 4 * 1000 * 1000
};

/* A region, as its first pass left it. */
typedef struct visit {
    ks_entry_span entries;
    int64_t start_ns, end_ns;
} visit;

typedef struct sampled {
    ks_collector collector;
    ks_collector *timer;
    ks_pm pm;
    ks_pm_reader reader;
    ks_sampled_stretch stretch;
    bool is_fixed; /* the interval is the caller's */
    ks_interval_needs needs;
    int64_t config, run; /* of the latest region that was sampled */
    bool is_first_call;

    int64_t region, began_ns, sampled_ns; /* of the open region */
    int64_t own_since_ns;                 /* work that ends earlier is from before it */
    size_t first_entry;
    CUdevice device;
    bool is_sampling;

    size_t group, next_visit;
    KS_ARRAY(visit) visits; /* since the last pass that asked for no other */
    struct attempt {
        size_t entries, series, totals; /* as the pass found them */
        size_t lost;
        int retries;
    } attempt;
} sampled;

static ks_status keep_sample(void *owner, ks_time_span period, const double *values) {
    ks_pm_samples *samples = owner;
    double *row = ks_pm_samples_add(samples, period);
    if (!row)
        return KS_ERROR_MEMORY;
    memcpy(row, values, samples->width * sizeof *row);
    return KS_OK;
}

static ks_status keep_work(void *owner, const ks_record *record) {
    sampled *self = owner;
    bool is_idle_kernel =
        record->kernel.grid_x == 1 && strcmp(record->kernel.mangled_name, KS_EVICTION_KERNEL) == 0;
    if (!self->is_sampling || is_idle_kernel || (CUdevice)record->device != self->device ||
        record->start_ns == KS_NONE || record->end_ns < self->own_since_ns)
        return KS_OK;
    return ks_array_push(&self->stretch.work, (ks_gpu_work){record->start_ns, record->end_ns});
}

/* It changes only between runs, so that a run's regions don't pull it to and fro. */
static int64_t choose_interval(sampled *self) {
    const ks_capture *capture = self->collector.capture;
    const ks_region *region = &capture->profile->regions.rows[capture->region];
    bool is_new_config = region->config != self->config || self->run == KS_NONE;
    if (self->is_fixed || (!is_new_config && region->run == self->run && self->next_visit > 0))
        return self->pm.interval_ns;
    bool is_open = self->pm.object && self->pm.group == &capture->plan->groups[self->group];
    int64_t interval_ns = ks_interval_choose(self->needs, is_open ? self->pm.interval_ns : 0);
    self->needs = (ks_interval_needs){0};
    self->is_first_call = is_new_config;
    self->config = region->config;
    self->run = region->run;
    return interval_ns;
}

static ks_status start(sampled *self, CUdevice device) {
    ks_capture *capture = self->collector.capture;
    const ks_counter_group *group = &capture->plan->groups[self->group];
    ks_pm *pm = &self->pm;
    int64_t began_ns = ks_wall_ns(), interval_ns = choose_interval(self);
    ks_status status = device == pm->device ? KS_OK : ks_counters_check_chip(capture, device);
    if (status == KS_OK && (!pm->object || pm->has_overflowed || device != pm->device ||
                            group != pm->group || interval_ns != pm->interval_ns)) {
        ks_pm_close(pm);
        *pm = (ks_pm){device, group, interval_ns, keep_sample, &self->stretch.samples};
        status = ks_pm_open(pm);
    }
    self->stretch.samples = (ks_pm_samples){group->metrics, group->count};
    self->stretch.region = capture->region;
    if (status == KS_OK)
        status = ks_gpus_use(&capture->gpus, device, &self->stretch.device);
    if (status == KS_OK && capture->open_captures == 0)
        status = ks_capture_wait(capture);
    int64_t idle_ns = ks_wall_ns();
    if (status == KS_OK)
        status = interval_ns >= KS_POLLED_INTERVAL_NS ? ks_pm_reader_start(&self->reader, pm)
                                                      : ks_pm_start(pm);
    self->is_sampling = status == KS_OK;
    self->device = device;
    self->began_ns = ks_wall_ns();
    /* Halfway, as a record's times can be tens of microseconds from the host's, either way. */
    self->own_since_ns = idle_ns + (self->began_ns - idle_ns) / 2;
    /* The region's host time is the program's own, so ours is taken out. */
    capture->profile->regions.rows[capture->region].start_ns += ks_wall_ns() - began_ns;
    return status;
}

/* Keeps an eviction's counts out of the samples of the kernel beside it, without a wait. */
static ks_status leave_pause(const sampled *self, CUstream stream) {
    int64_t count = self->reader.pm ? 0 : 1 + self->pm.interval_ns / IDLE_KERNEL_NS;
    ks_status status = KS_OK;
    for (int64_t at = 0; status == KS_OK && at < count && at < MOST_IDLE_KERNELS; at++)
        status = ks_eviction_launch_idle(stream);
    return status;
}

static ks_status before_launch(ks_collector *collector, const ks_launch *launch,
                               ks_context *context) {
    sampled *self = (sampled *)collector;
    if (!context || launch->kind == KS_LAUNCH_COPY)
        return KS_OK;
    bool evicts = ks_capture_evicts_each_kernel(collector->capture);
    *launch->note = evicts;
    if (!self->is_sampling)
        return start(self, context->device);
    return evicts ? leave_pause(self, launch->config.hStream) : KS_OK;
}

static ks_status after_launch(ks_collector *collector, const ks_launch *launch) {
    return launch->result == CUDA_SUCCESS
               ? leave_pause((sampled *)collector, launch->config.hStream)
               : KS_OK;
}

static ks_status begin_region(ks_collector *collector) {
    sampled *self = (sampled *)collector;
    const ks_capture *capture = collector->capture;
    self->region = capture->region;
    self->first_entry = capture->ledger.entries.count;
    if (self->next_visit == 0)
        self->attempt = (struct attempt){self->first_entry, capture->profile->series.count,
                                         capture->profile->sampled_totals.count,
                                         .retries = self->attempt.retries};
    return KS_OK;
}

static ks_time_span time_of_work(const sampled *self, int64_t slack_ns) {
    const ks_gpu_work_list *work = &self->stretch.work;
    int64_t margin_ns = slack_ns + MARGIN_SAMPLES * self->pm.interval_ns;
    ks_time_span period = {INT64_MAX, 0};
    for (size_t at = 0; at < work->count; at++) {
        if (work->items[at].start_ns - margin_ns < period.start_ns)
            period.start_ns = work->items[at].start_ns - margin_ns;
        if (work->items[at].end_ns + margin_ns > period.end_ns)
            period.end_ns = work->items[at].end_ns + margin_ns;
    }
    return period;
}

/* A failure to wait is the timer's to explain. */
static ks_status finish(sampled *self) {
    bool is_polled = self->reader.pm != NULL;
    (void)ks_capture_wait(self->collector.capture);
    self->sampled_ns = ks_wall_ns() - self->began_ns;
    ks_status status = is_polled ? ks_pm_reader_stop(&self->reader) : ks_pm_stop(&self->pm);
    if (status == KS_OK)
        status = ks_timing_settle(self->timer);
    if (status == KS_OK && !is_polled)
        status = ks_pm_read(&self->pm, time_of_work(self, KS_MOST_CLOCK_ERROR_NS));
    return status;
}

static ks_status store_value(void *ledger, const ks_activity *launch, size_t metric, double value,
                             const char *reason) {
    ks_ledger_readings(ledger, ((const ks_entry *)launch)->position)[metric] =
        (ks_reading){value, reason};
    return KS_OK;
}

static ks_status divide_samples(sampled *self, ks_entry_span entries) {
    ks_capture *capture = self->collector.capture;
    ks_profile *profile = capture->profile;
    const ks_pm_samples *samples = &self->stretch.samples;
    for (size_t at = entries.first; at < entries.end; at++)
        for (size_t column = 0; column < samples->width; column++)
            ks_ledger_readings(&capture->ledger, at)[samples->metrics[column]] =
                (ks_reading){NAN, "only the GPU of a region's first kernel is sampled, so annotate "
                                  "each GPU's work apart"};
    ks_gpu_work_sort(&self->stretch.work);
    ks_interval_note(&self->needs, &self->stretch.work, self->sampled_ns, self->is_first_call);
    size_t room =
        profile->series.count < MOST_SERIES_ROWS ? MOST_SERIES_ROWS - profile->series.count : 0;
    ks_status status = ks_align_samples(profile, &self->stretch);
    ks_pm_samples_trim(&self->stretch.samples, time_of_work(self, 0));
    if (status == KS_OK)
        status = ks_series_add(profile, &self->stretch, room / 16);
    return status == KS_OK ? ks_sampled_totals_add(profile, &self->stretch, store_value,
                                                   &capture->ledger, &self->attempt.lost)
                           : status;
}

/* A later pass leaves the region with the times of the first, like its launches. */
static ks_status find_first_pass(sampled *self, ks_region *region, ks_entry_span *entries) {
    size_t position = self->next_visit++;
    if (self->group == 0)
        return ks_array_push(&self->visits, (visit){*entries, region->start_ns, region->end_ns});
    if (position >= self->visits.count)
        return ks_passes_differ();
    const visit *first = &self->visits.items[position];
    *entries = first->entries;
    region->start_ns = first->start_ns;
    region->end_ns = first->end_ns;
    return KS_OK;
}

static ks_status end_region(ks_collector *collector) {
    sampled *self = (sampled *)collector;
    ks_capture *capture = collector->capture;
    ks_status status = self->is_sampling ? finish(self) : KS_OK;
    ks_entry_span own = {self->first_entry, capture->ledger.entries.count}, first_pass = own;
    if (status == KS_OK)
        status = find_first_pass(self, &capture->profile->regions.rows[self->region], &first_pass);
    if (status == KS_OK)
        status = ks_launches_to_work(capture, own, first_pass, self->device, &self->stretch.work);
    if (status == KS_OK && self->is_sampling)
        status = divide_samples(self, first_pass);
    self->is_sampling = false;
    self->stretch.work.count = 0;
    ks_pm_samples_clear(&self->stretch.samples);
    return status;
}

static bool must_retry(const sampled *self) {
    return self->attempt.lost > 0 && !self->is_fixed && self->attempt.retries < MOST_RETRIES;
}

static bool is_pass_full(const ks_collector *collector) {
    return must_retry((const sampled *)collector);
}

static ks_status throw_pass_away(sampled *self) {
    ks_capture *capture = self->collector.capture;
    for (size_t at = self->attempt.entries; at < capture->ledger.entries.count; at++)
        capture->ledger.entries.items[at].activity.kind = NULL;
    capture->profile->series.count = self->attempt.series;
    capture->profile->sampled_totals.count = self->attempt.totals;
    self->attempt.retries++;
    self->attempt.lost = 0;
    return ks_profile_warn(
        capture->profile, KS_NONE, "sampled_again",
        "A region was too long for the interval between samples, so the function "
        "was called again. To prevent that, give sample_interval_ns.");
}

static ks_status warn_of_losses(sampled *self) {
    size_t lost = self->attempt.lost;
    self->attempt.lost = 0;
    if (lost == 0)
        return KS_OK;
    return ks_profile_warn(self->collector.capture->profile, KS_NONE, "lost",
                           "The samples of %zu launches were lost, so those have no counters. Give "
                           "a longer sample_interval_ns; from %d on, a region may last any time.",
                           lost, KS_POLLED_INTERVAL_NS);
}

static ks_status end_pass(ks_collector *collector, bool *again) {
    sampled *self = (sampled *)collector;
    bool is_retry = must_retry(self);
    bool has_launches =
        self->next_visit > 0 && collector->capture->ledger.entries.count > self->attempt.entries;
    ks_status status = is_retry ? throw_pass_away(self) : warn_of_losses(self);
    if (!is_retry) {
        self->attempt.retries = 0;
        self->group = has_launches ? (self->group + 1) % collector->capture->plan->group_count : 0;
    }
    if (self->group == 0)
        self->visits.count = 0;
    self->next_visit = 0;
    *again = status == KS_OK && (is_retry || self->group > 0);
    return status;
}

static ks_status drain(ks_collector *collector) {
    sampled *self = (sampled *)collector;
    if (collector->capture->plan->group_count > 1 && self->visits.count > 0)
        return ks_counters_unfinished(collector->capture->plan);
    self->visits.count = self->next_visit = 0;
    return warn_of_losses(self);
}

static void close_sampled(ks_collector *collector) {
    sampled *self = (sampled *)collector;
    (void)ks_pm_reader_stop(&self->reader);
    ks_pm_close(&self->pm);
    ks_timing_watch(self->timer, NULL, NULL);
    ks_pm_samples_clear(&self->stretch.samples);
    free(self->stretch.work.items);
    free(self->visits.items);
    free(self);
}

ks_status ks_sampled_open(ks_capture *capture, ks_collector *timer, int64_t interval_ns,
                          ks_collector **collector) {
    static const ks_collector_methods methods = {
        .before_launch = before_launch,
        .after_launch = after_launch,
        .begin_region = begin_region,
        .end_region = end_region,
        .is_pass_full = is_pass_full,
        .end_pass = end_pass,
        .drain = drain,
        .close = close_sampled,
    };
    sampled *self = malloc(sizeof *self);
    if (!self)
        return ks_out_of_memory();
    *self = (sampled){{&methods, capture}, timer, .is_fixed = interval_ns != 0, .run = KS_NONE};
    self->pm = (ks_pm){capture->planned_device, capture->plan->groups,
                       interval_ns ? interval_ns : ks_interval_choose(self->needs, 0), keep_sample,
                       &self->stretch.samples};
    capture->ledger.metric_count = capture->plan->metrics.count;
    ks_timing_watch(timer, keep_work, self);
    ks_status status = ks_pm_open(&self->pm);
    ks_failure failure = {0};
    ks_failure_keep(&failure, status);
    if (status == KS_OK)
        *collector = &self->collector;
    else
        close_sampled(&self->collector);
    return ks_failure_report(&failure);
}
