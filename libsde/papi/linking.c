#include "papi/linking.h"

#include <dlfcn.h>
#include <stddef.h>

#include "papi/self.h"
#include "papi/tool.h"

/* libpapi.a calls us through these pointers, which it has as common symbols. Our definitions
 * replace those, and with all of them set it skips its dlsym. */
#define DEFINE_POINTER(function) __typeof__(function) *function##_ptr = function

DEFINE_POINTER(sde_ti_name_to_code);
DEFINE_POINTER(sde_ti_get_num_reg_events);
DEFINE_POINTER(sde_ti_get_event_name);
DEFINE_POINTER(sde_ti_get_event_description);
DEFINE_POINTER(sde_ti_read_counter);
DEFINE_POINTER(sde_ti_reset_counter);
DEFINE_POINTER(sde_ti_write_counter);
DEFINE_POINTER(sde_ti_set_counter_overflow);
DEFINE_POINTER(sde_ti_is_counter_set_to_overflow);
DEFINE_POINTER(sde_ti_is_simple_counter);
DEFINE_POINTER(sde_ti_shutdown);

/* libpapi looks for us only in the global scope, where an RTLD_LOCAL load does not put us, so we
 * reopen ourselves with RTLD_GLOBAL. RTLD_NODELETE is for a plugin that contains libsde.a, whose
 * thread-exit and fork handlers must stay mapped. A namespace of dlmopen's has no global scope, and
 * glibc crashes if it is asked to add to that. */
static void
join_global_scope(void)
{
    const int flags = RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE;
    Dl_info file;
    void *self = dladdr((void *)join_global_scope, &file) ? dlopen(file.dli_fname, flags) : NULL;
    Lmid_t space;

    if (!self)
        dlerror(); /* we are linked into the program; clear the error, or it would find it */
    else if (dlinfo(self, RTLD_DI_LMID, &space) == 0 && space == LM_ID_BASE)
        dlopen(file.dli_fname, flags | RTLD_GLOBAL);
}

/* Our own events come first, because dlopen allocates, and the host's malloc may register one. */
void
sdei_papi_start(void)
{
    sdei_self_register();
    join_global_scope();
}
