#include "launch/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch/hardware.h"
#include "protocol/clock.h"
#include "util/fail.h"
#include "util/memory.h"

/* How often to ask which processes have ended and to read variables, to empty the rings of marks,
 * and to search for arenas that the board has not announced. */
#define CHECK_PERIOD (100 * NANOSECONDS_PER_MILLISECOND)
#define MARK_PERIOD (5 * NANOSECONDS_PER_MILLISECOND)
#define SEARCH_PERIOD NANOSECONDS_PER_SECOND
/* Processes that were killed together with the command may take this much longer to go. */
#define STRAGGLER_PATIENCE (200 * NANOSECONDS_PER_MILLISECOND)

enum {
    LEAST_REST = 20, /* between two checks, in units of the time that the first took */
};

static int64_t
earlier(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static void
sample_hardware(struct session *session)
{
    session->writer.time = monotonic_now() - session->epoch;
    hardware_sample(&session->hardware, &session->writer);
    writer_flush(&session->writer);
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
        observer_find(observer, session->scratch.arenas);
    }
    if (is_check)
        observer_check_lives(observer);
    observer_sample(observer, is_tick ? SAMPLE_VALUES : is_check ? SAMPLE_VARIABLES : SAMPLE_MARKS);
    if (is_tick)
        sample_hardware(session);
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

    if (error) {
        free(observer->trouble); /* the board knows which process it was */
        observer->trouble = new_text("process %u could not share its counts in '%s'%s%s: %s",
                                     atomic_load(&board->pid), session->scratch.folder,
                                     session->fallback ? " or as " : "",
                                     session->fallback ? session->fallback : "", strerror(error));
    }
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

static void
say_what_was_lost(const struct session *session)
{
    const struct observer *observer = &session->observer;

    if (observer->trouble)
        warning("error: the measurements are incomplete: %s", observer->trouble);
    if (observer->merged_marks)
        warning("warning: %" PRIu64 " marks came faster than they could be kept, and were added to "
                "later ones: raise the N of --mark",
                observer->merged_marks);
    if (observer->lost_events)
        warning("warning: there were too many different stacks, and %" PRIu64
                " events are unsampled",
                observer->lost_events);
    if (observer->refusal && (observer->refusal_matters || session->request.interval))
        variables_explain_refusal(observer->refusal);
}

/* Another host's arena is opened only now, since a network file system would show stale pages. */
static void
take_last_samples(struct session *session)
{
    struct observer *observer = &session->observer;

    sample_hardware(session);
    observer_find(observer, session->scratch.arenas);
    for (int64_t deadline = monotonic_now() + STRAGGLER_PATIENCE;
         observer_check_lives(observer) && monotonic_now() < deadline;)
        nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_PER_MILLISECOND}, NULL);
    observer_find(observer, session->scratch.arenas);
    if (session->fallback)
        observer_find(observer, session->fallback);
    observer_sample(observer, SAMPLE_LAST);
    note_errors(session);
    end_own_file(session);
    if (observer->trouble)
        run_mark_incomplete(&session->run, observer->trouble);
    say_what_was_lost(session);
}

/* `orphan` is the command if it is not our child, and otherwise 0. */
static bool
wait_for_tick(struct session *session, pid_t orphan)
{
    int64_t interval = session->request.interval;

    session->next_tick = interval ? next_tick(session->epoch, interval) : NO_DEADLINE;
    for (bool is_tick = false; !is_tick;) {
        /* A check that is nearly due waits for the tick, and saves a wake-up. */
        int64_t deadline = session->next_check + CHECK_PERIOD > session->next_tick
                               ? session->next_tick
                               : session->next_check;

        if (session->request.marks.count)
            deadline = earlier(deadline, monotonic_now() + MARK_PERIOD);
        if (orphan ? child_wait_for_orphan(orphan, deadline)
                   : child_wait(&session->child, deadline)) {
            take_last_samples(session);
            return true;
        }
        is_tick = monotonic_now() >= session->next_tick;
        look(session, is_tick);
    }
    return false;
}

/* Runs in the witness, if sdetool has been killed. Nobody will see the run, but a recording goes
 * on, and the scratch folder must not be left behind. */
static void
take_over(void *user, pid_t command)
{
    struct session *session = user;
    static const struct list no_patterns;

    session->observer.destination.run = NULL;
    if (!session->stem)
        session->observer.choice = (struct choice){.patterns = &no_patterns};
    while (command && !wait_for_tick(session, command))
        continue;
    scratch_remove(&session->scratch);
}

static void
prepare_output(struct session *session)
{
    char *folder = session->folder ? realpath(session->folder, NULL) : NULL;

    if (session->folder && !folder)
        fail(EXIT_USAGE, "cannot use '%s': %s", session->folder, strerror(errno));
    session->stem = folder ? new_text("%s/%s", folder, session->prefix) : NULL;
    session->fallback = folder ? new_text("%s-", session->stem) : NULL;
    free(folder);
    gethostname(session->host, sizeof session->host - 1);
    session->observer =
        (struct observer){.choice = {&session->request.events, session->defines_all},
                          .destination = {&session->run, session->visitor, session->stem,
                                          session->rank.number, session->rank.size}};
    session->writer = (struct writer){.to = &session->observer.destination,
                                      .pid = (uint64_t)getpid(),
                                      .host = session->host,
                                      .start = nanoseconds_on(CLOCK_REALTIME)};
}

bool
session_start(struct session *session)
{
    prepare_output(session);
    session->epoch = monotonic_now();
    session->next_check = session->epoch + CHECK_PERIOD;
    instruct_agent(&session->request, session->epoch);
    child_hold_signals(&session->child);
    scratch_create(&session->scratch);
    instruct_library(&session->scratch, session->fallback);
    witness_start(&session->child.relay.witness, take_over, session);
    child_create(&session->child, session->command);
    FOR_EACH(const char, name, &session->request.events)
        if (hardware_knows(name))
            hardware_add(&session->hardware, name, name_index + 1, session->child.pid);

    int cause = child_release(&session->child);

    if (cause)
        warning("cannot run '%s': %s", session->command[0], strerror(cause));
    return !cause;
}

bool
session_wait(struct session *session)
{
    return wait_for_tick(session, 0);
}

int
session_close(struct session *session, bool is_successful)
{
    is_successful &= !session->run.incomplete;
    if (session->scratch.folder)
        scratch_remove(&session->scratch);
    writer_free(&session->writer);
    observer_free(&session->observer);
    run_free(&session->run);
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
