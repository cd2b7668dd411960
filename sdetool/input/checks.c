#include "input/checks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    OPTION_EXPECT = 0x200,
    OPTION_EXPECT_FILE,
    OPTION_BASELINE,
    OPTION_TOLERANCE,
    OPTION_STRICT,
    OPTION_JUNIT,
};

/* A bare number is refused, since 0.05 could mean 5% or 0.05%. */
static void
add_tolerance(struct checks *checks, const char *argument)
{
    const char *equals = strrchr(argument, '='), *number = equals ? equals + 1 : argument;
    char *written = must(strndup(argument, equals ? (size_t)(equals - argument) : 0)), *end;
    const char *glob = text_bare_name(text_trim(written));
    long double percent = strtold(number, &end);
    const char *unit = end + strspn(end, " ");

    if (end == number || !isfinite(percent) || percent < 0 ||
        (strcmp(unit, "%") != 0 && (*unit || percent != 0)) || (equals && !*glob))
        fail(EXIT_USAGE, "--tolerance needs a percentage, as in 5%% or 'Lib::time*=20%%', not '%s'",
             argument);
    checks->has_tolerance = true;
    if (equals) {
        struct tolerance *tolerance = new_zeroed(1, sizeof *tolerance + strlen(glob) + 1);

        tolerance->percent = percent;
        memcpy(tolerance->glob, glob, strlen(glob) + 1);
        list_add(&checks->tolerances, tolerance);
    } else {
        checks->default_tolerance = percent;
    }
    free(written);
}

static void
complain_of_emptiness(const struct checks *checks, const char *path, const char *item)
{
    if (checks->is_strict)
        fail(EXIT_USAGE, "'%s' holds no %s, which --strict does not allow", path, item);
    warning("warning: '%s' holds no %s", path, item);
}

static bool
has_any_value(const struct results *results)
{
    FOR_EACH(const struct result, result, &results->all)
        if (result->highest.type != SDE_TYPE_NONE)
            return true;
    return false;
}

static void
finish(struct checks *checks, struct argp_state *state)
{
    if (checks->has_tolerance && !checks->baseline_path)
        argp_error(state, "--tolerance goes with --baseline");
    if (checks->empty_file)
        complain_of_emptiness(checks, checks->empty_file, "gate");
    if (checks->baseline_path)
        results_read(&checks->baseline, checks->baseline_path);
    if (checks->baseline_path && !has_any_value(&checks->baseline))
        complain_of_emptiness(checks, checks->baseline_path, "event with a value");
}

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct checks *checks = state->input;

    if (key == OPTION_EXPECT)
        gates_add(&checks->gates, argument);
    else if (key == OPTION_EXPECT_FILE)
        checks->empty_file =
            gates_add_file(&checks->gates, argument) ? checks->empty_file : argument;
    else if (key == OPTION_BASELINE && checks->baseline_path)
        argp_error(state, "give only one --baseline");
    else if (key == OPTION_BASELINE)
        checks->baseline_path = argument;
    else if (key == OPTION_TOLERANCE)
        add_tolerance(checks, argument);
    else if (key == OPTION_STRICT)
        checks->is_strict = true;
    else if (key == OPTION_JUNIT)
        checks->junit_path = argument;
    else if (key == ARGP_KEY_END)
        finish(checks, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp check_options = {
    .options =
        (const struct argp_option[]){
            {"expect", OPTION_EXPECT, "GATE", 0,
             "Exit with 1 unless GATE holds, as in 'Lib::misses <= 4000', 'Lib::misses / "
             "Lib::lookups < 0.05' or 'Lib::error* == 0'. May be repeated",
             0},
            {"expect-file", OPTION_EXPECT_FILE, "FILE", 0,
             "Read gates from FILE, one a line, with # comments", 0},
            {"baseline", OPTION_BASELINE, "FILE", 0,
             "Exit with 1 if an event in FILE, an earlier output of --json, has risen or is gone",
             0},
            {"tolerance", OPTION_TOLERANCE, "[GLOB=]N%", 0,
             "Allow such a rise. Times are judged only if a GLOB names them. May be repeated", 0},
            {"strict", OPTION_STRICT, NULL, 0,
             "Fail on missing ranks, and fail a gate or baseline whose value is not final or is "
             "scaled",
             0},
            {"junit", OPTION_JUNIT, "FILE", 0,
             "Write a JUnit test case for each gate and each event of the baseline", 0},
            {0},
        },
    .parser = parse_option,
};

void
checks_free(struct checks *checks)
{
    list_clear(&checks->gates, gate_free);
    list_clear(&checks->tolerances, free);
    results_free(&checks->baseline);
}
