/* A session measures the kernels that the process launches inside named regions.
 *
 *     ks_session_open(NULL, &session);
 *     for (int run = 0; run < 10; run++) {
 *         ks_session_begin_run(session, KS_NONE, run);
 *         ks_session_begin_region(session, "saxpy", NULL);
 *         saxpy<<<blocks, threads>>>(...);
 *         ks_session_end_region(session);
 *     }
 *     ks_session_finish(session, &profile);
 *     ks_session_close(session);
 *
 * A process has one open session at a time. Launches count from every thread, but only one thread
 * at a time may call these functions. A failure inside a launch can't be returned from that launch:
 * it is returned by the next call here that gives a status, and by all later ones. So is any
 * other failure that leaves a hole in the measurement. */
#ifndef KERNELSCOPE_SESSION_H
#define KERNELSCOPE_SESSION_H

#include "profile.h"
#include "thermal.h"

#define KS_DURATION_METRIC "gpu__time_duration.sum"

typedef struct ks_session ks_session;

typedef enum ks_cache_control {
    KS_CACHE_ALL = 0,   /* evict L2 before each measured kernel, graph or range */
    KS_CACHE_NONE = 1,  /* leave it as the program left it */
    KS_CACHE_REGION = 2 /* wait for the GPU and evict once, before a region's first work */
} ks_cache_control;

/* How to collect counters that need several passes. */
typedef enum ks_replay_mode {
    KS_REPLAY_KERNEL = 0,   /* launch each kernel again, from restored memory */
    KS_REPLAY_RANGE = 1,    /* measure each region whole; the caller repeats its runs */
    KS_REPLAY_FUNCTION = 2, /* measure each kernel; the caller repeats its runs */
    /* Read the counters over time, and divide them among the kernels, also those of graphs. It
     * fills the tables series and sampled_totals. For several passes the caller repeats its runs.
     */
    KS_REPLAY_SAMPLED = 3
} ks_replay_mode;

typedef enum ks_clock_control {
    KS_CLOCK_NONE = 0,
    KS_CLOCK_BASE = 1 /* lock the GPU to its base clocks while the session is open */
} ks_clock_control;

typedef struct ks_session_options {
    size_t size;
    const char *const *metrics; /* names, patterns or sets; none means KS_DURATION_METRIC */
    size_t metric_count;
    const char *const *ignored_kernels; /* bare, full or mangled names to leave unmeasured */
    size_t ignored_kernel_count;
    ks_cache_control cache_control;
    ks_replay_mode replay_mode;
    ks_clock_control clock_control;
    const ks_thermal_options *thermal; /* NULL for the defaults */
    bool record_copies;                /* also record the regions' copies and memsets */
    /* Take CUPTI from a subscriber that still holds it. Set this only when that profiler is known
     * to be idle, as it loses whatever it was recording. */
    bool take_over;
    size_t idle_processes; /* others known to have the GPU open but not to use it: no warning */
    /* The caller will refuse the whole measurement if a region that didn't fail has several
     * kernels. Kernel replay then lists, but doesn't count, the launches whose counters can't be
     * used. */
    bool one_kernel;
    int64_t sample_interval_ns; /* for KS_REPLAY_SAMPLED; 0 chooses it from the work */
} ks_session_options;

/* `options` may be NULL. CUDA may or may not have started. Metric names are checked here. */
KS_API ks_status ks_session_open(const ks_session_options *options, ks_session **session);

/* Ends the measurement, finished or not, and leaves the program as it was before. */
KS_API void ks_session_close(ks_session *session);

/* Adds a row to the profile's configs and gives its id. */
KS_API ks_status ks_session_add_config(ks_session *session, const char *label, int64_t *config);

/* Waits for the GPU to cool if it must, then tags the regions that follow. `config` may be
 * KS_NONE. The call is optional: regions before the first one have no config and are run 0. */
KS_API ks_status ks_session_begin_run(ks_session *session, int64_t config, int64_t run);

/* Regions don't nest, and each is also an NVTX range. `region`, unless NULL, gets the row id; a
 * repeat for another pass gets the id of the region that it repeats. */
KS_API ks_status ks_session_begin_region(ks_session *session, const char *name, int64_t *region);
KS_API ks_status ks_session_end_region(ks_session *session);

/* Ends the open region as failed. Whatever it launched stays in the profile, under that status. */
KS_API ks_status ks_session_fail_region(ks_session *session, const char *reason);

/* Ends a pass over the runs made since the last pass ended. If `again` comes back true, make the
 * same runs once more and call this again. Kernel replay never asks for that.
 *
 *     for (bool again = true; again && status == KS_OK;) {
 *         status = make_runs(session);
 *         if (status == KS_OK)
 *             status = ks_session_end_pass(session, &again);
 *     }
 */
KS_API ks_status ks_session_end_pass(ks_session *session, bool *again);

/* Whether to end the pass now, as another run like the last might not fit. A pass has room for
 * about 64 launches. One that doesn't fit is not an error, but is made again with more room. */
KS_API bool ks_session_is_pass_full(ks_session *session);

/* Waits for the measured work, and gives the profile so far. The session keeps it: read it only
 * until the next region begins. */
KS_API ks_status ks_session_peek(ks_session *session, const ks_profile **profile);

/* Waits for the measured work and hands the profile over. Only closing the session remains. */
KS_API ks_status ks_session_finish(ks_session *session, ks_profile **profile);

/* An NVTX range in the regions' domain, for marking code while no session is open. */
KS_API void ks_mark_begin(const char *name);
KS_API void ks_mark_end(void);

/* Loads and starts CUPTI, which otherwise takes about 15 ms of the first session. It is for a
 * caller whose other threads have work to do meanwhile. */
KS_API ks_status ks_prepare(void);

/* Takes CUPTI out of the process, which removes its last cost from launches. This ends any other
 * CUPTI client's recording too, and no other thread may be inside CUDA meanwhile. The next session
 * attaches again. */
KS_API ks_status ks_detach(void);

#endif
