#include "common.cuh"

// One byte at a time, where 16 would go as one.
template <bool FLAWED>
__global__ void invert_bytes(const unsigned char *__restrict__ x, unsigned char *out, int count) {
    using Word = Pack<unsigned char, FLAWED ? 1 : 16>;
#pragma unroll 4
    for (int i = thread_index(); i < count / int(sizeof(Word)); i += thread_count()) {
        Word word = ((const Word *)x)[i]; // flaw: invert_bytes
        for (unsigned char &byte : word.at)
            byte = ~byte;
        ((Word *)out)[i] = word; // flaw: invert_bytes
    }
}

// One half for each thread, where it could take eight.
template <bool FLAWED> __global__ void add_halves(const half *a, const half *b, half *out) {
    constexpr int WIDTH = FLAWED ? 1 : 8;
    using Word = Pack<half, WIDTH>;
    Word sum = ((const Word *)a)[thread_index()];   // flaw: add_halves
    Word other = ((const Word *)b)[thread_index()]; // flaw: add_halves
    for (int k = 0; k < WIDTH; k++)
        sum.at[k] += other.at[k];
    ((Word *)out)[thread_index()] = sum; // flaw: add_halves
}

// Single floats, but with enough of them in flight to keep DRAM busy.
template <bool FLAWED> __global__ void eight_floats(const float *x, float *out) {
    constexpr int WIDTH = FLAWED ? 1 : 4, WORDS = 8 / WIDTH;
    using Word = Pack<float, WIDTH>;
    int first = blockIdx.x * BLOCK * WORDS + threadIdx.x;
    Word words[WORDS];
    for (int k = 0; k < WORDS; k++)
        words[k] = ((const Word *)x)[first + k * BLOCK]; // flaw: eight_floats
    for (int k = 0; k < WORDS; k++) {
        for (float &value : words[k].at)
            value *= 2;
        ((Word *)out)[first + k * BLOCK] = words[k]; // flaw: eight_floats
    }
}

// A warp scales a row by its root mean square, and both passes over the row take single halves.
template <bool FLAWED> __global__ void rms_norm(const half *__restrict__ x, half *out, int width) {
    constexpr int WIDTH = FLAWED ? 1 : 8;
    using Word = Pack<half, WIDTH>;
    int words = width / WIDTH, first = thread_index() / WARP * words, lane = threadIdx.x % WARP;
    float squares = 0;
#pragma unroll 4
    for (int k = lane; k < words; k += WARP) {
        Word word = ((const Word *)x)[first + k]; // flaw: rms_norm
        for (float value : word.at)
            squares += value * value;
    }
    float factor = rsqrtf(__fdividef(sum_lanes(squares), width) + 1e-6f);
#pragma unroll 4
    for (int k = lane; k < words; k += WARP) {
        Word word = ((const Word *)x)[first + k]; // flaw: rms_norm
        for (half &value : word.at)
            value = float(value) * factor;
        ((Word *)out)[first + k] = word; // flaw: rms_norm
    }
}
