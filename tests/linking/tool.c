/* A PAPI tool that prints what it sees of plugin.c, however the two are linked. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static int set = PAPI_NULL, calls;

static void
check(int result)
{
    if (result < 0) {
        printf("%s\n", PAPI_strerror(result));
        exit(1);
    }
}

static void
count_call(int event_set, void *address, long long vector, void *context)
{
    (void)event_set, (void)address, (void)vector, (void)context;
    calls++;
}

void
tool_start(void)
{
    int code = 0;

    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    check(PAPI_event_name_to_code("sde:::P::counter", &code));
    check(PAPI_add_event(set, code));
    check(PAPI_add_named_event(set, "sde:::P::variable"));
    check(PAPI_add_named_event(set, "sde:::P::callback"));
    check(PAPI_overflow(set, code, 10, PAPI_OVERFLOW_HARDWARE, count_call));
    check(PAPI_start(set));
}

void
tool_print(void)
{
    long long values[3] = {0};

    check(PAPI_accum(set, values));
    printf("%lld %lld %lld %d\n", values[0], values[1], values[2], calls);
}
