/* The dispatcher is the signal handler of libpapi's polling timer. Only it feeds PAPI_profil, and
 * only it gives a handler an address of our choosing.
 *
 * The timer itself is of no use: its signal may land on any thread, which crashes, and its
 * deadlines go stale over a restart. So we have libpapi install the dispatcher once, take its
 * address, and call it ourselves for each crossing. It then reads the thread's running set, taking
 * libpapi's lock to do so, and we answer with a value that is past its deadline.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Finds the dispatcher, if that has not been tried. It replaces the action of SIGRTMIN for a
 * moment, so if the host handles that signal, this does nothing unless it `is_essential`. */
void sdei_dispatcher_find(bool is_essential);
bool sdei_dispatcher_is_found(void);

struct sdei_dispatch {
    uint32_t id;
    long long latest;    /* the value to answer with, or 0 to leave the set's values as they are */
    void *address;       /* where the event is to appear; or NULL */
    ucontext_t *context; /* likewise, if there is no address; with neither, inside libsde */

    /* If this has changed by the time of the read, the dispatch is called off. */
    const _Atomic uint32_t *visits;
    uint32_t visits_before;
};

/* Returns false if it was called off. The thread's running set must have thresholds. */
bool sdei_dispatcher_run(const struct sdei_dispatch *dispatch);

/* Whether the dispatcher is making this read. If so, this answers it. */
bool sdei_dispatcher_answer_read(uint32_t id, long long *output);

/* After its reads, the dispatcher asks of each armed event whether it is to be checked. */
bool sdei_dispatcher_should_check(uint32_t id);
