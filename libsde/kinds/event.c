#include "kinds/event.h"

#include "base/memory.h"

_Atomic uint64_t sdei_clock;
_Atomic(struct sdei_unseen *) sdei_unseen_sources;

struct sdei_source *
sdei_event_obtain_source(struct sdei_event *event, const struct sdei_kind *kind)
{
    struct sdei_source *source = sdei_event_find_source(event, kind);

    if (source)
        return source;

    struct sdei_unseen *node = kind->changes_unseen ? sdei_alloc_forever(sizeof *node) : NULL;

    if ((kind->changes_unseen && !node) || !(source = sdei_alloc_forever(kind->size)))
        return NULL;
    source->kind = kind;
    source->event = event;
    if (kind->init)
        kind->init(source);
    if (node) {
        node->source = source;
        SDEI_PUSH_ALONE(&sdei_unseen_sources, node);
    }
    SDEI_PUSH_ALONE(&event->sources, source);
    return source;
}

bool
sdei_event_is_real(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind->is_real && source->kind->is_real(source);
}

bool
sdei_event_is_32_bits(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind->is_32_bits && source->kind->is_32_bits(source);
}

struct sdei_status
sdei_event_write(struct sdei_event *event, uint64_t bits)
{
    if (!sdei_event_is_live(event))
        return SDEI_OK;

    struct sdei_source *source = atomic_load(&event->source);

    if (!source->kind->write || !(atomic_load(&event->mode) & PAPI_SDE_RW))
        return SDEI_INVALID("the event is read-only");
    return source->kind->write(source, bits);
}
