#include "kinds/metric.h"

#include "base/hooks.h"
#include "base/memory.h"
#include "kinds/figure.h"

/* Any thread sets it, and a child that leaves its parent's arena clears it. */
static _Atomic bool is_inheritance_shown;

void
sdei_metric_change_state(struct sdei_metric *metric, uint32_t set, uint32_t clear)
{
    uint32_t state = metric ? atomic_load(&metric->state) : 0;

    while (metric && !atomic_compare_exchange_weak(&metric->state, &state,
                                                   ((state & ~clear) | set) + SDEI_METRIC_REVISION))
        continue;
}

/* A source that has no event is not shown to other processes at all. */
struct sdei_part *
sdei_metric_add_tally(struct sdei_source *source, struct sdei_shard *shard, uint64_t origin)
{
    struct sdei_metric *metric = sdei_metric_obtain(source);
    struct sdei_tally *tally = source->event ? sdei_arena_alloc(SDEI_BLOCK_TALLY, sizeof *tally)
                                             : sdei_alloc_lines(sizeof *tally);

    if (!tally)
        return NULL;
    tally->part = (struct sdei_part){{sizeof *tally, SDEI_BLOCK_TALLY, 0}, (uintptr_t)shard};
    tally->origin = origin;
    atomic_init(&tally->value, origin);
    if (metric)
        sdei_arena_push(&metric->link, &tally->part.block);
    return &tally->part;
}

struct sdei_bins *
sdei_metric_add_bins(struct sdei_source *source, struct sdei_shard *shard)
{
    struct sdei_metric *metric = sdei_metric_obtain(source);
    struct sdei_bins *bins = sdei_arena_alloc(SDEI_BLOCK_BINS, sizeof *bins);

    if (bins)
        bins->part.shard = (uintptr_t)shard;
    if (bins && metric)
        sdei_arena_push(&metric->link, &bins->part.block);
    return bins;
}

uint64_t
sdei_metric_total(const struct sdei_metric *metric)
{
    uint64_t total = atomic_load(&metric->value);

    for (const struct sdei_tally *tally = (void *)(uintptr_t)atomic_load(&metric->link); tally;
         tally = (void *)(uintptr_t)tally->part.block.next)
        total += SDEI_LOAD(&tally->value) + SDEI_LOAD(&tally->nested) - tally->origin;
    return total;
}

void
sdei_metric_disown_items(struct sdei_source *source, struct sdei_metric *metric)
{
    uint64_t items = sdei_metric_total(metric) - atomic_load(&metric->origin);

    (void)source;
    sdei_store_if_changed(&metric->inherited, items);
    sdei_store_if_changed(&metric->floor, items);
}

void
sdei_metric_disown_copy(struct sdei_source *source, struct sdei_metric *metric)
{
    uint32_t state = atomic_load(&metric->state);

    (void)source;
    if (!(state & SDEI_METRIC_LIVE) && metric->form != SDEI_FORM_COPY)
        sdei_store_if_changed(&metric->inherited, atomic_load(&metric->value));
    else if (state & SDEI_METRIC_COPIED)
        sdei_metric_change_state(metric, 0, SDEI_METRIC_COPIED);
}

void
sdei_metric_add_text(struct sdei_metric *metric, enum sdei_block_type type, const char *text,
                     int64_t number)
{
    const char *shared = metric && text ? sdei_arena_share_text(text) : NULL;
    struct sdei_text_block *block = shared ? sdei_arena_alloc(type, sizeof *block) : NULL;

    if (!block)
        return;
    block->text = (uintptr_t)shared;
    block->number = number;
    sdei_arena_push(&metric->attributes, &block->block);
}

static uint32_t
level_bit(const struct sdei_source *source)
{
    return sdei_event_is_instant(source->event) && !source->kind->is_always_instant
               ? SDEI_METRIC_LEVEL
               : 0;
}

/* A modifier's texts are constants of ours, which a core file would lack. */
static void
add_own_text(const struct sdei_event *event, struct sdei_metric *metric, enum sdei_block_type type,
             const char *text)
{
    if (text && atomic_load(&event->parent) && !sdei_sharing_has_begun())
        text = sdei_arena_copy_text(text);
    sdei_metric_add_text(metric, type, text, 0);
}

/* `parent` is the metric that a figure is about, and `owner` that of a counter's owner. */
static struct sdei_metric *
create(struct sdei_source *source, const struct sdei_metric *parent,
       const struct sdei_metric *owner, bool is_inherited)
{
    const struct sdei_event *event = source->event;
    const char *name = sdei_arena_share_text(event->name);
    struct sdei_metric *metric = name ? sdei_arena_alloc(SDEI_BLOCK_METRIC, sizeof *metric) : NULL;

    if (!metric)
        return NULL;
    metric->name = (uintptr_t)name;
    metric->kind = (uint8_t)source->kind->number;
    metric->form = (uint8_t)source->kind->form;
    SDEI_STORE(&metric->mode, SDEI_LOAD(&event->mode));
    SDEI_STORE(&metric->type, SDEI_INT64);
    SDEI_STORE(&metric->link, (uintptr_t)parent);
    SDEI_STORE(&metric->state,
               (parent ? SDEI_METRIC_MODIFIER : 0) | (owner ? SDEI_METRIC_OWNED : 0) |
                   level_bit(source) | (is_inherited ? SDEI_METRIC_INHERITED : 0) |
                   (!is_inherited || sdei_event_is_live(event) ? SDEI_METRIC_LIVE : 0));
    add_own_text(event, metric, SDEI_BLOCK_DESCRIPTION, atomic_load(&event->description));
    add_own_text(event, metric, SDEI_BLOCK_UNIT, atomic_load(&event->unit));
    if (owner)
        sdei_metric_add_text(metric, SDEI_BLOCK_OWNER, "", (int64_t)(uintptr_t)owner);
    for (const struct sdei_label *label = atomic_load(&event->labels); label;
         label = atomic_load(&label->next))
        sdei_metric_add_text(metric, SDEI_BLOCK_LABEL, atomic_load(&label->text), label->value);
    if (atomic_load(&event->aggregation))
        sdei_metric_add_text(metric, SDEI_BLOCK_AGGREGATION, "",
                             atomic_load(&event->aggregation) - 1);
    if (source->kind->show)
        source->kind->show(source, metric, is_inherited ? SDEI_SHOW_INHERITED : SDEI_SHOW_NEW);
    return metric;
}

