#include <stdlib.h>

#include "commands/commands.h"
#include "commands/profile_output.h"
#include "input/options.h"
#include "launch/explain.h"
#include "launch/session.h"
#include "util/text.h"

enum {
    OPTION_EVERY = 0x100,
    OPTION_SEED,
    DEFAULT_EVERY = 1000,
};

struct options {
    struct session session;
    struct profile_output output;
    const char *path;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    struct stack_request *stacks = &options->session.stacks;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->output;
    else if ((key == 'e' && stacks->event) || (key == ARGP_KEY_END && !stacks->event))
        argp_error(state, "give exactly one event, with -e");
    else if (key == 'e')
        stacks->event = text_bare_name(argument);
    else if (key == 'o')
        options->path = argument;
    else if (key == OPTION_EVERY)
        stacks->count = options_period(argument, "--every");
    else if (key == OPTION_SEED)
        stacks->seed = options_seed(argument);
    else
        return options_parse_command(key, state, &options->session.command);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"event", 'e', "EVENT", 0, "The created counter to profile", 0},
            {"every", OPTION_EVERY, "N", 0, "Sample one event at random in every N (default 1000)",
             0},
            {"seed", OPTION_SEED, "N", 0, "Sample other events than the default seed, 0, does", 0},
            {"output", 'o', "FILE", 0, "Write the table to FILE, not stderr", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-e EVENT -- COMMAND [ARGUMENT...]",
    .doc = "Run a command, and show which functions an event comes from.\v"
           "Build with -g for files, lines and inlined functions. A FILE may hold %r (rank), %p "
           "(pid), "
           "%h (host), %q{VAR} and %%.\n\n"
           "Example:\n  sdetool profile -e Lib::misses --every 1000 --folded out.txt -- ./app",
    .children = (const struct argp_child[]){{.argp = &profile_options}, {0}},
};

int
command_profile(int argc, char **argv)
{
    struct options options = {.session = {.defines_all = true,
                                          .request.skips_callbacks = true,
                                          .stacks.count = DEFAULT_EVERY}};
    struct session *session = &options.session;
    struct profile *profile = &session->run.profile;
    bool is_successful = false, is_written = false;

    options_parse(&parser, argc, argv, &options);
    options_add_event(&session->request.events, session->stacks.event);
    session->rank = rank_detect();

    char *path = options.path ? rank_expand_output(options.path, &session->rank) : NULL;
    struct output table = output_open(path, stderr);

    profile_output_open(&options.output, &session->rank);
    if (session_start(session)) {
        session_wait(session);
        explain_absences(session, 1);
        is_written = !explain_uncountable(&session->run, session->stacks.event, "profile");
    }
    if (is_written) {
        profile->event = run_find_event(&session->run, session->stacks.event);
        profile->period = (uint64_t)session->stacks.count;
        output_begin(&table);
        fputs(table.stream == stderr ? "\n" : "", table.stream);
        is_successful = profile_output_write(&options.output, profile, table.stream);
        is_successful &= output_close(&table);
    } else {
        profile_output_cancel(&options.output);
        output_cancel(&table);
    }
    free(path);
    return session_close(session, is_successful);
}
