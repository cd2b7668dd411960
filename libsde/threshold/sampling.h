/* Sampling a counter's increments, for sdetool's profiles. A process may sample one counter. */
#pragma once

#include "layout/services.h"

/* See struct sdei_services. */
bool sdei_sampling_begin(const char *name, uint64_t period, uint64_t seed, sdei_sampler *take);

/* Makes this process sample other places than those that were given another salt. */
void sdei_sampling_vary(uint64_t salt);
