/* Linking groups and their members. All of this runs under the registry lock. */
#include "kinds/group.h"

#include "kinds/metric.h"

static struct sdei_table links; /* every struct sdei_membership, keyed by its group and member */
static uint64_t joinings;       /* numbers each addition of a member */

_Atomic uint32_t sdei_awaiting_groups;

bool
sdei_group_open(struct sdei_source *source, const void *details, bool is_revival)
{
    struct sdei_group *group = (struct sdei_group *)source;

    sdei_group_thaw(source);
    atomic_store(&group->operation, *(const uint32_t *)details);
    group->height = 1;
    FOR_EACH_LINK(link, group)
        atomic_store(&link->departure.is_with_group, false);
    return is_revival;
}

static void
set_active(struct sdei_membership *link, bool is_active)
{
    _Atomic size_t *count = &((struct sdei_group *)link->source)->member_count;

    if (!is_active && atomic_load(&link->is_active))
        sdei_group_keep_member(link);
    /* A fork's child may undo a joining that had not been counted yet. */
    if (atomic_exchange(&link->is_active, is_active) != is_active &&
        (is_active || atomic_load(count)))
        atomic_fetch_add(count, is_active ? 1 : SIZE_MAX);
    sdei_group_show_link(link);
}

void
sdei_group_close(struct sdei_source *source)
{
    FOR_EACH_MEMBER(link, (struct sdei_group *)source)
        set_active(link, false);
}

const struct sdei_kind sdei_group_kind = {
    .name = "group",
    .number = SDE_KIND_GROUP,
    .size = sizeof(struct sdei_group),
    .open = sdei_group_open,
    .show = sdei_group_show,
    SDEI_GROUP_ROW,
};

struct ends {
    const struct sdei_source *group;
    const struct sdei_event *member;
};

static bool
has_ends(const void *record, const void *key)
{
    const struct sdei_membership *link = record;
    const struct ends *ends = key;

    return link->source == ends->group && link->member == ends->member;
}

static struct sdei_membership *
find_link(struct ends ends)
{
    return sdei_table_find(&links, sdei_hash(&ends, sizeof ends), has_ends, &ends);
}

static struct sdei_membership *
create_link(struct sdei_source *group, struct sdei_event *member)
{
    struct sdei_membership *link =
        sdei_table_reserve(&links) ? sdei_alloc_forever(sizeof *link) : NULL;
    struct ends ends = {group, member};

    if (!link)
        return NULL;
    link->group = group->event;
    link->source = group;
    link->member = member;
    link->next_of_member = member->memberships;
    SDEI_PUSH(&((struct sdei_group *)group)->members, link);
    member->memberships = link;
    sdei_table_insert(&links, sdei_hash(&ends, sizeof ends), link);
    return link;
}

static bool
is_read(const struct sdei_event *group)
{
    return atomic_load(&group->readers) || sdei_groups_are_read(group);
}

/* Gives the link a thread baseline for each retained thread, since a cursor may be reading that
 * thread's own increments. Returns false if memory is out. */
static bool
prepare_thread_baselines(struct sdei_membership *link)
{
    for (const struct sdei_thread *thread = NULL; (thread = sdei_thread_next_retained(thread));) {
        struct sdei_thread_baseline *baseline = sdei_find_thread_baseline(link, thread);

        if (baseline)
            continue;
        if (!(baseline = sdei_alloc_forever(sizeof *baseline)))
            return false;
        baseline->thread = thread;
        SDEI_PUSH(&link->by_thread, baseline);
    }
    return true;
}

/* The time is one tick ahead, because a new group is registered only after this. So no take that
 * has missed the link began later. sdei_group_add_member() then moves the clock past it. */
static void
note_first_joining(struct sdei_membership *link, const struct sdei_sample *sample)
{
    struct sdei_first_joining *first = &link->first_joining;

    if (atomic_load(&first->time))
        return;
    first->registered_at = atomic_load(&link->member->registered_at);
    first->total_at_registration = sample->total_at_registration;
    sdei_baseline_copy(&first->total, &link->at_joining);
    atomic_store(&first->time, atomic_load(&sdei_clock) + 1);
}

/* Sets the link's `at_joining` baselines to the member's present totals. If the member is a group,
 * it does the same for the links below it, unless that group is being read: its readers rely on the
 * baselines that those links have now. Returns false if memory is out. */
