/* A PAPI tool that names nothing of libsde's, and prints the first event that PAPI lists. */
#include <papi.h>
#include <stdio.h>

#ifdef COUNTS_IN_MALLOC
#include <sde_lib.h>
#include <stdbool.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");

void *
malloc(size_t size)
{
    static bool has_registered;

    if (!has_registered) {
        has_registered = true;
        papi_sde_create_counter(papi_sde_init("Heap"), "calls", PAPI_SDE_DELTA, NULL);
    }
    return real_malloc(size);
}
#endif

int
main(void)
{
    char name[PAPI_MAX_STR_LEN];
    int code = PAPI_NATIVE_MASK;

    return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
           PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, PAPI_get_component_index("sde")) ||
           PAPI_event_code_to_name(code, name) || puts(name) < 0;
}
