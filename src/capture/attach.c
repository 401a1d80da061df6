#include "capture/attach.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kernelscope/devices.h"
#include "kernelscope/session.h"
#include "vendor/cupti_abilities.h"
#include "vendor/nvml.h"

#define OWN_NAME "Kernelscope"

enum {
    NAME_SIZE = 128
};

static atomic_bool claimed, listening, forked;
static atomic_int threads_inside;
static _Thread_local int mute_depth;

/* Only the holder of the claim changes these. */
static ks_attach_options client;
static CUpti_SubscriberHandle subscriber;
static atomic_bool lends_cubins, always_lends_cubins;
static int64_t finalizations;
static atomic_bool has_sampled; /* since the last of them */

static void CUPTIAPI dispatch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void *data) {
    (void)unused;
    if (mute_depth > 0)
        return;
    mute_depth++;
    threads_inside++;
    if (listening)
        client.listener(client.owner, domain, id, data);
    threads_inside--;
    mute_depth--;
}

void ks_attach_mute(void) {
    mute_depth++;
}

void ks_attach_unmute(void) {
    mute_depth--;
}

static void note_fork(void) {
    forked = true;
    listening = false;
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

bool ks_attach_is_forked(void) {
    return forked;
}

/* These tools hook the driver from outside. Touching CUPTI under them would spoil their results. */
static ks_status refuse_under_other_tools(void) {
    static const struct {
        const char *name, *library, *variable;
    } tools[] = {
        {"Nsight Compute (ncu)", "libcuda-injection", "NV_COMPUTE_PROFILER_PERFWORKS_DIR"},
        {"Nsight Systems (nsys)", "libToolsInjection", "NSYS_PROFILING_SESSION_ID"},
        {"compute-sanitizer", "libsanitizer-collection", "NV_SANITIZER_INJECTION_PORT_BASE"},
    };
    char path[PATH_MAX];
    for (size_t at = 0; at < KS_COUNT(tools); at++)
        if (getenv(tools[at].variable) ||
            ks_library_find_loaded(tools[at].library, path, sizeof path))
            return ks_fail(KS_ERROR_BUSY,
                           "This program is running under %s, and the GPU serves one such tool at "
                           "a time. Run it without that tool to measure with Kernelscope.",
                           tools[at].name);
    return KS_OK;
}

static ks_status refuse_after_fork(void) {
    return ks_fail(KS_ERROR_UNSUPPORTED,
                   "This process was forked after its parent began measuring, and CUDA doesn't "
                   "survive a fork. Start workers with the \"spawn\" method.");
}

static ks_status claim(bool for_good) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    if (forked)
        return refuse_after_fork();
    if (!for_good && getenv("KERNELSCOPE_RUN"))
        return ks_fail(KS_ERROR_BUSY,
                       "This program is running under `kernelscope run`, so it can't "
                       "also measure itself. Run it on its own.");
    if (atomic_exchange(&claimed, true))
        return ks_fail(KS_ERROR_BUSY, "Another Kernelscope measurement is running in this process, "
                                      "and they can't nest or overlap. Let it finish first.");
    return KS_OK;
}

/* CUPTI frees buffers that running kernels write to, so the GPUs must be idle first. */
static ks_status finalize(void) {
    ks_status status = ks_device_synchronize();
    finalizations += status == KS_OK;
    has_sampled = has_sampled && status != KS_OK;
    return status == KS_OK ? ks_cupti_check(ks_cupti.cuptiFinalize(), "detach CUPTI") : status;
}

int64_t ks_attach_finalizations(void) {
    return finalizations;
}

/* Always alone: CUPTI lets several subscribe only if each of them allows it, and PyTorch's and
 * Triton's profilers don't. `holder` gets the name of the one in the way, if it gave one.
 * Under 13.5 only the second form of the call notices a subscriber that used that form. */
static CUptiResult try_subscribing(char holder[NAME_SIZE]) {
    *holder = '\0';
    if (!ks_cupti.cuptiSubscribe_v2)
        return ks_cupti.cuptiSubscribe(&subscriber, dispatch, NULL);
    ks_subscriber_names names = {sizeof names, OWN_NAME, holder, NAME_SIZE};
    CUptiResult result = ks_cupti.cuptiSubscribe_v2(&subscriber, dispatch, NULL, &names);
    /* CUPTI can give an earlier subscriber's name for a later one, so ours means nothing. */
    if (strstr(holder, "<not provided>") || ks_ends_with(holder, OWN_NAME))
        *holder = '\0';
    return result;
}

