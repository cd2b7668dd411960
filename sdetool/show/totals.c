#include "show/totals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "show/json.h"
#include "show/table.h"
#include "show/value.h"
#include "util/memory.h"
#include "util/text.h"

/* One printing. `seconds` is negative for the totals. */
struct page {
    struct totals_printer *printer;
    double seconds;
    struct table table;
    struct json_page json;
    json_t *unfinished; /* the last event, which may get modifiers yet */
};

char *
totals_notes(const struct event *event, struct total total)
{
    const char *label = event_label(event, total.value);
    const struct sdei_kind *kind = event_kind(event);
    const struct top_counts *top = total_top_counts(event, total);
    char *notes;
    size_t size;
    FILE *stream = must(open_memstream(&notes, &size));

    if (label)
        fprintf(stream, "  = %s", label);
    if (kind->items)
        fprintf(stream, "  %s", kind->items);
    if (top && top->distinct) {
        fprintf(stream, ", %" PRIu64 " distinct; highest counts", top->distinct);
        for (size_t i = 0; i < SET_TOP_COUNTS && top->counts[i]; i++)
            fprintf(stream, " %" PRIu64, top->counts[i]);
    }
    if (total.is_estimate)
        fputs(kind->has_top_counts ? " (in the largest process)" : "  (estimate)", stream);
    if (event->marks)
        fprintf(stream, "  %" PRIu64 " marks", event->marks);
    if (total.is_incomplete)
        fputs("  (incomplete)", stream);
    else if (total.value.type == SDE_TYPE_NONE ? !event->parent : !total.is_final)
        fputs(total.value.type == SDE_TYPE_NONE ? "  (not sampled, not final)" : "  (not final)",
              stream);
    fclose(stream);
    return memmove(notes, notes + strspn(notes, " "), size + 1 - strspn(notes, " "));
}

static struct total
total_for(const struct page *page, const struct event *event)
{
    struct total total = total_of_event(event);
    struct list *previous = &page->printer->previous;

    if (page->seconds < 0)
        return total;
    while (previous->count <= event->id)
        list_add(previous, new_zeroed(1, sizeof(struct sde_value)));

    struct sde_value *before = previous->items[event->id], now = total.value;

    if (!event_is_instant(event) && now.type != SDE_TYPE_NONE)
        total.value = value_add(now, *before, -1);
    *before = now;
    total.is_final = page->printer->format == TOTALS_TABLE; /* no need to say so on every line */
    return total;
}

static void
add_table_row(struct page *page, const struct event *event, struct total total)
{
    char *notes = totals_notes(event, total);

    if (page->seconds >= 0)
        table_add(&page->table, "%10.3f", page->seconds);
    table_add(&page->table, "%14s", value_readable(total.value).text);
    table_add(&page->table, "%s", totals_unit(event));
    table_add(&page->table, "%s", event->name);
    table_add(&page->table, "%s", notes);
    free(notes);
}

static void
print_csv_row(const struct page *page, const struct event *event, struct total total)
{
    FILE *output = page->printer->output;
    const char *label = event_label(event, total.value);
    char *name = text_csv(event->name, output), *unit = text_csv(event->unit, output);
    char *label_field = text_csv(label ? label : "", output);

    if (page->seconds >= 0)
        fprintf(output, "%.3f,", page->seconds);
    else if (page->printer->has_intervals)
        fputs("total,", output);
    fprintf(output, "%s,%s,%s,%s,%s,%s\n", name, event_kind_name(event),
            value_text(total.value).text, unit,
            total.is_final && total.value.type != SDE_TYPE_NONE ? "yes" : "no", label_field);
    free(label_field);
    free(unit);
    free(name);
}

static void
add_json(struct page *page, const struct event *event, struct total total)
{
    json_t *object = json_of_event(event);

    json_add_total(object, event, total);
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

/* The parent's row has the count already. */
bool
totals_has_row(const struct event *event)
{
    return !event->parent || (event->type != SDE_TYPE_NONE && !event->is_count);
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
    struct list events = run_chosen_with_modifiers(run);

    if (printer->format == TOTALS_CSV && !printer->has_printed)
        fprintf(printer->output, "%sevent,kind,value,unit,final,label\n",
                printer->has_intervals ? "time," : "");
    if (printer->format == TOTALS_TABLE && seconds < 0 &&
        (printer->has_printed || printer->output == stderr))
        fputc('\n', printer->output);
    if (printer->format == TOTALS_JSON)
        json_page_begin(&page.json, printer->output, printer->has_intervals);
    FOR_EACH(const struct event, event, &events) {
        if (event->order > printer->last_order ||
            (event->parent && event->parent->order > printer->last_order))
            continue;
        if (printer->format == TOTALS_JSON)
            add_json(&page, event, total_for(&page, event));
        else if (printer->format == TOTALS_CSV)
            print_csv_row(&page, event, total_for(&page, event));
        else if (totals_has_row(event))
            add_table_row(&page, event, total_for(&page, event));
    }
    if (page.unfinished)
        json_page_add(&page.json, page.unfinished);
    if (printer->format == TOTALS_JSON)
        json_page_end(&page.json, seconds >= 0 ? json_real(seconds) : NULL);
    table_print(&page.table, printer->output);
    fflush(printer->output);
    printer->has_printed = true;
    list_clear(&events, NULL);
}

void
totals_print_interval(struct totals_printer *printer, const struct run *run, double seconds)
{
    print_page(printer, run, seconds);
}

void
totals_print(struct totals_printer *printer, const struct run *run)
{
    print_page(printer, run, -1);
    list_clear(&printer->previous, free);
}
