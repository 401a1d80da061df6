#include "base/display.h"

#include <float.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    LONGEST_QUOTE = 60
};

static locale_t neutral;

static void make_neutral_locale(void) {
    /* Only the character widths come from C.UTF-8. Where it is missing, each counts as 1. */
    neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!neutral)
        neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* Affects this thread only. Returns the locale to go back to. */
static locale_t use_neutral_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_neutral_locale);
    return uselocale(neutral);
}

static uint32_t code_point(const char *character, size_t length) {
    uint32_t code = (unsigned char)character[0] & (length == 1 ? 0x7fU : 0x7fU >> length);
    for (size_t at = 1; at < length; at++)
        code = code << 6 | ((unsigned char)character[at] & 0x3fU);
    return code;
}

static bool is_control(uint32_t code) {
    bool breaks_or_reorders_a_line =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || breaks_or_reorders_a_line;
}

static size_t add_escape(ks_text *text, uint32_t code) {
    static const char letters[] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
    char escape[16];
    if (code < sizeof letters && letters[code])
        snprintf(escape, sizeof escape, "\\%c", letters[code]);
    else
        snprintf(escape, sizeof escape, code <= 0xff ? "\\x%02x" : "\\u%04x", code);
    ks_text_add(text, escape, strlen(escape));
    return strlen(escape);
}

size_t ks_text_add_visible(ks_text *text, const char *source) {
    locale_t previous = use_neutral_locale();
    size_t width = 0;
    while (*source) {
        size_t length = ks_utf8_length(source);
        uint32_t code = length ? code_point(source, length) : (unsigned char)*source;
        if (!length || is_control(code)) {
            width += add_escape(text, code);
        } else {
            int columns = wcwidth((wchar_t)code);
            width += columns < 0 ? 1 : (size_t)columns;
            ks_text_add(text, source, length);
        }
        source += length ? length : 1;
    }
    uselocale(previous);
    return width;
}

void ks_text_add_part(ks_text *text, const char *before, const char *part, const char *after) {
    if (!*part)
        return;
    ks_text_printf(text, "%s", before);
    ks_text_add_visible(text, part);
    ks_text_printf(text, "%s", after);
}

void ks_text_add_quoted(ks_text *text, const char *source) {
    const char *rest = ks_utf8_skip(source, LONGEST_QUOTE);
    char start[4 * LONGEST_QUOTE + 1];
    snprintf(start, sizeof start, "%.*s", (int)(rest - source), source);
    ks_text_printf(text, "'");
    ks_text_add_visible(text, start);
    ks_text_printf(text, "%s'", *rest ? "..." : "");
}

void ks_text_add_shortened(ks_text *text, const char *name, size_t most) {
    if (*ks_utf8_skip(name, most)) {
        size_t tail = most / 5;
        const char *cut = ks_utf8_skip(name, most - tail - strlen("..."));
        ks_text_printf(text, "%.*s...", (int)(cut - name), name);
        for (const char *end = ks_utf8_skip(name, tail); *end; end = ks_utf8_skip(end, 1))
            name = ks_utf8_skip(name, 1);
    }
    ks_text_printf(text, "%s", name);
}

void ks_print_real(char number[KS_NUMBER_SIZE], char style, int precision, double value) {
    locale_t previous = use_neutral_locale();
    const char *format = style == 'e' ? "%.*e" : style == 'f' ? "%.*f" : "%.*g";
    snprintf(number, KS_NUMBER_SIZE, format, precision, value);
    uselocale(previous);
}

void ks_print_exact(char number[KS_NUMBER_SIZE], double value) {
    locale_t previous = use_neutral_locale();
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(number, KS_NUMBER_SIZE, "%.*g", digits, value);
        if (strtod(number, NULL) == value)
            break;
    }
    uselocale(previous);
}
