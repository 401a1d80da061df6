#include "analysis/explain/work.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/explain/dataflow.h"
#include "analysis/explain/routines.h"

void ks_work_add(ks_work *sum, const ks_work *work, double fraction) {
    sum->executed += fraction * work->executed;
    sum->threads += fraction * work->threads;
    sum->l1_cycles += fraction * work->l1_cycles;
    sum->sectors += fraction * work->sectors;
    sum->ideal_sectors += fraction * work->ideal_sectors;
    sum->wavefronts += fraction * work->wavefronts;
    sum->ideal_wavefronts += fraction * work->ideal_wavefronts;
    sum->time += fraction * work->time;
    sum->queueing += fraction * work->queueing;
    sum->at_barrier += fraction * work->at_barrier;
    sum->at_fence += fraction * work->at_fence;
}

bool ks_is_bookkeeping(const ks_instruction_work *instruction) {
    ks_operand_role role = instruction->role;
    return instruction->operation == KS_OP_OTHER &&
           (role == KS_ROLE_UNKNOWN || role == KS_ROLE_INTEGER || role == KS_ROLE_BITS);
}

bool ks_loads_from_afar(ks_operation operation) {
    return operation == KS_OP_GLOBAL_LOAD || operation == KS_OP_GENERIC ||
           operation == KS_OP_TEXTURE;
}

static bool uses_shared_memory(ks_operation operation) {
    return operation == KS_OP_SHARED_LOAD || operation == KS_OP_SHARED_STORE ||
           operation == KS_OP_SHARED_ATOMIC;
}

static bool uses_special_unit(ks_operation operation) {
    return operation == KS_OP_SPECIAL_MATH || operation == KS_OP_FLOAT_TO_INTEGER ||
           operation == KS_OP_DIVISION_CHECK || operation == KS_OP_DIVISION_STEP ||
           operation == KS_OP_FP64_CONVERSION;
}

static bool is_tensor_product(ks_operation operation) {
    return operation == KS_OP_MMA || operation == KS_OP_WGMMA || operation == KS_OP_TCGEN05_MMA;
}

bool ks_uses_memory(ks_operation operation) {
    switch (operation) {
    case KS_OP_OTHER:
    case KS_OP_ACCURACY_STEP:
    case KS_OP_FP64:
    case KS_OP_MULTIPLY_ADD:
    case KS_OP_MMA:
    case KS_OP_WGMMA:
        return false;
    default:
        return !uses_special_unit(operation);
    }
}

static ks_work work_of(const ks_listing *listing, const ks_cost *cost) {
    double all = fmax(ks_cost_samples(&listing->total), 1);
    const double *samples = cost->samples;
    return (ks_work){
        cost->executed,
        cost->threads_executed,
        .sectors = cost->global_sectors,
        cost->ideal_global_sectors,
        cost->shared_wavefronts,
        cost->ideal_shared_wavefronts,
        .time = cost->blamed / all,
        .queueing = (samples[KS_STALL_LG_THROTTLE] + samples[KS_STALL_MIO_THROTTLE]) / all,
        .at_barrier = samples[KS_STALL_BARRIER] / all,
        .at_fence = samples[KS_STALL_MEMBAR] / all,
    };
}

static ks_status find_line(ks_kernel_work *kernel, ks_map *lines, ks_source_frame place,
                           size_t *line) {
    /* Equal texts of one table have equal addresses. */
    const int64_t key[] = {*place.file ? (intptr_t)place.file : 0, place.line};
    int64_t known = ks_map_get(lines, key, sizeof key);
    *line = known == KS_NONE ? kernel->lines.count : (size_t)known;
    if (known != KS_NONE)
        return KS_OK;
    ks_status status = ks_array_push(&kernel->lines, (ks_line_work){place});
    return status == KS_OK ? ks_map_put(lines, key, sizeof key, (int64_t)*line) : status;
}

