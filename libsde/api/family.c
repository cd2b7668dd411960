/* sde.h: families. */
#include "kinds/family.h"

#include <errno.h>

#include "api/register.h"
#include "kinds/counter.h"
#include "registry/lock.h"
#include "registry/remove.h"
#include "registry/selection.h"

#define NO_PLACE SDEI_INVALID("the value cannot have a member of its own")

int
sde_family_create(papi_handle_t library, const char *name, const char *key,
                  struct sde_family **family)
{
    struct sdei_definition definition = {.kind = &sdei_family_kind, .details = key};
    struct sdei_full_name longest;
    bool is_running = sdei_library_is_running(library);

    if (is_running && (!key || !*key || strnlen(key, SDEI_MAX_KEY + 1) > SDEI_MAX_KEY))
        return sdei_report(__func__, name, SDEI_INVALID("a key has from 1 to 255 bytes"));
    if (is_running && sdei_library_qualify(library, name, &longest).code == SDE_OK &&
        longest.length + strlen(SDEI_SHARED_SUFFIX) > SDEI_MAX_NAME)
        return sdei_report(__func__, name, SDEI_INVALID("the name leaves no room for members"));
    return sdei_api_register(__func__, library, name, &definition, family);
}

/* Registers the member unless it is live, and adds it to the group. The caller holds the lock. */
static struct sdei_status
admit(struct sdei_family *family, const char *value, struct sdei_event *member,
      const struct sdei_definition *definition)
{
    struct sdei_event *sum = family->group.source.event;
    bool is_new = !sdei_event_is_live(member);

    if (!sdei_source_is_live(&family->group.source) ||
        (value && sdei_family_is_full(family) && !sdei_group_has_member(sum, member)) ||
        !(is_new || sdei_as_counter(member)))
        return NO_PLACE;

    struct sdei_family_entry *entry = sdei_family_obtain_entry(family, value);

    if (!entry)
        return SDEI_NO_MEMORY;
    if (is_new) {
        atomic_store(&member->unit, atomic_load(&sum->unit));
        sdei_define_commit(sum->library, member, definition);
    }

    struct sdei_status status =
        sdei_group_prepare_member(sum, &sdei_family_kind, member, PAPI_SDE_SUM);

    if (status.code != SDE_OK && is_new)
        sdei_retire_with_modifiers(member);
    if (status.code != SDE_OK)
        return status;

    struct sdei_membership *link = sdei_group_add_member(sum, member);

    /* Other threads may count as soon as they see the link, so a fork must not undo it after that.
     */
    sdei_registry_on_fork(NULL, NULL);
    atomic_store(&entry->link, link);
    return SDEI_OK;
}

static struct sdei_status
make_member(struct sdei_family *family, const char *value, struct sdei_event **member)
{
    struct sdei_definition definition = {.kind = &sdei_counter_kind,
                                         .owner = &family->group.source};
    struct sdei_full_name name;

    if (!(name.length = sdei_family_name_member(family, value, name.text)))
        return NO_PLACE;

    struct sdei_status status = sdei_define_begin(&name, &definition, member);
    bool is_new = status.code == SDE_OK && !sdei_event_is_live(*member);

    if (status.code == SDE_OK)
        status = admit(family, value, *member, &definition);
    sdei_registry_unlock();
    if (status.code == SDE_OK && is_new)
        sdei_define_announce(*member);
    if (status.code == SDE_OK)
        sdei_selection_add_member(family->group.source.event, *member);
    return status;
}

SDEI_NOINLINE static void *
obtain_member(struct sdei_family *family, const char *value)
{
    struct sdei_event *member = NULL;
    int saved_errno = errno;
    struct sdei_status status = make_member(family, value, &member);

    if (status.code != SDE_OK && value) {
        value = NULL;
        status = (member = sdei_family_find(family, &value)) ? SDEI_OK
                                                             : make_member(family, NULL, &member);
    }
    sdei_report("sde_family_counter", family->group.source.event->name, status);
    errno = saved_errno;
    return status.code == SDE_OK ? member : NULL;
}

/* NULL if the handle is NULL or stale, or another kind of event had the name first. */
static struct sdei_family *
live_family(struct sde_family *handle)
{
    const struct sdei_event *event = (const struct sdei_event *)handle;

    return event && sdei_event_is_live(event)
               ? (struct sdei_family *)sdei_event_source_if(event, &sdei_family_kind)
               : NULL;
}

static int
report_if_other_kind(const char *function, struct sde_family *handle)
{
    const struct sdei_event *event = (const struct sdei_event *)handle;

    return event && sdei_event_is_live(event) && sdei_event_kind(event) != &sdei_family_kind
               ? sdei_report(function, event->name, SDEI_INVALID("not a family"))
               : SDE_OK;
}

void *
sde_family_counter(struct sde_family *handle, const char *value)
{
    struct sdei_family *family = live_family(handle);

    if (SDEI_UNLIKELY(!family)) {
        report_if_other_kind(__func__, handle);
        return NULL;
    }

    struct sdei_event *member = sdei_family_find(family, &value);

    return SDEI_LIKELY(member) ? member : obtain_member(family, value);
}

int
sde_family_set_limit(struct sde_family *handle, size_t members)
{
    struct sdei_family *family = live_family(handle);

    if (family)
        atomic_store(&family->limit, members);
    return report_if_other_kind(__func__, handle);
}
