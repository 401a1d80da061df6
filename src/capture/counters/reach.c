#include "capture/counters/reach.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "cubin/code_digest.h"
#include "cubin/cubin.h"
#include "cubin/elf.h"
#include "frameworks/libraries.h"
#include "sass/scoreboards.h"

void ks_reach_clear(ks_reach *reach) {
    for (size_t at = 0; at < reach->variables.count; at++)
        free(reach->variables.items[at]);
    free(reach->variables.items);
    ks_map_clear(&reach->positions);
    *reach = (ks_reach){0};
}

static bool may_use_textures(const ks_elf *elf, const char *symbol) {
    ks_bytes code = ks_elf_section(elf, ks_elf_find_of(elf, ".text.", symbol));
    for (size_t at = 0; at + KS_INSTRUCTION_SIZE <= code.end; at += KS_INSTRUCTION_SIZE) {
        ks_operation operation =
            ks_scoreboards_decode(code.start + at, elf->architecture).operation;
        if (operation == KS_OP_TEXTURE || operation == KS_OP_SURFACE)
            return true;
    }
    return code.end == 0 || !ks_scoreboards_are_known(elf->architecture);
}

static ks_status list_variables(const ks_elf *elf, char **names) {
    static const char *const sections[] = {".nv.global", ".nv.global.init", ".nv.constant3"};
    ks_text text = {0};
    for (size_t kind = 0; kind < KS_COUNT(sections); kind++) {
        uint32_t section = ks_elf_find(elf, sections[kind]);
        for (size_t at = 0; section && at < elf->symbols.count; at++) {
            const ks_elf_symbol *symbol = &elf->symbols.items[at];
            if (symbol->address.section == section && symbol->size > 0)
                ks_text_printf(&text, "%s\n", symbol->name);
        }
    }
    return ks_text_finish(&text, names);
}

static int64_t position_of(const ks_reach *reach, const void *function) {
    return ks_map_get(&reach->positions, &function, sizeof function);
}

ks_status ks_reach_learn(ks_reach *reach, CUfunction function, const char *symbol,
                         const CUpti_ModuleResourceData *module) {
    const void *key = function;
    if (!module->pCubin || position_of(reach, function) != KS_NONE)
        return KS_OK;
    ks_elf elf = {0};
    char *names = NULL;
    ks_code_digest code;
    ks_status status = ks_code_digest_read(module->pCubin, module->cubinSize, symbol, &code);
    if (status == KS_OK)
        status = ks_elf_read(&elf, (const uint8_t *)module->pCubin, module->cubinSize);
    if (status == KS_OK && !code.calls_driver && !may_use_textures(&elf, symbol))
        status = list_variables(&elf, &names);
    ks_elf_clear(&elf);
    if (status != KS_ERROR_MEMORY)
        status = ks_array_push(&reach->variables, names);
    if (status != KS_OK) {
        free(names);
        return status;
    }
    return ks_map_put(&reach->positions, &key, sizeof key, (int64_t)reach->variables.count - 1);
}

/* NULL if its code reaches beyond memory. */
static const char *variables_of(const ks_reach *reach, const ks_launch *launch) {
    int64_t position = position_of(reach, launch->function);
    return position == KS_NONE || ks_is_known_by_name(launch->symbol)
               ? ""
               : reach->variables.items[position];
}

ks_code_reach ks_reach_code_of(const ks_reach *reach, const ks_launch *launch) {
    if (!ks_is_known_by_name(launch->symbol) && position_of(reach, launch->function) == KS_NONE)
        return KS_CODE_UNSEEN;
    return variables_of(reach, launch) ? KS_CODE_PLAIN_MEMORY : KS_CODE_REACHES_FURTHER;
}

/* A name that the driver doesn't know is a literal's, which never changes. */
static ks_status check_variables(const char *names, CUfunction function,
                                 ks_allocations *allocations, bool *is_followed) {
    CUmodule module;
    if (*names)
        *is_followed &= ks_driver.cuFuncGetModule && ks_driver.cuModuleGetGlobal &&
                        ks_driver.cuFuncGetModule(&module, function) == CUDA_SUCCESS;
    ks_status status = KS_OK;
    for (; status == KS_OK && *is_followed && *names; names = strchr(names, '\n') + 1) {
        char *name = strndup(names, strcspn(names, "\n"));
        CUdeviceptr address;
        ks_memory_kind kind = KS_MEMORY_PLAIN;
        if (!name)
            return ks_out_of_memory();
        if (ks_driver.cuModuleGetGlobal(&address, NULL, module, name) == CUDA_SUCCESS)
            status = ks_allocations_add(allocations, address, &kind);
        *is_followed = kind == KS_MEMORY_PLAIN;
        free(name);
    }
    return status;
}

/* Reading through the kernel fails where reading directly would crash. */
static bool is_on_the_host(uint64_t address) {
    struct iovec into = {&(char){0}, 1};
    struct iovec from = {(void *)address, 1}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_readv(getpid(), &into, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

/* The libraries' kernels use no plain host memory, though their arguments' padding may seem to. */
static bool may_use_pageable_memory(const ks_launch *launch) {
    int can = 0;
    return !ks_is_known_by_name(launch->symbol) &&
           ks_driver.cuDeviceGetAttribute(&can, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                                          ks_driver_current_device()) == CUDA_SUCCESS &&
           can;
}

ks_status ks_reach_check(const ks_reach *reach, const ks_launch *launch,
                         const ks_saved_launch *saved, ks_allocations *allocations,
                         bool *is_followed) {
    bool may_be_pageable = may_use_pageable_memory(launch);
    *is_followed = true;
    ks_status status =
        check_variables(variables_of(reach, launch), saved->function, allocations, is_followed);
    for (size_t at = 0; status == KS_OK && *is_followed && at < saved->word_count; at++) {
        ks_memory_kind kind;
        status = ks_allocations_add(allocations, saved->words[at], &kind);
        *is_followed = kind ? kind != KS_MEMORY_FOREIGN
                            : !may_be_pageable || !is_on_the_host(saved->words[at]);
    }
    /* A pointer that is kept in memory could lead to any of it. */
    *is_followed &= ks_allocations_bytes(allocations, KS_MEMORY_MANAGED) == 0;
    return status;
}
