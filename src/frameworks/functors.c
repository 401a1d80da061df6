#include "frameworks/functors.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cubin/names.h"

enum {
    LONGEST_WORD = 256
};

/* Shell patterns for a kernel's name up to its template arguments. */
static const char *const generic_kernels[] = {
    "*elementwise_kernel",
    "*elementwise_kernel_with_index",
    "*elementwise_kernel_for_multi_outputs",
    "* at::native::*::distribution_elementwise_grid_stride_kernel",
    "* at::native::*::multi_tensor_apply_kernel",
    "* at::native::reduce_kernel",
    /* Libraries that build CUTLASS in rename its namespace, as cuDNN does to cutlass__5x_cudnn. */
    "*cutlass*::Kernel",
    "*cutlass*::Kernel2",
};

/* The same for symbols that were too long to demangle. */
static const char *const generic_symbols[] = {"*cutlass*6Kernel", "*cutlass*7Kernel2"};

/* Shell patterns for what only passes the functor on. */
static const char *const wrappers[] = {
    "gpu_kernel_impl*",  "gpu_index_kernel",   "cuda_take_put_kernel", "[AB]UnaryFunctor",
    "BinaryFunctor",     "ReduceOp",           "func_wrapper_t",       "*TensorList*Metadata",
    "UnaryOpFunctor",    "[BT]*aryOp*Functor", "*_and_transform",      "PointwiseOp*Functor",
    "CUDAGeneratorImpl", "OpaqueType",
};

static const char *const keywords[] = {
    "anonymous", "namespace", "bool",     "char",  "short", "int",   "long", "float",
    "double",    "signed",    "unsigned", "const", "true",  "false", "void",
};

static bool is_among(const char *const *patterns, size_t count, const char *start, size_t length) {
    char word[LONGEST_WORD];
    snprintf(word, sizeof word, "%.*s", (int)(length < sizeof word ? length : sizeof word), start);
    for (size_t at = 0; at < count; at++)
        if (fnmatch(patterns[at], word, 0) == 0)
            return true;
    return false;
}

/* The class of a call operator is no mere scope. */
static bool is_scope(const char *after) {
    return ks_starts_with(after, "::") && !ks_starts_with(after, "::operator");
}

/* CUTLASS's kernels have one template argument, which follows an "I". */
static const char *functor_in_symbol(const char *symbol, size_t *length) {
    const char *name = ks_name_in_mangled(symbol + strlen("_Z"), length);
    if (!name || name[*length] != 'I' ||
        !is_among(generic_symbols, KS_COUNT(generic_symbols), symbol,
                  (size_t)(name - symbol) + *length))
        return NULL;
    return ks_name_in_mangled(name + *length + 1, length);
}

/* The functor is the first word among the arguments that is no number, scope, type of data or
 * wrapper. That of a lambda is the function in which it was written. */
const char *ks_find_functor(const char *full_name, size_t *length) {
    if (ks_name_is_mangled(full_name))
        return functor_in_symbol(full_name, length);
    const char *arguments = strchr(full_name, '<');
    if (!arguments || !is_among(generic_kernels, KS_COUNT(generic_kernels), full_name,
                                (size_t)(arguments - full_name)))
        return NULL;
    bool is_data_type = false;
    int depth = 1;
    for (const char *word = arguments + 1; *word && depth > 0; word += *length ? *length : 1) {
        depth += (*word == '<') - (*word == '>');
        for (*length = 0; ks_is_in_identifier(word[*length]);)
            ++*length;
        if (*length == 0)
            continue;
        if (!is_data_type && !isdigit((unsigned char)*word) && !is_scope(word + *length) &&
            !is_among(keywords, KS_COUNT(keywords), word, *length) &&
            !is_among(wrappers, KS_COUNT(wrappers), word, *length))
            return word;
        is_data_type = ks_starts_with(word, "c10::");
    }
    return NULL;
}

void ks_text_add_functor(ks_text *text, const char *full_name) {
    size_t length;
    const char *functor = ks_find_functor(full_name, &length);
    if (functor)
        ks_text_printf(text, "<%.*s>", (int)length, functor);
}
