/* Asking /proc about a process that is not our child. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "util/list.h"

enum process_state {
    PROCESS_RUNNING,
    PROCESS_STOPPED,
    PROCESS_GONE, /* though perhaps not reaped yet */
};

struct process_status {
    enum process_state state;
    pid_t pid;     /* the process's, if a thread's id was asked about */
    pid_t own_pid; /* what it calls itself, which differs in a container */
    pid_t parent;
    uid_t user;
};

struct process_status process_status(pid_t pid);

static inline enum process_state
process_state(pid_t pid)
{
    return process_status(pid).state;
}

/* In clock ticks, or 0 if it has gone. It tells the process from a later one with its id. */
uint64_t process_birth(pid_t pid);

/* Once the main thread has left, the kernel shows the process's memory only under the id of another
 * thread. This returns one that will do, or 0. */
pid_t process_live_thread(pid_t pid);

/* Opens /proc/PID/NAME, or returns NULL and sets errno. */
FILE *process_open(pid_t pid, const char *name);

/* Its arguments with blanks between, cut at `size` - 1 bytes; or "" if it has gone. */
void process_command(pid_t pid, char *command, size_t size);

/* The ids of this user's processes but ours, in order, as pointers. */
struct list processes_of_user(void);

/* Whether a process born at `birth` or later was started with `setting`, as NAME=VALUE, in its
 * environment. Older ones are not asked, since reading the memory of one that is stuck can block.
 */
bool any_process_has_setting(const char *setting, uint64_t birth);

/* The id by which we know the process that holds an exclusive flock on a file with this inode
 * number, or 0. A process in a container knows itself by another. */
pid_t process_holding_lock(ino_t inode);
