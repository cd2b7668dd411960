/* An event's heat map of ranks by time. */
#pragma once

#include <stdio.h>

#include "picture/course.h"

/* Both print parts of a chart's grid: the map with its labels for ranks, and its key. */
void heat_print_map(const struct event *event, const struct courses *courses, FILE *output);
void heat_print_key(const struct event *event, const struct courses *courses, FILE *output);
