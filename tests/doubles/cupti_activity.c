/* CUPTI: activity records. Each takes the room of the largest, which keeps buffers simple. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum {
    FULL_BUFFER = 4096 /* records */
};

typedef struct record {
    union {
        CUpti_Activity any;
        CUpti_ActivityKernel9 kernel;
        CUpti_ActivityMemcpy5 copy;
        CUpti_ActivityMemset4 set;
    };
    int64_t finished_ns;
} record;

typedef struct queue {
    record *records;
    size_t count, capacity;
} queue;

static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static CUpti_TimestampCallbackFunc registered_clock;
static queue pending;
static size_t dropped;
static int deliveries; /* under way on some thread */

static void set_enabled(CUpti_ActivityKind kind, bool on) {
    hold("activity kind", on - enabled[kind]);
    enabled[kind] = on;
}

void activity_reset(void) {
    for (size_t kind = 0; kind < COUNT(enabled); kind++)
        set_enabled((CUpti_ActivityKind)kind, false);
    request_buffer = NULL;
    complete_buffer = NULL;
    registered_clock = NULL;
    free(pending.records);
    pending = (queue){0};
    dropped = 0;
}

static void push(queue *to, const record *item) {
    if (to->count == to->capacity) {
        to->capacity = 2 * to->capacity + 64;
        record *grown = reallocarray(to->records, to->capacity, sizeof *item);
        if (!grown)
            abort();
        to->records = grown;
    }
    to->records[to->count++] = *item;
}

static void erase_times(record *item) {
    if (item->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
        item->any.kind == CUPTI_ACTIVITY_KIND_KERNEL)
        item->kernel.start = item->kernel.end = 0;
    else /* a memset has them in the same place */
        item->copy.start = item->copy.end = 0;
}

/* CUPTI leaves out the graph's id for some nodes. This does so for all but the first. */
#define COMMON_MEMBERS(done, end_ns)                                                               \
    .kind = (done)->kind, .start = (uint64_t)(done)->start_ns, .end = (uint64_t)(end_ns),          \
    .deviceId = (uint32_t)(done)->stream->context->device,                                         \
    .contextId = (done)->stream->context->id, .streamId = stream_id((done)->stream),               \
    .correlationId = (done)->correlation, .graphId = (done)->node ? 0 : (done)->graph,             \
    .graphNodeId = (uint64_t)(done)->graph << 32 | (done)->node

