/* Gives each distinct frame and site one row of the log. Any thread may call these. They give
 * KS_NONE if no log is open, or with a warning if memory has run out. */
#ifndef KS_CAPTURE_SITES_REGISTRY_H
#define KS_CAPTURE_SITES_REGISTRY_H

#include <stdbool.h>
#include <stdint.h>

/* A function of the program. It lasts for good, and so do its texts. */
typedef struct ks_host_function {
    const char *file, *name;
    bool is_users;
} ks_host_function;

/* Where a thread is in its Python code. `module` lasts for good, and may be NULL. */
typedef struct ks_position {
    int64_t caller;
    const char *module;
} ks_position;

/* What a framework calls the work under way. Any of these may be NULL. */
typedef struct ks_framework_call {
    const char *name, *shapes, *phase;
    const char *module; /* instead of the position's */
    int64_t flops;
    uint64_t digest; /* if not 0, what ks_registry_recall is to know the site by */
} ks_framework_call;

int64_t ks_registry_caller(int64_t parent, const ks_host_function *function, int line);
int64_t ks_registry_site(ks_position position, ks_framework_call operation);

/* A recent site, or KS_NONE. Steps repeat, and this spares them writing and comparing its texts. */
int64_t ks_registry_recall(uint64_t digest);

/* Never 0. It changes when the rows are forgotten, and numbers that were kept are then void. */
int64_t ks_registry_generation(void);
void ks_registry_forget(void);

#endif
