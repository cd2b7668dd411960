#include "registry/texts.h"

#include <string.h>

#include "base/limits.h"
#include "base/memory.h"
#include "registry/lock.h"

struct sdei_status
sdei_text_set(_Atomic(const char *) *field, const char *text)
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
    atomic_store(field, copy);
    return SDEI_OK;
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
    struct sdei_status status = label ? sdei_text_set(&label->text, text) : SDEI_NO_MEMORY;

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
