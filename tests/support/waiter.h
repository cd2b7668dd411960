/* Makes a call on a thread of its own, to see whether the call waits. */
#pragma once

#include "harness.h"

struct waiter {
    void (*call)(void);
    pthread_t thread;
    atomic_llong thread_id, has_returned;
};

/* Returns false once the call has returned, or true once its thread is asleep or has been spinning.
 * Either way, the caller joins `waiter->thread`. */
bool is_kept_waiting(struct waiter *waiter, void (*call)(void));
