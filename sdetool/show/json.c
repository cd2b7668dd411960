#include "show/json.h"

#include <stdlib.h>

#include "show/notes.h"
#include "show/number.h"
#include "util/memory.h"
#include "util/text.h"

json_t *
json_of_event(const struct event *event)
{
    json_t *object = must(
        json_pack("{so ss so ss ss sb so ss*}", "name", text_json(event->name), "kind",
                  event_kind_name(event), "description", text_json(event->description), "type",
                  event_type_name(event), "mode", event_is_instant(event) ? "instant" : "delta",
                  "writable", event->mode & PAPI_SDE_RW, "unit", text_json(event->unit),
                  "aggregation", event->has_aggregation ? event_aggregation_name(event) : NULL));

    if (event_kind(event)->owns_members)
        json_object_set_new(object, "key", text_json(event->key));
    if (event->family) {
        char *value = event_key_value(event);

        json_object_set_new(object, "family", text_json(event->family->name));
        json_object_set_new(object, "key_value", value ? text_json(value) : json_null());
        free(value);
    }
    return object;
}

static void
add_value(json_t *object, const struct event *event, struct total total)
{
    const char *label = event_label(event, total.value);
    bool has_value = total.value.type != SDE_TYPE_NONE || total.is_mixed;

    json_object_set_new(object, "value", value_json(total.value));
    json_object_set_new(object, "final",
                        json_boolean(total.is_final && (has_value || event->parent)));
    if (total.is_current && (has_value || event->parent))
        json_object_set_new(object, "current", json_true());
    if (total.is_stale || total.is_too_large)
        json_object_set_new(object, total_doubt(total), json_true());
    if (total.is_too_large)
        json_object_set_new(object, "too_large", json_true());
    if (total.is_incomplete)
        json_object_set_new(object, "incomplete", json_true());
    if (total.is_estimate || total.has_partial_top)
        json_object_set_new(object, "estimate", json_true());
    if (label)
        json_object_set_new(object, "label", text_json(label));
}

static void
add_states(json_t *object, const struct event *event)
{
    struct list states = states_over(extent_of_event(event));
    json_t *all = json_array();

    FOR_EACH(const struct state, state, &states) {
        const char *label = event_label(event, state->value);

        json_array_append_new(
            all,
            must(json_pack("{so so sI sI}", "value", value_json(state->value), "label",
                           label ? text_json(label) : json_null(), "ranks",
                           (json_int_t)state->ranks, "processes", (json_int_t)state->processes)));
    }
    json_object_set_new(object, "states", all);
    list_clear(&states, free);
}

static void
add_top(json_t *object, const struct top_counts *top)
{
    json_t *counts = json_array(), *keys = json_array();

    for (size_t i = 0; i < SET_TOP_COUNTS && top->counts[i]; i++)
        json_array_append_new(counts, json_integer((json_int_t)top->counts[i]));
    for (size_t i = 0; i < top->key_count; i++) {
        char *key = notes_of_key(&top->keys[i]), *bytes = notes_of_key_bytes(&top->keys[i]);

        json_array_append_new(
            keys,
            must(json_pack("{so ss sI sI sI}", "key", text_json(key), "bytes", bytes, "size",
                           (json_int_t)top->keys[i].size, "type_id",
                           (json_int_t)top->keys[i].type_id, "count", (json_int_t)top->counts[i])));
        free(bytes);
        free(key);
    }
    json_object_set_new(object, "distinct", json_integer((json_int_t)top->distinct));
    json_object_set_new(object, "top_counts", counts);
    json_object_set_new(object, "top_keys", keys);
}

void
json_add_total(json_t *object, const struct event *event, struct total total)
{
    const struct top_counts *top = total_top_counts(event, total);

    add_value(object, event, total);
    if (event_is_state(event))
        add_states(object, event);
    if (event->marks)
        json_object_set_new(object, "marks", json_integer((json_int_t)event->marks));
    if (event->errors)
        json_object_set_new(object, "errors", json_integer((json_int_t)event->errors));
    if (top)
        add_top(object, top);
}

void
json_add_threads(json_t *object, const struct threads *threads)
{
    json_t *all = json_array();

    for (const struct thread_value *each = threads->all; each < threads->all + threads->count;
         each++)
        json_array_append_new(all,
                              must(json_pack("{sI sI so sI}", "pid", (json_int_t)each->pid, "tid",
                                             (json_int_t)each->tid, "name", text_json(each->name),
                                             "value", (json_int_t)each->value)));
    json_object_set_new(object, "threads", all);
    json_object_set_new(object, "imbalance",
                        threads->imbalance > 0 ? json_real(threads->imbalance) : json_null());
}

void
json_print(json_t *value, FILE *output)
{
    json_dumpf(value, output, 0);
    fputc('\n', output);
    json_decref(value);
}

void
json_page_begin(struct json_page *page, FILE *output, bool on_one_line)
{
    *page = (struct json_page){output, on_one_line, 0};
    fprintf(output,
            on_one_line ? "{\"format\": %d, \"events\": ["
                        : "{\n  \"format\": %d,\n  \"events\": [",
            JSON_FORMAT);
}

void
json_page_add(struct json_page *page, json_t *event)
{
    char *text = must(json_dumps(event, page->is_on_one_line ? 0 : JSON_INDENT(2))), *rest = text;

    if (page->events++)
        fputs(page->is_on_one_line ? ", " : ",", page->output);
    for (const char *line; (line = strsep(&rest, "\n"));)
        fprintf(page->output, "%s%s", page->is_on_one_line ? "" : "\n    ", line);
    free(text);
    json_decref(event);
}

void
json_page_end_events(const struct json_page *page)
{
    fputs(page->is_on_one_line || !page->events ? "]" : "\n  ]", page->output);
}

void
json_page_end(const struct json_page *page, json_t *time)
{
    if (time) {
        fputs(", \"time\": ", page->output);
        json_dumpf(time, page->output, JSON_ENCODE_ANY);
        json_decref(time);
    }
    fputs(page->is_on_one_line ? "}\n" : "\n}\n", page->output);
}
