/* Flaws in how a kernel's work is spread over SMs and warps. docs/findings.md has these rules. */
#include <math.h>
#include <string.h>

#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"
#include "metrics/names.h"

/* Beyond this factor, more warps on an SM mostly get in each other's way. */
static const double most_extra_warps = 4;
/* Evening the work out is reported if it could gain this factor. */
static const double uneven = 1.15;
/* From this one, it is reported even if another limit hides it. */
static const double very_uneven = 1.25;

/* More threads can share the work only if each now has many items. Unknown counts as true. */
static bool can_be_split(const ks_kernel_facts *kernel) {
    const double few_items = 4;
    const ks_kernel *shape = kernel->shape;
    double items = 0, threads = (double)(shape->block_x * shape->block_y * shape->block_z);
    for (size_t at = 0; at < kernel->work.instructions.count; at++) {
        const ks_instruction_work *own = &kernel->work.instructions.items[at];
        if (ks_uses_memory(own->operation))
            items += own->work.executed * fmax((double)own->bytes / sizeof(float), 1);
    }
    return !kernel->work.is_counted ||
           items > few_items * kernel->blocks * ceil(threads / KS_WARP_SIZE);
}

void ks_rule_few_blocks(const ks_facts *facts, ks_findings *found) {
    const double few_sms = 0.75, few_waves = 0.25;
    const ks_kernel_facts *kernel = facts->kernel;
    double waves = ks_kernel_metric(kernel, KS_WAVES), blocks = kernel->blocks;
    bool leaves_sms_idle = blocks <= few_sms * kernel->sm_count;
    if (!(blocks > 0) || (!leaves_sms_idle && !(waves > 0 && waves <= few_waves)))
        return;
    ks_flaw flaw = {.is_common = !leaves_sms_idle};
    flaw.fix.more_warps =
        fmax(kernel->sm_count / blocks, waves > 0 ? fmin(1 / waves, most_extra_warps) : 1);
    /* Otherwise the same warps only spread out, and no longer wait for each other's turns. */
    if (!can_be_split(kernel))
        flaw.fix = (ks_fix){.warp_time = leaves_sms_idle ? kernel->work.turn_taking +
                                                               kernel->work.total.queueing
                                                         : 0};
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

void ks_rule_tail(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    double waves = ks_kernel_metric(kernel, KS_WAVES);
    ks_flaw flaw = {.fix.more_warps = ceil(waves) / waves};
    flaw.is_common = flaw.fix.more_warps < very_uneven;
    if (!(waves > 1 && kernel->blocks > 0 && flaw.fix.more_warps >= uneven))
        return;
    double wave = kernel->blocks / waves;
    flaw.evidence = ks_findings_printf(
        found, "The GPU runs %.0f of its %.0f blocks at once, so the last wave is only %s full.",
        wave, kernel->blocks, ks_phrase_part(waves - floor(waves)).text);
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

/* A small grid or a tail idles SMs too, and has been reported if it is the cause. */
void ks_rule_sm_imbalance(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    double all_sms = (double)kernel->device->sm_count;
    double mean = ks_kernel_metric(kernel, KS_MEAN_SM_CYCLES) * all_sms / kernel->sm_count;
    ks_flaw flaw = {.fix.more_warps = ks_kernel_metric(kernel, KS_MOST_SM_CYCLES) / mean};
    if (!(mean > 0 && flaw.fix.more_warps >= uneven) || kernel->blocks < kernel->sm_count ||
        ks_speedup_found(found, "tail") > 0)
        return;
    flaw.is_common = flaw.fix.more_warps < very_uneven;
    flaw.place = costliest_line(kernel);
    flaw.evidence = ks_findings_printf(found, "The busiest SM works %s as long as the average one.",
                                       ks_phrase_factor(flaw.fix.more_warps).text);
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
    double most_gain; /* registers can seldom be more than halved */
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
     2,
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
     4,
     {"Use less shared memory for each thread.", "Lower num_stages, or use smaller blocks.",
      "Use smaller tiles, or a larger block_dim.",
      .gluon = "Allocate fewer or smaller buffers of shared memory.",
      .helion = "Lower num_stages, or use smaller block_sizes.",
      .tilelang = "Lower num_stages in T.Pipelined, or use smaller tiles in "
                  "T.alloc_shared.",
      .cutile = "Use smaller tiles, or pass a higher `occupancy` to ct.kernel."}},
};

/* Kernels for tensor cores are built to hide latency with few warps. */
void ks_rule_occupancy(const ks_facts *facts, ks_findings *found) {
    const double low = 0.5, much_tensor_work = 0.1;
    const ks_kernel_facts *kernel = facts->kernel;
    double occupancy = ks_kernel_metric(kernel, KS_MOST_OCCUPANCY_PERCENT) / 100;
    double waves = ks_kernel_metric(kernel, KS_WAVES);
    if (!(occupancy > 0 && occupancy <= low && waves > 1) ||
        kernel->loads[KS_UNIT_TENSOR] >= much_tensor_work)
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
    ks_flaw flaw = {.advice = resources[scarcest].advice, .is_common = occupancy > low / 2};
    if (strcmp(resources[scarcest].metric, KS_OCCUPANCY_LIMIT("shared_mem")) == 0)
        flaw.place = ks_line_with(kernel, found, "__shared__");
    flaw.fix.more_warps = fmin(fmin(1 / occupancy, waves), resources[scarcest].most_gain);
    flaw.evidence =
        ks_findings_printf(found, "%s room for only %s of the warps that an SM can hold.",
                           resources[scarcest].name, ks_phrase_part(occupancy).text);
    ks_add_flaw(kernel, found, &flaw);
}

static double wait_at_barrier(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return own->work.at_barrier > 0 ? fmin(own->work.at_barrier / own->work.time, 1) : 0;
}

/* Warps also wait at a barrier for one that a slow access holds up. So flaws found before this one
 * explain as much of that wait as they do of the time in between. */
void ks_rule_barrier_imbalance(const ks_facts *facts, ks_findings *found) {
    const double much_waiting = 0.2;
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, wait_at_barrier, found);
    double waiting = kernel->work.is_sampled
                         ? culprits.wasted.time
                         : ks_kernel_stall_share(kernel, KS_STALL_PREFIX "barrier" KS_STALL_SUFFIX);
    double explained = fmax(ks_speedup_found(found, NULL), 1);
    ks_flaw flaw = {&culprits, .fix.warp_time = isinf(explained) ? waiting : waiting / explained};
    flaw.is_common = flaw.fix.warp_time < 1.0 / 3;
    if (!(flaw.fix.warp_time >= much_waiting))
        return;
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
