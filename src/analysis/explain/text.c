/* An explanation as text: each kernel's limit, and then its findings in the table's order. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/explain/explanation.h"
#include "analysis/explain/flaws.h"
#include "cubin/framework.h"
#include "kernelscope/explain.h"
#include "kernelscope/merge.h"

enum {
    MOST_KERNELS = 8,
    GAIN_COLUMNS = 25
};

static bool is(const char *text, const char *value) {
    return strcmp(text, value) == 0;
}

static void add_place(ks_text *text, const ks_finding *finding) {
    if (!*finding->file || finding->line == KS_NONE)
        return;
    char room[KS_FILE_LABEL_SIZE];
    ks_text_add_visible(text, ks_file_label(finding->file, room));
    ks_text_printf(text, ":%" PRId64 "  ", finding->line);
}

static const char *gain_in_words(ks_findings *found, const ks_finding *finding) {
    if (isnan(finding->speedup))
        return "Gain unknown";
    if (finding->speedup == 1)
        return is(finding->kind, KS_KIND_FLAW) ? "No gain yet" : "Leave it alone";
    ks_phrase low = ks_phrase_factor(finding->speedup_low);
    ks_phrase high = ks_phrase_factor(finding->speedup_high);
    return ks_findings_printf(found, "About %s (%.*s to %.*s)",
                              ks_phrase_factor(finding->speedup).text, (int)strlen(low.text) - 1,
                              low.text, (int)strlen(high.text) - 1, high.text);
}

static const char *next_step(ks_findings *found, const ks_finding *finding) {
    if (finding->speedup == 1 && is(finding->kind, KS_KIND_FLAW))
        return ks_findings_printf(found, "With that mended, the limit would still be %s.",
                                  finding->next_limit);
    return finding->speedup > 1 ? ks_findings_printf(found, "%s After that, the limit is %s.",
                                                     finding->advice, finding->next_limit)
                                : finding->advice;
}

static bool is_numbered(const ks_finding *finding) {
    return is(finding->kind, KS_KIND_FLAW) || !isnan(finding->speedup);
}

void ks_word_gains(ks_findings *found, size_t first) {
    ks_table *table = &found->list.table;
    for (ks_finding *own = found->list.rows + first; own < found->list.rows + table->count; own++)
        if (is_numbered(own) &&
            ks_findings_check(found,
                              ks_table_set_text(table, &own->gain, gain_in_words(found, own))))
            ks_findings_check(found,
                              ks_table_set_text(table, &own->next_step, next_step(found, own)));
}

static void add_finding(ks_text *text, const ks_finding *finding, int number) {
    ks_text_printf(text, "%d. %-*s  ", number, GAIN_COLUMNS, finding->gain);
    add_place(text, finding);
    ks_text_add_part(text, "", finding->evidence, "\n");
    ks_text_add_part(text, "   ", finding->next_step, "");
    ks_text_printf(text, "\n");
}

static void add_sentences(ks_text *text, const char *before, const ks_finding *finding) {
    ks_text_add_part(text, before, finding->evidence, "");
    ks_text_add_part(text, " ", finding->advice, "");
    ks_text_printf(text, "\n");
}

/* What a kernel's text begins and ends with. */
typedef struct section {
    const ks_finding *heading, *unseen;
} section;

static bool is_under(const ks_finding *heading, const ks_finding *own) {
    return own->scope == heading->scope && own->subject == heading->subject;
}

static void add_section(ks_text *text, const ks_table *table, const ks_finding *heading) {
    ks_text_add_part(text, "", heading->annotation, *heading->config ? " " : ": ");
    ks_text_add_part(text, "(", heading->config, "): ");
    ks_text_add_part(text, "", heading->kernel, "  ");
    add_place(text, heading);
    ks_text_add_part(text, "", heading->evidence, "\n");
    const ks_finding *rows = table->rows;
    int count = 0;
    for (const ks_finding *own = rows; own < rows + table->count; own++)
        if (is_under(heading, own) && is_numbered(own))
            add_finding(text, own, ++count);
    if (count == 0)
        ks_text_printf(text, "No flaw shows in what was measured.\n");
    for (const ks_finding *own = rows; own < rows + table->count; own++)
        if (is_under(heading, own) && is(own->kind, KS_KIND_NOTE) && !is_numbered(own) &&
            !is(own->rule, "unseen"))
            add_sentences(text, "", own);
}

/* Kernels are numbered from 0, and each has a heading. */
static size_t find_sections(const ks_table *table, section *sections) {
    const ks_finding *rows = table->rows;
    size_t count = 0;
    for (const ks_finding *own = rows; own < rows + table->count; own++) {
        if (is(own->rule, "kernel-time") && is(own->scope, "kernel")) {
            sections[own->subject].heading = own;
            count++;
        } else if (is(own->rule, "unseen") && is(own->scope, "kernel")) {
            sections[own->subject].unseen = own;
        }
    }
    return count;
}

static int by_time(const void *left, const void *right) {
    const ks_finding *a = ((const section *)left)->heading, *b = ((const section *)right)->heading;
    double first = fmax(a->time_ns, 0), second = fmax(b->time_ns, 0);
    return first != second ? (first < second) - (first > second) : (a > b) - (a < b);
}

/* Where only the main kernels got counters, the others would bury them in what is unknown. */
static size_t count_shown(const section *sections, size_t count) {
    size_t shown = count;
    while (shown > 0 && !*sections[shown - 1].heading->bottleneck)
        shown--;
    shown = shown > 0 ? shown : count;
    return shown < MOST_KERNELS ? shown : MOST_KERNELS;
}

static void add_sections(ks_text *text, const ks_table *table, const section *sections,
                         size_t count) {
    const ks_finding *first = sections->unseen;
    bool is_shared = count > 1;
    for (size_t at = 0; is_shared && at < count; at++) {
        const ks_finding *own = sections[at].unseen;
        is_shared = own && own->evidence == first->evidence && own->advice == first->advice;
    }
    for (size_t at = 0; at < count; at++) {
        ks_text_printf(text, "%s", at ? "\n" : "");
        add_section(text, table, sections[at].heading);
        if (sections[at].unseen && !is_shared)
            add_sentences(text, "", sections[at].unseen);
    }
    if (is_shared)
        add_sentences(text, "\nFor each of these: ", first);
}

ks_status ks_explanation_format(const ks_table *findings, char **text) {
    if (!findings || findings->schema != &ks_findings_schema || !text)
        return ks_fail(KS_ERROR_ARGUMENT,
                       "Give a table from ks_profile_explain, and a place for the text.");
    section *sections = calloc(findings->count + 1, sizeof *sections);
    if (!sections)
        return ks_out_of_memory();
    size_t count = find_sections(findings, sections);
    qsort(sections, count, sizeof *sections, by_time);
    ks_text written = {0};
    size_t shown = count_shown(sections, count);
    add_sections(&written, findings, sections, shown);
    free(sections);
    if (count > shown)
        ks_text_printf(&written, "\nKernels with less time are in findings(): %zu more.\n",
                       count - shown);
    const ks_finding *rows = findings->rows;
    /* An explanation has the true times in any case. */
    for (size_t at = 0, warnings = 0; at < findings->count; at++)
        if (is(rows[at].kind, KS_KIND_WARNING) && !is(rows[at].rule, KS_WARNING_TIMES_APART))
            add_sentences(&written, warnings++ ? "Warning: " : "\nWarning: ", &rows[at]);
    return ks_text_finish(&written, text);
}
