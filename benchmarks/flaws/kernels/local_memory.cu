#include "common.cuh"

// An index that is known only at run time puts the array in local memory.
template <bool FLAWED> __global__ void indexed_bins(const float *x, float *out, int count) {
    float bins[8] = {};
#pragma unroll 8
    for (int i = thread_index(); i < count; i += thread_count()) {
        float value = x[i];
        int bin = int(value * 8) & 7;
        if (FLAWED)
            bins[bin] += value; // flaw: indexed_bins
        else
            for (int k = 0; k < 8; k++)
                bins[k] += k == bin ? value : 0;
    }
    for (int k = 0; k < 8; k++)
        out[k * thread_count() + thread_index()] = bins[k];
}

// Asking for eight blocks on an SM leaves 32 registers for 40 values.
template <bool FLAWED>
__global__ void __launch_bounds__(BLOCK, FLAWED ? 8 : 4)
    tight_bounds(const float *x, float *out, int steps) {
    constexpr int CELLS = 40;
    float ring[CELLS], sum = 0;
    for (int k = 0; k < CELLS; k++)
        ring[k] = x[thread_index()] * (k + 1);
#pragma unroll 1
    for (int step = 0; step < steps; step++) // flaw: tight_bounds
        for (int k = 0; k < CELLS; k++)
            ring[k] = fmaf(ring[(k + 1) % CELLS], 0.001f, ring[k]); // flaw: tight_bounds
    for (int k = 0; k < CELLS; k++)
        sum += ring[k];
    out[thread_index()] = sum;
}

// Loops that are not unrolled index the array, but only once before the real work.
template <bool FLAWED> __global__ void rolled_setup(const float *x, float *out, int steps) {
    float powers[8], base = x[thread_index()], power = 1, start = 0;
#pragma unroll(FLAWED ? 1 : 8)
    for (int k = 0; k < 8; k++)
        powers[k] = power *= base; // flaw: rolled_setup
#pragma unroll(FLAWED ? 1 : 8)
    for (int k = 7; k >= 0; k--)
        start = 0.5f * start + powers[k]; // flaw: rolled_setup
    out[thread_index()] = churn(start, steps);
}

// A recursive filter keeps its past in a ring with a moving head, where it could shift it along.
template <bool FLAWED> __global__ void ring_filter(const float *x, float *out, int steps) {
    constexpr int TAPS = 16;
    float past[TAPS] = {}, drive = x[thread_index()], sample = 0, energy = 0;
#pragma unroll 4
    for (int step = 0; step < steps; step++) {
        if (FLAWED) {
            past[step % TAPS] = sample; // flaw: ring_filter
        } else {
            for (int age = TAPS - 1; age > 0; age--)
                past[age] = past[age - 1];
            past[0] = sample;
        }
        sample = drive;
        for (int age = TAPS - 1; age >= 0; age--) {
            int slot = FLAWED ? (step - age) & (TAPS - 1) : age;
            sample += past[slot] * (0.35f / (age + 2)); // flaw: ring_filter
        }
        energy += sample * sample;
    }
    out[thread_index()] = energy;
}
