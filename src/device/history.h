/* Follows a context's memory through time, so that it can be put back as it was at any mark.
 *
 * An allocation is copied whole at the first mark that meets it. At every mark, a kernel digests
 * all of memory in chunks of 1 MiB, and the chunks whose digests have changed are saved: as they
 * are now and, the first time, also from that whole copy. So rewinding and stepping forward write
 * only what changed, however much else is allocated, and don't need the whole copies.
 *
 * The context must be current and idle in every call. */
#ifndef KS_DEVICE_HISTORY_H
#define KS_DEVICE_HISTORY_H

#include "base/map.h"
#include "device/store.h"

typedef struct ks_patch {
    ks_span target;
    CUdeviceptr source;
} ks_patch;

typedef KS_ARRAY(ks_patch) ks_patches;

/* A zeroed one is empty. */
typedef struct ks_history {
    ks_store whole, changed;
    ks_map followed; /* the ids of allocations */
    KS_ARRAY(struct ks_chunk) chunks;
    CUdeviceptr table; /* on the GPU: the chunks' spans, and then their digests */
    ks_patches originals, changes;
    KS_ARRAY(size_t) marks; /* how many changes came before each */
} ks_history;

/* The size of the allocations that are new, and whether there is room to follow them. */
size_t ks_history_unfollowed_bytes(const ks_history *history, const ks_allocations *allocations);
bool ks_history_has_room(const ks_history *history, const ks_allocations *allocations);

/* Notes the state of all plain memory, and gives the mark's number. After a failure, the history
 * can only be cleared. */
ks_status ks_history_mark(ks_history *history, ks_allocations *allocations, size_t *mark);

/* Makes the last mark, and frees the whole copies. */
ks_status ks_history_end(ks_history *history, ks_allocations *allocations, size_t *mark);

/* Queues the copies that bring memory to the first mark, from any state that a mark has had. */
ks_status ks_history_rewind(const ks_history *history, CUstream stream);

/* Queues those that bring it from one mark to a later one. */
ks_status ks_history_advance(const ks_history *history, size_t from, size_t to, CUstream stream);

void ks_history_clear(ks_history *history);

#endif
