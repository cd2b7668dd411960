/* Reads the input as an arena: for `stat --published`, and as that of a command that is running. */
#include <stdio.h>
#include <unistd.h>

#include "commands/commands.h"
#include "fuzz.h"
#include "observe/sampler.h"
#include "util/memory.h"
#include "util/text.h"

static char folder[] = "/tmp/sde-fuzz-XXXXXX", *path;

static void
remove_folder(void)
{
    unlink(path);
    rmdir(folder);
}

static void
sample_twice(void)
{
    struct run run = {0};
    struct choice choice = {&(struct list){(void *[]){"*:P*", "*m"}, 2}, .splits_by_thread = true};
    struct destination destination = {&run, .rank.size = 1};

    arena_files_begin();

    struct sampler *sampler = sampler_open(arena_file_open(path, true), &choice, &destination);

    sampler_sample(sampler, SAMPLE_VALUES);
    sampler_sample(sampler, SAMPLE_LAST);
    sampler_close(sampler);
    arena_files_end();
    run_free(&run);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!path) {
        path = new_text("%s/a.arena", (char *)must(mkdtemp(folder)));
        text_init();
        atexit(remove_folder);
    }

    FILE *file = must(fopen(path, "w"));

    fwrite(data, 1, size, file);
    fclose(file);

    int status =
        command_stat(size % 2 ? 5 : 4, (char *[]){"stat", "-o/dev/null", "--published", folder,
                                                  size % 2 ? "--json" : NULL, NULL});

    INVARIANT(status == 0 || status == 1);
    sample_twice();
    return 0;
}
