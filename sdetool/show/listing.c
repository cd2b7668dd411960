#include "show/listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "show/json.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    INDENT = 4,
};

/* An event is of use if it, or any one of its modifiers, can be added. */
static bool
is_available(const struct event *event, const bool *can_add)
{
    FOR_EACH(const struct event, modifier, &event->modifiers)
        if (can_add[modifier->id])
            return true;
    return can_add[event->id];
}

static void
print_event(const struct event *event, const bool *can_add, FILE *output)
{
    size_t indent = event->parent || event->family ? INDENT : 0;
    char *name = text_printable(event->name + (event->parent ? strlen(event->parent->name) : 0));
    char *unit = text_printable(event->unit);
    char *key = text_printable(event->key);
    bool is_numeric = event->type != SDE_TYPE_NONE;

    fprintf(output, "%*s%s  [%s%s%s%s%s, %s%s%s%s]%s\n", (int)indent, "", name,
            event_kind_name(event), *key ? " by " : "", key, is_numeric ? ", " : "",
            is_numeric ? event_type_name(event) : "", event_is_instant(event) ? "instant" : "delta",
            event->mode & PAPI_SDE_RW ? ", writable" : "", *unit ? ", in " : "", unit,
            can_add && !is_available(event, can_add) ? "  unavailable" : "");
    text_print_wrapped(output, event->description, indent + INDENT);
    FOR_EACH(const struct label, label, &event->labels) {
        char *line = new_text("%" PRId64 " = %s", label->value, label->text);

        text_print_wrapped(output, line, indent + INDENT);
        free(line);
    }
    FOR_EACH(const struct event, modifier, &event->modifiers)
        print_event(modifier, can_add, output);
    free(key);
    free(unit);
    free(name);
}

void
listing_print(const struct list *events, const bool *can_add, FILE *output)
{
    size_t available = 0;

    FOR_EACH(const struct event, event, events) {
        print_event(event, can_add, output);
        available += can_add && is_available(event, can_add);
    }
    fprintf(output, "%sTotal: %zu event%s", events->count ? "\n" : "", events->count,
            events->count == 1 ? "" : "s");
    if (can_add)
        fprintf(output, ", %zu available through PAPI", available);
    fputc('\n', output);
}

static json_t *
json_of_listed(const struct event *event, const bool *can_add)
{
    json_t *object = json_of_event(event);

    json_object_set_new(object, "value", json_null());
    if (can_add)
        json_object_set_new(object, "available", json_boolean(is_available(event, can_add)));
    if (event->modifiers.count)
        json_object_set_new(object, "modifiers", json_array());
    FOR_EACH(const struct event, modifier, &event->modifiers)
        json_array_append_new(json_object_get(object, "modifiers"),
                              json_of_listed(modifier, can_add));
    return object;
}

void
listing_print_json(const struct list *events, const bool *can_add, FILE *output)
{
    struct json_page page;

    json_page_begin(&page, output, false);
    FOR_EACH(const struct event, event, events)
        json_page_add(&page, json_of_listed(event, can_add));
    json_page_end_events(&page);
    json_page_end(&page, NULL);
}
