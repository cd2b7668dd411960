/* What `sdetool stat` prints: the totals, or one interval's values. */
#pragma once

#include "model/total.h"

enum totals_format {
    TOTALS_TABLE,
    TOTALS_JSON,
    TOTALS_CSV,
    TOTALS_PROMETHEUS,
};

struct totals_printer {
    FILE *output;
    enum totals_format format;
    bool has_intervals, has_threads, has_regions;
    uint64_t last_order; /* events that later patterns chose are there only for gates */

    bool has_printed;
    struct snapshot previous; /* at the start of the interval */
};

/* DELTA events are shown as their change in the interval, and histograms by its values alone. */
void totals_print_interval(struct totals_printer *printer, const struct run *run, double seconds);

/* Also frees what the printer holds. */
void totals_print(struct totals_printer *printer, const struct run *run);

/* For a table: whether the event is worth a row, what goes before its name, and the unit of the
 * number in it. */
bool totals_has_row(const struct event *event);
const char *totals_indent(const struct event *event);
const char *totals_unit(const struct event *event);
