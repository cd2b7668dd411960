/* Keeping a removed group's last value for its readers. Each reader has zeros of its own for the
 * members, so what is kept is the whole graph with a sample of each leaf. Whatever there is no
 * memory for is left out. All of this runs under the registry lock. */
#include "kinds/group_graph.h"

struct freezing {
    uint64_t number;
    struct sdei_source *last_copy;
};

static void
note_threads(const struct sdei_membership *link, struct sdei_frozen_link *frozen)
{
    for (const struct sdei_thread *thread = NULL; (thread = sdei_thread_next_retained(thread));) {
        struct sdei_thread_baseline *note = sdei_alloc_zeroed(sizeof *note);
        struct sdei_leaf leaf;

        if (!note)
            return;
        sdei_sample_leaf(link, SDEI_SKIP_CALLBACKS, thread, &leaf);
        note->thread = thread;
        note->serial = atomic_load(&thread->serial);
        note->at_freezing = leaf.sample;
        sdei_baseline_copy(&note->at_joining, &leaf.at_joining);
        SDEI_PUSH(&frozen->link.by_thread, note);
    }
}

static struct sdei_group *copy_group(struct freezing *freezing, struct sdei_group *group);

/* Returns NULL if the member has no value. */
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
        note_threads(link, frozen);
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
        for (struct sdei_thread_baseline *note = atomic_load(&link->by_thread), *after; note;
             note = after) {
            after = note->next;
            sdei_free(note, sizeof *note);
        }
        sdei_free(link, sizeof(struct sdei_frozen_link));
    }
    sdei_free(copy, sizeof *copy);
}

/* Waiting under the registry lock is safe here: a frozen fold calls nothing of the user's. */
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
