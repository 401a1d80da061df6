// Kernels of models and simulations, with the mistakes that their authors make.
#include <cuda_pipeline.h>
#include <mma.h>
#include <type_traits>

#include "../common.cuh"

// Pairs of halves are kept as words, since half2's own copying splits a wide load.
using FourHalves = Pack<unsigned, 2>;
using EightHalves = Pack<unsigned, 4>;

__device__ inline half2 halves_in(unsigned word) {
    return reinterpret_cast<half2 &>(word);
}

__device__ inline unsigned word_of(float low, float high) {
    half2 both = __floats2half2_rn(low, high);
    return reinterpret_cast<unsigned &>(both);
}

__device__ inline float peak_of_lanes(float x) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        x = fmaxf(x, __shfl_xor_sync(~0u, x, distance));
    return x;
}

// The sum over a block, in all of its threads. A kernel may call it only once.
__device__ inline float2 sum_over_block(float2 x) {
    __shared__ float2 parts[WARP];
    int lane = threadIdx.x % WARP;
    x = {sum_lanes(x.x), sum_lanes(x.y)};
    if (lane == 0)
        parts[threadIdx.x / WARP] = x;
    __syncthreads();
    x = lane < blockDim.x / WARP ? parts[lane] : float2{};
    return {sum_lanes(x.x), sum_lanes(x.y)};
}

