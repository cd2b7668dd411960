/* Sorts entries into queues by way of one temporary file, and keeps the order within each. Memory
 * follows the number of queues, and hardly that of entries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct spool_entry {
    int64_t time;
    uint64_t bits;
    uint32_t kind, subject;
};

struct spool {
    FILE *file;
    struct spool_queue *queues;
    size_t queue_count;
    uint64_t blocks_written;
};

/* The file is made in `folder`, and has no name there. All that return false set errno. */
bool spool_open(struct spool *spool, const char *folder, size_t queue_count);
bool spool_add(struct spool *spool, size_t queue, struct spool_entry entry);

/* Gives a queue's entries to `visit`. Nothing may be added afterwards. */
bool spool_read(struct spool *spool, size_t queue,
                void (*visit)(void *user, const struct spool_entry *entry), void *user);

uint64_t spool_count(const struct spool *spool, size_t queue);
void spool_close(struct spool *spool);
