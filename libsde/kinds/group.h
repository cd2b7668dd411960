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

/* How one reader turns leaves into values. */
struct sdei_fold {
    enum sdei_sampling sampling;
    const struct sdei_thread *thread; /* whose increments to sample, or NULL for everybody's */
    struct sdei_value (*read)(void *reader, const struct sdei_leaf *leaf);
    void *reader;
};

/* Combines the values of the leaves. With none it is 0. A removed group folds the leaves as they
 * last were. Returns false if the fold is for one thread, and some leaf does not count by thread;
 * it has then still read all the others. Signal-safe, if the members are. */
bool sdei_group_fold(struct sdei_source *group, const struct sdei_fold *fold,
                     struct sdei_value *value);

/* Whether every leaf counts by thread. Signal-safe. */
bool sdei_group_counts_by_thread(const struct sdei_source *group);

/* The caller of the rest holds the registry lock. */

/* Does all that can fail in adding a member to a group that is live or about to be. */
struct sdei_status sdei_group_prepare_member(struct sdei_event *group, struct sdei_event *member,
                                             uint32_t operation);
void sdei_group_add_member(struct sdei_event *group, struct sdei_event *member);

void sdei_groups_forget_member(const struct sdei_event *member);

/* Whether any group that holds the event, however indirectly, has a reader. */
bool sdei_groups_are_read(const struct sdei_event *member);
