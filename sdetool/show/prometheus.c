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

/* Events whose names clean to the same text share a family, and differ in their labels. */
struct member {
    const struct event *event;
    enum type type;
    char *family;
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

/* A label must be UTF-8. Any other name is written with \xNN, and says so, since another event may
 * really have that name. */
static char *
label_of(const char *name)
{
    char *valid = text_valid(name, ""), *distinct = text_valid(name, "\\");
    bool is_valid = !strcmp(valid, name);
    char *value = escaped(is_valid ? valid : distinct, "\\\"\n");
    char *label = new_text("event=\"%s\"%s", value, is_valid ? "" : ",escaped=\"true\"");

    free(value);
    free(distinct);
    free(valid);
    return label;
}

static int
compare_families(const void *left_item, const void *right_item)
{
    const struct member *left = left_item, *right = right_item;
    int order = strcmp(left->family, right->family);

    return order ? order : ORDER(left->event->id, right->event->id);
}

static bool
is_histogram(const struct event *event)
{
    return event && event_kind(event)->form == SDEI_FORM_BINS;
}

/* A histogram's figures are in its buckets, and a recorder's own series is its count. */
static struct list
members_of(const struct run *run, uint64_t patterns)
{
    struct list events = run_chosen_by_first(run, patterns), members = {0};

    FOR_EACH(const struct event, event, &events) {
        if (is_histogram(event->parent) || event->is_count)
            continue;

        struct member *member = new_zeroed(1, sizeof *member);
        enum type type = is_histogram(event)                                         ? HISTOGRAM
                         : event_is_instant(event) || event->merge != SDEI_MERGE_SUM ? GAUGE
                                                                                     : COUNTER;

        *member = (struct member){event, type, prometheus_name(event->name, types[type].suffix),
                                  label_of(event->name)};
        list_add(&members, member);
    }
    list_sort(&members, compare_families);
    list_clear(&events, NULL);
    return members;
}

static void
print_heading(const struct member *member, FILE *output)
{
    const struct event *event = member->event;
    bool has_words = event->description[strspn(event->description, " \t\r\n")];
    char *text = new_text("%s%s%s%s", has_words ? event->description : "The event ",
                          has_words ? "" : event->name, *event->unit ? " Unit: " : "", event->unit);
    char *valid = text_valid(text, "\r"), *help = escaped(valid, "\\\n");

    fprintf(output, "# HELP %s %s\n# TYPE %s %s\n", member->family, help, member->family,
            types[member->type].name);
    free(help);
    free(valid);
    free(text);
}

static void
begin_series(const struct member *member, const char *suffix, const struct rank_event *rank_event,
             FILE *output)
{
    fprintf(output, "%s%s{%s,rank=\"%" PRIu32 "\"", member->family, suffix, member->label,
            rank_event->rank);
}

/* The edges are real ones of our buckets, so the counts are exact. All ranks get the same: from the
 * last one below all the values, to the first that has them all. */
static void
print_histogram(const struct member *member, const struct rank_event *rank_event,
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
        begin_series(member, "_bucket", rank_event, output);
        fprintf(output, ",le=\"%" PRIu64 "\"} %" PRIu64 "\n", printed = sdei_bucket_top(bucket),
                count);
    }
    begin_series(member, "_bucket", rank_event, output);
    fprintf(output, ",le=\"+Inf\"} %" PRIu64 "\n", distribution_count(&own));
    begin_series(member, "_sum", rank_event, output);
    fprintf(output, "} %.0Lf\n", distribution_sum(&own));
    begin_series(member, "_count", rank_event, output);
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
print_member(const struct member *member, FILE *output, FILE *doubts)
{
    struct distribution everything = {0};

    if (member->type == HISTOGRAM)
        total_distribution(extent_of_event(member->event), &everything);
    FOR_EACH(const struct rank_event, rank_event, &member->event->rank_events) {
        struct total total = total_at_present(extent_of_rank_event(rank_event));
        bool has_value = total.value.type != SDE_TYPE_NONE;

        const char *reason = total.is_mixed ? "states differ"
                             : !has_value && (total.is_stale || !member->event->parent)
                                 ? "unavailable"
                             : total.is_stale    ? "stale"
                             : total.is_estimate ? "estimate"
                             : total.has_loss    ? "not final"
                                                 : NULL;

        if (reason)
            fprintf(doubts, "sdetool_doubtful{%s,rank=\"%" PRIu32 "\",reason=\"%s\"} 1\n",
                    member->label, rank_event->rank, reason);
        if (total.is_stale || !has_value)
            continue;
        if (member->type == HISTOGRAM) {
            print_histogram(member, rank_event, &everything, output);
        } else {
            begin_series(member, "", rank_event, output);
            print_number(total.value, output);
        }
    }
    distribution_free(&everything);
}

static void
free_member(void *item)
{
    free(((struct member *)item)->family);
    free(((struct member *)item)->label);
    free(item);
}

void
prometheus_print(const struct run *run, uint64_t patterns, FILE *output)
{
    struct list members = members_of(run, patterns);
    const char *family = "";
    char *doubt_text;
    size_t doubt_size;
    FILE *doubts = must(open_memstream(&doubt_text, &doubt_size));

    FOR_EACH(const struct member, member, &members) {
        if (strcmp(member->family, family) != 0)
            print_heading(member, output);
        family = member->family;
        print_member(member, output, doubts);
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
    list_clear(&members, free_member);
}
