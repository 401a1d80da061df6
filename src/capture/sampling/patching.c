#include "capture/sampling/patching.h"

#include <stdlib.h>

static const char *const metric_names[KS_COUNTER_COUNT] = {
    [KS_COUNTER_EXECUTED] = "smsp__sass_inst_executed",
    [KS_COUNTER_THREADS_EXECUTED] = "smsp__sass_thread_inst_executed",
    [KS_COUNTER_GLOBAL_SECTORS] = "smsp__sass_sectors_mem_global",
    [KS_COUNTER_IDEAL_GLOBAL_SECTORS] = "smsp__sass_sectors_mem_global_ideal",
    [KS_COUNTER_SHARED_WAVEFRONTS] = "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
    [KS_COUNTER_IDEAL_SHARED_WAVEFRONTS] = "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
};

enum {
    MOST_DEVICES = 256
};

/* A second configuration fails with OUT_OF_MEMORY, even after the first was unset. So each GPU's is
 * set once and left, which outlasts finalizing and does nothing until it is enabled. */
static bool is_configured[MOST_DEVICES];

struct ks_patching {
    CUcontext context;
    CUpti_SassMetrics_Config metrics[KS_COUNTER_COUNT];
};

static CUptiResult find_metrics(ks_patching *patching, CUdevice device) {
    CUpti_Device_GetChipName_Params chip = {
        .structSize = KS_SIZE_UP_TO(CUpti_Device_GetChipName_Params, pChipName),
        .deviceIndex = (size_t)device};
    CUptiResult result = ks_cupti.cuptiDeviceGetChipName(&chip);
    for (ks_sass_counter at = 0; result == CUPTI_SUCCESS && at < KS_COUNTER_COUNT; at++) {
        CUpti_SassMetrics_GetProperties_Params properties = {
            .structSize = KS_SIZE_UP_TO(CUpti_SassMetrics_GetProperties_Params, metric),
            .pChipName = chip.pChipName,
            .pMetricName = metric_names[at]};
        result = ks_cupti.cuptiSassMetricsGetProperties(&properties);
        patching->metrics[at] = (CUpti_SassMetrics_Config){
            properties.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    return result;
}

static CUptiResult enable(const ks_patching *patching) {
    return ks_cupti.cuptiSassMetricsEnable(&(CUpti_SassMetricsEnable_Params){
        .structSize = KS_SIZE_UP_TO(CUpti_SassMetricsEnable_Params, enableLazyPatching),
        .ctx = patching->context,
        .enableLazyPatching = 1});
}

static CUptiResult configure(ks_patching *patching, CUdevice device) {
    return ks_cupti.cuptiSassMetricsSetConfig(&(CUpti_SassMetricsSetConfig_Params){
        .structSize = KS_SIZE_UP_TO(CUpti_SassMetricsSetConfig_Params, deviceIndex),
        .numOfMetricConfig = KS_COUNTER_COUNT,
        .pConfigs = patching->metrics,
        .deviceIndex = (uint32_t)device});
}

static CUptiResult turn_on(ks_patching *patching, CUdevice device) {
    bool *configured = &is_configured[(unsigned)device % MOST_DEVICES];
    CUptiResult result = ks_cupti.cuptiProfilerInitialize(&(CUpti_Profiler_Initialize_Params){
        .structSize = KS_SIZE_UP_TO(CUpti_Profiler_Initialize_Params, pPriv)});
    if (result == CUPTI_SUCCESS)
        result = find_metrics(patching, device);
    if (result != CUPTI_SUCCESS)
        return result;
    /* That is how enabling says that there is no configuration, if someone has unset ours. */
    result = *configured ? enable(patching) : CUPTI_ERROR_INVALID_OPERATION;
    /* Finalizing stops CUPTI from following graphs, whose kernels then run unpatched. Configuring
     * starts that again, even though it is refused. */
    if (result == CUPTI_SUCCESS)
        (void)configure(patching, device);
    if (result != CUPTI_ERROR_INVALID_OPERATION)
        return result;
    result = configure(patching, device);
    *configured |= result == CUPTI_SUCCESS;
    return result == CUPTI_SUCCESS ? enable(patching) : result;
}

ks_status ks_patching_open(CUcontext context, CUdevice device, ks_patching **patching) {
    *patching = malloc(sizeof **patching);
    if (!*patching)
        return ks_out_of_memory();
    (*patching)->context = context;
    CUptiResult result = turn_on(*patching, device);
    if (result != CUPTI_SUCCESS) {
        free(*patching);
        *patching = NULL;
    }
    return ks_cupti_check(result, "turn on the instruction counters");
}

void ks_patching_close(ks_patching *patching) {
    if (patching)
        ks_cupti.cuptiSassMetricsDisable(&(CUpti_SassMetricsDisable_Params){
            .structSize = KS_SIZE_UP_TO(CUpti_SassMetricsDisable_Params, numOfDroppedRecords),
            .ctx = patching->context});
    free(patching);
}

/* A record is one metric of one instruction. */
static ks_status read_record(const ks_patching *patching, const CUpti_SassMetrics_Data *record,
                             size_t instances, ks_code_reading_sink *sink, void *owner) {
    ks_code_reading reading = {.cubin = record->cubinCrc,
                               .symbol = record->functionName ? record->functionName : "",
                               .offset = record->pcOffset};
    while (reading.counter < KS_COUNTER_COUNT &&
           patching->metrics[reading.counter].metricId != record->pInstanceValues->metricId)
        reading.counter++;
    for (size_t at = 0; at < instances; at++)
        reading.value += (int64_t)record->pInstanceValues[at].value;
    if (reading.value == 0)
        return KS_OK;
    return reading.counter < KS_COUNTER_COUNT
               ? sink(owner, &reading)
               : ks_fail(KS_ERROR_VENDOR, "CUPTI gave an instruction count that was not asked for. "
                                          "Measure without counters.");
}

ks_status ks_patching_read(ks_patching *patching, ks_code_reading_sink *sink, void *owner) {
    CUpti_SassMetricsGetDataProperties_Params size = {
        .structSize = KS_SIZE_UP_TO(CUpti_SassMetricsGetDataProperties_Params, numOfInstances),
        .ctx = patching->context};
    ks_status status = ks_cupti_check(ks_cupti.cuptiSassMetricsGetDataProperties(&size),
                                      "read the instruction counters");
    size_t count = size.numOfPatchedInstructionRecords, instances = size.numOfInstances;
    if (status != KS_OK || count == 0 || instances == 0)
        return status;
    CUpti_SassMetrics_Data *records = calloc(count, sizeof *records);
    CUpti_SassMetrics_InstanceValue *values = calloc(count * instances, sizeof *values);
    status = records && values ? KS_OK : ks_out_of_memory();
    for (size_t at = 0; status == KS_OK && at < count; at++)
        records[at] = (CUpti_SassMetrics_Data){.structSize = sizeof *records,
                                               .pInstanceValues = &values[at * instances]};
    CUpti_SassMetricsFlushData_Params flush = {
        .structSize = KS_SIZE_UP_TO(CUpti_SassMetricsFlushData_Params, numOfInstances),
        .ctx = patching->context,
        .numOfPatchedInstructionRecords = count,
        .numOfInstances = instances,
        .pMetricsData = records};
    if (status == KS_OK)
        status = ks_cupti_check(ks_cupti.cuptiSassMetricsFlushData(&flush),
                                "read the instruction counters");
    for (size_t at = 0; status == KS_OK && sink && at < count; at++)
        status = read_record(patching, &records[at], instances, sink, owner);
    free(records);
    free(values);
    return status;
}
