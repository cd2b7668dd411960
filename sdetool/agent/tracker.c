/* Every event is read through a reader that calls no callback, which is safe under our lock and in
 * a fork's child. A callback has a second reader, which is only there to call it. */
#include "agent/tracker.h"

#include <math.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/output.h"
#include "protocol/settings.h"

enum freshness {
    NEVER_CALLED,
    CALLED,
    CALLED_AT_ITS_END,
};

/* Never freed. Guarded by the lock, but for the atomic fields, which refreshing uses. */
struct tracked {
    const char *name; /* first, as the key of `by_name` */
    const struct sde_event *event;
    _Atomic(struct tracked *) next;
    struct tracked *parent;
    enum sde_kind kind;
    uint64_t order;
    struct sde_reader *reader;
    _Atomic(struct sde_reader *) caller;
    _Atomic enum freshness freshness;
    _Atomic bool is_chosen, is_removed;
    bool may_hold_stale_callbacks, has_unknown_inheritance;

    struct sde_value last;   /* as read */
    struct sde_value offset; /* less what a fork inherited */

    /* What the file has so far. A child need not repeat a definition that is in its parent's. */
    struct event_definition written;
    size_t labels_written;
    bool is_in_file, is_written_stale;
};

static void *by_name;
static _Atomic(struct tracked *) first_tracked, *end_of_tracked = &first_tracked;
static uint64_t events_in_file;
static _Atomic bool has_callbacks, has_chosen_group, has_chosen_callback;

static int
compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct tracked *
find(const char *name)
{
    struct tracked **found = tfind(&name, &by_name, compare_names);

    return found ? *found : NULL;
}

static bool
ends_with(const char *name, const char *suffix)
{
    const char *colon = strrchr(name, ':');

    return colon && !strcmp(colon, suffix);
}

/* Whether it is a number of things held, or their sum. */
static bool
is_amount_held(const struct tracked *tracked)
{
    if (tracked->kind == SDE_KIND_MODIFIER)
        return ends_with(tracked->name, ":CNT") || ends_with(tracked->name, ":SUM");
    return tracked->kind >= SDE_KIND_RECORDER;
}

static bool
is_quantile(const struct tracked *tracked)
{
    return tracked->kind == SDE_KIND_MODIFIER && !is_amount_held(tracked);
}

static struct sde_value
add_values(struct sde_value left, struct sde_value right, int sign)
{
    left.integer = (int64_t)((uint64_t)left.integer + (uint64_t)sign * (uint64_t)right.integer);
    left.real += sign * right.real;
    return left;
}

static bool
are_same(struct sde_value left, struct sde_value right)
{
    return left.type == right.type && left.integer == right.integer &&
           (left.real == right.real || (isnan(left.real) && isnan(right.real)));
}

static void
write_definition(struct tracked *tracked, bool is_needed)
{
    const struct sde_event *event = tracked->event;
    struct event_definition *written = &tracked->written;
    const char *unit = sde_event_unit(event), *description = sde_event_description(event);
    int64_t value;
    const char *label;

    if (unit != written->unit || description != written->description ||
        tracked->order != written->order || tracked->kind != written->kind ||
        (is_needed && !tracked->is_in_file)) {
        if (tracked->parent)
            write_definition(tracked->parent, true);
        *written = (struct event_definition){
            .index = tracked->is_in_file ? written->index : events_in_file++,
            .parent = tracked->parent ? tracked->parent->written.index + 1 : 0,
            .order = tracked->order,
            .kind = tracked->kind,
            .type = sde_event_type(event),
            .mode = (unsigned)sde_event_mode(event),
            .name = tracked->name,
            .unit = unit,
            .description = description,
        };
        tracked->is_in_file = true;
        writer_define(&output, written);
    }
    while (tracked->is_in_file &&
           (label = sde_event_label(event, tracked->labels_written, &value))) {
        writer_begin(&output, RECORD_LABEL);
        writer_put(&output, written->index);
        writer_put(&output, zigzag(value));
        writer_put_text(&output, label);
        tracked->labels_written++;
    }
}

