#include "papi/entry.h"

#include "base/memory.h"
#include "papi/scope.h"

_Atomic(struct sdei_entry_list *) sdei_entry_pages[SDEI_MAX_EVENTS / SDEI_ENTRY_LISTS_PER_PAGE];
_Atomic uint64_t sdei_entry_starts;

struct sdei_entry *
sdei_entry_started_by(const struct sdei_event *event, uint64_t thread)
{
    struct sdei_entry *entry = sdei_entry_first(event->id);

    while (entry && atomic_load(&entry->starter) != thread)
        entry = entry->next;
    return entry;
}

/* Returns NULL if memory is out. If two threads race to add a page, the loser's is leaked. */
static struct sdei_entry_list *
obtain_list(uint32_t id)
{
    _Atomic(struct sdei_entry_list *) *place = &sdei_entry_pages[id / SDEI_ENTRY_LISTS_PER_PAGE];
    struct sdei_entry_list *page = atomic_load(place), *fresh;

    if (!page && (fresh = sdei_alloc_lines(SDEI_ENTRY_LISTS_PER_PAGE * sizeof *page)) &&
        atomic_compare_exchange_strong(place, &page, fresh))
        page = fresh;
    return page ? &page[id % SDEI_ENTRY_LISTS_PER_PAGE] : NULL;
}

/* An orphan is an entry whose starter has exited with its set running. Other threads may go on
 * reading that set. But if the starter called PAPI_unregister_thread, libpapi has freed the set,
 * and the one now starting may get its address. So each orphan is unbound and becomes a "suspect",
 * and bind() decides at the next read of that address which set is there. */
static void
suspect_orphans(const struct sdei_event *event, uint64_t order)
{
    SDEI_FOR_EACH_ENTRY(entry, event->id) {
        const struct sdei_thread *record = atomic_load(&entry->starters_record);
        long long *output = atomic_load(&entry->output);

        if (output && record && sdei_thread_has_exited(record, atomic_load(&entry->starter))) {
            atomic_store(&entry->suspected_at, order);
            atomic_store(&entry->former_output, output);
            atomic_compare_exchange_strong(&entry->output, &output, NULL);
        }
    }
}

static struct sdei_entry *
open_entry(struct sdei_event *event)
{
    struct sdei_entry_list *list = obtain_list(event->id);
    struct sdei_entry *entry = list ? (struct sdei_entry *)sdei_pool_take(&list->unused) : NULL;

    if (list && !entry && (entry = sdei_alloc_lines(sizeof *entry)))
        SDEI_PUSH(&list->first, entry);
    if (!entry ||
        sdei_cursor_open(&entry->cursor, event, SDEI_CALL_CALLBACKS, sdei_scope_prefers_thread())
                .code == SDE_OK)
        return entry;
    sdei_pool_put(&list->unused, &entry->link);
    return NULL;
}

struct sdei_entry *
sdei_entry_start(struct sdei_event *event)
{
    uint64_t self = sdei_thread_serial(), order = atomic_fetch_add(&sdei_entry_starts, 1);
    struct sdei_entry *entry = sdei_entry_started_by(event, self); /* if we missed its stop */

    /* The swap keeps another thread's stop from pooling the entry while we start it again. */
    if (!(entry && atomic_compare_exchange_strong(&entry->starter, &(uint64_t){self}, 0)) &&
        !(entry = open_entry(event)))
        return NULL;
    suspect_orphans(event, order);
    atomic_store(&entry->output, NULL);
    atomic_store(&entry->is_guessed, false);
    atomic_store(&entry->former_output, NULL);
    atomic_store(&entry->last_reader, 0);
    atomic_store(&entry->accumulating, 0);
    atomic_store(&entry->dictated_count, -1);
    atomic_store(&entry->stopped_count_output, NULL);
    atomic_store(&entry->start_order, order);
    atomic_store(&entry->starters_record, sdei_thread_self());
    atomic_store(&entry->starter, self);
    return entry;
}

