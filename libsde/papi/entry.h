/* An entry is one event's place in one running event set. It holds that set's cursor on the event.
 *
 * libpapi never says which set it means, so we find the entry from two clues. A thread runs at most
 * one set, so a start claims an entry for the calling thread, its "starter". And a read stores its
 * value inside the set, so the first read "binds" the entry to that address, by which any thread's
 * later reads find it. A stop gives the entry up.
 *
 * Entries are recycled but never freed, so any thread may search them without a lock. Everything
 * but starting and stopping an entry is signal-safe.
 */
#pragma once

#include "base/limits.h"
#include "papi/libpapi.h"
#include "read/cursor.h"

/* A start sets the fields, and publishes them by storing `starter` last. After that, any thread
 * that reads, resets or stops a set may read and update the atomic ones. No lock protects them. */
struct sdei_entry {
    struct sdei_link link;        /* for the pool of unused entries */
    struct sdei_entry *next;      /* in the event's list; constant */
    _Atomic uint64_t starter;     /* a thread's serial while the set runs, else 0 */
    _Atomic uint64_t start_order; /* later starts are higher */
    _Atomic(long long *) output;  /* the address that it is bound to, or NULL */
    _Atomic bool is_guessed; /* another thread bound it, and had several entries to pick from */
    /* These three deal with a starter that exits while its set runs: see suspect_orphans(). */
    _Atomic(const struct sdei_thread *) starters_record;
    _Atomic(long long *) former_output; /* the address it had, or NULL */
    _Atomic uint64_t suspected_at;      /* the order of the start that unbound it */
    /* The serials of the thread that last read it, other than by an accum, and of the thread that
     * is between an accum's read and its reset. Either may be 0. */
    _Atomic uint64_t last_reader;
    _Atomic uint64_t accumulating;
    /* These two keep a recorder's ":CNT" equal to the length of its array: see collections.c. */
    _Atomic int64_t dictated_count; /* of a ":CNT": what its next read must give, or -1 */
    _Atomic(long long *) stopped_count_output; /* of a recorder: where a stop put its ":CNT" */
    struct sdei_cursor cursor;
};

enum {
    SDEI_ENTRY_LISTS_PER_PAGE = 512,
};

struct sdei_entry_list {
    struct sdei_pool unused;
    _Atomic(struct sdei_entry *) first;
};

/* Each event's list, by its id. Any thread may add a page or an entry, and read them all. */
extern _Atomic(struct sdei_entry_list *)
    sdei_entry_pages[SDEI_MAX_EVENTS / SDEI_ENTRY_LISTS_PER_PAGE];

/* Returns NULL if the event has no entry, or the id is no event's. */
static inline struct sdei_entry *
sdei_entry_first(uint32_t id)
{
    struct sdei_entry_list *page =
        id < SDEI_MAX_EVENTS ? atomic_load(&sdei_entry_pages[id / SDEI_ENTRY_LISTS_PER_PAGE])
                             : NULL;

    return page ? atomic_load(&page[id % SDEI_ENTRY_LISTS_PER_PAGE].first) : NULL;
}

#define SDEI_FOR_EACH_ENTRY(entry, id)                                                             \
    for (struct sdei_entry * (entry) = sdei_entry_first(id); (entry); (entry) = (entry)->next)

/* The `start_order` of the next entry to start. Any thread adds to it and reads it. */
extern _Atomic uint64_t sdei_entry_starts;

/* Claims an entry for a set that this thread is starting. Returns NULL if memory is out. */
struct sdei_entry *sdei_entry_start(struct sdei_event *event);
/* The event's entry in the set that the thread with this serial is running, or NULL. */
struct sdei_entry *sdei_entry_started_by(const struct sdei_event *event, uint64_t thread);
/* The slow path of sdei_entry_to_read(). `guess` is the entry that is bound to `output`, if any. */
struct sdei_entry *sdei_entry_settle(const struct sdei_event *event, struct sdei_entry *guess,
                                     long long *output, enum sdei_papi_call call);
/* The entry for a PAPI_reset, which gives no address. That is this thread's own, or else one that
 * it was the last to read, or else the last to be started. Returns NULL if none is running. */
struct sdei_entry *sdei_entry_to_reset(const struct sdei_event *event);

/* Whether the entry's address is still unknown, or only guessed. */
static inline bool
sdei_entry_is_in_doubt(const struct sdei_entry *entry)
{
    return !atomic_load(&entry->output) || atomic_load(&entry->is_guessed);
}

static inline struct sdei_entry *
sdei_entry_bound_to(uint32_t id, const long long *output)
{
    struct sdei_entry *entry = sdei_entry_first(id);

    while (SDEI_LIKELY(entry) && SDEI_UNLIKELY(atomic_load(&entry->output) != output))
        entry = entry->next;
    return entry;
}

/* The entry for a read whose value goes to `output`, or NULL. A first read binds it. */
static inline struct sdei_entry *
sdei_entry_to_read(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    struct sdei_entry *entry = sdei_entry_bound_to(event->id, output);

    return SDEI_LIKELY(entry && !SDEI_LOAD(&entry->is_guessed))
               ? entry
               : sdei_entry_settle(event, entry, output, call);
}

/* Returns the entry that this thread's PAPI_accum has read and must now reset, and clears its
 * `accumulating`. Returns NULL if there is none. */
static inline struct sdei_entry *
sdei_entry_end_accum(uint32_t id)
{
    struct sdei_entry *entry = sdei_entry_first(id);
    uint64_t self = SDEI_LOAD(&sdei_own_serial);

    while (SDEI_LIKELY(entry) && SDEI_UNLIKELY(SDEI_LOAD(&entry->accumulating) != self))
        entry = entry->next;
    if (!entry || !self)
        return NULL;
    SDEI_STORE(&entry->accumulating, 0);
    return entry;
}

void sdei_entry_stop(struct sdei_entry *entry);
