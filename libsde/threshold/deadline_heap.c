#include "threshold/deadline_heap.h"

#include <string.h>

#include "base/fork.h"
#include "base/memory.h"

static size_t
bytes_for(size_t capacity)
{
    return sizeof(struct sdei_deadline_array) + capacity * sizeof(struct sdei_thread_deadline);
}

static void
push(struct sdei_deadline_heap *heap, struct sdei_thread_deadline item)
{
    struct sdei_thread_deadline *at = heap->array->at;
    size_t place = heap->count++;

    for (; place > 0 && at[(place - 1) / 2].limit > item.limit; place = (place - 1) / 2)
        at[place] = at[(place - 1) / 2];
    at[place] = item;
}

void
sdei_deadline_heap_sink_top(const struct sdei_deadline_heap *heap)
{
    struct sdei_thread_deadline *at = heap->array->at;

    for (size_t place = 0, child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && at[child + 1].limit < at[child].limit;
        if (at[place].limit <= at[child].limit)
            break;

        struct sdei_thread_deadline sinking = at[place];

        at[place] = at[child];
        at[child] = sinking;
    }
}

bool
sdei_deadline_heap_add(struct sdei_deadline_heap *heap, struct sdei_thread_deadline item,
                       uint64_t value)
{
    struct sdei_deadline_array *old = heap->array;

    if (!old || heap->count == old->capacity) {
        size_t capacity = 2 * heap->count + 3;
        struct sdei_deadline_array *array = sdei_alloc(bytes_for(capacity));

        if (!array)
            return false;
        array->capacity = capacity;
        if (old)
            memcpy(array->at, old->at, heap->count * sizeof *array->at);
        SDEI_IN_ORDER();
        heap->array = array;
        if (old)
            sdei_free(old, bytes_for(old->capacity));
    }
    sdei_thread_deadline_set_limit(&item, value);
    push(heap, item);
    return true;
}

void
sdei_deadline_heap_prune(struct sdei_deadline_heap *heap,
                         bool (*is_current)(const struct sdei_thread_deadline *))
{
    size_t count = heap->count;

    heap->count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_current(&heap->array->at[i]))
            push(heap, heap->array->at[i]);
}

void
sdei_deadline_heap_drop_nearest(struct sdei_deadline_heap *heap)
{
    heap->array->at[0] = heap->array->at[--heap->count];
    sdei_deadline_heap_sink_top(heap);
}
