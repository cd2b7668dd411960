/* A reference to libsde, which makes the linker keep it under --as-needed. Nothing here is global,
 * so the object may be linked twice; `retain` saves the reference from --gc-sections. */
#include <sde_lib.h>

__attribute__((used, retain)) static papi_handle_t (*const keep)(const char *) = papi_sde_init;
