/* Chrome's trace-event JSON. Counters belong to a process there, so each rank is one. */
#include <inttypes.h>
#include <math.h>

#include "export/exporter.h"
#include "show/number.h"
#include "util/list.h"
#include "util/memory.h"
#include "util/text.h"

#define PLACE_FORMAT "\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":%" PRId64 ".%03" PRId64
#define PLACE_PARTS(rank, time) (rank) + 1, (rank) + 1, (time) / 1000, (time) % 1000
/* Hosts may share a real thread id, so lanes are numbered after the ranks, and named by their ids.
 */
#define LANE_PARTS(lane, time)                                                                     \
    (lane)->process->rank + 1, (uint32_t)((lane)->process->run->size + 1 + (lane)->id),            \
        (time) / 1000, (time) % 1000

static char *
name_of(const char *text, FILE *output)
{
    json_t *name = text_json(text);
    char *encoded = must(json_dumps(name, JSON_ENCODE_ANY));

    (void)output;
    json_decref(name);
    return encoded;
}

static void
begin(struct trace *trace)
{
    fputs("{\"traceEvents\":[", trace->output);
    FOR_EACH(const struct process, process, &trace->ranks)
        fprintf(trace->output,
                "%s\n{\"ph\":\"M\"," PLACE_FORMAT ",\"name\":\"process_name\","
                "\"args\":{\"name\":\"rank %" PRIu32 "\"}}",
                process_index ? "," : "", PLACE_PARTS(process->rank, INT64_C(0)), process->rank);
    FOR_EACH(const struct lane, lane, &trace->run->lanes)
        fprintf(trace->output,
                ",\n{\"ph\":\"M\"," PLACE_FORMAT ",\"name\":\"thread_name\","
                "\"args\":{\"name\":\"thread %" PRIu64 "\"}}",
                LANE_PARTS(lane, INT64_C(0)), lane->tid);
}

static void
write_value(struct trace *trace, const struct rank_event *rank_event, struct sde_value value,
            int64_t time)
{
    if (fpclassify(value.real) == FP_SUBNORMAL) /* Perfetto refuses these */
        value = value_of_real(0);
    if (isfinite(value.real)) /* JSON has no other numbers */
        fprintf(trace->output,
                ",\n{\"ph\":\"C\"," PLACE_FORMAT ",\"name\":%s,\"args\":{\"value\":%s}}",
                PLACE_PARTS(rank_event->rank, time), trace->texts[rank_event->event->id],
                value_text(value).text);
}

static void
write_mark(struct trace *trace, const struct rank_event *rank_event, uint64_t crossings,
           int64_t time)
{
    fprintf(trace->output,
            ",\n{\"ph\":\"i\",\"s\":\"p\"," PLACE_FORMAT
            ",\"name\":%s,\"args\":{\"crossings\":%" PRIu64 "}}",
            PLACE_PARTS(rank_event->rank, time), trace->texts[rank_event->event->id], crossings);
}

static void
enter(struct trace *trace, const struct lane *lane, const struct event *region, int64_t time)
{
    fprintf(trace->output, ",\n{\"ph\":\"B\"," PLACE_FORMAT ",\"name\":%s}", LANE_PARTS(lane, time),
            trace->texts[region->id]);
}

static void
leave(struct trace *trace, const struct lane *lane, const struct event *region, bool is_finished,
      int64_t time)
{
    fprintf(trace->output, ",\n{\"ph\":\"E\"," PLACE_FORMAT ",\"name\":%s%s}",
            LANE_PARTS(lane, time), trace->texts[region->id],
            is_finished ? "" : ",\"args\":{\"unfinished\":true}");
}

static void
end(struct trace *trace)
{
    fputs("\n]}\n", trace->output);
}

const struct exporter perfetto_exporter = {.name = "perfetto",
                                           .name_of = name_of,
                                           .begin = begin,
                                           .value = write_value,
                                           .mark = write_mark,
                                           .enter = enter,
                                           .leave = leave,
                                           .end = end};
