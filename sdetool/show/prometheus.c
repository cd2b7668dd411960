#include "show/prometheus.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/total.h"
#include "show/number.h"
#include "show/prometheus_name.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    BUCKETS_PER_EDGE = 16, /* so there are four edges for each power of two */
};

enum type {
    COUNTER,
    GAUGE,
    HISTOGRAM,
};

static const struct {
    const char *name, *suffix;
} types[] = {{"counter", "_total"}, {"gauge", ""}, {"histogram", "_distribution"}};

/* Events whose names clean to the same text share a metric, and differ in their labels. */
struct series {
    const struct event *event;
    enum type type;
    char *metric;
    char *label; /* the text that names the event among its labels */
};

/* `special` has the bytes that need a backslash. The caller frees the result. */
static char *
escaped(const char *text, const char *special)
{
    char *result = new_zeroed(strlen(text) + 1, 2), *end = result;

    for (; *text; text++) {
        if (strchr(special, *text))
            *end++ = '\\';
        *end++ = (char)(*text == '\n' ? 'n' : *text);
    }
    return result;
}

static bool
is_utf8(const char *text)
{
    char *valid = text_valid(text, "");
    bool is_same = !strcmp(valid, text);

    free(valid);
    return is_same;
}

static char *
label_value(const char *text, bool escapes_bytes)
{
    char *valid = text_valid(text, escapes_bytes ? "\\" : ""), *value = escaped(valid, "\\\"\n");

    free(valid);
    return value;
}

/* A member is its family's event, with the key as another label. A label must be UTF-8. Any other
 * text is written with \xNN, and says so, since another event may really have that text. The
 * shared member says what it is for the same reason. */
static char *
labels_of(const struct event *event)
{
    const struct event *family = event->family;
    char *plain = family ? event_key_value(event) : NULL;
    bool is_valid = is_utf8(event->name);
    char *name = label_value(family ? family->name : event->name, !is_valid);
    char *key = family ? prometheus_label_name(family->key) : NULL;
    char *value = label_value(plain ? plain : "...", !is_valid);
    char *pair =
        family ? new_text(",%s=\"%s\"%s", key, value, plain ? "" : ",shared=\"true\"") : NULL;
    char *labels =
        new_text("event=\"%s\"%s%s", name, pair ? pair : "", is_valid ? "" : ",escaped=\"true\"");

    free(pair);
    free(value);
    free(key);
    free(name);
    free(plain);
    return labels;
}

static int
compare_metrics(const void *left_item, const void *right_item)
{
    const struct series *left = left_item, *right = right_item;
    int order = strcmp(left->metric, right->metric);

    return order ? order : ORDER(left->event->id, right->event->id);
}

static bool
is_histogram(const struct event *event)
{
    return event && event_kind(event)->form == SDEI_FORM_BINS;
}

/* A histogram's figures are in its buckets, and a recorder's own series is its count. A query
 * that adds up a family's members must not find their sum among them. */
static struct list
series_of(const struct run *run, uint64_t patterns)
{
    struct list events = run_chosen_by_first(run, patterns), all = {0};

    FOR_EACH(const struct event, event, &events) {
        if (is_histogram(event->parent) || event->is_count || event_kind(event)->owns_members)
            continue;

        struct series *series = new_zeroed(1, sizeof *series);
        enum type type = is_histogram(event)                                         ? HISTOGRAM
                         : event_is_instant(event) || event->merge != SDEI_MERGE_SUM ? GAUGE
                                                                                     : COUNTER;

        *series = (struct series){
            event, type,
            prometheus_name((event->family ? event->family : event)->name, types[type].suffix),
            labels_of(event)};
        list_add(&all, series);
    }
    list_sort(&all, compare_metrics);
    list_clear(&events, NULL);
    return all;
}

static void
print_heading(const struct series *series, FILE *output)
{
    const struct event *event = series->event->family ? series->event->family : series->event;
    bool has_words = event->description[strspn(event->description, " \t\r\n")];
    char *text = new_text("%s%s%s%s", has_words ? event->description : "The event ",
                          has_words ? "" : event->name, *event->unit ? " Unit: " : "", event->unit);
    char *valid = text_valid(text, "\r"), *help = escaped(valid, "\\\n");

    fprintf(output, "# HELP %s %s\n# TYPE %s %s\n", series->metric, help, series->metric,
            types[series->type].name);
    free(help);
    free(valid);
    free(text);
}

static void
begin_series(const struct series *series, const char *suffix, const struct rank_event *rank_event,
             FILE *output)
{
    fprintf(output, "%s%s{%s,rank=\"%" PRIu32 "\"", series->metric, suffix, series->label,
            rank_event->rank);
}

