#include "model.h"

#include <string.h>

#include "run.h"

struct set sets[MAX_SETS];

static long long levels[SOURCES];
static long long added_by[MAX_THREADS][SOURCES];
static long long armings;

void
model_begin(void)
{
    for (int i = 0; i < MAX_SETS; i++)
        sets[i] = (struct set){.number = i, .owner = i / SETS_PER_THREAD};
}

bool
model_is_armed(struct set *set)
{
    FOR_EACH_ENTRY(entry, set)
        if (entry->threshold.period)
            return true;
    return false;
}

bool
model_is_owed_calls(const struct entry *entry)
{
    return entry->threshold.paid < entry->threshold.crossings;
}

struct entry *
model_find(struct set *set, const struct name *name)
{
    FOR_EACH_ENTRY(entry, set)
        if (entry->name == name)
            return entry;
    return NULL;
}

bool
model_are_rivals(const struct set *set, const struct set *other)
{
    return set != other && (set->owner == other->owner || !configuration.has_thread_init);
}

long long
model_level(enum event source)
{
    return levels[source];
}

static long long
source_value(const struct set *set, enum event source, bool is_per_thread)
{
    long long level = is_per_thread ? added_by[set->owner][source] : levels[source];
    long long baseline = is_per_thread ? set->owners_baselines[source] : set->baselines[source];

    return events[source].is_instant ? level : level - baseline;
}

long long
model_value(const struct set *set, const struct entry *entry)
{
    bool is_first = true;
    long long result = 0;

    for (enum event source = 0; source < SOURCES; source++) {
        if (!events_depends_on(entry->name, source))
            continue;

        long long value = source_value(set, source, entry->name->is_per_thread);

        if (!events[entry->name->event].is_maximum)
            result += value;
        else if (is_first || value > result)
            result = value;
        is_first = false;
    }
    return result;
}

static bool
competes_for(const struct set *set, const struct entry *entry, enum event counter)
{
    return set->is_running && entry->threshold.period && entry->name->event == counter &&
           !entry->name->is_per_thread;
}

/* Of the thresholds on all threads' increments, just one is charged: the calling thread's own, or
 * else the earliest. */
static const struct entry *
find_charged(enum event counter)
{
    const struct entry *earliest = NULL;

    FOR_EACH_SET(set) {
        FOR_EACH_ENTRY(entry, set) {
            if (!competes_for(set, entry, counter))
                continue;
            if (set->owner == this_thread)
                return entry;
            if (!earliest || entry->threshold.order < earliest->threshold.order)
                earliest = entry;
        }
    }
    return earliest;
}

bool
model_is_charged(const struct set *set, const struct entry *entry, enum event source)
{
    if (!set->is_running || !entry->threshold.period || !events_depends_on(entry->name, source))
        return false;
    if (entry->name->is_per_thread)
        return set->owner == this_thread;
    return events_is_polled(entry->name) || entry == find_charged(source);
}

static void
charge(struct entry *entry, long long amount)
{
    struct threshold *threshold = &entry->threshold;

    for (threshold->remaining -= amount; threshold->remaining <= 0; threshold->crossings++)
        threshold->remaining += threshold->period;
}

static void
pay(const struct set *set, struct entry *entry)
{
    if (!model_is_owed_calls(entry))
        return;
    entry->threshold.paid = entry->threshold.crossings;
    if (set->is_profiled)
        run_cover(PROFILE_SAMPLE);
    if (entry->name->is_per_thread)
        run_cover(CALL_FOR_THREAD_SCOPE);
    if (events_is_polled(entry->name))
        run_cover(CALL_FOR_POLLED_EVENT);
}

static int
count_competitors(enum event counter)
{
    int count = 0;

    FOR_EACH_SET(set)
        FOR_EACH_ENTRY(entry, set)
            count += competes_for(set, entry, counter);
    return count;
}

static void
settle_increment(const struct set *set, struct entry *entry)
{
    if (set->owner == this_thread) {
        run_cover(CALL_INSIDE_INCREMENT);
        pay(set, entry);
        return;
    }
    run_cover(CALL_OWED_BY_ANOTHER_THREAD);
    if (count_competitors(entry->name->event) > 1)
        run_cover(EARLIEST_OF_SEVERAL_CHARGED);
}

