/* sde.h: watches. */
#include <sde.h>

#include "api/errors.h"
#include "api/names.h"
#include "base/lock.h"
#include "base/memory.h"
#include "threshold/trigger.h"

/* Constant once it is open, except for the two atomic fields. The first thread to close the watch
 * sets `is_closing`. The opening thread writes `starting_in`, and a closing thread waits on it. */
struct sde_watch {
    sde_watch_handler *handler;
    void *user;
    _Atomic bool is_closing;
    _Atomic uint32_t starting_in; /* the fork epoch while its triggers are being started, else 0 */
    size_t bytes, count;
    struct {
        const struct sdei_event *event;
        struct sdei_trigger *trigger;
    } items[];
};

static struct sdei_status
add_trigger(struct sde_watch *watch, const struct sde_threshold *threshold, unsigned flags)
{
    struct sdei_watch_call to = {watch->handler, watch, UINT64_C(1) << watch->count, watch->user};
    struct sdei_event *event = NULL;
    struct sdei_status status = threshold->every < 1
                                    ? SDEI_INVALID("a threshold must be at least 1")
                                    : sdei_api_request(threshold->name, flags, &event);

    if (status.code == SDE_OK)
        status = sdei_trigger_open(event, (uint64_t)threshold->every, flags & SDE_PER_THREAD, to,
                                   &watch->items[watch->count].trigger);
    if (status.code == SDE_OK)
        watch->items[watch->count++].event = event;
    return status;
}

static struct sdei_status
check_arguments(const void *result, const void *thresholds, size_t count, unsigned flags,
                sde_watch_handler *handler)
{
    if (!result || !thresholds || !handler)
        return SDEI_INVALID("an argument is NULL");
    if (count < 1 || count > SDE_WATCH_MAX_EVENTS)
        return SDEI_INVALID("a watch has from 1 to 64 events");
    return flags & ~(SDE_WAIT | SDE_PER_THREAD) ? SDEI_INVALID("unknown flag") : SDEI_OK;
}

int
sde_watch_open(struct sde_watch **result, const struct sde_threshold *thresholds, size_t count,
               unsigned flags, sde_watch_handler *handler, void *user)
{
    struct sdei_status status = check_arguments(result, thresholds, count, flags, handler);

    if (status.code != SDE_OK)
        return sdei_api_fail(__func__, NULL, status);

    struct sde_watch *watch;
    size_t bytes = sizeof *watch + count * sizeof *watch->items;

    watch = sdei_alloc_zeroed(bytes);
    if (!watch)
        return sdei_api_fail(__func__, NULL, SDEI_NO_MEMORY);
    watch->bytes = bytes;
    watch->handler = handler;
    watch->user = user;
    for (size_t i = 0; i < count; i++) {
        status = add_trigger(watch, &thresholds[i], flags);
        if (status.code != SDE_OK) {
            sde_watch_close(watch);
            return sdei_api_fail(__func__, thresholds[i].name, status);
        }
    }
    *result = watch;
    sdei_busy_begin();
    atomic_store(&watch->starting_in, sdei_fork_epoch());
    for (size_t i = 0; i < count; i++)
        sdei_trigger_start(watch->items[i].trigger);
    atomic_store(&watch->starting_in, 0);
    sdei_busy_end();
    return SDE_OK;
}

void
sde_watch_close(struct sde_watch *watch)
{
    if (!watch || atomic_exchange(&watch->is_closing, true))
        return;
    /* The watch's handler may close it from another thread while sde_watch_open() is still starting
     * the other triggers. Wait until they have all started. */
    for (unsigned attempt = 0; atomic_load(&watch->starting_in) == sdei_fork_epoch(); attempt++)
        sdei_back_off(attempt);
    for (size_t i = 0; i < watch->count; i++)
        sdei_trigger_close(watch->items[i].trigger);
    sdei_free(watch, watch->bytes);
}

size_t
sde_watch_indices(const struct sde_watch *watch, uint64_t vector, size_t *indices, size_t capacity)
{
    size_t found = 0;

    for (size_t i = 0; watch && indices && i < watch->count && found < capacity; i++)
        if (vector >> i & 1)
            indices[found++] = i;
    return found;
}

const char *
sde_watch_name(const struct sde_watch *watch, size_t index)
{
    return watch && index < watch->count ? watch->items[index].event->name : NULL;
}
