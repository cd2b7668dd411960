/* Questions about the graph of groups. Searches upwards, from a member to the groups that contain
 * it, run under the registry lock. Searches downwards take no lock. */
#include "kinds/group.h"

static uint64_t searches; /* numbers each upward search */

/* Walks the event's links to the groups that contain it directly. */
#define FOR_EACH_OUTER(link, event)                                                                \
    for (const struct sdei_membership *(link) = (event)->memberships; (link);                      \
         (link) = (link)->next_of_member)                                                          \
        if (atomic_load(&(link)->is_active))

static uint32_t
height_of(const struct sdei_event *event)
{
    return sdei_event_is_live(event) && sdei_as_group(event) ? sdei_as_group(event)->height : 0;
}

/* Returns whether the present search has visited the group already, and notes that it now has. */
static bool
was_searched(const struct sdei_event *event)
{
    struct sdei_group *group = sdei_as_group(event);
    bool was_marked = group->search == searches;

    group->search = searches;
    return was_marked;
}

/* Whether `outer` is the event, or contains it at any depth. A group is taller than all that it
 * contains, so the search stops at groups that are as tall as `outer`. */
static bool
is_within(const struct sdei_event *event, const struct sdei_event *outer)
{
    if (event == outer || height_of(event) >= height_of(outer))
        return event == outer;
    FOR_EACH_OUTER(link, event)
        if (!was_searched(link->group) && is_within(link->group, outer))
            return true;
    return false;
}

/* Whether the group can grow to `height` without it, or any group above it, becoming taller than
 * SDEI_MAX_GROUP_DEPTH. */
static bool
can_grow(const struct sdei_event *event, uint32_t height)
{
    if (height <= height_of(event) || height > SDEI_MAX_GROUP_DEPTH)
        return height <= SDEI_MAX_GROUP_DEPTH;
    FOR_EACH_OUTER(link, event) {
        struct sdei_group *outer = sdei_as_group(link->group);

        if (was_searched(link->group) && outer->height_tried > height)
            continue;
        outer->height_tried = height + 1;
        if (!can_grow(link->group, height + 1))
            return false;
    }
    return true;
}

/* Raises the outer groups first. Then each group is taller than its members at every step, even in
 * the child of a fork that interrupts this. */
static void
grow(const struct sdei_event *event, uint32_t height)
{
    if (height <= height_of(event))
        return;
    FOR_EACH_OUTER(link, event)
        grow(link->group, height + 1);
    SDEI_IN_ORDER();
    sdei_as_group(event)->height = height;
}

void
sdei_group_raise_above(const struct sdei_event *group, const struct sdei_event *member)
{
    grow(group, height_of(member) + 1);
}

struct sdei_status
sdei_group_check_nesting(const struct sdei_event *group, const struct sdei_event *member)
{
    searches++;
    if (is_within(group, member))
        return SDEI_INVALID("the group would contain itself");
    searches++;
    return can_grow(group, height_of(member) + 1)
               ? SDEI_OK
               : SDEI_INVALID("groups would nest more than 32 deep");
}

static bool
has_reader_above(const struct sdei_event *event)
{
    FOR_EACH_OUTER(link, event)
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

struct leaf_search {
    bool (*is_wanted)(const struct sdei_event *leaf);
    struct sdei_table visits;
};

/* The result has a value if a wanted leaf was found. */
static struct sdei_visit
search_members(void *walk, const struct sdei_group *group, unsigned depth)
{
    struct leaf_search *search = walk;

    FOR_EACH_MEMBER(link, group) {
        const struct sdei_group *nested = sdei_as_group(link->member);

        if (nested ? sdei_group_visit_once(&search->visits, nested, depth + 1, search_members, walk)
                         .has_value
                   : search->is_wanted(link->member))
            return (struct sdei_visit){.has_value = true};
    }
    return (struct sdei_visit){0};
}

bool
sdei_group_has_leaf(const struct sdei_source *group,
                    bool (*is_wanted)(const struct sdei_event *leaf))
{
    struct leaf_search search = {.is_wanted = is_wanted};
    bool is_found = search_members(&search, (const struct sdei_group *)group, 1).has_value;

    sdei_table_free(&search.visits, sizeof(struct sdei_visit));
    return is_found;
}

bool
sdei_group_is_real(const struct sdei_source *source)
{
    return sdei_group_has_leaf(source, sdei_event_is_real);
}

static bool
is_process_wide(const struct sdei_event *leaf)
{
    return !sdei_event_kind(leaf)->sample_thread;
}

bool
sdei_group_counts_by_thread(const struct sdei_source *source)
{
    return !sdei_group_has_leaf(source, is_process_wide);
}
