/* What compiled a cubin, and what that does to its names. */
#ifndef KS_CUBIN_FRAMEWORK_H
#define KS_CUBIN_FRAMEWORK_H

#include "base/text.h"

typedef enum ks_framework {
    KS_CUDA_CPP,
    KS_TRITON,
    KS_WARP,
    KS_NUMBA,
    KS_GLUON,
    KS_HELION,
    KS_INDUCTOR, /* torch.compile */
    KS_CUTE,
    KS_TILELANG,
    KS_CUTILE,
    KS_FRAMEWORK_COUNT
} ks_framework;

/* By a kernel's symbol alone, which doesn't give Gluon, TileLang or most of Triton away. */
ks_framework ks_framework_of_symbol(const char *symbol);

/* Whether Triton's compiler makes its cubins. */
bool ks_is_built_on_triton(ks_framework framework);

/* Whether it expands the user's functions itself, so that its cubins have only innermost lines. */
bool ks_has_no_calls(ks_framework framework);

/* How to get line information from it. */
const char *ks_framework_hint(ks_framework framework);

/* A sentence on how to get an optimised build, which keeps its lines. */
const char *ks_framework_optimising_hint(ks_framework framework);

/* The part of a generated name that the user wrote. */
typedef struct ks_written_name {
    const char *start;
    size_t size;
    bool is_backward; /* Warp derived it, for gradients */
} ks_written_name;

/* From "step_1a2b3c4d_cuda_kernel_forward", "make__locals__step_0" or "adj_step_0". */
ks_written_name ks_warp_name(const char *name);

/* Drops what a framework adds to a function's bare name. */
ks_written_name ks_name_as_written(ks_framework framework, const char *name);

void ks_text_add_name(ks_text *text, ks_written_name name);

/* A kernel's bare name without a framework's suffixes, to be freed; NULL only without memory. */
char *ks_name_of_kernel(const char *symbol);

/* The same, for a profile's table of kernels. There Warp's keep their suffixes, by which programs
 * written for Nsight Python know them. */
char *ks_name_in_tables(const char *symbol);

enum {
    KS_FILE_LABEL_SIZE = sizeof "cupy_3fa9c2.cu"
};

/* A source file's name, without its folder. CuPy names one by a long digest, for which this writes
 * a short name in `room`. */
const char *ks_file_label(const char *path, char room[KS_FILE_LABEL_SIZE]);

/* Whether this is the CUDA C++ that Warp generates for a module. */
bool ks_is_warp_output(const char *path);

/* Whether this is the CUDA C++ that TileLang generates, which it doesn't keep. */
bool ks_is_tilelang_output(const char *path);

#endif
