/* Reads the example library's events phase by phase, and checks the sum against its own totals. */
#include <argp.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "session.h"

enum {
    EVENT_COUNT = 3,
    MAX_PHASES = 1000000,
};

struct options {
    const char *path;
    int threads, phases;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == 't')
        options->threads = parse_count(argument, MAX_THREADS, "--threads");
    else if (key == 'p')
        options->phases = parse_count(argument, MAX_PHASES, "--phases");
    else if (key == ARGP_KEY_ARG && !options->path)
        options->path = argument;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "give a text file");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void
print_row(const char *label, const long long counts[EVENT_COUNT])
{
    printf("%-14s %12lld %12lld %12lld\n", label, counts[0], counts[1], counts[2]);
}

static void
run_phases(struct wordfreq *table, int event_set, const struct options *options, struct text text,
           long long sums[EVENT_COUNT])
{
    size_t phases = (size_t)options->phases;

    for (size_t phase = 0; phase < phases; phase++) {
        size_t start = wordfreq_split(text.bytes, text.size, phase, phases);
        size_t end = wordfreq_split(text.bytes, text.size, phase + 1, phases);
        long long counts[EVENT_COUNT] = {0};
        char label[32];

        session_count(table, text.bytes + start, end - start, (size_t)options->threads);
        check_papi(PAPI_accum(event_set, counts), "PAPI_accum");
        snprintf(label, sizeof label, "%zu", phase + 1);
        print_row(label, counts);
        for (size_t i = 0; i < EVENT_COUNT; i++)
            sums[i] += counts[i];
    }
}

int
main(int argc, char **argv)
{
    static const char *const names[EVENT_COUNT] = {"words", "collisions", "resizes"};
    static const struct argp_option accepted[] = {
        {"phases", 'p', "N", 0, "Cut the text into N phases (default 4)", 0},
        {"threads", 't', "N", 0, "Count each phase on N threads (default 1)", 0},
        {0},
    };
    static const struct argp parser = {
        .options = accepted,
        .parser = parse_option,
        .args_doc = "FILE",
        .doc = "Count the words of FILE, with a PAPI_accum after each phase. The exit status is 1 "
               "unless the phases add up to the library's own totals.\v"
               "Example: sde-accum-driver --threads 4 README.md",
    };
    struct options options = {.threads = 1, .phases = 4};
    long long sums[EVENT_COUNT] = {0};
    int event_set;

    argp_err_exit_status = EXIT_BAD_INPUT;
    argp_parse(&parser, argc, argv, 0, NULL, &options);

    struct text text = read_text(options.path);
    struct wordfreq *table = session_open(&event_set);

    for (size_t i = 0; i < EVENT_COUNT; i++)
        session_add_event(event_set, names[i]);
    printf("%-14s %12s %12s %12s\n", "phase", names[0], names[1], names[2]);
    check_papi(PAPI_start(event_set), "PAPI_start");
    run_phases(table, event_set, &options, text, sums);
    check_papi(PAPI_stop(event_set, NULL), "PAPI_stop");

    struct wordfreq_totals totals = wordfreq_totals(table);
    const long long own[EVENT_COUNT] = {totals.words, totals.collisions, totals.resizes};
    bool all_agree = !memcmp(sums, own, sizeof own);

    print_row("sum", sums);
    print_row(all_agree ? "library's own" : "MISMATCH: own", own);
    session_close(table);
    free(text.bytes);
    return all_agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
