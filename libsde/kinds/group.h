/* Changing which events are in a group. */
#pragma once

#include "kinds/group_graph.h"

/* How many readers will read a new group as soon as it has its first member. Any thread adds and
 * subtracts, with no lock. */
extern _Atomic uint32_t sdei_awaiting_groups;

/* The caller of every function here holds the registry lock. */

/* Adding a member has two steps. The first makes every check and allocation, so that the second
 * cannot fail. The group may be live, or may be registered between the two, as this kind. */
struct sdei_status sdei_group_prepare_member(struct sdei_event *group, const struct sdei_kind *kind,
                                             struct sdei_event *member, uint32_t operation);
struct sdei_membership *sdei_group_add_member(struct sdei_event *group, struct sdei_event *member);

/* The group is live. */
bool sdei_group_has_member(const struct sdei_event *group, const struct sdei_event *member);

/* The event is about to be removed. Notes where it stands in the groups that contain it, and where
 * its own members do. */
void sdei_groups_note_departures(const struct sdei_event *event);

/* Takes the event out of every group that contains it. */
void sdei_groups_forget_member(const struct sdei_event *member);

/* Whether any group that contains the event, directly or through other groups, has a reader. */
bool sdei_groups_are_read(const struct sdei_event *member);

bool sdei_group_open(struct sdei_source *source, const void *details, bool is_revival);
void sdei_group_close(struct sdei_source *source);

/* The fields that every kind of group has in its struct sdei_kind. */
#define SDEI_GROUP_ROW                                                                             \
    .is_plain_number = true, .form = SDEI_FORM_GROUP, .changes_unseen = true,                      \
    .freeze = sdei_group_freeze, .close = sdei_group_close, .release = sdei_group_thaw,            \
    .show_members = sdei_group_show_members, .keep = sdei_group_keep, .disown = sdei_group_disown, \
    .is_real = sdei_group_is_real, .counts_by_thread = sdei_group_counts_by_thread
