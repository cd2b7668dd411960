/* A counter's total, split by thread. */
#pragma once

#include "model/total.h"

#define OTHER_THREADS "(other threads)"

struct threads {
    /* Those that have counted, by pid and tid. If they do not add up to the total, a last one with
     * the tid 0 has the rest. The caller frees the array. */
    struct thread_value *all;
    size_t count;
    bool has_several_processes;
    double imbalance; /* the maximum over the mean, leaving that one out; 0 without two rows */
};

/* Returns false if the event is not split. */
bool threads_over(struct extent extent, struct total total, struct threads *threads);

/* Sorts one process's values by serial, and adds up those of a thread that has several, as one does
 * that counts again in its last destructors. Returns how many are left. */
size_t thread_values_merge(struct thread_value *values, size_t count);
