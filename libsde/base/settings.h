/* Environment variables. A set-uid or set-gid program ignores them all. */
#pragma once

#include <stdbool.h>

/* Whether `name` is set, to anything but "" or "0". */
bool sdei_setting_is_on(const char *name);
