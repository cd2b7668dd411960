/* The library's allocator. Every function that allocates returns NULL on failure.
 *
 * The host program's malloc may itself be instrumented, and so call libsde or fire a handler.
 * libsde therefore keeps its own data elsewhere. All but sdei_alloc_for_caller() are lock-free and
 * signal-safe, and may be used under a lock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Memory that sdei_free() releases, given the same size. Freeing NULL does nothing. */
void *sdei_alloc(size_t size);
void *sdei_alloc_zeroed(size_t size);
void sdei_free(void *memory, size_t size);

/* The number of bytes that sdei_alloc() really uses for this size. A caller may as well ask for
 * that many. */
size_t sdei_alloc_size(size_t size);

/* Heap memory that the caller of a public function releases with free(). */
void *sdei_alloc_for_caller(size_t size);

/* Zeroed memory that is never freed, so that a stale pointer to it stays harmless. */
void *sdei_alloc_forever(size_t size);
const char *sdei_copy_text(const char *text);

/* Like sdei_alloc_forever(), but on cache lines of its own. Leak checkers do not scan this memory,
 * so it must not hold the only pointer to a block of the host's heap. */
void *sdei_alloc_lines(size_t size);

/* The same for the blocks of a private arena. They lie together, so that another process can copy
 * them in few pages. */
void *sdei_alloc_shown(size_t size, bool needs_own_lines);

/* Like sdei_alloc_lines(), but on pages of its own, which a fork's child finds zeroed. */
void *sdei_alloc_wiped(size_t size);

/* The first gives all the bytes that are allocated and not freed. The second leaves out the memory
 * that is never freed, so that tests can find leaks. */
int64_t sdei_bytes_held(void);
int64_t sdei_bytes_to_free(void);

/* Tests set this, before any thread starts, to fail the allocations of their choice. */
extern bool (*sdei_allocation_fails)(void);
