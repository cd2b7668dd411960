/* What `sdetool top` shows: a row for each event, for each in each process, and for each in each
 * thread, with its recent past. */
#pragma once

#include "model/threads.h"

enum {
    ROW_HISTORY = 32,
};

enum row_view {
    VIEW_BY_EVENT,
    VIEW_BY_PROCESS,
    VIEW_BY_THREAD,
    VIEWS,
};

enum row_order {
    BY_RATE,
    BY_VALUE,
    BY_NAME,
    BY_PROCESS,
    ROW_ORDERS,
};

struct row {
    const struct event *event;
    uint64_t pid, rank;
    int64_t process_start;      /* it tells two processes with one pid apart */
    struct thread_value thread; /* its value is not used */

    struct sde_value value;
    const char *doubt;           /* a word or two, or "" */
    double rate;                 /* each second; NaN for a level, or with only one sample so far */
    double history[ROW_HISTORY]; /* of rates or levels, oldest first; NaN where there is none */
    int64_t updated_at;
    uint64_t resets; /* of the event in its process; a rate is not known across one */
};

/* A zeroed struct is empty. */
struct rows {
    struct list all[VIEWS];
    struct sdei_table by_key[VIEWS];
    size_t running; /* processes */
};

/* Takes the run's values at this time on the monotonic clock. The rows of a process that is gone
 * stay for a few seconds. */
void rows_update(struct rows *rows, const struct run *run, int64_t now);

/* Those whose event or thread has the filter in its name, in any case; it may be a glob. */
struct list rows_select(const struct rows *rows, enum row_view view, const char *filter,
                        enum row_order order, bool is_reversed);

void rows_free(struct rows *rows);
