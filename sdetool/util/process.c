#include "util/process.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/memory.h"

FILE *
process_open(pid_t pid, const char *name)
{
    char *path = new_text("/proc/%d/%s", (int)pid, name);
    FILE *file = fopen(path, "re");
    int cause = errno;

    free(path);
    errno = cause;
    return file;
}

/* A process whose main thread has left is a zombie too, but has other threads. */
struct process_status
process_status(pid_t pid)
{
    struct process_status status = {.pid = pid, .own_pid = pid};
    FILE *file = process_open(pid, "status");
    char line[256], state = 'Z';
    bool is_alone = true;

    while (file && fgets(line, sizeof line, file)) {
        const char *last = strrchr(line, '\t');
        int number = last ? (int)strtol(last, NULL, 10) : 0;

        sscanf(line, "State: %c", &state);
        if (!strncmp(line, "Uid:", strlen("Uid:")))
            status.user = (uid_t)strtoul(line + strlen("Uid:"), NULL, 10);
        else if (!strncmp(line, "Tgid:", strlen("Tgid:")))
            status.pid = status.own_pid = number;
        else if (!strncmp(line, "NStgid:", strlen("NStgid:")))
            status.own_pid = number;
        else if (!strncmp(line, "PPid:", strlen("PPid:")))
            status.parent = number;
        else if (!strncmp(line, "Threads:", strlen("Threads:")))
            is_alone = number <= 1;
    }
    if (file)
        fclose(file);
    status.state = state == 'T'                                 ? PROCESS_STOPPED
                   : (state == 'Z' || state == 'X') && is_alone ? PROCESS_GONE
                                                                : PROCESS_RUNNING;
    return status;
}

/* Reads the start of a file, and ends it with a NUL. Returns its length. */
static size_t
read_start(pid_t pid, const char *name, char *text, size_t size)
{
    FILE *file = process_open(pid, name);
    size_t length = file ? fread(text, 1, size - 1, file) : 0;

    if (file)
        fclose(file);
    text[length] = '\0';
    return length;
}

/* The fields of "stat" from the third on, which follow the command's name. */
static const char *
read_stat(pid_t pid, char *text, size_t size)
{
    const char *end = read_start(pid, "stat", text, size) ? strrchr(text, ')') : NULL;

    return end && end[1] ? end + 2 : "";
}

uint64_t
process_birth(pid_t pid)
{
    enum {
        START_TIME = 22
    };
    char text[1024];
    const char *field = read_stat(pid, text, sizeof text);

    for (int number = 3; field && number < START_TIME; number++)
        field = strchr(field + (*field != '\0'), ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

/* The entries of a folder that are numbers, as pointers. */
static struct list
numbers_in(const char *folder)
{
    DIR *entries = opendir(folder);
    struct list numbers = {0};

    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            list_add(&numbers, (void *)(intptr_t)strtol(entry->d_name, NULL, 10));
    if (entries)
        closedir(entries);
    return numbers;
}

pid_t
process_live_thread(pid_t pid)
{
    char *folder = new_text("/proc/%d/task", (int)pid), text[1024];
    struct list threads = numbers_in(folder);
    pid_t found = 0;

    for (size_t i = 0; i < threads.count && !found; i++)
        if (!strchr("ZX", *read_stat((pid_t)(intptr_t)threads.items[i], text, sizeof text)))
            found = (pid_t)(intptr_t)threads.items[i];
    list_clear(&threads, NULL);
    free(folder);
    return found;
}

void
process_command(pid_t pid, char *command, size_t size)
{
    size_t length = read_start(process_live_thread(pid), "cmdline", command, size);

    while (length && !command[length - 1])
        length--;
    for (size_t i = 0; i < length; i++)
        command[i] = (char)(command[i] ? command[i] : ' ');
}

struct list
processes_of_user(void)
{
    struct list all = numbers_in("/proc"), own = {0};

    FOR_EACH(const void, item, &all) {
        struct process_status status = process_status((pid_t)(intptr_t)item);

        if (status.state != PROCESS_GONE && status.user == getuid() && status.pid != getpid())
            list_add(&own, item);
    }
    list_clear(&all, NULL);
    return own;
}

static bool
has_setting(pid_t pid, const char *setting)
{
    FILE *environment = process_open(pid, "environ");
    char *entry = NULL;
    size_t size = 0;
    bool is_found = false;

    while (environment && !is_found && getdelim(&entry, &size, '\0', environment) > 0)
        is_found = !strcmp(entry, setting);
    if (environment)
        fclose(environment);
    free(entry);
    return is_found;
}

bool
any_process_has_setting(const char *setting, uint64_t birth)
{
    struct list all = numbers_in("/proc");
    pid_t own_group = getpgrp();
    bool is_found = false;

    for (size_t i = all.count; i > 0 && !is_found; i--) {
        pid_t pid = (pid_t)(intptr_t)all.items[i - 1];

        /* Most are kernel threads, in group 0. So is any group from outside a container. */
        if (getpgid(pid) == 0 && own_group != 0)
            continue;
        is_found = process_birth(pid) >= birth && has_setting(pid, setting);
    }
    list_clear(&all, NULL);
    return is_found;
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
