#include "cubin/framework.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cubin/files.h"
#include "cubin/names.h"

enum {
    LAMBDA_DIGITS = 16
};

static const char forward[] = "_cuda_kernel_forward", backward[] = "_cuda_kernel_backward";
static const char helion[] = "_helion_", cute[] = "kernel_cutlass_";

/* Where the calling convention starts in "step_Kt1_A1f32_1l0_Si32", or NULL. */
static const char *cutile_signature(const char *symbol) {
    const char *at = strstr(symbol, "_Kt");
    while (at && fnmatch("_Kt[1-9]", at, 0) != 0 && fnmatch("_Kt[1-9]_*", at, 0) != 0)
        at = strstr(at + 1, "_Kt");
    return at == symbol ? NULL : at;
}

ks_framework ks_framework_of_symbol(const char *symbol) {
    if (ks_ends_with(symbol, forward) || ks_ends_with(symbol, backward))
        return KS_WARP;
    /* Numba keeps a serial number and its options in ABI tags: "B2v1B106cw51...". */
    if (fnmatch("_ZN*B[2-9]v[0-9]*B[0-9]*", symbol, 0) == 0)
        return KS_NUMBA;
    if (ks_starts_with(symbol, helion))
        return KS_HELION;
    if (ks_starts_with(symbol, cute))
        return KS_CUTE;
    if (!ks_starts_with(symbol, "_Z") && cutile_signature(symbol))
        return KS_CUTILE;
    if (fnmatch("triton_???_fused_*", symbol, 0) == 0)
        return KS_INDUCTOR;
    return ks_starts_with(symbol, "triton_") ? KS_TRITON : KS_CUDA_CPP;
}

bool ks_is_built_on_triton(ks_framework framework) {
    return framework == KS_TRITON || framework == KS_GLUON || framework == KS_HELION ||
           framework == KS_INDUCTOR;
}

bool ks_has_no_calls(ks_framework framework) {
    return framework == KS_CUTE || framework == KS_TILELANG;
}

const char *ks_framework_hint(ks_framework framework) {
    switch (ks_is_built_on_triton(framework) ? KS_TRITON : framework) {
    case KS_TRITON:
        return "For source lines, run with TRITON_DISABLE_LINE_INFO=0.";
    case KS_CUTE:
        return "For source lines, run with CUTE_DSL_LINEINFO=1, or call cute.compile while "
               "measuring, such as in `setup`.";
    case KS_TILELANG:
        return "For your Python lines, run with TILELANG_EMIT_LINE_DIRECTIVES=2, in a TileLang "
               "that has that switch.";
    case KS_CUTILE:
        return "For source lines, export the kernel with `debug_info=\"line\"`.";
    case KS_WARP:
        return "For source lines, set `wp.config.lineinfo = True` before the kernel's module is "
               "imported.";
    case KS_NUMBA:
        return "For source lines, pass `lineinfo=True` to @cuda.jit on the kernel and on each of "
               "its device functions.";
    default:
        return "For source lines, compile with -lineinfo (nvcc or NVRTC; in CuPy, "
               "`options=(\"-lineinfo\",)`).";
    }
}

const char *ks_framework_optimising_hint(ks_framework framework) {
    switch (ks_is_built_on_triton(framework) ? KS_TRITON : framework) {
    case KS_TRITON:
        return "Unset DISABLE_PTXAS_OPT.";
    case KS_CUTE:
    case KS_CUTILE:
        return "Compile it at the default optimisation level, and not for a debugger.";
    case KS_WARP:
        return "Use Warp's \"release\" mode, at its default optimization level.";
    case KS_NUMBA:
        return "Pass `lineinfo=True` to @cuda.jit, in place of `debug=True` and `opt=False`.";
    default:
        return "Compile with -lineinfo in place of -G, and without -Xptxas -O0.";
    }
}

/* Drops an underscore and the `digits` after it, of which there must be `count`, or any if 0. */
static size_t without_number(const char *name, size_t size, const char *digits, size_t count) {
    size_t start = size;
    while (start && strchr(digits, name[start - 1]))
        start--;
    bool fits = count ? size - start == count : size > start;
    return fits && start > 1 && name[start - 1] == '_' ? start - 1 : size;
}

