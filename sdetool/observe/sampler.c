#include "observe/sampler.h"

#include <stdlib.h>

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

    variables_improve(&sampler->tracks.variables, metric, state, reading);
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
        variables_sample(&tracks->variables, &scan, header,
                         sampler->life != ARENA_DEAD && !sampler->file.is_foreign);
    if (depth == SAMPLE_DEFINITIONS)
        tracks_define(tracks, &scan);
    if (depth >= SAMPLE_VALUES)
        tracks_sample(tracks, &scan, depth == SAMPLE_LAST);
    if (sampler->file.is_writable && sampler->writer.file_number)
        atomic_store(&header->recording, sampler->writer.file_number);
    if (arena_file_end_scan(&sampler->file, &scan) && depth == SAMPLE_LAST && has_ended(sampler) &&
        sampler->writer.has_header)
        writer_begin(&sampler->writer, RECORD_END);
    writer_flush(&sampler->writer);
}

char *
sampler_trouble(const struct sampler *sampler)
{
    const struct sdei_header *header = sampler->file.header;

    if (sampler->file.trouble)
        return new_text("'%s' %s", sampler->file.path, sampler->file.trouble);
    if (atomic_load(&header->error))
        return new_text("process %u, or a child of it, could not publish all its counts: %s",
                        header->pid, strerror((int)atomic_load(&header->error)));
    if (sampler->writer.error)
        return new_text("%s: %s", sampler->writer.path, strerror(sampler->writer.error));
    return NULL;
}
