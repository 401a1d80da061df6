/* What sampling holds in each context. */
#ifndef KS_CAPTURE_SAMPLING_CONTEXTS_H
#define KS_CAPTURE_SAMPLING_CONTEXTS_H

#include "base/array.h"
#include "capture/sampling/pace.h"
#include "capture/sampling/patching.h"
#include "capture/sampling/pc.h"

typedef struct ks_sampled_context {
    CUcontext context;
    CUdevice device;
    ks_pc_sampler *pc;
    bool is_suspended;
    ks_period period;
    ks_patching *patching;
} ks_sampled_context;

/* A zeroed one is empty. */
typedef struct ks_sampled_contexts {
    ks_sampled_context *items;
    size_t count, capacity;
    bool are_counting; /* rather than sampling */
} ks_sampled_contexts;

/* Finds or adds a context's entry, which lasts until the next is added or removed. */
ks_status ks_sampled_contexts_find(ks_sampled_contexts *contexts, CUcontext context,
                                   ks_sampled_context **sampled);

/* Turns sampling or counting on for a context, unless it is on. Sampling then ends in any other
 * context of its GPU. */
ks_status ks_sampled_contexts_enable(ks_sampled_contexts *contexts, CUcontext context);

/* The same for the current context and the active primary ones. Only the first can fail: the others
 * may never launch anything, and are tried again if they do. */
ks_status ks_sampled_contexts_enable_existing(ks_sampled_contexts *contexts);

/* Turns sampling off wherever it is on, and on again there. */
void ks_sampled_contexts_suspend(ks_sampled_contexts *contexts);
ks_status ks_sampled_contexts_resume(ks_sampled_contexts *contexts);

/* For a context that is being destroyed. */
void ks_sampled_contexts_remove(ks_sampled_contexts *contexts, CUcontext context);
void ks_sampled_contexts_clear(ks_sampled_contexts *contexts);

#endif
