#include "events.h"

#include "papi_sets.h"
#include "run.h"

const struct event_facts events[EVENTS] = {
    [DELTA] = {"delta", .sources = 1u << DELTA},
    [DELTA_RW] = {"delta_rw", .sources = 1u << DELTA_RW, .is_writable = true},
    [INSTANT] = {"instant", .sources = 1u << INSTANT, .is_instant = true},
    [INSTANT_RW] = {"instant_rw", .sources = 1u << INSTANT_RW, .is_instant = true,
                    .is_writable = true},
    [DELTA_VARIABLE] = {"delta_variable", .sources = 1u << DELTA_VARIABLE, .is_writable = true},
    [INSTANT_VARIABLE] = {"instant_variable", .sources = 1u << INSTANT_VARIABLE,
                          .is_instant = true},
    [COUNTER_SUM] = {"counter_sum", .sources = 1u << DELTA_RW | 1u << INSTANT},
    [COUNTER_MAX] = {"counter_max", .sources = 1u << DELTA | 1u << DELTA_RW, .is_maximum = true},
    [MIXED_SUM] = {"mixed_sum", .sources = 1u << INSTANT | 1u << DELTA_VARIABLE},
};

static const char *const suffixes[] = {[PLAIN] = "", [THREAD] = ":THREAD", [PROCESS] = ":PROCESS"};

static struct name names[EVENTS][COUNT_OF(suffixes)];
static void *counters[COUNTERS];
static atomic_llong variables[SOURCES - COUNTERS];

static bool
has_only_counters(enum event event)
{
    return events[event].sources < 1u << COUNTERS;
}

static bool
takes_suffixes(enum event event)
{
    return has_only_counters(event) && run_has(SUFFIXES);
}

static void
register_event(enum event event)
{
    const struct event_facts *facts = &events[event];
    int mode = (facts->is_instant ? PAPI_SDE_INSTANT : PAPI_SDE_DELTA) |
               (facts->is_writable ? PAPI_SDE_RW : PAPI_SDE_RO);

    if (event < COUNTERS)
        OK(papi_sde_create_counter(library, facts->text, mode, &counters[event]));
    else if (event < SOURCES)
        export_variable(facts->text, mode, (long long *)&variables[event - COUNTERS]);
    else
        for (enum event member = 0; member < SOURCES; member++)
            if (facts->sources & 1u << member)
                OK(papi_sde_add_counter_to_group(library, events[member].text, facts->text,
                                                 facts->is_maximum ? PAPI_SDE_MAX : PAPI_SDE_SUM));
}

static void
look_up_name(enum event event, enum suffix suffix)
{
    struct name *name = &names[event][suffix];

    snprintf(name->text, sizeof name->text, "%s%s", events[event].text, suffixes[suffix]);
    name->code = code_of(name->text);
    name->event = event;
    name->suffix = suffix;
    name->is_per_thread = suffix == THREAD || (suffix == PLAIN && configuration.has_thread_scope &&
                                               has_only_counters(event));
}

void
events_register(void)
{
    for (enum event event = 0; event < EVENTS; event++) {
        register_event(event);
        look_up_name(event, PLAIN);
        if (takes_suffixes(event)) {
            look_up_name(event, THREAD);
            look_up_name(event, PROCESS);
        }
    }
}

/* Mostly the usual name for all threads' increments, so that sets often meet on it. */
const struct name *
events_random_name(enum event event)
{
    if (!takes_suffixes(event))
        return &names[event][PLAIN];
    if (random_below(2))
        return &names[event][random_below(COUNT_OF(suffixes))];
    return &names[event][configuration.has_thread_scope ? PROCESS : PLAIN];
}

bool
events_is_polled(const struct name *name)
{
    return name->event >= COUNTERS;
}

bool
events_depends_on(const struct name *name, enum event source)
{
    return events[name->event].sources & 1u << source;
}

bool
events_is_writable(const struct name *name)
{
    return events[name->event].is_writable && !name->is_per_thread;
}

void
events_add(enum event source, long long amount, bool is_inline)
{
    if (source >= COUNTERS)
        variables[source - COUNTERS] += amount;
    else if (is_inline)
        sde_counter_add(counters[source], amount);
    else
        REQUIRE(papi_sde_inc_counter(counters[source], amount) == SDE_OK);
}

void
events_reset_counter(enum event counter)
{
    REQUIRE(papi_sde_reset_counter(counters[counter]) == SDE_OK);
}
