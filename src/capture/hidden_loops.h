/* Notices CUDA graphs whose device-side loops CUPTI did not follow.
 *
 * If a graph was instantiated before CUPTI attached, each kernel in a WHILE node's body gets one
 * record, that of its last lap, and no error. Nothing tells an executable graph's node types, so
 * this goes by the marks that a conditional node leaves in the records of CUPTI 13.0: it has a node
 * id but no record, it takes up to two grid ids, and a body that ends the graph runs on a stream of
 * its own. A body that is followed lap by lap has the correlation id 0. */
#ifndef KS_CAPTURE_HIDDEN_LOOPS_H
#define KS_CAPTURE_HIDDEN_LOOPS_H

#include "base/array.h"
#include "base/map.h"
#include "profile/profile.h"

/* What one record says about its node. Copies and memsets must be noted too. */
typedef struct ks_graph_node {
    uint32_t graph, node; /* the node's id within its graph */
    uint32_t stream;
    int64_t grid; /* KS_NONE for a copy or a memset */
    bool is_memset, lacks_correlation;
} ks_graph_node;

/* A zeroed one is empty. */
typedef struct ks_hidden_loops {
    ks_map launch_streams, nodes, graph_positions;
    KS_ARRAY(struct ks_graph_marks) graphs;
} ks_hidden_loops;

/* Gives the id of the last graph from before CUPTI attached. Records must be on. */
ks_status ks_hidden_loops_last_old_graph(uint32_t *graph);

void ks_hidden_loops_clear(ks_hidden_loops *loops);

/* A graph's launch comes before its nodes. */
ks_status ks_hidden_loops_note_launch(ks_hidden_loops *loops, int64_t stream);
ks_status ks_hidden_loops_note_node(ks_hidden_loops *loops, ks_graph_node node);

/* KS_ERROR_UNSUPPORTED if any graph so far has the marks: also a new one, as another profiler may
 * have detached CUPTI unseen. An old one that only has a node without a record gets a warning. */
ks_status ks_hidden_loops_check(const ks_hidden_loops *loops, uint32_t last_old_graph,
                                ks_profile *profile);

#endif
