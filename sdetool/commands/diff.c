#include <stdlib.h>
#include <sys/stat.h>

#include "commands/commands.h"
#include "input/options.h"
#include "judge/baseline.h"
#include "model/replay.h"
#include "show/differences.h"
#include "util/output.h"

enum {
    OPTION_FORMAT = 0x100, /* and one more for each enum differences_format */
};

struct options {
    const char *paths[2];
    enum differences_format format;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    bool is_format =
        key == OPTION_FORMAT + DIFFERENCES_JSON || key == OPTION_FORMAT + DIFFERENCES_MARKDOWN;

    if (is_format && options->format && key != OPTION_FORMAT + (int)options->format)
        argp_error(state, "choose one of --json and --markdown");
    else if (is_format)
        options->format = (enum differences_format)(key - OPTION_FORMAT);
    else if (key == ARGP_KEY_ARG && state->arg_num < 2)
        options->paths[state->arg_num] = argument;
    else if (key == ARGP_KEY_ARG || (key == ARGP_KEY_END && !options->paths[1]))
        argp_error(state, "give an old and a new JSON file or recording");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"json", OPTION_FORMAT + DIFFERENCES_JSON, NULL, 0,
                                             "Print JSON", 0},
                                            {"markdown", OPTION_FORMAT + DIFFERENCES_MARKDOWN, NULL,
                                             0, "Print a table for a pull request", 0},
                                            {0}},
    .parser = parse_option,
    .args_doc = "OLD NEW",
    .doc = "Compare the totals of two runs, with the largest percentage first. Each is a "
           "recording, or the JSON of stat or report.\v"
           "Example:\n  sdetool diff --markdown main.json branch.json",
};

static struct results
read_results(const char *path)
{
    struct results results = {0};
    struct run run = {0};
    struct stat file;

    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode)) {
        replay_open_recording(&run, path);
        results.lacks_ranks = run_count_missing_ranks(&run);
        results_of_run(&results, &run);
        run_free(&run);
    } else {
        results_read(&results, path);
    }
    return results;
}

int
command_diff(int argc, char **argv)
{
    struct options options = {0};
    struct output output = output_open(NULL, stdout);

    options_parse(&parser, argc, argv, &options);

    struct results old = read_results(options.paths[0]), now = read_results(options.paths[1]);

    differences_print(&old, &now, options.format, output.stream);
    results_free(&now);
    results_free(&old);
    return output_close(&output) ? EXIT_SUCCESS : EXIT_FAILURE;
}
