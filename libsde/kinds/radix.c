/* An in-place radix sort. Each element is turned into an unsigned key that sorts in the same order.
 * The keys are sorted eight bits at a time, highest bits first, by swapping each into its bucket.
 * They are then turned back into elements. */
#include "kinds/radix.h"

#include <string.h>

#include "kinds/external.h"

enum {
    BUCKETS = 256,
    INSERTION_SORT_BELOW = 48,
};

static inline uint64_t
get(const unsigned char *keys, size_t index, size_t width)
{
    uint32_t narrow;
    uint64_t wide;

    if (width == sizeof narrow) {
        memcpy(&narrow, keys + index * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, keys + index * sizeof wide, sizeof wide);
    return wide;
}

static inline void
put(unsigned char *keys, size_t index, size_t width, uint64_t key)
{
    uint32_t narrow = (uint32_t)key;

    if (width == sizeof narrow)
        memcpy(keys + index * sizeof narrow, &narrow, sizeof narrow);
    else
        memcpy(keys + index * sizeof key, &key, sizeof key);
}

static void
insertion_sort(unsigned char *keys, size_t count, size_t width)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t key = get(keys, i, width);
        size_t place = i;

        for (; place > 0 && get(keys, place - 1, width) > key; place--)
            put(keys, place, width, get(keys, place - 1, width));
        put(keys, place, width, key);
    }
}

static void
sort_keys(unsigned char *keys, size_t count, size_t width)
{
    if (count < INSERTION_SORT_BELOW) {
        insertion_sort(keys, count, width);
        return;
    }

    uint64_t differing = 0;

    for (size_t i = 1; i < count; i++)
        differing |= get(keys, i, width) ^ get(keys, 0, width);
    if (!differing)
        return;

    /* Split on the highest eight bits in which any keys differ. */
    int shift = differing < BUCKETS ? 0 : 56 - __builtin_clzll(differing);
    size_t next[BUCKETS], end[BUCKETS] = {0};

    for (size_t i = 0; i < count; i++)
        end[(get(keys, i, width) >> shift) % BUCKETS]++;
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; start = end[bucket++]) {
        next[bucket] = start;
        end[bucket] += start;
    }
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; start = end[bucket++]) {
        for (; next[bucket] < end[bucket]; next[bucket]++) {
            uint64_t key = get(keys, next[bucket], width);

            for (size_t home; (home = (key >> shift) % BUCKETS) != bucket;) {
                uint64_t displaced = get(keys, next[home], width);

                put(keys, next[home]++, width, key);
                key = displaced;
            }
            put(keys, next[bucket], width, key);
        }
        if (shift > 0 && end[bucket] - start > 1)
            sort_keys(keys + start * width, end[bucket] - start, width);
    }
}

void
sdei_radix_sort(void *elements, size_t count, int type)
{
    size_t width = type == PAPI_SDE_int || type == PAPI_SDE_float ? 4 : 8;
    bool is_real = sdei_type_is_real(type);
    uint64_t sign = UINT64_C(1) << (width * 8 - 1);
    uint64_t infinity = width == 4 ? UINT64_C(0x7f800000) : UINT64_C(0x7ff0000000000000);

    for (size_t i = 0; i < count; i++) {
        uint64_t bits = get(elements, i, width);

        if (is_real && (bits & ~sign) > infinity)
            bits &= ~sign; /* every NaN goes last */
        put(elements, i, width, is_real && (bits & sign) ? ~bits : bits ^ sign);
    }
    sort_keys(elements, count, width);
    for (size_t i = 0; i < count; i++) {
        uint64_t key = get(elements, i, width);

        put(elements, i, width, is_real && !(key & sign) ? ~key : key ^ sign);
    }
}
