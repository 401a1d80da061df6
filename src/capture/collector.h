/* A collector is one way of measuring: by activity records, by counters or by samples. The engine
 * owns what they share, and calls them with its lock held and their driver calls kept from it. */
#ifndef KS_CAPTURE_COLLECTOR_H
#define KS_CAPTURE_COLLECTOR_H

#include <stdatomic.h>

#include "capture/kernels.h"
#include "capture/launch.h"
#include "capture/ledger.h"
#include "kernelscope/session.h"
#include "metrics/launch.h"
#include "metrics/plan.h"

typedef struct ks_capture {
    ks_profile *profile;
    ks_plan *plan;
    CUdevice planned_device;
    ks_cache_control cache_control;
    ks_replay_mode replay_mode;
    bool record_copies, one_kernel;
    size_t launches_of_a_run; /* as a tool expects them, or 0 */
    ks_gpus gpus;
    ks_ledger ledger;
    ks_kernel_index kernels;
    ks_kernel_filter ignored;
    int64_t region;    /* what a chosen launch is filed under: the open one, or the journal's id */
    int open_captures; /* streams that are being captured into graphs */
    bool has_met_capture; /* that kept a region's launch from being measured */
    bool has_flushed; /* a region's end took CUPTI's buffer, and none has been asked for since */
    atomic_bool guards_memory;
    /* Draining would replay them, and so take memory back in time for a while. The program must be
     * kept waiting meanwhile, so only one of its own threads may do that. */
    atomic_bool has_waiting_launches;
} ks_capture;

typedef struct ks_collector ks_collector;

/* Launches during stream capture run nothing, and never get here. */
typedef struct ks_collector_methods {
    /* `context` is NULL for a launch that isn't measured. Setting the launch's note asks for
     * `after_launch`. */
    ks_status (*before_launch)(ks_collector *collector, const ks_launch *launch,
                               ks_context *context);
    ks_status (*after_launch)(ks_collector *collector, const ks_launch *launch);
    void (*close)(ks_collector *collector);

    /* The rest may be NULL. */
    ks_status (*begin_region)(ks_collector *collector);
    ks_status (*end_region)(ks_collector *collector);
    bool (*is_pass_full)(const ks_collector *collector);
    ks_status (*end_pass)(ks_collector *collector, bool *again);
    /* Waits for the results of every entry in the ledger. */
    ks_status (*drain)(ks_collector *collector);
    /* The context `dying` is about to be destroyed or, if it is NULL, a capture is to begin. */
    ks_status (*pause)(ks_collector *collector, CUcontext dying);
    /* Takes the resource callbacks that are on, but for a module's loading. */
    ks_status (*on_resource)(ks_collector *collector, CUpti_CallbackId id,
                             const CUpti_ResourceData *resource);
    /* While the capture guards memory, comes before and after each call of memory_calls.h. The lock
     * is held in between. */
    ks_status (*on_memory_call)(ks_collector *collector, const CUpti_CallbackData *call);
    /* Comes without the lock, so the collector must last until the engine has detached. Only one
     * collector of a stack may have it. */
    void (*on_module_load)(ks_collector *collector, const CUpti_ModuleResourceData *module);

    /* Whether to keep other threads' launches and callbacks out until `after_launch`. */
    bool serialises;
} ks_collector_methods;

struct ks_collector {
    const ks_collector_methods *methods;
    ks_capture *capture;
};

/* Plans the options' metrics for a GPU, and adds them, the GPU and the method to the profile. */
ks_status ks_capture_plan(ks_capture *capture, const ks_session_options *options, CUdevice device,
                          int64_t *device_row);

/* Waits for every context that was measured in. */
ks_status ks_capture_wait(const ks_capture *capture);

/* Whether each kernel gets an eviction of its own, rather than each region or none. */
bool ks_capture_evicts_each_kernel(const ks_capture *capture);

/* Whether the next measured launch in this context is due an eviction. */
bool ks_capture_must_evict(const ks_capture *capture, const ks_context *context);

/* Makes that eviction, which is one kernel. A kernel's own is queued ahead of it. A region's is
 * made on an idle GPU and waited for, since the region may use any stream. */
ks_status ks_capture_evict(ks_capture *capture, const ks_launch *launch, ks_context *context);

/* Waits likewise. If need be, it then has CUPTI set up its next buffer of records, which would
 * otherwise hold up the program's next launch for some 300 us. */
ks_status ks_capture_rest(ks_capture *capture);

/* Gives the row of the kernel that is being launched. If its code isn't known yet, that is taken to
 * be the code of the kernel which `row` holds on the way in. */
ks_status ks_capture_find_kernel(ks_capture *capture, const ks_launch *launch, int64_t *row);

/* Adds the entry of a kernel launch, with its kernel and the metrics that need no measuring. */
ks_status ks_capture_add_kernel(ks_capture *capture, const ks_launch *launch, CUdevice device,
                                ks_entry **entry);

/* Fills those metrics in. */
void ks_capture_compute_from(ks_capture *capture, const ks_entry *entry,
                             const ks_launch_facts *facts);

/* The same, for an entry that no launch call describes: a graph's node, or a range. */
void ks_capture_compute_metrics(ks_capture *capture, const ks_entry *entry, int64_t context_id);

/* Adds the entry that stands for a whole region. */
ks_status ks_capture_add_range(ks_capture *capture, int64_t region, CUdevice device,
                               ks_entry **entry);

#endif
