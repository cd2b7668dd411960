#include "observe/sampler.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/memory.h"

struct sampler *
sampler_open(const char *path, const struct choice *choice, const struct destination *destination,
             bool is_ours)
{
    struct sampler *sampler = new_zeroed(1, sizeof *sampler);

    sampler->life = ARENA_UNKNOWN;
    sampler->writer = (struct writer){.to = destination, .host = sampler->host};
    sampler->tracks = (struct tracks){.choice = choice, .writer = &sampler->writer};
    if (!arena_file_open(&sampler->file, path, is_ours))
        return sampler;

    const struct sdei_header *header = sampler->file.header;
    unsigned file_number = is_ours && destination->stem ? atomic_load(&header->recording) : 0;

    sampler->file.user = sampler;
    sampler->writer.noted_number = is_ours ? &sampler->file.header->recording : NULL;
    sampler->writer.pid = header->pid;
    sampler->writer.start = header->started_on_wall_clock;
    memcpy(sampler->host, header->host, sizeof header->host);
    if (file_number)
        writer_resume(&sampler->writer, file_number);
    sampler->tracks.has_news = file_number;
    sampler_check_life(sampler);
    return sampler;
}

void
sampler_close(struct sampler *sampler)
{
    extras_free(&sampler->extras);
    tracks_free(&sampler->tracks);
    writer_free(&sampler->writer);
    arena_file_close(&sampler->file);
    free(sampler);
}

void
sampler_check_life(struct sampler *sampler)
{
    if (!sampler->file.trouble && sampler->life != ARENA_DEAD)
        sampler->life = arena_file_life(&sampler->file);
}

void
sampler_rest(struct sampler *sampler)
{
    writer_rest(&sampler->writer);
    arena_file_rest(&sampler->file);
}

/* Where locks say nothing, a process of our own command is taken at its word that it has ended. By
 * then it has sent everything to the file's server, and its launcher has seen it go. */
static bool
has_ended(const struct sampler *sampler)
{
    return sampler->life == ARENA_DEAD ||
           (sampler->life == ARENA_UNKNOWN && sampler->file.is_writable &&
            atomic_load(&sampler->file.header->finished_at));
}

/* Another host's monotonic clock has nothing to do with ours. */
static void
advance_time(struct sampler *sampler)
{
    const struct sdei_header *header = sampler->file.header;
    uint64_t finished_at = has_ended(sampler) ? (uint64_t)atomic_load(&header->finished_at) : 0;
    uint64_t time =
        finished_at ? finished_at - (uint64_t)header->started_at
        : sampler->file.is_foreign
            ? (uint64_t)nanoseconds_on(CLOCK_REALTIME) - (uint64_t)header->started_on_wall_clock
            : (uint64_t)monotonic_now() - (uint64_t)header->started_at;

    if (time < (uint64_t)LATEST_TIME && (int64_t)time > sampler->writer.time)
        sampler->writer.time = (int64_t)time;
}

static void
improve_variable(struct sdei_scan *scan, uint64_t metric, uint32_t state,
                 struct sdei_reading *reading)
{
    const struct sampler *sampler = ((const struct arena_file *)scan->user)->user;

    if (reading->is_stale)
        variables_improve(&sampler->tracks.variables, metric, state, reading);
    reading->is_stale |= atomic_load(&sampler->file.header->unseen_children) != 0;
}

void
sampler_sample(struct sampler *sampler, enum sample_depth depth)
{
    if (sampler->file.trouble)
        return;

    struct sdei_header *header = sampler->file.header;
    struct sdei_scan scan = arena_file_begin_scan(&sampler->file);
    struct tracks *tracks = &sampler->tracks;

    scan.improve = improve_variable;
    advance_time(sampler);
    tracks_discover(tracks, &scan, header);
    if (sampler->file.is_writable)
        extras_write(&sampler->extras, tracks, &scan, header, depth == SAMPLE_LAST);
    if (depth >= SAMPLE_VARIABLES)
        variables_sample(&tracks->variables, &scan, &sampler->file,
                         sampler->life != ARENA_DEAD && !sampler->file.is_foreign);
    if (depth == SAMPLE_DEFINITIONS)
        tracks_define(tracks, &scan);
    if (depth >= SAMPLE_VALUES)
        tracks_sample(tracks, &scan, depth == SAMPLE_LAST);
    if (arena_file_end_scan(&sampler->file, &scan) && depth == SAMPLE_LAST && has_ended(sampler) &&
        sampler->writer.has_header)
        writer_begin(&sampler->writer, RECORD_END);
    writer_flush(&sampler->writer);
}

char *
sampler_trouble(const struct sampler *sampler)
{
    const struct sdei_header *header = sampler->file.header;
    int error = sampler->file.trouble ? 0 : (int)atomic_load(&header->error);
    char target[PATH_MAX] = ""; /* sdetool's link would mean nothing to the user */

    if (sampler->file.trouble)
        return new_text("'%s' %s",
                        sampler->file.is_writable &&
                                readlink(sampler->file.path, target, sizeof target - 1) > 0
                            ? target
                            : sampler->file.path,
                        sampler->file.trouble);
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
