/* A hash table of pointers to records. It only grows, and a zeroed table is empty.
 *
 * The table has no lock: its user must ensure that only one thread at a time changes it. A record
 * is published by a single store, so a fork's child can use the table even if a lost thread was
 * part-way through a change.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct sdei_bucket {
    _Atomic uint32_t hash;                /* 0 if empty; storing it publishes the record */
    unsigned char record[sizeof(void *)]; /* a pointer, kept as bytes to avoid padding */
};

struct sdei_buckets {
    struct sdei_buckets *older;
    size_t capacity, count;
    struct sdei_bucket at[];
};

struct sdei_table {
    _Atomic(struct sdei_buckets *) buckets;
    bool keeps_old_buckets; /* set this if other threads search the table while it changes */
};

/* Neither hash function returns 0, which marks an empty bucket. */
uint32_t sdei_hash(const void *bytes, size_t size);

static inline uint32_t
sdei_hash_word(uint64_t word)
{
    return (uint32_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> 32) | UINT32_C(1) << 31;
}

static inline void *
sdei_bucket_record(const struct sdei_bucket *bucket)
{
    void *record;

    memcpy(&record, bucket->record, sizeof record);
    return record;
}

/* Returns the record that matches the key, or NULL. Inline, so that `matches` is inlined too. */
static inline void *
sdei_table_find(const struct sdei_table *table, uint32_t hash,
                bool (*matches)(const void *record, const void *key), const void *key)
{
    const struct sdei_buckets *buckets = atomic_load(&table->buckets);

    for (size_t i = hash; buckets; i++) {
        const struct sdei_bucket *bucket = &buckets->at[i & (buckets->capacity - 1)];
        uint32_t stored = atomic_load(&bucket->hash);

        if (!stored)
            break;
        if (stored == hash && matches(sdei_bucket_record(bucket), key))
            return sdei_bucket_record(bucket);
    }
    return NULL;
}

/* Makes room for one insertion, and must come before each. Returns false if memory is out. */
bool sdei_table_reserve(struct sdei_table *table);
void sdei_table_insert(struct sdei_table *table, uint32_t hash, void *record);

/* Both empty the table. The second also frees its records, each of which must have come from
 * sdei_alloc(record_size). */
void sdei_table_forget(struct sdei_table *table);
void sdei_table_free(struct sdei_table *table, size_t record_size);
