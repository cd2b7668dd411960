#include "export/precision.h"

#include <math.h>
#include <stdlib.h>

#include "model/replay.h"
#include "util/memory.h"

enum {
    MOST_DECIMALS = 300,
    USEFUL_DECIMALS = 16, /* with this many fewer than the most that fit, a value keeps 3 digits */
};

/* How many samples of an event have room for at most each number of decimals. */
struct room {
    uint32_t samples[MOST_DECIMALS + 1];
};

/* A rank's value may be the sum of its processes'. */
static void
count_sample(void *user, const struct process_event *process_event, struct sde_value before,
             int64_t time)
{
    const struct rank_event *rank_event = process_event->rank_event;
    struct room **room = (struct room **)user + rank_event->event->id;
    long double size =
        fabsl(value_exactly(process_event->value)) * (long double)rank_event->process_events.count;

    (void)before, (void)time;
    if (!rank_event->event->was_real || !(size > 0 && size < LARGEST_VALUE))
        return;
    if (!*room)
        *room = new_zeroed(1, sizeof **room);
    (*room)->samples[(size_t)fminl(log10l(LARGEST_VALUE / size), MOST_DECIMALS)]++;
}

/* The number that suits the most samples; or of several, the highest. */
static int
best_decimals(const struct room *room)
{
    uint64_t most = 0;
    int best = 0;

    for (int decimals = 0; room && decimals <= MOST_DECIMALS; decimals++) {
        uint64_t suited = 0;

        for (int i = decimals; i < decimals + USEFUL_DECIMALS && i <= MOST_DECIMALS; i++)
            suited += room->samples[i];
        if (suited >= most) {
            most = suited;
            best = decimals;
        }
    }
    return best;
}

int *
precisions_choose(struct run *run)
{
    struct room **rooms = new_zeroed(run->events.count, sizeof(struct room *));
    int *decimals = new_zeroed(run->events.count, sizeof *decimals);
    bool has_reals = false;

    FOR_EACH(const struct event, event, &run->events)
        has_reals |= event->was_real;
    if (has_reals)
        replay_again(run, &(struct visitor){.value = count_sample, .user = rooms});
    for (size_t id = 0; id < run->events.count; id++) {
        decimals[id] = best_decimals(rooms[id]);
        free(rooms[id]);
    }
    free(rooms);
    return decimals;
}
