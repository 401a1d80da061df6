/* Serves NVTX's calls. Each library that uses NVTX has a copy of it, and each copy asks here for
 * its functions, which may be before CUDA starts. Those that are left out do nothing. */
#include "capture/injection/nvtx_tool.h"

#include <pthread.h>
#include <string.h>
#include <wchar.h>

#include "base/error.h"
#include "base/map.h"
#include "capture/injection/nvtx_copies.h"
#include "capture/injection/payloads.h"
#include "capture/injection/ranges.h"

/* The nvtxPayloadType_t of an event whose payload is an array of ks_payload. */
static const uint32_t EXTENDED_PAYLOAD = 0xdfbd0009;

enum {
    WIDE_NAME_SIZE = 512
};

typedef struct narrowed {
    char text[WIDE_NAME_SIZE];
} narrowed;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ks_map handles;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* The handle of a domain or of a registered string is its text, which lasts for good. */
static void *handle_of(const char *text) {
    take_lock();
    const char *copy = ks_map_intern(&handles, text ? text : "");
    release_lock();
    return (void *)copy;
}

static uint32_t unit_at(ks_code_units text, size_t position) {
    uint32_t unit = 0;
    if (text.start && position < text.length)
        memcpy(&unit, (const char *)text.start + position * text.width, text.width);
    return unit;
}

/* To UTF-8, whatever the program's locale is. */
static const char *to_utf8(ks_code_units text, narrowed *room) {
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    char *next = room->text, *last = room->text + sizeof room->text - 1;
    for (size_t at = 0; unit_at(text, at); at++) {
        uint32_t code = unit_at(text, at) <= 0x10ffff ? unit_at(text, at) : 0xfffd;
        if (code >> 10 == 0xd800 >> 10 && unit_at(text, at + 1) >> 10 == 0xdc00 >> 10)
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(text, ++at) & 0x3ff));
        int trailing = text.width == 1 ? 0 : (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
        if (trailing >= last - next)
            break;
        *next++ = (char)(leads[trailing] | code >> 6 * trailing);
        while (trailing-- > 0)
            *next++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
    }
    *next = '\0';
    return room->text;
}

static const char *narrow(const wchar_t *wide, narrowed *room) {
    return to_utf8((ks_code_units){wide, sizeof *wide, SIZE_MAX}, room);
}

static ks_code_units message_of(const nvtxEventAttributes_t *event) {
    switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return (ks_code_units){event->message.ascii, 1, SIZE_MAX};
    case NVTX_MESSAGE_TYPE_UNICODE:
        return (ks_code_units){event->message.unicode, sizeof(wchar_t), SIZE_MAX};
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (ks_code_units){event->message.registered, 1, SIZE_MAX};
    default:
        return (ks_code_units){0};
    }
}

static const char *name_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event,
                           narrowed *room) {
    if (!event)
        return "";
    ks_code_units name = message_of(event);
    if ((uint32_t)event->payloadType == EXTENDED_PAYLOAD && event->reserved0 > 0) {
        const ks_payload *payloads;
        memcpy(&payloads, &event->payload.ullValue, sizeof(void *));
        ks_payloads_find_name(domain, payloads, (size_t)event->reserved0, &name);
    }
    bool is_plain = name.start && name.width == 1 && name.length == SIZE_MAX;
    return is_plain ? name.start : to_utf8(name, room);
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    narrowed room;
    return ks_ranges_push((const char *)domain, name_of(domain, event, &room));
}

static int push_event(const nvtxEventAttributes_t *event) {
    return push_in(NULL, event);
}

static int push_text(const char *name) {
    return ks_ranges_push(NULL, name ? name : "");
}

static int push_wide(const wchar_t *name) {
    narrowed room;
    return push_text(narrow(name, &room));
}

static int pop_in(nvtxDomainHandle_t domain) {
    return ks_ranges_pop((const char *)domain);
}

static int pop(void) {
    return pop_in(NULL);
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    narrowed room;
    return ks_ranges_start((const char *)domain, name_of(domain, event, &room));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event) {
    return start_in(NULL, event);
}

static nvtxRangeId_t start_text(const char *name) {
    return ks_ranges_start(NULL, name ? name : "");
}

static nvtxRangeId_t start_wide(const wchar_t *name) {
    narrowed room;
    return start_text(narrow(name, &room));
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    ks_ranges_end(id);
}

static nvtxDomainHandle_t create_domain(const char *name) {
    return handle_of(name);
}

static nvtxDomainHandle_t create_wide_domain(const wchar_t *name) {
    narrowed room;
    return handle_of(narrow(name, &room));
}

static nvtxStringHandle_t register_text(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return handle_of(text);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *text) {
    narrowed room;
    return register_text(domain, narrow(text, &room));
}

