/* Reads the records of one file, which may still be growing. It holds no descriptor between
 * reads, so any number can be open. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stream {
    char *path;
    uint64_t offset; /* of the next record */
    uint64_t limit;  /* nothing at or past this is read */
    unsigned char *buffer;
    size_t capacity, start, end;
};

/* Its bytes last until the stream's next record. */
struct record {
    unsigned type;
    const unsigned char *next, *end;
    bool is_damaged; /* something ran past its end */
};

enum stream_result {
    STREAM_RECORD,
    STREAM_END,
    STREAM_TORN, /* the file ends inside a record */
    STREAM_DAMAGED,
    STREAM_FOREIGN, /* not a recording */
    STREAM_TOO_NEW, /* the record's type holds the version */
    STREAM_UNREADABLE,
};

enum stream_result stream_next(struct stream *stream, struct record *record);

/* Frees the buffer. Reading goes on from `offset`. */
void stream_rest(struct stream *stream);

uint64_t record_number(struct record *record);
const char *record_text(struct record *record);

static inline bool
record_has_more(const struct record *record)
{
    return record->next < record->end;
}
