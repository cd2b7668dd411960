/* Checks on the rules of lock.h, which cost nothing unless the build has -Dcheck_locks=true.
 *
 * Such a build includes this file first in every source, so that each function of libc that may run
 * the host's code is checked wherever it is called. tests/programs/test_interface.py checks that
 * every function the library imports is either listed below or harmless under a lock.
 */
#pragma once

/* A thread may wait for a lock only if its rank comes after those of all the locks it holds. */
enum sdei_lock_rank {
    SDEI_RANK_REGISTRY,
    SDEI_RANK_COLLECTION, /* one recorder or one counting set */
    SDEI_RANK_COLLECTOR,  /* the thread thresholds of one counter */
};

#ifdef SDEI_CHECK_LOCKS

void sdei_check_rank(enum sdei_lock_rank rank);
void sdei_check_locked(enum sdei_lock_rank rank);
void sdei_check_unlocking(enum sdei_lock_rank rank);

/* Goes before each call of the host's code through a pointer. */
void sdei_check_call_out(const char *callee);

/* These headers come before the macros below, which would otherwise rewrite their declarations. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SDEI_CALL_OUT(function, ...) (sdei_check_call_out(#function), (function)(__VA_ARGS__))

#define __cxa_atexit(...) SDEI_CALL_OUT(__cxa_atexit, __VA_ARGS__)
#define _dl_find_object(...) SDEI_CALL_OUT(_dl_find_object, __VA_ARGS__)
#define dl_iterate_phdr(...) SDEI_CALL_OUT(dl_iterate_phdr, __VA_ARGS__)
#define dladdr(...) SDEI_CALL_OUT(dladdr, __VA_ARGS__)
#define dladdr1(...) SDEI_CALL_OUT(dladdr1, __VA_ARGS__)
#define dlerror(...) SDEI_CALL_OUT(dlerror, __VA_ARGS__)
#define dlinfo(...) SDEI_CALL_OUT(dlinfo, __VA_ARGS__)
#define dlopen(...) SDEI_CALL_OUT(dlopen, __VA_ARGS__)
#define dlsym(...) SDEI_CALL_OUT(dlsym, __VA_ARGS__)
#define fnmatch(...) SDEI_CALL_OUT(fnmatch, __VA_ARGS__)
#define free(...) SDEI_CALL_OUT(free, __VA_ARGS__)
#define malloc(...) SDEI_CALL_OUT(malloc, __VA_ARGS__)
#define pthread_atfork(...) SDEI_CALL_OUT(pthread_atfork, __VA_ARGS__)
#define pthread_create(...) SDEI_CALL_OUT(pthread_create, __VA_ARGS__)
#define pthread_detach(...) SDEI_CALL_OUT(pthread_detach, __VA_ARGS__)
#define pthread_key_create(...) SDEI_CALL_OUT(pthread_key_create, __VA_ARGS__)
#define pthread_setname_np(...) SDEI_CALL_OUT(pthread_setname_np, __VA_ARGS__)
#define pthread_setspecific(...) SDEI_CALL_OUT(pthread_setspecific, __VA_ARGS__)
#define qsort(...) SDEI_CALL_OUT(qsort, __VA_ARGS__)
#define readlink(...) SDEI_CALL_OUT(readlink, __VA_ARGS__)
#define secure_getenv(...) SDEI_CALL_OUT(secure_getenv, __VA_ARGS__)
#define snprintf(...) SDEI_CALL_OUT(snprintf, __VA_ARGS__)
#define stat(...) SDEI_CALL_OUT(stat, __VA_ARGS__)
#define strerror(...) SDEI_CALL_OUT(strerror, __VA_ARGS__)

#else

#define sdei_check_rank(rank) ((void)(rank))
#define sdei_check_locked(rank) ((void)(rank))
#define sdei_check_unlocking(rank) ((void)(rank))
#define sdei_check_call_out(callee) ((void)0)

#endif
