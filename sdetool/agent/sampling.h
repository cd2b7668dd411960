/* Starts a profile. Processes that do the same work must not all sample the same events, so each
 * gets a seed of its own, which is the same in every run. */
#pragma once

#include <sde.h>

#include "layout/services.h"

/* Returns false if memory is out. */
bool sampling_start(const struct sdei_services *library, struct sde_threshold profile);

/* Varies the seed by how many programs of this command and rank have come before. Only a program
 * with events calls it, so that a script's other commands do not disturb the order. */
void sampling_take_turn(void);
