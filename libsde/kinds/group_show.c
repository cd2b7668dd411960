/* Showing groups in the arena. A reader combines the members itself, until the group is removed and
 * its metric keeps a copy of its last value. */
#include "kinds/group_graph.h"
#include "kinds/metric.h"
#include "layout/scan.h"

static struct sdei_member_block *
obtain_block(struct sdei_membership *link, struct sdei_metric *group)
{
    struct sdei_member_block *before = atomic_load(&link->shown), *block;

    if (sdei_arena_holds(before))
        return before;
    if (!atomic_load(&link->is_active) ||
        !(block = sdei_arena_alloc(SDEI_BLOCK_MEMBER, sizeof *block)))
        return NULL;
    sdei_arena_push(&group->link, &block->block);
    return atomic_compare_exchange_strong(&link->shown, &before, block) ? block : before;
}

/* The thread that opens a child's arena runs this with no lock, so the link may change meanwhile.
 * Looking at the link again afterwards means that the last store is a true one. */
void
sdei_group_show_link(struct sdei_membership *link)
{
    struct sdei_metric *group = sdei_metric_of(link->source);

    if (!group)
        return;

    sigset_t mask = sdei_metric_begin_making();
    struct sdei_member_block *block = obtain_block(link, group);

    for (bool is_active; block;) {
        is_active = atomic_load(&link->is_active);

        const struct sdei_metric *remains = atomic_load(&link->remains);

        sdei_arena_point(&block->metric,
                         is_active ? sdei_metric_obtain_member(atomic_load(&link->member->source))
                         : sdei_arena_holds(remains) ? remains
                                                     : NULL);
        if (atomic_load(&link->is_active) == is_active)
            break;
    }
    sdei_metric_end_making(&mask);
}

void
sdei_group_show_members(struct sdei_source *source)
{
    FOR_EACH_MEMBER(link, (struct sdei_group *)source)
        sdei_group_show_link(link);
}

static void
forget_remains(const struct sdei_group *group)
{
    FOR_EACH_LINK(link, group) {
        struct sdei_member_block *block = atomic_load(&link->shown);

        if (atomic_load(&link->remains) && !atomic_load(&link->is_active) &&
            sdei_arena_holds(block))
            atomic_store(&block->metric, 0);
        if (atomic_load(&link->remains))
            atomic_store(&link->remains, NULL);
    }
}

void
sdei_group_disown(struct sdei_source *source, struct sdei_metric *metric)
{
    forget_remains((const struct sdei_group *)source);
    sdei_metric_disown_copy(source, metric);
}

void
sdei_group_show(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    const struct sdei_group *group = (const struct sdei_group *)source;

    if (showing == SDEI_SHOW_REVIVED && atomic_load(&group->operation) != PAPI_SDE_SUM)
        forget_remains(group);
    atomic_store(&metric->origin, atomic_load(&group->operation));
    sdei_metric_change_state(metric, 0, SDEI_METRIC_COPIED);
}

static bool
keep_leaf(const struct sdei_event *leaf)
{
    struct sdei_source *source = atomic_load(&leaf->source);

    if (source->kind->keep)
        source->kind->keep(source, false);
    return false;
}

static const void *
read_own_memory(struct sdei_scan *scan, uint64_t address, size_t length)
{
    (void)scan, (void)length;
    return (const void *)(uintptr_t)address;
}

/* keep_leaf() has just copied the variables, but cannot know what a child did to them. */
static void
trust_copy(struct sdei_scan *scan, uint64_t metric, uint32_t state, struct sdei_reading *reading)
{
    (void)scan, (void)metric, (void)state;
    if (sdei_sharing_has_begun())
        reading->is_stale = atomic_load(&sdei_arena_open()->unseen_children) != 0;
}

static struct sdei_reading
read_metric(uint64_t metric)
{
    struct sdei_scan scan = {.read = read_own_memory, .improve = trust_copy};
    struct sdei_reading reading = sdei_scan_value(&scan, metric);

    sdei_scan_end(&scan);
    return reading;
}

/* A member that nobody could read counts as 0, which is not final. */
void
sdei_group_keep_member(struct sdei_membership *link)
{
    struct sdei_source *group = link->source;
    const struct sdei_member_block *block =
        sdei_metric_of(group) ? atomic_load(&link->shown) : NULL;
    uint64_t member = sdei_arena_holds(block) && !sdei_event_is_instant(link->member) &&
                              atomic_load(&((struct sdei_group *)group)->operation) == PAPI_SDE_SUM
                          ? atomic_load(&block->metric)
                          : 0;
    struct sdei_reading reading = member ? read_metric(member) : (struct sdei_reading){0};
    struct sdei_metric *remains = atomic_load(&link->remains);

    if (reading.is_level || !(reading.now.bits || reading.is_stale))
        remains = NULL;
    else if (!sdei_arena_holds(remains) &&
             (remains = sdei_arena_alloc(SDEI_BLOCK_METRIC, sizeof *remains)))
        remains->form = SDEI_FORM_COPY;
    if (remains) {
        atomic_store(&remains->value, reading.has_value ? reading.now.bits : 0);
        atomic_store(&remains->type, reading.now.is_real ? SDEI_DOUBLE : SDEI_INT64);
        sdei_metric_change_state(
            remains,
            SDEI_METRIC_COPIED | (reading.is_stale || reading.is_unsettled ? 0 : SDEI_METRIC_FINAL),
            SDEI_METRIC_FINAL);
    }
    atomic_store(&link->remains, remains);
}

void
sdei_group_keep(struct sdei_source *source, bool is_final)
{
    if (sdei_sharing_has_begun()) /* otherwise nobody has asked for variables to be read */
        sdei_group_has_leaf(source, keep_leaf);

    struct sdei_metric *metric = sdei_arena_is_open() ? sdei_metric_obtain(source) : NULL;
    struct sdei_reading reading =
        metric ? read_metric((uintptr_t)metric) : (struct sdei_reading){0};

    if (!reading.has_value)
        return;
    atomic_store(&metric->value, reading.now.bits);
    atomic_store(&metric->inherited, reading.is_inherited ? reading.now.bits : 0);
    atomic_store(&metric->type, reading.now.is_real ? SDEI_DOUBLE : SDEI_INT64);
    sdei_metric_change_state(
        metric,
        SDEI_METRIC_COPIED | (reading.is_level ? SDEI_METRIC_LEVEL : 0) |
            (reading.is_inherited ? SDEI_METRIC_INHERITED : 0) |
            (is_final && !reading.is_stale && !reading.is_unsettled ? SDEI_METRIC_FINAL : 0),
        reading.is_level ? SDEI_METRIC_INHERITED : 0);
}
