#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/target_options.h"
#include "model/fold.h"
#include "plugins/capture.h"
#include "plugins/screen.h"
#include "show/totals.h"
#include "util/fail.h"
#include "util/memory.h"

#define LONGEST_WAIT (200 * NANOSECONDS_PER_MILLISECOND) /* before a new size is noticed */

enum {
    OPTION_VIEW = 0x100, /* and one more for each enum row_view */
};

struct top {
    struct target target;
    struct screen screen;
    bool has_view;
    struct rows rows;
};

static pid_t owner; /* the witnesses of a command are forks of ours */

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct top *top = state->input;

    if (key < OPTION_VIEW || key >= OPTION_VIEW + VIEWS)
        return target_parse_option(key, argument, state, &top->target);
    top->screen.view = (enum row_view)(key - OPTION_VIEW);
    top->has_view = true;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"event", 'e', "GLOB", 0, "Show only these events. May be repeated", 0},
            {"interval", 'I', "TIME", 0, "Sample this often (default 1s)", 0},
            {"per-process", OPTION_VIEW + VIEW_BY_PROCESS, NULL, 0,
             "Start with a row for each process", 0},
            {"per-thread", OPTION_VIEW + VIEW_BY_THREAD, NULL, 0,
             "Start with a row for each thread", 0},
            NO_CALLBACKS_OPTION,
            PID_OPTION,
            PUBLISHED_OPTION,
            {0},
        },
    .parser = parse_option,
    .args_doc = "\n-p PID[,PID]\n--published DIR\n-- COMMAND [ARGUMENT...]",
    .doc = "Watch events on a live screen: by default, those of all your processes.\v"
           "Keys: q quits, p pauses, s sorts, r reverses, / filters, v changes the view, t shows "
           "threads, and the arrows scroll. A command gets no input from the terminal, and its "
           "output there is held back until the screen closes."
           "\n\nExample:\n  sdetool top -p 4242",
};

static void
restore_terminal(void)
{
    if (getpid() != owner)
        return;
    screen_close();
    capture_end();
}

static void
update(struct top *top)
{
    struct run *run = &top->target.session.run;

    rows_update(&top->rows, run, monotonic_now());
    run_fold_gone(run);
}

/* Processes that have ended leave their last values on the screen. A command's end closes it. */
static void
watch(struct top *top, int keyboard)
{
    struct target *target = &top->target;
    bool has_changed = true;

    update(top);
    while (screen_take_input(&top->screen, &has_changed)) {
        struct interruption key = {{keyboard, POLLIN, 0}, monotonic_now() + LONGEST_WAIT};

        if (has_changed)
            screen_draw(&top->screen, &top->rows);
        if (!target->is_alive && wait_for_either(target->signals, &key.input, key.time))
            return;
        has_changed = target->is_alive && target_wait(target, &key) != TARGET_INTERRUPTED &&
                      (!top->screen.is_paused || !target->is_alive);
        if (target->was_stopped || (key.input.revents & ~POLLIN) ||
            (!target->is_alive && target->session.command))
            return;
        if (has_changed)
            update(top);
        top->screen.notice = target->is_alive ? NULL : "ENDED";
    }
}

/* Quitting the screen does not end the command. */
static void
see_command_out(struct target *target)
{
    capture_end();
    if (target->is_alive)
        warning("'%s' is still running. Ctrl-C stops it.", target->session.command[0]);
    while (target->is_alive)
        target_wait(target, NULL);
    capture_end();
    totals_print(&(struct totals_printer){stderr, .last_order = UINT64_MAX}, &target->session.run);
}

/* A command's streams may be redirected, as long as one is left on the terminal. */
static FILE *
open_terminal(bool has_command)
{
    for (int stream = STDERR_FILENO; stream >= STDIN_FILENO; stream--) {
        const char *path = has_command || stream == STDOUT_FILENO ? ttyname(stream) : NULL;
        int descriptor = path ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;

        /* After su, the terminal is open but may be another user's. */
        if (path && descriptor < 0)
            descriptor = fcntl(stream, F_DUPFD_CLOEXEC, 0);
        if (descriptor >= 0 && screen_is_possible(descriptor))
            return must(fdopen(descriptor, "r+"));
    }
    fail(EXIT_USAGE, "top needs a terminal with a usable TERM: use `sdetool stat -I 1s` instead");
}

int
plugin_main(int argc, char **argv)
{
    struct top top = {.target = {.session = {.request = {.interval = NANOSECONDS_PER_SECOND,
                                                         .splits_by_thread = true},
                                             .defines_all = true},
                                 .is_everything = true}};
    struct session *session = &top.target.session;

    options_parse(&parser, argc, argv, &top);

    FILE *terminal = open_terminal(session->command);

    session->rank = rank_detect();
    if (!session->request.events.count)
        options_add_event(&session->request.events, "*");
    if (top.target.is_everything && !top.has_view)
        top.screen.view = VIEW_BY_PROCESS;
    owner = getpid();
    at_quick_exit(restore_terminal); /* for fail() */
    capture_begin(fileno(terminal));

    bool has_started = target_start(&top.target);

    if (has_started) {
        screen_open(terminal, !session->command);
        watch(&top, fileno(terminal));
        screen_close();
    }
    if (has_started && session->command)
        see_command_out(&top.target);
    capture_end();
    if (has_started)
        target_explain(&top.target, session->request.events.count);
    rows_free(&top.rows);
    fclose(terminal);
    return target_close(&top.target, has_started);
}
