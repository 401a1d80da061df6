/* The figures behind launch__*, in parts that are each worked out in one go. */
#ifndef KS_METRICS_FIGURES_H
#define KS_METRICS_FIGURES_H

#include "metrics/launch.h"

/* Each is named as in ncu, without "launch__". */
typedef struct ks_launch_figures {
    /* ks_figure_shape */
    double block_dim_x, block_dim_y, block_dim_z, block_size;
    double grid_dim_x, grid_dim_y, grid_dim_z, grid_size, thread_count;
    double cluster_dim_x, cluster_dim_y, cluster_dim_z, cluster_size;
    double registers_per_thread, shared_mem_per_block_static, shared_mem_per_block_dynamic;
    double context_id, device_id, stream_id;

    /* ks_figure_allocation */
    double registers_per_thread_allocated;
    double shared_mem_per_block, shared_mem_per_block_allocated, shared_mem_per_block_driver;
    double occupancy_limit_blocks, occupancy_limit_registers, occupancy_limit_warps;

    /* ks_figure_occupancy */
    double maximum_warps, maximum_warps_per_scheduler, maximum_warps_pct, waves_per_multiprocessor;

    /* ks_figure_barriers */
    double barrier_count, occupancy_limit_barriers;

    /* ks_figure_limits */
    double occupancy_limit_shared_mem, shared_mem_config_size;
    double occupancy_per_barrier_count, occupancy_per_block_size;
    double occupancy_per_register_count, occupancy_per_shared_mem_size;

    /* ks_figure_clusters */
    double cluster_max_active, cluster_max_potential_size, cluster_scheduling_policy;
    double occupancy_cluster_pct, occupancy_cluster_gpu_pct, occupancy_per_cluster_size;

    /* ks_figure_device */
    double sm_count, tpc_count, uses_green_context, uses_mps, uses_vgpu;

    /* ks_figure_context */
    double persisting_l2_cache_size, stack_size, uses_cdp, uses_nvlink_centric_scheduling;
} ks_launch_figures;

/* Fills in what it can of its part, and gives the reason for whatever it leaves untouched. */
typedef const char *ks_figurer(const ks_launch_facts *launch, ks_launch_figures *figures);

ks_figurer ks_figure_shape, ks_figure_allocation, ks_figure_occupancy, ks_figure_barriers,
    ks_figure_limits, ks_figure_clusters, ks_figure_device, ks_figure_context;

#endif
