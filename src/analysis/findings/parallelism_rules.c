/* Flaws in how a kernel's work is spread over SMs and warps. docs/findings.md has these rules. */
#include <math.h>
#include <string.h>

#include "analysis/explain/ending.h"
#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"
#include "metrics/names.h"

/* Evening the work out is reported if it could gain this factor. */
static const double uneven = 1.15;
/* From this one, it is reported even if another limit hides it. */
static const double very_uneven = 1.25;

/* More threads can share the work only if each now has many items, or laps that hardly depend on
 * each other. Unknown counts as true. */
static bool can_be_split(const ks_kernel_facts *kernel) {
    const double few_items = 4;
    double items = 0, serial = 0;
    for (size_t at = 0; at < kernel->work.instructions.count; at++) {
        const ks_instruction_work *own = &kernel->work.instructions.items[at];
        if (ks_uses_memory(own->operation) && !own->use.follows_links)
            items += own->work.executed * fmax((double)own->bytes / sizeof(float), 1);
        bool is_serial = !own->use.loop || own->use.follows_links;
        serial += own->work.time * (is_serial ? 1 : own->use.loop->serial_share);
    }
    return !kernel->work.is_sampled || serial < 0.5 || items > few_items * kernel->work.warps;
}

void ks_rule_few_blocks(const ks_facts *facts, ks_findings *found) {
    const double few_sms = 0.75, few_waves = 0.25;
    const ks_kernel_facts *kernel = facts->kernel;
    double waves = ks_kernel_metric(kernel, KS_WAVES), blocks = kernel->blocks;
    bool leaves_sms_idle = blocks * uneven <= kernel->sm_count;
    if (!(blocks > 0) || (!leaves_sms_idle && !(waves > 0 && waves <= few_waves)))
        return;
    /* A grid that gives every scheduler a warp may be as large as the problem allows. */
    bool idles_schedulers =
        kernel->work.warps > 0 && kernel->work.warps < KS_SCHEDULERS * kernel->sm_count;
    ks_flaw flaw = {.fix.more_sms = kernel->sm_count / blocks,
                    .standing = leaves_sms_idle    ? KS_WASTE
                                : idles_schedulers ? KS_SCARCITY
                                                   : KS_CHANCE,
                    .is_slight = blocks > few_sms * kernel->sm_count};
    if (can_be_split(kernel))
        flaw.fix.more_warps = fmax(flaw.fix.more_sms, waves > 0 ? 1 / waves : 1);
    else if (leaves_sms_idle) /* the same warps spread out, and no longer wait for each other */
        flaw.fix.warp_time = kernel->work.turn_taking + kernel->work.total.queueing;
    if (leaves_sms_idle)
        flaw.evidence =
            ks_findings_printf(found, "With %.0f block%s, %.0f of %.0f SMs stay idle.", blocks,
                               blocks == 1 ? "" : "s", kernel->sm_count - blocks, kernel->sm_count);
    else
        flaw.evidence = ks_findings_printf(found, "Its %.0f blocks fill %s of the GPU's room.",
                                           blocks, ks_phrase_part(waves).text);
    flaw.advice = (ks_advice){
        "Split the work among more blocks, with less for each thread, or batch several launches "
        "into one.",
        "Use smaller blocks for a larger grid, or split the reduction among several programs.",
        "Launch with a larger dim and less work for each thread, or with a smaller block_dim.",
        .helion = "Use smaller block_sizes for a larger grid, or tile the reduced "
                  "dimension too.",
        .inductor = "Use a larger batch, or mode=\"reduce-overhead\" if the model has many "
                    "such kernels.",
        .tilelang = "Use smaller tiles for a larger grid in T.Kernel, or split the "
                    "reduction among blocks.",
        .cutile = "Use smaller tiles for a larger grid, or split the reduction among "
                  "several blocks."};
    ks_add_flaw(kernel, found, &flaw);
}

/* The blocks that run at once, as far as a tail goes: as many as fit, or one on each SM. */
static double wave_of(const ks_kernel_facts *kernel) {
    double waves = ks_kernel_metric(kernel, KS_WAVES);
    return waves > 1 ? kernel->blocks / waves : waves > 0 ? kernel->sm_count : NAN;
}

/* The crowding that blocks of equal work would cause. */
static double crowding_by_tail(const ks_kernel_facts *kernel) {
    double wave = wave_of(kernel), waves = kernel->blocks / wave;
    double each = kernel->blocks / kernel->sm_count;
    double last = fmin(fmod(kernel->blocks, wave) / kernel->sm_count, 1);
    return fmax(ceil(each) / each, ceil(waves) / (floor(waves) + last));
}

