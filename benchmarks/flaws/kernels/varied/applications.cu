// Pieces of applications, with the mistakes that their authors make.
#include <mma.h>
#include <type_traits>

#include "../common.cuh"

// A depthwise filter over channels-last rows, with the indexing of its channels-first ancestor.
template <bool FLAWED>
__global__ void depthwise_taps(const float2 *x, const float2 *taps, float2 *out) {
    constexpr int PAIRS = 32, WIDTH = 256;
    int row = thread_index() / (PAIRS * WIDTH), within = thread_index() % (PAIRS * WIDTH);
    int column = FLAWED ? within % WIDTH : within / PAIRS;
    int channel = FLAWED ? within / WIDTH : within % PAIRS;
    int at = (row * WIDTH + column) * PAIRS + channel;
    float2 sum = {};
    for (int tap = 0; tap < 3; tap++) {
        float2 weight = taps[tap * PAIRS + channel];
        float2 v = x[at + tap * PAIRS]; // flaw: depthwise_taps
        sum = {fmaf(v.x, weight.x, sum.x), fmaf(v.y, weight.y, sum.y)};
    }
    out[at] = sum; // flaw: depthwise_taps
}

// Paths of a price and its volatility are saved path by path, or else date by date.
template <bool FLAWED> __global__ void price_paths(const float *x, float2 *out, int dates) {
    unsigned seed = thread_index() * 2654435761u;
    float price = 1 + x[thread_index()], volatility = 0.2f;
    for (int date = 0; date < dates; date++) {
        seed = seed * 1664525 + 1013904223;
        float shock = __uint_as_float(seed >> 9 | 0x3f800000) - 1.5f;
        volatility += 0.1f * (0.2f - volatility) - 0.02f * shock;
        price *= __expf(0.2f * volatility * shock);
        int at = FLAWED ? thread_index() * dates + date : date * thread_count() + thread_index();
        out[at] = {price, volatility}; // flaw: price_paths
    }
}

// A warp aligns two reads along antidiagonals. The table's border makes their stride 32.
template <bool FLAWED> __global__ void align_reads(const int *bases, int *out) {
    constexpr int PITCH = FLAWED ? 33 : 34, GAP = 1;
    __shared__ int tables[4][33][PITCH];
    int lane = threadIdx.x % WARP, both = bases[thread_index()], left = 0, corner = 0;
    auto &table = tables[threadIdx.x / WARP];
    table[0][lane + 1] = 0;
    __syncwarp();
#pragma unroll 9
    for (int diagonal = 0; diagonal < 2 * WARP - 1; diagonal++) {
        int column = diagonal - lane, other = __shfl_sync(~0u, both / 4, column & 31);
        if (column >= 0 && column < WARP) {
            int above = table[lane][column + 1]; // flaw: align_reads
            int matched = corner + (other == (both & 3) ? 2 : -1);
            left = max(max(matched, 0), max(above, left) - GAP);
            table[lane + 1][column + 1] = left; // flaw: align_reads
            corner = above;
        }
        __syncwarp();
    }
    for (int row = 0; row < WARP; row++)
        out[(thread_index() - lane + row) * WARP + lane] = table[row + 1][lane + 1];
}

// A table cipher in counter mode. Its look-ups collide, unless each lane has a copy in its bank.
template <bool FLAWED>
__global__ void cipher_rounds(const unsigned *box, unsigned *out, int rounds) {
    constexpr int COPIES = FLAWED ? 1 : WARP;
    __shared__ unsigned table[256 * COPIES];
    for (int k = threadIdx.x; k < 256 * COPIES; k += blockDim.x)
        table[k] = box[k / COPIES];
    __syncthreads();
    const unsigned *own = table + threadIdx.x % COPIES;
    unsigned state[4] = {unsigned(thread_index()), 1, 2, 3};
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned next[4] = {};
        for (int word = 0; word < 4; word++)
            for (int byte = 0; byte < 4; byte++) {
                unsigned index = __byte_perm(state[(word + byte) % 4], 0, 0x4440 + byte);
                unsigned entry = own[index * COPIES]; // flaw: cipher_rounds
                next[word] ^= __funnelshift_l(entry, entry, 8 * byte);
            }
        for (int word = 0; word < 4; word++)
            state[word] = next[word] ^ round;
    }
    out[thread_index()] = (state[0] ^ state[1] ^ state[2] ^ state[3]) >> 1;
}

