/* sde_lib.h: libraries, counters, variables and callbacks. */
#include <sde_lib.h>
#include <string.h>

#include "api/register.h"
#include "api/root.h"
#include "kinds/counter.h"
#include "kinds/external.h"
#include "layout/services.h"
#include "papi/linking.h"
#include "registry/lock.h"
#include "registry/remove.h"

#pragma weak sdei_agent_prepare

/* Nothing else uses these, so a static link could leave their files out. Naming them here brings
 * them in with papi_sde_init(), which every instrumented library calls. */
__attribute__((used)) static void (*const constructor_anchor)(void) = sdei_papi_start;
__attribute__((used)) static const void *const root_anchor = &sdei_root;
/* sde_optional.h has only weak references, which bring in no file. These stand for the producers'
 * other files. */
__attribute__((used)) static void (*const producer_anchors[])(void) = {
    (void (*)(void))papi_sde_record, (void (*)(void))sde_set_unit,
    (void (*)(void))sde_region_create, (void (*)(void))sde_family_create,
    (void (*)(void))sde_version};

int
sdei_api_register(const char *function, papi_handle_t library, const char *name,
                  const struct sdei_definition *definition, void *handle)
{
    struct sdei_event *event = NULL;
    struct sdei_status status = SDEI_OK;

    if (sdei_library_is_running(library))
        status = definition->mode & ~(PAPI_SDE_RW | PAPI_SDE_INSTANT)
                     ? SDEI_INVALID("unknown mode")
                     : sdei_define(library, name, definition, &event);
    if (handle && status.code == SDE_OK)
        memcpy(handle, &event, sizeof(void *));
    return sdei_report(function, name, status);
}

papi_handle_t
papi_sde_init(const char *library_name)
{
    struct sdei_library *library;

    if (sdei_agent_prepare)
        sdei_agent_prepare();
    sdei_report(__func__, library_name, sdei_library_open(library_name, &library));
    return library;
}

int
papi_sde_shutdown(papi_handle_t library)
{
    if (library)
        sdei_shut_down(library);
    return SDE_OK;
}

int
papi_sde_enable(papi_handle_t library)
{
    sdei_library_enable(library, true);
    return SDE_OK;
}

int
papi_sde_disable(papi_handle_t library)
{
    sdei_library_enable(library, false);
    return SDE_OK;
}

static int
register_external(const char *function, papi_handle_t library, const char *name, int mode,
                  const struct sdei_kind *kind, const struct sdei_external_details *details)
{
    if (!sdei_library_is_running(library))
        return SDE_OK;
    if (details->type < PAPI_SDE_long_long || details->type > PAPI_SDE_float)
        return sdei_report(function, name, SDEI_INVALID("unknown type"));

    struct sdei_definition definition = {
        kind, mode, details,
        .addresses = {(uintptr_t)details->callback, (uintptr_t)details->address}};

    return sdei_api_register(function, library, name, &definition, NULL);
}

int
papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type,
                          void *variable)
{
    return register_external(__func__, library, name, mode, &sdei_variable_kind,
                             &(struct sdei_external_details){type, NULL, variable});
}

int
papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                             papi_sde_fptr_t callback, void *argument)
{
    return register_external(__func__, library, name, mode, &sdei_callback_kind,
                             &(struct sdei_external_details){type, callback, argument});
}

int
papi_sde_unregister_counter(papi_handle_t library, const char *name)
{
    return library ? sdei_report(__func__, name, sdei_unregister(library, name)) : SDE_OK;
}

void *
papi_sde_get_counter_handle(papi_handle_t library, const char *name)
{
    struct sdei_event *event = NULL;

    return sdei_library_is_running(library) &&
                   sdei_report(__func__, name, sdei_library_find(library, name, &event)) == SDE_OK
               ? event
               : NULL;
}

int
papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **counter)
{
    return sdei_api_register(__func__, library, name,
                             &(struct sdei_definition){.kind = &sdei_counter_kind, .mode = mode},
                             counter);
}

/* Aligned so that the whole fast path lies in one cache line. */
__attribute__((aligned(SDEI_CACHE_LINE))) int
papi_sde_inc_counter(void *counter, long long int amount)
{
    return SDEI_UNLIKELY(!counter) ? SDE_OK : sdei_counter_add(counter, amount, NULL);
}

int
papi_sde_reset_counter(void *counter)
{
    struct sdei_event *event = counter;

    if (!event || !sdei_event_is_live(event))
        return SDE_OK;
    if (!sdei_as_counter(event))
        return sdei_report(__func__, event->name, SDEI_INVALID("not a created counter"));
    sdei_registry_lock();
    sdei_registry_on_fork(sdei_counter_reset, event);
    sdei_counter_reset(event);
    sdei_registry_unlock();
    return SDE_OK;
}
