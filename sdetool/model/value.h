/* Arithmetic on values that may be integers, reals or missing. */
#pragma once

#include <sde.h>
#include <stdbool.h>

struct sde_value value_of_integer(int64_t integer);
struct sde_value value_of_real(double real);
struct sde_value value_of_bits(uint64_t bits, bool is_real);

/* Sums over processes are kept in 128 bits. One that does not fit in 64 gives a missing value. */
struct sde_value value_of_sum(__int128_t sum);

/* Integers wrap. A missing value counts as 0. */
struct sde_value value_subtract(struct sde_value left, struct sde_value right);

/* Exact for integers too, where long double has 64 bits of precision or more. */
long double value_exactly(struct sde_value value);

static inline bool
value_is_less(struct sde_value left, struct sde_value right)
{
    return value_exactly(left) < value_exactly(right);
}