ks_written_name ks_warp_name(const char *name) {
    static const char adjoint[] = "adj_", locals[] = "__locals__";
    ks_written_name written = {name, strlen(name), ks_ends_with(name, backward)};
    if (written.is_backward || ks_ends_with(name, forward)) {
        written.size -= strlen(written.is_backward ? backward : forward);
        written.size = without_number(name, written.size, "0123456789abcdef", 8);
    } else {
        written.size = without_number(name, written.size, "0123456789", 0);
        written.is_backward = written.size > strlen(adjoint) && ks_starts_with(name, adjoint);
    }
    const char *end = name + written.size;
    if (written.is_backward && !ks_ends_with(name, backward))
        written.start += strlen(adjoint);
    for (const char *at; (at = strstr(written.start, locals)) && at + strlen(locals) < end;)
        written.start = at + strlen(locals);
    written.size = (size_t)(end - written.start);
    /* wp.map names a lambda after a hash of its text. */
    const char *hash = written.start + strlen("func_");
    if (ks_starts_with(written.start, "func_") && end - hash == LAMBDA_DIGITS &&
        strspn(hash, "0123456789abcdef") == LAMBDA_DIGITS)
        return (ks_written_name){KS_LAMBDA, strlen(KS_LAMBDA), written.is_backward};
    return written;
}

/* "kernel_cutlass_step_tensorptrf32gmemo1024_0" has the function, its arguments as text, and a
 * serial number. Nothing marks where the function's name ends, so this knows common arguments. */
static ks_written_name cute_name(const char *name) {
    static const char *const arguments[] = {"_tensorptr", "_tensor0",  "_ptr",
                                            "_Tiled",     "_CopyAtom", "__"};
    ks_written_name written = {name, without_number(name, strlen(name), "0123456789", 0), false};
    for (size_t at = 0; *name && at < KS_COUNT(arguments); at++) {
        const char *found = strstr(name + 1, arguments[at]);
        if (found && (size_t)(found - name) < written.size)
            written.size = (size_t)(found - name);
    }
    return written;
}

ks_written_name ks_name_as_written(ks_framework framework, const char *name) {
    ks_written_name whole = {name, strlen(name), false}, written = whole;
    if (framework == KS_WARP)
        written = ks_warp_name(name);
    else if (framework == KS_HELION && ks_starts_with(name, helion))
        written = (ks_written_name){name + strlen(helion), whole.size - strlen(helion), false};
    else if (framework == KS_CUTE && ks_starts_with(name, cute))
        written = cute_name(name + strlen(cute));
    else if (framework == KS_CUTILE && cutile_signature(name))
        written.size = (size_t)(cutile_signature(name) - name);
    return written.size ? written : whole;
}

void ks_text_add_name(ks_text *text, ks_written_name name) {
    ks_text_printf(text, "%.*s%s", (int)name.size, name.start,
                   name.is_backward ? " (backward)" : "");
}

static char *demangled_and_bare(const char *symbol) {
    char *demangled = ks_name_demangle(symbol), *name = demangled ? ks_name_bare(demangled) : NULL;
    free(demangled);
    return name;
}

char *ks_name_of_kernel(const char *symbol) {
    ks_framework framework = ks_framework_of_symbol(symbol);
    if (framework == KS_CUDA_CPP || framework == KS_NUMBA)
        return demangled_and_bare(symbol);
    ks_text text = {0};
    ks_text_add_name(&text, ks_name_as_written(framework, symbol));
    char *name;
    return ks_text_finish(&text, &name) == KS_OK ? name : NULL;
}

char *ks_name_in_tables(const char *symbol) {
    return ks_framework_of_symbol(symbol) == KS_WARP ? demangled_and_bare(symbol)
                                                     : ks_name_of_kernel(symbol);
}

const char *ks_file_label(const char *path, char room[KS_FILE_LABEL_SIZE]) {
    const char *name = ks_base_name(path);
    size_t digits = strspn(name, "0123456789abcdef");
    if (digits < 32 || strcmp(name + digits, ".cubin.cu") != 0)
        return name;
    snprintf(room, KS_FILE_LABEL_SIZE, "cupy_%.6s.cu", name);
    return room;
}

bool ks_is_warp_output(const char *path) {
    return ks_starts_with(ks_base_name(path), "wp_") && ks_ends_with(path, ".cu");
}

bool ks_is_tilelang_output(const char *path) {
    return strcmp(ks_base_name(path), "tvm_kernels.cu") == 0 ||
           strcmp(ks_base_name(path), "<tilelang-generated>") == 0;
}
