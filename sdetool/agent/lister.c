/* Preloaded beside the agent by `sdetool list FILE`. It lets the constructors run, and then runs
 * the listing hooks in place of main. Each hook has a process of its own, to crash or hang in. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sde_lib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/settings.h"

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);
typedef papi_handle_t hook_function(papi_sde_fptr_struct_t *);

__attribute__((visibility("default"))) start_function __libc_start_main;

/* What is running, for the message of a signal handler. */
static const char *volatile activity = "a constructor", *volatile culprit = "";

/* The signals that end a listing, and what to say of each. A handler cannot call strsignal(), which
 * may allocate and lock. */
static const char *const reasons[NSIG] = {
    [SIGALRM] = "hangs: stopped after 5 seconds",
    [SIGSEGV] = "crashed: Segmentation fault",
    [SIGBUS] = "crashed: Bus error",
    [SIGILL] = "crashed: Illegal instruction",
    [SIGFPE] = "crashed: Floating point exception",
    [SIGABRT] = "crashed: Aborted",
};

/* Going by _exit lets the agent save what was registered so far. */
static void
give_up(int number)
{
    dprintf(STDERR_FILENO, "sdetool: %s of %s %s\n", activity, culprit, reasons[number]);
    _exit(LISTER_INCOMPLETE);
}

static void
guard(const char *what, const char *file)
{
    activity = what;
    culprit = file;
    for (int number = 1; number < NSIG; number++) {
        if (reasons[number])
            sigaction(number, &(struct sigaction){.sa_handler = give_up}, NULL);
    }
    alarm(LISTER_SECONDS);
}

static bool
run_hook(hook_function *hook, const char *file)
{
    papi_sde_fptr_struct_t table;
    pid_t child = fork();
    int status = -1;

    if (child == 0) {
        POPULATE_SDE_FPTR_STRUCT(table);
        guard("the listing hook", file);
        hook(&table);
        _exit(EXIT_SUCCESS);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == LISTER_INCOMPLETE))
        dprintf(STDERR_FILENO, "sdetool: the listing hook of %s %s\n", file,
                WIFSIGNALED(status) ? "crashed" : "did not return");
    return status == 0;
}

/* dlsym would also search the object's dependencies, which get their own turn. */
static hook_function *
own_hook_of(const struct link_map *object)
{
    void *handle = dlopen(object->l_name[0] ? object->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    void *hook = handle ? dlsym(handle, "papi_sde_hook_list_events") : NULL;
    const char *unexported = object->l_prev ? NULL : secure_getenv(AGENT_HOOK_ADDRESS);
    struct link_map *owner = NULL;
    Dl_info unused;

    if (unexported)
        return (hook_function *)(object->l_addr + strtoull(unexported, NULL, 10));
    if (hook)
        dladdr1(hook, &unused, (void **)&owner, RTLD_DL_LINKMAP);
    return owner == object ? (hook_function *)hook : NULL;
}

static int
run_hooks(int argc, char **argv, char **envp)
{
    const char *library = secure_getenv(AGENT_LIBRARY);
    struct link_map *object = NULL;
    bool is_complete = true;

    (void)argc, (void)envp;
    if (library && !dlopen(library, RTLD_LAZY | RTLD_GLOBAL)) {
        dprintf(STDERR_FILENO, "sdetool: cannot load %s\n", dlerror());
        _exit(LISTER_CANNOT_LOAD);
    }
    alarm(0);
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object);
    for (; object; object = object->l_next) {
        hook_function *hook = own_hook_of(object);

        if (hook)
            is_complete &= run_hook(hook, object->l_name[0] ? object->l_name : argv[0]);
    }
    _exit(is_complete ? EXIT_SUCCESS : LISTER_INCOMPLETE); /* main never ran: nor do destructors */
}

int
__libc_start_main(main_function *real_main, int argc, char **argv, void *init, void *fini,
                  void *loader_fini, void *stack_end)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    const char *library = secure_getenv(AGENT_LIBRARY);

    (void)real_main;
    unsetenv("LD_PRELOAD"); /* a program that a constructor starts must get its own main */
    guard("a constructor", library ? library : argv[0]);
    return start(run_hooks, argc, argv, init, fini, loader_fini, stack_end);
}
