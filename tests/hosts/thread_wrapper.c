/* A tool that wraps pthread_create, and reads its events there, as TAU and Caliper do. */
#include <dlfcn.h>

#include "exercise.h"
#include "papi_sets.h"

static void (*in_wrapper)(void);
static atomic_llong variable, threads_made;
static int running = PAPI_NULL;

int
pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
               void *argument)
{
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) =
        dlsym(RTLD_NEXT, "pthread_create");

    threads_made++;
    if (in_wrapper)
        in_wrapper();
    return create(thread, attributes, body, argument);
}

/* Both calls take the lock that libpapi holds while it starts a set. */
static void
call_papi(void)
{
    char name[PAPI_MAX_STR_LEN];

    REQUIRE(PAPI_event_code_to_name(code_of("v"), name) == PAPI_OK);
    REQUIRE(value_of(running) == 0);
}

TEST_EACH(the_wrapper_may_read_a_papi_set, 2)
{
    init_papi_threads();
    export_variable("v", PAPI_SDE_DELTA, (long long *)&variable);
    new_counter("c");

    int set = set_of("v");

    running = started("c");
    in_wrapper = call_papi;
    if (_i)
        profile(set, "v", 10);
    else
        arm(set, "v", 10, count_call);
    EQ(threads_made, 1);
    for (int run = 1; run <= 3; run++) {
        stop(running);
        OK(PAPI_start(set));
        variable += 10;
        if (_i)
            await_samples(run);
        else
            await(&calls, run);
        EQ(stop(set), 10);
        OK(PAPI_start(running));
    }
    EQ(threads_made, 1);
}

static void
call_libsde(void)
{
    use_everything("InWrapper");
}

TEST_EACH(the_wrapper_may_call_libsde, 2)
{
    export_variable("v", PAPI_SDE_DELTA, (long long *)&variable);
    in_wrapper = call_libsde;
    if (_i)
        armed("v", 10, count_call);
    else
        watch_of("L::v", 10, 0, &calls);
    variable += 30;
    await(&calls, 3);
    EQ(threads_made, 1);
}
