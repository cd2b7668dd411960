#include "run.h"

#include <stdarg.h>
#include <stdio.h>

#include "harness.h"
#include "turns.h"

enum {
    FULL_STEPS = 80000, /* enough to meet every rare case */
    NOTES_KEPT = 60,
    NOTE_SIZE = 120,
};

static const char *const rare_case_names[RARE_CASES] = {
    [START_THAT_LIBPAPI_ARMS_AGAIN] = "a start that libpapi arms again",
    [START_WITH_EVENT_ARMED_IN_TWO_SETS] = "a start with one event armed in two sets",
    [START_WITH_CALLS_OWED] = "a start with calls owed",
    [THRESHOLD_CHANGED] = "a threshold changed without disarming",
    [OWED_CALLS_DROPPED] = "owed calls dropped",
    [ARMED_SET_EDITED] = "an armed set edited",
    [CALL_INSIDE_INCREMENT] = "a call inside an increment",
    [CALL_FOR_THREAD_SCOPE] = "a call for one thread's increments",
    [CALL_FOR_POLLED_EVENT] = "a call for a polled event",
    [PROFILE_SAMPLE] = "a profile sample",
    [WRITE_ACCEPTED] = "an accepted write",
    [WRITE_REFUSED] = "a refused write",
    [CALL_OWED_BY_ANOTHER_THREAD] = "a call owed by another thread",
    [READ_BY_ANOTHER_THREAD] = "a read by another thread",
    [RESET_BY_ANOTHER_THREAD] = "a reset by another thread",
    [STOP_BY_ANOTHER_THREAD] = "a stop by another thread",
    [EARLIEST_OF_SEVERAL_CHARGED] = "a charge to the earliest of several sets",
};

static const char *const feature_names[FEATURES] = {
    [SUFFIXES] = "suffixes",         [POLLING] = "polling",
    [SEVERAL_SETS] = "several-sets", [THRESHOLD_CHANGES] = "threshold-changes",
    [ARMED_EDITS] = "armed-edits",   [FOREIGN_SETS] = "foreign-sets",
    [RACING_STOPS] = "racing-stops", [RACING_READS] = "racing-reads",
};

struct configuration configuration;

static unsigned long long seed, step, steps;
static uint64_t random_state;
static const char *left_out;
static bool has_feature[FEATURES], is_verbose;
static long long times_covered[RARE_CASES];

static struct note {
    unsigned long long step;
    int thread;
    char text[NOTE_SIZE];
} notes[NOTES_KEPT];
static size_t note_count;

static unsigned long long
number_from_environment(const char *name, unsigned long long otherwise)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : otherwise;
}

void
run_begin(const struct configuration *chosen, int number)
{
    configuration = *chosen;
    seed = number_from_environment("MODEL_SEED", 1);
    steps = number_from_environment("MODEL_STEPS", FEWER_IF_SLOW(FULL_STEPS));
    is_verbose = number_from_environment("MODEL_VERBOSE", 0);
    left_out = getenv("MODEL_WITHOUT");
    random_state = seed << 8 | (unsigned)number;
    for (int i = 0; i < FEATURES; i++)
        has_feature[i] = !run_leaves_out(feature_names[i]);
    has_feature[POLLING] &= !configuration.has_no_polling;
    configuration.has_thread_scope &= has_feature[SUFFIXES];
}

bool
run_next_step(void)
{
    if (step == steps)
        return false;
    step++;
    return true;
}

bool
run_leaves_out(const char *word)
{
    for (const char *rest = left_out; rest && *rest; rest += strspn(rest, ",")) {
        size_t length = strcspn(rest, ",");

        if (length == strlen(word) && strncmp(rest, word, length) == 0)
            return true;
        rest += length;
    }
    return false;
}

bool
run_has(enum feature feature)
{
    return has_feature[feature];
}

bool
run_is_full(void)
{
    return steps >= FULL_STEPS && !left_out;
}

void
run_cover(enum rare_case rare_case)
{
    times_covered[rare_case]++;
}

void
run_check_coverage(void)
{
    int possible = configuration.threads == 1       ? CALL_OWED_BY_ANOTHER_THREAD
                   : !configuration.has_thread_init ? EARLIEST_OF_SEVERAL_CHARGED
                                                    : RARE_CASES;

    for (int i = 0; i < possible; i++) {
        if (i == CALL_FOR_POLLED_EVENT && !run_has(POLLING))
            continue;
        if (is_verbose)
            fprintf(stderr, "%lld times: %s\n", times_covered[i], rare_case_names[i]);
        if (!times_covered[i] && run_is_full())
            run_fail("the run never had %s", rare_case_names[i]);
    }
}

int
random_below(int bound)
{
    return (int)(next_random(&random_state) % (uint64_t)bound);
}

static void
print_note(const struct note *note)
{
    fprintf(stderr, "step %llu, thread %d: %s\n", note->step, note->thread, note->text);
}

void
run_note(const char *format, ...)
{
    struct note *note = &notes[note_count++ % NOTES_KEPT];
    va_list arguments;

    note->step = step;
    note->thread = this_thread;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
    vsnprintf(note->text, sizeof note->text, format, arguments);
    va_end(arguments);
    if (is_verbose)
        print_note(note);
}

void
run_fail(const char *format, ...)
{
    char cause[2 * NOTE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fprintf(stderr, "The last steps (%s):\n", configuration.name);
    for (size_t i = note_count > NOTES_KEPT ? note_count - NOTES_KEPT : 0; i < note_count; i++)
        print_note(&notes[i % NOTES_KEPT]);
    ck_abort_msg("MODEL_SEED=%llu (%s), step %llu: %s", seed, configuration.name, step, cause);
    abort();
}
