/* Text for people to read, which is the same whatever locale the program has chosen. */
#ifndef KS_BASE_DISPLAY_H
#define KS_BASE_DISPLAY_H

#include "base/text.h"

enum {
    KS_NUMBER_SIZE = 48
};

/* Appends `source` with control characters and invalid UTF-8 spelt out, so that it can't steer a
 * terminal. Returns the number of terminal columns that it takes. */
size_t ks_text_add_visible(ks_text *text, const char *source);

/* The same between two texts of ours. An empty part adds none of the three. */
void ks_text_add_part(ks_text *text, const char *before, const char *part, const char *after);

/* The same in quotes, and short enough for a message. */
void ks_text_add_quoted(ks_text *text, const char *source);

/* Appends a name as it is, or only its two ends if it has over `most` characters. */
void ks_text_add_shortened(ks_text *text, const char *name, size_t most);

/* Prints `value` with a decimal point. `style` is printf's 'e', 'f' or 'g'. */
void ks_print_real(char number[KS_NUMBER_SIZE], char style, int precision, double value);

/* Prints a finite `value` with no more digits than it takes to read back exactly. */
void ks_print_exact(char number[KS_NUMBER_SIZE], double value);

#endif
