/* The arena: the memory in which a process shows its events to other processes. It is a stored
 * format, which docs/arena-format.md specifies, so nothing here may move or change its meaning.
 *
 * Only the process writes it, but for the fields that say otherwise. Any process may read it at
 * any time, with no lock. A block is complete before one store links it into a list, and it stays
 * there. Links are addresses in the writer's memory, and 0 ends a list.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define SDEI_ARENA_MAGIC "SDEARENA"
#define SDEI_ARENA_EXTENSION ".arena"
#define SDEI_DRAFT_EXTENSION ".draft" /* a file's name ends in this until its header is whole */

enum {
    SDEI_ARENA_VERSION = 1,
    SDEI_MAX_SEGMENTS = 64,
    SDEI_BUCKETS = (63 << 6) + 1,
    SDEI_OCTAVE_BUCKETS = 1 << 6,
    SDEI_TOP_COUNTS = 5,
    SDEI_KEY_BYTES = 64,
    SDEI_MARK_SLOTS = 1 << 15,
};

/* One mapped part of a file. Storing `address` publishes the other two. */
struct sdei_segment {
    _Atomic uint64_t address, offset, size;
};

enum sdei_header_flags {
    SDEI_HEADER_LOCKED = 1, /* the process holds an flock on the file for as long as it counts */
    /* The arena is a fork's private copy of its parent's, and the child has not used libsde yet. So
     * only its live variables can hold anything of its own. */
    SDEI_HEADER_INHERITED = 2,
};

struct sdei_header {
    char magic[8];
    uint32_t version, size;
    uint64_t nonce;         /* tells this arena from every other */
    uint64_t nonce_address; /* where the process has the nonce, until it ends or execs */
    uint32_t pid;
    _Atomic uint32_t flags;
    int64_t started_at, started_on_wall_clock; /* times are nanoseconds, by default monotonic */
    _Atomic int64_t finished_at;               /* 0 unless it is in, or past, its exit or exec */
    _Atomic uint64_t metrics, extras;          /* two lists, each with the newest block first */
    /* An errno, if some counts of the process or of a descendant are not in any arena. That
     * descendant may write it. */
    _Atomic uint32_t error;
    _Atomic uint32_t recording; /* sdetool writes it: which of the pid's files it has made */
    /* Descendants that may have changed a variable, and have no arena. They write it. */
    _Atomic uint64_t unseen_children;
    char boot_id[40], host[72];
    struct sdei_segment segments[SDEI_MAX_SEGMENTS];
    /* A header may end here. */
    _Atomic uint64_t holdings; /* a list of present and past holdings, newest first */
    char launch[1024];         /* "NAME=value" for each variable of layout/launch.h, then "" */
};

enum sdei_block_type {
    SDEI_BLOCK_METRIC = 1,
    SDEI_BLOCK_TALLY,
    SDEI_BLOCK_BINS,
    SDEI_BLOCK_MEMBER,
    SDEI_BLOCK_DESCRIPTION,
    SDEI_BLOCK_UNIT,
    SDEI_BLOCK_LABEL,
    SDEI_BLOCK_TOP_COUNTS,
    SDEI_BLOCK_MARKS,
    SDEI_BLOCK_MODULE,
    SDEI_BLOCK_STACK,
    SDEI_BLOCK_THREAD,
    SDEI_BLOCK_HOLDING,
    SDEI_BLOCK_PAST_HOLDING,
    SDEI_BLOCK_AGGREGATION,
    SDEI_BLOCK_OCTAVE,
    SDEI_BLOCK_OWNER,
    SDEI_BLOCK_KEY,
    SDEI_BLOCK_PATH,
    SDEI_BLOCK_GAIN,
    SDEI_BLOCK_SLICES,
    SDEI_BLOCK_UNTRACED,
    SDEI_BLOCK_BREAK,
};

/* The start of every block. A reader skips types that it does not know, and any bytes beyond the
 * fields that it knows. */
struct sdei_block {
    uint32_t size, type;
    uint64_t next;
};

/* How to get a metric's value. */
enum sdei_form {
    SDEI_FORM_NONE,
    SDEI_FORM_SUM,      /* `value` - `origin` + the tallies at `link` */
    SDEI_FORM_BINS,     /* the number of values in the bins at `link` */
    SDEI_FORM_FIGURE,   /* the figure of its parent's bins that `value` names */
    SDEI_FORM_PARENT,   /* its parent's value */
    SDEI_FORM_VARIABLE, /* the number at the address `link`, - `origin`; or else the copy */
    SDEI_FORM_COPY,     /* only the copy */
    SDEI_FORM_GROUP,    /* the copy; or else the members at `link`, under the operation `origin` */
    SDEI_FORM_ALIAS,    /* the value of the metric at `link`; 0 while there is none */
    SDEI_FORM_PEAK,     /* `value`, a level that only rises */
};

