#include "model/stream.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/format.h"
#include "util/memory.h"

enum {
    USUAL_CAPACITY = 16 * 1024,
};

/* Buffers `size` bytes from the offset, or as many as there are. Returns -1 on an error. */
static ssize_t
fill(struct stream *stream, size_t size)
{
    if (stream->end - stream->start >= size)
        return (ssize_t)size;
    if (stream->capacity < size) {
        stream->capacity = size > USUAL_CAPACITY ? size : USUAL_CAPACITY;
        stream->buffer = must(realloc(stream->buffer, stream->capacity));
    }

    int descriptor = open(stream->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return -1;

    ssize_t length = pread(descriptor, stream->buffer, stream->capacity, (off_t)stream->offset);

    close(descriptor);
    stream->start = 0;
    stream->end = length > 0 ? (size_t)length : 0;
    return length;
}

static const unsigned char *
take(struct stream *stream, size_t size)
{
    stream->start += size;
    stream->offset += size;
    return stream->buffer + stream->start - size;
}

static uint32_t
little_endian(const unsigned char *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static enum stream_result
read_file_header(struct stream *stream, struct record *record)
{
    ssize_t length = fill(stream, FORMAT_HEADER_SIZE);

    if (length < 0)
        return STREAM_UNREADABLE;
    if (memcmp(stream->buffer, FORMAT_MAGIC,
               length < FORMAT_MAGIC_SIZE ? (size_t)length : FORMAT_MAGIC_SIZE) != 0)
        return STREAM_FOREIGN;
    if (length < FORMAT_HEADER_SIZE)
        return STREAM_TORN;
    record->type = little_endian(stream->buffer + FORMAT_MAGIC_SIZE);
    if (record->type != FORMAT_VERSION)
        return record->type ? STREAM_TOO_NEW : STREAM_FOREIGN;
    take(stream, FORMAT_HEADER_SIZE);
    return STREAM_RECORD;
}

enum stream_result
stream_next(struct stream *stream, struct record *record)
{
    if (stream->offset >= stream->limit)
        return STREAM_END;

    enum stream_result result = stream->offset ? STREAM_RECORD : read_file_header(stream, record);

    if (result != STREAM_RECORD)
        return result;

    ssize_t length = fill(stream, RECORD_HEADER_SIZE);

    if (length < RECORD_HEADER_SIZE)
        return length < 0 ? STREAM_UNREADABLE : length ? STREAM_TORN : STREAM_END;

    uint32_t header = little_endian(stream->buffer + stream->start);
    size_t size = RECORD_HEADER_SIZE + (header >> 8);

    if ((header & 0xff) == 0 || size > MAX_RECORD_SIZE)
        return STREAM_DAMAGED;
    length = fill(stream, size);
    if (length < (ssize_t)size)
        return length < 0 ? STREAM_UNREADABLE : STREAM_TORN;

    const unsigned char *bytes = take(stream, size);

    *record = (struct record){header & 0xff, bytes + RECORD_HEADER_SIZE, bytes + size, false};
    return STREAM_RECORD;
}

void
stream_rest(struct stream *stream)
{
    free(stream->buffer);
    stream->buffer = NULL;
    stream->capacity = stream->start = stream->end = 0;
}

uint64_t
record_number(struct record *record)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && record_has_more(record); shift += 7) {
        number |= (uint64_t)(*record->next & 0x7f) << shift;
        if (!(*record->next++ & 0x80))
            return number;
    }
    record->is_damaged = true;
    record->next = record->end;
    return 0;
}

const char *
record_text(struct record *record)
{
    const char *text = (const char *)record->next;
    const unsigned char *terminator = memchr(text, '\0', (size_t)(record->end - record->next));

    record->is_damaged |= !terminator;
    record->next = terminator ? terminator + 1 : record->end;
    return terminator ? text : "";
}
