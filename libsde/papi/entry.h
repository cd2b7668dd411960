/* A entry is one event's place in one running event set.
 *
 * libpapi never says which set it means. A start claims a entry for the calling thread, which runs
 * at most one set; the first read binds the entry to the address that the value goes to, which is
 * the set's own; and a stop frees it. Entries are recycled but never freed. Everything but start
 * and stop is signal-safe.
 */
#pragma once

#include "base/limits.h"
#include "papi/libpapi.h"
#include "read/cursor.h"

struct sdei_entry {
    struct sdei_link link; /* whoever takes it from the pool may write the rest */
    struct sdei_entry *next;
    _Atomic uint64_t starter;     /* a thread's serial while the set runs, else 0 */
    _Atomic uint64_t start_order; /* later starts are higher */
    _Atomic(long long *) output;  /* NULL until the first read */
    _Atomic bool is_guessed; /* another thread made that read, and had several entries to pick */
    _Atomic(const struct sdei_thread *) starters_record; /* or NULL */
    _Atomic(long long *) former_output;                  /* see suspect_orphans() */
    _Atomic uint64_t suspected_at;                       /* the order of the start that did so */
    _Atomic uint64_t last_reader;                        /* a thread's serial */
    _Atomic uint64_t accumulating; /* the thread between an accum's read and its reset */
    _Atomic int64_t due_count;     /* for a ":CNT", or -1: see collections.c */
    _Atomic(long long *) stopped_count_output; /* for a recorder: likewise */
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

/* The order that the next start will have. */
extern _Atomic uint64_t sdei_entry_starts;

/* Each returns NULL if there is no such entry, or no memory for one. */
struct sdei_entry *sdei_entry_start(struct sdei_event *event);
struct sdei_entry *sdei_entry_started_by(const struct sdei_event *event, uint64_t thread);
struct sdei_entry *sdei_entry_to_read(const struct sdei_event *event, long long *output,
                                      enum sdei_papi_call call);
struct sdei_entry *sdei_entry_to_reset(const struct sdei_event *event);

/* Whether the starter has yet to show which address is its set's. */
static inline bool
sdei_entry_is_in_doubt(const struct sdei_entry *entry)
{
    return !atomic_load(&entry->output) || atomic_load(&entry->is_guessed);
}

static inline struct sdei_entry *
sdei_entry_bound_to(uint32_t id, const long long *output)
{
    struct sdei_entry *entry = sdei_entry_first(id);

    while (entry && atomic_load(&entry->output) != output)
        entry = entry->next;
    return entry;
}

/* The entry that this thread's accum has read, and is yet to reset. */
static inline struct sdei_entry *
sdei_entry_end_accum(uint32_t id)
{
    struct sdei_entry *entry = sdei_entry_first(id);
    uint64_t self = SDEI_LOAD(&sdei_own_serial);

    while (entry && SDEI_LOAD(&entry->accumulating) != self)
        entry = entry->next;
    if (!entry || !self)
        return NULL;
    SDEI_STORE(&entry->accumulating, 0);
    return entry;
}

void sdei_entry_stop(struct sdei_entry *entry);