void
sdei_entry_stop(struct sdei_entry *entry)
{
    if (!atomic_exchange(&entry->starter, 0))
        return;
    atomic_store(&entry->output, NULL);
    atomic_store(&entry->accumulating, 0);
    sdei_cursor_close(&entry->cursor);
    sdei_pool_put(&obtain_list(entry->cursor.event->id)->unused, &entry->link);
}

static struct sdei_entry *
latest_started(const struct sdei_event *event, bool must_be_unread)
{
    struct sdei_entry *latest = NULL;

    SDEI_FOR_EACH_ENTRY(entry, event->id) {
        if (!atomic_load(&entry->starter) ||
            (must_be_unread && (atomic_load(&entry->output) || atomic_load(&entry->former_output))))
            continue;
        if (!latest || atomic_load(&entry->start_order) > atomic_load(&latest->start_order))
            latest = entry;
    }
    return latest;
}

static struct sdei_entry *
find_suspect(const struct sdei_event *event, const long long *output)
{
    struct sdei_entry *entry = sdei_entry_first(event->id);

    while (entry && !(atomic_load(&entry->starter) && atomic_load(&entry->former_output) == output))
        entry = entry->next;
    return entry;
}

/* Whether another running entry of the event could equally be the one that a read means. */
static bool
has_rival(const struct sdei_event *event, const struct sdei_entry *entry)
{
    const struct sdei_entry *each = sdei_entry_first(event->id);

    while (each && (each == entry || !atomic_load(&each->starter) || !sdei_entry_is_in_doubt(each)))
        each = each->next;
    return each;
}

/* Picks the entry for an address that none is bound to, and binds it. A set's first read most
 * likely comes from its starter, so this thread's own unbound entry is preferred to the last unread
 * one to be started. A suspect that had this address comes before both, unless the suspicion dates
 * from our own start or earlier. Our set has then taken over the address, so the suspect's is
 * gone. */
static struct sdei_entry *
bind(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    struct sdei_entry *own = sdei_entry_started_by(event, sdei_thread_serial());
    struct sdei_entry *entry = own && !atomic_load(&own->output) ? own : NULL;
    struct sdei_entry *suspect = find_suspect(event, output);
    long long *unbound = NULL;

    if (suspect && entry && atomic_load(&entry->start_order) >= atomic_load(&suspect->suspected_at))
        sdei_entry_stop(suspect);
    else if (suspect)
        entry = suspect;
    if (!entry && call != SDEI_PAPI_NONE)
        entry = latest_started(event, true);
    if (entry && atomic_compare_exchange_strong(&entry->output, &unbound, output)) {
        atomic_store(&entry->is_guessed,
                     entry != own && entry != suspect && has_rival(event, entry));
        return entry;
    }
    entry = sdei_entry_bound_to(event->id, output); /* another thread may have been first */
    return entry ? entry : own;
}

/* A starter's own first read overrules what other threads have guessed. This unbinds both the entry
 * that they bound to its address and its own entry, and returns NULL so that bind() starts afresh.
 * For any other read, it returns `guessed`. */
static struct sdei_entry *
overrule_guesses(const struct sdei_event *event, struct sdei_entry *guessed, long long *output)
{
    struct sdei_entry *own = sdei_entry_started_by(event, sdei_thread_serial());

    if (!own || !sdei_entry_is_in_doubt(own))
        return guessed;
    if (guessed)
        atomic_compare_exchange_strong(&guessed->output, &output, NULL);
    atomic_store(&own->output, NULL);
    return NULL;
}

struct sdei_entry *
sdei_entry_settle(const struct sdei_event *event, struct sdei_entry *guess, long long *output,
                  enum sdei_papi_call call)
{
    struct sdei_entry *entry = overrule_guesses(event, guess, output);

    return entry ? entry : bind(event, output, call);
}

struct sdei_entry *
sdei_entry_to_reset(const struct sdei_event *event)
{
    uint64_t self = sdei_thread_serial();
    struct sdei_entry *entry = sdei_entry_first(event->id);
    struct sdei_entry *own = sdei_entry_started_by(event, self);

    if (own)
        return own;
    while (entry && !(atomic_load(&entry->starter) && SDEI_LOAD(&entry->last_reader) == self))
        entry = entry->next;
    return entry ? entry : latest_started(event, false);
}
