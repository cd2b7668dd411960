#include "registry/request.h"

#include <string.h>

#include "base/hooks.h"
#include "kinds/family.h"
#include "kinds/numeric.h"
#include "kinds/view.h"
#include "registry/catalog.h"
#include "registry/lock.h"

#define NO_SUCH_EVENT(cause) ((struct sdei_status){SDE_ENOEVNT, cause})

static bool
was_registered(const struct sdei_event *event)
{
    return event && atomic_load(&event->state) != SDEI_PLACEHOLDER;
}

static struct sdei_status
resolve_plain(const char *name, size_t length, bool may_wait, struct sdei_event **event)
{
    *event = sdei_catalog_find(name, length);
    if (was_registered(*event))
        return SDEI_OK;
    if (!may_wait)
        return NO_SUCH_EVENT("no library has registered this event");

    struct sdei_status status = sdei_catalog_intern(name, length, event);
    const char *brace = name[length - 1] == '}' ? memrchr(name, '{', length) : NULL;
    struct sdei_event *sum;

    if (status.code == SDE_OK)
        atomic_store(&(*event)->was_requested, true);
    if (status.code == SDE_OK && brace &&
        sdei_catalog_intern(name, (size_t)(brace - name), &sum).code == SDE_OK)
        sdei_family_await(sum, *event);
    return status;
}

static struct sdei_status
check_view(const struct sdei_event *target, struct sdei_suffixes suffixes)
{
    if (!sdei_event_is_live(target))
        return SDEI_OK;
    if (suffixes.scope == SDEI_SCOPE_THREAD && !sdei_event_counts_by_thread(target))
        return SDEI_INVALID("only created counters, and groups of them, can be read with :THREAD");
    if (suffixes.scale && !sdei_event_is_numeric(target))
        return SDEI_INVALID("only a numeric event has an integer view");
    return SDEI_OK;
}

static struct sdei_status
resolve(const char *name, size_t length, bool may_wait, struct sdei_event **event)
{
    struct sdei_suffixes suffixes = {0};
    size_t target_length = length;
    struct sdei_event *target;

    /* Strip suffixes only until the name is a registered one: a library may have an event whose own
     * name ends in ":MILLI", say. */
    while (!was_registered(sdei_catalog_find(name, target_length)) &&
           sdei_suffix_take(name, &target_length, &suffixes))
        continue;
    if (target_length == length)
        return resolve_plain(name, length, may_wait, event);

    struct sdei_status status = resolve_plain(name, target_length, may_wait, &target);

    if (status.code == SDE_OK)
        status = check_view(target, suffixes);
    if (status.code == SDE_OK)
        status = sdei_catalog_intern(name, length, event);
    if (status.code == SDE_OK && !sdei_view_of(*event))
        status = sdei_view_create(*event, target, suffixes);
    return status;
}

struct sdei_status
sdei_request(const char *name, bool may_wait, struct sdei_event **event)
{
    struct sdei_full_name full_name;
    struct sdei_status status =
        name ? sdei_full_name_join(&full_name, name, "", "") : SDEI_INVALID("the name is NULL");

    if (status.code != SDE_OK)
        return status;
    if (!strstr(full_name.text, "::"))
        return NO_SUCH_EVENT("names have the form Library::event");
    sdei_registry_lock();
    status = resolve(full_name.text, full_name.length, may_wait, event);
    sdei_registry_unlock();
    return status;
}

static void
report_unanswered_requests(void)
{
    for (uint32_t id = 0; _sde_be_verbose && id < sdei_catalog_count(); id++) {
        const struct sdei_event *event = sdei_catalog_at(id);

        if (atomic_load(&event->was_requested) && !was_registered(event))
            sdei_log("exit", event->name, "was asked for, but never registered");
    }
}

SDEI_HOOK(SDEI_START_THREADS, SDEI_AT_EXIT, report_unanswered_requests)
