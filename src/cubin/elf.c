#include "cubin/elf.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum {
    MACHINE_CUDA = 190,
    SYMBOL_IS_KERNEL = 0x10, /* in st_other */
    FIRST_ABI_OF_CUDA_13 = 8 /* which moved the architecture within e_flags */
};

int ks_address_compare(const void *left, const void *right) {
    const ks_address *one = left, *other = right;
    if (one->section != other->section)
        return one->section < other->section ? -1 : 1;
    return (one->offset > other->offset) - (one->offset < other->offset);
}

const void *ks_address_floor(const void *items, size_t count, size_t item_size,
                             ks_address address) {
    const ks_address *found = NULL;
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const void *item = (const char *)items + middle * item_size;
        if (ks_address_compare(item, &address) <= 0) {
            found = item;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found && found->section == address.section ? found : NULL;
}

static bool copy_next(ks_bytes *bytes, void *record, size_t size) {
    ks_bytes next = ks_bytes_take(bytes, size);
    if (!next.overrun)
        memcpy(record, next.start + next.at, size);
    return !next.overrun;
}

ks_bytes ks_elf_section(const ks_elf *elf, uint64_t index) {
    if (index == 0 || index >= elf->sections.count)
        return (ks_bytes){.overrun = index != 0};
    const Elf64_Shdr *header = &elf->sections.items[index];
    if (header->sh_offset > elf->file.end || header->sh_size > elf->file.end - header->sh_offset)
        return (ks_bytes){.overrun = true};
    return (ks_bytes){.start = elf->file.start + header->sh_offset, .end = header->sh_size};
}

uint32_t ks_elf_find_of(const ks_elf *elf, const char *prefix, const char *symbol) {
    for (uint32_t at = 1; at < elf->sections.count; at++) {
        const char *own = ks_bytes_string_at(elf->section_names, elf->sections.items[at].sh_name);
        if (own && ks_starts_with(own, prefix) && strcmp(own + strlen(prefix), symbol) == 0)
            return at;
    }
    return 0;
}

uint32_t ks_elf_find(const ks_elf *elf, const char *name) {
    return ks_elf_find_of(elf, name, "");
}

static ks_bytes section_of_type(const ks_elf *elf, uint32_t type, uint32_t *link) {
    for (size_t at = 1; at < elf->sections.count; at++) {
        if (elf->sections.items[at].sh_type == type) {
            *link = elf->sections.items[at].sh_link;
            return ks_elf_section(elf, at);
        }
    }
    return (ks_bytes){.overrun = true};
}

ks_status ks_elf_read_sections(ks_elf *elf, const uint8_t *bytes, size_t size) {
    ks_bytes file = elf->file = (ks_bytes){.start = bytes, .end = size}, table = file;
    Elf64_Ehdr *header = &elf->header;
    if (!copy_next(&file, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64)
        return ks_fail(KS_ERROR_FORMAT, "it isn't a 64-bit ELF file");
    ks_bytes_take(&table, header->e_shoff);
    /* Numbers that don't fit the file's header are in that of section 0. */
    uint64_t count = header->e_shnum, names = header->e_shstrndx;
    do {
        Elf64_Shdr section;
        if (!copy_next(&table, &section, sizeof section))
            return ks_fail(KS_ERROR_FORMAT, "it is cut short");
        if (elf->sections.count == 0) {
            count = count ? count : section.sh_size;
            names = names == SHN_XINDEX ? section.sh_link : names;
        }
        if (ks_array_push(&elf->sections, section) != KS_OK)
            return KS_ERROR_MEMORY;
    } while (elf->sections.count < count);
    elf->section_names = ks_elf_section(elf, names);
    return KS_OK;
}

static ks_status read_symbols(ks_elf *elf) {
    uint32_t link = 0;
    ks_bytes long_indices = section_of_type(elf, SHT_SYMTAB_SHNDX, &link);
    ks_bytes table = section_of_type(elf, SHT_SYMTAB, &link);
    if (table.overrun)
        return ks_fail(KS_ERROR_FORMAT, "it has no symbol table");
    ks_bytes names = ks_elf_section(elf, link);
    ks_status status = KS_OK;
    for (Elf64_Sym entry; status == KS_OK && copy_next(&table, &entry, sizeof entry);) {
        uint64_t long_index = ks_bytes_fixed(&long_indices, 4);
        ks_elf_symbol symbol = {
            .name = ks_bytes_string_at(names, entry.st_name),
            .address = {entry.st_shndx == SHN_XINDEX ? long_index : entry.st_shndx, entry.st_value},
            .size = entry.st_size,
            .is_function = ELF64_ST_TYPE(entry.st_info) == STT_FUNC,
            .is_kernel = entry.st_other & SYMBOL_IS_KERNEL,
        };
        status = symbol.name ? ks_array_push(&elf->symbols, symbol)
                             : ks_fail(KS_ERROR_FORMAT, "its symbol table is damaged");
    }
    return status;
}

/* A relocation that makes no sense is left out, and whoever needs it finds none. */
static ks_status read_relocations(ks_elf *elf, size_t index) {
    const Elf64_Shdr *header = &elf->sections.items[index];
    bool adds_field = header->sh_type == SHT_REL;
    ks_bytes table = ks_elf_section(elf, index);
    Elf64_Rela entry = {0};
    while (copy_next(&table, &entry, adds_field ? sizeof(Elf64_Rel) : sizeof entry)) {
        if (ELF64_R_SYM(entry.r_info) >= elf->symbols.count)
            continue;
        ks_address target = elf->symbols.items[ELF64_R_SYM(entry.r_info)].address;
        target.offset += (uint64_t)entry.r_addend;
        ks_relocation relocation = {{header->sh_info, entry.r_offset}, target, adds_field};
        if (ks_array_push(&elf->relocations, relocation) != KS_OK)
            return KS_ERROR_MEMORY;
    }
    /* Sections that overlap could otherwise make a small file fill the memory. */
    if (elf->relocations.count > elf->file.end / sizeof(Elf64_Rel))
        return ks_fail(KS_ERROR_FORMAT, "its relocations are damaged");
    return KS_OK;
}

ks_status ks_elf_read(ks_elf *elf, const uint8_t *bytes, size_t size) {
    ks_status status = ks_elf_read_sections(elf, bytes, size);
    if (status == KS_OK && elf->header.e_machine != MACHINE_CUDA)
        return ks_fail(KS_ERROR_FORMAT, "it isn't CUDA code");
    bool is_recent = elf->header.e_ident[EI_ABIVERSION] >= FIRST_ABI_OF_CUDA_13;
    elf->architecture = (int)(elf->header.e_flags >> (is_recent ? 8 : 0) & 0xff);
    if (status == KS_OK)
        status = read_symbols(elf);
    for (size_t at = 1; status == KS_OK && at < elf->sections.count; at++) {
        uint32_t type = elf->sections.items[at].sh_type;
        if (type == SHT_REL || type == SHT_RELA)
            status = read_relocations(elf, at);
    }
    if (status == KS_OK && elf->relocations.count)
        qsort(elf->relocations.items, elf->relocations.count, sizeof(ks_relocation),
              ks_address_compare);
    return status;
}

void ks_elf_clear(ks_elf *elf) {
    free(elf->sections.items);
    free(elf->symbols.items);
    free(elf->relocations.items);
    *elf = (ks_elf){0};
}

const ks_relocation *ks_elf_relocation(const ks_elf *elf, ks_address field) {
    const ks_relocation *found =
        ks_address_floor(elf->relocations.items, elf->relocations.count, sizeof *found, field);
    return found && found->field.offset == field.offset ? found : NULL;
}

ks_address ks_elf_read_address(const ks_elf *elf, uint32_t section, ks_bytes *bytes, size_t size) {
    const ks_relocation *relocation = ks_elf_relocation(elf, (ks_address){section, bytes->at});
    uint64_t stored = ks_bytes_fixed(bytes, size);
    if (!relocation)
        return (ks_address){0, stored};
    ks_address target = relocation->target;
    target.offset += relocation->adds_field ? stored : 0;
    return target;
}
