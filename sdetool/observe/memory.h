/* The memory of another process, alive or in a core file. Reading it never stops the process.
 *
 * The kernel's copy is not atomic, and may tear a value that is being changed. It hardly ever tears
 * a whole cache line, so callers read those, three times each, and take the middle value. */
#pragma once

#include <limits.h>
#include <sys/uio.h>

#include "observe/core.h"

enum {
    LINE = 64,
    READS = 3,
    MOST_PIECES = IOV_MAX - 1,
};

/* Set `core`, or `process` and perhaps the nonce. */
struct memory {
    const struct core *core;
    pid_t process;
    /* Every read also checks for this number at this address, unless that is 0. So we never take
     * the memory of another program, or of another process with the same id, for that of ours. */
    uint64_t nonce_address, nonce;
    pid_t thread; /* a live one to read through, if the main thread has left */
};

/* Reads the pieces in turn, up to the first that is not mapped. Returns the number of bytes, or -1
 * with errno, which is ESRCH if the process has ended or runs another program. */
ssize_t memory_read(struct memory *memory, const struct iovec *local, const struct iovec *remote,
                    size_t pieces);

/* The same for one piece. It sets errno to EFAULT if that is not all there. */
bool memory_get(struct memory *memory, uint64_t address, void *bytes, size_t length);

static inline struct iovec
memory_piece(uint64_t address, size_t length)
{
    return (struct iovec){(void *)(uintptr_t)address, length};
}
