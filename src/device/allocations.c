#include "device/allocations.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The driver packs small allocations into blocks, and starts a block for each large one. */
enum {
    BLOCK_BYTES = 2 << 20,
    SLOT_BYTES = 256
};

static CUdeviceptr end_of(ks_span span) {
    return span.start + span.bytes;
}

static CUdeviceptr round_up(CUdeviceptr address, size_t step) {
    return (address + step - 1) / step * step;
}

void ks_allocations_forget(ks_allocations *allocations) {
    allocations->known.count = 0;
}

void ks_allocations_clear(ks_allocations *allocations) {
    free(allocations->known.items);
    free(allocations->hints.items);
    *allocations = (ks_allocations){0};
}

static ks_allocation look_up(CUdeviceptr address) {
    ks_allocation found = {0};
    if (ks_driver.cuMemGetAddressRange(&found.span.start, &found.span.bytes, address) !=
        CUDA_SUCCESS)
        return (ks_allocation){0};
    CUcontext owner = NULL, current = NULL;
    CUdeviceptr seen_by_kernels = 0;
    unsigned type = 0, access = 0, is_managed = 0;
    int device = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_BUFFER_ID,      CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,   CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&found.id, &owner, &seen_by_kernels, &type, &access, &is_managed, &device};
    bool is_writable = ks_driver.cuPointerGetAttributes(KS_COUNT(attributes), attributes, values,
                                                        found.span.start) == CUDA_SUCCESS &&
                       seen_by_kernels == found.span.start &&
                       access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    /* Pooled and mapped memory belong to a GPU, and to no context. */
    bool is_own = owner ? ks_driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && owner == current
                        : device == ks_driver_current_device();
    found.kind = is_managed                                              ? KS_MEMORY_MANAGED
                 : is_writable && is_own && type == CU_MEMORYTYPE_DEVICE ? KS_MEMORY_PLAIN
                                                                         : KS_MEMORY_FOREIGN;
    return found;
}

/* The position of the first allocation that ends after an address. */
static size_t position_of(const ks_allocations *allocations, CUdeviceptr address) {
    size_t low = 0, high = allocations->known.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (end_of(allocations->known.items[middle].span) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ks_allocation *find(const ks_allocations *allocations, CUdeviceptr address) {
    size_t at = position_of(allocations, address);
    return at < allocations->known.count && allocations->known.items[at].span.start <= address
               ? &allocations->known.items[at]
               : NULL;
}

/* Whatever it overlaps has been freed. */
static ks_status insert(ks_allocations *allocations, ks_allocation added) {
    size_t count = allocations->known.count, first = position_of(allocations, added.span.start);
    ks_status status = ks_array_reserve(&allocations->known, count + 1);
    if (status != KS_OK)
        return status;
    ks_allocation *items = allocations->known.items;
    size_t next = first;
    while (next < count && items[next].span.start < end_of(added.span))
        next++;
    memmove(items + first + 1, items + next, (count - next) * sizeof *items);
    items[first] = added;
    allocations->known.count = first + 1 + count - next;
    return KS_OK;
}

/* A pool reserves addresses for twice its GPU's memory. A longer gap is not the driver's, but that
 * of a sanitizer or a garbage collector, and could take minutes to search. */
static size_t longest_gap(void) {
    size_t total_bytes = 0;
    ks_driver.cuMemGetInfo(&(size_t){0}, &total_bytes);
    return 2 * total_bytes + BLOCK_BYTES;
}

/* Asks at the start of each block, and at each slot of a block that holds anything small. */
static ks_status search_between(ks_allocations *allocations, CUdeviceptr at, CUdeviceptr end,
                                size_t gap, bool starts_in_shared_block) {
    CUdeviceptr last_found = at;
    CUdeviceptr shared_until = starts_in_shared_block ? at + BLOCK_BYTES : 0;
    ks_status status = KS_OK;
    while (status == KS_OK && at < end && at - last_found < gap) {
        const ks_allocation *known = find(allocations, at);
        ks_allocation found = known ? *known : look_up(at);
        if (!known && found.kind)
            status = insert(allocations, found);
        if (found.kind && found.span.bytes < BLOCK_BYTES)
            shared_until = round_up(at + 1, BLOCK_BYTES);
        at = found.kind ? round_up(end_of(found.span), SLOT_BYTES)
                        : round_up(at + 1, at < shared_until ? SLOT_BYTES : BLOCK_BYTES);
        last_found = found.kind ? at : last_found;
    }
    return status;
}

ks_status ks_allocations_search(ks_allocations *allocations) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return ks_fail(KS_ERROR_UNSUPPORTED, "Could not read /proc/self/maps.");
    char *line = NULL;
    size_t capacity = 0, gap = longest_gap();
    ks_status status = KS_OK;
    while (status == KS_OK && getline(&line, &capacity, maps) > 0) {
        char *rest;
        CUdeviceptr start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        /* The driver reserves addresses for a GPU's memory, and maps managed memory as shared. */
        if (ks_starts_with(rest, " ---p") || ks_starts_with(rest, " rw-s"))
            status = search_between(allocations, start, end, gap, false);
    }
    free(line);
    fclose(maps);
    return status;
}

ks_status ks_allocations_add(ks_allocations *allocations, CUdeviceptr address,
                             ks_memory_kind *kind) {
    const ks_allocation *known = find(allocations, address);
    ks_allocation found = known ? *known : look_up(address);
    *kind = found.kind;
    if (known || !found.kind)
        return KS_OK;
    ks_status status = insert(allocations, found);
    CUdeviceptr block = address / BLOCK_BYTES * BLOCK_BYTES;
    return status == KS_OK && found.span.bytes < BLOCK_BYTES
               ? search_between(allocations, block, block + BLOCK_BYTES, BLOCK_BYTES, true)
               : status;
}

static ks_status add_alone(ks_allocations *allocations, CUdeviceptr address, bool is_ours) {
    ks_allocation found = look_up(address);
    if (!found.kind)
        return KS_OK;
    found.kind = is_ours ? KS_MEMORY_OURS : found.kind;
    return insert(allocations, found);
}

ks_status ks_allocations_add_ours(ks_allocations *allocations, CUdeviceptr address) {
    return add_alone(allocations, address, true);
}

ks_status ks_allocations_hint(ks_allocations *allocations, CUdeviceptr address) {
    return ks_array_push(&allocations->hints, address);
}

ks_status ks_allocations_update(ks_allocations *allocations) {
    size_t kept = 0;
    for (size_t at = 0; at < allocations->known.count; at++) {
        ks_allocation old = allocations->known.items[at], now = look_up(old.span.start);
        if (!now.kind || now.id != old.id)
            continue;
        if (old.kind != KS_MEMORY_OURS)
            old.kind = now.kind; /* mapped memory can gain and lose access */
        allocations->known.items[kept++] = old;
    }
    allocations->known.count = kept;
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < allocations->hints.count; at++)
        if (!find(allocations, allocations->hints.items[at]))
            status = add_alone(allocations, allocations->hints.items[at], false);
    allocations->hints.count = 0;
    return status;
}

size_t ks_allocations_bytes(const ks_allocations *allocations, ks_memory_kind kind) {
    size_t bytes = 0;
    for (size_t at = 0; at < allocations->known.count; at++)
        if (allocations->known.items[at].kind == kind)
            bytes += allocations->known.items[at].span.bytes;
    return bytes;
}
