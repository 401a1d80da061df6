// The kernel that hotspots.c and hotspots.py look inside. Each particle sums forces from the rest.
__device__ float distance(float2 a, float2 b) {
    return sqrtf((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)) + 0.01f;
}

__device__ float attraction(const float2 *points, int count, float2 own) {
    float sum = 0;
    for (int other = 0; other < count; other++)
        sum += 1 / distance(own, points[other]);
    return sum;
}

// Neighbouring threads read far apart, which the counters point out.
__device__ float repulsion(const float2 *points, int count, float2 own) {
    float sum = 0;
    for (int step = 0; step < count; step += 8) {
        float2 other = points[(threadIdx.x * 64 + step) % count];
        sum += expf(-distance(own, other));
    }
    return sum;
}

extern "C" __global__ void forces(const float2 *points, float *force, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    force[at] = attraction(points, count, points[at]) - repulsion(points, count, points[at]);
}

#ifndef __CUDACC_RTC__
const int particles = 8192, threads = 128;
__device__ float2 all_points[particles];
__device__ float all_forces[particles];

__global__ void scatter() {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    all_points[at] = make_float2(at % threads * 0.01f, at / threads * 0.01f);
}

extern "C" int reset_points(void *) {
    scatter<<<particles / threads, threads>>>();
    return cudaGetLastError();
}

extern "C" int launch_forces(void *) {
    void *points, *force;
    cudaGetSymbolAddress(&points, all_points);
    cudaGetSymbolAddress(&force, all_forces);
    forces<<<particles / threads, threads>>>((float2 *)points, (float *)force, particles);
    return cudaGetLastError();
}
#endif
