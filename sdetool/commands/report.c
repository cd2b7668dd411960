#include <signal.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "commands/profile_output.h"
#include "input/options.h"
#include "judge/finding.h"
#include "judge/verdict.h"
#include "launch/explain.h"
#include "model/snapshot.h"
#include "picture/page.h"
#include "show/regions.h"
#include "show/report.h"
#include "util/fail.h"

enum {
    OPTION_JSON = 0x100,
    OPTION_FROM,
    OPTION_TO,
    OPTION_BY_REGION,
    OPTION_HTML,
};

struct options {
    const char *folder;
    const char *html_path; /* or NULL */
    struct checks checks;
    struct profile_output profile;
    int64_t from, to; /* the second is INT64_MAX unless it is given */
    bool has_from, is_json, has_regions;
};

static bool
has_window(const struct options *options)
{
    return options->has_from || options->to != INT64_MAX;
}

static bool
has_page_on_stdout(const struct options *options)
{
    return options->html_path && !strcmp(options->html_path, "-");
}

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    options->has_from |= key == OPTION_FROM;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &options->checks;
        state->child_inputs[1] = &options->profile;
        return 0;
    }
    if (key == OPTION_JSON)
        options->is_json = true;
    else if (key == OPTION_FROM)
        options->from = options_duration(argument, "--from");
    else if (key == OPTION_TO)
        options->to = options_duration(argument, "--to");
    else if (key == OPTION_BY_REGION)
        options->has_regions = true;
    else if (key == OPTION_HTML)
        options->html_path = argument;
    else if (key == ARGP_KEY_END && has_page_on_stdout(options) &&
             (options->is_json || options->has_regions || options->profile.callers))
        argp_error(state, "--html - takes the output, so give it a file to print anything else");
    else if (key == ARGP_KEY_END && has_window(options) &&
             (options->has_regions || profile_output_is_asked_for(&options->profile)))
        argp_error(
            state,
            "the tree of regions and the profile are of the whole run, with no --from or --to");
    else if (key == ARGP_KEY_END && options->is_json && options->profile.callers)
        argp_error(state, "--callers prints a table, and does not go with --json");
    else if (key == ARGP_KEY_END && options->to <= options->from)
        argp_error(state, "--to must be later than --from");
    else
        return options_parse_folder(key, argument, state, &options->folder);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"json", OPTION_JSON, NULL, 0, "Print JSON", 0},
            {"html", OPTION_HTML, "FILE", 0,
             "Also write one page, with charts, that a browser shows offline", 0},
            {"from", OPTION_FROM, "TIME", 0,
             "Leave out what was counted before this time from the start, as in 10s", 0},
            {"to", OPTION_TO, "TIME", 0,
             "Leave out what was counted after this time from the start", 0},
            {"by-region", OPTION_BY_REGION, NULL, 0,
             "Also print the tree of regions, which `record --regions` keeps", 0},
            {0}},
    .parser = parse_option,
    .args_doc = "DIR",
    .doc = "Summarise a recording: each event's total, its spread over ranks, and its course.\v"
           "Gates and the baseline apply to the totals.\n\n"
           "Example:\n  sdetool report --from 10s --expect 'Lib::misses <= 4000' run",
    .children =
        (const struct argp_child[]){{.argp = &check_options}, {.argp = &profile_options}, {0}},
};

/* Leaves the run with the totals of the window, which are measured from `start`. */
static void
narrow(struct run *run, const struct options *options, struct snapshot *start)
{
    if (options->has_from) {
        replay_until(run, options->from);
        snapshot_take(start, run);
        run->baseline = start;
    }
    if (options->has_from || options->to < run->end - run->start)
        replay_until(run, options->to);
}

int
command_report(int argc, char **argv)
{
    struct options options = {.to = INT64_MAX};
    struct output output = output_open(NULL, stdout);
    struct snapshot start = {0};
    struct run run = {0};

    options_parse(&parser, argc, argv, &options);

    struct output junit = output_open(options.checks.junit_path, stdout);
    struct output html = output_open(options.html_path, stdout);

    if (options.html_path || profile_output_is_asked_for(&options.profile))
        signal(SIGPIPE, SIG_IGN); /* `| head` must not cost the files, which are written last */
    replay_open_recording(&run, options.folder);

    int64_t length = run.end - run.start;

    if (options.from && options.from >= length)
        fail(EXIT_USAGE, "--from is past the end of the recording, which lasts %.3f s",
             (double)length / 1e9);
    if (!run.profile.event && profile_output_is_asked_for(&options.profile))
        fail(EXIT_USAGE, "'%s' has no profile: make it with `record --profile`", options.folder);

    bool has_profile = run.profile.event && !has_window(&options);
    bool has_table = !options.is_json && !has_page_on_stdout(&options);
    struct list findings = {0};
    struct courses courses = {0};
    struct report_page page = {options.folder,
                               &run,
                               &courses,
                               &findings,
                               options.checks.is_strict,
                               has_window(&options),
                               run.paths.all.count || run.profile.event};

    options.profile.missing_ranks = run_count_missing_ranks(&run);
    profile_output_open(&options.profile, NULL);
    options.to = options.to < length ? options.to : length;
    if (options.html_path)
        courses = courses_gather(&run, options.from, options.to);

    struct sparkline *sparklines =
        has_table ? sparklines_draw(&run, options.from, options.to) : NULL;

    narrow(&run, &options, &start);
    if (options.is_json)
        report_print_json(&run, options.from, options.to, options.has_regions, has_profile,
                          output.stream);
    else if (has_table)
        report_print_table(&run, options.from, options.to, sparklines, output.stream);
    if (options.has_regions && !options.is_json)
        regions_print_table(&run, UINT64_MAX, output.stream);
    if (options.has_regions && !run.paths.all.count)
        warning("hint: the recording has no tree of regions: make it with `record --regions`");
    explain_untraced(&run, options.has_regions, false);
    if (has_profile && has_table)
        fputc('\n', output.stream);

    bool is_successful = !has_profile || profile_output_write(&options.profile, &run.profile,
                                                              has_table ? output.stream : NULL);

    is_successful &= output_close(&output);
    is_successful &= verdict_reach(
        (struct trial){&options.checks, &run, UINT64_MAX, true,
                       .junit = options.checks.junit_path ? &junit : NULL, .findings = &findings});
    if (options.html_path) {
        output_begin(&html);
        page_print(&page, html.stream);
        is_successful &= output_close(&html);
    }
    list_clear(&findings, finding_free);
    courses_free(&courses);
    checks_free(&options.checks);
    snapshot_free(&start);
    free(sparklines);
    run_free(&run);
    return is_successful ? EXIT_SUCCESS : EXIT_FAILURE;
}