// A small system for each thread. Indexing by the pivot's row keeps it out of the registers.
template <bool FLAWED> __global__ void pivoted_solves(const float *x, float *out) {
    constexpr int SIZE = 5;
    float a[SIZE][SIZE + 1]; // flaw: pivoted_solves
#pragma unroll
    for (int row = 0; row < SIZE; row++)
#pragma unroll
        for (int k = 0; k <= SIZE; k++) {
            int at = (row * (SIZE + 1) + k) * thread_count() + thread_index();
            a[row][k] = x[at]; // flaw: pivoted_solves
        }
#pragma unroll
    for (int step = 0; step < SIZE; step++) {
        int pivot = step;
        float largest = 0;
#pragma unroll
        for (int row = step; row < SIZE; row++) {
            float size = fabsf(a[row][step]); // flaw: pivoted_solves
            pivot = size > largest ? row : pivot;
            largest = fmaxf(size, largest);
        }
        float chosen[SIZE + 1];
#pragma unroll
        for (int k = step; k <= SIZE; k++) {
            float top = chosen[k] = a[step][k]; // flaw: pivoted_solves
            if (FLAWED) {
                chosen[k] = a[pivot][k]; // flaw: pivoted_solves
                a[pivot][k] = top;       // flaw: pivoted_solves
            } else {
#pragma unroll
                for (int row = step + 1; row < SIZE; row++) {
                    chosen[k] = row == pivot ? a[row][k] : chosen[k];
                    a[row][k] = row == pivot ? top : a[row][k];
                }
            }
        }
        float inverse = __fdividef(1, chosen[step] + copysignf(1e-9f, chosen[step]));
#pragma unroll
        for (int k = step + 1; k <= SIZE; k++) {
            float unit = a[step][k] = chosen[k] * inverse; // flaw: pivoted_solves
#pragma unroll
            for (int row = 0; row < SIZE; row++)
                if (row != step)
                    a[row][k] = fmaf(-a[row][step], unit, a[row][k]); // flaw: pivoted_solves
        }
    }
#pragma unroll
    for (int row = 0; row < SIZE; row++)
        out[row * thread_count() + thread_index()] = a[row][SIZE]; // flaw: pivoted_solves
}

// An equaliser's loop over its sections is only partly unrolled, so their state is indexed.
template <bool FLAWED>
__global__ void biquad_cascade(const float *__restrict__ x, float *__restrict__ out, int samples) {
    constexpr int SECTIONS = 8, AHEAD = 4;
    float near[SECTIONS] = {}, far[SECTIONS] = {}; // flaw: biquad_cascade
    for (int first = 0; first < samples; first += AHEAD) {
        float held[AHEAD];
        for (int k = 0; k < AHEAD; k++)
            held[k] = x[(first + k) * thread_count() + thread_index()];
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            float v = held[k];
#pragma unroll(FLAWED ? 2 : SECTIONS)
            for (int s = 0; s < SECTIONS; s++) {
                float y = fmaf(0.6f, v, near[s]);               // flaw: biquad_cascade
                near[s] = fmaf(0.2f, y, fmaf(0.2f, v, far[s])); // flaw: biquad_cascade
                far[s] = fmaf(-0.1f, y, 0.1f * v);              // flaw: biquad_cascade
                v = y;
            }
            out[(first + k) * thread_count() + thread_index()] = v;
        }
    }
}

