/* PAPI_overflow and PAPI_profil on variables, callbacks and groups. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "papi_sets.h"

static atomic_llong variable;
static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;

static long long
read_under_lock(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&owners_lock);

    long long value = variable;

    pthread_mutex_unlock(&owners_lock);
    return value;
}

/* Registers "e" as a variable, a callback or a group. */
static void
export_as(int kind)
{
    if (kind == 1)
        OK(papi_sde_register_counter_cb(library, "e", PAPI_SDE_DELTA, PAPI_SDE_long_long,
                                        read_under_lock, NULL));
    else
        export_variable(kind ? "member" : "e", PAPI_SDE_DELTA, (long long *)&variable);
    if (kind == 2)
        OK(papi_sde_add_counter_to_group(library, "member", "e", PAPI_SDE_SUM));
}

/* Crosses a threshold of 1000 ten times, and waits for each call. */
static void *
climb(void *unused)
{
    for (long long due = calls + 2, end = calls + 10; due <= end; due += 2) {
        pthread_mutex_lock(&owners_lock);
        variable += 2000;
        pthread_mutex_unlock(&owners_lock);
        await(&calls, due);
    }
    return unused;
}

static void
read_and_count(int set, void *address, long long vector, void *context)
{
    char name[PAPI_MAX_STR_LEN];
    int code, one = 1;

    REQUIRE(PAPI_list_events(set, &code, &one) == PAPI_OK);
    REQUIRE(PAPI_event_code_to_name(code, name) == PAPI_OK);
    count_call(set, address, vector, context);
}

TEST_EACH(one_call_per_threshold_with_workers_and_restarts, 6)
{
    if (_i / 3)
        init_papi_threads();
    variable = 777;
    export_as(_i % 3);

    int set = armed("e", 1000, read_and_count);

    climb(NULL);
    EQ(stop(set), 10000);
    variable += 5500;
    OK(PAPI_start(set));
    join(spawn(climb, NULL));
    EQ(stop(set), 10000);
    EQ(calls, 20);
}

TEST_EACH(registration_may_come_after_the_start, 3)
{
    int set = armed("e", 1000, count_call);

    export_as(_i);
    climb(NULL);
    EQ(stop(set), 10000);
    EQ(calls, 10);
}

TEST(a_stop_makes_the_calls_that_polling_has_not)
{
    export_as(0);

    int set = armed("e", 1000, count_call);

    variable += 3999;
    stop(set);
    EQ(calls, 3);
    OK(PAPI_start(set));
    variable += 1;
    stop(set);
    EQ(calls, 4);
}

enum {
    ENOUGH_SIGNALS = 20,
};

static struct sigaction libsdes_action;
static atomic_llong signals_seen, signals_without_calls;

static void
count_signal(int number, siginfo_t *details, void *context)
{
    long long before = calls;

    libsdes_action.sa_sigaction(number, details, context);
    signals_seen++;
    signals_without_calls += calls == before;
}

/* Crosses the threshold once, so that libsde installs its signal handler, and then wraps that. */
static void
begin_counting_signals(int threshold)
{
    variable += threshold;
    await(&calls, 1);
    OK(sigaction(SIGRTMIN + 8, NULL, &libsdes_action));
    ck_assert(libsdes_action.sa_flags & SA_SIGINFO);

    struct sigaction wrapper = libsdes_action;

    wrapper.sa_sigaction = count_signal;
    OK(sigaction(SIGRTMIN + 8, &wrapper, NULL));
}

#if defined(__SANITIZE_THREAD__) || defined(IS_EMULATED)
#define DRAINS 20000
#else
#define DRAINS 500000
#endif

/* The polling thread often finds a crossing a moment before the drain does. A signal shows that it
 * has looked between a crossing and its call. */
TEST(a_drain_makes_the_call_that_the_polling_thread_has_just_found)
{
    export_as(0);

    int set = armed("e", 1, count_call);

    begin_counting_signals(1);
    for (long long due = 2; due <= DRAINS || signals_seen < ENOUGH_SIGNALS; due++) {
        variable++;
        sde_overflow_drain();
        REQUIRE(calls == due);
    }
    stop(set);
}

