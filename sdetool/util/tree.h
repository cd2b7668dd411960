/* Folders that sdetool has made for itself. */
#pragma once

/* Removes as much as it can. It follows no link, and stays on one file system. */
void remove_tree(const char *folder);
