/* One reader's zeros for the members of a group. Its rules are those of gauge.h. */
#pragma once

#include "kinds/group.h"

struct sdei_member_zeros {
    _Atomic(struct sdei_zero_table *) table;
    _Atomic uint64_t since;     /* sdei_clock at the last commit's hold */
    _Atomic uint32_t ids_since; /* and the number of events then */
    uint64_t held_since;
    uint32_t held_ids;
    uint64_t round;                                   /* of holding */
    _Atomic uint64_t commits;                         /* counted as each begins */
    bool is_holding, is_short_of_memory, met_instant; /* in this round */
};

/* `how` gives the sampling and the thread. The result is that of sdei_group_fold(). */
bool sdei_member_zeros_read(struct sdei_member_zeros *zeros, struct sdei_source *group,
                            struct sdei_fold how, struct sdei_value *value);

/* Starts a round. A group's members are then held by sdei_member_zeros_hold(). */
void sdei_member_zeros_begin(struct sdei_member_zeros *zeros);
bool sdei_member_zeros_hold(struct sdei_member_zeros *zeros, struct sdei_source *group,
                            struct sdei_fold how, struct sdei_value *value);
void sdei_member_zeros_commit(struct sdei_member_zeros *zeros);

/* Leaves the struct ready to use again. */
void sdei_member_zeros_clear(struct sdei_member_zeros *zeros);
