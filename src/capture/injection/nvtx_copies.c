#include "capture/injection/nvtx_copies.h"

#include <link.h>

#include "base/text.h"

enum {
    HAS_LOOKED_FOR_A_TOOL = 2
};

/* The start of an nvtxGlobals_t. */
typedef struct copy {
    unsigned state;
    NvtxExportTableCallbacks calls;
    NvtxExportTableVersionInfo version;
} copy;

typedef struct search {
    const char *prefix;
    ks_nvtx_copy_visitor *visit;
} search;

static bool is_code_of(const struct dl_phdr_info *library, uintptr_t address) {
    for (size_t at = 0; at < library->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[at];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* It reads whatever the library keeps, which its threads may be writing. */
__attribute__((no_sanitize("address", "thread"))) static bool
is_started_copy(const struct dl_phdr_info *library, const copy *candidate) {
    return candidate->state == HAS_LOOKED_FOR_A_TOOL &&
           candidate->calls.struct_size == sizeof candidate->calls &&
           candidate->version.struct_size == sizeof candidate->version &&
           candidate->version.version == NVTX_VERSION &&
           is_code_of(library, (uintptr_t)candidate->calls.GetModuleFunctionTable) &&
           is_code_of(library, (uintptr_t)candidate->version.SetInjectionNvtxVersion);
}

static int visit_library(struct dl_phdr_info *library, size_t info_size, void *data) {
    (void)info_size;
    const search *wanted = data;
    if (!ks_starts_with(ks_base_name(library->dlpi_name), wanted->prefix))
        return 0;
    for (size_t at = 0; at < library->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[at];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t start = library->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (start += -start % _Alignof(copy); start + sizeof(copy) <= end;
             start += _Alignof(copy)) {
            const copy *candidate = (const copy *)start; // NOLINT(performance-no-int-to-ptr)
            if (is_started_copy(library, candidate))
                wanted->visit(&candidate->calls);
        }
    }
    return 0;
}

void ks_nvtx_visit_started_copies(const char *prefix, ks_nvtx_copy_visitor *visit) {
    dl_iterate_phdr(visit_library, &(search){prefix, visit});
}
