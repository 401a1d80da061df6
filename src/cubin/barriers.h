/* How many of an SM's barriers a kernel needs, which only its cubin tells. */
#ifndef KS_CUBIN_BARRIERS_H
#define KS_CUBIN_BARRIERS_H

#include "kernelscope/status.h"

/* KS_NONE if the cubin lacks that kernel, or can't be read. */
int64_t ks_cubin_count_barriers(const void *bytes, size_t size, const char *symbol);

#endif
