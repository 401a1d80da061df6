/* Watches a GPU's clocks, throttling and other users while it is measured. */
#ifndef KS_DEVICE_CONDITIONS_H
#define KS_DEVICE_CONDITIONS_H

#include "profile/profile.h"
#include "vendor/driver.h"

typedef struct ks_conditions ks_conditions;

/* What a measurement knows to be harmless, and so is recorded without a warning. */
typedef struct ks_allowances {
    int64_t warmup_end_ns; /* until then, the clock may move */
    size_t idle_processes;
} ks_allowances;

/* Returns at once, and reads in the background. Without NVML there are simply no readings. */
ks_status ks_conditions_open(CUdevice device, ks_conditions **conditions);
void ks_conditions_close(ks_conditions *conditions);

/* Moves the readings so far into the profile, with a warning for each that spoils a timing. */
ks_status ks_conditions_record(ks_conditions *conditions, const ks_allowances *allowed,
                               ks_profile *profile, int64_t device_row);

#endif
