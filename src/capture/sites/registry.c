#include "capture/sites/registry.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "capture/injection/log.h"

enum {
    LONGEST_TEXT = 512,
    RECENT_SITES = 8192
};

/* The innermost frame of a stack that is the user's, or failing that its innermost. */
typedef struct users_line {
    const ks_host_function *function;
    int line;
} users_line;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t generation = 1;
static struct known {
    ks_map callers, sites;
    KS_ARRAY(users_line) lines; /* by caller */
    struct recent_site {
        uint64_t digest;
        int64_t site;
    } recent[RECENT_SITES];
    bool has_failed;
} known;

static int64_t fail(void) {
    if (!known.has_failed)
        ks_log_warn(KS_WARNING_TIMELINE, "Some launches have no call site, as host memory ran out. "
                                         "Free some, or record less at a time.");
    known.has_failed = true;
    return KS_NONE;
}

/* Such as KS_NONE, or a number from before the rows were forgotten. */
static int64_t if_known(int64_t caller) {
    return (uint64_t)caller < known.lines.count ? caller : KS_NONE;
}

static int64_t find_caller(int64_t parent, const ks_host_function *function, int line) {
    const int64_t key[] = {parent, (intptr_t)function, line};
    int64_t caller = ks_map_get(&known.callers, key, sizeof key);
    if (caller != KS_NONE)
        return caller;
    caller = (int64_t)known.lines.count;
    if (ks_array_reserve(&known.lines, known.lines.count + 1) != KS_OK ||
        ks_map_put(&known.callers, key, sizeof key, caller) != KS_OK)
        return fail();
    bool inherits =
        !function->is_users && parent != KS_NONE && known.lines.items[parent].function->is_users;
    known.lines.items[known.lines.count++] =
        inherits ? known.lines.items[parent] : (users_line){function, line};
    ks_log_row(&ks_callers_schema, &(ks_caller){parent, function->file, line, function->name});
    return caller;
}

int64_t ks_registry_caller(int64_t parent, const ks_host_function *function, int line) {
    if (!ks_log_is_recording())
        return KS_NONE;
    pthread_mutex_lock(&lock);
    int64_t caller =
        ks_log_is_recording() ? find_caller(if_known(parent), function, line) : KS_NONE;
    pthread_mutex_unlock(&lock);
    return caller;
}

/* All that tells sites apart, with the texts end to end, so that one lookup finds a site. */
typedef struct site_key {
    int64_t caller, flops;
    const char *module, *phase;
    char texts[3 * LONGEST_TEXT];
} site_key;

static char *append(char *end, const char *text) {
    size_t length = text ? strnlen(text, LONGEST_TEXT - 1) : 0;
    if (length > 0)
        memcpy(end, text, length);
    end[length] = '\0';
    return end + length + 1;
}

static int64_t find_site(ks_position position, ks_framework_call operation) {
    site_key key;
    key.caller = position.caller;
    key.flops = operation.flops;
    key.module = position.module;
    key.phase = operation.phase;
    char *end =
        append(append(append(key.texts, operation.name), operation.shapes), operation.module);
    size_t count = known.sites.count;
    int64_t number = ks_map_number(&known.sites, &key, (size_t)(end - (char *)&key));
    if (number == KS_NONE)
        return fail();
    if (known.sites.count == count)
        return number;
    ks_site site = {position.caller,
                    NULL,
                    KS_NONE,
                    operation.name,
                    operation.module ? operation.module : position.module,
                    operation.shapes,
                    operation.phase,
                    operation.flops};
    if (position.caller != KS_NONE) {
        site.file = known.lines.items[position.caller].function->file;
        site.line = known.lines.items[position.caller].line;
    }
    ks_log_row(&ks_sites_schema, &site);
    return number;
}

int64_t ks_registry_site(ks_position position, ks_framework_call operation) {
    if (!ks_log_is_recording() ||
        (position.caller == KS_NONE && !operation.name && !operation.module))
        return KS_NONE;
    pthread_mutex_lock(&lock);
    position.caller = if_known(position.caller);
    int64_t site = ks_log_is_recording() ? find_site(position, operation) : KS_NONE;
    if (operation.digest)
        known.recent[operation.digest % RECENT_SITES] =
            (struct recent_site){operation.digest, site};
    pthread_mutex_unlock(&lock);
    return site;
}

int64_t ks_registry_recall(uint64_t digest) {
    pthread_mutex_lock(&lock);
    struct recent_site recent = known.recent[digest % RECENT_SITES];
    pthread_mutex_unlock(&lock);
    return digest && recent.digest == digest ? recent.site : KS_NONE;
}

int64_t ks_registry_generation(void) {
    return generation;
}

void ks_registry_forget(void) {
    pthread_mutex_lock(&lock);
    ks_map_clear(&known.callers);
    ks_map_clear(&known.sites);
    free(known.lines.items);
    memset(&known, 0, sizeof known);
    generation++;
    pthread_mutex_unlock(&lock);
}
