#include "device/history.h"

#include <stdlib.h>

#include "base/embed.h"
#include "device/own_kernels.h"

enum {
    CHUNK_BYTES = 1 << 20,
    THREADS = 512
};

typedef struct ks_chunk {
    ks_span span;
    CUdeviceptr original; /* in the whole copy; 0 once it has been saved from there */
    uint64_t digest;
    bool starts_allocation, has_changed;
} chunk;

KS_EMBED(ks_digest_fatbin, "device/kernels/digest.fatbin");

static ks_own_kernel kernel = {ks_digest_fatbin, "kernelscope_digest"};

static ks_status follow(ks_history *history, ks_allocations *allocations, ks_span span) {
    CUdeviceptr copy;
    ks_status status = ks_store_copy(&history->whole, allocations, span, &copy);
    for (size_t at = 0; status == KS_OK && at < span.bytes; at += CHUNK_BYTES) {
        size_t bytes = span.bytes - at < CHUNK_BYTES ? span.bytes - at : CHUNK_BYTES;
        status = ks_array_push(
            &history->chunks,
            (chunk){{span.start + at, bytes}, copy + at, .starts_allocation = at == 0});
    }
    return status;
}

static bool is_followed(const ks_history *history, const ks_allocation *allocation) {
    return ks_map_get(&history->followed, &allocation->id, sizeof allocation->id) != KS_NONE;
}

size_t ks_history_unfollowed_bytes(const ks_history *history, const ks_allocations *allocations) {
    size_t bytes = 0;
    for (size_t at = 0; at < allocations->known.count; at++) {
        const ks_allocation *each = &allocations->known.items[at];
        if (each->kind == KS_MEMORY_PLAIN && !is_followed(history, each))
            bytes += each->span.bytes;
    }
    return bytes;
}

bool ks_history_has_room(const ks_history *history, const ks_allocations *allocations) {
    size_t bytes = ks_history_unfollowed_bytes(history, allocations);
    size_t on_gpu = bytes ? ks_store_room_on_gpu() : 0;
    /* At worst all of it changes, which takes two more copies. */
    return bytes <= on_gpu || 3 * bytes <= on_gpu + ks_store_room_on_host();
}

static ks_status check_none_is_gone(const ks_history *history, const ks_allocations *allocations) {
    size_t found = 0;
    for (size_t at = 0; at < allocations->known.count; at++)
        found += allocations->known.items[at].kind == KS_MEMORY_PLAIN &&
                 is_followed(history, &allocations->known.items[at]);
    if (found == history->followed.count)
        return KS_OK;
    return ks_fail(KS_ERROR_LOST_DATA,
                   "GPU memory was freed by a call that Kernelscope doesn't know, before the "
                   "kernels that used it were replayed. Use replay_mode=\"function\".");
}

/* Storing inserts allocations of our own, which can only bring the same one up again. */
static ks_status follow_new(ks_history *history, ks_allocations *allocations) {
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < allocations->known.count; at++) {
        const ks_allocation each = allocations->known.items[at];
        if (each.kind != KS_MEMORY_PLAIN || is_followed(history, &each))
            continue;
        status = ks_map_put(&history->followed, &each.id, sizeof each.id, 0);
        if (status == KS_OK)
            status = follow(history, allocations, each.span);
    }
    return status;
}

static void free_table(ks_history *history) {
    if (history->table)
        ks_driver.cuMemFree(history->table);
    history->table = 0;
}

static ks_status upload_table(ks_history *history, ks_allocations *allocations) {
    size_t count = history->chunks.count;
    ks_span *spans = malloc(count * sizeof *spans);
    if (!spans)
        return ks_out_of_memory();
    for (size_t at = 0; at < count; at++)
        spans[at] = history->chunks.items[at].span;
    free_table(history);
    CUresult result =
        ks_driver.cuMemAlloc(&history->table, count * (sizeof *spans + sizeof(uint64_t)));
    if (result == CUDA_SUCCESS)
        result =
            ks_driver.cuMemcpyAsync(history->table, (uintptr_t)spans, count * sizeof *spans, NULL);
    if (result == CUDA_SUCCESS)
        result = ks_driver.cuStreamSynchronize(NULL);
    free(spans);
    return result == CUDA_SUCCESS ? ks_allocations_add_ours(allocations, history->table)
                                  : ks_driver_check(result, "list the memory to save for replay");
}

