#include "launch/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"

/* The file has the job's id, and then a byte for each rank, which is 1 once that has joined. A rank
 * locks its byte, and the first byte is locked by whoever is reading or changing the file. */
enum {
    TURN_BYTE = 0,
    FIRST_RANK_BYTE = sizeof(uint32_t),
};

static struct {
    char *path; /* NULL if there is no claim */
    int descriptor;
    uint32_t job;
    off_t rank_byte;
    enum claimant claimant;
} claim;

/* These locks belong to the open file, so a witness that outlives sdetool keeps them. */
static short
lock(int command, short type, off_t byte, off_t length)
{
    struct flock range = {.l_type = type, .l_start = byte, .l_len = length};

    while (fcntl(claim.descriptor, command, &range) != 0)
        if (errno != EINTR)
            return F_UNLCK;
    return range.l_type;
}

static bool
is_any_rank_running(void)
{
    return lock(F_OFD_GETLK, F_WRLCK, FIRST_RANK_BYTE, 0) != F_UNLCK;
}

/* The last rank of an earlier job may remove the file while we wait for our turn. */
static void
open_in_turn(void)
{
    for (struct stat file = {0}; !file.st_nlink;) {
        claim.descriptor = open(claim.path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (claim.descriptor < 0)
            fail(EXIT_USAGE, "cannot open '%s': %s. Another user's run may be going on there",
                 claim.path, strerror(errno));
        lock(F_OFD_SETLKW, F_WRLCK, TURN_BYTE, 1);
        if (fstat(claim.descriptor, &file) != 0 && errno != ESTALE)
            return;
        if (!file.st_nlink)
            close(claim.descriptor);
    }
}

enum claimant
claim_begin(const char *folder, const struct rank *rank)
{
    uint32_t job;
    char has_joined = false;

    claim.path = new_text("%s/.lock", folder);
    claim.job = rank->job;
    claim.rank_byte = FIRST_RANK_BYTE + (off_t)rank->number;
    at_quick_exit(claim_release);
    open_in_turn();
    if (!is_any_rank_running())
        return claim.claimant = CLAIM_FIRST;

    bool is_ours = pread(claim.descriptor, &job, sizeof job, 0) == sizeof job && job == claim.job &&
                   pread(claim.descriptor, &has_joined, 1, claim.rank_byte) >= 0;

    return claim.claimant = is_ours && !has_joined ? CLAIM_JOINING : CLAIM_RIVAL;
}

/* If the disk is full, the recording's own files will say so. */
void
claim_make(void)
{
    bool is_named = claim.claimant != CLAIM_FIRST ||
                    (ftruncate(claim.descriptor, 0) == 0 &&
                     pwrite(claim.descriptor, &claim.job, sizeof claim.job, 0) > 0);

    if (is_named && pwrite(claim.descriptor, "\1", 1, claim.rank_byte) > 0)
        lock(F_OFD_SETLK, F_WRLCK, claim.rank_byte, 1);
    lock(F_OFD_SETLK, F_UNLCK, TURN_BYTE, 1);
}

void
claim_release(void)
{
    struct stat file;

    if (!claim.path)
        return;
    lock(F_OFD_SETLKW, F_WRLCK, TURN_BYTE, 1);
    if (!is_any_rank_running() && fstat(claim.descriptor, &file) == 0 && file.st_nlink)
        unlink(claim.path);
    lock(F_OFD_SETLK, F_UNLCK, 0, 0);
    close(claim.descriptor);
    free(claim.path);
    claim.path = NULL;
}
