#include "show/profile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "input/options.h"
#include "launch/explain.h"
#include "launch/session.h"
#include "model/total.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/output.h"
#include "util/text.h"

enum {
    OPTION_EVERY = 0x100,
    OPTION_FOLDED,
    DEFAULT_EVERY = 1000,
};

struct options {
    struct session session;
    const char *event, *folded_path, *path;
    int64_t every;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if ((key == 'e' && options->event) || (key == ARGP_KEY_END && !options->event))
        argp_error(state, "give exactly one event, with -e");
    else if (key == 'e')
        options->event = text_bare_name(argument);
    else if (key == 'o')
        options->path = argument;
    else if (key == OPTION_EVERY)
        options->every = options_count(argument, "--every");
    else if (key == OPTION_FOLDED)
        options->folded_path = argument;
    else
        return options_parse_command(key, state, &options->session.command);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"event", 'e', "EVENT", 0, "The created counter to profile", 0},
            {"every", OPTION_EVERY, "N", 0, "Sample each thread at every N events (default 1000)",
             0},
            {"folded", OPTION_FOLDED, "FILE", 0,
             "Write stacks for a flame graph, weighted in events", 0},
            {"output", 'o', "FILE", 0, "Write the table to FILE, not stderr", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-- COMMAND [ARGUMENT...]",
    .doc = "Run a command, and show which functions an event comes from.\v"
           "Build with -g for files, lines and inlined functions.\n\n"
           "Example:\n  sdetool profile -e Lib::misses --every 1000 --folded out.txt -- ./app",
};

/* Returns false if the event was not one that can be profiled. */
static bool
print_summary(const struct options *options, const struct profile *profile, FILE *output)
{
    const struct event *event = run_find_event(&options->session.run, options->event);

    if (!event) {
        warning("nothing to profile: '%s' never appeared", options->event);
        return false;
    }
    if (!event_kind(event)->sees_increments) {
        warning("'%s' is of the kind '%s', and only a created counter can be profiled", event->name,
                event_kind_name(event));
        return false;
    }

    struct total total = total_of_event(event);
    char *name = text_printable(event->name);

    fprintf(output,
            "%s%s: %" PRId64 " events%s, of which %" PRIu64 " were sampled, every %" PRId64 "\n\n",
            output == stderr ? "\n" : "", name, total.value.integer,
            total.is_final ? "" : " (not final)", profile->weight, options->every);
    profile_print(profile, output);
    if (!profile->weight)
        warning("hint: if no thread counted %" PRId64 " events, lower --every", options->every);
    free(name);
    return true;
}

int
command_profile(int argc, char **argv)
{
    struct options options = {.session = {.defines_all = true, .request.skips_callbacks = true},
                              .every = DEFAULT_EVERY};
    struct session *session = &options.session;
    struct profile profile = {0};
    bool is_successful = false;

    options_parse(&parser, argc, argv, &options);
    options_add_event(&session->request.events, options.event);

    struct output folded = output_open(options.folded_path, stderr);
    struct output table = output_open(options.path, stderr);
    char *setting = new_text("%" PRId64 "=%s", options.every, options.event);

    session->request.profile = setting;
    session->visitor = &(struct visitor){.stack = profile_add_stack, .user = &profile};
    if (session_start(session)) {
        output_begin(&folded);
        output_begin(&table);
        session_wait(session);
        explain_absences(session, 1);
        is_successful = print_summary(&options, &profile, table.stream);
        if (options.folded_path)
            profile_print_folded(&profile, folded.stream);
        is_successful &= output_close(&folded);
        is_successful &= output_close(&table);
    } else {
        output_cancel(&folded);
        output_cancel(&table);
    }
    profile_free(&profile);
    free(setting);
    return session_close(session, is_successful);
}
