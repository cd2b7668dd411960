#include "observe/sampler.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "observe/changes.h"
#include "protocol/clock.h"
#include "util/memory.h"

enum {
    OTHER_DESCRIPTORS = 64, /* that sdetool may need for itself */
};

bool
sampler_find_rank(const struct arena *arena, struct rank *rank)
{
    char launch[sizeof arena->header->launch + 2] = "";

    if (!arena->trouble && arena->has_whole_header)
        memcpy(launch, arena->header->launch, sizeof arena->header->launch);
    return rank_from_variables(launch, rank);
}

static void
identify(struct sampler *sampler)
{
    const struct sdei_header *header = sampler->arena->header;

    sampler->has_rank = sampler_find_rank(sampler->arena, &sampler->writer.rank);
    sampler->writer.rank.batch_job = sampler->writer.to->rank.batch_job;
    sampler->writer.rank.attempt = sampler->writer.to->rank.attempt;
    sampler->writer.pid =
        sampler->arena->memory.core ? header->pid : (uint64_t)sampler->arena->memory.process;
    sampler->writer.start = header->started_on_wall_clock;
    sampler->started_at = header->started_at;
    memcpy(sampler->host, header->host, sizeof header->host);
}

struct sampler *
sampler_open(struct arena *arena, const struct choice *choice,
             const struct destination *destination)
{
    struct sampler *sampler = new_zeroed(1, sizeof *sampler);

    sampler->arena = arena;
    sampler->life = ARENA_UNKNOWN;
    sampler->writer = (struct writer){destination, destination->rank, .host = sampler->host};
    sampler->tracks = (struct tracks){choice, &sampler->writer, .has_agent = arena->is_writable};
    if (arena->trouble)
        return sampler;

    unsigned file_number =
        arena->is_writable && destination->stem ? atomic_load(&arena->header->recording) : 0;

    arena->user = sampler;
    identify(sampler);
    sampler->writer.noted_number = arena->is_writable ? &arena->header->recording : NULL;
    if (file_number)
        writer_resume(&sampler->writer, file_number);
    sampler->tracks.has_news = file_number;
    sampler_check_life(sampler);
    return sampler;
}

void
sampler_attach(struct sampler *sampler)
{
    if (sampler->arena->trouble)
        return;
    if (!*sampler->host)
        gethostname(sampler->host, sizeof sampler->host - 1);
    sampler->writer.start = nanoseconds_on(CLOCK_REALTIME);
    sampler->started_at = 0;
    sampler->tracks.has_news = true;
}

void
sampler_close(struct sampler *sampler)
{
    if (sampler->writer.process)
        sampler->writer.process->is_gone = sampler->life == ARENA_DEAD || sampler->arena->trouble;
    marks_free(&sampler->marks);
    regions_free(&sampler->regions);
    tracks_free(&sampler->tracks);
    writer_free(&sampler->writer);
    arena_close(sampler->arena);
    free(sampler);
}

void
sampler_check_life(struct sampler *sampler)
{
    if (!sampler->arena->trouble && sampler->life != ARENA_DEAD)
        sampler->life = sampler->arena->source->life(sampler->arena);
}

void
sampler_rest(struct sampler *sampler)
{
    writer_rest(&sampler->writer);
    arena_rest(sampler->arena);
}

void
sampler_rest_if_crowded(struct sampler *sampler, size_t place)
{
    static struct rlimit limit;

    if (!limit.rlim_cur)
        getrlimit(RLIMIT_NOFILE, &limit);
    if (OTHER_DESCRIPTORS + 2 * place >= limit.rlim_cur)
        sampler_rest(sampler);
}

/* Where locks say nothing, a process of our own command is taken at its word that it has ended. By
 * then it has sent everything to the file's server, and its launcher has seen it go. */
static bool
has_ended(const struct sampler *sampler)
{
    return sampler->life == ARENA_DEAD ||
           (sampler->life == ARENA_UNKNOWN && sampler->arena->is_writable &&
            atomic_load(&sampler->arena->header->finished_at));
}

/* Another host's monotonic clock has nothing to do with ours. */
static void
advance_time(struct sampler *sampler)
{
    const struct sdei_header *header = sampler->arena->header;

    if (!sampler->started_at) {
        sampler->started_at = monotonic_now();
        writer_begin(&sampler->writer, RECORD_ATTACH);
        return;
    }

    uint64_t finished_at = has_ended(sampler) ? (uint64_t)atomic_load(&header->finished_at) : 0;
    uint64_t time =
        finished_at ? finished_at - (uint64_t)sampler->started_at
        : sampler->arena->is_foreign
            ? (uint64_t)nanoseconds_on(CLOCK_REALTIME) - (uint64_t)header->started_on_wall_clock
            : (uint64_t)monotonic_now() - (uint64_t)sampler->started_at;

    if (time < (uint64_t)LATEST_TIME && (int64_t)time > sampler->writer.time)
        sampler->writer.time = (int64_t)time;
}

