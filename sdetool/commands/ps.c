#include <stdlib.h>

#include "commands/commands.h"
#include "input/options.h"
#include "observe/survey.h"
#include "show/json.h"
#include "show/table.h"
#include "util/memory.h"
#include "util/output.h"
#include "util/process.h"
#include "util/text.h"

enum {
    OPTION_JSON = 0x100,
    LONGEST_COMMAND = 4096,
    WIDEST_COMMAND = 60, /* in a table */
};

static error_t
parse_option(int key, __attribute__((unused)) char *argument, struct argp_state *state)
{
    if (key != OPTION_JSON)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"json", OPTION_JSON, NULL, 0, "Print JSON", 0}, {0}},
    .parser = parse_option,
    .doc = "List your running processes that have events.\v"
           "Example:\n  sdetool ps --json",
};

/* A JSON object serves as a set that keeps its order. */
static void
add_libraries(json_t *libraries, const struct process *process)
{
    FOR_EACH(const struct process_event, each, &process->process_events) {
        const char *name = each->rank_event->event->name, *end = strstr(name, "::");
        char *library = must(strndup(name, end ? (size_t)(end - name) : strlen(name)));

        json_object_set_new_nocheck(libraries, library, json_null());
        free(library);
    }
}

static json_t *
describe(const struct sampler *sampler, json_t *libraries)
{
    char command[LONGEST_COMMAND];
    json_t *names = json_array();

    process_command((pid_t)sampler->writer.pid, command, sizeof command);
    for (void *at = json_object_iter(libraries); at; at = json_object_iter_next(libraries, at))
        json_array_append_new(names, text_json(json_object_iter_key(at)));
    return must(json_pack("{sI so so so}", "pid", (json_int_t)sampler->writer.pid, "rank",
                          sampler->has_rank ? json_integer((json_int_t)sampler->writer.rank.number)
                                            : json_null(),
                          "command", text_json(command), "libraries", names));
}

/* The arenas of one process are next to each other. */
static json_t *
describe_all(const struct list *samplers)
{
    json_t *processes = json_array(), *libraries = json_object();

    FOR_EACH(const struct sampler, sampler, samplers) {
        const struct sampler *next =
            sampler_index + 1 < samplers->count ? samplers->items[sampler_index + 1] : NULL;

        if (sampler->writer.process)
            add_libraries(libraries, sampler->writer.process);
        if (next && next->writer.pid == sampler->writer.pid)
            continue;
        if (json_object_size(libraries))
            json_array_append_new(processes, describe(sampler, libraries));
        json_object_clear(libraries);
    }
    json_decref(libraries);
    return processes;
}

static void
add_row(struct table *table, const json_t *process)
{
    const json_t *rank = json_object_get(process, "rank");
    const json_t *libraries = json_object_get(process, "libraries");
    char *command =
        text_fitted(json_string_value(json_object_get(process, "command")), WIDEST_COMMAND);
    char *names = new_text("%s", json_string_value(json_array_get(libraries, 0)));

    for (size_t i = 1; i < json_array_size(libraries); i++) {
        char *longer = new_text("%s, %s", names, json_string_value(json_array_get(libraries, i)));

        free(names);
        names = longer;
    }
    table_add(table, "%lld", json_integer_value(json_object_get(process, "pid")));
    if (json_is_null(rank))
        table_add(table, "-");
    else
        table_add(table, "%lld", json_integer_value(rank));
    table_add(table, "%s", command);
    table_add(table, "%s", names);
    free(names);
    free(command);
}

static void
print_table(const json_t *processes, FILE *output)
{
    static const char *const headings[] = {"PID", "RANK", "COMMAND", "LIBRARIES"};
    struct table table = {.alignment = "rrll"};

    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        table_add(&table, "%s", headings[i]);
    for (size_t i = 0; i < json_array_size(processes); i++)
        add_row(&table, json_array_get(processes, i));
    table_print(&table, output);
}

int
command_ps(int argc, char **argv)
{
    struct run run = {0};
    struct survey survey = {
        {&(struct list){0}, .defines_all = true}, {&run, .rank.size = 1}, .is_of_everything = true};
    struct output output = output_open(NULL, stdout);
    bool is_json = false;

    options_parse(&parser, argc, argv, &is_json);
    survey_sample(&survey, SAMPLE_DEFINITIONS, true);

    json_t *processes = describe_all(&survey.samplers);

    if (is_json)
        json_print(must(json_pack("{si sO}", "format", JSON_FORMAT, "processes", processes)),
                   stdout);
    else
        print_table(processes, stdout);
    json_decref(processes);

    bool is_successful = output_close(&output);

    survey_explain(&survey);
    survey_free(&survey);
    run_free(&run);
    return is_successful ? EXIT_SUCCESS : EXIT_FAILURE;
}
