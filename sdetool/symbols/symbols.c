#include "symbols/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct module {
    char *path;
    uint64_t version;
    bool has_changed, was_explained;
    Dwfl *session;
    Dwfl_Module *file; /* NULL if it cannot be read */
    void *resolved;    /* a tree of struct resolution */
};

struct resolution {
    uint64_t address; /* first, as a search key */
    struct list places;
};

struct module *
symbols_open(struct symbols *symbols, struct module_file file)
{
    const char *path = file.path;
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};

    FOR_EACH(struct module, known, &symbols->modules)
        if (known->version == file.version && !strcmp(known->path, path))
            return known;

    struct module *module = new_zeroed(1, sizeof *module);

    module->path = must(strdup(path));
    module->session = must(dwfl_begin(&callbacks));
    module->version = file.version;
    module->has_changed = !file.contents;

    int contents = file.contents ? open(file.contents, O_RDONLY | O_CLOEXEC) : -1;

    if (contents >= 0 &&
        !(module->file = dwfl_report_elf(module->session, path, path, contents, 0, true)))
        close(contents);
    dwfl_report_end(module->session, NULL, NULL);
    list_add(&symbols->modules, module);
    return module;
}

/* The inline increment, and the C++ classes round the call, are not where an event comes from. */
static void
add_place(struct list *places, const struct module *module, const char *name, const char *file,
          int line)
{
    char *function = strncmp(name, "_Z", 2) ? NULL : __cxa_demangle(name, NULL, NULL, NULL);

    if (!function)
        function = must(strdup(name));
    if (file && (!strcmp(basename(file), "sde.h") || !strcmp(basename(file), "sde_lib.hpp") ||
                 !strcmp(basename(file), "sde_optional.h") || !strcmp(basename(file), "sde.hpp"))) {
        free(function);
        return;
    }

    struct place *place = new_zeroed(1, sizeof *place);

    place->function = function;
    place->depth = 0;
    place->location =
        file ? new_text("%s:%d", basename(file), line) : must(strdup(basename(module->path)));
    list_add(places, place);
}

static const char *
name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

    return name ? name : dwarf_diename(function);
}

static Dwarf_Word
number_of(Dwarf_Die *scope, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;

    dwarf_formudata(dwarf_attr(scope, name, &attribute), &number);
    return number;
}

/* The scopes that hold an address, innermost first, which the caller frees. */
static int
find_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int count = unit && dwarf_getscopes(unit, address, &lexical) > 0
                    ? dwarf_getscopes_die(lexical, scopes)
                    : 0;

    free(lexical);
    return count;
}

static void
find_places(struct list *places, const struct module *module, uint64_t address)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = module->file ? dwfl_module_addrdie(module->file, address, &bias) : NULL;
    Dwfl_Line *source = module->file ? dwfl_module_getsrc(module->file, address) : NULL;
    const char *name = module->file ? dwfl_module_addrname(module->file, address) : NULL;
    int line = 0;
    const char *file = dwfl_lineinfo(source, NULL, &line, NULL, NULL, NULL);
    Dwarf_Die *scopes = NULL;
    Dwarf_Files *files;
    int count = find_scopes(unit, address - bias, &scopes);

    for (int i = 0; i < count; i++) {
        Dwarf_Die *scope = &scopes[i];

        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine || !name_of(scope) ||
            dwarf_getsrcfiles(unit, &files, NULL) != 0)
            continue;
        add_place(places, module, name_of(scope), file, line);
        file = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL);
        line = (int)number_of(scope, DW_AT_call_line);
    }
    free(scopes);

    /* What follows a dot or an @ is the compiler's or the linker's: "work.constprop.0". */
    char *plain = name ? must(strndup(name, strcspn(name, ".@")))
                       : new_text("%s+0x%" PRIx64, basename(module->path), address);

    add_place(places, module, plain, file, line);
    free(plain);
}

static int
compare_addresses(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;

    return (first > second) - (first < second);
}

const struct list *
module_resolve(struct module *module, uint64_t return_address)
{
    struct resolution **found = tfind(&return_address, &module->resolved, compare_addresses);

    if (found)
        return &(*found)->places;

    struct resolution *resolution = new_zeroed(1, sizeof *resolution);

    resolution->address = return_address;
    find_places(&resolution->places, module, return_address - 1); /* inside the call instruction */
    must(tsearch(resolution, &module->resolved, compare_addresses));
    return &resolution->places;
}

void
module_explain(struct module *module)
{
    if (module->has_changed && !module->was_explained)
        warning(
            "warning: '%s' has changed or gone since it was loaded, so its functions have no names",
            module->path);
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
    dwfl_end(module->session);
    free(module->path);
    free(module);
}

void
symbols_free(struct symbols *symbols)
{
    list_clear(&symbols->modules, free_module);
}
