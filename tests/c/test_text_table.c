#include <math.h>

#include "profile/profile.h"
#include "support/check.h"

static void assert_laid_out(const ks_column *columns, size_t column_count, size_t row_count,
                            const char *expected) {
    ks_table *table;
    char *text;
    assert_ok(ks_table_from_columns(columns, column_count, row_count, &table));
    assert_ok(ks_table_format(table, &text));
    assert_string_equal(text, expected);
    ks_string_free(text);
    ks_table_free(table);
}

static void texts_go_left_and_numbers_right(void **unused) {
    (void)unused;
    const ks_column columns[] = {
        {"Kernel", KS_TEXT, (const char *const[]){"add", "a_long_name", ""}},
        {"N", KS_INT, (const int64_t[]){-1, 1024, 7}},
        {"Time", KS_REAL, (const double[]){1.5, 250.12345, NAN}},
        {"Note", KS_TEXT, (const char *const[]){"", "slow", ""}},
    };
    assert_laid_out(columns, KS_COUNT(columns), 3,
                    "Kernel          N   Time  Note\n"
                    "-----------  ----  -----  ----\n"
                    "add            -1    1.5\n"
                    "a_long_name  1024  250.1  slow\n"
                    "                7      -\n");
}

static void unlike_numbers_keep_their_own_digits(void **unused) {
    (void)unused;
    const ks_column column = {"x", KS_REAL,
                              (const double[]){2131968, 0.0123456, 1e-9, 3e20, -INFINITY, 0}};
    assert_laid_out(&column, 1, 6,
                    "        x\n---------\n  2131968\n  0.01235\n1.000e-09\n3.000e+20\n"
                    "     -inf\n        0\n");
}

static void wide_and_control_characters_keep_columns_aligned(void **unused) {
    (void)unused;
    const ks_column columns[] = {
        {"a\tb", KS_TEXT,
         (const char *const[]){"\u884c\u5217", "e\u0301", "\x1b[2J\n", "\xff\xc2\x9b"}},
        {"n", KS_INT, (const int64_t[]){1, 2, 3, 4}},
    };
    assert_laid_out(columns, KS_COUNT(columns), 4,
                    "a\\tb       n\n"
                    "---------  -\n"
                    "\u884c\u5217       1\n"
                    "e\u0301          2\n"
                    "\\x1b[2J\\n  3\n"
                    "\\xff\\x9b   4\n");
}

#define SIX_TIMES(text) text text text text text text

static void a_long_last_text_is_whole_and_its_rule_is_short(void **unused) {
    (void)unused;
    const ks_column column = {"k", KS_TEXT, (const char *const[]){SIX_TIMES("a_long_template")}};
    assert_laid_out(&column, 1, 1,
                    "k\n" SIX_TIMES("----------") "\n" SIX_TIMES("a_long_template") "\n");
}

static ks_status format_warnings(void *profile) {
    char *text;
    ks_status status = ks_table_format(ks_profile_table(profile, "warnings"), &text);
    if (status == KS_OK)
        assert_string_equal(text, "region  kind  message\n"
                                  "------  ----  -------\n"
                                  "     -  heat  Hot.\n");
    ks_string_free(text);
    return status;
}

static void every_allocation_may_fail(void **unused) {
    (void)unused;
    ks_profile *profile;
    assert_ok(ks_profile_new(&profile));
    assert_ok(ks_profile_warn(profile, KS_NONE, "heat", "Hot."));
    fail_each_allocation(format_warnings, profile);
    ks_profile_free(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_go_left_and_numbers_right),
        cmocka_unit_test(a_long_last_text_is_whole_and_its_rule_is_short),
        cmocka_unit_test(unlike_numbers_keep_their_own_digits),
        cmocka_unit_test(wide_and_control_characters_keep_columns_aligned),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
