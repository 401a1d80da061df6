#include "capture/injection/recorder.h"

#include "base/clock.h"
#include "capture/injection/hotspots.h"
#include "capture/injection/log.h"
#include "capture/injection/meter.h"
#include "capture/injection/old_graphs.h"
#include "capture/injection/options.h"
#include "capture/injection/place.h"
#include "capture/injection/ranges.h"
#include "capture/injection/series_meter.h"
#include "capture/injection/shapes.h"
#include "capture/injection/timeline.h"
#include "capture/injection/timer.h"
#include "capture/injection/turns.h"
#include "capture/sites/graph_nodes.h"
#include "capture/sites/sites.h"
#include "kernelscope/devices.h"
#include "vendor/cupti_abilities.h"

enum {
    SECOND_NS = 1000 * 1000 * 1000,
    PATIENCE_SECONDS = 2 /* a kernel may never end, and must not keep the program from ending */
};

static const ks_sink journal_sink;
static ks_engine engine = KS_ENGINE(&journal_sink);
static ks_capture *const capture = &engine.capture;
static const ks_run_options *options;
static ks_run_timer timer;
static ks_meter meter;
static ks_collector *series_meter;
static ks_run_hotspots hotspots;
static ks_launch_place place;
static int64_t began_ns, conditions_due_ns;

static atomic_bool samples_first; /* and logs no launch until that turn has ended */
static atomic_bool is_in_use;

/* The logged launch that this thread is in. */
static _Thread_local ks_launch_entry own_launch = {KS_NONE};
static _Thread_local bool is_first_of_its_name;

/* How many rows of each table are in the log. */
static struct written_rows {
    size_t settings, processes, devices, metrics, conditions, warnings;
} written;

/* All of the profile but its kernels, which are the log's. Rows go ahead of what refers to them. */
static void log_new_rows(void) {
    ks_profile *profile = capture->profile;
    ks_log_rows(&profile->settings.table, &written.settings);
    ks_log_rows(&profile->processes.table, &written.processes);
    ks_log_rows(&profile->devices.table, &written.devices);
    ks_log_rows(&profile->metrics.table, &written.metrics);
    ks_log_rows(&profile->conditions.table, &written.conditions);
    ks_log_rows(&profile->warnings.table, &written.warnings);
}

static void receive(void *unused, const ks_record *record) {
    if (!samples_first)
        ks_log_record(unused, record);
    ks_timeline_receive(record);
    ks_series_meter_receive(record);
    ks_old_graphs_receive(record);
    ks_run_hotspots_receive(&hotspots, record);
}

static void add_meter(void) {
    ks_meter_open(&meter, capture);
    ks_engine_add(&engine, &meter.collector);
}

static ks_status add_collectors(void) {
    bool counts = ks_run_counts(options), samples = options->hotspots;
    capture->gpus = (ks_gpus){capture->profile, .are_counted = counts};
    if (counts && samples && ks_cupti_sampling_spoils_counters()) {
        ks_log_warn(KS_WARNING_FAILURE,
                    "Nothing was sampled, as CUPTI 13.2 and later can't count after sampling in "
                    "one run. " KS_RUN_TWICE);
        samples = false;
    }
    if (options->instruction_counts) {
        ks_run_hotspots_open(&hotspots, capture, options);
        ks_engine_add(&engine, &hotspots.collector);
        return KS_OK;
    }
    if (counts && !samples) {
        add_meter();
        return KS_OK;
    }
    samples_first = counts;
    ks_status status = ks_run_timer_open(&timer, capture, receive);
    ks_engine_add(&engine, &timer.collector);
    if (status == KS_OK && samples) {
        ks_run_hotspots_open(&hotspots, capture, options);
        ks_engine_add(&engine, &hotspots.collector);
    }
    if (status == KS_OK && options->sampled) {
        series_meter = ks_series_meter_open(capture, options->sample_interval_ns);
        ks_engine_add(&engine, series_meter);
    }
    return status;
}

