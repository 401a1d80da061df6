/* Flaws in how a kernel uses memory. docs/findings.md states these rules. */
#include <math.h>

#include "analysis/explain/accesses.h"
#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"
#include "metrics/names.h"

/* From this part of the kernel's work of that kind, or of its warp time, a flaw is reported. */
static const double notable = 0.1;

static double l1_share(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    return culprits->wasted.l1_cycles / kernel->work.total.l1_cycles;
}

/* The part of a level's sectors that would go with a share of L1's. Caches may be absorbing the
 * waste, so a level is relieved only of what exceeds the need. But if far fewer sectors reach it
 * than are needed, it is sheltered from both alike. */
static double spared_at_level(double share, double needed, double sectors) {
    return needed > 1.5 * sectors ? share : fmin(share, 1 - needed / sectors);
}

static double busy_l1_cycles(const ks_kernel_facts *kernel) {
    return kernel->loads[KS_UNIT_L1] * ks_kernel_metric(kernel, KS_MOST_SM_CYCLES) *
           kernel->sm_count;
}

/* Sectors of different cache lines may take a cycle each. So this compares the cycles that L1 was
 * busy with those that would do, and half as many again for filling it. */
static double unneeded_l1_share(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    double needed = kernel->work.total.l1_cycles - culprits->wasted.l1_cycles;
    return 1 - 1.5 * needed / busy_l1_cycles(kernel);
}

/* L2 spends about as long on a lone sector as on a whole line. But it keeps up with DRAM on whole
 * lines, so once neither waste nor lone sectors reach it, it takes no longer than DRAM would. */
static double unneeded_l2_share(const ks_kernel_facts *kernel, double needed_sectors) {
    bool come_alone = busy_l1_cycles(kernel) >= 2 * kernel->work.total.l1_cycles;
    if (!come_alone && ks_excess(kernel->l2_sectors, needed_sectors) == 0)
        return 0;
    double needed = needed_sectors * KS_SECTOR_BYTES / kernel->dram_bytes;
    return 1 - needed * kernel->loads[KS_UNIT_DRAM] / kernel->loads[KS_UNIT_L2];
}

/* Where the data chooses the addresses, a better pattern may not exist. That is then only worth
 * seeking once the waste fills a unit. */
static ks_standing standing_of_pattern(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    const double busy = 0.7;
    double load = fmax(ks_crowded_load(kernel, KS_UNIT_L1),
                       fmax(kernel->loads[KS_UNIT_L2], kernel->loads[KS_UNIT_DRAM]));
    return culprits->worst->use.depends_on_data && load < busy ? KS_CHANCE : KS_WASTE;
}

static double extra_sectors(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    bool has_other_cause = own->operation == KS_OP_GLOBAL_ATOMIC || ks_is_piece_of_vector(own);
    return has_other_cause || own->use.follows_links ? 0 : ks_extra_sectors(own);
}

void ks_rule_wasted_sectors(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, extra_sectors, found);
    double all = kernel->work.total.sectors, needed = all - culprits.wasted.sectors;
    /* How often a rare access ran is only roughly known from samples. */
    double least = kernel->work.is_counted ? notable : 4 * notable;
    if (!culprits.line || !(culprits.wasted.sectors >= least * all))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    flaw.fix.removed[KS_UNIT_ISSUE] = 0;
    flaw.fix.removed[KS_UNIT_L1] =
        fmax(l1_share(kernel, &culprits), unneeded_l1_share(kernel, &culprits));
    double share = culprits.wasted.sectors / all;
    flaw.fix.removed[KS_UNIT_L2] =
        fmax(spared_at_level(share, needed, kernel->l2_sectors), unneeded_l2_share(kernel, needed));
    flaw.fix.removed[KS_UNIT_DRAM] = 1 - needed * KS_SECTOR_BYTES / kernel->dram_bytes;
    /* Waste that L1 absorbs only lengthens its queue, and not the wait for the data. */
    if (kernel->l2_sectors >= 0) {
        double passed_on =
            fmin(fmax((kernel->l2_sectors - needed) / culprits.wasted.sectors, 0), 1);
        flaw.fix.warp_time -= (1 - passed_on) * (flaw.fix.warp_time - culprits.wasted.queueing);
    }
    flaw.place = ks_calling_line(kernel, culprits.worst);
    flaw.standing = standing_of_pattern(kernel, &culprits);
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
    /* Triton then transposes the operand as it fetches it, an element at a time. */
    if (kernel->work.uses_tensor_cores && culprits.worst->operation == KS_OP_ASYNC_COPY)
        flaw.advice.triton = "Store each operand of tl.dot contiguously along the summed axis, "
                             "or use a 16-bit type, which tensor cores take in either order.";
    ks_add_flaw(kernel, found, &flaw);
}