/* The metric is listed before it is the source's, so that nothing is ever counted in one that
 * readers cannot find. One that loses the race has had nothing counted in it. */
static struct sdei_metric *
obtain_alone(struct sdei_source *source)
{
    struct sdei_metric *before = atomic_load(&source->metric), *metric;

    if (sdei_arena_holds(before))
        return before;

    bool is_modifier = source->kind->number == SDE_KIND_MODIFIER;
    struct sdei_metric *parent = is_modifier ? obtain_alone(sdei_figure_parent(source)) : NULL;
    struct sdei_source *owner = atomic_load(&source->event->owner);

    if ((is_modifier && !parent) ||
        !(metric = create(source, parent, owner ? obtain_alone(owner) : NULL, before)))
        return NULL;
    sdei_arena_push(&sdei_arena_open()->metrics, &metric->block);
    if (atomic_compare_exchange_strong(&source->metric, &before, metric))
        return metric;
    sdei_metric_change_state(metric, SDEI_METRIC_SUPERSEDED, 0);
    return before;
}

static bool
is_whole(const struct sdei_metric *metric)
{
    return atomic_load(&metric->state) & SDEI_METRIC_WHOLE;
}

struct sdei_metric *
sdei_metric_obtain_member(struct sdei_source *source)
{
    struct sdei_metric *metric = obtain_alone(source);
    const struct sdei_event *event = source->event;

    if (!metric || is_whole(metric))
        return metric;
    if (source->kind->show_members)
        source->kind->show_members(source);
    for (const struct sdei_event *each = event; (each = sdei_event_next_modifier(event, each));)
        if (sdei_event_is_live(each))
            obtain_alone(atomic_load(&each->source));
    atomic_fetch_or(&metric->state, SDEI_METRIC_WHOLE);
    /* A region's counter brings the rest of the region with it. */
    if (atomic_load(&event->parent) && (source = atomic_load(&event->owner)))
        sdei_metric_obtain_member(source);
    return metric;
}

sigset_t
sdei_metric_begin_making(void)
{
    return sdei_sharing_has_begun() ? sdei_block_signals() : (sigset_t){0};
}

void
sdei_metric_end_making(const sigset_t *mask)
{
    if (sdei_sharing_has_begun())
        pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* A source that has never had a metric is one of libsde's own, which are not worth a place in every
 * child's arena. */
void
sdei_metrics_open(void)
{
    sdei_sharing_notice_fork();
    if (atomic_load(&is_inheritance_shown))
        return;

    sigset_t mask = sdei_metric_begin_making();

    sdei_arena_open();
    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources)
        if (atomic_load(&each->source->metric) && sdei_source_is_live(each->source))
            sdei_metric_obtain_member(each->source);
    sdei_arena_account_for_variables();
    atomic_store(&is_inheritance_shown, true);
    sdei_metric_end_making(&mask);
}

static void
forget_parents_metrics(void)
{
    atomic_store(&is_inheritance_shown, false);
}

SDEI_HOOK(SDEI_START_THREADS, SDEI_LEAVING_ARENA, forget_parents_metrics)

struct sdei_metric *
sdei_metric_obtain(struct sdei_source *source)
{
    struct sdei_metric *metric = sdei_metric_of(source);

    if (!source->event || (metric && is_whole(metric) && atomic_load(&is_inheritance_shown)))
        return metric;

    sigset_t mask = sdei_metric_begin_making();

    sdei_metrics_open();
    metric = sdei_metric_obtain_member(source);
    sdei_metric_end_making(&mask);
    return metric;
}

struct sdei_metric *
sdei_metric_begin_life(struct sdei_source *source)
{
    struct sdei_metric *metric = atomic_load(&source->metric) ? sdei_metric_obtain(source) : NULL;

    sdei_metric_change_state(metric, SDEI_METRIC_CHANGING, 0);
    return metric;
}

void
sdei_metric_show_life(struct sdei_source *source, struct sdei_metric *earlier)
{
    if (!earlier) {
        sdei_metric_obtain(source);
        return;
    }
    atomic_store(&earlier->mode, SDEI_LOAD(&source->event->mode));
    if (source->kind->show)
        source->kind->show(source, earlier, SDEI_SHOW_REVIVED);
    sdei_metric_change_state(earlier, SDEI_METRIC_LIVE | level_bit(source),
                             SDEI_METRIC_LEVEL | SDEI_METRIC_INHERITED | SDEI_METRIC_CHANGING |
                                 SDEI_METRIC_SUPERSEDED | SDEI_METRIC_FINAL);
}

enum sdei_number_type
sdei_number_type_of(int type)
{
    static const enum sdei_number_type types[] = {[PAPI_SDE_long_long] = SDEI_INT64,
                                                  [PAPI_SDE_int] = SDEI_INT32,
                                                  [PAPI_SDE_double] = SDEI_DOUBLE,
                                                  [PAPI_SDE_float] = SDEI_FLOAT};

    return (size_t)type < SDEI_COUNT_OF(types) ? types[type] : SDEI_NO_NUMBER;
}
