#include "papi/collections.h"

#include "registry/catalog.h"
#include "registry/lock.h"

/* The entry that `event` has in the same set as `entry`, or NULL. The set may hold the event under
 * its ":PROCESS" name. */
static struct sdei_entry *
sibling_of(const struct sdei_entry *entry, const struct sdei_event *event)
{
    struct sdei_entry *sibling = sdei_entry_started_by(event, atomic_load(&entry->starter));
    struct sdei_full_name name;

    if (sibling || !atomic_load(&event->has_views) ||
        sdei_full_name_join(&name, event->name, ":PROCESS", "").code != SDE_OK)
        return sibling;
    sdei_registry_lock();
    event = sdei_catalog_find(name.text, name.length);
    sdei_registry_unlock();
    return event && sdei_view_of(event) ? sdei_entry_started_by(event, atomic_load(&entry->starter))
                                        : NULL;
}

/* A tool takes a recorder's length from the ":CNT" of the same read, but other threads may record
 * between the two events. So the array's length overrides the count. If the count comes earlier in
 * the set, this overwrites its value. Otherwise it leaves the length in `dictated_count`, for
 * read_count(). */
static void
dictate_count(const struct sdei_event *event, const struct sdei_entry *entry,
              const long long *output, uint64_t count)
{
    const struct sdei_event *count_event = sdei_event_next_modifier(event, event);
    struct sdei_entry *sibling = entry && count_event ? sibling_of(entry, count_event) : NULL;
    long long *count_output = sibling ? atomic_load(&sibling->output) : NULL;

    if (entry && !sibling) /* a stop may have given up the count's entry already */
        count_output = atomic_load(&entry->stopped_count_output);
    if (count_output && (uintptr_t)count_output < (uintptr_t)output)
        *count_output = (long long)count;
    else if (sibling)
        atomic_store(&sibling->dictated_count, (int64_t)count);
}

static long long
read_count(const struct sdei_event *event, struct sdei_entry *entry, enum sdei_papi_call call,
           long long *output)
{
    const struct sdei_event *parent = atomic_load(&event->parent);
    struct sdei_entry *array =
        entry && parent && call == SDEI_PAPI_STOP ? sibling_of(entry, parent) : NULL;
    int64_t dictated = entry ? atomic_exchange(&entry->dictated_count, -1) : -1;
    struct sdei_sample sample;

    if (array)
        atomic_store(&array->stopped_count_output, output);
    sdei_event_sample(event, SDEI_SKIP_CALLBACKS, &sample);
    return dictated >= 0 ? dictated : sample.level.integer;
}

void
sdei_collection_read(struct sdei_event *event, struct sdei_entry *entry, enum sdei_papi_call call,
                     long long *output)
{
    struct sdei_source *source = atomic_load(&event->source);
    const struct sdei_kind *kind = source->kind;
    uint64_t length = 0;

    /* An accum empties a counting set as it copies it out, and not at the reset that follows, so
     * that no insertion is lost between the two. */
    if (kind->is_array_length)
        *output = read_count(event, entry, call, output);
    else
        *output =
            kind->copy_out ? (intptr_t)kind->copy_out(source, call == SDEI_PAPI_ACCUM, &length) : 0;
    if (kind->copy_out && kind->modifiers)
        dictate_count(event, entry, output, length);
}
