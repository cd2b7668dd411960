/* Random sequences of PAPI calls on several sets and threads, compared after each with a plain
 * model. The environment changes the run:
 *
 *   MODEL_SEED=N       another sequence
 *   MODEL_STEPS=N      steps in each configuration; beyond a minute, set CK_TIMEOUT_MULTIPLIER
 *   MODEL_WITHOUT=A,B  leaves out kinds of step (steps.c) or features (run.c), to narrow a failure
 *   MODEL_VERBOSE=1    prints each step before it is taken, for a crash or a hang
 */
#include "calls.h"
#include "papi_sets.h"
#include "run.h"
#include "steps.h"

enum {
    STEPS_PER_TURN = 6, /* on average */
};

/* libpapi knows threads apart only after PAPI_thread_init. */
static const struct configuration configurations[] = {
    {"one thread", .threads = 1},
    {"unknown threads", .threads = 3},
    {"unknown threads, no polling", .threads = 3, .has_no_polling = true},
    {"unknown threads, thread scope", .threads = 2, .has_thread_scope = true},
    {"known threads", .threads = 4, .has_thread_init = true},
    {"known threads, no polling", .threads = 3, .has_thread_init = true, .has_no_polling = true},
    {"known threads, thread scope", .threads = 3, .has_thread_init = true,
     .has_thread_scope = true},
};

/* Once the steps have run out, the threads finish one by one. */
static int
take_turn(void)
{
    static int finished;

    while (run_next_step()) {
        steps_take_one();
        if (random_below(STEPS_PER_TURN) == 0)
            return random_below(configuration.threads);
    }
    if (this_thread == finished) {
        steps_finish_thread();
        finished++;
    }
    return finished < configuration.threads ? finished : NOBODY;
}

TEST_EACH(papi_agrees_with_the_model, COUNT_OF(configurations))
{
    run_begin(&configurations[_i], _i);
    OK(configuration.has_thread_scope ? setenv("SDE_PAPI_SCOPE", "thread", 1)
                                      : unsetenv("SDE_PAPI_SCOPE"));
    if (configuration.has_thread_init)
        init_papi_threads();
    events_register();
    model_begin();
    calls_begin();
    steps_begin();
    turns_run(configuration.threads, take_turn);
    steps_check_coverage();
    run_check_coverage();
}
