#include "observe/stacks.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "protocol/settings.h"
#include "util/memory.h"

enum {
    LONGEST_TEXT = 16 * 1024, /* C++ templates can make a name of any length */
};

/* The modules of one arena, by number. */
struct modules {
    struct module *by_number[MAX_MODULES];
};

/* A place's number in the records. */
struct numbered {
    const struct place *place;
    uint64_t number;
};

struct numbering {
    struct list all;
    struct sdei_table by_place;
};

static const struct place cut_off = {"[more callers]", "", 0}, unknown = {"[unknown]", "", 0};

static bool
is_unchanged(const char *path, const struct sdei_module *module)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_ino == module->inode &&
           (uint64_t)file.st_size == module->size &&
           as_nanoseconds(file.st_mtim) == module->modified_at;
}

static void
open_modules(struct modules *modules, struct stack_request *request, struct sdei_scan *scan,
             uint64_t next)
{
    char path[PATH_MAX];

    for (const struct sdei_module *module;
         (module = sdei_scan_next(scan, &next, SDEI_BLOCK_MODULE, sizeof *module));) {
        char *copy = new_text(MODULE_COPY_FORMAT, request->arena_stem, module->identity);
        struct module_file file = {arena_scan_text(scan, module->path, path, sizeof path), NULL,
                                   module->identity ^ module->modified_at};

        file.contents = access(copy, R_OK) == 0 ? copy : is_unchanged(path, module) ? path : NULL;
        modules->by_number[module->number % MAX_MODULES] = symbols_open(&request->symbols, file);
        free(copy);
    }
}

/* NULL if the scan is damaged. */
static const struct sdei_stack *
stack_at(struct sdei_scan *scan, uint64_t address, size_t *depth)
{
    const struct sdei_stack *stack = sdei_scan_read(scan, address, sizeof *stack);

    *depth = stack ? stack->depth : 0;
    scan->is_damaged |= *depth > MAX_STACK_DEPTH;
    return sdei_scan_read(scan, address, sizeof *stack + *depth * sizeof *stack->frames);
}

/* Adds the stack's places to a list, and returns the index of the frame that has the first. */
static size_t
resolve(const struct modules *modules, const struct sdei_frame *frames, size_t depth,
        struct list *places)
{
    size_t first = 0;

    for (size_t i = 0; i < depth; i++) {
        struct module *module = modules->by_number[frames[i].module % MAX_MODULES];
        const struct list *inlined = module ? module_resolve(module, frames[i].address)
                                            : &(struct list){(void *[]){(void *)&unknown}, 1};

        if (!places->count && inlined->count && module)
            module_explain(module);
        first = places->count ? first : i;
        FOR_EACH(const struct place, place, inlined)
            if (places->count < MAX_PLACES - 1)
                list_add(places, place);
    }
    if (depth == MAX_STACK_DEPTH || places->count == MAX_PLACES - 1)
        list_add(places, &cut_off);
    if (depth && !places->count)
        list_add(places, &unknown);
    return first;
}

static bool
is_of_place(const void *numbered, const void *place)
{
    return ((const struct numbered *)numbered)->place == place;
}

static void
put_cut(const char *text)
{
    char *cut = must(strndup(text, LONGEST_TEXT));

    writer_put_text(cut);
    free(cut);
}

/* Writes the place's record, unless that has been done. */
static uint64_t
number_of(struct numbering *numbering, struct writer *writer, const struct place *place)
{
    uint32_t hash = sdei_hash_word((uintptr_t)place);
    struct numbered *found = sdei_table_find(&numbering->by_place, hash, is_of_place, place);

    if (found)
        return found->number;
    found = new_zeroed(1, sizeof *found);
    *found = (struct numbered){place, numbering->all.count};
    list_add(&numbering->all, found);
    hash_table_add(&numbering->by_place, hash, found);
    writer_begin(writer, RECORD_PLACE);
    put_cut(place->function);
    put_cut(place->location);
    return found->number;
}

