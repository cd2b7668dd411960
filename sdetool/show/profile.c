#include "show/profile.h"

#include <stdlib.h>
#include <string.h>

#include "show/table.h"
#include "util/list.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    BAR_WIDTH = 20,
};

struct row {
    const char *function, *location;
    json_int_t weight;
};

static void
add_weight(json_t *weights, const char *key, uint64_t weight)
{
    uint64_t sum = weight + (uint64_t)json_integer_value(json_object_get(weights, key));

    json_object_set_new_nocheck(weights, key, json_integer((json_int_t)sum));
}

void
profile_add_stack(void *user, const struct frame *frames, size_t depth, uint64_t weight)
{
    static const struct place unknown = {"[unknown]", ""};
    struct profile *profile = user;
    const struct place *innermost = &unknown;
    char *folded;
    size_t size;
    FILE *stream = must(open_memstream(&folded, &size));

    while (depth-- > 0) {
        const struct list *places = symbols_resolve(&profile->symbols, frames[depth]);

        for (size_t i = places->count; i-- > 0;) {
            innermost = places->items[i];

            char *name = text_printable_without(innermost->function, ";");

            fprintf(stream, "%s%s", ftell(stream) ? ";" : "", name);
            free(name);
        }
    }
    fclose(stream);
    if (!profile->stacks) {
        profile->stacks = must(json_object());
        profile->functions = must(json_object());
    }
    if (!json_object_get(profile->functions, innermost->function))
        json_object_set_new_nocheck(profile->functions, innermost->function, json_object());
    add_weight(json_object_get(profile->functions, innermost->function), innermost->location,
               weight);
    add_weight(profile->stacks, size ? folded : unknown.function, weight);
    profile->weight += weight;
    free(folded);
}

/* A function is shown at its busiest line. */
static struct row *
row_of(const char *function, json_t *locations)
{
    struct row *row = new_zeroed(1, sizeof *row);
    json_int_t most = -1;
    const char *location;
    json_t *weight;

    row->function = function;
    json_object_foreach(locations, location, weight) {
        row->weight += json_integer_value(weight);
        if (json_integer_value(weight) > most) {
            most = json_integer_value(weight);
            row->location = location;
        }
    }
    return row;
}

static int
compare_rows(const void *left_item, const void *right_item)
{
    const struct row *left = left_item, *right = right_item;

    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    return strcmp(left->function, right->function);
}

void
profile_print(const struct profile *profile, FILE *output)
{
    static const char bar[BAR_WIDTH + 1] = "####################";
    static const char *const headings[] = {"share", "events", "", "function", "location"};
    struct table table = {.alignment = "rrlll"};
    struct list rows = {0};
    const char *function;
    json_t *locations;

    json_object_foreach(profile->functions, function, locations)
        list_add(&rows, row_of(function, locations));
    list_sort(&rows, compare_rows);
    for (size_t i = 0; rows.count && i < sizeof headings / sizeof *headings; i++)
        table_add(&table, "%s", headings[i]);
    FOR_EACH(const struct row, row, &rows) {
        double share = (double)row->weight / (double)profile->weight;

        table_add(&table, "%.1f%%", 100 * share);
        table_add(&table, "%lld", row->weight);
        table_add(&table, "%.*s", (int)(share * BAR_WIDTH + 0.5), bar);
        table_add(&table, "%s", row->function);
        table_add(&table, "%s", row->location);
    }
    table_print(&table, output);
    list_clear(&rows, free);
}

void
profile_print_folded(const struct profile *profile, FILE *output)
{
    const char *stack;
    json_t *weight;

    json_object_foreach(profile->stacks, stack, weight)
        fprintf(output, "%s %lld\n", stack, json_integer_value(weight));
}

void
profile_free(struct profile *profile)
{
    symbols_free(&profile->symbols);
    json_decref(profile->functions);
    json_decref(profile->stacks);
}
