#include "judge/gates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "judge/evaluate.h"
#include "model/states.h"
#include "protocol/settings.h"
#include "show/notes.h"
#include "show/number.h"
#include "util/memory.h"

enum {
    MOST_NAMED = 5, /* of the events that a glob matches, in a message */
};

static void
add_pattern(const char *name, struct list *patterns)
{
    int64_t scale;
    char *target = subject_of_view(name, &scale);

    list_add(patterns, must(strdup(name)));
    if (target)
        list_add(patterns, target);
}

/* A bare name parses too, and is better served as a name. */
static bool
is_expression(const struct gate *gate)
{
    return gate->expression && (!gate->expression->name || *gate->name == '"');
}

void
gate_add_patterns(const struct gate *gate, struct list *patterns)
{
    struct list names = {0};

    add_pattern(gate->name, patterns);
    if (is_expression(gate))
        expression_names(gate->expression, &names);
    FOR_EACH(const char, name, &names)
        add_pattern(name, patterns);
    list_clear(&names, NULL);
}

static bool
holds_in_every_state(const struct gate *gate, struct subject subject)
{
    struct list states = states_over(extent_of_event(subject.event));
    bool holds = true;

    FOR_EACH(const struct state, state, &states)
        holds &= gate_holds(gate, value_exactly(subject_value(subject, state->value)));
    list_clear(&states, free);
    return holds;
}

/* The message is what to say after the event's name, or after "it". */
static enum outcome
check_event(const struct gate *gate, struct subject subject, char **message)
{
    struct extent extent = extent_of_event(subject.event);
    struct total total = total_over(extent);
    struct sde_value value = subject_value(subject, total.value);
    const char *doubt = total_flaw(total) ? total_flaw(total) : total_weakness(total);

    if (value.type == SDE_TYPE_NONE && !total.is_mixed) {
        *message = new_text("%s", total_absence(total));
        return FAILED;
    }

    bool holds = total.is_mixed ? holds_in_every_state(gate, subject)
                                : gate_holds(gate, value_exactly(value));
    char *shown =
        total.is_mixed ? notes_of_label(extent, total) : new_text("%s", value_text(value).text);

    *message = new_text("is %s%s%s", shown, doubt ? ", which " : "", doubt ? doubt : "");
    free(shown);
    return !holds || total_flaw(total) ? FAILED : doubt ? DOUBTED : PASSED;
}

static enum outcome
check_name(const struct gate *gate, struct subject subject, char **message)
{
    char *predicate;
    enum outcome outcome = check_event(gate, subject, &predicate);

    *message =
        new_text("%s %s", strncmp(predicate, "has", strlen("has")) ? "it" : "the event", predicate);
    free(predicate);
    return outcome;
}

static enum outcome
check_expression(const struct gate *gate, const struct run *run, char **message)
{
    struct evaluation result = evaluate(gate->expression, run);
    bool is_whole = result.value == truncl(result.value) && fabsl(result.value) < 0x1p63L;
    struct sde_value value =
        is_whole ? value_of_integer((int64_t)result.value) : value_of_real((double)result.value);
    enum outcome outcome = result.failure || !gate_holds(gate, result.value) ? FAILED
                           : result.weakness                                 ? DOUBTED
                                                                             : PASSED;

    *message = result.failure ? result.failure
                              : new_text("it is %s%s%s", value_text(value).text,
                                         result.weakness ? ", and " : "",
                                         result.weakness ? result.weakness : "");
    free(result.weakness);
    return outcome;
}

/* A glob that matches a collection stands for its count, and not for its modifiers too. */
static bool
is_match(const char *glob, const struct event *event)
{
    return pattern_matches(glob, event->name) &&
           !(event->parent && pattern_matches(glob, event->parent->name));
}

/* The message names the matches that came out worst. */
static enum outcome
check_glob(const struct gate *gate, const struct run *run, char **message)
{
    enum outcome worst = PASSED;
    size_t count = 0;

    *message = NULL;
    FOR_EACH(const struct event, event, &run->events) {
        char *predicate, *before = *message;

        if (!is_match(gate->name, event))
            continue;

        enum outcome outcome = check_event(gate, (struct subject){event, 0}, &predicate);

        if (outcome > worst) {
            worst = outcome;
            count = 0;
        }
        if (outcome == worst && count++ < MOST_NAMED) {
            *message = new_text("%s%s%s %s", count > 1 ? before : "", count > 1 ? "; " : "",
                                event->name, predicate);
            free(before);
        }
        free(predicate);
    }

    char *named = *message;

    if (count > MOST_NAMED) {
        *message = new_text("%s; and %zu more", named, count - MOST_NAMED);
        free(named);
    }
    return worst;
}

/* If the name looks as if it was meant for an expression, this also says why it is none. */
static char *
explain_absence(const struct gate *gate, const struct run *run, const char *name, bool is_glob)
{
    const char *first = strstr(name, "::");
    bool has_operator = name == gate->name && strpbrk(name, is_glob ? "+/()" : "+-/()\"");
    char *cause = is_glob ? NULL : explain_unknown_name(run, name);
    char *syntax = has_operator && gate->expression_error.cause
                       ? new_text(" (nor is it an expression: at column %zu, %s)",
                                  gate->expression_error.column, gate->expression_error.cause)
                       : new_text("%s", has_operator && first && strstr(first + 2, "::")
                                            ? " (an operator needs a space on each side)"
                                        : has_operator && strchr(name, '(')
                                            ? " (the functions are min, mean and max)"
                                            : "");
    char *message = is_glob ? new_text("no event matches%s", syntax)
                            : new_text("the event %s%s", cause, syntax);

    free(syntax);
    free(cause);
    return message;
}

enum outcome
gate_check(const struct gate *gate, const struct run *run, char **message)
{
    struct subject subject = subject_find(run, gate->name);

    if (!subject.event && is_expression(gate) && !gate->expression->name)
        return check_expression(gate, run, message);

    const char *name = !subject.event && is_expression(gate) ? gate->expression->name : gate->name;
    bool is_glob = name == gate->name && strpbrk(name, "*?[");

    /* A member's name comes from the program's data, which must not switch a glob off. */
    if ((subject = subject_find(run, name)).event &&
        !(is_glob && subject.event->family && strpbrk(name, "*?")))
        return check_name(gate, subject, message);
    FOR_EACH(const struct event, event, &run->events)
        if (is_glob && is_match(name, event))
            return check_glob(gate, run, message);
    *message = explain_absence(gate, run, name, is_glob);
    return FAILED;
}

/* A region stands for its count. */
static const struct event *
counter_of(const struct event *event)
{
    if (event_kind(event)->has_entries && event->modifiers.count)
        event = event->modifiers.items[0];
    return event->order && event_kind(event)->sees_increments ? event : NULL;
}

const struct event *
gate_find_breach(const struct gate *gate, const struct run *run, int64_t *at)
{
    const char *name =
        gate->expression && gate->expression->name ? gate->expression->name : gate->name;

    if (gate_holds(gate, INFINITY)) /* no count is too high for it */
        return NULL;
    FOR_EACH(const struct event, event, &run->events) {
        const struct event *counter = is_match(name, event) ? counter_of(event) : NULL;
        int64_t total = counter ? total_of_event(counter).value.integer : 0;

        if (total < 1 || (long double)total < gate->bound || gate_holds(gate, (long double)total))
            continue;

        long double first =
            !strcmp(gate->relation, "<") ? ceill(gate->bound) : floorl(gate->bound) + 1;

        *at = first < 1 ? 1 : (int64_t)first;
        return counter;
    }
    return NULL;
}
