/* A holding's start is read before its tally, and checked afterwards. One that has changed by then
 * gets no row this time, and its counts are among those of the other threads. */
#include "observe/holdings.h"

#include <stdlib.h>

#include "util/memory.h"
#include "util/process.h"

/* Each of these three begins with the address by which it is found. */
struct counter {
    uint64_t metric;
    struct list present; /* of struct tally */
    struct list past;    /* the addresses of past holdings, as pointers */
};

struct tally {
    uint64_t address, holding;
    uint64_t serial, thread, start; /* as the holding had them */
    uint64_t value;
    bool has_value;
};

struct thread {
    uint64_t address;
    uint64_t round; /* in which the rest was read */
    struct thread_value row;
    uint64_t name_in_arena[2];
};

static bool
has_address(const void *record, const void *address)
{
    return *(const uint64_t *)record == *(const uint64_t *)address;
}

static void *
find(const struct sdei_table *table, uint64_t address)
{
    return sdei_table_find(table, sdei_hash_word(address), has_address, &address);
}

static void *
obtain(struct sdei_table *table, struct list *all, uint64_t address, size_t size)
{
    uint64_t *record = find(table, address);

    if (!record) {
        *(record = new_zeroed(1, size)) = address;
        list_add(all, record);
        hash_table_add(table, sdei_hash_word(address), record);
    }
    return record;
}

static struct counter *
obtain_counter(struct holdings *holdings, uint64_t metric)
{
    return obtain(&holdings->counters_by_metric, &holdings->counters, metric,
                  sizeof(struct counter));
}

/* The name in the arena is that of the thread's first count or its exit. Whichever of that and the
 * one in /proc has changed last is the one to show. */
static const struct thread *
read_thread(struct holdings *holdings, struct sdei_scan *scan, uint64_t address)
{
    struct thread *thread =
        obtain(&holdings->threads_by_address, &holdings->threads, address, sizeof *thread);
    const struct sdei_thread_block *block =
        thread->round == holdings->round ? NULL : sdei_scan_read(scan, address, sizeof *block);

    if (!block)
        return thread;

    uint64_t serial = atomic_load(&block->serial);
    uint64_t name[2] = {atomic_load(&block->name[0]), atomic_load(&block->name[1])};

    if (serial != thread->row.serial || memcmp(name, thread->name_in_arena, sizeof name) != 0)
        memcpy(thread->row.name, name, sizeof thread->row.name - 1);
    memcpy(thread->name_in_arena, name, sizeof name);
    thread->row.tid = atomic_load(&block->tid);
    thread->row.serial = atomic_load(&block->serial) == serial ? serial : 0;
    thread->round = holdings->round;
    return thread;
}

static void
ask_for_name(struct thread *thread, pid_t process)
{
    char *path = new_text("task/%d/comm", (int)thread->row.tid), name[sizeof thread->row.name + 1];
    FILE *file = process_open(process, path);
    size_t length = file ? fread(name, 1, sizeof name - 1, file) : 0;

    if (length) {
        name[length - 1] = '\0';
        memcpy(thread->row.name, name, length);
    }
    if (file)
        fclose(file);
    free(path);
}

static void
add_block(struct holdings *holdings, struct sdei_scan *scan, uint64_t address)
{
    const struct sdei_block *block = sdei_scan_read(scan, address, sizeof *block);
    uint32_t type = block ? block->type : 0;
    const struct sdei_holding *holding =
        type == SDEI_BLOCK_HOLDING ? sdei_scan_read(scan, address, sizeof *holding) : NULL;
    const struct sdei_past_holding *past =
        type == SDEI_BLOCK_PAST_HOLDING ? sdei_scan_read(scan, address, sizeof *past) : NULL;

    if (past)
        list_add(&obtain_counter(holdings, past->metric)->past, (const void *)(uintptr_t)address);
    if (!holding || find(&holdings->tallies_by_address, holding->tally))
        return;

    struct tally *tally =
        obtain(&holdings->tallies_by_address, &holdings->tallies, holding->tally, sizeof *tally);

    tally->holding = address;
    list_add(&obtain_counter(holdings, holding->metric)->present, tally);
    if (atomic_load(&holding->serial))
        read_thread(holdings, scan, atomic_load(&holding->thread));
}

