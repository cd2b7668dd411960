#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/target_options.h"
#include "input/by_rank.h"
#include "launch/binary.h"
#include "launch/explain.h"
#include "launch/folder.h"
#include "protocol/clock.h"
#include "util/fail.h"
#include "util/list.h"
#include "util/memory.h"

enum {
    OPTION_MARK = 0x100,
    OPTION_BY_RANK,
    OPTION_FORCE,
    OPTION_REGIONS,
    OPTION_PROFILE,
    OPTION_SEED,
};

struct options {
    struct target target;
    struct list marked; /* names */
    char *profiled;     /* a name, or NULL */
    bool has_choice, is_forced;
};

static void
add_mark(struct options *options, const char *argument)
{
    const char *count;
    char *event = options_counted_event(argument, "--mark", &count);

    list_add(&options->target.session.request.marks,
             new_text("%" PRId64 "=%s", options_count(count, "--mark"), event));
    list_add(&options->marked, event);
}

static void
set_profile(struct options *options, const char *argument)
{
    struct stack_request *stacks = &options->target.session.stacks;
    const char *period;

    if (options->profiled)
        fail(EXIT_USAGE, "--profile can be given only once");
    stacks->event = options->profiled = options_counted_event(argument, "--profile", &period);
    stacks->count = options_period(period, "--profile");
}

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    struct session *session = &options->target.session;

    options->has_choice |= key == 'e' || key == OPTION_BY_RANK;
    if (key == OPTION_BY_RANK)
        by_rank_choose(argument, session->rank.number, &session->request.events);
    else if (key == 'o')
        session->folder = argument;
    else if (key == OPTION_MARK)
        add_mark(options, argument);
    else if (key == OPTION_FORCE)
        options->is_forced = true;
    else if (key == OPTION_PROFILE)
        set_profile(options, argument);
    else if (key == OPTION_SEED)
        session->stacks.seed = options_seed(argument);
    else if (key == ARGP_KEY_END && options->profiled && options->target.pids.count)
        argp_error(state, "--profile needs a command to run, not -p");
    else if (key == OPTION_REGIONS)
        session->request.has_paths = session->request.has_slices = true;
    else if (key == ARGP_KEY_END && session->request.has_slices && options->target.pids.count)
        argp_error(state, "--regions needs a command to run, not -p");
    else if (key == ARGP_KEY_END && options->marked.count && options->target.pids.count)
        argp_error(state, "--mark needs a command to run, not -p");
    else if (key == ARGP_KEY_END && !session->folder)
        argp_error(state, "give a folder for the recording, with -o");
    else
        return target_parse_option(key, argument, state, &options->target);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "DIR", 0,
             "The folder for the recording. It may hold %r (rank), %p (pid), %h (host), %q{VAR} "
             "and %%",
             0},
            {"event", 'e', "GLOB", 0,
             "Record only these events, or one of PAPI's such as PAPI_TOT_INS. May be repeated", 0},
            {"events-by-rank", OPTION_BY_RANK, "LIST|FILE", 0,
             "Choose events by rank, as in 'default=Lib::a,Lib::b;0,4-7=Lib::*'", 0},
            {"interval", 'I', "TIME", 0, "Sample this often (default 100ms, at least 1ms)", 0},
            {"mark", OPTION_MARK, "EVENT=N", 0,
             "Add a point event at every N events. May be repeated", 0},
            {"profile", OPTION_PROFILE, "EVENT=N", 0,
             "Keep the stack of one event at random in every N", 0},
            {"seed", OPTION_SEED, "N", 0,
             "With --profile: sample other events than the default seed does", 0},
            {"regions", OPTION_REGIONS, NULL, 0,
             "Keep each entry of a region as a slice on its thread, and the tree of regions", 0},
            {"force", OPTION_FORCE, NULL, 0,
             "Replace the files of another run in DIR, if that has ended", 0},
            NO_CALLBACKS_OPTION,
            PID_OPTION,
            {"duration", OPTION_DURATION, "TIME", 0, "With -p: stop after this time, as in 10s", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-o DIR -- COMMAND [ARGUMENT...]\n-o DIR -p PID[,PID]",
    .doc = "Sample the events of a command, or of running processes, over time. Read the result "
           "with report or export.\v"
           "Example:\n  mpirun -n 4 sdetool record -I 10ms -o run -- ./app",
};

static void
warn_of_unmarkable_events(const struct options *options)
{
    FOR_EACH(const char, name, &options->marked) {
        const struct event *event = run_find_event(&options->target.session.run, name);

        if (event && event->type != SDE_TYPE_INTEGER)
            warning("warning: '%s' has no marks, since it is not an integer", name);
    }
}

/* This comes before an old run is removed. */
static void
check_target(const struct target *target)
{
    char *const *command = target->session.command;
    char *program = command ? binary_locate(command[0]) : NULL;

    if (program && access(program, X_OK) != 0)
        fail(EXIT_CANNOT_RUN, "cannot run '%s': %s", command[0], strerror(errno));
    free(program);
    FOR_EACH(const void, pid, &target->pids)
        survey_check_process((pid_t)(intptr_t)pid, &(struct rank){0});
}

int
command_record(int argc, char **argv)
{
    struct options options = {
        .target.session = {.request.interval = 100 * NANOSECONDS_PER_MILLISECOND,
                           .rank = rank_detect()}};
    struct target *target = &options.target;
    struct session *session = &target->session;

    options_parse(&parser, argc, argv, &options);
    if (!options.has_choice)
        options_add_event(&session->request.events, "*");
    session->defines_all = !options.has_choice;
    FOR_EACH(const char, name, &options.marked)
        options_add_event(&session->request.events, name);
    if (options.profiled)
        options_add_event(&session->request.events, options.profiled);
    if (options.is_forced || !session->command)
        check_target(target);

    char *folder = target_expand_path(target, session->folder, true);
    char *prefix = folder_prepare(folder, &session->rank, options.is_forced);

    session->folder = folder;
    session->prefix = prefix;
    if (target_start(target)) {
        while (target_wait(target, NULL) != TARGET_ENDED)
            continue;
        target_explain(target, session->request.events.count);
        warn_of_unmarkable_events(&options);
        if (options.profiled)
            explain_uncountable(&session->run, options.profiled, "profile");
    }
    list_clear(&options.marked, free);
    free(prefix);
    free(folder);

    int status = target_close(target, true);

    free(options.profiled);
    return status;
}
