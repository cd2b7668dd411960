#include "picture/axis.h"

#include <float.h>
#include <math.h>

enum {
    MOST_TICKS = 5,
    MOST_DIGITS = 12,
};

/* For ticks that rounding puts just outside. */
static const double SLACK = 1e-9;

struct axis
axis_between(double low, double high)
{
    high = high > low ? high : low + fmax(1, fabs(low) / 100);

    double least = fmax(high / MOST_TICKS - low / MOST_TICKS, DBL_MIN);
    double power = pow(10, floor(log10(least))), ratio = least / power;

    return (struct axis){low, high,
                         power * (ratio <= 1   ? 1
                                  : ratio <= 2 ? 2
                                  : ratio <= 5 ? 5
                                               : 10)};
}

struct axis
axis_around(double low, double high)
{
    struct axis axis = axis_between(fmin(low, 0), fmax(high, 0));

    axis.low = fmax(floor(axis.low / axis.tick + SLACK) * axis.tick, -DBL_MAX);
    axis.high = fmin(ceil(axis.high / axis.tick - SLACK) * axis.tick, DBL_MAX);
    return axis;
}

/* Halves cannot overflow. */
double
axis_percent(struct axis axis, double value)
{
    return fmin(fmax((value / 2 - axis.low / 2) / (axis.high / 2 - axis.low / 2) * 100, 0), 100);
}

struct number_text
axis_number(double value, int digits)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct number_text number;
    size_t thousands = 0;

    for (; fabs(value) >= 999.5 && fabs(value) < 9e20; thousands++)
        value /= 1000;
    snprintf(number.text, sizeof number.text, "%.*g%s", digits, value + 0.0, prefixes[thousands]);
    return number;
}

/* Returns NaN after the last. */
static double
tick_at(struct axis axis, int place)
{
    double value = (ceil(axis.low / axis.tick - SLACK) + place) * axis.tick;

    return place <= MOST_TICKS + 2 && value - axis.tick * SLACK <= axis.high ? value : NAN;
}

void
axis_print_vertical(struct axis axis, FILE *output)
{
    fputs("<div class=y>", output);
    for (int i = 0; !isnan(tick_at(axis, i)); i++)
        fprintf(output, "<span style=\"top:%.1f%%\">%s</span>",
                100 - axis_percent(axis, tick_at(axis, i)), axis_number(tick_at(axis, i), 3).text);
    fputs("</div>", output);
}

void
axis_print_label(double percent, const char *text, const char *unit, FILE *output)
{
    fprintf(output, "<span style=\"left:%.1f%%\">%s%s</span>", percent, text, unit);
}

void
axis_print_horizontal(struct axis axis, const char *unit, FILE *output)
{
    for (int i = 0; !isnan(tick_at(axis, i)); i++)
        axis_print_label(axis_percent(axis, tick_at(axis, i)),
                         axis_number(tick_at(axis, i), MOST_DIGITS).text, unit, output);
}

void
axis_open_plot(struct axis vertical, double width, FILE *output)
{
    fprintf(output,
            "<svg class=plot viewBox=\"0 0 %g 100\" preserveAspectRatio=none>"
            "<path class=grid d=\"",
            width);
    for (int i = 0; !isnan(tick_at(vertical, i)); i++)
        fprintf(output, "M0 %.1fH%g", 100 - axis_percent(vertical, tick_at(vertical, i)), width);
    fputs("\"/>", output);
}
