/* Removal, revival, and restarts of libraries and of PAPI. */
#include <sys/mman.h>

#include "papi_sets.h"
#include "waiter.h"

static atomic_llong entered, may_return, has_returned, samples;

static void
remove_event(bool by_shutdown, const char *name)
{
    OK(by_shutdown ? papi_sde_shutdown(library) : papi_sde_unregister_counter(library, name));
}

TEST_EACH(a_removed_counter_keeps_its_value_and_revives, 2)
{
    void *counter = new_counter("c");

    bump(counter, 10);

    int set = armed("c", 5, count_call);

    bump(counter, 3);
    remove_event(_i, "c");
    bump(counter, 100);
    OK(papi_sde_reset_counter(counter));
    EQ(value_of(set), 3);
    ck_assert_ptr_eq(papi_sde_init("L"), library);
    ck_assert_ptr_eq(new_counter("c"), counter);
    bump(counter, 4);
    EQ(stop(set), 7);
    EQ(calls, 1);
}

TEST_EACH(a_removed_variable_is_never_touched_again, 2)
{
    long long *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static long long successor = 50;

    export_variable("v", PAPI_SDE_DELTA | PAPI_SDE_RW, page);

    int set = started("v");

    *page = 8;
    remove_event(_i, "v");
    munmap(page, 4096);
    EQ(value_of(set), 8);
    OK(write_to(set, 1));
    papi_sde_init("L");
    export_variable("v", PAPI_SDE_DELTA, &successor);
    successor += 2;
    EQ(stop(set), 10);
}

TEST(a_name_may_come_back_as_another_kind)
{
    static double real = 1.5;
    void *counter = new_counter("e");
    int set = started("e");

    bump(counter, 9);
    remove_event(false, "e");
    OK(papi_sde_register_counter(library, "e", PAPI_SDE_DELTA, PAPI_SDE_double, &real));
    ck_assert_double_eq(as_double(value_of(set)), 1.5);
    remove_event(false, "e");
    bump(new_counter("e"), 2);
    EQ(stop(set), 2);
}

static long long
slow_callback(void *unused)
{
    (void)unused;
    if (++samples > 1) { /* the first is the start */
        entered = 1;
        await(&may_return, 1);
        has_returned = 1;
    }
    return samples;
}

static void *
read_slowly(void *unused)
{
    int set = started("f");

    value_of(set);
    await(&may_return, 2);
    EQ(stop(set), 2);
    return unused;
}

static void
unregister_in_child(void)
{
    REQUIRE(papi_sde_unregister_counter(library, "f") == SDE_OK);
}

static bool removes_by_shutdown;

static void
remove_callback(void)
{
    remove_event(removes_by_shutdown, "f");
    EQ(has_returned, 1);
}

TEST_EACH(removal_waits_for_a_running_callback, 2)
{
    struct waiter remover;

    removes_by_shutdown = _i;
    init_papi_threads();
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, PAPI_SDE_long_long,
                                    slow_callback, NULL));

    pthread_t reader = spawn(read_slowly, NULL);

    await(&entered, 1);
    OK(in_child(unregister_in_child)); /* where that thread does not exist */
    ck_assert(is_kept_waiting(&remover, remove_callback));
    may_return = 1;
    join(remover.thread);
    may_return = 2;
    join(reader);
}

static long long
remove_self(void *unused)
{
    (void)unused;
    bump(new_counter("made_in_callback"), 1);
    OK(papi_sde_unregister_counter(library, "f"));
    return 6;
}

TEST(a_callback_may_call_back_in_and_remove_itself)
{
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, PAPI_SDE_long_long, remove_self,
                                    NULL));
    EQ(read_once("f"), 6);
}

TEST(papi_may_shut_down_and_start_again)
{
    void *counter = new_counter("c");

    /* On an Ice Lake Xeon, libpapi itself crashes in a second PAPI_library_init without this. */
    setenv("LIBPFM_FORCE_PMU", "perf", 1);
    for (int life = 1; life <= 3; life++) {
        int set = armed("c", 10, count_call);

        bump(counter, 25);
        EQ(value_of(set), 25);
        EQ(calls, 2 * life);
        if (life == 1)
            stop(set);
        PAPI_shutdown();
        bump(counter, 99);
    }
}

/* The names in the library "L" that PAPI enumerates, joined together. */
static const char *
enumerated(void)
{
    static char names[256];
    int component = PAPI_get_component_index("sde"), code = PAPI_NATIVE_MASK;
    size_t length = 0;

    names[0] = '\0';
    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component));
    do {
        PAPI_event_info_t info;

        OK(PAPI_get_event_info(code, &info));
        if (!strncmp(info.symbol, "sde:::L::", 9))
            length += snprintf(names + length, sizeof names - length, "%.9s", info.symbol + 9);
    } while (PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component) == PAPI_OK);
    return names;
}

TEST_EACH(enumeration_stays_whole_when_any_event_goes, 3)
{
    static const char *const names[] = {"a", "b", "c"}, *const rest[] = {"bc", "ac", "ab"};
    char name[PAPI_MAX_STR_LEN];

    for (int i = 0; i < 3; i++)
        new_counter(names[i]);

    int code = code_of(names[_i]);

    code_of("placeholder");
    ck_assert_str_eq(enumerated(), "abc");
    remove_event(false, names[_i]);
    ck_assert_str_eq(enumerated(), rest[_i]);
    OK(PAPI_event_code_to_name(code, name));
    remove_event(true, NULL);
    ck_assert_str_eq(enumerated(), "");
}