// Gradients are unscaled, and their peak is kept for the next scale. It precedes them in `out`.
template <bool FLAWED> __global__ void unscale_with_peak(const float4 *x, float4 *out, int count) {
    __shared__ int peaks[BLOCK / WARP];
    int peak = 0; // floats that aren't negative have the order of their bits
    for (int at = thread_index(); at < count; at += thread_count()) {
        float4 v = scaled(x[at], 0.25f);
        out[8 + at] = v;
        float size = fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w)));
        int bits = __float_as_int(size);
        if (FLAWED)
            atomicMax((int *)out, bits); // flaw: unscale_with_peak
        else
            peak = max(peak, bits);
    }
    if (FLAWED)
        return;
    peaks[threadIdx.x / WARP] = __reduce_max_sync(~0u, peak);
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int other : peaks)
            peak = max(peak, other);
        atomicMax((int *)out, peak);
    }
}

// The backward pass of splatting: each pixel of a tile adds to the gradient of each of its splats.
template <bool FLAWED>
__global__ void splat_gradients(const float4 *splats, const float *errors, float *out, int count) {
    float across = threadIdx.x % 16 / 16.0f, down = threadIdx.x / 16 / 16.0f;
    float error = errors[thread_index()], light = 1;
#pragma unroll 4
    for (int k = 0; k < count; k++) {
        int at = blockIdx.x * count + k;
        float4 splat = splats[at];
        float dx = across - splat.x, dy = down - splat.y;
        float cover = __expf(-splat.z * (dx * dx + dy * dy));
        float gradient = churn(error * light * cover, 32);
        light *= 1 - 0.05f * splat.w * cover;
        if (FLAWED)
            atomicAdd(&out[at], gradient); // flaw: splat_gradients
        else if (gradient = sum_lanes(gradient); threadIdx.x % WARP == 0)
            atomicAdd(&out[at], gradient);
    }
}

// Metropolis hits on a checkerboard's red sites. The threads of its black sites only look on.
template <bool FLAWED> __global__ void red_sites(const float *x, float *out, int hits) {
    constexpr int WIDTH = 4096;
    int site = FLAWED ? thread_index() : 2 * thread_index() + thread_index() / (WIDTH / 2) % 2;
    if ((site + site / WIDTH) % 2) // flaw: red_sites
        return;
    const float *own = &x[site + WIDTH];
    float field = own[0], around = own[-1] + own[1] + own[-WIDTH] + own[WIDTH]; // flaw: red_sites
    unsigned seed = site * 2654435761u;
#pragma unroll 4
    for (int hit = 0; hit < hits; hit++) {                            // flaw: red_sites
        seed = (seed ^ seed >> 15) * 2246822519u + 1;                 // flaw: red_sites
        float move = __uint_as_float(seed >> 9 | 0x3f800000) - 1.5f;  // flaw: red_sites
        float chance = __uint_as_float(seed << 23 >> 9 | 0x3f800000); // flaw: red_sites
        float gain = move * fmaf(-2, fmaf(2, field, move), around);   // flaw: red_sites
        field = chance < __expf(gain) + 1 ? field + move : field;     // flaw: red_sites
    }
    out[site / 2] = field;
}

// Yields by Newton's method. The book lists each issuer's eight maturities together, so a warp
// waits for its 30-year bonds, unless a block takes just one maturity.
template <bool FLAWED> __global__ void bond_yields(const float *prices, float *out, int steps) {
    int sorted = blockIdx.x / 8 * 8 * BLOCK + threadIdx.x * 8 + blockIdx.x % 8;
    int bond = FLAWED ? thread_index() : sorted;
    int months = 12 * (0x1e140a0705030201 >> bond % 8 * 8 & 255); // a byte has each one's years;
    float price = 0.9f + 0.1f * prices[bond], discount = 1;
    for (int step = 0; step < steps; step++) {
        float value = 1.004f, slope = 0;
#pragma unroll 12
        for (int month = 0; month < months; month++) { // flaw: bond_yields
            slope = fmaf(slope, discount, value);      // flaw: bond_yields
            value = fmaf(value, discount, 0.004f);     // flaw: bond_yields
        }
        discount -= __fdividef(value - price, slope);
    }
    out[bond] = discount;
}

