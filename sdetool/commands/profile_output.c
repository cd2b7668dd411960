#include "commands/profile_output.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/total.h"
#include "picture/flame.h"
#include "show/profile.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    OPTION_CALLERS = 0x400,
    OPTION_FOLDED,
    OPTION_SVG,
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct profile_output *output = state->input;

    if (key == OPTION_CALLERS)
        output->callers = argument;
    else if (key == OPTION_FOLDED)
        output->folded.name = argument;
    else if (key == OPTION_SVG)
        output->svg.name = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp profile_options = {
    .options =
        (const struct argp_option[]){
            {"callers", OPTION_CALLERS, "FUNCTION", 0,
             "Show who calls this function, in place of the profile's table", 0},
            {"folded", OPTION_FOLDED, "FILE", 0,
             "Write the profile's stacks, one a line, weighted in events", 0},
            {"svg", OPTION_SVG, "FILE", 0, "Draw the profile as a flame graph", 0},
            {0},
        },
    .parser = parse_option,
};

bool
profile_output_is_asked_for(const struct profile_output *output)
{
    return output->callers || output->folded.name || output->svg.name;
}

static void
open_file(struct profile_file *file, const struct rank *rank)
{
    if (file->name)
        file->path = rank ? rank_expand_output(file->name, rank) : must(strdup(file->name));
    file->output = output_open(file->path, stderr);
}

void
profile_output_open(struct profile_output *output, const struct rank *rank)
{
    open_file(&output->folded, rank);
    open_file(&output->svg, rank);
}

void
profile_output_cancel(struct profile_output *output)
{
    output_cancel(&output->folded.output);
    output_cancel(&output->svg.output);
    free(output->folded.path);
    free(output->svg.path);
}

static bool
print_table(const struct profile_output *output, const struct profile *profile, FILE *table)
{
    char *summary = profile_summary(profile), *printable = text_printable(summary);

    fprintf(table, "%s\n\n", printable);
    free(printable);
    free(summary);
    if (output->callers)
        return profile_print_callers(profile, output->callers, table);
    profile_print(profile, table);
    return true;
}

bool
profile_output_write(struct profile_output *output, const struct profile *profile, FILE *table)
{
    bool is_successful = !table || print_table(output, profile, table);

    if (!profile->functions.weight && !profile->lost && profile->period > 1)
        warning("hint: no event was sampled: sample more often than one in %" PRIu64,
                profile->period);
    if (!profile->functions.weight && !profile->lost &&
        total_of_event(profile->event).value.integer >= (int64_t)profile->period)
        warning("hint: a program that links libsde.a cannot be sampled");
    if (profile->lost)
        warning("warning: %" PRIu64 " events are unsampled: there were too many different stacks, "
                "or a signal stack was too small",
                profile->lost);
    if (profile->has_other_events)
        warning("warning: some processes profiled another event than %s, and are left out",
                profile->event->name);
    if (output->folded.path) {
        output_begin(&output->folded.output);
        profile_print_folded(profile, output->folded.output.stream);
        is_successful &= output_close(&output->folded.output);
    }
    if (output->svg.path) {
        output_begin(&output->svg.output);
        flame_print_file(profile, output->missing_ranks, output->svg.output.stream);
        is_successful &= output_close(&output->svg.output);
    }
    free(output->folded.path);
    free(output->svg.path);
    return is_successful;
}
