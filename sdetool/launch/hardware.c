#include "launch/hardware.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "launch/with_papi.h"
#include "model/total.h"
#include "util/fail.h"
#include "util/memory.h"

enum {
    MAX_NATIVES = 16,
};

/* What the kernel gives for a counter. The last two are times. */
struct reading {
    uint64_t count, enabled, running;
};

struct native {
    int descriptor;
    struct reading last; /* at the last sample before which it had run */
    long double total;
};

struct hardware_event {
    char *name;
    uint64_t order;
    struct preset preset;
    struct native natives[MAX_NATIVES];
    size_t opened;
    bool is_clock, is_defined, has_value, is_scaled;
    int64_t written;
};

#if HAVE_PFM

#include <perfmon/pfmlib_perf_event.h>

static int
encode(const char *name, struct perf_event_attr *attributes)
{
    pfm_perf_encode_arg_t argument = {.attr = attributes, .size = sizeof argument};
    int result = pfm_initialize();

    *attributes = (struct perf_event_attr){.size = sizeof *attributes};
    return result == PFM_SUCCESS
               ? pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &argument)
               : result;
}

static bool
is_native(const char *name)
{
    struct perf_event_attr attributes;

    return encode(name, &attributes) == PFM_SUCCESS;
}

/* Counting one of these in user mode alone would always give 0. */
static bool
is_raised_by_kernel(const struct perf_event_attr *attributes)
{
    enum {
        CGROUP_SWITCHES = 11, /* older headers lack it */
    };

    return attributes->type == PERF_TYPE_TRACEPOINT ||
           (attributes->type == PERF_TYPE_SOFTWARE &&
            (attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             attributes->config == CGROUP_SWITCHES));
}

/* The parts of an event are a group, so that they run at the same times. Returns why it cannot, or
 * NULL. */
static const char *
open_native(struct hardware_event *event, const char *name, pid_t pid)
{
    struct perf_event_attr attributes;
    int result = encode(name, &attributes);

    if (result != PFM_SUCCESS)
        return pfm_strerror(result);
    attributes.inherit = 1;
    attributes.disabled = attributes.enable_on_exec = !event->opened;
    if (is_raised_by_kernel(&attributes))
        attributes.exclude_kernel = 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

    int descriptor =
        perf_event_open(&attributes, pid, -1, event->opened ? event->natives[0].descriptor : -1,
                        PERF_FLAG_FD_CLOEXEC);

    if (descriptor < 0)
        return errno == ENOENT || errno == EOPNOTSUPP ? "this machine has no such counter"
               : errno == EACCES || errno == EPERM
                   ? "not permitted; see /proc/sys/kernel/perf_event_paranoid"
                   : strerror(errno);
    event->natives[event->opened++].descriptor = descriptor;
    event->is_clock =
        attributes.type == PERF_TYPE_SOFTWARE && attributes.config <= PERF_COUNT_SW_TASK_CLOCK;
    return NULL;
}

#else

static bool
is_native(const char *name)
{
    (void)name;
    return false;
}

static const char *
open_native(struct hardware_event *event, const char *name, pid_t pid)
{
    (void)event, (void)name, (void)pid;
    return "this sdetool was built without libpfm";
}

#endif

static bool
is_preset(const char *name)
{
    return !strncmp(name, "PAPI_", strlen("PAPI_")) && !strstr(name, "::");
}

/* libpfm would read a comma as the end of the name. A text with a blank is an expression. */
bool
hardware_knows(const char *name)
{
    return !strpbrk(name, "*?[, (\"") &&
           (is_preset(name) || !strncmp(name, "perf::", strlen("perf::")) || is_native(name));
}

void
hardware_free(void *item)
{
    struct hardware_event *event = item;

    for (size_t i = 0; i < event->opened; i++)
        close(event->natives[i].descriptor);
    list_clear(&event->preset.natives, free);
    free(event->preset.formula);
    free(event->preset.description);
    free(event->name);
    free(event);
}

