#include "observe/memory.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "util/process.h"

enum {
    MOST_ATTEMPTS = 10000,
};

static ssize_t
read_core(const struct core *core, const struct iovec *local, const struct iovec *remote,
          size_t pieces)
{
    size_t done = 0;

    for (size_t i = 0; i < pieces; i++) {
        size_t length =
            core_read(core, (uintptr_t)remote[i].iov_base, local[i].iov_base, local[i].iov_len);

        done += length;
        if (length < local[i].iov_len)
            break;
    }
    return (ssize_t)done;
}

/* One call of the kernel reads one address space throughout, so one look at the nonce is enough.
 * If that is not there, errno is ESTALE. */
static ssize_t
read_process(const struct memory *memory, const struct iovec *local, const struct iovec *remote,
             size_t pieces)
{
    struct iovec all_local[1 + MOST_PIECES], all_remote[1 + MOST_PIECES];
    uint64_t nonce = 0;
    size_t nonce_size = memory->nonce_address ? sizeof nonce : 0;

    all_local[0] = (struct iovec){&nonce, nonce_size};
    all_remote[0] = memory_piece(memory->nonce_address, nonce_size);
    memcpy(all_local + 1, local, pieces * sizeof *local);
    memcpy(all_remote + 1, remote, pieces * sizeof *remote);

    ssize_t length = process_vm_readv(memory->thread ? memory->thread : memory->process, all_local,
                                      1 + pieces, all_remote, 1 + pieces, 0);

    if (length < 0 && errno != EFAULT)
        return -1;
    if (length < 0)
        length = 0;
    if (!nonce_size || ((size_t)length >= nonce_size && nonce == memory->nonce))
        return length - (ssize_t)nonce_size;
    errno = ESTALE;
    return -1;
}

/* A thread that we read through may exit at any time, and a search for another may miss them all.
 * So only the loss of the nonce, or of the whole process, ends the attempts. */
ssize_t
memory_read(struct memory *memory, const struct iovec *local, const struct iovec *remote,
            size_t pieces)
{
    if (memory->core)
        return read_core(memory->core, local, remote, pieces);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        ssize_t length = read_process(memory, local, remote, pieces);

        if (length >= 0 || (errno != ESRCH && errno != ESTALE))
            return length;

        bool lacks_nonce = errno == ESTALE;
        pid_t tried = memory->thread ? memory->thread : memory->process;

        /* If the nonce is missing, the thread's id may just have passed to another process. */
        memory->thread = process_live_thread(memory->process);
        if ((lacks_nonce && memory->thread == tried) ||
            (!memory->thread && process_state(memory->process) == PROCESS_GONE))
            break;
        sched_yield();
    }
    errno = ESRCH;
    return -1;
}

bool
memory_get(struct memory *memory, uint64_t address, void *bytes, size_t length)
{
    struct iovec remote = memory_piece(address, length);
    ssize_t got = memory_read(memory, &(struct iovec){bytes, length}, &remote, 1);

    if (got >= 0)
        errno = EFAULT;
    return got == (ssize_t)length;
}
