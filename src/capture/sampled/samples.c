#include "capture/sampled/samples.h"

#include <stdlib.h>
#include <string.h>

double *ks_pm_samples_add(ks_pm_samples *samples, ks_time_span period) {
    size_t used = samples->periods.count * samples->width;
    if (ks_array_reserve(&samples->values, used + samples->width) != KS_OK ||
        ks_array_push(&samples->periods, period) != KS_OK)
        return NULL;
    return samples->values.items + used;
}

void ks_pm_samples_clear(ks_pm_samples *samples) {
    free(samples->periods.items);
    free(samples->values.items);
    *samples = (ks_pm_samples){samples->metrics, samples->width};
}

bool ks_pm_sample_follows(const ks_pm_samples *samples, size_t sample) {
    if (sample == 0 || sample >= samples->periods.count)
        return false;
    const ks_time_span *own = &samples->periods.items[sample];
    return own->start_ns - own[-1].end_ns < (own->end_ns - own->start_ns) / 2;
}

size_t ks_pm_sample_after(const ks_pm_samples *samples, int64_t time_ns) {
    size_t low = 0, high = samples->periods.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (samples->periods.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ks_pm_samples_trim(ks_pm_samples *samples, ks_time_span period) {
    size_t first = ks_pm_sample_after(samples, period.start_ns), count = 0, width = samples->width;
    for (size_t at = first;
         at < samples->periods.count && samples->periods.items[at].start_ns <= period.end_ns;
         at++) {
        samples->periods.items[count] = samples->periods.items[at];
        memmove(&samples->values.items[count++ * width], &samples->values.items[at * width],
                width * sizeof(double));
    }
    samples->periods.count = count;
}

static int by_start(const void *left, const void *right) {
    const ks_gpu_work *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return !a->launch - !b->launch;
}

void ks_gpu_work_sort(ks_gpu_work_list *work) {
    if (work->count < 2)
        return;
    qsort(work->items, work->count, sizeof *work->items, by_start);
    ks_gpu_work *kept = work->items;
    for (const ks_gpu_work *next = kept + 1; next < work->items + work->count; next++)
        if (next->launch || next->start_ns != kept->start_ns || next->end_ns != kept->end_ns)
            *++kept = *next;
    work->count = (size_t)(kept - work->items) + 1;
}
