#include "launch/explain.h"

#include <inttypes.h>

#include "launch/binary.h"
#include "launch/hardware.h"
#include "protocol/settings.h"
#include "util/fail.h"
#include "util/text.h"

enum {
    MANY_COUNTERS = 16,
};

static void
explain_silence(const char *command)
{
    enum binary_kind kind = binary_of_command(command).kind;

    warning(
        "hint: '%s' registered no events. %s", command,
        kind == BINARY_STATIC
            ? "It is statically linked, so it shows events only if it has this release's libsde.a."
        : kind == BINARY_PRIVILEGED ? "It is set-uid or set-gid, so it ignores sdetool."
                                    : "It may not use libsde, or link an older libsde.a, or clear "
                                      "its environment, or see other file systems, or have "
                                      "ended before it reached papi_sde_init.");
}

static void
explain_static(const char *command)
{
    if (binary_of_command(command).kind == BINARY_STATIC)
        warning(
            "hint: '%s' is statically linked. Callbacks, marks and stacks need it to link libsde "
            "dynamically.",
            command);
}

static bool
matches_any(const struct run *run, const char *pattern)
{
    FOR_EACH(const struct event, event, &run->events)
        if (pattern_matches(pattern, event->name))
            return true;
    return false;
}

bool
explain_unmatched(const struct run *run, const struct list *patterns, size_t count)
{
    bool wants_software_events = !count;

    for (size_t i = 0; i < count && !run->incomplete; i++) {
        const char *pattern = text_bare_name(patterns->items[i]);

        if (matches_any(run, pattern) || hardware_knows(patterns->items[i]))
            continue;
        wants_software_events = true;
        if (strcmp(pattern, "*") != 0) {
            const char *nearest = run_nearest_name(run, pattern);

            warning("warning: no event matches '%s', which is skipped%s%s%s", pattern,
                    nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
            if (strchr(pattern, ','))
                warning("hint: a name may hold a comma, so give each event an -e of its own");
        }
    }
    return wants_software_events;
}

static bool
has_callbacks(const struct session *session)
{
    FOR_EACH(const struct event, event, &session->run.events)
        if (event->order && (event_kind(event)->needs & SDEI_NEEDS_CALLING) &&
            !session->request.skips_callbacks)
            return true;
    return false;
}

bool
explain_uncountable(const struct run *run, const char *name, const char *verb)
{
    const struct event *event = run_find_event(run, name);
    const struct event *count = event && event->modifiers.count ? event->modifiers.items[0] : NULL;

    if (!event)
        warning("nothing to %s: '%s' never appeared%s", verb, name,
                strpbrk(name, "*?[") ? "; give one event's name, not a glob" : "");
    else if (!event_kind(event)->sees_increments)
        warning("'%s' is of the kind '%s', and sdetool can %s only a created counter%s%s", name,
                event_kind_name(event), verb,
                count && event_kind(count)->sees_increments ? ", such as "
                : event_kind(event)->owns_members           ? ", such as one of its members"
                                                            : "",
                count && event_kind(count)->sees_increments ? count->name : "");
    return !event || !event_kind(event)->sees_increments;
}

void
explain_untraced(const struct run *run, bool wants_paths, bool wants_slices)
{
    if (wants_paths && run->entries_without_path)
        warning("warning: %" PRIu64
                " region entries are not in the tree. A thread has room for %d paths, and none for "
                "nesting past 256, or while a signal handler has interrupted a begin or an end or "
                "jumped out of one",
                run->entries_without_path, SDEI_MOST_PATHS);
    if (wants_slices && run->entries_without_slice)
        warning("warning: %" PRIu64
                " region entries have no slice. They came faster than they could "
                "be kept, or a signal handler interrupted, or jumped out of, a begin or an end",
                run->entries_without_slice);
}

/* Noting a counter takes a few nanoseconds, which count as the time of the regions around. */
static void
explain_overhead(const struct run *run)
{
    uint64_t entries = 0, counters = 0;
    __int128_t time = 0;

    FOR_EACH(const struct path, path, &run->paths.all) {
        entries += path->depth > 1 && event_kind(path->event)->has_entries ? path->count : 0;
        time += path->depth == 1 ? path->time : 0;
    }
    FOR_EACH(const struct event, event, &run->events)
        counters += event->order && !event->parent && event_kind(event)->sees_increments;
    if (counters > MANY_COUNTERS && (double)entries * (double)counters > (double)time / 20)
        warning("hint: noting %" PRIu64 " counters at each entry may be much of the regions' time: "
                "choose fewer with -e",
                counters);
}

void
explain_absences(const struct session *session, size_t count)
{
    const struct run *run = &session->run;
    bool wants_them = explain_unmatched(run, &session->request.events, count);
    bool has_software_events = run->events.count > session->hardware.count;
    int fatal_signal = session->child.fatal_signal;

    explain_untraced(run, session->request.has_paths && !session->request.has_slices,
                     session->request.has_slices);
    explain_overhead(run);
    if (session->request.has_paths && has_software_events && !run->paths.all.count &&
        !session->has_stragglers)
        warning("hint: '%s' entered no regions", session->command[0]);
    if (session->has_stragglers && has_software_events)
        warning("warning: '%s' has left processes running. What they count from now on %s",
                session->command[0],
                session->stem ? "is added to the recording" : "is not in the totals");
    if (has_software_events &&
        (session->stacks.event || session->request.marks.count || has_callbacks(session)))
        explain_static(session->command[0]);
    if (fatal_signal == SIGSEGV || fatal_signal == SIGBUS || fatal_signal == SIGABRT)
        warning("'%s' crashed (%s)%s", session->command[0], strsignal(fatal_signal),
                has_callbacks(session)
                    ? ". If it runs without sdetool, it may free a callback's data before "
                      "unregistering it: try --no-callbacks, or -e."
                    : "");
    else if (run->incomplete || has_software_events || !session->defines_all)
        return;
    else if (fatal_signal)
        warning("'%s' was killed (%s) before it had registered any event", session->command[0],
                strsignal(fatal_signal));
    else if (wants_them)
        explain_silence(session->command[0]);
}
