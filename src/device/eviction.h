/* Empties the caches of the program's data and code: L2 by reading a buffer of twice its size. */
#ifndef KS_DEVICE_EVICTION_H
#define KS_DEVICE_EVICTION_H

#include "vendor/driver.h"

#define KS_EVICTION_KERNEL "kernelscope_evict"

/* Serves one context, which must be current in every call. A zeroed one is ready to prepare. */
typedef struct ks_evictor {
    CUfunction function;
    CUdeviceptr buffer;
    size_t sectors;
    unsigned blocks;
    /* Leaves L2 empty, as ncu does, rather than full of the buffer. That takes longer and changes
     * no time, but spares the counters the tag requests of replacing lines. */
    bool discards;
} ks_evictor;

/* Loads the kernel and allocates the buffer, unless that has been done. It launches nothing. */
ks_status ks_evictor_prepare(ks_evictor *evictor, CUdevice device);

/* Queues exactly one kernel, and doesn't wait for it. */
ks_status ks_evictor_launch(const ks_evictor *evictor, CUstream stream);

/* Queues one kernel that does nothing, in the current context. */
ks_status ks_eviction_launch_idle(CUstream stream);

/* Makes the next kernels in the current context fetch their code anew. It launches nothing, but
 * may wait for the GPU. */
ks_status ks_eviction_drop_code(void);

void ks_evictor_clear(ks_evictor *evictor);

#endif
