/* Each event's course over a run, as a row of block characters. */
#pragma once

#include "model/replay.h"

enum {
    SPARKLINE_WIDTH = 24,
};

struct sparkline {
    double values[SPARKLINE_WIDTH];
    uint64_t samples[SPARKLINE_WIDTH];
};

/* Goes through the run again, and draws it between two times from its start. Returns one for each
 * event, by id, which the caller frees. */
struct sparkline *sparklines_draw(struct run *run, int64_t from, int64_t to);

/* A DELTA event shows its rate, and an INSTANT one its level. The caller frees the text. */
char *sparkline_text(const struct sparkline *sparkline, const struct event *event);

/* The same for any heights. A NaN is a blank. */
char *sparkline_of(const double *heights, size_t count);
