/* Reading arenas from outside, with sdetool's reader, while their processes do their worst.
 *
 * Each test runs this program again as the subject, since libsde reads SDE_PUBLISH at load.
 * TORTURE_SECONDS makes the tests run for longer. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "layout/services.h"
#include "model/total.h"
#include "observe/arena_file.h"
#include "observe/attach.h"
#include "observe/survey.h"
#include "protocol/clock.h"
#include "util/memory.h"

enum {
    COUNTERS = 8,
    MOST_THREADS = 4096,
    GENERATIONS = 3,
    LEDGER = 100, /* the descriptor under which the subject finds it */
    LONGEST_NAME = 200,
    NAMES = 20000,
};

/* The subject's own counts. A thread adds here just after it has added to a counter. */
struct ledger {
    atomic_llong threads;
    struct {
        _Alignas(64) _Atomic long long counted[COUNTERS], recorded, entered, looked_up;
    } of[MOST_THREADS];
};

static struct ledger *ledger;
static void *counters[COUNTERS];
static struct sde_histogram *histogram;
static struct sde_region *region;
static struct sde_family *family;
static int generation;
static char folder[] = "/dev/shm/sde-test-XXXXXX";

static void start_worker(void);

static void *
member_for(int which)
{
    return sde_family_counter(family, (char[]){(char)('0' + which), '\0'});
}

/* It counts, and now and then starts another thread in its place, or forks. */
static void *
work(void *unused)
{
    int place = (int)atomic_fetch_add(&ledger->threads, 1);
    unsigned seed = (unsigned)place;

    for (int steps = 1 + rand_r(&seed) % 5000; place < MOST_THREADS; steps--) {
        int which = rand_r(&seed) % COUNTERS;

        if (which % 2)
            sde_counter_add(counters[which], 1);
        else
            papi_sde_inc_counter(counters[which], 1);
        ledger->of[place].counted[which]++;
        sde_histogram_record(histogram, which);
        ledger->of[place].recorded++;
        sde_region_begin(region);
        sde_counter_add(member_for(which), 1);
        ledger->of[place].looked_up++;
        sde_region_end(region);
        ledger->of[place].entered++;
        if (steps > 0)
            continue;
        if (generation < GENERATIONS && rand_r(&seed) % 4 == 0 && fork() == 0) {
            generation++;
            start_worker();
            return work(unused);
        }
        start_worker();
        break;
    }
    return unused;
}

static void
start_worker(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_detach(thread);
}

static void
create_events(void)
{
    library = papi_sde_init("T");
    for (int i = 0; i < COUNTERS; i++) {
        char name[] = {'c', (char)('0' + i), '\0'};

        papi_sde_create_counter(library, name, PAPI_SDE_DELTA, &counters[i]);
        papi_sde_add_counter_to_group(library, name, "sum", PAPI_SDE_SUM);
    }
    sde_histogram_create(library, "histogram", &histogram);
    sde_region_create(library, "region", &region);
    sde_family_create(library, "family", "digit", &family);
    sde_family_set_limit(family, COUNTERS / 2);
}

static void
count_and_fork(void)
{
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, LEDGER, 0);
    create_events();
    start_worker();
    start_worker();
}

/* A name says what it must be: its number, then as many of one letter as that number decides. */
static void
make_name(char *name, unsigned number)
{
    int length = sprintf(name, "n%u-", number);

    memset(name + length, 'a' + (int)(number % 26), number % LONGEST_NAME);
    name[(unsigned)length + number % LONGEST_NAME] = '\0';
}

static volatile long long carries;

static void *
count_briefly(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        papi_sde_inc_counter(counters[i % COUNTERS], 0xffff);
        sde_histogram_record(histogram, i);
        pass_through(region);
        papi_sde_inc_counter(member_for(i % COUNTERS), 0xffff);
    }
    return unused;
}

static void *
count_on_new_threads(void *unused)
{
    for (pthread_t thread;; pthread_join(thread, NULL)) {
        pthread_create(&thread, NULL, count_briefly, NULL);
        for (int i = 0; i < 20000; i++)
            carries += 0xffffffff; /* both halves change, so a torn value is far off */
    }
    return unused;
}

