#include "show/differences.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "show/json.h"
#include "show/number.h"
#include "show/table.h"
#include "util/memory.h"
#include "util/text.h"

#define PLAIN_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:.-"

struct difference {
    const char *name;
    const struct result *old, *now; /* either may be NULL */
    struct sde_value change;        /* none unless both have a value */
    long double percent;            /* infinite for a change from 0 */
};

static struct sde_value
value_in(const struct result *result)
{
    return result ? result->value : (struct sde_value){0};
}

static struct difference *
new_difference(const char *name, const struct result *old, const struct result *now)
{
    struct difference *difference = new_zeroed(1, sizeof *difference);
    long double before = value_exactly(value_in(old)),
                change = value_exactly(value_in(now)) - before;

    *difference = (struct difference){name, old, now,
                                      .percent = change != 0 ? change / fabsl(before) * 100 : 0};
    if (!value_in(old).type || !value_in(now).type)
        difference->percent = NAN;
    else if (old->value.type == SDE_TYPE_INTEGER && now->value.type == SDE_TYPE_INTEGER &&
             fabsl(change) < 0x1p63L)
        difference->change = value_subtract(now->value, old->value);
    else
        difference->change = value_of_real((double)change);
    return difference;
}

static long double
weight_of(const struct difference *difference)
{
    return isnan(difference->percent) ? 0
           : difference->percent != 0 ? fabsl(difference->percent)
                                      : -1;
}

static int
compare_sizes(const void *left_item, const void *right_item)
{
    const struct difference *left = left_item, *right = right_item;
    int order = ORDER(weight_of(right), weight_of(left));

    order = order ? order : ORDER(fabs(right->change.real), fabs(left->change.real));
    return order ? order : strverscmp(left->name, right->name);
}

/* The caller frees it. */
static char *
note_of(const struct difference *difference)
{
    const char *old = difference->old ? difference->old->doubt : NULL,
               *now = difference->now ? difference->now->doubt : NULL;
    char *note = new_text("%s%s%s%s%s",
                          !difference->old   ? "; new"
                          : !difference->now ? "; gone"
                                             : "",
                          old ? "; old value: " : "", old ? old : "", now ? "; new value: " : "",
                          now ? now : "");

    return *note ? memmove(note, note + 2, strlen(note) - 1) : note;
}

static struct number_text
change_text(const struct difference *difference)
{
    struct number_text text = value_readable(difference->change);

    if (difference->change.real > 0) {
        memmove(text.text + 1, text.text, strlen(text.text) + 1);
        text.text[0] = '+';
    }
    return text;
}

static struct number_text
percent_text(const struct difference *difference)
{
    long double size = fabsl(difference->percent);
    struct number_text text = {"-"};

    if (isfinite(size))
        snprintf(text.text, sizeof text.text,
                 size == 0                   ? "%.0Lf%%"
                 : size >= 0.1 && size < 1e9 ? "%+.1Lf%%"
                                             : "%+.2Lg%%",
                 difference->percent);
    return text;
}

static void
add_json(struct json_page *page, const struct difference *difference)
{
    const struct result *old = difference->old, *now = difference->now;

    json_page_add(page,
                  must(json_pack("{ss so so so so ss ss* ss*}", "name", difference->name, "old",
                                 value_json(value_in(old)), "new", value_json(value_in(now)),
                                 "change", value_json(difference->change), "percent",
                                 value_json(value_of_real((double)difference->percent)), "status",
                                 !old                         ? "new"
                                 : !now                       ? "gone"
                                 : isnan(difference->percent) ? "unknown"
                                 : difference->percent > 0    ? "rose"
                                 : difference->percent < 0    ? "fell"
                                                              : "same",
                                 "old_doubt", old ? old->doubt : NULL, "new_doubt",
                                 now ? now->doubt : NULL)));
}

static void
add_row(struct table *table, const struct difference *difference, const char *note)
{
    table_add(table, "%s", difference->name);
    table_add(table, "%s", value_readable(value_in(difference->old)).text);
    table_add(table, "%s", value_readable(value_in(difference->now)).text);
    table_add(table, "%s", change_text(difference).text);
    table_add(table, "%s", percent_text(difference).text);
    table_add(table, "%s", note);
}

/* A name is set as code, or a site would make links, mentions and emoji of parts of it. */
static void
print_markdown_row(const struct difference *difference, const char *note, FILE *output)
{
    bool is_plain = !difference->name[strspn(difference->name, PLAIN_BYTES)];
    char *name = text_with_entities(difference->name, is_plain ? "" : "\\`*_[]<>|&~$@#!\"");

    fprintf(output, is_plain ? "| `%s` " : "| <code>%s</code> ", name);
    fprintf(output, "| %s | %s | %s | %s | %s |\n", value_readable(value_in(difference->old)).text,
            value_readable(value_in(difference->now)).text, change_text(difference).text,
            percent_text(difference).text, note);
    free(name);
}

static void
print_text(const struct list *differences, bool is_markdown, FILE *output)
{
    static const char *const headings[] = {"event", "old", "new", "change", "%", ""};
    struct table table = {.alignment = "lrrrrl"};

    if (is_markdown)
        fputs("| Event | Old | New | Change | % | Note |\n|---|--:|--:|--:|--:|---|\n", output);
    for (size_t i = 0; !is_markdown && i < sizeof headings / sizeof *headings; i++)
        table_add(&table, "%s", headings[i]);
    FOR_EACH(const struct difference, difference, differences) {
        char *note = note_of(difference);

        if (is_markdown)
            print_markdown_row(difference, note, output);
        else
            add_row(&table, difference, note);
        free(note);
    }
    table_print(&table, output);
}

void
differences_print(const struct results *old, const struct results *now,
                  enum differences_format format, FILE *output)
{
    struct list differences = {0};
    struct json_page page;

    FOR_EACH(const struct result, result, &old->all)
        list_add(&differences,
                 new_difference(result->name, result, results_find(now, result->name)));
    FOR_EACH(const struct result, result, &now->all)
        if (!results_find(old, result->name))
            list_add(&differences, new_difference(result->name, NULL, result));
    list_sort(&differences, compare_sizes);
    if (format == DIFFERENCES_JSON) {
        json_page_begin(&page, output, false);
        FOR_EACH(const struct difference, difference, &differences)
            add_json(&page, difference);
        json_page_end_events(&page);
        json_page_end(&page, NULL);
    } else {
        print_text(&differences, format == DIFFERENCES_MARKDOWN, output);
    }
    list_clear(&differences, free);
}