enum sdei_number_type {
    SDEI_NO_NUMBER,
    SDEI_INT64,
    SDEI_INT32,
    SDEI_DOUBLE,
    SDEI_FLOAT,
};

enum sdei_metric_state {
    SDEI_METRIC_LIVE = 1,        /* it is registered */
    SDEI_METRIC_MODIFIER = 2,    /* `link` is its parent */
    SDEI_METRIC_INHERITED = 4,   /* it was registered before the fork that made this process */
    SDEI_METRIC_COPIED = 8,      /* `value` is a copy of the value */
    SDEI_METRIC_FINAL = 16,      /* that copy is the last */
    SDEI_METRIC_ESTIMATE = 32,   /* it is not of just the process's own items, over all lives */
    SDEI_METRIC_SUPERSEDED = 64, /* another metric has its name now, and it counts as 0 */
    SDEI_METRIC_CHANGING = 128,  /* its fields do not agree just now */
    SDEI_METRIC_WHOLE = 256,     /* the process's own: its modifiers or members are there too */
    SDEI_METRIC_DOUBTED = 512,   /* some of its counts were never seen, so it is never final */
    SDEI_METRIC_LEVEL = 1024,    /* it is an INSTANT number, and no count of a collection's items */
    SDEI_METRIC_OWNED = 2048,    /* a region or family made it, and an attribute says which */
    SDEI_METRIC_REVISION = 4096, /* the bits from this one up count changes */
};

/* One event, as one kind. Values are the bits of an int64_t or a double, as `type` says. */
struct sdei_metric {
    struct sdei_block block;
    uint64_t name;
    _Atomic uint64_t attributes; /* a list of texts, top counts and octaves, newest first */
    _Atomic uint64_t link;
    _Atomic uint64_t value, origin;
    _Atomic uint64_t inherited; /* the part of an INSTANT value that was there at the fork */
    _Atomic uint64_t floor;     /* the process's own; the file of each kind says what it holds */
    _Atomic uint32_t state;
    uint8_t kind, form;
    _Atomic uint8_t mode, type;
};

/* The start of a block that one thread counts in. */
struct sdei_part {
    struct sdei_block block;
    uint64_t shard; /* the process's own: the address of the block's private half */
};

/* One thread's part of a sum: `value` + `nested` - `origin`. */
struct sdei_tally {
    struct sdei_part part;
    _Atomic uint64_t value;
    _Atomic uint64_t limit; /* the process's own: see kinds/cell.h */
    uint64_t origin;
    _Atomic uint64_t nested;
    _Atomic uint64_t is_adding; /* the process's own */
};

/* One thread's part of a histogram. Each field is exact, but a reader may find a value in some
 * fields and not yet in others. */
struct sdei_bins {
    struct sdei_part part;
    /* The sums of the values' low and high 32 bits. Kept apart, they still give the right mean when
     * the whole sum has wrapped at 64 bits. */
    _Atomic uint64_t low_sum, high_sum;
    _Atomic uint64_t inverted_minimum, maximum;
    _Atomic uint64_t buckets[SDEI_BUCKETS];
};

/* A thread that has counted. The block may pass to a later thread, and `serial` is 0 meanwhile. */
struct sdei_thread_block {
    struct sdei_block block;
    _Atomic uint64_t serial; /* no two threads of a process have the same */
    _Atomic uint32_t tid;
    uint32_t is_kept;         /* the process's own: the block never passes on */
    _Atomic uint64_t name[2]; /* as text, padded with NULs */
};

/* Says which thread counts in a tally of a created counter, and where its own counts start. It is
 * true while `serial` is that of the thread's block, and is not 0. */
struct sdei_holding {
    struct sdei_block block;
    uint64_t metric, tally;
    _Atomic uint64_t thread, serial;
    _Atomic uint64_t start; /* the tally's `value` + `nested` */
};

/* What a thread counted in a tally that has passed to another. It is void once the metric has
 * another `origin`, as it does after a reset. */
struct sdei_past_holding {
    struct sdei_block block;
    uint64_t metric, thread, amount, origin;
};

/* A member that has left has 0; or in a SUM group, a metric in no list with what it had counted. */
struct sdei_member_block {
    struct sdei_block block;
    _Atomic uint64_t metric;
};

/* A description, a unit, a label, an aggregation, an owner or a family's key. */
struct sdei_text_block {
    struct sdei_block block;
    uint64_t text;
    int64_t number; /* a label's value, an enum sde_aggregation, or the owner's metric */
};

struct sdei_top_counts {
    struct sdei_block block;
    uint64_t distinct, counts[SDEI_TOP_COUNTS];
    /* A block may end here. */
    struct sdei_top_key {
        uint32_t type_id, size;
        unsigned char bytes[SDEI_KEY_BYTES]; /* a longer key is cut */
    } keys[SDEI_TOP_COUNTS];
};

/* The elements of a numeric recorder that have one sign and one power of two, over all its lives in
 * this process. It is brought up to date along with the copies of the quantiles. */
