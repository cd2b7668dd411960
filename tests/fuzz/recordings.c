/* Reports and exports a recording whose records, after a sound beginning, are the input. */
#include <stdio.h>
#include <unistd.h>

#include "commands/commands.h"
#include "fuzz.h"
#include "util/memory.h"
#include "util/text.h"

static char folder[] = "/tmp/sde-fuzz-XXXXXX";

static void
remove_folder(void)
{
    static const char *const files[] = {"a.sde",   "b.sde",   "out.prv",
                                        "out.pcf", "out.row", "out.html"};

    INVARIANT(chdir(folder) == 0);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        unlink(files[i]);
    rmdir(folder);
}

static void
write_file(const char *name, const uint8_t *data, size_t size)
{
    /* The header, and a process record for rank 0 of 1. */
    static const char beginning[] = "SDETRACE\1\0\0\0\1\5\0\0\0\1\0\0";
    FILE *file = must(fopen(name, "w"));

    fwrite(beginning, 1, sizeof beginning, file);
    fwrite(data, 1, size, file);
    fclose(file);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *const formats[] = {"paje", "paraver", "perfetto", "csv"};
    static char *start;

    if (!start) {
        start = must(getcwd(NULL, 0));
        must(mkdtemp(folder));
        text_init();
        atexit(remove_folder);
    }
    INVARIANT(chdir(folder) == 0);
    write_file("a.sde", data, size);
    write_file("b.sde", data, size - size / 4);
    INVARIANT(command_report(3 + size % 2, (char *[]){"report", "--html=out.html", ".",
                                                      size % 2 ? "--json" : NULL, NULL}) == 0);
    INVARIANT(command_export(5, (char *[]){"export", "-oout.prv", "-f", formats[size / 2 % 4], ".",
                                           NULL}) == 0);
    INVARIANT(chdir(start) == 0);
    return 0;
}
