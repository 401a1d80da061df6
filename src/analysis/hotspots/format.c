/* The call trees as text to read. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/findings.h"
#include "analysis/hotspots/grid.h"
#include "analysis/hotspots/rows.h"
#include "base/display.h"
#include "cubin/framework.h"
#include "frameworks/functors.h"
#include "kernelscope/hotspots.h"

static const double smallest_percent = 0.5; /* of its kernel, for a function or a line to show */

static const double notable_blame = 5; /* points between a function's share and its blame */

/* Below these shares of its region, a kernel with nothing inside to show gets only one line. */
static const double minor_kernel = 0.01, minor_library_kernel = 0.1;

enum {
    MOST_LINES = 5,
    LONGEST_BRIEF_NAME = 72,
    LONGEST_FULL_NAME = 200,
    CELL_SIZE = 256
};

typedef struct printer {
    ks_text text;
    int64_t region;
    size_t most, count; /* of kernels */
    ks_grid brief;      /* the run of one-line kernels at hand */
} printer;

typedef struct cell {
    char text[CELL_SIZE];
} cell;

static ks_phrase tenths(double value) {
    return ks_phrase_real('f', 1, value, "");
}

static cell position(const char *file, int64_t line) {
    cell result;
    char room[KS_FILE_LABEL_SIZE];
    const char *name = ks_file_label(file, room);
    if (*name && line > 0)
        snprintf(result.text, CELL_SIZE, "%.200s:%" PRId64, name, line);
    else
        snprintf(result.text, CELL_SIZE, "%.200s", name);
    return result;
}

/* One long name would widen a whole list of one-line kernels. */
static void add_name(ks_grid *grid, const ks_analysis *analysis, bool is_brief) {
    const ks_listing *listing = &analysis->listing;
    ks_text name = {0};
    ks_text_add_shortened(&name, analysis->label, is_brief ? LONGEST_BRIEF_NAME : SIZE_MAX);
    ks_text_add_functor(&name, listing->profile->kernels.rows[listing->kernel->kernel].full_name);
    char *whole;
    grid->cells.failed |= ks_text_finish(&name, &whole) != KS_OK;
    ks_grid_add(grid, "%s", whole ? whole : "");
    free(whole);
}

/* Only a one-line kernel has a remark. */
static void add_title(ks_grid *grid, const ks_analysis *analysis, const char *remark) {
    const ks_sampled_kernel *kernel = analysis->listing.kernel;
    const ks_node *root = &analysis->tree.nodes.items[0];
    cell launches = {""};
    if (kernel->passes > 0 && kernel->launches > kernel->passes)
        snprintf(launches.text, CELL_SIZE, " each, %.0f launches",
                 ceil((double)kernel->launches / (double)kernel->passes));
    add_name(grid, analysis, *remark != '\0');
    if (*kernel->library)
        ks_grid_add(grid, "(library: %s)", kernel->library);
    else
        ks_grid_add(grid, "%s", position(root->file, root->line).text);
    ks_grid_add(grid, "%s%s%s%s%s%s", isnan(kernel->duration_ns) ? "time " : "",
                ks_phrase_duration(kernel->duration_ns, KS_DURATION_ROUGH).text, launches.text,
                strcmp(kernel->timing, KS_TIMING_SAMPLED) == 0 ? " (while sampled)" : "",
                *remark ? ", " : "", remark);
}

static void add_share(ks_grid *grid, const ks_function_row *row, const char *stall) {
    cell share;
    snprintf(share.text, CELL_SIZE, "%s%.48s%%", row->estimated ? "~" : "",
             tenths(row->total_pct).text);
    ks_grid_add(grid, "%*s  %s%s", 5 + 2 * (int)row->depth, share.text, row->function,
                row->builtin ? " (built-in)" : "");
    ks_grid_add(grid, "%s", position(row->file, row->line).text);
    if (fabs(row->blamed_pct - row->total_pct) >= notable_blame)
        ks_grid_add(grid, "%s%sblamed for %s%%", stall, *stall ? "; " : "",
                    tenths(row->blamed_pct).text);
    else
        ks_grid_add(grid, "%s", stall);
}

static bool is_shown(const ks_function_row *row) {
    return row->total_pct >= smallest_percent || row->blamed_pct >= notable_blame;
}

static void add_tree(ks_grid *grid, const ks_analysis *analysis, const ks_table *functions) {
    const ks_function_row *rows = functions->rows;
    for (size_t at = 1; at < functions->count; at++) {
        const ks_function_row *row = &rows[at];
        bool repeats = row->depth > 1 && row->top_stall == rows[row->parent].top_stall;
        if (is_shown(row))
            add_share(grid, row, repeats ? "" : row->top_stall);
    }
    const ks_cost *own = &analysis->tree.nodes.items[0].own;
    ks_function_row self = {.function = "(its own code)",
                            .file = "",
                            .total_pct = rows[0].self_pct,
                            .blamed_pct = ks_blamed_percent(&analysis->listing, own->blamed),
                            .depth = 1};
    if (is_shown(&self))
        add_share(grid, &self, ks_stall_words(ks_cost_top_stall(own)));
}

