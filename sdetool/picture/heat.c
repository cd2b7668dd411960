#include "picture/heat.h"

#include <inttypes.h>
#include <math.h>

#include "picture/axis.h"
#include "picture/markup.h"

/* page.css has a class for each shade: h0 and so on for amounts, and s0 and so on for states. */
enum {
    SHADES = 10,
    OTHER_STATE = SHADES - 2,
    MIXED_STATE = SHADES - 1,
    NO_SHADE = -1,
    MOST_RANK_LABELS = 4,
    BAND_PIXELS = 14,
    MOST_PIXELS = 96,
    LABEL_WIDTH = 40,
};

static struct axis
range_of(const struct course *course, size_t bands)
{
    struct axis range = {0};

    for (size_t band = 0; band < bands; band++)
        for (const struct cell *cell = course->bands[band];
             cell < course->bands[band] + COURSE_STEPS; cell++) {
            range.low = fmin(range.low, cell->ranks ? cell->sum / cell->ranks : 0);
            range.high = fmax(range.high, cell->ranks ? cell->sum / cell->ranks : 0);
        }
    return range;
}

static int
shade_of(const struct event *event, const struct cell *cell, struct axis range)
{
    if (!cell->ranks)
        return NO_SHADE;
    if (!event_is_state(event))
        return (int)fmin(axis_percent(range, cell->sum / cell->ranks) / 100 * SHADES, SHADES - 1);
    if (cell->lowest != cell->highest)
        return MIXED_STATE;
    FOR_EACH(const struct label, label, &event->labels)
        if (label_index >= OTHER_STATE || (double)label->value == cell->lowest)
            return (int)label_index;
    return OTHER_STATE;
}

/* A path for each shade, with a stroke for each stretch of a band, takes few bytes and nodes. */
static void
print_shade(int shades[][COURSE_STEPS], size_t bands, int shade, char letter, FILE *output)
{
    fprintf(output, "<path class=%c%d d=\"", letter, shade);
    for (size_t band = 0; band < bands; band++)
        for (size_t step = 0, end; step < COURSE_STEPS; step = end) {
            for (end = step + 1; end < COURSE_STEPS && shades[band][end] == shades[band][step];)
                end++;
            if (shades[band][step] == shade)
                fprintf(output, "M%zu %zuh%zu", step, band, end - step);
        }
    fputs("\"/>", output);
}

void
heat_print_map(const struct event *event, const struct courses *courses, FILE *output)
{
    const struct course *course = courses->by_event[event->id];
    struct axis range = range_of(course, courses->bands);
    size_t bands = courses->bands, stride = (bands + MOST_RANK_LABELS - 1) / MOST_RANK_LABELS;
    int shades[MOST_BANDS][COURSE_STEPS];

    for (size_t band = 0; band < bands; band++)
        for (size_t step = 0; step < COURSE_STEPS; step++)
            shades[band][step] = shade_of(event, &course->bands[band][step], range);
    fputs("<div class=y>", output);
    for (size_t band = 0; band < bands; band += stride)
        fprintf(output, "<span style=\"top:%.1f%%\">%s%" PRIu64 "</span>",
                ((double)band + 0.5) * 100 / (double)bands, band ? "" : "rank ",
                band * courses->ranks_per_band);
    fprintf(output,
            "</div><svg class=heat height=%zu viewBox=\"0 -.5 %d %zu\" preserveAspectRatio=none>",
            bands * BAND_PIXELS < MOST_PIXELS ? bands * BAND_PIXELS : MOST_PIXELS, COURSE_STEPS,
            bands);
    for (int shade = 0; shade < SHADES; shade++)
        print_shade(shades, bands, shade, event_is_state(event) ? 's' : 'h', output);
    fputs("</svg>", output);
}

void
heat_print_key(const struct event *event, const struct courses *courses, FILE *output)
{
    struct axis range = range_of(courses->by_event[event->id], courses->bands);

    if (!event_is_state(event)) {
        fprintf(output, "<span>%s <i class=ramp></i> %s</span>", axis_number(range.low, 3).text,
                axis_number(range.high, 3).text);
        return;
    }
    for (size_t i = 0; i < event->labels.count && i < OTHER_STATE; i++) {
        fprintf(output, "<span><i class=s%zu></i> ", i);
        markup_text(output, "", ((const struct label *)event->labels.items[i])->text, LABEL_WIDTH,
                    "</span>");
    }
    fprintf(output, "<span><i class=s%d></i> other</span><span><i class=s%d></i> mixed</span>",
            OTHER_STATE, MIXED_STATE);
}
