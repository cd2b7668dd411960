/* Removing an event that another thread is in the middle of reading. */
#include "harness.h"
#include "stepper.h"
#include "waiter.h"

static struct sde_reader *reader;
static atomic_llong is_in_callback, may_return, early_returns;

static void
unregister(void)
{
    papi_sde_unregister_counter(library, "e"); /* an error if it has gone already */
    early_returns += is_in_callback;
}

static void
shut_down(void)
{
    REQUIRE(papi_sde_shutdown(library) == SDE_OK);
    early_returns += is_in_callback;
}

static void (*const removals[])(void) = {unregister, shut_down};

static long long
stay_in_callback(void *shuts_down_first)
{
    if (shuts_down_first)
        shut_down();
    is_in_callback = 1;
    await(&may_return, 1);
    is_in_callback = 0;
    return 8;
}

static void *
read_event(void *unused)
{
    integer_of(reader);
    return unused;
}

static pthread_t
start_callback(bool shuts_down_first)
{
    OK(papi_sde_register_counter_cb(library, "e", PAPI_SDE_INSTANT, PAPI_SDE_long_long,
                                    stay_in_callback, shuts_down_first ? library : NULL));
    reader = reader_of("L::e", SDE_FROM_BEGINNING);

    pthread_t thread = spawn(read_event, NULL);

    await(&is_in_callback, 1);
    return thread;
}

TEST_EACH(a_second_removal_waits_for_the_callback_like_the_first, 4)
{
    struct waiter first, second;
    pthread_t caller = start_callback(false);

    ck_assert(is_kept_waiting(&first, removals[_i / 2]));
    ck_assert(is_kept_waiting(&second, removals[_i % 2]));
    may_return = 1;
    join(caller);
    join(first.thread);
    join(second.thread);
    EQ(early_returns, 0);
    sde_reader_close(reader);
}

/* A callback's own shutdown cannot wait for it, so that one is over while the callback runs. */
TEST_EACH(a_removal_waits_for_the_callback_after_a_shutdown, 2)
{
    struct waiter remover;
    pthread_t caller = start_callback(true);

    ck_assert(is_kept_waiting(&remover, removals[_i]));
    may_return = 1;
    join(caller);
    join(remover.thread);
    EQ(early_returns, 0);
    sde_reader_close(reader);
}

#if CAN_STEP

static atomic_llong value;
static bool is_callback;
static void (*removal)(void);
static struct waiter remover;

static void
change_and_remove(void)
{
    value = 2;
    if (is_callback) /* removal does not call it */
        REQUIRE(total_of("L::e") == 2);
    removal();
    value = 3;
}

/* The removal may have to wait for the stopped reader, which then goes on. */
static void
remove_on_another_thread(void)
{
    is_kept_waiting(&remover, change_and_remove);
}

static void
read_once(void)
{
    long long seen = integer_of(reader);

    REQUIRE(seen == 1 || seen == 2);
}

TEST_EACH(the_last_value_stays_wherever_a_reader_was_stopped, 4)
{
    long step = 0;

    is_callback = _i / 2;
    removal = removals[_i % 2];
    reader = reader_of("L::e", SDE_WAIT);
    for (;; step += STEP_STRIDE) {
        value = 1;
        papi_sde_init("L");
        if (is_callback)
            OK(papi_sde_register_counter_cb(library, "e", PAPI_SDE_INSTANT, 0, load_argument,
                                            &value));
        else
            export_variable("e", PAPI_SDE_INSTANT, (long long *)&value);
        read_once();
        if (!intrude_at(step, read_once, remove_on_another_thread))
            break;
        join(remover.thread);
        ck_assert_msg(integer_of(reader) == 2, "wrong after a stop at step %ld", step);
    }
    ck_assert_int_gt(step, 50);
    sde_reader_close(reader);
}

#endif
