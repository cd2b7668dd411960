/* The file of a published arena, and the memory in it.
 *
 * The file is sparse, and is mapped well ahead of what is used, since it may not be possible to
 * open it again. No descriptor stays open. Everything here is lock-free and signal-safe, and makes
 * only raw system calls. A failure returns NULL and sets errno.
 */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "layout/format.h"

/* It is in private memory. Any thread changes the atomic fields; the rest are constant. */
struct sdei_file {
    struct sdei_header *header;
    /* The header again, in a mapping that stays shared with the descendants of the process. */
    struct sdei_header *family_header;
    void *lock_page; /* the mapping that holds the flock; a child does not inherit it */
    uint64_t first_size;
    _Atomic(char *) segments[SDEI_MAX_SEGMENTS];
    _Atomic uint64_t used;          /* an offset in the file */
    _Atomic uint64_t reserved_page; /* the page that was last found to have storage */
    _Atomic unsigned tried_ahead;   /* the last segment that we tried to map before its time */
    char path[PATH_MAX], other_path[PATH_MAX]; /* the second is for its creator to work in */
    const char *name;                          /* the end of `path` */
};

/* Creates "STEM<pid>-<nonce>.arena", which begins with a copy of `header` but for its nonce. */
struct sdei_file *sdei_file_create(const char *stem, const struct sdei_header *header);

/* Makes "STEM<pid>-<nonce>.arena" a symbolic link to the file. Returns an errno, or 0. */
int sdei_file_link(struct sdei_file *file, const char *stem);

/* Removes a file that was never used. */
void sdei_file_discard(struct sdei_file *file);

/* Zeroed memory that has storage, so that writing it cannot raise SIGBUS on a full disk. */
void *sdei_file_alloc(struct sdei_file *file, size_t size, size_t alignment);

/* Waits until what is in the file has reached its disk or server. */
void sdei_file_flush(const struct sdei_file *file);

/* For a fork's child: puts private zeroed memory in the place of the parent's file. Returns an
 * errno, or 0. */
int sdei_file_leave(const struct sdei_file *file);
