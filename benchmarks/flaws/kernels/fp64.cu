#include "common.cuh"

// A constant without its `f` converts to double and back in every step.
template <bool FLAWED> __global__ void oscillator(const float *x, float *out, int steps) {
    float position = x[thread_index()], speed = 0;
#pragma unroll 8
    for (int step = 0; step < steps; step++) {
        if (FLAWED)
            speed += float(-0.01 * position); // flaw: oscillator
        else
            speed += -0.01f * position;
        position += 0.01f * speed;
    }
    out[thread_index()] = position;
}

// The same slip, once for each value, while DRAM sets the pace.
template <bool FLAWED> __global__ void tenths(const Pack<float, 4> *x, Pack<float, 4> *out) {
    Pack<float, 4> values = x[thread_index()];
    for (float &value : values.at)
        value = FLAWED ? float(value * 0.1) : value * 0.1f; // flaw: tenths
    out[thread_index()] = values;
}

// The exponential is the one for doubles.
template <bool FLAWED> __global__ void gaussians(const float *x, float *out, int steps) {
    float distance = x[thread_index()], sum = 0;
    for (int step = 0; step < steps; step++) {
        float power = -distance * distance;
        sum += FLAWED ? float(exp(double(power))) : expf(power); // flaw: gaussians
        distance -= 0.004f;
    }
    out[thread_index()] = sum;
}

#include <type_traits>

// The forces on a probe are summed in doubles, though the bodies and the result are floats.
template <bool FLAWED>
__global__ void summed_pulls(const float4 *bodies, const float4 *probes, float4 *out, int count) {
    using Sum = std::conditional_t<FLAWED, double, float>;
    __shared__ float4 tile[BLOCK];
    float4 probe = probes[thread_index()];
    Sum ax = 0, ay = 0, az = 0;
    for (int first = 0; first < count; first += BLOCK) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int k = 0; k < BLOCK; k++) {
            float4 body = tile[k];
            float dx = body.x - probe.x, dy = body.y - probe.y, dz = body.z - probe.z;
            float inverse = rsqrtf(0.01f + dx * dx + dy * dy + dz * dz);
            float pull = body.w * inverse * inverse * inverse;
            ax += pull * dx; // flaw: summed_pulls
            ay += pull * dy; // flaw: summed_pulls
            az += pull * dz; // flaw: summed_pulls
        }
        __syncthreads();
    }
    out[thread_index()] = {float(ax), float(ay), float(az), probe.w};
}
