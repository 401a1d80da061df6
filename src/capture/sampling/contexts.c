#include "capture/sampling/contexts.h"

#include <stdlib.h>

#include "vendor/driver.h"

static ks_status add(ks_sampled_contexts *contexts, CUcontext context) {
    ks_sampled_context added = {.context = context};
    ks_status status = ks_driver_check(ks_driver.cuCtxPushCurrent(context), "use the GPU");
    if (status != KS_OK)
        return status;
    status = ks_driver_check(ks_driver.cuCtxGetDevice(&added.device), "find a context's GPU");
    ks_driver.cuCtxPopCurrent(&(CUcontext){NULL});
    return status == KS_OK ? ks_array_push(contexts, added) : status;
}

ks_status ks_sampled_contexts_find(ks_sampled_contexts *contexts, CUcontext context,
                                   ks_sampled_context **sampled) {
    size_t at = 0;
    while (at < contexts->count && contexts->items[at].context != context)
        at++;
    ks_status status = at < contexts->count ? KS_OK : add(contexts, context);
    *sampled = status == KS_OK ? &contexts->items[at] : NULL;
    return status;
}

static ks_status start_counting(ks_sampled_context *sampled) {
    ks_status status = ks_driver_check(ks_driver.cuCtxPushCurrent(sampled->context), "use the GPU");
    if (status != KS_OK)
        return status;
    status = ks_patching_open(sampled->context, sampled->device, &sampled->patching);
    ks_driver.cuCtxPopCurrent(&(CUcontext){NULL});
    return status;
}

static void release(ks_sampled_context *sampled) {
    bool is_current = ks_driver.cuCtxPushCurrent(sampled->context) == CUDA_SUCCESS;
    ks_pc_close(sampled->pc);
    ks_patching_close(sampled->patching);
    sampled->pc = NULL;
    sampled->patching = NULL;
    if (is_current)
        ks_driver.cuCtxPopCurrent(&(CUcontext){NULL});
}

/* CUPTI samples only one context of a GPU at a time. NULL if there is none. */
static ks_sampled_context *sampled_on(const ks_sampled_contexts *contexts, CUdevice device) {
    for (size_t at = 0; at < contexts->count; at++)
        if (contexts->items[at].pc && contexts->items[at].device == device)
            return &contexts->items[at];
    return NULL;
}

ks_status ks_sampled_contexts_enable(ks_sampled_contexts *contexts, CUcontext context) {
    ks_sampled_context *sampled;
    ks_status status = ks_sampled_contexts_find(contexts, context, &sampled);
    if (status != KS_OK || sampled->pc || sampled->patching)
        return status;
    if (contexts->are_counting)
        return start_counting(sampled);
    ks_sampled_context *former = sampled_on(contexts, sampled->device);
    if (former)
        release(former);
    status = ks_pc_open(context, &sampled->pc);
    if (status != KS_ERROR_VENDOR || !former)
        return status;
    return ks_fail(KS_ERROR_UNSUPPORTED,
                   "%s From 13.2 on, CUPTI can't sample a context that loaded code while another "
                   "on its GPU was sampled. Use one context, or an older CUPTI.",
                   ks_last_error());
}

static void enable_primary(ks_sampled_contexts *contexts, CUdevice device) {
    unsigned flags;
    int is_active = 0;
    CUcontext context;
    if (sampled_on(contexts, device) ||
        ks_driver.cuDevicePrimaryCtxGetState(device, &flags, &is_active) != CUDA_SUCCESS ||
        !is_active || ks_driver.cuDevicePrimaryCtxRetain(&context, device) != CUDA_SUCCESS)
        return;
    ks_sampled_contexts_enable(contexts, context);
    ks_driver.cuDevicePrimaryCtxRelease(device);
}

ks_status ks_sampled_contexts_enable_existing(ks_sampled_contexts *contexts) {
    CUcontext current = NULL;
    int devices = 0;
    CUresult result = ks_driver.cuCtxGetCurrent(&current);
    if (result == CUDA_SUCCESS)
        result = ks_driver.cuDeviceGetCount(&devices);
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return KS_OK; /* inside cuInit, where there is no context yet */
    ks_status status = ks_driver_check(result, "list the contexts");
    if (status == KS_OK && current)
        status = ks_sampled_contexts_enable(contexts, current);
    for (CUdevice device = 0; status == KS_OK && device < devices; device++)
        enable_primary(contexts, device);
    return status;
}

void ks_sampled_contexts_suspend(ks_sampled_contexts *contexts) {
    for (size_t at = 0; at < contexts->count; at++) {
        contexts->items[at].is_suspended = contexts->items[at].pc != NULL;
        release(&contexts->items[at]);
    }
}

ks_status ks_sampled_contexts_resume(ks_sampled_contexts *contexts) {
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < contexts->count; at++)
        if (contexts->items[at].is_suspended)
            status = ks_sampled_contexts_enable(contexts, contexts->items[at].context);
    return status;
}

void ks_sampled_contexts_remove(ks_sampled_contexts *contexts, CUcontext context) {
    for (size_t at = 0; at < contexts->count; at++) {
        if (contexts->items[at].context == context) {
            release(&contexts->items[at]);
            contexts->items[at] = contexts->items[--contexts->count];
            return;
        }
    }
}

void ks_sampled_contexts_clear(ks_sampled_contexts *contexts) {
    for (size_t at = 0; at < contexts->count; at++)
        release(&contexts->items[at]);
    free(contexts->items);
    *contexts = (ks_sampled_contexts){0};
}
