/* A scan is one pass of a reader over an arena, wherever that is. It trusts nothing that it finds
 * there, and never makes the process wait. */
#pragma once

#include "base/table.h"
#include "base/value.h"
#include "layout/format.h"

/* A metric's value. Unless it is a level, it leaves out what the process inherited at a fork. */
struct sdei_reading {
    struct sdei_value now;
    uint64_t origins; /* the sum of those of its counts, which changes at a reset of one */
    bool has_value;
    bool is_level;     /* it is INSTANT, or a group of such; and so has no changes to add up */
    bool is_inherited; /* it is a level that stands as it did at the fork */
    bool is_stale;     /* even if the process has ended, this may not be its last value */
    bool is_old;       /* it rests on a copy that the process left at some earlier time */
    bool is_unsettled; /* it was caught in a change, and may never have been true */
};

/* Set the fields down to `is_all_inherited`, and zero the rest. */
struct sdei_scan {
    /* Returns the bytes at an address of the process, or NULL if they are not in the arena. They
     * last until the scan ends, and may be a copy that never changes. A damaged list may be
     * endless, so it must give NULL at last. */
    const void *(*read)(struct sdei_scan *scan, uint64_t address, size_t length);
    /* Optional. It may replace the reading of a variable's copy with a better one. `state` is the
     * metric's. */
    void (*improve)(struct sdei_scan *scan, uint64_t metric, uint32_t state,
                    struct sdei_reading *reading);
    /* Optional. It hears of each tally of a sum, with the very number that is added. */
    void (*note_tally)(struct sdei_scan *scan, uint64_t tally, uint64_t value);
    void *user;
    bool is_all_inherited; /* the header has SDEI_HEADER_INHERITED */

    bool is_damaged;
    struct sdei_table members; /* the readings of groups' members, which groups may share */
    struct sdei_bins *merged;  /* all the bins of the metric `merged_of`, for its modifiers */
    uint64_t merged_of;
};

/* Steps along a list to its next block of this type, which must have at least `size` bytes. It
 * moves `*next` past that block, and returns it; or NULL at the end, or if the scan is damaged. */
const void *sdei_scan_next(struct sdei_scan *scan, uint64_t *next, enum sdei_block_type type,
                           size_t size);

/* These two give NULL if the scan is damaged. */
const struct sdei_metric *sdei_scan_metric(struct sdei_scan *scan, uint64_t address);
const void *sdei_scan_read(struct sdei_scan *scan, uint64_t address, size_t length);

struct sdei_reading sdei_scan_value(struct sdei_scan *scan, uint64_t metric);

/* All of a histogram's bins together, or NULL if they were changing. They last until the scan is
 * next used. */
const struct sdei_bins *sdei_scan_bins(struct sdei_scan *scan, uint64_t histogram);

void sdei_scan_end(struct sdei_scan *scan);

static inline bool
sdei_number_is_real(unsigned type)
{
    return type == SDEI_DOUBLE || type == SDEI_FLOAT;
}
