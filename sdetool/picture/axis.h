/* The axes of a page's charts. A chart stretches to its box, so its labels are HTML beside it. */
#pragma once

#include <stdio.h>

#include "show/number.h"

struct axis {
    double low, high, tick; /* it has a label at each multiple of the last */
};

/* Both have ticks at round numbers. The second widens the range to take in 0 and end at ticks. */
struct axis axis_between(double low, double high);
struct axis axis_around(double low, double high);

/* From 0 at its low end to 100 at its high end. */
double axis_percent(struct axis axis, double value);

/* To about `digits` digits, as in "1.25M". */
struct number_text axis_number(double value, int digits);

void axis_print_vertical(struct axis axis, FILE *output);

/* The labels go in a box of their own, of the class x. */
void axis_print_label(double percent, const char *text, const char *unit, FILE *output);
void axis_print_horizontal(struct axis axis, const char *unit, FILE *output);

/* Opens an SVG of `width` by 100 units, with a line at each tick. */
void axis_open_plot(struct axis vertical, double width, FILE *output);
