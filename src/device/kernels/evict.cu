enum {
    WORDS_PER_SECTOR = 8,
    SECTORS_PER_LINE = 4,
    PATIENCE_CYCLES = 200000
};

// Gives up after a while, since other work may keep some blocks off the GPU until these have ended.
__device__ void wait_for_the_other_blocks() {
    static __device__ unsigned long long arrivals;
    if (threadIdx.x == 0) {
        const unsigned long long all = (atomicAdd(&arrivals, 1) / gridDim.x + 1) * gridDim.x;
        const volatile unsigned long long &so_far = arrivals;
        for (long long start = clock64(); so_far < all && clock64() - start < PATIENCE_CYCLES;)
            __nanosleep(500);
    }
    __syncthreads();
}

// Reads a word from every 32-byte sector of a buffer, so that L2 ends up holding only clean lines
// of it. A memset would leave dirty lines, and the measured kernel would pay to write them back.
// With `discards`, those lines are then dropped, on the chips that can do that.
extern "C" __global__ void kernelscope_evict(unsigned *buffer, size_t sectors, bool discards) {
    const size_t first = blockIdx.x * blockDim.x + threadIdx.x;
    const size_t stride = (size_t)gridDim.x * blockDim.x;
    unsigned sum = 0;
#pragma unroll 4
    for (size_t at = first; at < sectors; at += stride)
        sum += buffer[at * WORDS_PER_SECTOR];
    // Gives the loads a use. It all but never happens, and would dirty a single line.
    if (sum == 0x5eed5eed)
        *buffer = 0;
#if __CUDA_ARCH__ >= 800
    if (!discards)
        return;
    // Room that is made too early would be filled in place of the program's lines.
    __syncthreads();
    wait_for_the_other_blocks();
    for (size_t line = first; line < sectors / SECTORS_PER_LINE; line += stride)
        asm volatile("discard.global.L2 [%0], 128;" ::"l"(buffer + line * SECTORS_PER_LINE *
                                                                       WORDS_PER_SECTOR)
                     : "memory");
#endif
}
