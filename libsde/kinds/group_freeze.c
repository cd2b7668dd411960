/* Freezing keeps a removed group's last value for its readers, and thawing frees it. One number
 * would not do, because each reader has its own baselines for the members. So freezing copies the
 * whole graph below the group, with a sample of each leaf. Any part for which there is no memory is
 * left out. All of this runs under the registry lock. */
#include "kinds/group_graph.h"

struct freezing {
    uint64_t number;
    struct sdei_source *last_copy;
};

static void
copy_thread_baselines(const struct sdei_membership *link, struct sdei_frozen_link *frozen)
{
    for (const struct sdei_thread *thread = NULL; (thread = sdei_thread_next_retained(thread));) {
        struct sdei_thread_baseline *baseline = sdei_alloc_zeroed(sizeof *baseline);
        struct sdei_leaf leaf;

        if (!baseline)
            return;
        sdei_sample_leaf(link, SDEI_SKIP_CALLBACKS, thread, &leaf);
        baseline->thread = thread;
        baseline->serial = atomic_load(&thread->serial);
        baseline->at_freezing = leaf.sample;
        sdei_baseline_copy(&baseline->at_joining, &leaf.at_joining);
        SDEI_PUSH(&frozen->link.by_thread, baseline);
    }
}

static struct sdei_group *copy_group(struct freezing *freezing, struct sdei_group *group);

/* Returns NULL if the member has no value, or if memory is out. */
static struct sdei_frozen_link *
copy_link(struct freezing *freezing, const struct sdei_membership *link)
{
    struct sdei_group *nested = sdei_as_group(link->member);
    struct sdei_frozen_link *frozen = sdei_alloc_zeroed(sizeof *frozen);

    if (!frozen)
        return NULL;
    if (nested ? !(frozen->nested = copy_group(freezing, nested))
               : !sdei_sample_leaf(link, SDEI_SKIP_CALLBACKS, NULL, &frozen->leaf)) {
        sdei_free(frozen, sizeof *frozen);
        return NULL;
    }
    frozen->counts_by_thread = sdei_event_kind(link->member)->sample_thread;
    if (frozen->counts_by_thread)
        copy_thread_baselines(link, frozen);
    atomic_init(&frozen->link.is_active, true);
    return frozen;
}

static struct sdei_group *
copy_group(struct freezing *freezing, struct sdei_group *group)
{
    if (group->freezing == freezing->number)
        return group->copy;

    struct sdei_group *copy = sdei_alloc_zeroed(sizeof *copy);
    struct sdei_membership *first = NULL, **end = &first;

    group->freezing = freezing->number;
    group->copy = copy;
    if (!copy)
        return NULL;
    freezing->last_copy = freezing->last_copy->next = &copy->source;
    copy->is_copy = true;
    atomic_init(&copy->operation, atomic_load(&group->operation));
    atomic_init(&copy->is_shared, atomic_load(&group->is_shared));
    FOR_EACH_MEMBER(link, group) /* in order, since a sum of reals depends on it */
        if ((*end = (struct sdei_membership *)copy_link(freezing, link)))
            end = &(*end)->next;
    atomic_init(&copy->members, first);
    return copy;
}

void
sdei_group_freeze(struct sdei_event *event, struct sdei_source *source)
{
    static uint64_t freezings;
    struct sdei_group *group = (struct sdei_group *)source;
    struct sdei_source list_head = {0};

    if (!atomic_load(&event->readers) || sdei_guard_is_open(&group->guard))
        return;
    group->frozen = copy_group(&(struct freezing){++freezings, &list_head}, group);
    sdei_guard_open(&group->guard);
}

static void
free_copy(struct sdei_group *copy)
{
    for (struct sdei_membership *link = atomic_load(&copy->members), *next; link; link = next) {
        next = link->next;
        for (struct sdei_thread_baseline *each = atomic_load(&link->by_thread), *after; each;
             each = after) {
            after = each->next;
            sdei_free(each, sizeof *each);
        }
        sdei_free(link, sizeof(struct sdei_frozen_link));
    }
    sdei_free(copy, sizeof *copy);
}

/* It is safe to wait for the guard under the registry lock, because a thread that is reading the
 * frozen copy calls none of the user's code. */
void
sdei_group_thaw(struct sdei_source *source)
{
    struct sdei_group *group = (struct sdei_group *)source, *copy = group->frozen;

    sdei_guard_close(&group->guard);
    sdei_guard_wait(&group->guard);
    group->frozen = NULL;
    for (struct sdei_group *next; copy; copy = next) {
        next = (struct sdei_group *)copy->source.next;
        free_copy(copy);
    }
}
