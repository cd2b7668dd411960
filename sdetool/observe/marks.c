#include "observe/marks.h"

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
find_rings(struct marks *all, struct sdei_scan *scan, uint64_t newest)
{
    struct list addresses = arena_scan_blocks(scan, newest, all->newest, SDEI_BLOCK_MARKS);

    FOR_EACH(const void, address, &addresses) {
        const struct sdei_marks *marks = sdei_scan_read(scan, (uintptr_t)address, sizeof *marks);

        if (marks) {
            struct ring *ring = new_zeroed(1, sizeof *ring);

            ring->marks = (struct sdei_marks *)marks;
            list_add(&all->rings, ring);
        }
    }
    list_clear(&addresses, NULL);
    all->newest = newest;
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
write_marks(struct marks *all, struct tracks *tracks, struct sdei_scan *scan, int64_t started_at,
            bool is_last)
{
    static char name[SDEI_MAX_NAME + 1];

    FOR_EACH(struct ring, ring, &all->rings) {
        ring->has_index =
            ring->has_index ||
            tracks_find(tracks, scan, arena_scan_text(scan, ring->marks->name, name, sizeof name),
                        &ring->index);
        ring->end = atomic_load(&ring->marks->head);
        ring->taken = 0;
    }
    drain(&all->rings, tracks->writer, started_at, is_last);
    FOR_EACH(struct ring, ring, &all->rings) {
        uint64_t rest =
            atomic_load(&ring->marks->crossings) - atomic_load(&ring->marks->drained) - ring->taken;

        if (is_last && ring->has_index && (int64_t)rest > 0)
            write_mark(tracks->writer, ring, rest);
        if (is_last && ring->has_index)
            all->merged_marks += atomic_load(&ring->marks->merged);
    }
    /* If we are killed before this, whoever takes over finds these crossings among the rest. */
    writer_flush(tracks->writer);
    FOR_EACH(const struct ring, ring, &all->rings)
        atomic_fetch_add(&ring->marks->drained, ring->taken);
}

void
marks_write(struct marks *all, struct tracks *tracks, struct sdei_scan *scan,
            const struct sdei_header *header, bool is_last)
{
    uint64_t newest = atomic_load(&header->extras);

    find_rings(all, scan, newest);
    if (all->rings.count && arena_scan_is_sound(scan))
        write_marks(all, tracks, scan, header->started_at, is_last);
}

void
marks_free(struct marks *all)
{
    list_clear(&all->rings, free);
}