static double extra_wavefronts(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    bool is_atomic =
        own->operation == KS_OP_SHARED_ATOMIC || (own->use.loop && own->use.loop->retries);
    return is_atomic ? 0 : ks_excess(own->work.wavefronts, own->work.ideal_wavefronts);
}

void ks_rule_wasted_wavefronts(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, extra_wavefronts, found);
    if (!culprits.line || !(culprits.wasted.wavefronts >= notable * kernel->work.total.wavefronts))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    flaw.fix.removed[KS_UNIT_ISSUE] = 0;
    flaw.fix.removed[KS_UNIT_L1] = l1_share(kernel, &culprits);
    flaw.place = ks_calling_line(kernel, culprits.worst);
    /* The user of such a compiler can only reach its layouts by changing something else. */
    flaw.is_slight = kernel->framework != KS_GLUON && ks_is_built_on_triton(kernel->framework);
    flaw.standing = flaw.is_slight ? KS_CHANCE : standing_of_pattern(kernel, &culprits);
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
    /* A function that is not inlined may not know what its pointer points to. */
    if (own->operation == KS_OP_GENERIC)
        return own->work.sectors + own->work.wavefronts == 0 && kernel->local_share >= notable;
    return own->operation == KS_OP_LOCAL && !ks_may_never_run(kernel, own);
}

static double addresses_local(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    /* Constant indices come from unrolling, which also spares the loop's own instructions. */
    bool is_loop_control = own->use.loop && own->use.loop->indexes_local && ks_is_bookkeeping(own);
    return is_loop_control || (own->use.addresses && is_local(kernel, own->use.addresses));
}

void ks_rule_local_memory(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, is_local, found);
    double share = kernel->local_share;
    if (!culprits.line)
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    flaw.is_slight =
        kernel->work.is_sampled && culprits.wasted.time < notable && !(share >= notable);
    ks_culprits indices = ks_find_culprits(kernel, addresses_local, found);
    ks_fix_extend(&flaw.fix, kernel, &indices);
    double *removed = flaw.fix.removed, global_sectors = kernel->work.total.sectors;
    /* The counts have no sectors of local memory, but the counters' share tells them. */
    double others = kernel->work.total.l1_cycles - culprits.whole.l1_cycles;
    double local =
        fmax(global_sectors * share / (1 - share) / KS_SECTORS_IN_A_LINE, culprits.whole.l1_cycles);
    removed[KS_UNIT_L1] = 1 - others / (others + local);
    removed[KS_UNIT_L2] = spared_at_level(share, global_sectors, kernel->l2_sectors);
    removed[KS_UNIT_DRAM] =
        spared_at_level(share, global_sectors, kernel->dram_bytes / KS_SECTOR_BYTES);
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

static double atomic_share(const ks_kernel_facts *kernel) {
    return ks_kernel_sector_share(kernel, KS_L1_SECTORS("global_op_atom"),
                                  KS_L1_SECTORS("global_op_red"));
}

/* Atomics on one address follow each other about every third cycle, and a warp's go one by one. So
 * they are the limit long before any unit seems full, and all other accesses queue behind them.
 * That shows in L2's atomic unit, or in full queues that hold mostly atomics. */
