#include "observe/locate.h"

#include <elf.h>
#include <string.h>

enum {
    MOST_SEGMENTS = 64,
    MOST_NOTE_BYTES = 4096,
};

/* Returns the address of the root, or 0. */
static uint64_t
find_root(struct memory *memory, uint64_t address, const Elf64_Phdr *segment)
{
    char notes[MOST_NOTE_BYTES];
    size_t size = segment->p_memsz < sizeof notes ? segment->p_memsz : sizeof notes;
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    Elf64_Nhdr note;
    int32_t distance;

    if (!memory_get(memory, address, notes, size))
        return 0;
    for (size_t start = 0, field; start + sizeof note <= size;
         start = (field + note.n_descsz + alignment - 1) & -alignment) {
        memcpy(&note, notes + start, sizeof note);
        field = (start + sizeof note + note.n_namesz + alignment - 1) & -alignment;
        if (note.n_type == SDEI_NOTE_TYPE && note.n_namesz == sizeof SDEI_NOTE_NAME &&
            field + sizeof distance <= size &&
            !memcmp(notes + start + sizeof note, SDEI_NOTE_NAME, sizeof SDEI_NOTE_NAME)) {
            memcpy(&distance, notes + field, sizeof distance);
            return address + field + (uint64_t)(int64_t)distance;
        }
    }
    return 0;
}

/* The process stores the header's address last, so that is read first. A library that is still
 * being loaded has no location yet, and so seems to have no arena. */
static void
read_location(struct memory *memory, uint64_t root_address, struct sdei_location *location)
{
    struct sdei_root root;
    uint64_t header = 0;

    if (!memory_get(memory, root_address, &root, sizeof root) ||
        !memory_get(memory, (uintptr_t)root.location, &header, sizeof header) ||
        !memory_get(memory, (uintptr_t)root.location, location, sizeof *location) ||
        location->header != header)
        memset(location, 0, sizeof *location);
}

enum module_kind
locate_arena(struct memory *memory, uint64_t start, struct sdei_location *location)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    uint64_t bias = start, root = 0;

    if (!memory_get(memory, start, &header, sizeof header))
        return MODULE_UNREADABLE;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return MODULE_NOT_ELF;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return MODULE_32_BIT;

    size_t count = header.e_phnum < MOST_SEGMENTS ? header.e_phnum : MOST_SEGMENTS;

    if (!memory_get(memory, start + header.e_phoff, segments, count * sizeof *segments))
        return MODULE_NOT_ELF;
    for (size_t i = count; i-- > 0;)
        if (segments[i].p_type == PT_LOAD)
            bias = start - (segments[i].p_vaddr - segments[i].p_offset);
    for (size_t i = 0; i < count && !root; i++)
        if (segments[i].p_type == PT_NOTE)
            root = find_root(memory, bias + segments[i].p_vaddr, &segments[i]);
    if (!root)
        return MODULE_WITHOUT_NOTE;
    read_location(memory, root, location);
    return MODULE_WITH_NOTE;
}
