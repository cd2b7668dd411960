#include "steps.h"

#include "actions.h"
#include "calls.h"
#include "harness.h"
#include "rules.h"
#include "run.h"

enum {
    STEPS_PER_STRETCH = 50, /* on average */
    HEAP_BLOCKS = 32,
    LARGEST_BLOCK = 4096,
};

/* What a kind of step is done to. */
enum target {
    NO_SET,
    OWN_ABSENT_SET,
    OWN_STOPPED_SET,
    ANY_RUNNING_SET,
};

static void *heap_blocks[HEAP_BLOCKS];

/* Half the choices fall on one counter, so that sets and threads often meet on it. */
static enum event
random_event(enum event bound)
{
    return random_below(2) ? DELTA_RW : (enum event)random_below((int)bound);
}

static struct entry *
random_entry(struct set *set)
{
    return set->size > 0 ? &set->entries[random_below(set->size)] : NULL;
}

/* Each try_ function returns false, having done nothing, if its random choice is not allowed. */

static bool
try_create(struct set *set)
{
    act_create(set);
    return true;
}

static bool
try_add(struct set *set)
{
    const struct name *name = events_random_name(random_event(EVENTS));

    /* A fuller set is less likely to grow, so that every size is common. */
    if (random_below(MAX_ENTRIES) < set->size || model_find(set, name) || !rules_may_edit(set))
        return false;
    act_add(set, name);
    return true;
}

static bool
try_remove(struct set *set)
{
    if (set->size == 0 || !rules_may_edit(set))
        return false;
    act_remove_last(set);
    return true;
}

static bool
try_arming(struct set *set, bool is_profile)
{
    struct entry *entry = random_entry(set);

    if (!entry || !rules_may_arm(set, entry) ||
        (model_is_armed(set) && set->is_profiled != is_profile))
        return false;
    act_arm(set, entry, rules_random_period(set), is_profile);
    return true;
}

static bool
try_overflow(struct set *set)
{
    return try_arming(set, false);
}

static bool
try_profil(struct set *set)
{
    return try_arming(set, true);
}

static bool
try_disarm(struct set *set)
{
    struct entry *entry = random_entry(set);

    if (!entry || !entry->threshold.period)
        return false;
    act_arm(set, entry, 0, set->is_profiled);
    return true;
}

static bool
try_cleanup(struct set *set)
{
    if (set->size == 0)
        return false;
    act_clean_up(set);
    return true;
}

static bool
try_destroy(struct set *set)
{
    act_destroy(set);
    return true;
}

static bool
act_if(bool is_allowed, void (*act)(struct set *), struct set *set)
{
    if (is_allowed)
        act(set);
    return is_allowed;
}

static bool
try_start(struct set *set)
{
    return act_if(rules_may_start(set), act_start, set);
}

static bool
try_read(struct set *set)
{
    return act_if(rules_may_read(set), act_read, set);
}

static bool
try_accum(struct set *set)
{
    return act_if(rules_may_read(set), act_accum, set);
}

static bool
try_reset(struct set *set)
{
    return act_if(rules_may_reset(set), act_reset, set);
}

static bool
try_stop(struct set *set)
{
    return act_if(rules_may_stop(set), act_stop, set);
}

static long long
random_amount(enum event source)
{
    int size = 1 + random_below(random_below(2) ? 3 : 40);

    return random_below(8) == 0 && rules_may_lower(source) ? -size : size;
}

static bool
try_write(struct set *set)
{
    long long levels[MAX_ENTRIES] = {0};

    if (!rules_may_write(set))
        return false;
    FOR_EACH_ENTRY(entry, set) {
        enum event event = entry->name->event;

        if (event < SOURCES)
            levels[entry - set->entries] = model_level(event) + random_amount(event);
    }
    act_write(set, levels);
    return true;
}

static bool
try_increment(struct set *unused)
{
    enum event counter = random_event(COUNTERS);

    (void)unused;
    act_change(counter, random_amount(counter));
    return true;
}

static bool
try_variable(struct set *unused)
{
    enum event variable = COUNTERS + random_below(SOURCES - COUNTERS);

    (void)unused;
    act_change(variable, random_amount(variable));
    return true;
}

static bool
try_reset_counter(struct set *unused)
{
    enum event counter = random_event(COUNTERS);

    (void)unused;
    if (!rules_may_reset_counter(counter))
        return false;
    act_reset_counter(counter);
    return true;
}

static bool
try_drain(struct set *unused)
{
    (void)unused;
    act_drain();
    return true;
}

