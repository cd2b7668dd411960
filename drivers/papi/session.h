/* The PAPI set-up that both drivers share. On failure these say what to do, and exit. */
#pragma once

#include "wordfreq.h"

/* Starts the example library and PAPI, and makes an empty event set. */
struct wordfreq *session_open(int *event_set);
void session_close(struct wordfreq *table);

/* Adds an event, named in full or as just "words", and returns its code. */
int session_add_event(int event_set, const char *name);

void session_count(struct wordfreq *table, const char *text, size_t size, size_t threads);

/* Exits if a PAPI call failed. */
void check_papi(int result, const char *function);
