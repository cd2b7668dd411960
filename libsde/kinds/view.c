#include "kinds/view.h"

#include <string.h>

const struct sdei_kind sdei_view_kind = {.size = sizeof(struct sdei_view)};

int64_t
sdei_view_parse(const char *name, size_t *length)
{
    static const struct {
        const char *suffix;
        int64_t scale;
    } views[] = {{":INT", 1}, {":MILLI", 1000}, {":MICRO", 1000000}, {":NANO", 1000000000}};

    for (size_t i = 0; i < SDEI_COUNT_OF(views); i++) {
        size_t suffix_length = strlen(views[i].suffix), rest = *length - suffix_length;

        /* What is left must be a name itself: "Library::INT" is no view. */
        if (*length > suffix_length && !memcmp(name + rest, views[i].suffix, suffix_length) &&
            memmem(name, rest, "::", 2)) {
            *length = rest;
            return views[i].scale;
        }
    }
    return 0;
}

struct sdei_status
sdei_view_create(struct sdei_event *event, struct sdei_event *target, int64_t scale)
{
    struct sdei_view *view = (struct sdei_view *)sdei_event_obtain_source(event, &sdei_view_kind);

    if (!view)
        return SDEI_NO_MEMORY;
    view->target = target;
    view->scale = scale;
    atomic_store(&event->source, &view->source);
    return SDEI_OK;
}
