#include "registry/listener.h"

static _Atomic(struct sdei_listener *) listeners; /* any thread pushes and reads */

void
sdei_listener_add(struct sdei_listener *listener)
{
    SDEI_PUSH(&listeners, listener);
}

void
sdei_listeners_notify(struct sdei_event *event, enum sdei_notice notice)
{
    for (struct sdei_listener *each = atomic_load(&listeners); each; each = each->next) {
        sdei_check_call_out("a listener");
        each->hear(each, event, notice);
    }
}
