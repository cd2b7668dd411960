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

#include "agent/setup.h"
#include "agent/worker.h"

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

static bool
is_measured(void)
{
    return services && services->is_own_process();
}

/* Sorting takes more stack than a signal handler's own may have. */
static void
finish(void)
{
    stack_t stack;

    if ((atomic_load(&selected_needs) & SDEI_NEEDS_SAVING) &&
        !(sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK)))
        services->summarise(true);
    services->set_finished(true);
}

void
exits_save_variables(void)
{
    services->set_finished(true);
}

/* The rest is saved before the callbacks are called too, in case one of them crashes. */
void
exits_finish_abruptly(void)
{
    int saved_errno = errno;

    if (!next.execve) /* another library's constructor runs before ours */
        find_next_functions();
    if (is_measured() && (atomic_load(&selected_needs) & SDEI_NEEDS_CALLING)) {
        finish();
        worker_call_finally();
    }
    if (is_measured())
        finish();
    errno = saved_errno;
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
    static _Atomic bool has_run;

    if (!(atomic_load(&selected_needs) & SDEI_NEEDS_CALLING) || atomic_exchange(&has_run, true))
        return;
    if (!has_interpreter_gone() && !worker_call_finally())
        dprintf(STDERR_FILENO,
                "sdetool: a callback has not returned in 2 seconds: try --no-callbacks\n");
    worker_retire_callbacks();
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

    if (services)
        services->set_finished(false);
    errno = saved_errno;
    return result;
}

static void
finish_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    worker_retire_callbacks();
    worker_stop();
    if (is_measured())
        finish();
}

/* Unlike atexit, on_exit is not tied to our destructors, so it runs after every library's. */
void
exits_init(void)
{
    on_exit(finish_at_exit, NULL);
    at_quick_exit(exits_finish_abruptly);
}

AGENT_EXPORT void
_exit(int status)
{
    exits_finish_abruptly();
    for (;;)
        syscall(SYS_exit_group, status);
}

AGENT_EXPORT void
_Exit(int status)
{
    _exit(status);
}

AGENT_EXPORT int
execve(const char *path, char *const argv[], char *const envp[])
{
    exits_finish_abruptly();
    return go_on_after_exec(next.execve(path, argv, envp));
}

AGENT_EXPORT int
execvpe(const char *file, char *const argv[], char *const envp[])
{
    exits_finish_abruptly();
    return go_on_after_exec(next.execvpe(file, argv, envp));
}

AGENT_EXPORT int
fexecve(int fd, char *const argv[], char *const envp[])
{
    exits_finish_abruptly();
    return go_on_after_exec(next.fexecve(fd, argv, envp));
}

/* libc's own versions of the rest would not come through the three above. */
AGENT_EXPORT int
execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

AGENT_EXPORT int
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
    AGENT_EXPORT int name(const char *file, const char *arg, ...)                                  \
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
