#include "session.h"

#include <error.h>
#include <papi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input.h"

#define PREFIX "sde:::WordFreq::"

void
check_papi(int result, const char *function)
{
    if (result < PAPI_OK)
        error(EXIT_BAD_INPUT, 0, "%s failed: %s", function, PAPI_strerror(result));
}

struct wordfreq *
session_open(int *event_set)
{
    struct wordfreq *table = wordfreq_new();

    if (!table)
        error(EXIT_FAILURE, 0, "out of memory");
    check_papi(PAPI_library_init(PAPI_VER_CURRENT), "PAPI_library_init");

    const PAPI_component_info_t *sde = PAPI_get_component_info(PAPI_get_component_index("sde"));

    if (!sde || sde->disabled)
        error(EXIT_BAD_INPUT, 0,
              "this PAPI has no working sde component (%s). Use Debian's libpapi-dev, or "
              "configure PAPI with --with-components=sde.",
              sde ? sde->disabled_reason : "it was built without one");
    *event_set = PAPI_NULL;
    check_papi(PAPI_create_eventset(event_set), "PAPI_create_eventset");
    return table;
}

void
session_close(struct wordfreq *table)
{
    wordfreq_free(table);
    PAPI_shutdown();
}

/* Steps through the example library's events, starting from a code of 0. */
static bool
next_event(int *code, char name[PAPI_MAX_STR_LEN])
{
    int component = PAPI_get_component_index("sde");

    do {
        int step = *code ? PAPI_ENUM_EVENTS : PAPI_ENUM_FIRST;

        *code |= PAPI_NATIVE_MASK;
        if (PAPI_enum_cmp_event(code, step, component) != PAPI_OK)
            return false;
        check_papi(PAPI_event_code_to_name(*code, name), "PAPI_event_code_to_name");
    } while (strncmp(name, PREFIX, strlen(PREFIX)) != 0);
    return true;
}

/* By enumeration, because PAPI would accept a misspelt name as an event yet to come. */
int
session_add_event(int event_set, const char *name)
{
    char known[PAPI_MAX_STR_LEN];

    for (int code = 0; next_event(&code, known);) {
        if (strcmp(name, known) != 0 && strcmp(name, known + strlen("sde:::")) != 0 &&
            strcmp(name, known + strlen(PREFIX)) != 0)
            continue;

        int result = PAPI_add_event(event_set, code);

        if (result != PAPI_OK)
            error(EXIT_BAD_INPUT, 0, "cannot add '%s': %s. Name each event once.", name,
                  PAPI_strerror(result));
        return code;
    }
    error(0, 0, "unknown event '%s'. Choose from:", name);
    for (int code = 0; next_event(&code, known);)
        fprintf(stderr, "  %s\n", known + strlen(PREFIX));
    exit(EXIT_BAD_INPUT);
}

void
session_count(struct wordfreq *table, const char *text, size_t size, size_t threads)
{
    if (size && !wordfreq_add_text(table, text, size, threads))
        error(EXIT_FAILURE, 0, "out of memory or threads");
}
