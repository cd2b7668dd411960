#include "observe/variables.h"

#include <errno.h>
#include <sde_lib.h>
#include <stdlib.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/process.h"

enum {
    PIECES = READS + 1, /* the variable's line each time, and then its metric's state */
    BATCH = MOST_PIECES / PIECES,
};

struct variable {
    uint64_t metric;
    uint32_t state; /* the metric's, when the value was read */
    bool is_chosen, has_value, is_unsettled;
    bool is_fresh; /* the value is from this sample */
    bool is_old;   /* this sample tried to read it, and could not */
    struct sdei_value value;
};

/* One call of the kernel. */
struct batch {
    size_t count;
    struct wanted {
        struct variable *variable;
        const struct sdei_metric *metric;
        uint32_t state, later_state;
        uint64_t address;
    } items[BATCH];
    struct iovec local[BATCH * PIECES], remote[BATCH * PIECES];
    _Alignas(LINE) unsigned char lines[BATCH][READS][2 * LINE];
};

static bool
is_of_metric(const void *variable, const void *metric)
{
    return ((const struct variable *)variable)->metric == *(const uint64_t *)metric;
}

void
variables_add(struct variables *variables, uint64_t metric, bool is_chosen)
{
    struct variable *variable = new_zeroed(1, sizeof *variable);

    *variable = (struct variable){.metric = metric, .is_chosen = is_chosen};
    list_add(&variables->all, variable);
    hash_table_add(&variables->by_metric, sdei_hash_word(metric), variable);
}

void
variables_improve(const struct variables *variables, uint64_t metric, uint32_t state,
                  struct sdei_reading *reading)
{
    const struct variable *variable =
        sdei_table_find(&variables->by_metric, sdei_hash_word(metric), is_of_metric, &metric);

    if (!variable || !(variable->has_value || variable->is_unsettled))
        return;
    reading->now = variable->value;
    reading->has_value = true;
    reading->is_stale = !variable->is_fresh;
    reading->is_old = variable->is_old;
    reading->is_unsettled = variable->is_unsettled || variable->state != state;
}

static struct sdei_value
decode(const unsigned char *bytes, unsigned type)
{
    union {
        int64_t wide;
        int32_t narrow;
        double real;
        float narrow_real;
    } number;

    memcpy(&number, bytes, sizeof number);
    return type == SDEI_INT32    ? sdei_integer(number.narrow)
           : type == SDEI_DOUBLE ? sdei_real(number.real)
           : type == SDEI_FLOAT  ? sdei_real(number.narrow_real)
                                 : sdei_integer(number.wide);
}

static struct sdei_value
middle_of(struct sdei_value first, struct sdei_value second, struct sdei_value third)
{
    if (sdei_value_is_less(first, second) == sdei_value_is_less(second, third))
        return second;
    return sdei_value_is_less(second, first) == sdei_value_is_less(first, third) ? first : third;
}

/* The variable may have been unregistered, and freed, while we read it. */
static void
take_value(const struct wanted *wanted, unsigned char lines[READS][2 * LINE])
{
    unsigned type = atomic_load(&wanted->metric->type), offset = wanted->address % LINE;
    struct sdei_value level =
        middle_of(decode(lines[0] + offset, type), decode(lines[1] + offset, type),
                  decode(lines[2] + offset, type));
    struct sdei_value value = sdei_value_subtract(
        level, sdei_value_from_bits(atomic_load(&wanted->metric->origin), level.is_real));

    wanted->variable->is_unsettled = wanted->later_state != wanted->state;
    wanted->variable->is_fresh = true;
    wanted->variable->is_old = false;
    wanted->variable->has_value = !wanted->variable->is_unsettled;
    wanted->variable->state = wanted->state;
    wanted->variable->value = type == SDEI_INT32 ? sdei_integer((int32_t)value.integer) : value;
}

/* Returns true if the process has another id here, as it does if it is in a container. */
static bool
find_process(struct arena *arena)
{
    pid_t holder = arena->knows_process || !arena->inode ? 0 : process_holding_lock(arena->inode);

    arena->knows_process = true;
    if (!holder || holder == arena->memory.process)
        return false;
    arena->memory.process = holder;
    arena->memory.thread = 0;
    return true;
}

