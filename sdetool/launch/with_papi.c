#include "launch/with_papi.h"

#include "config.h"
#include "util/fail.h"
#include "util/memory.h"

#if HAVE_PAPI

#include <papi.h>
#include <stdlib.h>
#include <string.h>

#include "registry/define.h"

static bool
start_papi(void)
{
    return PAPI_is_initialized() || PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT;
}

static char *
formula_of(const PAPI_event_info_t *info)
{
    bool is_difference = !strcmp(info->derived, "DERIVED_SUB");
    char *formula = NULL;

    if (!strcmp(info->derived, "DERIVED_POSTFIX"))
        return must(strdup(info->postfix));
    if (info->count == 1 || is_difference || !strcmp(info->derived, "DERIVED_ADD"))
        formula = must(strdup("N0|"));
    for (unsigned i = 1; formula && i < info->count; i++) {
        char *longer = new_text("%sN%u|%c|", formula, i, is_difference ? '-' : '+');

        free(formula);
        formula = longer;
    }
    return formula;
}

const char *
papi_describe_preset(const char *name, struct preset *preset)
{
    PAPI_event_info_t info;
    int code;

    if (!start_papi())
        return "PAPI cannot be initialised";
    if (PAPI_event_name_to_code(name, &code) != PAPI_OK ||
        PAPI_get_event_info(code, &info) != PAPI_OK)
        return "PAPI has no such preset";
    if (info.count == 0)
        return "this processor does not have it";
    preset->formula = formula_of(&info);
    if (!preset->formula)
        return "it is derived in a way that sdetool does not compute";
    preset->description = must(strdup(info.long_descr));
    for (unsigned i = 0; i < info.count; i++)
        list_add(&preset->natives, must(strdup(info.name[i])));
    return NULL;
}

/* The real event is in another process, and what PAPI accepts depends only on name and kind. */
static void
register_stand_in(const struct event *event)
{
    const char *separator = strstr(event->name, "::");

    if (!separator || event->parent)
        return;

    char *library_name = must(strndup(event->name, (size_t)(separator - event->name)));
    papi_handle_t library = papi_sde_init(library_name);
    const char *name = separator + 2;
    const struct sdei_kind *kind = event_kind(event);
    struct sdei_definition definition = {kind, PAPI_SDE_INSTANT, .details = kind->example_details};

    if (kind->items && library)
        sdei_define(library, name, &definition, &(struct sdei_event *){NULL});
    else /* any plain number will do */
        papi_sde_create_counter(library, name, (int)event->mode, NULL);
    free(library_name);
}

static bool
try_adding(const struct event *event)
{
    char *name = new_text("sde:::%s", event->name);
    int set = PAPI_NULL;
    bool is_added = strlen(name) < PAPI_HUGE_STR_LEN && PAPI_create_eventset(&set) == PAPI_OK &&
                    PAPI_add_named_event(set, name) == PAPI_OK;

    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    free(name);
    return is_added;
}

void
papi_validate(const struct run *run, bool *can_add)
{
    setenv("SDE_STRICT", "1", 1);
    if (!start_papi() || PAPI_get_component_index("sde") < 0)
        warning("warning: this PAPI has no working sde component, so no event is available");
    FOR_EACH(const struct event, event, &run->events)
        register_stand_in(event);
    FOR_EACH(const struct event, event, &run->events)
        can_add[event->id] = try_adding(event);
}

#else

const char *
papi_describe_preset(const char *name, struct preset *preset)
{
    (void)name, (void)preset;
    return "this sdetool was built without libpapi";
}

void
papi_validate(const struct run *run, bool *can_add)
{
    (void)run, (void)can_add;
    fail(EXIT_USAGE, "--validate needs libpapi, and this sdetool was built without it");
}

#endif