static struct sde_value
read_value(const struct tracked *tracked)
{
    struct sde_value value = {SDE_TYPE_NONE, 0, 0};
    uint64_t total, distinct;

    if (tracked->kind == SDE_KIND_CALLBACK && atomic_load(&tracked->freshness) == NEVER_CALLED)
        return value;
    if (tracked->kind != SDE_KIND_SET) {
        if (tracked->reader)
            sde_reader_read(tracked->reader, &value);
    } else if (atomic_load(&tracked->is_removed)) {
        value = tracked->last;
    } else if (sde_event_set_counts(tracked->event, &total, &distinct, NULL, 0) == SDE_OK) {
        value = (struct sde_value){SDE_TYPE_INTEGER, (int64_t)total, (double)total};
    }
    return value;
}

static void
write_value(struct tracked *tracked)
{
    /* An empty recorder has no quantiles, and a child has none of its own until it records. */
    if (is_quantile(tracked) && tracked->parent &&
        add_values(tracked->parent->last, tracked->parent->offset, 1).integer == 0)
        return;

    struct sde_value value = read_value(tracked);

    if (value.type == SDE_TYPE_NONE || are_same(value, tracked->last))
        return;
    tracked->last = value;
    /* A child that empties a recorder has lost its inheritance too. */
    if (is_amount_held(tracked) && add_values(value, tracked->offset, 1).integer < 0)
        tracked->offset = (struct sde_value){0};
    write_definition(tracked, true);
    writer_add_value(&output, tracked->written.index, add_values(value, tracked->offset, 1));
}

/* It scans the whole set, so it is left for the set's end. */
static void
write_set_summary(const struct tracked *tracked)
{
    uint64_t total, distinct, highest[SET_TOP_COUNTS];

    if (tracked->kind != SDE_KIND_SET || !tracked->is_in_file ||
        atomic_load(&tracked->is_removed) ||
        sde_event_set_counts(tracked->event, &total, &distinct, highest, SET_TOP_COUNTS) != SDE_OK)
        return;
    writer_begin(&output, RECORD_SET);
    writer_put(&output, tracked->written.index);
    writer_put(&output, distinct);
    for (size_t i = 0; i < SET_TOP_COUNTS && highest[i]; i++)
        writer_put(&output, highest[i]);
}

static void
write_finality(struct tracked *tracked, bool has_stale_callbacks)
{
    bool is_stale = tracked->kind == SDE_KIND_CALLBACK
                        ? atomic_load(&tracked->freshness) != CALLED_AT_ITS_END
                        : tracked->kind == SDE_KIND_GROUP &&
                              (has_stale_callbacks || tracked->may_hold_stale_callbacks);

    if (tracked->has_unknown_inheritance)
        write_definition(tracked, true);
    if (!tracked->is_in_file || is_stale == tracked->is_written_stale)
        return;
    tracked->is_written_stale = is_stale;
    writer_begin(&output, RECORD_FINALITY);
    writer_put(&output, tracked->written.index);
    writer_put(&output, !is_stale);
}

#define FOR_EACH_TRACKED(tracked)                                                                  \
    for (struct tracked * (tracked) = atomic_load(&first_tracked); (tracked);                      \
         (tracked) = atomic_load(&(tracked)->next))

/* A group does not say what it holds, so any live callback that was not called casts doubt. */
static bool
any_live_callback_is_stale(void)
{
    FOR_EACH_TRACKED(tracked)
        if (tracked->kind == SDE_KIND_CALLBACK && !atomic_load(&tracked->is_removed) &&
            atomic_load(&tracked->freshness) != CALLED_AT_ITS_END)
            return true;
    return false;
}

/* Keeps the file in the order of registration, when an event must be written out of turn. */
static void
define_newcomers(void)
{
    static _Atomic(struct tracked *) *next = &first_tracked;

    for (struct tracked *tracked; (tracked = atomic_load(next)); next = &tracked->next)
        if (tracked->order || settings.defines_all)
            write_definition(tracked, false);
}

