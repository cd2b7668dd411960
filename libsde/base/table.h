/* A hash table of pointers to records. It only grows, and the caller guards it. A fork's child can
 * use it wherever another thread was stopped. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sdei_table {
    struct sdei_buckets *buckets;
};

typedef bool sdei_table_matches(const void *record, const void *key);

uint32_t sdei_hash(const void *bytes, size_t size);

/* Returns the record that matches the key, or NULL. */
void *sdei_table_find(const struct sdei_table *table, uint32_t hash, sdei_table_matches *matches,
                      const void *key);

/* Makes room for one more record. Returns false if memory is out. */
bool sdei_table_reserve(struct sdei_table *table);
void sdei_table_insert(struct sdei_table *table, uint32_t hash, void *record);

/* Empties the table, and frees its records, which sdei_alloc() made with this size. */
void sdei_table_free(struct sdei_table *table, size_t record_size);
