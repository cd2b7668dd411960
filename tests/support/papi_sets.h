/* Event sets of real libpapi, on events of the library "L". The first use initialises PAPI. */
#pragma once

#include <papi.h>

#include "harness.h"

extern atomic_llong calls;
void count_call(int set, void *address, long long vector, void *context);

void init_papi(void);
void init_papi_threads(void);

/* A name that starts with "@" is given in full, as in "@Other::event". */
int code_of(const char *name);
int set_of(const char *name);
int started(const char *name);
void arm(int set, const char *name, int threshold, PAPI_overflow_handler_t handler);
int armed(const char *name, int threshold, PAPI_overflow_handler_t handler);

/* PAPI_profil, with every sample going to the one bucket. A threshold of 0 ends it. */
extern volatile unsigned short bucket;
void profile(int set, const char *name, int threshold);
void await_samples(long long wanted);

/* The first value of a set: by a read, by an accum, and by a stop. */
long long value_of(int set);
long long accum_of(int set);
long long stop(int set);

/* Writes the first value. libpapi copies 40, whatever the set's size. */
int write_to(int set, long long value);

/* Starts a set of the one event, and stops it. */
long long read_once(const char *name);

double as_double(long long bits);
void *as_pointer(long long bits);

/* Frees the list that a counting set read as, and returns the sum of its counts. */
long long free_set_list(long long list, long long *distinct);
