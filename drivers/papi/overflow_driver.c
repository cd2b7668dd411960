/* Arms thresholds on the example library's events, and checks that each call came. */
#include <argp.h>
#include <error.h>
#include <limits.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "session.h"

enum {
    MAX_EVENTS = 16,
};

struct armed_event {
    const char *argument;
    int threshold;
    char name[PAPI_MAX_STR_LEN];
    long long calls;
};

/* PAPI's handler has no user pointer. It runs only on the main thread, which owns this. */
static struct {
    const char *path;
    int threads;
    bool is_verbose;
    struct armed_event events[MAX_EVENTS];
    int event_count;
} run = {.threads = 1};

static void
on_overflow(int event_set, void *address, long long vector, void *context)
{
    int indices[MAX_EVENTS], index_count = MAX_EVENTS;
    int codes[MAX_EVENTS], code_count = MAX_EVENTS;
    char name[PAPI_MAX_STR_LEN];

    (void)address, (void)context;
    check_papi(PAPI_get_overflow_event_index(event_set, vector, indices, &index_count),
               "PAPI_get_overflow_event_index");
    check_papi(PAPI_list_events(event_set, codes, &code_count), "PAPI_list_events");
    for (int i = 0; i < index_count; i++) {
        struct armed_event *event = &run.events[indices[i]];

        check_papi(PAPI_event_code_to_name(codes[indices[i]], name), "PAPI_event_code_to_name");
        event->calls += !strcmp(name, event->name);
        if (run.is_verbose)
            printf("overflow: vector 0x%llx, index %d, %s, call %lld\n", vector, indices[i], name,
                   event->calls);
    }
}

static void
add_argument(char *argument, const struct argp_state *state)
{
    char *equals = strrchr(argument, '=');

    if (!equals)
        argp_error(state, "'%s' needs a threshold, as in words=100", argument);
    else if (run.event_count == MAX_EVENTS)
        argp_error(state, "at most %d events can be armed", MAX_EVENTS);
    else {
        *equals = '\0';
        run.events[run.event_count++] = (struct armed_event){
            .argument = argument, .threshold = parse_count(equals + 1, INT_MAX, "a threshold")};
    }
}

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    if (key == 't')
        run.threads = parse_count(argument, MAX_THREADS, "--threads");
    else if (key == 'v')
        run.is_verbose = true;
    else if (key == ARGP_KEY_ARG && !run.path)
        run.path = argument;
    else if (key == ARGP_KEY_ARG)
        add_argument(argument, state);
    else if (key == ARGP_KEY_END && !run.event_count)
        argp_error(state, "give a text file and at least one EVENT=THRESHOLD");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void
arm_events(int event_set)
{
    for (int i = 0; i < run.event_count; i++) {
        struct armed_event *event = &run.events[i];
        int code = session_add_event(event_set, event->argument);

        check_papi(PAPI_event_code_to_name(code, event->name), "PAPI_event_code_to_name");

        int result =
            PAPI_overflow(event_set, code, event->threshold, PAPI_OVERFLOW_HARDWARE, on_overflow);

        if (result != PAPI_OK)
            error(EXIT_BAD_INPUT, 0, "cannot arm '%s': %s. Choose an integer event.",
                  event->argument, PAPI_strerror(result));
    }
}

static bool
print_table(const long long *totals)
{
    bool all_agree = true;

    printf("%-30s %12s %10s %10s %10s\n", "event", "total", "threshold", "calls due", "calls made");
    for (int i = 0; i < run.event_count; i++) {
        const struct armed_event *event = &run.events[i];
        long long due = totals[i] / event->threshold;

        printf("%-30s %12lld %10d %10lld %10lld%s\n", event->name, totals[i], event->threshold, due,
               event->calls, due == event->calls ? "" : "  MISMATCH");
        all_agree &= due == event->calls;
    }
    return all_agree;
}

int
main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"threads", 't', "N", 0, "Count on N threads (default 1)", 0},
        {"verbose", 'v', NULL, 0, "Print each call of the handler", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "FILE EVENT=THRESHOLD...",
        .doc = "Count the words of FILE with PAPI overflow thresholds armed. The exit status is 1 "
               "unless the calls made equal the calls due.\v"
               "Example: sde-overflow-driver --threads 4 README.md words=100 collisions=25",
    };
    long long totals[MAX_EVENTS] = {0};
    int event_set;

    argp_err_exit_status = EXIT_BAD_INPUT;
    argp_parse(&parser, argc, argv, 0, NULL, NULL);

    struct text text = read_text(run.path);
    struct wordfreq *table = session_open(&event_set);

    arm_events(event_set);
    check_papi(PAPI_start(event_set), "PAPI_start");
    session_count(table, text.bytes, text.size, (size_t)run.threads);
    check_papi(PAPI_stop(event_set, totals), "PAPI_stop");
    session_close(table);
    free(text.bytes);
    return print_table(totals) ? EXIT_SUCCESS : EXIT_FAILURE;
}
