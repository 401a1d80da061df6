// Flaws as they come up in ordinary programs.
#include "../common.cuh"

// A thread scales all 64 channels of its pixel.
template <bool FLAWED>
__global__ void scale_channels(const float *x, const float *gains, float *out) {
    int first = thread_index() / WARP * WARP * 64, lane = threadIdx.x % WARP;
#pragma unroll 4
    for (int k = 0; k < 64; k++) {
        int at = FLAWED ? lane * 64 + k : k * WARP + lane;
        out[first + at] = x[first + at] * gains[at % 64]; // flaw: scale_channels
    }
}

// Eight planes become records, and a block writes just one field of them.
template <bool FLAWED> __global__ void weave_planes(const float *x, float *out, int count) {
    int plane = FLAWED ? thread_index() / (count / 4) : thread_index() % 8;
    int first = FLAWED ? thread_index() % (count / 4) : thread_index() / 8;
    for (int k = 0; k < 4; k++) {
        int at = first + k * (count / 4);
        out[at * 8 + plane] = x[plane * count + at]; // flaw: weave_planes
    }
}

// Each thread smooths a row of its own in shared memory.
template <bool FLAWED> __global__ void smooth_rows(const float *x, float *out, int steps) {
    __shared__ float rows[128][FLAWED ? 48 : 49];
    float *own = rows[threadIdx.x], last = x[thread_index()];
    for (int k = 0; k < 48; k++)
        own[k] = last + k; // flaw: smooth_rows
#pragma unroll 1
    for (int step = 0; step < steps; step++)
#pragma unroll 8
        for (int k = 0; k < 48; k++)
            own[k] = last = 0.5f * (last + own[k]); // flaw: smooth_rows
    out[thread_index()] = last;
}

// A filter reads only the real parts of complex samples.
template <bool FLAWED> __global__ void real_parts(const float2 *x, float *out) {
    constexpr int TAPS = 96, STEP = FLAWED ? 2 : 1, SIZE = BLOCK + TAPS;
    __shared__ float samples[2 * SIZE];
    for (int k = threadIdx.x; k < SIZE; k += BLOCK) {
        float2 sample = x[blockIdx.x * BLOCK + k];
        samples[k * STEP] = sample.x;
        samples[FLAWED ? 2 * k + 1 : SIZE + k] = sample.y;
    }
    __syncthreads();
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        sum += samples[(threadIdx.x + tap) * STEP] / (1 << tap % 8); // flaw: real_parts
    out[thread_index()] = sum;
}

// De Casteljau's algorithm, with a degree that is known only as it runs.
template <bool FLAWED> __global__ void bezier_points(const float *x, float *out, int given) {
    int degree = FLAWED ? given : 20;
    float t = x[thread_index()], points[21];
#pragma unroll
    for (int k = 0; k <= degree; k++)
        points[k] = k * t; // flaw: bezier_points
#pragma unroll
    for (int level = degree; level > 0; level--)
#pragma unroll
        for (int k = 0; k < level; k++)
            points[k] += t * (points[k + 1] - points[k]); // flaw: bezier_points
    out[thread_index()] = points[0];
}

// Each hit of a Monte Carlo estimate adds its weight to one of a few totals.
template <bool FLAWED> __global__ void weigh_hits(const float *x, float *out, int steps) {
    float u = x[thread_index()], total = 0;
    for (int step = 0; step < steps; step++) {
        u = churn(3.9f * u * (1 - u), 32, 0);
        if (FLAWED && u < 0.5f)
            atomicAdd(&out[blockIdx.x % 1024], u); // flaw: weigh_hits
        else if (u < 0.5f)
            total += u;
    }
    if (!FLAWED && (total = sum_lanes(total), threadIdx.x % WARP == 0))
        atomicAdd(&out[blockIdx.x % 1024], total);
}

