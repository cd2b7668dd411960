/* Changing which events are in a group. */
#pragma once

#include "kinds/group_graph.h"

/* The caller of all these holds the registry lock. */

/* Does all that can fail in adding a member to a group that is live or about to be. */
struct sdei_status sdei_group_prepare_member(struct sdei_event *group, struct sdei_event *member,
                                             uint32_t operation);
void sdei_group_add_member(struct sdei_event *group, struct sdei_event *member);

void sdei_groups_forget_member(const struct sdei_event *member);

/* Whether any group that holds the event, however indirectly, has a reader. */
bool sdei_groups_are_read(const struct sdei_event *member);
