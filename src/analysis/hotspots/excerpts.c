#include "analysis/hotspots/excerpts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kernelscope/hotspots.h"

typedef struct line {
    const char *start, *code, *end; /* `code` is past the indentation */
} line;

/* Moves `cursor` to the next line. At the end of the text, it gives empty lines. */
static line take_line(const char **cursor) {
    const char *start = *cursor, *end = start + strcspn(start, "\r\n");
    *cursor = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    return (line){start, start + strspn(start, " \t"), end};
}

static bool have_same_code(line a, line b) {
    return a.end - a.code == b.end - b.code && !memcmp(a.code, b.code, (size_t)(a.end - a.code));
}

/* A merged or resumed profile may hold several versions of a file, and no frame says which is its
 * own. So a line has a text only where they agree. */
static ks_status agreed_text(const ks_profile *profile, const char *file, char **text) {
    KS_ARRAY(const char *) versions = {0};
    ks_text agreed = {0};
    ks_status status = KS_OK;
    for (size_t row = 0; status == KS_OK && row < profile->sampling.sources.count; row++)
        if (strcmp(profile->sampling.sources.rows[row].path, file) == 0)
            status = ks_array_push(&versions, profile->sampling.sources.rows[row].text);
    while (status == KS_OK && versions.count > 0 && *versions.items[0]) {
        line first = take_line(&versions.items[0]);
        bool is_agreed = true;
        for (size_t at = 1; at < versions.count; at++)
            is_agreed &= have_same_code(first, take_line(&versions.items[at]));
        if (is_agreed)
            ks_text_add(&agreed, first.start, (size_t)(first.end - first.start));
        ks_text_add(&agreed, "\n", 1);
    }
    free(versions.items);
    *text = NULL;
    return status == KS_OK ? ks_text_finish(&agreed, text) : status;
}

ks_status ks_hotspots_source(const ks_profile *profile, int64_t source, char **text) {
    if (!text)
        return ks_fail(KS_ERROR_ARGUMENT, "The text needs a place to go.");
    *text = NULL;
    if (!profile || (uint64_t)source >= profile->sampling.sources.count)
        return ks_fail(KS_ERROR_ARGUMENT,
                       "There is no source %" PRId64
                       ". Give a row of the profile's table \"sources\".",
                       source);
    return agreed_text(profile, profile->sampling.sources.rows[source].path, text);
}

static ks_status add_file(ks_excerpts *excerpts, const char *file, int64_t *place) {
    *place = (int64_t)excerpts->texts.count;
    char *text;
    ks_status status = agreed_text(excerpts->profile, file, &text);
    if (status == KS_OK)
        status = ks_array_push(&excerpts->texts, text);
    if (status != KS_OK) {
        free(text);
        return status;
    }
    char *start = text;
    for (int64_t number = 1; status == KS_OK && *start; number++) {
        const int64_t key[] = {*place, number};
        status = ks_map_put(&excerpts->starts, key, sizeof key, start - text);
        start = strchr(start, '\n');
        *start++ = '\0';
    }
    return status == KS_OK ? ks_map_put(&excerpts->files, file, strlen(file), *place) : status;
}

ks_status ks_excerpts_line(ks_excerpts *excerpts, const char *file, int64_t number,
                           const char **text) {
    *text = "";
    int64_t place = ks_map_get(&excerpts->files, file, strlen(file));
    ks_status status = place == KS_NONE ? add_file(excerpts, file, &place) : KS_OK;
    if (status != KS_OK)
        return status;
    const int64_t key[] = {place, number};
    int64_t offset = ks_map_get(&excerpts->starts, key, sizeof key);
    if (offset != KS_NONE) {
        const char *start = excerpts->texts.items[place] + offset;
        *text = start + strspn(start, " \t");
    }
    return KS_OK;
}

void ks_excerpts_clear(ks_excerpts *excerpts) {
    for (size_t at = 0; at < excerpts->texts.count; at++)
        free(excerpts->texts.items[at]);
    free(excerpts->texts.items);
    ks_map_clear(&excerpts->files);
    ks_map_clear(&excerpts->starts);
}