static void
register_and_count(void)
{
    char name[LONGEST_NAME + 16];
    pthread_t thread;
    void *counter;

    create_events();
    papi_sde_register_counter(library, "variable", PAPI_SDE_DELTA, PAPI_SDE_long_long,
                              (void *)&carries);
    pthread_create(&thread, NULL, count_on_new_threads, NULL);
    for (unsigned round = 0;; round++) {
        make_name(name, round % NAMES);
        papi_sde_create_counter(library, name, PAPI_SDE_DELTA, &counter);
        papi_sde_describe_counter(library, name, name);
        papi_sde_inc_counter(counter, 1);
        papi_sde_unregister_counter(library, name);
        if (round % 64 == 0) {
            papi_sde_unregister_counter(library, "histogram");
            sde_histogram_create(library, "histogram", &(struct sde_histogram *){NULL});
            papi_sde_unregister_counter(library, "region");
            sde_region_create(library, "region", NULL);
            papi_sde_unregister_counter(library, "family");
            sde_family_create(library, "family", "digit", NULL);
        }
    }
}

__attribute__((constructor)) static void
become_subject(void)
{
    const char *role = getenv("SUBJECT_ROLE");

    if (!role)
        return;
    (strcmp(role, "forks") ? register_and_count : count_and_fork)();
    for (;;)
        pause();
}

static pid_t
start_subject(const char *role, bool is_published)
{
    pid_t subject = fork();

    if (subject < 0) /* kill would take -1 for every process */
        ck_abort_msg("cannot fork: %s", strerror(errno));
    if (subject == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* in case the test fails */
        if (is_published)
            setenv("SDE_PUBLISH", folder, 1);
        setenv(SDEI_TOOL_PATHS, "1", 1);
        setenv("SUBJECT_ROLE", role, 1);
        _exit(execl("/proc/self/exe", "subject", (char *)NULL));
    }
    setpgid(subject, subject);
    return subject;
}

static void
kill_all(pid_t group)
{
    kill(-group, SIGKILL);
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
}

static int64_t
deadline(void)
{
    const char *seconds = getenv("TORTURE_SECONDS");

    return monotonic_now() + (seconds ? atoi(seconds) : 2) * NANOSECONDS_PER_SECOND;
}

static glob_t
files_in_folder(const char *pattern)
{
    char *path = new_text("%s/%s", folder, pattern);
    glob_t files = {0};

    glob(path, 0, NULL, &files);
    free(path);
    return files;
}

static void
empty_folder(void)
{
    glob_t files = files_in_folder("*");

    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
}

static long long
final_total(const struct run *run, const char *name)
{
    const struct event *event = run_find_event(run, name);
    struct total total = event ? total_of_event(event) : (struct total){.is_final = true};

    ck_assert(total.is_final);
    return total.value.integer;
}

/* A survey leaves out the tree of regions, which is read only from files that are open to write. */
static void
add_up_tree(const struct survey *survey, long long *entries, long long *gained)
{
    struct run run = {0};
    struct destination destination = {&run, .rank.size = 1};

    FOR_EACH(const char, file, &survey->dead) {
        struct sampler *sampler =
            sampler_open(arena_file_open(file, true), &survey->choice, &destination);

        sampler_sample(sampler, SAMPLE_LAST);
        sampler_close(sampler);
    }
    FOR_EACH(const struct path, path, &run.paths.root.children) {
        *entries += (long long)path->count;
        FOR_EACH(const struct path, gain, &path->gains)
            *gained += (long long)gain->gain;
    }
    run_free(&run);
}

