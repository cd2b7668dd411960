#include "base/hooks.h"

/* The list, and its last link. Only constructors write these, and any thread reads the list. */
static _Atomic(struct sdei_hook *) hooks, *end = &hooks;

void
sdei_hook_add(struct sdei_hook *hook)
{
    atomic_store(end, hook);
    end = &hook->next;
}

void
sdei_hooks_run(enum sdei_moment moment)
{
    SDEI_FOR_EACH(const struct sdei_hook, hook, &hooks)
        if (hook->moment == moment)
            hook->run();
}

/* The priority puts it after the destructors of a statically linked program. */
__attribute__((destructor(101))) static void
run_at_exit(void)
{
    sdei_hooks_run(SDEI_AT_EXIT);
}
