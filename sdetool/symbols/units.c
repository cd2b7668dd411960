#include "symbols/units.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/spans.h"
#include "util/memory.h"

static bool
is_unit_of(const void *unit, const void *handle)
{
    return ((const struct unit *)unit)->root.cu == handle;
}

static bool
is_scope_of(const void *scope, const void *bytes)
{
    return ((const struct scope *)scope)->die.addr == bytes;
}

static struct scope *
find_scope(const struct units *units, Dwarf_Die die)
{
    return sdei_table_find(&units->scopes_by_die, sdei_hash_word((uintptr_t)die.addr), is_scope_of,
                           die.addr);
}

/* Returns the start of the first range, or 0. */
static Dwarf_Addr
add_ranges(struct list *spans, Dwarf_Die *die, void *owner)
{
    Dwarf_Addr base, start, end, first = 0;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        spans_add(spans, (struct span){start, end, owner, SIZE_MAX - spans->count});
        first = first ? first : start;
    }
    return first;
}

static struct unit *
add_unit(struct units *units, Dwarf_Die root)
{
    struct unit *unit = new_zeroed(1, sizeof *unit);

    unit->root = root;
    list_add(&units->all, unit);
    hash_table_add(&units->by_handle, sdei_hash_word((uintptr_t)root.cu), unit);
    return unit;
}

void
units_index(struct units *units, Dwarf *dwarf)
{
    Dwarf_Die root;
    uint8_t type;

    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &root, NULL) == 0;) {
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_ranges(&units->spans, &root, add_unit(units, root));
        units->is_split |= type == DW_UT_skeleton;
    }
    spans_sort(&units->spans);
}

static struct scope *
add_scope(struct units *units, struct unit *unit, Dwarf_Die die, struct scope *parent)
{
    struct scope *scope = new_zeroed(1, sizeof *scope);

    *scope = (struct scope){.die = die, .parent = parent, .unit = unit};
    list_add(&unit->scopes, scope);
    hash_table_add(&units->scopes_by_die, sdei_hash_word((uintptr_t)die.addr), scope);
    return scope;
}

static void
read_children(struct units *units, struct unit *unit, Dwarf_Die *holder, struct scope *parent,
              unsigned depth)
{
    Dwarf_Die die;

    if (depth == DEEPEST_NESTING || dwarf_child(holder, &die) != 0)
        return;
    do {
        struct scope *scope = parent;

        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            scope = add_scope(units, unit, die, parent);
            scope->code = add_ranges(&unit->spans, &die, scope);
            break;
        case DW_TAG_namespace:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            scope = add_scope(units, unit, die, parent);
            unit->is_terse = false;
            break;
        case DW_TAG_base_type:
            unit->is_terse = false;
            continue;
        case DW_TAG_lexical_block:
        case DW_TAG_module:
            break;
        default:
            continue;
        }
        read_children(units, unit, &die, scope, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Die
declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die next;

    for (unsigned i = 0; i < DEEPEST_NESTING; i++) {
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
        die = next;
    }
    return die;
}

static void
read_unit(struct units *units, struct unit *unit)
{
    Dwarf_Die split = {0};
    uint8_t type = 0;

    if (unit->is_read)
        return;
    unit->is_read = unit->is_terse = true;
    dwarf_cu_info(unit->root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    unit->lacks_dwo = type == DW_UT_skeleton && !split.addr;
    unit->top = type == DW_UT_skeleton && split.addr ? split : unit->root;
    read_children(units, unit, &unit->top, NULL, 0);
    spans_sort(&unit->spans);
    FOR_EACH(struct scope, copy, &unit->scopes) {
        struct scope *declared = copy->code ? find_scope(units, declaration_of(copy->die)) : NULL;

        if (declared && !declared->code && declared->unit == unit)
            declared->code = copy->code;
    }
}

struct unit *
units_find(struct units *units, Dwarf_Addr address)
{
    const struct span *span = spans_find(&units->spans, address);

    if (span)
        read_unit(units, span->owner);
    return span ? span->owner : NULL;
}

struct scope *
units_declaration(struct units *units, Dwarf_Die function)
{
    Dwarf_Die die = declaration_of(function), root;
    struct scope *scope = find_scope(units, die);

    if (scope || !dwarf_diecu(&die, &root, NULL, NULL))
        return scope;

    /* LTO and dwz leave the declaration in another unit. */
    struct unit *unit =
        sdei_table_find(&units->by_handle, sdei_hash_word((uintptr_t)die.cu), is_unit_of, die.cu);

    read_unit(units, unit ? unit : add_unit(units, root));
    return find_scope(units, die);
}

static bool
find_inlined(Dwarf_Die *holder, Dwarf_Addr address, Dwarf_Die *found, unsigned depth)
{
    Dwarf_Die die;

    if (depth == DEEPEST_NESTING || dwarf_child(holder, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *found = die;
            return true;
        }
        /* A block's own ranges may be missing, or leave out some of what it holds. */
        if (tag == DW_TAG_lexical_block && find_inlined(&die, address, found, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

void
unit_find_nest(const struct unit *unit, Dwarf_Addr address, struct nest *nest)
{
    const struct span *span = spans_find(&unit->spans, address);
    Dwarf_Die *functions = nest->functions;

    nest->count = 0;
    if (!span)
        return;
    functions[nest->count++] = ((const struct scope *)span->owner)->die;
    while (nest->count < DEEPEST_NESTING &&
           find_inlined(&functions[nest->count - 1], address, &functions[nest->count], 0))
        nest->count++;
}

struct source_line
source_line_of(Dwarf_Line *row)
{
    struct source_line line = {row ? dwarf_linesrc(row, NULL, NULL) : NULL, 0};

    dwarf_lineno(row, &line.number);
    return line;
}

struct source_line
unit_line_at(struct unit *unit, Dwarf_Addr address)
{
    return source_line_of(dwarf_getsrc_die(&unit->root, address));
}

struct source_line
unit_opening_line(struct unit *unit, Dwarf_Addr start)
{
    Dwarf_Lines *rows;
    size_t low = 0, high;

    if (dwarf_getsrclines(&unit->root, &rows, &high) != 0)
        return (struct source_line){0};
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Line *row = dwarf_onesrcline(rows, middle);
        Dwarf_Addr address = 0;
        bool is_end = false;

        dwarf_lineaddr(row, &address);
        dwarf_lineendsequence(row, &is_end);
        if (address < start || (address == start && is_end))
            low = middle + 1;
        else
            high = middle;
    }
    return source_line_of(dwarf_onesrcline(rows, low));
}

struct source_line
unit_line_in(struct unit *unit, Dwarf_Die *die, unsigned file, unsigned line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, number = 0;
    Dwarf_Files *files;

    if (dwarf_formudata(dwarf_attr(die, file, &attribute), &index) != 0 ||
        dwarf_getsrcfiles(&unit->root, &files, NULL) != 0)
        return (struct source_line){0};
    dwarf_formudata(dwarf_attr(die, line, &attribute), &number);
    return (struct source_line){dwarf_filesrc(files, index, NULL, NULL), (int)number};
}

static void
free_scope(void *scope)
{
    free(((struct scope *)scope)->name);
    free(scope);
}

static void
free_unit(void *item)
{
    struct unit *unit = item;

    list_clear(&unit->scopes, free_scope);
    list_clear(&unit->spans, free);
    free(unit);
}

void
units_free(struct units *units)
{
    sdei_table_forget(&units->by_handle);
    sdei_table_forget(&units->scopes_by_die);
    list_clear(&units->spans, free);
    list_clear(&units->all, free_unit);
}