void
hardware_add(struct list *events, const char *name, uint64_t order, pid_t pid)
{
    FOR_EACH(const struct hardware_event, known, events)
        if (!strcmp(known->name, name))
            return;

    struct hardware_event *event = new_zeroed(1, sizeof *event);
    const char *refusal = NULL;

    event->name = must(strdup(name));
    event->order = order;
    if (is_preset(name))
        refusal = papi_describe_preset(name, &event->preset);
    else
        list_add(&event->preset.natives, must(strdup(name)));
    for (size_t i = 0; !refusal && i < event->preset.natives.count && i < MAX_NATIVES; i++)
        refusal = open_native(event, event->preset.natives.items[i], pid);
    if (refusal) {
        warning("warning: cannot count %s, which is skipped: %s", name, refusal);
        hardware_free(event);
    } else {
        list_add(events, event);
    }
}

/* A counter that had to share the hardware is scaled up. That is done for each stretch by itself,
 * since scaling the whole again could make it fall. Returns whether it was needed. */
static bool
read_native(struct native *native)
{
    const struct reading *last = &native->last;
    struct reading now;

    if (read(native->descriptor, &now, sizeof now) != sizeof now)
        return false;
    if (now.running > last->running) {
        native->total +=
            (long double)(now.count - last->count) * ((long double)(now.enabled - last->enabled) /
                                                      (long double)(now.running - last->running));
        native->last = now;
    }
    return now.running && now.running < now.enabled;
}

static int64_t
evaluate(const struct hardware_event *event)
{
    long double stack[2 * MAX_NATIVES] = {0};
    size_t depth = 0;

    for (const char *token = event->preset.formula ? event->preset.formula : "N0"; *token;
         token += strcspn(token, "|"), token += *token == '|') {
        if (depth >= 2 && strchr("+-*/", *token)) {
            long double right = stack[--depth], *left = &stack[depth - 1];

            *left = *token == '+'   ? *left + right
                    : *token == '-' ? *left - right
                    : *token == '*' ? *left * right
                                    : (right != 0 ? *left / right : 0);
        } else if (depth < 2 * MAX_NATIVES) {
            size_t number = strtoul(token + (*token == 'N'), NULL, 10);

            stack[depth++] = *token == 'N' && number < event->opened ? event->natives[number].total
                                                                     : (long double)number;
        }
    }
    return (int64_t)stack[0];
}

static void
define(struct hardware_event *event, uint64_t index, struct writer *writer)
{
    writer_define(writer,
                  &(struct event_definition){
                      .index = index,
                      .order = event->order,
                      .kind = KIND_HARDWARE,
                      .type = SDE_TYPE_INTEGER,
                      .name = event->name,
                      .unit = event->is_clock ? "ns" : "",
                      .description = event->preset.description ? event->preset.description : "",
                  });
    event->is_defined = true;
}

static void
sample(struct hardware_event *event, uint64_t index, struct writer *writer)
{
    bool has_run = true, is_scaled = false;

    for (size_t i = 0; i < event->opened; i++) {
        is_scaled |= read_native(&event->natives[i]);
        has_run &= event->natives[i].last.running > 0;
    }
    if (is_scaled && !event->is_scaled) {
        event->is_scaled = true;
        writer_begin(writer, RECORD_ESTIMATE);
        writer_put(index);
        writer_put(true);
    }

    int64_t value = evaluate(event);

    /* A difference of two counters can fall, since they are not read at one instant. */
    if (has_run && (!event->has_value || value > event->written)) {
        event->written = value > 0 ? value : 0;
        event->has_value = true;
        writer_add_value(writer, index, value_of_integer(event->written));
    }
}

void
hardware_sample(const struct list *events, struct writer *writer)
{
    FOR_EACH(struct hardware_event, event, events) {
        if (!event->is_defined)
            define(event, event_index, writer);
        sample(event, event_index, writer);
    }
}

void
hardware_explain(const struct list *events)
{
    FOR_EACH(const struct hardware_event, event, events)
        if (!event->has_value)
            warning("warning: %s has no value, since its counter never ran: the command may have "
                    "been on another kind of core, or no register was free",
                    event->name);
}
