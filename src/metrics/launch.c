#include "metrics/launch.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "metrics/attributes.h"
#include "metrics/figures.h"

typedef struct launch_metric {
    ks_computed computed;
    ks_figurer *figurer;
    size_t offset;
} launch_metric;

// clang-format off
#define NAMED(name, member, part, unit, description) \
    {{{name, unit, KS_SOURCE_LAUNCH}, description}, ks_figure_##part, offsetof(ks_launch_figures, member)}
#define LAUNCH(member, ...) NAMED(KS_LAUNCH_PREFIX #member, member, __VA_ARGS__)
// clang-format on

static const launch_metric metrics[] = {
    LAUNCH(barrier_count, barriers, "", "barriers that a block uses"),
    LAUNCH(block_dim_x, shape, "block", "threads along a block's x"),
    LAUNCH(block_dim_y, shape, "block", "threads along a block's y"),
    LAUNCH(block_dim_z, shape, "block", "threads along a block's z"),
    LAUNCH(block_size, shape, "", "threads in a block"),
    LAUNCH(cluster_dim_x, shape, "", "blocks along a cluster's x; 0 without clusters"),
    LAUNCH(cluster_dim_y, shape, "", "blocks along a cluster's y; 0 without clusters"),
    LAUNCH(cluster_dim_z, shape, "", "blocks along a cluster's z; 0 without clusters"),
    LAUNCH(cluster_max_active, clusters, "cluster", "clusters that fit on the GPU at once"),
    LAUNCH(cluster_max_potential_size, clusters, "block",
           "the largest cluster that the kernel can have"),
    LAUNCH(cluster_scheduling_policy, clusters, "", "1 for spread, 2 for load balancing"),
    LAUNCH(cluster_size, shape, "", "blocks in a cluster; 0 without clusters"),
    LAUNCH(context_id, shape, "", "CUPTI's id of the context"),
    LAUNCH(device_id, shape, "", "the device's ordinal"),
    LAUNCH(grid_dim_x, shape, "", "blocks along the grid's x"),
    LAUNCH(grid_dim_y, shape, "", "blocks along the grid's y"),
    LAUNCH(grid_dim_z, shape, "", "blocks along the grid's z"),
    LAUNCH(grid_size, shape, "", "blocks in the grid"),
    LAUNCH(occupancy_cluster_gpu_pct, clusters, "%",
           "the cluster occupancy times the theoretical one"),
    LAUNCH(occupancy_cluster_pct, clusters, "%", "the GPU's block slots that clusters can fill"),
    LAUNCH(occupancy_limit_barriers, barriers, "block", "blocks that an SM's barriers allow"),
    LAUNCH(occupancy_limit_blocks, allocation, "block", "blocks that an SM can hold"),
    LAUNCH(occupancy_limit_registers, allocation, "block", "blocks that an SM's registers allow"),
    LAUNCH(occupancy_limit_shared_mem, limits, "block", "blocks that an SM's shared memory allows"),
    LAUNCH(occupancy_limit_warps, allocation, "block", "blocks that an SM's warp slots allow"),
    LAUNCH(occupancy_per_barrier_count, limits, "", "warps that fit, summed over barrier counts"),
    LAUNCH(occupancy_per_block_size, limits, "", "warps that fit, summed over block sizes"),
    LAUNCH(occupancy_per_cluster_size, clusters, "", "clusters that fit, summed over their sizes"),
    LAUNCH(occupancy_per_register_count, limits, "", "warps that fit, summed over register counts"),
    LAUNCH(occupancy_per_shared_mem_size, limits, "", "warps that fit, summed over shared sizes"),
    LAUNCH(persisting_l2_cache_size, context, "byte", "L2 set aside for persisting accesses"),
    LAUNCH(registers_per_thread, shape, "register/thread", "registers that a thread uses"),
    LAUNCH(registers_per_thread_allocated, allocation, "register/thread",
           "a block's registers after rounding, divided by its threads"),
    LAUNCH(shared_mem_config_size, limits, "byte", "the L1 that serves as shared memory"),
    LAUNCH(shared_mem_per_block, allocation, "byte/block",
           "static, dynamic and the driver's together"),
    LAUNCH(shared_mem_per_block_allocated, allocation, "byte/block",
           "shared memory after rounding"),
    LAUNCH(shared_mem_per_block_driver, allocation, "byte/block",
           "shared memory that the driver takes"),
    LAUNCH(shared_mem_per_block_dynamic, shape, "byte/block", "shared memory given at the launch"),
    LAUNCH(shared_mem_per_block_static, shape, "byte/block",
           "shared memory that the kernel declares"),
    LAUNCH(sm_count, device, "SM", "SMs that the launch may use"),
    LAUNCH(stack_size, context, "", "bytes of stack for each thread"),
    LAUNCH(stream_id, shape, "", "CUPTI's id of the stream"),
    LAUNCH(thread_count, shape, "thread", "threads in the grid"),
    LAUNCH(tpc_count, device, "", "pairs of SMs that the launch may use"),
    LAUNCH(uses_cdp, context, "", "1 if the kernel's module can launch kernels itself"),
    LAUNCH(uses_green_context, device, "", "1 in a green context"),
    LAUNCH(uses_mps, device, "", "1 under MPS"),
    LAUNCH(uses_nvlink_centric_scheduling, context, "", "1 if the launch asks for it"),
    LAUNCH(uses_vgpu, device, "", "1 on a virtual GPU"),
    LAUNCH(waves_per_multiprocessor, occupancy, "",
           "the grid, over the blocks that fit on the GPU"),
    /* These look like counters, but ncu computes them too. */
    NAMED("sm__maximum_warps_avg_per_active_cycle", maximum_warps, occupancy, "warp",
          "warps that fit on an SM"),
    NAMED("sm__maximum_warps_per_active_cycle_pct", maximum_warps_pct, occupancy, "%",
          "the theoretical occupancy"),
    NAMED("smsp__maximum_warps_avg_per_active_cycle", maximum_warps_per_scheduler, occupancy,
          "warp", "warps that fit on a scheduler"),
};

bool ks_computed_at(size_t position, ks_computed *computed) {
    if (position >= KS_COUNT(metrics))
        return ks_attribute_at(position - KS_COUNT(metrics), computed);
    *computed = metrics[position].computed;
    return true;
}

bool ks_computed_find(const char *name, ks_computed *computed) {
    for (size_t at = 0; ks_computed_at(at, computed); at++)
        if (strcmp(computed->metric.name, name) == 0)
            return true;
    return false;
}

static double compute(const launch_metric *metric, const ks_launch_facts *launch,
                      const char **gap) {
    union {
        ks_launch_figures named;
        double all[sizeof(ks_launch_figures) / sizeof(double)];
    } figures;
    for (size_t at = 0; at < KS_COUNT(figures.all); at++)
        figures.all[at] = NAN;
    *gap = metric->figurer(launch, &figures.named);
    return figures.all[metric->offset / sizeof(double)];
}

static const launch_metric *find(const char *name) {
    for (size_t at = 0; at < KS_COUNT(metrics); at++)
        if (strcmp(metrics[at].computed.metric.name, name) == 0)
            return &metrics[at];
    return NULL;
}

double ks_launch_metric(const char *name, const ks_launch_facts *launch, const char **reason) {
    const char *gap = "this driver doesn't report it";
    const launch_metric *metric = find(name);
    double value =
        metric ? compute(metric, launch, &gap) : ks_attribute_value(name, launch->device);
    *reason = isnan(value) ? gap : NULL;
    return value;
}

bool ks_launch_metric_needs_cubin(const char *name) {
    const launch_metric *metric = find(name);
    return metric && (metric->figurer == ks_figure_barriers || metric->figurer == ks_figure_limits);
}
