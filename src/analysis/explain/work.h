/* What each instruction of a kernel did in one launch, and the lines that they add up to. */
#ifndef KS_ANALYSIS_EXPLAIN_WORK_H
#define KS_ANALYSIS_EXPLAIN_WORK_H

#include "analysis/hotspots/walk.h"

enum {
    KS_WARP_SIZE = 32,
    KS_SECTOR_BYTES = 32
};

typedef struct ks_work {
    double executed, threads; /* by warps, and by their threads */
    double sectors, ideal_sectors, wavefronts, ideal_wavefronts;
    /* Parts of the kernel's warp time. The first is all that is blamed on it. */
    double time, queueing, at_barrier;
} ks_work;

typedef struct ks_instruction_work {
    ks_operation operation;
    int bytes;   /* that each thread moves, of a global load or store */
    size_t line; /* among the kernel's */
    bool is_in_builtin, is_conditional_branch;
    ks_work work;
} ks_instruction_work;

typedef struct ks_line_work {
    ks_source_frame place;
    /* How many of each were executed. The first includes all but the last. */
    double arithmetic, special, fp64, conversions, multiply_adds, accesses;
    bool divides_integers, has_special_function;
    bool has_accurate_routine; /* a step of one, or the call of its slow path */
    bool converts;             /* to an integer, as range reduction and integer division do */
} ks_line_work;

/* A zeroed one has no instructions. */
typedef struct ks_kernel_work {
    KS_ARRAY(ks_instruction_work) instructions;
    KS_ARRAY(ks_line_work) lines;
    ks_work total;
    double special;     /* how many instructions went to the unit for special functions */
    double turn_taking; /* the part of the warp time that goes to waiting for a turn to issue */
    bool is_sampled; /* otherwise no time is known, and each instruction counts as executed once */
    bool is_counted; /* otherwise each has its kind's average waste, as far as counters give that */
} ks_kernel_work;

/* The same things for the whole kernel, from its counters. */
typedef struct ks_counted_work {
    double instructions, thread_instructions;
    double loaded_sectors, stored_sectors, wavefronts, bank_conflicts;
} ks_counted_work;

/* It stays empty for an unknown instruction set. Clear it whether this succeeds or not. */
ks_status ks_kernel_work_build(ks_kernel_work *kernel, const ks_analysis *analysis,
                               ks_counted_work counted);
void ks_kernel_work_clear(ks_kernel_work *kernel);

void ks_work_add(ks_work *sum, const ks_work *work, double fraction);

/* The cycles for which it keeps L1 busy. */
double ks_work_on_l1(const ks_work *work);

/* An accurate function or division is a long run of arithmetic around a special function or a
 * conversion. */
bool ks_line_has_slow_math(const ks_line_work *line);

/* Whether it goes to a memory, rather than to an arithmetic unit or nowhere. */
bool ks_uses_memory(ks_operation operation);

#endif