static void
improve_variable(struct sdei_scan *scan, uint64_t metric, uint32_t state,
                 struct sdei_reading *reading)
{
    const struct sampler *sampler = ((const struct arena *)scan->user)->user;

    if (reading->is_stale)
        variables_improve(&sampler->tracks.variables, metric, state, reading);
    reading->is_stale |= atomic_load(&sampler->arena->header->unseen_children) != 0;
}

static void
note_tally(struct sdei_scan *scan, uint64_t tally, uint64_t value)
{
    const struct sampler *sampler = ((const struct arena *)scan->user)->user;

    holdings_note_tally(&sampler->tracks.holdings, tally, value);
}

/* In a container, the ids of its threads mean nothing here. */
static pid_t
process_with_names(const struct sampler *sampler)
{
    const struct arena *arena = sampler->arena;

    return sampler->life == ARENA_ALIVE && arena->memory.process == (pid_t)arena->header->pid
               ? arena->memory.process
               : 0;
}

static void
write_ending(struct sampler *sampler)
{
    if (sampler->writer.has_header && has_ended(sampler))
        writer_begin(&sampler->writer, RECORD_END);
    else if (sampler->writer.has_header && sampler->life == ARENA_ALIVE &&
             !sampler->arena->is_writable)
        writer_begin(&sampler->writer, RECORD_DETACH);
}

void
sampler_sample(struct sampler *sampler, enum sample_depth depth)
{
    struct arena *arena = sampler->arena;

    if (arena->trouble || arena->is_lost)
        return;

    struct sdei_scan scan = arena_begin_scan(arena);
    struct tracks *tracks = &sampler->tracks;

    scan.improve = improve_variable;
    scan.note_tally = tracks->choice->splits_by_thread ? note_tally : NULL;
    advance_time(sampler);
    tracks_discover(tracks, &scan, arena->header);
    if (arena->is_writable)
        marks_write(&sampler->marks, tracks, &scan, arena->header, depth == SAMPLE_LAST);
    if (arena->is_writable && tracks->choice->has_regions)
        regions_write(&sampler->regions, tracks, &scan, arena->header, depth == SAMPLE_LAST);
    if (arena->is_writable && tracks->choice->stacks && tracks->choice->stacks->event)
        stacks_look(tracks, &scan, depth == SAMPLE_LAST);
    if (depth >= SAMPLE_VARIABLES)
        variables_sample(&tracks->variables, &scan,
                         sampler->life != ARENA_DEAD && !arena->is_foreign);
    if (depth >= SAMPLE_VARIABLES && scan.note_tally)
        holdings_discover(&tracks->holdings, &scan, process_with_names(sampler));
    if (depth == SAMPLE_DEFINITIONS)
        tracks_define(tracks, &scan);
    if (depth >= SAMPLE_VALUES)
        changes_write(tracks, &scan, depth == SAMPLE_LAST);

    bool is_sound = arena_end_scan(arena, &scan);

    sampler->has_sampled |= is_sound;
    if (is_sound && depth == SAMPLE_LAST)
        write_ending(sampler);
    if (is_sound && depth == SAMPLE_VALUES && sampler->writer.has_header &&
        writer_is_quiet(&sampler->writer))
        writer_begin(&sampler->writer, RECORD_SAMPLE);
    if (arena->is_lost)
        sampler->life = ARENA_DEAD;
    writer_flush(&sampler->writer);
}

char *
sampler_trouble(const struct sampler *sampler)
{
    const struct sdei_header *header = sampler->arena->header;
    int error = sampler->arena->trouble ? 0 : (int)atomic_load(&header->error);
    char target[PATH_MAX] = ""; /* sdetool's link would mean nothing to the user */

    if (sampler->arena->trouble)
        return new_text(sampler->arena->is_copy && !sampler->arena->memory.core
                            ? "the arena of %s %s"
                            : "'%s' %s",
                        sampler->arena->is_writable &&
                                readlink(sampler->arena->name, target, sizeof target - 1) > 0
                            ? target
                            : sampler->arena->name,
                        sampler->arena->trouble);
    if (error)
        return new_text("process %u, or a child of it, could not publish all its counts: %s.%s",
                        header->pid, strerror(error), sampler_cure(error));
    if (sampler->writer.error)
        return new_text("%s: %s", sampler->writer.path, strerror(sampler->writer.error));
    return NULL;
}

const char *
sampler_cure(int error)
{
    switch (error) {
    case EACCES:
    case EPERM:
    case ENOENT:
        return " It may have changed its user or root: measure it from inside that change.";
    case ENOSPC:
    case EDQUOT:
        return " Make room there; for sdetool's own folder, set TMPDIR to a larger tmpfs.";
    case EMFILE:
        return " Raise `ulimit -n`.";
    case EFBIG:
        return " Raise `ulimit -f`.";
    case ENOMEM:
        return " Raise `ulimit -v`.";
    default:
        return "";
    }
}
