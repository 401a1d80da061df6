// Launches with awkward shapes, register counts, shared memory, barriers and clusters.

namespace {

__device__ float scratch[1024];

// Keeps `Live` values in registers at once.
template <int Live> __global__ void registers(float *data, int steps) {
    float values[Live];
#pragma unroll
    for (int at = 0; at < Live; at++)
        values[at] = data[at];
#pragma unroll 1
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int at = 0; at < Live; at++)
            values[at] = fmaf(values[at], values[(at + 1) % Live], 1.0f);
#pragma unroll
    for (int at = 0; at < Live; at++)
        data[at] = values[at];
}

template <int Floats> __global__ void fixed_shared(float *data, int steps) {
    __shared__ float tile[Floats];
    tile[threadIdx.x % Floats] = data[0];
    __syncthreads();
    data[1] = tile[steps];
}

template <int Last> __global__ void barriers(float *data, int steps) {
    asm volatile("bar.sync %0;" ::"n"(Last));
    data[0] = steps;
}

// Its registers allow fewer blocks than its barriers do, so only its cubin tells of those.
__global__ void hidden_barriers(float *data, int steps) {
    float values[150];
#pragma unroll
    for (int at = 0; at < 150; at++)
        values[at] = data[at];
    asm volatile("bar.sync 2;" ::: "memory");
#pragma unroll
    for (int at = 0; at < 150; at++)
        data[at] = values[149 - at] * steps;
}

__global__ void deep_stack(float *data, int steps) {
    float spilled[600];
    for (int at = 0; at < 600; at++)
        spilled[at * steps % 600] = data[at];
    data[0] = spilled[steps];
}

__global__ void prefers_l1(float *data, int steps) {
    data[0] = steps;
}

struct shape {
    void (*kernel)(float *, int);
    dim3 grid, block;
    int dynamic_shared = 0;
    int carve_out = cudaSharedmemCarveoutDefault;
    dim3 cluster = {0, 0, 0};
    cudaClusterSchedulingPolicy policy = cudaClusterSchedulingPolicyDefault;
};

const shape shapes[] = {
    {registers<1>, 1, 1},
    {registers<1>, {7, 3, 2}, {5, 7, 3}},
    {registers<1>, 1000, 1024},
    {registers<1>, 300, 256, 1},
    {registers<1>, 300, 96, 5000},
    {registers<1>, 300, 512, 60000},
    {registers<1>, 300, 128, 0, 50},
    {registers<1>, 300, 128, 20000, 0},
    {registers<1>, 300, 128, 3000, 100},
    {registers<30>, 500, 160},
    {registers<70>, 500, 288, 777},
    {registers<150>, 77, 64},
    {registers<230>, 200, 256, 40000},
    {fixed_shared<3>, 133, 33},
    {fixed_shared<2501>, {20, 20}, {16, 12}, 1234},
    {barriers<0>, 64, 64},
    {barriers<2>, 64, 32},
    {barriers<14>, 64, 128},
    {hidden_barriers, 64, 128},
    {registers<1>, 264, 128, 0, -1, {1, 1, 1}},
    {registers<1>, 264, 128, 0, -1, {2, 1, 1}},
    {registers<70>, {8, 6}, 256, 30000, -1, {2, 3, 1}},
    {fixed_shared<2501>,
     {8, 4, 4},
     512,
     0,
     -1,
     {2, 2, 2},
     cudaClusterSchedulingPolicyLoadBalancing},
    {prefers_l1, 300, 64, 9000},
    {registers<1>, 300, 128, 0, 0},
    {registers<1>, 300, 672, 19464, 75},
    {deep_stack, 10, 100},
};

} // namespace

extern "C" int shape_count() {
    return sizeof shapes / sizeof *shapes;
}

// Gives CUDA's error code.
extern "C" int launch_shape(int index) {
    float *data;
    cudaGetSymbolAddress(reinterpret_cast<void **>(&data), scratch);
    const shape &chosen = shapes[index];
    cudaFuncSetAttribute(chosen.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         chosen.dynamic_shared);
    cudaFuncSetAttribute(chosen.kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                         chosen.carve_out);
    cudaFuncSetCacheConfig(prefers_l1, cudaFuncCachePreferL1);
    cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeClusterDimension},
                                         {cudaLaunchAttributeClusterSchedulingPolicyPreference}};
    attributes[0].val.clusterDim = {chosen.cluster.x, chosen.cluster.y, chosen.cluster.z};
    attributes[1].val.clusterSchedulingPolicyPreference = chosen.policy;
    cudaLaunchConfig_t config = {chosen.grid, chosen.block, size_t(chosen.dynamic_shared)};
    config.attrs = attributes;
    config.numAttrs = chosen.cluster.x ? 2 : 0;
    return cudaLaunchKernelEx(&config, chosen.kernel, data, 1);
}
