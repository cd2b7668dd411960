#include "actions.h"

#include "calls.h"
#include "papi_sets.h"
#include "rules.h"
#include "run.h"

enum {
    VALUES_IN_A_WRITE = 40, /* libpapi copies this many, whatever the set's size */
    SUM_BEFORE_ACCUM = 1000,
};

static void
expect_success(int status)
{
    if (status != PAPI_OK)
        run_fail("PAPI returned %d: %s", status, PAPI_strerror(status));
}

void
act_create(struct set *set)
{
    int handle = PAPI_NULL;

    run_note("create set %d", set->number);
    expect_success(PAPI_create_eventset(&handle));
    handles[set->number] = handle;
    set->exists = true;
}

void
act_add(struct set *set, const struct name *name)
{
    run_note("add %s to set %d", name->text, set->number);
    expect_success(PAPI_add_event(handles[set->number], name->code));
    model_add_entry(set, name);
}

/* libpapi disarms a removed event itself, but would leak a profile's description. */
void
act_remove_last(struct set *set)
{
    struct entry *entry = &set->entries[set->size - 1];

    if (set->is_profiled && entry->threshold.period)
        act_arm(set, entry, 0, true);
    run_note("remove %s from set %d", entry->name->text, set->number);
    expect_success(PAPI_remove_event(handles[set->number], entry->name->code));
    calls_forget(set, entry);
    model_remove_last_entry(set);
}

void
act_arm(struct set *set, struct entry *entry, int period, bool is_profile)
{
    run_note("%s %s in set %d, threshold %d", is_profile ? "profil" : "overflow", entry->name->text,
             set->number, period);
    expect_success(calls_arm(set, entry, period, is_profile));
    calls_forget(set, entry);
    model_arm(set, entry, period, is_profile);
}

void
act_clean_up(struct set *set)
{
    FOR_EACH_ENTRY(entry, set)
        if (set->is_profiled && entry->threshold.period)
            act_arm(set, entry, 0, true);
    run_note("clean up set %d", set->number);
    expect_success(PAPI_cleanup_eventset(handles[set->number]));
    FOR_EACH_ENTRY(entry, set)
        calls_forget(set, entry);
    model_clean_up(set);
}

void
act_destroy(struct set *set)
{
    int handle = handles[set->number];

    if (set->size > 0)
        act_clean_up(set);
    run_note("destroy set %d", set->number);
    expect_success(PAPI_destroy_eventset(&handle));
    handles[set->number] = PAPI_NULL;
    set->exists = false;
}

void
act_start(struct set *set)
{
    if (rules_must_arm_before_start(set))
        FOR_EACH_ENTRY(entry, set)
            if (entry->threshold.period)
                act_arm(set, entry, entry->threshold.period, set->is_profiled);
    run_note("start set %d", set->number);
    expect_success(PAPI_start(handles[set->number]));
    model_start(set);
}

static void
compare_values(struct set *set, int (*get)(int, long long *), long long added)
{
    long long values[MAX_ENTRIES];

    for (int i = 0; i < MAX_ENTRIES; i++)
        values[i] = added;
    expect_success(get(handles[set->number], values));
    FOR_EACH_ENTRY(entry, set) {
        long long value = values[entry - set->entries] - added;

        if (value != model_value(set, entry))
            run_fail("%s in set %d is %lld, and the model says %lld", entry->name->text,
                     set->number, value, model_value(set, entry));
    }
}

static void
cover_if_foreign(const struct set *set, enum rare_case rare_case)
{
    if (set->owner != this_thread)
        run_cover(rare_case);
}

void
act_read(struct set *set)
{
    run_note("read set %d", set->number);
    compare_values(set, PAPI_read, 0);
    model_read(set, false);
    cover_if_foreign(set, READ_BY_ANOTHER_THREAD);
}

void
act_accum(struct set *set)
{
    run_note("accum set %d", set->number);
    compare_values(set, PAPI_accum, SUM_BEFORE_ACCUM);
    model_read(set, true);
}

void
act_reset(struct set *set)
{
    run_note("reset set %d", set->number);
    expect_success(PAPI_reset(handles[set->number]));
    model_reset(set);
    cover_if_foreign(set, RESET_BY_ANOTHER_THREAD);
}

void
act_write(struct set *set, const long long *levels)
{
    long long values[VALUES_IN_A_WRITE] = {0};

    FOR_EACH_ENTRY(entry, set) {
        values[entry - set->entries] = levels[entry - set->entries];
        run_note("write %lld to %s in set %d", levels[entry - set->entries], entry->name->text,
                 set->number);
    }

    int status = PAPI_write(handles[set->number], values);

    if (!events_is_writable(set->entries[0].name)) {
        if (status == PAPI_OK)
            run_fail("a write to %s was not refused", set->entries[0].name->text);
        run_cover(WRITE_REFUSED);
        return;
    }
    expect_success(status);
    FOR_EACH_ENTRY(entry, set)
        model_write(entry->name->event, levels[entry - set->entries]);
    run_cover(WRITE_ACCEPTED);
}

void
act_stop(struct set *set)
{
    run_note("stop set %d", set->number);
    compare_values(set, PAPI_stop, 0);
    model_stop(set);
    cover_if_foreign(set, STOP_BY_ANOTHER_THREAD);
}

void
act_change(enum event source, long long amount)
{
    run_note("change %s by %lld", events[source].text, amount);
    events_add(source, amount, random_below(2));
    model_add(source, amount);
}

void
act_reset_counter(enum event counter)
{
    run_note("reset the counter %s", events[counter].text);
    events_reset_counter(counter);
    model_reset_counter(counter);
}

void
act_drain(void)
{
    run_note("drain");
    model_drain();
    sde_overflow_drain();
}
