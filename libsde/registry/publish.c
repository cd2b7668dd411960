#include "registry/publish.h"

#include "base/hooks.h"
#include "kinds/metric.h"
#include "registry/catalog.h"

/* These walks take no lock, and so may meet an event that is half registered or removed. */
#define FOR_EACH_SOURCE(source)                                                                    \
    for (uint32_t id = 0, count = sdei_catalog_count(); id < count; id++)                          \
        SDEI_FOR_EACH(struct sdei_source, source, &sdei_catalog_at(id)->sources)

static bool
is_live(const struct sdei_source *source)
{
    return sdei_event_is_live(source->event) && atomic_load(&source->event->source) == source;
}

static void
save_for_child(void)
{
    FOR_EACH_SOURCE(source)
        if (source->kind->save)
            source->kind->save(source);
}

static void
note_inheritance(void)
{
    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources)
        if (each->source->kind->inherit)
            each->source->kind->inherit(each->source);
}

/* The other kinds get their metrics when they are first used. A source that has never had a metric
 * is one of libsde's own, which are not worth a place in every child's arena. */
static void
show_inherited(void)
{
    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources)
        if (atomic_load(&each->source->metric) && is_live(each->source))
            sdei_metric_obtain(each->source);
}

static void
keep_variables(void)
{
    SDEI_FOR_EACH(const struct sdei_unseen, each, &sdei_unseen_sources)
        if (each->source->kind->form == SDEI_FORM_VARIABLE && is_live(each->source))
            each->source->kind->keep(each->source, true);
}

static void
doubt_copies(void)
{
    FOR_EACH_SOURCE(source)
        if (source->kind->needs && is_live(source))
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
SDEI_HOOK(SDEI_START_THREADS, SDEI_ARENA_OPENED, show_inherited)
SDEI_HOOK(SDEI_START_THREADS, SDEI_AT_EXIT, finish_at_exit)
