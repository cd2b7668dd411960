#include "read/baselines.h"

#include "registry/catalog.h"

/* One cursor's baseline for one member of a group. The thread that takes writes it. Other threads
 * read only `event`, `has_baseline` and `baseline`, with no lock. */
struct sdei_member {
    const struct sdei_event *event;
    _Atomic bool has_baseline; /* it was in the group at the last commit */
    struct sdei_baseline baseline, pending;
    uint64_t take;                 /* the number of the latest take that read this member */
    struct sdei_value taken_value; /* used again if that take reaches the member a second time */
    bool was_former; /* that take has reached it only through a group that it has left */
    struct sdei_member *next;
};

static bool
is_for_event(const void *member, const void *event)
{
    return ((const struct sdei_member *)member)->event == event;
}

static inline struct sdei_member *
find_member(const struct sdei_baselines *from, const struct sdei_event *event)
{
    return sdei_table_find(&from->members, sdei_hash_word(event->id), is_for_event, event);
}

static struct sdei_member *
add_member(struct sdei_baselines *from, const struct sdei_event *event)
{
    from->members.keeps_old_buckets = true;

    struct sdei_member *member =
        sdei_table_reserve(&from->members) ? sdei_alloc_zeroed(sizeof *member) : NULL;

    if (!member)
        return NULL;
    member->event = event;
    member->next = from->first_member;
    SDEI_IN_ORDER();
    from->first_member = member;
    sdei_table_insert(&from->members, sdei_hash_word(event->id), member);
    return member;
}

/* Returns a member's DELTA value. A member without a baseline has joined the group since the last
 * take, and we want only what it has counted since that take. If its name was created after the
 * take, that is its whole total. If it was registered after the take, that is what it has counted
 * since the registration. Otherwise the best starting point that we know is its total when it
 * joined. */
static inline struct sdei_value
measure(const struct sdei_baselines *from, const struct sdei_member *member,
        const struct sdei_leaf *leaf)
{
    if (!member && from->shared)
        member = find_member(from->shared, leaf->event);
    if (member && atomic_load(&member->has_baseline))
        return sdei_baseline_measure(&member->baseline, &leaf->sample);
    if (leaf->event->id >= atomic_load(&from->names_at_take))
        return sdei_baseline_measure(&(struct sdei_baseline){0}, &leaf->sample);
    if (leaf->registered_at > atomic_load(&from->taken_at))
        return sdei_value_subtract(
            leaf->sample.total,
            sdei_value_from_bits(leaf->sample.total_at_registration, leaf->sample.total.is_real));
    return sdei_baseline_measure(&leaf->at_joining, &leaf->sample);
}

/* Another thread's commit may have moved the baseline past our sample, which would give a negative
 * value that the member never had. The member's value was 0 just after that commit, so we return
 * 0. */
struct sdei_value
sdei_baselines_read_member(const struct sdei_baselines *from, const struct sdei_leaf *leaf,
                           uint64_t commits)
{
    if (leaf->is_instant)
        return leaf->sample.level;

    struct sdei_value value = measure(from, find_member(from, leaf->event), leaf);
    struct sdei_value zero = sdei_value_from_bits(0, value.is_real);

    return atomic_load(&from->commits) != commits && sdei_value_is_less(value, zero) ? zero : value;
}

bool
sdei_baselines_add_member(struct sdei_baselines *from, const struct sdei_event *event,
                          const struct sdei_baseline *baseline)
{
    struct sdei_member *member = add_member(from, event);

    if (member) {
        sdei_baseline_copy(&member->baseline, baseline);
        atomic_store(&member->has_baseline, true);
    }
    return member;
}

void
sdei_baselines_begin_take(struct sdei_baselines *from)
{
    from->takes++;
    from->is_taking = true;
    from->pending_names = sdei_catalog_count();
    from->pending_time = atomic_load(&sdei_clock);
    from->is_short_of_memory = from->met_instant = false;
}

struct sdei_value
sdei_baselines_take_member(struct sdei_baselines *from, const struct sdei_leaf *leaf)
{
    from->met_instant |= leaf->is_instant;
    if (leaf->is_instant)
        return leaf->sample.level;

    struct sdei_member *member = find_member(from, leaf->event);

    /* With no memory for a baseline, report 0 now. A later take gets the member's counts. */
    if (!member && !(member = add_member(from, leaf->event))) {
        from->is_short_of_memory = true;
        return sdei_value_from_bits(0, leaf->sample.level.is_real);
    }
    if (leaf->is_former && member->take == from->takes)
        return measure(from, member, leaf);
    if (member->take != from->takes || member->was_former) {
        member->was_former = leaf->is_former;
        member->take = from->takes;
        member->taken_value = measure(from, member, leaf);
        sdei_baseline_set(&member->pending, leaf->sample.total, leaf->sample.resets);
    }
    return member->taken_value;
}

void
sdei_baselines_commit(struct sdei_baselines *from)
{
    sdei_baseline_copy(&from->own, &from->pending);
    if (!from->is_taking)
        return;
    from->is_taking = false;
    if (from->first_member)
        atomic_fetch_add(&from->commits, 1);
    for (struct sdei_member *member = from->first_member; member; member = member->next) {
        bool was_taken = member->take == from->takes;

        if (was_taken)
            sdei_baseline_copy(&member->baseline, &member->pending);
        /* Pairs with the load in measure(), which then sees the baseline. */
        atomic_store_explicit(&member->has_baseline, was_taken, memory_order_release);
    }
    if (!from->is_short_of_memory) {
        SDEI_STORE(&from->taken_at, from->pending_time);
        SDEI_STORE(&from->names_at_take, from->pending_names);
    }
}

void
sdei_baselines_clear(struct sdei_baselines *from)
{
    from->first_member = NULL;
    from->shared = NULL;
    sdei_table_free(&from->members, sizeof(struct sdei_member));
    from->is_taking = from->is_short_of_memory = from->keeps_removed = false;
    SDEI_STORE(&from->taken_at, 0);
    SDEI_STORE(&from->names_at_take, 0);
}
