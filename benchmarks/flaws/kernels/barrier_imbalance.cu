#include "common.cuh"

// The first warp fills the whole table while the other 15 wait.
template <bool FLAWED> __global__ void one_warp_fills(const float *x, float *out, int steps) {
    constexpr int THREADS = 512, FILLERS = FLAWED ? WARP : THREADS;
    __shared__ float table[THREADS];
    if (threadIdx.x < FILLERS)
#pragma unroll 1
        for (int k = threadIdx.x; k < THREADS; k += FILLERS)
            table[k] = churn(x[blockIdx.x * THREADS + k], steps); // flaw: one_warp_fills
    __syncthreads();                                              // flaw: one_warp_fills
    out[thread_index()] = table[THREADS - 1 - threadIdx.x];
}

// In each round another warp has the long task, and all wait for it though they share nothing.
template <bool FLAWED> __global__ void lockstep_rounds(const float *x, float *out, int steps) {
    int warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    float value = x[thread_index()];
    for (int round = 0; round < warps; round++) {
        value = churn(value, round == warp ? 32 * steps : steps); // flaw: lockstep_rounds
        if (FLAWED)
            __syncthreads(); // flaw: lockstep_rounds
    }
    out[thread_index()] = value;
}

// One warp of two does the work of both, but an SM holds enough other blocks to stay busy.
template <bool FLAWED> __global__ void idle_partner(const float *x, float *out, int steps) {
    constexpr int THREADS = 2 * WARP;
    __shared__ float table[THREADS];
    int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    unsigned worker = blockIdx.x * 2654435761u >> 31; // scattered, to load the schedulers evenly
#pragma unroll 1
    for (int part = 0; part < 2; part++)
        if (int k = part * WARP + lane; warp == (FLAWED ? worker : part))
            table[k] = churn(x[blockIdx.x * THREADS + k], steps); // flaw: idle_partner
    __syncthreads();                                              // flaw: idle_partner
    out[thread_index()] = table[THREADS - 1 - threadIdx.x];
}

// The sum of this lane's value and those of the lanes before it.
__device__ inline float scan_lanes(float x) {
    for (int distance = 1; distance < WARP; distance *= 2) {
        float before = __shfl_up_sync(~0u, x, distance);
        x += threadIdx.x % WARP >= distance ? before : 0;
    }
    return x;
}

// The first thread takes the block's prefix sums alone, where each warp could scan its own part.
template <bool FLAWED> __global__ void serial_scan(const float *x, float *out) {
    constexpr int THREADS = WARP * WARP;
    __shared__ float sums[FLAWED ? THREADS : WARP];
    float value = x[thread_index()];
    if (FLAWED) {
        sums[threadIdx.x] = value;
        __syncthreads();
        if (threadIdx.x == 0) // flaw: serial_scan
#pragma unroll 16
            for (int k = 1; k < THREADS; k++) // flaw: serial_scan
                sums[k] += sums[k - 1];       // flaw: serial_scan
        __syncthreads();                      // flaw: serial_scan
        value = sums[threadIdx.x];
    } else {
        int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        value = scan_lanes(value);
        if (lane == WARP - 1)
            sums[warp] = value;
        __syncthreads();
        value += sum_lanes(lane < warp ? sums[lane] : 0);
    }
    out[thread_index()] = value;
}
