#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/display.h"
#include "profile/table.h"

enum {
    SIGNIFICANT_DIGITS = 4,
    MOST_SHARED_DIGITS = 9, /* beyond this, a column's numbers are too unlike to share decimals */
    OWN_DECIMALS = -1,
    LONGEST_LAST_RULE = 60, /* one long name must not fill a terminal with dashes */
    GAP = 2
};

typedef struct layout {
    size_t width;
    int decimals;
} layout;

typedef struct sheet {
    const ks_table *table;
    layout *columns;
    ks_text text, cell;
    size_t owed_spaces; /* written only when something follows, so no line ends in spaces */
} sheet;

static bool suits_fixed_point(double value) {
    return value == 0 || (fabs(value) >= 1e-4 && fabs(value) < 1e15);
}

static int whole_digits(double value) {
    return value == 0 ? 1 : (int)floor(log10(fabs(value))) + 1;
}

static int decimals_needed(double value) {
    int decimals = SIGNIFICANT_DIGITS - whole_digits(value);
    if (decimals <= 0)
        return 0;
    for (long digits = lround(value * pow(10, decimals)); decimals && digits % 10 == 0;
         digits /= 10)
        decimals--;
    return decimals;
}

static int shared_decimals(const ks_table *table, const ks_field *field) {
    int decimals = 0, digits = 1;
    for (size_t row = 0; row < table->count; row++) {
        double value = ks_table_cell(table, row, field).real;
        if (!suits_fixed_point(value))
            continue;
        int needed = decimals_needed(value), whole = whole_digits(value);
        decimals = needed > decimals ? needed : decimals;
        digits = whole > digits ? whole : digits;
    }
    return digits + decimals <= MOST_SHARED_DIGITS ? decimals : OWN_DECIMALS;
}

static const char *cell_text(const sheet *page, size_t row, size_t column,
                             char number[KS_NUMBER_SIZE]) {
    const ks_field *field = &page->table->schema->fields[column];
    ks_cell cell = ks_table_cell(page->table, row, field);
    int decimals = page->columns[column].decimals;
    if (field->type == KS_TEXT)
        return cell.text;
    /* In a caller's own columns, -1 may be a number like any other. */
    if (field->type == KS_INT ? cell.integer == KS_NONE && !page->table->own_schema
                              : isnan(cell.real))
        return "-";
    if (field->type == KS_INT)
        snprintf(number, KS_NUMBER_SIZE, "%" PRId64, cell.integer);
    else if (!suits_fixed_point(cell.real))
        ks_print_real(number, 'e', SIGNIFICANT_DIGITS - 1, cell.real);
    else
        ks_print_real(number, 'f', decimals == OWN_DECIMALS ? decimals_needed(cell.real) : decimals,
                      cell.real);
    return number;
}

/* Leaves the visible form of `source` in page->cell, and returns its width. */
static size_t prepare_cell(sheet *page, const char *source) {
    page->cell.bytes.count = 0;
    return ks_text_add_visible(&page->cell, source);
}

static void measure_column(sheet *page, size_t column) {
    const ks_field *field = &page->table->schema->fields[column];
    layout *found = &page->columns[column];
    found->decimals = field->type == KS_REAL ? shared_decimals(page->table, field) : 0;
    found->width = prepare_cell(page, field->name);
    for (size_t row = 0; row < page->table->count; row++) {
        char number[KS_NUMBER_SIZE];
        size_t width = prepare_cell(page, cell_text(page, row, column, number));
        found->width = width > found->width ? width : found->width;
    }
}

static void add_repeated(sheet *page, char character, size_t count) {
    while (count--)
        ks_text_add(&page->text, &character, 1);
}

static void add_cell(sheet *page, size_t column, const char *source) {
    size_t padding = page->columns[column].width - prepare_cell(page, source);
    bool to_the_left = page->table->schema->fields[column].type == KS_TEXT;
    page->owed_spaces =
        (column ? page->owed_spaces + GAP : 0) + (to_the_left ? (size_t)0 : padding);
    if (page->cell.bytes.count) {
        add_repeated(page, ' ', page->owed_spaces);
        ks_text_add(&page->text, page->cell.bytes.items, page->cell.bytes.count);
        page->owed_spaces = 0;
    }
    page->owed_spaces += to_the_left ? padding : 0;
}

static void add_lines(sheet *page) {
    const ks_schema *schema = page->table->schema;
    for (size_t column = 0; column < schema->field_count; column++)
        add_cell(page, column, schema->fields[column].name);
    add_repeated(page, '\n', 1);
    for (size_t column = 0; column < schema->field_count; column++) {
        add_repeated(page, ' ', column ? GAP : 0);
        size_t width = page->columns[column].width;
        bool is_open_ended =
            column + 1 == schema->field_count && schema->fields[column].type == KS_TEXT;
        add_repeated(page, '-',
                     is_open_ended && width > LONGEST_LAST_RULE ? LONGEST_LAST_RULE : width);
    }
    add_repeated(page, '\n', 1);
    for (size_t row = 0; row < page->table->count; row++) {
        char number[KS_NUMBER_SIZE];
        for (size_t column = 0; column < schema->field_count; column++)
            add_cell(page, column, cell_text(page, row, column, number));
        add_repeated(page, '\n', 1);
    }
}

ks_status ks_table_format(const ks_table *table, char **text) {
    if (!table || !text)
        return ks_fail(KS_ERROR_ARGUMENT, "Formatting needs a table, and a place for the text.");
    *text = NULL;
    sheet page = {.table = table, .columns = calloc(table->schema->field_count, sizeof(layout))};
    if (!page.columns)
        return ks_out_of_memory();
    for (size_t column = 0; column < table->schema->field_count; column++)
        measure_column(&page, column);
    add_lines(&page);
    page.text.failed |= page.cell.failed;
    free(page.cell.bytes.items);
    free(page.columns);
    return ks_text_finish(&page.text, text);
}
