/* The trace is the .prv. The .pcf names its types and values, and the .row its ranks. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "export/exporter.h"
#include "export/precision.h"
#include "protocol/clock.h"
#include "util/fail.h"
#include "util/list.h"
#include "util/memory.h"
#include "util/output.h"
#include "util/text.h"

enum {
    FIRST_CODE = 2000000, /* a range that Extrae leaves free */
    CODE_COUNT = 1000000,
    /* A slice begins with its region's value and ends with 0, as Extrae's user functions do. */
    REGION_CODE = FIRST_CODE - 1,
    UNFINISHED_CODE = FIRST_CODE - 2,
};

struct type {
    uint32_t code, mark_code;
    int decimals;
    long double scale;
    uint64_t misfits; /* the samples that were clamped, rounded to 0 or left out */
};

static int
compare_names(const void *left, const void *right)
{
    return strcmp(((const struct event *)left)->name, ((const struct event *)right)->name);
}

/* A code comes from the name alone, so it is the same in every run, unless two names collide. */
static uint32_t
take_code(bool *is_taken, const char *name, uint32_t seed)
{
    uint32_t code = XXH32(name, strlen(name), seed) % CODE_COUNT;

    while (is_taken[code])
        code = (code + 1) % CODE_COUNT;
    is_taken[code] = true;
    return FIRST_CODE + code;
}

static struct type *
choose_types(struct trace *trace)
{
    struct type *types = new_zeroed(trace->run->events.count, sizeof *types);
    bool *is_taken = new_zeroed(CODE_COUNT, sizeof *is_taken);
    int *decimals = precisions_choose(trace->run);
    struct list by_name = {0};

    if (trace->events.count > CODE_COUNT / 4)
        fail(EXIT_USAGE, "a Paraver trace can hold at most %d events", CODE_COUNT / 4);
    FOR_EACH(const struct event, event, &trace->events)
        list_add(&by_name, event);
    list_sort(&by_name, compare_names);
    FOR_EACH(const struct event, event, &by_name) {
        types[event->id].code = take_code(is_taken, event->name, 0);
        types[event->id].decimals = decimals[event->id];
        types[event->id].scale = powl(10, decimals[event->id]);
    }
    FOR_EACH(const struct event, event, &by_name)
        if (event->marks)
            types[event->id].mark_code = take_code(is_taken, event->name, 1);
    list_clear(&by_name, NULL);
    free(decimals);
    free(is_taken);
    return types;
}

static char *
name_of(const char *text, FILE *output)
{
    (void)output;
    return text_printable(text);
}

static void
write_labels(const struct event *event, FILE *output)
{
    if (event->labels.count)
        fputs("VALUES\n", output);
    FOR_EACH(const struct label, label, &event->labels) {
        char *text = text_printable(label->text);

        if (label->value < 0 || label->value > INT32_MAX)
            warning("warning: Paraver may not show the label '%s' of %s: its value is outside 0 to "
                    "2147483647",
                    label->text, event->name);
        fprintf(output, "%" PRId64 " %s\n", label->value, text[strspn(text, " ")] ? text : "-");
        free(text);
    }
}

static void
write_regions(const struct trace *trace, FILE *output)
{
    fprintf(output, "EVENT_TYPE\n0 %d region\n0 %d unfinished region\nVALUES\n0 End\n", REGION_CODE,
            UNFINISHED_CODE);
    FOR_EACH(const struct event, region, &trace->regions)
        fprintf(output, "%zu %s\n", region->id + 1, trace->texts[region->id]);
    fputc('\n', output);
}

/* Each type has a block of its own, since PRECISION and VALUES apply to a whole block. */
static void
write_configuration(const struct trace *trace, FILE *output)
{
    FOR_EACH(const struct event, event, &trace->events) {
        const struct type *type = (const struct type *)trace->state + event->id;
        const char *name = trace->texts[event->id];

        fprintf(output, "EVENT_TYPE\n0 %" PRIu32 " %s\n", type->code, name);
        if (event->was_real)
            fprintf(output, "PRECISION %d\n", type->decimals);
        else
            write_labels(event, output);
        if (type->mark_code)
            fprintf(output, "\nEVENT_TYPE\n0 %" PRIu32 " %s (mark)\n", type->mark_code, name);
        fputc('\n', output);
    }
    if (trace->regions.count)
        write_regions(trace, output);
}

