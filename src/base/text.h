/* Builds a string piece by piece. A failed allocation is remembered and reported at the end. */
#ifndef KS_BASE_TEXT_H
#define KS_BASE_TEXT_H

#include <stdarg.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"

typedef struct ks_text {
    KS_ARRAY(char) bytes;
    bool failed;
} ks_text;

void ks_text_add(ks_text *text, const char *bytes, size_t size);
void ks_text_printf(ks_text *text, const char *format, ...) KS_PRINTF(2);
void ks_text_vprintf(ks_text *text, const char *format, va_list arguments);

/* Hands the string to the caller, who frees it, and leaves `text` empty either way. */
ks_status ks_text_finish(ks_text *text, char **result);

/* Inline, as each launch tests several constant prefixes. */
static inline bool ks_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ks_ends_with(const char *text, const char *suffix);

/* The length in bytes of the valid UTF-8 character at the start of `text`, or 0. */
size_t ks_utf8_length(const char *text);

/* What follows the first `count` characters. A byte that is not UTF-8 counts as one. */
const char *ks_utf8_skip(const char *text, size_t count);

/* What follows a path's last slash. */
const char *ks_base_name(const char *path);

#endif
