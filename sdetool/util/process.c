#include "util/process.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

/* A process whose main thread has left is a zombie too, but has other threads. */
enum process_state
process_state(pid_t pid)
{
    char *path = new_text("/proc/%d/status", (int)pid), line[256], state = 'Z';
    FILE *status = fopen(path, "re");
    bool is_alone = !status;

    while (status && fgets(line, sizeof line, status)) {
        sscanf(line, "State: %c", &state);
        is_alone |= !strcmp(line, "Threads:\t1\n");
    }
    if (status)
        fclose(status);
    free(path);
    return state == 'T'               ? PROCESS_STOPPED
           : state == 'Z' && is_alone ? PROCESS_GONE
                                      : PROCESS_RUNNING;
}

/* The device is not compared, since an overlay file system shows another one there. */
pid_t
process_holding_lock(ino_t inode)
{
    FILE *locks = fopen("/proc/locks", "re");
    char line[256];
    unsigned long long locked;
    int holder = 0;

    while (locks && !holder && fgets(line, sizeof line, locks))
        if (sscanf(line, "%*s FLOCK %*s WRITE %d %*x:%*x:%llu", &holder, &locked) != 2 ||
            locked != inode)
            holder = 0;
    if (locks)
        fclose(locks);
    return holder > 0 ? holder : 0;
}
