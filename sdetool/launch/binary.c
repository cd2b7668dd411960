#include "launch/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "layout/format.h"
#include "util/memory.h"

extern const ElfW(Ehdr) __ehdr_start; /* our own header, courtesy of the linker */

static uint64_t
find_hook(Elf *elf)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

            if (name && symbol.st_shndx != SHN_UNDEF && !strcmp(name, "papi_sde_hook_list_events"))
                return symbol.st_value;
        }
    }
    return 0;
}

/* Stripping leaves the note. */
static bool
has_libsde_note(Elf *elf)
{
    GElf_Shdr header;
    GElf_Nhdr note;
    size_t name, description;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE
                             ? elf_getdata(section, NULL)
                             : NULL;

        for (size_t next = 0;
             data && (next = gelf_getnote(data, next, &note, &name, &description));)
            if (note.n_namesz == sizeof SDEI_NOTE_NAME &&
                !memcmp((const char *)data->d_buf + name, SDEI_NOTE_NAME, sizeof SDEI_NOTE_NAME))
                return true;
    }
    return false;
}

static bool
is_marked_as_program(Elf *elf, const GElf_Phdr *dynamic)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;

    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_DEBUG || (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE)))
            return true;
    return false;
}

static enum binary_kind
kind_of(Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (!elf || !gelf_getehdr(elf, &header))
        return BINARY_NOT_ELF;
    if (header.e_machine != __ehdr_start.e_machine ||
        header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
        return BINARY_FOREIGN;
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return BINARY_OBJECT;

    bool has_loader = false, is_program = header.e_type == ET_EXEC;

    for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++) {
        has_loader |= segment.p_type == PT_INTERP;
        is_program |= segment.p_type == PT_DYNAMIC && is_marked_as_program(elf, &segment);
    }
    return !is_program ? BINARY_LIBRARY : has_loader ? BINARY_PROGRAM : BINARY_STATIC;
}

static bool
gains_privileges(int descriptor, const struct stat *file)
{
    return ((file->st_mode & S_ISUID) && file->st_uid != getuid()) ||
           ((file->st_mode & S_ISGID) && file->st_gid != getgid()) ||
           fgetxattr(descriptor, "security.capability", NULL, 0) > 0;
}

struct binary
binary_inspect(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat file;

    if (descriptor < 0)
        return (struct binary){.kind = BINARY_UNREADABLE};
    elf_version(EV_CURRENT);

    bool is_file = fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode);
    Elf *elf = is_file ? elf_begin(descriptor, ELF_C_READ, NULL) : NULL;
    struct binary binary = {kind_of(elf), .has_libsde = has_libsde_note(elf)};

    if (binary.kind == BINARY_PROGRAM && gains_privileges(descriptor, &file))
        binary.kind = BINARY_PRIVILEGED;
    if (binary.kind == BINARY_PROGRAM)
        binary.hook_address = find_hook(elf);
    elf_end(elf);
    close(descriptor);
    return binary;
}

char *
binary_locate(const char *command)
{
    const char *folder = strchr(command, '/') ? NULL : getenv("PATH");

    while (folder && *folder) {
        int length = (int)strcspn(folder, ":");
        char *path = new_text("%.*s/%s", length, folder, command);

        if (access(path, X_OK) == 0)
            return path;
        free(path);
        folder += length + (folder[length] == ':');
    }
    return must(strdup(command));
}

struct binary
binary_of_command(const char *command)
{
    char *path = binary_locate(command);
    struct binary binary = binary_inspect(path);

    free(path);
    return binary;
}
