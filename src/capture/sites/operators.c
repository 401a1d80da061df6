#include "capture/sites/operators.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "capture/sites/python_stack.h"
#include "capture/sites/torch_layout.h"
#include "profile/timeline_records.h"

enum {
    DEEPEST = 24, /* beyond it, the outermost blocks and then the innermost operators are lost */
    NAME_SIZE = 128,
    REMEMBERED_FORWARDS = 1 << 17
};

typedef struct open_operator {
    const ks_torch_call *call; /* only compared, as another thread may have ended it */
    const char *name, *phase;
    ks_position forward; /* the position of a backward operator's forward one */
    bool is_builtin, runs_backward_node, has_launched;
    char copied_name[NAME_SIZE];
    ks_torch_arguments arguments;
} open_operator;

typedef struct forward_operator {
    int64_t sequence, generation;
    ks_position position;
    int64_t thread;
    bool is_ambiguous, was_recalled;
} forward_operator;

static const char forward[] = KS_PHASE_FORWARD, backward[] = KS_PHASE_BACKWARD,
                  optimizer[] = KS_PHASE_OPTIMIZER;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static forward_operator forwards[REMEMBERED_FORWARDS];
static _Thread_local open_operator stack[DEEPEST];
static _Thread_local size_t depth;
static _Thread_local bool is_probing;

static bool is_same_position(ks_position one, ks_position other) {
    return one.caller == other.caller && one.module == other.module;
}

/* Operators that make no backward node share the number of the next that does, so the last wins.
 * But each thread counts for itself, so two threads' different positions under one number are both
 * given up. */
static void remember_forward(int64_t sequence) {
    static _Atomic int64_t threads;
    static _Thread_local int64_t thread;
    thread = thread ? thread : ++threads;
    forward_operator seen = {sequence, ks_registry_generation(), ks_python_stack_position(),
                             thread};
    if (seen.position.caller == KS_NONE)
        return;
    pthread_mutex_lock(&lock);
    forward_operator *slot = &forwards[sequence % REMEMBERED_FORWARDS];
    if (slot->sequence == sequence && slot->generation == seen.generation && !slot->was_recalled)
        seen.is_ambiguous =
            slot->is_ambiguous ||
            (slot->thread != thread && !is_same_position(slot->position, seen.position));
    *slot = seen;
    pthread_mutex_unlock(&lock);
}

static ks_position recall_forward(int64_t sequence) {
    pthread_mutex_lock(&lock);
    forward_operator seen = forwards[sequence % REMEMBERED_FORWARDS];
    forwards[sequence % REMEMBERED_FORWARDS].was_recalled = true;
    pthread_mutex_unlock(&lock);
    bool is_it = seen.sequence == sequence && seen.generation == ks_registry_generation();
    return is_it && !seen.is_ambiguous ? seen.position : (ks_position){KS_NONE};
}

static void place(open_operator *added, open_operator *outer, int64_t sequence) {
    added->phase = outer ? outer->phase : forward;
    added->forward = outer ? outer->forward : (ks_position){KS_NONE};
    if (added->runs_backward_node)
        added->phase = backward;
    else if (!added->is_builtin && ks_starts_with(added->name, "Optimizer."))
        added->phase = optimizer;
    if (sequence < 0)
        return;
    if (added->phase != backward)
        remember_forward(sequence);
    else if (outer && outer->runs_backward_node && added->forward.caller == KS_NONE)
        /* The node itself. Its gradients are summed after it, in the call around it. */
        added->forward = outer->forward = recall_forward(sequence);
}

/* A built-in's name is its schema's, which lasts. Any other dies with its call. */
static void take_name(open_operator *added, const char *name) {
    added->is_builtin = ks_starts_with(name, "aten::");
    added->runs_backward_node =
        !added->is_builtin && ks_starts_with(name, "autograd::engine::evaluate_function");
    added->name = added->is_builtin ? name : added->copied_name;
    if (added->is_builtin)
        return;
    size_t length = strnlen(name, NAME_SIZE);
    memcpy(added->copied_name, name, length < NAME_SIZE ? length + 1 : length);
    if (length == NAME_SIZE)
        memcpy(added->copied_name + NAME_SIZE - sizeof "...", "...", sizeof "...");
}

static void remove_at(size_t at) {
    for (depth--; at < depth; at++) {
        stack[at] = stack[at + 1];
        stack[at].name = stack[at].is_builtin ? stack[at].name : stack[at].copied_name;
    }
}

static void on_start(const ks_torch_call *call) {
    if (is_probing)
        ks_torch_layout_learn(call);
    /* A block that another thread has ended would stay for ever. */
    if (depth == DEEPEST && !stack[0].is_builtin)
        remove_at(0);
    if (depth == DEEPEST || ks_torch.is_async(call))
        return;
    open_operator *added = &stack[depth];
    added->call = call;
    added->has_launched = false;
    take_name(added, ks_torch.name(call));
    place(added, depth ? added - 1 : NULL, ks_torch_layout_read(call, &added->arguments));
    depth++;
}

/* The program's own record_function blocks need not end in order. */
static void on_end(const ks_torch_call *call) {
    size_t at = depth;
    while (at > 0 && stack[at - 1].call != call)
        at--;
    if (at > 0)
        remove_at(at - 1);
}

ks_status ks_operators_follow(void) {
    ks_status status = ks_torch_add_observers(on_start, on_end);
    is_probing = status == KS_OK;
    return status;
}

bool ks_operators_end_probe(void) {
    is_probing = false;
    return ks_torch_layout_is_known();
}

void ks_operators_unfollow(void) {
    ks_torch_remove_observers();
    depth = 0;
}

ks_position ks_operators_position(void) {
    const open_operator *innermost = depth ? &stack[depth - 1] : NULL;
    if (innermost && innermost->forward.caller != KS_NONE)
        return innermost->forward;
    ks_position position = ks_python_stack_position();
    if (innermost && innermost->phase == backward && position.caller == KS_NONE)
        position.caller = ks_python_stack_backward_caller();
    return position;
}

/* Of all that a site is made from. */
static uint64_t digest_of(const open_operator *own, ks_position position, bool has_flops) {
    const uint64_t parts[] = {(uint64_t)position.caller,
                              (uintptr_t)position.module,
                              (uintptr_t)own->phase,
                              own->is_builtin ? (uintptr_t)own->name
                                              : ks_hash(own->name, strlen(own->name)),
                              ks_torch_digest(&own->arguments),
                              has_flops};
    return ks_hash(parts, sizeof parts);
}

int64_t ks_operators_site(bool is_launch) {
    ks_position position = ks_operators_position();
    if (depth == 0)
        return ks_registry_site(position,
                                (ks_framework_call){.phase = position.module ? forward : NULL});
    open_operator *own = &stack[depth - 1];
    bool has_flops = is_launch && !own->has_launched;
    own->has_launched |= is_launch;
    uint64_t digest = digest_of(own, position, has_flops);
    int64_t site = ks_registry_recall(digest);
    if (site != KS_NONE)
        return site;
    char shapes[KS_SHAPES_SIZE];
    ks_torch_write_shapes(&own->arguments, shapes);
    int64_t flops = has_flops ? ks_torch_count_flops(&own->arguments, own->name) : 0;
    return ks_registry_site(position, (ks_framework_call){own->name, shapes, own->phase,
                                                          .flops = flops, .digest = digest});
}