static bool has_unequal_blocks(const ks_kernel_facts *kernel) {
    double waves = kernel->blocks / wave_of(kernel);
    if (kernel->blocks < kernel->sm_count)
        return kernel->crowding >= very_uneven * kernel->sm_count / kernel->blocks;
    /* The SMs that finish first may take several blocks of the last wave each. */
    return kernel->crowding >= uneven * crowding_by_tail(kernel) &&
           !(kernel->crowding <= ceil(waves) / waves);
}

void ks_rule_tail(const ks_facts *facts, ks_findings *found) {
    const double least = 1.1;
    const ks_kernel_facts *kernel = facts->kernel;
    double wave = wave_of(kernel), waves = kernel->blocks / wave, spare = ceil(waves) / waves;
    if (!(waves > 1 && spare >= least) || has_unequal_blocks(kernel))
        return;
    ks_ending ending = ks_kernel_ending(kernel);
    if (ks_ends_at_once(ending))
        return;
    /* Blocks that all fit at once only take longer where they share an SM. */
    bool all_fit = ks_kernel_metric(kernel, KS_WAVES) <= 1;
    ks_flaw flaw = {
        .fix = {.more_warps = all_fit ? fmin(spare, kernel->crowding) : spare, .more_sms = spare},
        .is_slight = spare < very_uneven || all_fit};
    flaw.evidence =
        all_fit
            ? ks_findings_printf(found,
                                 "Its %.0f blocks give some of the %.0f SMs %.0f, and the "
                                 "others only %.0f.",
                                 kernel->blocks, wave, ceil(waves), floor(waves))
            : ks_findings_printf(
                  found,
                  "The GPU runs %.0f of its %.0f blocks at once, so the last wave is only %s full.",
                  wave, kernel->blocks, ks_phrase_part(waves - floor(waves)).text);
    flaw.evidence = ks_with_ending(found, flaw.evidence, ending);
    flaw.advice = (ks_advice){
        ks_findings_printf(found,
                           "Launch a multiple of %.0f blocks that loop over the work, or many more "
                           "blocks with less work each.",
                           wave),
        ks_findings_printf(
            found, "Choose block sizes that give a multiple of %.0f programs, or many more.", wave),
        ks_findings_printf(found, "Pass max_blocks=%.0f to wp.launch, or a smaller block_dim.",
                           wave),
        .helion = "Use smaller block_sizes, or pid_type=\"persistent_blocked\"."};
    ks_add_flaw(kernel, found, &flaw);
}

/* The line of the kernel's own function under which most time is spent. */
static ks_source_frame costliest_line(const ks_kernel_facts *kernel) {
    if (!kernel->work.is_sampled)
        return (ks_source_frame){0};
    const ks_tree *tree = &kernel->analysis->tree;
    const ks_tree_line *costliest = NULL;
    for (const ks_tree_line *site = tree->sites.items; site < tree->sites.items + tree->sites.count;
         site++)
        if (site->frame && site->node == 0 &&
            (!costliest || ks_cost_samples(&site->total) > ks_cost_samples(&costliest->total)))
            costliest = site;
    return costliest ? (ks_source_frame){.function = tree->nodes.items[0].function,
                                         .file = costliest->frame->file,
                                         .line = costliest->frame->line}
                     : (ks_source_frame){0};
}

/* How many times more warps a busy SM would have if all ended together. Brief blocks leave gaps
 * for another reason, which is the time that it takes to start each. */
static double room_left_by_early_warps(const ks_kernel_facts *kernel) {
    const double brief_ns = 10e3;
    double waves = ks_kernel_metric(kernel, KS_WAVES);
    double at_first = ks_kernel_metric(kernel, KS_MOST_OCCUPANCY_PERCENT) * waves / ceil(waves);
    double room = at_first / ks_kernel_metric(kernel, KS_OCCUPANCY_PERCENT);
    return kernel->duration_ns / ceil(waves) >= brief_ns ? fmax(room, 1) : 1;
}

/* A small grid or a tail idles SMs too, so this is what they don't explain. */
static ks_flaw crowded_sms(const ks_kernel_facts *kernel, ks_findings *found, double room) {
    double crowding = kernel->crowding * fmin(kernel->blocks / kernel->sm_count, 1);
    return (ks_flaw){
        .fix = {.more_warps = crowding * room, .more_sms = crowding},
        .evidence = ks_findings_printf(found, "The busiest SM works %s as long as the average one.",
                                       ks_phrase_factor(crowding).text),
        .standing = crowding >= very_uneven ? KS_WASTE : KS_WAITING};
}

