#include "observe/extras.h"

#include <limits.h>
#include <stdlib.h>

#include "base/limits.h"
#include "util/memory.h"

struct ring {
    struct sdei_marks *marks;
    bool has_index;
    uint64_t index;
    uint64_t end;   /* the slot at which this drain stops */
    uint64_t taken; /* the crossings that it has taken */
};

static void
find_rings(struct extras *extras, struct sdei_scan *scan, uint64_t newest)
{
    struct list addresses = arena_scan_since(scan, newest, extras->newest);

    FOR_EACH(const void, address, &addresses) {
        const struct sdei_block *block = sdei_scan_read(scan, (uintptr_t)address, sizeof *block);
        const struct sdei_marks *marks =
            block && block->type == SDEI_BLOCK_MARKS
                ? sdei_scan_read(scan, (uintptr_t)address, sizeof *marks)
                : NULL;

        if (marks) {
            struct ring *ring = new_zeroed(1, sizeof *ring);

            ring->marks = (struct sdei_marks *)marks;
            list_add(&extras->rings, ring);
        }
    }
    list_clear(&addresses, NULL);
    extras->newest = newest;
}

/* The ring's next mark, or NULL. A thread may have claimed a slot and not filled it yet. We wait
 * for that one until the next drain, unless there will be none. */
static struct sdei_mark *
peek(const struct ring *ring, bool is_last)
{
    for (uint64_t tail; (tail = atomic_load(&ring->marks->tail)) != ring->end;) {
        struct sdei_mark *mark = &ring->marks->slots[tail % SDEI_MARK_SLOTS];

        if (atomic_load(&mark->crossings))
            return mark;
        if (!is_last || ring->end - tail > SDEI_MARK_SLOTS)
            break;
        atomic_store(&ring->marks->tail, tail + 1);
    }
    return NULL;
}

static void
write_mark(struct writer *writer, struct ring *ring, uint64_t crossings)
{
    writer_begin(writer, RECORD_MARK);
    writer_put(ring->index);
    writer_put(crossings);
    ring->taken += crossings;
}

/* Merges the rings by time. */
static void
drain(const struct list *rings, struct writer *writer, int64_t started_at, bool is_last)
{
    int64_t now = writer->time;

    for (size_t most = rings->count * SDEI_MARK_SLOTS; most > 0; most--) {
        struct sdei_mark *earliest = NULL;
        struct ring *owner = NULL;

        FOR_EACH(struct ring, ring, rings) {
            struct sdei_mark *mark = ring->has_index ? peek(ring, is_last) : NULL;

            if (mark && (!earliest || atomic_load(&mark->time) < atomic_load(&earliest->time))) {
                earliest = mark;
                owner = ring;
            }
        }
        if (!earliest)
            break;

        int64_t time = (int64_t)((uint64_t)atomic_load(&earliest->time) - (uint64_t)started_at);

        writer->time = time < 0 ? 0 : time < now ? time : now;
        write_mark(writer, owner, atomic_exchange(&earliest->crossings, 0));
        atomic_fetch_add(&owner->marks->tail, 1);
    }
    writer->time = now;
}

static void
write_marks(struct extras *extras, struct tracks *tracks, struct sdei_scan *scan,
            int64_t started_at, bool is_last)
{
    static char name[SDEI_MAX_NAME + 1];

    FOR_EACH(struct ring, ring, &extras->rings) {
        ring->has_index =
            ring->has_index ||
            tracks_find(tracks, scan, arena_scan_text(scan, ring->marks->name, name, sizeof name),
                        &ring->index);
        ring->end = atomic_load(&ring->marks->head);
        ring->taken = 0;
    }
    drain(&extras->rings, tracks->writer, started_at, is_last);
    FOR_EACH(struct ring, ring, &extras->rings) {
        uint64_t rest =
            atomic_load(&ring->marks->crossings) - atomic_load(&ring->marks->drained) - ring->taken;

        if (is_last && ring->has_index && (int64_t)rest > 0)
            write_mark(tracks->writer, ring, rest);
        if (is_last && ring->has_index)
            extras->merged_marks += atomic_load(&ring->marks->merged);
    }
    /* If we are killed before this, whoever takes over finds these crossings among the rest. */
    writer_flush(tracks->writer);
    FOR_EACH(const struct ring, ring, &extras->rings)
        atomic_fetch_add(&ring->marks->drained, ring->taken);
}

static void
write_modules(struct writer *writer, struct sdei_scan *scan, uint64_t next)
{
    char path[PATH_MAX];

    for (const struct sdei_text_block *module;
         (module = sdei_scan_next(scan, &next, SDEI_BLOCK_MODULE, sizeof *module));) {
        char *real_path = realpath(arena_scan_text(scan, module->text, path, sizeof path), NULL);

        writer_begin(writer, RECORD_MODULE);
        writer_put((uint64_t)module->number % MAX_MODULES);
        writer_put_text(real_path ? real_path : path);
        free(real_path);
    }
}

static void
write_stacks(struct extras *extras, struct writer *writer, struct sdei_scan *scan, uint64_t next)
{
    for (const struct sdei_block *block;
         next && (block = sdei_scan_read(scan, next, sizeof *block)); next = block->next) {
        const struct sdei_stack *stack =
            block->type == SDEI_BLOCK_STACK ? sdei_scan_read(scan, next, sizeof *stack) : NULL;
        uint64_t weight = stack ? atomic_load(&stack->weight) : 0;
        uint64_t depth = stack ? stack->depth : 0;

        depth = depth < MAX_STACK_DEPTH ? depth : MAX_STACK_DEPTH;
        if (!depth)
            extras->lost_events += weight;
        if (!depth || !weight ||
            !(stack = sdei_scan_read(scan, next, sizeof *stack + depth * sizeof *stack->frames)))
            continue;
        writer_begin(writer, RECORD_STACK);
        writer_put(weight);
        for (size_t i = 0; i < depth; i++) {
            writer_put(stack->frames[i].module);
            writer_put(stack->frames[i].address);
        }
    }
}

void
extras_write(struct extras *extras, struct tracks *tracks, struct sdei_scan *scan,
             const struct sdei_header *header, bool is_last)
{
    uint64_t newest = atomic_load(&header->extras);

    find_rings(extras, scan, newest);
    if (extras->rings.count && arena_scan_is_sound(scan))
        write_marks(extras, tracks, scan, header->started_at, is_last);
    if (is_last) {
        write_modules(tracks->writer, scan, newest);
        write_stacks(extras, tracks->writer, scan, newest);
    }
}

void
extras_free(struct extras *extras)
{
    list_clear(&extras->rings, free);
}
