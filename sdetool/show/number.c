#include "show/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/value.h"

struct number_text
value_text(struct sde_value value)
{
    struct number_text number = {""};

    if (value.type == SDE_TYPE_INTEGER)
        snprintf(number.text, sizeof number.text, "%" PRId64, value.integer);
    for (int digits = 15; value.type == SDE_TYPE_REAL && digits <= 17; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value.real);
        if (strtod(number.text, NULL) == value.real)
            break;
    }
    return number;
}

struct number_text
value_readable(struct sde_value value)
{
    struct number_text number = value_text(value);

    if (value.type == SDE_TYPE_NONE)
        return (struct number_text){"-"};
    if (value.type == SDE_TYPE_REAL) {
        int length = snprintf(number.text, sizeof number.text, "%.9g", value.real);

        if (!strpbrk(number.text, ".en"))
            snprintf(number.text + length, sizeof number.text - (size_t)length, ".0");
    }
    return number;
}

struct number_text
sum_text(__int128_t sum)
{
    struct sde_value value = value_of_sum(sum);

    return value.type == SDE_TYPE_NONE ? (struct number_text){"too large"} : value_text(value);
}

json_t *
value_json(struct sde_value value)
{
    if (value.type == SDE_TYPE_INTEGER)
        return json_integer(value.integer);
    return value.type == SDE_TYPE_REAL && isfinite(value.real) ? json_real(value.real)
                                                               : json_null();
}

struct number_text
duration_text(__int128_t nanoseconds)
{
    struct number_text number;
    double time = (double)nanoseconds;

    snprintf(number.text, sizeof number.text, "%.3f %s",
             time / (time < 1e6   ? 1e3
                     : time < 1e9 ? 1e6
                                  : 1e9),
             time < 1e6   ? "us"
             : time < 1e9 ? "ms"
                          : " s");
    return number;
}