// Adam's decay rates are doubles, as they were in Python. DRAM hides their cost.
template <bool FLAWED>
__global__ void adam_moments(const Pack<float, 4> *x, Pack<float, 4> *out, int count) {
    using Rate = std::conditional_t<FLAWED, double, float>;
    constexpr Rate FIRST = 0.9, SECOND = 0.99;
    int at = thread_index();
    auto weight = x[at], mean = x[count + at], square = x[2 * count + at];
    auto gradient = x[3 * count + at];
    for (int k = 0; k < 4; k++) {
        float g = gradient.at[k];
        mean.at[k] = FIRST * mean.at[k] + (1 - FIRST) * g;           // flaw: adam_moments
        square.at[k] = SECOND * square.at[k] + (1 - SECOND) * g * g; // flaw: adam_moments
        weight.at[k] -= 1e-3f * mean.at[k] * rsqrtf(square.at[k] + 1e-8f);
    }
    out[at] = weight;
    out[count + at] = mean;
    out[2 * count + at] = square;
}

// A fluid's density, with the smoothing function typed in as the paper has it.
template <bool FLAWED> __global__ void fluid_density(const float4 *x, float *out) {
    using Real = std::conditional_t<FLAWED, double, float>;
    __shared__ float4 cell[BLOCK];
    float4 own = cell[threadIdx.x] = x[thread_index()];
    __syncthreads();
    float density = 0;
#pragma unroll 8
    for (int k = 0; k < BLOCK; k++) {
        float4 other = cell[k];
        float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
        float square = fminf(dx * dx + dy * dy + dz * dz, 1);
        float gap = Real(1.0) - Real(0.98) * square;         // flaw: fluid_density
        density += Real(1.5667) * other.w * gap * gap * gap; // flaw: fluid_density
    }
    out[thread_index()] = density;
}

// Rotary embeddings, whose angles come from the library's accurate functions.
template <bool FLAWED> __global__ void rotary_heads(const Pack<half, 8> *x, Pack<half, 8> *out) {
    Pack<half, 8> pairs = x[thread_index()];
    int position = thread_index() / 512 % 1024, first = thread_index() % 16 * 4;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        float share = (first + k) * (-1.0f / 64), sine, cosine;
        if (FLAWED) {
            float angle = position * powf(10000, share); // flaw: rotary_heads
            sincosf(angle, &sine, &cosine);              // flaw: rotary_heads
        } else {
            __sincosf(position * __expf(9.2103404f * share), &sine, &cosine);
        }
        float real = pairs.at[2 * k], imaginary = pairs.at[2 * k + 1];
        pairs.at[2 * k] = real * cosine - imaginary * sine;
        pairs.at[2 * k + 1] = real * sine + imaginary * cosine;
    }
    out[thread_index()] = pairs;
}

// Tracers drift through a periodic box. Its size is a power of two, so both ways are exact.
template <bool FLAWED>
__global__ void periodic_drift(const float2 *x, float2 *out, int size, int steps) {
    float2 place = x[thread_index()], speed = x[thread_count() + thread_index()];
    float box = size, inverse = 1 / box;
    for (int step = 0; step < steps; step++) {
        float across = place.x + speed.x + box, down = place.y - speed.y + box;
        if (FLAWED)
            place = {fmodf(across, box), fmodf(down, box)}; // flaw: periodic_drift
        else
            place = {across - box * floorf(across * inverse), down - box * floorf(down * inverse)};
    }
    out[thread_index()] = place;
}

