/* The file that a recording has for each measured process. docs/recording-format.md is its
 * specification. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FORMAT_MAGIC "SDETRACE"
#define FORMAT_EXTENSION ".sde"
#define LATEST_TIME (INT64_C(1) << 62) /* so that the sum of two cannot wrap */

enum {
    FORMAT_VERSION = 1,
    JSON_FORMAT = 1, /* the version of what --json prints */
    FORMAT_MAGIC_SIZE = 8,
    FORMAT_HEADER_SIZE = 12,
    RECORD_HEADER_SIZE = 4,
    MAX_RECORD_SIZE = 160 * 1024, /* room for the longest name, unit and description */
    MAX_RANK = (1 << 24) - 1,
    SET_TOP_COUNTS = 5,
    MAX_STACK_DEPTH = 128,
    MAX_PLACES = 1024, /* in one stack, with its inlined functions */
    MAX_MODULES = 1024,
};

enum record_type {
    RECORD_PROCESS = 1,
    RECORD_EVENT,
    RECORD_LABEL,
    RECORD_SAMPLE,
    RECORD_SET,
    RECORD_FINALITY,
    RECORD_MARK,
    RECORD_END,
    RECORD_INCOMPLETE = 11, /* no recording has the two before it */
    RECORD_ESTIMATE,
    RECORD_STALE,
    RECORD_DISTRIBUTION,
    RECORD_ATTACH,
    RECORD_DETACH,
    RECORD_RESET,
    RECORD_INHERITED,
    RECORD_AGGREGATION,
    RECORD_KEY,
    RECORD_SPAN,
    RECORD_FAMILY,
    RECORD_PATH,
    RECORD_GAIN,
    RECORD_STEPS,
    RECORD_UNTRACED,
    RECORD_ERRORS,
    RECORD_PROFILE,
    RECORD_PLACE,
    RECORD_STACK,
};

/* Kinds are those of enum sde_kind, and this one. */
enum {
    KIND_HARDWARE = 64,
};

static inline bool
record_has_time(unsigned type)
{
    return type == RECORD_SAMPLE || type == RECORD_MARK || type == RECORD_END ||
           type == RECORD_DISTRIBUTION || type == RECORD_DETACH || type == RECORD_RESET ||
           type == RECORD_STEPS;
}

static inline uint64_t
zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
}

static inline int64_t
unzigzag(uint64_t number)
{
    return (int64_t)(number >> 1 ^ (number & 1 ? UINT64_MAX : 0));
}
