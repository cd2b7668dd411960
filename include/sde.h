/* libsde's typed API: discover, read and watch events with no PAPI. Producers register events
 * with sde_lib.h, and find histograms, regions, families, units and the inline increment here.
 *
 * Rules for every function:
 *  - Any thread may call. A signal handler may call only those marked signal-safe.
 *  - An int result is SDE_OK or a negative SDE_E code. A failure changes nothing.
 *  - An event's name is "Library::event", with or without "sde:::" in front. The suffix ":INT",
 *    ":MILLI", ":MICRO" or ":NANO" reads a numeric event scaled and rounded to an integer.
 *    ":THREAD" reads, or watches, only the increments of the thread that opens the reader or watch.
 *    It suits created counters and groups of them. ":PROCESS" is the plain event.
 *  - Arguments are copied. Events, and the strings that describe them, are never freed.
 *  - Handlers and callbacks run with no lock of libsde's held. They must return normally.
 */
#ifndef SDE_H
#define SDE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sde_lib.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Versions. A later release has a higher number, and all that an earlier one had. ---- */

#define SDE_VERSION_MAJOR 1
#define SDE_VERSION_MINOR 1
#define SDE_VERSION_PATCH 0
#define SDE_VERSION_NUMBER(major, minor, patch) ((major)*1000000 + (minor)*1000 + (patch))
#define SDE_VERSION SDE_VERSION_NUMBER(SDE_VERSION_MAJOR, SDE_VERSION_MINOR, SDE_VERSION_PATCH)

/* The SDE_VERSION of the libsde that is running. Signal-safe. */
int sde_version(void);

/* ---- Errors ---- */

/* What a result code means. Signal-safe. */
const char *sde_strerror(int code);

/* Why this thread's last sde_reader_open() or sde_watch_open() failed, with the nearest name if
 * one was unknown. The text lasts until the thread's next such failure, or its exit. */
const char *sde_last_error(void);

/* ---- Discovery. Signal-safe, but for a glob and where noted. ---- */

struct sde_event;

enum sde_kind {
    SDE_KIND_COUNTER,
    SDE_KIND_VARIABLE,
    SDE_KIND_CALLBACK,
    SDE_KIND_GROUP,
    SDE_KIND_RECORDER,
    SDE_KIND_SET,
    SDE_KIND_HISTOGRAM,
    SDE_KIND_MODIFIER, /* a figure about its parent, such as "name:CNT" */
    SDE_KIND_REGION,
    SDE_KIND_FAMILY
};

enum sde_type {
    SDE_TYPE_NONE, /* not a number, or not registered yet */
    SDE_TYPE_INTEGER,
    SDE_TYPE_REAL
};

/* The next registered event whose name matches `glob`, as in a shell; NULL after the last.
 * Start with a `previous` of NULL. A NULL glob matches all. */
const struct sde_event *sde_event_next(const struct sde_event *previous, const char *glob);

/* The event of this name, even if it has been removed; NULL if it was never registered. A view's
 * suffix, such as ":MILLI", is not understood here. Not signal-safe. */
const struct sde_event *sde_event_find(const char *name);

/* Whether it is registered now. NULL is not. */
bool sde_event_is_live(const struct sde_event *event);

/* The description and unit are "" if none was set. The mode holds PAPI_SDE_RW and
 * PAPI_SDE_INSTANT. Only a modifier has a parent. */
const char *sde_event_name(const struct sde_event *event);
const char *sde_event_description(const struct sde_event *event);
const char *sde_event_unit(const struct sde_event *event);
enum sde_kind sde_event_kind(const struct sde_event *event);
enum sde_type sde_event_type(const struct sde_event *event);
int sde_event_mode(const struct sde_event *event);
const struct sde_event *sde_event_parent(const struct sde_event *event);

/* The label that was set `index`-th, with the value that it names; NULL after the last.
 * Of two labels for one value, the later stands. */
const char *sde_event_label(const struct sde_event *event, size_t index, int64_t *value);

