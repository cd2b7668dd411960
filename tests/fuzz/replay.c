/* Runs a fuzz target on the files that are named, as an ordinary test. */
#include <stdio.h>

#include "fuzz.h"

int
main(int argc, char **argv)
{
    static uint8_t data[1 << 20];

    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");

        INVARIANT(file);
        LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file));
        fclose(file);
    }
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
