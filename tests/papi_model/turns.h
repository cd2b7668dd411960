/* Threads that take turns, so that a run is the same every time and the model needs no lock. */
#pragma once

enum {
    MAX_THREADS = 4,
    NOBODY = -1,
};

/* The calling thread's number, from 0, or NOBODY on a thread that is not ours. */
extern _Thread_local int this_thread;

/* Calls `take_turn` on thread 0, which is the caller, and then on whichever thread the last call
 * named. Returns once a call has named NOBODY and the other threads have ended. */
void turns_run(int threads, int (*take_turn)(void));
