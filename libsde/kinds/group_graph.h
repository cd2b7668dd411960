/* The graph that links groups to their members.
 *
 * Groups may share members, so the number of paths to a nested group can grow exponentially with
 * its depth. Every walk therefore remembers the groups that it has been through.
 */
#pragma once

#include "base/limits.h"
#include "base/memory.h"
#include "base/table.h"
#include "kinds/baseline.h"

/* A leaf is a member that is not a group. This holds what a group read needs to know about one. */
struct sdei_leaf {
    const struct sdei_event *event;
    struct sdei_sample sample;
    bool is_instant;
    bool is_former; /* the sample is from when it left the group */
    uint64_t registered_at;
    struct sdei_baseline at_joining;
};

/* What one retained thread had counted on a member when the member joined the group. It is written
 * under the registry lock, and group reads use it with no lock. */
struct sdei_thread_baseline {
    struct sdei_thread_baseline *next;
    const struct sdei_thread *thread;
    struct sdei_baseline at_joining;
    /* Only a frozen link uses these two. Thread records are recycled, so `serial` says which thread
     * had the record at the freezing. */
    uint64_t serial;
    struct sdei_sample at_freezing;
};

/* What a member stood at when it last left a group that was being read, for cursors that keep
 * removed members. It is written under the registry lock, while the link is still active. */
struct sdei_departure {
    _Atomic uint64_t time; /* by sdei_clock; 0 if there has been none */
    struct sdei_baseline total;
    _Atomic uint64_t level, total_at_reset;
    _Atomic bool is_instant, is_32_bits;
    _Atomic bool is_with_group; /* the group was removed, and has not been revived */
};

/* One member's link to one group. It is on the group's list through `next`, and on the member's
 * through `next_of_member`. It is written under the registry lock. It stays on both lists for ever,
 * and only becomes inactive when the member leaves, so group reads need no lock. */
struct sdei_membership {
    struct sdei_membership *next;
    struct sdei_membership *next_of_member; /* read only under the registry lock */
    struct sdei_event *group, *member;
    struct sdei_source *source; /* the group's */
    _Atomic bool is_active;     /* setting it publishes `at_joining` and `by_thread` */
    struct sdei_baseline at_joining;
    _Atomic(struct sdei_thread_baseline *) by_thread;
    _Atomic(struct sdei_member_block *) shown; /* any thread sets it: see group_show.c */
    _Atomic(struct sdei_metric *) remains; /* what `shown` points to while the link is inactive */
    struct sdei_departure departure;
    /* These describe the first time that the member joined while the group was being read. Setting
     * `time` publishes the rest, which is then constant. */
    struct sdei_first_joining {
        _Atomic uint64_t time; /* by sdei_clock; 0 if there has been none */
        uint64_t registered_at, total_at_registration;
        struct sdei_baseline total;
    } first_joining;
};

/* Written under the registry lock. With no lock, a group read uses only the atomic fields,
 * `is_copy` and, from inside the guard, `frozen`. */
struct sdei_group {
    struct sdei_source source;
    _Atomic(struct sdei_membership *) members;
    _Atomic uint32_t operation;
    _Atomic size_t member_count; /* of active links; it changes after the link does */
    _Atomic bool is_shared;      /* it has been a member of several groups */
    bool is_copy;                /* it is a frozen copy, whose links are struct sdei_frozen_link */
    uint32_t height;             /* levels of groups from here down; only a revival lowers it */

    /* The latest upward search to visit this group, and the height that it tried for the group. */
    uint32_t height_tried;
    uint64_t search;
    uint64_t joining; /* the latest addition of a member to visit this group */
    /* The latest freezing to visit this group, and the copy of the group that it made. */
    uint64_t freezing;
    struct sdei_group *copy;

    /* If the group has readers when it is removed, `frozen` is a copy of it as it last was: see
     * group_freeze.c. The copies of its nested groups follow on a list through `source.next`. */
    struct sdei_guard guard; /* open while readers should use `frozen` */
    struct sdei_group *frozen;
};

struct sdei_frozen_link {
    struct sdei_membership link;
    struct sdei_group *nested; /* or NULL for a leaf */
    struct sdei_leaf leaf;
    bool counts_by_thread;
};

/* The details of a group's definition are its operation, as a uint32_t. */
extern const struct sdei_kind sdei_group_kind;

/* The event's present source if that is a group or starts with one, as a family does; or NULL. */
static inline struct sdei_group *
sdei_as_group(const struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind->form == SDEI_FORM_GROUP ? (struct sdei_group *)source : NULL;
}

static inline struct sdei_membership *
sdei_active_from(struct sdei_membership *link)
{
    while (link && !atomic_load(&link->is_active))
        link = link->next;
    return link;
}

#define FOR_EACH_MEMBER(link, group)                                                               \
    for (struct sdei_membership * (link) = sdei_active_from(atomic_load(&(group)->members));       \
         (link); (link) = sdei_active_from((link)->next))

/* This one has the inactive links too. */
#define FOR_EACH_LINK(link, group) SDEI_FOR_EACH(struct sdei_membership, link, &(group)->members)

/* Steps through the links to the live members that an event has made itself, as a family does.
 * Start with a `previous` of NULL. */