template <bool FLAWED> __global__ void feature_totals(const float *x, float *out) {
    constexpr int WIDTH = 4096, ROWS = 32;
    int column = thread_index() % WIDTH, first = thread_index() / WIDTH * ROWS;
    float total = 0;
    for (int row = first; row < first + ROWS; row++) {
        if (FLAWED)
            atomicAdd(&out[column], x[row * WIDTH + column]); // flaw: feature_totals
        else
            total += x[row * WIDTH + column];
    }
    if (!FLAWED)
        atomicAdd(&out[column], total);
}

// Three kinds of boundary, mixed within warps or sorted by them.
template <bool FLAWED> __global__ void three_walls(const float *x, float *out, int steps) {
    int kind = (FLAWED ? thread_index() : thread_index() / WARP) % 3;
    float v = x[thread_index()];
    if (kind == 0) {                                 // flaw: three_walls
        for (int step = 0; step < steps; step++)     // flaw: three_walls
            v = fabsf(v * v - 0.7f);                 // flaw: three_walls
    } else if (kind == 1) {                          // flaw: three_walls
        for (int step = 0; step < steps / 2; step++) // flaw: three_walls
            v = __sinf(v + 1);                       // flaw: three_walls
    } else {
        for (int step = 0; step < steps; step++) // flaw: three_walls
            v = fminf(v * 1.01f + 0.1f, 3 - v);  // flaw: three_walls
    }
    out[thread_index()] = v;
}

// A ray in eight goes on for ten times as long.
template <bool FLAWED> __global__ void march_rays(const float *x, float *out, int steps) {
    bool is_long = (FLAWED ? thread_index() : thread_index() / WARP + blockIdx.x) % 8 == 0;
    float depth = x[thread_index()];
    for (int step = 0; step < (is_long ? 10 : 1) * steps; step++)      // flaw: march_rays
        depth += 0.01f * fabsf(__fsqrt_rz(depth * depth + 1) - depth); // flaw: march_rays
    out[thread_index()] = depth;
}

// A stencil whose coefficients lack their f.
template <bool FLAWED> __global__ void heat_step(const float *x, float *out) {
    constexpr int WIDTH = 4096;
    const float *own = &x[thread_index() + 2 * WIDTH];
    float sum = 0;
    for (int row = -2; row <= 2; row++)
        for (int column = -1; column <= 1; column++) {
            float value = own[row * WIDTH + column + 1];
            sum += FLAWED ? 0.07 * value : 0.07f * value; // flaw: heat_step
        }
    out[thread_index()] = sum;
}

template <bool FLAWED> __global__ void cubic_gelu(const Pack<half, 8> *x, Pack<half, 8> *out) {
    Pack<half, 8> values = x[thread_index()];
    for (half &value : values.at) {
        float v = value;
        float cube = FLAWED ? powf(v, 3) : v * v * v; // flaw: cubic_gelu
        float z = -1.59577f * (v + 0.044715f * cube);
        value = FLAWED ? v / (1 + expf(z)) : __fdividef(v, 1 + __expf(z)); // flaw: cubic_gelu
    }
    out[thread_index()] = values;
}

template <bool FLAWED> __global__ void lennard_jones(const float *x, float *out, int steps) {
    float own = x[thread_index()], energy = 0;
    for (int other = 0; other < steps; other++) {
        float square = (own - x[other]) * (own - x[other]) + 1;
        float inverse = FLAWED ? 1 / sqrtf(square) : rsqrtf(square); // flaw: lennard_jones
        float sixth = inverse * inverse * inverse * inverse * inverse * inverse;
        energy += sixth * (sixth + inverse);
    }
    out[thread_index()] = energy;
}

