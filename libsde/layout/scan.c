#include "layout/scan.h"

#include <sde_lib.h>

#include "base/limits.h"
#include "base/memory.h"
#include "layout/bins.h"

enum {
    ATTEMPTS = 3,
    DEEPEST = SDEI_MAX_GROUP_DEPTH + 2, /* then a modifier, and its parent */
};

struct member_reading {
    uint64_t metric;
    struct sdei_reading reading;
};

static struct sdei_reading read_metric(struct sdei_scan *scan, uint64_t address, unsigned depth);

const void *
sdei_scan_read(struct sdei_scan *scan, uint64_t address, size_t length)
{
    const void *bytes =
        scan->is_damaged || address % sizeof(uint64_t) ? NULL : scan->read(scan, address, length);

    scan->is_damaged |= !bytes;
    return bytes;
}

const void *
sdei_scan_next(struct sdei_scan *scan, uint64_t *next, enum sdei_block_type type, size_t size)
{
    for (const struct sdei_block *block;
         *next && (block = sdei_scan_read(scan, *next, sizeof *block));) {
        uint64_t address = *next;

        *next = block->next;
        scan->is_damaged |= !block->type || block->size < (block->type == type ? size : 0);
        if (block->type == type)
            return sdei_scan_read(scan, address, size);
    }
    return NULL;
}

const struct sdei_metric *
sdei_scan_metric(struct sdei_scan *scan, uint64_t address)
{
    const struct sdei_metric *metric = sdei_scan_read(scan, address, sizeof *metric);

    if (metric && (metric->block.type != SDEI_BLOCK_METRIC || metric->block.size < sizeof *metric))
        scan->is_damaged = true;
    return scan->is_damaged ? NULL : metric;
}

static struct sdei_reading
reading_of(const struct sdei_metric *metric, uint64_t bits)
{
    bool is_real = sdei_number_is_real(atomic_load(&metric->type));

    return (struct sdei_reading){sdei_value_from_bits(bits, is_real), .has_value = true};
}

/* The origin is loaded first. Otherwise a reset could put it above the sum that we had found. */
static struct sdei_reading
read_sum(struct sdei_scan *scan, const struct sdei_metric *metric)
{
    uint64_t origin = atomic_load(&metric->origin), sum = atomic_load(&metric->value);
    const struct sdei_tally *tally;

    for (uint64_t next = atomic_load(&metric->link), address = next;
         (tally = sdei_scan_next(scan, &next, SDEI_BLOCK_TALLY, sizeof *tally)); address = next) {
        uint64_t value = atomic_load(&tally->value) + atomic_load(&tally->nested);

        /* What lies next is usually the same thread's tallies of the metrics to come. */
        __builtin_prefetch(tally + 2);
        __builtin_prefetch(tally + 4);
        sum += value - tally->origin;
        if (scan->note_tally)
            scan->note_tally(scan, address, value);
    }

    struct sdei_reading reading = reading_of(metric, sum - origin);

    reading.origins = atomic_load(&metric->state) & SDEI_METRIC_LEVEL ? 0 : origin;
    return reading;
}

/* The metric is read again, since what `read` gave before may have been a copy. */
static bool
has_stayed(struct sdei_scan *scan, uint64_t address, uint32_t state)
{
    const struct sdei_metric *metric = sdei_scan_metric(scan, address);

    return metric && !(state & SDEI_METRIC_CHANGING) && atomic_load(&metric->state) == state;
}

static uint64_t
count_in(const void *bins, size_t bucket)
{
    return atomic_load(&((const struct sdei_bins *)bins)->buckets[bucket]);
}

/* Returns false if the bins were changing, or memory is out. */
static bool
merge_bins(struct sdei_scan *scan, uint64_t address)
{
    const struct sdei_metric *metric = sdei_scan_metric(scan, address);

    if (!metric || (!scan->merged && !(scan->merged = sdei_alloc_zeroed(sizeof *scan->merged))))
        return false;

    uint32_t state = atomic_load(&metric->state);
    uint64_t next = scan->is_all_inherited ? 0 : atomic_load(&metric->link);

    sdei_bins_clear(scan->merged);
    for (const struct sdei_bins *bins;
         (bins = sdei_scan_next(scan, &next, SDEI_BLOCK_BINS, sizeof *bins));)
        sdei_bins_add(scan->merged, bins);
    return has_stayed(scan, address, state);
}

