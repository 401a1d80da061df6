/* The driver: memory. The program's is the one setting `memory`, and Kernelscope allocates the
 * rest. Such an address holds the allocation's number in its high bits. */
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum {
    NUMBER_SHIFT = 40
};

typedef struct allocation {
    CUcontext context;
    int64_t bytes, id;
    char *contents; /* from its first use on */
} allocation;

static allocation allocations[64];

static void release(allocation *freed) {
    settings.free_bytes += freed->bytes;
    hold("device buffer", -1);
    free(freed->contents);
    *freed = (allocation){0};
}

void memory_release(CUcontext context) {
    for (allocation *each = allocations; each < allocations + COUNT(allocations); each++)
        if (each->context && (!context || each->context == context))
            release(each);
}

static allocation *find(CUdeviceptr address) {
    size_t at = (size_t)(address >> NUMBER_SHIFT) - 1;
    return at < COUNT(allocations) && allocations[at].context ? &allocations[at] : NULL;
}

static CUdeviceptr start_of(CUdeviceptr address) {
    return address >> NUMBER_SHIFT << NUMBER_SHIFT;
}

void *bytes_at(CUdeviceptr address) {
    allocation *own = find(address);
    if (!own)
        return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    if (!own->contents)
        own->contents = calloc(1, (size_t)own->bytes);
    return own->contents + (address - start_of(address));
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    VENDOR_CALL(fault);
    static int64_t last_id;
    size_t at = 0;
    while (at < COUNT(allocations) && allocations[at].context)
        at++;
    CUresult result = check_unsafe_call(fault);
    if (result || at == COUNT(allocations) || (int64_t)bytes > settings.free_bytes)
        return result ? result : CUDA_ERROR_OUT_OF_MEMORY;
    allocations[at] = (allocation){current_context(), (int64_t)bytes, --last_id};
    settings.free_bytes -= (int64_t)bytes;
    *address = (CUdeviceptr)(at + 1) << NUMBER_SHIFT;
    hold("device buffer", +1);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    VENDOR_CALL(fault);
    if (!find(address))
        return CUDA_ERROR_INVALID_VALUE;
    release(find(address));
    return check_unsafe_call(fault);
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    VENDOR_CALL(fault);
    *free_bytes = (size_t)settings.free_bytes;
    *total_bytes = (size_t)80 << 30;
    return check_context(fault);
}

/* A search makes thousands of these, and their failure is an answer, so they aren't counted. */
CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
    if (address != start_of(address) && address % (2 << 20) == 0)
        return CUDA_ERROR_NOT_FOUND; /* most of a search, which the lock would make slow */
    LOCKED;
    const allocation *own = find(address);
    *start = own ? start_of(address) : (uintptr_t)&settings.memory;
    *bytes = own ? (size_t)own->bytes : sizeof settings.memory;
    return address - *start < *bytes ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
    LOCKED;
    const allocation *own = find(address);
    for (unsigned at = 0; at < count; at++) {
        if (attributes[at] == CU_POINTER_ATTRIBUTE_BUFFER_ID)
            *(int64_t *)values[at] = own ? own->id : settings.memory_id;
        else if (attributes[at] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)values[at] = own ? own->context : current_context();
        else if (attributes[at] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
            *(CUdeviceptr *)values[at] = address;
        else if (attributes[at] == CU_POINTER_ATTRIBUTE_ACCESS_FLAGS)
            *(unsigned *)values[at] = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
        else if (attributes[at] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[at] =
                !own && settings.memory_is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        else if (attributes[at] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)values[at] = !own && settings.memory_is_managed;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
    VENDOR_CALL(fault);
    if (!fault)
        memcpy(bytes_at(target), bytes_at(source), bytes);
    return fault;
}

/* A buffer that nothing was copied to stands for the program's memory. */
CUresult cuMemcpyDtoH(void *host, CUdeviceptr device, size_t bytes) {
    VENDOR_CALL(fault);
    bool is_the_count = bytes <= sizeof(unsigned); /* that kernels add to */
    if (!fault && !is_the_count && find(device) && find(device)->contents)
        memcpy(host, bytes_at(device), bytes);
    else if (!fault)
        memcpy(host, &settings.memory,
               bytes < sizeof settings.memory ? bytes : sizeof settings.memory);
    return fault;
}
