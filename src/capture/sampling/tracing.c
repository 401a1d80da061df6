/* Concurrent records add timing code to each kernel. A kernel of short blocks spends over a tenth
 * of its time there, in samples that have no name, and CUPTI 12.6 then names none of a direct
 * launch's at all. Serial records add no code, so a direct launch gets those, and for itself alone:
 * they would keep other kernels from overlapping.
 *
 * A graph needs concurrent records. Serial ones give all its time to its first node, and break
 * CUPTI 13.5's sampling for good. Turning them on takes a restart of sampling and a seventh of a
 * second, so after a graph they stay on wherever direct launches can be sampled with them. */
#include "capture/sampling/tracing.h"

#include "capture/driver_calls.h"
#include "vendor/cupti_abilities.h"

static ks_status change(ks_tracing *tracing, ks_kernel_tracing wanted) {
    ks_status status = ks_records_trace(wanted);
    if (status == KS_OK)
        tracing->current = wanted;
    return status;
}

ks_status ks_tracing_take_over(ks_tracing *tracing) {
    tracing->is_ours = true;
    /* So that the engine keeps other threads' loads apart from our changes. */
    ks_status status = ks_call_family_listen(KS_CALL_LOAD);
    if (status == KS_OK)
        status = ks_call_family_listen(KS_CALL_LAZY_LOAD);
    return status == KS_OK ? change(tracing, KS_TRACE_NOTHING) : status;
}

static ks_status restart_with_concurrent_records(ks_tracing *tracing,
                                                 ks_sampled_contexts *contexts) {
    ks_sampled_contexts_suspend(contexts);
    ks_status status = change(tracing, KS_TRACE_CONCURRENT);
    return status == KS_OK ? ks_sampled_contexts_resume(contexts) : status;
}

ks_status ks_tracing_begin(ks_tracing *tracing, ks_sampled_contexts *contexts, bool is_graph) {
    bool is_concurrent = tracing->current == KS_TRACE_CONCURRENT;
    bool wants_concurrent =
        !tracing->is_ours || is_graph || (is_concurrent && ks_cupti_samples_traced_launches());
    tracing->used_concurrent |= wants_concurrent;
    tracing->used_serial |= !wants_concurrent;
    if (!wants_concurrent)
        return change(tracing, KS_TRACE_SERIAL);
    return is_concurrent ? KS_OK : restart_with_concurrent_records(tracing, contexts);
}

ks_status ks_tracing_begin_unsampled(ks_tracing *tracing, ks_sampled_contexts *contexts,
                                     bool must_overlap) {
    if (!tracing->is_ours || tracing->current == KS_TRACE_CONCURRENT)
        return KS_OK;
    return must_overlap ? restart_with_concurrent_records(tracing, contexts)
                        : change(tracing, KS_TRACE_SERIAL);
}

ks_status ks_tracing_end(ks_tracing *tracing) {
    return tracing->current == KS_TRACE_SERIAL ? change(tracing, KS_TRACE_NOTHING) : KS_OK;
}

const char *ks_tracing_method(const ks_tracing *tracing) {
    if (!tracing->used_concurrent)
        return "serial";
    return tracing->used_serial ? "serial and concurrent" : "concurrent";
}
