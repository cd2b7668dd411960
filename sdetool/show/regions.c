#include "show/regions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/total.h"
#include "show/number.h"
#include "show/table.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    MOST_COLUMNS = 6,      /* with more counters than this, each gain gets a row */
    MOST_WITH_ZEROS = 100, /* with more counters than this, JSON leaves out gains of 0 */
    DEEPEST_INDENT = 24,
};

struct page {
    const struct run *run;
    uint64_t patterns;
    struct list counters;
    bool *is_final; /* by event id */
    FILE *output;
    struct table table;
    const char *separator;
    size_t printed;
};

static bool
is_shown(uint64_t patterns, const struct event *event)
{
    return event->order && event->order <= patterns && !event->parent &&
           event_kind(event)->sees_increments;
}

bool *
regions_finality(const struct run *run)
{
    bool *is_final = new_zeroed(run->events.count, sizeof *is_final);

    FOR_EACH(const struct event, event, &run->events)
        is_final[event->id] = event_kind(event)->has_entries && total_of_event(event).is_final;
    return is_final;
}

/* With `only_gainers`, the counters that gained nothing in any region are left out. */
static struct page
open_page(const struct run *run, uint64_t patterns, bool only_gainers, FILE *output)
{
    struct page page = {run, patterns, .is_final = regions_finality(run), .output = output};
    struct list chosen = run_chosen_events(run);
    bool *has_gained = new_zeroed(run->events.count, sizeof *has_gained);

    FOR_EACH(const struct path, path, &run->paths.all)
        has_gained[path->event->id] |= path->gain != 0;
    FOR_EACH(const struct event, event, &chosen)
        if (is_shown(patterns, event) && (has_gained[event->id] || !only_gainers))
            list_add(&page.counters, event);
    list_clear(&chosen, NULL);
    free(has_gained);
    return page;
}

static void
close_page(struct page *page)
{
    list_clear(&page->counters, NULL);
    free(page->is_final);
}

static int
compare_gains(const void *left, const void *right)
{
    return event_compare_in_family(((const struct path *)left)->event,
                                   ((const struct path *)right)->event);
}

struct list
regions_gains(const struct path *path, uint64_t patterns)
{
    struct list gains = {0};

    FOR_EACH(const struct path, gain, &path->gains)
        if (gain->gain && is_shown(patterns, gain->event))
            list_add(&gains, gain);
    list_sort(&gains, compare_gains);
    return gains;
}

static bool
has_columns(const struct page *page)
{
    return page->counters.count <= MOST_COLUMNS;
}

static int
indent_of(size_t depth)
{
    return 2 * (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT);
}

static void
add_gain_rows(struct page *page, const struct path *path)
{
    struct list gains = regions_gains(path, page->patterns);

    FOR_EACH(const struct path, gain, &gains) {
        table_add(&page->table, "%*s+ %s", indent_of(path->depth), "", gain->event->name);
        for (size_t i = 0; i < 3; i++)
            table_add(&page->table, "%s", "");
        table_add(&page->table, "%s", sum_text(gain->gain).text);
        table_add(&page->table, "%s", "");
    }
    list_clear(&gains, NULL);
}

/* A figure that no completed entry stands behind is shown as "-". */
static void
add_rows(struct page *page, const struct path *path)
{
    struct table *table = &page->table;
    char *unfinished =
        path->unfinished ? new_text("(%" PRIu64 " unfinished) ", path->unfinished) : NULL;
    char *notes = new_text("%s%s", unfinished ? unfinished : "",
                           page->is_final[path->event->id] ? "" : "(not final)");

    table_add(table, "%*s%s", indent_of(path->depth - 1), "", path->event->name);
    table_add(table, "%" PRIu64, path->count);
    table_add(table, "%s", path->count ? duration_text(path->time).text : "-");
    table_add(table, "%s", path->unfinished ? "-" : duration_text(path_own_time(path)).text);
    for (size_t i = 0; has_columns(page) && i < page->counters.count; i++) {
        __int128_t gain = paths_gain(&page->run->paths, path, page->counters.items[i]);

        table_add(table, "%s", path->count ? sum_text(gain).text : "-");
    }
    if (!has_columns(page))
        table_add(table, "%s", "");
    table_add(table, "%s", text_trim(notes));
    if (!has_columns(page))
        add_gain_rows(page, path);
    free(notes);
    free(unfinished);
    FOR_EACH(const struct path, child, &path->children)
        add_rows(page, child);
}