static ks_status check_subscribing(CUptiResult result, const char *holder) {
    static const char prefix[] = "CUPTI for ";
    if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || !*holder)
        return ks_cupti_check(result, "attach to CUPTI");
    return ks_fail(KS_ERROR_BUSY,
                   "Another profiler, %s, is attached, and CUPTI serves one at a time. Stop it, or "
                   "run without it.",
                   holder + (ks_starts_with(holder, prefix) ? strlen(prefix) : 0));
}

/* Finalizing ends whoever else uses CUPTI, and subscribing is the only way to learn of them. With
 * `take_over` a nameless one is ended, as PyTorch's idle profiler is. A named one lets go by itself
 * when it is idle, so it is at work. */
static ks_status finalize_if_alone(bool take_over) {
    char holder[NAME_SIZE];
    CUptiResult result = try_subscribing(holder);
    if (result == CUPTI_SUCCESS)
        ks_cupti.cuptiUnsubscribe(subscriber);
    else if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || !take_over || *holder)
        return check_subscribing(result, holder);
    return finalize();
}

static ks_status subscribe(bool take_over, bool fresh) {
    ks_status status = fresh ? finalize_if_alone(take_over) : KS_OK;
    if (status != KS_OK)
        return status;
    char holder[NAME_SIZE];
    CUptiResult result = try_subscribing(holder);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && take_over && !fresh)
        return subscribe(take_over, true);
    return check_subscribing(result, holder);
}

static ks_status load_libraries(void) {
    ks_status status = refuse_under_other_tools();
    if (status == KS_OK)
        status = ks_driver_load();
    if (status == KS_OK)
        status = ks_cupti_load();
    return status == KS_OK ? ks_cupti_check_driver() : status;
}

ks_status ks_attach_check(void) {
    ks_status status = forked ? refuse_after_fork() : load_libraries();
    return status == KS_OK ? ks_cupti_check_gpu(ks_driver_current_device()) : status;
}

ks_status ks_attach(const ks_attach_options *options) {
    ks_status status = claim(options->for_good);
    if (status != KS_OK)
        return status;
    status = load_libraries();
    if (status == KS_OK && !options->for_good)
        ks_nvml_start_here();
    if (status == KS_OK)
        status = subscribe(options->take_over, options->fresh);
    client = *options;
    lends_cubins = always_lends_cubins = false;
    has_sampled = has_sampled || (options->fresh && status == KS_OK);
    listening = status == KS_OK;
    claimed = status == KS_OK;
    return status;
}

ks_status ks_prepare(void) {
    ks_status status = claim(false);
    if (status != KS_OK)
        return status;
    status = load_libraries();
    /* If another has subscribed, CUPTI has started already. */
    if (status == KS_OK && try_subscribing((char[NAME_SIZE]){0}) == CUPTI_SUCCESS)
        ks_cupti.cuptiUnsubscribe(subscriber);
    claimed = false;
    return status;
}

static ks_status set_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool is_on) {
    return ks_cupti_check(ks_cupti.cuptiEnableCallback(is_on, subscriber, domain, id),
                          "listen to the driver");
}

ks_status ks_attach_listen(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_PROFILED)
        always_lends_cubins = true;
    return set_callback(domain, id, true);
}

ks_status ks_attach_lend_cubins(bool is_wanted) {
    if (always_lends_cubins || lends_cubins == is_wanted)
        return KS_OK;
    lends_cubins = is_wanted;
    return set_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED, is_wanted);
}

void ks_attach_release(void) {
    if (forked)
        return;
    listening = false;
    while (threads_inside > 0)
        sched_yield();
    ks_cupti.cuptiUnsubscribe(subscriber);
    claimed = false;
}

static ks_status detach(bool take_over) {
    ks_status status = claim(false);
    if (status != KS_OK)
        return status;
    status = refuse_under_other_tools();
    if (status == KS_OK)
        status = finalize_if_alone(take_over);
    claimed = false;
    return status;
}

ks_status ks_attach_clean_up_sampling(bool take_over) {
    return has_sampled && ks_cupti_sampling_spoils_counters() ? detach(take_over) : KS_OK;
}

ks_status ks_detach(void) {
    return *ks_cupti_path() && ks_driver_version() ? detach(true) : KS_OK;
}
