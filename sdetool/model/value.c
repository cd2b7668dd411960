#include "model/value.h"

#include "base/value.h"

struct sde_value
value_of_integer(int64_t integer)
{
    return (struct sde_value){SDE_TYPE_INTEGER, integer, (double)integer};
}

struct sde_value
value_of_real(double real)
{
    return (struct sde_value){SDE_TYPE_REAL, sdei_value_round(sdei_real(real)), real};
}

struct sde_value
value_of_bits(uint64_t bits, bool is_real)
{
    return is_real ? value_of_real(sdei_value_from_bits(bits, true).real)
                   : value_of_integer((int64_t)bits);
}

struct sde_value
value_of_sum(__int128_t sum)
{
    return sum < INT64_MIN || sum > INT64_MAX ? (struct sde_value){0}
                                              : value_of_integer((int64_t)sum);
}

struct sde_value
value_subtract(struct sde_value left, struct sde_value right)
{
    if (left.type == SDE_TYPE_REAL || right.type == SDE_TYPE_REAL)
        return value_of_real(left.real - right.real);
    return value_of_integer((int64_t)((uint64_t)left.integer - (uint64_t)right.integer));
}

long double
value_exactly(struct sde_value value)
{
    return value.type == SDE_TYPE_REAL ? (long double)value.real : (long double)value.integer;
}
