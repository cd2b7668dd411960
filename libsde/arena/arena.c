#include "arena/arena.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "arena/identity.h"
#include "arena/places.h"
#include "base/hooks.h"
#include "base/memory.h"
#include "base/pages.h"

struct sdei_location sdei_arena_location;

/* The header of a private arena. Before the arena is opened, it is the pattern for a file's. It is
 * written at load and in a new child, and after that only through its atomic fields. */
static struct sdei_header private_header;

/* What a private arena has for a file. */
static struct sdei_file no_file = {.header = &private_header};

/* NULL until the arena is opened. The thread that swaps a file in has opened it, and a child that
 * leaves clears it. */
static _Atomic(struct sdei_file *) file;

/* The errno of the first failure to publish, which any thread may set. It lasts over a fork, since
 * the child's blocks may then be private ones, which no reader would find. */
static _Atomic int failure;

/* That of the nearest ancestor that had a file. Only a child that is leaving writes it. */
static struct sdei_header *ancestors_header;

/* Whether that header counts this process among its unseen children. A child that is leaving sets
 * it, and any thread clears it. */
static _Atomic bool is_unseen;

void
sdei_arena_fail(int error)
{
    const struct sdei_file *own = atomic_load(&file);
    struct sdei_header *shared = own && own != &no_file ? own->header : ancestors_header;

    /* A private arena that has never been anything else still has every count. */
    if (error == ENOMEM || ancestors_header)
        atomic_store(&private_header.error, (uint32_t)error);
    if (shared)
        atomic_store(&shared->error, (uint32_t)error);
    if (!atomic_exchange(&failure, error))
        sdei_places_report(error, shared);
}

/* A function in .preinit_array may call us before libc has set `environ`. */
void
sdei_arena_configure(void)
{
    static _Atomic bool is_configured;

    if (!environ || atomic_load(&is_configured) || atomic_exchange(&is_configured, true))
        return;

    int saved_errno = errno;
    bool is_published = sdei_places_read();

    sdei_identify_process(&private_header);
    sdei_identify_launch(&private_header);
    if (is_published)
        sdei_identify_host(&private_header);
    if (is_published && (sdei_arena_is_open() || !sdei_sharing_begin()))
        sdei_arena_fail(sdei_arena_is_open() ? EALREADY : ENOMEM);
    errno = saved_errno;
}

bool
sdei_arena_is_open(void)
{
    sdei_sharing_notice_fork();
    return atomic_load(&file);
}

static void
locate(const struct sdei_file *own)
{
    atomic_store(&sdei_arena_location.path, own && own != &no_file ? (uintptr_t)own->path : 0);
    atomic_store(&sdei_arena_location.nonce, own ? own->header->nonce : 0);
    atomic_store(&sdei_arena_location.header, own ? (uintptr_t)own->header : 0);
}

/* Threads that race here each make a file, under a nonce of its own, and all but one remove it. */
static void
open_arena(void)
{
    bool is_published = sdei_sharing_has_begun() && !atomic_load(&failure);
    struct sdei_file *made = is_published ? sdei_places_create_file(&private_header) : NULL;
    int error = is_published && !made ? errno : 0;

    if (!atomic_compare_exchange_strong(&file, &(struct sdei_file *){NULL},
                                        made ? made : &no_file)) {
        if (made)
            sdei_file_discard(made);
        return;
    }
    locate(atomic_load(&file));
    if (made)
        error = sdei_places_announce(made);
    if (error)
        sdei_arena_fail(error);
}

struct sdei_header *
sdei_arena_open(void)
{
    if (!sdei_arena_is_open()) {
        int saved_errno = errno;

        open_arena();
        errno = saved_errno;
    }
    return atomic_load(&file)->header;
}

static void *
allocate(size_t size, bool needs_own_lines)
{
    sdei_arena_open();

    struct sdei_file *own = atomic_load(&file);
    int saved_errno = errno;
    void *memory = NULL;

    if (own != &no_file && !atomic_load(&failure) &&
        !(memory =
              sdei_file_alloc(own, size, needs_own_lines ? SDEI_CACHE_LINE : sizeof(uint64_t))))
        sdei_arena_fail(errno);
    if (!memory && !(memory = sdei_alloc_shown(size, needs_own_lines)))
        sdei_arena_fail(ENOMEM);
    errno = saved_errno;
    return memory;
}

