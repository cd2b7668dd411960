#include "papi/scope.h"

#include <stdlib.h>
#include <string.h>

#include "kinds/view.h"

static _Atomic enum sdei_scope setting; /* threads that race to read it store the same value */

static enum sdei_scope
read_setting(void)
{
    static atomic_flag has_reported = ATOMIC_FLAG_INIT;
    const char *text = secure_getenv("SDE_PAPI_SCOPE");

    if (text && !strcmp(text, "thread"))
        return SDEI_SCOPE_THREAD;
    if (text && *text && strcmp(text, "process") != 0 && _sde_be_verbose &&
        !atomic_flag_test_and_set(&has_reported))
        sdei_log("SDE_PAPI_SCOPE", text, "ignored: give thread or process");
    return SDEI_SCOPE_PROCESS;
}

bool
sdei_scope_prefers_thread(void)
{
    if (atomic_load(&setting) == SDEI_SCOPE_UNSAID)
        atomic_store(&setting, read_setting());
    return atomic_load(&setting) == SDEI_SCOPE_THREAD;
}

void
sdei_scope_forget(void)
{
    atomic_store(&setting, SDEI_SCOPE_UNSAID);
}

bool
sdei_scope_wants_thread(const struct sdei_event *event)
{
    enum sdei_scope scope = sdei_view_scope(event);

    return scope == SDEI_SCOPE_UNSAID ? sdei_scope_prefers_thread() : scope == SDEI_SCOPE_THREAD;
}

SDEI_START_FRONTS static void
report_bad_setting(void)
{
    read_setting();
}