static ks_status read_instructions(ks_kernel_work *kernel, const ks_analysis *analysis) {
    const ks_listing *listing = &analysis->listing;
    ks_map lines = {0};
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < listing->entries.count; at++) {
        const ks_listing_entry *entry = &listing->entries.items[at];
        ks_instruction_work own = {entry->scoreboards.operation,
                                   entry->operands.role,
                                   entry->scoreboards.bytes,
                                   .is_in_builtin = *entry->instruction->builtin != '\0',
                                   .is_conditional_branch =
                                       entry->instruction->conditional > 0 &&
                                       (ks_entry_has_control(entry, KS_CONTROL_BRANCH) ||
                                        ks_entry_has_control(entry, KS_CONTROL_EXIT)),
                                   .work = work_of(listing, &entry->cost)};
        status = find_line(kernel, &lines, ks_tree_line_of(&analysis->tree, at), &own.line);
        if (status == KS_OK)
            status = ks_array_push(&kernel->instructions, own);
    }
    ks_map_clear(&lines);
    return status;
}

/* Each issue is as likely to be sampled as any other, and the instructions between two changes of
 * control run equally often. So their mean count of such samples tells how often, up to a factor.
 */
static void estimate_executions(ks_kernel_work *kernel, const ks_listing *listing,
                                ks_counted_work counted) {
    ks_instruction_work *own = kernel->instructions.items;
    const ks_listing_entry *entries = listing->entries.items;
    double all = listing->total.samples[KS_STALL_SELECTED];
    double factor = counted.instructions > 0 && all > 0 ? counted.instructions / all : 1;
    double lanes = counted.thread_instructions / counted.instructions;
    /* Until its block is reached, an instruction's count says whether a jump leads to it. */
    for (size_t at = 0; at < listing->entries.count; at++)
        if (entries[at].target != KS_NONE)
            own[entries[at].target].work.executed = 1;
    for (size_t first = 0, end = 0; first < listing->entries.count; first = end) {
        double issues = 0;
        do
            issues += entries[end++].cost.samples[KS_STALL_SELECTED];
        while (end < listing->entries.count && !*entries[end - 1].instruction->control &&
               own[end].work.executed == 0);
        double executed = kernel->is_sampled ? factor * issues / (double)(end - first) : 1;
        for (size_t at = first; at < end; at++) {
            own[at].work.executed = executed;
            own[at].work.threads = executed * (lanes > 0 ? lanes : KS_WARP_SIZE);
        }
    }
}

static void spread_sectors(ks_kernel_work *kernel, ks_operation operation, double sectors) {
    ks_instruction_work *first = kernel->instructions.items;
    ks_instruction_work *end = first + kernel->instructions.count;
    double needed = 0;
    /* These are among the counted sectors too, and what they need is not known. */
    for (const ks_instruction_work *own = first; own < end; own++)
        if ((own->operation == KS_OP_GENERIC || own->operation == KS_OP_ASYNC_COPY) &&
            own->work.executed > 0)
            return;
    for (ks_instruction_work *own = first; own < end; own++)
        if (own->operation == operation)
            needed += own->work.executed * own->bytes * KS_WARP_SIZE / KS_SECTOR_BYTES;
    for (ks_instruction_work *own = first; needed > 0 && sectors > 0 && own < end; own++) {
        if (own->operation != operation)
            continue;
        double share = own->work.executed * own->bytes * KS_WARP_SIZE / KS_SECTOR_BYTES / needed;
        own->work.sectors = share * sectors;
        own->work.ideal_sectors = share * fmin(sectors, needed);
    }
}

static void spread_wavefronts(ks_kernel_work *kernel, double wavefronts, double conflicts) {
    ks_instruction_work *first = kernel->instructions.items;
    ks_instruction_work *end = first + kernel->instructions.count;
    double accesses = 0;
    for (ks_instruction_work *own = first; own < end; own++)
        accesses += uses_shared_memory(own->operation) ? own->work.executed : 0;
    for (ks_instruction_work *own = first; accesses > 0 && wavefronts > conflicts && own < end;
         own++) {
        double share = uses_shared_memory(own->operation) ? own->work.executed / accesses : 0;
        own->work.wavefronts = share * wavefronts;
        own->work.ideal_wavefronts = share * (wavefronts - conflicts);
    }
}

static double turns_taken(const ks_instruction_work *own) {
    return own->work.executed;
}

static double cycles_in_pipes(const ks_instruction_work *own) {
    return ks_uses_memory(own->operation) ? 0 : own->work.executed;
}

/* An atomic's threads are served one by one. */
static double writes_left_behind(const ks_instruction_work *own) {
    if (own->operation == KS_OP_GLOBAL_ATOMIC)
        return own->work.threads;
    return own->operation == KS_OP_GLOBAL_STORE ? fmax(own->work.sectors, own->work.executed) : 0;
}

