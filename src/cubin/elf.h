/* The sections, symbols and relocations of a cubin. Damage is KS_ERROR_FORMAT, and its message is
 * a phrase for ks_cubin_problem to put into a sentence. */
#ifndef KS_CUBIN_ELF_H
#define KS_CUBIN_ELF_H

#include <elf.h>

#include "base/array.h"
#include "cubin/bytes.h"

/* Every section of code starts at address 0, so an address means nothing without its section. */
typedef struct ks_address {
    uint64_t section, offset;
} ks_address;

typedef struct ks_elf_symbol {
    const char *name;
    ks_address address;
    uint64_t size;
    bool is_function, is_kernel;
} ks_elf_symbol;

typedef struct ks_relocation {
    ks_address field, target;
    bool adds_field; /* whether the field holds the addend, as it may before sm_90 */
} ks_relocation;

typedef struct ks_elf {
    ks_bytes file;
    Elf64_Ehdr header;
    int architecture;
    KS_ARRAY(Elf64_Shdr) sections;
    ks_bytes section_names;
    KS_ARRAY(ks_elf_symbol) symbols;
    KS_ARRAY(ks_relocation) relocations; /* in order of their fields */
} ks_elf;

/* `bytes` must outlive the zeroed `elf`, which is to be cleared even after a failure. */
ks_status ks_elf_read(ks_elf *elf, const uint8_t *bytes, size_t size);
void ks_elf_clear(ks_elf *elf);

/* Like ks_elf_read, but just the sections, and of a 64-bit ELF file for any machine. */
ks_status ks_elf_read_sections(ks_elf *elf, const uint8_t *bytes, size_t size);

/* 0 when there is no such section. */
uint32_t ks_elf_find(const ks_elf *elf, const char *name);

/* The same, for a function's own section, such as ".text." and its symbol. */
uint32_t ks_elf_find_of(const ks_elf *elf, const char *prefix, const char *symbol);

/* Empty for section 0, and also overrun for a section that isn't wholly in the file. */
ks_bytes ks_elf_section(const ks_elf *elf, uint64_t index);

const ks_relocation *ks_elf_relocation(const ks_elf *elf, ks_address field);

/* Reads a field of `section`, and applies its relocation. Without one, its section is 0. */
ks_address ks_elf_read_address(const ks_elf *elf, uint32_t section, ks_bytes *bytes, size_t size);

/* For qsort and bsearch, on any struct that starts with a ks_address. */
int ks_address_compare(const void *left, const void *right);

/* Of such structs in order, the last that is in the same section and not past `address`; or NULL.
 */
const void *ks_address_floor(const void *items, size_t count, size_t item_size, ks_address address);

#endif
