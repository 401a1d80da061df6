/* Keeps each thread's stack of the PyTorch operators that it is in.
 *
 * Most operators launch nothing, so a start only copies numbers, and texts are made for new sites.
 * A backward operator has the sequence number of its forward one, and takes its position from it.
 */
#ifndef KS_CAPTURE_SITES_OPERATORS_H
#define KS_CAPTURE_SITES_OPERATORS_H

#include "capture/sites/registry.h"
#include "kernelscope/status.h"

/* kernelscope/trace.h describes the first two. */
ks_status ks_operators_follow(void);
bool ks_operators_end_probe(void);
void ks_operators_unfollow(void);

/* The position that this thread's work is for. */
ks_position ks_operators_position(void);

/* Only an operator's first launch is given its flops. */
int64_t ks_operators_site(bool is_launch);

#endif
