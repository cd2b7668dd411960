/* Everything at once, under a fast signal timer and repeated forks. TORTURE_SECONDS sets the
 * length; with more than a minute, set CK_TIMEOUT_MULTIPLIER too. */
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "papi_sets.h"

/* AddressSanitizer does not take its own locks for a fork, so a child may find them held. */
#ifdef __SANITIZE_ADDRESS__
#define CHILD_MAY_ALLOCATE 0
#else
#define CHILD_MAY_ALLOCATE 1
#endif

enum {
    WORKERS = 3,
    PAPI_EVERY = 997,
    WATCH_EVERY = 1009,
    OWN_EVERY = 101,
    PLACES = 6, /* in the family, for the ten digits */
};

/* `steady` is armed throughout. `flicker` is armed and disarmed, and `doomed` comes and goes. */
static void *steady, *flicker, *recorder, *set;
static struct sde_histogram *histogram;
static struct sde_reader *signal_reader;
static atomic_llong steady_made, flicker_made, records_made, crossings, should_end, open_watches;
static atomic_llong children, callback_is_allowed, worker_seeds, flicker_calls;
static void *_Atomic doomed;
static struct sde_region *region, *doomed_region;
static struct sde_family *family, *doomed_family;
static atomic_llong entries_made, entry_crossings, made_by_digit[10];

static void
count_digit(int digit)
{
    const char value[] = {(char)('0' + digit), '\0'};

    sde_counter_add(sde_family_counter(family, value), 1);
    made_by_digit[digit]++;
}

static void
on_timer(int number)
{
    struct sde_value value;

    (void)number;
    papi_sde_inc_counter(steady, 1);
    steady_made++;
    pass_through(region);
    entries_made++;
    count_digit(0); /* its member exists */
    REQUIRE(sde_reader_read(signal_reader, &value) == SDE_OK && value.integer > 0);
}

static void
allow_timer(int how)
{
    sigset_t timer;

    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(how, &timer, NULL);
}

static void
count_crossings(struct sde_watch *watch, uint64_t vector, uint64_t crossed, void *address,
                void *count)
{
    (void)watch, (void)vector, (void)address;
    *(atomic_llong *)count += (long long)crossed;
}

static void
check_still_open(struct sde_watch *watch, uint64_t vector, uint64_t crossed, void *address,
                 void *user)
{
    (void)watch, (void)vector, (void)crossed, (void)address, (void)user;
    REQUIRE(open_watches == 1);
    flicker_calls++;
}

static void
count_steady_call(int event_set, void *address, long long vector, void *context)
{
    if (vector == 1)
        count_call(event_set, address, vector, context);
}

static _Thread_local long long own_calls;

static void
count_own_call(int event_set, void *address, long long vector, void *context)
{
    (void)event_set, (void)address, (void)vector, (void)context;
    own_calls++;
}

static void
work(uint64_t *seed, long long rounds)
{
    for (long long i = 0; i < rounds; i++) {
        long long amount = 1 + (long long)(next_random(seed) % 3);

        sde_region_begin(region);
        sde_counter_add(steady, amount);
        papi_sde_inc_counter(flicker, 1);
        papi_sde_inc_counter(doomed, 1);
        REQUIRE(!sde_histogram_record(histogram, amount));
        REQUIRE(!papi_sde_record(recorder, sizeof amount, &amount));
        REQUIRE(!papi_sde_counting_set_insert(set, sizeof amount, sizeof amount, &amount, 0));
        pass_through(doomed_region);
        count_digit((int)(next_random(seed) % COUNT_OF(made_by_digit)));
        sde_counter_add(sde_family_counter(doomed_family, amount == 1 ? "a" : "b"), 1);
        sde_region_end(region);
        steady_made += amount;
    }
    entries_made += rounds;
    flicker_made += rounds;
    records_made += rounds;
}

/* Every other worker runs an armed set of its own, which must be charged exactly its own. */
static void *
live_briefly(void *unused)
{
    uint64_t seed = (uint64_t)worker_seeds++;
    bool is_armed = seed % 2;
    long long rounds = 1 + (long long)(next_random(&seed) % 3000);
    int own = is_armed ? armed("flicker", OWN_EVERY, count_own_call) : PAPI_NULL;

    allow_timer(SIG_UNBLOCK);
    work(&seed, rounds);
    allow_timer(SIG_BLOCK);
    if (is_armed) {
        REQUIRE(own_calls == rounds / OWN_EVERY && stop(own) >= rounds);
        REQUIRE(!PAPI_cleanup_eventset(own) && !PAPI_destroy_eventset(&own));
        REQUIRE(!PAPI_unregister_thread());
    }
    return unused;
}