static record write_record(const work *timed) {
    work lagging = *timed, *done = &lagging;
    if (done->start_ns) {
        done->start_ns -= settings.clock_lag_ns;
        done->end_ns -= settings.clock_lag_ns;
    }
    const fake_kernel *kernel = &done->kernel;
    int64_t end_ns = done->end_ns + (settings.rival_clock ? kernel->duration_ns : 0);
    uint64_t bytes = (uint64_t)done->bytes;
    if (done->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        return (record){.copy = {COMMON_MEMBERS(done, end_ns), .bytes = bytes,
                                 .copyKind = (uint8_t)done->direction,
                                 .srcKind = (uint8_t)done->source,
                                 .dstKind = (uint8_t)done->target}};
    if (done->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        return (record){.set = {COMMON_MEMBERS(done, end_ns), .bytes = bytes}};
    record item = {.kernel = {COMMON_MEMBERS(done, end_ns), .name = kernel->name,
                              .registersPerThread = (uint16_t)kernel->registers,
                              .staticSharedMemory = (int32_t)kernel->static_shared_bytes,
                              .dynamicSharedMemory = (int32_t)kernel->dynamic_shared_bytes}};
    memcpy(&item.kernel.gridX, kernel->grid, sizeof kernel->grid);
    memcpy(&item.kernel.blockX, kernel->block, sizeof kernel->block);
    memcpy(&item.kernel.clusterX, kernel->cluster, sizeof kernel->cluster);
    return item;
}

bool activity_is_enabled(CUpti_ActivityKind kind) {
    return enabled[kind];
}

void activity_observe(const work *done) {
    bool is_serial =
        done->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && enabled[CUPTI_ACTIVITY_KIND_KERNEL];
    if (!(enabled[done->kind] || is_serial) || !request_buffer ||
        strcmp(done->kernel.name, "-") == 0)
        return;
    if (settings.dropped_records > 0) {
        settings.dropped_records--;
        dropped++;
        return;
    }
    record item = write_record(done);
    item.any.kind = is_serial ? CUPTI_ACTIVITY_KIND_KERNEL : done->kind;
    item.finished_ns = done->end_ns;
    if (settings.untimed_records > 0) {
        settings.untimed_records--;
        erase_times(&item);
    }
    push(&pending, &item);
}

/* A forced flush also takes the records of unfinished work, without their times. */
static queue take_records(bool forced) {
    queue taken = {0};
    size_t kept = 0;
    int64_t now = now_ns();
    for (record *item = pending.records; item && item < pending.records + pending.count; item++) {
        if (item->finished_ns > now && !forced) {
            pending.records[kept++] = *item;
            continue;
        }
        if (item->finished_ns > now)
            erase_times(item);
        push(&taken, item);
    }
    pending.count = kept;
    return taken;
}

static void deliver(bool forced) {
    int held = lock_model();
    queue taken = take_records(forced);
    CUpti_BuffersCallbackRequestFunc request = request_buffer;
    CUpti_BuffersCallbackCompleteFunc complete = complete_buffer;
    deliveries++;
    unlock_model(&held);
    for (size_t at = 0, count; at < taken.count; at += count) {
        uint8_t *buffer = NULL;
        size_t size = 0, most_records = 0;
        request(&buffer, &size, &most_records);
        if (!buffer || size < sizeof(record))
            abort(); /* as CUPTI did before 12.9 */
        count = size / sizeof(record) < taken.count - at ? size / sizeof(record) : taken.count - at;
        memcpy(buffer, &taken.records[at], count * sizeof(record));
        complete(NULL, 0, buffer, size, count * sizeof(record));
    }
    free(taken.records);
    held = lock_model();
    deliveries--;
    unlock_model(&held);
}

static bool is_full(void) {
    LOCKED;
    return pending.count >= FULL_BUFFER && pending.records[FULL_BUFFER - 1].finished_ns <= now_ns();
}

static bool is_delivering(void) {
    LOCKED;
    return deliveries > 0;
}

void deliver_full_buffers(void) {
    if (is_full())
        deliver(false);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    int fault = count_call(__func__);
    if (!fault)
        deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    while (is_delivering())
        sched_yield();
    return fault;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **current) {
    VENDOR_CALL(fault);
    uint8_t *next = *current ? (uint8_t *)*current + sizeof(record) : buffer;
    if (fault || next >= buffer + used)
        return fault ? fault : CUPTI_ERROR_MAX_LIMIT_REACHED;
    *current = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    VENDOR_CALL(fault);
    if (!fault) {
        *count = dropped;
        dropped = 0;
    }
    return fault;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    VENDOR_CALL(fault);
    if (!fault && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && sampling_is_enabled())
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL && loads_under_way > 0)
        return CUPTI_ERROR_UNKNOWN; /* where the real one deadlocks */
    if (!fault && kind == CUPTI_ACTIVITY_KIND_MEMCPY && settings.refuses_copy_records)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (!fault)
        set_enabled(kind, true);
    return fault;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    VENDOR_CALL(fault);
    set_enabled(kind, false);
    return fault;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    VENDOR_CALL(fault);
    if (!fault) {
        request_buffer = request;
        complete_buffer = complete;
    }
    return fault;
}

/* Records stay on the wall clock whatever is registered. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    VENDOR_CALL(fault);
    if (!fault) {
        registered_clock = clock;
        settings.rival_clock = 0;
    }
    return fault;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    VENDOR_CALL(fault);
    if (!fault)
        *timestamp =
            registered_clock && !settings.rival_clock ? registered_clock() : (uint64_t)now_ns();
    return fault;
}
