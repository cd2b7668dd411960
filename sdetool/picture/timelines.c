/* A card for each event: its course with the spread over ranks, and below that its heat map. */
#include <inttypes.h>
#include <math.h>

#include "picture/axis.h"
#include "picture/caption.h"
#include "picture/heat.h"
#include "picture/markup.h"
#include "picture/sections.h"
#include "protocol/clock.h"
#include "show/totals.h"

static double
mean_of(const struct cell *cell)
{
    return fmin(fmax(cell->sum / cell->ranks, cell->lowest), cell->highest);
}

static double
height_of(struct axis axis, double value)
{
    return 100 - axis_percent(axis, value);
}

static void
print_plot(const struct cell *cells, bool has_spread, FILE *output)
{
    double low = 0, high = 0;

    for (size_t i = 0; i < COURSE_STEPS; i++) {
        low = fmin(low, cells[i].lowest);
        high = fmax(high, cells[i].highest);
    }

    struct axis axis = axis_around(low, high);

    axis_print_vertical(axis, output);
    axis_open_plot(axis, COURSE_STEPS, output);
    fputs("<path class=spread d=\"", output);
    for (size_t i = 0; has_spread && i < COURSE_STEPS; i++)
        if (cells[i].lowest < cells[i].highest)
            fprintf(output, "M%zu %.1fh1V%.1fh-1z", i, height_of(axis, cells[i].highest),
                    height_of(axis, cells[i].lowest));
    fputs("\"/><path class=mean d=\"", output);
    for (size_t i = 0; i < COURSE_STEPS; i++)
        if (cells[i].ranks && i && cells[i - 1].ranks)
            fprintf(output, "V%.1fh1", height_of(axis, mean_of(&cells[i])));
        else if (cells[i].ranks)
            fprintf(output, "M%zu %.1fh1", i, height_of(axis, mean_of(&cells[i])));
    fputs("\"/></svg>", output);
}

/* For page.js to show under the pointer: each step's mean, lowest and highest. */
static void
print_readings(const struct cell *cells, bool has_spread, FILE *output)
{
    fputs(" data-steps=\"", output);
    for (const struct cell *cell = cells; cell < cells + COURSE_STEPS; cell++) {
        if (cell->ranks)
            fputs(axis_number(mean_of(cell), 3).text, output);
        if (cell->ranks && has_spread)
            fprintf(output, " %s %s", axis_number(cell->lowest, 3).text,
                    axis_number(cell->highest, 3).text);
        fputc(',', output);
    }
    fputc('"', output);
}

static void
print_time_axis(const struct courses *courses, FILE *output)
{
    double nanoseconds = courses->to < NANOSECONDS_PER_SECOND ? 1e6 : 1e9;

    fputs("<div class=x>", output);
    axis_print_horizontal(
        axis_between((double)courses->from / nanoseconds, (double)courses->to / nanoseconds),
        nanoseconds < 1e9 ? " ms" : " s", output);
    fputs("</div>", output);
}

static void
print_measure(const struct event *event, FILE *output)
{
    const char *unit = totals_unit(event), *items = event_kind(event)->items;

    markup_text(output, "<p class=measure>", *unit || !items ? unit : items, NAME_WIDTH, "");
    if (event_is_flow(event))
        fputs(event->merge == SDEI_MERGE_SUM ? " per second" : " per second, summed over processes",
              output);
    else if (!*unit && !items)
        fputs(event_is_state(event) ? "state" : "level", output);
    fputs("</p>", output);
}

static void
print_card(const struct event *event, const struct courses *courses, FILE *output)
{
    const struct cell *cells = courses->by_event[event->id]->all;
    struct total total = total_of_event(event);
    bool has_spread = courses->ranks > 1, is_state = event_is_state(event), has_values = false;

    for (size_t i = 0; i < COURSE_STEPS; i++)
        has_values |= cells[i].ranks > 0;
    fputs("<figure class=event><figcaption>", output);
    caption_print(event, total, true, output);
    fputs("</figcaption>", output);
    if (total.is_stale || !has_values) {
        fprintf(output, "<p class=about>Not drawn: %s.</p></figure>\n",
                total.is_stale ? "its value could not be read" : "it has no finite samples here");
        return;
    }
    print_measure(event, output);
    fputs("<div class=chart", output);
    if (!is_state)
        print_readings(cells, has_spread, output);
    fputc('>', output);
    if (!is_state)
        print_plot(cells, has_spread, output);
    if (has_spread || is_state)
        heat_print_map(event, courses, output);
    print_time_axis(courses, output);
    fputs("</div><p class=key>", output);
    if (has_spread && !is_state)
        fputs("<span><i class=mean></i> mean</span><span><i class=spread></i> min to max</span>",
              output);
    if (has_spread || is_state)
        heat_print_key(event, courses, output);
    fputs("</p></figure>\n", output);
}

static void
print_introduction(const struct courses *courses, FILE *output)
{
    fprintf(output,
            "<section id=timelines data-from=%.9f data-to=%.9f><h2>Over time</h2>\n"
            "<p class=about>%sTime is in %d steps. A count is drawn as its mean rate between "
            "samples, and a level as it is at the end of a step. A region's time counts when an "
            "entry ends. What is not known, as around a reset, is blank.",
            (double)courses->from / 1e9, (double)courses->to / 1e9,
            courses->ranks > 1 ? "Values are per rank. " : "", COURSE_STEPS);
    if (courses->ranks_per_band > 1)
        fprintf(output, " A row of a heat map is the mean of up to %" PRIu64 " ranks.",
                courses->ranks_per_band);
    fputs("</p>\n<div class=cards>\n", output);
}

void
section_timelines(const struct run *run, const struct courses *courses, FILE *output)
{
    struct list events = run_chosen_with_modifiers(run);
    size_t suited = 0, shown = 0;
    long start = ftell(output);

    FOR_EACH(const struct event, event, &events) {
        if (course_suits(event) && !suited++)
            print_introduction(courses, output);
        if (!courses->by_event[event->id] || markup_exceeds(output, start, TIMELINES_BYTES))
            continue;
        print_card(event, courses, output);
        shown++;
    }
    fputs(suited ? "</div>\n" : "", output);
    if (shown < suited)
        fprintf(output,
                "<p class=limit>Left out: %zu of %zu timelines. <code>sdetool export</code> has "
                "them all.</p>\n",
                suited - shown, suited);
    fputs(suited ? "</section>\n" : "", output);
    list_clear(&events, NULL);
}
