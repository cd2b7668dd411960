/* Reading a group, with no lock. A group has no value of its own: each cursor measures the members
 * from its own baselines, and combines those values. A group with no members reads as 0. */
#include "read/baselines.h"

struct reading {
    struct sdei_baselines *from;
    enum sdei_sampling sampling;
    bool is_take, met_process_wide_leaf;
    uint64_t commits; /* `from->commits`, loaded before any member was sampled */
    struct sdei_table visits;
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

static struct sdei_visit
read_members(void *walk, const struct sdei_group *group, unsigned depth)
{
    struct reading *reading = walk;
    struct sdei_baselines *from = reading->from;
    uint32_t operation = atomic_load(&group->operation);
    struct sdei_visit all = {0};

    FOR_EACH_MEMBER(link, group) {
        const struct sdei_frozen_link *frozen = group->is_copy ? (void *)link : NULL;
        const struct sdei_group *nested = frozen ? frozen->nested : sdei_as_group(link->member);
        struct sdei_leaf leaf;

        if (nested) {
            struct sdei_visit part =
                sdei_group_visit_once(&reading->visits, nested, depth + 1, read_members, walk);

            if (part.has_value)
                combine(&all, operation, part.value);
        } else if (frozen ? recall_leaf(frozen, from->thread, &leaf)
                          : sdei_sample_leaf(link, reading->sampling, from->thread, &leaf)) {
            combine(&all, operation,
                    reading->is_take ? sdei_baselines_take_member(from, &leaf)
                                     : sdei_baselines_read_member(from, &leaf, reading->commits));
        } else if (from->thread) {
            reading->met_process_wide_leaf = true;
        }
    }
    return all;
}

bool
sdei_group_read(struct sdei_group *group, struct sdei_baselines *from, enum sdei_sampling sampling,
                bool is_take, struct sdei_value *value)
{
    struct reading reading = {from, sampling, is_take, .commits = atomic_load(&from->commits)};
    struct sdei_pass pass;

    *value = read_members(&reading, group, 1).value;
    /* A removal freezes a copy of the group before it unlinks the members. So if a removal made the
     * walk above miss any member, the frozen copy exists by now, and we read that instead. */
    if (sdei_guard_enter(&group->guard, &pass)) {
        if (group->frozen)
            *value = read_members(&reading, group->frozen, 1).value;
        sdei_guard_leave(&pass);
    }
    sdei_table_free(&reading.visits, sizeof(struct sdei_visit));
    return !reading.met_process_wide_leaf;
}