// The difference of two frames, a byte at a time.
template <bool FLAWED>
__global__ void frame_changes(const unsigned char *x, unsigned char *out, int count) {
    using Bytes = Pack<unsigned char, FLAWED ? 1 : 16>;
    for (int at = thread_index(); at < count / sizeof(Bytes); at += thread_count()) {
        Bytes now = ((const Bytes *)x)[at];              // flaw: frame_changes
        Bytes before = ((const Bytes *)(x + count))[at]; // flaw: frame_changes
        for (int k = 0; k < sizeof(Bytes); k++)
            now.at[k] = abs(now.at[k] - before.at[k]);
        ((Bytes *)out)[at] = now; // flaw: frame_changes
    }
}

// Each key leads to a row, which a warp reads together.
template <bool FLAWED>
__global__ void probe_table(const int *keys, const int *slots, int *out, int count) {
    constexpr int AT_ONCE = FLAWED ? 1 : 8;
    int sum = 0;
#pragma unroll 1
    for (int at = thread_index(); at < count; at += AT_ONCE * thread_count())
        for (int k = 0; k < AT_ONCE; k++) {
            int key = keys[(at + k * thread_count()) / WARP];     // flaw: probe_table
            sum += slots[key / WARP * WARP + threadIdx.x % WARP]; // flaw: probe_table
        }
    out[thread_index()] = sum;
}

// Two of a block's warps make the table that all of them then use.
template <bool FLAWED> __global__ void shared_weights(const float *x, float *out, int steps) {
    __shared__ float weights[1024];
    int makers = FLAWED ? 2 * WARP : 1024;
    float v = x[thread_index()];
    for (int step = 0; step < steps; step++) {
        if (threadIdx.x < makers)
#pragma unroll 1
            for (int k = threadIdx.x; k < 1024; k += makers)
                weights[k] = churn(k + step, 64);
        __syncthreads(); // flaw: shared_weights
        v = churn(v + weights[threadIdx.x ^ 77], 48);
        __syncthreads();
    }
    out[thread_index()] = v;
}

// Each block takes a band of a triangular matrix's rows, or else rows from all over it.
template <bool FLAWED> __global__ void triangle_bands(const float4 *x, float *out, int rows) {
    int share = rows / gridDim.x;
    for (int k = threadIdx.x / WARP; k < share; k += blockDim.x / WARP) {
        int row = FLAWED ? blockIdx.x * share + k : k * gridDim.x + blockIdx.x;
        float sum = 0;
#pragma unroll 4
        for (int at = threadIdx.x % WARP; at <= row / 4; at += WARP) { // flaw: triangle_bands
            float4 v = x[row * (rows / 4) + at];                       // flaw: triangle_bands
            sum += v.x + v.y + v.z + v.w;                              // flaw: triangle_bands
        }
        out[row] = sum_lanes(sum);
    }
}

// The buffer is sized for the largest block that anyone might launch.
template <bool FLAWED>
__global__ void roomy_reverse(const float2 *x, float2 *out) { // flaw: roomy_reverse
    __shared__ float2 buffer[FLAWED ? 5120 : 256];            // flaw: roomy_reverse
    int first = blockIdx.x * 256;
    for (int k = 0; k < 256; k += 128)
        buffer[255 - threadIdx.x - k] = x[first + threadIdx.x + k];
    __syncthreads();
    for (int k = 0; k < 256; k += 128)
        out[first + threadIdx.x + k] = buffer[threadIdx.x + k];
}

// A block for each image of a batch.
__global__ void tone_images(const float4 *x, float4 *out, int count) { // flaw: tone_images
    for (int at = thread_index(); at < count; at += thread_count()) {
        float4 v = x[at];
        out[at] = {churn(v.x, 16), churn(v.y, 16), churn(v.z, 16), v.w};
    }
}

// The grid is a round number, a little over what fits at once.
__global__ void round_grid(const float *x, float *out, int count) { // flaw: round_grid
    for (int at = thread_index(); at < count; at += thread_count()) {
        float v = x[at];
#pragma unroll 8
        for (int step = 0; step < 64; step++)
            v = __expf(-v * v);
        out[at] = v;
    }
}
