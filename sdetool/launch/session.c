#include "launch/session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch/binary.h"
#include "launch/claim.h"
#include "launch/hardware.h"
#include "protocol/clock.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/output.h"

/* How often to ask which processes have ended and to read variables, to empty the rings,
 * and to search for arenas that the board has not announced. */
#define CHECK_PERIOD (100 * NANOSECONDS_PER_MILLISECOND)
#define MARK_PERIOD (5 * NANOSECONDS_PER_MILLISECOND)
#define SEARCH_PERIOD NANOSECONDS_PER_SECOND
/* Processes that were killed together with the command may take this much longer to go. */
#define STRAGGLER_PATIENCE (200 * NANOSECONDS_PER_MILLISECOND)
/* One look can miss a process that is forking or execing, so a second follows this much later. */
#define EXEC_GAP (10 * NANOSECONDS_PER_MILLISECOND)

enum {
    LEAST_REST = 20, /* between two checks, in units of the time that the first took */
};

static void
sample_hardware(struct session *session)
{
    session->writer.time = monotonic_now() - session->epoch;
    hardware_sample(&session->hardware, &session->writer);
    writer_flush(&session->writer);
}

static void
find_arenas(struct session *session, bool is_last)
{
    observer_find(&session->observer, session->scratch.arenas, is_last);
    observer_find(&session->observer, session->scratch.spare, is_last);
    if (is_last) /* thousands of ranks may share that folder, so it is listed only once */
        observer_find(&session->observer, session->fallback, true);
}

/* The command may run before the first of its processes that have events, and after the last. */
static void
note_span(struct session *session)
{
    if (session->observer.last_file && session->child.pid)
        writer_add_span(&session->writer, session->observer.last_file);
}

static void
look(struct session *session, bool is_tick)
{
    struct observer *observer = &session->observer;
    uint32_t announced = atomic_load(&session->scratch.board->arenas);
    int64_t now = monotonic_now();
    bool is_check = now >= session->next_check;

    if (announced != session->arenas_announced || now >= session->next_search) {
        session->arenas_announced = announced;
        session->next_search = now + SEARCH_PERIOD;
        find_arenas(session, false);
    }
    /* The level of a process that has died must not be added to those of the ones after it. */
    if (is_check || (is_tick && observer->samplers.count > 1))
        observer_check_lives(observer);
    observer_sample(observer, is_tick ? SAMPLE_VALUES : is_check ? SAMPLE_VARIABLES : SAMPLE_MARKS);
    if (is_tick)
        sample_hardware(session);
    if (is_tick && !observer->samplers.count && writer_is_quiet(&session->writer))
        note_span(session);
    if (is_check) {
        int64_t rest = LEAST_REST * (monotonic_now() - now);

        session->next_check = now + (rest > CHECK_PERIOD && !is_tick ? rest : CHECK_PERIOD);
    }
}

static void
note_errors(struct session *session)
{
    const struct sdei_board *board = session->scratch.board;
    struct observer *observer = &session->observer;
    int error = (int)atomic_load(&board->error);
    char *missing = observer_missing_ranks(observer);

    if (error) {
        free(observer->trouble); /* the board knows which process it was */
        observer->trouble = new_text("process %u could not share its counts in '%s'%s: %s.%s",
                                     atomic_load(&board->pid), session->scratch.folder,
                                     session->fallback ? ", nor in the recording's folder" : "",
                                     strerror(error), sampler_cure(error));
    }
    /* A recording may get the files of the other ranks later. */
    if (missing && session->stem && !session->has_stragglers)
        warning("warning: %s", missing);
    if (session->stem)
        free(missing);
    else
        observer_note_trouble(observer, missing);
    if (observer->trouble)
        writer_mark_incomplete(&session->writer, observer->trouble);
}

/* A rank with no events still leaves a file, or it would seem to be missing. */
static void
end_own_file(struct session *session)
{
    if (session->writer.has_header || !session->observer.has_written)
        writer_begin(&session->writer, RECORD_END);
    writer_rest(&session->writer);
    if (session->writer.error)
        observer_note_trouble(&session->observer, new_text("%s: %s", session->writer.path,
                                                           strerror(session->writer.error)));
}

