#include "capture/injection/meter.h"

#include "base/clock.h"
#include "capture/counters.h"
#include "capture/injection/log.h"
#include "frameworks/libraries.h"

enum {
    DRAIN_PERIOD_NS = 500 * 1000 * 1000
};

static const char *find_excuse(const ks_meter *meter, const ks_launch *launch) {
    if (launch->kind == KS_LAUNCH_GRAPH)
        return "CUDA graphs are left out, as counters can't be read for each of their kernels. "
               "Use `run --sampled`, or launch the kernels without a graph.";
    if (launch->kind != KS_LAUNCH_KERNEL)
        return "Kernels launched with the driver's deprecated calls are left out, as counters "
               "can't be read for them.";
    if (ks_is_collective(launch->symbol))
        return "Kernels that talk to other GPUs are left out, as reading their counters would hang "
               "them. Record times alone to see them.";
    if (meter->collector.capture->open_captures > 0)
        return "Kernels launched while a CUDA graph was being captured are left out, as reading "
               "their counters would break the capture.";
    return NULL;
}

bool ks_meter_can_measure(ks_meter *meter, const ks_launch *launch) {
    const char *excuse = meter->collector.methods ? find_excuse(meter, launch) : NULL;
    if (excuse && excuse != meter->last_excuse) {
        meter->last_excuse = excuse;
        ks_log_warn("left_out", "%s", excuse);
    }
    return !excuse;
}

static ks_status open_counters(ks_meter *meter) {
    ks_capture *capture = meter->collector.capture;
    size_t warnings = capture->profile->warnings.count;
    ks_status status = ks_counters_open(capture, &meter->counters);
    /* The collector's own warning about this advises a replay mode, which a run doesn't have. */
    capture->profile->warnings.count = warnings;
    if (ks_counters_passes(capture->plan) > 1 && capture->cache_control == KS_CACHE_NONE)
        ks_log_warn("cache", "These metrics need several passes, and restoring memory between them "
                             "disturbs L2. Pass --cache-control all to start each pass cold.");
    meter->drained_ns = ks_steady_ns();
    return status;
}

static void close_counters(ks_meter *meter) {
    if (meter->counters)
        meter->counters->methods->close(meter->counters);
    meter->counters = NULL;
}

/* Counters left running would go on serialising the program. */
static ks_status stop_on_failure(ks_meter *meter, ks_status status) {
    if (status == KS_OK)
        return status;
    ks_failure failure = {0};
    ks_failure_keep(&failure, status);
    close_counters(meter);
    return ks_failure_report(&failure);
}

static ks_status drain(ks_collector *collector) {
    ks_meter *meter = (ks_meter *)collector;
    ks_collector *counters = meter->counters;
    if (!counters || collector->capture->ledger.entries.count == 0)
        return KS_OK;
    ks_status status = counters->methods->drain(counters);
    if (status == KS_OK)
        ks_log_ledger(&collector->capture->ledger, collector->capture->profile, true);
    meter->drained_ns = ks_steady_ns();
    return stop_on_failure(meter, status);
}

/* Reading a single pass stops it, whereas a replay that isn't waiting has its results already. */
static bool is_due(const ks_meter *meter) {
    const ks_capture *capture = meter->collector.capture;
    return ks_steady_ns() - meter->drained_ns > DRAIN_PERIOD_NS ||
           (ks_counters_passes(capture->plan) > 1 && !capture->has_waiting_launches);
}

static ks_status before_launch(ks_collector *collector, const ks_launch *launch,
                               ks_context *context) {
    ks_meter *meter = (ks_meter *)collector;
    ks_status status = context && !meter->counters ? open_counters(meter) : KS_OK;
    if (!context && collector->capture->has_waiting_launches && is_due(meter))
        status = drain(collector);
    if (status == KS_OK && meter->counters)
        status = meter->counters->methods->before_launch(meter->counters, launch, context);
    return stop_on_failure(meter, status);
}

static ks_status after_launch(ks_collector *collector, const ks_launch *launch) {
    ks_meter *meter = (ks_meter *)collector;
    ks_collector *counters = meter->counters;
    if (!counters)
        return KS_OK;
    ks_status status = counters->methods->after_launch(counters, launch);
    return status == KS_OK && is_due(meter) ? drain(collector) : stop_on_failure(meter, status);
}

static ks_status pause_meter(ks_collector *collector, CUcontext dying) {
    ks_meter *meter = (ks_meter *)collector;
    ks_status status = drain(collector);
    if (meter->counters && meter->counters->methods->pause)
        status = meter->counters->methods->pause(meter->counters, dying);
    return stop_on_failure(meter, status);
}

static ks_status on_resource(ks_collector *collector, CUpti_CallbackId id,
                             const CUpti_ResourceData *resource) {
    ks_collector *counters = ((ks_meter *)collector)->counters;
    return counters && counters->methods->on_resource
               ? counters->methods->on_resource(counters, id, resource)
               : KS_OK;
}

static ks_status on_memory_call(ks_collector *collector, const CUpti_CallbackData *call) {
    ks_meter *meter = (ks_meter *)collector;
    return stop_on_failure(meter, meter->counters->methods->on_memory_call(meter->counters, call));
}

static void close_meter(ks_collector *collector) {
    ks_log_check(drain(collector));
    close_counters((ks_meter *)collector);
}

void ks_meter_open(ks_meter *meter, ks_capture *capture) {
    static const ks_collector_methods methods = {
        .before_launch = before_launch,
        .after_launch = after_launch,
        .close = close_meter,
        .drain = drain,
        .pause = pause_meter,
        .on_resource = on_resource,
        .on_memory_call = on_memory_call,
        .serialises = true,
    };
    meter->collector = (ks_collector){&methods, capture};
}
