/* The temporary folder in which a command's processes publish their arenas. */
#pragma once

#include "layout/services.h"

struct scratch {
    char *folder;
    char *arenas; /* the start of their paths */
    char *spare;  /* the same in a second folder, on a disk, or NULL */
    char *board_path;
    struct sdei_board *board;
    int lock;       /* held until the folder is removed, so that an abandoned one can be told */
    uint64_t birth; /* sdetool's: none of the command's processes is older */
};

/* It fails with status 1 if there is nowhere to make it. */
void scratch_create(struct scratch *scratch);

/* Whether any process that has loaded libsde under this sdetool is still there. */
bool scratch_is_in_use(const struct scratch *scratch);

/* Whether any process has been told of this folder, even one that has not loaded libsde, as in the
 * middle of an exec. This goes through all of /proc. */
bool scratch_is_inherited(const struct scratch *scratch);

/* The second leaves the folders to another process. */
void scratch_remove(struct scratch *scratch);
void scratch_free(struct scratch *scratch);
