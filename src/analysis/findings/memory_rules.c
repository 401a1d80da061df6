/* Flaws in how a kernel uses memory. docs/findings.md states these rules. */
#include <math.h>

#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"
#include "metrics/names.h"

/* Below this part of its own work, an access's waste is that of ragged edges. */
static const double least_waste = 0.2;
/* From this part of the kernel's work of that kind, or of its warp time, a flaw is reported. */
static const double notable = 0.1;

enum {
    WIDEST_ACCESS = 16,
    LOADS_IN_FLIGHT = 4 /* the factor that unrolling or widening is taken to give */
};

static double excess(double work, double ideal) {
    double part = ideal > 0 ? 1 - ideal / work : 0;
    return part >= least_waste ? part : 0;
}

static double l1_share(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    return ks_work_on_l1(&culprits->wasted) / ks_work_on_l1(&kernel->work.total);
}

/* The part of all the sectors that L1 was asked for, that these two metrics count. */
static double sector_share(const ks_kernel_facts *kernel, const char *one, const char *other) {
    static const char *const all[] = {
        KS_L1_SECTORS("global_op_ld"),   KS_L1_SECTORS("global_op_st"),
        KS_L1_SECTORS("global_op_atom"), KS_L1_SECTORS("global_op_red"),
        KS_L1_SECTORS("local_op_ld"),    KS_L1_SECTORS("local_op_st")};
    double sectors = 0;
    for (size_t at = 0; at < KS_COUNT(all); at++)
        sectors += fmax(ks_kernel_metric(kernel, all[at]), 0);
    return (ks_kernel_metric(kernel, one) + ks_kernel_metric(kernel, other)) / sectors;
}

static double extra_sectors(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    bool is_atomic = own->operation == KS_OP_GLOBAL_ATOMIC;
    return is_atomic ? 0 : excess(own->work.sectors, own->work.ideal_sectors);
}

void ks_rule_wasted_sectors(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, extra_sectors, found);
    double all = kernel->work.total.sectors, needed = all - culprits.wasted.sectors;
    if (!culprits.line || !(culprits.wasted.sectors >= notable * all))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    flaw.fix.removed[KS_UNIT_ISSUE] = 0;
    flaw.fix.removed[KS_UNIT_L1] = l1_share(kernel, &culprits);
    /* Caches may be absorbing the waste, so a level is relieved only of what exceeds the need. */
    flaw.fix.removed[KS_UNIT_L2] = 1 - needed / ks_kernel_metric(kernel, KS_L2_SECTORS);
    flaw.fix.removed[KS_UNIT_DRAM] =
        1 - needed * KS_SECTOR_BYTES / ks_kernel_metric(kernel, KS_DRAM_BYTES);
    flaw.evidence = ks_findings_printf(
        found, "Its accesses to global memory use %.0f of every %d bytes that they move.",
        KS_SECTOR_BYTES * culprits.on_line.ideal_sectors / culprits.on_line.sectors,
        KS_SECTOR_BYTES);
    flaw.advice = (ks_advice){
        "Have neighbouring threads touch neighbouring addresses: swap the indices, split structs "
        "into arrays, or pass the data through shared memory.",
        "Make the offsets contiguous along a block's last axis, and say so with tl.max_contiguous "
        "or tl.multiple_of.",
        "Use wp.tid() as the array's last index, and split arrays of structs into one for each "
        "field.",
        .gluon = "Put the axis that is contiguous in memory first in the `order` of the "
                 "gl.BlockedLayout.",
        .helion = "Use a larger block size on the axis that is contiguous in memory, or "
                  "make the tensor contiguous.",
        .inductor = "Make the operator's inputs contiguous along the axis that it runs "
                    "over, such as by moving a transpose.",
        .cute = "Give neighbouring threads neighbouring addresses, in the thread layout"
                " of cute.make_tiled_copy_tv or in your own indices.",
        .tilelang = "Make the last index of T.Parallel the buffer's last, or move the tile "
                    "with T.copy.",
        .cutile = "Make tiles long on the axis that is contiguous in memory, and prefer "
                  "ct.load to ct.gather."};
    ks_add_flaw(kernel, found, &flaw);
}

static double extra_wavefronts(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return excess(own->work.wavefronts, own->work.ideal_wavefronts);
}