/* A counting set's number of elements, its number of distinct ones, and its `capacity` highest
 * counts in falling order, padded with 0. Not signal-safe. Any other kind is SDE_EINVAL. */
int sde_event_set_counts(const struct sde_event *event, uint64_t *total, uint64_t *distinct,
                         uint64_t *highest, size_t capacity);

/* Stores up to `capacity` of the members of a group or family, in the order in which they first
 * joined, and their whole number in `count`. Not signal-safe. Any other kind is SDE_EINVAL. */
int sde_event_members(const struct sde_event *event, const struct sde_event **members,
                      size_t capacity, size_t *count);

/* How many of a histogram's values lie from `lowest` to `highest`, both included. */
struct sde_bucket {
    int64_t lowest, highest;
    uint64_t count;
};

/* Stores up to `capacity` of a histogram's buckets that are not empty, in rising order, and their
 * whole number in `count`. Any other kind is SDE_EINVAL. */
int sde_event_buckets(const struct sde_event *event, struct sde_bucket *buckets, size_t capacity,
                      size_t *count);

enum sde_notice {
    SDE_NOTICE_ADDED,        /* it was registered or revived */
    SDE_NOTICE_REMOVING,     /* it is about to be unregistered; its producer may hold any lock */
    SDE_NOTICE_SHUTTING_DOWN /* its library is about to shut down */
};

typedef void sde_listener(const struct sde_event *event, enum sde_notice notice, void *user);

/* For tools: from now on, `listener` runs on the producer's thread as each event comes and goes.
 * Not signal-safe. */
int sde_listen(sde_listener *listener, void *user);

/* Undoes one sde_listen() with these arguments, or is SDE_EINVAL. When it returns, that listener is
 * not running on another thread and will not run again. It may remove itself. Not signal-safe. */
int sde_unlisten(sde_listener *listener, void *user);

/* ---- Readers ---- */

struct sde_reader;

/* Both fields are filled in, whichever the type: `integer` is rounded, and `real` converted. */
struct sde_value {
    enum sde_type type;
    int64_t integer;
    double real;
};

/* Flags of readers and watches. */
#define SDE_WAIT 0x1u /* accept names that are not registered yet */
#define SDE_FROM_BEGINNING                                                                         \
    0x2u                      /* readers: DELTA events count from their creation, not from now     \
                               */
#define SDE_NO_CALLBACKS 0x4u /* readers: take a callback's last value instead of calling it */
#define SDE_PER_THREAD 0x8u   /* watches: count each thread on its own */
/* Readers: a SUM group keeps what its removed DELTA members counted. A callback is not called at
 * its removal, so it then has no value, and nor has a group that would keep it. */
#define SDE_KEEP_REMOVED 0x10u

/* Opens a reader with a zero of its own, which the caller closes. An unknown name is SDE_ENOEVNT,
 * and a recorder, set or histogram SDE_EINVAL: name one of its modifiers. */
int sde_reader_open(struct sde_reader **reader, const char *const *names, size_t count,
                    unsigned flags);

/* NULL is a no-op. */
void sde_reader_close(struct sde_reader *reader);

/* Fills in one value for each name. Any number of threads may read at once, but reset and take
 * are for one at a time. All three are signal-safe, if the events' callbacks are and none is a
 * recorder's quantile. */
int sde_reader_read(struct sde_reader *reader, struct sde_value *values);
int sde_reader_reset(struct sde_reader *reader);

/* Reads and resets, losing nothing that other threads count meanwhile. */
int sde_reader_take(struct sde_reader *reader, struct sde_value *values);

/* ---- Measurements: the changes of all the events that match a glob ---- */

struct sde_measurement;

/* Follows every counter, variable, callback and group that matches, and the :CNT and :SUM
 * modifiers, even those that come and go later. A NULL glob matches all. The caller closes it. */
int sde_measurement_open(struct sde_measurement **measurement, const char *glob);

