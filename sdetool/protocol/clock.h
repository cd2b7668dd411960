#pragma once

#include <stdint.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)
#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)

/* It wraps, since a file's time can be anything. */
static inline uint64_t
as_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline int64_t
nanoseconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)as_nanoseconds(now);
}

static inline int64_t
monotonic_now(void)
{
    return nanoseconds_on(CLOCK_MONOTONIC);
}

static inline struct timespec
as_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / NANOSECONDS_PER_SECOND,
                             nanoseconds % NANOSECONDS_PER_SECOND};
}

/* The first tick after now. Ticks that were missed are skipped. */
static inline int64_t
next_tick(int64_t epoch, int64_t interval)
{
    int64_t now = monotonic_now();

    return now < epoch ? epoch + interval : epoch + ((now - epoch) / interval + 1) * interval;
}
