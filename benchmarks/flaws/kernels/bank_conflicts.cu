#include "common.cuh"

// A column of the tile lies in one bank.
template <bool FLAWED> __global__ void transpose(const float *x, float *out, int width) {
    __shared__ float tile[WARP][FLAWED ? WARP : WARP + 1];
    int tiles = width / WARP, lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    int left = blockIdx.x % tiles * WARP, top = blockIdx.x / tiles * WARP;
    for (int k = 0; k < WARP; k += BLOCK / WARP)
        tile[warp + k][lane] = x[(top + warp + k) * width + left + lane];
    __syncthreads();
    for (int k = 0; k < WARP; k += BLOCK / WARP) {
        float value = tile[lane][warp + k]; // flaw: transpose
        out[(left + warp + k) * width + top + lane] = value;
    }
}

// Using every second word makes two lanes share each bank, while DRAM sets the pace.
template <bool FLAWED> __global__ void spaced_slots(const float4 *x, float4 *out) {
    constexpr int SPACING = FLAWED ? 2 : 1;
    __shared__ float slots[4][SPACING * BLOCK];
    int own = SPACING * threadIdx.x, mirror = SPACING * (BLOCK - 1 - threadIdx.x);
    float4 v = x[thread_index()];
    float parts[] = {v.x, v.y, v.z, v.w};
    for (int k = 0; k < 4; k++)
        slots[k][own] = parts[k]; // flaw: spaced_slots
    __syncthreads();
    for (int k = 0; k < 4; k++)
        parts[k] = slots[k][mirror]; // flaw: spaced_slots
    out[thread_index()] = {parts[3], parts[2], parts[1], parts[0]};
}

// Each thread looks values up in a row of its own, and eight rows start in each bank.
template <bool FLAWED> __global__ void own_tables(const float *x, float *out, int hop, int steps) {
    __shared__ float tables[BLOCK][FLAWED ? 8 : 9];
    float start = x[thread_index()], sum = 0;
    for (int k = 0; k < 8; k++)
        tables[threadIdx.x][k] = start + k;
#pragma unroll 4
    for (int step = 0; step < steps; step++)
        sum += tables[threadIdx.x][step * hop & 7]; // flaw: own_tables
    out[thread_index()] = sum;
}

// The tree adds neighbours, so its stride doubles at each level. Folding the halves keeps it at
// one.
template <bool FLAWED> __global__ void tree_sums(const float4 *x, float *out) {
    constexpr int LEAVES = 8 * BLOCK;
    __shared__ __align__(16) float sums[LEAVES];
    for (int k = 0; k < LEAVES / 4; k += BLOCK)
        ((float4 *)sums)[k + threadIdx.x] = x[blockIdx.x * (LEAVES / 4) + k + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int gap = 1; gap < LEAVES; gap *= 2) {
        int pairs = LEAVES / 2 / gap;
#pragma unroll
        for (int first = 0; first < pairs; first += BLOCK)
            if (int k = first + threadIdx.x; k < pairs) {
                if (FLAWED)
                    sums[2 * gap * k] += sums[2 * gap * k + gap]; // flaw: tree_sums
                else
                    sums[k] += sums[k + pairs];
            }
        __syncthreads();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}
