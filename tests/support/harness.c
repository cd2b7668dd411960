#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

papi_handle_t library;
static TCase *cases;

static void
set_up(void)
{
    library = papi_sde_init("L");
}

void
harness_add(const TTest *test, int repeats)
{
    if (!cases)
        cases = tcase_create("all");
    tcase_add_loop_test(cases, test, 0, repeats);
}

void
harness_abort(const char *file, int line, const char *condition)
{
    dprintf(STDOUT_FILENO, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

void *
new_counter(const char *name)
{
    void *counter = NULL;

    REQUIRE(papi_sde_create_counter(library, name, PAPI_SDE_DELTA, &counter) == SDE_OK && counter);
    return counter;
}

void
export_variable(const char *name, int mode, volatile long long *variable)
{
    OK(papi_sde_register_counter(library, name, mode, PAPI_SDE_long_long, (void *)variable));
}

void
bump(void *counter, long long times)
{
    while (times-- > 0)
        papi_sde_inc_counter(counter, 1);
}

void
pass_through(struct sde_region *region)
{
    sde_region_begin(region);
    sde_region_end(region);
}

long long
clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

struct sde_reader *
reader_of(const char *name, unsigned flags)
{
    struct sde_reader *reader = NULL;

    REQUIRE(sde_reader_open(&reader, &name, 1, flags) == SDE_OK);
    return reader;
}

long long
integer_of(struct sde_reader *reader)
{
    struct sde_value value;

    REQUIRE(sde_reader_read(reader, &value) == SDE_OK && value.type != SDE_TYPE_NONE);
    return value.integer;
}

static void
add_crossings(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address,
              void *sum)
{
    (void)watch, (void)vector, (void)address;
    *(atomic_llong *)sum += (long long)crossings;
}

struct sde_watch *
watch_of(const char *name, int64_t every, unsigned flags, atomic_llong *crossings)
{
    struct sde_threshold threshold = {name, every};
    struct sde_watch *watch = NULL;

    REQUIRE(sde_watch_open(&watch, &threshold, 1, flags, add_crossings, crossings) == SDE_OK);
    return watch;
}

long long
load_argument(void *value)
{
    return *(atomic_llong *)value;
}

long long
total_of(const char *name)
{
    struct sde_reader *reader = reader_of(name, SDE_FROM_BEGINNING);
    long long total = integer_of(reader);

    sde_reader_close(reader);
    return total;
}

pthread_t
spawn(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

void
join(pthread_t thread)
{
    REQUIRE(pthread_join(thread, NULL) == 0);
}

struct bumps {
    void *counter;
    long long times;
};

static void *
run_bumps(void *argument)
{
    const struct bumps *bumps = argument;

    bump(bumps->counter, bumps->times);
    return NULL;
}

void
bump_on_threads(void *counter, long long times_each, int threads)
{
    struct bumps bumps = {counter, times_each};
    pthread_t workers[threads];

    for (int i = 0; i < threads; i++)
        workers[i] = spawn(run_bumps, &bumps);
    for (int i = 0; i < threads; i++)
        join(workers[i]);
}

void
await(const atomic_llong *value, long long wanted)
{
    while (*value < wanted)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static atomic_llong takes, takes_with_something;

long long
note_take(long long amount)
{
    takes_with_something += amount != 0;
    takes++;
    return amount;
}

void
await_take(void)
{
    await(&takes, takes + 2); /* the first may have begun already */
}

long long
fruitful_takes(void)
{
    return takes_with_something;
}

int
in_child(void (*body)(void))
{
    int status = -1;
    pid_t child = fork();

    if (child == 0) {
        body();
        _exit(0);
    }
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

int
count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    REQUIRE(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* A 64-bit linear congruential generator, with its weak low bits mixed. */
uint64_t
next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state ^ (*state >> 29) ^ (*state >> 47);
}

static FILE *capture;
static int real_stderr;

void
capture_stderr(void)
{
    capture = tmpfile();
    REQUIRE(capture);
    real_stderr = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
}

const char *
captured_stderr(void)
{
    static char text[8192];

    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    rewind(capture);
    text[fread(text, 1, sizeof text - 1, capture)] = '\0';
    fclose(capture);
    return text;
}

int
main(void)
{
    Suite *suite = suite_create(program_invocation_short_name);
    SRunner *runner = srunner_create(suite);

    tcase_add_checked_fixture(cases, set_up, NULL);
    tcase_set_timeout(cases, 60);
    suite_add_tcase(suite, cases);
    srunner_run_all(runner, CK_ENV);

    bool passed = srunner_ntests_failed(runner) == 0 && srunner_ntests_run(runner) > 0;

    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
