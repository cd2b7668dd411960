/* Numbers as text. */
#pragma once

#include <jansson.h>
#include <sde.h>

struct number_text {
    char text[40];
};

/* Integers in full, and reals in the fewest digits that read back the same. None is "". */
struct number_text value_text(struct sde_value value);

/* For people: a real has 9 digits and always looks like one, and none is "-". */
struct number_text value_readable(struct sde_value value);

/* A sum over processes, or "too large" if it does not fit in 64 bits. */
struct number_text sum_text(__int128_t sum);

/* Nanoseconds for people, as in "12.345 ms". */
struct number_text duration_text(__int128_t nanoseconds);

/* JSON has no NaN or infinity: they are null, as is a missing value. */
json_t *value_json(struct sde_value value);
