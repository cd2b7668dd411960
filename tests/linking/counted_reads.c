/* Reads an event 100 times, and prints its value and how many frames were unwound meanwhile. The
 * unwinder asks the loader about each frame. */
#include <dlfcn.h>
#include <papi.h>
#include <sde_lib.h>
#include <stdio.h>

static volatile int frames;

int count_frame(void *address, void *result) __asm__("_dl_find_object");

int
count_frame(void *address, void *result)
{
    frames++;
    return ((int (*)(void *, void *))dlsym(RTLD_NEXT, "_dl_find_object"))(address, result);
}

int
main(void)
{
    void *counter;
    int set = PAPI_NULL;
    long long value = 0;

    papi_sde_create_counter(papi_sde_init("L"), "n", PAPI_SDE_DELTA, &counter);
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    PAPI_add_named_event(set, "sde:::L::n");
    PAPI_start(set);
    PAPI_read(set, &value);
    frames = 0;
    for (int i = 0; i < 100; i++) {
        papi_sde_inc_counter(counter, 1);
        PAPI_read(set, &value);
    }
    printf("%lld %d\n", value, frames);
    return 0;
}
