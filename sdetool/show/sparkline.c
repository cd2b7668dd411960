#include "show/sparkline.h"

#include <math.h>
#include <string.h>

#include "model/total.h"
#include "util/memory.h"

struct canvas {
    int64_t from, to;
    struct sparkline *sparklines;
};

/* A histogram's or recorder's extreme only ever widens. Other values that do not add up are drawn
 * as the mean of their samples. */
static enum sdei_merge
merge_of(const struct event *event)
{
    return event->parent || (event->merge == SDEI_MERGE_SUM && !event_is_state(event))
               ? event->merge
               : SDEI_MERGE_MEAN;
}

static double
finite_or_zero(double value)
{
    return isfinite(value) ? value : 0;
}

static double
extreme_of(const struct event *event, double left, double right)
{
    return event->merge == SDEI_MERGE_MAXIMUM ? fmax(left, right) : fmin(left, right);
}

/* What adds up over processes is kept as changes, so that their order does not matter. */
static void
add_value(void *user, const struct process_event *process_event, struct sde_value before,
          int64_t time)
{
    const struct canvas *canvas = user;
    const struct event *event = process_event->rank_event->event;
    struct sparkline *sparkline = &canvas->sparklines[event->id];
    double duration = (double)(canvas->to - canvas->from) + 1;
    size_t column = (size_t)fmin(
        fmax((double)(time - canvas->from), 0) / duration * SPARKLINE_WIDTH, SPARKLINE_WIDTH - 1);
    double value = finite_or_zero(process_event->value.real), *shown = &sparkline->values[column];
    const struct process *process = process_event->process;

    if (process->was_attached && process->time == process->start && !event_is_instant(event))
        return; /* all that was counted before the recording began */
    if (process_event->is_inherited || time > canvas->to ||
        (canvas->from && time <= canvas->from && !event_is_instant(event)))
        return;

    uint64_t samples = ++sparkline->samples[column];

    if (merge_of(event) == SDEI_MERGE_SUM)
        *shown += value - finite_or_zero(before.real);
    else if (merge_of(event) == SDEI_MERGE_MEAN || samples == 1)
        *shown += (value - *shown) / (double)samples;
    else
        *shown = extreme_of(event, *shown, value);
}

struct sparkline *
sparklines_draw(struct run *run, int64_t from, int64_t to)
{
    struct canvas canvas = {from, to, new_zeroed(run->events.count, sizeof *canvas.sparklines)};

    replay_again(run, &(struct visitor){.value = add_value, .user = &canvas});
    return canvas.sparklines;
}

char *
sparkline_of(const double *heights, size_t count)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    char *text = new_zeroed(count + 1, strlen(blocks[0])), *end = text;
    double lowest = 0, highest = 0;

    for (size_t i = 0; i < count; i++) {
        lowest = fmin(lowest, heights[i]);
        highest = fmax(highest, heights[i]);
    }
    for (size_t i = 0; i < count; i++) {
        size_t block =
            (size_t)fmin(fmax(7 * (heights[i] - lowest) / (highest - lowest) + 0.5, 0), 7);

        end = stpcpy(end, isnan(heights[i]) ? " " : blocks[block]);
    }
    return text;
}

char *
sparkline_text(const struct sparkline *sparkline, const struct event *event)
{
    double heights[SPARKLINE_WIDTH], level = 0;
    bool has_begun = false;

    for (size_t i = 0; i < SPARKLINE_WIDTH; i++) {
        double value = sparkline->values[i];

        if (merge_of(event) == SDEI_MERGE_SUM)
            level = value + (event_is_instant(event) ? level : 0);
        else if (sparkline->samples[i])
            level = merge_of(event) == SDEI_MERGE_MEAN || !has_begun
                        ? value
                        : extreme_of(event, level, value);
        has_begun |= sparkline->samples[i] > 0;
        heights[i] = level;
    }
    return sparkline_of(heights, total_of_event(event).is_stale ? 0 : SPARKLINE_WIDTH);
}
