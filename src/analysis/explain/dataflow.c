#include "analysis/explain/dataflow.h"

#include <math.h>
#include <stdlib.h>

enum {
    LONG_SUM = 4,
    STACK_POINTER = 1,
    LAPS = 2,             /* a value may take turns between two registers */
    DEEPEST_NEST = 16,    /* only damaged code goes beyond it */
    FARTHEST_PARTNER = 64 /* in instructions, between accesses that could be one */
};

static bool has_swap(const ks_listing *listing, const ks_loop *loop) {
    for (size_t at = loop->first; at <= loop->last; at++)
        if (listing->entries.items[at].operands.role == KS_ROLE_SWAP)
            return true;
    return false;
}

/* A loop over the grid often has a single lap, and is then as good as none. */
static bool is_loop(const ks_kernel_work *kernel, const ks_listing *listing, ks_loop *loop) {
    const double several = 1.5;
    const ks_instruction_work *own = kernel->instructions.items;
    const ks_loop *outer = own[loop->last].use.loop;
    if (loop->first >= loop->last || (outer && outer->first == loop->first) ||
        !ks_entry_has_control(&listing->entries.items[loop->last], KS_CONTROL_BRANCH))
        return false;
    double entries = own[loop->first ? loop->first - 1 : 0].work.executed;
    double laps = own[loop->first].work.executed;
    loop->depth = outer ? outer->depth + 1 : 0;
    loop->starts = fmax(entries / fmax(kernel->warps, 1), 1);
    return loop->depth <= DEEPEST_NEST && laps > 0 &&
           (loop->first == 0 || laps >= several * entries || has_swap(listing, loop));
}

/* From the last branch to the first, so that an inner loop overwrites the one around it. */
static ks_status find_loops(ks_kernel_work *kernel, const ks_listing *listing) {
    size_t jumps = 0;
    for (size_t at = 0; at < listing->entries.count; at++)
        jumps += listing->entries.items[at].target != KS_NONE;
    ks_status status = ks_array_reserve(&kernel->loops, jumps);
    for (size_t at = listing->entries.count; status == KS_OK && at-- > 0;) {
        ks_loop loop = {(size_t)listing->entries.items[at].target, at};
        if (!is_loop(kernel, listing, &loop))
            continue;
        ks_loop *added = &kernel->loops.items[kernel->loops.count++];
        *added = loop;
        for (size_t inside = loop.first; inside <= at; inside++)
            kernel->instructions.items[inside].use.loop = added;
    }
    return status;
}

/* The longest chains behind a value. */
typedef struct chain {
    size_t instructions, loads;
} chain;

typedef struct machine {
    chain registers[KS_REGISTER_COUNT];
    chain stack; /* what was stored in local memory, as a tree's walk does with its nodes */
    size_t longest;
} machine;

static chain longer(chain one, chain other) {
    return (chain){one.instructions > other.instructions ? one.instructions : other.instructions,
                   one.loads > other.loads ? one.loads : other.loads};
}

static void execute(machine *state, const ks_listing_entry *entry) {
    const ks_operands *operands = &entry->operands;
    bool is_guarded = operands->guard != KS_NO_REGISTER;
    chain *registers = state->registers, made = registers[operands->guard];
    for (size_t at = 0; at < KS_COUNT(operands->sources); at++)
        made = longer(made, registers[operands->sources[at]]);
    if (entry->scoreboards.operation == KS_OP_LOCAL)
        made = state->stack = longer(made, state->stack);
    made.instructions++;
    made.loads += ks_loads_from_afar(entry->scoreboards.operation);
    for (int at = operands->result; at < operands->result + operands->result_count; at++)
        registers[at] = is_guarded ? longer(made, registers[at]) : made;
    if (operands->result_predicate != KS_NO_REGISTER)
        registers[operands->result_predicate] = made;
    state->longest = made.instructions > state->longest ? made.instructions : state->longest;
}

