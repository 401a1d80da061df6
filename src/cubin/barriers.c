#include "cubin/barriers.h"

#include "cubin/elf.h"

enum {
    /* An attribute is a format, a kind and a 16-bit value, which in this format is a size. */
    FORMAT_WITH_DATA = 4,
    KIND_BARRIERS = 0x4c,
    /* Older compilers, such as CUDA 12.4's, keep the count in the flags of the kernel's code. */
    FLAGS_SHIFT = 20,
    FLAGS_MASK = 0x7f
};

static int64_t count_barriers(const ks_elf *elf, const char *symbol) {
    uint32_t code = ks_elf_find_of(elf, ".text.", symbol);
    if (!code)
        return KS_NONE;
    uint64_t count = elf->sections.items[code].sh_flags >> FLAGS_SHIFT & FLAGS_MASK;
    ks_bytes attributes = ks_elf_section(elf, ks_elf_find_of(elf, ".nv.info.", symbol));
    while (ks_bytes_left(&attributes)) {
        uint64_t format = ks_bytes_fixed(&attributes, 1), kind = ks_bytes_fixed(&attributes, 1);
        uint64_t value = ks_bytes_fixed(&attributes, 2);
        if (format == FORMAT_WITH_DATA)
            ks_bytes_take(&attributes, value);
        else if (kind == KIND_BARRIERS)
            count = value;
    }
    return attributes.overrun ? KS_NONE : (int64_t)count;
}

int64_t ks_cubin_count_barriers(const void *bytes, size_t size, const char *symbol) {
    ks_elf elf = {0};
    int64_t count =
        ks_elf_read_sections(&elf, bytes, size) == KS_OK ? count_barriers(&elf, symbol) : KS_NONE;
    ks_elf_clear(&elf);
    return count;
}
