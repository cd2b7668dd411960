/* Which job is recording in a folder. While any of its ranks runs, a hidden file there names the
 * job, and each rank holds a lock on a byte of it. Where a file system has no locks, no job is ever
 * found to be running. A process makes at most one claim. */
#pragma once

#include "model/rank.h"

enum claimant {
    CLAIM_FIRST,   /* nobody is recording there */
    CLAIM_JOINING, /* other ranks of this job are */
    CLAIM_RIVAL,   /* another job is */
};

/* Other processes wait in the first until this one has called either of the others. */
enum claimant claim_begin(const char *folder, const struct rank *rank);
void claim_make(void);

/* It does nothing if there is no claim. fail() calls it too. */
void claim_release(void);