void ks_rule_wasted_wavefronts(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, extra_wavefronts, found);
    if (!culprits.line || !(culprits.wasted.wavefronts >= notable * kernel->work.total.wavefronts))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    flaw.fix.removed[KS_UNIT_ISSUE] = 0;
    flaw.fix.removed[KS_UNIT_L1] = l1_share(kernel, &culprits);
    flaw.evidence = ks_findings_printf(
        found,
        "Bank conflicts make its accesses to shared memory take %s the passes that would do.",
        ks_phrase_factor(culprits.on_line.wavefronts / culprits.on_line.ideal_wavefronts).text);
    flaw.advice = (ks_advice){
        "Pad each row by one element, as in tile[32][33], or swizzle the index, so that a warp's "
        "threads reach different banks.",
        "Triton lays shared memory out itself, so try other block shapes, or load the operand in "
        "the order that spares a tl.trans.",
        "Try another shape for the tile, or keep it in registers with storage=\"register\".",
        .gluon = "Give the buffer a gl.SwizzledSharedLayout or a gl.NVMMASharedLayout, "
                 "or spare a gl.convert_layout.",
        .helion = "Triton lays shared memory out itself, so try other block_sizes, or "
                  "spare a transpose.",
        .cute = "Compose the layout in shared memory with cute.make_swizzle, or pad its"
                " rows.",
        .tilelang = "Give the buffer a make_swizzled_layout with T.annotate_layout, or pad "
                    "its rows.",
        .cutile = "cuTile lays shared memory out itself, so try other tile shapes, or "
                  "spare a ct.transpose."};
    ks_add_flaw(kernel, found, &flaw);
}

static double is_local(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return own->operation == KS_OP_LOCAL && !ks_may_never_run(kernel, own);
}

void ks_rule_local_memory(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, is_local, found);
    double share = sector_share(kernel, KS_L1_SECTORS("local_op_ld"), KS_L1_SECTORS("local_op_st"));
    if (!culprits.line ||
        (kernel->work.is_sampled && culprits.wasted.time < notable && !(share >= notable)))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    double *removed = flaw.fix.removed, global_sectors = kernel->work.total.sectors;
    removed[KS_UNIT_L1] =
        share * (1 - kernel->work.total.wavefronts / fmax(ks_work_on_l1(&kernel->work.total), 1) *
                         (1 - share));
    removed[KS_UNIT_L2] = fmin(share, 1 - global_sectors / ks_kernel_metric(kernel, KS_L2_SECTORS));
    removed[KS_UNIT_DRAM] =
        fmin(share, 1 - global_sectors * KS_SECTOR_BYTES / ks_kernel_metric(kernel, KS_DRAM_BYTES));
    flaw.evidence = ks_findings_printf(
        found, "%s of the %s go to local memory, which holds spilled registers and indexed arrays.",
        ks_phrase_part(culprits.instruction_share).text,
        kernel->work.is_sampled ? "executed instructions" : "instructions in its code");
    flaw.advice = (ks_advice){
        "Index small arrays only by constants, with #pragma unroll. For spills, allow more "
        "registers with __launch_bounds__, or keep fewer values alive.",
        "Use smaller blocks, or raise num_warps, so that each thread holds fewer values.",
        "Index vectors and matrices only by constants, in loops over a constant range, or keep "
        "fewer values alive.",
        .helion = "Use smaller block_sizes or reduction_loops, or raise num_warps, so "
                  "that each thread holds fewer values.",
        .cute = "Index tensors in registers only by constants, in loops over "
                "cutlass.range_constexpr, or use smaller fragments.",
        .tilelang = "Index T.alloc_local only by constants, in T.unroll loops, or use "
                    "smaller fragments or more threads.",
        .cutile = "Use smaller tiles, or a lower `occupancy`, so that the values fit in "
                  "registers."};
    ks_add_flaw(kernel, found, &flaw);
}

/* Atomics on one address follow each other about every third cycle. So a slice of L2 is full long
 * before it seems so, while the others idle, and all other accesses queue behind it. */
static bool queues_behind_atomics(const ks_kernel_facts *kernel) {
    const double *loads = kernel->loads;
    return loads[KS_UNIT_ATOMICS] >= fmax(0.25, 1.5 * loads[KS_UNIT_L2]);
}

/* Combining values first leaves one atomic of 32. A warp's neighbouring addresses have nothing to
 * combine, unless other warps keep coming back to them. */