/* libsde knows a set by its addresses. Blocks of odd sizes split and join the space that destroyed
 * sets leave, so that new sets come to overlap old ones as well as to replace them. */
static bool
try_churn(struct set *unused)
{
    void **block = &heap_blocks[random_below(HEAP_BLOCKS)];
    int size = *block ? 0 : 1 + random_below(random_below(2) ? LARGEST_BLOCK : LARGEST_BLOCK / 32);

    (void)unused;
    run_note(size ? "allocate %d bytes" : "free a block", size);
    free(*block);
    *block = size ? malloc((size_t)size) : NULL;
    return true;
}

static struct kind {
    const char *name;
    bool (*try_on)(struct set *set);
    enum target target;
    int weight;
    long long times_taken;
} kinds[] = {
    {"create", try_create, OWN_ABSENT_SET, .weight = 20},
    {"add", try_add, OWN_STOPPED_SET, .weight = 16},
    {"remove", try_remove, OWN_STOPPED_SET, .weight = 3},
    {"overflow", try_overflow, OWN_STOPPED_SET, .weight = 12},
    {"profil", try_profil, OWN_STOPPED_SET, .weight = 4},
    {"disarm", try_disarm, OWN_STOPPED_SET, .weight = 4},
    {"cleanup", try_cleanup, OWN_STOPPED_SET, .weight = 1},
    {"destroy", try_destroy, OWN_STOPPED_SET, .weight = 2},
    {"start", try_start, OWN_STOPPED_SET, .weight = 100},
    {"read", try_read, ANY_RUNNING_SET, .weight = 14},
    {"accum", try_accum, ANY_RUNNING_SET, .weight = 8},
    {"reset", try_reset, ANY_RUNNING_SET, .weight = 8},
    {"write", try_write, ANY_RUNNING_SET, .weight = 12},
    {"stop", try_stop, ANY_RUNNING_SET, .weight = 20},
    {"increment", try_increment, NO_SET, .weight = 70},
    {"variable", try_variable, NO_SET, .weight = 14},
    {"reset-counter", try_reset_counter, NO_SET, .weight = 3},
    {"drain", try_drain, NO_SET, .weight = 10},
    {"churn", try_churn, NO_SET, .weight = 8},
};
static int total_weight;

void
steps_begin(void)
{
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if (run_leaves_out(kinds[i].name))
            kinds[i].weight = 0;
        total_weight += kinds[i].weight;
    }
}

static struct kind *
random_kind(void)
{
    struct kind *kind = kinds;

    for (int choice = random_below(total_weight); choice >= kind->weight; kind++)
        choice -= kind->weight;
    return kind;
}

static struct set *
random_running_set(void)
{
    struct set *running[MAX_SETS];
    int count = 0;

    FOR_EACH_SET(set)
        if (set->is_running)
            running[count++] = set;
    return count > 0 ? running[random_below(count)] : NULL;
}

static bool
try_kind(const struct kind *kind)
{
    if (kind->target == NO_SET)
        return kind->try_on(NULL);
    if (kind->target == ANY_RUNNING_SET) {
        struct set *running = random_running_set();

        return running && kind->try_on(running);
    }

    int place = run_has(SEVERAL_SETS) ? random_below(SETS_PER_THREAD) : 0;
    struct set *own = &sets[this_thread * SETS_PER_THREAD + place];

    return !own->is_running && own->exists == (kind->target == OWN_STOPPED_SET) &&
           kind->try_on(own);
}

/* A read is not neutral: it pays owed calls, and tells libsde which set is which. So stretches in
 * which every step is followed by reads alternate with stretches that have only the random ones. */
static void
check_values(void)
{
    static bool is_reading = true;

    if (random_below(STEPS_PER_STRETCH) == 0)
        is_reading = !is_reading;
    if (!is_reading)
        return;
    FOR_EACH_SET(set)
        if (set->is_running && rules_may_read(set))
            act_read(set);
    calls_check();
}

void
steps_take_one(void)
{
    struct kind *kind = random_kind();

    while (!try_kind(kind))
        kind = random_kind();
    kind->times_taken++;
    calls_check();
    check_values();
}

void
steps_finish_thread(void)
{
    act_drain();
    calls_check();
    FOR_EACH_SET(set) {
        if (set->owner == this_thread && set->is_running)
            act_stop(set);
        if (set->owner == this_thread && set->exists)
            act_destroy(set);
    }
    calls_check();
}

void
steps_check_coverage(void)
{
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (!kinds[i].times_taken && run_is_full())
            run_fail("the run never took the step \"%s\"", kinds[i].name);
}
