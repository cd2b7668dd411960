/* How groups and their members are linked. Only the group*.c files include this.
 *
 * Groups may share members, so a walk that met a group once for each path to it could take for
 * ever. Every walk remembers the groups that it has been through.
 */
#pragma once

#include "kinds/group.h"

/* What one retained thread had counted on a member. Written under the registry lock. */
struct sdei_thread_note {
    struct sdei_thread_note *next;
    const struct sdei_thread *thread;
    struct sdei_zero at_joining;
    uint64_t serial; /* these two are for a frozen link */
    struct sdei_sample at_freezing;
};

/* One member's link to one group. It stays in both lists for ever, so folds need no lock. */
struct sdei_membership {
    struct sdei_membership *next;
    struct sdei_membership *next_of_member; /* guarded by the registry lock */
    struct sdei_event *group, *member;
    _Atomic bool is_active; /* publishes `at_joining` and the notes */
    struct sdei_zero at_joining;
    _Atomic(struct sdei_thread_note *) notes;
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
    struct sdei_gate gate; /* open while `frozen` stands for the group */
    struct sdei_group *frozen;
};

struct sdei_frozen_link {
    struct sdei_membership link;
    struct sdei_group *nested; /* or NULL for a leaf */
    struct sdei_leaf leaf;
    bool counts_by_thread;
};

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

static inline struct sdei_thread_note *
sdei_find_note(const struct sdei_membership *link, const struct sdei_thread *thread)
{
    struct sdei_thread_note *note = atomic_load(&link->notes);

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
    static const struct sdei_zero beginning;
    const struct sdei_thread_note *note = thread ? sdei_find_note(link, thread) : NULL;

    leaf->event = link->member;
    leaf->is_instant = sdei_event_is_instant(link->member);
    leaf->registered_at = atomic_load(&link->member->registered_at);
    sdei_zero_copy(&leaf->at_joining, !thread ? &link->at_joining
                                      : note  ? &note->at_joining
                                              : &beginning);
    return thread ? sdei_event_sample_thread(link->member, thread, &leaf->sample)
                  : sdei_event_sample(link->member, sampling, &leaf->sample);
}

/* Operations of the kind, from group_freeze.c and group_fold.c. */
void sdei_group_freeze(struct sdei_event *event, struct sdei_source *source);
void sdei_group_thaw(struct sdei_event *event, struct sdei_source *source);
bool sdei_group_is_real(const struct sdei_source *source);
