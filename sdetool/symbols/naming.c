#include "symbols/naming.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/spelling.h"
#include "util/memory.h"

/* A search for the function whose source holds a line. It takes the nearest at or above the line.
 */
struct search {
    struct image *image;
    struct source_line target;
    int line;        /* of the best so far */
    char *name;      /* of the best so far, unless that is a region */
    int region_line; /* where that region opens */
};

static const char *name_scope(struct image *image, struct scope *scope, unsigned depth);

static const char *
text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *
linkage_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);

    return name ? name : text_of(die, DW_AT_MIPS_linkage_name);
}

static const char *
short_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_name);

    return name ? name : linkage_name(die);
}

bool
naming_is_region(Dwarf_Die *function)
{
    const char *name = short_name(function);

    return name && (strstr(name, "._omp_") || strstr(name, ".omp_"));
}

/* Clang's ".omp_outlined." says nothing of its holder, unlike GCC's "solve._omp_fn.0". */
static bool
is_loose_name(const char *name)
{
    return name && !strncmp(name, ".omp_", strlen(".omp_"));
}

static bool
is_loose_region(Dwarf_Die *function)
{
    return is_loose_name(short_name(function));
}

static bool
is_call_operator(Dwarf_Die *function)
{
    const char *name = short_name(function);

    return name && !strncmp(name, "operator()", strlen("operator()"));
}