// A 1x1 convolution of 64 channels of halves. A warp takes 16 pixels, and overwrites them.
template <bool FLAWED>
__global__ void pointwise_layer(const Pack<half, 8> *x, const Pack<half, 8> *w,
                                Pack<half, 8> *out) {
    using namespace nvcuda::wmma;
    constexpr int PITCH = 72;
    __shared__ __align__(32) Pack<half, 8> pixels[128][PITCH / 8], weights[64][PITCH / 8];
    int top = threadIdx.x / WARP * 16, row = top + threadIdx.x % WARP / 8, part = threadIdx.x % 8;
    for (int k = 0; k < 2; k++)
        weights[threadIdx.x / 8 + 32 * k][part] = w[threadIdx.x + BLOCK * k];
    for (int r = 0; r < 16; r += 4)
        pixels[row + r][part] = x[(blockIdx.x * 128 + row + r) * 8 + part];
    __syncthreads();
    if (FLAWED) {
        float sums[4][8] = {};
#pragma unroll 1
        for (int group = 0; group < 8; group++) { // flaw: pointwise_layer
            Pack<half, 8> in[4];
            for (int r = 0; r < 4; r++)
                in[r] = pixels[row + 4 * r][group]; // flaw: pointwise_layer
#pragma unroll
            for (int k = 0; k < 8; k++) {
                Pack<half, 8> by = weights[group * 8 + k][part]; // flaw: pointwise_layer
                for (int r = 0; r < 4; r++)
                    for (int c = 0; c < 8; c++)
                        sums[r][c] += float(in[r].at[k]) * float(by.at[c]); // flaw: pointwise_layer
            }
        }
        __syncwarp();
        for (int r = 0; r < 4; r++) {
            Pack<half, 8> rounded;
            for (int c = 0; c < 8; c++)
                rounded.at[c] = sums[r][c];
            pixels[row + 4 * r][part] = rounded;
        }
    } else {
        fragment<matrix_a, 16, 16, 16, half, row_major> in[4];
        for (int k = 0; k < 4; k++)
            load_matrix_sync(in[k], pixels[top][2 * k].at, PITCH);
        __syncwarp();
        for (int c = 0; c < 4; c++) {
            fragment<matrix_b, 16, 16, 16, half, row_major> by;
            fragment<accumulator, 16, 16, 16, half> sums;
            fill_fragment(sums, half(0));
            for (int k = 0; k < 4; k++) {
                load_matrix_sync(by, weights[16 * k][2 * c].at, PITCH);
                mma_sync(sums, in[k], by, sums);
            }
            store_matrix_sync(pixels[top][2 * c].at, sums, PITCH, mem_row_major);
        }
    }
    __syncwarp();
    for (int r = 0; r < 16; r += 4)
        out[(blockIdx.x * 128 + row + r) * 8 + part] = pixels[row + r][part];
}

// SwiGLU with a block for each token, a half at a time.
template <bool FLAWED> __global__ void gated_units(const half *x, half *out, int width) {
    constexpr int AT_ONCE = FLAWED ? 1 : 8;
    using Halves = Pack<half, AT_ONCE>;
    auto gates = (const Halves *)(x + blockIdx.x * 2 * width), ups = gates + width / AT_ONCE;
    for (int at = threadIdx.x; at < width / AT_ONCE; at += blockDim.x) {
        Halves gate = gates[at]; // flaw: gated_units
        Halves up = ups[at];     // flaw: gated_units
        for (int k = 0; k < AT_ONCE; k++) {
            float g = gate.at[k];
            up.at[k] = __fdividef(g * float(up.at[k]), 1 + __expf(-g));
        }
        ((Halves *)(out + blockIdx.x * width))[at] = up; // flaw: gated_units
    }
}

// Returns are summed backwards in time. A store may alias the next load, which so has to wait.
template <bool FLAWED>
__global__ void discounted_returns(const float *rewards, float *out, int steps) {
    constexpr int AHEAD = FLAWED ? 1 : 8;
    float total = 0;
#pragma unroll(8 / AHEAD)
    for (int step = steps - 1; step >= 0; step -= AHEAD) {
        int at = step * thread_count() + thread_index();
        float held[AHEAD];
        for (int k = 0; k < AHEAD; k++)
            held[k] = rewards[at - k * thread_count()]; // flaw: discounted_returns
        for (int k = 0; k < AHEAD; k++) {
            total = fmaf(total, 0.99f, held[k]); // flaw: discounted_returns
            out[at - k * thread_count()] = total;
        }
    }
}

