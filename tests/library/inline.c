/* The inline increment: when it makes a call, and that a signal cannot split it. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"
#include "kinds/counter.h"

static void *counter;
static long long calls_made;

/* The linker's --wrap option sends this file's calls to count_call(). */
int real_call(void *handle, long long amount) __asm__("__real_papi_sde_inc_counter");
int count_call(void *handle, long long amount) __asm__("__wrap_papi_sde_inc_counter");

int
count_call(void *handle, long long amount)
{
    calls_made++;
    return real_call(handle, amount);
}

TEST(only_a_threads_first_increment_makes_the_call)
{
    atomic_llong crossings = 0;

    counter = new_counter("c");

    struct sde_watch *watch = watch_of("L::c", 10, SDE_PER_THREAD, &crossings);

    for (int i = 1; i <= 100; i++) {
        sde_counter_add(counter, 1);
        EQ(crossings, i / 10);
    }
    sde_watch_close(watch);
    EQ(total_of("L::c"), 100);
#if defined(__x86_64__) && defined(SDEI_PORTABLE)
    EQ(calls_made, 100);
#else
    EQ(calls_made, 1);
#endif
}

#ifndef __SANITIZE_THREAD__

static struct sde_inline_v1_cell *
own_cell(void)
{
    return (void *)sdei_part_find(((struct sdei_event *)counter)->counter_slot);
}

static void
protect_own_cell(int protection)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);

    REQUIRE(!mprotect((void *)((uintptr_t)&own_cell()->value & -page), page, protection));
}

static void
add_in_handler(int number)
{
    (void)number;
    protect_own_cell(PROT_READ | PROT_WRITE);
    sde_counter_add(counter, 20);
}

/* The first store faults. If a load of the value came before it, the handler's count is lost. */
TEST(a_signal_at_its_first_store_loses_nothing)
{
    counter = new_counter("c");
    sde_counter_add(counter, 1);
    signal(SIGSEGV, add_in_handler);
    protect_own_cell(PROT_READ);
    sde_counter_add(counter, 300);
    EQ(total_of("L::c"), 321);
}

#endif

#ifndef __x86_64__

/* Plays an increment that a signal has stopped between its load and its store. */
TEST(inside_another_increment_it_leaves_the_value_alone)
{
    atomic_llong crossings = 0;

    counter = new_counter("c");
    sde_counter_add(counter, 1);

    struct sde_watch *watch = watch_of("L::c", 321, SDE_PER_THREAD, &crossings);
    volatile struct sde_inline_v1_cell *cell = own_cell();
    uint64_t loaded = cell->value;

    cell->is_adding = 1;
    sde_counter_add(counter, 20);
    cell->value = loaded + 300;
    cell->is_adding = 0;
    EQ(total_of("L::c"), 321);
    EQ(crossings, 0);
    sde_counter_add(counter, 1); /* it reaches the limit only if it counts the 20 too */
    EQ(crossings, 1);
    sde_watch_close(watch);
}

#endif
