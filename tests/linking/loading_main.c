/* Usage: loading_main PLUGIN TOOL. Loads both with RTLD_LOCAL, as Python would, and then unloads
 * and reloads the plugin under the running tool. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *
checked(void *result)
{
    if (!result) {
        printf("%s\n", dlerror());
        exit(1);
    }
    return result;
}

static void
work(void *plugin, int times)
{
    ((void (*)(int))checked(dlsym(plugin, "plugin_work")))(times);
}

int
main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    void *plugin = checked(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL));
    void *tool = checked(dlopen(argv[2], RTLD_NOW | RTLD_LOCAL));
    void (*print)(void) = (void (*)(void))checked(dlsym(tool, "tool_print"));

    ((void (*)(void))checked(dlsym(tool, "tool_start")))();
    work(plugin, 35);
    print();
    work(plugin, 2);
    dlclose(plugin);
    puts(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "still loaded" : "unloaded");
    print();
    work(checked(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL)), 3);
    print();
    return 0;
}
