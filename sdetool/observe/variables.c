/* The kernel's copy is not atomic, and may tear a value that is being changed. It hardly ever tears
 * a whole cache line, so we read those. Each is read three times, and the middle value is taken. */
#include "observe/variables.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sde_lib.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/process.h"

enum {
    LINE = 64,
    READS = 3,
    BATCH = (IOV_MAX - 1) / READS,
};

struct variable {
    uint64_t metric;
    uint32_t state; /* the metric's, when the value was read */
    bool is_chosen, has_value, is_unsettled;
    struct sdei_value value;
};

/* One call of the kernel. It begins with the nonce, so that we never take the memory of another
 * program, or of another process with the same id, for that of ours. */
struct batch {
    size_t count;
    struct wanted {
        struct variable *variable;
        const struct sdei_metric *metric;
        uint32_t state;
        uint64_t address;
    } items[BATCH];
    struct iovec local[1 + BATCH * READS], remote[1 + BATCH * READS];
    uint64_t nonce;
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

    wanted->variable->is_unsettled = atomic_load(&wanted->metric->state) != wanted->state;
    wanted->variable->has_value = !wanted->variable->is_unsettled;
    wanted->variable->state = wanted->state;
    wanted->variable->value = type == SDEI_INT32 ? sdei_integer((int32_t)value.integer) : value;
}

static ssize_t
read_through(pid_t thread, const struct batch *batch, size_t first)
{
    unsigned long pieces = 1 + (batch->count - first) * READS;

    return process_vm_readv(thread, batch->local + first * READS, pieces,
                            batch->remote + first * READS, pieces, 0);
}

/* Once the main thread has left, the kernel finds no memory under the process's own id. */
static ssize_t
read_through_any_thread(struct variables *variables, pid_t process, const struct batch *batch,
                        size_t first)
{
    ssize_t length = read_through(variables->thread ? variables->thread : process, batch, first);

    if (length >= 0 || errno != ESRCH)
        return length;

    char *path = new_text("/proc/%d/task", (int)process);
    DIR *threads = opendir(path);
    int cause = ESRCH;

    for (const struct dirent *entry;
         length < 0 && cause == ESRCH && threads && (entry = readdir(threads));) {
        variables->thread = (pid_t)strtol(entry->d_name, NULL, 10);
        length = read_through(variables->thread, batch, first);
        cause = errno;
    }
    if (threads)
        closedir(threads);
    free(path);
    errno = cause;
    return length;
}

/* Returns the number of bytes after the nonce, or -1 if it did not reach our process. */
static ssize_t
read_process(struct variables *variables, const struct sdei_header *header, struct batch *batch,
             size_t first)
{
    pid_t process = variables->process ? variables->process : (pid_t)header->pid;
    ssize_t length = read_through_any_thread(variables, process, batch, first);

    variables->refusal =
        length < 0 && (errno == EPERM || errno == ENOSYS) ? errno : variables->refusal;
    return length >= (ssize_t)sizeof batch->nonce && batch->nonce == header->nonce
               ? length - (ssize_t)sizeof batch->nonce
               : -1;
}

/* Returns true if the process has another id here, as it does if it is in a container. */
static bool
find_process(struct variables *variables, const struct arena_file *file)
{
    if (variables->process)
        return false;

    pid_t holder = process_holding_lock(file->inode);

    variables->process = holder ? holder : (pid_t)file->header->pid;
    if (variables->process == (pid_t)file->header->pid)
        return false;
    variables->thread = variables->refusal = 0;
    return true;
}

/* The kernel stops at an address that is not mapped, so we go on from the variable after it. */
static void
read_batch(struct variables *variables, const struct arena_file *file, struct batch *batch)
{
    const struct sdei_header *header = file->header;

    for (size_t next = 0; next < batch->count; next++) {
        batch->local[next * READS] = (struct iovec){&batch->nonce, sizeof batch->nonce};
        batch->remote[next * READS] =
            (struct iovec){(void *)(uintptr_t)header->nonce_address, sizeof batch->nonce};

        ssize_t length = read_process(variables, header, batch, next);

        if (length < 0 && find_process(variables, file))
            length = read_process(variables, header, batch, next);
        if (length < 0)
            break;
        for (; next < batch->count &&
               (length -= READS * (ssize_t)batch->remote[1 + next * READS].iov_len) >= 0;
             next++)
            take_value(&batch->items[next], batch->lines[next]);
    }
    batch->count = 0;
}

static void
add_to_batch(struct batch *batch, struct wanted wanted)
{
    unsigned type = atomic_load(&wanted.metric->type);
    size_t size = type == SDEI_INT32 || type == SDEI_FLOAT ? 4 : 8;
    size_t length = wanted.address % LINE + size > LINE ? 2 * LINE : LINE;

    for (size_t i = 0; i < READS; i++) {
        batch->local[1 + batch->count * READS + i] =
            (struct iovec){batch->lines[batch->count][i], length};
        batch->remote[1 + batch->count * READS + i] =
            (struct iovec){(void *)(uintptr_t)(wanted.address - wanted.address % LINE), length};
    }
    batch->items[batch->count++] = wanted;
}

void
variables_sample(struct variables *variables, struct sdei_scan *scan, const struct arena_file *file,
                 bool is_alive)
{
    static struct batch batch;
    const uint32_t relevant = SDEI_METRIC_LIVE | SDEI_METRIC_FINAL | SDEI_METRIC_CHANGING;

    FOR_EACH(struct variable, variable, &variables->all) {
        const struct sdei_metric *metric = variable->is_chosen || variables->reads_all
                                               ? sdei_scan_metric(scan, variable->metric)
                                               : NULL;
        uint32_t state = metric ? atomic_load(&metric->state) : 0;

        variable->has_value &= variable->state == state;
        variable->is_unsettled = false;
        if (metric && is_alive && (state & relevant) == SDEI_METRIC_LIVE)
            add_to_batch(&batch,
                         (struct wanted){variable, metric, state, atomic_load(&metric->link)});
        if (batch.count == BATCH)
            read_batch(variables, file, &batch);
    }
    read_batch(variables, file, &batch);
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
