#include "export/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/memory.h"

enum {
    BLOCK_ENTRIES = 128,
    BLOCK_SIZE = BLOCK_ENTRIES * sizeof(struct spool_entry),
};

struct spool_queue {
    uint64_t count;
    uint64_t *blocks;         /* where in the file its full blocks are */
    struct spool_entry *rest; /* the entries after those */
};

bool
spool_open(struct spool *spool, const char *folder, size_t queue_count)
{
    char *path = new_text("%s/spool", folder);

    *spool = (struct spool){.queues = new_zeroed(queue_count, sizeof *spool->queues),
                            .queue_count = queue_count};
    spool->file = fopen(path, "w+xe");

    bool is_open = spool->file && unlink(path) == 0;

    free(path);
    return is_open;
}

bool
spool_add(struct spool *spool, size_t queue, struct spool_entry entry)
{
    struct spool_queue *own = &spool->queues[queue];
    uint64_t block = own->count / BLOCK_ENTRIES;

    if (!block)
        own->rest = array_grown(own->rest, own->count, sizeof entry);
    own->rest[own->count++ % BLOCK_ENTRIES] = entry;
    if (own->count % BLOCK_ENTRIES)
        return true;
    own->blocks = array_grown(own->blocks, block, sizeof *own->blocks);
    own->blocks[block] = spool->blocks_written++;
    return fwrite(own->rest, BLOCK_SIZE, 1, spool->file) == 1;
}

bool
spool_read(struct spool *spool, size_t queue,
           void (*visit)(void *user, const struct spool_entry *entry), void *user)
{
    const struct spool_queue *own = &spool->queues[queue];
    struct spool_entry entries[BLOCK_ENTRIES];

    if (fflush(spool->file) != 0)
        return false;
    for (uint64_t block = 0; block < own->count / BLOCK_ENTRIES; block++) {
        errno = EIO; /* a short read sets none */
        if (pread(fileno(spool->file), entries, BLOCK_SIZE,
                  (off_t)(own->blocks[block] * BLOCK_SIZE)) != BLOCK_SIZE)
            return false;
        for (size_t i = 0; i < BLOCK_ENTRIES; i++)
            visit(user, &entries[i]);
    }
    for (size_t i = 0; i < own->count % BLOCK_ENTRIES; i++)
        visit(user, &own->rest[i]);
    return true;
}

uint64_t
spool_count(const struct spool *spool, size_t queue)
{
    return spool->queues[queue].count;
}

void
spool_close(struct spool *spool)
{
    for (size_t queue = 0; queue < spool->queue_count; queue++) {
        free(spool->queues[queue].blocks);
        free(spool->queues[queue].rest);
    }
    free(spool->queues);
    fclose(spool->file);
}
