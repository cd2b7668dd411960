#include <inttypes.h>
#include <math.h>

#include "export/exporter.h"
#include "show/number.h"
#include "util/list.h"
#include "util/text.h"

enum {
    LONGEST_NAME = 3900, /* ViTE fails somewhere between 4,000 and 5,000 bytes */
};

/* A line starts with its record's place in this table. */
enum line {
    CONTAINER_TYPE,
    VARIABLE_TYPE,
    EVENT_TYPE,
    CREATE_CONTAINER,
    DESTROY_CONTAINER,
    SET_VARIABLE,
    NEW_EVENT,
    STATE_TYPE,
    PUSH_STATE,
    POP_STATE,
};

/* pj_dump narrows a Value to a float, so its digits are repeated as Exact, for `pj_dump -u`. */
static const char *const definitions[][7] = {
    {"PajeDefineContainerType", "Alias string", "Type string", "Name string"},
    {"PajeDefineVariableType", "Alias string", "Type string", "Name string", "Color color"},
    {"PajeDefineEventType", "Alias string", "Type string", "Name string"},
    {"PajeCreateContainer", "Time date", "Alias string", "Type string", "Container string",
     "Name string"},
    {"PajeDestroyContainer", "Time date", "Type string", "Name string"},
    {"PajeSetVariable", "Time date", "Type string", "Container string", "Value double",
     "Exact string"},
    {"PajeNewEvent", "Time date", "Type string", "Container string", "Value string"},
    {"PajeDefineStateType", "Alias string", "Type string", "Name string"},
    {"PajePushState", "Time date", "Type string", "Container string", "Value string"},
    {"PajePopState", "Time date", "Type string", "Container string"},
};

static void
write_definitions(FILE *output)
{
    for (size_t line = 0; line < sizeof definitions / sizeof *definitions; line++) {
        fprintf(output, "%%EventDef %s %zu\n", definitions[line][0], line);
        for (const char *const *field = &definitions[line][1]; *field; field++)
            fprintf(output, "%% %s\n", *field);
        fputs("%EndEventDef\n", output);
    }
}

/* The format has no escapes, so what would end a name is spelt out. */
static char *
name_of(const char *text, FILE *output)
{
    (void)output;
    return text_cut(text_printable_without(text, "\""), LONGEST_NAME);
}

static void
begin(struct trace *trace)
{
    static const char *const colours[] = {"0.12 0.47 0.71", "1.0 0.5 0.05",  "0.17 0.63 0.17",
                                          "0.84 0.15 0.16", "0.58 0.4 0.74", "0.09 0.75 0.81"};
    FILE *output = trace->output;

    write_definitions(output);
    fprintf(output, "%d tj 0 \"Job\"\n%d tr tj \"Rank\"\n", CONTAINER_TYPE, CONTAINER_TYPE);
    fprintf(output, "%d tm tr \"mark\"\n", EVENT_TYPE);
    FOR_EACH(const struct event, event, &trace->events)
        fprintf(output, "%d v%zu tr \"%s\" \"%s\"\n", VARIABLE_TYPE, event->id,
                trace->texts[event->id], colours[event_index % (sizeof colours / sizeof *colours)]);
    if (trace->run->lanes.count)
        fprintf(output, "%d tt tr \"Thread\"\n%d ts tt \"region\"\n%d tu tt \"unfinished\"\n",
                CONTAINER_TYPE, STATE_TYPE, EVENT_TYPE);
    fprintf(output, "%d 0.0 j tj 0 \"job\"\n", CREATE_CONTAINER);
    FOR_EACH(const struct process, process, &trace->ranks)
        fprintf(output, "%d 0.0 r%" PRIu32 " tr j \"rank %" PRIu32 "\"\n", CREATE_CONTAINER,
                process->rank, process->rank);
    FOR_EACH(const struct lane, lane, &trace->run->lanes)
        fprintf(output, "%d 0.0 t%zu tt r%" PRIu32 " \"rank %" PRIu32 " thread %" PRIu64 "\"\n",
                CREATE_CONTAINER, lane->id, lane->process->rank, lane->process->rank, lane->tid);
}

static void
write_value(struct trace *trace, const struct rank_event *rank_event, struct sde_value value,
            int64_t time)
{
    struct number_text number = value_text(value);
    /* pj_dump stops at a subnormal Value. */
    const char *rough = fpclassify(value.real) == FP_SUBNORMAL ? "0" : number.text;

    fprintf(trace->output, "%d " SECONDS_FORMAT " v%zu r%" PRIu32 " %s %s\n", SET_VARIABLE,
            SECONDS_PARTS(time), rank_event->event->id, rank_event->rank, rough, number.text);
}

static void
write_mark(struct trace *trace, const struct rank_event *rank_event, uint64_t crossings,
           int64_t time)
{
    (void)crossings;
    fprintf(trace->output, "%d " SECONDS_FORMAT " tm r%" PRIu32 " \"%s\"\n", NEW_EVENT,
            SECONDS_PARTS(time), rank_event->rank, trace->texts[rank_event->event->id]);
}

static void
enter(struct trace *trace, const struct lane *lane, const struct event *region, int64_t time)
{
    fprintf(trace->output, "%d " SECONDS_FORMAT " ts t%zu \"%s\"\n", PUSH_STATE,
            SECONDS_PARTS(time), lane->id, trace->texts[region->id]);
}

static void
leave(struct trace *trace, const struct lane *lane, const struct event *region, bool is_finished,
      int64_t time)
{
    if (!is_finished)
        fprintf(trace->output, "%d " SECONDS_FORMAT " tu t%zu \"%s\"\n", NEW_EVENT,
                SECONDS_PARTS(time), lane->id, trace->texts[region->id]);
    fprintf(trace->output, "%d " SECONDS_FORMAT " ts t%zu\n", POP_STATE, SECONDS_PARTS(time),
            lane->id);
}

static void
end(struct trace *trace)
{
    FOR_EACH(const struct lane, lane, &trace->run->lanes)
        fprintf(trace->output, "%d " SECONDS_FORMAT " tt t%zu\n", DESTROY_CONTAINER,
                SECONDS_PARTS(trace->duration), lane->id);
    FOR_EACH(const struct process, process, &trace->ranks)
        fprintf(trace->output, "%d " SECONDS_FORMAT " tr r%" PRIu32 "\n", DESTROY_CONTAINER,
                SECONDS_PARTS(trace->duration), process->rank);
    fprintf(trace->output, "%d " SECONDS_FORMAT " tj j\n", DESTROY_CONTAINER,
            SECONDS_PARTS(trace->duration));
}

const struct exporter paje_exporter = {.name = "paje",
                                       .name_of = name_of,
                                       .begin = begin,
                                       .value = write_value,
                                       .mark = write_mark,
                                       .enter = enter,
                                       .leave = leave,
                                       .end = end};
