#include "picture/course.h"

#include <math.h>
#include <stdlib.h>

#include "show/totals.h"
#include "util/memory.h"

/* One event in the rank that is being read. */
struct track {
    const struct event *event;
    bool is_flow, is_touched;
    struct cell steps[COURSE_STEPS]; /* over the rank's processes; a rate has only a sum */

    /* Of the process that is being read. */
    double level;     /* its last value */
    double changed;   /* when it took that value, in steps; NAN if it has had none */
    size_t next_step; /* the first that has no level yet */
    uint64_t resets;
};

struct reader {
    struct courses *courses;
    double steps_per_nanosecond;
    struct list tracks;
    struct track **by_event;
    const struct process *process;
    double now, before; /* the times of its last two samples, in steps */
};

static void
add_to_cell(struct cell *cell, double value)
{
    if (!isfinite(value))
        return;
    cell->lowest = cell->ranks && cell->lowest < value ? cell->lowest : value;
    cell->highest = cell->ranks && cell->highest > value ? cell->highest : value;
    cell->sum += value;
    cell->ranks++;
}

static double
in_steps(const struct reader *reader, int64_t time)
{
    return (double)(time - reader->courses->from) * reader->steps_per_nanosecond;
}

static size_t
step_at(double time)
{
    return time <= 0 ? 0 : time >= COURSE_STEPS ? COURSE_STEPS : (size_t)time;
}

static void
hold_level(struct track *track, size_t end)
{
    for (; track->next_step < end && track->next_step < COURSE_STEPS; track->next_step++)
        add_to_cell(&track->steps[track->next_step], track->level);
}

/* A gain is shared out over the time between its two samples. If it all went to one step, the
 * picture would show the beat of the sampling, and not the program. */
static void
share_gain(struct track *track, double gain, double start, double end)
{
    if (end <= start && end >= 0 && end <= COURSE_STEPS)
        track->steps[end < COURSE_STEPS ? step_at(end) : COURSE_STEPS - 1].sum += gain;
    for (size_t step = step_at(start); end > start && step < COURSE_STEPS; step++) {
        double left = (double)step, right = left + 1;

        if (left >= end)
            break;
        track->steps[step].sum +=
            gain * ((end < right ? end : right) - (start > left ? start : left)) / (end - start);
    }
}

/* A level is not drawn past the end of its process. A rate is not known while the count is not a
 * number, nor after the last sample of a file that was cut short. */
static void
end_process(struct reader *reader)
{
    double end = in_steps(reader, reader->process->time - reader->process->run->start);

    FOR_EACH(struct track, track, &reader->tracks) {
        if (track->is_touched && !track->is_flow && end >= 0)
            hold_level(track, step_at(end) + 1);
        if (track->is_flow && !isnan(track->changed) && !isfinite(track->level))
            share_gain(track, NAN, track->changed, end);
        if (track->is_flow && !isnan(track->changed) && !reader->process->has_ended &&
            end < COURSE_STEPS - 1)
            share_gain(track, NAN, (double)step_at(end), COURSE_STEPS);
        track->level = track->changed = NAN;
        track->next_step = track->resets = 0;
    }
}

static double
value_of_rank(const struct reader *reader, const struct track *track, const struct cell *cell)
{
    if (track->is_flow)
        return cell->sum * reader->steps_per_nanosecond * 1e9;
    if (!cell->ranks)
        return NAN;
    switch (track->event->merge) {
    case SDEI_MERGE_SUM:
        return cell->sum;
    case SDEI_MERGE_MINIMUM:
        return cell->lowest;
    case SDEI_MERGE_MAXIMUM:
        return cell->highest;
    default:
        return cell->sum / cell->ranks;
    }
}

/* States cannot be merged, so a rank gives both the lowest and the highest of its processes'. */
static void
add_rank_to_cell(const struct reader *reader, const struct track *track, const struct cell *rank,
                 struct cell *cell)
{
    if (!event_is_state(track->event)) {
        add_to_cell(cell, value_of_rank(reader, track, rank));
    } else if (rank->ranks) {
        add_to_cell(cell, rank->lowest);
        add_to_cell(cell, rank->highest);
    }
}

static void
end_rank(struct reader *reader)
{
    uint64_t band = reader->process->rank / reader->courses->ranks_per_band;

    FOR_EACH(struct track, track, &reader->tracks) {
        struct course *course = reader->courses->by_event[track->event->id];

        /* A count that never changed may have no sample, and its rate is 0. */
        if (!track->is_touched && !event_find_rank_event(track->event, reader->process->rank))
            continue;
        for (size_t i = 0; i < COURSE_STEPS; i++) {
            add_rank_to_cell(reader, track, &track->steps[i], &course->all[i]);
            add_rank_to_cell(reader, track, &track->steps[i], &course->bands[band][i]);
            track->steps[i] = (struct cell){0};
        }
        track->is_touched = false;
    }
}

