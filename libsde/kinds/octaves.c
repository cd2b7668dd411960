/* Counting a recorder's elements into buckets in the arena. Quantiles cannot be combined over
 * processes or intervals, but buckets can. The caller of each function holds the recorder's lock.
 */
#include <errno.h>

#include "base/memory.h"
#include "kinds/external.h"
#include "kinds/metric.h"
#include "kinds/recorder.h"
#include "layout/bins.h"

enum {
    OCTAVES = 2 * SDEI_ELEMENT_KEYS / SDEI_OCTAVE_BUCKETS,
    BATCH = 4096,
};

/* It is too large for the stack of a signal handler. */
struct workspace {
    struct sdei_octave *by_number[OCTAVES];
    union sdei_typed elements[BATCH];
};

static struct sdei_octave *
octave_from(uint64_t address)
{
    struct sdei_block *block = (void *)(uintptr_t)address;

    while (block && block->type != SDEI_BLOCK_OCTAVE)
        block = (void *)(uintptr_t)block->next;
    return (struct sdei_octave *)block;
}

#define FOR_EACH_OCTAVE(octave, metric)                                                            \
    for (struct sdei_octave * (octave) =                                                           \
             (metric) ? octave_from(atomic_load(&(metric)->attributes)) : NULL;                    \
         (octave); (octave) = octave_from((octave)->block.next))

static struct workspace *
open_workspace(const struct sdei_metric *metric, bool is_real)
{
    struct workspace *workspace = sdei_alloc_zeroed(sizeof *workspace);

    FOR_EACH_OCTAVE(octave, metric)
        if (workspace && octave->is_real == is_real)
            workspace->by_number[octave->number + OCTAVES / 2] = octave;
    return workspace;
}

/* The bucket goes last, so that a reader which finds it also finds extremes that cover it. */
static void
count_element(struct workspace *workspace, struct sdei_metric *metric, struct sdei_value element)
{
    uint32_t place = (uint32_t)(sdei_element_bucket(element) + SDEI_ELEMENT_KEYS);
    struct sdei_octave **octave = &workspace->by_number[place / SDEI_OCTAVE_BUCKETS];

    if (!*octave) {
        if (!(*octave = sdei_arena_alloc(SDEI_BLOCK_OCTAVE, sizeof **octave)))
            return;
        (*octave)->number = (int32_t)(place / SDEI_OCTAVE_BUCKETS) - OCTAVES / 2;
        (*octave)->is_real = element.is_real;
        sdei_arena_push(&metric->attributes, &(*octave)->block);
    }

    struct sdei_octave_counts *all = &(*octave)->all;
    _Atomic uint64_t *bucket = &all->buckets[place % SDEI_OCTAVE_BUCKETS];
    uint64_t count = SDEI_LOAD(&all->count);

    if (!count || sdei_element_is_less(
                      element, sdei_value_from_bits(SDEI_LOAD(&all->minimum), element.is_real)))
        SDEI_STORE(&all->minimum, element.bits);
    if (!count || sdei_element_is_less(
                      sdei_value_from_bits(SDEI_LOAD(&all->maximum), element.is_real), element))
        SDEI_STORE(&all->maximum, element.bits);
    SDEI_STORE(&all->count, count + 1);
    atomic_store_explicit(bucket, SDEI_LOAD(bucket) + 1, memory_order_release);
}

/* What a queue held at a fork lies before the origin of its tally in the child, if it has one. */
static uint64_t
first_uncounted(const struct sdei_chunk_queue *queue)
{
    const struct sdei_tally *tally = (const struct sdei_tally *)atomic_load(&queue->shard.part);
    uint64_t first = sdei_arena_holds(tally) ? tally->origin : UINT64_MAX;
    uint64_t discarded = atomic_load(&queue->discarded);

    first = first > discarded ? first : discarded;
    return first > queue->counted ? first : queue->counted;
}

void
sdei_octaves_update(struct sdei_recorder *recorder, struct sdei_metric *metric)
{
    struct workspace *workspace = NULL;
    size_t size = recorder->sorted.element_size;
    int type = recorder->sorted.type;

    SDEI_FOR_EACH_QUEUE(queue, recorder) {
        for (uint64_t end = atomic_load(&queue->appended), first;
             (first = first_uncounted(queue)) < end;) {
            size_t count = end - first < BATCH ? end - first : BATCH;

            if (!workspace && !(workspace = open_workspace(metric, sdei_type_is_real(type)))) {
                sdei_arena_fail(ENOMEM);
                return;
            }

            unsigned char *elements = (unsigned char *)workspace->elements;

            sdei_chunk_queue_copy(queue, first, first + count, size, elements);
            for (size_t i = 0; i < count; i++)
                count_element(workspace, metric, sdei_load_typed(elements + i * size, type));
            queue->counted = first + count;
        }
    }
    sdei_free(workspace, sizeof *workspace);
}

static void
copy_counts(struct sdei_octave_counts *to, const struct sdei_octave_counts *from)
{
    for (size_t i = 0; i < SDEI_OCTAVE_BUCKETS; i++)
        SDEI_STORE(&to->buckets[i], SDEI_LOAD(&from->buckets[i]));
    SDEI_STORE(&to->count, SDEI_LOAD(&from->count));
    SDEI_STORE(&to->minimum, SDEI_LOAD(&from->minimum));
    SDEI_STORE(&to->maximum, SDEI_LOAD(&from->maximum));
}

void
sdei_octaves_end_life(const struct sdei_metric *metric)
{
    FOR_EACH_OCTAVE(octave, metric)
        copy_counts(&octave->past, &octave->all);
}

void
sdei_octaves_reset(const struct sdei_metric *metric)
{
    FOR_EACH_OCTAVE(octave, metric)
        copy_counts(&octave->all, &octave->past);
}
