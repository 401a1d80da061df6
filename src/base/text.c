#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *extend(ks_text *text, size_t size) {
    if (text->failed || ks_array_reserve(&text->bytes, text->bytes.count + size + 1) != KS_OK) {
        text->failed = true;
        return NULL;
    }
    char *start = text->bytes.items + text->bytes.count;
    text->bytes.count += size;
    start[size] = '\0';
    return start;
}

void ks_text_add(ks_text *text, const char *bytes, size_t size) {
    char *start = extend(text, size);
    if (start)
        memcpy(start, bytes, size);
}

void ks_text_vprintf(ks_text *text, const char *format, va_list arguments) {
    va_list trial;
    va_copy(trial, arguments);
    int size = vsnprintf(NULL, 0, format, trial);
    va_end(trial);
    text->failed |= size < 0;
    char *start = extend(text, (size_t)size);
    if (start)
        vsnprintf(start, (size_t)size + 1, format, arguments);
}

void ks_text_printf(ks_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ks_text_vprintf(text, format, arguments);
    va_end(arguments);
}

ks_status ks_text_finish(ks_text *text, char **result) {
    bool whole = extend(text, 0) != NULL;
    *result = whole ? text->bytes.items : NULL;
    if (!whole)
        free(text->bytes.items);
    *text = (ks_text){0};
    return whole ? KS_OK : ks_out_of_memory();
}

bool ks_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t ks_utf8_length(const char *text) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t at = 1; at < length; at++) {
        if ((bytes[at] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[at] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

const char *ks_utf8_skip(const char *text, size_t count) {
    for (; *text && count > 0; count--)
        text += ks_utf8_length(text) ? ks_utf8_length(text) : 1;
    return text;
}

const char *ks_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
