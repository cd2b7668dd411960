#include <argp.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "config.h"
#include "util/fail.h"
#include "util/text.h"

const char *argp_program_version = "sdetool " VERSION;

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"list", command_list, "List the events of a library, a program or a run"},
    {"stat", command_stat, "Print a run's totals, and gate on them"},
    {"ps", command_ps, "List your running processes that have events"},
    {"top", command_top, "Watch events on a live screen"},
    {"serve", command_serve, "Offer events to Prometheus"},
    {"profile", command_profile, "Show where an event comes from"},
    {"break", command_break, "Show the stack of the N-th event, or open gdb there"},
    {"record", command_record, "Sample events over time, on any number of ranks"},
    {"report", command_report, "Summarise a recording"},
    {"diff", command_diff, "Compare the totals of two runs"},
    {"export", command_export, "Convert a recording to Paje, Paraver, Perfetto, OTF2 or CSV"},
};

static void
print_usage(FILE *output)
{
    fputs("Usage: sdetool SUBCOMMAND [OPTION...]\n"
          "See the software-defined events of any program, unmodified.\n\n",
          output);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        fprintf(output, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExample: sdetool stat -- ./app\n"
          "Each subcommand has --help, and --version gives the release. See also sdetool(1).\n",
          output);
}

/* A file that we open must not become our stdout or stderr. Writing results to a closed stdout
 * still fails, and the command finds all three as they were. */
static void
occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", (stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
}

int
main(int argc, char **argv)
{
    static char name[32];

    if (argc == 3 && !strcmp(argv[1], "help")) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }

    const char *first = argc > 1 ? argv[1] : "";

    occupy_closed_streams();
    text_init();
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (!strcmp(first, commands[i].name)) {
            snprintf(name, sizeof name, "sdetool %s", first);
            argv[1] = name; /* for argp's messages */
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    if (!strcmp(first, "--version") || !strcmp(first, "-V")) {
        puts(argp_program_version);
        return EXIT_SUCCESS;
    }
    if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1)
        warning("unknown subcommand '%s'", first);
    print_usage(stderr);
    return EXIT_USAGE;
}