/* Returns how many counts the ledger lacks. */
static long long
check_region_and_family(const struct survey *survey, int threads)
{
    const struct run *run = survey->destination.run;
    long long entered = 0, looked_up = 0, in_members = 0, gained = 0, in_tree = 0;
    long long entries = final_total(run, "T::region:CNT"), sum = final_total(run, "T::family");

    for (int place = 0; place < threads; place++) {
        entered += ledger->of[place].entered;
        looked_up += ledger->of[place].looked_up;
    }
    FOR_EACH(const struct event, event, &run->events)
        if (!strncmp(event->name, "T::family{", strlen("T::family{")))
            in_members += final_total(run, event->name);
    add_up_tree(survey, &in_tree, &gained);
    ck_assert_int_eq(sum, in_members);
    ck_assert_int_eq(final_total(run, "T::region"), entries);
    ck_assert_int_ge(final_total(run, "T::region:TIME"), final_total(run, "T::region:MAX"));
    /* A thread raises these in turn, from left to right, and may be killed between any two. */
    ck_assert_msg(sum >= looked_up && looked_up >= gained && gained >= in_tree &&
                      in_tree >= entries && entries >= entered,
                  "out of order: %lld, %lld, %lld, %lld, %lld, %lld", sum, looked_up, gained,
                  in_tree, entries, entered);
    return sum - entered;
}

/* Returns how many processes had published. */
static size_t
check_against_ledger(const struct choice *choice)
{
    int threads = ledger->threads < MOST_THREADS ? (int)ledger->threads : MOST_THREADS;
    long long recorded = 0, sum = 0, in_flight = 0;
    struct run run = {0};
    struct survey survey = {*choice, {&run, .rank.size = 1}, .folder = folder};

    survey_sample(&survey, SAMPLE_LAST, true);
    for (int which = 0; which < COUNTERS; which++) {
        char name[] = {'T', ':', ':', 'c', (char)('0' + which), '\0'};
        long long counted = 0, seen = final_total(&run, name);

        for (int place = 0; place < threads; place++)
            counted += ledger->of[place].counted[which];
        ck_assert_int_ge(seen, counted);
        in_flight += seen - counted;
        sum += seen;
    }
    for (int place = 0; place < threads; place++)
        recorded += ledger->of[place].recorded;
    ck_assert_int_ge(final_total(&run, "T::histogram"), recorded);
    in_flight += final_total(&run, "T::histogram") - recorded;
    in_flight += check_region_and_family(&survey, threads);
    ck_assert_int_le(
        in_flight, 2 * (long long)survey.dead.count); /* each process has two threads that count */
    ck_assert_int_eq(final_total(&run, "T::sum"), sum);
    ck_assert_ptr_null(run.incomplete);

    size_t processes = survey.dead.count;

    survey_free(&survey);
    run_free(&run);
    return processes;
}

static struct choice
everything(void)
{
    static void *star[] = {"*"};
    static const struct list patterns = {star, 1};

    return (struct choice){&patterns, true, .splits_by_thread = true, .has_regions = true};
}

TEST(totals_are_exact_whenever_threads_and_forks_are_killed)
{
    struct choice choice = everything();
    unsigned seed = (unsigned)getpid();
    size_t most_processes = 0;

    ck_assert(mkdtemp(folder) && dup2(memfd_create("ledger", 0), LEDGER) == LEDGER);
    ck_assert(ftruncate(LEDGER, sizeof *ledger) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, LEDGER, 0);
    for (int64_t end = deadline(); monotonic_now() < end || most_processes < 4; empty_folder()) {
        memset(ledger, 0, sizeof *ledger);

        pid_t subject = start_subject("forks", true);

        await(&ledger->threads, 1 + rand_r(&seed) % 40);
        if (rand_r(&seed) % 2) /* the first process goes before its children */
            kill(subject, SIGKILL);
        usleep((unsigned)rand_r(&seed) % 2000);
        kill_all(subject);

        size_t processes = check_against_ledger(&choice);

        most_processes = processes > most_processes ? processes : most_processes;
    }
    rmdir(folder);
}

/* Starts the subject that registers, and a sampler of it. */
static struct sampler *
follow_new_subject(const struct choice *choice, const struct destination *destination,
                   bool is_published)
{
    struct list arenas = {0};

    ck_assert_ptr_nonnull(mkdtemp(folder));
    arena_files_begin();
    for (pid_t subject = start_subject("registers", is_published); !arenas.count;)
        attach_to_process(subject, choice->splits_by_thread, &arenas);

    struct sampler *sampler = sampler_open(arenas.items[0], choice, destination);

    list_clear(&arenas, NULL);
    return sampler;
}

