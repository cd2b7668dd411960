#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "input/options.h"
#include "launch/session.h"
#include "protocol/clock.h"
#include "show/totals.h"
#include "show/verdict.h"
#include "util/fail.h"
#include "util/list.h"
#include "util/output.h"

/* Agents sample at the same ticks as we wake, and need a moment to write. */
#define LONGEST_GRACE (20 * NANOSECONDS_PER_MILLISECOND)

enum {
    OPTION_JSON = 0x100,
    OPTION_CSV,
    OPTION_NO_CALLBACKS,
};

struct options {
    struct session session;
    struct list gates;
    enum totals_format format;
    const char *path;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->gates;
        break;
    case 'e':
        options_add_event(&options->session.events, argument);
        break;
    case 'I':
        options->session.interval = options_interval(argument);
        break;
    case 'o':
        options->path = argument;
        break;
    case OPTION_JSON:
    case OPTION_CSV:
        if (options->format == (key == OPTION_JSON ? TOTALS_CSV : TOTALS_JSON))
            argp_error(state, "choose one of --json and --csv");
        options->format = key == OPTION_JSON ? TOTALS_JSON : TOTALS_CSV;
        break;
    case OPTION_NO_CALLBACKS:
        options->session.skips_callbacks = true;
        break;
    default:
        return options_parse_command(key, state, &options->session.command);
    }
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"event", 'e', "GLOB", 0,
             "Show only these events, or one of PAPI's such as PAPI_TOT_INS. May be repeated", 0},
            {"interval", 'I', "TIME", 0, "Also print each interval, as in 500ms", 0},
            {"json", OPTION_JSON, NULL, 0, "Print JSON", 0},
            {"csv", OPTION_CSV, NULL, 0, "Print CSV", 0},
            {"output", 'o', "FILE", 0,
             "Write to FILE, not stderr. It may hold %r (rank), %p (pid), %h (host), %q{VAR} and "
             "%%",
             0},
            {"no-callbacks", OPTION_NO_CALLBACKS, NULL, 0, "Never call the program's callbacks", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-- COMMAND [ARGUMENT...]",
    .doc = "Run a command, and print the totals of its events and those of its children.\v"
           "The exit status is the command's if that is not 0, or else 1 if a gate fails. It is 2 "
           "for bad usage, and 127 if the command cannot be run.\n\n"
           "Example:\n  sdetool stat -e 'Lib::*' --expect 'Lib::misses <= 4000' -- ./app",
    .children = (const struct argp_child[]){{.argp = &gate_options}, {0}},
};

static void
follow_intervals(struct session *session, struct totals_printer *printer)
{
    int64_t grace = session->interval / 4 < LONGEST_GRACE ? session->interval / 4 : LONGEST_GRACE;

    while (!session_wait(session)) {
        struct timespec pause = as_timespec(grace);

        nanosleep(&pause, NULL);
        session_read(session, NULL, false);
        totals_print_interval(printer, &session->run,
                              (double)(session->next_tick - session->epoch) / 1e9);
    }
    session_read(session, NULL, true);
    if (session->interval)
        totals_print_interval(printer, &session->run,
                              (double)(monotonic_now() - session->epoch) / 1e9);
}

int
command_stat(int argc, char **argv)
{
    struct options options = {.session.defines_all = true};
    struct session *session = &options.session;
    bool is_successful = false;

    options_parse(&parser, argc, argv, &options);
    session->rank = rank_detect();
    if (!session->events.count)
        options_add_event(&session->events, "*");

    char *path = options.path ? rank_expand_path(options.path, &session->rank) : NULL;
    struct output output = output_open(path, stderr);
    struct totals_printer printer = {.output = output.stream,
                                     .format = options.format,
                                     .has_intervals = session->interval,
                                     .last_order = session->events.count};

    if (path && session->rank.size > 1 && !strcmp(path, options.path) &&
        session->rank.number == 0 && output.path)
        warning("warning: every rank writes '%s': put %%r in its name", path);
    verdict_add_patterns(&options.gates, &session->events);
    if (session_start(session)) {
        output_begin(&output);
        follow_intervals(session, &printer);
        totals_print(&printer, &session->run);
        session_explain_absences(session, printer.last_order);
        is_successful = verdict_check(&options.gates, &session->run);
        is_successful &= output_close(&output);
    } else {
        output_cancel(&output);
    }
    list_clear(&options.gates, gate_free);
    free(path);
    return session_close(session, is_successful);
}
