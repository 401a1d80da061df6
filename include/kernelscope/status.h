/* Errors, the version, and what every other part of the API shares. */
#ifndef KERNELSCOPE_STATUS_H
#define KERNELSCOPE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KS_VERSION "0.2.0"

#ifdef __cplusplus
#define KS_API extern "C" __attribute__((visibility("default")))
#else
#define KS_API __attribute__((visibility("default")))
#endif

/* An integer or a row id that is absent. An absent real number is NaN. */
#define KS_NONE INT64_C(-1)

typedef enum ks_status {
    KS_OK = 0,
    KS_ERROR_ARGUMENT = 1,         /* the caller passed something invalid */
    KS_ERROR_STATE = 2,            /* the call came in the wrong order */
    KS_ERROR_MEMORY = 3,           /* host or device memory ran out */
    KS_ERROR_IO = 4,               /* a file could not be read or written */
    KS_ERROR_FORMAT = 5,           /* data is damaged or of an unknown kind */
    KS_ERROR_NO_DRIVER = 6,        /* no usable NVIDIA driver */
    KS_ERROR_NO_DEVICE = 7,        /* a driver, but no GPU */
    KS_ERROR_NO_CUPTI = 8,         /* CUPTI is missing or too old */
    KS_ERROR_UNKNOWN_METRIC = 9,   /* this chip has no such metric */
    KS_ERROR_PERMISSION = 10,      /* the driver withholds counters or clocks from this user */
    KS_ERROR_BUSY = 11,            /* another measurement or tool holds what is needed */
    KS_ERROR_UNSUPPORTED = 12,     /* this can't be measured correctly in this way */
    KS_ERROR_VENDOR = 13,          /* the driver, CUPTI or NVML failed */
    KS_ERROR_LOST_DATA = 14,       /* records are missing, so no number would be right */
    KS_ERROR_THERMAL = 15,         /* the temperature can't be watched */
    KS_ERROR_COOLING_TIMEOUT = 16, /* the GPU stayed hot */
    KS_ERROR_INTERRUPTED = 17,     /* a signal ended a wait; call again to go on waiting */
    KS_ERROR_NO_WORK = 18          /* what was to be measured ran nothing on the GPU */
} ks_status;

/* Launches the work to be measured, or prepares for it. Returns 0, as `cudaGetLastError()` does
 * when all is well. Anything else ends the measurement with KS_ERROR_ARGUMENT. */
typedef int ks_callback(void *context);

/* The message of this thread's latest failure. It stays valid until the thread's next failure. */
KS_API const char *ks_last_error(void);

/* The version of the loaded library, which may be newer than KS_VERSION. */
KS_API const char *ks_version(void);

/* Frees a string that the library returned through a `char **`. */
KS_API void ks_string_free(char *text);

/* Adds a folder in which to look for CUPTI, ahead of the CUDA toolkit's. A CUPTI that is already
 * in the process is always preferred, as two copies break each other. */
KS_API ks_status ks_add_cupti_folder(const char *folder);

#endif