void
holdings_discover(struct holdings *holdings, struct sdei_scan *scan, pid_t process)
{
    const struct arena *arena = scan->user;
    uint64_t newest = arena->has_whole_header ? atomic_load(&arena->header->holdings) : 0;
    struct list addresses = arena_scan_since(scan, newest, holdings->newest);

    holdings->newest = newest;
    holdings->round++;
    FOR_EACH(const void, address, &addresses) {
        arena_scan_turn_to_next(scan);
        add_block(holdings, scan, (uintptr_t)address);
    }
    list_clear(&addresses, NULL);
    FOR_EACH(struct thread, thread, &holdings->threads) {
        arena_scan_turn_to_next(scan);
        if (read_thread(holdings, scan, thread->address)->row.serial && process)
            ask_for_name(thread, process);
    }
}

void
holdings_begin(struct holdings *holdings, struct sdei_scan *scan, uint64_t metric)
{
    FOR_EACH(struct tally, tally, &obtain_counter(holdings, metric)->present) {
        const struct sdei_holding *holding = sdei_scan_read(scan, tally->holding, sizeof *holding);

        tally->serial = holding && !scan->is_all_inherited ? atomic_load(&holding->serial) : 0;
        tally->thread = holding ? atomic_load(&holding->thread) : 0;
        tally->start = holding ? atomic_load(&holding->start) : 0;
        tally->has_value = false;
    }
}

void
holdings_note_tally(const struct holdings *holdings, uint64_t address, uint64_t value)
{
    struct tally *tally = find(&holdings->tallies_by_address, address);

    if (tally) {
        tally->value = value;
        tally->has_value = true;
    }
}

static bool
has_stayed(struct sdei_scan *scan, const struct tally *tally)
{
    const struct sdei_holding *holding = sdei_scan_read(scan, tally->holding, sizeof *holding);

    return holding && atomic_load(&holding->start) == tally->start &&
           atomic_load(&holding->serial) == tally->serial;
}

struct thread_value *
holdings_end(struct holdings *holdings, struct sdei_scan *scan, uint64_t address, size_t *count)
{
    const struct counter *counter = obtain_counter(holdings, address);
    const struct sdei_metric *metric = sdei_scan_metric(scan, address);
    struct thread_value *rows =
        new_zeroed(counter->present.count + counter->past.count, sizeof *rows);
    size_t found = 0;

    FOR_EACH(const struct tally, tally, &counter->present) {
        if (!tally->serial || !tally->has_value || !has_stayed(scan, tally))
            continue;
        rows[found] = read_thread(holdings, scan, tally->thread)->row;
        rows[found].value = (int64_t)(tally->value - tally->start);
        found += rows[found].serial == tally->serial;
    }
    FOR_EACH(const void, item, &counter->past) {
        const struct sdei_past_holding *past = sdei_scan_read(scan, (uintptr_t)item, sizeof *past);

        if (!past || !metric || past->origin != atomic_load(&metric->origin))
            continue;
        rows[found] = read_thread(holdings, scan, past->thread)->row;
        rows[found++].value = (int64_t)past->amount;
    }
    *count = thread_values_merge(rows, found);
    return rows;
}

static void
free_counter(void *item)
{
    struct counter *counter = item;

    list_clear(&counter->present, NULL);
    list_clear(&counter->past, NULL);
    free(counter);
}

void
holdings_free(struct holdings *holdings)
{
    sdei_table_forget(&holdings->counters_by_metric);
    sdei_table_forget(&holdings->threads_by_address);
    sdei_table_forget(&holdings->tallies_by_address);
    list_clear(&holdings->counters, free_counter);
    list_clear(&holdings->threads, free);
    list_clear(&holdings->tallies, free);
}