/* A rank's first thread has its values, and the others are its lanes. */
static void
write_rows(const struct trace *trace, FILE *output)
{
    fprintf(output, "LEVEL THREAD SIZE %" PRIu64 "\n", trace->run->size + trace->run->lanes.count);
    for (uint64_t rank = 0; rank < trace->run->size; rank++) {
        fprintf(output, "rank %" PRIu64 "\n", rank);
        FOR_EACH(const struct lane, lane, &trace->lanes[rank])
            fprintf(output, "rank %" PRIu64 " thread %" PRIu64 "\n", rank, lane->tid);
    }
}

static void
write_beside(struct trace *trace, const char *extension,
             void (*write)(const struct trace *, FILE *))
{
    char *path =
        new_text("%.*s%s", (int)(strlen(trace->path) - strlen(".prv")), trace->path, extension);
    struct output output = output_open(path, NULL);

    output_begin(&output);
    write(trace, output.stream);
    trace->has_failed |= !output_close(&output);
    free(path);
}

static void
begin(struct trace *trace)
{
    time_t start = trace->run->start / NANOSECONDS_PER_SECOND;
    struct tm local = {0};
    char date[32] = "";

    trace->state = choose_types(trace);
    write_beside(trace, ".pcf", write_configuration);
    write_beside(trace, ".row", write_rows);
    localtime_r(&start, &local);
    strftime(date, sizeof date, "%d/%m/%Y at %H:%M", &local);
    fprintf(trace->output, "#Paraver (%s):%" PRId64 "_ns:0:1:%" PRIu64 "(", date, trace->duration,
            trace->run->size);
    for (uint64_t rank = 0; rank < trace->run->size; rank++)
        fprintf(trace->output, "%s%zu:1", rank ? "," : "", 1 + trace->lanes[rank].count);
    fputs(")\n", trace->output);
}

static void
write_record(const struct trace *trace, const struct rank_event *rank_event, int64_t time,
             uint32_t code, int64_t value)
{
    fprintf(trace->output, "2:0:1:%" PRIu32 ":1:%" PRId64 ":%" PRIu32 ":%" PRId64 "\n",
            rank_event->rank + 1, time, code, value);
}

static void
write_value(struct trace *trace, const struct rank_event *rank_event, struct sde_value value,
            int64_t time)
{
    struct type *type = (struct type *)trace->state + rank_event->event->id;
    long double scaled = value_exactly(value) * type->scale;

    if (!rank_event->event->was_real) {
        write_record(trace, rank_event, time, type->code, value.integer);
        return;
    }
    type->misfits += scaled != 0 && !(fabsl(scaled) >= 0.5 && fabsl(scaled) <= LARGEST_VALUE);
    if (!isnan(scaled))
        write_record(trace, rank_event, time, type->code,
                     llroundl(fmaxl(fminl(scaled, LARGEST_VALUE), -LARGEST_VALUE)));
}

static void
write_mark(struct trace *trace, const struct rank_event *rank_event, uint64_t crossings,
           int64_t time)
{
    const struct type *type = (const struct type *)trace->state + rank_event->event->id;

    if (type->mark_code)
        write_record(trace, rank_event, time, type->mark_code, (int64_t)crossings);
}

static void
write_step(const struct trace *trace, const struct lane *lane, int64_t time, int code, size_t value)
{
    fprintf(trace->output, "2:0:1:%" PRIu32 ":%" PRIu32 ":%" PRId64 ":%d:%zu\n",
            lane->process->rank + 1, lane->number + 1, time, code, value);
}

static void
enter(struct trace *trace, const struct lane *lane, const struct event *region, int64_t time)
{
    write_step(trace, lane, time, REGION_CODE, region->id + 1);
}

static void
leave(struct trace *trace, const struct lane *lane, const struct event *region, bool is_finished,
      int64_t time)
{
    if (!is_finished)
        write_step(trace, lane, time, UNFINISHED_CODE, region->id + 1);
    write_step(trace, lane, time, REGION_CODE, 0);
}

static void
end(struct trace *trace)
{
    FOR_EACH(const struct event, event, &trace->events) {
        const struct type *type = (const struct type *)trace->state + event->id;

        if (type->misfits)
            warning("warning: Paraver has one scale for %s, which %" PRIu64
                    " of its samples do not fit. Those beyond %.2Lg are clamped, those below %.2Lg "
                    "are 0, and NaN is left out",
                    event->name, type->misfits, LARGEST_VALUE / type->scale, 0.5 / type->scale);
    }
    free(trace->state);
}

const struct exporter paraver_exporter = {.name = "paraver",
                                          .extension = ".prv",
                                          .name_of = name_of,
                                          .begin = begin,
                                          .value = write_value,
                                          .mark = write_mark,
                                          .enter = enter,
                                          .leave = leave,
                                          .end = end};
