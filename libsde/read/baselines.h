/* The baselines that one cursor measures from, in the counts of the whole process or of one thread:
 * one for the event itself, or if that is a group, one for each of its members.
 *
 * A take has two steps. It first notes each total that it reads as pending, and its commit then
 * makes those the baselines. One thread at a time may take. Any thread may read meanwhile.
 */
#pragma once

#include "kinds/group_graph.h"

struct sdei_baselines {
    struct sdei_baseline own, pending;
    struct sdei_thread *thread; /* retained; NULL for the process */
    struct sdei_table members;  /* by event */
    _Atomic uint64_t commits;   /* counted before each moves the members' baselines */

    /* sdei_clock, and the number of event names, as the last committed take began. */
    _Atomic uint64_t taken_at;
    _Atomic uint32_t names_at_take;

    /* The rest belongs to the thread that takes. */
    uint32_t pending_names;
    uint64_t pending_time;
    uint64_t takes;
    struct sdei_member *first_member;
    bool is_taking, is_short_of_memory, met_instant; /* these are about the latest take */
};

/* The value of one member of a group. `commits` was loaded before the member was sampled. */
struct sdei_value sdei_baselines_read_member(const struct sdei_baselines *from,
                                             const struct sdei_leaf *leaf, uint64_t commits);

void sdei_baselines_begin_take(struct sdei_baselines *from);
struct sdei_value sdei_baselines_take_member(struct sdei_baselines *from,
                                             const struct sdei_leaf *leaf);
void sdei_baselines_commit(struct sdei_baselines *from);

/* Forgets the members, and leaves the struct ready to use again. */
void sdei_baselines_clear(struct sdei_baselines *from);

/* From group_read.c: reads or takes each member, and combines their values. Returns false if `from`
 * is for one thread and some member does not count by thread; it has then still taken the others.
 * Signal-safe, if the members are. */
bool sdei_group_read(struct sdei_group *group, struct sdei_baselines *from,
                     enum sdei_sampling sampling, bool is_take, struct sdei_value *value);