/* So do those that the command has launched, if they were all on this host. */
static void
add_idle_ranks(struct session *session)
{
    if (!session->stem || !session->observer.destination.run || session->has_stragglers)
        return;

    bool *is_present = run_present_ranks(&session->run);
    uint64_t size = session->observer.local_job_size;

    for (uint64_t rank = 0; rank < size && size <= session->run.size; rank++) {
        struct writer writer = {session->writer.to, session->rank, session->writer.pid,
                                session->host, .start = session->writer.start};

        writer.rank.number = rank;
        writer.rank.size = size;
        if (!is_present[rank])
            writer_begin(&writer, RECORD_END);
        writer_free(&writer);
    }
    free(is_present);
}

/* Returns whether any process is still there. */
static bool
wait_for_stragglers(struct session *session)
{
    bool was_quiet = false;

    for (int64_t start = monotonic_now();;) {
        bool has_arena = observer_check_lives(&session->observer);
        bool is_quiet = !has_arena && !scratch_is_in_use(&session->scratch) &&
                        !scratch_is_inherited(&session->scratch);

        if (is_quiet && was_quiet)
            return false;
        if (!is_quiet && monotonic_now() - start > STRAGGLER_PATIENCE / (has_arena ? 1 : 10))
            return true;
        was_quiet = is_quiet;
        nanosleep(&(struct timespec){.tv_nsec = is_quiet ? EXEC_GAP : NANOSECONDS_PER_MILLISECOND},
                  NULL);
    }
}

/* A recording goes on for as long as the command's processes do, in the hands of a witness. */
static void
take_last_samples(struct session *session)
{
    struct observer *observer = &session->observer;

    sample_hardware(session);
    hardware_explain(&session->hardware);
    find_arenas(session, false);
    session->has_stragglers = wait_for_stragglers(session);
    if (session->has_stragglers && session->stem) {
        find_arenas(session, false);
        observer_sample(observer, SAMPLE_VALUES);
    } else {
        find_arenas(session, true);
        observer_sample(observer, SAMPLE_LAST);
    }
    note_errors(session);
    end_own_file(session);
    add_idle_ranks(session);
    note_span(session);
    if (observer->trouble)
        run_mark_incomplete(&session->run, observer->trouble);
    observer_explain(observer, session->request.interval);
}

/* Samples until `wait` returns true, or until the end of the interval. */
static bool
sample_until(struct session *session, bool (*wait)(struct session *session, int64_t deadline))
{
    int64_t interval = session->request.interval;

    if (!session->was_interrupted)
        session->next_tick = interval ? next_tick(session->epoch, interval) : NO_DEADLINE;
    session->was_interrupted = false;
    for (bool is_tick = false; !is_tick;) {
        /* A check that is nearly due waits for the tick, and saves a wake-up. */
        int64_t deadline = session->next_check + CHECK_PERIOD > session->next_tick
                               ? session->next_tick
                               : session->next_check;

        if (session->request.marks.count || session->request.has_slices || session->stacks.is_break)
            deadline = earlier(deadline, monotonic_now() + MARK_PERIOD);
        if (wait(session, deadline))
            return true;
        is_tick = monotonic_now() >= session->next_tick;
        session->was_interrupted =
            !is_tick && session->interruption && has_interrupted(session->interruption);
        if (session->was_interrupted)
            break;
        look(session, is_tick);
    }
    return false;
}

static bool
wait_for_child(struct session *session, int64_t deadline)
{
    struct interruption *interruption = session->interruption;

    if (interruption)
        child_watch(&session->child, &interruption->input, earlier(deadline, interruption->time));
    return child_wait(&session->child, interruption ? 0 : deadline);
}

static bool
wait_for_orphan(struct session *session, int64_t deadline)
{
    return child_wait_for_orphan(session->child.pid, deadline);
}

/* A process does not hold the board while it execs, so a longer quiet is needed. */
static bool
wait_for_quiet(struct session *session, int64_t deadline)
{
    struct timespec until = as_timespec(deadline);

    if (scratch_is_in_use(&session->scratch))
        session->last_in_use = monotonic_now();
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    if (monotonic_now() - session->last_in_use <= STRAGGLER_PATIENCE ||
        scratch_is_in_use(&session->scratch) || observer_check_lives(&session->observer))
        return false;
    session->last_in_use = monotonic_now(); /* the next question is too costly for every sample */
    return !scratch_is_inherited(&session->scratch);
}

