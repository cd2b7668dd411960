/* A host that has taken every pthread key. With BEFORE_LOAD, it did so before libsde was loaded. */
#include "exercise.h"
#include "harness.h"

static void *counter;

static void
take_all_keys(void)
{
    for (pthread_key_t key; pthread_key_create(&key, NULL) == 0;)
        continue;
}

#if BEFORE_LOAD
__attribute__((used,
               section(".preinit_array"))) static void (*const before_load)(void) = take_all_keys;
#endif

TEST(counting_is_exact)
{
    atomic_llong crossings = 0;

    take_all_keys();
    counter = new_counter("c");

    struct sde_watch *watch = watch_of("L::c", 100, 0, &crossings);

    for (int round = 0; round < 5; round++)
        bump_on_threads(counter, 1000, 4);
    bump(counter, 100);
    sde_watch_close(watch);
    EQ(total_of("L::c"), 20100);
    EQ(crossings, 201);
    use_everything("Other");
}

static void
fail_to_open(const char *name)
{
    struct sde_reader *reader;

    EQ(sde_reader_open(&reader, &name, 1, 0), SDE_ENOEVNT);
    ck_assert_ptr_nonnull(strstr(sde_last_error(), name));
}

static void *
count_and_fail(void *unused)
{
    bump(counter, 1);
    fail_to_open("L::asked_by_worker");
    return unused;
}

TEST(each_thread_has_its_last_error)
{
    counter = new_counter("c");
    take_all_keys();
    fail_to_open("L::asked_by_main");
    for (int i = 0; i < 3; i++)
        join(spawn(count_and_fail, NULL));
    ck_assert_ptr_nonnull(strstr(sde_last_error(), "L::asked_by_main"));
    EQ(total_of("L::c"), 3);
}