ks_status ks_recorder_attach(ks_attach_options how) {
    if (atomic_exchange(&is_in_use, true))
        return ks_fail(KS_ERROR_BUSY,
                       "This program is already being recorded, by a trace or by `kernelscope "
                       "run`, and recordings can't nest or overlap. Use one at a time.");
    ks_status status = ks_engine_attach(&engine, how);
    if (status != KS_OK && !how.for_good) {
        ks_engine_detach(&engine);
        is_in_use = false;
    }
    return status;
}

void ks_recorder_detach(void) {
    ks_timeline_stop();
    ks_engine_detach(&engine);
    ks_log_close();
    ks_ranges_forget_regions();
    ks_sites_forget();
    ks_launch_place_clear(&place);
    ks_plan_free(capture->plan);
    ks_profile_free(capture->profile);
    *capture = (ks_capture){.region = KS_NONE};
    timer = (ks_run_timer){0};
    written = (struct written_rows){0};
    is_in_use = false;
}

ks_status ks_recorder_start(const ks_run_options *run_options) {
    ks_engine_lock(&engine);
    options = run_options;
    capture->cache_control = options->evict ? KS_CACHE_ALL : KS_CACHE_NONE;
    began_ns = ks_steady_ns();
    conditions_due_ns = began_ns + SECOND_NS;
    ks_status status = ks_profile_new(&capture->profile);
    if (status == KS_OK)
        status = ks_launch_place_init(&place, options);
    if (status == KS_OK)
        status = add_collectors();
    if (status == KS_OK)
        status = ks_graph_nodes_listen();
    if (status == KS_OK)
        ks_timeline_start(options);
    ks_engine_unlock(&engine);
    return status;
}

ks_status ks_recorder_watch_old_graphs(void) {
    ks_collector *collector;
    ks_engine_lock(&engine);
    ks_status status = ks_old_graphs_open(capture, &collector);
    if (status == KS_OK)
        ks_engine_add(&engine, collector);
    ks_engine_unlock(&engine);
    return status;
}

ks_status ks_recorder_wait(void) {
    ks_engine_lock(&engine);
    ks_status status = capture->open_captures == 0
                           ? ks_capture_wait(capture)
                           : ks_fail(KS_ERROR_UNSUPPORTED,
                                     "A CUDA graph was being captured, so the last kernels could "
                                     "not be waited for. End the capture first.");
    if (status == KS_OK)
        status = ks_device_synchronize();
    ks_engine_unlock(&engine);
    return status;
}

static ks_status use_context(CUcontext current, ks_context **context) {
    size_t known = capture->gpus.contexts.count;
    ks_status status = ks_gpus_use_context(&capture->gpus, current, context);
    if (status == KS_OK && !capture->plan && !samples_first) {
        const ks_session_options method = {.metrics = options->metrics,
                                           .metric_count = options->metric_count,
                                           .cache_control = capture->cache_control,
                                           .replay_mode = options->sampled ? KS_REPLAY_SAMPLED
                                                                           : KS_REPLAY_KERNEL};
        status = ks_capture_plan(capture, &method, (*context)->device, &(int64_t){0});
    }
    /* Loading the kernel that evicts waits for all the context's work, and later some of that may
     * be waiting for the program. A failure comes again if a launch there is ever chosen. */
    if (status == KS_OK && capture->gpus.contexts.count > known && options->evict)
        (void)ks_evictor_prepare(&(*context)->evictor, (*context)->device);
    return status;
}

void ks_recorder_meet_context(CUcontext current) {
    ks_engine_lock(&engine);
    if (ks_log_is_recording() && current && capture->open_captures == 0)
        ks_log_check(use_context(current, &(ks_context *){NULL}));
    ks_engine_unlock(&engine);
}

static const char *name_of(const ks_launch *launch) {
    return launch->kind == KS_LAUNCH_GRAPH ? NULL : launch->symbol;
}

static ks_status take_sampling_turn(const ks_launch *launch, bool *is_sampled) {
    static ks_sampling_turn turn;
    int64_t position = ks_log_number_launch(name_of(launch));
    *is_sampled = position != KS_NONE && (options->count == 0 || position < options->count);
    if (position == KS_NONE || launch->kind != KS_LAUNCH_KERNEL ||
        !ks_sampling_turn_ends_before(&turn, position, options->count) ||
        capture->open_captures > 0)
        return KS_OK;
    ks_status status = ks_capture_wait(capture);
    ks_engine_close_collectors(&engine);
    ks_log_restart_counts();
    samples_first = *is_sampled = false;
    add_meter();
    return status;
}

