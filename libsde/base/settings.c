#include "base/settings.h"

#include <sde_lib.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

/* sde_lib.h declares these. They are set at load, and a program may also set them itself. Any
 * thread reads them, with no lock. */
int _sde_be_verbose;
int _sde_debug;

bool
sdei_setting_is_on(const char *name)
{
    const char *value = secure_getenv(name);

    return value && value[0] && strcmp(value, "0") != 0;
}

SDEI_START_BASE static void
read_papi_settings(void)
{
    const char *debug = secure_getenv("PAPI_DEBUG");

    _sde_be_verbose = secure_getenv("PAPI_VERBOSE") != NULL;
    _sde_debug = debug && (strstr(debug, "SUBSTRATE") || strstr(debug, "ALL"));
}
