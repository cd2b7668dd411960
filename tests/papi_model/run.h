/* One run: its settings, its random numbers, what it has covered, and the report of a failure.
 * Only the thread whose turn it is may call these. */
#pragma once

#include <stdbool.h>

struct configuration {
    const char *name;
    int threads;
    bool has_thread_init;
    bool has_no_polling;   /* so no signals, and each call has one right moment */
    bool has_thread_scope; /* SDE_PAPI_SCOPE=thread */
};

/* What a run must do at least once, or it has not tested what it claims to. */
enum rare_case {
    START_THAT_LIBPAPI_ARMS_AGAIN,
    START_WITH_EVENT_ARMED_IN_TWO_SETS,
    START_WITH_CALLS_OWED,
    THRESHOLD_CHANGED,
    OWED_CALLS_DROPPED,
    ARMED_SET_EDITED,
    CALL_INSIDE_INCREMENT,
    CALL_FOR_THREAD_SCOPE,
    CALL_FOR_POLLED_EVENT,
    PROFILE_SAMPLE,
    WRITE_ACCEPTED,
    WRITE_REFUSED,
    /* These need several threads. */
    CALL_OWED_BY_ANOTHER_THREAD,
    READ_BY_ANOTHER_THREAD,
    RESET_BY_ANOTHER_THREAD,
    STOP_BY_ANOTHER_THREAD,
    /* This needs several running sets too. */
    EARLIEST_OF_SEVERAL_CHARGED,
    RARE_CASES,
};

/* What MODEL_WITHOUT can leave out, besides any kind of step. */
enum feature {
    SUFFIXES,
    POLLING,
    SEVERAL_SETS,      /* on one thread */
    THRESHOLD_CHANGES, /* without disarming */
    ARMED_EDITS,       /* adding and removing events while a set is armed */
    FOREIGN_SETS,      /* reading, resetting and stopping another thread's set */
    RACING_STOPS,      /* stopping it while a signal may be making its calls */
    RACING_READS,      /* reading it while a signal may be taking its profile samples */
    FEATURES,
};

extern struct configuration configuration;

void run_begin(const struct configuration *chosen, int number);

/* Counts a step, or returns false if the run has had them all. */
bool run_next_step(void);

bool run_leaves_out(const char *word);
bool run_has(enum feature feature);

/* Whether the run is long enough, and unrestricted, to be sure of covering everything. */
bool run_is_full(void);

void run_cover(enum rare_case rare_case);
void run_check_coverage(void);

int random_below(int bound);

/* Describes what is about to be done, for the report of a failure. */
__attribute__((format(printf, 1, 2))) void run_note(const char *format, ...);
__attribute__((format(printf, 1, 2), noreturn)) void run_fail(const char *format, ...);
