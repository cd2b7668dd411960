/* Compiler extensions, named once. */
#pragma once

#define SDEI_EXPORT __attribute__((visibility("default")))
#define SDEI_NOINLINE __attribute__((noinline))
#define SDEI_ALWAYS_INLINE inline __attribute__((always_inline))
#define SDEI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SDEI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* An initial-exec variable costs one load and never allocates, so signal handlers may use it. When
 * libsde is loaded by dlopen, such variables come out of a small reserve of the loader's, so only
 * hot paths get one, and a test holds their total to a cache line. */
#define SDEI_TLS _Thread_local __attribute__((tls_model("initial-exec")))

/* Constructor priorities. The layers start from the bottom up, and before a statically linked
 * program's own constructors. Their hooks (see hooks.h) later run in the same order. */
#define SDEI_START_BASE __attribute__((constructor(101)))
#define SDEI_START_THREADS __attribute__((constructor(102)))
#define SDEI_START_THRESHOLDS __attribute__((constructor(103)))
#define SDEI_START_FRONTS __attribute__((constructor(104)))

/* x86 adds to memory in one instruction, which no signal can split. */
#if defined(__x86_64__) && defined(__LP64__) && !defined(SDEI_PORTABLE)
#define SDEI_HAS_SINGLE_ADD 1
#endif

/* Whether the inline increment of sde.h adds to a cell in the same way as this build does. */
#if defined(SDEI_HAS_SINGLE_ADD) || (!defined(__x86_64__) && defined(__LP64__))
#define SDEI_OFFERS_INLINE_ADD 1
#endif

#define SDEI_CACHE_LINE 64
#define SDEI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SDEI_CONTAINER_OF(pointer, type, member)                                                   \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Atomic operations in libsde are sequentially consistent unless they say otherwise. These two
 * relaxed ones are for words that publish no other data, on paths where a fence would cost
 * measurable time. */
#define SDEI_LOAD(object) atomic_load_explicit(object, memory_order_relaxed)
#define SDEI_STORE(object, value) atomic_store_explicit(object, value, memory_order_relaxed)

/* Orders earlier relaxed stores before later loads. ThreadSanitizer supports no fence. */
#ifdef __SANITIZE_THREAD__
#define SDEI_FENCE() ((void)0)
#else
#define SDEI_FENCE() atomic_thread_fence(memory_order_seq_cst)
#endif

/* Links `node` at the head of a list that only grows, so that readers need no lock. */
#define SDEI_PUSH(head, node)                                                                      \
    do {                                                                                           \
        (node)->next = atomic_load(head);                                                          \
        while (!atomic_compare_exchange_weak(head, &(node)->next, node))                           \
            continue;                                                                              \
    } while (0)

/* The same for a list with one writer at a time. The release pairs with readers' loads of `head`.
 */
#define SDEI_PUSH_ALONE(head, node)                                                                \
    do {                                                                                           \
        (node)->next = SDEI_LOAD(head);                                                            \
        atomic_store_explicit(head, node, memory_order_release);                                   \
    } while (0)

/* Walks such a list. */
#define SDEI_FOR_EACH(type, node, head)                                                            \
    for (type * (node) = atomic_load(head); (node); (node) = (node)->next)