/* Every SM may have a straggler, and so seem as busy as the others. */
static ks_flaw stragglers(ks_findings *found, double room) {
    return (ks_flaw){
        .fix.more_warps = room,
        .evidence = ks_findings_printf(
            found, "Some warps end long before others, so an SM has %s of its warps on average.",
            ks_phrase_part(1 / room).text),
        .standing = KS_SCARCITY};
}

void ks_rule_sm_imbalance(const ks_facts *facts, ks_findings *found) {
    const double much_room = 1.7;
    const ks_kernel_facts *kernel = facts->kernel;
    bool is_crowded = has_unequal_blocks(kernel);
    double room = room_left_by_early_warps(kernel);
    if (!is_crowded && (room < much_room || ks_speedup_found(found, "divergence") > 1))
        return;
    ks_flaw flaw = is_crowded ? crowded_sms(kernel, found, room) : stragglers(found, room);
    if (flaw.standing != KS_WASTE && ks_gain_estimate(kernel, &flaw.fix).speedup < KS_WORTH_A_FIX)
        return;
    flaw.place = costliest_line(kernel);
    flaw.evidence = ks_with_ending(found, flaw.evidence, ks_kernel_ending(kernel));
    flaw.advice = (ks_advice){
        "Deal the costly items out among all blocks, use more and smaller blocks, or start the "
        "costliest first.",
        "Give the programs equal work, or order tl.program_id so that the costliest come first.",
        .gluon = "Give the programs equal work, or order gl.program_id so that the "
                 "costliest come first.",
        .helion = "Give the tiles equal work, or use smaller block_sizes."};
    ks_add_flaw(kernel, found, &flaw);
}

static const struct {
    const char *metric, *name;
    double most_gain; /* registers can seldom be cut by more */
    ks_advice advice;
} resources[] = {
    /* First, as the shared memory that the driver reserves allows just as many. */
    {KS_OCCUPANCY_LIMIT("blocks"),
     "Its small blocks leave",
     4,
     {"Use at least 64 threads in a block.", "Raise num_warps.", "Raise block_dim.",
      .tilelang = "Raise `threads` in T.Kernel.", .cutile = "Use larger tiles."}},
    {KS_OCCUPANCY_LIMIT("registers"),
     "Its registers leave",
     3,
     {"Use fewer registers, such as by asking for more blocks with __launch_bounds__.",
      "Use smaller blocks, raise num_warps, or set maxnreg.",
      "Keep fewer values alive, such as by splitting the kernel or unrolling less.",
      .helion = "Use smaller block_sizes, raise num_warps, or set maxnreg.",
      .cute = "Keep smaller fragments in registers, or pass min_blocks_per_mp to "
              "launch.",
      .tilelang = "Use smaller fragments or more threads, or call "
                  "T.annotate_min_blocks_per_sm.",
      .cutile = "Use smaller tiles, or pass a higher `occupancy` to ct.kernel."}},
    {KS_OCCUPANCY_LIMIT("shared_mem"),
     "Its shared memory leaves",
     8,
     {"Use less shared memory for each thread.", "Lower num_stages, or use smaller blocks.",
      "Use smaller tiles, or a larger block_dim.",
      .gluon = "Allocate fewer or smaller buffers of shared memory.",
      .helion = "Lower num_stages, or use smaller block_sizes.",
      .tilelang = "Lower num_stages in T.Pipelined, or use smaller tiles in "
                  "T.alloc_shared.",
      .cutile = "Use smaller tiles, or pass a higher `occupancy` to ct.kernel."}},
};

/* Kernels for tensor cores or TMA are built to hide latency with few warps. But one that leaves
 * each scheduler a single warp, and every unit half idle, can use a second. */
static double most_useful_warps(const ks_kernel_facts *kernel) {
    const double much_tensor_work = 0.1, half_idle = 0.5;
    if (!(kernel->loads[KS_UNIT_TENSOR] >= much_tensor_work) && !kernel->work.uses_tma)
        return INFINITY;
    double at_once = kernel->work.warps / ks_kernel_metric(kernel, KS_WAVES) / kernel->sm_count;
    return round(at_once) <= KS_SCHEDULERS && ks_highest_load(kernel->loads) < half_idle ? 2 : 1;
}

