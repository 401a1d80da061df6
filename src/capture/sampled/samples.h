/* One GPU's counters over time, and the work that it ran meanwhile. */
#ifndef KS_CAPTURE_SAMPLED_SAMPLES_H
#define KS_CAPTURE_SAMPLED_SAMPLES_H

#include "base/array.h"
#include "profile/records.h"

typedef struct ks_time_span {
    int64_t start_ns, end_ns;
} ks_time_span;

/* In order of time. Where one ends before the next starts, nothing is known. */
typedef struct ks_pm_samples {
    /* For each column, a row of the profile's metrics. A repeat is that metric's divisor. */
    const size_t *metrics;
    size_t width;
    KS_ARRAY(ks_time_span) periods;
    KS_ARRAY(double) values;
} ks_pm_samples;

/* Adds a sample and gives its row of values to fill in, or NULL without memory. */
double *ks_pm_samples_add(ks_pm_samples *samples, ks_time_span period);
void ks_pm_samples_clear(ks_pm_samples *samples);

static inline double ks_pm_value(const ks_pm_samples *samples, size_t sample, size_t column) {
    return samples->values.items[sample * samples->width + column];
}

static inline bool ks_pm_is_divisor(const ks_pm_samples *samples, size_t column) {
    return column > 0 && samples->metrics[column] == samples->metrics[column - 1];
}

/* Whether there is such a sample, and it starts where the one before it ended. */
bool ks_pm_sample_follows(const ks_pm_samples *samples, size_t sample);

/* The first sample that ends after this time, or the number of samples. */
size_t ks_pm_sample_after(const ks_pm_samples *samples, int64_t time_ns);

/* Drops the samples that lie wholly outside the period. */
void ks_pm_samples_trim(ks_pm_samples *samples, ks_time_span period);

/* A kernel, copy or memset. */
typedef struct ks_gpu_work {
    int64_t start_ns, end_ns;
    /* The measured launch that it is, or that it repeats for a later pass; else NULL. */
    const ks_activity *launch;
} ks_gpu_work;

typedef KS_ARRAY(ks_gpu_work) ks_gpu_work_list;

/* Puts it in order of start. Work that is listed both with and without its launch stays once. */
void ks_gpu_work_sort(ks_gpu_work_list *work);

#endif
