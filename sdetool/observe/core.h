/* A core file, as the memory of the process that left it. Nothing in the file is trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/list.h"

struct core;

/* Fails as bad usage if it is no core file, or cannot be used. */
struct core *core_open(const char *path);
void core_close(struct core *core);

/* Returns how many of the bytes the file has, from the first on. */
size_t core_read(const struct core *core, uint64_t address, void *bytes, size_t length);

/* The addresses, as pointers, at which the parts of its memory start. */
struct list core_mappings(const struct core *core);

/* Whether the process had mapped a file with this text in its path. */
bool core_had_file(const struct core *core, const char *text);
