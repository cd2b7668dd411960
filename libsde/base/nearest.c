#include "base/nearest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    COMPARED_BYTES = 256,
};

static size_t
smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

/* Levenshtein distance, ignoring case. It stops early and returns `bound` once the distance cannot
 * be less than that. */
static size_t
distance_within(const char *left, const char *right, size_t bound)
{
    size_t columns = strnlen(right, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1];

    for (size_t j = 0; j <= columns; j++)
        row[j] = j;
    for (size_t i = 0; left[i] && i < COMPARED_BYTES; i++) {
        size_t diagonal = row[0], least = ++row[0];

        for (size_t j = 1; j <= columns; j++) {
            size_t changed = diagonal + (tolower((unsigned char)left[i]) !=
                                         tolower((unsigned char)right[j - 1]));

            diagonal = row[j];
            row[j] = smaller(changed, smaller(row[j], row[j - 1]) + 1);
            least = smaller(least, row[j]);
        }
        if (least >= bound)
            return bound;
    }
    return row[columns];
}

void
sdei_nearest_offer(struct sdei_nearest *nearest, const char *candidate)
{
    /* A name typed without its library is compared with the event part alone. */
    const char *separator = strstr(nearest->wanted, "::") ? NULL : strstr(candidate, "::");
    size_t bound = nearest->name ? nearest->distance : SIZE_MAX;
    size_t distance =
        distance_within(nearest->wanted, separator ? separator + 2 : candidate, bound);

    if (distance < bound) {
        nearest->name = candidate;
        nearest->distance = distance;
    }
}