void
tracker_sample(enum sample_depth depth)
{
    bool has_stale_callbacks = depth == SAMPLE_FINAL && any_live_callback_is_stale();

    FOR_EACH_TRACKED(tracked)
        if (tracked->order || settings.defines_all)
            write_definition(tracked, false);
    FOR_EACH_TRACKED(tracked)
        if (tracked->order && (depth != SAMPLE_CHEAP || !is_quantile(tracked)))
            write_value(tracked);
    if (depth != SAMPLE_FINAL)
        return;
    FOR_EACH_TRACKED(tracked) {
        if (tracked->order) {
            write_set_summary(tracked);
            write_finality(tracked, has_stale_callbacks);
        }
    }
}

static struct sde_reader *
open_reader(const char *name, const char *suffix, unsigned flags)
{
    struct sde_reader *reader = NULL;
    char *full_name;

    if (asprintf(&full_name, "sde:::%s%s", name, suffix) < 0)
        return NULL;
    if (sde_reader_open(&reader, (const char **)&full_name, 1, flags | SDE_FROM_BEGINNING) ==
        SDE_ENOMEM)
        output_report_error(name, "out of memory");
    free(full_name);
    return reader;
}

/* A recorder or a histogram stands for its count. */
static void
choose(struct tracked *tracked, uint64_t order)
{
    bool is_series = tracked->kind == SDE_KIND_RECORDER || tracked->kind == SDE_KIND_HISTOGRAM;

    if (!tracked->order)
        tracked->order = order;
    atomic_store(&tracked->is_chosen, true);
    if (!tracked->reader && (is_series || sde_event_type(tracked->event) != SDE_TYPE_NONE))
        tracked->reader = open_reader(tracked->name, is_series ? ":CNT" : "", SDE_NO_CALLBACKS);
    if (tracked->parent)
        choose(tracked->parent, order);
    if (tracked->kind == SDE_KIND_GROUP)
        atomic_store(&has_chosen_group, true);
    if (tracked->kind == SDE_KIND_CALLBACK)
        atomic_store(&has_chosen_callback, true);
}

static uint64_t
order_of(const struct sde_event *event)
{
    const struct sde_event *parent = sde_event_parent(event);

    for (size_t i = 0; settings.patterns[i]; i++)
        if (pattern_matches(settings.patterns[i], sde_event_name(event)) ||
            (parent && pattern_matches(settings.patterns[i], sde_event_name(parent))))
            return i + 1;
    return 0;
}

static struct tracked *
obtain(const struct sde_event *event)
{
    struct tracked *tracked = find(sde_event_name(event));

    if (tracked)
        return tracked;
    tracked = calloc(1, sizeof *tracked);
    if (tracked)
        *tracked = (struct tracked){.name = sde_event_name(event), .event = event};
    if (!tracked || !tsearch(tracked, &by_name, compare_names)) {
        output_report_error(sde_event_name(event), "out of memory");
        free(tracked);
        return NULL;
    }
    atomic_store(end_of_tracked, tracked);
    end_of_tracked = &tracked->next;
    return tracked;
}

static void
follow(struct tracked *tracked, uint64_t order)
{
    const struct sde_event *parent = sde_event_parent(tracked->event);
    enum sde_kind kind = sde_event_kind(tracked->event);

    /* A collection starts empty again, so each life gets an index of its own. The tool combines
     * lives as it does processes. */
    if (atomic_exchange(&tracked->is_removed, false) && tracked->kind >= SDE_KIND_RECORDER) {
        tracked->last = tracked->offset = (struct sde_value){0};
        tracked->is_in_file = false;
        tracked->labels_written = 0;
    }
    if (kind != tracked->kind) {
        sde_reader_close(tracked->reader);
        tracked->reader = NULL;
    }
    tracked->kind = kind;
    tracked->parent = parent ? find(sde_event_name(parent)) : NULL;
    tracked->may_hold_stale_callbacks = false;
    if (order)
        choose(tracked, order);
    if (kind != SDE_KIND_CALLBACK)
        return;
    atomic_store(&has_callbacks, true);
    if (atomic_load(&tracked->freshness) == CALLED_AT_ITS_END)
        atomic_store(&tracked->freshness, CALLED);
    if (settings.calls_callbacks && !atomic_load(&tracked->caller))
        atomic_store(&tracked->caller, open_reader(tracked->name, "", 0));
}

