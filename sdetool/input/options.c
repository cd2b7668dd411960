#include "input/options.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

void
options_parse(const struct argp *parser, int argc, char **argv, void *options)
{
    argp_err_exit_status = EXIT_USAGE;
    argp_parse(parser, argc, argv, ARGP_IN_ORDER, NULL, options);
}

error_t
options_parse_command(int key, struct argp_state *state, char *const **command)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "give a command to run, after --");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    *command = &state->argv[state->next - 1];
    state->next = state->argc;
    return 0;
}

error_t
options_parse_folder(int key, const char *argument, struct argp_state *state, const char **folder)
{
    if (key == ARGP_KEY_NO_ARGS || (key == ARGP_KEY_ARG && *folder))
        argp_error(state, "give the folder of one recording");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    *folder = argument;
    return 0;
}

void
options_add_event(struct list *events, const char *text)
{
    if (!*text_bare_name(text))
        fail(EXIT_USAGE, "an event's name cannot be empty");
    list_add(events, must(strdup(text)));
}

/* Returns nanoseconds, or NaN. */
static double
time_in(const char *text, double bare_unit)
{
    const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", bare_unit}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    char *unit;
    double number = strtod(text, &unit);

    for (size_t i = 0; unit != text && i < sizeof units / sizeof *units; i++)
        if (!strcmp(unit + strspn(unit, " "), units[i].name))
            return number * units[i].nanoseconds;
    return NAN;
}

int64_t
options_interval(const char *text)
{
    double nanoseconds = time_in(text, 1e6);

    if (!(nanoseconds >= 1e6 && nanoseconds <= 86400e9))
        fail(EXIT_USAGE, "an interval is from 1ms to a day, as in 500ms or 2s, not '%s'", text);
    return (int64_t)(nanoseconds + 0.5);
}

int64_t
options_duration(const char *text, const char *option)
{
    double nanoseconds = strcmp(text, "0") ? time_in(text, NAN) : 0;

    if (!(nanoseconds >= 0 && nanoseconds <= 366 * 86400e9))
        fail(EXIT_USAGE,
             "%s needs a time of up to a year with its unit, as in 500ms, 10s, 5m or 2h, not '%s'",
             option, text);
    return (int64_t)(nanoseconds + 0.5);
}

/* pgrep and pidof put blanks or line ends between them. */
void
options_add_pids(struct list *pids, const char *text)
{
    const char *const separators = ", \t\r\n", *next = text + strspn(text, separators);

    do {
        char *end;
        long pid = strtol(next, &end, 10);

        if (pid < 1 || pid > INT32_MAX || (*end && !strchr(separators, *end)))
            fail(EXIT_USAGE, "-p needs process ids, as in 4242 or 4242,4243, not '%s'", text);
        list_add(pids, (const void *)(intptr_t)pid);
        next = end + strspn(end, separators);
    } while (*next);
}

int64_t
options_count(const char *text, const char *option)
{
    char *end;

    errno = 0;

    int64_t count = strtoll(text, &end, 10);

    if (errno || *end || count < 1)
        fail(EXIT_USAGE, "%s needs a whole number of at least 1, not '%s'", option, text);
    return count;
}

int64_t
options_period(const char *text, const char *option)
{
    int64_t period = options_count(text, option);

    if (period > INT64_C(1000000000000000))
        fail(EXIT_USAGE, "%s can be at most 1000000000000000, not '%s'", option, text);
    return period;
}

int64_t
options_seed(const char *text)
{
    char *end;

    errno = 0;

    int64_t seed = strtoll(text, &end, 10);

    if (errno || *end || end == text)
        fail(EXIT_USAGE, "--seed needs a whole number that fits in 64 bits, not '%s'", text);
    return seed;
}

char *
options_counted_event(const char *text, const char *option, const char **count)
{
    const char *name = text_bare_name(text), *equals = strrchr(name, '=');

    if (!equals || equals == name)
        fail(EXIT_USAGE, "%s needs EVENT=N, as in Lib::misses=1000, not '%s'", option, text);
    *count = equals + 1;
    return must(strndup(name, (size_t)(equals - name)));
}
