#include "registry/texts.h"

#include <string.h>

#include "base/limits.h"
#include "base/memory.h"
#include "kinds/group_graph.h"
#include "kinds/metric.h"
#include "registry/lock.h"

/* `type` and `number` are those of the text's block in the event's metric. */
static struct sdei_status
set_text(const struct sdei_event *event, _Atomic(const char *) *field, const char *text,
         enum sdei_block_type type, int64_t number)
{
    if (!text)
        return SDEI_INVALID("the text is NULL");
    if (strnlen(text, SDEI_MAX_TEXT + 1) > SDEI_MAX_TEXT)
        return SDEI_INVALID("the text is longer than 65535 bytes");

    const char *present = atomic_load(field);

    if (present && !strcmp(present, text))
        return SDEI_OK;

    const char *copy = sdei_copy_text(text);

    if (!copy)
        return SDEI_NO_MEMORY;

    struct sdei_metric *metric = sdei_metric_obtain(atomic_load(&event->source));

    atomic_store(field, copy);
    sdei_metric_add_text(metric, type, copy, number);
    return SDEI_OK;
}

struct sdei_status
sdei_description_set(struct sdei_event *event, const char *text)
{
    return set_text(event, &event->description, text, SDEI_BLOCK_DESCRIPTION, 0);
}

struct sdei_status
sdei_unit_set(struct sdei_event *event, const char *text)
{
    struct sdei_status status = set_text(event, &event->unit, text, SDEI_BLOCK_UNIT, 0);

    FOR_EACH_OWNED(link, event)
        if (status.code == SDE_OK)
            status = sdei_unit_set(link->member, text);
    return status;
}

static struct sdei_status
append_label(struct sdei_event *event, int64_t value, const char *text)
{
    _Atomic(struct sdei_label *) *end = &event->labels;
    const char *present = NULL;
    size_t count = 0;

    for (struct sdei_label *label; (label = atomic_load(end)); end = &label->next, count++)
        if (label->value == value)
            present = atomic_load(&label->text);
    if (present && text && !strcmp(present, text))
        return SDEI_OK;
    if (count == SDEI_MAX_LABELS)
        return SDEI_INVALID("the event has 16384 labels already");

    struct sdei_label *label = sdei_alloc_forever(sizeof *label);
    struct sdei_status status =
        label ? set_text(event, &label->text, text, SDEI_BLOCK_LABEL, value) : SDEI_NO_MEMORY;

    if (label && status.code == SDE_OK) {
        label->value = value;
        atomic_store(end, label);
    }
    return status;
}

struct sdei_status
sdei_label_set(struct sdei_event *event, int64_t value, const char *text)
{
    sdei_registry_lock();

    struct sdei_status status = append_label(event, value, text);

    sdei_registry_unlock();
    return status;
}

struct sdei_status
sdei_aggregation_set(struct sdei_event *event, enum sde_aggregation aggregation)
{
    if ((unsigned)aggregation > SDE_AGGREGATE_MEAN)
        return SDEI_INVALID("unknown aggregation");
    if (!sdei_event_kind(event)->is_plain_number || sdei_event_kind(event)->owns_members ||
        sdei_event_kind(event)->modifiers || atomic_load(&event->parent))
        return SDEI_INVALID("only a counter, variable, callback or group has an aggregation");
    sdei_registry_lock();

    struct sdei_metric *metric = sdei_metric_obtain(atomic_load(&event->source));

    if (atomic_exchange(&event->aggregation, (uint8_t)(aggregation + 1)) != aggregation + 1)
        sdei_metric_add_text(metric, SDEI_BLOCK_AGGREGATION, "", aggregation);
    sdei_registry_unlock();
    return SDEI_OK;
}