static ssize_t
read_from(struct variables *variables, struct arena *arena, const struct batch *batch, size_t first)
{
    ssize_t length = memory_read(&arena->memory, batch->local + first * PIECES,
                                 batch->remote + first * PIECES, (batch->count - first) * PIECES);
    int cause = errno;

    if (length < 0 && find_process(arena))
        return read_from(variables, arena, batch, first);
    if (length < 0 && (cause == EPERM || cause == ENOSYS))
        variables->refusal = cause;
    errno = cause;
    return length;
}

static ssize_t
bytes_for(const struct batch *batch, size_t item)
{
    const struct iovec *pieces = &batch->remote[item * PIECES];

    return (ssize_t)(READS * pieces[0].iov_len + pieces[READS].iov_len);
}

/* A read stops at an address that is not mapped, so we go on from the variable after it. */
static void
read_batch(struct variables *variables, struct arena *arena, struct batch *batch)
{
    for (size_t next = 0; next < batch->count; next++) {
        ssize_t length = read_from(variables, arena, batch, next);
        bool has_gone = length < 0 && errno == ESRCH;

        for (size_t i = next; has_gone && i < batch->count; i++)
            batch->items[i].variable->is_old = false;
        if (length < 0)
            break;
        for (; next < batch->count && (length -= bytes_for(batch, next)) >= 0; next++)
            take_value(&batch->items[next], batch->lines[next]);
    }
    batch->count = 0;
}

/* Nothing changes in a core file, which may not have the metric either. */
static void
add_to_batch(struct batch *batch, struct wanted wanted, bool is_in_core)
{
    unsigned type = atomic_load(&wanted.metric->type);
    size_t size = type == SDEI_INT32 || type == SDEI_FLOAT ? 4 : 8;
    size_t length = wanted.address % LINE + size > LINE ? 2 * LINE : LINE;
    size_t state_size = is_in_core ? 0 : sizeof wanted.state, first = batch->count * PIECES;

    for (size_t i = 0; i < READS; i++) {
        batch->local[first + i] = (struct iovec){batch->lines[batch->count][i], length};
        batch->remote[first + i] = memory_piece(wanted.address - wanted.address % LINE, length);
    }
    batch->local[first + READS] =
        (struct iovec){&batch->items[batch->count].later_state, state_size};
    batch->remote[first + READS] =
        memory_piece(wanted.variable->metric + offsetof(struct sdei_metric, state), state_size);
    wanted.variable->is_old = true;
    batch->items[batch->count++] = wanted;
}

void
variables_sample(struct variables *variables, struct sdei_scan *scan, bool is_alive)
{
    static struct batch batch;
    const uint32_t relevant = SDEI_METRIC_LIVE | SDEI_METRIC_FINAL | SDEI_METRIC_CHANGING;
    struct arena *arena = scan->user;

    FOR_EACH(struct variable, variable, &variables->all) {
        arena_scan_turn_to_next(scan);

        const struct sdei_metric *metric = variable->is_chosen || variables->reads_all
                                               ? sdei_scan_metric(scan, variable->metric)
                                               : NULL;
        uint32_t state = metric ? atomic_load(&metric->state) : 0;

        variable->has_value &= variable->state == state;
        variable->is_unsettled = variable->is_fresh = false;
        if (metric && (is_alive || arena->memory.core) && (state & relevant) == SDEI_METRIC_LIVE)
            add_to_batch(
                &batch, (struct wanted){variable, metric, state, state, atomic_load(&metric->link)},
                arena->memory.core);
        if (batch.count == BATCH)
            read_batch(variables, arena, &batch);
    }
    read_batch(variables, arena, &batch);
}

void
variables_explain_refusal(int refusal)
{
    warning(
        "warning: variables cannot be read from outside their process (%s), so they have values "
        "only once it ends normally. It may have changed its user or called PR_SET_DUMPABLE; or "
        "see /proc/sys/kernel/yama/ptrace_scope.",
        strerror(refusal));
}

void
variables_free(struct variables *variables)
{
    sdei_table_forget(&variables->by_metric);
    list_clear(&variables->all, free);
}
