/* Records a stretch of this program as `kernelscope run` records a whole one: every kernel, copy
 * and wait, with nothing evicted, serialised or replayed. And tells where such a profile's time
 * went, which needs no GPU.
 *
 *     ks_trace_begin(NULL, &trace);
 *     ...the program's work, on any threads...
 *     ks_trace_end(trace, &profile);
 *     ks_profile_wall_time(profile, &parts);
 *
 * The ranges of ks_mark_begin become annotations. So do the program's own NVTX ranges, if
 * NVTX_INJECTION64_PATH named this library when it first used NVTX. */
#ifndef KERNELSCOPE_TRACE_H
#define KERNELSCOPE_TRACE_H

#include "profile.h"

typedef struct ks_trace ks_trace;

typedef struct ks_trace_options {
    size_t size;
    bool take_over; /* as in ks_session_options */
} ks_trace_options;

/* `options` may be NULL. Both of these wait for the GPUs, so neither may be called while a stream
 * is being captured. In between, the trace keeps a journal in a folder under TMPDIR. */
KS_API ks_status ks_trace_begin(const ks_trace_options *options, ks_trace **trace);

/* Frees the trace whether it succeeds or not. With NULL for `profile`, the recording is dropped.
 * What went wrong while recording is among the profile's warnings. */
KS_API ks_status ks_trace_end(ks_trace *trace, ks_profile **profile);

/* For a Python binding, which must hold the interpreter's lock. Between these, the launches of a
 * trace or a run get the Python stacks of each thread that has called the first, and JAX's names.
 * They use the thread's profile function, and the second gives false if the program has replaced
 * that meanwhile. */
KS_API ks_status ks_trace_follow_python(void);
KS_API bool ks_trace_unfollow_python(void);

/* Adds PyTorch's operators until ks_trace_unfollow_python, under the same lock. To show where this
 * PyTorch keeps its arguments, the thread calls this between the two:
 *
 *     torch.empty(3, 5, 7, dtype=torch.bfloat16).sum((0, 2), True, dtype=torch.float64)
 *
 * If the second gives false, there are no shapes, and backward kernels have no forward lines. */
KS_API ks_status ks_trace_follow_pytorch(void);
KS_API bool ks_trace_end_pytorch_probe(void);

/* Code whose path starts so is not the user's, as that in site-packages isn't. Same lock. */
KS_API ks_status ks_trace_add_library(const char *folder);

/* The times in which a GPU had nothing of a process's to run, in order. A gap has a row for each of
 * its causes. The columns are device, start_ns, duration_ns, site and cause, which is one of:
 *
 *     sync        the host was waking from a wait for the GPU, or refilling the drained queue
 *     copy, allocation, module
 *                 it was in such a driver call
 *     host        it ran the program's own code for 0.5 ms or more
 *     launch      it was on its way from one launch to the next
 *     queued      the next work had been launched, and the GPU had yet to start it
 *
 * KS_ERROR_UNSUPPORTED for a profile that doesn't have all the work of some stretch of time.
 * A trace without any work has no rows. */
KS_API ks_status ks_profile_idle(const ks_profile *profile, ks_table **gaps);

/* The parts of the wall time, which add up to it: "kernels", "copies" while no kernel ran, and the
 * causes above, the longest first. The columns are part, total_ns, share_pct and gpus. With several
 * GPUs, total_ns is their mean. If there are steps, step_ns and step_pct are the part in the mean
 * step. A profile without idle time gives no rows, here and below. */
KS_API ks_status ks_profile_wall_time(const ks_profile *profile, ks_table **parts);

/* The rounds of the program's main loop on each GPU, without the first, in order. The columns are
 * device, start_ns, duration_ns and launches. docs/run.md says how they are found. */
KS_API ks_status ks_profile_steps(const ks_profile *profile, ks_table **steps);

/* PyTorch's matrix products, convolutions and attention by shape, the one with the most time first.
 * The columns are operation, shapes, gpu, calls, flops of the mean call, total_ns of all their
 * kernels, and flops_per_second. */
KS_API ks_status ks_profile_matmuls(const ks_profile *profile, ks_table **matmuls);

#endif
