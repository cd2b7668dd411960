/* A run's totals in Prometheus's text format, with a series for each event and rank. */
#pragma once

#include "model/run.h"

/* It shows the events that the first `patterns` chose. */
void prometheus_print(const struct run *run, uint64_t patterns, FILE *output);