TEST_EACH(the_polling_thread_lasts_from_arming_to_disarming, 2)
{
    export_as(0);

    int set = set_of("e"), unarmed_threads = count_threads();

    arm(set, "e", 1000, count_call);

    int threads = count_threads();

    ck_assert_int_gt(threads, unarmed_threads);
    OK(PAPI_start(set));
    climb(NULL);
    stop(set);
    EQ(count_threads(), threads);
    if (_i)
        OK(PAPI_cleanup_eventset(set));
    else
        arm(set, "e", 0, count_call);
    while (count_threads() >= threads)
        usleep(1000);
}

/* ThreadSanitizer holds a signal back until the thread calls into its runtime. */
#ifndef __SANITIZE_THREAD__

extern const char spin_start[] __asm__("__start_spin"), spin_end[] __asm__("__stop_spin");
static const char *volatile stopped_at;
static volatile long long values_in_handler[2];

static void
note_address_and_values(int set, void *address, long long vector, void *context)
{
    long long values[2];

    REQUIRE(PAPI_read(set, values) == PAPI_OK);
    values_in_handler[0] = values[0];
    values_in_handler[1] = values[1];
    stopped_at = address;
    count_call(set, address, vector, context);
}

/* It calls nothing, and has a section to itself, whose bounds the linker gives. */
__attribute__((noinline, section("spin"))) static void
cross_and_spin(long long value)
{
    stopped_at = NULL;
    variable = value;
    while (!stopped_at)
        continue;
}

/* Like many assembly kernels, it makes a frame that its unwind table does not mention. An unwinder
 * takes the 1 that it leaves for the return address. */
void spin_with_wrong_table(const char *volatile *until_set);
__asm__(".text\n.type spin_with_wrong_table, %function\nspin_with_wrong_table:\n.cfi_startproc\n"
#ifdef __x86_64__
        "push $1\n1: cmpq $0, (%rdi)\nje 1b\npop %rax\nret\n"
#elif defined(__powerpc64__)
        "mflr 4\nli 5, 1\nmtlr 5\n1: ld 5, 0(3)\ncmpdi 5, 0\nbeq 1b\nmtlr 4\nblr\n"
#else
        "mov x2, x30\nmov x30, 1\n1: ldr x1, [x0]\ncbz x1, 1b\nret x2\n"
#endif
        ".cfi_endproc");

TEST_EACH(a_signal_may_stop_code_whose_unwind_table_is_wrong, 2)
{
    sigset_t always_blocked;

    sigemptyset(&always_blocked);
    if (_i)
        sigaddset(&always_blocked, SIGPIPE);
    init_papi_threads();
    export_as(0);

    int set = armed("e", 1000, note_address_and_values);

    OK(pthread_sigmask(SIG_BLOCK, &always_blocked, NULL));
    for (int round = 1; round <= 5; round++) {
        stopped_at = NULL;
        variable += 1000;
        spin_with_wrong_table(&stopped_at);
    }
    stop(set);
    EQ(calls, 5);
}

static volatile sig_atomic_t is_reading, crossings, calls_put_off;

/* It stays for several ticks of the poll, so that libsde's signal arrives on top of it. */
static void
cross_and_linger(int signal_number)
{
    long long before = calls;
    struct timespec start, now;

    (void)signal_number;
    variable += 1000;
    crossings++;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while (calls == before &&
           (now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 4000000);
    calls_put_off += is_reading && calls == before;
}

TEST_EACH(a_call_waits_while_the_hosts_signal_handler_is_on_top_of_libpapi, 2)
{
    static char other_stack[1 << 18];
    struct sigaction action = {.sa_handler = cross_and_linger, .sa_flags = _i ? SA_ONSTACK : 0};
    struct sigevent notice = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    long long values[2];
    timer_t timer;

    if (_i)
        OK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL));
    init_papi_threads();
    export_as(0);

    int set = armed("e", 1000, note_address_and_values);

    OK(sigaction(SIGUSR1, &action, NULL));
    OK(timer_create(CLOCK_MONOTONIC, &notice, &timer));
    while (calls_put_off < 30) {
        int before = crossings;

        REQUIRE(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000}, NULL));
        while (crossings == before) {
            is_reading = true;
            REQUIRE(PAPI_read(set, values) == PAPI_OK);
            is_reading = false;
        }
        sde_overflow_drain();
    }
    EQ(stop(set), 1000 * crossings);
    EQ(calls, crossings);
    OK(timer_delete(timer));
    OK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

