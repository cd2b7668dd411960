/* The screen of `sdetool top`, and its keys. */
#pragma once

#include <wchar.h>

#include "show/rows.h"

enum {
    LONGEST_FILTER = 64,
};

/* Set the view, and zero the rest. */
struct screen {
    enum row_view view;
    enum row_order order;
    bool is_reversed, is_paused, is_typing;
    wchar_t filter[LONGEST_FILTER + 1];
    size_t first_row;
    const char *notice; /* for the top line, or NULL */
};

/* Whether TERM names a terminal that can have a screen. */
bool screen_is_possible(int descriptor);

void screen_open(FILE *stream, bool can_suspend);

/* It does nothing if the screen is closed. */
void screen_close(void);

/* Takes the keys that have been pressed, and notices a new size. Returns false to quit. */
bool screen_take_input(struct screen *screen, bool *has_changed);

void screen_draw(struct screen *screen, const struct rows *rows);
