#include "base/table.h"

#include "base/fork.h"
#include "base/hash.h"
#include "base/memory.h"

enum {
    FIRST_CAPACITY = 16,
};

/* Packed, as it is a good part of what an idle event costs. */
struct __attribute__((packed, aligned(4))) bucket {
    uint32_t hash; /* 0 in an empty bucket, and so written last */
    void *record;
};

struct sdei_buckets {
    size_t capacity, count;
    struct bucket at[];
};

static size_t
bytes_for(size_t capacity)
{
    return sizeof(struct sdei_buckets) + capacity * sizeof(struct bucket);
}

uint32_t
sdei_hash(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size) | UINT32_C(1) << 31;
}

void *
sdei_table_find(const struct sdei_table *table, uint32_t hash, sdei_table_matches *matches,
                const void *key)
{
    const struct sdei_buckets *buckets = table->buckets;

    for (size_t i = hash; buckets; i++) {
        const struct bucket *bucket = &buckets->at[i & (buckets->capacity - 1)];

        if (!bucket->hash)
            break;
        if (bucket->hash == hash && matches(bucket->record, key))
            return bucket->record;
    }
    return NULL;
}

static void
place(struct sdei_buckets *buckets, uint32_t hash, void *record)
{
    size_t mask = buckets->capacity - 1, i = hash & mask;

    while (buckets->at[i].hash)
        i = (i + 1) & mask;
    buckets->count++;
    buckets->at[i].record = record;
    SDEI_IN_ORDER();
    buckets->at[i].hash = hash;
}

bool
sdei_table_reserve(struct sdei_table *table)
{
    struct sdei_buckets *old = table->buckets;

    if (old && old->count < old->capacity / 4 * 3)
        return true;

    size_t capacity = old ? old->capacity * 2 : FIRST_CAPACITY;
    struct sdei_buckets *buckets = sdei_alloc_zeroed(bytes_for(capacity));

    if (!buckets)
        return false;
    buckets->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->at[i].hash)
            place(buckets, old->at[i].hash, old->at[i].record);
    SDEI_IN_ORDER();
    table->buckets = buckets;
    if (old)
        sdei_free(old, bytes_for(old->capacity));
    return true;
}

void
sdei_table_insert(struct sdei_table *table, uint32_t hash, void *record)
{
    place(table->buckets, hash, record);
}

void
sdei_table_free(struct sdei_table *table, size_t record_size)
{
    struct sdei_buckets *buckets = table->buckets;

    if (!buckets)
        return;
    table->buckets = NULL;
    for (size_t i = 0; i < buckets->capacity; i++)
        sdei_free(buckets->at[i].record, record_size);
    sdei_free(buckets, bytes_for(buckets->capacity));
}
