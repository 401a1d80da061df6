#include "analysis/hotspots/producers.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_LAPS = 16, /* beyond one for each producer that is skipped */
    MOST_STEPS = 1 << 18,
    DEEPEST_CALL = 8,
    UNLIMITED = UINT8_MAX
};

/* A path ends once its chance is this small a part of those that have come to something. Without
 * that, each search would cover the whole kernel. */
static const double negligible = 1e-4;

struct ks_search_step {
    size_t entry;
    uint32_t call;   /* that it is inside, counting the search's calls from 1; or 0 */
    uint8_t laps;    /* the jumps to later code so far, going backwards */
    uint8_t skipped; /* how many of the next producers the wait leaves pending */
    uint8_t room;    /* how many more can be pending, given the limited waits that were passed */
    double chance;
};

/* Follows either a scoreboard, or the group that an operation ends. */
typedef struct query {
    uint8_t scoreboard;
    ks_operation closer;
    ks_producers *found;
} query;

void ks_producer_search_clear(ks_producer_search *search) {
    free(search->steps.items);
    free(search->calls.items);
}

/* Lap by lap, and in each from the last instruction to the first. So all the paths to an
 * instruction arrive before it is left, and become one step. */
static bool precedes(const ks_search_step *one, const ks_search_step *other) {
    if (one->laps != other->laps)
        return one->laps < other->laps;
    if (one->entry != other->entry)
        return one->entry > other->entry;
    if (one->call != other->call)
        return one->call < other->call;
    return one->skipped != other->skipped ? one->skipped < other->skipped : one->room < other->room;
}

