/* A comparison of two profiles goes through these steps, a file each:
 *
 *     configs -> series -> renaming -> matching -> judging -> gate
 *
 * `functions` sets two call trees side by side, and `parts` two timelines. `diff` checks the
 * request and runs the steps.
 *
 * The first failure is kept in the job. After it every helper gives a harmless value, and no later
 * step runs. Each text of a job is kept once, so equal texts have equal addresses. */
#ifndef KS_ANALYSIS_DIFF_DIFF_H
#define KS_ANALYSIS_DIFF_DIFF_H

#include "base/text.h"
#include "kernelscope/diff.h"
#include "profile/profile.h"

#define KS_WHOLE_CALL "(whole call)"

typedef enum ks_diff_side {
    KS_OLD,
    KS_NEW,
    KS_SIDES
} ks_diff_side;

typedef struct ks_diff_overview_row {
    const char *metric, *unit;
    double margin;
    int64_t withheld;
    double old_total_ns, new_total_ns;
    const char *outcome, *reason;
} ks_diff_overview_row;

typedef struct ks_diff_row {
    const char *annotation, *config, *kernel;
    double old_value, new_value;
    int64_t old_count, new_count;
    double ratio, ci95_low, ci95_high;
    const char *verdict, *label;
} ks_diff_row;

typedef struct ks_function_change {
    const char *annotation, *config, *kernel, *call_path;
    double old_ns, new_ns;
} ks_function_change;

typedef struct ks_part_change {
    const char *kind, *name;
    double old_ns, new_ns;
} ks_part_change;

struct ks_diff {
    ks_table overview, functions, parts, remarks;
    KS_TABLE_OF(ks_diff_row) rows;
};

/* A profile, as the comparison reads it. */
typedef struct ks_diff_input {
    const ks_profile *profile;
    int64_t metric;
    const char *const *arguments;
    const ks_moments *spreads;
    /* By config. Those with the same arguments share an id, across both profiles. */
    int64_t *config_ids;
    const char **config_labels;
} ks_diff_input;

/* The values of one side that belong together. */
typedef struct ks_series {
    ks_diff_side side;
    const char *annotation, *config, *card;
    int64_t config_id;
    const char *kernel, *full_name, *shape, *code;
    int64_t identity;        /* what its kernel shares with its counterpart on the other side */
    size_t first, count;     /* among the job's values */
    ks_moments moments;      /* its count is KS_NONE unless the one value is a mean */
    int64_t group, position; /* for sorting */
} ks_series;

/* Neighbouring series, the old ones first. */
typedef struct ks_series_span {
    ks_series *items;
    size_t count;
} ks_series_span;

/* What one row compares. One side is empty for what was added or removed. */
typedef struct ks_series_pair {
    ks_series_span span;
    const char *kernel, *label;
} ks_series_pair;

typedef struct ks_diff_job {
    ks_status status;
    ks_diff_options options;
    ks_diff_input inputs[KS_SIDES];
    bool is_duration, by_region;
    ks_map texts;
    KS_ARRAY(double) values;
    KS_ARRAY(ks_series) series;
    KS_ARRAY(ks_series_pair) pairs;
    ks_diff_overview_row overview;
    ks_diff *result;
} ks_diff_job;

/* Keeps a failure, and says whether all is still well. */
bool ks_diff_check(ks_diff_job *job, ks_status status);

/* Zeroed room for the caller to free, or NULL once the job has failed. */
void *ks_diff_allocate(ks_diff_job *job, size_t count, size_t size);

/* As ks_map_number. */
int64_t ks_diff_number(ks_diff_job *job, ks_map *numbers, const void *key, size_t key_size);

/* The job's own copy of a text. ks_diff_finish takes one that was built, and empties it. */
const char *ks_diff_keep(ks_diff_job *job, const char *text);
const char *ks_diff_finish(ks_diff_job *job, ks_text *text);
const char *ks_diff_format(ks_diff_job *job, const char *format, ...) KS_PRINTF(2);

/* With the separator only between two texts that are not empty. */
const char *ks_diff_join(ks_diff_job *job, const char *left, const char *separator,
                         const char *right);

/* A piece of a file, made short and safe enough for a message. */
const char *ks_diff_quote(ks_diff_job *job, const char *text);

void ks_diff_note(ks_diff_job *job, const char *message);

/* A name without the digests and counters that a compiler put in it. */
const char *ks_diff_without_hashes(ks_diff_job *job, const char *name);

ks_series_span ks_series_side(ks_series_span span, ks_diff_side side);

typedef void ks_diff_step(ks_diff_job *job);
ks_diff_step ks_diff_read_configs, ks_diff_read_series, ks_diff_identify_kernels, ks_diff_match,
    ks_diff_judge, ks_diff_compare_functions, ks_diff_compare_parts, ks_diff_apply_gate;

#endif
