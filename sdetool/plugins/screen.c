#include "plugins/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wctype.h>

#include "show/number.h"
#include "show/sparkline.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    ESCAPE = 27,
    DELETE = 127,
    OTHER_LINES = 3, /* the title, the headings and the keys */
    NARROWEST_NAME = 16,
    GAP = 2,
};

enum column {
    PID,
    RANK,
    TID,
    THREAD,
    EVENT,
    VALUE,
    RATE,
    NOTE,
    HISTORY,
    COLUMNS_IN_ALL,
};

static const struct {
    const char *heading;
    bool is_number;
    enum row_view first_view; /* the views from this one on have it */
} columns_of_rows[] = {
    {"PID", true, VIEW_BY_PROCESS},    {"RANK", true, VIEW_BY_PROCESS},
    {"TID", true, VIEW_BY_THREAD},     {"THREAD", false, VIEW_BY_THREAD},
    {"EVENT", false, VIEW_BY_EVENT},   {"VALUE", true, VIEW_BY_EVENT},
    {"RATE/s", true, VIEW_BY_EVENT},   {"", false, VIEW_BY_EVENT},
    {"HISTORY", false, VIEW_BY_EVENT},
};

static SCREEN *session;
static int terminal;

bool
screen_is_possible(int descriptor)
{
    int error;

    if (setupterm(NULL, descriptor, &error) != OK)
        return false;

    bool can_move = tigetstr("cup");

    del_curterm(set_curterm(NULL));
    return can_move;
}

/* With a command, sdetool would stop along with that, and leave the terminal as it is. */
void
screen_open(FILE *stream, bool can_suspend)
{
    struct termios modes;

    if (!(session = newterm(NULL, stream, stream)))
        fail(EXIT_FAILURE, "cannot use the terminal");
    terminal = fileno(stream);
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(50);
    curs_set(0);
    if (!can_suspend && tcgetattr(terminal, &modes) == 0) {
        modes.c_cc[VSUSP] = _POSIX_VDISABLE;
        tcsetattr(terminal, TCSANOW, &modes);
    }
}

void
screen_close(void)
{
    if (!session)
        return;
    endwin();
    delscreen(session);
    session = NULL;
}

static size_t
page_size(void)
{
    return LINES > OTHER_LINES ? (size_t)(LINES - OTHER_LINES) : 1;
}

static void
type_filter(struct screen *screen, wint_t key, bool is_special)
{
    size_t length = wcslen(screen->filter);

    if (is_special ? key == KEY_BACKSPACE : key == DELETE || key == '\b')
        screen->filter[length ? length - 1 : 0] = L'\0';
    else if (is_special ? key == KEY_ENTER : key == '\n' || key == '\r')
        screen->is_typing = false;
    else if (!is_special && iswprint(key) && length < LONGEST_FILTER)
        wmemcpy(screen->filter + length, (wchar_t[]){(wchar_t)key, L'\0'}, 2);
    screen->first_row = 0;
}

static void
scroll_rows(struct screen *screen, wint_t key)
{
    size_t step = key == KEY_UP || key == KEY_DOWN ? 1 : page_size();

    if (key == KEY_DOWN || key == KEY_NPAGE)
        screen->first_row += step;
    else if (key == KEY_UP || key == KEY_PPAGE)
        screen->first_row -= step < screen->first_row ? step : screen->first_row;
    else if (key == KEY_HOME || key == KEY_END)
        screen->first_row = key == KEY_HOME ? 0 : SIZE_MAX / 2;
}

static void
obey(struct screen *screen, wint_t key)
{
    if (key == 'p' || key == ' ') {
        screen->is_paused = !screen->is_paused;
        return;
    }
    if (key == 's')
        screen->order = (screen->order + 1) % ROW_ORDERS;
    else if (key == 'r')
        screen->is_reversed = !screen->is_reversed;
    else if (key == 'v')
        screen->view = (screen->view + 1) % VIEWS;
    else if (key == 't')
        screen->view = screen->view == VIEW_BY_THREAD ? VIEW_BY_PROCESS : VIEW_BY_THREAD;
    else if (key == '/')
        screen->is_typing = true;
    else
        return;
    screen->first_row = 0;
}

