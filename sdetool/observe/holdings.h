/* Splitting the counters of one arena by thread. */
#pragma once

#include "model/threads.h"
#include "observe/arena.h"

/* A zeroed struct is empty. */
struct holdings {
    uint64_t newest; /* block, at the last look */
    struct list counters, threads, tallies;
    struct sdei_table counters_by_metric, threads_by_address, tallies_by_address;
    uint64_t round; /* counts the samples */
};

/* Call once in each sample. With a `process` other than 0, it asks /proc for the threads' names. */
void holdings_discover(struct holdings *holdings, struct sdei_scan *scan, pid_t process);

/* These go round the reading of a counter's value, whose tallies must reach the third. The second
 * returns an array that is sorted by serial, and that the caller frees. */
void holdings_begin(struct holdings *holdings, struct sdei_scan *scan, uint64_t metric);
struct thread_value *holdings_end(struct holdings *holdings, struct sdei_scan *scan,
                                  uint64_t metric, size_t *count);
void holdings_note_tally(const struct holdings *holdings, uint64_t tally, uint64_t value);

void holdings_free(struct holdings *holdings);
