/* CUPTI: PC sampling and SASS metrics.
 *
 * A kernel's samples follow from its duration, its grid and the period, and fall evenly on its
 * first instructions. These entries in its `counters` change that:
 *
 *     cubin=PATH    the file is its module; otherwise none is handed over
 *     dropped=P     P percent are dropped at periods below 2^10
 *     unnamed=P     P percent fall in code that CUPTI doesn't know
 *     uncounted=1   SASS metrics give nothing for it
 *     callee=P      P percent fall in a function with the symbol "_Z6helperv"
 *     traced=P      P percent fall in the code that concurrent records add, while those are on
 *     forgotten=N   CUPTI doesn't know its code until it has been finalized N times
 *     loads=PATH    the program loads this module before it launches the kernel
 */
#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum {
    SMS = 132,
    INSTRUCTIONS = 4,
    MOST_ADDRESSES = 4096,
    MOST_CONTEXTS = 8,
    BUFFER_SAMPLES = 2000000,
    DECODED_PER_MS = 16000
};

static const char *const reasons[] = {
    "smsp__pcsamp_sample_count",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
};

static const char *const metrics[] = {
    "smsp__sass_inst_executed",
    "smsp__sass_thread_inst_executed",
    "smsp__sass_sectors_mem_global",
    "smsp__sass_sectors_mem_global_ideal",
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
};
static const uint64_t metric_values[COUNT(metrics)] = {10, 240, 80, 40, 30, 10};

typedef struct address {
    const char *symbol;
    uint32_t cubin, offset, samples;
} address;

typedef struct unit {
    CUcontext context; /* NULL while the slot is free */
    bool is_sampling, is_started, is_patching, is_full;
    uint32_t exponent;
    uint64_t dropped, unnamed;
    size_t count;
    address addresses[MOST_ADDRESSES];
} unit;

static unit units[MOST_CONTEXTS];
static bool is_configured;
static bool was_patched; /* which rules out sampling until CUPTI is finalized */

static bool has_sampled;
static long countings;      /* how often the Range Profiler had been enabled when CUPTI was fresh */
static bool has_lost_track; /* of the code, which was traced before sampling was first enabled */
static bool is_broken;
static CUcontext self_enabled; /* where a module that loaded after sampling has turned it on */

static unit *find_unit(CUcontext context) {
    for (unit *at = units; at < units + MOST_CONTEXTS; at++)
        if (at->context == context)
            return at;
    return NULL;
}

static void free_unit(unit *own) {
    hold("sampling unit", -(own->context != NULL));
    memset(own, 0, offsetof(unit, addresses));
}

static unit *add_unit(CUcontext context) {
    unit *own = find_unit(context) ? NULL : find_unit(NULL);
    if (own) {
        own->context = context;
        hold("sampling unit", +1);
    }
    return own;
}

void sampling_reset(void) {
    for (unit *at = units; at < units + MOST_CONTEXTS; at++)
        free_unit(at);
    is_configured = was_patched = has_sampled = has_lost_track = is_broken = false;
    if (settings.cupti_version < 130200 || settings.cupti_version >= 130400)
        self_enabled = NULL;
    countings = fake_calls("cuptiRangeProfilerEnable");
}

static const char *entry(const fake_kernel *kernel, const char *name) {
    const char *found = kernel->counters ? strstr(kernel->counters, name) : NULL;
    return found ? found + strlen(name) : "";
}

static uint64_t part_of(uint64_t samples, const fake_kernel *kernel, const char *name) {
    return samples * strtoul(entry(kernel, name), NULL, 10) / 100;
}

static uint32_t hash_of(const void *bytes, size_t size) {
    uint32_t sum = 1;
    for (size_t at = 0; at < size; at++)
        sum = sum * 31 + ((const uint8_t *)bytes)[at];
    return sum;
}

/* CUPTI's own covers little more than the size. */
static uint32_t crc_of(size_t size) {
    return hash_of(&size, sizeof size);
}

/* Modules last for ever, as their bytes are lent without the lock. */
static CUpti_ModuleResourceData keep_module(const char *bytes, size_t size) {
    static struct kept {
        struct kept *next;
        CUpti_ModuleResourceData module;
        char bytes[];
    } * modules;
    uint32_t id = hash_of(bytes, size);
    for (const struct kept *known = modules; known; known = known->next)
        if (known->module.moduleId == id && known->module.cubinSize == size)
            return known->module;
    struct kept *added = malloc(sizeof *added + size);
    *added = (struct kept){modules, {id, size, added->bytes}};
    memcpy(added->bytes, bytes, size);
    modules = added;
    return added->module;
}