TEST_EACH(a_handler_gets_the_interrupted_address_and_reads_true_values, 6)
{
    void *counter = new_counter("c");

    if (_i / 3)
        init_papi_threads();
    export_as(_i % 3);

    int set = set_of("e");

    OK(PAPI_add_event(set, code_of("c")));
    arm(set, "e", 1000, note_address_and_values);
    OK(PAPI_start(set));
    for (int round = 1; round <= 5; round++) {
        bump(counter, 3);
        cross_and_spin(1001 * round);
        ck_assert(stopped_at >= spin_start && stopped_at < spin_end);
        EQ(values_in_handler[0], 1001 * round);
        EQ(values_in_handler[1], 3 * round);
    }
    EQ(stop(set), 5005);
    EQ(calls, 5);
}

#endif

extern char count_start[] __asm__("__start_count"), count_end[] __asm__("__stop_count");

/* It has a section to itself. The check keeps the increment from being a tail call. */
__attribute__((noinline, section("count"))) static void
count_in_section(void *counter)
{
    REQUIRE(papi_sde_inc_counter(counter, 1) == SDE_OK);
}

TEST(a_profile_puts_a_sample_at_the_increment_that_crossed)
{
    enum {
        BUCKET_PER_TWO_BYTES = 65536,
    };
    static unsigned short buckets[2048];
    void *counter = new_counter("c");
    int set = set_of("c"), samples = 0;
    unsigned size = (unsigned)(count_end - count_start);

    ck_assert_uint_le(size, sizeof buckets);
    OK(PAPI_profil(buckets, size, count_start, BUCKET_PER_TWO_BYTES, set, code_of("c"), 10,
                   PAPI_PROFIL_POSIX));
    OK(PAPI_start(set));
    for (int i = 0; i < 50; i++)
        count_in_section(counter);
    EQ(stop(set), 50);
    for (int i = 0; i < COUNT_OF(buckets); i++)
        samples += buckets[i];
    EQ(samples, 5);
}

TEST(a_fast_variable_loses_no_call)
{
    export_as(0);

    int set = armed("e", 5, count_call);

    variable += 400000;
    stop(set);
    EQ(calls, 80000);
}

TEST(an_int_goes_on_firing_after_it_wraps)
{
    static atomic_uint narrow;

    OK(papi_sde_register_counter(library, "e", PAPI_SDE_DELTA, PAPI_SDE_int, (void *)&narrow));

    int set = armed("e", 100000000, count_call);

    for (int round = 1; round <= 6; round++) {
        narrow += 1000000000;
        await(&calls, 10 * round);
    }
    stop(set);
    EQ(calls, 60);
}

TEST(a_thread_that_keeps_reading_under_libpapis_lock_does_not_hang)
{
    init_papi_threads();
    export_as(0);

    int set = armed("e", 10, read_and_count);
    long long sum = 0;

    /* A signal is sent only when calls are owed, so one that makes none has met the lock. That is
     * nearly all of them, so the wait for calls has a bound. */
    begin_counting_signals(10);
    while ((calls < 2000 && variable < 300000) || signals_without_calls < ENOUGH_SIGNALS) {
        variable++;
        sum += accum_of(set);
    }
    sde_overflow_drain();
    EQ(sum + stop(set), variable);
    EQ(calls, variable / 10);
}

#if CHILD_MAY_START_THREADS
static void
climb_in_child(void)
{
    climb(NULL);
}

TEST(polling_goes_on_in_a_forked_child)
{
    export_as(0);

    int set = armed("e", 1000, count_call);

    OK(in_child(climb_in_child));
    stop(set);
    EQ(calls, 0);
}
#endif

TEST(reals_recorders_and_sets_cannot_be_armed)
{
    static const char *const names[] = {"d", "g", "r", "r:MED", "s"};
    static double real;

    OK(papi_sde_register_counter(library, "d", PAPI_SDE_DELTA, PAPI_SDE_double, &real));
    OK(papi_sde_add_counter_to_group(library, "d", "g", PAPI_SDE_SUM));
    OK(papi_sde_create_recorder(library, "r", sizeof(int), papi_sde_compare_int, NULL));
    OK(papi_sde_create_counting_set(library, "s", NULL));
    for (int i = 0; i < COUNT_OF(names); i++)
        EQ(PAPI_overflow(set_of(names[i]), code_of(names[i]), 10, 0, count_call), PAPI_EINVAL);
}

