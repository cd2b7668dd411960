/* The JSON that list, stat and report share. */
#pragma once

#include <jansson.h>

#include "model/threads.h"

/* An event's name, kind, description, type, mode and unit. */
json_t *json_of_event(const struct event *event);

/* Adds its value, and what goes with that. */
void json_add_total(json_t *object, const struct event *event, struct total total);

void json_add_threads(json_t *object, const struct threads *threads);

/* Prints the value on a line, and frees it. */
void json_print(json_t *value, FILE *output);

/* {"format": 1, "events": [...]}, printed an event at a time: a tree of them all would take far
 * more memory than the run. */
struct json_page {
    FILE *output;
    bool is_on_one_line;
    size_t events;
};

/* These free what they are given. `time` may be NULL. More members of the object may be printed
 * between the last two. */
void json_page_begin(struct json_page *page, FILE *output, bool on_one_line);
void json_page_add(struct json_page *page, json_t *event);
void json_page_end_events(const struct json_page *page);
void json_page_end(const struct json_page *page, json_t *time);
