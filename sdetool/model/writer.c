#include "model/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/memory.h"

enum {
    VALUES_PER_RECORD_BYTES = 4096,
    BUCKETS_PER_RECORD = 8192,
    SHORTEST_QUIET = 90 * 1000 * 1000,
    LONGEST_QUIET = 1000 * 1000 * 1000,
    FILE_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW,
};

static struct {
    size_t length, record_start;
    bool is_in_sample;
    int64_t sample_time;
    unsigned char bytes[2 * MAX_RECORD_SIZE];
} buffer;

static void
name_file(struct writer *writer, unsigned number)
{
    free(writer->path);
    writer->path = number > 1
                       ? new_text("%s-%" PRIu64 ".%u" FORMAT_EXTENSION, writer->to->stem,
                                  writer->pid, number - 1)
                       : new_text("%s-%" PRIu64 FORMAT_EXTENSION, writer->to->stem, writer->pid);
}

/* An exec, or another host, may bring the same pid again. */
static int
create_file(struct writer *writer)
{
    for (unsigned number = 1;; number++) {
        name_file(writer, number);

        int descriptor = open(writer->path, FILE_FLAGS | O_CREAT | O_EXCL, 0644);

        if (descriptor >= 0)
            writer->file_number = number;
        if (descriptor >= 0 && writer->noted_number)
            atomic_store(writer->noted_number, number);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static void
write_buffer(struct writer *writer)
{
    if (!writer->is_open)
        writer->descriptor =
            writer->file_number ? open(writer->path, FILE_FLAGS) : create_file(writer);
    writer->is_open = writer->descriptor >= 0;
    if (!writer->is_open)
        writer->error = errno;
    for (size_t done = 0; !writer->error && done < buffer.length;) {
        ssize_t written = write(writer->descriptor, buffer.bytes + done, buffer.length - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->error = errno;
    }
}

static void
put_little_endian(unsigned char *bytes, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(number >> (8 * i));
}

static void
end_record(struct writer *writer)
{
    unsigned char *start = buffer.bytes + buffer.record_start;
    struct record record = {*start, start + RECORD_HEADER_SIZE, buffer.bytes + buffer.length,
                            false};

    if (buffer.length == buffer.record_start)
        return;
    put_little_endian(start + 1, (uint64_t)(record.end - record.next), RECORD_HEADER_SIZE - 1);
    buffer.record_start = buffer.length;
    buffer.is_in_sample = false;
    if (writer->process &&
        !(writer->to->stem && (record.type == RECORD_SAMPLE || record.type == RECORD_STEPS ||
                               record.type == RECORD_DISTRIBUTION))) {
        record_take_time(writer->to->run, writer->process, &record);
        record_apply(writer->to->run, writer->process, &record, NULL);
    }
}

void
writer_flush(struct writer *writer)
{
    end_record(writer);
    if (buffer.length && writer->to->stem && !writer->error)
        write_buffer(writer);
    buffer.length = buffer.record_start = 0;
}

void
writer_rest(struct writer *writer)
{
    writer_flush(writer);
    if (writer->is_open && close(writer->descriptor) != 0 && !writer->error)
        writer->error = errno; /* a network file system may find out only now */
    writer->is_open = false;
}

void
writer_free(struct writer *writer)
{
    writer_rest(writer);
    free(writer->path);
    writer->path = NULL;
}

static void
start_record(struct writer *writer, enum record_type type)
{
    end_record(writer);
    if (buffer.length > sizeof buffer.bytes - MAX_RECORD_SIZE)
        writer_flush(writer);
    buffer.bytes[buffer.length] = (unsigned char)type;
    buffer.length += RECORD_HEADER_SIZE;
}

static void
write_header(struct writer *writer)
{
    writer->has_header = true;
    writer->process = writer->to->run ? run_add_process(writer->to->run) : NULL;
    memcpy(buffer.bytes, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    put_little_endian(buffer.bytes + FORMAT_MAGIC_SIZE, FORMAT_VERSION, 4);
    buffer.length = buffer.record_start = FORMAT_HEADER_SIZE;
    start_record(writer, RECORD_PROCESS);
    writer_put(writer->rank.number);
    writer_put(writer->rank.size);
    writer_put((uint64_t)writer->start);
    writer_put(writer->pid);
    writer_put_text(writer->host);
    if (writer->rank.batch_job) {
        writer_put(writer->rank.batch_job);
        writer_put(writer->rank.attempt);
    }
    writer_flush(writer);
}

void
writer_begin(struct writer *writer, enum record_type type)
{
    if (!writer->has_header)
        write_header(writer);
    start_record(writer, type);
    if (record_has_time(type))
        writer_put((uint64_t)(writer->written_time = writer->time));
}

void
writer_put(uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        buffer.bytes[buffer.length++] = (unsigned char)(number | 0x80);
    buffer.bytes[buffer.length++] = (unsigned char)number;
}

void
writer_put_text(const char *text)
{
    size_t size = strlen(text) + 1;

    memcpy(buffer.bytes + buffer.length, text, size);
    buffer.length += size;
}

void
writer_define(struct writer *writer, const struct event_definition *definition)
{
    const uint64_t numbers[] = {definition->index, definition->parent, definition->order,
                                definition->kind,  definition->type,   definition->mode};

    writer_begin(writer, RECORD_EVENT);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        writer_put(numbers[i]);
    writer_put_text(definition->name);
    writer_put_text(definition->unit);
    writer_put_text(definition->description);
}

void
writer_add_value(struct writer *writer, uint64_t index, struct sde_value value)
{
    bool is_real = value.type == SDE_TYPE_REAL;
    uint64_t bits;

    if (!buffer.is_in_sample || buffer.sample_time != writer->time ||
        buffer.length - buffer.record_start > VALUES_PER_RECORD_BYTES) {
        writer_begin(writer, RECORD_SAMPLE);
        buffer.is_in_sample = true;
        buffer.sample_time = writer->time;
    }
    memcpy(&bits, &value.real, sizeof bits);
    writer_put(index * 2 + is_real);
    writer_put(is_real ? bits : zigzag(value.integer));
}

static void
put_extreme(struct sde_value value, enum scale scale)
{
    writer_put(scale == SCALE_REALS ? sdei_real(value.real).bits : (uint64_t)value.integer);
}

void
writer_add_distribution(struct writer *writer, uint64_t index, const struct distribution *changes)
{
    size_t done = 0;

    do {
        writer_begin(writer, RECORD_DISTRIBUTION);
        writer_put(index);
        writer_put(changes->scale);
        put_extreme(changes->minimum, changes->scale);
        put_extreme(changes->maximum, changes->scale);
        writer_put(changes->high_sum);
        writer_put(changes->low_sum);
        for (size_t end = done + BUCKETS_PER_RECORD; done < end && done < changes->length; done++) {
            writer_put(zigzag(changes->buckets[done].key));
            writer_put(changes->buckets[done].count);
        }
    } while (done < changes->length);
}

/* A fiftieth of the time so far, within bounds, keeps the file of an idle process small. */
bool
writer_is_quiet(const struct writer *writer)
{
    int64_t quiet = writer->time - writer->written_time;

    return writer->to->stem && quiet >= SHORTEST_QUIET &&
           (quiet >= LONGEST_QUIET || quiet >= writer->time / 50);
}

void
writer_add_span(struct writer *writer, const char *path)
{
    struct writer other = {writer->to, .path = must(strdup(path)), .file_number = 1,
                           .has_header = true};

    writer_begin(&other, RECORD_SPAN);
    writer_put((uint64_t)writer->start);
    writer_put((uint64_t)(writer->written_time = writer->time));
    writer_free(&other);
}

void
writer_set_threads(struct writer *writer, uint64_t index, struct thread_value *threads,
                   size_t count)
{
    end_record(writer); /* it may be the event's definition */
    if (!writer->process || index >= writer->process->process_events.count) {
        free(threads);
        return;
    }

    struct details *details = process_event_details(writer->process->process_events.items[index]);

    free(details->threads);
    details->has_threads = true;
    details->threads = threads;
    details->thread_count = count;
}

void
writer_mark_incomplete(struct writer *writer, const char *message)
{
    writer_begin(writer, RECORD_INCOMPLETE);
    writer_put_text(message);
}

/* The last record may be torn, and is cut off. */
void
writer_resume(struct writer *writer, unsigned file_number)
{
    name_file(writer, file_number);

    struct stream stream = {.path = writer->path, .limit = UINT64_MAX};
    struct record record;

    while (stream_next(&stream, &record) == STREAM_RECORD)
        writer->has_header = true;
    stream_rest(&stream);
    writer->file_number = file_number;
    if (truncate(writer->path, writer->has_header ? (off_t)stream.offset : 0) != 0)
        writer->error = errno;
}
