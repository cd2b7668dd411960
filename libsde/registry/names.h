/* A hash table of records that end in their name. It only grows, and the caller guards it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sdei_names {
    size_t name_offset; /* within a record */
    size_t capacity, count;
    struct sdei_name_entry *entries;
};

struct sdei_name {
    const char *text;
    size_t length;
    uint32_t hash;
};

struct sdei_name sdei_name_of(const char *text, size_t length);
void *sdei_names_find(const struct sdei_names *names, struct sdei_name name);

/* Makes room for one more record. Returns false if memory is out. */
bool sdei_names_reserve(struct sdei_names *names);
void sdei_names_insert(struct sdei_names *names, struct sdei_name name, void *record);
