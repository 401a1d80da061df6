#include "kernelscope/merge.h"

#include <stdlib.h>
#include <string.h>

#include "profile/merge.h"
#include "profile/method.h"

enum {
    FEW_ROWS = 32 /* searching a table for this many is cheaper than indexing it */
};

/* The tables whose equal rows are one thing, and the column that decides it, or NULL for all. */
static const struct identity {
    const char *table, *column;
} identities[] = {
    {"settings", "key"}, {"processes", NULL}, {"devices", NULL},  {"parameters", NULL},
    {"kernels", NULL},   {"metrics", "name"}, {"warnings", NULL}, {"sources", NULL},
};

/* What a profile of hotspots brings to one of counters, beside the tables of samples. */
static const char *const beside_samples[] = {"processes", "devices", "kernels", "warnings"};
static const char *const of_series[] = {"processes", "devices", "kernels",
                                        "metrics",   "series",  "sampled_totals"};

/* Whether a merge takes the other profile's rows of this table. NULL takes them all. */
typedef bool table_filter(const ks_profile *profile, const ks_table *table);

/* One table's part in a merge. */
typedef struct join {
    ks_table *table;
    const ks_table *other;
    size_t old_count;
    int64_t *new_ids; /* by row of `other` */
} join;

static ks_status check_methods(const ks_profile *profile, const ks_profile *other) {
    ks_table *differences;
    ks_status status = ks_method_differences(profile, other, KS_FOR_MERGING, &differences);
    if (status == KS_OK && differences->count) {
        const ks_difference *found = differences->rows;
        status = ks_fail(KS_ERROR_ARGUMENT,
                         "The profiles differ in %s: '%s' and '%s'. Measure both in one way.",
                         found->aspect, found->first, found->second);
    }
    ks_table_free(differences);
    return status;
}

static ks_status check_metrics(const ks_profile *profile, const ks_profile *other) {
    for (size_t row = 0; row < other->metrics.count; row++) {
        const ks_metric *theirs = &other->metrics.rows[row];
        int64_t found = ks_profile_find_metric(profile, theirs->name);
        const ks_metric *ours = found == KS_NONE ? theirs : &profile->metrics.rows[found];
        if (strcmp(ours->unit, theirs->unit) != 0 || strcmp(ours->source, theirs->source) != 0)
            return ks_fail(KS_ERROR_ARGUMENT,
                           "The profiles differ in the metric '%s': one has the unit '%s' and the "
                           "source '%s', the other '%s' and '%s'. Measure both in one way.",
                           ours->name, ours->unit, ours->source, theirs->unit, theirs->source);
    }
    return KS_OK;
}

static const struct identity *identity_of(const ks_table *table) {
    for (size_t at = 0; at < KS_COUNT(identities); at++)
        if (strcmp(identities[at].table, table->schema->name) == 0)
            return &identities[at];
    return NULL;
}

static char *row_at(const ks_table *table, size_t row) {
    return (char *)table->rows + row * table->schema->row_size;
}

/* Gives the first row that equals `row`, by searching if `seen` is NULL. Bytes can be compared, as
 * equal texts share an address. */
static ks_status first_equal(ks_map *seen, const ks_table *table, const struct identity *identity,
                             size_t row, int64_t *first) {
    const ks_field *field = ks_table_field(table, identity->column);
    const char *key = row_at(table, row) + (field ? field->offset : 0);
    size_t size = field ? sizeof(ks_cell) : table->schema->row_size;
    if (!seen) {
        const char *earlier = key - row * table->schema->row_size;
        for (*first = 0; memcmp(earlier, key, size) != 0; ++*first)
            earlier += table->schema->row_size;
        return KS_OK;
    }
    *first = ks_map_get(seen, key, size);
    if (*first != KS_NONE)
        return KS_OK;
    *first = (int64_t)row;
    return ks_map_put(seen, key, size, *first);
}

/* References lead to this table or an earlier one, so the search ends at `current`. */
static const int64_t *new_ids_of(const join *joins, const join *current, const char *table) {
    while (joins < current && strcmp(joins->table->schema->name, table) != 0)
        joins++;
    return joins->new_ids;
}

static void renumber(const join *joins, const join *current, char *row) {
    const ks_schema *schema = current->table->schema;
    for (const ks_field *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        int64_t *id = (int64_t *)(row + field->offset);
        if (field->target && *id != KS_NONE)
            *id = new_ids_of(joins, current, field->target)[*id];
    }
}

static bool is_among(const ks_table *table, const char *const *names, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (strcmp(names[at], table->schema->name) == 0)
            return true;
    return false;
}

static bool belongs_with_samples(const ks_profile *profile, const ks_table *table) {
    return is_among(table, beside_samples, KS_COUNT(beside_samples)) ||
           (const void *)table >= (const void *)&profile->sampling;
}

static bool belongs_with_series(const ks_profile *profile, const ks_table *table) {
    (void)profile;
    return is_among(table, of_series, KS_COUNT(of_series));
}

