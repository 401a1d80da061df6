#include "common.cuh"

// Neighbouring threads go down a column of a row-major image.
template <bool FLAWED> __global__ void swapped_axes(const float *x, float *out) {
    constexpr int WIDTH = 8192;
    int fast = thread_index() % WIDTH, slow = thread_index() / WIDTH;
    int pixel = FLAWED ? fast * WIDTH + slow : slow * WIDTH + fast;
    out[pixel] = 2 * x[pixel] + 1; // flaw: swapped_axes
}

// A warp sums a row, and each lane takes a stretch of its own.
template <bool FLAWED> __global__ void row_sums(const float *x, float *out, int width) {
    int row = thread_index() / WARP, lane = threadIdx.x % WARP, share = width / WARP;
    float sum = 0;
#pragma unroll 8
    for (int k = 0; k < share; k++) {
        int column = FLAWED ? lane * share + k : k * WARP + lane;
        sum += x[row * width + column]; // flaw: row_sums
    }
    sum = sum_lanes(sum);
    if (lane == 0)
        out[row] = sum;
}

// One strided load and store, around far more arithmetic.
template <bool FLAWED> __global__ void strided_ends(const float *x, float *out, int steps) {
    int i = FLAWED ? threadIdx.x * gridDim.x + blockIdx.x : thread_index();
    float start = x[i];           // flaw: strided_ends
    out[i] = churn(start, steps); // flaw: strided_ends
}

// Each thread takes the mean off a record of its own, where 16 lanes could share one.
template <bool FLAWED> __global__ void centred_records(const float *__restrict__ x, float *out) {
    constexpr int FIELDS = 16;
    int first = FLAWED ? thread_index() * FIELDS : blockIdx.x * BLOCK * FIELDS + threadIdx.x;
    int stride = FLAWED ? 1 : BLOCK;
    float values[FIELDS], own_sum = 0;
    for (int k = 0; k < FIELDS; k++) {
        values[k] = x[first + k * stride]; // flaw: centred_records
        own_sum += values[k];
    }
    for (int k = 0; k < FIELDS; k++) {
        float sum = FLAWED ? own_sum : sum_lanes(values[k], FIELDS);
        out[first + k * stride] = values[k] - sum / FIELDS; // flaw: centred_records
    }
}