/* For the holder of the lock, which no callback may run under. */
static void lend(CUpti_ModuleResourceData module, CUpti_CallbackId callback, CUcontext context) {
    unlock_model(NULL);
    notify(CUPTI_CB_DOMAIN_RESOURCE, callback,
           &(CUpti_ResourceData){.context = context, .resourceDescriptor = &module});
    lock_model();
}

/* Gives the CRC of the cubin that an entry names. CUPTI lends it to `callback`, unless that is 0.
 */
static uint32_t hand_over_cubin(const work *done, const char *name, CUpti_CallbackId callback) {
    static char bytes[8 << 20];
    char path[4096] = "";
    /* A path may hold spaces, so it runs to the last one before the next entry. */
    snprintf(path, sizeof path, "%s", entry(&done->kernel, name));
    char *next_entry = strchr(path, '='), *end = NULL;
    if (next_entry)
        end = memrchr(path, ' ', (size_t)(next_entry - path));
    if (end)
        *end = '\0';
    FILE *file = fopen(path, "rb");
    if (!file)
        return 0;
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    if (size == sizeof bytes)
        abort(); /* a cut-off cubin would only look damaged */
    if (callback)
        lend(keep_module(bytes, size), callback, done->stream->context);
    return crc_of(size);
}

static void spread(unit *own, const char *symbol, uint32_t cubin, uint64_t samples) {
    for (uint32_t at = 0; samples >= INSTRUCTIONS && at < INSTRUCTIONS; at++)
        if (own->count < MOST_ADDRESSES)
            own->addresses[own->count++] =
                (address){symbol, cubin, 16 * at, (uint32_t)(samples / INSTRUCTIONS)};
}

bool sampling_is_enabled(void) {
    for (const unit *at = units; at < units + MOST_CONTEXTS; at++)
        if (at->is_sampling)
            return true;
    return false;
}

static bool is_unknown(const work *done, bool is_traced) {
    if (was_patched || has_lost_track || fake_calls("cuptiRangeProfilerEnable") > countings ||
        fake_calls("cuptiFinalize") < strtol(entry(&done->kernel, "forgotten="), NULL, 10))
        return true;
    if (settings.cupti_version >= 26)
        return false;
    return done->graph ? !is_traced && done->node > 0 : is_traced;
}

void sampling_observe_work(const work *done) {
    const fake_kernel *kernel = &done->kernel;
    bool is_traced = activity_is_enabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    unit *own = find_unit(done->stream->context);
    /* Of a graph's modules, CUPTI shows only the first node's, and only while it samples. */
    bool is_shown = !done->graph || (own && done->node == 0);
    hand_over_cubin(done, "loads=", CUPTI_CBID_RESOURCE_MODULE_LOADED);
    uint32_t cubin =
        hand_over_cubin(done, "cubin=", is_shown ? CUPTI_CBID_RESOURCE_MODULE_PROFILED : 0);
    if (has_sampled && !own && *entry(kernel, "loads=") && settings.cupti_version >= 130200)
        self_enabled = done->stream->context;
    has_lost_track |= is_traced && !has_sampled && settings.cupti_version >= 130000;
    is_broken |= own && done->graph && activity_is_enabled(CUPTI_ACTIVITY_KIND_KERNEL);
    if (own && own->is_patching && !*entry(kernel, "uncounted="))
        spread(own, kernel->name, cubin, INSTRUCTIONS);
    if (!own || !own->is_started)
        return;
    uint64_t blocks = (uint64_t)kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
    uint64_t cycles = (uint64_t)(kernel->duration_ns * settings.sm_mhz / 1000);
    uint64_t samples = (cycles >> own->exponent) * (blocks < SMS ? blocks : SMS);
    uint64_t dropped = own->exponent < 10 ? part_of(samples, kernel, "dropped=") : 0;
    bool is_known = !is_unknown(done, is_traced);
    uint64_t unnamed = is_known ? part_of(samples, kernel, "unnamed=") +
                                      is_traced * part_of(samples, kernel, "traced=")
                                : samples - dropped;
    uint64_t callee = is_known ? part_of(samples, kernel, "callee=") : 0;
    own->is_full |=
        samples > BUFFER_SAMPLES + (uint64_t)kernel->duration_ns / 1000000 * DECODED_PER_MS;
    own->dropped += dropped;
    own->unnamed += unnamed;
    spread(own, kernel->name, cubin, samples - dropped - unnamed - callee);
    spread(own, "_Z6helperv", cubin, callee);
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *call) {
    VENDOR_CALL(fault);
    call->cubinCrc = crc_of(call->cubinSize);
    return fault;
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *call) {
    VENDOR_CALL(fault);
    unit *own = fault || call->ctx == self_enabled ? NULL : add_unit(call->ctx);
    if (!own)
        return fault ? fault : CUPTI_ERROR_INVALID_OPERATION;
    own->is_sampling = has_sampled = true;
    return CUPTI_SUCCESS;
}

