/* Writes one process's file. It never allocates, and is for one thread at a time. */
#pragma once

#include <limits.h>
#include <sde.h>
#include <sys/types.h>

#include "protocol/format.h"

struct event_definition {
    uint64_t index;  /* within the file: 0, 1, 2 and so on, in order of first definition */
    uint64_t parent; /* its index plus 1, or 0 */
    uint64_t order;  /* the place of the pattern that chose it, plus 1; 0 if it is not sampled */
    unsigned kind, type, mode;
    const char *name, *unit, *description;
};

struct writer {
    int error; /* the errno of the first failure, after which nothing more is written */
    char path[PATH_MAX];

    const char *stem;
    uint64_t rank, size;
    int64_t start, wall_clock_start;
    int descriptor;
    ino_t inode;
    bool has_header, is_in_sample;
    size_t record_start, length;
    unsigned char buffer[2 * MAX_RECORD_SIZE];
};

/* The file is made at the first flush, as "STEM-PID.sde". `stem` must outlast the writer. */
void writer_init(struct writer *writer, const char *stem, uint64_t rank, uint64_t size);

/* For a fork's child, before it starts a file of its own. */
void writer_abandon(struct writer *writer);

void writer_begin(struct writer *writer, enum record_type type);
void writer_put(struct writer *writer, uint64_t number);
void writer_put_text(struct writer *writer, const char *text);
void writer_put_time(struct writer *writer);

void writer_define(struct writer *writer, const struct event_definition *definition);

/* Values that are added in a row share one record, and the time of the first. */
void writer_add_value(struct writer *writer, uint64_t index, struct sde_value value);

/* Makes sure that there will be a file, even with nothing in it. */
void writer_touch(struct writer *writer);
void writer_flush(struct writer *writer);
