#include "judge/baseline.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "judge/finding.h"
#include "protocol/settings.h"
#include "show/json.h"
#include "show/number.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

static json_t *
json_of_total(const struct event *event)
{
    json_t *object = json_of_event(event);

    json_add_total(object, event, total_of_event(event));
    return object;
}

/* They go through JSON, so that they are just what a file of them would give. */
void
results_of_run(struct results *results, const struct run *run)
{
    struct list events = run_chosen_events(run);

    FOR_EACH(const struct event, event, &events) {
        json_t *object = json_of_total(event), *modifiers = json_array();
        const json_t *culprit;

        FOR_EACH(const struct event, modifier, &event->modifiers)
            if (modifier->order)
                json_array_append_new(modifiers, json_of_total(modifier));
        json_object_set_new(object, "modifiers", modifiers);
        results_add(results, object, &culprit);
        json_decref(object);
    }
    list_clear(&events, NULL);
}

static bool
is_named_by(const char *glob, const struct result *result)
{
    return pattern_matches(glob, result->name) ||
           (result->parent && pattern_matches(glob, result->parent->name));
}

/* PAPI's own events are counted only if they are named. */
void
baseline_add_patterns(const struct results *baseline, struct list *patterns)
{
    size_t given = patterns->count;

    FOR_EACH(const struct result, result, &baseline->all) {
        bool is_chosen = result->parent; /* by the name of its parent */

        for (size_t i = 0; i < given && !is_chosen; i++)
            is_chosen = !result->is_hardware &&
                        pattern_matches(text_bare_name(patterns->items[i]), result->name);
        if (!is_chosen)
            list_add(patterns, must(strdup(result->name)));
    }
}

/* The last that names it stands. Returns NaN if the event is not to be judged. */
static long double
tolerance_for(const struct checks *checks, const struct result *old)
{
    long double percent = old->is_time ? NAN : checks->default_tolerance;

    FOR_EACH(const struct tolerance, tolerance, &checks->tolerances)
        if (is_named_by(tolerance->glob, old))
            percent = tolerance->percent;
    return percent;
}

/* The margin lets a rise of exactly the tolerance pass, though that may not be exact in binary. */
static enum outcome
compare_values(struct sde_value old, struct sde_value now, long double tolerance, char **message)
{
    long double before = value_exactly(old), change = value_exactly(now) - before;
    bool is_beyond =
        change * 100 > fabsl(before) * tolerance * (1 + 4 * DBL_EPSILON * (tolerance > 0));
    char *percent =
        before != 0 ? new_text(fabsl(change) < fabsl(before) || fabsl(change) > 1e6 * fabsl(before)
                                   ? " (%+.3Lg%%)"
                                   : " (%+.0Lf%%)",
                               change / fabsl(before) * 100)
                    : new_text("%s", "");
    char *limit = change > 0 && tolerance > 0 ? new_text(", %s the tolerance of %Lg%%",
                                                         is_beyond ? "beyond" : "within", tolerance)
                                              : new_text("%s", "");

    *message = change == 0 ? new_text("is still %s", value_text(now).text)
                           : new_text("%s from %s to %s%s%s", change > 0 ? "rose" : "fell",
                                      value_text(old).text, value_text(now).text, percent, limit);
    free(limit);
    free(percent);
    return is_beyond ? FAILED : PASSED;
}

static enum outcome
conclude(enum outcome outcome, char *text, char **message)
{
    *message = text;
    return outcome;
}

/* The message is what to say after the event's name. */
static enum outcome
compare(const struct result *old, const struct result *now, long double tolerance, char **message)
{
    if (!now)
        return conclude(FAILED, new_text("is gone"), message);
    if (isnan(tolerance))
        return conclude(SKIPPED, new_text("is a time, which no --tolerance names"), message);
    if (old->highest.type == SDE_TYPE_NONE && !old->is_unusable)
        return conclude(SKIPPED, new_text("has no value in the baseline"), message);
    if (old->unit && now->unit && old->unit != now->unit)
        return conclude(FAILED, new_text("has another unit than in the baseline"), message);
    if (now->is_unusable || old->is_unusable)
        return conclude(FAILED,
                        new_text("cannot be judged, since it is marked \"%s\"%s",
                                 now->is_unusable ? now->doubt : old->doubt,
                                 now->is_unusable ? "" : " in the baseline"),
                        message);
    if (now->highest.type == SDE_TYPE_NONE && now->parent && now->parent->value.type &&
        !now->parent->value.integer)
        return conclude(PASSED, new_text("has no values any more"), message);
    if (now->highest.type == SDE_TYPE_NONE)
        return conclude(FAILED, new_text("has no value any more"), message);

    char *comparison;
    enum outcome outcome = compare_values(old->highest, now->highest, tolerance, &comparison);
    const char *doubt = now->doubt ? now->doubt : old->doubt;

    *message = doubt
                   ? new_text("%s (%s%s)", comparison, doubt, now->doubt ? "" : " in the baseline")
                   : new_text("%s", comparison);
    free(comparison);
    return outcome == PASSED && doubt ? DOUBTED : outcome;
}

static bool
has_changed(const struct result *old, const struct result *now)
{
    return !now || !old->highest.type != !now->highest.type ||
           value_exactly(old->highest) != value_exactly(now->highest);
}

static void
report_news(const struct checks *checks, const struct run *run, uint64_t count)
{
    struct list events = run_chosen_by_first(run, count);

    FOR_EACH(const struct event, event, &events) {
        char *name = text_valid(event->name, "");

        if (!event->parent && !results_find(&checks->baseline, name))
            warning("baseline: %s is new, at %s", name,
                    value_readable(total_of_event(event).value).text);
        free(name);
    }
    list_clear(&events, NULL);
}

static void
warn_of_unused_tolerances(const struct checks *checks)
{
    FOR_EACH(const struct tolerance, tolerance, &checks->tolerances) {
        bool is_used = false;

        for (size_t i = 0; i < checks->baseline.all.count && !is_used; i++)
            is_used = is_named_by(tolerance->glob, checks->baseline.all.items[i]);
        if (!is_used)
            warning("warning: the tolerance for '%s' names no event of the baseline",
                    tolerance->glob);
    }
}

void
baseline_check(const struct checks *checks, const struct run *run, uint64_t count,
               struct list *findings)
{
    struct results results = {0};

    results_of_run(&results, run);
    warn_of_unused_tolerances(checks);
    report_news(checks, run, count);
    FOR_EACH(const struct result, old, &checks->baseline.all) {
        const struct result *now = results_find(&results, old->name);
        char *predicate;
        enum outcome outcome = compare(old, now, tolerance_for(checks, old), &predicate);

        if ((outcome == PASSED || (outcome == SKIPPED && !old->is_time)) && has_changed(old, now))
            warning("baseline: %s %s", old->name, predicate);
        findings_add(findings, "baseline", old->name, outcome, new_text("it %s", predicate));
        free(predicate);
    }
    results_free(&results);
}