static void
turn_to(struct reader *reader, const struct process *process)
{
    if (reader->process)
        end_process(reader);
    if (reader->process && (!process || process->rank != reader->process->rank))
        end_rank(reader);
    reader->process = process;
    if (process)
        reader->before = reader->now = in_steps(reader, process->start - process->run->start);
}

/* What was counted between the last sample and a reset is not known. */
static double
gain_of(struct track *track, const struct process_event *each, struct sde_value before)
{
    if (each->details && each->details->resets != track->resets) {
        track->resets = each->details->resets;
        return NAN;
    }
    if (each->value.type == SDE_TYPE_INTEGER && before.type == SDE_TYPE_INTEGER)
        return (double)(int64_t)((uint64_t)each->value.integer - (uint64_t)before.integer);
    return each->value.real - before.real;
}

/* An empty sample counts too: it shows that the next gain came after it. */
static void
begin_sample(void *user, const struct process *process, int64_t time)
{
    struct reader *reader = user;
    double now = in_steps(reader, time);

    if (process != reader->process)
        turn_to(reader, process);
    if (now > reader->now) {
        reader->before = reader->now;
        reader->now = now;
    }
}

static void
add_value(void *user, const struct process_event *each, struct sde_value before, int64_t time)
{
    struct reader *reader = user;
    const struct process *process = each->process;
    struct track *track = reader->by_event[each->rank_event->event->id];
    double now = in_steps(reader, time);

    if (!track || each->is_inherited)
        return;
    track->is_touched = true;
    if (!track->is_flow) {
        hold_level(track, step_at(time == reader->courses->to ? COURSE_STEPS - 1 : now));
    } else if (!process->was_attached || process->time != process->start) {
        share_gain(track, gain_of(track, each, before),
                   isfinite(before.real) || isnan(track->changed) ? reader->before : track->changed,
                   now);
    }
    track->level = each->value.real;
    track->changed = now;
}

bool
course_suits(const struct event *event)
{
    return totals_has_row(event) && (!event->parent || event_is_flow(event));
}

static void
add_track(struct reader *reader, const struct event *event)
{
    struct track *track = new_zeroed(1, sizeof *track);

    track->event = event;
    track->is_flow = event_is_flow(event);
    track->level = track->changed = NAN;
    list_add(&reader->tracks, track);
    reader->by_event[event->id] = track;
    reader->courses->by_event[event->id] = new_zeroed(
        1, sizeof(struct course) + reader->courses->bands * sizeof(struct cell[COURSE_STEPS]));
}

static int
compare_ranks(const void *left_item, const void *right_item)
{
    const struct process *left = left_item, *right = right_item;

    return left->rank != right->rank ? ORDER(left->rank, right->rank)
                                     : strverscmp(left->stream.path, right->stream.path);
}

struct courses
courses_gather(struct run *run, int64_t from, int64_t to)
{
    uint64_t per_band = (run->size + MOST_BANDS - 1) / MOST_BANDS;
    struct courses courses = {from,
                              to,
                              run->size,
                              per_band,
                              (run->size + per_band - 1) / per_band,
                              new_zeroed(run->events.count, sizeof(void *)),
                              run->events.count};
    struct reader reader = {&courses, COURSE_STEPS / (double)(to > from ? to - from : 1),
                            .by_event = new_zeroed(run->events.count, sizeof(void *))};
    struct list events = run_chosen_with_modifiers(run);

    for (int is_minor = 0; is_minor <= 1; is_minor++)
        FOR_EACH(const struct event, event, &events)
            if (course_suits(event) && (event->parent || event_follows_family(event)) == is_minor &&
                reader.tracks.count < MOST_COURSES)
                add_track(&reader, event);
    /* Only one rank is held at a time. Files are in this order already, unless they were renamed.
     */
    list_sort(&run->processes, compare_ranks);
    replay_again(run,
                 &(struct visitor){.sample = begin_sample, .value = add_value, .user = &reader});
    turn_to(&reader, NULL);
    list_clear(&reader.tracks, free);
    list_clear(&events, NULL);
    free(reader.by_event);
    return courses;
}

void
courses_free(struct courses *courses)
{
    for (size_t i = 0; i < courses->event_count; i++)
        free(courses->by_event[i]);
    free(courses->by_event);
}
