/* Finds the memory that the current context's kernels can write to.
 *
 * The driver can't list allocations, but says which one holds an address. So the process's address
 * space is searched once, and later allocations are named by whoever sees them being made. A small
 * one may still be missed, if it lies behind a hole in a block that the driver shares out. */
#ifndef KS_DEVICE_ALLOCATIONS_H
#define KS_DEVICE_ALLOCATIONS_H

#include "base/array.h"
#include "vendor/driver.h"

typedef struct ks_span {
    CUdeviceptr start;
    size_t bytes;
} ks_span;

typedef enum ks_memory_kind {
    KS_MEMORY_UNKNOWN, /* not CUDA's, or no memory at all */
    KS_MEMORY_PLAIN,   /* the context's, on its GPU */
    KS_MEMORY_MANAGED, /* which would migrate if we read it */
    KS_MEMORY_FOREIGN, /* pinned, which any thread may be reading; another context's; read-only */
    KS_MEMORY_OURS
} ks_memory_kind;

typedef struct ks_allocation {
    ks_span span;
    uint64_t id; /* the driver's, which it never uses again */
    ks_memory_kind kind;
} ks_allocation;

/* A zeroed one is empty. */
typedef struct ks_allocations {
    KS_ARRAY(ks_allocation) known; /* in order of address */
    KS_ARRAY(CUdeviceptr) hints;
} ks_allocations;

void ks_allocations_clear(ks_allocations *allocations);

/* Keeps the hints, for another context. */
void ks_allocations_forget(ks_allocations *allocations);

/* Takes some milliseconds. */
ks_status ks_allocations_search(ks_allocations *allocations);

/* Adds the allocation that holds an address, with any neighbours in its block. */
ks_status ks_allocations_add(ks_allocations *allocations, CUdeviceptr address,
                             ks_memory_kind *kind);

/* The same for one that Kernelscope made. */
ks_status ks_allocations_add_ours(ks_allocations *allocations, CUdeviceptr address);

/* Leaves an address for the next update, and needs no context. */
ks_status ks_allocations_hint(ks_allocations *allocations, CUdeviceptr address);

/* Forgets what has been freed, and adds what has been hinted at. */
ks_status ks_allocations_update(ks_allocations *allocations);

size_t ks_allocations_bytes(const ks_allocations *allocations, ks_memory_kind kind);

#endif