static ks_status merge_table(const join *joins, join *current, bool is_left_out) {
    ks_table *table = current->table;
    current->new_ids = calloc(current->other->count + 1, sizeof *current->new_ids);
    if (!current->new_ids)
        return ks_out_of_memory();
    const struct identity *identity = identity_of(table);
    ks_map index = {0}, *seen = identity && current->other->count > FEW_ROWS ? &index : NULL;
    /* A branch may lead to an instruction that is yet to be added. */
    for (size_t row = 0; row < current->other->count; row++)
        current->new_ids[row] = is_left_out ? KS_NONE : (int64_t)(table->count + row);
    if (is_left_out)
        return KS_OK;
    ks_status status = KS_OK;
    for (size_t row = 0; seen && status == KS_OK && row < table->count; row++)
        status = first_equal(seen, table, identity, row, &(int64_t){0});
    for (size_t row = 0; status == KS_OK && row < current->other->count; row++) {
        size_t added = table->count;
        status = ks_table_push(table, row_at(current->other, row));
        if (status != KS_OK)
            break;
        renumber(joins, current, row_at(table, added));
        if (identity)
            status = first_equal(seen, table, identity, added, &current->new_ids[row]);
        if (current->new_ids[row] != (int64_t)added)
            table->count = added;
    }
    ks_map_clear(&index);
    return status;
}

static ks_status merge_tables(ks_profile *profile, const ks_profile *other, table_filter *takes) {
    size_t count = 1;
    while (ks_profile_table_name(count))
        count++;
    join *joins = calloc(count, sizeof *joins);
    if (!joins)
        return ks_out_of_memory();
    ks_status status = KS_OK;
    size_t begun = 0;
    for (; status == KS_OK && begun < count; begun++) {
        ks_table *table = ks_profile_table_at(profile, begun);
        joins[begun] = (join){table, ks_profile_table_at(other, begun), table->count, NULL};
        status = merge_table(joins, &joins[begun], takes && !takes(profile, table));
    }
    for (size_t at = 0; at < begun; at++) {
        if (status != KS_OK)
            joins[at].table->count = joins[at].old_count;
        free(joins[at].new_ids);
    }
    free(joins);
    return status;
}

ks_status ks_profile_add_samples(ks_profile *profile, const ks_profile *sampled) {
    const char *trace = ks_profile_setting(sampled, KS_SETTING_SAMPLING_TRACE);
    ks_status status = trace ? ks_profile_set(profile, KS_SETTING_SAMPLING_TRACE, trace) : KS_OK;
    return status == KS_OK ? merge_tables(profile, sampled, belongs_with_samples) : status;
}

ks_status ks_profile_add_series(ks_profile *profile, const ks_profile *sampled) {
    return merge_tables(profile, sampled, belongs_with_series);
}

/* Samples that belong to regions would lose their meaning without those. */
static bool brings_samples(const ks_profile *sampled, const ks_profile *counted) {
    const ks_sample_tables *tables = &sampled->sampling;
    for (size_t row = 0; row < tables->sampled_kernels.count; row++)
        if (tables->sampled_kernels.rows[row].region != KS_NONE)
            return false;
    return tables->sampled_kernels.count > 0 && ks_setting_is(sampled, "timer", "activity") &&
           ks_setting_is(counted, "timer", "counters");
}

static ks_status check_one_program(const ks_profile *sampled, const ks_profile *counted) {
    for (size_t row = 0; row < sampled->sampling.sampled_kernels.count; row++) {
        int64_t kernel = sampled->sampling.sampled_kernels.rows[row].kernel;
        for (size_t at = 0; at < counted->kernels.count; at++)
            if (ks_kernels_share_code(&sampled->kernels.rows[kernel], &counted->kernels.rows[at]))
                return KS_OK;
    }
    return ks_fail(KS_ERROR_ARGUMENT,
                   "The hotspots and the counters have no kernel's code in common. Measure the "
                   "same build of the same program for both.");
}

/* Launches run differently while they are sampled, and counters have a clock of their own, so only
 * the counted launches stay. Either of the two may be `profile`. */
static ks_status join_samples(ks_profile *profile, const ks_profile *sampled,
                              const ks_profile *counted) {
    ks_profile *joined = NULL;
    ks_status status = check_one_program(sampled, counted);
    if (status == KS_OK)
        status = ks_profile_new(&joined);
    if (status == KS_OK)
        status = merge_tables(joined, counted, NULL);
    if (status == KS_OK)
        status = ks_profile_add_samples(joined, sampled);
    if (status == KS_OK)
        status = ks_profile_warn(joined, KS_NONE, KS_WARNING_TIMES_APART,
                                 "Only the launches that have counters are listed, and the "
                                 "hotspots' times were kept apart. Take each kernel's share of "
                                 "the program from the hotspots.");
    if (status == KS_OK) {
        ks_profile former = *profile;
        *profile = *joined;
        *joined = former;
    }
    ks_profile_free(joined);
    return status;
}

ks_status ks_profile_merge(ks_profile *profile, const ks_profile *other) {
    if (!profile || !other || profile == other)
        return ks_fail(KS_ERROR_ARGUMENT, "Merging needs two different profiles.");
    if (ks_profile_setting(other, KS_SETTING_ONLY_COUNTS))
        return ks_profile_add_counts(profile, other);
    if (brings_samples(other, profile))
        return join_samples(profile, other, profile);
    if (brings_samples(profile, other))
        return join_samples(profile, profile, other);
    ks_status status = check_methods(profile, other);
    if (status == KS_OK)
        status = check_metrics(profile, other);
    return status == KS_OK ? merge_tables(profile, other, NULL) : status;
}