__device__ inline float add_products(float4 a, float4 b, float sum) {
    return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

// A step of D2Q9 lattice Boltzmann. A cell's populations lie together, or else each has a plane.
template <bool FLAWED> __global__ void lattice_step(const float *x, float *out) {
    constexpr int WIDTH = 4096, HEIGHT = 2048;
    auto place = [](int cell, int q) { return FLAWED ? cell * 9 + q : q * WIDTH * HEIGHT + cell; };
    int cell = thread_index(), column = cell % WIDTH, row = cell / WIDTH;
    float f[9], density = 0, u = 0, v = 0;
#pragma unroll
    for (int q = 0; q < 9; q++) {
        int dx = q % 3 - 1, dy = q / 3 - 1;
        int from = ((row - dy) & (HEIGHT - 1)) * WIDTH + ((column - dx) & (WIDTH - 1));
        f[q] = x[place(from, q)];                        // flaw: lattice_step
        density += f[q], u += dx * f[q], v += dy * f[q]; // flaw: lattice_step
    }
    u = __fdividef(u, density), v = __fdividef(v, density);
#pragma unroll
    for (int q = 0; q < 9; q++) {
        int dx = q % 3 - 1, dy = q / 3 - 1;
        float weight = (dx ? 1.f / 6 : 2.f / 3) * (dy ? 1.f / 6 : 2.f / 3), along = dx * u + dy * v;
        float settled = 1 + 3 * along + 4.5f * along * along - 1.5f * (u * u + v * v);
        f[q] += 1.2f * (weight * density * settled - f[q]);
        out[place(cell, q)] = f[q]; // flaw: lattice_step
    }
}

// Decoding's scores against cached keys of 128 halves. A thread walks a key, or 16 lanes share it.
template <bool FLAWED>
__global__ void key_scores(const EightHalves *keys, const EightHalves *queries, float *out) {
    constexpr int PARTS = 16;
    __shared__ EightHalves query[PARTS];
    if (threadIdx.x < PARTS)
        query[threadIdx.x] = queries[blockIdx.x / 16 * PARTS + threadIdx.x];
    __syncthreads();
    int own = threadIdx.x % PARTS;
    float score = 0;
#pragma unroll 4
    for (int k = 0; k < PARTS; k++) {
        int key = FLAWED ? thread_index() : thread_index() - own + k, part = FLAWED ? k : own;
        EightHalves a = keys[key * PARTS + part], b = query[part]; // flaw: key_scores
        half2 both = {};
        for (int i = 0; i < 4; i++)
            both = __hfma2(halves_in(a.at[i]), halves_in(b.at[i]), both); // flaw: key_scores
        float sum = __low2float(both) + __high2float(both);
        if (!FLAWED)
            sum = sum_lanes(sum, PARTS);
        score += FLAWED || k == own ? sum : 0;
    }
    out[thread_index()] = score * 0.088f;
}

__device__ inline float2 complex_product(float2 a, float2 b) {
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ inline void twiddled_butterfly(float2 (&v)[4], int at, int span) {
    if (span > 1) {
        float2 once;
        __sincosf(at * (-1.5707963f / span), &once.y, &once.x);
        float2 twice = complex_product(once, once);
        v[1] = complex_product(v[1], once);
        v[2] = complex_product(v[2], twice);
        v[3] = complex_product(v[3], complex_product(once, twice));
    }
    float2 a = {v[0].x + v[2].x, v[0].y + v[2].y}, b = {v[0].x - v[2].x, v[0].y - v[2].y};
    float2 c = {v[1].x + v[3].x, v[1].y + v[3].y}, d = {v[1].y - v[3].y, v[3].x - v[1].x};
    v[0] = {a.x + c.x, a.y + c.y}, v[1] = {b.x + d.x, b.y + d.y};
    v[2] = {a.x - c.x, a.y - c.y}, v[3] = {b.x - d.x, b.y - d.y};
}

// Stockham's FFT of 1024 points. Its early stages store with strides, which a swizzle spreads.
template <bool FLAWED> __device__ inline void stockham(float2 (&v)[4]) {
    __shared__ float real[2][1024], imaginary[2][1024];
    auto place = [](int i) { return FLAWED ? i : i ^ (i >> 5 & 1) * 5 ^ (i >> 6 & 1) * 26; };
#pragma unroll
    for (int stage = 0; stage < 4; stage++) {
        int span = 1 << 2 * stage, at = threadIdx.x % span, first = (threadIdx.x - at) * 4 + at;
        twiddled_butterfly(v, at, span);
#pragma unroll
        for (int r = 0; r < 4; r++) {
            int to = FLAWED ? first + r * span : place(first) ^ place(r * span);
            real[stage % 2][to] = v[r].x;      // flaw: fft_convolution
            imaginary[stage % 2][to] = v[r].y; // flaw: fft_convolution
        }
        __syncthreads();
        int from = place(threadIdx.x);
#pragma unroll
        for (int r = 0; r < 4; r++)
            v[r] = {real[stage % 2][from + r * BLOCK], imaginary[stage % 2][from + r * BLOCK]};
    }
    twiddled_butterfly(v, threadIdx.x, BLOCK);
}

// A long convolution: a transform, a product, and the inverse as a transform of the conjugate.
template <bool FLAWED>
__global__ void __launch_bounds__(BLOCK, 4)
    fft_convolution(const float2 *x, const float2 *response, float2 *out) {
    int first = blockIdx.x * 1024 + threadIdx.x;
    float2 v[4];
    for (int r = 0; r < 4; r++)
        v[r] = x[first + r * BLOCK];
    stockham<FLAWED>(v);
    for (int r = 0; r < 4; r++) {
        v[r] = complex_product(v[r], response[threadIdx.x + r * BLOCK]);
        v[r].y = -v[r].y;
    }
    stockham<FLAWED>(v);
    for (int r = 0; r < 4; r++)
        out[first + r * BLOCK] = {v[r].x / 1024, v[r].y / -1024};
}

// A router's logits for eight experts. Each thread reads its token's row of a staged tile.
template <bool FLAWED>
__global__ void router_logits(const float4 *x, const float4 *weights, float *out) {
    constexpr int TOKENS = 128, WIDTH = 64, SLICE = 8, EXPERTS = 8, PITCH = SLICE + !FLAWED;
    __shared__ float4 tiles[2][TOKENS * (SLICE + 1)], gates[EXPERTS * WIDTH];
    auto fetch = [&](int slice) {
        for (int k = 0; k < SLICE; k++) {
            int row = k * TOKENS / SLICE + threadIdx.x / SLICE, column = threadIdx.x % SLICE;
            const float4 *from = x + (blockIdx.x * TOKENS + row) * WIDTH + slice * SLICE + column;
            __pipeline_memcpy_async(&tiles[slice % 2][row * PITCH + column], from, 16);
        }
        __pipeline_commit();
    };
    fetch(0);
    for (int k = 0; k < EXPERTS * WIDTH; k += TOKENS)
        gates[k + threadIdx.x] = weights[k + threadIdx.x];
    float logits[EXPERTS] = {};
#pragma unroll 1
    for (int slice = 0; slice < WIDTH / SLICE; slice++) {
        __pipeline_wait_prior(0);
        __syncthreads();
        if (slice + 1 < WIDTH / SLICE)
            fetch(slice + 1);
#pragma unroll
        for (int k = 0; k < SLICE; k++) {
            float4 token = tiles[slice % 2][threadIdx.x * PITCH + k]; // flaw: router_logits
            for (int e = 0; e < EXPERTS; e++)
                logits[e] = add_products(token, gates[e * WIDTH + slice * SLICE + k], logits[e]);
        }
    }
    for (int e = 0; e < EXPERTS; e++)
        out[e * thread_count() + thread_index()] = logits[e];
}

// Each token takes its best two of 32 experts by their biased scores. Looking up the winner's
// plain score by its index keeps the scores in memory, unless it is carried along.
template <bool FLAWED>
__global__ void __launch_bounds__(BLOCK, 4)
    expert_choices(const float *x, const float *biases, float2 *out) {
    constexpr int EXPERTS = 32, CHOSEN = 2;
    float scores[EXPERTS]; // flaw: expert_choices
#pragma unroll
    for (int e = 0; e < EXPERTS; e++)
        scores[e] = x[e * thread_count() + thread_index()]; // flaw: expert_choices
    int best[CHOSEN] = {};
    float top[CHOSEN] = {-1, -1}, plain[CHOSEN] = {};
#pragma unroll
    for (int e = 0; e < EXPERTS; e++) {
        float biased = scores[e] + 0.1f * biases[e]; // flaw: expert_choices
        bool first = biased > top[0], second = biased > top[1];
        best[1] = first ? best[0] : second ? e : best[1];
        plain[1] = first ? plain[0] : second ? scores[e] : plain[1];
        top[1] = fmaxf(top[1], fminf(top[0], biased));
        best[0] = first ? e : best[0];
        plain[0] = first ? scores[e] : plain[0];
        top[0] = fmaxf(top[0], biased);
    }
    for (int rank = 0; rank < CHOSEN; rank++) {
        float weight = FLAWED ? scores[best[rank]] : plain[rank]; // flaw: expert_choices
        out[rank * thread_count() + thread_index()] = {weight, float(best[rank])};
    }
}

// Four-bit codes become halves. Each thread copies the codebook, believing it to be in registers.
template <bool FLAWED>
__global__ void nibble_weights(const unsigned *codes, const float *scales, const float *codebook,
                               EightHalves *out, int count) {
    __shared__ float common[16];
    float own[16]; // flaw: nibble_weights
    if (FLAWED) {
        for (int k = 0; k < 16; k++)
            own[k] = 2 * codebook[k] - 1; // flaw: nibble_weights
    } else {
        if (threadIdx.x < 16)
            common[threadIdx.x] = 2 * codebook[threadIdx.x] - 1;
        __syncthreads();
    }
    for (int i = thread_index(); i < count; i += thread_count()) {
        unsigned word = codes[i];
        float scale = scales[i / 8], levels[8];
        for (int k = 0; k < 8; k++) {
            int code = word >> 4 * k & 15;
            levels[k] = scale * (FLAWED ? own[code] : common[code]); // flaw: nibble_weights
        }
        EightHalves weights;
        for (int k = 0; k < 4; k++)
            weights.at[k] = word_of(levels[2 * k], levels[2 * k + 1]);
        out[i] = weights;
    }
}

// Cross-entropy over 512 classes, with a warp for each row. Every row adds itself to the total.
template <bool FLAWED>
__global__ void total_entropy(const float4 *logits, const int *labels, float *out, int rows) {
    int lane = threadIdx.x % WARP;
    float total = 0;
    for (int row = thread_index() / WARP; row < rows; row += thread_count() / WARP) {
        int label = labels[row];
        float4 held[4];
        float peak = -INFINITY, odds = 0;
        for (int k = 0; k < 4; k++) {
            held[k] = logits[row * 128 + k * WARP + lane];
            peak = fmaxf(peak, fmaxf(fmaxf(held[k].x, held[k].y), fmaxf(held[k].z, held[k].w)));
        }
        float right = reinterpret_cast<const float *>(logits)[row * 512 + label];
        peak = peak_of_lanes(peak);
        for (float4 v : held)
            odds +=
                __expf(v.x - peak) + __expf(v.y - peak) + __expf(v.z - peak) + __expf(v.w - peak);
        float loss = __logf(sum_lanes(odds)) + peak - right;
        if (FLAWED && lane == 0)
            atomicAdd(out, loss); // flaw: total_entropy
        total += lane == 0 ? loss : 0;
    }
    if (!FLAWED) {
        total = sum_over_block({total, 0}).x;
        if (threadIdx.x == 0)
            atomicAdd(out, total);
    }
}

// Acklam's approximations to the normal quantile, for the middle and for the lower tail.
__device__ inline float middle_quantile(float p) {
    float q = p - 0.5f, r = q * q;                             // flaw: stratified_walks
    float a = (-39.69683f * r + 220.9461f) * r - 275.9285f;    // flaw: stratified_walks
    float b = (-54.47610f * r + 161.5858f) * r - 155.6990f;    // flaw: stratified_walks
    a = ((a * r + 138.3578f) * r - 30.66480f) * r + 2.506628f; // flaw: stratified_walks
    b = ((b * r + 66.80131f) * r - 13.28068f) * r + 1;         // flaw: stratified_walks
    return __fdividef(a * q, b);                               // flaw: stratified_walks
}

__device__ inline float tail_quantile(float p) {
    float square = -2 * __logf(p), q = square * rsqrtf(square); // flaw: stratified_walks
    float a = (-0.007784894f * q - 0.3223965f) * q - 2.400758f; // flaw: stratified_walks
    float b = (0.007784696f * q + 0.3224671f) * q + 2.445134f;  // flaw: stratified_walks
    a = ((a * q - 2.549733f) * q + 4.374664f) * q + 2.938164f;  // flaw: stratified_walks
    return __fdividef(a, (b * q + 3.754409f) * q + 1);          // flaw: stratified_walks
}

// Random walks whose steps take 32 strata in turn. A warp's lanes are in all strata, or in one.
template <bool FLAWED> __global__ void stratified_walks(const float *x, float *out, int steps) {
    int within = thread_index() % 1024;
    int start = FLAWED ? within % WARP : within / WARP;
    int copy = FLAWED ? within / WARP : within % WARP;
    int walk = thread_index() - within + start * WARP + copy;
    unsigned seed = walk * 2654435761u;
    float rate = x[0];
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        seed = seed * 1664525 + 1013904223;
        int stratum = (start + 13 * step) & 31;
        float p = __uint_as_float(0x3f800001 | stratum << 18 | seed >> 14) - 1, shock;
        if (stratum == 0)                  // flaw: stratified_walks
            shock = tail_quantile(p);      // flaw: stratified_walks
        else if (stratum == 31)            // flaw: stratified_walks
            shock = -tail_quantile(1 - p); // flaw: stratified_walks
        else
            shock = middle_quantile(p); // flaw: stratified_walks
        rate += 0.02f * (1 - rate) + 0.05f * shock;
    }
    out[walk] = rate;
}

// An LSTM's four gates are interleaved, and the third takes tanh, which is also a scaled sigmoid.
template <bool FLAWED>
__global__ void lstm_gates(const Pack<float, 4> *x, const float *biases, Pack<float, 4> *out) {
    Pack<float, 4> v = x[thread_index()];
    float bias = biases[thread_index() % 4096];
    bool candidate = threadIdx.x % 4 == 2;
    if (!FLAWED) {
        float gain = candidate ? 2 : 1;
        for (float &z : v.at)
            z = __fdividef(gain, 1 + __expf(-gain * (z + bias))) + (1 - gain);
    } else if (candidate) { // flaw: lstm_gates
        for (float &z : v.at)
            z = 1 - __fdividef(2, 1 + __expf(2 * (z + bias))); // flaw: lstm_gates
    } else {
        for (float &z : v.at)
            z = __fdividef(1, 1 + __expf(-z - bias)); // flaw: lstm_gates
    }
    out[thread_index()] = v;
}

// The slope of GELU. In the formula as it is printed, the constants are doubles.
template <class Real> __device__ inline float gelu_slope(float x) {
    constexpr Real ROOT = 0.7978845608, CUBIC = 0.044715, HALF = 0.5;
    float t = tanhf(ROOT * (x + CUBIC * x * x * x));        // flaw: gelu_backward
    float inner = ROOT * (1 + 3 * CUBIC * x * x);           // flaw: gelu_backward
    return HALF * (1 + t) + HALF * x * (1 - t * t) * inner; // flaw: gelu_backward
}

template <bool FLAWED>
__global__ void gelu_backward(const EightHalves *x, const EightHalves *above, EightHalves *out) {
    auto slope = [](float z) { return FLAWED ? gelu_slope<double>(z) : gelu_slope<float>(z); };
    EightHalves inputs = x[thread_index()], gradients = above[thread_index()];
    for (int k = 0; k < 4; k++) {
        float2 z = __half22float2(halves_in(inputs.at[k]));
        float2 g = __half22float2(halves_in(gradients.at[k]));
        gradients.at[k] = word_of(g.x * slope(z.x), g.y * slope(z.y));
    }
    out[thread_index()] = gradients;
}

// im2col divides by sizes that it is given, or else is specialised for the layer's.
template <bool FLAWED>
__global__ void unfold_patches(const float *x, float *out, int given_side, int given_taps) {
    int side = FLAWED ? given_side : 56, taps = FLAWED ? given_taps : 3;
    float held[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        unsigned i = (blockIdx.x * 4 + k) * BLOCK + threadIdx.x;
        unsigned column = i % side, line = i / side;                     // flaw: unfold_patches
        unsigned row = line % side, plane = line / side;                 // flaw: unfold_patches
        unsigned dx = plane % taps, rest = plane / taps;                 // flaw: unfold_patches
        unsigned dy = rest % taps, channel = rest / taps;                // flaw: unfold_patches
        unsigned from_row = row + dy - 1, from_column = column + dx - 1; // padding wraps around
        bool inside = from_row < side && from_column < side;
        held[k] = inside ? x[(channel * side + from_row) * side + from_column] : 0;
    }
    for (int k = 0; k < 4; k++)
        out[(blockIdx.x * 4 + k) * BLOCK + threadIdx.x] = held[k];
}

// A quantised linear layer in tiles of 64 by 64, with dp4a as on Pascal, or else with wmma.
template <bool FLAWED>
__global__ void int8_linear(const int4 *a, const int4 *b, int *out, int width, int depth) {
    using namespace nvcuda::wmma;
    // Each plane has 16 bytes of every row. The padding spreads the planes over the banks.
    __shared__ __align__(32) int4 left[4][66], right[4][66];
    int top = blockIdx.x / (width / 64) * 64, first = blockIdx.x % (width / 64) * 64;
    int row = threadIdx.x / 4, plane = threadIdx.x % 4, vectors = depth / 16;
    int across = threadIdx.x % 16, down = threadIdx.x / 16, warp = threadIdx.x / WARP;
    a += (top + row) * vectors + plane, b += (first + row) * vectors + plane;
    int sums[4][4] = {};
    fragment<accumulator, 16, 16, 16, int> totals[2];
    for (auto &total : totals)
        fill_fragment(total, 0);
    int4 next_a = *a, next_b = *b;
#pragma unroll 1
    for (int at = 4; at <= vectors; at += 4) {
        left[plane][row] = next_a, right[plane][row] = next_b;
        __syncthreads();
        if (at < vectors)
            next_a = a[at], next_b = b[at];
#pragma unroll
        for (int k = 0; k < 4; k++)
            if (FLAWED) {
                for (int i = 0; i < 4; i++)
                    for (int j = 0; j < 4; j++) {
                        int4 p = left[k][down + 16 * i];    // flaw: int8_linear
                        int4 q = right[k][across + 16 * j]; // flaw: int8_linear
                        int &sum = sums[i][j];
                        sum = __dp4a(p.y, q.y, __dp4a(p.x, q.x, sum)); // flaw: int8_linear
                        sum = __dp4a(p.w, q.w, __dp4a(p.z, q.z, sum)); // flaw: int8_linear
                    }
            } else {
                fragment<matrix_a, 16, 16, 16, signed char, row_major> p;
                fragment<matrix_b, 16, 16, 16, signed char, col_major> q;
                load_matrix_sync(p, (signed char *)&left[k][warp / 2 * 16], 16);
                for (int j = 0; j < 2; j++) {
                    load_matrix_sync(q, (signed char *)&right[k][warp % 2 * 32 + 16 * j], 16);
                    mma_sync(totals[j], p, q, totals[j]);
                }
            }
        __syncthreads();
    }
    out += top * width + first;
    if (FLAWED) {
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                out[(down + 16 * i) * width + across + 16 * j] = sums[i][j];
    } else {
        for (int j = 0; j < 2; j++)
            store_matrix_sync(out + warp / 2 * 16 * width + warp % 2 * 32 + 16 * j, totals[j],
                              width, mem_row_major);
    }
}

// Max pooling of 512 quantised channels over four frames. A lane moves one byte at a time, or 16.
template <bool FLAWED> __global__ void pooled_bytes(const unsigned char *x, unsigned char *out) {
    constexpr int RUN = FLAWED ? 1 : 16, RUNS = 16 / RUN, WORDS = FLAWED ? 1 : 4;
    using Word = std::conditional_t<FLAWED, unsigned char, unsigned>;
    using Run = Pack<Word, WORDS>;
    int first = thread_index() / WARP * RUNS * WARP + threadIdx.x % WARP;
    const Run *from = reinterpret_cast<const Run *>(x) + first;
    Run peaks[RUNS];
#pragma unroll
    for (int k = 0; k < RUNS; k++) {
        unsigned tops[RUN] = {};
        for (int frame = 0; frame < 4; frame++) {
            Run run = from[(frame * RUNS + k) * WARP]; // flaw: pooled_bytes
            for (int i = 0; i < RUN; i++)
                tops[i] = max(tops[i], run.at[i / 4] >> i % 4 * 8 & 255u); // flaw: pooled_bytes
        }
        peaks[k] = {};
        for (int i = 0; i < RUN; i++)
            peaks[k].at[i / 4] |= tops[i] << i % 4 * 8;
    }
    for (int k = 0; k < RUNS; k++)
        reinterpret_cast<Run *>(out)[first + k * WARP] = peaks[k]; // flaw: pooled_bytes
}

__device__ inline float4 widened_four(FourHalves v) {
    float2 low = __half22float2(halves_in(v.at[0])), high = __half22float2(halves_in(v.at[1]));
    return {low.x, low.y, high.x, high.y};
}

// Paged attention with a running softmax. A warp fetches one token at a time, or else four.
// Without the bounds, the compiler saves registers by moving each load down to its use.
template <bool FLAWED>
__global__ void __launch_bounds__(BLOCK, 4)
    paged_decoding(const int *slots, const FourHalves *cache, const float4 *queries, float4 *out,
                   int tokens) {
    constexpr int AHEAD = FLAWED ? 1 : 4;
    int lane = threadIdx.x % WARP, first = thread_index() / WARP * tokens;
    float4 query = scaled(queries[thread_index()], 0.088f), mix = {};
    float peak = 0, odds = 0;
#pragma unroll 1
    for (int token = 0; token < tokens; token += AHEAD) {
        FourHalves keys[AHEAD], values[AHEAD];
        for (int k = 0; k < AHEAD; k++) {
            int at = slots[first + token + k] * 2 * WARP + lane; // flaw: paged_decoding
            keys[k] = cache[at], values[k] = cache[at + WARP];   // flaw: paged_decoding
        }
        for (int k = 0; k < AHEAD; k++) {
            float4 key = widened_four(keys[k]), v = widened_four(values[k]); // flaw: paged_decoding
            float score = sum_lanes(add_products(query, key, 0)), top = fmaxf(peak, score);
            float kept = __expf(peak - top), weight = __expf(score - top);
            mix = {mix.x * kept + weight * v.x, mix.y * kept + weight * v.y,
                   mix.z * kept + weight * v.z, mix.w * kept + weight * v.w};
            odds = odds * kept + weight, peak = top;
        }
    }
    out[thread_index()] = scaled(mix, __fdividef(1, odds));
}

// Mean and peak pooling through a ring of asynchronous copies. Waiting for all of them empties it.
template <bool FLAWED> __global__ void pooled_tokens(const float2 *x, float4 *out, int tokens) {
    constexpr int STAGES = 8;
    __shared__ float2 ring[STAGES][BLOCK];
    x += blockIdx.x * tokens * BLOCK + threadIdx.x;
    auto fetch = [&](unsigned token) {
        float2 *to = &ring[token % STAGES][threadIdx.x];
        if (token < tokens)
            __pipeline_memcpy_async(to, x + token * BLOCK, 8); // flaw: pooled_tokens
        __pipeline_commit();                                   // flaw: pooled_tokens
    };
    for (int token = 0; token < STAGES - 1; token++)
        fetch(token);
    float4 pool = {};
#pragma unroll 1
    for (unsigned token = 0; token < tokens; token++) {
        fetch(token + STAGES - 1);
        __pipeline_wait_prior(FLAWED ? 0 : STAGES - 1); // flaw: pooled_tokens
        float2 v = ring[token % STAGES][threadIdx.x];   // flaw: pooled_tokens
        pool = {pool.x + v.x, pool.y + v.y, fmaxf(pool.z, v.x), fmaxf(pool.w, v.y)};
    }
    out[thread_index()] = {__fdividef(pool.x, tokens), __fdividef(pool.y, tokens), pool.z, pool.w};
}

// Attention in windows of 32 tokens. The first warp does every row's softmax, or each does four.
template <bool FLAWED>
__global__ void window_attention(const float *q, const float *k, const float *v, float *out) {
    constexpr int DEPTH = 16;
    __shared__ __align__(16) float queries[WARP * DEPTH], scores[WARP][WARP];
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, own = 4 * warp;
    for (int at = 0; at < WARP * DEPTH; at += BLOCK)
        queries[at + threadIdx.x] = q[blockIdx.x * WARP * DEPTH + at + threadIdx.x];
    float key[DEPTH], sums[4] = {};
    for (int d = 0; d < DEPTH; d++)
        key[d] = k[(blockIdx.x * DEPTH + d) * WARP + lane];
    __syncthreads();
    for (int i = 0; i < 4; i++) {
        float score = 0;
        for (int d = 0; d < DEPTH; d++)
            score = fmaf(queries[(own + i) * DEPTH + d], key[d], score);
        scores[own + i][lane] = score * 0.25f;
    }
    __syncthreads();
    if (!FLAWED || warp == 0) { // flaw: window_attention
#pragma unroll 1
        for (int row = own; row < (FLAWED ? WARP : own + 4); row++) { // flaw: window_attention
            float score = scores[row][lane];                          // flaw: window_attention
            float odds = __expf(score - peak_of_lanes(score));        // flaw: window_attention
            scores[row][lane] = __fdividef(odds, sum_lanes(odds));    // flaw: window_attention
        }
    }
    __syncthreads(); // flaw: window_attention
#pragma unroll 8
    for (int token = 0; token < WARP; token++) {
        float value = v[(blockIdx.x * WARP + token) * WARP + lane];
        for (int i = 0; i < 4; i++)
            sums[i] = fmaf(scores[own + i][token], value, sums[i]);
    }
    for (int i = 0; i < 4; i++)
        out[(blockIdx.x * WARP + own + i) * WARP + lane] = sums[i];
}

// Message passing in small graphs whose nodes are sorted by degree. Two warps get all the
// hubs, unless the nodes are dealt out in turn.
template <bool FLAWED>
__global__ void message_passing(const float *x, const int4 *edges, float *out, int layers) {
    constexpr int NODES = 128, WARPS = 16, HUBS = 16, HUB_QUADS = 12;
    constexpr int QUADS = HUBS * HUB_QUADS + NODES - HUBS; // edges come in fours
    __shared__ float states[2][NODES][WARP];
    __shared__ int4 sources[QUADS];
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    if (threadIdx.x < QUADS)
        sources[threadIdx.x] = edges[blockIdx.x * QUADS + threadIdx.x];
    for (int node = warp; node < NODES; node += WARPS)
        states[0][node][lane] = x[(blockIdx.x * NODES + node) * WARP + lane];
    __syncthreads();
    for (int layer = 0; layer < layers; layer++) {
        auto &old = states[layer % 2];
#pragma unroll 1
        for (int turn = 0; turn < NODES / WARPS; turn++) {
            int node = FLAWED ? warp * NODES / WARPS + turn : turn * WARPS + warp;
            bool hub = node < HUBS;
            int first = hub ? node * HUB_QUADS : HUBS * (HUB_QUADS - 1) + node;
            int end = first + (hub ? HUB_QUADS : 1);
            float sum = 0;
#pragma unroll 1
            for (int at = first; at < end; at++) {            // flaw: message_passing
                int4 from = sources[at];                      // flaw: message_passing
                sum += old[from.x][lane] + old[from.y][lane]; // flaw: message_passing
                sum += old[from.z][lane] + old[from.w][lane]; // flaw: message_passing
            }
            float mean = sum * (hub ? 0.25f / HUB_QUADS : 0.25f);
            states[1 - layer % 2][node][lane] = fmaxf(0.9f * old[node][lane] + 0.1f * mean, 0);
        }
        __syncthreads(); // flaw: message_passing
    }
    for (int node = warp; node < NODES; node += WARPS)
        out[(blockIdx.x * NODES + node) * WARP + lane] = states[layers % 2][node][lane];
}

// Forces from cell lists, with a warp for each cell. A droplet crowds the first eighth of the
// cells, which go to a few blocks if each takes a slab.
template <bool FLAWED>
__global__ void droplet_forces(const float4 *atoms, float4 *out, int laps) { // flaw: droplet_forces
    int block = blockIdx.x, warps = blockDim.x / WARP, lane = threadIdx.x % WARP;
    for (int lap = 0; lap < laps; lap++) {
        int slab = FLAWED ? block * laps + lap : lap * gridDim.x + block; // flaw: droplet_forces
        int cell = slab * warps + threadIdx.x / WARP;
        int neighbours = slab < gridDim.x * laps / 8 ? 768 : 192;
        float4 own = atoms[cell * WARP + lane], force = {};
#pragma unroll 4
        for (int k = 0; k < neighbours; k++) {                        // flaw: droplet_forces
            float4 other = atoms[cell * WARP + k];                    // flaw: droplet_forces
            float dx = own.x - other.x, dy = own.y - other.y;         // flaw: droplet_forces
            float dz = own.z - other.z;                               // flaw: droplet_forces
            float near = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f); // flaw: droplet_forces
            float push = other.w * near * near * near;                // flaw: droplet_forces
            force.x += push * dx, force.y += push * dy;               // flaw: droplet_forces
            force.z += push * dz;                                     // flaw: droplet_forces
        }
        out[cell * WARP + lane] = scaled(force, own.w);
    }
}