/* The edges are real ones of our buckets, so the counts are exact. All ranks get the same: from the
 * last one below all the values, to the first that has them all. */
static void
print_histogram(const struct series *series, const struct rank_event *rank_event,
                const struct distribution *everything, FILE *output)
{
    struct distribution own;
    uint64_t count = 0;

    if (!total_distribution(extent_of_rank_event(rank_event), &own))
        return;

    size_t first = everything->length ? (size_t)everything->buckets[0].key / BUCKETS_PER_EDGE : 0;
    size_t last = everything->length
                      ? (size_t)everything->buckets[everything->length - 1].key / BUCKETS_PER_EDGE
                      : 0;
    uint64_t printed = UINT64_MAX;

    for (size_t edge = first ? first - 1 : 0, next = 0; everything->length && edge <= last;
         edge++) {
        size_t bucket = (edge + 1) * BUCKETS_PER_EDGE - 1;

        for (; next < own.length && own.buckets[next].key <= (int64_t)bucket; next++)
            count += own.buckets[next].count;
        if (sdei_bucket_top(bucket) == printed) /* the lowest buckets hold no whole number */
            continue;
        begin_series(series, "_bucket", rank_event, output);
        fprintf(output, ",le=\"%" PRIu64 "\"} %" PRIu64 "\n", printed = sdei_bucket_top(bucket),
                count);
    }
    begin_series(series, "_bucket", rank_event, output);
    fprintf(output, ",le=\"+Inf\"} %" PRIu64 "\n", distribution_count(&own));
    begin_series(series, "_sum", rank_event, output);
    fprintf(output, "} %.0Lf\n", distribution_sum(&own));
    begin_series(series, "_count", rank_event, output);
    fprintf(output, "} %" PRIu64 "\n", distribution_count(&own));
    distribution_free(&own);
}

static void
print_number(struct sde_value value, FILE *output)
{
    if (value.type == SDE_TYPE_REAL && !isfinite(value.real))
        fprintf(output, "} %s\n", isnan(value.real) ? "NaN" : value.real > 0 ? "+Inf" : "-Inf");
    else
        fprintf(output, "} %s\n", value_text(value).text);
}

/* A series has no way to say that its value is in doubt. So one that is stale is left out, and
 * `doubts` gets a line for it, as for any other doubt. */
static void
print_series(const struct series *series, FILE *output, FILE *doubts)
{
    struct distribution everything = {0};

    if (series->type == HISTOGRAM)
        total_distribution(extent_of_event(series->event), &everything);
    FOR_EACH(const struct rank_event, rank_event, &series->event->rank_events) {
        struct total total = total_at_present(extent_of_rank_event(rank_event));
        bool has_value = total.value.type != SDE_TYPE_NONE;

        const char *reason = total.is_mixed       ? "states differ"
                             : total.is_too_large ? "too large"
                             : !has_value && (total.is_stale || !series->event->parent)
                                 ? "unavailable"
                             : total.is_stale    ? "stale"
                             : total.is_estimate ? "estimate"
                             : total.has_loss    ? "not final"
                                                 : NULL;

        if (reason)
            fprintf(doubts, "sdetool_doubtful{%s,rank=\"%" PRIu32 "\",reason=\"%s\"} 1\n",
                    series->label, rank_event->rank, reason);
        if (total.is_stale || !has_value)
            continue;
        if (series->type == HISTOGRAM) {
            print_histogram(series, rank_event, &everything, output);
        } else {
            begin_series(series, "", rank_event, output);
            print_number(total.value, output);
        }
    }
    distribution_free(&everything);
}

static void
free_series(void *item)
{
    free(((struct series *)item)->metric);
    free(((struct series *)item)->label);
    free(item);
}

void
prometheus_print(const struct run *run, uint64_t patterns, FILE *output)
{
    struct list all = series_of(run, patterns);
    const char *metric = "";
    char *doubt_text;
    size_t doubt_size;
    FILE *doubts = must(open_memstream(&doubt_text, &doubt_size));

    FOR_EACH(const struct series, series, &all) {
        if (strcmp(series->metric, metric) != 0)
            print_heading(series, output);
        metric = series->metric;
        print_series(series, output, doubts);
    }
    fclose(doubts);
    if (doubt_size)
        fprintf(output,
                "# HELP sdetool_doubtful An event whose value is left out, or may not be exact.\n"
                "# TYPE sdetool_doubtful gauge\n%s",
                doubt_text);
    fprintf(output,
            "# HELP sdetool_incomplete 1 if some process's counts are missing from the totals.\n"
            "# TYPE sdetool_incomplete gauge\nsdetool_incomplete %d\n",
            run->incomplete != NULL);
    free(doubt_text);
    list_clear(&all, free_series);
}