void ks_rule_occupancy(const ks_facts *facts, ks_findings *found) {
    const double low = 0.5, nearly_full = 0.9;
    const ks_kernel_facts *kernel = facts->kernel;
    double occupancy = ks_kernel_metric(kernel, KS_MOST_OCCUPANCY_PERCENT) / 100;
    double waves = ks_kernel_metric(kernel, KS_WAVES);
    if (!(occupancy > 0 && occupancy <= low && waves > nearly_full) ||
        most_useful_warps(kernel) == 1)
        return;
    size_t scarcest = KS_COUNT(resources);
    double fewest_blocks = ks_kernel_metric(kernel, KS_OCCUPANCY_LIMIT("warps"));
    for (size_t at = 0; at < KS_COUNT(resources); at++) {
        double blocks = ks_kernel_metric(kernel, resources[at].metric);
        scarcest = blocks < fewest_blocks ? at : scarcest;
        fewest_blocks = fmin(blocks, fewest_blocks);
    }
    if (scarcest == KS_COUNT(resources))
        return;
    /* Tensor cores would need few warps, so more warps are no cause to put before them. */
    bool lacks_tensor_cores = ks_speedup_found(found, "no-tensor-cores") > 1;
    ks_flaw flaw = {.advice = resources[scarcest].advice,
                    .standing = lacks_tensor_cores ? KS_WAITING : KS_SCARCITY,
                    .is_slight = occupancy > low / 2};
    if (strcmp(resources[scarcest].metric, KS_OCCUPANCY_LIMIT("shared_mem")) == 0)
        flaw.place = ks_line_with(kernel, found, "__shared__");
    /* Small blocks also end faster than the GPU can start them. */
    double achieved = scarcest == 0 ? ks_kernel_metric(kernel, KS_OCCUPANCY_PERCENT) / 100 : NAN;
    flaw.fix.more_warps =
        fmin(fmin(1 / fmin(achieved, occupancy), can_be_split(kernel) ? INFINITY : waves),
             fmin(resources[scarcest].most_gain, most_useful_warps(kernel)));
    flaw.evidence =
        ks_findings_printf(found, "%s room for only %s of the warps that an SM can hold.",
                           resources[scarcest].name, ks_phrase_part(occupancy).text);
    ks_add_flaw(kernel, found, &flaw);
}

static double wait_at_barrier(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return own->work.at_barrier > 0 ? fmin(own->work.at_barrier / own->work.time, 1) : 0;
}

/* Warps with nothing to do still issue short branches' accesses, which then move nothing. */
static double is_empty_access(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    bool is_shared = own->operation == KS_OP_SHARED_STORE ||
                     (own->operation == KS_OP_SHARED_LOAD && own->role == KS_ROLE_LOAD);
    return kernel->work.is_counted && is_shared ? 1 - own->work.wavefronts / own->work.executed : 0;
}

/* A framework's sum across the block brings its own barriers, which a loop then meets in every
 * lap. */
static double is_repeated_sum(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    const ks_line_work *line = &kernel->work.lines.items[own->line];
    return own->is_in_builtin && own->use.loop && line->has_barrier && line->has_shuffle &&
           !kernel->work.uses_tensor_cores;
}

/* Warps also wait at a barrier for one that a slow access holds up, which is no imbalance. */
void ks_rule_barrier_imbalance(const ks_facts *facts, ks_findings *found) {
    const double notable = 0.1, much_waiting = 1.0 / 3;
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, wait_at_barrier, found);
    double waiting = kernel->work.is_sampled
                         ? culprits.wasted.time
                         : ks_kernel_stall_share(kernel, KS_STALL_PREFIX "barrier" KS_STALL_SUFFIX);
    ks_flaw flaw = {&culprits, .fix.warp_time = waiting - kernel->work.held_up};
    ks_culprits sums = ks_find_culprits(kernel, is_repeated_sum, found);
    ks_culprits spare = sums.line ? sums : ks_find_culprits(kernel, is_empty_access, found);
    flaw.fix.warp_time += spare.wasted.time - fmin(spare.wasted.at_barrier, flaw.fix.warp_time);
    flaw.fix.removed[KS_UNIT_ISSUE] = spare.instruction_share;
    flaw.fix.removed[KS_UNIT_L1] = spare.wasted.l1_cycles / kernel->work.total.l1_cycles;
    if (!(flaw.fix.warp_time >= notable && waiting >= (sums.line ? notable : 2 * notable)))
        return;
    flaw.is_slight = flaw.fix.warp_time < much_waiting;
    flaw.standing = flaw.is_slight ? KS_WAITING : KS_WASTE;
    flaw.place = ks_calling_line(kernel, culprits.worst);
    flaw.evidence = ks_findings_printf(
        found, "Warps spend %s of their time at barriers, waiting for the slowest of their block.",
        ks_phrase_part(waiting).text);
    flaw.advice = (ks_advice){
        "Share the work before the barrier among all warps, drop barriers that protect nothing, "
        "or use smaller blocks.",
        "Lower num_warps, or reduce across the block less often.",
        "Give a block's threads equal work between tile operations, or lower block_dim.",
        .tilelang = "Lower `threads` in T.Kernel, or reduce across the block less often.",
        .cutile = "Reduce across a tile less often, such as once after the loop."};
    ks_add_flaw(kernel, found, &flaw);
}
