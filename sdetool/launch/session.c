#include "launch/session.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launch/binary.h"
#include "launch/hardware.h"
#include "launch/parts.h"
#include "protocol/clock.h"
#include "protocol/settings.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    LONGEST_SETTING = 120 * 1024, /* the kernel takes no variable over 128 KiB */
};

static char *temporary_folder;

static int
remove_entry(const char *path, const struct stat *file, int type, struct FTW *position)
{
    (void)file, (void)type, (void)position;
    remove(path);
    return 0;
}

static void
remove_temporary_folder(void)
{
    nftw(temporary_folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

/* Its name cannot be guessed, and only this user can enter it. */
static const char *
make_temporary_folder(void)
{
    const char *parent = getenv("TMPDIR");

    parent = parent && *parent ? parent : "/tmp";
    temporary_folder = new_text("%s/sdetool-XXXXXX", parent);
    if (!mkdtemp(temporary_folder))
        fail(EXIT_USAGE, "cannot make a folder in '%s': %s. Set TMPDIR.", parent, strerror(errno));
    atexit(remove_temporary_folder);
    at_quick_exit(remove_temporary_folder);
    return temporary_folder;
}

static void
set_text(const char *name, char *text)
{
    setenv(name, text, 1);
    free(text);
}

static void
set_number(const char *name, int64_t number)
{
    set_text(name, new_text("%" PRId64, number));
}

static char *
join(const struct list *texts)
{
    char *joined;
    size_t size;
    FILE *stream = must(open_memstream(&joined, &size));

    FOR_EACH(const char, text, texts)
        for (const char *byte = text_bare_name(text);; byte++) {
            /* In a glob, ? stands in for a separator within the text. */
            fputc(!*byte ? *LIST_SEPARATOR : *byte == *LIST_SEPARATOR ? '?' : *byte, stream);
            if (!*byte)
                break;
        }
    fclose(stream);
    if (size > LONGEST_SETTING)
        fail(EXIT_USAGE, "the events' names come to more than 120 KiB: use globs");
    return must(joined);
}

/* Memory that only this user can reach, through /proc, and that no disk can leave without room. */
static int
create_error_file(void)
{
    int descriptor = memfd_create("sdetool-errors", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (descriptor < 0 || ftruncate(descriptor, ERROR_FILE_SIZE) != 0 ||
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) != 0)
        fail(EXIT_FAILURE, "cannot make a file in memory: %s", strerror(errno));
    return descriptor;
}

static void
instruct_agent(struct session *session)
{
    const char *sanitizer = getenv("ASAN_OPTIONS");

    setenv(AGENT_FILE_STEM, session->stem, 1);
    set_text(AGENT_ERROR_FILE, new_text("/proc/%d/fd/%d", (int)getpid(), session->error_file));
    set_number(AGENT_RANK, (int64_t)session->rank.number);
    set_number(AGENT_SIZE, (int64_t)session->rank.size);
    set_number(AGENT_EPOCH, session->epoch);
    set_number(AGENT_INTERVAL, session->interval);
    set_number(AGENT_DEFINE_ALL, session->defines_all);
    set_number(AGENT_NO_CALLBACKS, session->skips_callbacks);
    set_text(AGENT_PATTERNS, join(&session->events));
    set_text(AGENT_MARKS, join(&session->marks));
    if (session->profile)
        setenv(AGENT_PROFILE, session->profile, 1);
    else
        unsetenv(AGENT_PROFILE);
    /* A program built with AddressSanitizer would refuse to start with anything preloaded. */
    set_text("ASAN_OPTIONS", new_text("verify_asan_link_order=0:%s", sanitizer ? sanitizer : ""));
    part_preload(PART_LIBSDE);
    part_preload(PART_AGENT);
}

bool
session_start(struct session *session)
{
    if (!session->folder) {
        session->folder = make_temporary_folder();
        session->prefix = "process";
    }

    char *folder = realpath(session->folder, NULL); /* the command may change its own */

    if (!folder)
        fail(EXIT_USAGE, "cannot use '%s': %s", session->folder, strerror(errno));
    session->stem = new_text("%s/%s", folder, session->prefix);
    free(folder);
    session->error_file = create_error_file();
    session->epoch = monotonic_now();
    session->writer = new_zeroed(1, sizeof *session->writer);
    writer_init(session->writer, session->stem, session->rank.number, session->rank.size);
    instruct_agent(session);
    child_create(&session->child, session->command);
    FOR_EACH(const char, name, &session->events)
        if (hardware_knows(name))
            hardware_add(&session->hardware, name, name_index + 1, session->child.pid);

    int cause = child_release(&session->child);

    if (cause)
        warning("cannot run '%s': %s", session->command[0], strerror(cause));
    return !cause;
}

static void
check_for_errors(struct session *session)
{
    char message[ERROR_FILE_SIZE + 1] = "";

    if (session->writer->error)
        snprintf(message, sizeof message, "%.400s: %s", session->writer->path,
                 strerror(session->writer->error));
    else if (pread(session->error_file, message, ERROR_FILE_SIZE, 0) < 0)
        return;
    if (*message && !session->is_incomplete)
        warning("error: the measurements are incomplete: %s", message);
    session->is_incomplete |= *message;
}

/* A rank with no events still leaves a file, or it would seem to be missing. */
static void
end_own_file(struct session *session)
{
    replay_find_files(&session->run, session->folder, session->prefix);
    if (!session->writer->has_header && session->run.processes.count)
        return;
    writer_begin(session->writer, RECORD_END);
    writer_put_time(session->writer);
}

bool
session_wait(struct session *session)
{
    session->next_tick =
        session->interval ? next_tick(session->epoch, session->interval) : NO_DEADLINE;

    bool has_ended = child_wait(&session->child, session->next_tick);

    hardware_sample(&session->hardware, session->writer);
    if (has_ended)
        end_own_file(session);
    writer_flush(session->writer);
    check_for_errors(session);
    return has_ended;
}

void
session_read(struct session *session, const struct visitor *visitor, bool is_over)
{
    replay_find_files(&session->run, session->folder, session->prefix);
    replay_catch_up(&session->run, visitor, is_over && !session->is_incomplete);
}

static void
explain_silence(const char *command)
{
    char *path = binary_locate(command);
    enum binary_kind kind = binary_inspect(path).kind;

    warning(
        "hint: '%s' registered no events. %s", command,
        kind == BINARY_STATIC ? "It is statically linked, so nothing can be preloaded: link it "
                                "with -lsde dynamically."
        : kind == BINARY_PRIVILEGED
            ? "It is set-uid or set-gid, so nothing can be preloaded."
            : "It may not use libsde, or link libsde.a, or clear LD_PRELOAD, or have ended before "
              "it reached papi_sde_init.");
    free(path);
}

static bool
matches_any(const struct run *run, const char *pattern)
{
    FOR_EACH(const struct event, event, &run->events)
        if (pattern_matches(pattern, event->name))
            return true;
    return false;
}

void
session_explain_absences(const struct session *session, size_t count)
{
    const struct run *run = &session->run;
    bool has_software_events = run->events.count > session->hardware.count, wants_them = !count;
    int fatal_signal = session->child.fatal_signal;

    for (size_t i = 0; i < count && !session->is_incomplete; i++) {
        const char *pattern = text_bare_name(session->events.items[i]);

        if (matches_any(run, pattern) || hardware_knows(session->events.items[i]))
            continue;
        wants_them = true;
        if (strcmp(pattern, "*") != 0) {
            const char *nearest = run_nearest_name(run, pattern);

            warning("warning: no event matches '%s', which is skipped%s%s%s", pattern,
                    nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
            if (strchr(pattern, ','))
                warning("hint: a name may hold a comma, so give each event an -e of its own");
        }
    }
    if (fatal_signal == SIGSEGV || fatal_signal == SIGBUS || fatal_signal == SIGABRT)
        warning("'%s' crashed (%s), so values are from its last sample, if any. If it runs without "
                "sdetool, it may free a variable or a callback's data before unregistering it: try "
                "--no-callbacks, or -e.",
                session->command[0], strsignal(fatal_signal));
    else if (fatal_signal && !has_software_events)
        warning("'%s' was killed (%s) before any event was sampled", session->command[0],
                strsignal(fatal_signal));
    else if (wants_them && !has_software_events && session->defines_all && !session->is_incomplete)
        explain_silence(session->command[0]);
}

int
session_close(struct session *session, bool is_successful)
{
    run_free(&session->run);
    list_clear(&session->events, free);
    list_clear(&session->marks, free);
    list_clear(&session->hardware, hardware_free);
    free(session->writer);
    free(session->stem);
    if (session->child.status)
        return session->child.status;
    return is_successful && !session->is_incomplete ? EXIT_SUCCESS : EXIT_FAILURE;
}
