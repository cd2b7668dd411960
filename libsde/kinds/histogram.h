/* Histograms: log-linear buckets, a set of them per thread. Their figures are modifier events. */
#pragma once

#include "kinds/event.h"

extern const struct sdei_kind sdei_histogram_kind;

/* Lock-free and signal-safe. Returns a result code, having logged any failure. */
int sdei_histogram_record(struct sdei_event *event, int64_t value);