static bool
note_joining(struct sdei_membership *link)
{
    struct sdei_group *nested = sdei_as_group(link->member);
    struct sdei_sample sample;

    if (nested && nested->joining != joinings) {
        nested->joining = joinings;
        if (is_read(link->member))
            return true;
        FOR_EACH_MEMBER(inner, nested)
            if (!note_joining(inner))
                return false;
    }
    if (sdei_event_kind(link->member)->sample_thread && !prepare_thread_baselines(link))
        return false;
    sdei_event_sample(link->member, SDEI_SKIP_CALLBACKS, &sample);
    sdei_baseline_set(&link->at_joining, sample.total, sample.resets);
    note_first_joining(link, &sample);
    for (struct sdei_thread_baseline *each = atomic_load(&link->by_thread); each; each = each->next)
        if (sdei_event_sample_thread(link->member, each->thread, &sample))
            sdei_baseline_set(&each->at_joining, sample.total, sample.resets);
    return true;
}

struct sdei_status
sdei_group_prepare_member(struct sdei_event *group, const struct sdei_kind *kind,
                          struct sdei_event *member, uint32_t operation)
{
    struct sdei_source *source = sdei_event_find_source(group, kind);

    if (!sdei_event_kind(member)->is_plain_number)
        return SDEI_INVALID("the member is not numeric");
    if (sdei_event_is_live(group) && sdei_event_kind(group) != kind)
        return SDEI_INVALID("the group's name belongs to another kind of event");
    if (sdei_event_is_live(group) && atomic_load(&sdei_as_group(group)->operation) != operation)
        return SDEI_INVALID("the group has another operation");

    struct sdei_status status = sdei_group_check_nesting(group, member);

    if (status.code != SDE_OK)
        return status;

    struct sdei_membership *link = find_link((struct ends){source, member});

    if (!link && !(link = create_link(source, member)))
        return SDEI_NO_MEMORY;
    joinings++;
    /* Sample the member only if the group is being read. Otherwise leave the user's variable alone,
     * since papi_sde_hook_list_events() may register a dummy address. */
    if (!atomic_load(&link->is_active) &&
        (is_read(group) || (!sdei_event_is_live(group) && atomic_load(&sdei_awaiting_groups))) &&
        !note_joining(link))
        return SDEI_NO_MEMORY;
    return SDEI_OK;
}

struct sdei_membership *
sdei_group_add_member(struct sdei_event *group, struct sdei_event *member)
{
    struct sdei_membership *link = find_link((struct ends){atomic_load(&group->source), member});

    if (atomic_load(&link->is_active))
        return link;
    if (sdei_as_group(member) && member->memberships->next_of_member)
        atomic_store(&sdei_as_group(member)->is_shared, true);
    sdei_group_raise_above(group, member);
    set_active(link, true);
    /* A take that begins from now on must be later than the first joinings that were just noted.
     * Pairs with the load in sdei_baselines_begin_take(), whose take then sees the link. */
    atomic_store_explicit(&sdei_clock, SDEI_LOAD(&sdei_clock) + 2, memory_order_release);
    return link;
}

bool
sdei_group_has_member(const struct sdei_event *group, const struct sdei_event *member)
{
    const struct sdei_membership *link =
        find_link((struct ends){atomic_load(&group->source), member});

    return link && atomic_load(&link->is_active);
}

static void
note_departure(struct sdei_membership *link, bool is_with_group)
{
    struct sdei_departure *departure = &link->departure;
    struct sdei_sample sample;

    if (!atomic_load(&link->is_active) || !is_read(link->group))
        return;
    sdei_event_sample(link->member, SDEI_SKIP_CALLBACKS, &sample);
    sdei_baseline_set(&departure->total, sample.total, sample.resets);
    atomic_store(&departure->level, sample.level.bits);
    atomic_store(&departure->total_at_reset, sample.total_at_reset);
    atomic_store(&departure->is_32_bits, sample.is_32_bits);
    atomic_store(&departure->is_instant, sdei_event_is_instant(link->member));
    if (is_with_group)
        atomic_store(&departure->is_with_group, true);
    atomic_store(&departure->time, atomic_fetch_add(&sdei_clock, 1) + 1);
}

void
sdei_groups_note_departures(const struct sdei_event *event)
{
    const struct sdei_group *group = sdei_as_group(event);

    for (struct sdei_membership *link = event->memberships; link; link = link->next_of_member)
        note_departure(link, false);
    if (group)
        FOR_EACH_MEMBER(link, group)
            note_departure(link, true);
}

void
sdei_groups_forget_member(const struct sdei_event *member)
{
    for (struct sdei_membership *link = member->memberships; link; link = link->next_of_member)
        set_active(link, false);
}
