/* Reading a group, with no lock. A group has no value of its own: each cursor measures the members
 * from its own baselines, and combines those values. A group with no members reads as 0. */
#include "read/baselines.h"

struct reading {
    struct sdei_baselines *from;
    enum sdei_sampling sampling;
    bool is_take, is_of_removed_group, met_process_wide_leaf, has_loss;
    uint64_t commits; /* `from->commits`, loaded before any member was sampled */
    struct sdei_table visits;
    const struct sdei_group *
        *path; /* the groups being read, by depth; NULL unless removed members are kept */
};

static void
combine(struct sdei_visit *all, uint32_t operation, struct sdei_value value)
{
    bool is_real = value.is_real || all->value.is_real;
    bool is_better = operation == PAPI_SDE_MAX ? sdei_value_is_less(all->value, value)
                                               : sdei_value_is_less(value, all->value);

    if (all->has_value && operation == PAPI_SDE_SUM)
        all->value = sdei_value_add(all->value, value);
    else if (!all->has_value || is_better)
        all->value = value;
    if (is_real)
        all->value = sdei_real(sdei_value_as_real(all->value));
    all->has_value = true;
}

/* Like sdei_sample_leaf(), but from a frozen link. A thread that nobody was reading when the group
 * was frozen has no thread baseline there, and reads as 0. */
static bool
recall_leaf(const struct sdei_frozen_link *frozen, const struct sdei_thread *thread,
            struct sdei_leaf *leaf)
{
    *leaf = frozen->leaf;
    if (!thread)
        return true;

    static const struct sdei_thread_baseline none;
    const struct sdei_thread_baseline *kept = sdei_find_thread_baseline(&frozen->link, thread);

    if (!kept || kept->serial != atomic_load(&thread->serial))
        kept = &none;
    leaf->sample = kept->at_freezing;
    sdei_baseline_copy(&leaf->at_joining, &kept->at_joining);
    return frozen->counts_by_thread;
}

static struct sdei_visit read_members(void *walk, const struct sdei_group *group, unsigned depth);

/* A member that comes and goes is measured from its first life in the group, not its latest. */
static SDEI_ALWAYS_INLINE struct sdei_visit
read_leaf(struct reading *reading, const struct sdei_membership *link, struct sdei_leaf *leaf)
{
    struct sdei_baselines *from = reading->from;
    const struct sdei_first_joining *first = &link->first_joining;
    uint64_t joined_at = from->keeps_removed ? atomic_load(&first->time) : 0;

    /* Nobody knows what a callback counted between its last call and its leaving. */
    reading->has_loss |= from->keeps_removed && !leaf->is_instant &&
                         (sdei_event_kind(link->member)->needs & SDEI_NEEDS_CALLING) &&
                         atomic_load(&link->departure.time) > atomic_load(&from->taken_at);
    if (joined_at && joined_at >= atomic_load(&from->taken_at)) {
        /* A reset or a change of kind voids the total at that registration. Only `at_joining`
         * knows of those, so 0 makes the baselines use it. */
        leaf->registered_at =
            atomic_load(&first->total.resets) == leaf->sample.resets ? first->registered_at : 0;
        leaf->sample.total_at_registration = first->total_at_registration;
        sdei_baseline_copy(&leaf->at_joining, &first->total);
    }
    return (struct sdei_visit){
        .has_value = true,
        .value = reading->is_take ? sdei_baselines_take_member(from, leaf)
                                  : sdei_baselines_read_member(from, leaf, reading->commits)};
}

static SDEI_ALWAYS_INLINE struct sdei_visit
read_member(struct reading *reading, const struct sdei_group *group,
            const struct sdei_membership *link, unsigned depth)
{
    const struct sdei_thread *thread = reading->from->thread;
    const struct sdei_frozen_link *frozen = group->is_copy ? (const void *)link : NULL;
    const struct sdei_group *nested = frozen ? frozen->nested : sdei_as_group(link->member);
    struct sdei_leaf leaf;

    if (nested)
        return sdei_group_visit_once(&reading->visits, nested, depth + 1, read_members, reading);
    if (frozen ? recall_leaf(frozen, thread, &leaf)
               : sdei_sample_leaf(link, reading->sampling, thread, &leaf))
        return read_leaf(reading, link, &leaf);
    reading->met_process_wide_leaf |= thread != NULL;
    return (struct sdei_visit){0};
}

