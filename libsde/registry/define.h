/* Registering events. */
#pragma once

#include "registry/library.h"

/* Registers an event with its modifiers, or finds the live one of that name. If the library has
 * shut down, `event` is NULL and the result SDE_OK. */
struct sdei_status sdei_define(struct sdei_library *library, const char *name,
                               const struct sdei_definition *definition, struct sdei_event **event);

/* The steps of sdei_define(), for a caller that has more to do under the registry lock.
 *
 * sdei_define_begin() does all that can fail. It takes the lock, and returns with it held even on
 * failure. On success, `event` is either live already, or ready for sdei_define_commit() to make it
 * live. After a commit, the caller unlocks, and then sdei_define_announce() tells the listeners.
 */
struct sdei_status sdei_define_begin(const struct sdei_full_name *name,
                                     const struct sdei_definition *definition,
                                     struct sdei_event **event);
void sdei_define_commit(struct sdei_library *library, struct sdei_event *event,
                        const struct sdei_definition *definition);
void sdei_define_announce(struct sdei_event *event);
