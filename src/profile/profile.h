/* The one thing that capture and analysis share. Every reference in it is to a row that exists. */
#ifndef KS_PROFILE_PROFILE_H
#define KS_PROFILE_PROFILE_H

#include "kernelscope/profile.h"
#include "profile/records.h"
#include "profile/sample_records.h"
#include "profile/series_records.h"
#include "profile/timeline_records.h"

struct ks_profile {
    KS_TABLE_OF(ks_setting) settings;
    KS_TABLE_OF(ks_process) processes;
    KS_TABLE_OF(ks_device) devices;
    KS_TABLE_OF(ks_parameter) parameters;
    KS_TABLE_OF(ks_config) configs;
    KS_TABLE_OF(ks_argument) arguments;
    KS_TABLE_OF(ks_region) regions;
    KS_TABLE_OF(ks_kernel) kernels;
    KS_TABLE_OF(ks_caller) callers;
    KS_TABLE_OF(ks_site) sites;
    KS_TABLE_OF(ks_activity) activities;
    KS_TABLE_OF(ks_metric) metrics;
    KS_TABLE_OF(ks_value) values;
    KS_TABLE_OF(ks_result) results;
    KS_TABLE_OF(ks_collected) collected;
    KS_TABLE_OF(ks_condition) conditions;
    KS_TABLE_OF(ks_warning) warnings;
    KS_TABLE_OF(ks_copy) copies;
    KS_TABLE_OF(ks_host_call) host_calls;
    KS_TABLE_OF(ks_recorded_span) spans;
    KS_TABLE_OF(ks_series_point) series;
    KS_TABLE_OF(ks_sampled_total) sampled_totals;
    ks_sample_tables sampling;
};

/* The tables in the order of ks_profile_table_name, then NULL. */
ks_table *ks_profile_table_at(const ks_profile *profile, size_t position);

/* The row of the metric with this name, or KS_NONE. */
int64_t ks_profile_find_metric(const ks_profile *profile, const char *name);

bool ks_region_failed(const ks_profile *profile, int64_t region);

bool ks_profile_has_warning(const ks_profile *profile, const char *kind);

/* Adds a warning, unless the same one is there already. `region` may be KS_NONE. */
ks_status ks_profile_warn(ks_profile *profile, int64_t region, const char *kind, const char *format,
                          ...) KS_PRINTF(4);

#endif
