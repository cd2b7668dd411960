/* Removing events, and keeping what their readers still need. When a removal returns, no other
 * thread is using the variables or callbacks that it removed. */
#pragma once

#include "registry/library.h"

struct sdei_status sdei_unregister(struct sdei_library *library, const char *name);
void sdei_shut_down(struct sdei_library *library);

/* Removes the events whose variable, callback or comparator lies in the range. */
void sdei_remove_all_within(struct sdei_range range);

/* The last step of a removal, made with no lock held. It waits until no other thread is using the
 * removed event's variable, callback or comparator. Two threads inside a callback that removes
 * itself would wait for each other, so a caller that is inside waits only if `must_wait` is set. */
void sdei_finish_removal(struct sdei_event *event, bool must_wait);

/* The step of a removal that is made under the registry lock, which the caller holds. It marks an
 * event, its modifiers and the members that it owns as removed, even if a fork has left them half
 * changed. */
void sdei_retire_with_modifiers(void *event);

/* Between these two calls, the event keeps its last value if it is removed. */
void sdei_event_add_reader(struct sdei_event *event);
void sdei_event_drop_reader(struct sdei_event *event);
