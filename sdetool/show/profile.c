#include "show/profile.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/nearest.h"
#include "model/total.h"
#include "show/table.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    BAR_WIDTH = 20,
};

struct row {
    const char *function, *location;
    uint64_t weight;
};

char *
profile_summary(const struct profile *profile)
{
    struct total total = total_of_event(profile->event);
    uint64_t sampled = profile->functions.weight;
    char *every = profile->period ? new_text(", every %" PRIu64, profile->period) : NULL;
    char *events = total.is_too_large ? new_text("too many events for 64 bits")
                                      : new_text("%" PRId64 " events%s", total.value.integer,
                                                 total.is_final ? "" : " (not final)");
    /* A thread's last sample stands for a whole period, though it may have counted less. */
    char *summary = new_text(
        (int64_t)sampled > total.value.integer ? "%s: %s, whose samples stand for %" PRIu64 "%s%s"
                                               : "%s: %s, of which %" PRIu64 " were sampled%s%s",
        profile->event->name, events, sampled, every ? every : "",
        profile->is_too_large ? " (incomplete: the other samples do not fit in 64 bits)" : "");

    free(events);
    free(every);
    return summary;
}

static void
add_row(struct list *rows, const char *function, const char *location, uint64_t weight)
{
    struct row *row = new_zeroed(1, sizeof *row);

    *row = (struct row){function, location, weight};
    list_add(rows, row);
}

static int
compare_places(const void *left_item, const void *right_item)
{
    const struct row *left = left_item, *right = right_item;
    int order = strcmp(left->function, right->function);

    return order ? order : strverscmp(left->location, right->location);
}

static int
compare_weights(const void *left_item, const void *right_item)
{
    const struct row *left = left_item, *right = right_item;

    return left->weight != right->weight ? ORDER(right->weight, left->weight)
                                         : compare_places(left, right);
}

/* Functions of one name in different files are different functions. */
static bool
is_same_function(const struct row *left, const struct row *right)
{
    const char *colon = strrchr(left->location, ':');

    return left->function == right->function &&
           (colon ? !strncmp(left->location, right->location, (size_t)(colon + 1 - left->location))
                  : left->location == right->location);
}

static bool
is_same_place(const struct row *left, const struct row *right)
{
    return left->function == right->function && left->location == right->location;
}

/* Adds up each run of rows that are alike. The sum has the location of the heaviest. */
static void
merge_rows(struct list *rows, bool (*are_alike)(const struct row *, const struct row *))
{
    size_t kept = 0;
    uint64_t heaviest = 0;

    list_sort(rows, compare_places);
    FOR_EACH(struct row, row, rows) {
        struct row *last = kept ? rows->items[kept - 1] : NULL;

        if (!last || !are_alike(last, row)) {
            heaviest = row->weight;
            rows->items[kept++] = row;
            continue;
        }
        if (row->weight > heaviest) {
            heaviest = row->weight;
            last->location = row->location;
        }
        last->weight += row->weight;
        free(row);
    }
    rows->count = kept;
    list_sort(rows, compare_weights);
}

/* With `by_function`, a function is shown at its busiest line. */
static struct list
rows_of(const struct profile *profile, bool by_function)
{
    struct list rows = {0};

    FOR_EACH(const struct call, call, &profile->calls)
        if (call->location && call->own)
            add_row(&rows, call->function, call->location, call->own);
    merge_rows(&rows, is_same_place);
    if (by_function)
        merge_rows(&rows, is_same_function);
    return rows;
}

/* It frees the rows. */
static void
print_rows(struct list *rows, uint64_t whole, const char *subject, FILE *output)
{
    static const char bar[BAR_WIDTH + 1] = "####################";
    const char *const headings[] = {"share", "events", "", subject, "location"};
    struct table table = {.alignment = "rrlll"};

    for (size_t i = 0; rows->count && i < sizeof headings / sizeof *headings; i++)
        table_add(&table, "%s", headings[i]);
    FOR_EACH(const struct row, row, rows) {
        double share = row->weight < whole ? (double)row->weight / (double)whole : 1;

        table_add(&table, "%.1f%%", 100 * share);
        table_add(&table, "%" PRIu64, row->weight);
        table_add(&table, "%.*s", (int)(share * BAR_WIDTH + 0.5), bar);
        table_add(&table, "%s", row->function);
        table_add(&table, "%s", row->location);
    }
    table_print(&table, output);
    list_clear(rows, free);
}

void
profile_print(const struct profile *profile, FILE *output)
{
    struct list rows = rows_of(profile, true);

    print_rows(&rows, profile->functions.weight, "function", output);
}

