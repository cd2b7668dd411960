/* Follows processes that sdetool did not start: some by their ids, all of the user's, those that
 * publish in a folder, or the one that left a core file. */
#pragma once

#include "observe/sampler.h"

/* Set the fields down to `is_of_everything`, and zero the rest. */
struct survey {
    struct choice choice;
    struct destination destination;
    const char *folder;    /* to search for published arenas, or NULL */
    bool is_of_everything; /* it searches all the user's processes */

    struct list samplers; /* of the processes that were alive at the last look */
    struct list awaited;  /* processes that were asked for, and may get an arena yet */
    void *seen;           /* the names of the files in the folder */
    void *nonces;         /* of the arenas that are followed, or were found in the folder */
    bool has_read_folder;
    struct core *core;
    struct list dead; /* the paths of the published files whose processes have ended */

    /* What there is to tell the user. */
    size_t arenas, other_files, foreign;
    size_t lost;         /* processes that ended, and took their last counts with them */
    size_t old, blocked; /* at the last search: those with a libsde that could not be read */
    char *other_file;    /* the first */
    int refusal;
};

/* These fail as bad usage, naming the cause and the cure. The first only finds its rank,
 * and leaves `rank` alone if it has none. */
void survey_check_process(pid_t pid, struct rank *rank);
void survey_add_process(struct survey *survey, pid_t pid);
void survey_add_core(struct survey *survey, const char *path);

/* Samples every arena, new ones included; the slower searches for those need `searches`. One whose
 * process has ended gets its last sample. It says what is wrong with any that it cannot read. */
void survey_sample(struct survey *survey, enum sample_depth depth, bool searches);

/* Whether all the processes that were asked for have ended. A search never has. */
bool survey_has_ended(struct survey *survey);

/* Tells the user what it has not been able to see. */
void survey_explain(const struct survey *survey);

/* Removes the files in `dead`. Returns false, having said why, if one cannot be removed. */
bool survey_prune(const struct survey *survey);

void survey_free(struct survey *survey);
