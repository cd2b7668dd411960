#include "protocol/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/clock.h"

enum {
    HIGH_DESCRIPTOR = 700, /* out of the way of programs that count on low numbers */
    VALUES_PER_RECORD_BYTES = 4096,
};

void
writer_init(struct writer *writer, const char *stem, uint64_t rank, uint64_t size)
{
    memset(writer, 0, offsetof(struct writer, buffer));
    writer->stem = stem;
    writer->rank = rank;
    writer->size = size;
    writer->descriptor = -1;
    writer->start = monotonic_now();
    writer->wall_clock_start = nanoseconds_on(CLOCK_REALTIME);
}

/* The program may have closed our descriptor, and opened a file of its own under that number. */
static bool
has_descriptor(const struct writer *writer)
{
    struct stat file;

    return fstat(writer->descriptor, &file) == 0 && file.st_ino == writer->inode;
}

void
writer_abandon(struct writer *writer)
{
    if (has_descriptor(writer))
        close(writer->descriptor);
    writer_init(writer, writer->stem, writer->rank, writer->size);
}

/* An exec, or another host, may bring the same pid again. */
static int
create_file(struct writer *writer, int flags)
{
    for (unsigned attempt = 0;; attempt++) {
        char suffix[16] = "";

        if (attempt)
            snprintf(suffix, sizeof suffix, ".%u", attempt);
        snprintf(writer->path, sizeof writer->path, "%s-%d%s" FORMAT_EXTENSION, writer->stem,
                 (int)getpid(), suffix);

        int descriptor = open(writer->path, flags | O_CREAT | O_EXCL, 0644);

        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static bool
open_file(struct writer *writer)
{
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
    int low = writer->path[0] ? open(writer->path, flags) : create_file(writer, flags);
    struct stat file;

    if (low < 0 || fstat(low, &file) != 0)
        return false;

    int high = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);

    if (high >= 0)
        close(low);
    writer->descriptor = high >= 0 ? high : low;
    writer->inode = file.st_ino;
    return true;
}

static void
write_buffer(struct writer *writer)
{
    if (!has_descriptor(writer) && !open_file(writer))
        writer->error = errno;
    for (size_t done = 0; !writer->error && done < writer->length;) {
        ssize_t written = write(writer->descriptor, writer->buffer + done, writer->length - done);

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
    if (writer->length > writer->record_start)
        put_little_endian(writer->buffer + writer->record_start + 1,
                          writer->length - writer->record_start - RECORD_HEADER_SIZE, 3);
    writer->record_start = writer->length;
    writer->is_in_sample = false;
}

/* A limit on file size raises SIGXFSZ, which must not kill the measured program. */
void
writer_flush(struct writer *writer)
{
    sigset_t too_large, before;

    end_record(writer);
    if (writer->length && !writer->error) {
        sigemptyset(&too_large);
        sigaddset(&too_large, SIGXFSZ);
        pthread_sigmask(SIG_BLOCK, &too_large, &before);
        write_buffer(writer);
        if (writer->error == EFBIG)
            sigtimedwait(&too_large, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    writer->length = writer->record_start = 0;
}

static void
start_record(struct writer *writer, enum record_type type)
{
    end_record(writer);
    if (writer->length > sizeof writer->buffer - MAX_RECORD_SIZE)
        writer_flush(writer);
    writer->buffer[writer->length] = (unsigned char)type;
    writer->length += RECORD_HEADER_SIZE;
}

void
writer_touch(struct writer *writer)
{
    char host[HOST_NAME_MAX + 1] = "";

    if (writer->has_header)
        return;
    writer->has_header = true;
    memcpy(writer->buffer, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    put_little_endian(writer->buffer + FORMAT_MAGIC_SIZE, FORMAT_VERSION, 4);
    writer->length = writer->record_start = FORMAT_HEADER_SIZE;
    gethostname(host, sizeof host - 1);
    start_record(writer, RECORD_PROCESS);
    writer_put(writer, writer->rank);
    writer_put(writer, writer->size);
    writer_put(writer, (uint64_t)writer->wall_clock_start);
    writer_put(writer, (uint64_t)getpid());
    writer_put_text(writer, host);
}

void
writer_begin(struct writer *writer, enum record_type type)
{
    writer_touch(writer);
    start_record(writer, type);
}

void
writer_put(struct writer *writer, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        writer->buffer[writer->length++] = (unsigned char)(number | 0x80);
    writer->buffer[writer->length++] = (unsigned char)number;
}

void
writer_put_text(struct writer *writer, const char *text)
{
    size_t size = strlen(text) + 1;

    memcpy(writer->buffer + writer->length, text, size);
    writer->length += size;
}

void
writer_put_time(struct writer *writer)
{
    writer_put(writer, (uint64_t)(monotonic_now() - writer->start));
}

void
writer_define(struct writer *writer, const struct event_definition *definition)
{
    const uint64_t numbers[] = {definition->index, definition->parent, definition->order,
                                definition->kind,  definition->type,   definition->mode};

    writer_begin(writer, RECORD_EVENT);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        writer_put(writer, numbers[i]);
    writer_put_text(writer, definition->name);
    writer_put_text(writer, definition->unit);
    writer_put_text(writer, definition->description);
}

void
writer_add_value(struct writer *writer, uint64_t index, struct sde_value value)
{
    bool is_real = value.type == SDE_TYPE_REAL;
    uint64_t bits;

    if (!writer->is_in_sample || writer->length - writer->record_start > VALUES_PER_RECORD_BYTES) {
        writer_begin(writer, RECORD_SAMPLE);
        writer_put_time(writer);
        writer->is_in_sample = true;
    }
    memcpy(&bits, &value.real, sizeof bits);
    writer_put(writer, index * 2 + is_real);
    writer_put(writer, is_real ? bits : zigzag(value.integer));
}