/* With a command, SIGWINCH is blocked like every other signal, so the size is asked each time. */
bool
screen_take_input(struct screen *screen, bool *has_changed)
{
    struct winsize size;
    wint_t key;

    if (ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col)) {
        resizeterm(size.ws_row, size.ws_col);
        *has_changed = true;
    }
    for (int sort; (sort = get_wch(&key)) != ERR; *has_changed = true) {
        bool is_special = sort == KEY_CODE_YES;

        if (is_special ? key == KEY_RESIZE : key == '\f') {
            clearok(stdscr, TRUE);
        } else if (!is_special && key == ESCAPE) {
            screen->is_typing = false;
            *screen->filter = L'\0';
        } else if (screen->is_typing) {
            type_filter(screen, key, is_special);
        } else if (is_special) {
            scroll_rows(screen, key);
        } else if (key == 'q') {
            return false;
        } else {
            obey(screen, key);
        }
    }
    return true;
}

static char *
rate_text(double rate)
{
    const char *prefix = " kMGTPE";

    if (!isfinite(rate))
        return new_text("%s", "");
    for (; fabs(rate) >= 999.5 && prefix[1]; prefix++)
        rate /= 1000;
    return new_text("%.3g%.*s", rate, *prefix != ' ', prefix);
}

static char *
note_text(const struct row *row)
{
    const char *label = event_label(row->event, row->value);

    return *row->doubt ? new_text("(%s)", row->doubt)
           : label     ? new_text("= %.24s", label)
                       : new_text("%s", "");
}

/* The caller frees it. */
static char *
cell_text(const struct row *row, enum column column)
{
    switch (column) {
    case PID:
    case RANK:
        return new_text("%" PRIu64, column == PID ? row->pid : row->rank);
    case TID:
        return row->thread.tid ? new_text("%" PRIu64, row->thread.tid) : new_text("-");
    case THREAD:
    case EVENT:
        return new_text("%s", column == THREAD ? row->thread.name : row->event->name);
    case VALUE:
        return new_text("%s", value_readable(row->value).text);
    case RATE:
        return rate_text(row->rate);
    case NOTE:
        return note_text(row);
    default:
        return sparkline_of(row->history, ROW_HISTORY);
    }
}

static size_t
width_of_all(const size_t *widths)
{
    size_t sum = 0;

    for (enum column column = 0; column < COLUMNS_IN_ALL; column++)
        sum += widths[column] ? widths[column] + GAP : 0;
    return sum - GAP;
}

static void
narrow(size_t *widths, enum column column, size_t least)
{
    size_t needed = width_of_all(widths),
           excess = needed > (size_t)COLS ? needed - (size_t)COLS : 0;

    if (excess && widths[column] > least)
        widths[column] = widths[column] - least > excess ? widths[column] - excess : least;
}

static void
drop(size_t *widths, enum column column)
{
    if (width_of_all(widths) > (size_t)COLS)
        widths[column] = 0;
}

