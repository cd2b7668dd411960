/* SPDX-License-Identifier: BSD-3-Clause. Copyright (c) 2026, the libsde contributors.
 *
 * libsde's producer API, with no libsde needed to build, link or run. Copy this file into your
 * project, and include it in place of sde_lib.h and sde.h, which document each function.
 * It needs C99 or C++11, and GCC or Clang.
 *
 *  - Calls go to the libsde that is in the process. What that one lacks does nothing.
 *  - With none, every call succeeds and does nothing. papi_sde_init() then returns a stand-in
 *    that is not NULL, and every other handle is NULL.
 *  - With -DSDE_DISABLE, and on systems other than Linux, calls are compiled away. As with
 *    assert(), their arguments are then not evaluated, apart from the address of a new handle.
 *  - Include sde.h first in a file that also reads events.
 *
 * Names that start with sde_optional_ or SDE_OPTIONAL_ are private.
 */
#ifndef SDE_OPTIONAL_H
#define SDE_OPTIONAL_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
#define SDE_OPTIONAL_NULL nullptr
#define SDE_OPTIONAL_CAST(type, value) reinterpret_cast<type>(value)
extern "C" {
#else
#define SDE_OPTIONAL_NULL NULL
#define SDE_OPTIONAL_CAST(type, value) ((type)(value))
#endif

/* ---- Constants and types of sde_lib.h. Taking its guard lets either file come first. ---- */

#ifndef PAPI_SDE_LIB_H
#define PAPI_SDE_LIB_H

#define PAPI_SDE_VERSION_NUMBER(major, minor) (((major) << 16) | (minor))
#define PAPI_SDE_VERSION PAPI_SDE_VERSION_NUMBER(1, 0)

#define PAPI_SDE_RO 0x00
#define PAPI_SDE_RW 0x01
#define PAPI_SDE_DELTA 0x00
#define PAPI_SDE_INSTANT 0x10

#define PAPI_SDE_long_long 0x0
#define PAPI_SDE_int 0x1
#define PAPI_SDE_double 0x2
#define PAPI_SDE_float 0x3

#define PAPI_SDE_SUM 0x0
#define PAPI_SDE_MAX 0x1
#define PAPI_SDE_MIN 0x2

#define SDE_OK 0
#define SDE_EINVAL (-1)
#define SDE_ENOMEM (-2)
#define SDE_ECMP (-4)
#define SDE_ENOEVNT (-7)
#define SDE_EMISC (-14)

#define papi_sde_register_fp_counter papi_sde_register_counter_cb
#define papi_sde_destroy_counter papi_sde_unregister_counter
#define papi_sde_destroy_counting_set papi_sde_unregister_counter
#define register_fp_counter register_counter_cb
#define destroy_counter unregister_counter
#define destroy_counting_set unregister_counter

#define GET_DOUBLE_SDE(value) (*(double *)&(value))
#define GET_FLOAT_SDE(value) (*(float *)&(value))
#define GET_SDE_RECORDER_ADDRESS(value, type) ((type *)(value))

typedef void *papi_handle_t;
typedef long long int (*papi_sde_fptr_t)(void *);
typedef int (*papi_sde_cmpr_fptr_t)(void *);

typedef struct cset_list_object_s cset_list_object_t;
struct cset_list_object_s {
    uint32_t count;
    uint32_t type_id;
    size_t type_size;
    void *ptr;
    cset_list_object_t *next;
};

typedef struct papi_sde_fptr_struct_s {
    papi_handle_t (*init)(const char *);
    int (*shutdown)(papi_handle_t);
    int (*register_counter)(papi_handle_t, const char *, int, int, void *);
    int (*register_counter_cb)(papi_handle_t, const char *, int, int, papi_sde_fptr_t, void *);
    int (*unregister_counter)(papi_handle_t, const char *);
    int (*describe_counter)(papi_handle_t, const char *, const char *);
    int (*add_counter_to_group)(papi_handle_t, const char *, const char *, uint32_t);
    int (*create_counter)(papi_handle_t, const char *, int, void **);
    int (*inc_counter)(void *, long long int);
    int (*create_recorder)(papi_handle_t, const char *, size_t, int (*)(const void *, const void *),
                           void **);
    int (*create_counting_set)(papi_handle_t, const char *, void **);
    int (*counting_set_insert)(void *, size_t, size_t, const void *, uint32_t);
    int (*counting_set_remove)(void *, size_t, const void *, uint32_t);
    int (*record)(void *, size_t, const void *);
    int (*reset_recorder)(void *);
    int (*reset_counter)(void *);
    void *(*get_counter_handle)(papi_handle_t, const char *);
} papi_sde_fptr_struct_t;

#define POPULATE_SDE_FPTR_STRUCT(table)                                                            \
    do {                                                                                           \
        (table).init = papi_sde_init;                                                              \
        (table).shutdown = papi_sde_shutdown;                                                      \
        (table).register_counter = papi_sde_register_counter;                                      \
        (table).register_counter_cb = papi_sde_register_counter_cb;                                \
        (table).unregister_counter = papi_sde_unregister_counter;                                  \
        (table).describe_counter = papi_sde_describe_counter;                                      \
        (table).add_counter_to_group = papi_sde_add_counter_to_group;                              \
        (table).create_counter = papi_sde_create_counter;                                          \
        (table).inc_counter = papi_sde_inc_counter;                                                \
        (table).create_recorder = papi_sde_create_recorder;                                        \
        (table).create_counting_set = papi_sde_create_counting_set;                                \
        (table).counting_set_insert = papi_sde_counting_set_insert;                                \
        (table).counting_set_remove = papi_sde_counting_set_remove;                                \
        (table).record = papi_sde_record;                                                          \
        (table).reset_recorder = papi_sde_reset_recorder;                                          \
        (table).reset_counter = papi_sde_reset_counter;                                            \
        (table).get_counter_handle = papi_sde_get_counter_handle;                                  \
    } while (0)

#define SDEDBG(...)                                                                                \
    {                                                                                              \
        (void)(_sde_debug && fprintf(stderr, __VA_ARGS__));                                        \
    }

/* A library that defines this exports it, for listing tools. */
__attribute__((visibility("default"))) papi_handle_t
papi_sde_hook_list_events(papi_sde_fptr_struct_t *table);

#endif

/* ---- Constants and types of sde.h, for producers ---- */

#ifndef SDE_H
#define SDE_H

#define SDE_VERSION_MAJOR 1
#define SDE_VERSION_MINOR 1
#define SDE_VERSION_PATCH 0
#define SDE_VERSION_NUMBER(major, minor, patch) ((major)*1000000 + (minor)*1000 + (patch))
#define SDE_VERSION SDE_VERSION_NUMBER(SDE_VERSION_MAJOR, SDE_VERSION_MINOR, SDE_VERSION_PATCH)

enum sde_aggregation {
    SDE_AGGREGATE_SUM,
    SDE_AGGREGATE_MIN,
    SDE_AGGREGATE_MAX,
    SDE_AGGREGATE_MEAN
};

struct sde_histogram;
struct sde_region;
struct sde_family;

/* Readers need libsde linked. They are declared so that sde.hpp can come after this file. */
enum sde_type {
    SDE_TYPE_NONE,
    SDE_TYPE_INTEGER,
    SDE_TYPE_REAL
};

struct sde_value {
    enum sde_type type;
    int64_t integer;
    double real;
};

struct sde_reader;

#pragma GCC visibility push(default)
int sde_reader_open(struct sde_reader **reader, const char *const *names, size_t count,
                    unsigned flags);
void sde_reader_close(struct sde_reader *reader);
int sde_reader_read(struct sde_reader *reader, struct sde_value *values);
int sde_reader_reset(struct sde_reader *reader);
int sde_reader_take(struct sde_reader *reader, struct sde_value *values);
#pragma GCC visibility pop

/* A later sde.h is skipped, so a file that goes on to use more of it is told what to do. */
#define SDE_OPTIONAL_TOO_LATE _Pragma("GCC error \"include sde.h before sde_optional.h\"")
#define SDE_WAIT SDE_OPTIONAL_TOO_LATE 0
#define SDE_FROM_BEGINNING SDE_OPTIONAL_TOO_LATE 0
#define SDE_NO_CALLBACKS SDE_OPTIONAL_TOO_LATE 0
#define SDE_KEEP_REMOVED SDE_OPTIONAL_TOO_LATE 0
#define sde_strerror SDE_OPTIONAL_TOO_LATE sde_strerror
#define sde_last_error SDE_OPTIONAL_TOO_LATE sde_last_error
#define sde_event_next SDE_OPTIONAL_TOO_LATE sde_event_next
#define sde_event_find SDE_OPTIONAL_TOO_LATE sde_event_find
#define sde_listen SDE_OPTIONAL_TOO_LATE sde_listen
#define sde_measurement_open SDE_OPTIONAL_TOO_LATE sde_measurement_open
#define sde_watch_open SDE_OPTIONAL_TOO_LATE sde_watch_open
#define sde_overflow_drain SDE_OPTIONAL_TOO_LATE sde_overflow_drain

#endif

/* ---- What is taken from libsde ---- */

typedef int sde_optional_comparator(const void *, const void *);

/* clang-format off */
#define SDE_OPTIONAL_FUNCTIONS(X)                                                                  \
    X(papi_sde_, init, papi_handle_t, (const char *))                                              \
    X(papi_sde_, shutdown, int, (papi_handle_t))                                                   \
    X(papi_sde_, disable, int, (papi_handle_t))                                                    \
    X(papi_sde_, enable, int, (papi_handle_t))                                                     \
    X(papi_sde_, register_counter, int, (papi_handle_t, const char *, int, int, void *))           \
    X(papi_sde_, register_counter_cb, int,                                                         \
      (papi_handle_t, const char *, int, int, papi_sde_fptr_t, void *))                            \
    X(papi_sde_, unregister_counter, int, (papi_handle_t, const char *))                           \
    X(papi_sde_, describe_counter, int, (papi_handle_t, const char *, const char *))               \
    X(papi_sde_, get_counter_handle, void *, (papi_handle_t, const char *))                        \
    X(papi_sde_, add_counter_to_group, int, (papi_handle_t, const char *, const char *, uint32_t)) \
    X(papi_sde_, create_counter, int, (papi_handle_t, const char *, int, void **))                 \
    X(papi_sde_, inc_counter, int, (void *, long long int))                                        \
    X(papi_sde_, reset_counter, int, (void *))                                                     \
    X(papi_sde_, create_recorder, int,                                                             \
      (papi_handle_t, const char *, size_t, sde_optional_comparator *, void **))                   \
    X(papi_sde_, record, int, (void *, size_t, const void *))                                      \
    X(papi_sde_, reset_recorder, int, (void *))                                                    \
    X(papi_sde_, create_counting_set, int, (papi_handle_t, const char *, void **))                 \
    X(papi_sde_, counting_set_insert, int, (void *, size_t, size_t, const void *, uint32_t))       \
    X(papi_sde_, counting_set_remove, int, (void *, size_t, const void *, uint32_t))               \
    X(sde_, version, int, (void))                                                                  \
    X(sde_, set_unit, int, (papi_handle_t, const char *, const char *))                            \
    X(sde_, set_label, int, (papi_handle_t, const char *, int64_t, const char *))                  \
    X(sde_, set_aggregation, int, (papi_handle_t, const char *, enum sde_aggregation))             \
    X(sde_, histogram_create, int, (papi_handle_t, const char *, struct sde_histogram **))         \
    X(sde_, histogram_record, int, (struct sde_histogram *, int64_t))                              \
    X(sde_, region_create, int, (papi_handle_t, const char *, struct sde_region **))               \
    X(sde_, region_begin, void, (struct sde_region *))                                             \
    X(sde_, region_end, void, (struct sde_region *))                                               \
    X(sde_, family_create, int, (papi_handle_t, const char *, const char *, struct sde_family **)) \
    X(sde_, family_counter, void *, (struct sde_family *, const char *))                           \
    X(sde_, family_set_limit, int, (struct sde_family *, size_t))

/* For these, we must have the very address that libsde itself uses. */
#define SDE_OPTIONAL_ADDRESSES(X)                                                                  \
    X(papi_sde_, compare_long_long, int, (const void *, const void *))                             \
    X(papi_sde_, compare_int, int, (const void *, const void *))                                   \
    X(papi_sde_, compare_double, int, (const void *, const void *))                                \
    X(papi_sde_, compare_float, int, (const void *, const void *))                                 \
    X(_sde_, be_verbose, int, )                                                                    \
    X(_sde_, debug, int, )

#define SDE_OPTIONAL_SYMBOLS(X) SDE_OPTIONAL_FUNCTIONS(X) SDE_OPTIONAL_ADDRESSES(X)

#define SDE_OPTIONAL_TYPE(prefix, name, result, parameters)                                        \
    typedef result sde_optional_type_##name parameters;
#define SDE_OPTIONAL_SLOT(prefix, name, result, parameters) sde_optional_slot_##name,

SDE_OPTIONAL_SYMBOLS(SDE_OPTIONAL_TYPE)

enum {
    SDE_OPTIONAL_SYMBOLS(SDE_OPTIONAL_SLOT)
    SDE_OPTIONAL_SLOTS
};
/* clang-format on */

#define SDE_OPTIONAL_INLINE static inline __attribute__((always_inline, unused))
#define SDE_OPTIONAL_STATIC static inline __attribute__((unused))
#define SDE_OPTIONAL_NUMBER(pointer) SDE_OPTIONAL_CAST(uintptr_t, pointer)

/* The library handle when there is no libsde. It is a fixed number, so that every copy of this
 * file, of any version, knows to keep it from a libsde that is loaded later. */
#define SDE_OPTIONAL_STAND_IN SDE_OPTIONAL_CAST(papi_handle_t, 1)

#if defined(SDE_DISABLE) || !defined(__linux__)

#define SDE_OPTIONAL_DISABLED
#define SDE_OPTIONAL_SHARED SDE_OPTIONAL_STATIC

/* The functions below remain for those who take their address, and find no libsde. */
SDE_OPTIONAL_INLINE uintptr_t
sde_optional_peek(size_t slot)
{
    (void)slot;
    return 0;
}
#define sde_optional_fetch(slot, has_handle) sde_optional_peek(slot)

#else

/* ---- Finding libsde ---- */

/* One definition serves all the files of a program or shared library, and is not exported. */
#define SDE_OPTIONAL_SHARED __attribute__((weak, visibility("hidden")))

/* Each slot has an address in libsde, or 0. Threads that race to bind store the same values. The
 * last word is the state. The name holds the number of slots, so that other versions of this file
 * keep apart: slots may be added, but never just reordered or replaced. */
#define SDE_OPTIONAL_TABLE sde_optional_table_37
extern SDE_OPTIONAL_SHARED uintptr_t SDE_OPTIONAL_TABLE[SDE_OPTIONAL_SLOTS + 1];
uintptr_t SDE_OPTIONAL_TABLE[SDE_OPTIONAL_SLOTS + 1];
#define SDE_OPTIONAL_STATE (&SDE_OPTIONAL_TABLE[SDE_OPTIONAL_SLOTS])

/* Bits of the state. */
#define SDE_OPTIONAL_BOUND 0x1u   /* every slot is final */
#define SDE_OPTIONAL_STARTED 0x2u /* a constructor has searched */
#define SDE_OPTIONAL_UNSEEN 0x4u  /* a handle came from a libsde that we cannot find */

/* Weak references find a libsde.a that is linked beside us, whose symbols need not be exported. */
#define SDE_OPTIONAL_LINKED(prefix, name, result, parameters)                                      \
    static sde_optional_type_##name sde_optional_linked_##name                                     \
        __attribute__((weakref(#prefix #name)));
SDE_OPTIONAL_SYMBOLS(SDE_OPTIONAL_LINKED)

/* Dl_info, which <dlfcn.h> has only under _GNU_SOURCE. */
struct sde_optional_place {
    const char *file;
    void *base;
    const char *symbol;
    void *address;
};

/* These are weak so that glibc before 2.34 needs no -ldl: there, every libsde brings libdl along.
 */
static void *sde_optional_dlsym(void *, const char *) __attribute__((weakref("dlsym")));
static char *sde_optional_dlerror(void) __attribute__((weakref("dlerror")));
static int sde_optional_dladdr(uintptr_t, struct sde_optional_place *)
    __attribute__((weakref("dladdr")));

#define SDE_OPTIONAL_COLD static __attribute__((cold, noinline, unused))

/* Searches the global scope. The loader then keeps what was found for as long as it keeps us. */
SDE_OPTIONAL_COLD uintptr_t
sde_optional_find(const char *name)
{
    void *found =
        sde_optional_dlsym ? sde_optional_dlsym(SDE_OPTIONAL_NULL, name) : SDE_OPTIONAL_NULL;

    if (!found && sde_optional_dlerror)
        sde_optional_dlerror(); /* or the program would find our error */
    return SDE_OPTIONAL_NUMBER(found);
}

/* Whether stock comes first and this libsde later, so that their functions must not be mixed. Every
 * libsde has the first symbol, and only this one the second. */
SDE_OPTIONAL_COLD bool
sde_optional_has_two(void)
{
    uintptr_t common = sde_optional_find("sde_ti_shutdown");
    uintptr_t ours = sde_optional_find("sde_inline_v1_reached_limit");
    struct sde_optional_place first, second;

    return common && ours && sde_optional_dladdr(common, &first) &&
           sde_optional_dladdr(ours, &second) && first.base != second.base;
}

SDE_OPTIONAL_STATIC bool
sde_optional_stock_has(size_t slot)
{
    return (slot < sde_optional_slot_version || slot >= sde_optional_slot_compare_long_long) &&
           slot != sde_optional_slot_enable && slot != sde_optional_slot_disable;
}

/* Release pairs with the acquires below: whoever sees an address sees a loaded libsde. */
SDE_OPTIONAL_COLD void
sde_optional_take(size_t slot, const char *name, uintptr_t linked, bool is_private, bool has_two)
{
    uintptr_t address = is_private                                 ? linked
                        : has_two && !sde_optional_stock_has(slot) ? 0
                                                                   : sde_optional_find(name);

    __atomic_store_n(&SDE_OPTIONAL_TABLE[slot], address, __ATOMIC_RELEASE);
}

#define SDE_OPTIONAL_TAKE(prefix, name, result, parameters)                                        \
    sde_optional_take(sde_optional_slot_##name, #prefix #name,                                     \
                      SDE_OPTIONAL_NUMBER(&sde_optional_linked_##name), is_private, has_two);

/* A libsde.a that is linked beside us wins, since we may share handles with files that call it.
 * `has_handle` says that the caller holds a real handle. */
SDE_OPTIONAL_COLD void
sde_optional_bind(bool has_handle)
{
    const int saved_errno = errno;
    uintptr_t linked = SDE_OPTIONAL_NUMBER(&sde_optional_linked_init);
    uintptr_t in_scope = sde_optional_find("papi_sde_init");
    const bool is_private = linked != 0 && linked != in_scope;
    const bool is_found = (linked | in_scope) != 0;

    if (is_found) {
        const bool has_two = !is_private && sde_optional_has_two();

        SDE_OPTIONAL_ADDRESSES(SDE_OPTIONAL_TAKE) /* first, since some functions use them */
        SDE_OPTIONAL_FUNCTIONS(SDE_OPTIONAL_TAKE)
    }
    if (is_found || has_handle)
        __atomic_fetch_or(SDE_OPTIONAL_STATE, is_found ? SDE_OPTIONAL_BOUND : SDE_OPTIONAL_UNSEEN,
                          __ATOMIC_RELEASE);
    errno = saved_errno;
}

/* A slot as it is now. */
SDE_OPTIONAL_INLINE uintptr_t
sde_optional_peek(size_t slot)
{
    return __atomic_load_n(&SDE_OPTIONAL_TABLE[slot], __ATOMIC_ACQUIRE);
}

/* A slot, after binding if that is still to do. A search for a handle's libsde is made only once,
 * or each increment would repeat it. */
SDE_OPTIONAL_COLD uintptr_t
sde_optional_fetch(size_t slot, bool has_handle)
{
    if (!(__atomic_load_n(SDE_OPTIONAL_STATE, __ATOMIC_ACQUIRE) &
          (has_handle ? SDE_OPTIONAL_BOUND | SDE_OPTIONAL_UNSEEN : SDE_OPTIONAL_BOUND)))
        sde_optional_bind(has_handle);
    return sde_optional_peek(slot);
}

/* Binding at load spares a signal handler the loader's lock. */
__attribute__((cold, constructor(101))) static void
sde_optional_start(void)
{
    if (!(__atomic_fetch_or(SDE_OPTIONAL_STATE, SDE_OPTIONAL_STARTED, __ATOMIC_RELAXED) &
          SDE_OPTIONAL_STARTED))
        sde_optional_fetch(sde_optional_slot_init, false);
}

#endif

/* ---- The functions. They refuse the NULL arguments that would crash stock. ---- */

/* The function to give a handle to, or 0. With no libsde, the first test is all that runs. */
SDE_OPTIONAL_INLINE uintptr_t
sde_optional_function_for(const void *handle, size_t slot)
{
    uintptr_t function;

    if (SDE_OPTIONAL_NUMBER(handle) <= SDE_OPTIONAL_NUMBER(SDE_OPTIONAL_STAND_IN))
        return 0;
    function = sde_optional_peek(slot);
    return __builtin_expect(function != 0, 1) ? function : sde_optional_fetch(slot, true);
}

/* These declare `call`, which is NULL if there is nothing to do. */
#define SDE_OPTIONAL_FOR(handle, name)                                                             \
    sde_optional_type_##name *const call = SDE_OPTIONAL_CAST(                                      \
        sde_optional_type_##name *, sde_optional_function_for(handle, sde_optional_slot_##name))
#define SDE_OPTIONAL_FOR_ANY(name)                                                                 \
    sde_optional_type_##name *const call = SDE_OPTIONAL_CAST(                                      \
        sde_optional_type_##name *, sde_optional_fetch(sde_optional_slot_##name, false))

#define SDE_OPTIONAL_COMPARATOR(name, type, is_nan)                                                \
    SDE_OPTIONAL_SHARED int sde_optional_##name(const void *left, const void *right);              \
    SDE_OPTIONAL_SHARED int sde_optional_##name(const void *left, const void *right)               \
    {                                                                                              \
        type first, second;                                                                        \
                                                                                                   \
        __builtin_memcpy(&first, left, sizeof first);                                              \
        __builtin_memcpy(&second, right, sizeof second);                                           \
        if (is_nan(first) || is_nan(second))                                                       \
            return !is_nan(second) - !is_nan(first);                                               \
        return (first > second) - (first < second);                                                \
    }
#define SDE_OPTIONAL_NEVER(value) false

SDE_OPTIONAL_COMPARATOR(compare_long_long, long long, SDE_OPTIONAL_NEVER)
SDE_OPTIONAL_COMPARATOR(compare_int, int, SDE_OPTIONAL_NEVER)
SDE_OPTIONAL_COMPARATOR(compare_double, double, __builtin_isnan)
SDE_OPTIONAL_COMPARATOR(compare_float, float, __builtin_isnan)

/* libsde knows its built-in comparators by address, so ours are exchanged for its own. */
SDE_OPTIONAL_STATIC sde_optional_comparator *
sde_optional_exchange(sde_optional_comparator *compare)
{
    uintptr_t theirs =
        compare == sde_optional_compare_long_long
            ? sde_optional_peek(sde_optional_slot_compare_long_long)
        : compare == sde_optional_compare_int ? sde_optional_peek(sde_optional_slot_compare_int)
        : compare == sde_optional_compare_double
            ? sde_optional_peek(sde_optional_slot_compare_double)
        : compare == sde_optional_compare_float ? sde_optional_peek(sde_optional_slot_compare_float)
                                                : 0;

    return theirs ? SDE_OPTIONAL_CAST(sde_optional_comparator *, theirs) : compare;
}

/* A listing hook passes a comparator straight to the tool's table, so the exchange is made where
 * it is named. A static initializer cannot do that, and there this call is not seen as constant. */
SDE_OPTIONAL_INLINE __attribute__((const)) int
sde_optional_in_code(void)
{
    return 1;
}
#define SDE_OPTIONAL_BUILT_IN(compare)                                                             \
    (*(__builtin_constant_p(sde_optional_in_code()) ? sde_optional_exchange(compare) : compare))

SDE_OPTIONAL_STATIC int *
sde_optional_flag(size_t slot)
{
    static int unbound[SDE_OPTIONAL_SLOTS - sde_optional_slot_be_verbose];
    uintptr_t flag = sde_optional_peek(slot);

    return flag ? SDE_OPTIONAL_CAST(int *, flag) : &unbound[slot - sde_optional_slot_be_verbose];
}

SDE_OPTIONAL_STATIC __attribute__((format(printf, 1, 2))) void
sde_optional_error(const char *format, ...)
{
    va_list arguments;

    if (!*sde_optional_flag(sde_optional_slot_be_verbose))
        return;
    fputs("PAPI SDE Error: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

/* 0 with stock or with no libsde. Unlike libsde's own, it is not signal-safe. */
SDE_OPTIONAL_STATIC int
sde_optional_version(void)
{
    SDE_OPTIONAL_FOR_ANY(version);

    return call ? call() : 0;
}

/* While there is no libsde, each call looks for one again. */
SDE_OPTIONAL_STATIC papi_handle_t
sde_optional_init(const char *library_name)
{
    SDE_OPTIONAL_FOR_ANY(init);

    return !call ? SDE_OPTIONAL_STAND_IN : library_name ? call(library_name) : SDE_OPTIONAL_NULL;
}

SDE_OPTIONAL_STATIC int
sde_optional_shutdown(papi_handle_t library)
{
    SDE_OPTIONAL_FOR(library, shutdown);

    return call ? call(library) : SDE_OK;
}

/* For these two, NULL means every library. */
SDE_OPTIONAL_STATIC int
sde_optional_disable(papi_handle_t library)
{
    SDE_OPTIONAL_FOR_ANY(disable);

    return call && library != SDE_OPTIONAL_STAND_IN ? call(library) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_enable(papi_handle_t library)
{
    SDE_OPTIONAL_FOR_ANY(enable);

    return call && library != SDE_OPTIONAL_STAND_IN ? call(library) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_register_counter(papi_handle_t library, const char *name, int mode, int type,
                              void *variable)
{
    static long long absent = -1;
    SDE_OPTIONAL_FOR(library, register_counter);

    if (!call || !name)
        return call ? SDE_EINVAL : SDE_OK;
    /* NULL should read as -1. Stock, which has no papi_sde_enable, would crash on reading it. */
    if (!variable && !sde_optional_fetch(sde_optional_slot_enable, true))
        return call(library, name, PAPI_SDE_INSTANT, PAPI_SDE_long_long, &absent);
    return call(library, name, mode, type, variable);
}

SDE_OPTIONAL_STATIC int
sde_optional_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *argument)
{
    SDE_OPTIONAL_FOR(library, register_counter_cb);

    if (!call || !name)
        return call ? SDE_EINVAL : SDE_OK;
    if (!callback && !sde_optional_fetch(sde_optional_slot_enable, true))
        return sde_optional_register_counter(library, name, mode, type, SDE_OPTIONAL_NULL);
    return call(library, name, mode, type, callback, argument);
}

SDE_OPTIONAL_STATIC int
sde_optional_unregister_counter(papi_handle_t library, const char *name)
{
    SDE_OPTIONAL_FOR(library, unregister_counter);

    return !call ? SDE_OK : name ? call(library, name) : SDE_EINVAL;
}

SDE_OPTIONAL_STATIC int
sde_optional_describe_counter(papi_handle_t library, const char *name, const char *description)
{
    SDE_OPTIONAL_FOR(library, describe_counter);

    return !call ? SDE_OK : name && description ? call(library, name, description) : SDE_EINVAL;
}

SDE_OPTIONAL_STATIC void *
sde_optional_get_counter_handle(papi_handle_t library, const char *name)
{
    SDE_OPTIONAL_FOR(library, get_counter_handle);

    return call && name ? call(library, name) : SDE_OPTIONAL_NULL;
}

SDE_OPTIONAL_STATIC int
sde_optional_add_counter_to_group(papi_handle_t library, const char *name, const char *group_name,
                                  uint32_t operation)
{
    SDE_OPTIONAL_FOR(library, add_counter_to_group);

    return !call                ? SDE_OK
           : name && group_name ? call(library, name, group_name, operation)
                                : SDE_EINVAL;
}

SDE_OPTIONAL_STATIC int
sde_optional_create_counter(papi_handle_t library, const char *name, int mode, void **counter)
{
    SDE_OPTIONAL_FOR(library, create_counter);
    void *handle = SDE_OPTIONAL_NULL;
    int result = !call ? SDE_OK : name ? call(library, name, mode, &handle) : SDE_EINVAL;

    if (counter)
        *counter = handle;
    return result;
}

SDE_OPTIONAL_INLINE int
sde_optional_inc_counter(void *counter, long long int amount)
{
    SDE_OPTIONAL_FOR(counter, inc_counter);
    int result = SDE_OK;

    if (call) {
        result = call(counter, amount);
        __asm__ volatile(""); /* no tail call, so that the return address is the increment's */
    }
    return result;
}

SDE_OPTIONAL_INLINE void
sde_optional_counter_add(void *counter, int64_t amount)
{
    sde_optional_inc_counter(counter, amount);
}

SDE_OPTIONAL_STATIC int
sde_optional_reset_counter(void *counter)
{
    SDE_OPTIONAL_FOR(counter, reset_counter);

    return call ? call(counter) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_create_recorder(papi_handle_t library, const char *name, size_t size,
                             sde_optional_comparator *compare, void **recorder)
{
    SDE_OPTIONAL_FOR(library, create_recorder);
    void *handle = SDE_OPTIONAL_NULL;
    int result = !call  ? SDE_OK
                 : name ? call(library, name, size, sde_optional_exchange(compare), &handle)
                        : SDE_EINVAL;

    if (recorder)
        *recorder = handle;
    return result;
}

SDE_OPTIONAL_INLINE int
sde_optional_record(void *recorder, size_t size, const void *element)
{
    SDE_OPTIONAL_FOR(recorder, record);

    return !call ? SDE_OK : element ? call(recorder, size, element) : SDE_EINVAL;
}

SDE_OPTIONAL_STATIC int
sde_optional_reset_recorder(void *recorder)
{
    SDE_OPTIONAL_FOR(recorder, reset_recorder);

    return call ? call(recorder) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_create_counting_set(papi_handle_t library, const char *name, void **set)
{
    SDE_OPTIONAL_FOR(library, create_counting_set);
    void *handle = SDE_OPTIONAL_NULL;
    int result = !call ? SDE_OK : name ? call(library, name, &handle) : SDE_EINVAL;

    if (set)
        *set = handle;
    return result;
}

SDE_OPTIONAL_INLINE int
sde_optional_counting_set_insert(void *set, size_t size, size_t key_size, const void *element,
                                 uint32_t type_id)
{
    SDE_OPTIONAL_FOR(set, counting_set_insert);

    return !call ? SDE_OK : element ? call(set, size, key_size, element, type_id) : SDE_EINVAL;
}

SDE_OPTIONAL_INLINE int
sde_optional_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id)
{
    SDE_OPTIONAL_FOR(set, counting_set_remove);

    return !call ? SDE_OK : element ? call(set, key_size, element, type_id) : SDE_EINVAL;
}

SDE_OPTIONAL_STATIC int
sde_optional_set_unit(papi_handle_t library, const char *name, const char *unit)
{
    SDE_OPTIONAL_FOR(library, set_unit);

    return call ? call(library, name, unit) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_set_label(papi_handle_t library, const char *name, int64_t value, const char *label)
{
    SDE_OPTIONAL_FOR(library, set_label);

    return call ? call(library, name, value, label) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_set_aggregation(papi_handle_t library, const char *name,
                             enum sde_aggregation aggregation)
{
    SDE_OPTIONAL_FOR(library, set_aggregation);

    return call ? call(library, name, aggregation) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_histogram_create(papi_handle_t library, const char *name,
                              struct sde_histogram **histogram)
{
    SDE_OPTIONAL_FOR(library, histogram_create);
    struct sde_histogram *handle = SDE_OPTIONAL_NULL;
    int result = call ? call(library, name, &handle) : SDE_OK;

    if (histogram)
        *histogram = handle;
    return result;
}

SDE_OPTIONAL_INLINE int
sde_optional_histogram_record(struct sde_histogram *histogram, int64_t value)
{
    SDE_OPTIONAL_FOR(histogram, histogram_record);

    return call ? call(histogram, value) : SDE_OK;
}

SDE_OPTIONAL_STATIC int
sde_optional_region_create(papi_handle_t library, const char *name, struct sde_region **region)
{
    SDE_OPTIONAL_FOR(library, region_create);
    struct sde_region *handle = SDE_OPTIONAL_NULL;
    int result = call ? call(library, name, &handle) : SDE_OK;

    if (region)
        *region = handle;
    return result;
}

SDE_OPTIONAL_INLINE void
sde_optional_region_begin(struct sde_region *region)
{
    SDE_OPTIONAL_FOR(region, region_begin);

    if (call)
        call(region);
}

SDE_OPTIONAL_INLINE void
sde_optional_region_end(struct sde_region *region)
{
    SDE_OPTIONAL_FOR(region, region_end);

    if (call)
        call(region);
}

SDE_OPTIONAL_STATIC int
sde_optional_family_create(papi_handle_t library, const char *name, const char *key,
                           struct sde_family **family)
{
    SDE_OPTIONAL_FOR(library, family_create);
    struct sde_family *handle = SDE_OPTIONAL_NULL;
    int result = call ? call(library, name, key, &handle) : SDE_OK;

    if (family)
        *family = handle;
    return result;
}

SDE_OPTIONAL_INLINE void *
sde_optional_family_counter(struct sde_family *family, const char *value)
{
    SDE_OPTIONAL_FOR(family, family_counter);

    return call ? call(family, value) : SDE_OPTIONAL_NULL;
}

SDE_OPTIONAL_STATIC int
sde_optional_family_set_limit(struct sde_family *family, size_t members)
{
    SDE_OPTIONAL_FOR(family, family_set_limit);

    return call ? call(family, members) : SDE_OK;
}

/* ---- The usual names. As macros, they also override an earlier sde_lib.h or sde.h. ---- */

#define papi_sde_init sde_optional_init
#define papi_sde_shutdown sde_optional_shutdown
#define papi_sde_disable sde_optional_disable
#define papi_sde_enable sde_optional_enable
#define papi_sde_register_counter sde_optional_register_counter
#define papi_sde_register_counter_cb sde_optional_register_counter_cb
#define papi_sde_unregister_counter sde_optional_unregister_counter
#define papi_sde_describe_counter sde_optional_describe_counter
#define papi_sde_get_counter_handle sde_optional_get_counter_handle
#define papi_sde_add_counter_to_group sde_optional_add_counter_to_group
#define papi_sde_create_counter sde_optional_create_counter
#define papi_sde_inc_counter sde_optional_inc_counter
#define papi_sde_reset_counter sde_optional_reset_counter
#define papi_sde_create_recorder sde_optional_create_recorder
#define papi_sde_record sde_optional_record
#define papi_sde_reset_recorder sde_optional_reset_recorder
#define papi_sde_create_counting_set sde_optional_create_counting_set
#define papi_sde_counting_set_insert sde_optional_counting_set_insert
#define papi_sde_counting_set_remove sde_optional_counting_set_remove
#define sde_version sde_optional_version
#define sde_set_unit sde_optional_set_unit
#define sde_set_label sde_optional_set_label
#define sde_set_aggregation sde_optional_set_aggregation
#define sde_histogram_create sde_optional_histogram_create
#define sde_histogram_record sde_optional_histogram_record
#define sde_region_create sde_optional_region_create
#define sde_region_begin sde_optional_region_begin
#define sde_region_end sde_optional_region_end
#define sde_family_create sde_optional_family_create
#define sde_family_counter sde_optional_family_counter
#define sde_family_set_limit sde_optional_family_set_limit
#define sde_counter_add sde_optional_counter_add
#define papi_sde_compare_long_long SDE_OPTIONAL_BUILT_IN(sde_optional_compare_long_long)
#define papi_sde_compare_int SDE_OPTIONAL_BUILT_IN(sde_optional_compare_int)
#define papi_sde_compare_double SDE_OPTIONAL_BUILT_IN(sde_optional_compare_double)
#define papi_sde_compare_float SDE_OPTIONAL_BUILT_IN(sde_optional_compare_float)
#define _sde_be_verbose (*sde_optional_flag(sde_optional_slot_be_verbose))
#define _sde_debug (*sde_optional_flag(sde_optional_slot_debug))
#define SDE_ERROR sde_optional_error

#ifdef SDE_OPTIONAL_DISABLED

typedef void *__attribute__((may_alias)) sde_optional_any_handle;

SDE_OPTIONAL_INLINE int
sde_optional_clear(void *place)
{
    if (place)
        *SDE_OPTIONAL_CAST(sde_optional_any_handle *, place) = SDE_OPTIONAL_NULL;
    return SDE_OK;
}

/* A call that is never made still has its arguments checked, and counts as a use of them.
 * In C, GCC would call the plain form a statement with no effect. */
#if defined(__cplusplus) || defined(__clang__)
#define SDE_OPTIONAL_SKIP(call, result) (0 ? call : result)
#else
#define SDE_OPTIONAL_SKIP(call, result) __extension__({ 0 ? call : result; })
#endif

#define sde_optional_init(...)                                                                     \
    SDE_OPTIONAL_SKIP(sde_optional_init(__VA_ARGS__), SDE_OPTIONAL_STAND_IN)
#define sde_optional_shutdown(...) SDE_OPTIONAL_SKIP(sde_optional_shutdown(__VA_ARGS__), SDE_OK)
#define sde_optional_disable(...) SDE_OPTIONAL_SKIP(sde_optional_disable(__VA_ARGS__), SDE_OK)
#define sde_optional_enable(...) SDE_OPTIONAL_SKIP(sde_optional_enable(__VA_ARGS__), SDE_OK)
#define sde_optional_register_counter(...)                                                         \
    SDE_OPTIONAL_SKIP(sde_optional_register_counter(__VA_ARGS__), SDE_OK)
#define sde_optional_register_counter_cb(...)                                                      \
    SDE_OPTIONAL_SKIP(sde_optional_register_counter_cb(__VA_ARGS__), SDE_OK)
#define sde_optional_unregister_counter(...)                                                       \
    SDE_OPTIONAL_SKIP(sde_optional_unregister_counter(__VA_ARGS__), SDE_OK)
#define sde_optional_describe_counter(...)                                                         \
    SDE_OPTIONAL_SKIP(sde_optional_describe_counter(__VA_ARGS__), SDE_OK)
#define sde_optional_get_counter_handle(...)                                                       \
    SDE_OPTIONAL_SKIP(sde_optional_get_counter_handle(__VA_ARGS__), SDE_OPTIONAL_NULL)
#define sde_optional_add_counter_to_group(...)                                                     \
    SDE_OPTIONAL_SKIP(sde_optional_add_counter_to_group(__VA_ARGS__), SDE_OK)
#define sde_optional_create_counter(library, name, mode, place)                                    \
    SDE_OPTIONAL_SKIP(sde_optional_create_counter(library, name, mode, place),                     \
                      sde_optional_clear(place))
#define sde_optional_inc_counter(...)                                                              \
    SDE_OPTIONAL_SKIP(sde_optional_inc_counter(__VA_ARGS__), SDE_OK)
#define sde_optional_reset_counter(...)                                                            \
    SDE_OPTIONAL_SKIP(sde_optional_reset_counter(__VA_ARGS__), SDE_OK)
#define sde_optional_create_recorder(library, name, size, compare, place)                          \
    SDE_OPTIONAL_SKIP(sde_optional_create_recorder(library, name, size, compare, place),           \
                      sde_optional_clear(place))
#define sde_optional_record(...) SDE_OPTIONAL_SKIP(sde_optional_record(__VA_ARGS__), SDE_OK)
#define sde_optional_reset_recorder(...)                                                           \
    SDE_OPTIONAL_SKIP(sde_optional_reset_recorder(__VA_ARGS__), SDE_OK)
#define sde_optional_create_counting_set(library, name, place)                                     \
    SDE_OPTIONAL_SKIP(sde_optional_create_counting_set(library, name, place),                      \
                      sde_optional_clear(place))
#define sde_optional_counting_set_insert(...)                                                      \
    SDE_OPTIONAL_SKIP(sde_optional_counting_set_insert(__VA_ARGS__), SDE_OK)
#define sde_optional_counting_set_remove(...)                                                      \
    SDE_OPTIONAL_SKIP(sde_optional_counting_set_remove(__VA_ARGS__), SDE_OK)
#define sde_optional_version(...) SDE_OPTIONAL_SKIP(sde_optional_version(__VA_ARGS__), SDE_OK)
#define sde_optional_set_unit(...) SDE_OPTIONAL_SKIP(sde_optional_set_unit(__VA_ARGS__), SDE_OK)
#define sde_optional_set_label(...) SDE_OPTIONAL_SKIP(sde_optional_set_label(__VA_ARGS__), SDE_OK)
#define sde_optional_set_aggregation(...)                                                          \
    SDE_OPTIONAL_SKIP(sde_optional_set_aggregation(__VA_ARGS__), SDE_OK)
#define sde_optional_histogram_create(library, name, place)                                        \
    SDE_OPTIONAL_SKIP(sde_optional_histogram_create(library, name, place),                         \
                      sde_optional_clear(place))
#define sde_optional_histogram_record(...)                                                         \
    SDE_OPTIONAL_SKIP(sde_optional_histogram_record(__VA_ARGS__), SDE_OK)
#define sde_optional_region_create(library, name, place)                                           \
    SDE_OPTIONAL_SKIP(sde_optional_region_create(library, name, place), sde_optional_clear(place))
#define sde_optional_region_begin(...)                                                             \
    SDE_OPTIONAL_SKIP(sde_optional_region_begin(__VA_ARGS__), (void)0)
#define sde_optional_region_end(...)                                                               \
    SDE_OPTIONAL_SKIP(sde_optional_region_end(__VA_ARGS__), (void)0)
#define sde_optional_family_create(library, name, key, place)                                      \
    SDE_OPTIONAL_SKIP(sde_optional_family_create(library, name, key, place),                       \
                      sde_optional_clear(place))
#define sde_optional_family_counter(...)                                                           \
    SDE_OPTIONAL_SKIP(sde_optional_family_counter(__VA_ARGS__), SDE_OPTIONAL_NULL)
#define sde_optional_family_set_limit(...)                                                         \
    SDE_OPTIONAL_SKIP(sde_optional_family_set_limit(__VA_ARGS__), SDE_OK)
#define sde_optional_counter_add(...)                                                              \
    SDE_OPTIONAL_SKIP(sde_optional_counter_add(__VA_ARGS__), (void)0)
#define sde_optional_error(...) SDE_OPTIONAL_SKIP(sde_optional_error(__VA_ARGS__), (void)0)

#undef SDEDBG
#define SDEDBG(...)                                                                                \
    {                                                                                              \
        (void)(0 && fprintf(stderr, __VA_ARGS__));                                                 \
    }

#endif

#ifdef __cplusplus
}
#endif

#endif
