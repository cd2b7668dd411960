/* A result code with the text of its cause, which is passed up to the public function that reports
 * it. */
#pragma once

#include <sde_lib.h>

struct sdei_status {
    int code;
    const char *cause;
};

#define SDEI_OK ((struct sdei_status){SDE_OK, NULL})
#define SDEI_INVALID(cause) ((struct sdei_status){SDE_EINVAL, cause})
#define SDEI_NO_MEMORY ((struct sdei_status){SDE_ENOMEM, "out of memory"})

/* These write one line to stderr, the second only with PAPI_VERBOSE set. `event` may be NULL.
 * Signal-safe. */
void sdei_say(const char *function, const char *event, const char *cause);
void sdei_log(const char *function, const char *event, const char *cause);

/* Logs the status if it is a failure, and returns its code. */
static inline int
sdei_report(const char *function, const char *event, struct sdei_status status)
{
    if (status.code != SDE_OK)
        sdei_log(function, event, status.cause);
    return status.code;
}
