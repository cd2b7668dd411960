/* The descriptions, units and labels of events. A text that is replaced is never freed, since tools
 * may still have pointers to it. */
#pragma once

#include "kinds/event.h"

/* These keep a copy of `text`. They need no lock. A family's members get its unit too. */
struct sdei_status sdei_description_set(struct sdei_event *event, const char *text);
struct sdei_status sdei_unit_set(struct sdei_event *event, const char *text);

/* Appends a label to the event's list. Of two labels for one value, the later stands. */
struct sdei_status sdei_label_set(struct sdei_event *event, int64_t value, const char *text);
struct sdei_status sdei_aggregation_set(struct sdei_event *event, enum sde_aggregation aggregation);