static void find_recurrences(ks_kernel_work *kernel, const ks_listing *listing, ks_loop *loop,
                             size_t *loads_before) {
    machine state = {0};
    size_t longest_before = 0;
    for (int lap = 1; lap <= 2 * LAPS; lap++) {
        for (size_t at = loop->first; at <= loop->last; at++) {
            const ks_listing_entry *entry = &listing->entries.items[at];
            ks_instruction_work *own = &kernel->instructions.items[at];
            size_t loads = state.registers[entry->operands.sources[0]].loads;
            if (lap == 1 && ks_loads_from_afar(own->operation) && loads >= loop->chained_loads)
                loop->chained_loads = loads + 1;
            if (lap <= LAPS)
                loads_before[at] = loads;
            if (own->use.loop == loop && ks_loads_from_afar(own->operation))
                own->use.follows_links = loads > loads_before[at];
            loop->retries |= own->use.loop == loop && entry->operands.role == KS_ROLE_SWAP;
            execute(&state, entry);
        }
        longest_before = lap == LAPS ? state.longest : longest_before;
    }
    loop->serial_share =
        (double)(state.longest - longest_before) / LAPS / (double)(loop->last - loop->first + 1);
}

/* Loads are in flight together if no wait for any of them comes in between. */
static void find_batches(ks_kernel_work *kernel, const ks_listing *listing) {
    ks_instruction_work *own = kernel->instructions.items;
    unsigned pending = 0;
    size_t count = listing->entries.count, first = 0, loads = 0;
    for (size_t at = 0; at <= count; at++) {
        const ks_loop *loop = loads ? own[first].use.loop : NULL;
        bool lap_ends = loop && at > loop->last;
        if (at == count || lap_ends || listing->entries.items[at].scoreboards.awaited & pending) {
            for (size_t one = first; loads && one < at; one++) {
                own[one].use.in_flight = loads;
                own[one].use.is_early =
                    lap_ends || (loop && 2 * (at - one) > loop->last - loop->first);
            }
            pending = 0;
            loads = 0;
        }
        if (at < count && ks_loads_from_afar(own[at].operation)) {
            first = loads++ ? first : at;
            pending |= 1U << listing->entries.items[at].scoreboards.written;
        }
    }
}

/* The instructions that gave one its sources, or NULL. */
typedef struct makers {
    ks_instruction_work *of[4];
    bool is_from_data[4]; /* whether a load is anywhere behind each */
    size_t terms;         /* of the sum of products that ends here */
} makers;

static bool is_loaded(const ks_instruction_work *maker) {
    return maker && maker->use.holds_data;
}

static void find_makers(ks_kernel_work *kernel, const ks_listing *listing, makers *all) {
    ks_instruction_work *latest[KS_REGISTER_COUNT] = {0};
    bool is_from_data[KS_REGISTER_COUNT] = {0};
    for (size_t at = 0; at < listing->entries.count; at++) {
        const ks_operands *operands = &listing->entries.items[at].operands;
        ks_instruction_work *own = &kernel->instructions.items[at];
        int loaded = 0;
        bool depends = operands->role == KS_ROLE_LOAD;
        for (size_t source = 0; source < KS_COUNT(all[at].of); source++) {
            all[at].of[source] = latest[operands->sources[source]];
            loaded += is_loaded(all[at].of[source]);
            depends |= all[at].is_from_data[source] = is_from_data[operands->sources[source]];
        }
        /* Bits and shifts unpack narrow types. */
        bool keeps_value =
            operands->role == KS_ROLE_COPY ||
            (loaded == 1 && (operands->role == KS_ROLE_BITS || operands->role == KS_ROLE_INTEGER));
        own->use.holds_data = operands->role == KS_ROLE_LOAD || (keeps_value && loaded);

        own->use.depends_on_data = is_from_data[operands->sources[0]];
        if (own->operation == KS_OP_LOCAL && own->use.loop && !own->use.depends_on_data &&
            operands->sources[0] != STACK_POINTER)
            own->use.loop->indexes_local = true;
        for (int one = operands->result; one < operands->result + operands->result_count; one++) {
            latest[one] = own;
            is_from_data[one] = depends;
        }
    }
}

/* A loaded value times another, or times what was computed from one, or the square of the
 * difference of two. */
