/* An arena that sdetool reads, whether from a file or from a process's memory. Nothing in it is
 * trusted. */
#pragma once

#include "layout/scan.h"
#include "observe/memory.h"

enum arena_life {
    ARENA_ALIVE,
    ARENA_DEAD,    /* its process has ended, or has run another program */
    ARENA_UNKNOWN, /* it is another host's, or its file system has no locks */
};

struct arena;

/* How one sort of arena is read. The last three are optional. */
struct arena_source {
    const void *(*read)(struct sdei_scan *scan, uint64_t address, size_t length);
    uint64_t (*size)(struct arena *arena); /* the bytes that it is known to have */
    enum arena_life (*life)(struct arena *arena);
    void (*close)(struct arena *arena);
    void (*begin_scan)(struct arena *arena);
    bool (*is_whole)(struct arena *arena); /* false, having refused it, if a read has been false */
    void (*rest)(struct arena *arena);
};

/* The first member of each source's own struct. */
struct arena {
    char *name; /* a path, or "process PID" */
    const struct arena_source *source;
    struct sdei_header *header;
    bool has_whole_header; /* it has the fields with which a header need not end */
    bool is_writable;      /* only sdetool's own fields are ever written */
    bool is_foreign;       /* it was made on another host, or before this one last started */
    bool is_copy;          /* it is read from the memory of its process, and not from a file */
    bool is_lost;          /* it has gone with its process */
    char *trouble;         /* why it cannot be read, as the end of a sentence; or NULL */
    struct memory memory;  /* where its variables are */
    bool knows_process;    /* `memory` has the id by which we know it, which may not be its own */
    ino_t inode;           /* of its file, or 0 */

    uint64_t bytes_read, budget; /* of the present scan */
    bool reads_afresh;           /* see arena_copy.c */
    void *user;                  /* for the scan's other functions */
};

/* For sources. The first takes over the text, and returns false. */
bool arena_refuse(struct arena *arena, char *trouble);
bool arena_check_header(struct arena *arena, const struct sdei_header *header, size_t length);
bool arena_extend_budget(struct arena *arena);

/* Counts a read, and returns false if the scan has read too much to be sound. */
static inline bool
arena_charge(struct arena *arena, size_t length)
{
    arena->bytes_read += length > LINE ? length : LINE;
    return arena->bytes_read <= arena->budget || arena_extend_budget(arena);
}

/* Closes its descriptors until they are next needed. */
void arena_rest(struct arena *arena);
void arena_close(struct arena *arena);

/* One scan at a time. The second returns false, and sets `trouble` or `is_lost`, if the scan found
 * damage. */
struct sdei_scan arena_begin_scan(struct arena *arena);
bool arena_end_scan(struct arena *arena, struct sdei_scan *scan);

/* Says that what the scan reads next need not be newer than what it has read so far. Call it before
 * each metric. */
static inline void
arena_scan_turn_to_next(struct sdei_scan *scan)
{
    ((struct arena *)scan->user)->reads_afresh = false;
}

/* Whether all that the scan has read so far was really in the arena. */
bool arena_scan_is_sound(struct sdei_scan *scan);

/* Copies a text into `size` bytes. One that does not fit is damage, and gives "". */
const char *arena_scan_text(struct sdei_scan *scan, uint64_t address, char *text, size_t size);

/* The addresses, as pointers, of a list's blocks from the newest to just before `known`. */
struct list arena_scan_since(struct sdei_scan *scan, uint64_t newest, uint64_t known);

/* The same for the blocks of one type, but with the oldest first. */
struct list arena_scan_blocks(struct sdei_scan *scan, uint64_t newest, uint64_t known,
                              enum sdei_block_type type);
