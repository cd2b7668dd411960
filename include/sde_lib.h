/* PAPI's producer API for software-defined events, source- and binary-compatible with the
 * header of the same name that PAPI installs.
 *
 * Rules for every function:
 *  - Any thread may call, from a constructor too, with or without libpapi in the process.
 *  - Names and descriptions are copied. A tool sees an event as "sde:::Library::event".
 *  - A NULL or stale handle makes the call a successful no-op.
 *  - Registering a name that is in use succeeds, and the first registration stands. With
 *    PAPI_VERBOSE, a variable or callback that is ignored for that reason is reported.
 *  - The result is SDE_OK, SDE_EINVAL or SDE_ENOMEM. A failure changes nothing.
 *  - A signal handler may call only the functions marked signal-safe.
 */
#ifndef PAPI_SDE_LIB_H
#define PAPI_SDE_LIB_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PAPI_SDE_VERSION_NUMBER(major, minor) (((major) << 16) | (minor))
#define PAPI_SDE_VERSION PAPI_SDE_VERSION_NUMBER(1, 0)

/* A mode is one of RO and RW, or-ed with one of DELTA and INSTANT. */
#define PAPI_SDE_RO 0x00      /* tools only read it */
#define PAPI_SDE_RW 0x01      /* PAPI_write may set it */
#define PAPI_SDE_DELTA 0x00   /* reads as the change since the reader's start or reset */
#define PAPI_SDE_INSTANT 0x10 /* reads as the value itself */

/* Types of variables and callbacks. */
#define PAPI_SDE_long_long 0x0
#define PAPI_SDE_int 0x1
#define PAPI_SDE_double 0x2
#define PAPI_SDE_float 0x3

/* Operations of groups. */
#define PAPI_SDE_SUM 0x0
#define PAPI_SDE_MAX 0x1
#define PAPI_SDE_MIN 0x2

/* Results. Each equals the PAPI_ code of the same name. */
#define SDE_OK 0
#define SDE_EINVAL (-1)
#define SDE_ENOMEM (-2)
#define SDE_ECMP (-4)
#define SDE_ENOEVNT (-7)
#define SDE_EMISC (-14)

/* Other names for the same functions and table slots. */
#define papi_sde_register_fp_counter papi_sde_register_counter_cb
#define papi_sde_destroy_counter papi_sde_unregister_counter
#define papi_sde_destroy_counting_set papi_sde_unregister_counter
#define register_fp_counter register_counter_cb
#define destroy_counter unregister_counter
#define destroy_counting_set unregister_counter

/* For tools: what the long long that PAPI_read filled in really holds. */
#define GET_DOUBLE_SDE(value) (*(double *)&(value))
#define GET_FLOAT_SDE(value) (*(float *)&(value))
#define GET_SDE_RECORDER_ADDRESS(value, type) ((type *)(value))

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A library, as papi_sde_init() returns it. */
typedef void *papi_handle_t;

/* Returns the bits of an event's value in the first bytes of the result. */
typedef long long int (*papi_sde_fptr_t)(void *);
typedef int (*papi_sde_cmpr_fptr_t)(void *);

/* A counting set reads as a list of these. The reader frees each node and each ptr. */
typedef struct cset_list_object_s cset_list_object_t;
struct cset_list_object_s {
    uint32_t count; /* stops at UINT32_MAX */
    uint32_t type_id;
    size_t type_size;
    void *ptr;
    cset_list_object_t *next;
};

/* Returns the same handle for the same name; NULL for a bad name or when memory is out. */
papi_handle_t papi_sde_init(const char *library_name);

/* Unregisters all the library's events. Until the next init, its handle is stale. */
int papi_sde_shutdown(papi_handle_t library);

/* While a library is disabled, its increments, records, inserts and removals are ignored.
 * NULL means every library, later ones included. */
int papi_sde_disable(papi_handle_t library);
int papi_sde_enable(papi_handle_t library);

/* Exports a variable, which must stay valid until it is unregistered. NULL reads as -1. */
int papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type,
                              void *variable);

/* Exports what `callback(argument)` returns. It runs on whichever thread reads the event. */
int papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *argument);

/* Removes an event of any kind, waiting for a callback or comparator that another thread is
 * running, even if the library has been shut down. Its readers keep their last value. An unknown
 * name is SDE_EINVAL. */
int papi_sde_unregister_counter(papi_handle_t library, const char *name);

/* An unknown name is SDE_EINVAL. */
int papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description);

/* Returns the handle of a registered event, or NULL. Handles are never freed. */
void *papi_sde_get_counter_handle(papi_handle_t library, const char *name);

/* Creates the group on first use. An unknown or non-numeric member, a cycle or another
 * operation than the group's is SDE_EINVAL. */
int papi_sde_add_counter_to_group(papi_handle_t library, const char *name, const char *group_name,
                                  uint32_t operation);

/* Creates a 64-bit counter that libsde stores. `counter` may be NULL. */
int papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **counter);

/* Adds `amount`, which may be negative. Lock-free and signal-safe. */
int papi_sde_inc_counter(void *counter, long long int amount);

/* Puts the counter, and every reader's zero, at 0. */
int papi_sde_reset_counter(void *counter);

/* Creates a series of elements of `size` bytes, with the event "name:CNT". With a comparator it
 * also has ":MIN", ":Q1", ":MED", ":Q3" and ":MAX". `recorder` may be NULL. */
int papi_sde_create_recorder(papi_handle_t library, const char *name, size_t size,
                             int (*compare)(const void *, const void *), void **recorder);

/* Appends a copy of `element`. A size other than the recorder's is SDE_EINVAL. */
int papi_sde_record(void *recorder, size_t size, const void *element);

/* Discards what was recorded. */
int papi_sde_reset_recorder(void *recorder);

/* Built-in comparators. They sort fastest, and put NaN last. Signal-safe. */
int papi_sde_compare_long_long(const void *left, const void *right);
int papi_sde_compare_int(const void *left, const void *right);
int papi_sde_compare_double(const void *left, const void *right);
int papi_sde_compare_float(const void *left, const void *right);

/* Creates a multiset. `set` may be NULL. */
int papi_sde_create_counting_set(papi_handle_t library, const char *name, void **set);

/* Elements match on `type_id` and their first `key_size` bytes. The first one is kept whole. */
int papi_sde_counting_set_insert(void *set, size_t size, size_t key_size, const void *element,
                                 uint32_t type_id);

/* Takes one off the element's count. An absent element is no error. */
int papi_sde_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id);

/* The functions above, as a listing tool hands them to a library. */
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

/* An instrumented library defines this, and registers its events through `table`, so that tools
 * can list them without running it. It returns its library handle. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *table);

/* Non-zero with PAPI_VERBOSE set; and with SUBSTRATE or ALL in PAPI_DEBUG. */
extern int _sde_be_verbose;
extern int _sde_debug;

#pragma GCC visibility pop

/* printf to stderr, when _sde_debug is set. */
#define SDEDBG(...)                                                                                \
    {                                                                                              \
        (void)(_sde_debug && fprintf(stderr, __VA_ARGS__));                                        \
    }

/* One line to stderr, when _sde_be_verbose is set. */
static inline void
SDE_ERROR(const char *format, ...)
{
    va_list arguments;

    if (!_sde_be_verbose)
        return;
    fputs("PAPI SDE Error: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

#ifdef __cplusplus
}
#endif

#endif