static struct sdei_leaf
leaf_at_departure(const struct sdei_membership *link)
{
    const struct sdei_departure *departure = &link->departure;
    struct sdei_value total = sdei_baseline_total(&departure->total);
    struct sdei_leaf leaf = {
        link->member,
        {.level = sdei_value_from_bits(atomic_load(&departure->level), total.is_real),
         .total = total,
         .total_at_reset = atomic_load(&departure->total_at_reset),
         .resets = atomic_load(&departure->total.resets),
         .is_32_bits = atomic_load(&departure->is_32_bits)},
        .is_instant = atomic_load(&departure->is_instant),
        .is_former = true};

    sdei_baseline_copy(&leaf.at_joining, &link->at_joining);
    return leaf;
}

/* A removed group stands as it was, except that its levels are gone from the groups around it. */
static bool
still_counts(const struct reading *reading, const struct sdei_group *group,
             const struct sdei_departure *departure)
{
    bool is_instant = atomic_load(&departure->is_instant);

    if (atomic_load(&departure->time) <= atomic_load(&reading->from->taken_at))
        return false;
    return atomic_load(&departure->is_with_group)
               ? !is_instant || reading->is_of_removed_group
               : !is_instant && atomic_load(&group->operation) == PAPI_SDE_SUM;
}

static struct sdei_visit read_links(struct reading *reading, const struct sdei_group *group,
                                    unsigned depth, bool is_former);

/* A take also notes a baseline for a member that counts no more, in case it comes back. Former
 * members may form a cycle, so a group that is on the path already is left out. */
static SDEI_NOINLINE struct sdei_visit
read_former_member(struct reading *reading, const struct sdei_group *group,
                   const struct sdei_membership *link, unsigned depth)
{
    const struct sdei_group *nested = sdei_as_group(link->member);
    bool counts = still_counts(reading, group, &link->departure);
    struct sdei_visit part = {0};

    for (unsigned level = 1; nested && level <= depth; level++)
        if (reading->path[level] == nested)
            return part;
    if (counts && !nested) {
        struct sdei_leaf leaf = leaf_at_departure(link);

        return read_leaf(reading, link, &leaf);
    }
    if (counts && sdei_event_is_live(link->member)) /* it has been revived, but has not come back */
        return depth < SDEI_MAX_GROUP_DEPTH ? read_links(reading, nested, depth + 1, true) : part;
    if (counts || reading->is_take)
        part = read_member(reading, group, link, depth);
    /* If it has come back meanwhile, the take has just passed over what it has counted since. */
    part.has_value &=
        counts || atomic_load(&link->is_active) || still_counts(reading, group, &link->departure);
    return part;
}

/* For a reader that keeps removed members. With `is_former`, only what the group's members had when
 * they last left it counts. */
static struct sdei_visit
read_links(struct reading *reading, const struct sdei_group *group, unsigned depth, bool is_former)
{
    uint32_t operation = atomic_load(&group->operation);
    struct sdei_visit all = {0};

    reading->path[depth] = group;
    FOR_EACH_LINK(link, group) {
        struct sdei_visit part = atomic_load(&link->is_active) && !is_former
                                     ? read_member(reading, group, link, depth)
                                     : read_former_member(reading, group, link, depth);

        if (part.has_value)
            combine(&all, operation, part.value);
    }
    return all;
}

/* Sharing the loop of read_links() would double the time of a plain read of nested groups. */
static struct sdei_visit
read_members(void *walk, const struct sdei_group *group, unsigned depth)
{
    struct reading *reading = walk;

    if (SDEI_UNLIKELY(reading->path))
        return read_links(reading, group, depth, false);

    uint32_t operation = atomic_load(&group->operation);
    struct sdei_visit all = {0};

    FOR_EACH_MEMBER(link, group) {
        struct sdei_visit part = read_member(reading, group, link, depth);

        if (part.has_value)
            combine(&all, operation, part.value);
    }
    return all;
}

bool
sdei_group_read(struct sdei_group *group, struct sdei_baselines *from, enum sdei_sampling sampling,
                bool is_take, struct sdei_value *value)
{
    const struct sdei_group *path[SDEI_MAX_GROUP_DEPTH + 1];
    struct reading reading = {from,
                              sampling,
                              is_take,
                              !sdei_event_is_live(group->source.event),
                              .commits = atomic_load(&from->commits),
                              .path = from->keeps_removed ? path : NULL};
    struct sdei_pass pass;

    *value = read_members(&reading, group, 1).value;
    /* A removal freezes a copy of the group before it unlinks the members. So if a removal made the
     * walk above miss any member, the frozen copy exists by now, and we read that instead. */
    if (!from->keeps_removed && sdei_guard_enter(&group->guard, &pass)) {
        if (group->frozen)
            *value = read_members(&reading, group->frozen, 1).value;
        sdei_guard_leave(&pass);
    }
    sdei_table_free(&reading.visits, sizeof(struct sdei_visit));
    return !reading.met_process_wide_leaf && !reading.has_loss;
}
