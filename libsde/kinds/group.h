/* Groups. A group has no value of its own: each reader folds the members by its own zeros. */
#pragma once

#include "kinds/zero.h"

/* The details of a group's definition are its operation, as a uint32_t. */
extern const struct sdei_kind sdei_group_kind;

/* A member that is not a group, as a fold meets it. */
struct sdei_leaf {
    const struct sdei_event *event;
    struct sdei_sample sample;
    bool is_instant;
    uint64_t registered_at;
    struct sdei_zero at_joining;
};

typedef struct sdei_value sdei_leaf_reader(void *reader, const struct sdei_leaf *leaf);

/* Combines the values that `read` gives for the leaves. With none it is 0. A removed group folds
 * the leaves as they last were. Signal-safe, if the members are. */
struct sdei_value sdei_group_fold(struct sdei_source *group, enum sdei_sampling sampling,
                                  sdei_leaf_reader *read, void *reader);

/* The caller of the rest holds the registry lock. */

/* Does all that can fail in adding a member to a group that is live or about to be. */
struct sdei_status sdei_group_prepare_member(struct sdei_event *group, struct sdei_event *member,
                                             uint32_t operation);
void sdei_group_add_member(struct sdei_event *group, struct sdei_event *member);

void sdei_groups_forget_member(const struct sdei_event *member);

/* Whether any group that holds the event, however indirectly, has a reader. */
bool sdei_groups_are_read(const struct sdei_event *member);
