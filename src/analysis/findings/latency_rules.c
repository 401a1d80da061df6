/* Flaws that leave too few bytes in flight. docs/findings.md states these rules. */
#include <math.h>

#include "analysis/explain/accesses.h"
#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"
#include "metrics/names.h"

/* From this part of the warp time, a flaw is reported. */
static const double notable = 0.1;
/* A thread's registers hold about this many loads, and a fix seldom gains more than this factor. */
static const double most_in_flight = 8, most_overlap = 5;

/* The compiler unrolls a loop by this much unless something keeps it from that. */
static const size_t unrolled = 4;

/* Whether a loop waits for one lap's loads before it starts the next's. */
static bool is_serial(const ks_instruction_work *own) {
    return own->use.loop && !own->use.is_early && own->use.in_flight < unrolled;
}

static bool is_narrow(const ks_instruction_work *own) {
    double contiguous = own->work.threads * own->bytes / KS_SECTOR_BYTES;
    bool is_contiguous = contiguous > 0 && own->work.sectors > 0 && ks_extra_sectors(own) == 0 &&
                         ks_excess(contiguous, own->work.sectors) == 0;
    return ks_is_piece_of_vector(own) ||
           (is_contiguous && own->bytes <= (int)sizeof(float) && !own->use.follows_links);
}

/* A serial loop is the plainer cause of a wait, unless it only streams narrow values in and out,
 * with nearly all the warps that an SM can hold. */
static bool needs_unrolling(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    const double nearly_all_percent = 75;
    if (!is_serial(own))
        return false;
    if (!is_narrow(own) || own->use.depends_on_data ||
        !(ks_kernel_metric(kernel, KS_OCCUPANCY_PERCENT) >= nearly_all_percent))
        return true;
    for (size_t at = own->use.loop->first; at <= own->use.loop->last; at++) {
        const ks_instruction_work *other = &kernel->work.instructions.items[at];
        if (other->operation == KS_OP_GLOBAL_STORE && is_narrow(other))
            return kernel->work.total.at_barrier > 0;
    }
    return true;
}

static double spare_accesses(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return is_narrow(own) ? 1 - (double)own->bytes / KS_WIDEST_ACCESS : 0;
}

static double spare_addressing(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return own->use.addresses ? spare_accesses(kernel, own->use.addresses) : 0;
}

/* A warp's access of four bytes a thread fills a cache line, so that is no waste in itself. */
static bool is_wasteful(const ks_instruction_work *own) {
    return is_narrow(own) && (own->bytes < (int)sizeof(float) || ks_is_piece_of_vector(own));
}

static double spare_wasteful_accesses(const ks_kernel_facts *kernel,
                                      const ks_instruction_work *own) {
    return is_wasteful(own) ? spare_accesses(kernel, own) : 0;
}

/* L1 takes a cycle for each access, however little it moves. */
static double spare_l1_share(const ks_kernel_facts *kernel) {
    double spare = 0;
    for (size_t at = 0; at < kernel->work.instructions.count; at++) {
        const ks_instruction_work *own = &kernel->work.instructions.items[at];
        if (is_narrow(own))
            spare += own->work.l1_cycles - own->work.ideal_sectors / KS_SECTORS_IN_A_LINE;
    }
    return spare / kernel->work.total.l1_cycles;
}

void ks_rule_narrow_loads(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_accesses, found);
    ks_culprits wasteful = ks_find_culprits(kernel, spare_wasteful_accesses, found);
    bool wastes = wasteful.line && 2 * wasteful.wasted.executed >= culprits.wasted.executed;
    if (!culprits.line || !kernel->work.is_sampled || !(wastes || kernel->has_loads) ||
        (!wastes && (culprits.whole.time < notable || *kernel->library)))
        return;
    ks_flaw flaw = {wastes ? &wasteful : &culprits, ks_fix_of(kernel, &culprits)};
    ks_culprits addressing = ks_find_culprits(kernel, spare_addressing, found);
    ks_fix_extend(&flaw.fix, kernel, &addressing);
    flaw.fix.removed[KS_UNIT_L1] = spare_l1_share(kernel);
    /* L1 writes through, so each piece of a vector is a store to L2. */
    flaw.fix.removed[KS_UNIT_L2] = fmin(culprits.whole.sectors - culprits.whole.ideal_sectors,
                                        kernel->l2_sectors - kernel->work.total.ideal_sectors) /
                                   kernel->l2_sectors;
    const ks_instruction_work *worst = flaw.culprits->worst;
    flaw.place = ks_calling_line(kernel, worst);
    /* Tensor cores would bring wide loads with them. */
    flaw.standing = ks_speedup_found(found, "no-tensor-cores") > 1 ? KS_CHANCE
                    : wastes                                       ? KS_WASTE
                    : needs_unrolling(kernel, worst)               ? KS_CHANCE
                                                                   : KS_WAITING;
    flaw.is_slight = !wastes || culprits.whole.time < notable;
    flaw.evidence =
        ks_findings_printf(found, "Each thread moves %d byte%s at a time, where %d can go as one.",
                           worst->bytes, worst->bytes == 1 ? "" : "s", KS_WIDEST_ACCESS);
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