static void *
keep_starting_workers(void *unused)
{
    while (!should_end)
        join(spawn(live_briefly, NULL));
    return unused;
}

static long long
guarded_callback(void *unused)
{
    (void)unused;
    REQUIRE(callback_is_allowed);
    return 1;
}

static void
let_others_count(long long amount)
{
    for (long long wanted = steady_made + amount; steady_made < wanted && !should_end;)
        usleep(100);
}

static void *
keep_changing_things(void *unused)
{
    struct sde_watch *watch;

    for (int round = 0; !should_end; round++) {
        /* The last is polled, so a child starts a thread for it. */
        const struct sde_threshold thresholds[] = {
            {"L::flicker", 1 + round % 50}, {"L::doomed", 7}, {"L::group", 9}};

        doomed = new_counter("doomed");
        REQUIRE(!sde_region_create(library, "doomed_region", NULL));
        REQUIRE(!sde_family_create(library, "doomed_family", "key", NULL));
        callback_is_allowed = 1;
        REQUIRE(!papi_sde_register_counter_cb(library, "callback", 0, 0, guarded_callback, NULL));
        REQUIRE(!papi_sde_add_counter_to_group(library, "callback", "group", PAPI_SDE_SUM));
        REQUIRE(!papi_sde_add_counter_to_group(library, "doomed", "group", PAPI_SDE_SUM));
        open_watches = 1;
        REQUIRE(!sde_watch_open(&watch, thresholds,
                                2 + (CHILD_MAY_START_THREADS && CHILD_MAY_ALLOCATE),
                                round % 2 ? SDE_PER_THREAD : 0, check_still_open, NULL));
        let_others_count(round % 7 * 100);
        REQUIRE(!papi_sde_unregister_counter(library, "callback"));
        callback_is_allowed = 0;
        REQUIRE(!papi_sde_unregister_counter(library, round % 2 ? "doomed" : "group"));
        sde_watch_close(watch);
        open_watches = 0;
        REQUIRE(!papi_sde_unregister_counter(library, "doomed_region"));
        REQUIRE(!papi_sde_unregister_counter(library, "doomed_family"));
        REQUIRE(!sde_event_next(NULL, "L::doomed_*")); /* no member outlives its family */
    }
    return unused;
}

static void
use_everything_in_child(void)
{
    long long inherited = integer_of(signal_reader);

    bump(steady, 10);
    REQUIRE(integer_of(signal_reader) == inherited + 10);
    if (!CHILD_MAY_ALLOCATE)
        return;

    long long before = total_of("L::steady"), recorded = total_of("L::recorder:CNT");
    long long entries = total_of("L::region:CNT"), digits = total_of("L::family");
    uint64_t seed = 1;

    steady_made = 0;
    open_watches = 1;
    work(&seed, 100);
    papi_sde_unregister_counter(library, "callback");
    REQUIRE(total_of("L::steady") == before + steady_made);
    REQUIRE(total_of("L::region:CNT") == entries + 100 && total_of("L::family") == digits + 100);
    REQUIRE(total_of("L::recorder:CNT") == recorded + 100 && total_of("L::recorder:MAX") == 3);
}

static void *
keep_reading_and_forking(void *taken)
{
    const char *names[] = {"L::flicker", "L::group", "L::recorder:MED", "L::histogram:P99"};
    struct sde_value values[COUNT_OF(names)];
    struct sde_reader *reader;

    REQUIRE(!sde_reader_open(&reader, names, COUNT_OF(names), SDE_WAIT | SDE_FROM_BEGINNING));
    for (int round = 0; should_end < 2; round++) {
        REQUIRE(!sde_reader_take(reader, values) && values[2].integer <= 3 &&
                values[3].integer <= 3);
        *(long long *)taken += values[0].integer;
        if (round % 50 == 0) {
            REQUIRE(in_child(use_everything_in_child) == 0);
            children++;
        }
        if (round % 3 == 0) /* often, or each sort would take longer than the last */
            papi_sde_reset_recorder(recorder);
        let_others_count(100);
    }
    REQUIRE(!sde_reader_take(reader, values));
    *(long long *)taken += values[0].integer;
    sde_reader_close(reader);
    return NULL;
}

