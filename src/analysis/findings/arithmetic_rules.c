/* Flaws in what a kernel computes with. docs/findings.md states these rules. */
#include <math.h>

#include "analysis/explain/flaws.h"
#include "analysis/findings/rules.h"
#include "metrics/names.h"

/* From this part of the kernel's instructions, or of its warp time, a flaw is reported. */
static const double notable = 0.1;

/* The part of the kernel's arithmetic that the culprits waste. */
static double arithmetic_share(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    double all = 0;
    for (size_t at = 0; at < kernel->work.lines.count; at++)
        all += kernel->work.lines.items[at].arithmetic;
    return culprits->wasted.executed / all;
}

/* Filling the lanes of a memory access leaves its bytes to be moved, so only arithmetic counts. */
static double idle_lanes(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    double idle = 1 - own->work.threads / (KS_WARP_SIZE * own->work.executed);
    return !ks_uses_memory(own->operation) && idle >= 2 * notable ? idle : 0;
}

static double lanes_of(const ks_work *work) {
    return work->threads / work->executed;
}

/* The last branch before the line's busiest instruction that still had clearly more threads. */
static ks_source_frame splitting_branch(const ks_kernel_work *code, const ks_line_work *line) {
    const ks_instruction_work *first = code->instructions.items, *busiest = NULL;
    for (const ks_instruction_work *own = first; own < first + code->instructions.count; own++)
        if (&code->lines.items[own->line] == line &&
            (!busiest || own->work.executed > busiest->work.executed))
            busiest = own;
    for (const ks_instruction_work *own = busiest; own && own > first;) {
        own--;
        if (own->is_conditional_branch &&
            (1 - 2 * notable) * lanes_of(&own->work) >= lanes_of(&busiest->work))
            return code->lines.items[own->line].place;
    }
    return (ks_source_frame){0};
}

void ks_rule_idle_lanes(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, idle_lanes, found);
    if (!culprits.line || culprits.instruction_share < 2 * notable)
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    for (int unit = KS_UNIT_FP64; unit < KS_UNIT_ISSUE; unit++)
        flaw.fix.removed[unit] = arithmetic_share(kernel, &culprits);
    flaw.place = splitting_branch(&kernel->work, culprits.line);
    flaw.evidence = ks_findings_printf(
        found,
        "Only %.0f of a warp's %d threads are active %s, which wastes %s of all instructions.",
        lanes_of(&culprits.on_line), KS_WARP_SIZE, flaw.place.file ? "after this branch" : "here",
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
    ks_add_flaw(kernel, found, &flaw);
}

/* How many times faster FP32 is. Only the data centre's chips have fast FP64. */
static double fp32_advantage(const ks_device *device) {
    if (device->minor == 0 && device->major >= 8 && device->major <= 10)
        return 2;
    return device->major == 7 ? 32 : 64;
}

static double spare_fp64(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    return own->operation == KS_OP_FP64 && !ks_may_never_run(kernel, own)
               ? 1 - 1 / fp32_advantage(kernel->device)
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
    if (!culprits.line ||
        (kernel->work.is_sampled && share < notable / 2 && culprits.whole.time < notable &&
         !(kernel->loads[KS_UNIT_FP64] >= notable)))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    ks_culprits conversions = ks_find_culprits(kernel, is_fp64_conversion, found);
    ks_culprits routines = ks_find_culprits(kernel, spare_steps_of_fp64_routines, found);
    /* The rest stay, on a faster unit, whose new load stands here as what is left. */
    double *removed = flaw.fix.removed;
    removed[KS_UNIT_ISSUE] = conversions.instruction_share + routines.instruction_share;
    removed[KS_UNIT_SPECIAL] = conversions.whole.executed / kernel->work.special;
    removed[KS_UNIT_FP64] = 1 - (1 - routines.instruction_share) / fp32_advantage(kernel->device);
    flaw.fix.warp_time +=
        conversions.whole.time + routines.wasted.time * (1 - culprits.wasted.time);
    flaw.evidence = ks_findings_printf(
        found, "%s of the %s are FP64, which this GPU runs at 1/%.0f of FP32's rate.",
        ks_phrase_part(share).text,
        kernel->work.is_sampled ? "executed instructions" : "instructions in its code",
        fp32_advantage(kernel->device));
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

/* A fast form is about three instructions for each special function or conversion. The line's own
 * arithmetic can't be told from the routine's, so no more than a routine's length is put down to
 * it. */
static double accuracy_overhead(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    const ks_line_work *line = &kernel->work.lines.items[own->line];
    const double fast = 3, longest_routine = line->converts ? 40 : 15; /* powf, and division */
    double each = line->arithmetic / line->special;
    /* No switch shortens a division of integers, and a framework's own can't be rewritten. */
    bool is_slow = ks_line_has_slow_math(line) && line->fp64 == 0 &&
                   !ks_uses_memory(own->operation) &&
                   !(line->divides_integers && own->is_in_builtin);
    return is_slow ? (fmin(each, longest_routine) - fast) / each : 0;
}

/* A fast form has no checks, and converts nothing around its special function. */
static double is_spare_special(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    bool converts =
        own->operation == KS_OP_FLOAT_TO_INTEGER || own->operation == KS_OP_DIVISION_STEP;
    return accuracy_overhead(kernel, own) > 0 &&
           (own->operation == KS_OP_DIVISION_CHECK ||
            (converts && kernel->work.lines.items[own->line].has_special_function));
}

void ks_rule_slow_math(const ks_facts *facts, ks_findings *found) {
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, accuracy_overhead, found);
    if (!culprits.line || !kernel->work.is_sampled || culprits.instruction_share < 2 * notable)
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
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
    if (culprits.line->divides_integers && !culprits.line->has_accurate_routine)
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
    return own->operation == KS_OP_MULTIPLY_ADD ? 1 - 1 / tensor_advantage : 0;
}

