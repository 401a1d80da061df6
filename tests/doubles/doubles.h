/* Controls the stand-ins for the driver, CUPTI and NVML, and plays the program that is measured.
 * They imitate an H100 well enough to test our logic, and prove nothing about a real one. */
#ifndef DOUBLES_H
#define DOUBLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Back to one idle, healthy GPU with no context, no faults and no history. */
void fake_reset(void);

/* Each setting with its value after a reset. A new process first takes those in the environment,
 * as in FAKE_SETTINGS="devices=4 margin=5". CUDA_VISIBLE_DEVICES chooses among several GPUs. */
#define FAKE_SETTINGS(X)                                                                           \
    X(devices, 1)                                                                                  \
    X(odd_device, -1) /* a GPU with another name */                                                \
    X(compute_major, 9)                                                                            \
    X(driver_version, 13000)                                                                       \
    X(cupti_version, 130001) /* 24, 26 and 28 are 12.6, 12.8 and 12.9, each with its ways */       \
    X(limited_support, 0)    /* CUPTI says that only some metrics work */                          \
    X(counter_error_pct, 0)  /* what every counter is off by */                                    \
    X(free_bytes, INT64_C(80) << 30)                                                               \
    X(pm_buffer_samples, 18000) /* more overflow the buffer; with 0 the GPU can't sample */        \
    X(pm_whole_pct, 12)         /* the part of an interval in which no sample is incomplete */     \
    X(mps, 0)                                                                                      \
    X(mig, 0)                                                                                      \
    X(memory, 0)    /* the device memory that kernels add to and checkpoints save */               \
    X(memory_id, 1) /* changes when that is freed and allocated anew */                            \
    X(memory_is_pinned, 0)                                                                         \
    X(memory_is_managed, 0)                                                                        \
    X(allocated_bytes, 0) /* what fake_allocate asks for */                                        \
    X(has_sessions, 1)    /* CUPTI's older way to count, which can leave kernels out */            \
    X(dropped_records, 0) /* how many of the next records CUPTI loses */                           \
    X(untimed_records, 0) /* how many of the next records have zero timestamps */                  \
    X(refuses_copy_records, 0)                                                                     \
    X(graph, 1)          /* the id of the newest graph, which is the one that is launched */       \
    X(rival, 0)          /* another profiler holds the subscription, until cuptiFinalize */        \
    X(rival_is_named, 0) /* and gave CUPTI its name */                                             \
    X(clock_lag_ns, 0)   /* of the times in records and samples */                                 \
    X(rival_clock, 0)    /* and has left a clock behind that doubles every duration */             \
    X(nvml_device, 0)    /* the GPU that the rest describe; others stay healthy */                 \
    X(margin, 50)        /* degrees below the limit */                                             \
    X(cooling, 0)        /* added to the margin after each reading of it */                        \
    X(sm_mhz, 1980)                                                                                \
    X(application_mhz, 1980)                                                                       \
    X(locked_mhz, 0)                                                                               \
    X(clock_events, 0) /* nvmlClocksEventReason bits */                                            \
    X(processes, 1)

void fake_set(const char *setting, int64_t value);
int64_t fake_get(const char *setting);

/* The program's side. Without a current context, these take device 0's, as the runtime does. */

typedef enum fake_api {
    FAKE_LAUNCH,
    FAKE_LAUNCH_EX, /* also used for any kernel with clusters */
    FAKE_LAUNCH_COOPERATIVE
} fake_api;

typedef struct fake_kernel {
    const char *name;     /* mangled or plain */
    int64_t duration_ns;  /* 1000 if 0. Waiting for a kernel really takes this long */
    const char *counters; /* "name=value name=value"; any other counter reads as the duration. The
                             value "memory" is that setting, as the kernel found it */
    unsigned grid[3], block[3]; /* 1 if 0 */
    unsigned cluster[3];
    unsigned registers, static_shared_bytes, dynamic_shared_bytes;
    int stream; /* 0 is the default stream, and 1 to 7 run beside it */
    fake_api api;
    int call_ms; /* how long the driver takes between its first callback and queuing the kernel */
    int adds;    /* to the setting `memory` */
    bool faults; /* the context is broken from then on */
} fake_kernel;

/* Each gives the driver's CUresult. */
int fake_launch(const fake_kernel *kernel);
/* A node named "-" leaves no record, as an event or a conditional does. */
int fake_launch_graph(const fake_kernel *nodes, size_t count, int stream);
/* Makes and instantiates the node that later graphs have at that position. */
void fake_add_graph_node(uint32_t position);
int fake_copy(int64_t bytes, int64_t duration_ns, int stream);
int fake_memset(int64_t bytes, int64_t duration_ns, int stream);
int fake_synchronize(void);
int fake_wait_for_host(void); /* makes a stream wait for the program */

/* These take the host's time, as the driver's do. A copy between the host and the device returns at
 * once if the host's memory is pinned, and otherwise when it is done. */
int fake_host_copy(int64_t bytes, int64_t duration_ns, bool to_device, bool is_pageable);
int fake_allocate(int64_t duration_ns);
int fake_free(void);
int fake_load_module(int64_t duration_ns);

int fake_push_range(const char *text);
int fake_pop_range(void);
int fake_push_range_in(const char *domain, const char *text);
int fake_pop_range_in(const char *domain);

void fake_profiler_start(void);
void fake_profiler_stop(void);

/* These change the calling thread's current context. */
void fake_use_device(int device);
void fake_create_context(int device);
void fake_destroy_context(void);

void fake_begin_capture(int stream);
/* Gives the number of captured launches, or -1 if a forbidden call broke the capture. */
int fake_end_capture(int stream);

/* Faults. Functions go by their names without _v2 or _v3. A call that releases something does so
 * even as it fails, so that whatever leaks is the caller's fault. */

/* Every call of `function` returns `error` from now on; 0 ends that. */
void fake_fail(const char *function, int error);
void fake_delay(const char *function, int milliseconds);

/* The nth vendor call from now fails, counting from 1; 0 turns that off. NVML's calls count only
 * on this thread, as the others come by the clock. */
void fake_fail_nth_call(long nth);
/* The function that failed that way, or NULL. */
const char *fake_failed_call(void);

/* What happened. Texts stay valid until the next call here. */

long fake_calls(const char *function);

/* What is still held, such as "device buffer: 1, subscription: 1"; "" if nothing. */
const char *fake_leaks(void);

/* The first few thousand events, separated by spaces: the name of each kernel that ran, and copy,
 * memset, save, restore, finalize, lock and unlock. */
const char *fake_history(void);
/* Also writes each event to a file as it happens, for tests of a process that dies. */
void fake_echo_history(int file);

#endif
