/* A number that is an integer or a real. Integer arithmetic wraps at 64 bits, and an operation on
 * an integer and a real gives a real. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sdei_value {
    union {
        int64_t integer;
        uint64_t bits;
        double real;
    };
    bool is_real;
};

static inline struct sdei_value
sdei_value_from_bits(uint64_t bits, bool is_real)
{
    return (struct sdei_value){.bits = bits, .is_real = is_real};
}

static inline struct sdei_value
sdei_integer(int64_t integer)
{
    return (struct sdei_value){.integer = integer};
}

static inline struct sdei_value
sdei_real(double real)
{
    return (struct sdei_value){.real = real, .is_real = true};
}

static inline double
sdei_value_as_real(struct sdei_value value)
{
    return value.is_real ? value.real : (double)value.integer;
}

/* The nearest integer, halves away from zero. It saturates, and NaN gives 0. */
static inline int64_t
sdei_value_round(struct sdei_value value)
{
    if (!value.is_real)
        return value.integer;
    if (!(value.real > -0x1p63 && value.real < 0x1p63))
        return value.real > 0 ? INT64_MAX : value.real < 0 ? INT64_MIN : 0;

    int64_t whole = (int64_t)value.real;
    double fraction = value.real - (double)whole;

    return whole + (fraction >= 0.5) - (fraction <= -0.5);
}

static inline struct sdei_value
sdei_value_add(struct sdei_value left, struct sdei_value right)
{
    if (left.is_real || right.is_real)
        return sdei_real(sdei_value_as_real(left) + sdei_value_as_real(right));
    return sdei_value_from_bits(left.bits + right.bits, false);
}

static inline struct sdei_value
sdei_value_subtract(struct sdei_value left, struct sdei_value right)
{
    if (left.is_real || right.is_real)
        return sdei_real(sdei_value_as_real(left) - sdei_value_as_real(right));
    return sdei_value_from_bits(left.bits - right.bits, false);
}

static inline bool
sdei_value_is_less(struct sdei_value left, struct sdei_value right)
{
    if (left.is_real || right.is_real)
        return sdei_value_as_real(left) < sdei_value_as_real(right);
    return left.integer < right.integer;
}
