/* Unwinding takes microseconds, so each path through libpapi is unwound only once. We remember its
 * return addresses and their offsets on the stack, and later just compare those words. A return
 * address fixes the size of the frame that it returns to, and so the offset of the next one. So if
 * they all match again, the path is the same. */
#include "papi/caller.h"

#include <stdatomic.h>
#include <stddef.h>
#include <unwind.h>

#include "base/lock.h"

enum {
    MAX_DEPTH = 4, /* frames from the component up to the public function */
    MAX_PATHS = 32,
};

struct path {
    enum sdei_papi_call call;
    size_t depth;
    uintptr_t addresses[MAX_DEPTH];
    size_t offsets[MAX_DEPTH]; /* in words above the sde_ti_ function's frame; [0] is unused */
};

/* Any thread may claim an element by adding to `paths_claimed`. It fills in the path, and publishes
 * it by storing the key. The element is then constant, and any thread reads it. */
static struct {
    _Atomic uintptr_t key; /* the first return address */
    struct path path;
} known_paths[MAX_PATHS];
static _Atomic size_t paths_claimed;

struct walk {
    const uintptr_t *frame;
    const uintptr_t *callee_top; /* the end of the frame that was visited last */
    struct path path;
    bool is_complete;
    bool has_all_offsets;
};

/* The address in a word of the stack. Code for aarch64 may sign a return address before it saves
 * it, and the signature differs with the depth of the stack. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
address_in(const uintptr_t *word)
{
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = *word;

    __asm__("hint 7" : "+r"(link)); /* XPACLRI, which does nothing on a CPU that cannot sign */
    return link;
#else
    return *word;
#endif
}

#ifdef __powerpc64__
/* On POWER a function saves its return address outside its own frame, in the third word of its
 * caller's. Returns that word, or NULL if it holds something else. */
static const uintptr_t *
find_return_address(const uintptr_t *bottom, const uintptr_t *top, uintptr_t address)
{
    (void)bottom;
    return address_in(top + 2) == address ? top + 2 : NULL;
}
#else
/* Finds the word of a frame that holds the return address. x86 keeps it at the top, and other CPUs
 * somewhere within. Returns NULL if the search finds no such word, or several. */
static const uintptr_t *
find_return_address(const uintptr_t *bottom, const uintptr_t *top, uintptr_t address)
{
    const uintptr_t *found = NULL;

    if (address_in(top - 1) == address)
        return top - 1;
    for (const uintptr_t *word = bottom; word < top; word++) {
        if (address_in(word) == address && found)
            return NULL;
        if (address_in(word) == address)
            found = word;
    }
    return found;
}
#endif

static bool
may_be_inner(enum sdei_papi_call call)
{
    return call == SDEI_PAPI_RESET || call == SDEI_PAPI_OVERFLOW;
}

static _Unwind_Reason_Code
visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    struct path *path = &walk->path;
    uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t *top = (const uintptr_t *)_Unwind_GetCFA(context);
    enum sdei_papi_call call = sdei_libpapi_call_at(_Unwind_GetRegionStart(context));

    if (path->depth == 0 && address != path->addresses[0])
        return _URC_NO_REASON; /* still in our own frames */
    if (path->depth > 0) {
        const uintptr_t *word = find_return_address(walk->callee_top, top, address);

        walk->has_all_offsets &= word != NULL;
        path->offsets[path->depth] = word ? (size_t)(word - walk->frame) : 0;
    }
    path->addresses[path->depth++] = address;
    walk->callee_top = top;

    /* PAPI_accum calls PAPI_reset, and PAPI_profil PAPI_overflow, so look one frame past those. */
    bool was_in_inner = may_be_inner(path->call);

    if (!was_in_inner || call == SDEI_PAPI_ACCUM || call == SDEI_PAPI_PROFILE)
        path->call = call;
    walk->is_complete =
        was_in_inner || path->depth == MAX_DEPTH || (call != SDEI_PAPI_NONE && !may_be_inner(call));
    return walk->is_complete ? _URC_END_OF_STACK : _URC_NO_REASON;
}

SDEI_NOINLINE static enum sdei_papi_call
unwind(const uintptr_t *frame, uintptr_t return_address)
{
    struct walk walk = {
        .frame = frame, .path.addresses = {return_address}, .has_all_offsets = true};

    sdei_busy_begin(); /* libpapi may hold its lock, and the unwinder may be in another library */
    _Unwind_Backtrace(visit_frame, &walk);
    sdei_busy_end();
    if (!walk.is_complete)
        return may_be_inner(walk.path.call) ? walk.path.call : SDEI_PAPI_UNKNOWN;
    /* Two sorts of path are not remembered. One that reached no public function may have left
     * libpapi, for frames whose size varies. One through PAPI_overflow ends in the program, which
     * may call it from too many places. */
    if (walk.has_all_offsets && walk.path.call != SDEI_PAPI_NONE &&
        walk.path.call != SDEI_PAPI_OVERFLOW && atomic_load(&paths_claimed) < MAX_PATHS) {
        size_t index = atomic_fetch_add(&paths_claimed, 1);

        if (index < MAX_PATHS) {
            known_paths[index].path = walk.path;
            atomic_store(&known_paths[index].key, return_address);
        }
    }
    return walk.path.call;
}

static inline bool
is_on_path(const struct path *path, const uintptr_t *frame)
{
    for (size_t i = 1; i < path->depth; i++) {
        uintptr_t address = address_in(frame + path->offsets[i]);

        /* The last address on a reset's path lies in the caller of PAPI_reset. Any other caller
         * matches too, except PAPI_accum. */
        if (address != path->addresses[i])
            return path->call == SDEI_PAPI_RESET && i == path->depth - 1 &&
                   !sdei_libpapi_may_be_in_accum(address);
    }
    return true;
}

enum sdei_papi_call
sdei_papi_caller(const void *frame, const void *return_address)
{
    size_t count = atomic_load(&paths_claimed);

    for (size_t i = 0; i < count && i < MAX_PATHS; i++)
        if (atomic_load(&known_paths[i].key) == (uintptr_t)return_address &&
            is_on_path(&known_paths[i].path, frame))
            return known_paths[i].path.call;
    return sdei_libpapi_is_bound() ? unwind(frame, (uintptr_t)return_address) : SDEI_PAPI_UNKNOWN;
}
