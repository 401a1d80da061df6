/* Decides whether all that a kernel can reach is memory that a history can follow. Otherwise a
 * later replay would find some of it changed or gone.
 *
 * Its arguments are searched for addresses. Its cubin names its variables, and shows whether it
 * prints, allocates, launches children or uses textures. CUPTI lends that only during a launch, so
 * nothing is known of a function before its first, unless it is known by its name. */
#ifndef KS_CAPTURE_COUNTERS_REACH_H
#define KS_CAPTURE_COUNTERS_REACH_H

#include "base/map.h"
#include "capture/counters/saved_launch.h"
#include "device/allocations.h"

typedef enum ks_code_reach {
    KS_CODE_UNSEEN,
    KS_CODE_PLAIN_MEMORY,
    KS_CODE_REACHES_FURTHER
} ks_code_reach;

/* A zeroed one knows no function. */
typedef struct ks_reach {
    ks_map positions;           /* by function */
    KS_ARRAY(char *) variables; /* their names, a line each; NULL if it reaches beyond memory */
} ks_reach;

void ks_reach_clear(ks_reach *reach);

/* Takes the cubin that is lent during a launch of the function. */
ks_status ks_reach_learn(ks_reach *reach, CUfunction function, const char *symbol,
                         const CUpti_ModuleResourceData *module);

ks_code_reach ks_reach_code_of(const ks_reach *reach, const ks_launch *launch);

/* Of unseen code, it checks only the arguments. It adds whatever allocations it comes across. */
ks_status ks_reach_check(const ks_reach *reach, const ks_launch *launch,
                         const ks_saved_launch *saved, ks_allocations *allocations,
                         bool *is_followed);

#endif
