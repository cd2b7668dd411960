#include "show/totals.h"

#include <inttypes.h>
#include <stdlib.h>

#include "show/json.h"
#include "show/notes.h"
#include "show/number.h"
#include "show/prometheus.h"
#include "show/regions.h"
#include "show/table.h"
#include "util/text.h"

/* One printing. `seconds` is negative for the totals. */
struct page {
    struct totals_printer *printer;
    double seconds;
    struct table table;
    struct json_page json;
    json_t *unfinished; /* the last event, which may get modifiers yet */
};

/* What a page shows of one event. */
struct entry {
    const struct event *event;
    struct total total;
    bool has_threads;
    struct threads threads;
};

static struct entry
entry_for(const struct page *page, const struct event *event)
{
    struct extent extent = extent_of_event(event);
    struct entry entry = {.event = event};

    if (page->seconds >= 0)
        extent.since = &page->printer->previous;
    entry.total = total_over(extent);
    entry.has_threads =
        page->printer->has_threads && threads_over(extent, entry.total, &entry.threads);
    if (page->seconds >= 0) {
        entry.total.is_final =
            page->printer->format == TOTALS_TABLE; /* no need to say so on every line */
        entry.total.is_current = false;
    }
    return entry;
}

static void
begin_table_row(struct page *page, struct sde_value value, const char *unit)
{
    if (page->seconds >= 0)
        table_add(&page->table, "%10.3f", page->seconds);
    table_add(&page->table, "%14s", value_readable(value).text);
    table_add(&page->table, "%s", unit);
}

static void
add_table_rows(struct page *page, const struct entry *entry)
{
    const struct threads *threads = &entry->threads;
    char *notes = notes_of(extent_of_event(entry->event), entry->total);

    begin_table_row(page, entry->total.value, totals_unit(entry->event));
    table_add(&page->table, "%s%s", totals_indent(entry->event), entry->event->name);
    if (threads->imbalance > 0)
        table_add(&page->table, "%s%simbalance %.2f", notes, *notes ? "  " : "",
                  threads->imbalance);
    else
        table_add(&page->table, "%s", notes);
    for (size_t i = 0; i < threads->count; i++) {
        begin_table_row(page, value_of_integer(threads->all[i].value), "");
        if (threads->all[i].tid && threads->has_several_processes)
            table_add(&page->table, "  process %" PRIu64 ", thread %" PRIu64 " %s",
                      threads->all[i].pid, threads->all[i].tid, threads->all[i].name);
        else if (threads->all[i].tid)
            table_add(&page->table, "  thread %" PRIu64 " %s", threads->all[i].tid,
                      threads->all[i].name);
        else
            table_add(&page->table, "  %s", threads->all[i].name);
        table_add(&page->table, "%s", "");
    }
    free(notes);
}

static const char *
finality_of(struct total total)
{
    if (total_doubt(total))
        return total_doubt(total);
    if (total.value.type == SDE_TYPE_NONE && !total.is_mixed)
        return "no";
    return total.is_final ? "yes" : total.is_current ? "current" : "no";
}

/* `thread` is NULL for the event's own row. */
static void
print_csv_row(const struct page *page, const struct entry *entry, const struct thread_value *thread)
{
    const struct event *event = entry->event;
    FILE *output = page->printer->output;
    char *label = notes_of_label(extent_of_event(event), entry->total);
    char *name = text_csv(event->name, output), *unit = text_csv(event->unit, output);
    char *label_field = text_csv(thread ? "" : label, output);
    char *thread_name = text_csv(thread ? thread->name : "", output);

    if (page->seconds >= 0)
        fprintf(output, "%.3f,", page->seconds);
    else if (page->printer->has_intervals)
        fputs("total,", output);
    fprintf(output, "%s,%s,%s,%s,%s,%s", name, event_kind_name(event),
            value_text(thread ? value_of_integer(thread->value) : entry->total.value).text, unit,
            finality_of(entry->total), label_field);
    if (thread)
        fprintf(output, ",%" PRIu64 ",%s", thread->tid, thread_name);
    fputs(page->printer->has_threads && !thread ? ",,\n" : "\n", output);
    free(thread_name);
    free(label_field);
    free(label);
    free(unit);
    free(name);
}

