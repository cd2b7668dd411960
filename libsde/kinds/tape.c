#include "kinds/tape.h"

#include "base/budget.h"
#include "base/memory.h"
#include "base/pages.h"

enum {
    SMALLEST_CHUNK_BYTES = 64,
};

static struct sdei_shard *
create_tape(uint32_t index)
{
    (void)index;
    return sdei_keep_lines(sizeof(struct sdei_tape));
}

const struct sdei_shard_maker sdei_tape_maker = {.create = create_tape};

uint64_t
sdei_tape_length(const struct sdei_tape *tape)
{
    uint64_t discarded = atomic_load(&tape->discarded); /* first, so the result is not negative */

    return atomic_load(&tape->appended) - discarded;
}

/* Each chunk is three quarters of the tape's length, which keeps memory within twice the data. */
static struct sdei_status
extend(struct sdei_tape *tape, size_t element_size)
{
    size_t wanted = sdei_tape_length(tape) * element_size / 4 * 3;
    size_t least = element_size > SMALLEST_CHUNK_BYTES ? element_size : SMALLEST_CHUNK_BYTES;
    size_t bytes = sdei_alloc_size(sizeof(struct sdei_chunk) +
                                   (wanted > least ? wanted - wanted % element_size : least));

    if (bytes > SDEI_HUGE_PAGE) /* or one element, if it is so large that room would be wasted */
        bytes = element_size <= SDEI_HUGE_PAGE / 8 ? SDEI_HUGE_PAGE
                                                   : sizeof(struct sdei_chunk) + element_size;

    void *memory;
    struct sdei_status status = sdei_budget_alloc(bytes, &memory);
    struct sdei_chunk *chunk = memory, *tail = atomic_load(&tape->tail);

    if (!chunk)
        return status;
    atomic_init(&chunk->next, NULL);
    chunk->first = atomic_load(&tape->appended);
    chunk->bytes = bytes;
    chunk->capacity = (bytes - sizeof *chunk) / element_size;
    chunk->element_size = element_size;
    atomic_store(tail ? &tail->next : &tape->head, chunk);
    atomic_store(&tape->tail, chunk);
    tape->words_origin = (uintptr_t)chunk->data - chunk->first * element_size;
    tape->words_end = element_size == sizeof(uint64_t) ? chunk->first + chunk->capacity : 0;
    return SDEI_OK;
}

struct sdei_status
sdei_tape_append(struct sdei_tape *tape, const void *element, size_t size)
{
    struct sdei_chunk *chunk = SDEI_LOAD(&tape->tail);
    uint64_t number = SDEI_LOAD(&tape->appended);

    if (!chunk || number - chunk->first == chunk->capacity || chunk->element_size != size) {
        struct sdei_status status = extend(tape, size);

        if (status.code != SDE_OK)
            return status;
        chunk = SDEI_LOAD(&tape->tail);
    }
    memcpy(chunk->data + (number - chunk->first) * size, element, size);
    atomic_store_explicit(&tape->appended, number + 1, memory_order_release); /* as for a word */
    return SDEI_OK;
}

void
sdei_tape_copy(const struct sdei_tape *tape, uint64_t start, uint64_t end, size_t element_size,
               unsigned char *output)
{
    const struct sdei_chunk *chunk = atomic_load(&tape->head);
    const struct sdei_chunk *tail = atomic_load(&tape->tail);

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

/* Frees the chunks that are wholly discarded, apart from the last. */
static void
free_spent_chunks(struct sdei_tape *tape)
{
    const struct sdei_chunk *tail = atomic_load(&tape->tail);
    struct sdei_chunk *chunk, *next;

    while (tail && (chunk = atomic_load(&tape->head)) != tail &&
           (next = atomic_load(&chunk->next))->first <= atomic_load(&tape->discarded)) {
        atomic_store(&tape->head, next);
        free_chunk(chunk);
    }
}

void
sdei_tape_discard(struct sdei_tape *tape)
{
    tape->sorted = atomic_load(&tape->appended);
    atomic_store(&tape->discarded, tape->sorted);
    free_spent_chunks(tape);
}

void
sdei_tape_trim(struct sdei_tape *tape)
{
    struct sdei_chunk *tail = atomic_load(&tape->tail);

    if (!tail || sdei_tape_length(tape))
        return;
    tape->words_end = 0;
    atomic_store(&tape->tail, NULL);
    atomic_store(&tape->head, NULL);
    free_chunk(tail);
}
