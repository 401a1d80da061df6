// A small CUDA program for the hard cases, as a library. It needs no framework, so a process that
// uses it starts quickly. Every function gives a cudaError_t.
#include <cooperative_groups.h>
#include <cuda_runtime.h>

typedef unsigned long long ticks;

constexpr ticks PATIENCE_NS = 1'000'000'000;
constexpr size_t WORDS = 1 << 19;

__device__ int4 words[WORDS]; // 8 MiB, which fits in L2
__device__ unsigned arrivals, missed_meetings, laps;

__device__ ticks now() {
    ticks time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__device__ void wait_for(ticks ns) {
    for (ticks start = now(); now() - start < ns;)
        ;
}

extern "C" {

__global__ void spin(ticks ns) {
    wait_for(ns);
}

// A chain of dependent steps, so its time is proportional to their number.
__global__ void chain(int steps, float x) {
#pragma unroll 1
    for (int step = 0; step < steps; step++)
        x = fmaf(x, 0.999f, 0.001f);
    if (x < 0)
        words[0].x = 1;
}

// Each load waits for the last, so a cold cache shows plainly.
__global__ void walk() {
    int at = 0;
    for (int step = 0; step < 200; step++)
        at += 1024 + __ldcg(&words[at].x);
    if (at < 0)
        words[0].x = at;
}

// Ends only when a second launch is running too, or when its patience does.
__global__ void meet() {
    unsigned both = (atomicAdd(&arrivals, 1) | 1) + 1;
    for (ticks start = now(); atomicAdd(&arrivals, 0) < both;) {
        if (now() - start > PATIENCE_NS) {
            atomicAdd(&missed_meetings, 1);
            return;
        }
    }
}

__global__ void whole_grid(ticks ns) {
    wait_for(ns);
    cooperative_groups::this_grid().sync();
}

__global__ void clustered(ticks ns) {
    wait_for(ns);
#if __CUDA_ARCH__ >= 900
    cooperative_groups::this_cluster().sync();
#endif
}

__global__ void lap(cudaGraphConditionalHandle handle, unsigned count, ticks ns) {
    wait_for(ns);
    cudaGraphSetConditional(handle, ++laps % count != 0);
}

__global__ void stray_write(int *nowhere) {
    *nowhere = 1;
}

#if CUDART_VERSION >= 13000
#define NO_EDGES nullptr,
#else
#define NO_EDGES
#endif

// 0 is the default stream. The others run beside it and each other.
static cudaStream_t stream_at(int position) {
    static cudaStream_t streams[4];
    if (position && !streams[position])
        cudaStreamCreateWithFlags(&streams[position], cudaStreamNonBlocking);
    return streams[position];
}

int launch_spin(ticks ns, int blocks, int stream) {
    spin<<<blocks, 1, 0, stream_at(stream)>>>(ns);
    return cudaGetLastError();
}

int launch_spins(ticks ns, int count) {
    while (count--)
        spin<<<1, 1>>>(ns);
    return cudaGetLastError();
}

int launch_chain(int steps) {
    chain<<<1, 32>>>(steps, 1);
    return cudaGetLastError();
}

int launch_walk(int stream) {
    walk<<<1, 1, 0, stream_at(stream)>>>();
    return cudaGetLastError();
}

int launch_meeting() {
    cudaStream_t first = stream_at(1), second = stream_at(2);
    meet<<<1, 1, 0, first>>>();
    meet<<<1, 1, 0, second>>>();
    return cudaGetLastError();
}

int count_missed_meetings(unsigned *count) {
    cudaDeviceSynchronize();
    return cudaMemcpyFromSymbol(count, missed_meetings, sizeof *count);
}

int launch_cooperative(ticks ns, int blocks) {
    void *arguments[] = {&ns};
    return cudaLaunchCooperativeKernel(whole_grid, blocks, 32, arguments);
}

int launch_clusters(ticks ns, int blocks, int cluster) {
    cudaLaunchAttribute shape = {cudaLaunchAttributeClusterDimension};
    shape.val.clusterDim = {unsigned(cluster), 1, 1};
    cudaLaunchConfig_t config = {dim3(blocks), dim3(32), 0, nullptr, &shape, 1};
    return cudaLaunchKernelEx(&config, clustered, ns);
}

int launch_fault() {
    stray_write<<<1, 1>>>(nullptr);
    return cudaGetLastError();
}

int set_words(size_t bytes, int stream) {
    void *address;
    cudaGetSymbolAddress(&address, words);
    return cudaMemsetAsync(address, 0, bytes, stream_at(stream));
}

int copy_words(size_t bytes, int stream) {
    char *address;
    cudaGetSymbolAddress((void **)&address, words);
    return cudaMemcpyAsync(address, address + bytes, bytes, cudaMemcpyDefault, stream_at(stream));
}

int begin_capture(int stream) {
    return cudaStreamBeginCapture(stream_at(stream), cudaStreamCaptureModeGlobal);
}

int end_capture(int stream, cudaGraphExec_t *executable) {
    cudaGraph_t graph;
    cudaError_t error = cudaStreamEndCapture(stream_at(stream), &graph);
    return error ? error : cudaGraphInstantiate(executable, graph);
}

// Adds a loop of `count` laps to the capture on stream 1.
int capture_loop(unsigned count, ticks ns) {
    cudaStream_t stream = stream_at(1), body = stream_at(2);
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    const cudaGraphNode_t *last;
    size_t last_count;
    cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, NO_EDGES & last_count);
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                     cudaGraphCondAssignDefault);
    cudaGraphNode_t node;
    cudaGraphAddNode(&node, graph, last, NO_EDGES last_count, &loop);
    cudaStreamUpdateCaptureDependencies(stream, &node, NO_EDGES 1,
                                        cudaStreamSetCaptureDependencies);
    cudaStreamBeginCaptureToGraph(body, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                  cudaStreamCaptureModeRelaxed);
    lap<<<1, 1, 0, body>>>(loop.conditional.handle, count, ns);
    cudaStreamEndCapture(body, nullptr);
    return cudaGetLastError();
}

// Adds nodes that leave no records to the capture on stream 1.
int capture_silent_nodes() {
    cudaEvent_t event;
    void *block;
    cudaEventCreate(&event);
    cudaEventRecordWithFlags(event, stream_at(1), cudaEventRecordExternal);
    cudaMallocAsync(&block, 4096, stream_at(1));
    cudaLaunchHostFunc(
        stream_at(1), [](void *) {}, nullptr);
    cudaFreeAsync(block, stream_at(1));
    return cudaGetLastError();
}

int launch_graph(cudaGraphExec_t executable, int stream) {
    return cudaGraphLaunch(executable, stream_at(stream));
}

int synchronize() {
    return cudaDeviceSynchronize();
}

int count_free_bytes(size_t *bytes) {
    size_t total;
    return cudaMemGetInfo(bytes, &total);
}

int allocate(size_t bytes, void **block) {
    cudaError_t error = cudaMalloc(block, bytes);
    cudaGetLastError(); // or the next launch would report this
    return error;
}

int release(void *block) {
    return cudaFree(block);
}
}