static double cycles_in_global_queue(const ks_instruction_work *own) {
    if (!ks_uses_memory(own->operation) || uses_shared_memory(own->operation))
        return 0;
    double pieces = own->operation == KS_OP_GLOBAL_ATOMIC ? own->work.threads : own->work.sectors;
    return fmax(pieces / KS_SECTORS_IN_A_LINE, own->work.executed);
}

/* Accesses of all kinds pass through it, and so do special functions, at two cycles each. */
static double cycles_in_shared_queue(const ks_instruction_work *own) {
    if (uses_shared_memory(own->operation))
        return fmax(own->work.wavefronts, own->work.executed);
    return uses_special_unit(own->operation) ? 2 * own->work.executed : cycles_in_global_queue(own);
}

/* Some states say little of the instruction at which they are sampled. A warp that isn't selected
 * waits for whichever others are, one at a full queue for whatever fills it, and one that drains
 * for all that it wrote. So that time is dealt out again, by `weight`. */
static void deal_out(ks_kernel_work *kernel, const ks_listing *listing, ks_stall stall,
                     double (*weight)(const ks_instruction_work *)) {
    ks_instruction_work *own = kernel->instructions.items;
    double all = fmax(ks_cost_samples(&listing->total), 1), weights = 0;
    bool is_queueing = stall == KS_STALL_LG_THROTTLE || stall == KS_STALL_MIO_THROTTLE;
    for (size_t at = 0; at < kernel->instructions.count; at++)
        weights += weight(&own[at]);
    for (size_t at = 0; weights > 0 && at < kernel->instructions.count; at++) {
        double dealt = listing->total.samples[stall] * weight(&own[at]) / weights;
        double change = (dealt - listing->entries.items[at].cost.samples[stall]) / all;
        own[at].work.time += change;
        own[at].work.queueing += is_queueing ? change : 0;
    }
}

/* The slowest of a block's warps waits about half as long again for memory as the average one. */
static double held_up_share(const ks_cost *total) {
    static const ks_stall uneven[] = {KS_STALL_LONG_SCOREBOARD, KS_STALL_SHORT_SCOREBOARD,
                                      KS_STALL_LG_THROTTLE,     KS_STALL_MIO_THROTTLE,
                                      KS_STALL_TEX_THROTTLE,    KS_STALL_ASYNC_COPY,
                                      KS_STALL_MBARRIER,        KS_STALL_WGMMA,
                                      KS_STALL_MEMBAR};
    double waits = 0;
    for (size_t at = 0; at < KS_COUNT(uneven); at++)
        waits += total->samples[uneven[at]];
    return fmin(total->samples[KS_STALL_BARRIER], waits / 2) / fmax(ks_cost_samples(total), 1);
}

/* An issue takes one cycle, so the samples of issues say how many cycles the others stand for. */
static double backlog_share(const ks_kernel_work *kernel, const ks_cost *total) {
    const double idle_latency = 600; /* of DRAM, in cycles */
    double issuing = total->samples[KS_STALL_SELECTED] / ks_cost_samples(total), backlog = 0;
    for (size_t at = 0; at < kernel->instructions.count; at++) {
        const ks_instruction_work *own = &kernel->instructions.items[at];
        double waits = own->work.executed / fmax((double)own->use.in_flight, 1);
        if (own->operation == KS_OP_GLOBAL_STORE)
            backlog += own->work.time;
        else if (ks_loads_from_afar(own->operation) || own->operation == KS_OP_GLOBAL_ATOMIC)
            backlog +=
                fmax(own->work.time - idle_latency * issuing * waits / kernel->total.executed, 0);
    }
    return backlog;
}

