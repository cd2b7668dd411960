/* A published arena, mapped for reading. Nothing in the file is trusted. */
#pragma once

#include <sys/types.h>

#include "layout/scan.h"

enum arena_life {
    ARENA_ALIVE,
    ARENA_DEAD,    /* its process has ended, or has run another program */
    ARENA_UNKNOWN, /* it is another host's, or its file system has no locks */
};

struct arena_file {
    char *path; /* first, as a search key */
    struct sdei_header *header;
    bool is_writable; /* only sdetool's own fields are ever written */
    bool is_foreign;  /* it was made on another host, or before this one last started */
    char *trouble;    /* why it cannot be read, as the end of a sentence; or NULL */

    int descriptor; /* -1 while it is resting */
    dev_t device;
    ino_t inode;
    struct arena_view {
        uint64_t address, size;
        char *memory; /* NULL until it is mapped */
    } views[SDEI_MAX_SEGMENTS];
    unsigned view_count;
    uint64_t bytes_read, budget; /* of the present scan */
    void *user;                  /* for the scan's `improve` */
};

/* Reading a mapped file that somebody has cut short raises SIGBUS. Between these two calls that
 * only damages the scan, so every other function here is used between them. */
void arena_files_begin(void);
void arena_files_end(void);

/* Returns false, and sets `trouble`, if it cannot be read. Close the file in either case. */
bool arena_file_open(struct arena_file *file, const char *path, bool is_writable);
void arena_file_close(struct arena_file *file);

/* Closes the descriptor until it is next needed. */
void arena_file_rest(struct arena_file *file);

/* Whether the file begins as an arena does. */
bool arena_file_has_magic(const char *path);

enum arena_life arena_file_life(struct arena_file *file);

/* One scan at a time. The second returns false, and sets `trouble`, if the scan found damage. */
struct sdei_scan arena_file_begin_scan(struct arena_file *file);
bool arena_file_end_scan(struct arena_file *file, struct sdei_scan *scan);

/* Whether all that the scan has read so far was really in the file. */
bool arena_scan_is_sound(struct sdei_scan *scan);

/* Copies a text into `size` bytes. One that does not fit is damage, and gives "". */
const char *arena_scan_text(struct sdei_scan *scan, uint64_t address, char *text, size_t size);
