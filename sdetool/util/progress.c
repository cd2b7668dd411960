#include "util/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "protocol/clock.h"

enum {
    CALLS_PER_LOOK = 1024,
};

void
progress_show(const char *activity, uint64_t done, uint64_t total)
{
    static unsigned calls;
    static int64_t next_update;
    static bool is_showing;

    if (done >= total) {
        if (is_showing)
            fputs("\r\033[K", stderr);
        is_showing = false;
    } else if (calls++ % CALLS_PER_LOOK == 0 && monotonic_now() >= next_update) {
        if (next_update && isatty(STDERR_FILENO)) {
            fprintf(stderr, "\r%s %3.0f%%", activity, 100.0 * (double)done / (double)total);
            is_showing = true;
        }
        next_update = monotonic_now() + NANOSECONDS_PER_SECOND / 3;
    }
}