struct sde_change {
    const struct sde_event *event;
    struct sde_value value; /* SDE_TYPE_NONE if it cannot be known: see SDE_KEEP_REMOVED */
};

/* Finds each of them that has been registered at any time since the opening, with its value now
 * less its value then. It stores up to `capacity` of these, and their whole number in `count`. It
 * is SDE_ENOMEM if some event could not be followed. */
int sde_measurement_read(struct sde_measurement *measurement, struct sde_change *changes,
                         size_t capacity, size_t *count);

/* NULL is a no-op. */
void sde_measurement_close(struct sde_measurement *measurement);

/* ---- Watches ---- */

struct sde_watch;

#define SDE_WATCH_MAX_EVENTS 64

struct sde_threshold {
    const char *name;
    int64_t every;
};

/* Bit i of `vector` stands for the watch's event i, which crossed `crossings` thresholds.
 * For a created counter the handler runs inside the increment that crossed, whose return address
 * is `address`. Other events are polled: it then runs on a background thread, with NULL. */
typedef void sde_watch_handler(struct sde_watch *watch, uint64_t vector, uint64_t crossings,
                               void *address, void *user);

/* Sets thresholds on integer events, counted from now; the caller closes the watch. They apply to
 * the exact process-wide total, which costs each increment an atomic operation, unless
 * SDE_PER_THREAD is given. The handler may run before this returns. */
int sde_watch_open(struct sde_watch **watch, const struct sde_threshold *thresholds, size_t count,
                   unsigned flags, sde_watch_handler *handler, void *user);

/* When this returns, the handler is not running on another thread and will not run again.
 * Handlers may close their own watch, even several at once: the first does the waiting.
 * NULL is a no-op. */
void sde_watch_close(struct sde_watch *watch);

/* Stores up to `capacity` of the indices in a vector, and returns their number. Signal-safe. */
size_t sde_watch_indices(const struct sde_watch *watch, uint64_t vector, size_t *indices,
                         size_t capacity);

/* The name of the event at an index, or NULL. Signal-safe. */
const char *sde_watch_name(const struct sde_watch *watch, size_t index);

/* ---- For PAPI's overflow handlers ---- */

/* Runs the calls that other threads' increments have left owed to this thread, and returns how
 * many. After PAPI_thread_init, call it before PAPI_stop. */
int64_t sde_overflow_drain(void);

/* Inside a handler: the return address of the increment that it runs in, or NULL if it runs in
 * none. Signal-safe. */
void *sde_overflow_address(void);

/* ---- For producers. The rules of sde_lib.h apply. ---- */

int sde_set_unit(papi_handle_t library, const char *name, const char *unit);

/* Names one value of an event, such as 2 for "solve", for tools to show. */
int sde_set_label(papi_handle_t library, const char *name, int64_t value, const char *label);

enum sde_aggregation {
    SDE_AGGREGATE_SUM,
    SDE_AGGREGATE_MIN,
    SDE_AGGREGATE_MAX,
    SDE_AGGREGATE_MEAN
};

/* Tells tools how to combine the values that a counter, variable, callback or group has in several
 * processes. By default they are summed, unless it is INSTANT and has labels. */
int sde_set_aggregation(papi_handle_t library, const char *name, enum sde_aggregation aggregation);

struct sde_histogram;

/* Creates a histogram of fixed size, with the events "name:CNT", ":SUM", ":MIN", ":MAX", ":MEAN",
 * ":P50", ":P90", ":P99" and ":P999". Percentiles are within 1%. `histogram` may be NULL. */
int sde_histogram_create(papi_handle_t library, const char *name, struct sde_histogram **histogram);

/* A negative value is SDE_EINVAL. Lock-free and signal-safe. */
int sde_histogram_record(struct sde_histogram *histogram, int64_t value);

struct sde_region;

