/* Histograms. Each thread counts values in log-linear buckets of its own. A histogram is read only
 * through its modifiers, such as ":MEAN" and ":P99". */
#pragma once

#include "kinds/event.h"

extern const struct sdei_kind sdei_histogram_kind;

/* Lock-free and signal-safe. Returns a result code, having logged any failure. */
int sdei_histogram_record(struct sdei_event *event, int64_t value);

/* Stores up to `capacity` of the buckets that are not empty, and returns their whole number. */
size_t sdei_histogram_buckets(const struct sdei_source *histogram, struct sde_bucket *buckets,
                              size_t capacity);