json_t *
profile_json(const struct profile *profile)
{
    struct list rows = rows_of(profile, false);
    json_t *places = json_array();

    FOR_EACH(const struct row, row, &rows)
        json_array_append_new(
            places, must(json_pack("{so so sI}", "function", text_json(row->function), "location",
                                   text_json(row->location), "events", (json_int_t)row->weight)));
    list_clear(&rows, free);
    return must(json_pack("{so so sI so}", "event", text_json(profile->event->name), "every",
                          profile->period ? json_integer((json_int_t)profile->period) : json_null(),
                          "sampled", (json_int_t)profile->functions.weight, "places", places));
}

typedef bool name_test(const char *function, const char *wanted);

static bool
is_whole_name(const char *function, const char *wanted)
{
    return !strcmp(function, wanted);
}

/* The name may lack its outer scopes, and its template arguments. */
static bool
is_short_name(const char *function, const char *wanted)
{
    size_t length = strlen(wanted);

    for (const char *found = function; length && (found = strstr(found, wanted)); found++)
        if ((found == function || found[-1] == ':') &&
            (!found[length] || (found[length] == '<' && text_ends_with(found, ">"))))
            return true;
    return false;
}

/* Functions are shown without parameters, so those that the user gives are ignored. */
static bool
is_call(const char *function, const char *wanted)
{
    for (const char *open = wanted; (open = strchr(open, '(')); open++) {
        char *name = must(strndup(wanted, (size_t)(open - wanted)));
        bool is_named = is_short_name(function, name);

        free(name);
        if (is_named)
            return true;
    }
    return false;
}

static bool
is_match(const char *function, const char *wanted)
{
    return fnmatch(wanted, function, 0) == 0;
}

/* Only the outermost call on a stack counts, so that recursion counts nothing twice. */
static uint64_t
find_callers(const struct call *call, name_test *is_named, const char *wanted, struct list *rows)
{
    uint64_t weight = 0;

    FOR_EACH(const struct call, callee, &call->callees) {
        bool is_wanted = is_named(callee->function, wanted);

        if (is_wanted)
            add_row(rows, call->function ? call->function : "[nobody]",
                    call->function ? call->location : "", callee->weight);
        weight += is_wanted ? callee->weight : find_callers(callee, is_named, wanted, rows);
    }
    return weight;
}

bool
profile_print_callers(const struct profile *profile, const char *wanted, FILE *output)
{
    struct list rows = {0};
    uint64_t weight = 0;
    struct sdei_nearest nearest = {.wanted = wanted};

    /* The strictest reading wins, since "operator*" is a name as well as a glob. */
    for (name_test *const *test =
             (name_test *const[]){is_whole_name, is_short_name, is_call, is_match, NULL};
         *test && !rows.count; test++)
        weight = find_callers(&profile->places, *test, wanted, &rows);
    if (!rows.count) {
        FOR_EACH(const struct call, call, &profile->calls)
            sdei_nearest_offer(&nearest, call->function);
        warning("no sampled stack has the function '%s'%s%s%s", wanted,
                nearest.name ? "; did you mean " : "", nearest.name ? nearest.name : "",
                nearest.name ? "?" : "");
        return false;
    }

    char *name = text_printable(wanted);

    fprintf(output, "%s, with what it calls: %" PRIu64 " events, %.1f%% of all\n\n", name, weight,
            100 * (double)weight / (double)profile->places.weight);
    merge_rows(&rows, is_same_place);
    print_rows(&rows, weight, "caller", output);
    free(name);
    return true;
}

static void
print_stack(const struct call *call, FILE *output)
{
    char *name = text_printable_without(call->function, ";");

    if (call->caller->caller) {
        print_stack(call->caller, output);
        fputc(';', output);
    }
    fputs(name, output);
    free(name);
}

/* They are sorted, so that equal profiles give equal files. */
void
profile_print_folded(const struct profile *profile, FILE *output)
{
    struct list lines = {0};

    FOR_EACH(const struct call, call, &profile->calls) {
        char *line;
        size_t size;
        FILE *stream = !call->location && call->own ? must(open_memstream(&line, &size)) : NULL;

        if (!stream)
            continue;
        print_stack(call, stream);
        fprintf(stream, " %" PRIu64 "\n", call->own);
        fclose(stream);
        list_add(&lines, must(line));
    }
    list_sort(&lines, text_compare);
    FOR_EACH(const char, line, &lines)
        fputs(line, output);
    list_clear(&lines, free);
}