static void add_hottest_lines(ks_text *text, const ks_table *lines) {
    const ks_line_row *rows = lines->rows;
    ks_grid grid = {0};
    for (size_t at = 0; at < lines->count && at < MOST_LINES; at++) {
        if (rows[at].line <= 0 || !(rows[at].self_pct >= smallest_percent))
            continue;
        ks_grid_add(&grid, "%8s%%  %s", tenths(rows[at].self_pct).text,
                    position(rows[at].file, rows[at].line).text);
        ks_grid_add(&grid, "%s", rows[at].top_stall);
        ks_grid_add(&grid, "%s", rows[at].source);
    }
    if (grid.count)
        ks_text_printf(text, "\n  Hottest lines\n");
    ks_grid_finish(&grid, text);
}

/* A wait on the line that caused it says no more than the hottest lines do. */
static void add_waits(ks_text *text, const ks_analysis *analysis) {
    ks_table waits = {.schema = &ks_wait_rows_schema};
    ks_grid grid = {0};
    text->failed |= ks_add_wait_rows(analysis, &waits) != KS_OK;
    const ks_wait_row *rows = waits.rows;
    for (size_t at = 0, shown = 0; at < waits.count && shown < MOST_LINES; at++) {
        const ks_wait_row *row = &rows[at];
        bool is_one_line = row->file == row->waiting_file && row->line == row->waiting_line;
        if (is_one_line || row->line <= 0 || !(row->blamed_pct >= smallest_percent))
            continue;
        shown++;
        ks_grid_add(&grid, "%8s%%  %s", tenths(row->blamed_pct).text,
                    position(row->file, row->line).text);
        ks_grid_add(&grid, "%s", row->stall);
        ks_grid_add(&grid, "%s", row->source);
        ks_grid_add(&grid, "%9s  %s", "met at",
                    *row->waiting_file ? position(row->waiting_file, row->waiting_line).text
                                       : row->waiting_function);
        ks_grid_add(&grid, "%s", "");
        ks_grid_add(&grid, "%s", row->waiting_source);
    }
    if (grid.count)
        ks_text_printf(text, "\n  Lines that others wait for\n");
    ks_grid_finish(&grid, text);
    ks_table_clear(&waits);
}

static void add_flaws(ks_text *text, const ks_analysis *analysis, const ks_table *lines) {
    ks_findings found = {0};
    ks_grid grid = {0};
    const ks_facts facts = {analysis->listing.profile, .analysis = analysis, .lines = lines};
    text->failed |= ks_findings_apply(&found, KS_SCOPE_LINES, &facts) != KS_OK;
    for (size_t row = 0; row < found.list.count; row++) {
        const ks_finding *flaw = &found.list.rows[row];
        if (strcmp(flaw->kind, KS_KIND_RESULT) == 0)
            continue;
        ks_grid_add(&grid, "    %s",
                    *flaw->file ? position(flaw->file, flaw->line).text : flaw->function);
        ks_grid_add(&grid, "%s%s%s", flaw->evidence, *flaw->advice ? " " : "", flaw->advice);
        ks_grid_add(&grid, "%s", flaw->source);
    }
    if (grid.count)
        ks_text_printf(text, "\n  Wasteful lines\n");
    ks_grid_finish(&grid, text);
    ks_findings_clear(&found);
}

/* A template's instances share a name, and so do a kernel's launches on several GPUs. */
static void tell_from_namesakes(ks_text *text, const ks_listing *listing) {
    const ks_profile *profile = listing->profile;
    const ks_sampled_kernel *own = listing->kernel;
    const char *full_name = profile->kernels.rows[own->kernel].full_name;
    bool by_name = false, by_device = false;
    for (size_t row = 0; row < profile->sampling.sampled_kernels.count; row++) {
        const ks_sampled_kernel *other = &profile->sampling.sampled_kernels.rows[row];
        /* Equal texts of one table have equal addresses. */
        if (other->region == own->region && other->name == own->name) {
            by_name |= profile->kernels.rows[other->kernel].full_name != full_name;
            by_device |= other->device != own->device;
        }
    }
    if (by_name) {
        ks_text name = {0};
        char *shortened;
        ks_text_add_shortened(&name, full_name, LONGEST_FULL_NAME);
        text->failed |= ks_text_finish(&name, &shortened) != KS_OK;
        ks_text_add_part(text, "  In full: ", shortened ? shortened : "", "\n");
        free(shortened);
    }
    if (by_device) {
        const ks_device *device = &profile->devices.rows[own->device];
        const ks_process *process = &profile->processes.rows[device->process];
        bool has_rank = process->rank != KS_NONE;
        ks_text_printf(text, "  On GPU %" PRId64 " of %s %" PRId64 ".\n", device->ordinal,
                       has_rank ? "rank" : "process", has_rank ? process->rank : process->pid);
    }
}