static double spare_atomics(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    bool is_global = own->operation == KS_OP_GLOBAL_ATOMIC;
    if ((!is_global && own->operation != KS_OP_SHARED_ATOMIC) || !(own->work.threads > 0))
        return 0;
    if (is_global && queues_behind_atomics(kernel))
        return 1 - 1.0 / KS_WARP_SIZE;
    double contiguous = own->work.threads * sizeof(float) / KS_SECTOR_BYTES;
    bool is_contiguous = own->work.sectors >= (1 - least_waste) * contiguous &&
                         excess(own->work.sectors, own->work.ideal_sectors) == 0;
    return is_contiguous ? 0 : 1 - own->work.executed / own->work.threads;
}

void ks_rule_atomics(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_atomics, found);
    if (!culprits.line || !kernel->work.is_sampled)
        return;
    double spared = culprits.wasted.threads / culprits.whole.threads;
    double share = spared * sector_share(kernel, KS_L1_SECTORS("global_op_atom"),
                                         KS_L1_SECTORS("global_op_red"));
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    const ks_work *line = &culprits.on_line;
    bool shares_an_address =
        kernel->work.is_counted && line->threads >= KS_WARP_SIZE / 2.0 * line->sectors;
    if (!shares_an_address && flaw.fix.warp_time < notable &&
        !(kernel->loads[KS_UNIT_ATOMICS] >= notable))
        return;
    flaw.fix.removed[KS_UNIT_ISSUE] = 0;
    flaw.fix.removed[KS_UNIT_ATOMICS] = spared;
    flaw.fix.removed[KS_UNIT_L2] = share;
    flaw.fix.removed[KS_UNIT_L1] = fmax(share, l1_share(kernel, &culprits));
    flaw.evidence = ks_findings_printf(
        found,
        "%.0f threads of a warp each make an atomic, and warps lose %s of their time to that.",
        line->threads / line->executed, ks_phrase_part(flaw.fix.warp_time).text);
    if (queues_behind_atomics(kernel)) {
        flaw.fix.warp_time = fmax(flaw.fix.warp_time, spared);
        flaw.evidence =
            "Its atomics meet on so few addresses that all its accesses queue behind them.";
    }
    flaw.advice = (ks_advice){
        "Combine the values first, in a register, with shuffles or in shared memory, and make one "
        "atomic for them all.",
        "Combine the values first, in an accumulator or with tl.sum or tl.histogram, and make one "
        "atomic for each program.",
        "Combine the values with wp.tile_sum first, and use wp.tile_atomic_add.",
        .gluon = "Combine the values with gl.sum first, and make one atomic for each "
                 "block.",
        .helion = "Sum the tile first, and make one hl.atomic_add for it.",
        .cute = "Combine the values with cute.arch.warp_reduction first, and make one "
                "atomic for them all.",
        .tilelang = "Combine the values with T.reduce_sum first, and make one T.atomic_add "
                    "for each block.",
        .cutile = "Combine the values with ct.sum first, and make one atomic for each "
                  "tile."};
    ks_add_flaw(kernel, found, &flaw);
}

static bool is_narrow_and_contiguous(const ks_kernel_facts *kernel,
                                     const ks_instruction_work *own) {
    double contiguous = own->work.threads * own->bytes / KS_SECTOR_BYTES;
    return contiguous > 0 && own->bytes <= WIDEST_ACCESS / LOADS_IN_FLIGHT &&
           extra_sectors(kernel, own) == 0 && own->work.sectors >= (1 - least_waste) * contiguous;
}

static double spare_accesses(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return is_narrow_and_contiguous(kernel, own) ? 1 - (double)own->bytes / WIDEST_ACCESS : 0;
}

static double spare_small_accesses(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return own->bytes < 4 ? spare_accesses(kernel, own) : 0;
}

/* A warp's access of four bytes a thread fills a cache line, so only its queueing is put down to
 * its width. The wait for its data is left to the rule on latency. */
