#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/target_options.h"
#include "launch/binary.h"
#include "launch/parts.h"
#include "launch/with_papi.h"
#include "protocol/clock.h"
#include "protocol/settings.h"
#include "show/listing.h"
#include "util/fail.h"
#include "util/list.h"
#include "util/memory.h"
#include "util/output.h"
#include "util/text.h"

/* The lister times each hook itself. This is for the libraries that start before it does. */
#define LISTING_PATIENCE (30 * NANOSECONDS_PER_SECOND)

enum {
    OPTION_JSON = 0x100,
    OPTION_VALIDATE,
};

struct options {
    struct target target;
    const char *file;
    struct list included, excluded;
    bool is_json, validates;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == 'i' || key == 'x')
        options_add_event(key == 'i' ? &options->included : &options->excluded, argument);
    else if (key == OPTION_JSON)
        options->is_json = true;
    else if (key == OPTION_VALIDATE)
        options->validates = true;
    else if ((key == ARGP_KEY_NO_ARGS && !options->target.pids.count) ||
             (key == ARGP_KEY_ARG && options->file) ||
             (key == ARGP_KEY_END && options->file && options->target.pids.count))
        argp_error(state, "give one FILE, or -p, or a command to run after --");
    else if (key == ARGP_KEY_ARG && !state->quoted)
        options->file = argument;
    else if (key != ARGP_KEY_END || !options->file)
        return target_parse_option(key, argument, state, &options->target);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"include", 'i', "GLOB", 0, "List only these events. May be repeated", 0},
            {"exclude", 'x', "GLOB", 0, "Leave these events out. May be repeated", 0},
            {"json", OPTION_JSON, NULL, 0, "Print JSON", 0},
            {"validate", OPTION_VALIDATE, NULL, 0, "Try each event in a PAPI event set", 0},
            PID_OPTION,
            {0},
        },
    .parser = parse_option,
    .args_doc = "FILE\n-- COMMAND [ARGUMENT...]\n-p PID[,PID]",
    .doc = "List the events of a library or a program, from its constructors and listing hooks; or "
           "those that a command registers as it runs, or that a running process has.\v"
           "Listing a FILE runs its constructors and hooks, but not its main.\n\n"
           "Example:\n  sdetool list -i '*misses*' ./libcache.so",
};

static struct binary
inspect_or_refuse(const char *file)
{
    static const char *const refusals[] = {
        [BINARY_NOT_ELF] = "is not an ELF file. To list what a script runs, put -- before it",
        [BINARY_FOREIGN] = "is for another processor",
        [BINARY_OBJECT] = "is not a linked program or shared library",
        [BINARY_STATIC] = "is statically linked, so nothing can be preloaded into it",
        [BINARY_PRIVILEGED] = "is set-uid or set-gid, so nothing can be preloaded into it",
    };
    struct binary binary = binary_inspect(file);

    if (binary.kind == BINARY_UNREADABLE)
        fail(EXIT_USAGE, "cannot read '%s': %s", file, strerror(errno));
    if (binary.kind < BINARY_PROGRAM)
        fail(EXIT_USAGE, "'%s' %s", file, refusals[binary.kind]);
    return binary;
}

/* Returns the program for the lister to take over, which the caller frees. */
static char *
prepare_lister(const char *file)
{
    struct binary binary = inspect_or_refuse(file);
    char *path = new_text("%s%s", strchr(file, '/') ? "" : "./", file), address[24];

    part_preload(PART_LISTER);
    snprintf(address, sizeof address, "%" PRIu64, binary.hook_address);
    if (binary.hook_address)
        setenv(AGENT_HOOK_ADDRESS, address, 1);
    if (binary.kind == BINARY_PROGRAM)
        return path;
    setenv(AGENT_LIBRARY, path, 1);
    free(path);
    return part_path(PART_HOST);
}

/* What hooks print goes to stderr, so that it cannot spoil the list. */
static bool
run_lister(struct session *session, const char *file)
{
    char *command[] = {prepare_lister(file), NULL};
    int real_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

    session->command = command;
    dup2(STDERR_FILENO, STDOUT_FILENO);

    bool has_started = session_start(session);

    dup2(real_stdout, STDOUT_FILENO);
    close(real_stdout);
    session->command = NULL;
    free(command[0]);
    if (!has_started)
        return false;
    session->request.interval = LISTING_PATIENCE;
    if (!session_wait(session)) {
        warning("'%s' hangs while it loads: stopped after 30 seconds", file);
        kill(session->child.pid, SIGKILL);
        session->request.interval = 0;
        session_wait(session);
    }

    int status = session->child.status;

    if (status && status != LISTER_CANNOT_LOAD && status != LISTER_INCOMPLETE)
        warning("'%s' ended with status %d while it loaded", file, status);
    session->child.status = status == LISTER_CANNOT_LOAD ? EXIT_USAGE : status ? EXIT_FAILURE : 0;
    return status != LISTER_CANNOT_LOAD;
}

static bool
run_target(struct target *target)
{
    if (!target_start(target))
        return false;
    target_wait(target, NULL);
    return true;
}

static bool
matches_any(const struct list *patterns, const struct event *event, bool or_a_modifier)
{
    FOR_EACH(const char, pattern, patterns)
        if (pattern_matches(text_bare_name(pattern), event->name) ||
            (event->family && pattern_matches(text_bare_name(pattern), event->family->name)))
            return true;
    FOR_EACH(const struct event, modifier, &event->modifiers)
        if (or_a_modifier && matches_any(patterns, modifier, false))
            return true;
    return false;
}

static bool
print_list(const struct options *options, const struct run *run)
{
    bool *can_add = options->validates ? new_zeroed(run->events.count, sizeof *can_add) : NULL;
    struct output output = output_open(NULL, stdout);
    struct list events = {0};

    if (can_add)
        papi_validate(run, can_add);
    FOR_EACH(const struct event, event, &run->events)
        if (!event->parent && !matches_any(&options->excluded, event, false) &&
            (!options->included.count || matches_any(&options->included, event, true)))
            list_add(&events, event);
    list_sort(&events, event_compare_in_family);
    (options->is_json ? listing_print_json : listing_print)(&events, can_add, output.stream);
    list_clear(&events, NULL);
    free(can_add);
    return output_close(&output);
}

int
command_list(int argc, char **argv)
{
    struct options options = {
        .target = {.session = {.defines_all = true, .request.skips_callbacks = true},
                   .signals = -1}};
    struct session *session = &options.target.session;
    bool is_successful = false;

    options_parse(&parser, argc, argv, &options);
    if (options.file ? run_lister(session, options.file) : run_target(&options.target)) {
        is_successful = print_list(&options, &session->run);
        if (!options.file)
            target_explain(&options.target, 0);
        else if (!session->run.events.count)
            warning("hint: '%s' registers nothing from a constructor or papi_sde_hook_list_events. "
                    "Try `sdetool list -- COMMAND` with a program that uses it.",
                    options.file);
    }
    list_clear(&options.included, free);
    list_clear(&options.excluded, free);
    return target_close(&options.target, is_successful);
}
