/* Registered variables and callbacks: numbers that live in the user's memory and code. */
#pragma once

#include "kinds/event.h"

/* The details of a variable's or a callback's definition. For a variable, `callback` is NULL. A
 * variable with a NULL address, or a callback with a NULL function, has no value. */
struct sdei_external_details {
    int type; /* PAPI_SDE_long_long and so on */
    papi_sde_fptr_t callback;
    void *address; /* of the variable, or the callback's argument */
};

extern const struct sdei_kind sdei_variable_kind;
extern const struct sdei_kind sdei_callback_kind;

/* Room for a value of any of the four types. */
union sdei_typed {
    long long as_long_long;
    int as_int;
    double as_double;
    float as_float;
};

/* The value of one of the four types at `address`, which must be aligned for it. */
struct sdei_value sdei_load_typed(const void *address, int type);

static inline bool
sdei_type_is_real(int type)
{
    return type == PAPI_SDE_double || type == PAPI_SDE_float;
}
