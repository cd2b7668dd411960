/* Follows the arenas of all the processes of a command that sdetool runs. */
#pragma once

#include "observe/sampler.h"

/* Set the first two fields, and zero the rest. */
struct observer {
    struct choice choice;
    struct destination destination;

    struct list samplers; /* the oldest process first */
    void *by_path;
    char *last_file; /* of the recording: the latest that was finished, or NULL */
    /* What there is to tell the user. */
    char *trouble; /* the first reason why the totals are incomplete, or NULL */
    bool has_written;
    /* If the command is a launcher whose ranks may be on other hosts: how many it has, and which we
     * have seen, as pointers. */
    uint64_t job_size;
    struct list ranks;
    uint64_t local_job_size; /* the same if they are all on this host */
    uint64_t merged_marks;
    int refusal;          /* an errno, if variables could not be read from outside */
    bool refusal_matters; /* such a process has left no copy of them either */
};

/* Starts following the new arenas whose paths begin with `stem`, unless that is NULL. Another
 * host's should be left to the end, since a network file system would show stale pages. */
void observer_find(struct observer *observer, const char *stem, bool takes_foreign);

/* Asks which processes have ended, and returns whether any is still alive. */
bool observer_check_lives(struct observer *observer);

/* Samples every arena. That of a process that has ended gets its last sample, and is removed. */
void observer_sample(struct observer *observer, enum sample_depth depth);

/* Why some ranks of a job that the command launched are not in the totals, which the caller frees;
 * or NULL. */
char *observer_missing_ranks(struct observer *observer);

/* Tells the user what could not be kept. */
void observer_explain(const struct observer *observer, bool has_intervals);

/* It takes over the text, which may be NULL. */
void observer_note_trouble(struct observer *observer, char *trouble);

/* Leaves any arenas that it still follows. */
void observer_free(struct observer *observer);
