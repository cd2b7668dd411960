#include "symbols/image.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/memory.h"

/* As a last resort, libdw would ask the servers that this variable names. It has no other switch.
 */
static int
find_local_debug_file(Dwfl_Module *file, void **user, const char *name, Dwarf_Addr base,
                      const char *path, const char *link, GElf_Word checksum, char **found)
{
    static const char variable[] = "DEBUGINFOD_URLS";
    const char *value = getenv(variable);
    char *servers = value ? must(strdup(value)) : NULL;

    unsetenv(variable);

    int result = dwfl_standard_find_debuginfo(file, user, name, base, path, link, checksum, found);

    if (servers)
        setenv(variable, servers, true);
    free(servers);
    return result;
}

void
image_open(struct image *image, const char *path, const char *contents)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_local_debug_file,
                                             .section_address = dwfl_offline_section_address};
    int descriptor = open(contents, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return;
    image->session = must(dwfl_begin(&callbacks));
    image->file = dwfl_report_elf(image->session, path, path, descriptor, 0, true);
    if (!image->file)
        close(descriptor);
    dwfl_report_end(image->session, NULL, NULL);
}

static const char *
path_of(const struct image *image)
{
    return dwfl_module_info(image->file, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

static const char *
bytes_of(const struct image *image, size_t *size)
{
    Dwarf_Addr bias;

    return image->file ? elf_rawfile(dwfl_module_getelf(image->file, &bias), size) : NULL;
}

static void
index_units(struct image *image)
{
    Dwarf *dwarf = dwfl_module_getdwarf(image->file, &image->bias);

    if (dwarf)
        units_index(&image->units, dwarf);
}

/* libdw looks for .dwo files beside the file that it has open, and cannot be told of another
 * folder. So a copy gives way to the original, if they are still the same. */
static void
prefer_original(struct image *image)
{
    struct image original = {.is_loaded = true};
    size_t size = 0, original_size = 0;

    image_open(&original, path_of(image), path_of(image));

    const char *bytes = bytes_of(image, &size),
               *original_bytes = bytes_of(&original, &original_size);

    if (bytes && original_bytes && size == original_size && !memcmp(bytes, original_bytes, size)) {
        image_close(image);
        *image = original;
        index_units(image);
    } else {
        image_close(&original);
    }
}

static bool
is_sign_of_fortran(const char *name, const GElf_Sym *symbol)
{
    if (GELF_ST_TYPE(symbol->st_info) == STT_FILE)
        return !fnmatch("*.f", name, FNM_CASEFOLD) || !fnmatch("*.f[0-9][0-9]", name, FNM_CASEFOLD);
    return !strncmp(name, "_gfortran_", strlen("_gfortran_")) || strstr(name, "_MOD_");
}

/* libdw's own search reads the whole table for each address. */
static void
index_symbols(struct image *image)
{
    for (int i = 1, count = dwfl_module_getsymtab(image->file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(image->file, i, &symbol, &start, &section, NULL, NULL);

        if (!name || !*name)
            continue;

        int type = GELF_ST_TYPE(symbol.st_info);

        image->has_fortran |= is_sign_of_fortran(name, &symbol);
        /* Exported symbols come last in the table, so they outrank their local aliases. */
        if (section != SHN_UNDEF &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE))
            spans_add(&image->symbols,
                      (struct span){start, start + symbol.st_size, (void *)name, (size_t)i});
    }
    spans_sort(&image->symbols);
}

/* It is in every stack and never counts, and unpacking its debug information would take longer
 * than all the rest. */
static bool
is_c_library(const char *path)
{
    return !fnmatch("libc.so.*", basename(path), 0) || !fnmatch("libc-2.*.so", basename(path), 0);
}

void
image_load(struct image *image)
{
    if (image->is_loaded || !image->file)
        return;
    image->is_loaded = true;
    if (!is_c_library(path_of(image)))
        index_units(image);
    if (image->units.is_split)
        prefer_original(image);
    index_symbols(image);
}

void
image_close(struct image *image)
{
    units_free(&image->units);
    list_clear(&image->symbols, free);
    dwfl_end(image->session);
}
