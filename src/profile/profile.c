#include "profile/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct slot {
    const ks_schema *schema;
    size_t offset;
} slot;

#define SLOT(name)                                                                                 \
    { &ks_##name##_schema, offsetof(ks_profile, name) }

static const slot slots[] = {
    SLOT(settings),   SLOT(processes),      SLOT(devices), SLOT(parameters), SLOT(configs),
    SLOT(arguments),  SLOT(regions),        SLOT(kernels), SLOT(callers),    SLOT(sites),
    SLOT(activities), SLOT(metrics),        SLOT(values),  SLOT(results),    SLOT(collected),
    SLOT(conditions), SLOT(warnings),       SLOT(copies),  SLOT(host_calls), SLOT(spans),
    SLOT(series),     SLOT(sampled_totals),
};

static slot slot_at(size_t position) {
    if (position < KS_COUNT(slots))
        return slots[position];
    position -= KS_COUNT(slots);
    if (position >= KS_SAMPLE_TABLE_COUNT)
        return (slot){0};
    return (slot){&ks_sample_schemas[position],
                  offsetof(ks_profile, sampling) + position * sizeof(ks_table)};
}

const char *ks_profile_table_name(size_t position) {
    const ks_schema *schema = slot_at(position).schema;
    return schema ? schema->name : NULL;
}

ks_table *ks_profile_table_at(const ks_profile *profile, size_t position) {
    slot found = slot_at(position);
    return found.schema ? (ks_table *)((char *)profile + found.offset) : NULL;
}

static ks_table *find_table(const ks_profile *profile, const char *name) {
    ks_table *table;
    for (size_t at = 0; profile && name && (table = ks_profile_table_at(profile, at)); at++)
        if (strcmp(table->schema->name, name) == 0)
            return table;
    return NULL;
}

const ks_table *ks_profile_table(const ks_profile *profile, const char *name) {
    return find_table(profile, name);
}

ks_status ks_profile_new(ks_profile **profile) {
    *profile = calloc(1, sizeof **profile);
    if (!*profile)
        return ks_out_of_memory();
    ks_table *table;
    for (size_t at = 0; (table = ks_profile_table_at(*profile, at)); at++)
        table->schema = slot_at(at).schema;
    return KS_OK;
}

void ks_profile_free(ks_profile *profile) {
    ks_table *table;
    for (size_t at = 0; profile && (table = ks_profile_table_at(profile, at)); at++)
        ks_table_clear(table);
    free(profile);
}

static ks_status check_references(const ks_profile *profile, const ks_table *table,
                                  const ks_field *field, size_t first_row) {
    const ks_table *target = find_table(profile, field->target);
    for (size_t row = first_row; row < table->count; row++) {
        int64_t id = ks_table_cell(table, row, field).integer;
        /* A chain of references that only go backwards always ends. */
        size_t limit = target == table && !field->may_loop ? row : target->count;
        if (id == KS_NONE ? !field->may_be_none : (uint64_t)id >= limit)
            return ks_fail(KS_ERROR_FORMAT,
                           "Row %zu of '%s' refers to row %" PRId64 " of '%s', which is missing.",
                           row, table->schema->name, id, field->target);
    }
    return KS_OK;
}

ks_status ks_profile_append(ks_profile *profile, const char *table, const ks_column *columns,
                            size_t column_count, size_t row_count) {
    ks_table *found = find_table(profile, table);
    if (!found)
        return ks_fail(KS_ERROR_FORMAT, "A profile has no table '%s'.", table ? table : "");
    size_t first_row = found->count;
    ks_status status = ks_table_append(found, columns, column_count, row_count);
    for (size_t at = 0; status == KS_OK && at < found->schema->field_count; at++)
        if (found->schema->fields[at].target)
            status = check_references(profile, found, &found->schema->fields[at], first_row);
    if (status != KS_OK)
        found->count = first_row;
    return status;
}

static ks_setting *find_setting(const ks_profile *profile, const char *key) {
    for (size_t row = 0; profile && key && row < profile->settings.count; row++)
        if (strcmp(profile->settings.rows[row].key, key) == 0)
            return &profile->settings.rows[row];
    return NULL;
}

const char *ks_profile_setting(const ks_profile *profile, const char *key) {
    const ks_setting *setting = find_setting(profile, key);
    return setting ? setting->value : NULL;
}

ks_status ks_profile_set(ks_profile *profile, const char *key, const char *value) {
    if (!profile || !key || !value)
        return ks_fail(KS_ERROR_ARGUMENT, "A setting needs a profile, a key and a value.");
    ks_setting *setting = find_setting(profile, key);
    if (setting)
        return ks_table_set_text(&profile->settings.table, &setting->value, value);
    return ks_table_push(&profile->settings.table, &(ks_setting){key, value});
}

bool ks_region_failed(const ks_profile *profile, int64_t region) {
    return region != KS_NONE && strcmp(profile->regions.rows[region].status, KS_REGION_FAILED) == 0;
}

int64_t ks_profile_find_metric(const ks_profile *profile, const char *name) {
    for (size_t row = 0; row < profile->metrics.count; row++)
        if (strcmp(profile->metrics.rows[row].name, name) == 0)
            return (int64_t)row;
    return KS_NONE;
}

ks_status ks_profile_metric_values(const ks_profile *profile, int64_t metric, double *values) {
    if (!profile || (uint64_t)metric >= profile->metrics.count)
        return ks_fail(KS_ERROR_ARGUMENT, "The profile has no metric %" PRId64 ".", metric);
    bool from_times = strcmp(profile->metrics.rows[metric].source, KS_SOURCE_ACTIVITY) == 0;
    for (size_t row = 0; row < profile->activities.count; row++) {
        const ks_activity *activity = &profile->activities.rows[row];
        bool timed = activity->start_ns >= 0 && activity->end_ns >= activity->start_ns;
        values[row] = from_times && timed ? (double)(activity->end_ns - activity->start_ns) : NAN;
    }
    for (size_t row = 0; row < profile->values.count; row++)
        if (profile->values.rows[row].metric == metric)
            values[profile->values.rows[row].activity] = profile->values.rows[row].value;
    return KS_OK;
}

bool ks_profile_has_warning(const ks_profile *profile, const char *kind) {
    for (size_t row = 0; row < profile->warnings.count; row++)
        if (strcmp(profile->warnings.rows[row].kind, kind) == 0)
            return true;
    return false;
}

ks_status ks_profile_warn(ks_profile *profile, int64_t region, const char *kind, const char *format,
                          ...) {
    char message[KS_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (size_t row = 0; row < profile->warnings.count; row++) {
        const ks_warning *earlier = &profile->warnings.rows[row];
        if (earlier->region == region && strcmp(earlier->message, message) == 0)
            return KS_OK;
    }
    return ks_table_push(&profile->warnings.table, &(ks_warning){region, kind, message});
}