void ks_rule_narrow_loads(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_accesses, found);
    ks_culprits small = ks_find_culprits(kernel, spare_small_accesses, found);
    if (!culprits.line || !kernel->work.is_sampled || culprits.whole.time < notable ||
        !(small.line || kernel->has_loads))
        return;
    ks_flaw flaw = {small.line ? &small : &culprits, ks_fix_of(kernel, &culprits)};
    flaw.fix.warp_time = small.wasted.time + culprits.wasted.queueing - small.wasted.queueing;
    flaw.is_common = !small.line;
    const ks_work *line = &flaw.culprits->on_line;
    flaw.evidence =
        ks_findings_printf(found, "Each thread moves %.0f bytes at a time, where %d can go as one.",
                           line->ideal_sectors * KS_SECTOR_BYTES / line->threads, WIDEST_ACCESS);
    flaw.advice = (ks_advice){
        "Give each thread several neighbouring elements, and move them as one float4 or int4.",
        "Use larger blocks or a smaller num_warps, and keep sizes and pointers multiples of 16, so "
        "that Triton can use wide accesses.",
        "Give each thread several neighbouring elements, as in an array of wp.vec4.",
        .gluon = "Raise size_per_thread on the contiguous axis of the gl.BlockedLayout, "
                 "to 16 bytes.",
        .helion = "Use larger block_sizes or a smaller num_warps, and keep sizes "
                  "multiples of 16.",
        .cute = "Give each thread 16 neighbouring bytes, move them with "
                "cute.autovec_copy, and pass assumed_align=16 for the tensor.",
        .tilelang = "Move the tile with T.copy, or give each thread several elements in a "
                    "T.vectorized loop.",
        .cutile = "Use larger tiles, and keep the arrays' sizes and strides multiples of "
                  "16."};
    ks_add_flaw(kernel, found, &flaw);
}

static double overlapped_wait(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    bool is_load = own->operation == KS_OP_GLOBAL_LOAD || own->operation == KS_OP_GENERIC ||
                   own->operation == KS_OP_TEXTURE || own->operation == KS_OP_ASYNC_COPY;
    bool has_other_cause = extra_sectors(kernel, own) > 0 || spare_small_accesses(kernel, own) > 0;
    if (!is_load || has_other_cause || !(own->work.time > 0))
        return 0;
    return (1 - 1.0 / LOADS_IN_FLIGHT) * fmax(1 - own->work.queueing / own->work.time, 0);
}

/* Too few warps expose latency, and a queue of atomics lengthens it. Where a rule before this one
 * promises about as much, its flaw is the cause. A grid that reaches every SM may be as large as
 * the problem allows, so then both are reported. */
static bool is_only_a_symptom(const ks_kernel_facts *kernel, const ks_findings *found,
                              const ks_fix *fix) {
    static const char *const causes[] = {"atomics", "tail", "sm-imbalance"};
    double own = ks_gain_estimate(kernel, fix).speedup;
    for (size_t at = 0; at < KS_COUNT(causes); at++)
        if (ks_speedup_found(found, causes[at]) >= 1 + 0.8 * (own - 1))
            return true;
    return ks_speedup_found(found, "occupancy") > 1 ||
           (ks_speedup_found(found, "small-grid") > 1 && kernel->blocks < kernel->sm_count);
}

void ks_rule_memory_latency(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, overlapped_wait, found);
    double waiting =
        kernel->work.is_sampled
            ? culprits.whole.time
            : ks_kernel_stall_share(kernel, KS_STALL_PREFIX "long_scoreboard" KS_STALL_SUFFIX);
    ks_flaw flaw = {&culprits, .is_common = true};
    flaw.fix.warp_time =
        kernel->work.is_sampled ? culprits.wasted.time : waiting * (1 - 1.0 / LOADS_IN_FLIGHT);
    if (!(waiting >= 2 * notable) || is_only_a_symptom(kernel, found, &flaw.fix))
        return;
    flaw.evidence = ks_findings_printf(
        found, "Warps spend %s of their time waiting for loads from global memory.",
        ks_phrase_part(waiting).text);
    flaw.advice = (ks_advice){
        "Keep more independent loads in flight: unroll the loop, give each thread several "
        "elements, or load the next lap's data before using this one's.",
        "Raise num_stages, or give each program a larger block, so that more loads are in flight.",
        "Read several values before using any of them, or give each thread several elements.",
        .gluon = "Start the next lap's loads before using this one's, with async_copy or"
                 " TMA and several buffers.",
        .helion = "Raise num_stages or range_num_stages, or use larger block_sizes, so "
                  "that more loads are in flight.",
        .tilelang = "Load with T.copy in a T.Pipelined loop with more num_stages, or use "
                    "larger tiles.",
        .cutile = "Use larger tiles, or pass a higher `latency` to ct.load, so that more "
                  "loads are in flight."};
    ks_add_flaw(kernel, found, &flaw);
}
