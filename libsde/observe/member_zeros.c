#include "observe/member_zeros.h"

#include "base/memory.h"
#include "registry/catalog.h"

enum {
    FIRST_CAPACITY = 32,
};

struct entry {
    _Atomic(const struct sdei_event *) event;
    _Atomic bool has_zero;
    struct sdei_zero zero, held;
    uint64_t round;
    struct sdei_value held_value; /* a member that is met twice must count the same both times */
};

/* Older ones stay, for reads in progress. */
struct sdei_zero_table {
    struct sdei_zero_table *older;
    size_t capacity, count;
    struct entry entries[];
};

static size_t
bytes_for(size_t capacity)
{
    return sizeof(struct sdei_zero_table) + capacity * sizeof(struct entry);
}

/* The event's entry, or the empty one where it belongs. */
static struct entry *
probe(struct sdei_zero_table *table, const struct sdei_event *event)
{
    for (size_t i = (event->id * UINT64_C(0x9e3779b97f4a7c15)) >> 32;; i++) {
        struct entry *entry = &table->entries[i & (table->capacity - 1)];
        const struct sdei_event *owner = atomic_load(&entry->event);

        if (!owner || owner == event)
            return entry;
    }
}

static struct sdei_zero_table *
grow(struct sdei_member_zeros *zeros, struct sdei_zero_table *older)
{
    size_t capacity = older ? older->capacity * 2 : FIRST_CAPACITY;
    struct sdei_zero_table *table = sdei_alloc_zeroed(bytes_for(capacity));

    if (!table)
        return NULL;
    table->older = older;
    table->capacity = capacity;
    table->count = older ? older->count : 0;
    for (size_t i = 0; older && i < older->capacity; i++)
        if (atomic_load(&older->entries[i].event))
            *probe(table, atomic_load(&older->entries[i].event)) = older->entries[i];
    atomic_store(&zeros->table, table);
    return table;
}

static struct entry *
obtain_entry(struct sdei_member_zeros *zeros, const struct sdei_event *event)
{
    struct sdei_zero_table *table = atomic_load(&zeros->table);
    struct entry *entry = table ? probe(table, event) : NULL;

    if (entry && atomic_load(&entry->event))
        return entry;
    if ((!table || table->count >= table->capacity / 4 * 3) && !(table = grow(zeros, table)))
        return NULL;
    entry = probe(table, event);
    atomic_store(&entry->event, event);
    table->count++;
    return entry;
}

/* A member with no zero came after the last reset. If its name is newer, all that it ever counted
 * is new; if it was revived since, all of this life. Otherwise the best that is known is its value
 * on joining. */
static struct sdei_value
read_leaf(void *reader, const struct sdei_leaf *leaf)
{
    struct sdei_member_zeros *zeros = reader;
    struct sdei_zero_table *table = atomic_load(&zeros->table);

    if (leaf->is_instant)
        return leaf->sample.level;

    const struct entry *entry = table ? probe(table, leaf->event) : NULL;

    if (entry && atomic_load(&entry->has_zero) && atomic_load(&entry->event) == leaf->event)
        return sdei_zero_measure(&entry->zero, &leaf->sample);
    if (leaf->event->id >= atomic_load(&zeros->ids_since))
        return sdei_zero_measure(&(struct sdei_zero){0}, &leaf->sample);
    if (leaf->registered_at > atomic_load(&zeros->since))
        return sdei_value_subtract(
            leaf->sample.total,
            sdei_value_from_bits(leaf->sample.total_at_birth, leaf->sample.total.is_real));
    return sdei_zero_measure(&leaf->at_joining, &leaf->sample);
}

struct reading {
    struct sdei_member_zeros *zeros;
    uint64_t commits;
};

/* Another thread's reset may put the zero ahead of the sample. Just after that reset it is 0. */
static struct sdei_value
read_leaf_beside_commits(void *reader, const struct sdei_leaf *leaf)
{
    const struct reading *reading = reader;
    struct sdei_value value = read_leaf(reading->zeros, leaf),
                      zero = sdei_value_from_bits(0, value.is_real);
    bool may_be_overtaken =
        !leaf->is_instant && atomic_load(&reading->zeros->commits) != reading->commits;

    return may_be_overtaken && sdei_value_is_less(value, zero) ? zero : value;
}

static struct sdei_value
hold_leaf(void *reader, const struct sdei_leaf *leaf)
{
    struct sdei_member_zeros *zeros = reader;

    zeros->met_instant |= leaf->is_instant;
    if (leaf->is_instant)
        return leaf->sample.level;

    struct entry *entry = obtain_entry(zeros, leaf->event);

    if (!entry) { /* its counts wait for a later round */
        zeros->is_short_of_memory = true;
        return sdei_value_from_bits(0, leaf->sample.level.is_real);
    }
    if (entry->round != zeros->round) {
        entry->round = zeros->round;
        entry->held_value = read_leaf(zeros, leaf);
        sdei_zero_set(&entry->held, leaf->sample.total, leaf->sample.resets);
    }
    return entry->held_value;
}

bool
sdei_member_zeros_read(struct sdei_member_zeros *zeros, struct sdei_source *group,
                       struct sdei_fold how, struct sdei_value *value)
{
    struct reading reading = {zeros, atomic_load(&zeros->commits)};

    how.read = read_leaf_beside_commits;
    how.reader = &reading;
    return sdei_group_fold(group, &how, value);
}

void
sdei_member_zeros_begin(struct sdei_member_zeros *zeros)
{
    zeros->round++;
    zeros->is_holding = true;
    zeros->held_ids = sdei_catalog_count();
    zeros->held_since = SDEI_LOAD(&sdei_clock);
    zeros->is_short_of_memory = zeros->met_instant = false;
}

bool
sdei_member_zeros_hold(struct sdei_member_zeros *zeros, struct sdei_source *group,
                       struct sdei_fold how, struct sdei_value *value)
{
    how.read = hold_leaf;
    how.reader = zeros;
    return sdei_group_fold(group, &how, value);
}

void
sdei_member_zeros_commit(struct sdei_member_zeros *zeros)
{
    struct sdei_zero_table *table = atomic_load(&zeros->table);

    zeros->is_holding = false;
    if (table)
        atomic_fetch_add(&zeros->commits, 1);
    for (size_t i = 0; table && i < table->capacity; i++) {
        struct entry *entry = &table->entries[i];
        bool was_held = entry->round == zeros->round;

        if (was_held)
            sdei_zero_copy(&entry->zero, &entry->held);
        /* Pairs with the load in read_leaf(), which then sees the zero. */
        atomic_store_explicit(&entry->has_zero, was_held, memory_order_release);
    }
    if (!zeros->is_short_of_memory) {
        SDEI_STORE(&zeros->since, zeros->held_since);
        SDEI_STORE(&zeros->ids_since, zeros->held_ids);
    }
}

void
sdei_member_zeros_clear(struct sdei_member_zeros *zeros)
{
    for (struct sdei_zero_table *table = atomic_exchange(&zeros->table, NULL), *older; table;
         table = older) {
        older = table->older;
        sdei_free(table, bytes_for(table->capacity));
    }
    zeros->is_holding = zeros->is_short_of_memory = false;
    SDEI_STORE(&zeros->since, 0);
    SDEI_STORE(&zeros->ids_since, 0);
}
