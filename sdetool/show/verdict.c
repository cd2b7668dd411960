#include "show/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "base/suffix.h"
#include "model/total.h"
#include "show/number.h"
#include "util/fail.h"
#include "util/memory.h"

/* The name without a view's suffix, which the caller frees. */
static char *
target_of(const char *name, int64_t *scale)
{
    size_t length = strlen(name);
    struct sdei_suffixes suffixes = {.scope = SDEI_SCOPE_PROCESS}; /* so that it takes no other */

    sdei_suffix_take(name, &length, &suffixes);
    *scale = suffixes.scale;
    return must(strndup(name, length));
}

void
verdict_add_patterns(const struct list *gates, struct list *patterns)
{
    FOR_EACH(const struct gate, gate, gates) {
        int64_t scale;
        char *target = target_of(gate->name, &scale);

        list_add(patterns, must(strdup(gate->name)));
        if (scale)
            list_add(patterns, target);
        else
            free(target);
    }
}

static const struct event *
find_total(const struct run *run, const char *name, struct total *total)
{
    const struct event *event = run_find_event(run, name);
    int64_t scale = 0;

    if (!event) {
        char *target = target_of(name, &scale);

        event = run_find_event(run, target);
        free(target);
    }
    if (!event)
        return NULL;
    *total = total_of_event(event);
    if (scale && total->value.type == SDE_TYPE_REAL)
        total->value = value_of_integer(value_of_real(total->value.real * (double)scale).integer);
    else if (scale && total->value.type == SDE_TYPE_INTEGER)
        total->value =
            value_of_integer((int64_t)((uint64_t)total->value.integer * (uint64_t)scale));
    return event;
}

static bool
check(const struct gate *gate, const struct run *run)
{
    struct total total = {0};
    const struct event *event = find_total(run, gate->name, &total);
    const char *nearest = event || !strncmp(gate->name, "PAPI_", strlen("PAPI_"))
                              ? NULL
                              : run_nearest_name(run, gate->name);
    bool holds = !run->incomplete && !total.is_stale && total.value.type != SDE_TYPE_NONE &&
                 gate_holds(gate, value_exactly(total.value));
    bool is_settled = total.is_final || total.is_current;
    char *finding =
        run->incomplete ? new_text("the totals are incomplete")
        : !event ? new_text("the event never appeared%s%s%s", nearest ? "; did you mean " : "",
                            nearest ? nearest : "", nearest ? "?" : "")
        : total.value.type == SDE_TYPE_NONE
            ? new_text(total.is_stale ? "its value is unavailable from outside the process"
                                      : "the event has no value")
            : new_text("it is %s%s", value_text(total.value).text,
                       total.is_stale ? ", which is stale"
                       : !is_settled  ? ", which is not final"
                                      : "");

    if (!holds || !is_settled)
        warning("%s: %s %s %s: %s", holds ? "warning: gate holds so far" : "gate failed",
                gate->name, gate->relation, gate->bound_text, finding);
    free(finding);
    return holds;
}

bool
verdict_check(const struct list *gates, const struct run *run)
{
    bool all_hold = true;

    FOR_EACH(const struct gate, gate, gates)
        all_hold &= check(gate, run);
    return all_hold;
}
