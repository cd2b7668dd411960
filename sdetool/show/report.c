#include "show/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "show/json.h"
#include "show/notes.h"
#include "show/number.h"
#include "show/profile.h"
#include "show/regions.h"
#include "show/table.h"
#include "show/totals.h"

struct spread
report_spread(const struct event *event)
{
    struct spread spread = {0};
    long double sum = 0;
    size_t ranks = 0;

    FOR_EACH(const struct rank_event, rank_event, &event->rank_events) {
        struct total total = total_of_rank_event(rank_event);
        struct sde_value value = total.value;

        if (total.is_too_large) /* the spread of the other ranks would pass for that of all */
            return (struct spread){0};
        if (value.type == SDE_TYPE_NONE)
            continue;
        if (!ranks || value_exactly(value) < value_exactly(spread.minimum))
            spread.minimum = value;
        if (!ranks || value_exactly(value) > value_exactly(spread.maximum)) {
            spread.maximum = value;
            spread.rank_of_maximum = rank_event->rank;
        }
        sum += value_exactly(value);
        spread.mean = value_of_real((double)(sum / (long double)++ranks));
    }
    if (event_is_state(event))
        spread.mean = (struct sde_value){0};
    return spread;
}

/* There may be thousands, so a rank has only its value and any doubt about that. */
static json_t *
json_of_rank(const struct rank_event *rank_event)
{
    struct total total = total_of_rank_event(rank_event);
    json_t *object = json_pack("{sI so}", "rank", (json_int_t)rank_event->rank, "value",
                               value_json(total.value));

    if (!total.is_final && !total.is_current)
        json_object_set_new(object, "final", json_false());
    if (total_doubt(total))
        json_object_set_new(object, total_doubt(total), json_true());
    if (total.is_too_large)
        json_object_set_new(object, "too_large", json_true());
    return object;
}

static json_t *
json_of_ranks(const struct event *event)
{
    json_t *object = json_of_event(event), *ranks = json_array();
    struct spread spread = report_spread(event);

    json_add_total(object, event, total_of_event(event));
    json_object_set_new(object, "min", value_json(spread.minimum));
    json_object_set_new(object, "mean", value_json(spread.mean));
    json_object_set_new(object, "max", value_json(spread.maximum));
    json_object_set_new(object, "max_rank",
                        spread.maximum.type ? json_integer(spread.rank_of_maximum) : json_null());
    FOR_EACH(const struct rank_event, rank_event, &event->rank_events)
        json_array_append_new(ranks, json_of_rank(rank_event));
    json_object_set_new(object, "ranks", ranks);
    FOR_EACH(const struct event, modifier, &event->modifiers) {
        if (!json_object_get(object, "modifiers"))
            json_object_set_new(object, "modifiers", json_array());
        if (modifier->order)
            json_array_append_new(json_object_get(object, "modifiers"), json_of_ranks(modifier));
    }
    return object;
}

/* One event at a time: a tree of them all would take far more memory than the run. */
void
report_print_json(const struct run *run, int64_t from, int64_t to, bool has_regions,
                  bool has_profile, FILE *output)
{
    struct list events = run_chosen_events(run);
    uint64_t missing = run_count_missing_ranks(run);

    fprintf(output, "{\"format\": %d, \"ranks\": %" PRIu64 ", ", JSON_FORMAT, run->size);
    if (missing)
        fprintf(output, "\"missing_ranks\": %" PRIu64 ", ", missing);
    if (to - from != run->end - run->start)
        fprintf(output, "\"from\": %.9f, \"to\": %.9f, ", (double)from / 1e9, (double)to / 1e9);
    fprintf(output, "\"seconds\": %.9f, \"events\": [\n", (double)(to - from) / 1e9);
    FOR_EACH(const struct event, event, &events) {
        fputs(event_index ? "," : " ", output);
        json_print(json_of_ranks(event), output);
    }
    fputc(']', output);
    if (has_regions)
        regions_print_json(run, UINT64_MAX, "\n", output);
    if (has_profile) {
        fputs(",\n\"profile\": ", output);
        json_print(profile_json(&run->profile), output);
    }
    fputs("}\n", output);
    list_clear(&events, NULL);
}

static void
add_row(struct table *table, const struct event *event, const struct sparkline *sparkline)
{
    struct total total = total_of_event(event);
    struct spread spread = report_spread(event);
    char *course = sparkline_text(sparkline, event),
         *notes = notes_of(extent_of_event(event), total);

    table_add(table, "%s%s", totals_indent(event), event->name);
    table_add(table, "%s", value_readable(total.value).text);
    table_add(table, "%s", value_readable(spread.minimum).text);
    table_add(table, "%s", value_readable(spread.mean).text);
    table_add(table, "%s", value_readable(spread.maximum).text);
    table_add(table, "%s",
              spread.maximum.type ? value_text(value_of_integer(spread.rank_of_maximum)).text
                                  : "-");
    table_add(table, "%s", course);
    table_add(table, "%s", totals_unit(event));
    table_add(table, "%s", notes);
    free(notes);
    free(course);
}

void
report_print_table(const struct run *run, int64_t from, int64_t to,
                   const struct sparkline *sparklines, FILE *output)
{
    static const char *const headings[] = {"event",    "total",     "min", "mean", "max",
                                           "max rank", "over time", "",    ""};
    uint64_t missing = run_count_missing_ranks(run);
    struct list events = run_chosen_with_modifiers(run);
    struct table table = {.alignment = "lrrrrrlll"};

    fprintf(output, "%" PRIu64 " rank%s", run->size, run->size == 1 ? "" : "s");
    if (missing)
        fprintf(output, " (%" PRIu64 " missing)", missing);
    fprintf(output, ", %.3f s", (double)(to - from) / 1e9);
    if (to - from != run->end - run->start)
        fprintf(output, ", from %.3f s to %.3f s", (double)from / 1e9, (double)to / 1e9);
    fputs("\n\n", output);
    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        table_add(&table, "%s", headings[i]);
    FOR_EACH(const struct event, event, &events)
        if (totals_has_row(event))
            add_row(&table, event, &sparklines[event->id]);
    table_print(&table, output);
    list_clear(&events, NULL);
}
