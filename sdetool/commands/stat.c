#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "input/options.h"
#include "launch/explain.h"
#include "launch/hardware.h"
#include "launch/session.h"
#include "observe/published.h"
#include "protocol/clock.h"
#include "show/totals.h"
#include "show/verdict.h"
#include "util/fail.h"
#include "util/list.h"
#include "util/output.h"

enum {
    OPTION_JSON = 0x100,
    OPTION_CSV,
    OPTION_NO_CALLBACKS,
    OPTION_PUBLISHED,
    OPTION_PRUNE,
};

struct options {
    struct session session;
    struct list gates;
    enum totals_format format;
    const char *path, *published;
    bool prunes;
};

static void
check_combination(const struct options *options, struct argp_state *state)
{
    if (options->published && options->session.command)
        argp_error(state, "give either --published or a command to run");
    if (options->published && options->session.request.interval)
        argp_error(state, "-I needs a command to run, not --published");
    if (options->prunes && !options->published)
        argp_error(state, "--prune goes with --published");
}

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->gates;
        break;
    case 'e':
        options_add_event(&options->session.request.events, argument);
        break;
    case 'I':
        options->session.request.interval = options_interval(argument);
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
        options->session.request.skips_callbacks = true;
        break;
    case OPTION_PUBLISHED:
        options->published = argument;
        break;
    case OPTION_PRUNE:
        options->prunes = true;
        break;
    case ARGP_KEY_END:
        check_combination(options, state);
        break;
    default:
        if (key != ARGP_KEY_NO_ARGS || !options->published)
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
            {"published", OPTION_PUBLISHED, "DIR", 0,
             "Run nothing, and read the processes that had SDE_PUBLISH=DIR, alive or dead", 0},
            {"prune", OPTION_PRUNE, NULL, 0, "Then remove the files of the dead ones", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-- COMMAND [ARGUMENT...]\n--published DIR",
    .doc = "Run a command, and print the totals of its events and those of its children.\v"
           "The exit status is the command's if that is not 0, or else 1 if a gate fails. It is 2 "
           "for bad usage, and 127 if the command cannot be run.\n\n"
           "Example:\n  sdetool stat -e 'Lib::*' --expect 'Lib::misses <= 4000' -- ./app",
    .children = (const struct argp_child[]){{.argp = &gate_options}, {0}},
};

/* Returns false if the command cannot be run. */
static bool
measure_command(struct session *session, struct output *output, struct totals_printer *printer)
{
    if (!session_start(session))
        return false;
    output_begin(output);
    while (!session_wait(session))
        totals_print_interval(printer, &session->run,
                              (double)(session->next_tick - session->epoch) / 1e9);
    if (session->request.interval)
        totals_print_interval(printer, &session->run,
                              (double)(monotonic_now() - session->epoch) / 1e9);
    totals_print(printer, &session->run);
    explain_absences(session, printer->last_order);
    return true;
}

static void
read_published(const char *folder, struct session *session, struct output *output,
               struct totals_printer *printer, struct list *dead)
{
    FOR_EACH(const char, name, &session->request.events)
        if (hardware_knows(name))
            warning("warning: %s is skipped, since PAPI's own events need a command to run", name);
    published_read(folder, &(struct choice){&session->request.events, true}, &session->run, dead);
    output_begin(output);
    totals_print(printer, &session->run);
    explain_unmatched(&session->run, &session->request.events, printer->last_order);
}

int
command_stat(int argc, char **argv)
{
    struct options options = {.session.defines_all = true};
    struct session *session = &options.session;
    struct list dead = {0};
    bool is_successful = false;

    options_parse(&parser, argc, argv, &options);
    session->rank = rank_detect();
    if (!session->request.events.count)
        options_add_event(&session->request.events, "*");

    char *path = options.path ? rank_expand_path(options.path, &session->rank) : NULL;
    struct output output = output_open(path, stderr);
    struct totals_printer printer = {.output = output.stream,
                                     .format = options.format,
                                     .has_intervals = session->request.interval,
                                     .last_order = session->request.events.count};

    if (path && session->rank.size > 1 && !strcmp(path, options.path) &&
        session->rank.number == 0 && output.path)
        warning("warning: every rank writes '%s': put %%r in its name", path);
    verdict_add_patterns(&options.gates, &session->request.events);
    if (options.published)
        read_published(options.published, session, &output, &printer, &dead);
    if (options.published || measure_command(session, &output, &printer)) {
        is_successful = verdict_check(&options.gates, &session->run);
        /* Nothing is pruned unless its totals have been written. */
        is_successful &= output_close(&output) && (!options.prunes || published_prune(&dead));
    } else {
        output_cancel(&output);
    }
    list_clear(&dead, free);
    list_clear(&options.gates, gate_free);
    free(path);
    return session_close(session, is_successful);
}
