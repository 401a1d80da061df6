// Kernels that make as many loads as some state says, and then advance that state. So a counter
// shows which state each pass of a replay began with.

__device__ int in_a_variable;
__constant__ int in_a_constant;

__device__ void load(int count, const int *address) {
    for (int at = 0; at < count; at++)
        asm volatile("{ .reg .b32 value; ld.volatile.global.b32 value, [%0]; }" ::"l"(address));
}

extern "C" __global__ void advance(int *state) {
    load((*state)++, state);
}

extern "C" __global__ void advance_indirectly(int *const *holder) {
    int *state = *holder;
    load((*state)++, state);
}

extern "C" __global__ void advance_variable(const int *address) {
    load(in_a_variable++, address);
}

extern "C" __global__ void follow_constant(const int *address) {
    load(in_a_constant, address);
}

extern "C" __global__ void advance_through_the_heap(int *state) {
    volatile int *copy = (int *)malloc(sizeof *copy);
    *copy = *state;
    load(*copy, state);
    *state = *copy + 1;
    free((void *)copy);
}
