#include "symbols/symbols.h"

#include <dwarf.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/image.h"
#include "symbols/naming.h"
#include "symbols/wrappers.h"
#include "util/fail.h"
#include "util/memory.h"

/* Why an address has no better name. */
enum lack {
    LACKS_NOTHING,
    LACKS_FILE,
    LACKS_SYMBOL,
    LACKS_DEBUG_INFORMATION,
    LACKS_DWO,
};

struct module {
    char *path;
    uint64_t version;
    bool is_ours, was_explained;
    struct image image;
    void *resolved; /* a tree of struct resolution */
    enum lack
        last_lack; /* most modules have some code without lines, which matters only if it counts */
};

struct resolution {
    uint64_t address; /* first, as a search key */
    struct list places;
    enum lack lack;
};

struct module *
symbols_open(struct symbols *symbols, struct module_file file)
{
    FOR_EACH(struct module, known, &symbols->modules)
        if (known->version == file.version && !strcmp(known->path, file.path))
            return known;

    struct module *module = new_zeroed(1, sizeof *module);

    module->path = must(strdup(file.path));
    module->version = file.version;
    module->is_ours = wrappers_has_module(file.path);
    if (file.contents && !module->is_ours)
        image_open(&module->image, file.path, file.contents);
    list_add(&symbols->modules, module);
    return module;
}

static void
add_place(struct list *places, const struct module *module, const char *function,
          struct source_line line, size_t depth)
{
    if (wrappers_has_function(function))
        return;

    struct place *place = new_zeroed(1, sizeof *place);

    place->function = must(strdup(function));
    place->depth = (unsigned)depth;
    /* Line 0 marks code that the compiler merged from several lines. */
    place->location = !line.file    ? must(strdup(basename(module->path)))
                      : line.number ? new_text("%s:%d", basename(line.file), line.number)
                                    : new_text("%s:?", basename(line.file));
    list_add(places, place);
}

/* Whether an inlined function is only a piece of the one round it: a region, or a part that GCC
 * split off and then put back, which it says is called from the function's own heading. */
static bool
is_piece(struct units *units, Dwarf_Die *inlined, Dwarf_Die *outer, struct source_line call)
{
    int heading;

    return naming_is_region(inlined) ||
           (units_declaration(units, *inlined) == units_declaration(units, *outer) &&
            dwarf_decl_line(inlined, &heading) == 0 && heading == call.number);
}

static bool
is_bare_wrapper(struct units *units, Dwarf_Die *function, const char *name, const char *file)
{
    const struct scope *scope = units_declaration(units, *function);

    return file && scope && scope->unit->is_terse && wrappers_has_method(name, file);
}

static void
add_nest(struct list *places, struct module *module, struct unit *unit, struct nest *nest,
         struct source_line line)
{
    struct units *units = &module->image.units;
    bool is_shown = false;

    for (size_t level = nest->count; level--;) {
        Dwarf_Die *function = &nest->functions[level];
        const char *name = naming_function(&module->image, unit, nest, level, line);

        if (name && !is_shown && !is_bare_wrapper(units, function, name, line.file))
            add_place(places, module, name, line, nest->count - 1 - level);
        line = unit_line_in(unit, function, DW_AT_call_file, DW_AT_call_line);
        is_shown = level && is_piece(units, function, function - 1, line);
    }
}

/* Without its .dwo file, nothing says what was inlined. A line of another file is then likely to be
 * a wrapper's, and not the function's. */
static struct source_line
own_line(const struct image *image, struct unit *unit, const struct span *symbol,
         struct source_line line)
{
    if (!line.file || !unit->lacks_dwo)
        return line;

    const char *file = symbol ? unit_opening_line(unit, symbol->start - image->bias).file : NULL;

    return file && !strcmp(file, line.file) && !wrappers_may_have_file(file)
               ? line
               : (struct source_line){0};
}

static enum lack
find_places(struct list *places, struct module *module, uint64_t address)
{
    struct image *image = &module->image;
    struct source_line line = {0};
    struct nest nest;

    image_load(image);

    struct unit *unit = units_find(&image->units, address - image->bias);
    const struct span *symbol = spans_find(&image->symbols, address);

    if (unit) {
        line = unit_line_at(unit, address - image->bias);
        unit_find_nest(unit, address - image->bias, &nest);
        if (nest.count && naming_function(image, unit, &nest, 0, line)) {
            add_nest(places, module, unit, &nest, line);
            return LACKS_NOTHING;
        }
        line = own_line(image, unit, symbol, line);
    }

    char *name = symbol ? naming_symbol(image, unit, symbol)
                        : new_text("%s+0x%" PRIx64, basename(module->path), address);

    add_place(places, module, name, line, 0);
    free(name);
    if (!image->file)
        return LACKS_FILE;
    if (unit && unit->lacks_dwo)
        return LACKS_DWO;
    return !symbol ? LACKS_SYMBOL : !line.file ? LACKS_DEBUG_INFORMATION : LACKS_NOTHING;
}

static int
compare_addresses(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

const struct list *
module_resolve(struct module *module, uint64_t return_address)
{
    struct resolution **found = tfind(&return_address, &module->resolved, compare_addresses);
    struct resolution *resolution = found ? *found : new_zeroed(1, sizeof *resolution);

    if (!found) {
        resolution->address = return_address;
        /* One byte back is inside the call instruction. */
        if (!module->is_ours)
            resolution->lack = find_places(&resolution->places, module, return_address - 1);
        must(tsearch(resolution, &module->resolved, compare_addresses));
    }
    module->last_lack = resolution->lack;
    return &resolution->places;
}

void
module_explain(struct module *module)
{
    static const char *const hints[] = {
        [LACKS_FILE] = "has changed or gone since it was loaded, or could not be opened, so its "
                       "functions have no names",
        [LACKS_SYMBOL] = "has no symbols or debug information for code that counted; for names and "
                         "lines, build it with -g and do not strip it, or install its debug file",
        [LACKS_DEBUG_INFORMATION] =
            "has no debug information for code that counted; for lines and "
            "inlined functions, build it with -g, or install its debug file",
        [LACKS_DWO] = "has debug information in a .dwo file that is missing or out of date; for "
                      "lines and inlined functions, put it back, or build without -gsplit-dwarf",
    };

    if (module->last_lack == LACKS_NOTHING || module->was_explained)
        return;
    warning("warning: '%s' %s", module->path, hints[module->last_lack]);
    module->was_explained = true;
}

static void
free_place(void *item)
{
    struct place *place = item;

    free(place->function);
    free(place->location);
    free(place);
}

static void
free_resolution(void *item)
{
    list_clear(&((struct resolution *)item)->places, free_place);
    free(item);
}

static void
free_module(void *item)
{
    struct module *module = item;

    tdestroy(module->resolved, free_resolution);
    image_close(&module->image);
    free(module->path);
    free(module);
}

void
symbols_free(struct symbols *symbols)
{
    list_clear(&symbols->modules, free_module);
}
