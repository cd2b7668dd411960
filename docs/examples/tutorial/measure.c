#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

long wordfreq_add(const char *word);

static char word[64];

static void
on_overflow(int set, void *address, long long vector, void *context)
{
    printf("overflow while adding \"%s\"\n", word);
}

static void
check(int status)
{
    if (status < 0) {
        fprintf(stderr, "PAPI: %s\n", PAPI_strerror(status));
        exit(1);
    }
}

int
main(int argc, char **argv)
{
    int set = PAPI_NULL, code = 0;
    long long collisions = 0;

    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    check(PAPI_event_name_to_code("sde:::WordFreq::collisions", &code));
    check(PAPI_add_event(set, code));
    if (argc > 1)
        check(PAPI_overflow(set, code, atoi(argv[1]), PAPI_OVERFLOW_HARDWARE, on_overflow));
    check(PAPI_start(set));
    while (scanf("%63s", word) == 1)
        wordfreq_add(word);
    check(PAPI_stop(set, &collisions));
    printf("%lld collisions\n", collisions);
}