// A banded product in ELLPACK. Leaving at the first padding makes each load wait for the last.
template <bool FLAWED>
__global__ void padded_product(const int *offsets, const float *values, const float *x, float *out,
                               int slots) {
    constexpr int AT_ONCE = FLAWED ? 1 : 8;
    int row = thread_index();
    float sum = 0;
    for (int slot = 0; slot < slots; slot += AT_ONCE) {
        int offset[AT_ONCE];
        float value[AT_ONCE];
        for (int k = 0; k < AT_ONCE; k++) {
            offset[k] = offsets[(slot + k) * thread_count() + row]; // flaw: padded_product
            value[k] = values[(slot + k) * thread_count() + row];   // flaw: padded_product
        }
        if (FLAWED && offset[0] < 0) // flaw: padded_product
            break;
        for (int k = 0; k < AT_ONCE; k++)                          // padding has the value 0
            sum = fmaf(value[k], x[row + max(offset[k], 0)], sum); // flaw: padded_product
    }
    out[row] = sum;
}

// Heat flows round a ring, whose first 64 cells also radiate in 16 bands. Their own two warps work
// out every band, where each thread of the block could take one.
template <bool FLAWED> __global__ void radiating_wall(const float *x, float *out, int steps) {
    constexpr int CELLS = 1024, WALL = 64, BANDS = 16;
    __shared__ float heat[CELLS], losses[WALL];
    int own = threadIdx.x;
    float v = x[thread_index()];
    for (int step = 0; step < steps; step++) {
        heat[own] = v;
        __syncthreads();
        if (!FLAWED) {
            float loss = sum_lanes(churn(heat[own / BANDS] * (own % BANDS), 48), BANDS);
            if (own % BANDS == 0)
                losses[own / BANDS] = loss;
        } else if (own < WALL) {
            float loss = 0;
#pragma unroll 1
            for (int band = 0; band < BANDS; band++) // flaw: radiating_wall
                loss += churn(v * band, 48);         // flaw: radiating_wall
            losses[own] = loss;
        }
        v = 0.5f * v + 0.25f * (heat[(own + 1) % CELLS] + heat[(own + CELLS - 1) % CELLS]);
        __syncthreads(); // flaw: radiating_wall
        if (own < WALL)  // flaw: radiating_wall
            v -= 1e-4f * losses[own];
    }
    out[thread_index()] = v;
}

// One warp finds a staged patch's energy while seven wait. Other blocks keep DRAM busy meanwhile.
template <bool FLAWED> __global__ void patch_norms(const float4 *x, float4 *out) {
    constexpr int VECTORS = 1024, SUMMERS = FLAWED ? WARP : BLOCK;
    __shared__ float4 patch[VECTORS];
    __shared__ float energies[SUMMERS / WARP];
    for (int k = 0; k < VECTORS; k += BLOCK)
        patch[k + threadIdx.x] = x[blockIdx.x * VECTORS + k + threadIdx.x];
    __syncthreads();
    if (threadIdx.x < SUMMERS) {
        float energy = 0;
#pragma unroll 2
        for (int k = 0; k < VECTORS; k += SUMMERS) {                 // flaw: patch_norms
            float4 v = patch[k + threadIdx.x];                       // flaw: patch_norms
            energy += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w; // flaw: patch_norms
        }
        energies[threadIdx.x / WARP] = sum_lanes(energy);
    }
    __syncthreads(); // flaw: patch_norms
    float total = 0;
    for (float energy : energies) // flaw: patch_norms
        total += energy;
    for (int k = 0; k < VECTORS; k += BLOCK)
        out[blockIdx.x * VECTORS + k + threadIdx.x] = scaled(patch[k + threadIdx.x], rsqrtf(total));
}