static ks_status push(ks_producer_search *search, ks_search_step step) {
    ks_status status = ks_array_push(&search->steps, step);
    if (status != KS_OK)
        return status;
    ks_search_step *heap = search->steps.items;
    size_t at = search->steps.count - 1;
    for (; at && precedes(&step, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = step;
    return KS_OK;
}

static ks_search_step pop(ks_producer_search *search) {
    ks_search_step *heap = search->steps.items, first = heap[0];
    size_t count = --search->steps.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static const ks_entered_call *call_of(const ks_producer_search *search,
                                      const ks_search_step *step) {
    return step->call ? &search->calls.items[step->call - 1] : NULL;
}

/* Going backwards, a routine is entered by its return. */
static ks_status enter(ks_producer_search *search, const ks_search_step *step, uint32_t *call) {
    const ks_entered_call *outer = call_of(search, step);
    ks_entered_call entered = {step->entry - 1, step->call, outer ? outer->depth + 1 : 1};
    *call = entered.depth <= DEEPEST_CALL ? (uint32_t)search->calls.count + 1 : 0;
    return *call ? ks_array_push(&search->calls, entered) : KS_OK;
}

/* A routine that was entered by its return is left by the same call, and not by its others. */
static ks_status step_back(ks_producer_search *search, ks_search_step step) {
    const ks_edges *edges = search->edges;
    const ks_arrivals *ways = &edges->arrivals[step.entry];
    const ks_entered_call *call = call_of(search, &step);
    size_t end = call ? ways->first_call : ways->end;
    ks_status status = KS_OK;
    if (end < ways->end)
        status = push(search, (ks_search_step){call->entry, call->outer, step.laps, step.skipped,
                                               step.room, step.chance * ways->share_of_calls});
    uint32_t entered = 0;
    for (size_t at = ways->first; status == KS_OK && at < end; at++) {
        const ks_edge *edge = &edges->all.items[at];
        ks_search_step next = step;
        next.entry = edge->from;
        next.chance *= edge->share;
        if (edge->kind == KS_EDGE_RETURN) {
            status = entered ? KS_OK : enter(search, &step, &entered);
            next.call = entered;
            next.chance *= entered > 0;
        } else {
            next.laps += edge->from >= step.entry;
        }
        if (status == KS_OK && next.chance > 0 && next.laps <= search->most_laps)
            status = push(search, next);
    }
    return status;
}

/* Each of these two ends the path by leaving no room. */
static ks_status visit_for_scoreboard(const query *wanted, const ks_scoreboards *own,
                                      ks_search_step *step) {
    ks_status status = KS_OK;
    if (own->written == wanted->scoreboard || own->read == wanted->scoreboard) {
        if (step->skipped)
            step->skipped--;
        else
            status =
                ks_array_push(wanted->found, (ks_producer){step->entry, step->chance,
                                                           own->written != wanted->scoreboard});
        step->room -= step->room != UNLIMITED;
    }
    if (own->limited == wanted->scoreboard && own->limit < step->room)
        step->room = own->limit;
    if (own->awaited >> wanted->scoreboard & 1)
        step->room = 0;
    return status;
}

static ks_operation member_of(ks_operation closer) {
    if (closer == KS_OP_ASYNC_COMMIT)
        return KS_OP_ASYNC_COPY;
    return closer == KS_OP_TMA_COMMIT ? KS_OP_TMA_STORE : closer;
}

static ks_status visit_for_group(const query *wanted, const ks_scoreboards *own,
                                 ks_search_step *step) {
    ks_operation member = member_of(wanted->closer);
    if (own->operation == wanted->closer &&
        (member != wanted->closer || own->written != KS_NO_SCOREBOARD))
        step->room = 0;
    else if (own->operation == member)
        return ks_array_push(wanted->found, (ks_producer){step->entry, step->chance, false});
    return KS_OK;
}

static ks_status follow(ks_producer_search *search, const query *wanted, size_t entry,
                        uint8_t skipped, bool *is_whole) {
    search->steps.count = search->calls.count = 0;
    search->most_laps = MOST_LAPS + skipped;
    ks_status status = step_back(search, (ks_search_step){entry, 0, 0, skipped, UNLIMITED, 1});
    double settled = 0;
    for (int taken = 0; status == KS_OK && search->steps.count && taken < MOST_STEPS; taken++) {
        ks_search_step step = pop(search);
        while (search->steps.count && !precedes(&step, search->steps.items))
            step.chance += pop(search).chance;
        if (step.chance < negligible * settled)
            continue;
        size_t count = wanted->found->count;
        const ks_scoreboards *own = &search->listing->entries.items[step.entry].scoreboards;
        status = wanted->closer ? visit_for_group(wanted, own, &step)
                                : visit_for_scoreboard(wanted, own, &step);
        if (wanted->found->count > count || (wanted->closer && !step.room))
            settled = fmax(settled, step.chance);
        if (status == KS_OK && step.room)
            status = step_back(search, step);
    }
    *is_whole &= search->steps.count == 0;
    return status;
}

static ks_status add_awaited(ks_producer_search *search, size_t entry, ks_producers *found,
                             bool *is_whole) {
    const ks_scoreboards *own = &search->listing->entries.items[entry].scoreboards;
    ks_status status = KS_OK;
    for (query wanted = {.found = found}; status == KS_OK && wanted.scoreboard < KS_NO_SCOREBOARD;
         wanted.scoreboard++) {
        bool is_awaited = own->awaited >> wanted.scoreboard & 1;
        if (is_awaited || own->limited == wanted.scoreboard)
            status = follow(search, &wanted, entry, is_awaited ? 0 : own->limit, is_whole);
    }
    return status;
}

/* A DEPBAR issues at once and then holds its warp, so its wait is sampled at the next address. */
static bool follows_a_depbar(const ks_listing *listing, size_t entry) {
    const ks_listing_entry *entries = listing->entries.items;
    return entry > 0 && entries[entry - 1].part == entries[entry].part &&
           entries[entry - 1].scoreboards.limited != KS_NO_SCOREBOARD &&
           entries[entry - 1].scoreboards.operation != KS_OP_WGMMA_WAIT;
}

ks_status ks_find_producers(ks_producer_search *search, size_t entry, ks_producers *found) {
    bool is_whole = true;
    found->count = 0;
    ks_status status = add_awaited(search, entry, found, &is_whole);
    if (status == KS_OK && follows_a_depbar(search->listing, entry))
        status = add_awaited(search, entry - 1, found, &is_whole);
    found->count *= is_whole;
    return status;
}

static bool ends_group(const ks_scoreboards *own) {
    switch (own->operation) {
    case KS_OP_ASYNC_COMMIT:
    case KS_OP_TMA_COMMIT:
    case KS_OP_WGMMA:
    case KS_OP_SHARED_LOAD:
    case KS_OP_SPECIAL_MATH:
    case KS_OP_TEXTURE:
    case KS_OP_TENSOR_MEMORY_LOAD:
        return true;
    default:
        return false;
    }
}

ks_status ks_find_group(ks_producer_search *search, size_t entry, ks_producers *found) {
    const ks_scoreboards *own = &search->listing->entries.items[entry].scoreboards;
    bool is_whole = true;
    found->count = 0;
    if (!ends_group(own))
        return KS_OK;
    ks_status status =
        follow(search, &(query){KS_NO_SCOREBOARD, own->operation, found}, entry, 0, &is_whole);
    found->count *= is_whole;
    return status;
}
