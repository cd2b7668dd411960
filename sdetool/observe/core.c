#include "observe/core.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"

struct core {
    int descriptor;
    Elf *elf;
    struct list loads, notes; /* of GElf_Phdr; the first by address */
};

static int
compare_addresses(const void *left, const void *right)
{
    return ORDER(((const GElf_Phdr *)left)->p_vaddr, ((const GElf_Phdr *)right)->p_vaddr);
}

static void
refuse_as_cut_short(const char *path, const struct stat *file)
{
    fail(EXIT_USAGE,
         "'%s' is a truncated core, of %lld bytes: raise `ulimit -c`, or make room on its disk",
         path, (long long)file->st_size);
}

static void
check_header(const char *path, int descriptor, const struct stat *file)
{
    Elf64_Ehdr header = {0};
    ssize_t length = pread(descriptor, &header, sizeof header, 0);

    if (length < 0)
        fail(EXIT_USAGE, "cannot read '%s': %s", path, strerror(errno));
    if (length && memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        fail(EXIT_USAGE,
             "'%s' is not a core file. If it is compressed, unpack it first, as "
             "`coredumpctl dump -o FILE` does",
             path);
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        fail(EXIT_USAGE, "'%s' is from a 32-bit process, and only 64-bit ones can be read", path);
    if ((size_t)length < sizeof header)
        refuse_as_cut_short(path, file);
    if (header.e_type == __builtin_bswap16(ET_CORE))
        fail(EXIT_USAGE, "'%s' is from a processor with the other byte order", path);
    if (header.e_type != ET_CORE)
        fail(EXIT_USAGE, "'%s' is a program or a library, not a core file", path);
    if (header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > (uint64_t)file->st_size ||
        header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) > (uint64_t)file->st_size)
        refuse_as_cut_short(path, file);
}

struct core *
core_open(const char *path)
{
    struct core *core = new_zeroed(1, sizeof *core);
    struct stat file;
    size_t count = 0;
    GElf_Phdr part;

    core->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (core->descriptor < 0 || fstat(core->descriptor, &file) != 0)
        fail(EXIT_USAGE, "cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        fail(EXIT_USAGE, "'%s' is not a core file, nor any regular file", path);
    check_header(path, core->descriptor, &file);
    elf_version(EV_CURRENT);
    core->elf = elf_begin(core->descriptor, ELF_C_READ, NULL);
    if (!core->elf || elf_getphdrnum(core->elf, &count) != 0)
        fail(EXIT_USAGE, "'%s' is a damaged core: %s", path, elf_errmsg(-1));
    for (size_t i = 0; i < count && gelf_getphdr(core->elf, (int)i, &part); i++) {
        if (!part.p_filesz || (part.p_type != PT_LOAD && part.p_type != PT_NOTE))
            continue;
        if (part.p_offset > (uint64_t)file.st_size ||
            part.p_filesz > (uint64_t)file.st_size - part.p_offset)
            refuse_as_cut_short(path, &file);
        list_add(part.p_type == PT_LOAD ? &core->loads : &core->notes,
                 memcpy(new_zeroed(1, sizeof part), &part, sizeof part));
    }
    list_sort(&core->loads, compare_addresses);
    return core;
}

void
core_close(struct core *core)
{
    list_clear(&core->loads, free);
    list_clear(&core->notes, free);
    elf_end(core->elf);
    close(core->descriptor);
    free(core);
}

static int
compare_with_part(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const GElf_Phdr *part = *(GElf_Phdr *const *)item;

    return address < part->p_vaddr ? -1 : address - part->p_vaddr >= part->p_filesz;
}

size_t
core_read(const struct core *core, uint64_t address, void *bytes, size_t length)
{
    size_t done = 0;

    for (GElf_Phdr **found; done < length && core->loads.count &&
                            (found = bsearch(&address, core->loads.items, core->loads.count,
                                             sizeof(void *), compare_with_part));) {
        uint64_t skipped = address - (*found)->p_vaddr, rest = (*found)->p_filesz - skipped;
        ssize_t piece = pread(core->descriptor, (char *)bytes + done,
                              rest < length - done ? rest : length - done,
                              (off_t)((*found)->p_offset + skipped));

        if (piece <= 0)
            break;
        done += (size_t)piece;
        address += (uint64_t)piece;
    }
    return done;
}

struct list
core_mappings(const struct core *core)
{
    struct list starts = {0};

    FOR_EACH(const GElf_Phdr, part, &core->loads)
        list_add(&starts, (const void *)(uintptr_t)part->p_vaddr);
    return starts;
}

bool
core_had_file(const struct core *core, const char *text)
{
    FOR_EACH(const GElf_Phdr, part, &core->notes) {
        const Elf_Data *notes =
            elf_getdata_rawchunk(core->elf, (int64_t)part->p_offset, part->p_filesz, ELF_T_BYTE);

        if (notes && memmem(notes->d_buf, notes->d_size, text, strlen(text)))
            return true;
    }
    return false;
}