// A block for each utterance of a packed batch, where one in 16 is 13 times as long as the others.
// The mended side cuts the same frames into equal shares.
template <bool FLAWED>
__global__ void packed_utterances(const float *x, float *out, int unit) { // flaw: packed_utterances
    int group = blockIdx.x / 16, place = blockIdx.x % 16, share = 28 * unit / 16;
    int first = group * 28 * unit + place * (FLAWED ? unit : share);
    int end = first + (!FLAWED ? share : place == 15 ? 13 * unit : unit);
    for (int at = first + threadIdx.x; at < end; at += blockDim.x) // flaw: packed_utterances
        out[at] = churn(x[at], 512);                               // flaw: packed_utterances
}

// Quadrature by bisection. Each thread's stack has room for 128 levels, and needs eight.
template <bool FLAWED>
__global__ void deep_stacks(const float *x, float *out, int leaves) { // flaw: deep_stacks
    __shared__ int stacks[FLAWED ? 128 : 8][64];                      // flaw: deep_stacks
    float rate = x[thread_index()], width = 1.0f / leaves, sum = 0;
    int top = 0;
    stacks[top++][threadIdx.x] = 1;
    while (top > 0) {
        int node = stacks[--top][threadIdx.x];
        if (node < leaves) {
            stacks[top++][threadIdx.x] = 2 * node + 1;
            stacks[top++][threadIdx.x] = 2 * node;
        } else {
            float t = (node - leaves + 0.5f) * width;
            sum += width * __expf(-rate * t * t);
        }
    }
    out[thread_index()] = sum;
}

// Audio frames are folded for an MDCT, in a buffer for the longest frame. Each of the few threads
// has six wide loads in flight, which is enough for DRAM.
template <bool FLAWED>
__global__ void fold_frames(const float4 *x, float4 *out) { // flaw: fold_frames
    constexpr int VECTORS = 768, THREADS = 128;
    __shared__ float4 frame[FLAWED ? 2816 : VECTORS]; // flaw: fold_frames
    x += blockIdx.x * VECTORS + threadIdx.x;
    for (int k = 0; k < VECTORS; k += THREADS)
        frame[k + threadIdx.x] = x[k];
    __syncthreads();
#pragma unroll 1
    for (int k = 0; k < VECTORS; k += THREADS) {
        float4 a = frame[k + threadIdx.x], b = frame[VECTORS - 1 - k - threadIdx.x];
        float sign = k < VECTORS / 2 ? -1 : 1;
        out[blockIdx.x * VECTORS + k + threadIdx.x] = {a.x + sign * b.w, a.y + sign * b.z,
                                                       a.z + sign * b.y, a.w + sign * b.x};
    }
}

// Tomography, with a grid that was chosen for a laptop's GPU.
__global__ void back_projection(const float *x, const float2 *rays, // flaw: back_projection
                                float *out, int count) {
    constexpr int WIDTH = 1024, BINS = 2112, ANGLES = 256;
    for (int at = thread_index(); at < count; at += thread_count()) {
        float across = at % WIDTH, down = at / WIDTH, sum = 0;
#pragma unroll 8
        for (int angle = 0; angle < ANGLES; angle++) {
            float2 ray = rays[angle];
            sum += x[angle * BINS + int(across * ray.x + down * ray.y)];
        }
        out[at] = sum;
    }
}

// A thread for each pendulum. The largest blocks leave 28 SMs with a second one to finish.
__global__ void pendulums(const float2 *x, float *out, int steps) { // flaw: pendulums
    float2 state = x[thread_index()];
#pragma unroll 8
    for (int step = 0; step < steps; step++) {
        state.y -= 0.01f * __sinf(state.x);
        state.x += 0.01f * state.y;
    }
    out[thread_index()] = state.x;
}
