/* Collects hardware counters with CUPTI's Range Profiler. */
#ifndef KS_CAPTURE_COUNTERS_H
#define KS_CAPTURE_COUNTERS_H

#include "capture/collector.h"

/* The chip's name, such as "GH100". CUPTI keeps the text. */
ks_status ks_counters_chip(CUdevice device, const char **chip);

/* Some GPUs give only a part of their counters. For one whose chip has been named. */
ks_status ks_counters_warn_if_limited(CUdevice device, ks_profile *profile);

/* Refuses a GPU that is of another chip than the capture's plan. */
ks_status ks_counters_check_chip(const ks_capture *capture, CUdevice device);

/* How many times the plan needs each kernel to run; at least 1. */
size_t ks_counters_passes(const ks_plan *plan);

/* The error for results that are asked for between two of those passes. */
ks_status ks_counters_unfinished(const ks_plan *plan);

ks_status ks_counters_open(ks_capture *capture, ks_collector **collector);

#endif
