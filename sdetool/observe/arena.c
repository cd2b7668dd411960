#include "observe/arena.h"

#include <stdlib.h>

#include "util/memory.h"

/* A scan reads each byte only a few times, unless a list has a cycle. So it may read this much,
 * and then so many times the bytes that the arena really has. */
#define FIRST_BUDGET (UINT64_C(16) << 20)
#define BUDGET_FACTOR 32

/* The first trouble is the one that explains the rest. */
bool
arena_refuse(struct arena *arena, char *trouble)
{
    if (arena->trouble)
        free(trouble);
    else
        arena->trouble = trouble;
    return false;
}

bool
arena_check_header(struct arena *arena, const struct sdei_header *header, size_t length)
{
    const size_t shortest = offsetof(struct sdei_header, holdings);

    if (memcmp(header->magic, SDEI_ARENA_MAGIC,
               length < sizeof header->magic ? length : sizeof header->magic) != 0)
        return arena_refuse(arena, new_text("is not an arena of libsde's"));
    if (header->version == __builtin_bswap32(SDEI_ARENA_VERSION))
        return arena_refuse(arena, new_text("is from a processor with the other byte order"));
    if (header->version > SDEI_ARENA_VERSION)
        return arena_refuse(arena,
                            new_text("has format version %u, and this sdetool reads only up to %d: "
                                     "use a newer sdetool",
                                     header->version, SDEI_ARENA_VERSION));
    arena->has_whole_header = header->size >= sizeof *header;
    if (length < (arena->has_whole_header ? sizeof *header : shortest))
        return arena_refuse(arena, new_text("is cut short, at %zu bytes", length));
    if (!header->version || header->size < shortest || header->pid - 1 >= INT32_MAX ||
        (uint64_t)header->started_on_wall_clock >> 62)
        return arena_refuse(arena, new_text("is damaged: its header makes no sense"));
    return true;
}

bool
arena_extend_budget(struct arena *arena)
{
    arena->budget = FIRST_BUDGET + BUDGET_FACTOR * arena->source->size(arena);
    return arena->bytes_read <= arena->budget ||
           arena_refuse(arena, new_text("is damaged: one of its lists has no end"));
}

void
arena_rest(struct arena *arena)
{
    if (arena->source->rest)
        arena->source->rest(arena);
}

void
arena_close(struct arena *arena)
{
    arena->source->close(arena);
    free(arena->trouble);
    free(arena->name);
    free(arena);
}

struct sdei_scan
arena_begin_scan(struct arena *arena)
{
    arena->budget = FIRST_BUDGET;
    arena->bytes_read = 0;
    if (arena->source->begin_scan)
        arena->source->begin_scan(arena);
    return (struct sdei_scan){.read = arena->source->read,
                              .user = arena,
                              .is_all_inherited =
                                  atomic_load(&arena->header->flags) & SDEI_HEADER_INHERITED,
                              .is_damaged = arena->trouble || arena->is_lost};
}

bool
arena_scan_is_sound(struct sdei_scan *scan)
{
    struct arena *arena = scan->user;

    scan->is_damaged |= arena->source->is_whole && !arena->source->is_whole(arena);
    return !scan->is_damaged;
}

bool
arena_end_scan(struct arena *arena, struct sdei_scan *scan)
{
    sdei_scan_end(scan);
    if (!arena_scan_is_sound(scan) && !arena->is_lost)
        arena_refuse(arena, new_text("is damaged: it holds a link or a text that makes no sense"));
    return !scan->is_damaged;
}

/* A text may end anywhere, so it is read a line at a time. No line spans two segments. */
const char *
arena_scan_text(struct sdei_scan *scan, uint64_t address, char *text, size_t size)
{
    for (size_t length = 0; length < size && !scan->is_damaged;) {
        size_t rest_of_line = LINE - (address + length) % LINE;
        size_t piece = rest_of_line < size - length ? rest_of_line : size - length;
        const char *bytes = scan->read(scan, address + length, piece);

        if (!bytes)
            break;
        if (memccpy(text + length, bytes, '\0', piece))
            return text;
        length += piece;
    }
    scan->is_damaged = true;
    *text = '\0';
    return text;
}

struct list
arena_scan_since(struct sdei_scan *scan, uint64_t newest, uint64_t known)
{
    struct list addresses = {0};

    for (const struct sdei_block *block;
         newest && newest != known && (block = sdei_scan_read(scan, newest, sizeof *block));
         newest = block->next)
        list_add(&addresses, (const void *)(uintptr_t)newest);
    return addresses;
}

struct list
arena_scan_blocks(struct sdei_scan *scan, uint64_t newest, uint64_t known,
                  enum sdei_block_type type)
{
    struct list all = arena_scan_since(scan, newest, known), found = {0};

    for (size_t i = all.count; i-- > 0;) {
        const struct sdei_block *block =
            sdei_scan_read(scan, (uintptr_t)all.items[i], sizeof *block);

        if (block && block->type == type)
            list_add(&found, all.items[i]);
    }
    list_clear(&all, NULL);
    return found;
}
