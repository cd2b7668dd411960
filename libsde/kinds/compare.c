/* The built-in comparators. Elements need not be aligned. */
#include <math.h>
#include <sde_lib.h>
#include <string.h>

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))
#define ORDER_NAN_LAST(left, right)                                                                \
    (isunordered(left, right) ? !!isnan(left) - !!isnan(right) : ORDER(left, right))

#define DEFINE_COMPARATOR(name, type, order)                                                       \
    int name(const void *left, const void *right)                                                  \
    {                                                                                              \
        type first, second;                                                                        \
                                                                                                   \
        memcpy(&first, left, sizeof first);                                                        \
        memcpy(&second, right, sizeof second);                                                     \
        return order(first, second);                                                               \
    }

DEFINE_COMPARATOR(papi_sde_compare_long_long, long long, ORDER)
DEFINE_COMPARATOR(papi_sde_compare_int, int, ORDER)
DEFINE_COMPARATOR(papi_sde_compare_double, double, ORDER_NAN_LAST)
DEFINE_COMPARATOR(papi_sde_compare_float, float, ORDER_NAN_LAST)
