/* The ids are those that CUPTI 13.0.85 gave on an H200, for graphs launched on stream 7, except
 * where a case says that it is made up. They are from before it attached, unless `is_new`. */
#include "capture/hidden_loops.h"
#include "support/check.h"

typedef enum outcome {
    CLEARED,
    WARNED,
    REFUSED
} outcome;

typedef struct recording {
    const char *name;
    outcome expected;
    ks_graph_node nodes[5]; /* graph, node, stream, grid, is_memset, lacks_correlation */
    bool is_new;
} recording;

static const recording recordings[] = {
    {"two kernels", CLEARED, {{2, 0, 7, 1}, {2, 1, 7, 2}}},
    {"a fork and a join",
     CLEARED,
     {{56, 0, 7, 51}, {56, 1, 7, 52}, {56, 2, 31, 53}, {56, 3, 7, 54}}},
    {"a memset that takes a grid id",
     CLEARED,
     {{8, 0, 7, 8}, {8, 1, 7, KS_NONE, true}, {8, 2, 7, 10}}},
    {"a child graph", WARNED, {{70, 0, 7, 64}, {70, 3, 7, 65}, {70, 4, 7, 66}, {70, 2, 7, 67}}},
    {"events", WARNED, {{59, 1, 7, 55}, {59, 3, 7, 56}}},
    {"a kernel, then a loop, launched twice",
     REFUSED,
     {{15, 0, 7, 18}, {15, 2, 21, 20}, {15, 0, 7, 18}, {15, 2, 21, 20}}},
    {"only a loop", REFUSED, {{21, 1, 23, 23}}},
    {"a loop, then a kernel", REFUSED, {{27, 2, 7, 26}, {27, 1, 7, 28}}},
    {"a loop between kernels",
     REFUSED,
     {{33, 0, 7, 29}, {33, 3, 7, 32}, {33, 4, 7, 33}, {33, 2, 7, 35}}},
    {"a memset, then a loop", REFUSED, {{45, 0, 7, KS_NONE, true}, {45, 2, 28, 44}}},
    {"a followed loop",
     CLEARED,
     {{15, 0, 7, 18}, {15, 2, 21, 20, .lacks_correlation = true}},
     .is_new = true},
    {"events in a new graph", CLEARED, {{59, 1, 7, 55}, {59, 3, 7, 56}}, .is_new = true},
    {"made up: a copy and an event in a new graph",
     CLEARED,
     {{2, 0, 7, 1}, {2, 1, 7, KS_NONE}, {2, 3, 7, 3}},
     .is_new = true},
    {"made up: a loop that seems new, after an unseen detach",
     REFUSED,
     {{15, 0, 7, 18}, {15, 2, 21, 20}},
     .is_new = true},
    {"made up: a memset and a loop, whose grid ids can't be told apart",
     WARNED,
     {{2, 0, 7, 1}, {2, 1, 7, KS_NONE, true}, {2, 3, 9, 3}}},
};

static outcome found;

static ks_status replay(void *argument) {
    const recording *graph = argument;
    ks_hidden_loops loops = {0};
    ks_profile *profile;
    ks_status status = ks_profile_new(&profile);
    if (status == KS_OK)
        status = ks_hidden_loops_note_launch(&loops, 7);
    for (size_t at = 0; status == KS_OK && at < KS_COUNT(graph->nodes); at++)
        if (graph->nodes[at].graph)
            status = ks_hidden_loops_note_node(&loops, graph->nodes[at]);
    if (status == KS_OK)
        status = ks_hidden_loops_check(&loops, graph->is_new ? 0 : UINT32_MAX, profile);
    found = status != KS_OK ? REFUSED : profile->warnings.count > 0 ? WARNED : CLEARED;
    ks_hidden_loops_clear(&loops);
    ks_profile_free(profile);
    return status;
}

static void no_loop_is_cleared(void **state) {
    (void)state;
    for (const recording *graph = recordings; graph < recordings + KS_COUNT(recordings); graph++) {
        ks_status status = replay((void *)graph);
        if (found != graph->expected || (found == REFUSED && status != KS_ERROR_UNSUPPORTED))
            fail_msg("wrong about %s", graph->name);
    }
}

static void running_out_of_memory_is_an_error(void **state) {
    (void)state;
    fail_each_allocation(replay, (void *)&recordings[3]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_loop_is_cleared),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
