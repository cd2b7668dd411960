#include "util/tree.h"

#include <ftw.h>
#include <stdio.h>

static int
remove_entry(const char *path, const struct stat *file, int type, struct FTW *position)
{
    (void)file, (void)type, (void)position;
    remove(path);
    return 0;
}

void
remove_tree(const char *folder)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
