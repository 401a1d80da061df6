/* The driver: libraries, modules and their functions. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* The last bytes of the path in the kernel's "cubin=" entry. */
static void name_cubin(const fake_kernel *kernel, char *name, size_t size) {
    const char *entry = kernel->counters ? strstr(kernel->counters, "cubin=") : NULL;
    /* The path may hold spaces, so it runs to the last one before the next entry. */
    const char *next_entry = entry ? strchr(entry + strlen("cubin="), '=') : NULL;
    const char *end = next_entry ? memrchr(entry, ' ', (size_t)(next_entry - entry)) : NULL;
    size_t length = end ? (size_t)(end - entry) : strlen(entry ? entry : "");
    size_t kept = length < size ? length : size - 1;
    snprintf(name, kept + 1, "%s", entry ? entry + length - kept : "");
}

CUfunction find_function(const fake_kernel *kernel, bool from_library) {
    LOCKED;
    static CUfunction functions;
    unsigned registers = kernel->registers ? kernel->registers : 16;
    char cubin[sizeof functions->cubin];
    name_cubin(kernel, cubin, sizeof cubin);
    for (CUfunction known = functions; known; known = known->next)
        if (strcmp(known->name, kernel->name) == 0 && known->registers == registers &&
            known->static_shared_bytes == kernel->static_shared_bytes &&
            known->from_library == from_library && strcmp(known->cubin, cubin) == 0)
            return known;
    size_t size = strlen(kernel->name) + 1;
    CUfunction added = malloc(sizeof *added + size);
    *added = (struct CUfunc_st){functions, registers, kernel->static_shared_bytes,
                                .from_library = from_library};
    memcpy(added->cubin, cubin, sizeof cubin);
    memcpy(added->name, kernel->name, size);
    return functions = added;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    VENDOR_CALL(fault);
    if (!fault)
        *library = (CUlibrary)code;
    return fault;
}

/* A library has every kernel that is asked of it. */
CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    VENDOR_CALL(fault);
    if (!fault)
        *kernel = (CUkernel)find_function(&(fake_kernel){.name = name}, true);
    return fault;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    VENDOR_CALL(fault);
    if (fault || !((CUfunction)kernel)->from_library)
        return fault ? fault : CUDA_ERROR_INVALID_HANDLE;
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *code) {
    VENDOR_CALL(fault);
    hold("module", !fault);
    if (!fault)
        *module = (CUmodule)code;
    return fault;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    VENDOR_CALL(fault);
    if (!fault)
        *function = find_function(&(fake_kernel){.name = name}, false);
    return fault;
}

CUresult cuModuleUnload(CUmodule module) {
    VENDOR_CALL(fault);
    hold("module", -1);
    return fault;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    VENDOR_CALL(fault);
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 49152,
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = (int)function->registers,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)function->static_shared_bytes,
    };
    if (!fault)
        *value = values[attribute];
    return fault;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
    VENDOR_CALL(fault);
    if (!fault)
        *module = (CUmodule)function;
    return fault;
}

/* Its failure is an answer, so it isn't counted. */
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    /* Of the product's own kernels, only the doctor's is measured. */
    size_t count = function->from_library ? 2 : 1;
    *size = function->from_library ? sizeof(int64_t) : sizeof(kernel_argument);
    *offset = index * *size;
    return index < count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    VENDOR_CALL(fault);
    return fault ? fault : CUDA_ERROR_NOT_FOUND;
}

/* Only threads limit occupancy here. */
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
    VENDOR_CALL(fault);
    if (!fault)
        *blocks = threads <= 64 ? 32 : 64 / ((threads + 31) / 32);
    return fault;
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                      const CUlaunchConfig *config) {
    VENDOR_CALL(fault);
    if (!fault)
        *clusters = 66;
    return fault;
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
                                            const CUlaunchConfig *config) {
    VENDOR_CALL(fault);
    if (!fault)
        *size = 8;
    return fault;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    VENDOR_CALL(fault);
    hold("graph", !fault);
    *graph = NULL;
    return fault;
}

CUresult cuGraphDestroy(CUgraph graph) {
    VENDOR_CALL(fault);
    hold("graph", -1);
    return fault;
}
