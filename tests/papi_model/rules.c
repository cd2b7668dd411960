#include "rules.h"

#include "harness.h"
#include "run.h"

/* Under any names. */
static bool
hold_common_event(struct set *set, struct set *other)
{
    FOR_EACH_ENTRY(entry, set)
        FOR_EACH_ENTRY(others, other)
            if (entry->name->event == others->name->event)
                return true;
    return false;
}

/* One thread must not arm an event under two names for the same thing. */
static bool
are_aliases(const struct name *name, const struct name *other)
{
    return name != other && name->event == other->event &&
           (name->is_per_thread == other->is_per_thread ||
            (name->suffix != THREAD && other->suffix != THREAD));
}

static bool
has_alias_armed(struct set *set, const struct name *name)
{
    FOR_EACH_ENTRY(entry, set)
        if (entry->threshold.period && are_aliases(name, entry->name))
            return true;
    return false;
}

bool
rules_may_arm(struct set *set, const struct entry *entry)
{
    /* How far a maximum has risen depends on its members' baselines, which a threshold lacks. */
    if (events[entry->name->event].is_maximum)
        return false;
    if ((events_is_polled(entry->name) && !run_has(POLLING)) ||
        (entry->threshold.period && !run_has(THRESHOLD_CHANGES)))
        return false;
    FOR_EACH_SET(other)
        if (other->owner == set->owner && has_alias_armed(other, entry->name))
            return false;
    return true;
}

int
rules_random_period(const struct set *set)
{
    static const int multiples[] = {0, 2, 9};

    return 1 + set->number % SETS_PER_THREAD +
           SETS_PER_THREAD * multiples[random_below(COUNT_OF(multiples))];
}

bool
rules_may_edit(struct set *set)
{
    return run_has(ARMED_EDITS) || !model_is_armed(set);
}

bool
rules_may_start(struct set *set)
{
    FOR_EACH_SET(other)
        if (other->is_running && model_are_rivals(set, other))
            return false;
    return set->size > 0;
}

bool
rules_must_arm_before_start(struct set *set)
{
    FOR_EACH_SET(other)
        if (other != set && other->owner == set->owner && model_is_armed(other) &&
            hold_common_event(set, other) &&
            (set->is_edited || (!set->has_run_armed && !other->has_run_armed)))
            return true;
    return false;
}

static bool
could_be_mistaken_for(struct set *set, struct set *other)
{
    return other != set && other->is_running && hold_common_event(set, other);
}

bool
rules_may_read(struct set *set)
{
    if (set->owner == this_thread)
        return true;
    FOR_EACH_SET(other)
        if (!set->is_read_by_owner && !other->is_read_by_owner && could_be_mistaken_for(set, other))
            return false;
    if (!run_has(RACING_READS) && run_has(POLLING) && set->is_profiled && model_is_armed(set))
        return false;
    return run_has(FOREIGN_SETS);
}

/* A signal does not wait for its thread's turn. */
static bool
may_race_with_signal(struct set *set)
{
    if (set->owner != this_thread && run_has(POLLING))
        FOR_EACH_ENTRY(entry, set)
            if (model_is_owed_calls(entry))
                return true;
    return false;
}

bool
rules_may_stop(struct set *set)
{
    return rules_may_read(set) && (run_has(RACING_STOPS) || !may_race_with_signal(set));
}

bool
rules_may_reset(struct set *set)
{
    if (set->owner == this_thread)
        return true;
    FOR_EACH_SET(other)
        if (could_be_mistaken_for(set, other) &&
            (other->owner == this_thread || other->last_reader == this_thread ||
             other->last_plain_reader == this_thread))
            return false;
    return set->last_reader == this_thread && set->last_plain_reader == this_thread;
}

static bool
is_being_polled(enum event source)
{
    FOR_EACH_SET(set)
        FOR_EACH_ENTRY(entry, set)
            if (set->is_running && entry->threshold.period && events_is_polled(entry->name) &&
                events_depends_on(entry->name, source))
                return true;
    return false;
}

/* A write that is refused for only some events leaves the others as libpapi pleases. Nor is it
 * defined whether a group's threshold sees a write to a counter in it. */
bool
rules_may_write(struct set *set)
{
    FOR_EACH_ENTRY(entry, set) {
        const struct name *name = entry->name;

        if (events_is_writable(name) != events_is_writable(set->entries[0].name))
            return false;
        if (events_is_writable(name) && name->event < COUNTERS && is_being_polled(name->event))
            return false;
    }
    return set->owner == this_thread;
}

/* A fall could hide a peak that libsde has yet to notice: any peak of a polled event, and one that
 * other threads' increments made. */
bool
rules_may_lower(enum event source)
{
    FOR_EACH_SET(set)
        FOR_EACH_ENTRY(entry, set)
            if (model_is_charged(set, entry, source) &&
                (events_is_polled(entry->name) || model_is_owed_calls(entry)))
                return false;
    return true;
}

bool
rules_may_reset_counter(enum event counter)
{
    return !is_being_polled(counter);
}
