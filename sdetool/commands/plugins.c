/* The subcommands that need a large library are plugins, so that the others start without it. */
#include <dlfcn.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "config.h"
#include "launch/parts.h"
#include "util/fail.h"

static int
run_plugin(enum part part, int argc, char **argv)
{
    char *path = part_path(part);
    void *plugin = dlopen(path, RTLD_NOW);
    int (*run)(int, char **) = plugin ? dlsym(plugin, "plugin_main") : NULL;

    free(path);
    if (!run)
        fail(EXIT_FAILURE, "cannot load this subcommand: %s", dlerror());
    return run(argc, argv);
}

int
command_top(int argc, char **argv)
{
    if (!HAVE_NCURSES)
        fail(EXIT_USAGE, "this sdetool was built without ncurses: use `sdetool stat -I 1s`");
    return run_plugin(PART_TOP, argc, argv);
}

int
command_serve(int argc, char **argv)
{
    if (!HAVE_MICROHTTPD)
        fail(EXIT_USAGE,
             "this sdetool was built without libmicrohttpd: use `sdetool stat --prometheus`");
    return run_plugin(PART_SERVE, argc, argv);
}