static inline const struct sdei_membership *
sdei_next_owned(const struct sdei_event *event, const struct sdei_membership *previous)
{
    const struct sdei_group *group = sdei_as_group(event);
    const struct sdei_membership *link = previous ? previous->next
                                         : group && group->source.kind->owns_members
                                             ? atomic_load(&group->members)
                                             : NULL;

    while (link &&
           !(sdei_event_is_live(link->member) && atomic_load(&link->member->owner) == link->source))
        link = link->next;
    return link;
}

#define FOR_EACH_OWNED(link, event)                                                                \
    for (const struct sdei_membership *(link) = NULL; ((link) = sdei_next_owned(event, link));)

static inline struct sdei_thread_baseline *
sdei_find_thread_baseline(const struct sdei_membership *link, const struct sdei_thread *thread)
{
    struct sdei_thread_baseline *baseline = atomic_load(&link->by_thread);

    while (baseline && baseline->thread != thread)
        baseline = baseline->next;
    return baseline;
}

/* Fills in a leaf from a link that is not frozen. It has the counts of `thread`, or of the whole
 * process if `thread` is NULL. Returns false if the member has no such value. */
static inline bool
sdei_sample_leaf(const struct sdei_membership *link, enum sdei_sampling sampling,
                 const struct sdei_thread *thread, struct sdei_leaf *leaf)
{
    static const struct sdei_baseline beginning;
    const struct sdei_thread_baseline *baseline =
        thread ? sdei_find_thread_baseline(link, thread) : NULL;

    leaf->event = link->member;
    leaf->is_former = false;
    leaf->is_instant = sdei_event_is_instant(link->member);
    leaf->registered_at = atomic_load(&link->member->registered_at);
    sdei_baseline_copy(&leaf->at_joining, !thread    ? &link->at_joining
                                          : baseline ? &baseline->at_joining
                                                     : &beginning);
    return thread ? sdei_event_sample_thread(link->member, thread, &leaf->sample)
                  : sdei_event_sample(link->member, sampling, &leaf->sample);
}

/* What a walk down the graph found in one group. */
struct sdei_visit {
    const struct sdei_group *group;
    bool has_value;
    struct sdei_value value;
};

static inline bool
sdei_is_visit_of(const void *visit, const void *group)
{
    return ((const struct sdei_visit *)visit)->group == group;
}

/* Returns what `visit_members` finds in a nested group. The result for a shared group is kept in
 * `visits`, so that one walk visits it only once; if memory is out, the walk is slower but still
 * right. The graph never has a cycle, but a walk can seem to meet one if links change while it
 * runs. The limit on `depth` ends such a walk. */
static inline struct sdei_visit
sdei_group_visit_once(struct sdei_table *visits, const struct sdei_group *group, unsigned depth,
                      struct sdei_visit (*visit_members)(void *, const struct sdei_group *,
                                                         unsigned),
                      void *walk)
{
    if (depth > SDEI_MAX_GROUP_DEPTH)
        return (struct sdei_visit){0};
    if (!SDEI_LOAD(&group->is_shared))
        return visit_members(walk, group, depth);

    uint32_t hash = sdei_hash_word((uintptr_t)group);
    struct sdei_visit *visit = sdei_table_find(visits, hash, sdei_is_visit_of, group);
    struct sdei_visit result = visit ? *visit : visit_members(walk, group, depth);

    if (!visit && sdei_table_reserve(visits) && (visit = sdei_alloc(sizeof *visit))) {
        *visit = (struct sdei_visit){group, result.has_value, result.value};
        sdei_table_insert(visits, hash, visit);
    }
    return result;
}

/* Operations in the kind's row, from group_freeze.c, group_search.c and group_show.c. */
void sdei_group_freeze(struct sdei_event *event, struct sdei_source *source);
void sdei_group_thaw(struct sdei_source *source);
bool sdei_group_is_real(const struct sdei_source *source);
bool sdei_group_counts_by_thread(const struct sdei_source *source);
void sdei_group_show(struct sdei_source *source, struct sdei_metric *metric,
                     enum sdei_showing showing);
void sdei_group_show_members(struct sdei_source *source);
void sdei_group_keep(struct sdei_source *source, bool is_final);
void sdei_group_disown(struct sdei_source *source, struct sdei_metric *metric);

/* Copies what a DELTA member of a SUM group has counted to the link's `remains`. The caller holds
 * the registry lock, and is about to make the link inactive. */
void sdei_group_keep_member(struct sdei_membership *link);

/* Brings the arena up to date with whether the link is active. */
void sdei_group_show_link(struct sdei_membership *link);

/* Asks `is_wanted` about the leaves at every depth, until it is true of one. It takes no lock. */
bool sdei_group_has_leaf(const struct sdei_source *group,
                         bool (*is_wanted)(const struct sdei_event *leaf));

/* These two help to add a member, under the registry lock. The first refuses a cycle, or nesting
 * deeper than SDEI_MAX_GROUP_DEPTH. The second raises the heights of the group and of the groups
 * that contain it, so that each is taller than all its members. */
struct sdei_status sdei_group_check_nesting(const struct sdei_event *group,
                                            const struct sdei_event *member);
void sdei_group_raise_above(const struct sdei_event *group, const struct sdei_event *member);
