/* A card for each histogram and numeric recorder, with the values of all ranks together. */
#include <inttypes.h>
#include <math.h>

#include "picture/axis.h"
#include "picture/caption.h"
#include "picture/markup.h"
#include "picture/sections.h"

enum {
    MOST_BARS = 48,
    LOGARITHMIC_RATIO = 200, /* of the highest value to the lowest */
    MOST_DECADE_LABELS = 6,
};

/* As a share of a whole bar, so that the highest value can be seen. */
static const double NARROWEST_BAR = 0.2;

struct bars {
    bool is_logarithmic, is_whole; /* with the second, each bar is `width` whole numbers */
    bool is_single;                /* there is one value, which its bar stands for alone */
    double low, width;             /* in powers of ten, if it is logarithmic */
    double high;                   /* likewise; the last bar is cut off here */
    size_t count;
    uint64_t heights[MOST_BARS], highest, not_finite;
    uint64_t zeros; /* which a logarithmic axis has no place for */
};

/* What stands for a bucket is the median of a distribution that has only that one. */
static double
value_at(const struct distribution *all, size_t place)
{
    struct distribution one = *all;

    one.buckets += place;
    one.length = 1;
    return distribution_figure(&one, 500).real;
}

static struct bars
choose_bars(const struct distribution *all)
{
    double low = INFINITY, high = -INFINITY, least_positive = INFINITY;

    for (size_t i = 0; i < all->length; i++) {
        double value = value_at(all, i);

        if (!isfinite(value))
            continue;
        low = fmin(low, value);
        high = fmax(high, value);
        least_positive = value > 0 ? fmin(least_positive, value) : least_positive;
    }
    if (low >= high)
        return (struct bars){
            .is_single = true, .low = low > high ? 0 : low, .width = 1, .count = 1};
    if (low >= 0 && high / least_positive > LOGARITHMIC_RATIO)
        return (struct bars){.is_logarithmic = true,
                             .low = log10(least_positive),
                             .width = (log10(high) - log10(least_positive)) / MOST_BARS,
                             .high = log10(high),
                             .count = MOST_BARS};

    /* A bar that was narrower than a bucket would leave gaps that the values do not have. */
    double width = fmax(high / MOST_BARS - low / MOST_BARS, fmax(-low, high) / SDEI_OCTAVE_BUCKETS);
    bool is_whole = all->scale != SCALE_REALS;

    width = is_whole ? floor(width) + 1 : width > 0 ? width : 1;
    return (struct bars){.is_whole = is_whole,
                         .low = is_whole ? low - 0.5 : low,
                         .width = width,
                         .high = is_whole ? high + 0.5 : high,
                         .count = (size_t)fmin(high / width - low / width + 1, MOST_BARS)};
}

static void
fill_bars(struct bars *bars, const struct distribution *all)
{
    for (size_t i = 0; i < all->length; i++) {
        double value = value_at(all, i);
        uint64_t count = all->buckets[i].count;

        if (!isfinite(value)) {
            bars->not_finite += count;
        } else if (bars->is_logarithmic && value <= 0) {
            bars->zeros += count;
        } else {
            double place =
                ((bars->is_logarithmic ? log10(value) : value) - bars->low) / bars->width;
            uint64_t *height =
                &bars->heights[(size_t)fmin(fmax(place, 0), (double)bars->count - 1)];

            *height += count;
            bars->highest = *height > bars->highest ? *height : bars->highest;
        }
    }
}

/* The distance from the start of the first bar to the end of the last, in whole bars. */
static double
span_of(const struct bars *bars)
{
    return bars->is_single ? 1 : bars->high / bars->width - bars->low / bars->width;
}

