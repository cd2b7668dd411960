#include "papi/collections.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kinds/set.h"
#include "registry/catalog.h"
#include "registry/lock.h"

static void
free_list(cset_list_object_t *list)
{
    for (cset_list_object_t *next; list; list = next) {
        next = list->next;
        free(list->ptr);
        free(list);
    }
}

static bool
prepend_node(const struct sdei_element *element, void *context)
{
    cset_list_object_t **list = context, *node = sdei_alloc_for_caller(sizeof *node);
    void *copy = node ? sdei_alloc_for_caller(element->size) : NULL;

    if (!copy) {
        free(node);
        return false;
    }
    *node = (cset_list_object_t){
        .count = element->count < UINT32_MAX ? (uint32_t)element->count : UINT32_MAX,
        .type_id = element->type_id,
        .type_size = element->size,
        .ptr = memcpy(copy, sdei_element_bytes(element), element->size),
        .next = *list,
    };
    *list = node;
    return true;
}

/* An accum empties the set here rather than at its reset, so that no insertion falls between. */
static void *
read_set(const struct sdei_event *event, enum sdei_papi_call call)
{
    cset_list_object_t *list = NULL;

    if (sdei_set_visit(event, call == SDEI_PAPI_ACCUM, prepend_node, &list))
        return list;
    free_list(list);
    return NULL;
}

/* The slot of another event in the same set, where it may also go by its ":PROCESS" name. */
static struct sdei_slot *
sibling_of(const struct sdei_slot *slot, const struct sdei_event *event)
{
    struct sdei_slot *sibling = sdei_slot_started_by(event, atomic_load(&slot->starter));
    struct sdei_full_name name;

    if (sibling || !atomic_load(&event->has_views) ||
        sdei_full_name_join(&name, event->name, ":PROCESS", "").code != SDE_OK)
        return sibling;
    sdei_registry_lock();
    event = sdei_catalog_find(name.text, name.length);
    sdei_registry_unlock();
    return event && sdei_view_of(event) ? sdei_slot_started_by(event, atomic_load(&slot->starter))
                                        : NULL;
}

/* A tool takes the array's length from the ":CNT" of the same read, while other threads record.
 * So the array dictates that count: at once if it was read already, or else when its turn comes. */
static void *
read_recorder(struct sdei_event *event, const struct sdei_slot *slot, const long long *output)
{
    uint64_t count;
    void *elements = sdei_recorder_copy(event, &count);
    const struct sdei_event *count_event = sdei_event_next_in_family(event, event);
    struct sdei_slot *sibling = slot && count_event ? sibling_of(slot, count_event) : NULL;
    long long *count_output = sibling ? atomic_load(&sibling->output) : NULL;

    if (slot && !sibling) /* a stop has freed that slot already */
        count_output = atomic_load(&slot->stopped_count_output);
    if (count_output && (uintptr_t)count_output < (uintptr_t)output)
        *count_output = (long long)count;
    else if (sibling)
        atomic_store(&sibling->due_count, (int64_t)count);
    return elements;
}

static long long
read_count(const struct sdei_event *event, struct sdei_slot *slot, enum sdei_papi_call call,
           long long *output)
{
    const struct sdei_event *parent = atomic_load(&event->parent);
    struct sdei_slot *array =
        slot && parent && call == SDEI_PAPI_STOP ? sibling_of(slot, parent) : NULL;
    int64_t due = slot ? atomic_exchange(&slot->due_count, -1) : -1;
    struct sdei_sample sample;

    if (array)
        atomic_store(&array->stopped_count_output, output);
    sdei_event_sample(event, SDEI_SKIP_CALLBACKS, &sample);
    return due >= 0 ? due : sample.level.integer;
}

void
sdei_collection_read(struct sdei_event *event, struct sdei_slot *slot, enum sdei_papi_call call,
                     long long *output)
{
    const struct sdei_kind *kind = atomic_load(&event->source)->kind;

    if (kind == &sdei_set_kind)
        *output = (intptr_t)read_set(event, call);
    else if (kind == &sdei_recorder_kind)
        *output = (intptr_t)read_recorder(event, slot, output);
    else if (kind == &sdei_quantile_kind)
        *output = (intptr_t)sdei_quantile_copy(event);
    else if (kind == &sdei_record_count_kind)
        *output = read_count(event, slot, call, output);
    else /* a histogram, which is read by its modifiers */
        *output = 0;
}

void
sdei_collection_reset(const struct sdei_event *event)
{
    if (sdei_event_source_if(event, &sdei_set_kind)) {
        sdei_multiset_clear(sdei_set_lock(event));
        sdei_set_unlock(event);
    }
}
