/* Tells a vendor's or a framework's code from the user's. */
#ifndef KS_FRAMEWORKS_LIBRARIES_H
#define KS_FRAMEWORKS_LIBRARIES_H

#include <stdbool.h>

#include "kernelscope/status.h"

/* Whose source file this is, such as "CUDA" or "Warp"; NULL for the user's. */
const char *ks_owner_of_file(const char *path);

/* Whose kernel this is, such as "cuBLAS"; NULL for the user's. Fails only without memory. */
ks_status ks_owner_of_kernel(const char *symbol, const char **owner);

/* True for PyTorch's own kernels and cuBLAS's nvjet ones. They are built once, so each name stands
 * for one code, and they launch no children. */
bool ks_is_known_by_name(const char *symbol);

/* True for kernels known to wait for other GPUs, which hang if replayed or held back. */
bool ks_is_collective(const char *symbol);

#endif
