/* Making sure that libpapi finds us, however either of us is linked. */
#pragma once

#include "base/compiler.h"

/* Runs at load. GCC takes the priority from the first declaration only. */
SDEI_START_FRONTS void sdei_papi_start(void);