void *
sdei_arena_alloc(enum sdei_block_type type, size_t size)
{
    bool is_one_threads = type == SDEI_BLOCK_TALLY || type == SDEI_BLOCK_BINS ||
                          type == SDEI_BLOCK_PATH || type == SDEI_BLOCK_GAIN ||
                          type == SDEI_BLOCK_SLICES;
    struct sdei_block *block = allocate(size, is_one_threads);

    if (block)
        *block = (struct sdei_block){(uint32_t)size, type, 0};
    return block;
}

const char *
sdei_arena_copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = allocate(size, false);

    return copy ? memcpy(copy, text, size) : NULL;
}

const char *
sdei_arena_share_text(const char *lasting_text)
{
    return sdei_arena_open() == &private_header ? lasting_text : sdei_arena_copy_text(lasting_text);
}

static bool
may_link(void)
{
    return !atomic_load(&failure) || atomic_load(&file) == &no_file;
}

void
sdei_arena_push(_Atomic uint64_t *list, struct sdei_block *block)
{
    if (!may_link())
        return;
    block->next = atomic_load(list);
    while (!atomic_compare_exchange_weak(list, &block->next, (uintptr_t)block))
        continue;
}

void
sdei_arena_point(_Atomic uint64_t *field, const void *block)
{
    if (!block || may_link())
        atomic_store(field, (uintptr_t)block);
}

/* With no fork handlers, the child may have changed a variable already, so the doubt stays. */
void
sdei_arena_inherit_variables(void)
{
    if (ancestors_header)
        atomic_fetch_add(&ancestors_header->unseen_children, 1);
    atomic_store(&is_unseen, ancestors_header && sdei_sharing_was_prepared());
}

void
sdei_arena_account_for_variables(void)
{
    if (atomic_exchange(&is_unseen, false))
        atomic_fetch_sub(&ancestors_header->unseen_children, 1);
}

bool
sdei_arena_is_own(void)
{
    sdei_sharing_notice_fork();
    return private_header.pid == (uint32_t)getpid();
}

void
sdei_arena_set_finished(bool is_finished)
{
    const struct sdei_file *own = sdei_arena_is_open() ? atomic_load(&file) : NULL;
    int saved_errno = errno;

    if (own)
        atomic_store(&own->header->finished_at, is_finished ? sdei_monotonic_now() : 0);
    if (own && own != &no_file && sdei_places_is_remote(own))
        sdei_file_flush(own);
    errno = saved_errno;
}

bool
sdei_arena_is_inherited(void)
{
    return atomic_load(&private_header.flags) & SDEI_HEADER_INHERITED;
}

void
sdei_arena_end_inheritance(void)
{
    atomic_store(&private_header.flags, 0);
}

/* The flag comes first, since a reader trusts the arena once that has the child's pid. */
static void
identify_child(void)
{
    if (atomic_load(&file) == &no_file)
        atomic_store(&private_header.flags, SDEI_HEADER_INHERITED);
    sdei_identify_process(&private_header);
    locate(atomic_load(&file));
}

static void
leave_parents_file(void)
{
    const struct sdei_file *parents = atomic_load(&file);

    atomic_store(&is_unseen, false);
    if (parents && parents != &no_file) {
        int error = sdei_file_leave(parents);

        if (ancestors_header)
            sdei_pages_unmap(ancestors_header, sizeof *ancestors_header, 0);
        ancestors_header = parents->family_header;
        atomic_store(&file, NULL);
        if (error)
            sdei_arena_fail(error);
    }
    identify_child();
}

static void
keep_private_arena(void)
{
    if (!sdei_sharing_has_begun())
        identify_child();
}

SDEI_HOOK(SDEI_START_BASE, SDEI_LEAVING_ARENA, leave_parents_file)
SDEI_HOOK(SDEI_START_BASE, SDEI_IN_FORK_CHILD, keep_private_arena)