static bool
is_fortran(struct unit *unit)
{
    int language = dwarf_srclang(&unit->top);

    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

/* Terse information has no scopes, but the symbol of a copy that is not inlined does. */
static const char *
mangled_name(struct image *image, struct scope *scope)
{
    const char *name = linkage_name(&scope->die);
    const struct span *symbol = !name && scope->unit->is_terse && scope->code
                                    ? spans_find(&image->symbols, scope->code + image->bias)
                                    : NULL;

    name = symbol ? symbol->owner : name;
    return name && spelling_is_mangled(name) ? name : NULL;
}

/* With -g1, GCC may say no more of a lambda than that the user did not declare its operator. */
static bool
is_loose_lambda(struct image *image, struct scope *scope)
{
    return !scope->parent && is_call_operator(&scope->die) &&
           dwarf_hasattr(&scope->die, DW_AT_artificial) && !mangled_name(image, scope);
}

/* Clang puts a lambda's linkage name on its definition alone, so take that while we have it. */
static struct scope *
declaration_of(struct image *image, Dwarf_Die function)
{
    struct scope *scope = units_declaration(&image->units, function);
    const char *name = linkage_name(&function);

    if (scope && !scope->name && name && spelling_is_mangled(name) && !naming_is_region(&function))
        scope->name = spelling_of_symbol(name, false);
    return scope;
}

static char *
qualify(struct image *image, struct scope *holder, const char *name, unsigned depth)
{
    struct scope *declared = holder ? declaration_of(image, holder->die) : NULL;
    const char *outer = declared ? name_scope(image, declared, depth + 1) : NULL;

    return outer ? new_text("%s::%s", outer, name) : must(strdup(name));
}

static char *
spell_region(struct image *image, struct scope *region, unsigned depth)
{
    const char *symbol = short_name(&region->die), *name = NULL;
    struct scope *holder = region->parent;

    if (!holder && !strncmp(symbol, "MAIN__.", strlen("MAIN__.")))
        FOR_EACH(struct scope, scope, &region->unit->scopes)
            if (dwarf_hasattr(&scope->die, DW_AT_main_subprogram))
                holder = scope;
    if (holder && dwarf_tag(&holder->die) == DW_TAG_subprogram &&
        (holder = declaration_of(image, holder->die)))
        name = name_scope(image, holder, depth + 1);
    return name ? must(strdup(name)) : spelling_of_symbol(symbol, is_fortran(region->unit));
}

static char *
spell_function(struct image *image, struct scope *scope, unsigned depth)
{
    const char *name = short_name(&scope->die), *mangled = mangled_name(image, scope);
    struct scope *parent = scope->parent;

    if (naming_is_region(&scope->die))
        return spell_region(image, scope, depth);
    if (mangled)
        return spelling_of_symbol(mangled, false);
    if (!name)
        return NULL;
    if (is_fortran(scope->unit) || spelling_is_mangled(name))
        return spelling_of_symbol(name, false);
    if (parent && is_call_operator(&scope->die) &&
        (dwarf_hasattr(&scope->die, DW_AT_artificial) || !short_name(&parent->die)))
        return qualify(image, parent->parent, LAMBDA, depth);
    /* A function that is straight inside another is GNU C's, or was only declared there. */
    if (parent && dwarf_tag(&parent->die) == DW_TAG_subprogram)
        parent = NULL;
    return qualify(image, parent, name, depth);
}

static char *
spell_container(struct image *image, struct scope *scope, unsigned depth)
{
    Dwarf_Attribute signature;
    Dwarf_Die die = scope->die;

    /* With -fdebug-types-section, a class is only a reference to a unit of its own. */
    if (dwarf_attr(&scope->die, DW_AT_signature, &signature) &&
        !dwarf_formref_die(&signature, &die))
        die = scope->die;

    const char *name = text_of(&die, DW_AT_name);

    if (!name)
        name = dwarf_tag(&die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
    return qualify(image, scope->parent, name, depth);
}

static const char *
name_scope(struct image *image, struct scope *scope, unsigned depth)
{
    if (!scope->name && depth < DEEPEST_NESTING) {
        char *name = dwarf_tag(&scope->die) == DW_TAG_subprogram
                         ? spell_function(image, scope, depth)
                         : spell_container(image, scope, depth);

        free(scope->name); /* set meanwhile only if the scopes run in a circle */
        scope->name = name;
    }
    return scope->name;
}

static bool
is_in_reach(const struct search *search, struct source_line line)
{
    return line.file && line.number > 0 && line.number >= search->line &&
           line.number <= search->target.number && !strcmp(line.file, search->target.file);
}

/* The instances of a template share their lines, so a tie keeps only what they have in common. */
static void
offer_name(struct search *search, const char *name, int line)
{
    char *rival = search->name;

    if (!name || (line == search->line && rival && !strcmp(rival, name)))
        return;
    if (line > search->line || !rival) {
        search->name = must(strdup(name));
    } else {
        char *plain = spelling_without_templates(name), *other = spelling_without_templates(rival);
        bool is_outer = strlen(plain) <= strlen(other);

        search->name = is_outer ? plain : other;
        free(is_outer ? other : plain);
    }
    search->line = line;
    free(rival);
}

static void
offer_function(struct search *search, Dwarf_Die function, int line)
{
    struct scope *scope = declaration_of(search->image, function);
    int heading;

    /* A lambda that opens on a region's first line is inside the region. */
    if (is_call_operator(&function) && dwarf_decl_line(&function, &heading) == 0 &&
        heading >= search->target.number)
        return;
    if (scope && !is_loose_lambda(search->image, scope))
        offer_name(search, name_scope(search->image, scope, 0), line);
}

/* Only a region that opens above the target can hold it. */
static void
offer_region(struct search *search, struct source_line opening, int line)
{
    if (line == search->line || opening.number <= 0 || opening.number >= search->target.number)
        return;
    free(search->name);
    search->name = NULL;
    search->line = line;
    search->region_line = opening.number;
}

static void
offer_symbol(struct search *search, struct unit *unit, const struct span *symbol, int line)
{
    char *name = spelling_of_symbol(symbol->owner, false);

    if (is_loose_name(name))
        offer_region(search, unit_opening_line(unit, symbol->start - search->image->bias), line);
    else
        offer_name(search, name, line);
    free(name);
}

/* The level of the function that a loose region was inlined in, which is 0 if there is none. */
static size_t
skip_loose_regions(struct nest *nest, size_t level)
{
    while (level && is_loose_region(&nest->functions[level]))
        level--;
    return level;
}

static struct source_line
opening_line(struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;

    return dwarf_ranges(function, 0, &base, &start, &end) > 0 ? unit_opening_line(unit, start)
                                                              : (struct source_line){0};
}

static void
offer_row(struct search *search, struct unit *unit, Dwarf_Line *row)
{
    struct source_line line = source_line_of(row);
    Dwarf_Addr address;
    struct nest nest;

    /* A row that another overrides says nothing of the code at its address. */
    if (!is_in_reach(search, line) || dwarf_lineaddr(row, &address) != 0 ||
        dwarf_getsrc_die(&unit->root, address) != row)
        return;
    unit_find_nest(unit, address, &nest);

    Dwarf_Die *function =
        nest.count ? &nest.functions[skip_loose_regions(&nest, nest.count - 1)] : NULL;

    if (!function || !short_name(function)) {
        /* -gline-tables-only leaves out some functions, and the names of others. */
        const struct span *symbol =
            spans_find(&search->image->symbols, address + search->image->bias);

        if (symbol)
            offer_symbol(search, unit, symbol, line.number);
    } else if (is_loose_region(function)) {
        offer_region(search, opening_line(unit, function), line.number);
    } else {
        offer_function(search, *function, line.number);
    }
}

/* The call that starts a region has the line of its pragma, so the line table leads to the holder,
 * by way of any outer regions. Declarations serve for a holder that has no code in the unit. */
static char *
find_holder(struct image *image, struct unit *unit, struct source_line target)
{
    Dwarf_Lines *rows = NULL;
    size_t count = 0;

    if (!target.file || dwarf_getsrclines(&unit->root, &rows, &count) != 0)
        return NULL;
    while (target.number > 0) {
        struct search search = {.image = image, .target = target};

        for (size_t i = count; i--;)
            offer_row(&search, unit, dwarf_onesrcline(rows, i));
        FOR_EACH(struct scope, scope, &unit->scopes) {
            struct source_line line =
                unit_line_in(unit, &scope->die, DW_AT_decl_file, DW_AT_decl_line);

            if (is_in_reach(&search, line) && line.number > search.line &&
                dwarf_tag(&scope->die) == DW_TAG_subprogram && !is_loose_region(&scope->die))
                offer_function(&search, scope->die, line.number);
        }
        if (search.name)
            return search.name;
        target.number = search.region_line;
    }
    return NULL;
}

const char *
naming_function(struct image *image, struct unit *unit, struct nest *nest, size_t level,
                struct source_line line)
{
    Dwarf_Die *function = &nest->functions[skip_loose_regions(nest, level)];
    struct scope *scope = declaration_of(image, *function);

    if (!scope)
        return short_name(function);
    if (!scope->name && is_loose_region(function)) {
        scope->name = find_holder(image, unit, opening_line(unit, function));
    } else if (!scope->name && is_loose_lambda(image, scope)) {
        char *holder = find_holder(image, unit, line);

        scope->name = holder ? new_text("%s::" LAMBDA, holder) : must(strdup(LAMBDA));
        free(holder);
    } else if (!scope->name && !short_name(function) && scope->code) {
        const struct span *symbol = spans_find(&image->symbols, scope->code + image->bias);

        scope->name = symbol ? naming_symbol(image, unit, symbol) : NULL;
    }
    return name_scope(image, scope, 0);
}

char *
naming_symbol(struct image *image, struct unit *unit, const struct span *symbol)
{
    char *holder =
        unit && is_loose_name(symbol->owner)
            ? find_holder(image, unit, unit_opening_line(unit, symbol->start - image->bias))
            : NULL;

    return holder ? holder : spelling_of_symbol(symbol->owner, image->has_fortran);
}
