#include "observe/regions.h"

#include <stdlib.h>

#include "util/memory.h"

enum {
    STEPS_PER_RECORD = 1024,
    MOST_SLOTS = 1 << 26,
};

struct ring {
    struct sdei_slices *slices;
    uint64_t capacity; /* as it was checked */
};

struct step_in_file {
    uint64_t time, code, index;
};

/* A path's number in the records. */
struct numbered {
    uint64_t address, number;
};

static void
add_ring(struct regions *regions, struct sdei_scan *scan, uint64_t address)
{
    const struct sdei_slices *slices = sdei_scan_read(scan, address, sizeof *slices);
    uint64_t capacity = slices ? slices->capacity : 0;

    scan->is_damaged |= !capacity || capacity > MOST_SLOTS;
    if (!(slices =
              sdei_scan_read(scan, address, sizeof *slices + capacity * sizeof *slices->slots)))
        return;

    struct ring *ring = new_zeroed(1, sizeof *ring);

    *ring = (struct ring){(struct sdei_slices *)slices, capacity};
    list_add(&regions->rings, ring);
}

static void
write_steps(struct writer *writer, uint32_t tid, const struct step_in_file *steps, size_t count)
{
    if (steps[count - 1].time > (uint64_t)writer->time)
        writer->time = (int64_t)steps[count - 1].time;
    writer_begin(writer, RECORD_STEPS);
    writer_put(tid);
    for (size_t i = 0; i < count; i++) {
        writer_put(steps[i].time - (i ? steps[i - 1].time : 0));
        writer_put(steps[i].code);
        if (steps[i].code % 4 == SDEI_STEP_BEGIN)
            writer_put(steps[i].index);
    }
}

/* Takes one record's worth of one thread's steps, up to the time `until`. Returns false if there
 * were none. They are gathered first, since finding a region may write its definition. */
static bool
take_steps(const struct ring *ring, uint64_t head, struct tracks *tracks, struct sdei_scan *scan,
           int64_t started_at, int64_t until)
{
    struct step_in_file steps[STEPS_PER_RECORD];
    uint64_t tail = atomic_load(&ring->slices->tail), metric = 0, index = 0;
    uint32_t tid = ring->slices->slots[tail & (ring->capacity - 1)].tid;
    size_t count = 0;

    scan->is_damaged |= head - tail > ring->capacity;
    for (; tail != head && count < STEPS_PER_RECORD && !scan->is_damaged; tail++) {
        struct sdei_slice_step slot = ring->slices->slots[tail & (ring->capacity - 1)];
        int64_t time = (int64_t)((uint64_t)slot.time - (uint64_t)started_at);
        int64_t earliest = count ? (int64_t)steps[count - 1].time : 0;

        if (slot.tid != tid || time > until)
            break;
        if (slot.step == SDEI_STEP_BEGIN && slot.metric != metric)
            scan->is_damaged |= !tracks_find_metric(tracks, scan, metric = slot.metric, &index);
        steps[count++] = (struct step_in_file){(uint64_t)(time > earliest ? time : earliest),
                                               (uint64_t)slot.depth * 4 + slot.step, index};
    }
    if (!count || !arena_scan_is_sound(scan))
        return false;
    atomic_store(&ring->slices->tail, tail);
    write_steps(tracks->writer, tid, steps, count);
    return true;
}

static bool
has_address(const void *numbered, const void *address)
{
    return ((const struct numbered *)numbered)->address == *(const uint64_t *)address;
}

static void
write_gains(struct tracks *tracks, struct sdei_scan *scan, uint64_t next)
{
    uint64_t index;

    for (const struct sdei_gain *gain;
         (gain = sdei_scan_next(scan, &next, SDEI_BLOCK_GAIN, sizeof *gain));) {
        if (!tracks_find_metric(tracks, scan, gain->metric, &index))
            continue;
        writer_begin(tracks->writer, RECORD_GAIN);
        writer_put(index);
        writer_put(zigzag((int64_t)atomic_load(&gain->value)));
    }
}

static void
write_paths(struct tracks *tracks, struct sdei_scan *scan, uint64_t newest)
{
    struct list addresses = arena_scan_blocks(scan, newest, 0, SDEI_BLOCK_PATH);
    struct numbered *numbers = new_zeroed(addresses.count, sizeof *numbers);
    struct sdei_table by_address = {.keeps_old_buckets = false};
    uint64_t index = 0;

    FOR_EACH(const void, address, &addresses) {
        const struct sdei_path *path = sdei_scan_read(scan, (uintptr_t)address, sizeof *path);
        uint64_t above = path ? path->parent : 0;
        const struct numbered *parent =
            sdei_table_find(&by_address, sdei_hash_word(above), has_address, &above);

        scan->is_damaged |=
            !path || (above && !parent) || !tracks_find_metric(tracks, scan, path->metric, &index);
        if (!path || !arena_scan_is_sound(scan))
            break;

        uint64_t count = atomic_load(&path->count); /* before `begun`, which is never lower */

        numbers[address_index] = (struct numbered){(uintptr_t)address, address_index + 1};
        hash_table_add(&by_address, sdei_hash_word((uintptr_t)address), &numbers[address_index]);
        writer_begin(tracks->writer, RECORD_PATH);
        writer_put(parent ? parent->number : 0);
        writer_put(index);
        writer_put(count);
        writer_put(atomic_load(&path->begun) - count);
        writer_put(atomic_load(&path->time));
        write_gains(tracks, scan, atomic_load(&path->gains));
    }
    sdei_table_forget(&by_address);
    free(numbers);
    list_clear(&addresses, NULL);
}

static void
write_untraced(struct writer *writer, struct sdei_scan *scan, uint64_t next)
{
    for (const struct sdei_untraced *untraced;
         (untraced = sdei_scan_next(scan, &next, SDEI_BLOCK_UNTRACED, sizeof *untraced));) {
        writer_begin(writer, RECORD_UNTRACED);
        writer_put(atomic_load(&untraced->paths));
        writer_put(atomic_load(&untraced->slices));
    }
}

/* Steps that are later than this sample wait for the next, which keeps the records in order. */
void
regions_write(struct regions *regions, struct tracks *tracks, struct sdei_scan *scan,
              const struct sdei_header *header, bool is_last)
{
    uint64_t newest = atomic_load(&header->extras);
    struct list added = arena_scan_blocks(scan, newest, regions->newest, SDEI_BLOCK_SLICES);

    regions->newest = newest;
    FOR_EACH(const void, address, &added)
        add_ring(regions, scan, (uintptr_t)address);
    list_clear(&added, NULL);
    FOR_EACH(const struct ring, ring, &regions->rings) {
        uint64_t head = atomic_load(&ring->slices->head);

        while (take_steps(ring, head, tracks, scan, header->started_at,
                          is_last ? LATEST_TIME - 1 : tracks->writer->time))
            continue;
    }
    if (is_last) {
        write_paths(tracks, scan, newest);
        write_untraced(tracks->writer, scan, newest);
    }
}

void
regions_free(struct regions *regions)
{
    list_clear(&regions->rings, free);
}
