#include <stdlib.h>

#include "commands/commands.h"
#include "commands/target_options.h"
#include "judge/verdict.h"
#include "show/totals.h"
#include "util/fail.h"
#include "util/output.h"

enum {
    OPTION_FORMAT = 0x100, /* and one more for each enum totals_format */
    OPTION_PRUNE = 0x180,
    OPTION_PER_THREAD,
    OPTION_BY_REGION,
};

struct options {
    struct target target;
    struct checks checks;
    enum totals_format format;
    const char *path;
    bool prunes;
};

static void
check_combination(const struct options *options, struct argp_state *state)
{
    const struct target *target = &options->target;
    const struct request *request = &target->session.request;

    if ((target->published || target->core) && request->interval)
        argp_error(state, "-I needs a command to run or -p, not %s",
                   target->core ? "--core" : "--published");
    if (request->has_paths && !target->session.command)
        argp_error(state,
                   "--by-region needs a command to run. Each region's totals are shown without it");
    if (request->has_paths && options->format != TOTALS_TABLE && options->format != TOTALS_JSON)
        argp_error(state, "--by-region prints a table or JSON");
    if (options->prunes && !target->published)
        argp_error(state, "--prune goes with --published");
    if (options->format == TOTALS_PROMETHEUS &&
        (request->interval || target->duration || request->splits_by_thread))
        argp_error(state,
                   "--prometheus gives running totals, with no -I, --duration or --per-thread");
}

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &options->checks;
    } else if (key == 'o') {
        options->path = argument;
    } else if (key > OPTION_FORMAT && key < OPTION_PRUNE) {
        if (options->format && options->format != (enum totals_format)(key - OPTION_FORMAT))
            argp_error(state, "choose one of --json, --csv and --prometheus");
        options->format = (enum totals_format)(key - OPTION_FORMAT);
    } else if (key == OPTION_PRUNE) {
        options->prunes = true;
    } else if (key == OPTION_PER_THREAD) {
        options->target.session.request.splits_by_thread = true;
    } else if (key == OPTION_BY_REGION) {
        options->target.session.request.has_paths = true;
    } else if (key == ARGP_KEY_SUCCESS) {
        check_combination(options, state);
    } else {
        return target_parse_option(key, argument, state, &options->target);
    }
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"event", 'e', "GLOB", 0,
             "Show only these events, or one of PAPI's such as PAPI_TOT_INS. May be repeated", 0},
            {"interval", 'I', "TIME", 0, "Also print each interval, as in 500ms", 0},
            {"per-thread", OPTION_PER_THREAD, NULL, 0, "Split each created counter by thread", 0},
            {"by-region", OPTION_BY_REGION, NULL, 0,
             "Also print the tree of regions, with what each created counter gained in each", 0},
            {"json", OPTION_FORMAT + TOTALS_JSON, NULL, 0, "Print JSON", 0},
            {"csv", OPTION_FORMAT + TOTALS_CSV, NULL, 0, "Print CSV", 0},
            {"prometheus", OPTION_FORMAT + TOTALS_PROMETHEUS, NULL, 0,
             "Print Prometheus text for the node exporter; with no command, to stdout", 0},
            {"output", 'o', "FILE", 0,
             "Write to FILE, not stderr, or with - to stdout. It may hold %r (rank), %p (pid), %h "
             "(host), %q{VAR} and %%",
             0},
            NO_CALLBACKS_OPTION,
            PID_OPTION,
            {"duration", OPTION_DURATION, "TIME", 0,
             "With -p: the change over this time, as in 10s", 0},
            {"core", OPTION_CORE, "FILE", 0, "Run nothing, and read a core file", 0},
            PUBLISHED_OPTION,
            {"prune", OPTION_PRUNE, NULL, 0, "With --published: then remove the files of the dead",
             0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-- COMMAND [ARGUMENT...]\n-p PID[,PID]\n--published DIR\n--core FILE",
    .doc =
        "Print the totals of a command's events and its children's, or of other processes'.\v"
        "The exit status is the command's if that is not 0, or else 1 if a gate or the baseline "
        "fails. It is 2 "
        "for bad usage or a process that cannot be read, and 127 if the command cannot be run.\n\n"
        "Example:\n  sdetool stat -e 'Lib::*' --expect 'Lib::misses <= 4000' -- ./app\n"
        "  sdetool stat -p 4242 --duration 10s --per-thread",
    .children = (const struct argp_child[]){{.argp = &check_options}, {0}},
};

static void
print_until_the_end(struct target *target, struct totals_printer *printer)
{
    const struct session *session = &target->session;

    if (printer->has_intervals)
        snapshot_take(&printer->previous, &session->run);
    while (target_wait(target, NULL) == TARGET_TICK) {
        totals_print_interval(printer, &session->run,
                              (double)(session->next_tick - session->epoch) / 1e9);
    }
    if (printer->has_intervals)
        totals_print_interval(printer, &session->run,
                              (double)(monotonic_now() - session->epoch) / 1e9);
    totals_print(printer, &session->run);
    target_explain(target, printer->last_order);
}

/* Returns the path with its placeholders filled in, which the caller frees; or NULL for NULL. */
static char *
expand_path(const char *pattern, const struct target *target)
{
    char *path = pattern ? target_expand_path(target, pattern, false) : NULL;

    if (path)
        rank_warn_of_shared_file(pattern, path, &target->session.rank);
    return path;
}

int
command_stat(int argc, char **argv)
{
    static const struct checks no_checks;
    struct options options = {.target.session.defines_all = true};
    struct target *target = &options.target;
    struct session *session = &target->session;
    bool is_successful = false;

    options_parse(&parser, argc, argv, &options);
    session->rank = rank_detect();
    if (!session->request.events.count)
        options_add_event(&session->request.events, "*");

    char *path = expand_path(options.path, target),
         *junit_path = expand_path(options.checks.junit_path, target);
    struct output junit = output_open(junit_path, stdout);
    /* A baseline is replaced only by a run that passes, and a collector may read at any moment. */
    char *baseline =
        options.format == TOTALS_JSON && output_is_same_file(path, options.checks.baseline_path)
            ? realpath(path, NULL)
            : NULL;
    struct output output = baseline ? output_open_over_input(baseline)
                           : options.format == TOTALS_PROMETHEUS
                               ? output_open_whole(path, session->command ? stderr : stdout)
                               : output_open(path, stderr);
    struct totals_printer printer = {.output = output.stream,
                                     .format = options.format,
                                     .has_intervals = session->request.interval,
                                     .has_threads = session->request.splits_by_thread,
                                     .has_regions = session->request.has_paths,
                                     .last_order = session->request.events.count};

    verdict_add_patterns(&options.checks, &session->request.events);

    struct trial trial = {&options.checks,
                          &session->run,
                          printer.last_order,
                          target->published,
                          junit_path ? &junit : NULL,
                          .status = EXIT_CANNOT_RUN,
                          .command = session->command};
    bool has_started = target_start(target);

    if (has_started) {
        output_begin(&output);
        print_until_the_end(target, &printer);
        trial.has_stragglers = session->has_stragglers;
        trial.status = session->child.status;
    } else {
        trial.checks = &no_checks; /* an earlier JUnit file must not stay green */
    }
    is_successful = verdict_reach(trial) && has_started;
    if (!has_started || (baseline && (!is_successful || trial.status)))
        output_cancel(&output);
    else /* nothing is pruned unless its totals have been written */
        is_successful &=
            output_close(&output) && (!options.prunes || survey_prune(&target->survey));
    checks_free(&options.checks);
    free(baseline);
    free(junit_path);
    free(path);
    return target_close(target, is_successful);
}