static void
print_bar(const struct bars *bars, size_t place, struct axis vertical, FILE *output)
{
    double start = bars->low + (double)place * bars->width,
           end = fmin(start + bars->width, bars->high);
    double right = fmin((double)place + 0.95, span_of(bars)),
           left = fmin((double)place + 0.05, right - NARROWEST_BAR);
    double height = fmax(axis_percent(vertical, (double)bars->heights[place]), 1);
    double inset = bars->is_whole ? 0.5 : 0;

    fprintf(output, "<rect x=%.2f y=%.1f width=%.2f height=%.1f><title>%s", left, 100 - height,
            right - left, height,
            axis_number(bars->is_logarithmic ? pow(10, start) : start + inset, 3).text);
    if (!bars->is_single && end - inset > start + inset)
        fprintf(output, " to %s",
                axis_number(bars->is_logarithmic ? pow(10, end) : end - inset, 3).text);
    fprintf(output, ": %" PRIu64 "</title></rect>", bars->heights[place]);
}

static void
print_value_axis(const struct bars *bars, FILE *output)
{
    struct axis axis = axis_between(bars->low, bars->high);

    fputs("<div class=x>", output);
    if (bars->is_single) {
        axis_print_label(50, axis_number(bars->low, 3).text, "", output);
    } else if (bars->is_logarithmic) {
        int stride = (int)((axis.high - axis.low) / MOST_DECADE_LABELS) + 1;

        for (int power = (int)ceil(axis.low); power <= axis.high; power += stride)
            axis_print_label(axis_percent(axis, power), axis_number(pow(10, power), 3).text, "",
                             output);
    } else {
        axis.tick = bars->is_whole ? fmax(axis.tick, 1) : axis.tick;
        axis_print_horizontal(axis, "", output);
    }
    fputs("</div>", output);
}

static void
print_card(const struct event *event, const struct distribution *all, FILE *output)
{
    struct bars bars = choose_bars(all);

    fill_bars(&bars, all);

    struct axis vertical = axis_around(0, (double)bars.highest);
    struct total total = total_of_event(event);
    uint64_t count = distribution_count(all);

    vertical.tick = fmax(vertical.tick, 1);
    fputs("<figure class=event><figcaption>", output);
    caption_print(event, total, true, output);
    fprintf(output, "</figcaption><p class=measure>%" PRIu64 " value%s", count, plural(count));
    if (*event->unit)
        markup_text(output, ", in ", event->unit, NAME_WIDTH, "");
    fprintf(output, "%s</p><div class=chart>", bars.is_logarithmic ? ", on a log scale" : "");
    axis_print_vertical(vertical, output);
    axis_open_plot(vertical, span_of(&bars), output);
    for (size_t i = 0; i < bars.count; i++)
        if (bars.heights[i])
            print_bar(&bars, i, vertical, output);
    fputs("</svg>", output);
    print_value_axis(&bars, output);
    fputs("</div>", output);
    if (bars.zeros)
        fprintf(output, "<p class=limit>Not drawn: %" PRIu64 " at 0.</p>", bars.zeros);
    if (bars.not_finite)
        fprintf(output, "<p class=limit>Not drawn: %" PRIu64 " not finite.</p>", bars.not_finite);
    if (count != (uint64_t)total.value.integer)
        fprintf(output, "<p class=limit>An estimate: the event's own count is %s.</p>",
                value_readable(total.value).text);
    fputs("</figure>\n", output);
}

void
section_histograms(const struct run *run, FILE *output)
{
    struct list events = run_chosen_events(run);
    size_t found = 0, shown = 0;
    long start = ftell(output);

    FOR_EACH(const struct event, event, &events) {
        struct distribution all = {0};
        bool has_values = total_distribution(extent_of_event(event), &all) && all.length;

        if (has_values && !found++)
            fputs("<section id=histograms><h2>Histograms</h2>\n<p class=about>The values of all "
                  "ranks, each placed to within 1%.</p>\n<div class=cards>\n",
                  output);
        if (has_values && !markup_exceeds(output, start, HISTOGRAMS_BYTES)) {
            print_card(event, &all, output);
            shown++;
        }
        distribution_free(&all);
    }
    fputs(found ? "</div>\n" : "", output);
    if (shown < found)
        fprintf(output, "<p class=limit>Left out: %zu of %zu histograms.</p>\n", found - shown,
                found);
    fputs(found ? "</section>\n" : "", output);
    list_clear(&events, NULL);
}
