#include "analysis/hotspots/excerpts.h"

#include <stdlib.h>
#include <string.h>

static ks_status split(ks_excerpts *excerpts, int64_t source) {
    const char *text = excerpts->profile->sampling.sources.rows[source].text, *start = text;
    ks_status status = KS_OK;
    for (int64_t line = 1; status == KS_OK && *start; line++) {
        int64_t key[] = {source, line};
        status = ks_map_put(&excerpts->starts, key, sizeof key, start - text);
        start += strcspn(start, "\r\n");
        start += (*start != '\0') + (start[0] == '\r' && start[1] == '\n');
    }
    return status;
}

/* Where a source's line begins, without its indentation; "" if it has no such line. */
static ks_status find_line(ks_excerpts *excerpts, int64_t source, int64_t line,
                           const char **start) {
    int64_t first[] = {source, 1}, key[] = {source, line};
    bool is_split = ks_map_get(&excerpts->starts, first, sizeof first) != KS_NONE;
    ks_status status = is_split ? KS_OK : split(excerpts, source);
    int64_t offset = ks_map_get(&excerpts->starts, key, sizeof key);
    *start =
        offset == KS_NONE ? "" : excerpts->profile->sampling.sources.rows[source].text + offset;
    *start += strspn(*start, " \t");
    return status;
}

/* A merged or resumed profile may hold several versions of a file, and no frame says which is its
 * own. So a line has a text only where they agree. */
ks_status ks_excerpts_line(ks_excerpts *excerpts, const char *file, int64_t line,
                           const char **text) {
    const ks_sample_tables *tables = &excerpts->profile->sampling;
    const char *agreed = NULL;
    size_t size = 0;
    *text = "";
    for (size_t row = 0; row < tables->sources.count; row++) {
        if (strcmp(tables->sources.rows[row].path, file) != 0)
            continue;
        const char *start;
        ks_status status = find_line(excerpts, (int64_t)row, line, &start);
        size_t own_size = strcspn(start, "\r\n");
        if (status != KS_OK || (agreed && (own_size != size || memcmp(start, agreed, size) != 0)))
            return status;
        agreed = start;
        size = own_size;
    }
    free(excerpts->line);
    excerpts->line = strndup(agreed ? agreed : "", size);
    if (!excerpts->line)
        return ks_out_of_memory();
    *text = excerpts->line;
    return KS_OK;
}

void ks_excerpts_clear(ks_excerpts *excerpts) {
    ks_map_clear(&excerpts->starts);
    free(excerpts->line);
}
