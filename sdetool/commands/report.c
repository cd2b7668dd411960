#include <inttypes.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "input/options.h"
#include "show/json.h"
#include "show/number.h"
#include "show/sparkline.h"
#include "show/table.h"
#include "show/totals.h"
#include "show/verdict.h"
#include "util/list.h"
#include "util/output.h"

enum {
    OPTION_JSON = 0x100,
};

struct options {
    const char *folder;
    struct list gates;
    bool is_json;
};

/* Over the ranks that have a value. */
struct spread {
    struct sde_value minimum, mean, maximum;
    uint32_t rank_of_maximum;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->gates;
    else if (key == OPTION_JSON)
        options->is_json = true;
    else
        return options_parse_folder(key, argument, state, &options->folder);
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"json", OPTION_JSON, NULL, 0, "Print JSON", 0}, {0}},
    .parser = parse_option,
    .args_doc = "DIR",
    .doc = "Summarise a recording: each event's total, its spread over ranks, and its course.\v"
           "Gates apply to the totals.\n\n"
           "Example:\n  sdetool report --expect 'Lib::misses <= 4000' run",
    .children = (const struct argp_child[]){{.argp = &gate_options}, {0}},
};

static struct spread
spread_of(const struct event *event)
{
    struct spread spread = {0};
    long double sum = 0;
    size_t ranks = 0;

    FOR_EACH(const struct rank_event, rank_event, &event->rank_events) {
        struct sde_value value = total_of_rank_event(rank_event).value;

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
    return spread;
}

static json_t *
json_of_ranks(const struct event *event)
{
    json_t *object = json_of_event(event), *ranks = json_array();
    struct spread spread = spread_of(event);

    json_add_total(object, event, total_of_event(event));
    json_object_set_new(object, "min", value_json(spread.minimum));
    json_object_set_new(object, "mean", value_json(spread.mean));
    json_object_set_new(object, "max", value_json(spread.maximum));
    json_object_set_new(object, "max_rank",
                        spread.maximum.type ? json_integer(spread.rank_of_maximum) : json_null());
    FOR_EACH(const struct rank_event, rank_event, &event->rank_events)
        json_array_append_new(ranks,
                              json_pack("{sI so}", "rank", (json_int_t)rank_event->rank, "value",
                                        value_json(total_of_rank_event(rank_event).value)));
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
static void
print_json(const struct run *run, FILE *output)
{
    struct list events = run_chosen_events(run);

    fprintf(output, "{\"format\": %d, \"ranks\": %" PRIu64 ", \"seconds\": %.9f, \"events\": [\n",
            JSON_FORMAT, run->size, (double)(run->end - run->start) / 1e9);
    FOR_EACH(const struct event, event, &events) {
        fputs(event_index ? "," : " ", output);
        json_print(json_of_ranks(event), output);
    }
    fputs("]}\n", output);
    list_clear(&events, NULL);
}

static void
add_row(struct table *table, const struct event *event, const struct sparkline *sparkline)
{
    struct total total = total_of_event(event);
    struct spread spread = spread_of(event);
    char *course = sparkline_text(sparkline, event), *notes = totals_notes(event, total);

    table_add(table, "%s", event->name);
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

static void
print_table(struct run *run, FILE *output)
{
    static const char *const headings[] = {"event",    "total",     "min", "mean", "max",
                                           "max rank", "over time", "",    ""};
    struct sparkline *sparklines = sparklines_draw(run);
    struct list events = run_chosen_with_modifiers(run);
    struct table table = {.alignment = "lrrrrrlll"};

    fprintf(output, "%" PRIu64 " rank%s, %.3f s\n\n", run->size, run->size == 1 ? "" : "s",
            (double)(run->end - run->start) / 1e9);
    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        table_add(&table, "%s", headings[i]);
    FOR_EACH(const struct event, event, &events)
        if (totals_has_row(event))
            add_row(&table, event, &sparklines[event->id]);
    table_print(&table, output);
    list_clear(&events, NULL);
    free(sparklines);
}

int
command_report(int argc, char **argv)
{
    struct options options = {0};
    struct output output = output_open(NULL, stdout);
    struct run run = {0};

    options_parse(&parser, argc, argv, &options);
    replay_open_recording(&run, options.folder);
    if (options.is_json)
        print_json(&run, output.stream);
    else
        print_table(&run, output.stream);

    bool is_successful = output_close(&output);

    is_successful &= verdict_check(&options.gates, &run);
    list_clear(&options.gates, gate_free);
    run_free(&run);
    return is_successful ? EXIT_SUCCESS : EXIT_FAILURE;
}