static void add_footer(ks_text *text, const ks_analysis *analysis) {
    const ks_listing *listing = &analysis->listing;
    const ks_sampled_kernel *kernel = listing->kernel;
    double samples = listing->total.raw_samples;
    if (samples > 0)
        ks_text_printf(text,
                       "\n  %.0f samples from %" PRId64 " launch%s, %" PRId64
                       " dropped. Shares are of warp time, +/- %s points.\n",
                       samples, kernel->sampled_launches, kernel->sampled_launches == 1 ? "" : "es",
                       kernel->dropped,
                       tenths(ceil(10 * ks_listing_uncertainty(listing, samples / 2)) / 10).text);
    tell_from_namesakes(text, listing);
    ks_text notes = {0};
    char *rest = NULL;
    ks_add_notes(analysis, &notes);
    text->failed |= notes.failed;
    for (char *note = notes.bytes.count ? strtok_r(notes.bytes.items, "\n", &rest) : NULL; note;
         note = strtok_r(NULL, "\n", &rest)) {
        ks_text_printf(text, "  ");
        ks_text_add_visible(text, note);
        ks_text_printf(text, "\n");
    }
    free(notes.bytes.items);
}

static void add_heading(printer *print, const ks_listing *listing, bool is_brief) {
    bool is_first = print->text.bytes.count == 0 && print->brief.count == 0;
    bool is_new = is_first || print->region != listing->kernel->region;
    if (!is_first && (is_new || !is_brief || print->brief.count == 0)) {
        ks_grid_finish(&print->brief, &print->text);
        ks_text_printf(&print->text, "\n");
    }
    const char *config, *annotation;
    ks_region_labels(listing, &config, &annotation);
    if (is_new && (*config || *annotation)) {
        ks_text_printf(&print->text, "[");
        ks_text_add_visible(&print->text, annotation);
        ks_text_printf(&print->text, "%s", *config && *annotation ? ": " : "");
        ks_text_add_visible(&print->text, config);
        ks_text_printf(&print->text, "]\n");
    }
    print->region = listing->kernel->region;
}

static ks_status add_in_full(ks_text *text, const ks_analysis *analysis) {
    ks_grid grid = {0};
    ks_table functions = {.schema = &ks_function_rows_schema};
    ks_table lines = {.schema = &ks_line_rows_schema};
    ks_status status = ks_add_function_and_builtin_rows(analysis, &functions);
    if (status == KS_OK) {
        add_title(&grid, analysis, "");
        add_tree(&grid, analysis, &functions);
        status = ks_add_line_rows(analysis, &lines);
    }
    ks_grid_finish(&grid, text);
    add_hottest_lines(text, &lines);
    add_waits(text, analysis);
    add_flaws(text, analysis, &lines);
    add_footer(text, analysis);
    ks_table_clear(&functions);
    ks_table_clear(&lines);
    return status;
}

static ks_status add_kernel(const ks_analysis *analysis, void *result) {
    printer *print = result;
    if (++print->count > print->most)
        return KS_OK;
    const ks_listing *listing = &analysis->listing;
    bool is_brief = *listing->kernel->library
                        ? analysis->region_share < minor_library_kernel
                        : analysis->region_share < minor_kernel && analysis->tree.nodes.count == 1;
    add_heading(print, listing, is_brief);
    if (!is_brief)
        return add_in_full(&print->text, analysis);
    const char *stall = ks_stall_words(ks_cost_top_stall(&listing->total));
    add_title(&print->brief, analysis, *stall ? stall : "no samples");
    return KS_OK;
}

ks_status ks_hotspots_format_top(const ks_profile *profile, size_t most, char **text) {
    printer print = {.most = most ? most : SIZE_MAX};
    ks_status status = ks_hotspots_walk(profile, add_kernel, &print);
    ks_grid_finish(&print.brief, &print.text);
    size_t rest = print.count > print.most ? print.count - print.most : 0;
    if (rest)
        ks_text_printf(&print.text, "and %s more sampled kernel%s\n", ks_phrase_count(rest).text,
                       rest == 1 ? "" : "s");
    return ks_hotspots_hand_over(status, &print.text, text);
}

ks_status ks_hotspots_format(const ks_profile *profile, char **text) {
    return ks_hotspots_format_top(profile, 0, text);
}
