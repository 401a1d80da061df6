/* Flaws in what a kernel computes with. docs/findings.md states these rules. */
#include <math.h>

#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"

/* From this part of the kernel's instructions, or of its warp time, a flaw is reported. */
static const double notable = 0.1;

/* From this part, it is mentioned if it gains something, or if nothing else is. */
static const double faint = 0.01;

static void weigh(ks_flaw *flaw) {
    flaw->is_slight = flaw->culprits->instruction_share < 2 * notable;
    flaw->standing = flaw->is_slight && flaw->fix.warp_time < 2 * notable ? KS_CHANCE : KS_WASTE;
}

/* The part of the kernel's arithmetic that the culprits waste. */
static double arithmetic_share(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    double all = 0;
    for (size_t at = 0; at < kernel->work.lines.count; at++)
        all += kernel->work.lines.items[at].arithmetic;
    return culprits->wasted.executed / all;
}

static double lanes_of(const ks_work *work) {
    return work->threads / work->executed;
}

static bool has_clearly_more_lanes(const ks_instruction_work *one,
                                   const ks_instruction_work *other) {
    return (1 - 2 * notable) * lanes_of(&one->work) >= lanes_of(&other->work);
}

/* A store by one thread is how a sum is written, and retries are the atomics' flaw. */
static double idle_lanes(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    const double usual_fill = 0.92; /* of a mended warp, as items never sort out evenly */
    double idle = 1 - lanes_of(&own->work) / (usual_fill * KS_WARP_SIZE);
    bool could_be_full =
        !ks_uses_memory(own->operation) || (own->use.loop && (ks_loads_from_afar(own->operation) ||
                                                              own->operation == KS_OP_SHARED_LOAD));
    return could_be_full && !(own->use.loop && own->use.loop->retries) && idle >= 2 * notable ? idle
                                                                                              : 0;
}

/* Going back from an instruction, the first branch that still had clearly more threads. Those that
 * a loop's first lap still had were lost at the branch that ends it. */
static const ks_instruction_work *splitting_branch(const ks_kernel_work *code,
                                                   const ks_instruction_work *idle) {
    const ks_instruction_work *first = code->instructions.items;
    for (const ks_instruction_work *own = idle; own > first; own--) {
        const ks_loop *loop = own->use.loop;
        if (!has_clearly_more_lanes(own - 1, idle))
            continue;
        if (own[-1].is_conditional_branch)
            return own - 1;
        if (loop && own == first + loop->first && first + loop->last >= idle &&
            !has_clearly_more_lanes(own, idle))
            return first + loop->last;
    }
    return NULL;
}

void ks_rule_idle_lanes(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, idle_lanes, found);
    if (!culprits.line || culprits.instruction_share < faint)
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    for (int unit = KS_UNIT_FP64; unit < KS_UNIT_ISSUE; unit++)
        flaw.fix.removed[unit] = arithmetic_share(kernel, &culprits);
    flaw.fix.removed[KS_UNIT_L1] = culprits.wasted.l1_cycles / kernel->work.total.l1_cycles / 2;
    weigh(&flaw);
    const ks_instruction_work *branch = splitting_branch(&kernel->work, culprits.worst);
    bool starts_idle = kernel->work.is_counted && lanes_of(&kernel->work.instructions.items->work) <
                                                      (1 - 2 * notable) * KS_WARP_SIZE;
    flaw.place = !branch && starts_idle ? kernel->start
                                        : ks_calling_line(kernel, branch ? branch : culprits.worst);
    flaw.evidence = ks_findings_printf(found,
                                       "Only %.0f of a warp's %d threads are active %s. Fuller "
                                       "warps would spare %s of all instructions.",
                                       lanes_of(&culprits.on_line), KS_WARP_SIZE,
                                       branch        ? "after this branch"
                                       : starts_idle ? "in blocks of this size"
                                                     : "here",
                                       ks_phrase_part(culprits.instruction_share).text);
    flaw.advice = (ks_advice){
        "Give the threads of a warp items that take the same path and as many laps, or share the "
        "work of the active threads among them all.",
        .warp = "Order the items so that neighbouring threads take the same path and as many laps, "
                "such as with wp.hash_grid_point_id. A hash grid needs enough cells that distant "
                "points don't share one, and the smallest radius that will do.",
        .helion = "Choose block_sizes that divide the tensor's sizes, or lower num_warps.",
        .cutile = "Choose tile shapes that divide the array's, so that fewer elements are"
                  " padding."};
    if (!branch && starts_idle)
        flaw.advice = (ks_advice){"Use a multiple of 32 threads in a block.",
                                  .warp = "Use a block_dim that is a multiple of 32."};
    ks_add_flaw(kernel, found, &flaw);
}

static double spare_fp64(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return own->operation == KS_OP_FP64 && !ks_may_never_run(kernel, own)
               ? 1 - 1 / ks_fp32_advantage(kernel->device)
               : 0;
}

static double is_fp64_conversion(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return own->operation == KS_OP_FP64_CONVERSION;
}

