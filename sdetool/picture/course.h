/* Events over time and ranks, binned for drawing. Its memory does not grow with samples or ranks.
 */
#pragma once

#include "model/replay.h"

enum {
    COURSE_STEPS = 100,
    MOST_BANDS = 32, /* a band is some neighbouring ranks */
    MOST_COURSES = 200,
};

/* Of the ranks that have a value in one step of time. */
struct cell {
    double lowest, highest, sum;
    uint32_t ranks;
};

/* A count is taken as its rate per second, and a level as it is at the end of each step. */
struct course {
    struct cell all[COURSE_STEPS];
    struct cell bands[][COURSE_STEPS];
};

struct courses {
    int64_t from, to; /* from the run's start */
    uint64_t ranks, ranks_per_band;
    size_t bands;
    struct course **by_event; /* by id; NULL for an event that has none */
    size_t event_count;
};

/* Whether the event is of a sort that has a course, if there is room. */
bool course_suits(const struct event *event);

/* Goes through the run again. Modifiers and families' members are the last to get a course. */
struct courses courses_gather(struct run *run, int64_t from, int64_t to);
void courses_free(struct courses *courses);
