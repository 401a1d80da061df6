#include "cubin/lines.h"

#include <stdlib.h>

void ks_lines_clear(ks_lines *lines) {
    free(lines->sites.items);
    free(lines->stretches.items);
    free(lines->scopes.items);
    free(lines->scope_starts.items);
    free(lines->files.items);
    ks_map_clear(&lines->paths);
    *lines = (ks_lines){0};
}

bool ks_lines_have_calls(const ks_lines *lines) {
    for (size_t at = 0; at < lines->sites.count; at++)
        if (lines->sites.items[at].caller != KS_NONE)
            return true;
    return false;
}

const ks_stretch *ks_lines_find(const ks_lines *lines, ks_address address) {
    const ks_stretch *stretch =
        ks_address_floor(lines->stretches.items, lines->stretches.count, sizeof *stretch, address);
    return stretch && address.offset < stretch->end ? stretch : NULL;
}

/* Scopes nest, so that is the last one to start, or else one of its ancestors. */
int64_t ks_lines_find_scope(const ks_lines *lines, ks_address address) {
    const ks_scope_start *last = ks_address_floor(lines->scope_starts.items,
                                                  lines->scope_starts.count, sizeof *last, address);
    int64_t scope = last ? last->scope : KS_NONE;
    while (scope != KS_NONE && address.offset >= lines->scopes.items[scope].code.end)
        scope = lines->scopes.items[scope].parent;
    return scope;
}
