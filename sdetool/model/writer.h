/* Writes the records of one process: into a run, to a file, or both. */
#pragma once

#include "model/rank.h"
#include "model/records.h"

struct event_definition {
    uint64_t index;  /* within the process: 0, 1, 2 and so on, in order of first definition */
    uint64_t parent; /* its index plus 1, or 0 */
    uint64_t order;  /* the place of the pattern that chose it, plus 1; 0 if it is not sampled */
    unsigned kind, type, mode;
    const char *name, *unit, *description;
};

/* Where records go. */
struct destination {
    struct run *run;  /* or NULL; it gets no values if there are files */
    const char *stem; /* files are "STEM-PID.sde"; NULL for none */
    struct rank rank; /* of a process that does not know its own */
};

/* Set the fields down to `time`, and zero the rest. Nothing is made until the first record. */
struct writer {
    const struct destination *to;
    struct rank rank;
    uint64_t pid;
    const char *host;
    int64_t start;                  /* on the wall clock */
    _Atomic uint32_t *noted_number; /* gets `file_number`, for a writer that takes over; or NULL */
    int64_t time;                   /* of the records to come, in nanoseconds from the start */

    int error; /* the errno of the file's first failure, after which nothing more goes there */
    char *path;
    unsigned file_number; /* 0 until there is a file; above 1 if its pid has come before */
    bool has_header, is_open;
    int descriptor;
    int64_t written_time; /* of the latest record that has one */
    struct process *process;
};

/* A record that has a time starts with it. */
void writer_begin(struct writer *writer, enum record_type type);
void writer_put(uint64_t number);
void writer_put_text(const char *text);

void writer_define(struct writer *writer, const struct event_definition *definition);

/* Values that are added in a row, at one time, share a record. */
void writer_add_value(struct writer *writer, uint64_t index, struct sde_value value);

/* `changes` comes from distribution_changes(). */
void writer_add_distribution(struct writer *writer, uint64_t index,
                             const struct distribution *changes);

/* Whether the file should be told the time although nothing has changed, so that a recording that
 * is cut off still has the length of its run. */
bool writer_is_quiet(const struct writer *writer);

/* Adds the writer's start and time to another's file, which has been closed. */
void writer_add_span(struct writer *writer, const char *path);

/* It takes over the array. Threads have no record, and reach only the run. */
void writer_set_threads(struct writer *writer, uint64_t index, struct thread_value *threads,
                        size_t count);

/* Says that some counts of the run are missing. The message says which, and why. */
void writer_mark_incomplete(struct writer *writer, const char *message);

/* Goes on with a file that a writer which was killed had begun. */
void writer_resume(struct writer *writer, unsigned file_number);

/* All writers share one buffer, so flush one before using another. Resting also closes the file,
 * until the next flush. */
void writer_flush(struct writer *writer);
void writer_rest(struct writer *writer);
void writer_free(struct writer *writer);
