/* The dispatcher is the signal handler of libpapi's polling timer. Only it feeds PAPI_profil, and
 * only it gives a handler an address of our choosing.
 *
 * The timer itself is of no use: libpapi crashes if its signal lands on a thread that it does not
 * know, and its deadlines go stale over a restart. So we have libpapi install the dispatcher once,
 * take its address, and call it ourselves for each crossing. It then reads the thread's running
 * set, taking libpapi's lock to do so, and we answer with a value that is past libpapi's
 * deadline.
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
    void *address;       /* the address to report to the handler or profile, or NULL */
    ucontext_t *context; /* reported if there is no address; with neither, a place in libsde is */

    /* The arm's `visits`. If it no longer equals `visits_before` when the dispatcher reads the set,
     * another thread is reading or stopping that set, and the dispatch is called off. */
    const _Atomic uint32_t *visits;
    uint32_t visits_before;
};

/* Runs the dispatcher for one crossing, and returns false if that was called off. This thread must
 * be running a set that has thresholds. */
bool sdei_dispatcher_run(const struct sdei_dispatch *dispatch);

/* Whether the dispatcher is making this read. If so, this answers it. Only for a thread that has an
 * sdei_owner. */
bool sdei_dispatcher_answer_read(uint32_t id, long long *output);

/* After its reads, the dispatcher asks of each armed event whether to compare it with its deadline.
 * The answer is yes only for the event that is being dispatched. */
bool sdei_dispatcher_should_check(uint32_t id);