/* Creates a region: a stretch of code that is timed. "name:CNT" counts its completed entries, and
 * "name:TIME" their nanoseconds, summed over threads. Both are DELTA, and behave as created
 * counters do. "name:MAX" is the longest entry. `region` may be NULL. */
int sde_region_create(papi_handle_t library, const char *name, struct sde_region **region);

/* An entry begins and ends on one thread. Entries may nest and recurse, and recursion does not
 * count time twice. An end also drops the entries that were left open inside it, as by longjmp.
 * Those, an end without its begin, and nesting deeper than 256 are counted in
 * "libsde::region_errors". Lock-free and signal-safe. */
void sde_region_begin(struct sde_region *region);
void sde_region_end(struct sde_region *region);

struct sde_family;

/* Creates a family of counters, one for each value of `key`: "bytes" by "peer", say. The event
 * "name" is their sum, and removing it removes them. `family` may be NULL. */
int sde_family_create(papi_handle_t library, const char *name, const char *key,
                      struct sde_family **family);

/* The DELTA counter "name{value}", which is made on first use. In its name, control characters and
 * the bytes { } , = % are written %XX. Values past the limit share "name{...}", as do NULL and
 * those too long for a name. So does a value for which memory is out. The result is NULL, which is
 * safe to add to, if the family is stale or even that member cannot be made. Finding a member that
 * exists takes no lock, and is signal-safe. */
void *sde_family_counter(struct sde_family *family, const char *value);

/* How many members there may be, apart from the shared one. The default is 1024. Lowering it
 * removes none. */
int sde_family_set_limit(struct sde_family *family, size_t members);

/* papi_sde_inc_counter(), without the call. Just as exact, armable and signal-safe. */
static inline void sde_counter_add(void *counter, int64_t amount);

/* ---- Private: layout version 1 of the inline increment. A library that no longer offers it
 * keeps these symbols with an empty table, and every increment then makes the call. ---- */

struct sde_inline_v1_cell {
    void *reserved[3];
    uint64_t value, limit, origin, nested, is_adding;
};

extern __thread void *const *sde_inline_v1_table __attribute__((tls_model("initial-exec")));
void sde_inline_v1_reached_limit(void *counter, int64_t amount, struct sde_inline_v1_cell *cell);

#pragma GCC visibility pop

static inline __attribute__((always_inline)) void
sde_counter_add(void *counter, int64_t amount)
{
#ifdef __LP64__
    /* The table's first word is its size, and a counter's first field its place in the table. */
    void *const *table = sde_inline_v1_table;
    uintptr_t slot = counter ? __atomic_load_n((const uint32_t *)counter, __ATOMIC_RELAXED) : 0;
    void *found = __builtin_expect(slot < (uintptr_t)table[0], 1) ? table[1 + slot] : NULL;
    struct sde_inline_v1_cell *cell = (struct sde_inline_v1_cell *)found;

#ifdef __x86_64__
    if (__builtin_expect(cell != NULL, 1)) {
        uint64_t total;

        __asm__ volatile("addq %1, %0" : "+m"(cell->value) : "er"(amount) : "cc");
        total = cell->value;
#else
    /* A signal handler that interrupts the add finds the flag set, and the call adds to `nested`.
     * The accesses are volatile so that they stay in order. */
    volatile struct sde_inline_v1_cell *own = cell;

    if (__builtin_expect(own != NULL && !own->is_adding, 1)) {
        uint64_t total;

        own->is_adding = 1;
        __atomic_store_n(&own->value, own->value + (uint64_t)amount, __ATOMIC_RELAXED);
        own->is_adding = 0;
        total = own->value + own->nested;
#endif
        if (__builtin_expect(total < __atomic_load_n(&cell->limit, __ATOMIC_RELAXED), 1))
            return;
        sde_inline_v1_reached_limit(counter, amount, cell);
    } else
#endif
    {
        papi_sde_inc_counter(counter, amount);
    }
    __asm__ volatile(""); /* no tail call, so that the return address is the increment's */
}

#ifdef __cplusplus
}
#endif

#endif