static void
write_stack(struct numbering *numbering, struct writer *writer, const struct list *places,
            uint64_t weight)
{
    FOR_EACH(const struct place, place, places)
        number_of(numbering, writer, place);
    writer_begin(writer, RECORD_STACK);
    writer_put(weight);
    FOR_EACH(const struct place, place, places)
        writer_put(number_of(numbering, writer, place));
}

/* A stack's modules are older than it is, so one look at the list has them all. */
static void
write_profile(struct tracks *tracks, struct sdei_scan *scan, uint64_t newest)
{
    struct stack_request *request = tracks->choice->stacks;
    struct list addresses = arena_scan_blocks(scan, newest, 0, SDEI_BLOCK_STACK);
    struct numbering numbering = {.all = {0}};
    struct modules modules = {0};
    uint64_t index;

    if ((addresses.count || tracks->has_news) &&
        tracks_find(tracks, scan, request->event, &index)) {
        writer_begin(tracks->writer, RECORD_PROFILE);
        writer_put(index);
        writer_put((uint64_t)request->count);
        open_modules(&modules, request, scan, newest);
    } else {
        list_clear(&addresses, NULL);
    }
    FOR_EACH(const void, address, &addresses) {
        size_t depth;
        const struct sdei_stack *stack = stack_at(scan, (uintptr_t)address, &depth);
        uint64_t weight = stack ? atomic_load(&stack->weight) : 0;
        struct list places = {0};

        if (!weight || !arena_scan_is_sound(scan))
            continue;
        resolve(&modules, stack->frames, depth, &places);
        write_stack(&numbering, tracks->writer, &places, weight);
        list_clear(&places, NULL);
    }
    sdei_table_forget(&numbering.by_place);
    list_clear(&numbering.all, free);
    list_clear(&addresses, NULL);
}

static void
report_stop(const struct tracks *tracks, struct sdei_scan *scan, uint64_t address, uint64_t newest,
            bool is_waiting)
{
    struct stack_request *request = tracks->choice->stacks;
    const struct sdei_break *block = sdei_scan_read(scan, address, sizeof *block);
    size_t depth = 0;
    const struct sdei_stack *stack = block ? stack_at(scan, block->stack, &depth) : NULL;
    struct modules modules = {0};

    block = sdei_scan_read(scan, address, sizeof *block + depth * sizeof *block->addresses);
    open_modules(&modules, request, scan, newest);
    if (!block || !stack || !depth || !arena_scan_is_sound(scan))
        return;

    struct stop stop = {tracks->writer->pid,
                        tracks->writer->rank.number,
                        block->tid,
                        is_waiting,
                        .beacon = block->beacon,
                        .state = address + offsetof(struct sdei_break, state)};

    stop.return_address = block->addresses[resolve(&modules, stack->frames, depth, &stop.places)];
    request->on_break(request->user, &stop);
    list_clear(&stop.places, NULL);
}

static void
serve_breaks(const struct tracks *tracks, struct sdei_scan *scan, uint64_t newest, bool is_last)
{
    struct list addresses = arena_scan_blocks(scan, newest, 0, SDEI_BLOCK_BREAK);

    FOR_EACH(const void, address, &addresses) {
        struct sdei_break *block = (void *)sdei_scan_read(scan, (uintptr_t)address, sizeof *block);

        if (!block || atomic_load(&block->state) == SDEI_BREAK_RELEASED)
            continue;

        bool is_waiting = atomic_exchange(&block->state, SDEI_BREAK_SEEN) == SDEI_BREAK_WAITING;

        if (tracks->choice->stacks->on_break)
            report_stop(tracks, scan, (uintptr_t)address, newest, is_waiting && !is_last);
        atomic_store(&block->state, SDEI_BREAK_RELEASED);
    }
    list_clear(&addresses, NULL);
}

void
stacks_look(struct tracks *tracks, struct sdei_scan *scan, bool is_last)
{
    uint64_t newest = atomic_load(&((const struct arena *)scan->user)->header->extras);

    if (tracks->choice->stacks->is_break)
        serve_breaks(tracks, scan, newest, is_last);
    else if (is_last)
        write_profile(tracks, scan, newest);
}
