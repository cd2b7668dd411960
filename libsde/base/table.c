#include "base/table.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "base/memory.h"

enum {
    FIRST_CAPACITY = 16,
};

static size_t
bytes_for(size_t capacity)
{
    return sizeof(struct sdei_buckets) + capacity * sizeof(struct sdei_bucket);
}

uint32_t
sdei_hash(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size) | UINT32_C(1) << 31;
}

static void
place(struct sdei_buckets *buckets, uint32_t hash, void *record)
{
    size_t mask = buckets->capacity - 1, i = hash & mask;

    while (SDEI_LOAD(&buckets->at[i].hash))
        i = (i + 1) & mask;
    buckets->count++;
    memcpy(buckets->at[i].record, &record, sizeof record);
    /* Pairs with the load in sdei_table_find(), which then sees the record. */
    atomic_store_explicit(&buckets->at[i].hash, hash, memory_order_release);
}

bool
sdei_table_reserve(struct sdei_table *table)
{
    struct sdei_buckets *old = atomic_load(&table->buckets);

    if (old && old->count < old->capacity / 4 * 3)
        return true;

    size_t capacity = old ? old->capacity * 2 : FIRST_CAPACITY;
    struct sdei_buckets *buckets = sdei_alloc_zeroed(bytes_for(capacity));

    if (!buckets)
        return false;
    buckets->capacity = capacity;
    buckets->older = table->keeps_old_buckets ? old : NULL;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (SDEI_LOAD(&old->at[i].hash))
            place(buckets, SDEI_LOAD(&old->at[i].hash), sdei_bucket_record(&old->at[i]));
    atomic_store(&table->buckets, buckets);
    if (old && !table->keeps_old_buckets)
        sdei_free(old, bytes_for(old->capacity));
    return true;
}

void
sdei_table_insert(struct sdei_table *table, uint32_t hash, void *record)
{
    place(atomic_load(&table->buckets), hash, record);
}

/* Takes the buckets out of the table, so that a fork's child finds none that are half freed. */
static struct sdei_buckets *
detach(struct sdei_table *table)
{
    struct sdei_buckets *buckets = atomic_load(&table->buckets);

    if (buckets)
        atomic_store(&table->buckets, NULL);
    return buckets;
}

static void
free_buckets(struct sdei_buckets *buckets)
{
    for (struct sdei_buckets *older; buckets; buckets = older) {
        older = buckets->older;
        sdei_free(buckets, bytes_for(buckets->capacity));
    }
}

void
sdei_table_forget(struct sdei_table *table)
{
    free_buckets(detach(table));
}

void
sdei_table_free(struct sdei_table *table, size_t record_size)
{
    struct sdei_buckets *buckets = detach(table);

    for (size_t i = 0; buckets && i < buckets->capacity; i++)
        sdei_free(sdei_bucket_record(&buckets->at[i]), record_size);
    free_buckets(buckets);
}