void
model_add(enum event source, long long amount)
{
    levels[source] += amount;
    added_by[this_thread][source] += amount;
    FOR_EACH_SET(set) {
        FOR_EACH_ENTRY(entry, set) {
            if (!model_is_charged(set, entry, source))
                continue;
            charge(entry, amount);
            if (!events_is_polled(entry->name) && model_is_owed_calls(entry))
                settle_increment(set, entry);
        }
    }
}

void
model_write(enum event source, long long level)
{
    if (source < COUNTERS)
        levels[source] = level; /* which no threshold sees */
    else
        model_add(source, level - levels[source]);
}

void
model_reset_counter(enum event counter)
{
    levels[counter] = 0;
    for (int thread = 0; thread < MAX_THREADS; thread++)
        added_by[thread][counter] = 0;
    FOR_EACH_SET(set)
        set->baselines[counter] = set->owners_baselines[counter] = 0;
}

static void
note_edit(struct set *set)
{
    set->is_displaced = false;
    set->is_edited = model_is_armed(set);
    if (set->is_edited)
        run_cover(ARMED_SET_EDITED);
}

void
model_add_entry(struct set *set, const struct name *name)
{
    set->entries[set->size++] = (struct entry){.name = name};
    note_edit(set);
}

void
model_remove_last_entry(struct set *set)
{
    model_arm(set, &set->entries[--set->size], 0, set->is_profiled);
    note_edit(set);
}

void
model_arm(struct set *set, struct entry *entry, int period, bool is_profile)
{
    if (period && entry->threshold.period && period != entry->threshold.period)
        run_cover(THRESHOLD_CHANGED);
    if (model_is_owed_calls(entry))
        run_cover(OWED_CALLS_DROPPED);
    entry->threshold = (struct threshold){period, ++armings, .remaining = period};
    set->is_profiled = is_profile;
    set->is_displaced = false;
    if (!model_is_armed(set))
        set->has_run_armed = set->is_edited = false;
}

void
model_clean_up(struct set *set)
{
    while (set->size > 0)
        model_arm(set, &set->entries[--set->size], 0, false);
}

static void
cover_start(struct set *set, const struct entry *armed)
{
    if (set->is_displaced)
        run_cover(START_THAT_LIBPAPI_ARMS_AGAIN);
    if (model_is_owed_calls(armed))
        run_cover(START_WITH_CALLS_OWED);
    FOR_EACH_SET(other) {
        const struct entry *twin = model_find(other, armed->name);

        if (other != set && other->owner == set->owner && twin && twin->threshold.period)
            run_cover(START_WITH_EVENT_ARMED_IN_TWO_SETS);
    }
}

void
model_start(struct set *set)
{
    FOR_EACH_ENTRY(entry, set)
        if (entry->threshold.period)
            cover_start(set, entry);
    FOR_EACH_SET(other)
        other->is_displaced |= model_are_rivals(set, other);
    set->is_running = true;
    set->has_run_armed = model_is_armed(set);
    set->is_edited = set->is_displaced = set->is_read_by_owner = false;
    set->last_reader = set->last_plain_reader = NOBODY;
    model_reset(set);
}

/* After PAPI_thread_init, libpapi holds its lock during a read, and no handler may run there. */
static void
pay_inside_read(struct set *set)
{
    if (set->owner != this_thread || configuration.has_thread_init)
        return;
    FOR_EACH_ENTRY(entry, set)
        if (!events_is_polled(entry->name))
            pay(set, entry);
}

void
model_read(struct set *set, bool is_accum)
{
    pay_inside_read(set);
    set->is_read_by_owner |= set->owner == this_thread;
    set->last_reader = this_thread;
    if (is_accum)
        model_reset(set);
    else
        set->last_plain_reader = this_thread;
}

void
model_reset(struct set *set)
{
    memcpy(set->baselines, levels, sizeof levels);
    memcpy(set->owners_baselines, added_by[set->owner], sizeof levels);
}

void
model_stop(struct set *set)
{
    pay_inside_read(set);
    set->is_running = false;
}

void
model_drain(void)
{
    FOR_EACH_SET(set)
        if (set->is_running && set->owner == this_thread)
            FOR_EACH_ENTRY(entry, set)
                pay(set, entry);
}
