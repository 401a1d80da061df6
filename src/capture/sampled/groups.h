/* Divides a GPU's work into the smallest groups that its samples tell apart. */
#ifndef KS_CAPTURE_SAMPLED_GROUPS_H
#define KS_CAPTURE_SAMPLED_GROUPS_H

#include "capture/sampled/samples.h"

enum {
    /* A kernel's first blocks start up to this long before its record says that it does. */
    KS_EARLY_BLOCKS_NS = 1000
};

typedef struct ks_work_group {
    const ks_gpu_work *work;
    size_t count;
    int64_t start_ns, end_ns;
    size_t first_sample, end_sample; /* those that may hold some of its counts */
    const char *reason;              /* why its values are no launch's own, or NULL */
} ks_work_group;

typedef KS_ARRAY(ks_work_group) ks_work_groups;

/* `work` must be sorted, and outlast the groups. Free their items whatever this gives. */
ks_status ks_work_groups_find(const ks_gpu_work_list *work, const ks_pm_samples *samples,
                              ks_work_groups *groups);

#endif
