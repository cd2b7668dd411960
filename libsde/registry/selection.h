/* The events that sdetool has selected and cannot read from outside. These are the functions of
 * struct sdei_services that leave their values in the arena. Without sdetool nothing is selected.
 */
#pragma once

#include "kinds/event.h"
#include "layout/services.h"

void sdei_selection_begin(const struct sdei_selection *selection);
void sdei_selection_call_callbacks(bool is_final);
void sdei_selection_summarise(bool is_final);
void sdei_selection_recheck_callbacks(void);
void sdei_selection_disown_callbacks(void);

/* Selects a new member if its group is selected. The caller holds no lock. */
void sdei_selection_add_member(const struct sdei_event *group, struct sdei_event *member);

/* False once the event is known not to be selected. Signal-safe. */
bool sdei_selection_may_have(const struct sdei_event *event);