static void log_launch(const ks_launch *launch, CUdevice device) {
    ks_launch_entry *entry = &own_launch;
    if (!ks_log_choose_launch(launch->correlation, name_of(launch), entry, &is_first_of_its_name))
        return;
    entry->region = (int32_t)ks_ranges_find_region();
    entry->site = (int32_t)ks_sites_of_launch();
    entry->ordinal = device;
    entry->queued_ns = ks_wall_ns();
    ks_log_entry(KS_ENTRY_LAUNCH, entry, sizeof *entry, NULL);
}

static ks_status choose(ks_engine *unused, const ks_launch *launch, ks_context **chosen) {
    (void)unused;
    own_launch.id = KS_NONE;
    bool is_sampled = false, is_in_place;
    ks_context *context;
    ks_status status = ks_launch_place_holds(&place, launch, &is_in_place);
    if (status == KS_OK && samples_first && is_in_place)
        status = take_sampling_turn(launch, &is_sampled);
    if (status == KS_OK)
        status = use_context(launch->context, &context);
    if (status != KS_OK)
        return status;
    log_new_rows();
    static ks_map seen_shapes;
    bool is_wanted = is_in_place && !samples_first && ks_meter_can_measure(&meter, launch);
    if (is_wanted && options->shapes)
        status = ks_shapes_take(options->shapes, options->count, launch, &seen_shapes, &is_wanted);
    if (is_wanted)
        log_launch(launch, context->device);
    capture->region = own_launch.id;
    *chosen = is_sampled || own_launch.id != KS_NONE ? context : NULL;
    return status;
}

static void end_launch(const ks_launch *launch) {
    if (own_launch.id == KS_NONE)
        return;
    if (launch->result != CUDA_SUCCESS)
        ks_log_refusal(own_launch.id, launch->kind == KS_LAUNCH_GRAPH);
    else if (is_first_of_its_name)
        ks_timeline_note_first_launch(own_launch.queued_ns, own_launch.site);
    own_launch.id = KS_NONE;
}

static bool is_open(const ks_engine *unused) {
    (void)unused;
    return ks_log_is_recording();
}

static void check(ks_engine *unused, ks_status status) {
    (void)unused;
    ks_log_check(status);
}

static const ks_sink journal_sink = {is_open, check, choose, end_launch};

static void log_conditions(void) {
    ks_log_check(ks_gpus_record_conditions(&capture->gpus));
    log_new_rows();
}

bool ks_recorder_has_waiting_launches(void) {
    return capture->has_waiting_launches;
}

void ks_recorder_flush(void) {
    ks_run_timer_collect(&timer);
    if (pthread_mutex_trylock(&engine.lock) != 0)
        return;
    if (meter.counters && !engine.capture.has_waiting_launches)
        ks_log_check(meter.collector.methods->drain(&meter.collector));
    /* Ever more rarely, as the readings in between are thinned out to a fixed number. */
    if (ks_steady_ns() > conditions_due_ns) {
        conditions_due_ns += conditions_due_ns - began_ns;
        log_conditions();
    }
    pthread_mutex_unlock(&engine.lock);
}

/* It stays on the engine, as the program may launch more. */
static void finish_collector(ks_collector *collector) {
    if (collector && collector->methods)
        collector->methods->close(collector);
}

void ks_recorder_finish(bool is_patient) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_mutex_timedlock(&engine.lock, &deadline) != 0) {
        /* A launch has crashed or is stuck, but earlier ones have their times. */
        ks_run_timer_collect(&timer);
        ks_run_hotspots_save(&hotspots);
        finish_collector(series_meter);
        return;
    }
    ks_run_hotspots_save(&hotspots);
    finish_collector(&meter.collector);
    ks_run_timer_await(&timer, is_patient ? (int64_t)PATIENCE_SECONDS * SECOND_NS : 0);
    finish_collector(series_meter);
    finish_collector(&hotspots.collector);
    log_conditions();
    ks_log_end();
    pthread_mutex_unlock(&engine.lock);
}
