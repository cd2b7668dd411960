/* The baselines that one cursor measures from: one for the event itself or, if that is a group, one
 * for each of its members. They are for the counts of either the whole process or one thread.
 *
 * A take has two steps. It first notes each total that it reads as pending, and its commit then
 * makes those totals the baselines. One thread at a time may take, and only that thread writes this
 * struct. Any thread may read values meanwhile, with no lock.
 */
#pragma once

#include "kinds/group_graph.h"

struct sdei_baselines {
    /* The baseline for the event itself, and the total that the next commit will move it to. */
    struct sdei_baseline own, pending;
    struct sdei_thread *thread; /* whose counts are read, and retained; NULL for the process */
    struct sdei_table members;  /* a struct sdei_member for each leaf of a group, keyed by event */
    _Atomic uint64_t commits;   /* a commit adds 1 before it moves the members' baselines */

    /* These two are set before the first read. */
    bool keeps_removed;                  /* see SDE_KEEP_REMOVED */
    const struct sdei_baselines *shared; /* for members that `members` lacks; or NULL */
    _Atomic bool
        was_live; /* at the last take, the event itself was; kept only with `keeps_removed` */

    /* The values of sdei_clock and sdei_catalog_count() when the last committed take began. They
     * tell whether a member that has no baseline was registered, or first named, after that
     * take. */
    _Atomic uint64_t taken_at;
    _Atomic uint32_t names_at_take;

    /* Only the thread that takes uses the remaining fields. */
    uint32_t pending_names;
    uint64_t pending_time;
    uint64_t takes;
    struct sdei_member *first_member;
    bool is_taking, is_short_of_memory, met_instant; /* these describe the latest take */
};

/* Returns the value of one member of a group. The caller must load `commits` from `from->commits`
 * before it samples the member. */
struct sdei_value sdei_baselines_read_member(const struct sdei_baselines *from,
                                             const struct sdei_leaf *leaf, uint64_t commits);

/* For baselines that are to be `shared`. Returns false if memory is out. */
bool sdei_baselines_add_member(struct sdei_baselines *from, const struct sdei_event *event,
                               const struct sdei_baseline *baseline);

void sdei_baselines_begin_take(struct sdei_baselines *from);
struct sdei_value sdei_baselines_take_member(struct sdei_baselines *from,
                                             const struct sdei_leaf *leaf);
void sdei_baselines_commit(struct sdei_baselines *from);

/* Forgets the members, and leaves the struct ready to use again. */
void sdei_baselines_clear(struct sdei_baselines *from);

/* From group_read.c: reads or takes each member, and combines their values. Returns false if `from`
 * is for one thread and some member does not count by thread, or keeps a callback that has left.
 * Even then, a take has noted the other members' totals as pending. Signal-safe if sampling the
 * members is. */
bool sdei_group_read(struct sdei_group *group, struct sdei_baselines *from,
                     enum sdei_sampling sampling, bool is_take, struct sdei_value *value);
