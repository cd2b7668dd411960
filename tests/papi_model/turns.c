#include "turns.h"

#include <errno.h>
#include <semaphore.h>

#include "papi_sets.h"

_Thread_local int this_thread = NOBODY;

static sem_t turn_of[MAX_THREADS];

/* After the threads have started, only the one whose turn it is writes these. */
static int thread_count;
static int (*turn_function)(void);
static bool is_over;

static void
wait_for_turn(void)
{
    while (sem_wait(&turn_of[this_thread]) != 0)
        REQUIRE(errno == EINTR); /* overflow calls come by signal */
}

static void
take_turn_and_pass_it_on(void)
{
    int next = turn_function();

    if (next != NOBODY) {
        sem_post(&turn_of[next]);
        return;
    }
    is_over = true;
    for (int i = 0; i < thread_count; i++)
        sem_post(&turn_of[i]);
}

static void *
take_turns(void *number)
{
    bool is_registered = false;

    this_thread = (int)(intptr_t)number;
    for (wait_for_turn(); !is_over; wait_for_turn()) {
        if (!is_registered)
            REQUIRE(PAPI_register_thread() == PAPI_OK);
        is_registered = true;
        take_turn_and_pass_it_on();
    }
    return NULL;
}

void
turns_run(int threads, int (*take_turn)(void))
{
    pthread_t others[MAX_THREADS];

    thread_count = threads;
    turn_function = take_turn;
    for (int i = 0; i < threads; i++)
        REQUIRE(sem_init(&turn_of[i], 0, i == 0) == 0);
    for (int i = 1; i < threads; i++)
        others[i] = spawn(take_turns, (void *)(intptr_t)i);
    take_turns(NULL);
    for (int i = 1; i < threads; i++)
        join(others[i]);
}
