/* Linking groups and their members. All of this runs under the registry lock. */
#include "kinds/group.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/table.h"
#include "kinds/group_graph.h"

static struct sdei_table links; /* by group and member */
static uint64_t joinings;       /* numbers each addition of a member */
static uint64_t searches;       /* numbers each search of the graph */

#define FOR_EACH_HOLDER(link, event)                                                               \
    for (const struct sdei_membership *(link) = (event)->memberships; (link);                      \
         (link) = (link)->next_of_member)                                                          \
        if (atomic_load(&(link)->is_active))

static bool
open_group(struct sdei_event *event, struct sdei_source *source, const void *details,
           bool is_revival)
{
    struct sdei_group *group = (struct sdei_group *)source;

    sdei_group_thaw(event, source);
    atomic_store(&group->operation, *(const uint32_t *)details);
    group->height = 1;
    return is_revival;
}

static void
close_group(struct sdei_event *event, struct sdei_source *source)
{
    (void)event;
    FOR_EACH_MEMBER(link, (struct sdei_group *)source)
        atomic_store(&link->is_active, false);
}

const struct sdei_kind sdei_group_kind = {
    .size = sizeof(struct sdei_group),
    .is_plain_number = true,
    .open = open_group,
    .freeze = sdei_group_freeze,
    .close = close_group,
    .release = sdei_group_thaw,
    .is_real = sdei_group_is_real,
};

static uint32_t
height_of(const struct sdei_event *event)
{
    return sdei_event_is_live(event) && sdei_as_group(event) ? sdei_as_group(event)->height : 0;
}

/* Marks the group, and returns whether this search has been there before. */
static bool
was_searched(const struct sdei_event *event)
{
    struct sdei_group *group = sdei_as_group(event);
    bool was_marked = group->search == searches;

    group->search = searches;
    return was_marked;
}

/* Whether `outer` is the event or holds it, however indirectly. Only a taller group can. */
static bool
is_within(const struct sdei_event *event, const struct sdei_event *outer)
{
    if (event == outer || height_of(event) >= height_of(outer))
        return event == outer;
    FOR_EACH_HOLDER(link, event)
        if (!was_searched(link->group) && is_within(link->group, outer))
            return true;
    return false;
}

/* Whether the group, and every group above it, can be as tall as `height` asks. */
static bool
can_grow(const struct sdei_event *event, uint32_t height)
{
    if (height <= height_of(event) || height > SDEI_MAX_GROUP_DEPTH)
        return height <= SDEI_MAX_GROUP_DEPTH;
    FOR_EACH_HOLDER(link, event) {
        struct sdei_group *holder = sdei_as_group(link->group);

        if (was_searched(link->group) && holder->height_tried > height)
            continue;
        holder->height_tried = height + 1;
        if (!can_grow(link->group, height + 1))
            return false;
    }
    return true;
}

/* From the top down, so that a fork's child never finds a group as tall as one that holds it. */
static void
grow(const struct sdei_event *event, uint32_t height)
{
    if (height <= height_of(event))
        return;
    FOR_EACH_HOLDER(link, event)
        grow(link->group, height + 1);
    SDEI_IN_ORDER();
    sdei_as_group(event)->height = height;
}

struct ends {
    const struct sdei_event *group, *member;
};

static bool
has_ends(const void *record, const void *key)
{
    const struct sdei_membership *link = record;
    const struct ends *ends = key;

    return link->group == ends->group && link->member == ends->member;
}

static struct sdei_membership *
find_link(struct ends ends)
{
    return sdei_table_find(&links, sdei_hash(&ends, sizeof ends), has_ends, &ends);
}

