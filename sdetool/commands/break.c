#include <inttypes.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "input/options.h"
#include "launch/debugger.h"
#include "launch/explain.h"
#include "launch/session.h"
#include "model/total.h"
#include "show/table.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    OPTION_AT = 0x100,
    OPTION_GDB,
};

struct job {
    struct session session;
    struct debugger debugger;
    bool was_reached, has_failed;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct session *session = state->input;
    struct stack_request *stacks = &session->stacks;

    if ((key == 'e' && stacks->event) || (key == ARGP_KEY_END && !stacks->event))
        argp_error(state, "give exactly one event, with -e");
    else if (key == 'e')
        stacks->event = text_bare_name(argument);
    else if (key == OPTION_AT)
        stacks->count = options_count(argument, "--at");
    else if (key == OPTION_GDB)
        stacks->has_debugger = true;
    else if (key == ARGP_KEY_END && !stacks->count)
        argp_error(state, "give the total to stop at, with --at");
    else
        return options_parse_command(key, state, &session->command);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"event", 'e', "EVENT", 0, "The created counter", 0},
            {"at", OPTION_AT, "N", 0, "Stop at the increment that takes a process's total to N", 0},
            {"gdb", OPTION_GDB, NULL, 0, "Then open gdb on that thread, in the frame that counted",
             0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-e EVENT --at N -- COMMAND [ARGUMENT...]",
    .doc = "Run a command, and show the stack of one event.\v"
           "The program then goes on. The exit status is the command's if that is not 0, or else 1 "
           "if N is "
           "never reached.\n\n"
           "Example:\n  sdetool break -e Lib::misses --at 4001 -- ./app",
};

static void
print_stop(const struct session *session, const struct stop *stop)
{
    struct table table = {.alignment = "lll"};
    char *name = text_printable(session->stacks.event);

    fprintf(stderr, "\n%s reached %" PRId64 " in thread %" PRIu32 " of process %" PRIu64, name,
            session->stacks.count, stop->tid, stop->pid);
    if (stop->rank || session->run.size > 1 || session->rank.size > 1)
        fprintf(stderr, ", rank %" PRIu64, stop->rank);
    fputs(":\n", stderr);
    FOR_EACH(const struct place, place, &stop->places) {
        table_add(&table, "  #%zu", place_index);
        table_add(&table, "%s", place->function);
        table_add(&table, "%s", place->location);
    }
    table_print(&table, stderr);
    free(name);
}

/* With several processes, only the first gets gdb. */
static void
on_break(void *user, const struct stop *stop)
{
    struct job *job = user;
    bool wants_debugger = job->session.stacks.has_debugger && !job->was_reached;

    job->was_reached = true;
    print_stop(&job->session, stop);
    if (wants_debugger && !stop->is_waiting)
        warning("the thread is not waiting any more, so gdb cannot be opened on it");
    if (wants_debugger)
        job->has_failed = !stop->is_waiting ||
                          !debugger_run(&job->debugger, stop, &job->session.child.first_mask);
}

static void
say_how_far(const struct session *session)
{
    const struct event *event = run_find_event(&session->run, session->stacks.event);
    struct total total = total_of_event(event);
    int64_t highest = total.largest ? total.largest->value.integer : 0;
    char *others =
        total.is_too_large ? new_text(" in any one process")
        : total.value.integer == highest
            ? NULL
            : new_text(" in any one process, and %" PRId64 " in all of them", total.value.integer);

    if (highest >= session->stacks.count)
        warning("%s got to %" PRId64
                ", but its increments could not be followed, as when a program links libsde.a",
                event->name, highest);
    else
        warning("%s never reached %" PRId64 ": in the end it got to %" PRId64 "%s%s", event->name,
                session->stacks.count, highest, others ? others : "",
                total.is_final || total.is_too_large ? "" : " (not final)");
    free(others);
}

int
command_break(int argc, char **argv)
{
    struct job job = {
        .session = {.defines_all = true,
                    .request.skips_callbacks = true,
                    .stacks = {.is_break = true, .on_break = on_break, .user = &job}}};
    struct session *session = &job.session;

    options_parse(&parser, argc, argv, session);
    options_add_event(&session->request.events, session->stacks.event);
    session->rank = rank_detect();
    if (session->stacks.has_debugger)
        debugger_find(&job.debugger);
    if (session_start(session)) {
        session_wait(session);
        explain_absences(session, 1);
        if (!job.was_reached &&
            !explain_uncountable(&session->run, session->stacks.event, "break at"))
            say_how_far(session);
    }
    debugger_free(&job.debugger);
    return session_close(session, job.was_reached && !job.has_failed);
}