/* Chunks from `first_new` on have no earlier digest to differ from. */
static ks_status find_changes(ks_history *history, size_t first_new) {
    size_t count = history->chunks.count;
    uint64_t *digests = malloc(count * sizeof *digests);
    if (!digests)
        return ks_out_of_memory();
    CUdeviceptr on_gpu = history->table + count * sizeof(ks_span);
    CUfunction function;
    CUresult result = ks_own_kernel_load(&kernel, &function);
    if (result == CUDA_SUCCESS)
        result = ks_driver.cuLaunchKernel(function, (unsigned)count, 1, 1, THREADS, 1, 1, 0, NULL,
                                          (void *[]){&history->table, &on_gpu}, NULL);
    if (result == CUDA_SUCCESS)
        result = ks_driver.cuMemcpyDtoH(digests, on_gpu, count * sizeof *digests);
    for (size_t at = 0; result == CUDA_SUCCESS && at < count; at++) {
        chunk *each = &history->chunks.items[at];
        each->has_changed = at < first_new && each->digest != digests[at];
        each->digest = digests[at];
    }
    free(digests);
    return ks_driver_check(result, "find the memory that has changed");
}

static ks_status save(ks_history *history, ks_allocations *allocations, ks_patches *patches,
                      ks_span target, CUdeviceptr source) {
    ks_patch patch = {target};
    ks_status status = ks_store_copy(&history->changed, allocations,
                                     (ks_span){source, target.bytes}, &patch.source);
    return status == KS_OK ? ks_array_push(patches, patch) : status;
}

static bool continues(const chunk *first, const chunk *next) {
    return next->has_changed && !next->starts_allocation && !next->original == !first->original;
}

/* Each run of changed chunks takes one copy, or two if they haven't changed before. */
static ks_status save_changes(ks_history *history, ks_allocations *allocations) {
    chunk *next = history->chunks.items, *end = next + history->chunks.count;
    ks_status status = KS_OK;
    while (status == KS_OK && next < end) {
        const chunk first = *next;
        ks_span run = first.span;
        if (!first.has_changed) {
            next++;
            continue;
        }
        for (next++->original = 0; next < end && continues(&first, next); next++->original = 0)
            run.bytes += next->span.bytes;
        if (first.original)
            status = save(history, allocations, &history->originals, run, first.original);
        if (status == KS_OK)
            status = save(history, allocations, &history->changes, run, run.start);
    }
    return status;
}

static ks_status add_mark(ks_history *history, ks_allocations *allocations, bool is_last,
                          size_t *mark) {
    size_t first_new = history->chunks.count;
    ks_status status = check_none_is_gone(history, allocations);
    if (status == KS_OK && !is_last)
        status = follow_new(history, allocations);
    if (status == KS_OK && history->chunks.count > first_new)
        status = upload_table(history, allocations);
    if (status == KS_OK && history->chunks.count > 0)
        status = find_changes(history, first_new);
    if (status == KS_OK && history->chunks.count > 0)
        status = save_changes(history, allocations);
    if (status == KS_OK)
        status = ks_driver_check(ks_driver.cuStreamSynchronize(NULL), "save memory for replay");
    *mark = history->marks.count;
    return status == KS_OK ? ks_array_push(&history->marks, history->changes.count) : status;
}

ks_status ks_history_mark(ks_history *history, ks_allocations *allocations, size_t *mark) {
    return add_mark(history, allocations, false, mark);
}

ks_status ks_history_end(ks_history *history, ks_allocations *allocations, size_t *mark) {
    ks_status status = add_mark(history, allocations, true, mark);
    ks_store_clear(&history->whole);
    return status;
}

static ks_status apply(const ks_patches *patches, size_t first, size_t end, CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    for (size_t at = first; result == CUDA_SUCCESS && at < end; at++) {
        const ks_patch *patch = &patches->items[at];
        result = ks_driver.cuMemcpyAsync(patch->target.start, patch->source, patch->target.bytes,
                                         stream);
    }
    return ks_driver_check(result, "restore the GPU's memory");
}

ks_status ks_history_rewind(const ks_history *history, CUstream stream) {
    return apply(&history->originals, 0, history->originals.count, stream);
}

ks_status ks_history_advance(const ks_history *history, size_t from, size_t to, CUstream stream) {
    return apply(&history->changes, history->marks.items[from], history->marks.items[to], stream);
}

void ks_history_clear(ks_history *history) {
    free_table(history);
    ks_store_clear(&history->whole);
    ks_store_clear(&history->changed);
    ks_map_clear(&history->followed);
    free(history->chunks.items);
    free(history->originals.items);
    free(history->changes.items);
    free(history->marks.items);
    *history = (ks_history){0};
}