void
regions_print_table(const struct run *run, uint64_t patterns, FILE *output)
{
    static const char *const headings[] = {"region", "entries", "time", "own time"};

    if (!run->paths.all.count)
        return;

    struct page page = open_page(run, patterns, true, output);
    char *alignment =
        new_text("lrrr%.*sl", has_columns(&page) ? (int)page.counters.count : 1, "rrrrrr");

    page.table.alignment = alignment;
    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        table_add(&page.table, "%s", headings[i]);
    if (has_columns(&page))
        FOR_EACH(const struct event, counter, &page.counters)
            table_add(&page.table, "%s", counter->name);
    else
        table_add(&page.table, "gain");
    table_add(&page.table, "%s", "");
    FOR_EACH(const struct path, path, &run->paths.root.children)
        add_rows(&page, path);
    fputc('\n', output);
    table_print(&page.table, output);
    free(alignment);
    close_page(&page);
}

static void
set_gain(json_t *events, const struct event *counter, __int128_t gain)
{
    json_t *name = text_json(counter->name);

    json_object_set_new(events, json_string_value(name), value_json(value_of_sum(gain)));
    json_decref(name);
}

static json_t *
json_of_gains(const struct page *page, const struct path *path)
{
    struct list gains = regions_gains(path, page->patterns);
    json_t *events = json_object();

    if (page->counters.count <= MOST_WITH_ZEROS)
        FOR_EACH(const struct event, counter, &page->counters)
            set_gain(events, counter, 0);
    FOR_EACH(const struct path, gain, &gains)
        set_gain(events, gain->event, gain->gain);
    list_clear(&gains, NULL);
    return events;
}

static bool
has_too_large_sum(const struct page *page, const struct path *path)
{
    FOR_EACH(const struct path, gain, &path->gains)
        if (is_shown(page->patterns, gain->event) && !value_of_sum(gain->gain).type)
            return true;
    return !value_of_sum(path->time).type;
}

/* `names` has those of the regions around the path. */
static void
print_paths(struct page *page, const struct path *path, json_t *names)
{
    json_array_append_new(names, text_json(path->event->name));

    json_t *object = must(
        json_pack("{sO sI so so so}", "path", names, "count", (json_int_t)path->count, "time",
                  value_json(value_of_sum(path->time)), "own_time",
                  path->unfinished ? json_null() : value_json(value_of_sum(path_own_time(path))),
                  "events", json_of_gains(page, path)));

    if (path->unfinished)
        json_object_set_new(object, "unfinished", json_integer((json_int_t)path->unfinished));
    if (has_too_large_sum(page, path))
        json_object_set_new(object, "too_large", json_true());
    if (!page->is_final[path->event->id])
        json_object_set_new(object, "final", json_false());
    fprintf(page->output, "%s%s%s", page->printed++ ? "," : "", page->separator,
            *page->separator == '\n' ? "  " : "");
    json_dumpf(object, page->output, 0);
    json_decref(object);
    FOR_EACH(const struct path, child, &path->children)
        print_paths(page, child, names);
    json_array_remove(names, json_array_size(names) - 1);
}

void
regions_print_json(const struct run *run, uint64_t patterns, const char *separator, FILE *output)
{
    struct page page = open_page(run, patterns, false, output);
    json_t *names = json_array();

    page.separator = separator;
    if (run->entries_without_path)
        fprintf(output, ",%s\"missing_entries\": %" PRIu64, separator, run->entries_without_path);
    fprintf(output, ",%s\"regions\": [", separator);
    FOR_EACH(const struct path, path, &run->paths.root.children)
        print_paths(&page, path, names);
    fprintf(output, "%s]", page.printed ? separator : "");
    json_decref(names);
    close_page(&page);
}
