/* Every allocation of the library. All return NULL on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Heap memory that sdei_free() releases. */
void *sdei_alloc(size_t size);
void *sdei_alloc_zeroed(size_t size);
void *sdei_resize(void *memory, size_t size);
void sdei_free(void *memory);

/* Heap memory that the caller of a public function releases with free(). */
void *sdei_alloc_for_caller(size_t size);

/* Zeroed memory that is never freed, so that a stale pointer to it stays harmless. */
void *sdei_keep(size_t size);
const char *sdei_keep_text(const char *text);

/* The same on cache lines of its own, and signal-safe. Leak checkers do not scan it, so it must
 * not hold the only pointer to heap memory. */
void *sdei_keep_lines(size_t size);

/* Zeroed pages, which cost memory only once touched. Signal-safe. */
void *sdei_map(size_t size);
void sdei_unmap(void *memory, size_t size);

/* Heap memory that will all be used soon, so its pages are faulted in wholesale. A multiple of
 * SDEI_HUGE_PAGE gets huge pages, where the system has them. */
#define SDEI_HUGE_PAGE ((size_t)2 << 20)
void *sdei_alloc_block(size_t size);
void sdei_free_block(void *memory, size_t size);

int64_t sdei_bytes_held(void);

/* Tests set this, before any thread starts, to fail the allocations of their choice. */
extern bool (*sdei_allocation_fails)(void);