/* A number is never cut. Where they do not fit, the columns give way in order of their worth. */
static void
choose_widths(size_t *widths, enum row_view view, struct row *const *rows, size_t count)
{
    for (enum column column = 0; column < COLUMNS_IN_ALL; column++) {
        widths[column] = view >= columns_of_rows[column].first_view
                             ? strlen(columns_of_rows[column].heading)
                             : 0;
        for (size_t i = 0; view >= columns_of_rows[column].first_view && i < count; i++) {
            char *text = cell_text(rows[i], column), *shown = text_printable(text);

            widths[column] =
                text_width(shown) > widths[column] ? text_width(shown) : widths[column];
            free(shown);
            free(text);
        }
    }
    narrow(widths, HISTORY, ROW_HISTORY / 4);
    narrow(widths, EVENT, 2 * (size_t)NARROWEST_NAME);
    drop(widths, RANK);
    drop(widths, HISTORY);
    narrow(widths, EVENT, NARROWEST_NAME);
    drop(widths, THREAD);
    drop(widths, view == VIEW_BY_THREAD ? PID : THREAD);
    drop(widths, RATE);
    narrow(widths, EVENT, NARROWEST_NAME / 2);
    narrow(widths, NOTE, strlen("(…)") - 2);
    drop(widths, PID);
    drop(widths, TID);
    narrow(widths, EVENT, 1);
    drop(widths, VALUE);
}

static void
draw_text(int line, size_t start, const char *text, size_t width, bool is_right)
{
    char *fitted = text_fitted(text, width);

    mvaddstr(line, (int)(start + (is_right ? width - text_width(fitted) : 0)), fitted);
    free(fitted);
}

/* With no row, it draws the headings. */
static void
draw_row(int line, const struct row *row, const size_t *widths)
{
    size_t start = 0;

    for (enum column column = 0; column < COLUMNS_IN_ALL; column++) {
        size_t width = widths[column];

        if (!width || start + width > (size_t)COLS)
            continue;

        char *text = !row                ? new_text("%s", columns_of_rows[column].heading)
                     : column == HISTORY ? sparkline_of(row->history + ROW_HISTORY - width, width)
                                         : cell_text(row, column);

        draw_text(line, start, text, width, columns_of_rows[column].is_number);
        start += width + GAP;
        free(text);
    }
}

static void
draw_frame(const struct screen *screen, const char *filter, size_t running, size_t shown,
           size_t all)
{
    static const char *const views[] = {"event", "process", "thread"};
    static const char *const orders[] = {"rate", "value", "name", "process"};
    char *title =
        new_text("%s%s%ssdetool top: %zu process%s, by %s, sorted by %s%s%s%s",
                 screen->is_paused ? "PAUSED  " : "", screen->notice ? screen->notice : "",
                 screen->notice ? "  " : "", running, running == 1 ? "" : "es", views[screen->view],
                 orders[screen->order], screen->is_reversed ? " in reverse" : "",
                 *filter ? ", filter: " : "", filter);
    char *keys = screen->is_typing
                     ? new_text("filter: %s_  (Enter keeps it, Esc clears it)", filter)
                     : new_text("q quit  p pause  s sort  r reverse  / filter  v view  t threads  "
                                "rows %zu-%zu of %zu",
                                screen->first_row + (shown > 0), screen->first_row + shown, all);

    attron(A_BOLD);
    draw_text(0, 0, title, (size_t)COLS, false);
    attroff(A_BOLD);
    if (LINES > OTHER_LINES)
        draw_text(LINES - 1, 0, keys, (size_t)COLS, false);
    free(keys);
    free(title);
}

void
screen_draw(struct screen *screen, const struct rows *rows)
{
    char *filter = new_text("%ls", screen->filter);
    struct list chosen =
        rows_select(rows, screen->view, filter, screen->order, screen->is_reversed);
    size_t shown = chosen.count < page_size() ? chosen.count : page_size(), widths[COLUMNS_IN_ALL];

    if (screen->first_row > chosen.count - shown)
        screen->first_row = chosen.count - shown;

    struct row *const *visible = shown ? (struct row **)chosen.items + screen->first_row : NULL;

    choose_widths(widths, screen->view, visible, shown);
    erase();
    draw_frame(screen, filter, rows->running, shown, chosen.count);
    draw_row(1, NULL, widths);
    mvchgat(1, 0, -1, A_REVERSE, 0, NULL);
    for (size_t i = 0; i < shown; i++)
        draw_row(2 + (int)i, visible[i], widths);
    refresh();
    list_clear(&chosen, NULL);
    free(filter);
}
