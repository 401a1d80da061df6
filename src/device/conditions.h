/* Watches a GPU's clocks, throttling and other users while it is measured. */
#ifndef KS_DEVICE_CONDITIONS_H
#define KS_DEVICE_CONDITIONS_H

#include "profile/profile.h"
#include "vendor/driver.h"

#define KS_WARNING_CLOCK "clock"

typedef struct ks_conditions ks_conditions;

/* Returns at once, and reads in the background. Without NVML there are simply no readings. */
ks_status ks_conditions_open(CUdevice device, ks_conditions **conditions);
void ks_conditions_close(ks_conditions *conditions);

/* Moves the readings so far into the profile, with a warning for each that spoils a timing. */
ks_status ks_conditions_record(ks_conditions *conditions, ks_profile *profile, int64_t device_row);

bool ks_clock_is_steady(int64_t lowest_khz, int64_t highest_khz);

#endif
