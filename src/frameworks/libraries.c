#include "frameworks/libraries.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cubin/elf.h"
#include "vendor/library.h"

typedef struct rule {
    const char *text, *owner;
} rule;

/* Parts of paths. Each is long enough to leave a user's own "cuda/include" or "warp" alone. */
static const rule folders[] = {
    {"/targets/x86_64-linux/include/", "CUDA"},
    {"/targets/sbsa-linux/include/", "CUDA"},
    {"/targets/aarch64-linux/include/", "CUDA"},
    {"/bin/../include/", "CUDA"},
    {"/bin/..//include/", "CUDA"},
    {"-packages/nvidia/", "CUDA"},
    {"/cuda/std/", "CUDA"},
    {"/include/c++/", "C++"},
    {"/warp/native/", "Warp"},
    {"/warp/_src/", "Warp"},
    {"/triton/language/", "Triton"},
    {"/triton/experimental/", "Triton"},
    {"/torch/_inductor/", "PyTorch"},
    {"/torch/include/", "PyTorch"},
    {"-packages/helion/", "Helion"},
    {"/nvidia_cutlass_dsl/", "CuTe DSL"},
    {"/src/tl_templates/", "TileLang"},
    {"/tilelang/3rdparty/", "TileLang"},
    {"/tilelang/language/", "TileLang"},
    {"-packages/tilelang/", "TileLang"},
    {"-packages/cuda/tile/", "cuTile"},
    {"/numba/cuda/", "Numba"},
    {"/cupy/_core/include/", "CuPy"},
};

/* Shell patterns for whole paths. */
static const rule roots[] = {
    {"/usr/local/cuda/include/*", "CUDA"},
    {"/usr/local/cuda-[0-9]*/include/*", "CUDA"},
    {"/opt/cuda/include/*", "CUDA"},
    {"/usr/include/*", "C++"},
};

/* Shell patterns for symbols: of libraries that may be linked statically, or whose kernels are
 * generated or loaded by name. */
static const rule symbols[] = {
    {"_ZN2at6native*", "PyTorch"},
    {"_ZN2at4cuda*", "PyTorch"},
    {"_ZN14at_cuda_detail*", "PyTorch"},
    {"_ZN13pytorch_flash*", "PyTorch"},
    {"_Z*fmha_cutlass[FB]_*", "PyTorch"},
    {"cudnn_*", "cuDNN"},
    {"_ZN5cudnn*", "cuDNN"},
    {"*x_cudnn", "cuDNN"},
    {"*sm[0-9]*_xmma_[fdw][pg]r[oa][pd]_*", "cuDNN"},
    {"*_scudnn_*", "cuDNN"},
    {"nvjet_*", "cuBLAS"},
    {"sm[0-9]*_xmma_*", "cuBLAS"},
    {"ampere_*gemm*", "cuBLAS"},
    {"turing_*gemm*", "cuBLAS"},
    {"volta_*gemm*", "cuBLAS"},
    {"cutlass3x_sm[0-9]*", "cuBLAS"},
    {"_ZN7cutlass[67]Kernel*[0-9]cutlass_[0-9]*", "cuBLAS"},
    {"_ZN8cublasLt*", "cuBLAS"},
    {"_Z*[0-9]cublas*Params*", "cuBLAS"},
    {"_ZN8cusparse*", "cuSPARSE"},
    {"_Z*[0-9]*_fft*I*kernel_arguments_t*", "cuFFT"},
    {"_Z*ncclDevKernel*", "NCCL"},
    {"ncclDevKernel*", "NCCL"},
    {"cupy_*", "CuPy"},
    {"_ZN2wp*", "Warp"},
    {"_ZN15stream_executor*", "XLA"},
    {"loop_*_fusion*", "XLA"},
    {"input_*_fusion*", "XLA"},
    {"gemm_fusion_*", "XLA"},
    {"_ZN3cub*", "CUB"},
    {"_ZN6thrust*", "Thrust"},
};

/* How the names of shared libraries start. */
static const rule binaries[] = {
    {"libcublas.", "cuBLAS"},
    {"libcusolver.", "cuSOLVER"},
    {"libcufft.", "cuFFT"},
    {"libcudnn_ops", "cuDNN"},
    {"libcudnn_cnn", "cuDNN"},
    {"libcudnn_adv", "cuDNN"},
    {"libcudnn_engines_precompiled", "cuDNN"},
    {"libnccl.", "NCCL"},
    {"libcusparse.", "cuSPARSE"},
    {"libcurand.", "cuRAND"},
    {"libtorch_cuda.", "PyTorch"},
    {"libtorch_cuda_linalg.", "PyTorch"},
    {"libcublasLt.", "cuBLAS"},
    {"libcutensor.", "cuTENSOR"},
    {"warp.so", "Warp"},
};

/* Parts of symbols. */
static const char *const collectives[] = {"nccl", "nvshmem", "cross_device_reduce",
                                          "_shot_all_reduce", "multimem_all_"};

bool ks_is_known_by_name(const char *symbol) {
    return ks_starts_with(symbol, "_ZN2at6native") || ks_starts_with(symbol, "_ZN2at4cuda") ||
           ks_starts_with(symbol, "_ZN14at_cuda_detail") || ks_starts_with(symbol, "nvjet_");
}

bool ks_is_collective(const char *symbol) {
    for (size_t at = 0; at < KS_COUNT(collectives); at++) {
        if (strstr(symbol, collectives[at]))
            return true;
    }
    return false;
}

const char *ks_owner_of_file(const char *path) {
    for (size_t at = 0; at < KS_COUNT(folders); at++) {
        if (strstr(path, folders[at].text))
            return folders[at].owner;
    }
    for (size_t at = 0; at < KS_COUNT(roots); at++) {
        if (fnmatch(roots[at].text, path, 0) == 0)
            return roots[at].owner;
    }
    return NULL;
}

/* A library registers each of its kernels with CUDA by name, so the name is among its constants.
 * That covers the thousands that are called nothing more telling than `transpose`. */
static ks_status registers(const char *path, const char *symbol, bool *found) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return KS_OK;
    struct stat facts;
    size_t size = fstat(descriptor, &facts) == 0 ? (size_t)facts.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return KS_OK;
    ks_elf elf = {0};
    ks_status status = ks_elf_read_sections(&elf, bytes, size);
    ks_bytes constants = ks_elf_section(&elf, ks_elf_find(&elf, ".rodata"));
    *found = constants.end && memmem(constants.start, constants.end, symbol, strlen(symbol) + 1);
    ks_elf_clear(&elf);
    munmap(bytes, size);
    return status == KS_ERROR_FORMAT ? KS_OK : status;
}

ks_status ks_owner_of_kernel(const char *symbol, const char **owner) {
    *owner = NULL;
    for (size_t at = 0; !*owner && at < KS_COUNT(symbols); at++) {
        if (fnmatch(symbols[at].text, symbol, 0) == 0)
            *owner = symbols[at].owner;
    }
    /* A plain name such as "add" would be found in any library. */
    bool is_distinctive = ks_starts_with(symbol, "_Z");
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && is_distinctive && !*owner && at < KS_COUNT(binaries);
         at++) {
        char path[PATH_MAX];
        bool found = false;
        if (ks_library_find_loaded(binaries[at].text, path, sizeof path))
            status = registers(path, symbol, &found);
        *owner = found ? binaries[at].owner : NULL;
    }
    return status;
}
