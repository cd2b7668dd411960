#include "launch/target.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "launch/explain.h"
#include "launch/hardware.h"
#include "util/fail.h"
#include "util/output.h"

/* How often to ask whether the processes have ended, and to search for new ones. */
#define CHECK_PERIOD (100 * NANOSECONDS_PER_MILLISECOND)
#define SEARCH_PERIOD NANOSECONDS_PER_SECOND

enum {
    LEAST_REST = 20, /* between two checks, in units of the time that the first took */
};

static bool
is_brief(const struct target *target)
{
    return !target->session.request.interval && !target->duration;
}

/* A hangup stays ignored under nohup. */
static void
catch_signals(struct target *target)
{
    struct sigaction on_hangup;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if ((target->signals = signalfd(-1, &signals, SFD_CLOEXEC)) < 0)
        fail(EXIT_FAILURE, "cannot wait for signals: %s", strerror(errno));
}

static void
sample_survey(struct target *target, enum sample_depth depth)
{
    struct session *session = &target->session;
    int64_t now = monotonic_now();
    bool searches = depth == SAMPLE_LAST || now >= session->next_search;

    survey_sample(&target->survey, depth, searches);

    int64_t rest = LEAST_REST * (monotonic_now() - now);

    session->next_check =
        now + (rest > CHECK_PERIOD && !session->request.interval ? rest : CHECK_PERIOD);
    if (searches)
        session->next_search = now + (rest > SEARCH_PERIOD ? rest : SEARCH_PERIOD) - CHECK_PERIOD;
}

char *
target_expand_path(const struct target *target, const char *pattern, bool keeps_unknown)
{
    struct rank rank = target->session.rank;

    if (target->pids.count == 1)
        survey_check_process((pid_t)(intptr_t)target->pids.items[0], &rank);
    return rank_expand_path(pattern, &rank, keeps_unknown);
}

bool
target_start(struct target *target)
{
    struct session *session = &target->session;

    target->is_alive = true;
    target->signals = -1;
    if (session->command)
        return session_start(session);
    FOR_EACH(const char, name, &session->request.events)
        if (hardware_knows(name))
            warning("warning: %s is skipped, since PAPI's own events need a command to run", name);
    session_prepare_output(session);
    signal(SIGXFSZ, SIG_IGN); /* a failed write is then an error to report */
    target->survey = (struct survey){session->observer.choice, session->observer.destination,
                                     target->published, .is_of_everything = target->is_everything};
    FOR_EACH(const void, pid, &target->pids)
        survey_add_process(&target->survey, (pid_t)(intptr_t)pid);
    if (target->core) {
        output_protect_input(target->core);
        survey_add_core(&target->survey, target->core);
    }
    if (is_brief(target)) {
        survey_sample(&target->survey, SAMPLE_LAST, false);
        return true;
    }
    catch_signals(target);
    session->epoch = monotonic_now();
    sample_survey(target, SAMPLE_VALUES);
    if (target->duration) {
        snapshot_take(&target->first_values, &session->run);
        session->run.baseline = &target->first_values;
    }
    return true;
}

/* A process's private counts go with it. So even with no intervals they are sampled as it runs. */
static enum target_wake
wait_for_survey(struct target *target, struct interruption *interruption)
{
    struct session *session = &target->session;
    int64_t interval = session->request.interval;
    int64_t end = target->duration ? session->epoch + target->duration : NO_DEADLINE;

    if (!session->was_interrupted)
        session->next_tick = interval ? next_tick(session->epoch, interval) : NO_DEADLINE;
    session->was_interrupted = false;
    for (;;) {
        int64_t deadline = earlier(earlier(end, session->next_check),
                                   earlier(session->next_tick, interruption->time));

        target->was_stopped = wait_for_either(target->signals, &interruption->input, deadline);

        int64_t now = monotonic_now();
        bool is_tick = now >= session->next_tick, is_check = now >= session->next_check;

        if (target->was_stopped || now >= end ||
            ((is_tick || is_check) && survey_has_ended(&target->survey)))
            break;
        if (is_tick || (is_check && !interval))
            sample_survey(target, SAMPLE_VALUES);
        else if (is_check)
            session->next_check = now + CHECK_PERIOD;
        if (is_tick)
            return TARGET_TICK;
        if ((session->was_interrupted = has_interrupted(interruption)))
            return TARGET_INTERRUPTED;
    }
    sample_survey(target, SAMPLE_LAST);
    return TARGET_ENDED;
}

enum target_wake
target_wait(struct target *target, struct interruption *interruption)
{
    struct interruption never = {{.fd = -1}, NO_DEADLINE};
    struct session *session = &target->session;
    enum target_wake wake;

    session->interruption = interruption;
    if (!session->command)
        wake = is_brief(target) ? TARGET_ENDED
                                : wait_for_survey(target, interruption ? interruption : &never);
    else if (session_wait(session))
        wake = TARGET_ENDED;
    else
        wake = session->was_interrupted ? TARGET_INTERRUPTED : TARGET_TICK;
    target->is_alive = wake != TARGET_ENDED;
    return wake;
}

void
target_sample(struct target *target)
{
    if (target->session.command)
        session_sample(&target->session);
    else
        sample_survey(target, SAMPLE_VALUES);
}

void
target_explain(const struct target *target, size_t count)
{
    const struct session *session = &target->session;

    if (session->command) {
        explain_absences(session, count);
        return;
    }
    survey_explain(&target->survey);
    explain_unmatched(&session->run, &session->request.events, count);
}

int
target_close(struct target *target, bool is_successful)
{
    survey_free(&target->survey);
    snapshot_free(&target->first_values);
    list_clear(&target->pids, NULL);
    if (target->signals >= 0)
        close(target->signals);
    return session_close(&target->session, is_successful);
}
