/* Asking /proc about a process that is not our child. */
#pragma once

#include <sys/types.h>

enum process_state {
    PROCESS_RUNNING,
    PROCESS_STOPPED,
    PROCESS_GONE, /* though perhaps not reaped yet */
};

enum process_state process_state(pid_t pid);

/* The id by which we know the process that holds an exclusive flock on a file with this inode
 * number, or 0. A process in a container knows itself by another. */
pid_t process_holding_lock(ino_t inode);
