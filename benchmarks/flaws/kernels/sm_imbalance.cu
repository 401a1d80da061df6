#include "common.cuh"

// Later rows cost more, as under a causal mask, and each SM takes neighbouring rows.
template <bool FLAWED> __global__ void causal_rows(const float *x, float *out, int rows) {
    int share = rows / gridDim.x;
    for (int k = 0; k < share; k++) {
        int row = FLAWED ? blockIdx.x * share + k : k * gridDim.x + blockIdx.x;
        int i = row * blockDim.x + threadIdx.x;
        out[i] = churn(x[i], row); // flaw: causal_rows
    }
}

// The costly items lie together, so a few blocks get all of them.
template <bool FLAWED> __global__ void costly_stretch(const float *x, float *out, int steps) {
    constexpr int SHARE = 32;
    for (int k = 0; k < SHARE; k++) {
        int batch = FLAWED ? blockIdx.x * SHARE + k : k * gridDim.x + blockIdx.x;
        int i = batch * BLOCK + threadIdx.x;
        out[i] = churn(x[i], batch < gridDim.x ? 32 * steps : steps); // flaw: costly_stretch
    }
}

// Half of the SMs copy three parts to the others' two, but that half alone can keep DRAM busy.
template <bool FLAWED> __global__ void uneven_shares(const float4 *x, float4 *out, int count) {
    int both = count / (gridDim.x / 2), first = blockIdx.x / 2 * both;
    int middle = first + (FLAWED ? both / 5 * 3 : both / 2);
    int begin = blockIdx.x % 2 ? middle : first, end = blockIdx.x % 2 ? first + both : middle;
    stream(x, out, begin + threadIdx.x, end, blockDim.x); // flaw: uneven_shares
}

// A block sums the squares of a whole tensor, and the first tensor of each layer is 64 times as
// large as the others. The mended launch has a block for each chunk.
template <bool FLAWED> __global__ void tensor_norms(const float4 *x, float *out, int chunk) {
    constexpr int TENSORS = 150, LARGE = 64, CHUNKS = LARGE + TENSORS - 1; // in each layer
    int layer = blockIdx.x / (FLAWED ? TENSORS : CHUNKS);
    int place = blockIdx.x % (FLAWED ? TENSORS : CHUNKS);
    int tensor = FLAWED ? place : max(place - LARGE + 1, 0);
    int first = layer * CHUNKS + (FLAWED && place > 0 ? place + LARGE - 1 : place);
    int end = first + (FLAWED && place == 0 ? LARGE : 1);
    float sum = 0;
#pragma unroll 4
    for (int i = first * chunk + threadIdx.x; i < end * chunk; i += BLOCK) { // flaw: tensor_norms
        float4 v = x[i];                                                     // flaw: tensor_norms
        sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;                // flaw: tensor_norms
    }
    sum = sum_lanes(sum);
    if (threadIdx.x % WARP == 0)
        atomicAdd(&out[layer * TENSORS + tensor], sum);
}