const struct sdei_bins *
sdei_scan_bins(struct sdei_scan *scan, uint64_t histogram)
{
    if (!histogram || scan->merged_of != histogram)
        scan->merged_of = merge_bins(scan, histogram) ? histogram : 0;
    return scan->merged_of ? scan->merged : NULL;
}

static struct sdei_reading
read_figure(struct sdei_scan *scan, uint64_t histogram, int64_t figure)
{
    if (!sdei_scan_bins(scan, histogram))
        return (struct sdei_reading){.is_unsettled = true};

    struct sdei_distribution all = {.count_in = count_in, .histogram = scan->merged};

    sdei_distribution_include(&all, scan->merged);

    bool is_level = figure != SDEI_BINS_COUNT && figure != SDEI_BINS_SUM;

    return (struct sdei_reading){sdei_distribution_figure(&all, figure), .has_value = true,
                                 .is_level = is_level,
                                 .is_inherited = is_level && !all.inverted_minimum};
}

static struct sdei_reading
read_copy(const struct sdei_metric *metric, uint32_t state)
{
    struct sdei_reading reading = reading_of(metric, atomic_load(&metric->value));

    reading.has_value = state & SDEI_METRIC_COPIED;
    reading.is_stale = !(state & SDEI_METRIC_FINAL) && atomic_load(&metric->type) != SDEI_NO_NUMBER;
    reading.is_old = reading.is_stale;
    return reading;
}

static bool
is_reading_of(const void *record, const void *metric)
{
    return ((const struct member_reading *)record)->metric == *(const uint64_t *)metric;
}

static struct sdei_reading
read_member(struct sdei_scan *scan, uint64_t metric, unsigned depth)
{
    uint32_t hash = sdei_hash_word(metric);
    struct member_reading *known = sdei_table_find(&scan->members, hash, is_reading_of, &metric);
    struct sdei_reading reading = known ? known->reading : read_metric(scan, metric, depth);

    if (!known && sdei_table_reserve(&scan->members) && (known = sdei_alloc(sizeof *known))) {
        *known = (struct member_reading){metric, reading};
        sdei_table_insert(&scan->members, hash, known);
    }
    return reading;
}

static void
combine(struct sdei_reading *all, uint64_t operation, struct sdei_value one)
{
    bool is_real = all->now.is_real || one.is_real;

    if (all->has_value && operation == PAPI_SDE_SUM)
        all->now = sdei_value_add(all->now, one);
    else if (!all->has_value || (operation == PAPI_SDE_MAX ? sdei_value_is_less(all->now, one)
                                                           : sdei_value_is_less(one, all->now)))
        all->now = one;
    if (is_real)
        all->now = sdei_real(sdei_value_as_real(all->now));
    all->has_value = true;
}

/* A group of levels has them all. Any other leaves out those that are only inherited. */
static struct sdei_reading
read_group(struct sdei_scan *scan, const struct sdei_metric *metric, unsigned depth)
{
    uint64_t operation = atomic_load(&metric->origin), next = atomic_load(&metric->link);
    struct sdei_reading all = {0}, own = {0};
    bool lacks_a_member = false, has_flow = false;

    for (const struct sdei_member_block *member;
         (member = sdei_scan_next(scan, &next, SDEI_BLOCK_MEMBER, sizeof *member));) {
        uint64_t address = atomic_load(&member->metric);
        struct sdei_reading one =
            address ? read_member(scan, address, depth + 1) : (struct sdei_reading){0};

        all.origins += one.origins;
        all.is_stale |= one.is_stale;
        all.is_old |= one.is_old;
        all.is_unsettled |= one.is_unsettled;
        all.is_level |= one.is_level;
        has_flow |= !one.is_level && (one.has_value || one.is_stale);
        lacks_a_member |= !one.has_value && one.is_stale;
        if (one.has_value)
            combine(&all, operation, one.now);
        if (one.has_value && !one.is_inherited)
            combine(&own, operation, one.now);
    }
    all.is_level &= !has_flow;
    all.is_inherited = all.is_level && all.has_value && !own.has_value;
    if (!all.is_level)
        all.now = all.now.is_real ? sdei_real(sdei_value_as_real(own.now)) : own.now;
    all.has_value &= !lacks_a_member; /* the others alone would give a figure that nobody had */
    return all;
}

