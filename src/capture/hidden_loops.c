#include "capture/hidden_loops.h"

#include <stdlib.h>

#include "capture/attach.h"

#define WAY_ROUND                                                                                  \
    "CUPTI attaches at the first timing, and afresh after hotspots, detach() or another "          \
    "profiler. Time any kernel, and then instantiate the graph again."

typedef struct ks_graph_marks {
    uint32_t id;
    int64_t nodes, kernels, memsets; /* that have records */
    int64_t last_node, first_grid, last_grid;
    bool has_kernel_on_launch_stream, has_followed_body;
} marks;

/* The driver numbers graphs in order, so a new one marks the moment. */
static ks_status number_a_graph(uint32_t *id) {
    CUgraph graph;
    ks_status status = ks_driver_check(ks_driver.cuGraphCreate(&graph, 0), "make an empty graph");
    if (status != KS_OK)
        return status;
    status = ks_cupti_check(ks_cupti.cuptiGetGraphId(graph, id), "number a graph");
    ks_driver.cuGraphDestroy(graph);
    return status;
}

ks_status ks_hidden_loops_last_old_graph(uint32_t *graph) {
    static int64_t known_after = KS_NONE; /* this many finalizations */
    static uint32_t last_old;
    ks_status status = known_after == ks_attach_finalizations() ? KS_OK : number_a_graph(&last_old);
    if (status == KS_OK)
        known_after = ks_attach_finalizations();
    *graph = last_old;
    return status;
}

void ks_hidden_loops_clear(ks_hidden_loops *loops) {
    ks_map_clear(&loops->launch_streams);
    ks_map_clear(&loops->nodes);
    ks_map_clear(&loops->graph_positions);
    free(loops->graphs.items);
    *loops = (ks_hidden_loops){0};
}

ks_status ks_hidden_loops_note_launch(ks_hidden_loops *loops, int64_t stream) {
    return ks_map_put(&loops->launch_streams, &stream, sizeof stream, 0);
}

static bool is_launch_stream(const ks_hidden_loops *loops, int64_t stream) {
    return ks_map_get(&loops->launch_streams, &stream, sizeof stream) != KS_NONE;
}

static ks_status find_marks(ks_hidden_loops *loops, uint32_t graph, marks **found) {
    int64_t position = ks_map_get(&loops->graph_positions, &graph, sizeof graph);
    ks_status status = KS_OK;
    if (position == KS_NONE) {
        position = (int64_t)loops->graphs.count;
        status = ks_array_push(&loops->graphs, (marks){graph, .first_grid = INT64_MAX});
        if (status == KS_OK)
            status = ks_map_put(&loops->graph_positions, &graph, sizeof graph, position);
    }
    *found = status == KS_OK ? &loops->graphs.items[position] : NULL;
    return status;
}

ks_status ks_hidden_loops_note_node(ks_hidden_loops *loops, ks_graph_node node) {
    const uint32_t key[] = {node.graph, node.node};
    if (ks_map_get(&loops->nodes, key, sizeof key) != KS_NONE)
        return KS_OK;
    marks *graph;
    ks_status status = find_marks(loops, node.graph, &graph);
    if (status != KS_OK)
        return status;
    graph->nodes++;
    graph->has_followed_body |= node.lacks_correlation;
    graph->memsets += node.is_memset;
    graph->last_node = node.node > graph->last_node ? node.node : graph->last_node;
    if (node.grid != KS_NONE) {
        graph->kernels++;
        graph->first_grid = node.grid < graph->first_grid ? node.grid : graph->first_grid;
        graph->last_grid = node.grid > graph->last_grid ? node.grid : graph->last_grid;
        /* A launch whose stream is unknown might have been on this one. */
        graph->has_kernel_on_launch_stream |=
            is_launch_stream(loops, node.stream) || is_launch_stream(loops, KS_NONE);
    }
    return ks_map_put(&loops->nodes, key, sizeof key, 0);
}

/* Child graphs, events, allocations and host calls are silent too, but take no grid id. A memset
 * may take one, and so may a copy that CUPTI knows for one. */
static bool has_marks(const marks *graph, bool is_old) {
    int64_t known_grids = is_old ? graph->kernels + graph->memsets : graph->nodes;
    return graph->kernels > 0 && (is_old || !graph->has_followed_body) &&
           (!graph->has_kernel_on_launch_stream ||
            graph->last_grid - graph->first_grid + 1 > known_grids);
}

ks_status ks_hidden_loops_check(const ks_hidden_loops *loops, uint32_t last_old_graph,
                                ks_profile *profile) {
    ks_status status = KS_OK;
    for (size_t at = 0; status == KS_OK && at < loops->graphs.count; at++) {
        const marks *graph = &loops->graphs.items[at];
        bool has_silent_nodes = graph->last_node >= graph->nodes,
             is_old = graph->id <= last_old_graph;
        if (has_silent_nodes && has_marks(graph, is_old))
            return ks_fail(KS_ERROR_UNSUPPORTED,
                           "A CUDA graph has a conditional node from before CUPTI attached, so a "
                           "loop's time would be that of one lap. " WAY_ROUND);
        if (has_silent_nodes && is_old)
            status = ks_profile_warn(profile, KS_NONE, "graph",
                                     "A CUDA graph from before CUPTI attached has nodes that leave "
                                     "no record. If one is a device-side loop, only its last lap "
                                     "is timed. " WAY_ROUND);
    }
    return status;
}