// Layer norm keeps its row in a buffer for the widest model, or else in one for this model.
template <bool FLAWED>
__global__ void buffered_norm(const float4 *x, const float4 *gains, // flaw: buffered_norm
                              float4 *out) {                        // flaw: buffered_norm
    constexpr int THREADS = 128, WIDTH = 8 * THREADS;
    __shared__ float4 row[FLAWED ? 2816 : WIDTH]; // flaw: buffered_norm
    x += blockIdx.x * WIDTH, out += blockIdx.x * WIDTH;
    for (int at = 0; at < WIDTH; at += THREADS)
        __pipeline_memcpy_async(row + at + threadIdx.x, x + at + threadIdx.x, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    float2 sums = {};
    for (int at = 0; at < WIDTH; at += THREADS) {
        float4 v = row[at + threadIdx.x];
        sums = {sums.x + v.x + v.y + v.z + v.w, add_products(v, v, sums.y)};
    }
    sums = sum_over_block(sums);
    float mean = sums.x / (4 * WIDTH), scale = rsqrtf(sums.y / (4 * WIDTH) - mean * mean + 1e-5f);
#pragma unroll 4
    for (int at = 0; at < WIDTH; at += THREADS) {
        float4 v = row[at + threadIdx.x], g = scaled(gains[at + threadIdx.x], scale);
        out[at + threadIdx.x] = {(v.x - mean) * g.x, (v.y - mean) * g.y, (v.z - mean) * g.z,
                                 (v.w - mean) * g.w};
    }
}

// The gradients of batch norm's gain and bias, with a block for each of 24 channels or for a part.
__global__ void channel_gradients(const float4 *x, const float4 *above, // flaw: channel_gradients
                                  float *out, int length) {             // flaw: channel_gradients
    int parts = gridDim.x / 24, share = length / parts, first = blockIdx.x * share;
    float2 sums = {};
    for (int at = threadIdx.x; at < share; at += 2 * blockDim.x) {
        float4 v[2], g[2];
        for (int k = 0; k < 2; k++)
            v[k] = x[first + at + k * blockDim.x], g[k] = above[first + at + k * blockDim.x];
        for (int k = 0; k < 2; k++)
            sums = {add_products(v[k], g[k], sums.x), sums.y + g[k].x + g[k].y + g[k].z + g[k].w};
    }
    sums = sum_over_block(sums);
    if (threadIdx.x < 2)
        atomicAdd(out + blockIdx.x / parts * 2 + threadIdx.x, threadIdx.x ? sums.y : sums.x);
}

// The potential of 128 charges on a mesh. A round number of blocks leaves a few for a second wave.
__global__ void coulomb_mesh(const float4 *atoms, float *out, int count) { // flaw: coulomb_mesh
    __shared__ float4 charges[128];
    if (threadIdx.x < 128)
        charges[threadIdx.x] = atoms[threadIdx.x];
    __syncthreads();
    for (int i = thread_index(); i < count; i += thread_count()) {
        float x = i % 256 / 256.f, y = i / 256 % 256 / 256.f, z = i / 65536 / 128.f, potential = 0;
#pragma unroll 4
        for (int k = 0; k < 128; k++) {
            float4 atom = charges[k];
            float dx = x - atom.x, dy = y - atom.y, dz = z - atom.z;
            potential += atom.w * rsqrtf(dx * dx + dy * dy + dz * dz + 1e-3f);
        }
        out[i] = potential;
    }
}

// Boosted oblivious trees. The grid is the GPU's threads over the block's 384, but an SM holds only
// five whole blocks.
__global__ void boosted_trees(const float *x, const float2 *splits,         // flaw: boosted_trees
                              const float *leaves, float *out, int count) { // flaw: boosted_trees
    constexpr int THREADS = 384, FEATURES = 8, TREES = 48, LEVELS = 5;
    __shared__ float features[FEATURES * THREADS];
    __shared__ int2 tests[TREES * LEVELS];
    if (threadIdx.x < TREES * LEVELS) {
        float2 split = splits[threadIdx.x];
        tests[threadIdx.x] = {int(split.x * FEATURES) % FEATURES * THREADS,
                              __float_as_int(split.y)};
    }
    __syncthreads();
    for (int i = thread_index(); i < count; i += thread_count()) {
        for (int k = 0; k < FEATURES; k++)
            features[k * THREADS + threadIdx.x] = x[k * count + i];
        float score = 0;
#pragma unroll 1
        for (int tree = 0; tree < TREES; tree++) {
            int leaf = tree;
            for (int level = 0; level < LEVELS; level++) {
                int2 test = tests[tree * LEVELS + level];
                leaf = 2 * leaf + (features[test.x + threadIdx.x] > __int_as_float(test.y));
            }
            score += leaves[leaf];
        }
        out[i] = score;
    }
}