/* Sets aside what the process inherited at a fork. */
static struct sdei_reading
own_part(const struct sdei_scan *scan, const struct sdei_metric *metric, uint32_t state,
         struct sdei_reading reading)
{
    struct sdei_value inherited =
        scan->is_all_inherited && metric->form == SDEI_FORM_SUM
            ? reading.now
            : sdei_value_from_bits(atomic_load(&metric->inherited), reading.now.is_real);

    reading.is_level = state & SDEI_METRIC_LEVEL;
    reading.is_inherited = reading.is_level && reading.now.bits == inherited.bits &&
                           (scan->is_all_inherited || (state & SDEI_METRIC_INHERITED));
    if (!reading.is_level)
        reading.now = sdei_value_subtract(reading.now, inherited);
    return reading;
}

/* One that was revived with no reading of its last life goes on from an earlier total. */
static struct sdei_reading
read_variable(struct sdei_scan *scan, uint64_t address, const struct sdei_metric *metric,
              uint32_t state)
{
    struct sdei_reading reading = read_copy(metric, state);

    if (scan->improve)
        scan->improve(scan, address, state, &reading);
    if (state & SDEI_METRIC_DOUBTED) {
        reading.is_stale = true;
        reading.origins = state;
    }
    return reading;
}

static struct sdei_reading
read_form(struct sdei_scan *scan, uint64_t address, const struct sdei_metric *metric,
          uint32_t state, unsigned depth)
{
    struct sdei_reading reading = read_copy(metric, state);

    switch (metric->form) {
    case SDEI_FORM_SUM:
        return own_part(scan, metric, state, read_sum(scan, metric));
    case SDEI_FORM_BINS:
        return read_figure(scan, address, SDEI_BINS_COUNT);
    case SDEI_FORM_FIGURE:
        return read_figure(scan, atomic_load(&metric->link), (int64_t)atomic_load(&metric->value));
    case SDEI_FORM_PARENT:
        return read_metric(scan, atomic_load(&metric->link), depth + 1);
    case SDEI_FORM_VARIABLE:
        return own_part(scan, metric, state, read_variable(scan, address, metric, state));
    case SDEI_FORM_COPY:
        return own_part(scan, metric, state, reading);
    case SDEI_FORM_GROUP:
        return reading.has_value || !(state & SDEI_METRIC_LIVE)
                   ? own_part(scan, metric, state, reading)
                   : read_group(scan, metric, depth);
    case SDEI_FORM_ALIAS:
        return atomic_load(&metric->link) ? read_metric(scan, atomic_load(&metric->link), depth + 1)
                                          : reading_of(metric, 0);
    case SDEI_FORM_PEAK:
        reading = reading_of(metric, scan->is_all_inherited ? 0 : atomic_load(&metric->value));
        reading.is_level = true;
        reading.is_inherited = !reading.now.bits;
        return reading;
    default: /* a later release's */
        return (struct sdei_reading){.is_stale = true, .is_old = true};
    }
}

/* Groups never form a cycle, but a walk can seem to meet one if their members change meanwhile. */
static struct sdei_reading
read_metric(struct sdei_scan *scan, uint64_t address, unsigned depth)
{
    const struct sdei_metric *metric;

    for (unsigned attempt = 0;
         attempt < ATTEMPTS && depth <= DEEPEST && (metric = sdei_scan_metric(scan, address));
         attempt++) {
        uint32_t state = atomic_load(&metric->state);

        if (state & SDEI_METRIC_SUPERSEDED)
            return (struct sdei_reading){.has_value = false};

        struct sdei_reading reading = read_form(scan, address, metric, state, depth);

        if (has_stayed(scan, address, state))
            return reading;
    }
    return (struct sdei_reading){.is_unsettled = true};
}

/* A group with no members reads as 0, though it adds nothing to a group that it is in. */
struct sdei_reading
sdei_scan_value(struct sdei_scan *scan, uint64_t address)
{
    struct sdei_reading reading = read_metric(scan, address, 0);
    const struct sdei_metric *metric = reading.has_value ? NULL : sdei_scan_metric(scan, address);

    reading.has_value |= metric && metric->form == SDEI_FORM_GROUP && !reading.is_stale;
    return reading;
}

void
sdei_scan_end(struct sdei_scan *scan)
{
    sdei_table_free(&scan->members, sizeof(struct member_reading));
    sdei_free(scan->merged, sizeof *scan->merged);
    scan->merged = NULL;
    scan->merged_of = 0;
}
