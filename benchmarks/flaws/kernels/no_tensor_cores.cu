#include <mma.h>
#include <type_traits>

#include "common.cuh"

constexpr int TILE = 64;
using Tile = half[TILE][TILE + 8]; // padded against bank conflicts

__device__ inline void stage(Tile &tile, const half *corner, int width) {
    using Eight = Pack<half, 8>;
    for (int k = 0; k < TILE; k += BLOCK / 8) {
        int row = k + threadIdx.x / 8, column = threadIdx.x % 8 * 8;
        *(Eight *)&tile[row][column] = *(const Eight *)&corner[row * width + column];
    }
}

// Each thread sums a patch of 4 by 4.
struct FmaSums {
    float sums[4][4] = {};
    int top = threadIdx.x / 16 * 4, left = threadIdx.x % 16 * 4;

    __device__ void add(const Tile &a, const Tile &b) {
#pragma unroll 8
        for (int k = 0; k < TILE; k++) {
            auto across = *(const Pack<half, 4> *)&b[k][left];
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += float(a[top + i][k]) * float(across.at[j]); // flaw: half_matmul
        }
    }

    __device__ void store(float *corner, int width) {
        for (int i = 0; i < 4; i++) {
            float4 row = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
            *(float4 *)&corner[(top + i) * width + left] = row;
        }
    }
};

namespace wmma = nvcuda::wmma;

// Each warp sums a patch of 16 by 32.
struct TensorSums {
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[2];
    int top = threadIdx.x / WARP / 2 * 16, left = threadIdx.x / WARP % 2 * 32;

    __device__ TensorSums() {
        for (auto &sum : sums)
            wmma::fill_fragment(sum, 0);
    }

    __device__ void add(const Tile &a, const Tile &b) {
        wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> down;
        wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> across;
        for (int k = 0; k < TILE; k += 16) {
            wmma::load_matrix_sync(down, &a[top][k], TILE + 8);
            for (int j = 0; j < 2; j++) {
                wmma::load_matrix_sync(across, &b[k][left + 16 * j], TILE + 8);
                wmma::mma_sync(sums[j], down, across, sums[j]);
            }
        }
    }

    __device__ void store(float *corner, int width) {
        for (int j = 0; j < 2; j++) {
            float *patch = &corner[top * width + left + 16 * j];
            wmma::store_matrix_sync(patch, sums[j], width, wmma::mem_row_major);
        }
    }
};

// Halves are multiplied one by one on the FP32 pipe.
template <bool FLAWED>
__global__ void half_matmul(const half *a, const half *b, float *out, int width, int depth) {
    __shared__ __align__(32) Tile a_tile, b_tile;
    int top = blockIdx.x / (width / TILE) * TILE, left = blockIdx.x % (width / TILE) * TILE;
    std::conditional_t<FLAWED, FmaSums, TensorSums> sums;
    for (int k = 0; k < depth; k += TILE) {
        stage(a_tile, &a[top * depth + k], depth);
        stage(b_tile, &b[k * width + left], width);
        __syncthreads();
        sums.add(a_tile, b_tile);
        __syncthreads();
    }
    sums.store(&out[top * width + left], width);
}

constexpr int KEYS = 512, FEATURES = 16;

// Each thread scores two of its block's queries.
__device__ inline void match_by_fmas(const half *queries, const half *keys, float *out) {
    using Row = Pack<half, FEATURES>;
    __shared__ __align__(16) float staged[KEYS][FEATURES];
    for (int k = threadIdx.x; k < KEYS * FEATURES / 2; k += BLOCK)
        ((float2 *)staged)[k] = __half22float2(((const half2 *)keys)[k]);
    __syncthreads();
    Row own[] = {((const Row *)queries)[threadIdx.x], ((const Row *)queries)[BLOCK + threadIdx.x]};
    float best[] = {-INFINITY, -INFINITY};
#pragma unroll 4
    for (int key = 0; key < KEYS; key++)
        for (int i = 0; i < 2; i++) {
            float score = 0;
            for (int k = 0; k < FEATURES; k++)
                score += float(own[i].at[k]) * staged[key][k]; // flaw: best_matches
            best[i] = fmaxf(best[i], score);
        }
    for (int i = 0; i < 2; i++)
        out[i * BLOCK + threadIdx.x] = best[i];
}

// Each warp scores 16 of its block's queries at a time.
__device__ inline void match_by_tiles(const half *queries, const half *keys, float *out) {
    constexpr int PITCH = FEATURES + 8; // padded against bank conflicts
    using Eight = Pack<half, 8>;
    __shared__ __align__(32) half staged[KEYS][PITCH];
    __shared__ __align__(32) float maxima[BLOCK / WARP][16][16];
    for (int k = threadIdx.x; k < 2 * KEYS; k += BLOCK)
        *(Eight *)&staged[k / 2][k % 2 * 8] = ((const Eight *)keys)[k];
    __syncthreads();
    int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> down;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> across;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> scores, best;
#pragma unroll 1
    for (int top = 16 * warp; top < 2 * BLOCK; top += 16 * BLOCK / WARP) {
        wmma::load_matrix_sync(down, &queries[top * FEATURES], FEATURES);
        wmma::fill_fragment(best, -INFINITY);
#pragma unroll 4
        for (int key = 0; key < KEYS; key += 16) {
            wmma::load_matrix_sync(across, staged[key], PITCH);
            wmma::fill_fragment(scores, 0);
            wmma::mma_sync(scores, down, across, scores);
            for (int k = 0; k < best.num_elements; k++)
                best.x[k] = fmaxf(best.x[k], scores.x[k]);
        }
        wmma::store_matrix_sync(maxima[warp][0], best, 16, wmma::mem_col_major);
        __syncwarp();
        if (lane < 16) {
            float most = -INFINITY;
            for (int column = 0; column < 16; column++)
                most = fmaxf(most, maxima[warp][column][lane]);
            out[top + lane] = most;
        }
        __syncwarp();
    }
}

// Finding each query's best score among the keys is a matrix product, written as dot products.
template <bool FLAWED>
__global__ void best_matches(const half *queries, const half *keys, float *out) {
    int first = blockIdx.x * 2 * BLOCK;
    if constexpr (FLAWED)
        match_by_fmas(&queries[first * FEATURES], keys, &out[first]);
    else
        match_by_tiles(&queries[first * FEATURES], keys, &out[first]);
}
