#include "input/results.h"

#include <stdlib.h>
#include <string.h>

#include "input/lines.h"
#include "kinds/kind.h"
#include "model/value.h"
#include "protocol/format.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

#define WHITESPACE " \t\r\n"

enum {
    MOST_MEBIBYTES = 512,
};

static bool
has_name(const void *result, const void *name)
{
    return !strcmp(((const struct result *)result)->name, name);
}

const struct result *
results_find(const struct results *results, const char *name)
{
    return sdei_table_find(&results->by_name, sdei_hash(name, strlen(name)), has_name, name);
}

void
results_free(struct results *results)
{
    sdei_table_forget(&results->by_name);
    list_clear(&results->all, free);
}

static const char *
text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

static bool
flag_in(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static struct sde_value
value_in(const json_t *object)
{
    const json_t *value = json_object_get(object, "value");

    return json_is_integer(value) ? value_of_integer(json_integer_value(value))
           : json_is_real(value)  ? value_of_real(json_real_value(value))
                                  : (struct sde_value){0};
}

static bool
is_unit_of_time(const char *unit)
{
    static const char *const units[] = {"ps",   "ns",     "us",      "µs",      "μs",
                                        "ms",   "s",      "min",     "h",       "sec",
                                        "secs", "second", "seconds", "minutes", "hours"};
    static const char *const prefixes[] = {"",  "pico", "nano", "micro", "milli",
                                           "p", "n",    "u",    "m"};

    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        for (size_t j = 0;
             j < (strncmp(units[i], "sec", 3) ? 1 : sizeof prefixes / sizeof *prefixes); j++)
            if (!strncasecmp(unit, prefixes[j], strlen(prefixes[j])) &&
                !strcasecmp(unit + strlen(prefixes[j]), units[i]))
                return true;
    return false;
}

/* A collection's own value is its count too, and its unit is that of its items. */
static bool
is_time(const json_t *event, bool is_modifier, const char *unit)
{
    bool is_count = is_modifier ? text_ends_with(text_in(event, "name"), SDEI_COUNT_SUFFIX)
                                : !strcmp(text_in(event, "type"), "none");

    return !is_count && is_unit_of_time(unit);
}

/* A set's estimate is of its top counts, and not of its size. */
static void
find_doubt(struct result *result, const json_t *event)
{
    static const char *const marks[] = {"too_large", "stale", "unavailable", "incomplete"};
    bool is_estimate = flag_in(event, "estimate") && strcmp(text_in(event, "type"), "none") != 0;

    for (size_t i = 0; i < sizeof marks / sizeof *marks && !result->doubt; i++)
        result->doubt = flag_in(event, marks[i]) ? marks[i] : NULL;
    if (!result->doubt && is_estimate && !result->is_hardware)
        result->doubt = "estimate";
    result->is_unusable = result->doubt;
    if (!result->doubt && is_estimate)
        result->doubt = "scaled";
    if (!result->doubt && json_is_false(json_object_get(event, "final")) &&
        !flag_in(event, "current"))
        result->doubt = "not final";
}

static const char *
add(struct results *results, const json_t *event, const json_t *parent, const json_t **culprit)
{
    const char *name = text_in(event, "name");
    const char *unit = text_in(parent && !*text_in(event, "unit") ? parent : event, "unit");
    const json_t *value = json_object_get(event, "value"),
                 *states = json_object_get(event, "states");

    *culprit = event;
    if (!*name)
        return "an event has no \"name\"";
    if (!value)
        return "the event has no \"value\": use the output of stat or report";
    if (!json_is_number(value) && !json_is_null(value))
        return "the event's \"value\" is not a number";
    if (results_find(results, name))
        return "the event comes twice";

    struct result *result = new_zeroed(1, sizeof *result + strlen(name) + 1);

    result->parent = parent ? results_find(results, text_in(parent, "name")) : NULL;
    result->value = value_in(event);
    result->highest = json_is_null(value)
                          ? value_in(json_array_get(states, json_array_size(states) - 1))
                          : result->value;
    result->is_time = is_time(event, parent, unit);
    result->is_hardware = !strcmp(text_in(event, "kind"), "hardware");
    result->unit = *unit ? sdei_hash(unit, strlen(unit)) : 0;
    find_doubt(result, event);
    if (!result->doubt && results->lacks_ranks)
        result->doubt = "ranks missing";
    memcpy(result->name, name, strlen(name) + 1);
    list_add(&results->all, result);
    hash_table_add(&results->by_name, sdei_hash(name, strlen(name)), result);
    return NULL;
}

const char *
results_add(struct results *results, const json_t *event, const json_t **culprit)
{
    const json_t *modifiers = json_object_get(event, "modifiers");
    const char *trouble = add(results, event, NULL, culprit);

    for (size_t i = 0; !trouble && i < json_array_size(modifiers); i++)
        trouble = add(results, json_array_get(modifiers, i), event, culprit);
    return trouble;
}

__attribute__((noreturn)) static void
refuse(const char *path, const char *text, const char *place, const char *cause)
{
    size_t line = 1;

    for (; text < place; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    fail(EXIT_USAGE, "%s: line %zu: %s", path, line, cause);
}

/* Returns what follows the string that starts at `quote`. */
static const char *
skip_string(const char *quote)
{
    for (quote++; *quote && *quote != '"'; quote++)
        quote += *quote == '\\' && quote[1];
    return quote + (*quote != '\0');
}

/* Text pasted from a page or a document brings these along, and nobody can see them. */
static void
blank_out_invisibles(char *text)
{
    while (*(text += strcspn(text, "\"\xef\xc2"))) {
        size_t length =
            !strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? strlen(BYTE_ORDER_MARK)
            : !strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) ? strlen(NO_BREAK_SPACE)
                                                                     : 0;

        memset(text, ' ', length);
        text += *text == '"' ? skip_string(text) - text : 1;
    }
}

/* Counts the objects that open before `wanted` does, and returns whether it has found that. */
static bool
count_objects(json_t *value, const json_t *wanted, size_t *count)
{
    const char *key;
    json_t *member;

    if (value == wanted)
        return true;
    *count += json_is_object(value);
    json_object_foreach(value, key, member)
        if (count_objects(member, wanted, count))
            return true;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (count_objects(json_array_get(value, i), wanted, count))
            return true;
    return false;
}

/* Jansson keeps the order of values, but not their places in the text. */
static const char *
place_of(json_t *document, const json_t *object, const char *start)
{
    size_t before = 0;

    count_objects(document, object, &before);
    for (const char *next = start; (next = strpbrk(next, "\"{"));
         next = *next == '"' ? skip_string(next) : next + 1)
        if (*next == '{' && before-- == 0)
            return next;
    return start;
}

static void
add_document(struct results *results, json_t *document, const char *path, const char *text,
             const char *start)
{
    const json_t *events = json_object_get(document, "events"),
                 *format = json_object_get(document, "format");

    if (json_number_value(format) > JSON_FORMAT)
        refuse(path, text, start, "its format is too new: use a newer sdetool");
    if (json_number_value(format) != JSON_FORMAT || !json_is_array(events))
        refuse(path, text, start, "expected the output of --json, with \"format\" and \"events\"");
    results->lacks_ranks = json_number_value(json_object_get(document, "missing_ranks")) > 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *culprit;
        const char *trouble = results_add(results, json_array_get(events, i), &culprit);

        if (trouble)
            refuse(path, text, place_of(document, culprit, start), trouble);
    }
}

void
results_read(struct results *results, const char *path)
{
    char *text = lines_read_whole(path, MOST_MEBIBYTES);
    const char *end = text + strlen(text);
    bool has_totals = false;
    json_error_t error;

    blank_out_invisibles(text);
    for (const char *next = text; *(next += strspn(next, WHITESPACE)); next += error.position) {
        json_t *document = json_loadb(next, (size_t)(end - next),
                                      JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
        bool is_interval = json_object_get(document, "time");

        if (!document)
            refuse(path, text, next + error.position - (error.position > 0),
                   *next == '{' ? error.text
                                : "expected the JSON of stat or report; write it with -o, which "
                                  "keeps other messages out");
        if (has_totals && !is_interval)
            refuse(path, text, next, "these are the totals of a second run");
        if (!is_interval)
            add_document(results, document, path, text, next);
        has_totals |= !is_interval;
        json_decref(document);
    }
    if (!has_totals)
        refuse(path, text, end, "the file ends before any totals");
    free(text);
}