static bool fetches(const ks_instruction_work *own) {
    return ks_loads_from_afar(own->operation) || own->operation == KS_OP_ASYNC_COPY ||
           own->operation == KS_OP_TMA_LOAD;
}

/* How many times more could be in flight. A list's links come one by one, so only as many lists
 * can overlap as a thread now follows in turn. */
static double room_in_flight(const ks_instruction_work *own) {
    const double one_more_stage = 2;
    if (!ks_loads_from_afar(own->operation))
        return one_more_stage;
    if (own->use.in_flight >= unrolled)
        return 1;
    double room = fmin(most_in_flight / fmax((double)own->use.in_flight, 1), most_overlap);
    return fmax(own->use.follows_links ? fmin(room, own->use.loop->starts) : room, 1);
}

static double wait_for_data(const ks_instruction_work *own) {
    return fetches(own) && own->work.time > 0 ? fmax(1 - own->work.queueing / own->work.time, 0)
                                              : 0;
}

static double overlapped_wait(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return (1 - 1 / room_in_flight(own)) * wait_for_data(own);
}

/* What is left of a wait, if the load could be started a lap earlier. */
static double prefetched_wait(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    bool can_be_earlier = ks_loads_from_afar(own->operation) && own->use.loop &&
                          !own->use.is_early && !own->use.follows_links;
    return can_be_earlier ? wait_for_data(own) - overlapped_wait(kernel, own) : 0;
}

static double mendable_wait(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return overlapped_wait(kernel, own) + prefetched_wait(kernel, own);
}

static double any_wait(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return wait_for_data(own);
}

/* A load that starts earlier hides behind whatever else a warp does. */
static double hidden_share(const ks_kernel_facts *kernel, ks_findings *found) {
    ks_culprits all = ks_find_culprits(kernel, any_wait, found);
    ks_culprits overlapped = ks_find_culprits(kernel, overlapped_wait, found);
    ks_culprits prefetched = ks_find_culprits(kernel, prefetched_wait, found);
    double other_work = 1 - ks_fix_of(kernel, &all).warp_time - kernel->work.total.queueing;
    return ks_fix_of(kernel, &overlapped).warp_time +
           fmin(ks_fix_of(kernel, &prefetched).warp_time, fmax(other_work, 0));
}

/* Unrolling may have put a whole chain in one lap of the loop around it. */
static bool is_in_chain(const ks_instruction_work *own) {
    return own && (own->use.follows_links ||
                   (own->use.loop && own->use.loop->chained_loads >= 2 * unrolled));
}

static const char *evidence_of_latency(const ks_instruction_work *worst, double waiting,
                                       ks_findings *found) {
    const char *how = "";
    if (is_in_chain(worst))
        how = ", each of which gives the next one's address";
    else if (worst && ks_loads_from_afar(worst->operation))
        how = ks_findings_printf(found, ", with %zu in flight in each warp", worst->use.in_flight);
    return ks_findings_printf(
        found, "Warps spend %s of their time waiting for loads from global memory%s.",
        ks_phrase_part(waiting).text, how);
}

void ks_rule_memory_latency(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, mendable_wait, found);
    ks_flaw flaw = {&culprits, .standing = KS_CHANCE, .is_slight = true};
    double waiting = culprits.whole.time;
    if (kernel->work.is_sampled) {
        flaw.fix.warp_time = kernel->has_loads ? hidden_share(kernel, found) : culprits.wasted.time;
    } else {
        waiting = ks_kernel_stall_share(kernel, KS_STALL_PREFIX "long_scoreboard" KS_STALL_SUFFIX);
        flaw.fix.warp_time = waiting * (1 - 1 / most_overlap);
    }
    const ks_instruction_work *worst = kernel->work.is_sampled ? culprits.worst : NULL;
    bool is_plain = worst && is_serial(worst);
    if (!(waiting >= (is_plain ? notable / 2 : 2 * notable)) ||
        (!is_plain && ks_gain_estimate(kernel, &flaw.fix).speedup == 1))
        return;
    flaw.standing = worst && needs_unrolling(kernel, worst) ? KS_WAITING : KS_CHANCE;
    flaw.place = ks_calling_line(kernel, worst);
    flaw.evidence = evidence_of_latency(worst, waiting, found);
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
    if (is_in_chain(worst))
        flaw.advice = (ks_advice){"A thread follows several chains of loads, one after another. "
                                  "Follow them together, in one loop."};
    ks_add_flaw(kernel, found, &flaw);
}
