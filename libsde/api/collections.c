/* sde_lib.h: groups, recorders and counting sets. */
#include <sde_lib.h>

#include "api/register.h"
#include "kinds/group.h"
#include "kinds/recorder.h"
#include "kinds/set.h"
#include "registry/lock.h"
#include "registry/selection.h"

static struct sdei_status
add_to_group(struct sdei_library *library, struct sdei_event *member, const char *group_name,
             uint32_t operation)
{
    struct sdei_definition definition = {.kind = &sdei_group_kind, .details = &operation};
    struct sdei_full_name full_name;
    struct sdei_event *group;
    struct sdei_status status = sdei_library_qualify(library, group_name, &full_name);

    if (status.code != SDE_OK)
        return status;
    status = sdei_define_begin(&full_name, &definition, &group);

    /* Another thread may have removed the member since the caller found it. */
    bool can_add = status.code == SDE_OK && sdei_event_is_live(member);

    if (can_add)
        status = sdei_group_prepare_member(group, definition.kind, member, operation);
    can_add &= status.code == SDE_OK;

    bool is_new = can_add && !sdei_event_is_live(group);

    if (is_new)
        sdei_define_commit(library, group, &definition);
    if (can_add)
        sdei_group_add_member(group, member);
    sdei_registry_unlock();
    if (is_new)
        sdei_define_announce(group);
    if (can_add)
        sdei_selection_add_member(group, member);
    return status;
}

int
papi_sde_add_counter_to_group(papi_handle_t library, const char *name, const char *group_name,
                              uint32_t operation)
{
    struct sdei_event *member;

    if (!sdei_library_is_running(library))
        return SDE_OK;
    if (operation > PAPI_SDE_MIN)
        return sdei_report(__func__, name, SDEI_INVALID("unknown operation"));

    struct sdei_status status = sdei_library_find(library, name, &member);

    if (status.code == SDE_OK)
        status = add_to_group(library, member, group_name, operation);
    return sdei_report(__func__, name, status);
}

int
papi_sde_create_recorder(papi_handle_t library, const char *name, size_t size,
                         int (*compare)(const void *, const void *), void **recorder)
{
    struct sdei_recorder_details details = {size, compare};
    struct sdei_definition definition = {&sdei_recorder_kind, PAPI_SDE_INSTANT, &details,
                                         .has_only_count = !compare,
                                         .addresses = {(uintptr_t)compare}};

    if (sdei_library_is_running(library) && (size == 0 || size > SDEI_MAX_ELEMENT))
        return sdei_report(__func__, name, SDEI_INVALID("elements have from 1 byte to 16 MiB"));
    return sdei_api_register(__func__, library, name, &definition, recorder);
}

SDEI_NOINLINE static int
record_any_size(struct sdei_event *event, size_t size, const void *element)
{
    if (!event)
        return SDE_OK;
    return sdei_report("papi_sde_record", event->name, sdei_recorder_append(event, size, element));
}

__attribute__((aligned(SDEI_CACHE_LINE))) int
papi_sde_record(void *recorder, size_t size, const void *element)
{
    if (SDEI_UNLIKELY(size != sizeof(uint64_t) || !recorder || !element ||
                      !sdei_recorder_append_word(recorder, element)))
        return record_any_size(recorder, size, element);
    return SDE_OK;
}

int
papi_sde_reset_recorder(void *recorder)
{
    struct sdei_event *event = recorder;

    if (!event || !sdei_event_is_live(event))
        return SDE_OK;

    struct sdei_source *source = sdei_event_source_if(event, &sdei_recorder_kind);

    if (!source)
        return sdei_report(__func__, event->name, SDEI_INVALID("not a recorder"));
    sdei_recorder_reset(source);
    return SDE_OK;
}

int
papi_sde_create_counting_set(papi_handle_t library, const char *name, void **set)
{
    return sdei_api_register(
        __func__, library, name,
        &(struct sdei_definition){.kind = &sdei_set_kind, .mode = PAPI_SDE_INSTANT}, set);
}

SDEI_NOINLINE static int
insert_any_key(struct sdei_event *event, size_t size, size_t key_size, const void *element,
               uint32_t type_id)
{
    if (!event)
        return SDE_OK;
    return sdei_report("papi_sde_counting_set_insert", event->name,
                       sdei_set_insert(event, size, key_size, element, type_id));
}

__attribute__((flatten)) int
papi_sde_counting_set_insert(void *handle, size_t size, size_t key_size, const void *element,
                             uint32_t type_id)
{
    struct sdei_event *event = handle;
    struct sdei_set *set = event ? sdei_as_set(event) : NULL;
    struct sdei_metric *metric = set ? sdei_metric_of(&set->source) : NULL;

    if (SDEI_UNLIKELY(!metric || !element || key_size != sizeof(uint64_t) || size < key_size ||
                      size > SDEI_MAX_ELEMENT || !SDEI_LOAD(&event->is_enabled)))
        return insert_any_key(event, size, key_size, element, type_id);
    return sdei_report("papi_sde_counting_set_insert", event->name,
                       sdei_set_add(set, metric, size, sizeof(uint64_t), element, type_id));
}

int
papi_sde_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id)
{
    struct sdei_event *event = set;

    if (!event)
        return SDE_OK;
    return sdei_report(__func__, event->name, sdei_set_remove(event, key_size, element, type_id));
}
