#include "common.cuh"

// Items come in runs of 32 of one kind, and each warp takes half of two runs.
template <bool FLAWED> __global__ void two_kinds(const float *x, float *out, int steps) {
    int i = thread_index();
    int item = FLAWED ? i / 64 * 64 + i % 2 * WARP + i % 64 / 2 : i;
    float value = x[item];
    if (item / WARP % 2)             // flaw: two_kinds
        value = churn(value, steps); // flaw: two_kinds
    else
        value = -churn(1 - value, steps + 16, 3e-5f); // flaw: two_kinds
    out[item] = value;
}

// The first of each eight lanes does the work of all eight.
template <bool FLAWED> __global__ void leader_works(const float *x, float *out, int steps) {
    int i = thread_index();
    float sum = 0;
    if (!FLAWED)
        sum = sum_lanes(churn(x[i], steps), 8);
    else if (i % 8 == 0) // flaw: leader_works
#pragma unroll 1
        for (int k = 0; k < 8; k++)
            sum += churn(x[i + k], steps); // flaw: leader_works
    if (i % 8 == 0)
        out[i / 8] = sum;
}

// The data chooses between two short loops, while DRAM sets the pace.
template <bool FLAWED> __global__ void short_arms(const float4 *x, float4 *out, int steps) {
    float4 v = x[thread_index()];
    float factor;
    if (!FLAWED)
        factor = churn(v.x < 0.5f ? v.y : v.z, steps, v.x < 0.5f ? 0.01f : 0.02f);
    else if (v.x < 0.5f)                   // flaw: short_arms
        factor = churn(v.y, steps, 0.01f); // flaw: short_arms
    else
        factor = churn(v.z, steps, 0.02f); // flaw: short_arms
    out[thread_index()] = scaled(v, factor);
}

__device__ inline float radiate(float heat, int steps) {
#pragma unroll 16
    for (int step = 0; step < steps; step++) {      // flaw: hot_cells
        float square = heat * heat;                 // flaw: hot_cells
        heat = fmaf(-1e-3f * square, square, heat); // flaw: hot_cells
    }
    return heat;
}

// One cell in four is hot enough to radiate. They are cooled where they lie, and not first gathered
// into a list that fills the warps.
template <bool FLAWED> __global__ void hot_cells(const float *x, float *out, int steps) {
    constexpr int CELLS = 16 * BLOCK;
    __shared__ int hot[CELLS], count;
    if (!FLAWED) {
        if (threadIdx.x == 0)
            count = 0;
        __syncthreads();
    }
#pragma unroll 1
    for (int k = threadIdx.x; k < CELLS; k += BLOCK) {
        int cell = blockIdx.x * CELLS + k;
        float heat = x[cell];
        if (heat > 0.75f) { // flaw: hot_cells
            if (FLAWED)
                heat = radiate(heat, steps); // flaw: hot_cells
            else
                hot[atomicAdd(&count, 1)] = cell;
        }
        out[cell] = heat;
    }
    if (!FLAWED) {
        __syncthreads();
        for (int k = threadIdx.x; k < count; k += BLOCK)
            out[hot[k]] = radiate(x[hot[k]], steps);
    }
}
