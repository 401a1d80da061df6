#include "analysis/explain/routines.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAST_TERMS = 3, /* of a polynomial */
    /* In instructions, as nvcc 13 compiles them. */
    FAST_FORM = 3,
    SHORT_ROUTINE = 12,   /* a division, a root or expf */
    RANGE_REDUCTION = 24, /* as in sinf, around its conversion */
    FOR_EACH_TERM = 12,   /* at most, of a polynomial, which may be only one of the routine's */
    SHORTENING = 6        /* the factor, where the fast form's special functions are unknown */
};

/* What a line shows of such routines. */
typedef struct signs {
    int32_t terms[LEAST_TERMS]; /* the first different constants that it adds to products */
    int term_count;
    double executed_terms, conversions, branches;
    bool has_short_routine, has_logic;
} signs;

static void add_term(signs *line, int32_t constant, double executed) {
    line->executed_terms += executed;
    for (int at = 0; at < line->term_count; at++)
        if (line->terms[at] == constant)
            return;
    if (line->term_count < LEAST_TERMS)
        line->terms[line->term_count++] = constant;
}

static bool calls_slow_path(const ks_listing *listing, const ks_listing_entry *entry) {
    if (!ks_entry_has_control(entry, KS_CONTROL_CALL))
        return false;
    /* A user's own function has lines, where the compiler's has none. */
    return entry->target == KS_NONE ||
           listing->entries.items[entry->target].instruction->frame == KS_NONE;
}

static void read_signs(const ks_listing *listing, size_t at, const ks_instruction_work *own,
                       signs *line) {
    const ks_listing_entry *entry = &listing->entries.items[at];
    line->has_short_routine |= own->operation == KS_OP_ACCURACY_STEP ||
                               own->operation == KS_OP_DIVISION_CHECK ||
                               calls_slow_path(listing, entry);
    line->conversions += own->operation == KS_OP_FLOAT_TO_INTEGER ? own->work.executed : 0;
    line->branches += own->is_conditional_branch ? own->work.executed : 0;
    line->has_logic |= entry->operands.role == KS_ROLE_BITS;
    if (entry->operands.role != KS_ROLE_LOAD && entry->operands.role != KS_ROLE_STORE &&
        entry->operands.role != KS_ROLE_SWAP && entry->operands.constant)
        add_term(line, entry->operands.constant, own->work.executed);
}

static void judge(ks_line_work *line, const signs *seen) {
    bool has_polynomial = seen->term_count == LEAST_TERMS && (seen->has_logic || line->converts);
    /* Each has one branch, to its slow path. More are the cases of a longer one, such as fmodf. */
    double cases = fmax(seen->branches - (line->special - seen->conversions), 0);
    double length = seen->has_short_routine ? SHORT_ROUTINE * (line->special + cases) : 0;
    if (has_polynomial)
        length += FOR_EACH_TERM * seen->executed_terms + RANGE_REDUCTION * seen->conversions;
    line->has_accurate_routine = length > 0 && !line->divides_integers;
    length = line->divides_integers ? line->arithmetic : fmin(length, line->arithmetic);
    double fast = line->divides_integers ? 0 : FAST_FORM * (line->special - seen->conversions);
    if (line->place.line > 0 && line->fp64 == 0)
        line->routine_steps = fmax(length - fmax(fast, length / SHORTENING), 0);
}

ks_status ks_routines_find(ks_kernel_work *kernel, const ks_listing *listing) {
    signs *lines = calloc(kernel->lines.count + 1, sizeof *lines);
    if (!lines)
        return ks_out_of_memory();
    for (size_t at = 0; at < kernel->instructions.count; at++) {
        const ks_instruction_work *own = &kernel->instructions.items[at];
        read_signs(listing, at, own, &lines[own->line]);
    }
    for (size_t at = 0; at < kernel->lines.count; at++)
        judge(&kernel->lines.items[at], &lines[at]);
    free(lines);
    return KS_OK;
}