static void
set_timer(long microseconds)
{
    struct timeval period = {.tv_usec = microseconds};

    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static int
set_up_torture(void)
{
    init_papi_threads();
    steady = new_counter("steady");
    flicker = new_counter("flicker");
    OK(papi_sde_create_recorder(library, "recorder", 8, papi_sde_compare_long_long, &recorder));
    OK(papi_sde_create_counting_set(library, "set", &set));
    OK(sde_histogram_create(library, "histogram", &histogram));
    OK(sde_region_create(library, "region", &region));
    OK(sde_region_create(library, "doomed_region", &doomed_region));
    OK(sde_family_create(library, "family", "digit", &family));
    OK(sde_family_create(library, "doomed_family", "key", &doomed_family));
    OK(sde_family_set_limit(family, PLACES));
    count_digit(0);
    signal_reader = reader_of("L::steady", 0);
    allow_timer(SIG_BLOCK);
    signal(SIGALRM, on_timer);

    int event_set = set_of("steady");

    OK(PAPI_add_event(event_set, code_of("flicker")));
    arm(event_set, "steady", PAPI_EVERY, count_steady_call);
    /* The earliest, so that unarmed workers are charged to it. Its calls are not checked. */
    arm(event_set, "flicker", 1 << 30, count_steady_call);
    OK(PAPI_start(event_set));
    return event_set;
}

/* Which digits won the places is down to chance, but each has all its counts in one member. */
static void
check_family(void)
{
    long long members = 0, shared = 0, sum = 0;

    for (int digit = 0; digit < COUNT_OF(made_by_digit); digit++) {
        char name[32];

        snprintf(name, sizeof name, "L::family{%d}", digit);
        sum += made_by_digit[digit];
        if (sde_event_is_live(sde_event_find(name))) {
            EQ(total_of(name), made_by_digit[digit]);
            members++;
        } else {
            shared += made_by_digit[digit];
        }
    }
    EQ(members, PLACES);
    EQ(total_of("L::family{...}"), shared);
    EQ(total_of("L::family"), sum);
}

static void
check_region(long long elapsed)
{
    EQ(total_of("L::region:CNT"), entries_made);
    EQ(entry_crossings, entries_made / WATCH_EVERY);
    EQ(total_of("libsde::region_errors"), 0);
    ck_assert_int_le(total_of("L::region:MAX"), elapsed);
    ck_assert_int_ge(total_of("L::region:TIME"), total_of("L::region:MAX"));
    ck_assert_int_le(total_of("L::region:TIME"), (WORKERS + 1) * elapsed);
}

TEST(counts_and_calls_balance_exactly)
{
    const char *length = getenv("TORTURE_SECONDS");
    time_t end = time(NULL) + (length ? strtol(length, NULL, 10) : 4);
    int event_set = set_up_torture();
    long long accumulated = 0, taken = 0, start = clock_now();
    pthread_t threads[WORKERS + 1];
    struct sde_watch *watch, *entries = watch_of("L::region:CNT", WATCH_EVERY, 0, &entry_crossings);
    uint64_t seed = 0, elements, distinct;

    OK(sde_watch_open(&watch, &(struct sde_threshold){"L::steady", WATCH_EVERY}, 1, 0,
                      count_crossings, &crossings));
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(i ? keep_starting_workers : keep_changing_things, NULL);

    pthread_t reader = spawn(keep_reading_and_forking, &taken);

    set_timer(100);
    allow_timer(SIG_UNBLOCK);
    while (time(NULL) < end || children < 2 || !flicker_calls) {
        work(&seed, 50);
        accumulated += accum_of(event_set);
    }
    should_end = 1;
    for (int i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
    set_timer(0);
    allow_timer(SIG_BLOCK);
    should_end = 2;
    join(reader);
    sde_overflow_drain();
    accumulated += stop(event_set);
    sde_watch_close(watch);
    sde_watch_close(entries);
    printf("%lld events, %lld overflow calls, %lld threads, %lld forks\n", (long long)steady_made,
           (long long)calls, (long long)worker_seeds, (long long)children);
    EQ(accumulated, steady_made);
    EQ(calls, steady_made / PAPI_EVERY);
    EQ(crossings, steady_made / WATCH_EVERY);
    EQ(taken, flicker_made);
    EQ(total_of("L::histogram:CNT"), records_made);
    OK(sde_event_set_counts(sde_event_next(NULL, "L::set"), &elements, &distinct, NULL, 0));
    EQ((long long)elements, records_made);
    EQ(total_of("libsde::overflow_calls_dropped"), 0);
    check_region(clock_now() - start);
    check_family();
}
