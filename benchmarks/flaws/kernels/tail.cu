#include "common.cuh"

// A few more blocks than the GPU holds at once, each of which can keep an SM busy.
__global__ void just_over(const float *x, float *out, int count, int steps) { // flaw: just_over
    for (int i = thread_index(); i < count; i += thread_count())
        out[i] = churn(x[i], steps);
}

// Blocks wait on memory, so the few of the third wave take as long as a full one.
__global__ void third_wave(const int *next, int *out, int lists, int steps) { // flaw: third_wave
    for (int list = thread_index() / WARP; list < lists; list += thread_count() / WARP) {
        int node = list;
        for (int step = 0; step < steps; step++)
            node = next[node];
        if (threadIdx.x % WARP == 0)
            out[list] = node;
    }
}

// The second wave is half full, which is still enough to keep DRAM busy.
__global__ void half_wave(const float4 *x, float4 *out, int count) { // flaw: half_wave
    stream(x, out, thread_index(), count, thread_count());
}

// The grid counts on eight blocks for each SM, and the table of code lengths leaves room for seven.
__global__ void coded_size(int *lengths, int2 *symbols, int *out, int count) { // flaw: coded_size
    constexpr int SYMBOLS = 7500;
    __shared__ int table[SYMBOLS]; // flaw: coded_size
    for (int k = threadIdx.x; k < SYMBOLS; k += BLOCK)
        table[k] = lengths[k];
    __syncthreads();
    int bits = 0;
#pragma unroll 1
    for (int i = thread_index(); i < count; i += thread_count()) {
        int2 two = symbols[i];
        bits += table[two.x] + table[two.y];
    }
    bits = __reduce_add_sync(~0u, bits);
    if (threadIdx.x % WARP == 0)
        atomicAdd(out, bits);
}