static int
profiled(const char *name)
{
    int set = set_of(name);

    profile(set, name, 1000);
    return set;
}

static void *
climb_for_profile(void *unused)
{
    variable += 7000;
    return unused;
}

TEST(papi_profil_gets_a_sample_per_threshold)
{
    export_as(0);

    int set = profiled("e");

    for (int run = 1; run <= 2; run++) {
        OK(PAPI_start(set));
        join(spawn(climb_for_profile, NULL));
        await_samples(7 * run);
        EQ(stop(set), 7000);
        EQ(bucket, 7 * run);
    }
    profile(set, "e", 0);

    void *counter = new_counter("c");

    set = profiled("c");
    OK(PAPI_start(set));
    bump(counter, 5000);
    EQ(bucket, 19);
    EQ(stop(set), 5000);
}

static void
hosts_handler(int number)
{
    (void)number;
    REQUIRE(!"the host's SIGRTMIN was raised");
}

static bool
sigrtmin_goes_to(void (*handler)(int))
{
    struct sigaction action;

    return sigaction(SIGRTMIN, NULL, &action) == 0 && action.sa_handler == handler;
}

/* libpapi would take that signal for a timer of its own. */
TEST_EACH(arming_and_profiling_leave_sigrtmin_as_it_was, 8)
{
    bool is_profiled = _i & 1, is_counter = _i & 2;
    void (*disposition)(int) = _i & 4 ? hosts_handler : SIG_DFL;
    void *counter = is_counter ? new_counter("e") : NULL;

    if (!is_counter)
        export_as(0);
    signal(SIGRTMIN, disposition);

    int set = set_of("e");

    if (is_profiled)
        profile(set, "e", 1000);
    else
        arm(set, "e", 1000, count_call);
    ck_assert(sigrtmin_goes_to(disposition));
    OK(PAPI_start(set));
    bump(counter, 2000);
    variable += 2000;
    if (is_profiled)
        await_samples(2);
    else
        await(&calls, 2);
    ck_assert(sigrtmin_goes_to(disposition));
    EQ(stop(set), 2000);
    if (is_profiled)
        profile(set, "e", 0);
    OK(PAPI_cleanup_eventset(set));
    ck_assert(sigrtmin_goes_to(disposition));
}

#if CHILD_MAY_START_THREADS

static void
exec_with_a_call_pending(void)
{
    sigset_t signals;

    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    export_as(0);
    armed("e", 10, count_call);
    variable = 10;
    while (sigpending(&signals) != 0 || !sigismember(&signals, SIGRTMIN + 8))
        sched_yield();
    execlp("env", "env", "--default-signal", "true", NULL); /* which also unblocks them */
    _exit(127);
}

TEST(our_signal_does_not_outlast_an_exec)
{
    OK(in_child(exec_with_a_call_pending));
}

static atomic_llong forked_child;

/* A leak checker would blame the child for what the threads that it lacks were pointing to. */
static void
skip_leak_check(void)
{
    _exit(0);
}

static void
fork_in_handler(struct sde_watch *watch, uint64_t vector, uint64_t crossed, void *address,
                void *user)
{
    sigset_t blocked;

    (void)watch, (void)vector, (void)crossed, (void)address, (void)user;
    forked_child = fork();
    REQUIRE(forked_child || atexit(skip_leak_check) == 0);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    REQUIRE(forked_child || (count_threads() == 1 && !sigismember(&blocked, SIGTERM)));
}

TEST(the_child_of_a_polled_handler_takes_signals_and_ends)
{
    struct sde_watch *watch;
    int status = -1;

    export_as(0);
    OK(sde_watch_open(&watch, &(struct sde_threshold){"L::e", 10}, 1, 0, fork_in_handler, NULL));
    variable = 10;
    await(&forked_child, 1);
    waitpid((pid_t)forked_child, &status, 0);
    sde_watch_close(watch);
    OK(status);
}

#endif