/* Runs in a witness, if sdetool has been killed or has left processes running. Nobody will see the
 * run, but a recording goes on, and the scratch folder must not be left behind. */
static void
take_over(void *user, pid_t command)
{
    static const struct list no_patterns;
    struct session *session = user;

    session->child.pid = command;
    session->interruption = NULL;
    session->stacks.on_break = NULL;
    session->observer.destination.run = NULL;
    session->observer.has_written = !command;
    if (!session->stem)
        session->observer.choice =
            (struct choice){.patterns = &no_patterns, .stacks = &session->stacks};
    while (command && !sample_until(session, wait_for_orphan))
        continue;
    if (command)
        take_last_samples(session);
    dup2(STDOUT_FILENO, STDERR_FILENO); /* somebody may be waiting for that pipe to close */
    if (session->stem && (!command || session->has_stragglers)) {
        session->last_in_use = monotonic_now();
        while (!sample_until(session, wait_for_quiet))
            continue;
        take_last_samples(session);
    }
    scratch_remove(&session->scratch);
    claim_release();
}

void
session_prepare_output(struct session *session)
{
    char *folder = session->folder ? realpath(session->folder, NULL) : NULL;

    if (session->folder && !folder)
        fail(EXIT_USAGE, "cannot use '%s': %s", session->folder, strerror(errno));
    session->stem = folder ? new_text("%s/%s", folder, session->prefix) : NULL;
    session->fallback = folder ? new_text("%s-", session->stem) : NULL;
    free(folder);
    gethostname(session->host, sizeof session->host - 1);
    session->observer = (struct observer){
        .choice = {&session->request.events, session->defines_all,
                   session->request.splits_by_thread, session->request.skips_callbacks,
                   session->request.has_paths, &session->stacks},
        .destination = {&session->run, session->stem, session->rank}};
    session->writer = (struct writer){.to = &session->observer.destination,
                                      .rank = session->rank,
                                      .pid = (uint64_t)getpid(),
                                      .host = session->host,
                                      .start = nanoseconds_on(CLOCK_REALTIME)};
}

bool
session_start(struct session *session)
{
    char *program = binary_locate(session->command[0]);

    output_protect_input(program);
    free(program);
    session_prepare_output(session);
    session->epoch = monotonic_now();
    session->next_check = session->epoch + CHECK_PERIOD;
    instruct_agent(&session->request, &session->stacks, session->epoch);
    child_hold_signals(&session->child);
    scratch_create(&session->scratch);
    session->stacks.arena_stem = session->scratch.arenas;
    instruct_library(&session->scratch, session->fallback);

    int cause = relay_start(&session->child.relay, take_over, session);

    if (cause) {
        scratch_remove(&session->scratch);
        fail(EXIT_CANNOT_RUN, "cannot start a process: %s", strerror(cause));
    }
    child_create(&session->child, session->command);
    FOR_EACH(const char, name, &session->request.events)
        if (hardware_knows(name))
            hardware_add(&session->hardware, name, name_index + 1, session->child.pid);
    cause = child_release(&session->child);
    if (cause)
        warning("cannot run '%s': %s", session->command[0], strerror(cause));
    return !cause;
}

bool
session_wait(struct session *session)
{
    bool has_ended = sample_until(session, wait_for_child);

    if (has_ended)
        take_last_samples(session);
    return has_ended;
}

void
session_sample(struct session *session)
{
    look(session, true);
}

int
session_close(struct session *session, bool is_successful)
{
    is_successful &= !session->run.incomplete;
    writer_free(&session->writer);
    observer_free(&session->observer);
    if (session->has_stragglers && session->stem) {
        scratch_free(&session->scratch);
        relay_hand_over(&session->child.relay);
    } else {
        if (session->scratch.folder)
            scratch_remove(&session->scratch);
        claim_release();
    }
    run_free(&session->run);
    symbols_free(&session->stacks.symbols);
    list_clear(&session->request.events, free);
    list_clear(&session->request.marks, free);
    list_clear(&session->hardware, hardware_free);
    free(session->fallback);
    free(session->stem);
    child_finish(&session->child);
    if (session->child.status)
        return session->child.status;
    return is_successful ? EXIT_SUCCESS : EXIT_FAILURE;
}
