/* A metric's attributes: its texts, and what the process has worked out about a collection. */
#pragma once

#include "model/writer.h"
#include "observe/arena.h"

/* `attributes` has their addresses, newest first. This copies the newest text of a type into
 * SDEI_MAX_TEXT + 1 bytes, and returns it or "". */
const char *attributes_newest_text(struct sdei_scan *scan, const struct list *attributes,
                                   enum sdei_block_type type, char *text);

/* Writes the records for labels, aggregations, keys and top counts, about the event at `index`. */
void attributes_write(struct writer *writer, struct sdei_scan *scan, const struct list *attributes,
                      uint64_t index);

/* The elements of a recorder. Returns false if it has no octaves. */
bool attributes_distribution(struct sdei_scan *scan, const struct sdei_metric *metric,
                             struct distribution *distribution);

/* The metric of the region or family that made this one, or 0. */
uint64_t attributes_owner(struct sdei_scan *scan, const struct sdei_metric *metric);