static void
clean_up(struct sampler *sampler, struct run *run)
{
    sampler_close(sampler);
    arena_files_end();
    run_free(run);
    empty_folder();
    rmdir(folder);
}

struct rises {
    long long all, of_variable;
};

static void
check_rise(struct rises *rises, const struct process_event *process_event, struct sde_value before)
{
    const struct event *event = process_event->rank_event->event;

    if (event->merge != SDEI_MERGE_SUM || (process_event->value.type == before.type &&
                                           process_event->value.integer == before.integer))
        return;
    if (process_event->value.integer < before.integer)
        ck_abort_msg("%s fell from %lld to %lld", event->name, (long long)before.integer,
                     (long long)process_event->value.integer);
    if (!strcmp(event->name, "T::variable") && process_event->value.integer % 0xffffffff)
        ck_abort_msg("the variable was torn");
    rises->all++;
    rises->of_variable += !strcmp(event->name, "T::variable");
}

static void
sample_and_check_rises(struct sampler *sampler, const struct run *run, struct rises *rises)
{
    struct snapshot before = {0};

    snapshot_take(&before, run);
    sampler_sample(sampler, SAMPLE_VALUES);
    FOR_EACH(const struct process, process, &run->processes)
        FOR_EACH(const struct process_event, each, &process->process_events)
            check_rise(rises, each, snapshot_find(&before, each)->value);
    snapshot_free(&before);
}

static void
check_names(const struct run *run)
{
    char name[LONGEST_NAME + 16];

    FOR_EACH(const struct event, event, &run->events) {
        if (strncmp(event->name, "T::n", 4) != 0)
            continue;
        make_name(name, (unsigned)strtoul(event->name + 4, NULL, 10));
        if (strcmp(event->name + 3, name) != 0 ||
            (*event->description && strcmp(event->description, name) != 0))
            ck_abort_msg("'%s' or its description is torn", event->name);
    }
}

/* A thread's row never has more than the whole counter. */
static void
check_threads(const struct run *run)
{
    const struct event *event = run_find_event(run, "T::c0");
    struct threads threads = {0};

    if (event)
        threads_over(extent_of_event(event), total_of_event(event), &threads);
    for (size_t i = 0; i < threads.count; i++)
        if (threads.all[i].value < 0)
            ck_abort_msg("thread %d has %lld", (int)threads.all[i].tid,
                         (long long)threads.all[i].value);
    free(threads.all);
}

/* The arena is a file, and then the subject's private memory. */
TEST_EACH(a_reader_that_never_pauses_sees_no_torn_name_and_no_fall, 2)
{
    struct choice choice = everything();
    struct rises rises = {0};
    struct run run = {0};
    struct destination destination = {&run, .rank.size = 1};
    struct sampler *sampler = follow_new_subject(&choice, &destination, !_i);

    for (int64_t end = deadline();
         !sampler->arena->trouble &&
         (monotonic_now() < end || run.events.count < NAMES || rises.of_variable < 10);) {
        sample_and_check_rises(sampler, &run, &rises);
        check_threads(&run);
    }
    kill_all((pid_t)sampler->writer.pid);
    ck_assert_pstr_eq(sampler->arena->trouble, NULL);
    ck_assert(
        _i ||
        sampler->arena->header->segments[1].address); /* the file has grown under the reader */
    check_names(&run);
    ck_assert_int_gt(rises.all, NAMES / 2);
    clean_up(sampler, &run);
}

TEST(a_file_that_is_cut_short_under_the_reader_is_an_error)
{
    struct choice choice = everything();
    struct run run = {0};
    struct destination destination = {&run, .rank.size = 1};
    struct sampler *sampler = follow_new_subject(&choice, &destination, true);

    while (run.events.count < 200)
        sampler_sample(sampler, SAMPLE_VALUES);
    kill_all((pid_t)sampler->writer.pid);
    ck_assert_int_eq(truncate(sampler->arena->name, 4096), 0);
    sampler_sample(sampler, SAMPLE_LAST);
    ck_assert_pstr_eq(sampler->arena->trouble, "was cut short while it was being read");
    ck_assert(!total_of_event(run_find_event(&run, "T::c0")).is_final);
    clean_up(sampler, &run);
}
