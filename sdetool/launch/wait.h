/* Waiting until a deadline, on the monotonic clock. */
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "protocol/clock.h"

#define NO_DEADLINE INT64_MAX

/* What else should end a wait: a descriptor that has input, or a time. */
struct interruption {
    struct pollfd input; /* the wait sets its `revents` */
    int64_t time;
};

static inline int64_t
earlier(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

/* Returns whether `descriptor` is ready. One of -1 never is. */
static inline bool
wait_for_either(int descriptor, struct pollfd *other, int64_t deadline)
{
    int64_t now = monotonic_now();
    struct timespec timeout = as_timespec(deadline > now ? deadline - now : 0);
    struct pollfd both[] = {{descriptor, POLLIN, 0}, {other->fd, other->events, 0}};

    ppoll(both, 2, &timeout, NULL);
    other->revents = both[1].revents;
    return both[0].revents;
}

static inline bool
has_interrupted(const struct interruption *interruption)
{
    return interruption->input.revents || monotonic_now() >= interruption->time;
}