#define SERVE(module, call, function)                                                              \
    { NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##call, (NvtxFunctionPointer)(function) }

static const struct service {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} services[] = {
    SERVE(CORE, RangePushEx, push_event),
    SERVE(CORE, RangePushA, push_text),
    SERVE(CORE, RangePushW, push_wide),
    SERVE(CORE, RangePop, pop),
    SERVE(CORE, RangeStartEx, start_event),
    SERVE(CORE, RangeStartA, start_text),
    SERVE(CORE, RangeStartW, start_wide),
    SERVE(CORE, RangeEnd, ks_ranges_end),
    SERVE(CORE2, DomainRangePushEx, push_in),
    SERVE(CORE2, DomainRangePop, pop_in),
    SERVE(CORE2, DomainRangeStartEx, start_in),
    SERVE(CORE2, DomainRangeEnd, end_in),
    SERVE(CORE2, DomainCreateA, create_domain),
    SERVE(CORE2, DomainCreateW, create_wide_domain),
    SERVE(CORE2, DomainRegisterStringA, register_text),
    SERVE(CORE2, DomainRegisterStringW, register_wide),
};

static void watch_for_forks(void) {
    pthread_atfork(take_lock, release_lock, release_lock);
}

/* NULL if the copy is too old to have that call. */
static NvtxFunctionPointer *slot_of(const NvtxExportTableCallbacks *calls,
                                    const struct service *service) {
    NvtxFunctionTable slots;
    unsigned size;
    return calls->GetModuleFunctionTable(service->module, &slots, &size) && service->id < size
               ? slots[service->id]
               : NULL;
}

KS_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    const NvtxExportTableCallbacks *calls = get_table ? get_table(NVTX_ETID_CALLBACKS) : NULL;
    for (size_t at = 0; calls && at < KS_COUNT(services); at++) {
        NvtxFunctionPointer *slot = slot_of(calls, &services[at]);
        if (slot)
            *slot = services[at].function;
    }
    return calls != NULL;
}

/* Domains stay unserved, as the copy has already given the program empty handles for them. */
static void join_late(const NvtxExportTableCallbacks *calls) {
    for (size_t at = 0; at < KS_COUNT(services); at++) {
        NvtxFunctionPointer *slot = slot_of(calls, &services[at]);
        if (slot && !*slot && services[at].module == NVTX_CB_MODULE_CORE)
            *slot = services[at].function;
    }
}

void ks_nvtx_tool_join_pytorch(void) {
    ks_nvtx_visit_started_copies("libtorch", join_late);
}

static const char *name_in(const char *domain, const ks_payload *payloads, size_t count,
                           narrowed *room) {
    ks_code_units name = {0};
    ks_payloads_find_name(domain, payloads, count, &name);
    return to_utf8(name, room);
}

static int push_payloads(const char *domain, const ks_payload *payloads, size_t count) {
    narrowed room;
    return ks_ranges_push(domain, name_in(domain, payloads, count, &room));
}

static int pop_payloads(const char *domain, const ks_payload *payloads, size_t count) {
    (void)payloads, (void)count;
    return ks_ranges_pop(domain);
}

static nvtxRangeId_t start_payloads(const char *domain, const ks_payload *payloads, size_t count) {
    narrowed room;
    return ks_ranges_start(domain, name_in(domain, payloads, count, &room));
}

static void end_payloads(const char *domain, nvtxRangeId_t id, const ks_payload *payloads,
                         size_t count) {
    (void)domain, (void)payloads, (void)count;
    ks_ranges_end(id);
}

static uint8_t is_enabled(const char *domain) {
    (void)domain;
    return true;
}

/* The start of an nvtxExtModuleInfo_t, which CUDA 12.6 lacks. */
typedef struct extension {
    uint16_t nvtx_version, size, module, compatibility;
    size_t segment_count;
    struct {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
} extension;

/* The other extensions, for memory and counters, have no ranges. */
KS_API int InitializeInjectionNvtxExtension(void *module_info) {
    enum {
        PAYLOAD_MODULE = 2,
        OLDEST_VERSION = 0x0103,
        NEWEST_VERSION = 0x0104
    };
    const intptr_t slots[] = {[0] = (intptr_t)ks_payloads_add_schema,
                              [1] = (intptr_t)ks_payloads_add_enum,
                              [3] = (intptr_t)push_payloads,
                              [4] = (intptr_t)pop_payloads,
                              [5] = (intptr_t)start_payloads,
                              [6] = (intptr_t)end_payloads,
                              [7] = (intptr_t)is_enabled};
    const extension *asking = module_info;
    if (!asking || asking->module != PAYLOAD_MODULE || asking->segment_count == 0 ||
        asking->compatibility < OLDEST_VERSION || asking->compatibility > NEWEST_VERSION)
        return true;
    for (size_t at = 0; at < KS_COUNT(slots) && at < asking->segments->slot_count; at++)
        if (slots[at])
            asking->segments->slots[at] = slots[at];
    return true;
}