/* A function such as exp is a long polynomial among about as many other instructions, and the one
 * for floats is about a third as long. Plain arithmetic has few others, or loads between them. */
static double spare_steps_of_fp64_routines(const ks_kernel_facts *kernel,
                                           const ks_instruction_work *own) {
    const double shortest = 8;
    const ks_line_work *line = &kernel->work.lines.items[own->line];
    bool is_routine = line->fp64 >= shortest * fmax(line->accesses / 2, line->conversions / 2) &&
                      line->fp64 > 0 && line->arithmetic - line->conversions >= 1.5 * line->fp64;
    return is_routine && !ks_uses_memory(own->operation) && own->operation != KS_OP_FP64_CONVERSION
               ? 2.0 / 3
               : 0;
}

void ks_rule_fp64(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_fp64, found);
    double share = culprits.whole.executed / kernel->work.total.executed;
    if (!culprits.line)
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    flaw.is_slight = kernel->work.is_sampled && share < notable / 2 &&
                     culprits.whole.time < notable && !(kernel->loads[KS_UNIT_FP64] >= notable);
    ks_culprits conversions = ks_find_culprits(kernel, is_fp64_conversion, found);
    ks_culprits routines = ks_find_culprits(kernel, spare_steps_of_fp64_routines, found);
    /* The rest stay, on a faster unit, whose new load stands here as what is left. */
    double *removed = flaw.fix.removed;
    removed[KS_UNIT_ISSUE] = conversions.instruction_share + routines.instruction_share;
    removed[KS_UNIT_SPECIAL] = conversions.whole.executed / kernel->work.special;
    removed[KS_UNIT_FP64] =
        1 - (1 - routines.instruction_share) / ks_fp32_advantage(kernel->device);
    flaw.fix.warp_time +=
        conversions.whole.time + routines.wasted.time * (1 - culprits.wasted.time);
    flaw.evidence = ks_findings_printf(
        found, "%s of the %s are FP64, which this GPU runs at 1/%.0f of FP32's rate.",
        ks_phrase_part(share).text,
        kernel->work.is_sampled ? "executed instructions" : "instructions in its code",
        ks_fp32_advantage(kernel->device));
    flaw.advice = (ks_advice){
        "Where float is accurate enough, write constants as 0.5f and call sqrtf, expf and their "
        "like. One double turns a whole expression into FP64.",
        "Where float32 is accurate enough, convert with .to(tl.float32) before computing.",
        "Where it is accurate enough, use wp.float32 in place of wp.float64.",
        .gluon = "Where float32 is accurate enough, convert with .to(gl.float32) before "
                 "computing.",
        .helion = "Where float32 is accurate enough, convert with .to(torch.float32) "
                  "before computing.",
        .inductor = "Where float32 is accurate enough, convert the tensors with .float() "
                    "before computing.",
        .cute = "Where Float32 is accurate enough, convert with .to(cutlass.Float32) "
                "before computing.",
        .tilelang = "Where float32 is accurate enough, use it for the buffers and "
                    "fragments.",
        .cutile = "Where float32 is accurate enough, convert with .astype(ct.float32) "
                  "before computing."};
    ks_add_flaw(kernel, found, &flaw);
}

static double accuracy_overhead(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    const ks_line_work *line = &kernel->work.lines.items[own->line];
    /* No switch shortens a division of integers, and a framework's own can't be rewritten. */
    bool can_go =
        !ks_uses_memory(own->operation) && !(line->divides_integers && own->is_in_builtin);
    return can_go ? line->routine_steps / line->arithmetic : 0;
}

/* A fast form has no checks, and converts nothing around its special function. */
static double is_spare_special(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    bool converts =
        own->operation == KS_OP_FLOAT_TO_INTEGER || own->operation == KS_OP_DIVISION_STEP;
    return accuracy_overhead(kernel, own) > 0 &&
           (own->operation == KS_OP_DIVISION_CHECK ||
            (own->operation == KS_OP_SPECIAL_MATH &&
             kernel->work.lines.items[own->line].divides_integers) ||
            (converts && kernel->work.lines.items[own->line].has_special_function));
}

