#include "commands/target_options.h"

static void
check_combination(struct target *target, struct argp_state *state)
{
    int named =
        !!target->session.command + !!target->pids.count + !!target->published + !!target->core;

    if (named > 1 && target->session.command)
        argp_error(state, "give either %s or a command to run",
                   target->published ? "--published"
                   : target->core    ? "--core"
                                     : "-p");
    if (named > 1)
        argp_error(state, "give only one of -p, --published and --core");
    if (!named && !target->is_everything)
        argp_error(state, "give a command to run, after --, or a running process, with -p");
    if (target->duration && !target->pids.count)
        argp_error(state, "--duration goes with -p");
    target->is_everything = !named;
}

error_t
target_parse_option(int key, const char *argument, struct argp_state *state, struct target *target)
{
    struct request *request = &target->session.request;

    if (key == 'e')
        options_add_event(&request->events, argument);
    else if (key == 'I')
        request->interval = options_interval(argument);
    else if (key == 'p')
        options_add_pids(&target->pids, argument);
    else if (key == OPTION_PUBLISHED)
        target->published = argument;
    else if (key == OPTION_CORE)
        target->core = argument;
    else if (key == OPTION_DURATION &&
             !(target->duration = options_duration(argument, "--duration")))
        argp_error(state, "--duration must be more than 0");
    else if (key == OPTION_NO_CALLBACKS)
        request->skips_callbacks = true;
    else if (key == ARGP_KEY_END)
        check_combination(target, state);
    else if (key != ARGP_KEY_NO_ARGS && key != OPTION_DURATION)
        return options_parse_command(key, state, &target->session.command);
    return 0;
}
