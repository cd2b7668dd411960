#include "observe/tally.h"

#include <string.h>

#include "base/fork.h"
#include "base/memory.h"
#include "observe/marks.h"

static size_t
bytes_for(size_t capacity)
{
    return sizeof(struct sdei_tally_heap) + capacity * sizeof(struct sdei_tally);
}

static void
set_limit(struct sdei_tally *tally, uint64_t value)
{
    tally->limit =
        sdei_limit_after(value, sdei_marks_distance(tally->next_mark, value, tally->period));
}

static void
push(struct sdei_tallies *tallies, struct sdei_tally tally)
{
    struct sdei_tally *at = tallies->heap->at;
    size_t place = tallies->count++;

    for (; place > 0 && at[(place - 1) / 2].limit > tally.limit; place = (place - 1) / 2)
        at[place] = at[(place - 1) / 2];
    at[place] = tally;
}

static void
sink_top(const struct sdei_tallies *tallies)
{
    struct sdei_tally *at = tallies->heap->at;

    for (size_t place = 0, child; (child = 2 * place + 1) < tallies->count; place = child) {
        child += child + 1 < tallies->count && at[child + 1].limit < at[child].limit;
        if (at[place].limit <= at[child].limit)
            break;

        struct sdei_tally sinking = at[place];

        at[place] = at[child];
        at[child] = sinking;
    }
}

bool
sdei_tallies_add(struct sdei_tallies *tallies, struct sdei_tally tally, uint64_t value)
{
    struct sdei_tally_heap *old = tallies->heap;

    if (!old || tallies->count == old->capacity) {
        size_t capacity = 2 * tallies->count + 3;
        struct sdei_tally_heap *heap = sdei_alloc(bytes_for(capacity));

        if (!heap)
            return false;
        heap->capacity = capacity;
        if (old)
            memcpy(heap->at, old->at, tallies->count * sizeof *heap->at);
        SDEI_IN_ORDER();
        tallies->heap = heap;
        if (old)
            sdei_free(old, bytes_for(old->capacity));
    }
    set_limit(&tally, value);
    push(tallies, tally);
    return true;
}

void
sdei_tallies_prune(struct sdei_tallies *tallies, bool (*is_current)(const struct sdei_tally *))
{
    size_t count = tallies->count;

    tallies->count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_current(&tallies->heap->at[i]))
            push(tallies, tallies->heap->at[i]);
}

uint64_t
sdei_tallies_advance_nearest(struct sdei_tallies *tallies, uint64_t value)
{
    struct sdei_tally *nearest = &tallies->heap->at[0];
    uint64_t crossed = sdei_marks_is_reached(nearest->next_mark, value, nearest->period)
                           ? sdei_marks_within(value - nearest->next_mark, nearest->period)
                           : 0;

    nearest->next_mark += crossed * nearest->period;
    set_limit(nearest, value);
    sink_top(tallies);
    return crossed;
}

void
sdei_tallies_drop_nearest(struct sdei_tallies *tallies)
{
    tallies->heap->at[0] = tallies->heap->at[--tallies->count];
    sink_top(tallies);
}