static struct sdei_membership *
create_link(struct sdei_event *group, struct sdei_event *member)
{
    struct sdei_membership *link = sdei_table_reserve(&links) ? sdei_keep(sizeof *link) : NULL;
    struct ends ends = {group, member};

    if (!link)
        return NULL;
    link->group = group;
    link->member = member;
    link->next_of_member = member->memberships;
    SDEI_PUSH(&((struct sdei_group *)sdei_event_find_source(group, &sdei_group_kind))->members,
              link);
    member->memberships = link;
    sdei_table_insert(&links, sdei_hash(&ends, sizeof ends), link);
    return link;
}

static bool
is_read(const struct sdei_event *group)
{
    return atomic_load(&group->readers) || sdei_groups_are_read(group);
}

/* Gives the link a note for each thread whose own increments somebody may be reading. */
static bool
prepare_notes(struct sdei_membership *link)
{
    for (const struct sdei_thread *thread = NULL; (thread = sdei_thread_next_retained(thread));) {
        struct sdei_thread_note *note = sdei_find_note(link, thread);

        if (note)
            continue;
        if (!(note = sdei_keep(sizeof *note)))
            return false;
        note->thread = thread;
        SDEI_PUSH(&link->notes, note);
    }
    return true;
}

/* Notes where the member stands now, or for a nested group where its leaves do. Readers of that
 * group rely on its present notes, so it is left alone if it has any. Returns false if memory is
 * out.
 */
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
    if (atomic_load(&link->member->source)->kind->sample_thread && !prepare_notes(link))
        return false;
    sdei_event_sample(link->member, SDEI_SKIP_CALLBACKS, &sample);
    sdei_zero_set(&link->at_joining, sample.total, sample.resets);
    for (struct sdei_thread_note *note = atomic_load(&link->notes); note; note = note->next)
        if (sdei_event_sample_thread(link->member, note->thread, &sample))
            sdei_zero_set(&note->at_joining, sample.total, sample.resets);
    return true;
}

struct sdei_status
sdei_group_prepare_member(struct sdei_event *group, struct sdei_event *member, uint32_t operation)
{
    const struct sdei_kind *kind = atomic_load(&member->source)->kind;

    if (!kind->is_plain_number)
        return SDEI_INVALID("the member is not numeric");
    if (sdei_event_is_live(group) && !sdei_as_group(group))
        return SDEI_INVALID("the group's name belongs to another kind of event");
    if (sdei_event_is_live(group) && atomic_load(&sdei_as_group(group)->operation) != operation)
        return SDEI_INVALID("the group has another operation");
    searches++;
    if (is_within(group, member))
        return SDEI_INVALID("the group would contain itself");
    searches++;
    if (!can_grow(group, height_of(member) + 1))
        return SDEI_INVALID("groups would nest more than 32 deep");

    struct sdei_membership *link = find_link((struct ends){group, member});

    if (!link && !(link = create_link(group, member)))
        return SDEI_NO_MEMORY;
    joinings++;
    /* With no reader, leave the user's variable alone: a listing hook's may be a dummy. */
    if (!atomic_load(&link->is_active) && is_read(group) && !note_joining(link))
        return SDEI_NO_MEMORY;
    return SDEI_OK;
}

void
sdei_group_add_member(struct sdei_event *group, struct sdei_event *member)
{
    struct sdei_membership *link = find_link((struct ends){group, member});

    if (atomic_load(&link->is_active))
        return;
    if (sdei_as_group(member) && member->memberships->next_of_member)
        atomic_store(&sdei_as_group(member)->is_shared, true);
    grow(group, height_of(member) + 1);
    atomic_store(&link->is_active, true);
}

void
sdei_groups_forget_member(const struct sdei_event *member)
{
    for (struct sdei_membership *link = member->memberships; link; link = link->next_of_member)
        atomic_store(&link->is_active, false);
}

static bool
has_reader_above(const struct sdei_event *event)
{
    FOR_EACH_HOLDER(link, event)
        if (!was_searched(link->group) &&
            (atomic_load(&link->group->readers) || has_reader_above(link->group)))
            return true;
    return false;
}

bool
sdei_groups_are_read(const struct sdei_event *member)
{
    searches++;
    return has_reader_above(member);
}