static bool queues_behind_atomics(const ks_kernel_facts *kernel) {
    const double *loads = kernel->loads, nearly_full = 0.25, busy = 0.7;
    bool fill_l2 = loads[KS_UNIT_ATOMICS] >= nearly_full;
    bool fill_queues = atomic_share(kernel) >= 0.5 && kernel->work.total.queueing >= notable;
    return (fill_l2 && loads[KS_UNIT_ATOMICS] >= 1.5 * loads[KS_UNIT_L2]) ||
           ((fill_l2 || fill_queues) && ks_highest_load(loads) < busy);
}

static bool is_contiguous(const ks_instruction_work *own) {
    double contiguous = own->work.threads * sizeof(float) / KS_SECTOR_BYTES;
    return ks_excess(contiguous, own->work.sectors) == 0 && own->work.sectors > 0 &&
           ks_extra_sectors(own) == 0;
}

static bool is_atomic(const ks_instruction_work *own) {
    return own->operation == KS_OP_GLOBAL_ATOMIC || own->operation == KS_OP_SHARED_ATOMIC;
}

/* Combining values first leaves one atomic of 32, and takes its retries and fences along. A warp's
 * neighbouring addresses have nothing to combine, unless other warps keep coming back to them. */
static double spare_atomics(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    const double most = 1 - 1.0 / KS_WARP_SIZE;
    if (!(own->work.threads > 0))
        return 0;
    if (own->use.loop && own->use.loop->retries)
        return most;
    if (!is_atomic(own))
        return kernel->work.lines.items[own->line].has_atomic && own->work.time > 0
                   ? most * fmin(own->work.at_fence / own->work.time, 1)
                   : 0;
    if (is_contiguous(own))
        return own->use.loop || kernel->loads[KS_UNIT_ATOMICS] > 0.75 * kernel->loads[KS_UNIT_L2]
                   ? most
                   : 0;
    if (own->operation == KS_OP_GLOBAL_ATOMIC && queues_behind_atomics(kernel))
        return most;
    return 1 - own->work.executed / own->work.threads;
}

static const char *evidence_of_atomics(const ks_kernel_facts *kernel, const ks_flaw *flaw,
                                       ks_findings *found) {
    const ks_loop *loop = flaw->culprits->worst->use.loop;
    ks_phrase time = ks_phrase_part(flaw->fix.warp_time);
    if (loop && loop->retries)
        return ks_findings_printf(
            found, "Its atomic is a loop of compare-and-swap, which takes %s of the warps' time.",
            time.text);
    if (queues_behind_atomics(kernel))
        return "Its atomics meet on so few addresses that all its accesses queue behind them.";
    return ks_findings_printf(
        found, "Each of a warp's threads makes an atomic, and warps lose %s of their time to that.",
        time.text);
}

void ks_rule_atomics(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_atomics, found);
    if (!culprits.line || !kernel->work.is_sampled)
        return;
    double spared = culprits.wasted.threads / culprits.whole.threads;
    double share = spared * atomic_share(kernel);
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    const ks_work *line = &culprits.on_line;
    bool shares_an_address =
        kernel->work.is_counted && line->threads >= KS_WARP_SIZE / 2.0 * line->sectors;
    if (!shares_an_address && flaw.fix.warp_time < notable &&
        !(kernel->loads[KS_UNIT_ATOMICS] >= notable))
        return;
    flaw.evidence = evidence_of_atomics(kernel, &flaw, found);
    flaw.place = ks_calling_line(kernel, culprits.worst);
    flaw.fix.removed[KS_UNIT_ATOMICS] = spared;
    flaw.fix.removed[KS_UNIT_L2] = share;
    flaw.fix.removed[KS_UNIT_L1] = fmax(share, l1_share(kernel, &culprits));
    flaw.fix.removed[KS_UNIT_INTEGER] = flaw.fix.removed[KS_UNIT_ISSUE];
    if (queues_behind_atomics(kernel)) {
        flaw.fix.warp_time = fmax(flaw.fix.warp_time, spared);
        flaw.fix.removed[KS_UNIT_L2] = flaw.fix.removed[KS_UNIT_L1] = spared;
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