void ks_rule_slow_math(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, accuracy_overhead, found);
    if (!culprits.line || !kernel->work.is_sampled || culprits.instruction_share < faint)
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    weigh(&flaw);
    flaw.fix.removed[KS_UNIT_FP32] = flaw.fix.removed[KS_UNIT_INTEGER] =
        arithmetic_share(kernel, &culprits);
    flaw.fix.removed[KS_UNIT_SPECIAL] =
        ks_find_culprits(kernel, is_spare_special, found).whole.executed / kernel->work.special;
    flaw.evidence = ks_findings_printf(
        found, "Accurate functions or divisions take %s of all instructions.",
        ks_phrase_part(culprits.whole.executed / kernel->work.total.executed).text);
    flaw.advice = (ks_advice){
        "Where a few last bits don't matter, use __expf, __sinf, __fdividef and their like. Divide "
        "integers by constants, and write small powers as products.",
        "Use tl.exp2 and plain operators in place of libdevice's functions, and make divisors "
        "tl.constexpr.",
        "Where a few last bits don't matter, call wp.set_module_options({\"fast_math\": True}). "
        "Write small powers as products.",
        .gluon = "Use gl.exp2 and plain operators in place of libdevice's functions, and"
                 " make divisors gl.constexpr.",
        .helion = "Where a few last bits don't matter, pass fast_math=True to "
                  "helion.kernel.",
        .inductor = "Where a few last bits don't matter, use a cheaper form of the "
                    "operator, such as GELU's approximate=\"tanh\".",
        .cute = "Where a few last bits don't matter, pass fastmath=True to the "
                "functions of cute.math.",
        .tilelang = "Where a few last bits don't matter, set "
                    "PassConfigKey.TL_ENABLE_FAST_MATH in pass_configs.",
        .cutile = "Where a few last bits don't matter, use ct.exp2, and divide with "
                  "rounding_mode=ct.RoundingMode.APPROX."};
    flaw.is_slight |= culprits.line->divides_integers;
    if (culprits.line->divides_integers)
        flaw.advice = (ks_advice){"Divide integers by constants or powers of two, or launch a grid "
                                  "with several dimensions.",
                                  "Make the divisors tl.constexpr.",
                                  "Divide integers by constants, or launch with several dimensions "
                                  "and take the indices from wp.tid()."};
    ks_add_flaw(kernel, found, &flaw);
}

/* Tensor cores multiply TF32 at about this many times the rate of FP32, and other types faster. */
static const double tensor_advantage = 8;

static double spare_products(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return own->use.multiplies_data ? 1 - 1 / tensor_advantage : 0;
}

/* A fragment is loaded once for many products, and is taken as it is. So most of the loading,
 * addressing and unpacking goes too. */
static double feeds_products(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    bool feeds = own->use.holds_data || ks_is_bookkeeping(own);
    return feeds && own->use.loop ? 1 - 1 / (2 * tensor_advantage) : 0;
}

/* A matrix product multiplies loaded values with each other, each many times, and does little
 * else. */
void ks_rule_no_tensor_cores(const ks_facts *facts, ks_findings *found) {
    const double least_for_a_byte = 1.5;
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_products, found);
    ks_culprits feeders = ks_find_culprits(kernel, feeds_products, found);
    double share = culprits.whole.executed / kernel->work.total.executed;
    if (!culprits.line || !kernel->work.is_sampled || share < notable / 2 ||
        share + feeders.instruction_share < 4 * notable || kernel->work.uses_tensor_cores ||
        culprits.whole.threads < KS_SECTOR_BYTES * kernel->l2_sectors / 2 ||
        !(culprits.whole.threads >= least_for_a_byte * kernel->dram_bytes))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits), .standing = KS_WAITING};
    ks_fix_extend(&flaw.fix, kernel, &feeders);
    flaw.fix.removed[KS_UNIT_FP32] = 1 - 1 / tensor_advantage;
    /* A kernel that has tiles in registers already has little left to spare. Conflicts and strides
     * are flaws of their own, and stay. */
    const ks_work *fed = &feeders.whole;
    double spared = 1 - fmin(fmax(share / feeders.instruction_share, 0.5), 4) / tensor_advantage;
    double needed = fed->ideal_wavefronts + fed->ideal_sectors / KS_SECTORS_IN_A_LINE;
    flaw.fix.removed[KS_UNIT_L1] =
        spared * fmin(needed / (fed->wavefronts + fed->sectors / KS_SECTORS_IN_A_LINE), 1);
    flaw.fix.removed[KS_UNIT_L2] =
        feeders.instruction_share > share ? flaw.fix.removed[KS_UNIT_L1] : 0;
    flaw.evidence = ks_findings_printf(
        found, "%s of the instructions multiply and add loaded values, and no tensor core is used.",
        ks_phrase_part(share).text);
    flaw.advice = (ks_advice){
        "If this is a matrix product, use cuBLAS, CUTLASS or nvcuda::wmma, with TF32 or a 16-bit "
        "type.",
        "If this is a matrix product, use tl.dot, with 16-bit inputs or input_precision=\"tf32\".",
        "If this is a matrix product, use wp.tile_matmul.",
        .library = "give it 16-bit types, or allow it TF32",
        .gluon = "If this is a matrix product, use warpgroup_mma on Hopper, or "
                 "tcgen05_mma on Blackwell.",
        .helion = "If this is a matrix product, use hl.dot, with 16-bit inputs or "
                  "dot_precision=\"tf32\".",
        .inductor = "If this is a matrix product, use 16-bit tensors, or call "
                    "torch.set_float32_matmul_precision(\"high\").",
        .cute = "If this is a matrix product, use cute.gemm with a tiled MMA, in TF32 "
                "or a 16-bit type.",
        .tilelang = "If this is a matrix product, use T.gemm.",
        .cutile = "If this is a matrix product, use ct.mma, with 16-bit tiles or "
                  "ct.tfloat32."};
    ks_add_flaw(kernel, found, &flaw);
}
