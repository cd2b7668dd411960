/* Each target defines this, for libFuzzer or for replay.c. A broken invariant aborts. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define INVARIANT(condition) ((condition) ? (void)0 : abort())
