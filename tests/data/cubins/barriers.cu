// barriers.cuda12.cubin is this file's PTX, assembled for sm_90 by the ptxas of CUDA 12.4, which
// keeps the count of barriers elsewhere.

extern "C" __global__ void none() {
}

extern "C" __global__ void three() {
    asm volatile("bar.sync 2;");
}
