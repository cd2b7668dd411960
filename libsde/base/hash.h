/* xxHash, compiled in so that there is nothing to link. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>
