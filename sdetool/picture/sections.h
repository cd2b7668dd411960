/* The sections of the page, each in a file of its own. Each prints nothing if the run has no data
 * for it, and otherwise stops after the item that passes its share of the page, and says so. They
 * print to a stream in memory. */
#pragma once

#include <stdio.h>

#include "picture/course.h"

/* With the flame graph's 800,000, these leave 300,000 of 5 MB for last items and all the rest. */
enum {
    FINDINGS_BYTES = 200000,
    TOTALS_BYTES = 1300000,
    TIMELINES_BYTES = 1700000,
    HISTOGRAMS_BYTES = 300000,
    TREE_BYTES = 400000,
};

void section_findings(const struct list *findings, FILE *output);
void section_totals(const struct run *run, FILE *output);
void section_timelines(const struct run *run, const struct courses *courses, FILE *output);
void section_histograms(const struct run *run, FILE *output);
void section_tree(const struct run *run, FILE *output);