static bool has_factors_of_data(const ks_kernel_work *kernel, const makers *all, size_t at) {
    const makers *own = &all[at];
    if (!own->is_from_data[0] || !own->is_from_data[1])
        return false;
    if (own->of[0] != own->of[1] || is_loaded(own->of[0]))
        return is_loaded(own->of[0]) || is_loaded(own->of[1]);
    const makers *difference = &all[own->of[0] - kernel->instructions.items];
    return is_loaded(difference->of[0]) && is_loaded(difference->of[1]);
}

/* A matrix's sums are long, where those of geometry have three terms. */
static void find_products(ks_kernel_work *kernel, makers *all) {
    ks_instruction_work *first = kernel->instructions.items;
    for (size_t at = 0; at < kernel->instructions.count; at++) {
        if (first[at].role != KS_ROLE_PRODUCT || !has_factors_of_data(kernel, all, at))
            continue;
        const ks_instruction_work *sum = all[at].of[2];
        const ks_loop *loop = first[at].use.loop;
        bool is_carried = loop && sum && sum < first + loop->first;
        all[at].terms = is_carried ? LONG_SUM : sum ? all[sum - first].terms + 1 : 1;
        first[at].use.multiplies_data = all[at].terms >= LONG_SUM;
    }
}

/* From the last instruction to the first, so that each passes its access on to its own makers. */
static void find_addressing(ks_kernel_work *kernel, const makers *all) {
    ks_instruction_work *first = kernel->instructions.items;
    for (size_t at = kernel->instructions.count; at-- > 0;) {
        bool is_access = first[at].role >= KS_ROLE_LOAD;
        const ks_instruction_work *access = is_access ? &first[at] : first[at].use.addresses;
        for (size_t source = 0; access && source < (is_access ? 1 : KS_COUNT(all->of)); source++) {
            ks_instruction_work *maker = all[at].of[source];
            if (maker && ks_is_bookkeeping(maker))
                maker->use.addresses = access;
        }
    }
}

/* The bytes around an access that the thread moves with others like it, from the same address. */
static int run_around(const ks_kernel_work *kernel, const ks_listing *listing, const makers *all,
                      size_t at) {
    const ks_instruction_work *own = kernel->instructions.items;
    const ks_listing_entry *entries = listing->entries.items;
    const int middle = 32;
    uint64_t places = 0;
    for (size_t other = at > FARTHEST_PARTNER ? at - FARTHEST_PARTNER : 0;
         other < listing->entries.count && other <= at + FARTHEST_PARTNER; other++) {
        int32_t gap = entries[other].operands.constant - entries[at].operands.constant;
        if (own[other].operation == own[at].operation && own[other].bytes == own[at].bytes &&
            entries[other].operands.sources[0] == entries[at].operands.sources[0] &&
            all[other].of[0] == all[at].of[0] && abs(gap) < middle * own[at].bytes)
            places |= UINT64_C(1) << (middle + gap / own[at].bytes);
    }
    int low = middle, high = middle;
    while (low > 0 && places >> (low - 1) & 1)
        low--;
    while (high < 2 * middle - 1 && places >> (high + 1) & 1)
        high++;
    return (high - low + 1) * own[at].bytes;
}

ks_status ks_dataflow_trace(ks_kernel_work *kernel, const ks_listing *listing) {
    makers *all = calloc(listing->entries.count + 1, sizeof *all);
    size_t *loads_before = calloc(listing->entries.count + 1, sizeof *loads_before);
    ks_status status = all && loads_before ? find_loops(kernel, listing) : ks_out_of_memory();
    if (status == KS_OK) {
        for (size_t at = 0; at < kernel->loops.count; at++)
            find_recurrences(kernel, listing, &kernel->loops.items[at], loads_before);
        find_batches(kernel, listing);
        find_makers(kernel, listing, all);
        find_products(kernel, all);
        find_addressing(kernel, all);
        for (size_t at = 0; at < listing->entries.count; at++)
            if (kernel->instructions.items[at].bytes > 0)
                kernel->instructions.items[at].use.run_bytes = run_around(kernel, listing, all, at);
    }
    free(all);
    free(loads_before);
    return status;
}