static void add_up(ks_kernel_work *kernel) {
    for (size_t at = 0; at < kernel->instructions.count; at++) {
        ks_instruction_work *own = &kernel->instructions.items[at];
        own->work.l1_cycles = fmax(own->work.wavefronts + own->work.sectors / KS_SECTORS_IN_A_LINE,
                                   ks_uses_memory(own->operation) ? own->work.executed : 0);
        kernel->uses_tensor_cores |= is_tensor_product(own->operation) && own->work.executed > 0;
        kernel->uses_tma |= own->operation == KS_OP_TMA_LOAD || own->operation == KS_OP_TMA_STORE;
        ks_line_work *line = &kernel->lines.items[own->line];
        ks_work_add(&kernel->total, &own->work, 1);
        if (ks_uses_memory(own->operation))
            line->accesses += own->work.executed;
        else
            line->arithmetic += own->work.executed;
        line->fp64 += own->operation == KS_OP_FP64 ? own->work.executed : 0;
        line->conversions += own->operation == KS_OP_FP64_CONVERSION ? own->work.executed : 0;
        line->multiply_adds += own->operation == KS_OP_MULTIPLY_ADD ? own->work.executed : 0;
        if (own->operation == KS_OP_SPECIAL_MATH || own->operation == KS_OP_FLOAT_TO_INTEGER)
            line->special += own->work.executed;
        line->converts |= own->operation == KS_OP_FLOAT_TO_INTEGER;
        line->has_barrier |= own->work.at_barrier > 0;
        line->has_shuffle |= own->operation == KS_OP_SHARED_LOAD && own->role == KS_ROLE_COPY;
        line->has_atomic |=
            own->operation == KS_OP_GLOBAL_ATOMIC || own->operation == KS_OP_SHARED_ATOMIC;
        kernel->special += uses_special_unit(own->operation) ? own->work.executed : 0;
        line->has_special_function |= own->operation == KS_OP_SPECIAL_MATH;
        line->divides_integers |= own->operation == KS_OP_DIVISION_STEP && own->work.executed > 0;
    }
}

ks_status ks_kernel_work_build(ks_kernel_work *kernel, const ks_analysis *analysis,
                               ks_counted_work counted) {
    const ks_listing *listing = &analysis->listing;
    *kernel = (ks_kernel_work){0};
    if (!listing->is_decoded)
        return KS_OK;
    kernel->is_sampled = ks_cost_samples(&listing->total) > 0;
    kernel->is_counted = listing->total.executed > 0;
    ks_status status = read_instructions(kernel, analysis);
    if (status != KS_OK)
        return status;
    if (!kernel->is_counted)
        estimate_executions(kernel, listing, kernel->is_sampled ? counted : (ks_counted_work){0});
    if (!kernel->is_counted && kernel->is_sampled && counted.instructions > 0) {
        spread_sectors(kernel, KS_OP_GLOBAL_LOAD, counted.loaded_sectors);
        spread_sectors(kernel, KS_OP_GLOBAL_STORE, counted.stored_sectors);
        spread_wavefronts(kernel, counted.wavefronts, counted.bank_conflicts);
    }
    deal_out(kernel, listing, KS_STALL_NOT_SELECTED, turns_taken);
    deal_out(kernel, listing, KS_STALL_MATH_PIPE_THROTTLE, cycles_in_pipes);
    if (kernel->is_counted) {
        deal_out(kernel, listing, KS_STALL_LG_THROTTLE, cycles_in_global_queue);
        deal_out(kernel, listing, KS_STALL_MIO_THROTTLE, cycles_in_shared_queue);
    }
    deal_out(kernel, listing, KS_STALL_DRAIN, writes_left_behind);
    kernel->turn_taking = (listing->total.samples[KS_STALL_NOT_SELECTED] +
                           listing->total.samples[KS_STALL_MATH_PIPE_THROTTLE]) /
                          fmax(ks_cost_samples(&listing->total), 1);
    kernel->unqueued =
        (listing->total.samples[KS_STALL_SELECTED] + listing->total.samples[KS_STALL_WAIT] +
         listing->total.samples[KS_STALL_BRANCH_RESOLVING]) /
        fmax(ks_cost_samples(&listing->total), 1);
    kernel->held_up = held_up_share(&listing->total);
    kernel->warps = kernel->is_counted ? kernel->instructions.items->work.executed : counted.warps;
    add_up(kernel);
    status = ks_routines_find(kernel, listing);
    if (status == KS_OK)
        status = ks_dataflow_trace(kernel, listing);
    kernel->backlog = backlog_share(kernel, &listing->total);
    return status;
}

void ks_kernel_work_clear(ks_kernel_work *kernel) {
    free(kernel->instructions.items);
    free(kernel->lines.items);
    free(kernel->loops.items);
}
