#include "agent/exits.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/sampler.h"

#define INTERPOSE __attribute__((visibility("default")))

enum {
    MOST_EXIT_FUNCTIONS = 100000,
};

/* Set at load, since dlsym is not for a vfork's child or a signal handler. */
static struct {
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
} next;

__attribute__((constructor)) static void
find_next_functions(void)
{
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = dlsym(RTLD_NEXT, "fexecve");
}

/* Counts are saved first, in case a callback never returns. */
static void
finish_abruptly(void)
{
    int saved_errno = errno;

    if (!next.execve) /* another library's constructor runs before ours */
        find_next_functions();
    if (!sampler_ask(TASK_FINISH))
        sampler_finish();
    else if (sampler_may_call_callbacks() && sampler_ask(TASK_CALL_CALLBACKS_FINALLY))
        sampler_ask(TASK_FINISH);
    errno = saved_errno;
}

static void
finish_and_die(int number)
{
    finish_abruptly();
    signal(number, SIG_DFL);
    raise(number);
}

/* Not at load: some run times handle a signal only if they find its default action. */
void
exits_follow_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction ours = {.sa_handler = finish_and_die}, present;

    sigfillset(&ours.sa_mask);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (sigaction(fatal[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(fatal[i], &ours, NULL);
}

/* Python has finalised by the time of exit, and a callback that is written in it would crash. */
static bool
has_interpreter_gone(void)
{
    int (*is_initialised)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");

    return is_initialised && !is_initialised();
}

/* Also a destructor, for callbacks that a library's constructor registered. */
__attribute__((destructor)) static void
call_callbacks_for_the_last_time(void)
{
    if (sampler_may_call_callbacks() && !has_interpreter_gone()) {
        sampler_save(); /* in case one crashes */
        if (!sampler_ask(TASK_CALL_CALLBACKS_FINALLY))
            dprintf(STDERR_FILENO,
                    "sdetool: a callback has not returned in 2 seconds: try --no-callbacks\n");
    }
    sampler_retire_callbacks();
}

/* Registered this late, it runs before the static objects that exist by now are destroyed. */
void
exits_follow_callback(void)
{
    static _Atomic unsigned registrations;

    if (atomic_fetch_add(&registrations, 1) < MOST_EXIT_FUNCTIONS)
        atexit(call_callbacks_for_the_last_time);
}

static int
go_on_after_exec(int result)
{
    int saved_errno = errno;

    sampler_ask(TASK_UNFINISH);
    errno = saved_errno;
    return result;
}

static void
finish_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    if (sampler_is_running())
        sampler_finish();
}

/* Unlike atexit, on_exit is not tied to our destructors, so it runs after every library's. */
void
exits_init(void)
{
    on_exit(finish_at_exit, NULL);
    at_quick_exit(finish_abruptly);
}

INTERPOSE void
_exit(int status)
{
    finish_abruptly();
    for (;;)
        syscall(SYS_exit_group, status);
}

INTERPOSE void
_Exit(int status)
{
    _exit(status);
}

INTERPOSE int
execve(const char *path, char *const argv[], char *const envp[])
{
    finish_abruptly();
    return go_on_after_exec(next.execve(path, argv, envp));
}

INTERPOSE int
execvpe(const char *file, char *const argv[], char *const envp[])
{
    finish_abruptly();
    return go_on_after_exec(next.execvpe(file, argv, envp));
}

INTERPOSE int
fexecve(int fd, char *const argv[], char *const envp[])
{
    finish_abruptly();
    return go_on_after_exec(next.fexecve(fd, argv, envp));
}

/* libc's own versions of the rest would not come through the three above. */
INTERPOSE int
execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

INTERPOSE int
execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

/* NOLINTBEGIN(clang-analyzer-valist.Uninitialized): it loses track of a va_list that is passed on
 */
static int
exec_list(int (*exec)(const char *, char *const[], char *const[]), const char *file,
          const char *first, va_list rest, bool has_environment)
{
    size_t count = 0;
    va_list copy;

    va_copy(copy, rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        count++;
    va_end(copy);

    char *words[count + 1];

    for (size_t i = 0; i <= count; i++)
        words[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(file, words, has_environment ? va_arg(rest, char *const *) : environ);
}

/* NOLINTEND(clang-analyzer-valist.Uninitialized) */

#define DEFINE_EXEC_LIST(name, exec, has_environment)                                              \
    INTERPOSE int name(const char *file, const char *arg, ...)                                     \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, arg);                                                                       \
        int result = exec_list(exec, file, arg, rest, has_environment);                            \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)
