#include "show/json.h"

#include "show/value.h"
#include "util/memory.h"
#include "util/text.h"

json_t *
json_of_event(const struct event *event)
{
    return must(json_pack("{so ss so ss ss sb so}", "name", text_json(event->name), "kind",
                          event_kind_name(event), "description", text_json(event->description),
                          "type", event_type_name(event), "mode",
                          event_is_instant(event) ? "instant" : "delta", "writable",
                          event->mode & PAPI_SDE_RW, "unit", text_json(event->unit)));
}

void
json_add_total(json_t *object, const struct event *event, struct total total)
{
    const char *label = event_label(event, total.value);

    json_object_set_new(object, "value", value_json(total.value));
    json_object_set_new(
        object, "final",
        json_boolean(total.is_final && (total.value.type != SDE_TYPE_NONE || event->parent)));
    if (total.is_incomplete)
        json_object_set_new(object, "incomplete", json_true());
    if (total.is_estimate)
        json_object_set_new(object, "estimate", json_true());
    if (label)
        json_object_set_new(object, "label", text_json(label));
    if (event->marks)
        json_object_set_new(object, "marks", json_integer((json_int_t)event->marks));
    if (event_kind(event)->has_top_counts && total.largest &&
        (total.largest->distinct ||
         !total.largest->value.integer)) { /* or else they are not known */
        json_t *counts = json_array();

        for (size_t i = 0; i < SET_TOP_COUNTS && total.largest->top_counts[i]; i++)
            json_array_append_new(counts, json_integer((json_int_t)total.largest->top_counts[i]));
        json_object_set_new(object, "distinct", json_integer((json_int_t)total.largest->distinct));
        json_object_set_new(object, "top_counts", counts);
    }
}

json_t *
json_document(json_t *events)
{
    return must(json_pack("{si so}", "format", JSON_FORMAT, "events", events));
}

void
json_print(json_t *document, FILE *output, bool on_one_line)
{
    char *text = must(json_dumps(document, on_one_line ? 0 : JSON_INDENT(2)));

    fprintf(output, "%s\n", text);
    free(text);
    json_decref(document);
}
