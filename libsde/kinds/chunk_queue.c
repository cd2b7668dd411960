#include "kinds/chunk_queue.h"

#include "base/budget.h"
#include "base/memory.h"

enum {
    SMALLEST_CHUNK_BYTES = 64,
    /* Below a huge page. A chunk is written once, in order, so it would gain little from one, and a
     * virtual machine must usually get a whole free one back from its host first. */
    LARGEST_CHUNK_BYTES = 1 << 20,
};

uint64_t
sdei_chunk_queue_length(const struct sdei_chunk_queue *queue)
{
    /* Load `discarded` first, or it could overtake `appended` and make the result negative. */
    uint64_t discarded = atomic_load(&queue->discarded);

    return atomic_load(&queue->appended) - discarded;
}

/* Adds a chunk with room for about three quarters as many elements as the queue holds. That keeps
 * the memory within twice the size of the data. */
static struct sdei_status
extend(struct sdei_chunk_queue *queue, size_t element_size)
{
    size_t wanted = sdei_chunk_queue_length(queue) * element_size / 4 * 3;
    size_t least = element_size > SMALLEST_CHUNK_BYTES ? element_size : SMALLEST_CHUNK_BYTES;
    size_t bytes = sdei_alloc_size(sizeof(struct sdei_chunk) +
                                   (wanted > least ? wanted - wanted % element_size : least));

    /* If the elements are so large that much of a chunk could be left over, each gets its own. */
    if (bytes > LARGEST_CHUNK_BYTES)
        bytes = element_size <= LARGEST_CHUNK_BYTES / 8 ? LARGEST_CHUNK_BYTES
                                                        : sizeof(struct sdei_chunk) + element_size;

    void *memory;
    struct sdei_status status = sdei_budget_alloc(bytes, sdei_alloc, &memory);
    struct sdei_chunk *chunk = memory, *tail = atomic_load(&queue->tail);

    if (!chunk)
        return status;
    atomic_init(&chunk->next, NULL);
    chunk->first = atomic_load(&queue->appended);
    chunk->bytes = bytes;
    chunk->capacity = (bytes - sizeof *chunk) / element_size;
    chunk->element_size = element_size;
    atomic_store(tail ? &tail->next : &queue->head, chunk);
    atomic_store(&queue->tail, chunk);
    queue->words_origin = (uintptr_t)chunk->data - chunk->first * element_size;
    queue->words_end = element_size == sizeof(uint64_t) ? chunk->first + chunk->capacity : 0;
    return SDEI_OK;
}

struct sdei_status
sdei_chunk_queue_append(struct sdei_chunk_queue *queue, const void *element, size_t size)
{
    struct sdei_chunk *chunk = SDEI_LOAD(&queue->tail);
    uint64_t number = SDEI_LOAD(&queue->appended);

    if (!chunk || number - chunk->first == chunk->capacity || chunk->element_size != size) {
        struct sdei_status status = extend(queue, size);

        if (status.code != SDE_OK)
            return status;
        chunk = SDEI_LOAD(&queue->tail);
    }
    memcpy(chunk->data + (number - chunk->first) * size, element, size);
    sdei_chunk_queue_publish(queue, number + 1);
    return SDEI_OK;
}

void
sdei_chunk_queue_copy(const struct sdei_chunk_queue *queue, uint64_t start, uint64_t end,
                      size_t element_size, unsigned char *output)
{
    const struct sdei_chunk *chunk = atomic_load(&queue->head);
    const struct sdei_chunk *tail = atomic_load(&queue->tail);

    if (tail && tail->first <= start)
        chunk = tail;
    while (start < end) {
        const struct sdei_chunk *next = atomic_load(&chunk->next);
        uint64_t stop = next && next->first < end ? next->first : end;

        if (start < stop) {
            size_t bytes = (stop - start) * element_size;

            /* The sizes differ only if a record raced with the recorder's revival. */
            if (chunk->element_size == element_size)
                memcpy(output, chunk->data + (start - chunk->first) * element_size, bytes);
            else
                memset(output, 0, bytes);
            output += bytes;
            start = stop;
        }
        chunk = next;
    }
}

static void
free_chunk(struct sdei_chunk *chunk)
{
    sdei_budget_free(chunk, chunk->bytes);
}

/* Frees the chunks whose elements are all discarded, except the tail, which may still be
 * written. */
static void
free_spent_chunks(struct sdei_chunk_queue *queue)
{
    const struct sdei_chunk *tail = atomic_load(&queue->tail);
    struct sdei_chunk *chunk, *next;

    while (tail && (chunk = atomic_load(&queue->head)) != tail &&
           (next = atomic_load(&chunk->next))->first <= atomic_load(&queue->discarded)) {
        atomic_store(&queue->head, next);
        free_chunk(chunk);
    }
}

void
sdei_chunk_queue_discard(struct sdei_chunk_queue *queue)
{
    queue->sorted = atomic_load(&queue->appended);
    atomic_store(&queue->discarded, queue->sorted);
    free_spent_chunks(queue);
}

void
sdei_chunk_queue_trim(struct sdei_chunk_queue *queue)
{
    struct sdei_chunk *tail = atomic_load(&queue->tail);

    if (!tail || sdei_chunk_queue_length(queue))
        return;
    queue->words_end = 0;
    atomic_store(&queue->tail, NULL);
    atomic_store(&queue->head, NULL);
    free_chunk(tail);
}
