/* How groups and their members are linked.
 *
 * Groups may share members, so a walk that met a group once for each path to it could take for
 * ever. Every walk remembers the groups that it has been through.
 */
#pragma once

#include "base/limits.h"
#include "base/memory.h"
#include "base/table.h"
#include "kinds/baseline.h"

/* A member that is not a group, as a fold meets it. */
struct sdei_leaf {
    const struct sdei_event *event;
    struct sdei_sample sample;
    bool is_instant;
    uint64_t registered_at;
    struct sdei_baseline at_joining;
};

/* What one retained thread had counted on a member. Written under the registry lock. */
struct sdei_thread_baseline {
    struct sdei_thread_baseline *next;
    const struct sdei_thread *thread;
    struct sdei_baseline at_joining;
    uint64_t serial; /* these two are for a frozen link */
    struct sdei_sample at_freezing;
};

/* One member's link to one group. It stays in both lists for ever, so folds need no lock. */
struct sdei_membership {
    struct sdei_membership *next;
    struct sdei_membership *next_of_member; /* guarded by the registry lock */
    struct sdei_event *group, *member;
    _Atomic bool is_active; /* publishes `at_joining` and the by_thread */
    struct sdei_baseline at_joining;
    _Atomic(struct sdei_thread_baseline *) by_thread;
};

/* Written under the registry lock. */
struct sdei_group {
    struct sdei_source source;
    _Atomic(struct sdei_membership *) members;
    _Atomic uint32_t operation;
    _Atomic bool is_shared; /* it has been a member of several groups */
    bool is_copy;           /* it is part of a frozen graph, whose links are frozen links */
    uint32_t height;        /* levels of groups, this one included; it never shrinks in one life */

    /* The last search that came by, and the height that it tried here. */
    uint32_t height_tried;
    uint64_t search;
    uint64_t joining; /* the last that came by */
    /* The last freezing that came by, and the copy that it made. */
    uint64_t freezing;
    struct sdei_group *copy;

    /* A removed group that has readers leaves them a copy of its graph as it last was. The copies
     * are listed through `source.next`, this group's first. */
    struct sdei_guard guard; /* open while `frozen` stands for the group */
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

/* The event's present source if that is a group, or NULL. */
static inline struct sdei_group *
sdei_as_group(const struct sdei_event *event)
{
    return (struct sdei_group *)sdei_event_source_if(event, &sdei_group_kind);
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

static inline struct sdei_thread_baseline *
sdei_find_thread_baseline(const struct sdei_membership *link, const struct sdei_thread *thread)
{
    struct sdei_thread_baseline *note = atomic_load(&link->by_thread);

    while (note && note->thread != thread)
        note = note->next;
    return note;
}

/* Fills in a leaf from a live link, for one thread or, with NULL, for the process. Returns false if
 * the member has no such value. */
static inline bool
sdei_sample_leaf(const struct sdei_membership *link, enum sdei_sampling sampling,
                 const struct sdei_thread *thread, struct sdei_leaf *leaf)
{
    static const struct sdei_baseline beginning;
    const struct sdei_thread_baseline *note =
        thread ? sdei_find_thread_baseline(link, thread) : NULL;

    leaf->event = link->member;
    leaf->is_instant = sdei_event_is_instant(link->member);
    leaf->registered_at = atomic_load(&link->member->registered_at);
    sdei_baseline_copy(&leaf->at_joining, !thread ? &link->at_joining
                                          : note  ? &note->at_joining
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

/* Returns what `visit_members` finds in a nested group, unless `visits` has that from earlier in
 * the same walk. Without memory to remember a visit, the result is still right. `depth` ends a
 * cycle that is only apparent, when links change under a slow walk. */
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

/* Operations in the kind's row, from group_freeze.c and group_search.c. */
void sdei_group_freeze(struct sdei_event *event, struct sdei_source *source);
void sdei_group_thaw(struct sdei_source *source);
bool sdei_group_is_real(const struct sdei_source *source);
bool sdei_group_counts_by_thread(const struct sdei_source *source);

/* For adding a member, under the registry lock. The first refuses a cycle, or nesting past the
 * limit. The second raises the heights of the group and of those that hold it. */
struct sdei_status sdei_group_check_nesting(const struct sdei_event *group,
                                            const struct sdei_event *member);
void sdei_group_raise_above(const struct sdei_event *group, const struct sdei_event *member);
