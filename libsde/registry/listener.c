#include "registry/listener.h"

#include "base/memory.h"
#include "registry/lock.h"

static _Atomic(struct sdei_listener *) listeners; /* any thread pushes and reads */

void
sdei_listener_add_forever(struct sdei_listener *listener)
{
    SDEI_PUSH(&listeners, listener);
}

/* One that removed itself may still be running, and the next removal must not wait for that. */
static bool
can_be_reused(const struct sdei_listener *listener)
{
    return listener->is_free &&
           !sdei_guard_count_inside(atomic_load(&listener->guard.word), sdei_fork_epoch());
}

bool
sdei_listener_add(sde_listener *hear, void *user)
{
    sdei_registry_lock();

    struct sdei_listener *listener = atomic_load(&listeners);

    while (listener && !can_be_reused(listener))
        listener = listener->next;
    if (!listener && (listener = sdei_alloc_forever(sizeof *listener))) {
        listener->is_removable = true;
        SDEI_PUSH(&listeners, listener);
    }
    if (listener) {
        listener->is_free = false;
        listener->hear = hear;
        listener->user = user;
        sdei_guard_open(&listener->guard);
    }
    sdei_registry_unlock();
    return listener;
}

bool
sdei_listener_remove(sde_listener *hear, void *user)
{
    sdei_registry_lock();

    struct sdei_listener *listener = atomic_load(&listeners);

    while (listener && !(sdei_guard_is_open(&listener->guard) && listener->hear == hear &&
                         listener->user == user))
        listener = listener->next;
    if (listener)
        sdei_guard_close(&listener->guard);
    sdei_registry_unlock();
    if (!listener)
        return false;
    sdei_guard_wait(&listener->guard);
    sdei_registry_lock();
    listener->is_free = true;
    sdei_registry_unlock();
    return true;
}

void
sdei_listeners_notify(const struct sdei_event *event, enum sde_notice notice)
{
    struct sdei_pass pass;

    sdei_check_call_out("a listener");
    SDEI_FOR_EACH(struct sdei_listener, each, &listeners) {
        if (each->is_removable && !sdei_guard_enter(&each->guard, &pass))
            continue;
        each->hear((const struct sde_event *)event, notice, each->user);
        if (each->is_removable)
            sdei_guard_leave(&pass);
    }
}
