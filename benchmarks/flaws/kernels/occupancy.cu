#include "common.cuh"

// The buffer is sized for a case that never comes, so an SM holds four blocks.
template <bool FLAWED> __global__ void spare_shared(const float2 *x, float2 *out) {
    __shared__ float2 buffer[FLAWED ? 6000 : BLOCK]; // flaw: spare_shared
    buffer[threadIdx.x] = x[thread_index()];
    __syncthreads();
    out[thread_index()] = buffer[blockDim.x - 1 - threadIdx.x];
}

// Blocks of one warp reach the SM's limit on blocks with half of its warps.
__global__ void tiny_blocks(const int *next, int *out, int steps) { // flaw: tiny_blocks
    int node = thread_index() / WARP;
    for (int step = 0; step < steps; step++)
        node = next[node];
    out[thread_index()] = node;
}

// A path that is never taken sets the number of registers, unless launch bounds make it spill.
template <bool FLAWED>
__global__ void __launch_bounds__(BLOCK, FLAWED ? 1 : 8)
    cold_path(const float2 *x, float2 *out, int steps) { // flaw: cold_path
    float2 v = x[thread_index()];
    if (v.x >= 0) {
        out[thread_index()] = {v.y, v.x};
        return;
    }
    constexpr int CELLS = 96;
    float ring[CELLS];
#pragma unroll
    for (int k = 0; k < CELLS; k++)
        ring[k] = v.y * (k + 1);
#pragma unroll 1
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int k = 0; k < CELLS; k++)
            ring[k] = fmaf(ring[(k + 1) % CELLS], v.x, ring[k]);
    out[0].x = ring[0];
}

// A quarter of the warps is enough when each has four chains to issue from.
template <bool FLAWED> __global__ void busy_few(const float4 *x, float4 *out, int steps) {
    __shared__ float4 buffer[FLAWED ? 3000 : BLOCK]; // flaw: busy_few
    buffer[threadIdx.x] = x[thread_index()];
    __syncthreads();
    float4 v = buffer[blockDim.x - 1 - threadIdx.x];
#pragma unroll 16
    for (int step = 0; step < steps; step++)
        v = {churn(v.x, 1), churn(v.y, 1), churn(v.z, 1), churn(v.w, 1)};
    out[thread_index()] = v;
}

// Every block needs the whole curve, so an SM holds six, and small blocks leave it few warps.
__global__ void tone_curve(float4 *curve, float2 *x, float2 *out, int count) { // flaw: tone_curve
    constexpr int LEVELS = 8192;
    __shared__ __align__(16) float levels[LEVELS]; // flaw: tone_curve
    for (int k = threadIdx.x; k < LEVELS / 4; k += blockDim.x)
        ((float4 *)levels)[k] = curve[k];
    __syncthreads();
    for (int i = thread_index(); i < count; i += thread_count()) {
        float2 v = x[i];
        out[i] = {levels[int(v.x * (LEVELS - 1))], levels[int(v.y * (LEVELS - 1))]};
    }
}
