/* Declares Check tests that register themselves. Each runs in a process of its own, with the
 * library "L" initialised. */
#pragma once

#include <check.h>
#include <pthread.h>
#include <sde.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C++" {
#include <atomic>
}
using std::atomic_llong;
#else
#include <stdatomic.h>
#endif

void harness_add(const TTest *test, int repeats);

/* The body of a TEST_EACH sees its case number as _i. */
#define TEST_EACH(name, repeats)                                                                   \
    static void name(int);                                                                         \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        harness_add(&test, repeats);                                                               \
    }                                                                                              \
    static void name(int _i __attribute__((unused)))
#define TEST(name) TEST_EACH(name, 1)

#define EQ(got, want) ck_assert_int_eq(got, want)
#define OK(call) EQ(call, 0)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* For hot loops and signal handlers: Check writes to a file at every assertion, passed or not. */
#define REQUIRE(condition) ((condition) ? (void)0 : harness_abort(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void harness_abort(const char *file, int line, const char *condition);

extern papi_handle_t library;

void *new_counter(const char *name);
void export_variable(const char *name, int mode, volatile long long *variable);
void bump(void *counter, long long times);

/* Makes one whole entry of a region. */
void pass_through(struct sde_region *region);

/* The clock that regions use, in nanoseconds. */
long long clock_now(void);

pthread_t spawn(void *(*body)(void *), void *argument);
void join(pthread_t thread);

/* Increments on that many new threads at once, and waits for them. */
void bump_on_threads(void *counter, long long times_each, int threads);

/* Returns once the value has reached `wanted`. The test's time limit ends a wait that fails. */
void await(const atomic_llong *value, long long wanted);

/* Keeps writers from finishing before a reader has begun. The reader passes each amount that it
 * takes through note_take(), and a writer calls await_take() after each of its BATCHES. So at least
 * that many takes find something. */
enum {
    BATCHES = 20,
};
long long note_take(long long amount);
void await_take(void);
long long fruitful_takes(void);

/* Runs `body` in a forked child, and returns its wait status. */
int in_child(void (*body)(void));

/* ThreadSanitizer and QEMU 7.2 both abort if the child of a threaded process starts a thread. */
#if defined(__SANITIZE_THREAD__) || defined(IS_EMULATED)
#define CHILD_MAY_START_THREADS 0
#else
#define CHILD_MAY_START_THREADS 1
#endif

/* For the length of a long run. QEMU is slow, and shows no ordering that the host does not have.
 * ThreadSanitizer is as slow, and finds a race without waiting for it to go wrong. */
#ifdef IS_EMULATED
#define FEWER_IF_SLOW(rounds) ((rounds) / 8)
#elif defined(__SANITIZE_THREAD__)
#define FEWER_IF_SLOW(rounds) ((rounds) / 4)
#else
#define FEWER_IF_SLOW(rounds) (rounds)
#endif

int count_threads(void);
uint64_t next_random(uint64_t *state);

/* What is written to stderr between these two. The text lasts until the next capture. */
void capture_stderr(void);
const char *captured_stderr(void);

/* A reader of one event, and its value as an integer. */
struct sde_reader *reader_of(const char *name, unsigned flags);
long long integer_of(struct sde_reader *reader);

/* A watch of one event, which adds its crossings to `*crossings`. */
struct sde_watch *watch_of(const char *name, int64_t every, unsigned flags,
                           atomic_llong *crossings);

/* A callback that returns the atomic_llong at its argument. */
long long load_argument(void *value);

/* The event's value, counted from its beginning. */
long long total_of(const char *name);
