/* The JSON that list, stat and report share. */
#pragma once

#include <jansson.h>

#include "model/total.h"

enum {
    JSON_FORMAT = 1,
};

/* An event's name, kind, description, type, mode and unit. */
json_t *json_of_event(const struct event *event);

/* Adds its value, and what goes with that. */
void json_add_total(json_t *object, const struct event *event, struct total total);

/* {"format": 1, "events": EVENTS}. It takes over the array. */
json_t *json_document(json_t *events);

/* Prints the document and a newline, and frees it. */
void json_print(json_t *document, FILE *output, bool on_one_line);
