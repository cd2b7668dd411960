/* Slices reach a recording in batches, a little after they happened. So whatever the replay gives
 * waits in a heap, until nothing earlier can come. */
#include "export/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/replay.h"
#include "model/total.h"
#include "util/fail.h"
#include "util/memory.h"

enum item_type {
    VALUE,
    MARK,
    STEP,
};

struct item {
    int64_t time;
    uint64_t sequence; /* keeps items of one time in their order */
    enum item_type type;
    union {
        struct {
            const struct rank_event *rank_event;
            struct sde_value value; /* for a mark, its crossings */
        };
        struct step step;
    };
};

/* The steps that began a lane's open slices. */
struct open_slices {
    struct step *steps;
    size_t count, capacity;
};

struct timeline {
    const struct exporter *exporter;
    struct trace *trace;
    struct item *heap; /* the earliest on top */
    size_t count, capacity;
    uint64_t sequence;
    struct open_slices *open; /* by lane */
};

static void
take_step(const struct timeline *timeline, struct step step, int64_t time)
{
    struct open_slices *open = &timeline->open[step.lane->id];

    while (open->count && open->steps[open->count - 1].depth >= step.depth) {
        const struct step *begun = &open->steps[--open->count];

        timeline->exporter->leave(timeline->trace, step.lane, begun->region,
                                  step.kind == SDEI_STEP_END && begun->depth == step.depth, time);
    }
    if (step.kind != SDEI_STEP_BEGIN)
        return;
    if (open->count == open->capacity)
        open->steps =
            must(reallocarray(open->steps, open->capacity = 2 * open->count + 4, sizeof step));
    open->steps[open->count++] = step;
    timeline->exporter->enter(timeline->trace, step.lane, step.region, time);
}

static void
deliver(const struct timeline *timeline, const struct item *item)
{
    if (item->type == STEP)
        take_step(timeline, item->step, item->time);
    else if (item->type == VALUE)
        timeline->exporter->value(timeline->trace, item->rank_event, item->value, item->time);
    else
        timeline->exporter->mark(timeline->trace, item->rank_event, (uint64_t)item->value.integer,
                                 item->time);
}

static bool
is_before(const struct item *left, const struct item *right)
{
    return left->time != right->time ? left->time < right->time : left->sequence < right->sequence;
}

static void
hold(struct timeline *timeline, struct item item)
{
    size_t place = timeline->count++;

    if (place == timeline->capacity)
        timeline->heap =
            must(reallocarray(timeline->heap, timeline->capacity = 2 * place + 64, sizeof item));
    for (; place && is_before(&item, &timeline->heap[(place - 1) / 2]); place = (place - 1) / 2)
        timeline->heap[place] = timeline->heap[(place - 1) / 2];
    timeline->heap[place] = item;
}

static void
deliver_before(struct timeline *timeline, int64_t time)
{
    struct item *heap = timeline->heap;

    while (timeline->count && heap[0].time < time) {
        const struct item *last = &heap[--timeline->count];
        size_t place = 0;

        deliver(timeline, &heap[0]);
        for (size_t child; (child = 2 * place + 1) < timeline->count; place = child) {
            child += child + 1 < timeline->count && is_before(&heap[child + 1], &heap[child]);
            if (!is_before(&heap[child], last))
                break;
            heap[place] = heap[child];
        }
        heap[place] = *last;
    }
}

static void
pass(struct timeline *timeline, struct item item)
{
    const struct run *run = timeline->trace->run;

    if (!run->lanes.count) {
        deliver(timeline, &item);
        return;
    }
    item.sequence = timeline->sequence++;
    hold(timeline, item);
    deliver_before(timeline, item.time - run->lateness);
}

/* A rank's value is that of its processes together. Integers that add up are kept up to date by
 * their changes, as a rank may have thousands of processes. */
static struct total
total_after(const struct process_event *changed, struct sde_value before)
{
    struct rank_event *rank_event = changed->rank_event;
    const struct event *event = rank_event->event;

    if (rank_event->process_events.count == 1)
        return (struct total){.value = changed->value};
    if (changed->is_inherited)
        return (struct total){0};
    if (event->merge != SDEI_MERGE_SUM || event->was_real || event_is_state(event))
        return total_of_rank_event(rank_event);
    rank_event->latest_sum += (__int128_t)changed->value.integer - before.integer;

    struct sde_value value = value_of_sum(rank_event->latest_sum);

    return (struct total){value, .is_too_large = value.type == SDE_TYPE_NONE};
}

static void
pass_value(void *user, const struct process_event *process_event, struct sde_value before,
           int64_t time)
{
    struct timeline *timeline = user;
    struct rank_event *rank_event = process_event->rank_event;

    if (!timeline->trace->texts[rank_event->event->id])
        return;

    struct total total = total_after(process_event, before);

    if (total.is_too_large && !rank_event->was_too_large)
        warning("warning: the values of %s on rank %" PRIu32
                " that are too large for 64 bits are left out",
                rank_event->event->name, rank_event->rank);
    rank_event->was_too_large |= total.is_too_large;
    if (total.value.type != SDE_TYPE_NONE)
        pass(timeline,
             (struct item){time, .type = VALUE, .rank_event = rank_event, .value = total.value});
}

static void
pass_mark(void *user, const struct process_event *process_event, uint64_t crossings, int64_t time)
{
    struct timeline *timeline = user;

    if (timeline->trace->texts[process_event->rank_event->event->id])
        pass(timeline, (struct item){time, .type = MARK, .rank_event = process_event->rank_event,
                                     .value = value_of_integer((int64_t)crossings)});
}

static void
pass_step(void *timeline, struct step step, int64_t time)
{
    pass(timeline, (struct item){time, .type = STEP, .step = step});
}

/* What is open at the end of its process is unfinished. */
void
timeline_play(const struct exporter *exporter, struct trace *trace)
{
    struct run *run = trace->run;
    struct timeline timeline = {exporter, trace,
                                .open = new_zeroed(run->lanes.count, sizeof *timeline.open)};

    FOR_EACH(const struct lane, lane, &run->lanes)
        hold(&timeline, (struct item){lane->process->time - run->start, UINT64_MAX - lane->id, STEP,
                                      .step = {lane, SDEI_STEP_DROP, 0, NULL}});
    replay_merged(
        run, &(struct visitor){
                 .value = pass_value, .mark = pass_mark, .step = pass_step, .user = &timeline});
    deliver_before(&timeline, INT64_MAX);
    FOR_EACH(const struct lane, lane, &run->lanes)
        free(timeline.open[lane->id].steps);
    free(timeline.open);
    free(timeline.heap);
}