struct sdei_octave {
    struct sdei_block block;
    int32_t number; /* see layout/bins.h */
    uint32_t is_real;
    struct sdei_octave_counts {
        _Atomic uint64_t count, minimum, maximum;
        _Atomic uint64_t buckets[SDEI_OCTAVE_BUCKETS];
    } all, past; /* the second is the process's own: what a reset takes the first back to */
};

/* A ring of the marks of one event. Slots are numbered from 0, and wrap. A thread claims the slot
 * `head`, and publishes it by storing its crossings. sdetool empties it, and then writes `tail`. */
struct sdei_marks {
    struct sdei_block block;
    uint64_t name;
    _Atomic uint64_t crossings; /* all so far, whether or not they got a slot */
    _Atomic uint64_t merged;    /* marks that found the ring full */
    _Atomic uint64_t carried;   /* their crossings, until the next mark takes them */
    _Atomic uint64_t head, tail;
    _Atomic uint64_t drained; /* sdetool writes it: the crossings that it has taken */
    struct sdei_mark {
        _Atomic int64_t time;
        _Atomic uint64_t crossings;
    } slots[SDEI_MARK_SLOTS];
};

/* A program or shared library that some stack has a frame in. */
struct sdei_module {
    struct sdei_block block;
    uint64_t path, number;
    uint64_t identity; /* a hash of its name and contents */
    /* Its file, when the module was first met. They are 0 if that could not be found. */
    uint64_t inode, size, modified_at;
};

/* A call stack, innermost frame first. With no frames, it stands for those that were not kept. */
struct sdei_stack {
    struct sdei_block block;
    _Atomic uint64_t weight;
    uint64_t hash; /* the process's own */
    uint64_t depth;
    struct sdei_frame {
        uint64_t module;  /* its number, or 0 if it is unknown */
        uint64_t address; /* as the module's file has it */
    } frames[];
};

/* A thread that waits at a breakpoint. sdetool moves its state on. */
struct sdei_break {
    struct sdei_block block;
    _Atomic uint32_t state;
    uint32_t tid;
    uint64_t stack;
    uint64_t beacon;      /* a function that only this thread calls, again and again */
    uint64_t addresses[]; /* of the stack's frames, as the process has them */
};

enum sdei_break_state {
    SDEI_BREAK_WAITING,
    SDEI_BREAK_SEEN,
    SDEI_BREAK_RELEASED,
    SDEI_BREAK_ABANDONED, /* the thread did not wait any longer to be seen */
};

/* A node of a tree of regions: the entries of one region that were made directly inside those of
 * `parent`. One thread at a time adds to it, so a process may have several for one path. */
struct sdei_path {
    struct sdei_block block;
    uint64_t parent, metric; /* an older path, or 0; and the region's metric */
    _Atomic uint64_t begun, count, time;
    _Atomic uint64_t gains; /* a list */
};

/* What a counter gained during the completed entries of a path. */
struct sdei_gain {
    struct sdei_block block;
    uint64_t metric;
    _Atomic uint64_t value;
};

/* A ring of the beginnings and ends of region entries. Slots are numbered from 0, and wrap. One
 * thread at a time fills the slot `head`, and then raises that. sdetool writes `tail`. A thread
 * that finds its ring full moves to a new one, and never comes back. */
struct sdei_slices {
    struct sdei_block block;
    uint64_t capacity; /* a power of two */
    _Atomic uint64_t head, tail;
    struct sdei_slice_step {
        int64_t time;
        uint64_t metric; /* the region's */
        uint32_t tid;
        uint32_t depth : 30, step : 2;
    } slots[];
};

/* Each step first drops the thread's open entries that are at its depth or deeper, as unfinished;
 * except that an end completes the one at its depth. */
enum sdei_step {
    SDEI_STEP_BEGIN,
    SDEI_STEP_END,
    SDEI_STEP_DROP,
};

/* How many region entries are missing from the paths, and from the slices. */
struct sdei_untraced {
    struct sdei_block block;
    _Atomic uint64_t paths, slices;
};

/* The ELF note of this name and type holds the distance, as an int32_t, from that field to a struct
 * sdei_root. So a reader can find the arena of a stripped or static program. */
#define SDEI_NOTE_NAME "libsde"
#define SDEI_NOTE_TYPE 1

/* It is in private memory, which a core file has even if it lacks the arena's file. */
struct sdei_location {
    _Atomic uint64_t header; /* 0 until the process has something to count */
    _Atomic uint64_t path;   /* of its file, or 0 */
    _Atomic uint64_t nonce;
};

struct sdei_root {
    uint32_t version, size;
    const struct sdei_location *location;
    const struct sdei_services *services; /* see layout/services.h */
};

_Static_assert(sizeof(struct sdei_header) == 2776 && sizeof(struct sdei_metric) == 80 &&
                   sizeof(struct sdei_tally) == 64 && sizeof(struct sdei_bins) == 32320,
               "the format is fixed");