/* Tensor cores take their operands as they are, so unpacking and converting those goes too. */
static double prepares_products(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    const ks_line_work *line = &kernel->work.lines.items[own->line];
    return own->operation == KS_OP_OTHER && line->multiply_adds >= line->arithmetic / 2;
}

static double is_load(const ks_kernel_facts *kernel, const ks_instruction_work *own) {
    (void)kernel;
    return own->operation == KS_OP_SHARED_LOAD || own->operation == KS_OP_GLOBAL_LOAD;
}

/* A matrix product is many multiply-adds and hardly any special functions, fed by a steady stream
 * of loads whose data is reused. */
void ks_rule_no_tensor_cores(const ks_facts *facts, ks_findings *found) {
    const double most_for_a_load = 64, least_for_a_byte = 4;
    const ks_kernel_facts *kernel = facts->kernel;
    ks_culprits culprits = ks_find_culprits(kernel, spare_products, found);
    ks_culprits loads = ks_find_culprits(kernel, is_load, found);
    double share = culprits.whole.executed / kernel->work.total.executed;
    if (!culprits.line || !kernel->work.is_sampled || share < 2 * notable ||
        kernel->loads[KS_UNIT_TENSOR] > notable / 10 || kernel->loads[KS_UNIT_L1] < 2 * notable ||
        culprits.whole.executed < KS_WARP_SIZE * kernel->work.special ||
        culprits.whole.executed > most_for_a_load * loads.whole.executed ||
        culprits.whole.threads < KS_SECTOR_BYTES * ks_kernel_metric(kernel, KS_L2_SECTORS) ||
        !(culprits.whole.threads >= least_for_a_byte * ks_kernel_metric(kernel, KS_DRAM_BYTES)))
        return;
    ks_flaw flaw = {&culprits, ks_fix_of(kernel, &culprits)};
    /* A fragment is loaded once for many products, where each had its own operands. */
    double spared = 1 - 1 / tensor_advantage;
    flaw.fix.removed[KS_UNIT_FP32] = spared;
    flaw.fix.removed[KS_UNIT_L1] = spared / 2;
    ks_culprits helpers = ks_find_culprits(kernel, prepares_products, found);
    flaw.fix.removed[KS_UNIT_ISSUE] +=
        (loads.instruction_share + helpers.instruction_share) * spared;
    flaw.fix.warp_time += (loads.whole.time / 2 + helpers.whole.time) * spared;
    flaw.evidence = ks_findings_printf(
        found, "%s of the instructions multiply and add loaded values, and no tensor core is used.",
        ks_phrase_part(share).text);
    flaw.advice = (ks_advice){
        "If this is a matrix product, use cuBLAS, CUTLASS or nvcuda::wmma, with TF32 or a 16-bit "
        "type.",
        "If this is a matrix product, use tl.dot, with 16-bit inputs or input_precision=\"tf32\".",
        "If this is a matrix product, use wp.tile_matmul.",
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
