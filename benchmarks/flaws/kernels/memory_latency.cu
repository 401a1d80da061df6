#include "common.cuh"

__device__ inline float fetch(const float *table, unsigned key, int rows) {
    unsigned row = key * 2654435761u & (rows - 1);
    return table[row * BLOCK + threadIdx.x]; // flaw: fetch_and_blend
}

__device__ inline float blend(float mean, float value) {
    return mean + 0.01f * (value - mean);
}

// One load is in flight at a time, and another function waits for it.
template <bool FLAWED>
__global__ void fetch_and_blend(const float *x, float *out, int rows, int steps) {
    float mean = 0;
#pragma unroll(FLAWED ? 1 : 8)
    for (int step = 0; step < steps; step++)
        mean = blend(mean, fetch(x, blockIdx.x * steps + step, rows));
    out[thread_index()] = mean;
}

// A warp follows four lists one after another, and not together. Each link is used in the next lap.
template <bool FLAWED> __global__ void four_lists(const int *next, int *out, int steps) {
    constexpr int TOGETHER = FLAWED ? 1 : 4;
    int warp = thread_index() / WARP, ends = 0;
#pragma unroll 1
    for (int list = 0; list < 4; list += TOGETHER) {
        int nodes[TOGETHER];
        for (int k = 0; k < TOGETHER; k++)
            nodes[k] = 4 * warp + list + k;
#pragma unroll 1
        for (int step = 0; step < steps; step++)
            for (int &node : nodes)
                node = next[node]; // flaw: four_lists
        for (int node : nodes)
            ends += node;
    }
    out[thread_index()] = ends;
}

// The second load starts only once the first has shown that it is needed, which it nearly always
// is.
template <bool FLAWED>
__global__ void masked_sum(const float *mask, const float *x, float *out, int count) {
    float sum = 0;
#pragma unroll 1
    for (int i = thread_index(); i < count; i += thread_count()) {
        float weight = mask[i]; // flaw: masked_sum
        if (!FLAWED)
            sum += (weight > 0.01f ? weight : 0) * x[i];
        else if (weight > 0.01f)
            sum += weight * x[i]; // flaw: masked_sum
    }
    out[thread_index()] = sum;
}

// Each lap waits for its own load, but other warps have arithmetic to do meanwhile.
template <bool FLAWED> __global__ void no_prefetch(const float *x, float *out, int count) {
    float sum = 0, ahead = FLAWED ? 0 : x[thread_index()];
#pragma unroll 1
    for (int i = thread_index(); i < count; i += thread_count()) {
        float value = FLAWED ? x[i] : ahead; // flaw: no_prefetch
        if (!FLAWED && i + thread_count() < count)
            ahead = x[i + thread_count()];
        sum += churn(value, 512);
    }
    out[thread_index()] = sum;
}

// Each thread sums down a column. The arrays might overlap, so no load can pass the store before
// it, unless several rows are read first.
template <bool FLAWED> __global__ void running_sums(const float *x, float *out, int rows) {
    constexpr int AHEAD = FLAWED ? 1 : 8;
    int width = thread_count(), column = thread_index();
    float sum = 0;
#pragma unroll(8 / AHEAD)
    for (int row = 0; row < rows; row += AHEAD) {
        float values[AHEAD];
        for (int k = 0; k < AHEAD; k++)
            values[k] = x[(row + k) * width + column]; // flaw: running_sums
        for (int k = 0; k < AHEAD; k++) {
            sum += values[k]; // flaw: running_sums
            out[(row + k) * width + column] = sum;
        }
    }
}
