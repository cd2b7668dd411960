/* Surviving the dlclose of a library that did not unregister its events. */
#pragma once

#include <stdint.h>

#include "base/status.h"

/* If the address lies in a shared object, arranges for the events that point into that object to
 * be removed just before it is unmapped. The caller holds no lock. */
struct sdei_status sdei_unload_track(uintptr_t address);
