#include "registry/listener.h"

static _Atomic(struct sdei_listener *) listeners; /* any thread pushes and reads */

void
sdei_listener_add(struct sdei_listener *listener)
{
    SDEI_PUSH(&listeners, listener);
}

void
sdei_listeners_notify(const struct sdei_event *event, enum sde_notice notice)
{
    sdei_check_call_out("a listener");
    SDEI_FOR_EACH(const struct sdei_listener, each, &listeners)
        each->hear((const struct sde_event *)event, notice, each->user);
}
