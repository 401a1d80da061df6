#include <math.h>
#include <stdlib.h>

#include "analysis/hotspots/rows.h"
#include "kernelscope/hotspots.h"

/* From these percentages on, a note is worth the reader's time. */
enum {
    MUCH_WAITING = 33,
    MUCH_QUEUEING = 15,
    MANY_DROPPED = 5,
    MUCH_ESTIMATED = 1,
    WIDE_INTERVAL = 2
};

typedef struct kernel_row {
    int64_t sampled_kernel;
    const char *config, *annotation, *kernel, *file;
    int64_t line;
    const char *library;
    double duration_ns;
    const char *timing;
    double launches_per_call;
    int64_t sampled_launches, samples, dropped_samples;
    double period_cycles, uncertainty_pct, waiting_pct;
    const char *top_stall, *stall_reason, *notes, *full_name;
    int64_t device, rank;
} kernel_row;

static const ks_field fields[] = {
    KS_FIELD(kernel_row, sampled_kernel),
    KS_FIELD(kernel_row, config),
    KS_FIELD(kernel_row, annotation),
    KS_FIELD(kernel_row, kernel),
    KS_FIELD(kernel_row, file),
    KS_FIELD(kernel_row, line),
    KS_FIELD(kernel_row, library),
    KS_FIELD(kernel_row, duration_ns),
    KS_FIELD(kernel_row, timing),
    KS_FIELD(kernel_row, launches_per_call),
    KS_FIELD(kernel_row, sampled_launches),
    KS_FIELD(kernel_row, samples),
    KS_FIELD(kernel_row, dropped_samples),
    KS_FIELD(kernel_row, period_cycles),
    KS_FIELD(kernel_row, uncertainty_pct),
    KS_FIELD(kernel_row, waiting_pct),
    KS_FIELD(kernel_row, top_stall),
    KS_FIELD(kernel_row, stall_reason),
    KS_FIELD(kernel_row, notes),
    KS_FIELD(kernel_row, full_name),
    KS_FIELD(kernel_row, device),
    KS_FIELD(kernel_row, rank),
};
static const ks_schema schema = KS_SCHEMA(kernels, kernel_row, fields);

static double waiting_percent(const ks_listing *listing) {
    const double *samples = listing->total.samples;
    return ks_listing_percent(listing, samples[KS_STALL_BARRIER] + samples[KS_STALL_SLEEPING] +
                                           samples[KS_STALL_WARPGROUP_ARRIVE]);
}

static double estimated_percent(const ks_analysis *analysis) {
    double samples = 0;
    for (size_t at = 0; at < analysis->tree.nodes.count; at++)
        if (analysis->tree.nodes.items[at].estimated)
            samples += analysis->tree.nodes.items[at].self;
    return ks_listing_percent(&analysis->listing, samples);
}

void ks_add_notes(const ks_analysis *analysis, ks_text *notes) {
    const ks_listing *listing = &analysis->listing;
    const ks_sampled_kernel *kernel = listing->kernel;
    double samples = listing->total.raw_samples, dropped = (double)kernel->dropped;
    if (*kernel->problem)
        ks_text_printf(notes, "%s\n", kernel->problem);
    if (*kernel->hint)
        ks_text_printf(notes, "%s\n", kernel->hint);
    if (waiting_percent(listing) >= MUCH_WAITING)
        ks_text_printf(notes,
                       "Warps spend %.0f%% of their time waiting for each other. Shares are of "
                       "warp time, so the code that they wait for takes more of the elapsed time "
                       "than it shows.\n",
                       waiting_percent(listing));
    double queueing = ks_listing_percent(listing, listing->total.samples[KS_STALL_NOT_SELECTED]);
    if (queueing >= MUCH_QUEUEING)
        ks_text_printf(notes,
                       "Warps spend %.0f%% of their time ready, but waiting for each other's turns "
                       "to issue. Turns are uneven, so shares of warp time can differ from shares "
                       "of elapsed time.\n",
                       queueing);
    if (estimated_percent(analysis) >= MUCH_ESTIMATED)
        ks_text_printf(notes, "Shares marked ~ are estimates: a function that is not inlined was "
                              "split among its callers by how often each called it. Their sum is "
                              "measured. Inline the function to measure each.\n");
    if (dropped > 0 && 100 * dropped / (samples + dropped) >= MANY_DROPPED)
        ks_text_printf(notes,
                       "The GPU dropped %.0f%% of the samples, which can bias the shares. Allow "
                       "more repeats, so that the period can be lengthened.\n",
                       100 * dropped / (samples + dropped));
    if (ks_listing_uncertainty(listing, samples / 2) >= WIDE_INTERVAL)
        ks_text_printf(notes, "There are few samples. Allow more repeats, or give the kernel more "
                              "work.\n");
}

void ks_region_labels(const ks_listing *listing, const char **config, const char **annotation) {
    *config = *annotation = "";
    if (listing->kernel->region == KS_NONE)
        return;
    const ks_region *region = &listing->profile->regions.rows[listing->kernel->region];
    *annotation = region->annotation;
    if (region->config != KS_NONE)
        *config = listing->profile->configs.rows[region->config].label;
}

static ks_status add_row(const ks_analysis *analysis, void *table) {
    const ks_listing *listing = &analysis->listing;
    const ks_sampled_kernel *kernel = listing->kernel;
    ks_text text = {0};
    char *notes;
    ks_add_notes(analysis, &text);
    text.bytes.count -= text.bytes.count > 0;
    ks_status status = ks_text_finish(&text, &notes);
    if (status != KS_OK)
        return status;
    const ks_device *device = &listing->profile->devices.rows[kernel->device];
    kernel_row row = {
        .sampled_kernel = listing->id,
        .kernel = kernel->name,
        .file = analysis->tree.nodes.items[0].file,
        .line = analysis->tree.nodes.items[0].line,
        .library = kernel->library,
        .duration_ns = kernel->duration_ns,
        .timing = kernel->timing,
        .launches_per_call =
            kernel->passes > 0 ? (double)kernel->launches / (double)kernel->passes : NAN,
        .sampled_launches = kernel->sampled_launches,
        .samples = llround(listing->total.raw_samples),
        .dropped_samples = kernel->dropped,
        .period_cycles = listing->mean_cycles,
        .uncertainty_pct = ks_listing_uncertainty(listing, listing->total.raw_samples / 2),
        .waiting_pct = waiting_percent(listing),
        .top_stall = ks_stall_words(ks_cost_top_stall(&listing->total)),
        .stall_reason = ks_stall_name(ks_cost_top_stall(&listing->total)),
        .notes = notes,
        .full_name = listing->profile->kernels.rows[kernel->kernel].full_name,
        .device = device->ordinal,
        .rank = listing->profile->processes.rows[device->process].rank,
    };
    ks_region_labels(listing, &row.config, &row.annotation);
    status = ks_table_push(table, &row);
    free(notes);
    return status;
}

ks_status ks_hotspots_kernels(const ks_profile *profile, ks_table **table) {
    return ks_hotspots_tabulate(profile, &schema, add_row, table);
}