static void
add_json(struct page *page, const struct entry *entry)
{
    const struct event *event = entry->event;
    json_t *object = json_of_event(event);

    json_add_total(object, event, entry->total);
    if (entry->has_threads)
        json_add_threads(object, &entry->threads);
    if (event->modifiers.count)
        json_object_set_new(object, "modifiers", json_array());
    if (event->parent) {
        json_array_append_new(json_object_get(page->unfinished, "modifiers"), object);
        return;
    }
    if (page->unfinished)
        json_page_add(&page->json, page->unfinished);
    page->unfinished = object;
}

static void
add_event(struct page *page, const struct event *event)
{
    struct entry entry = entry_for(page, event);

    if (page->printer->format == TOTALS_JSON) {
        add_json(page, &entry);
    } else if (page->printer->format == TOTALS_CSV) {
        print_csv_row(page, &entry, NULL);
        for (size_t i = 0; i < entry.threads.count; i++)
            print_csv_row(page, &entry, &entry.threads.all[i]);
    } else if (totals_has_row(event) || entry.has_threads) {
        add_table_rows(page, &entry);
    }
    free(entry.threads.all);
}

/* The parent's row has the count already. */
bool
totals_has_row(const struct event *event)
{
    return !event->parent || (event->type != SDE_TYPE_NONE && !event->is_count);
}

const char *
totals_indent(const struct event *event)
{
    return event_follows_family(event) ? "  " : "";
}

const char *
totals_unit(const struct event *event)
{
    if (event_kind(event)->modifiers) /* its row shows a count, and the unit is theirs */
        return "";
    return event->parent && !*event->unit ? event->parent->unit : event->unit;
}

static void
print_page(struct totals_printer *printer, const struct run *run, double seconds)
{
    struct page page = {printer, seconds, .table.alignment = seconds < 0 ? "rlll" : "rrlll"};
    struct list events = run_chosen_by_first(run, printer->last_order);
    bool has_regions = printer->has_regions && seconds < 0;

    if (printer->format == TOTALS_CSV && !printer->has_printed)
        fprintf(printer->output, "%sevent,kind,value,unit,final,label%s\n",
                printer->has_intervals ? "time," : "", printer->has_threads ? ",tid,thread" : "");
    if (printer->format == TOTALS_TABLE && seconds < 0 &&
        (printer->has_printed || printer->output == stderr))
        fputc('\n', printer->output);
    if (printer->format == TOTALS_JSON)
        json_page_begin(&page.json, printer->output, printer->has_intervals);
    FOR_EACH(const struct event, event, &events)
        add_event(&page, event);
    if (page.unfinished)
        json_page_add(&page.json, page.unfinished);
    if (printer->format == TOTALS_JSON) {
        json_page_end_events(&page.json);
        if (has_regions)
            regions_print_json(run, printer->last_order, printer->has_intervals ? " " : "\n  ",
                               printer->output);
        json_page_end(&page.json, seconds >= 0 ? json_real(seconds) : NULL);
    }
    table_print(&page.table, printer->output);
    if (printer->format == TOTALS_TABLE && has_regions)
        regions_print_table(run, printer->last_order, printer->output);
    fflush(printer->output);
    printer->has_printed = true;
    list_clear(&events, NULL);
}

void
totals_print_interval(struct totals_printer *printer, const struct run *run, double seconds)
{
    print_page(printer, run, seconds);
    snapshot_take(&printer->previous, run);
}

void
totals_print(struct totals_printer *printer, const struct run *run)
{
    if (printer->format == TOTALS_PROMETHEUS)
        prometheus_print(run, printer->last_order, printer->output);
    else
        print_page(printer, run, -1);
    snapshot_free(&printer->previous);
}
