/* Finds the copies of NVTX that have already looked for a tool.
 *
 * A copy looks only once, on its first use. PyTorch's has usually done so before a trace begins, as
 * CUB marks each of its sorts and scans. The copy's state is hidden from the loader, but starts
 * with two tables whose layout NVTX fixes for its tools, so it can be found among the library's
 * data. */
#ifndef KS_CAPTURE_INJECTION_NVTX_COPIES_H
#define KS_CAPTURE_INJECTION_NVTX_COPIES_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

typedef void ks_nvtx_copy_visitor(const NvtxExportTableCallbacks *calls);

/* Covers the loaded libraries whose file names start with `prefix`. */
void ks_nvtx_visit_started_copies(const char *prefix, ks_nvtx_copy_visitor *visit);

#endif
