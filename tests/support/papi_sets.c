#include "papi_sets.h"

#include <unistd.h>

enum {
    MAX_SET = 40,
};

atomic_llong calls;
volatile unsigned short bucket;

void
count_call(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    calls++;
}

void
init_papi(void)
{
    if (!PAPI_is_initialized())
        EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
}

void
init_papi_threads(void)
{
    init_papi();
    OK(PAPI_thread_init(pthread_self));
}

int
code_of(const char *name)
{
    char full_name[PAPI_HUGE_STR_LEN];
    int code = 0;

    init_papi();
    REQUIRE(PAPI_register_thread() == PAPI_OK); /* or libpapi crashes on the name */
    snprintf(full_name, sizeof full_name, "sde:::%s%s",
             name[0] == '@' ? "" : "L::", name + (name[0] == '@'));
    REQUIRE(PAPI_event_name_to_code(full_name, &code) == PAPI_OK);
    return code;
}

int
set_of(const char *name)
{
    int code = code_of(name), set = PAPI_NULL;

    REQUIRE(PAPI_create_eventset(&set) == PAPI_OK);
    REQUIRE(PAPI_add_event(set, code) == PAPI_OK);
    return set;
}

int
started(const char *name)
{
    int set = set_of(name);

    REQUIRE(PAPI_start(set) == PAPI_OK);
    return set;
}

void
arm(int set, const char *name, int threshold, PAPI_overflow_handler_t handler)
{
    REQUIRE(PAPI_overflow(set, code_of(name), threshold, PAPI_OVERFLOW_HARDWARE, handler) == 0);
}

int
armed(const char *name, int threshold, PAPI_overflow_handler_t handler)
{
    int set = set_of(name);

    arm(set, name, threshold, handler);
    REQUIRE(PAPI_start(set) == PAPI_OK);
    return set;
}

void
profile(int set, const char *name, int threshold)
{
    /* Offset 0 with scale 2 is libpapi's way to ask for a single bucket. */
    REQUIRE(PAPI_profil((void *)&bucket, sizeof bucket, 0, 2, set, code_of(name), threshold,
                        PAPI_PROFIL_POSIX) == PAPI_OK);
}

void
await_samples(long long wanted)
{
    while (bucket < wanted)
        usleep(100);
}

static long long
first_value(int (*get)(int, long long *), int set)
{
    long long values[MAX_SET] = {0};

    REQUIRE(get(set, values) == PAPI_OK);
    return values[0];
}

long long
value_of(int set)
{
    return first_value(PAPI_read, set);
}

long long
accum_of(int set)
{
    return first_value(PAPI_accum, set);
}

long long
stop(int set)
{
    return first_value(PAPI_stop, set);
}

int
write_to(int set, long long value)
{
    return PAPI_write(set, (long long[MAX_SET]){value});
}

long long
read_once(const char *name)
{
    int set = started(name);
    long long value = stop(set);

    REQUIRE(PAPI_cleanup_eventset(set) == PAPI_OK && PAPI_destroy_eventset(&set) == PAPI_OK);
    return value;
}

double
as_double(long long bits)
{
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

void *
as_pointer(long long bits)
{
    return (void *)(intptr_t)bits;
}

long long
free_set_list(long long list, long long *distinct)
{
    long long total = 0, nodes = 0;

    for (cset_list_object_t *node = as_pointer(list), *next; node; node = next, nodes++) {
        total += node->count;
        next = node->next;
        free(node->ptr);
        free(node);
    }
    if (distinct)
        *distinct = nodes;
    return total;
}
