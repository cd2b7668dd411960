#include "registry/publish.h"

#include "base/hooks.h"
#include "kinds/metric.h"
#include "registry/catalog.h"

/* These walks take no lock, and so may meet an event that is half registered or removed. */
#define FOR_EACH_SOURCE(source)                                                                    \
    for (uint32_t id = 0, count = sdei_catalog_count(); id < count; id++)                          \
        SDEI_FOR_EACH(struct sdei_source, source, &sdei_catalog_at(id)->sources)

static void
save_for_child(void)
{
    FOR_EACH_SOURCE(source)
        if (source->kind->save)
            source->kind->save(source);
}

static bool
is_live_variable(const struct sdei_source *source)
{
    return source->kind->form == SDEI_FORM_VARIABLE && sdei_source_is_live(source);
}

static void
note_inheritance(void)
{
    struct sdei_range readable = {0};
    bool has_variables = false;

    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources) {
        if (each->source->kind->inherit)
            each->source->kind->inherit(each->source, &readable);
        has_variables |= is_live_variable(each->source);
    }
    if (has_variables)
        sdei_arena_inherit_variables();
}

/* Unlike sdei_metric_of(), this does not notice the fork. */
static void
disown(struct sdei_source *source)
{
    struct sdei_metric *metric = atomic_load(&source->metric);

    if (!metric || !source->kind->disown)
        return;
    source->kind->disown(source, metric);
    if ((atomic_load(&metric->state) & (SDEI_METRIC_LEVEL | SDEI_METRIC_INHERITED)) ==
        SDEI_METRIC_LEVEL)
        sdei_metric_change_state(metric, SDEI_METRIC_INHERITED, 0);
}

static void
disown_counts(void)
{
    if (!sdei_arena_is_inherited())
        return;
    FOR_EACH_SOURCE(source)
        disown(source);
    sdei_arena_end_inheritance();
}

/* Variables change with no call of libsde's, so they cannot wait for one. */
static void
begin_private_child(void)
{
    if (sdei_sharing_has_begun() || !sdei_arena_is_inherited())
        return;
    note_inheritance();
    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources)
        disown(each->source);
    sdei_thread_begin_child();
    sdei_sharing_disown_later();
}

static void
keep_variables(void)
{
    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources)
        if (is_live_variable(each->source))
            each->source->kind->keep(each->source, true);
    sdei_arena_account_for_variables();
}

static void
doubt_copies(void)
{
    FOR_EACH_SOURCE(source)
        if (source->kind->needs && sdei_source_is_live(source))
            sdei_metric_change_state(sdei_metric_of(source), 0, SDEI_METRIC_FINAL);
}

void
sdei_publish_set_finished(bool is_finished)
{
    if (!sdei_sharing_has_begun() || !sdei_arena_is_own())
        return;
    (is_finished ? keep_variables : doubt_copies)();
    sdei_arena_set_finished(is_finished);
}

static void
finish_at_exit(void)
{
    sdei_publish_set_finished(true);
}

SDEI_HOOK(SDEI_START_THREADS, SDEI_SAVING_FOR_CHILD, save_for_child)
SDEI_HOOK(SDEI_START_THREADS, SDEI_LEAVING_ARENA, note_inheritance)
SDEI_HOOK(SDEI_START_THREADS, SDEI_DISOWNING_COUNTS, disown_counts)
SDEI_HOOK(SDEI_START_FRONTS, SDEI_IN_FORK_CHILD, begin_private_child)
SDEI_HOOK(SDEI_START_THREADS, SDEI_AT_EXIT, finish_at_exit)
