#include "papi/scratch.h"

#include "base/lock_check.h"
#include "papi/libpapi.h"
#include "papi/owner.h"

enum {
    PAPI_OK = 0,
    PAPI_NULL = -1,
};

typedef void overflow_handler(int set, void *address, long long vector, void *context);

/* Calls a function of libpapi, given the types of its parameters. Gives -1 if it is missing. */
#define CALL(function, types, ...)                                                                 \
    (sdei_libpapi_address(SDEI_##function)                                                         \
         ? ((int(*) types)sdei_libpapi_address(SDEI_##function))(__VA_ARGS__)                      \
         : -1)

static int
create_set(void)
{
    int set = PAPI_NULL;

    sdei_check_call_out("libpapi");
    return CALL(PAPI_create_eventset, (int *), &set) == PAPI_OK ? set : PAPI_NULL;
}

static void
destroy_set(int set)
{
    CALL(PAPI_cleanup_eventset, (int), set);
    CALL(PAPI_destroy_eventset, (int *), &set);
}

/* PAPI_cleanup_eventset is what touches the set, but only if the set belongs to a component. */
void
sdei_scratch_touch(void)
{
    int component = CALL(PAPI_get_component_index, (const char *), "sde"), set = create_set();

    if (set == PAPI_NULL)
        return;
    CALL(PAPI_assign_eventset_component, (int, int), set, component);
    destroy_set(set);
}

static void
never_called(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

void
sdei_scratch_arm(void (*while_armed)(void))
{
    int set = create_set(), code = 0;

    if (set == PAPI_NULL)
        return;
    sdei_owner->is_arming_scratch = true;
    if (CALL(PAPI_event_name_to_code, (const char *, int *), "sde:::libsde::bytes_held", &code) ==
            PAPI_OK &&
        CALL(PAPI_add_event, (int, int), set, code) == PAPI_OK) {
        CALL(PAPI_overflow, (int, int, int, int, overflow_handler *), set, code, 1, 0,
             never_called);
        while_armed();
    }
    destroy_set(set);
    sdei_owner->is_arming_scratch = false;
}

bool
sdei_scratch_is_arming(void)
{
    return sdei_owner && sdei_owner->is_arming_scratch;
}