/* The result of a call that needs sampling to be on. */
static CUptiResult check_sampling(int fault, const unit *own) {
    if (!fault && is_broken)
        return CUPTI_ERROR_UNKNOWN;
    return fault ? fault : own && own->is_sampling ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    CUptiResult result = check_sampling(fault, own);
    if (own && own->is_sampling)
        free_unit(own);
    return result;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *call) {
    VENDOR_CALL(fault);
    *call->numStallReasons = COUNT(reasons);
    return fault;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *call) {
    VENDOR_CALL(fault);
    for (uint32_t at = 0; at < COUNT(reasons); at++) {
        call->stallReasonIndex[at] = at;
        snprintf(call->stallReasons[at], CUPTI_STALL_REASON_STRING_SIZE, "%s", reasons[at]);
    }
    return fault;
}

CUptiResult
cuptiPCSamplingGetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *call) {
    return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    const CUpti_PCSamplingConfigurationInfo *first = call->pPCSamplingConfigurationInfo;
    if (own && first->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
        own->exponent = first->attributeData.samplingPeriodData.samplingPeriod;
    return check_sampling(fault, own);
}

static bool shares_its_gpu(const unit *own) {
    for (const unit *at = units; at < units + MOST_CONTEXTS; at++)
        if (at != own && at->is_sampling && at->context->device == own->context->device)
            return true;
    return false;
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    if (own && shares_its_gpu(own))
        return CUPTI_ERROR_UNKNOWN;
    if (own && !fault)
        own->is_started = true;
    return check_sampling(fault, own);
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    if (own)
        own->is_started = false;
    return check_sampling(fault, own);
}

/* Gives a few at a time, so that the caller must come back for the rest. */
CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    CUpti_PCSamplingData *data = call->pcSamplingData;
    if (check_sampling(fault, own) != CUPTI_SUCCESS)
        return check_sampling(fault, own);
    data->hardwareBufferFull = own->is_full;
    if (own->is_full)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    data->droppedSamples = own->dropped;
    data->nonUsrKernelsTotalSamples = own->unnamed;
    own->dropped = own->unnamed = 0;
    for (data->totalNumPcs = 0; own->count > 0 && data->totalNumPcs < 3; data->totalNumPcs++) {
        const address *next = &own->addresses[--own->count];
        CUpti_PCSamplingPCData *record = &data->pPcData[data->totalNumPcs];
        record->cubinCrc = next->cubin;
        record->functionName = (char *)next->symbol;
        record->pcOffset = next->offset;
        record->stallReasonCount = COUNT(reasons);
        for (uint32_t at = 0; at < COUNT(reasons); at++)
            record->stallReason[at] = (CUpti_PCSamplingStallReason){at, next->samples};
    }
    data->remainingNumPcs = own->count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *call) {
    VENDOR_CALL(fault);
    for (size_t at = 0; !fault && at < COUNT(metrics); at++) {
        call->metric.metricId = at;
        if (strcmp(metrics[at], call->pMetricName) == 0)
            return CUPTI_SUCCESS;
    }
    return fault ? fault : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *call) {
    VENDOR_CALL(fault);
    if (fault || is_configured)
        return fault ? fault : CUPTI_ERROR_INVALID_OPERATION;
    is_configured = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *call) {
    VENDOR_CALL(fault);
    unit *own = fault || !is_configured ? NULL : add_unit(call->ctx);
    if (!own)
        return fault ? fault : CUPTI_ERROR_INVALID_OPERATION;
    own->is_patching = was_patched = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    if (!own || !own->is_patching)
        return CUPTI_ERROR_INVALID_OPERATION;
    free_unit(own);
    return fault;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *call) {
    VENDOR_CALL(fault);
    const unit *own = find_unit(call->ctx);
    if (fault || !own || !own->is_patching)
        return fault ? fault : CUPTI_ERROR_INVALID_OPERATION;
    call->numOfPatchedInstructionRecords = own->count * COUNT(metrics);
    call->numOfInstances = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *call) {
    VENDOR_CALL(fault);
    unit *own = find_unit(call->ctx);
    if (fault || !own || call->numOfPatchedInstructionRecords != own->count * COUNT(metrics))
        return fault ? fault : CUPTI_ERROR_INVALID_OPERATION;
    for (size_t at = 0; at < call->numOfPatchedInstructionRecords; at++) {
        const address *next = &own->addresses[at / COUNT(metrics)];
        CUpti_SassMetrics_Data *record = &call->pMetricsData[at];
        record->cubinCrc = next->cubin;
        record->functionName = next->symbol;
        record->pcOffset = next->offset;
        *record->pInstanceValues = (CUpti_SassMetrics_InstanceValue){
            at % COUNT(metrics), metric_values[at % COUNT(metrics)]};
    }
    own->count = 0;
    return CUPTI_SUCCESS;
}