bool
tracker_add(const struct sde_event *event)
{
    uint64_t order = order_of(event);

    if (!order && !pattern_matches("*", sde_event_name(event)))
        return false;
    output_lock();

    struct tracked *tracked = obtain(event);

    if (tracked)
        follow(tracked, order);
    output_unlock();
    return order || settings.defines_all;
}

static void
refresh(struct tracked *tracked, bool is_final)
{
    struct sde_reader *caller = atomic_load(&tracked->caller);
    struct sde_value value;

    if (!caller || atomic_load(&tracked->is_removed) ||
        !(atomic_load(&tracked->is_chosen) || atomic_load(&has_chosen_group)))
        return;
    sde_reader_read(caller, &value);
    if (is_final)
        atomic_store(&tracked->freshness, CALLED_AT_ITS_END);
    else
        atomic_compare_exchange_strong(&tracked->freshness, &(enum freshness){NEVER_CALLED},
                                       CALLED);
}

void
tracker_refresh_callbacks(bool is_final)
{
    FOR_EACH_TRACKED(tracked)
        refresh(tracked, is_final);
}

bool
tracker_has_callbacks(void)
{
    return settings.calls_callbacks && atomic_load(&has_callbacks) &&
           (atomic_load(&has_chosen_callback) || atomic_load(&has_chosen_group));
}

void
tracker_remove(const struct sde_event *event, bool is_shutdown)
{
    output_lock();

    struct tracked *tracked = find(sde_event_name(event));

    output_unlock();
    if (!tracked)
        return;
    if (is_shutdown)
        refresh(tracked, true);
    output_lock();
    define_newcomers();
    /* A group's members may hear of a shutdown after it does. Its reader keeps their last values.
     */
    if (tracked->order && tracked->kind != SDE_KIND_GROUP) {
        if (tracked->parent)
            write_value(tracked->parent);
        write_value(tracked);
        write_set_summary(tracked);
    }
    tracked->may_hold_stale_callbacks =
        atomic_load(&has_callbacks) && !(is_shutdown && settings.calls_callbacks);
    atomic_store(&tracked->is_removed, true);
    output_unlock();
}

void
tracker_mark(const char *name, uint64_t crossings)
{
    if (output_is_locked_here())
        return;
    output_lock();

    struct tracked *tracked = find(name);

    if (tracked) {
        write_definition(tracked, true);
        writer_begin(&output, RECORD_MARK);
        writer_put_time(&output);
        writer_put(&output, tracked->written.index);
        writer_put(&output, crossings);
    }
    output_unlock();
}

/* From here on the child reports only its own change, which the tool adds to the parent's value. */
void
tracker_disown_inheritance(bool callbacks_are_fresh)
{
    events_in_file = 0;
    FOR_EACH_TRACKED(tracked) {
        tracked->is_in_file = tracked->is_written_stale = false;
        tracked->labels_written = 0;
        if (tracked->kind == SDE_KIND_CALLBACK && !callbacks_are_fresh) {
            tracked->has_unknown_inheritance = true;
            atomic_store(&tracked->caller, NULL);
            atomic_store(&tracked->freshness, NEVER_CALLED);
        }
        tracked->last = (struct sde_value){0};
        if (!tracked->order || is_quantile(tracked))
            continue;
        if (tracked->reader)
            sde_reader_reset(tracked->reader);
        tracked->last = read_value(tracked);
        tracked->offset = add_values((struct sde_value){0}, tracked->last, -1);
    }
}
