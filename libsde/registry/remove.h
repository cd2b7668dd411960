/* Removing events, and keeping what their readers still need. When a removal returns, no other
 * thread is using the variables or callbacks that it removed. */
#pragma once

#include "registry/library.h"

struct sdei_status sdei_unregister(struct sdei_library *library, const char *name);
void sdei_shut_down(struct sdei_library *library);

/* Removes the events whose variable, callback or comparator lies in the range. */
void sdei_remove_all_within(struct sdei_range range);

/* Returns once no other thread is using what a removed event had of the user's. Two threads in a
 * callback that removes itself would wait for each other, so a thread that is inside waits only
 * if it `must_wait`. */
void sdei_finish_removal(struct sdei_event *event, bool must_wait);

/* Removes an event and its modifiers, whatever state a fork has left them in. The caller holds the
 * registry lock. */
void sdei_retire_with_modifiers(void *event);

/* Between these two calls, the event keeps its last value if it is removed. */
void sdei_event_add_reader(struct sdei_event *event);
void sdei_event_drop_reader(struct sdei_event *event);
