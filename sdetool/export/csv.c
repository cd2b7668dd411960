#include <inttypes.h>

#include "export/exporter.h"
#include "show/number.h"
#include "util/text.h"

static char *
name_of(const char *text, FILE *output)
{
    return text_csv(text, output);
}

static void
begin(struct trace *trace)
{
    fputs("time,rank,event,record,value\n", trace->output);
}

static void
write_value(struct trace *trace, const struct rank_event *rank_event, struct sde_value value,
            int64_t time)
{
    const char *doubt = trace->doubts[rank_event->event->id];

    fprintf(trace->output, SECONDS_FORMAT ",%" PRIu32 ",%s,%s,%s\n", SECONDS_PARTS(time),
            rank_event->rank, trace->texts[rank_event->event->id], doubt ? doubt : "sample",
            value_text(value).text);
}

static void
write_mark(struct trace *trace, const struct rank_event *rank_event, uint64_t crossings,
           int64_t time)
{
    fprintf(trace->output, SECONDS_FORMAT ",%" PRIu32 ",%s,mark,%" PRIu64 "\n", SECONDS_PARTS(time),
            rank_event->rank, trace->texts[rank_event->event->id], crossings);
}

static void
write_step(const struct trace *trace, const struct lane *lane, const struct event *region,
           const char *record, int64_t time)
{
    fprintf(trace->output, SECONDS_FORMAT ",%" PRIu32 ",%s,%s,%" PRIu64 "\n", SECONDS_PARTS(time),
            lane->process->rank, trace->texts[region->id], record, lane->tid);
}

static void
enter(struct trace *trace, const struct lane *lane, const struct event *region, int64_t time)
{
    write_step(trace, lane, region, "enter", time);
}

static void
leave(struct trace *trace, const struct lane *lane, const struct event *region, bool is_finished,
      int64_t time)
{
    write_step(trace, lane, region, is_finished ? "leave" : "unfinished", time);
}

const struct exporter csv_exporter = {.name = "csv",
                                      .marks_doubts = true,
                                      .name_of = name_of,
                                      .begin = begin,
                                      .value = write_value,
                                      .mark = write_mark,
                                      .enter = enter,
                                      .leave = leave};
