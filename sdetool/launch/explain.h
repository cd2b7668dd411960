/* Telling the user why events that were asked for are not in a run. */
#pragma once

#include "launch/session.h"

/* Warns of each of the first `count` patterns that matched nothing. Returns whether any of those
 * asked for software-defined events. */
bool explain_unmatched(const struct run *run, const struct list *patterns, size_t count);

/* After the command's end: the same, and why there were no events at all, or a crash. */
void explain_absences(const struct session *session, size_t count);

/* Warns of the region entries that are missing from the tree, or from the slices. */
void explain_untraced(const struct run *run, bool wants_paths, bool wants_slices);

/* Returns true, having said why, unless the event is a created counter. The verb is what was to be
 * done with it. */
bool explain_uncountable(const struct run *run, const char *name, const char *verb);
