/* What each instruction of a kernel did in one launch, and the lines that they add up to. */
#ifndef KS_ANALYSIS_EXPLAIN_WORK_H
#define KS_ANALYSIS_EXPLAIN_WORK_H

#include "analysis/hotspots/walk.h"

enum {
    KS_WARP_SIZE = 32,
    KS_SCHEDULERS = 4, /* of an SM */
    KS_SECTOR_BYTES = 32,
    KS_SECTORS_IN_A_LINE = 4
};

typedef struct ks_work {
    double executed, threads; /* by warps, and by their threads */
    double l1_cycles;         /* at the least */
    double sectors, ideal_sectors, wavefronts, ideal_wavefronts;
    /* Parts of the kernel's warp time. The first is all that is blamed on it. */
    double time, queueing, at_barrier, at_fence;
} ks_work;

/* The instructions from `first` to `last`. */
typedef struct ks_loop {
    size_t first, last, depth;
    double starts;        /* how often a warp enters it */
    double serial_share;  /* of its instructions, that are in the longest chain from lap to lap */
    size_t chained_loads; /* the most in one lap that each give the next one's address */
    bool indexes_local;   /* an array in local memory, by its own laps */
    bool retries;         /* a compare-and-swap */
} ks_loop;

/* What an instruction is to the others, as dataflow.h finds it. */
typedef struct ks_use {
    ks_loop *loop;                               /* the innermost, or NULL */
    const struct ks_instruction_work *addresses; /* the access whose address it works out */
    bool holds_data;      /* its result is a loaded value, at most unpacked */
    bool multiplies_data; /* and adds the product to a long sum */
    bool depends_on_data; /* of an access: its address does */
    int run_bytes;        /* that the thread moves with this access and its neighbours */
    /* Of a load from global memory. */
    size_t in_flight;   /* with it, itself included */
    bool is_early;      /* most of a lap passes before it is awaited */
    bool follows_links; /* its address comes from a load of the lap before */
} ks_use;

typedef struct ks_instruction_work {
    ks_operation operation;
    ks_operand_role role;
    int bytes;   /* that each thread moves, of a global load or store */
    size_t line; /* among the kernel's */
    bool is_in_builtin, is_conditional_branch;
    ks_use use;
    ks_work work;
} ks_instruction_work;

typedef struct ks_line_work {
    ks_source_frame place;
    /* How many of each were executed. The first includes all but the last. */
    double arithmetic, special, fp64, conversions, multiply_adds, accesses;
    double routine_steps; /* the instructions that fast forms of its functions would spare */
    bool divides_integers, has_special_function, has_atomic, has_barrier, has_shuffle;
    bool has_accurate_routine; /* of floats */
    bool converts;             /* to an integer, as range reduction and integer division do */
} ks_line_work;

/* A zeroed one has no instructions. */
typedef struct ks_kernel_work {
    KS_ARRAY(ks_instruction_work) instructions;
    KS_ARRAY(ks_line_work) lines;
    KS_ARRAY(ks_loop) loops;
    ks_work total;
    double warps;       /* that the launch has, if that is known */
    double special;     /* how many instructions went to the unit for special functions */
    double turn_taking; /* the part of the warp time that goes to waiting for a turn to issue */
    double unqueued; /* the part that goes to issuing and to fixed latencies, whatever the load */
    /* The part that goes to barriers only because memory answers some warps later than others. */
    double held_up;
    double backlog; /* the part by which global accesses take longer than an idle memory would */
    bool uses_tensor_cores; /* which their load doesn't show, as arithmetic on halves adds to it */
    bool uses_tma;
    bool is_sampled; /* otherwise no time is known, and each instruction counts as executed once */
    bool is_counted; /* otherwise each has its kind's average waste, as far as counters give that */
} ks_kernel_work;

/* The same things for the whole kernel, from its counters. */
typedef struct ks_counted_work {
    double instructions, thread_instructions, warps;
    double loaded_sectors, stored_sectors, wavefronts, bank_conflicts;
} ks_counted_work;

/* It stays empty for an unknown instruction set. Clear it whether this succeeds or not. */
ks_status ks_kernel_work_build(ks_kernel_work *kernel, const ks_analysis *analysis,
                               ks_counted_work counted);
void ks_kernel_work_clear(ks_kernel_work *kernel);

void ks_work_add(ks_work *sum, const ks_work *work, double fraction);

/* Whether it works on integers or steers, as the instructions of a loop or an index do. */
bool ks_is_bookkeeping(const ks_instruction_work *instruction);

/* Whether it brings a value from global memory into a register. */
bool ks_loads_from_afar(ks_operation operation);

/* Whether it goes to a memory, rather than to an arithmetic unit or nowhere. */
bool ks_uses_memory(ks_operation operation);

#endif
