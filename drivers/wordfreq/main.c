/* A plain user of the example library, which knows nothing of PAPI: something for sdetool to run.
 */
#include <error.h>
#include <stdio.h>
#include <stdlib.h>

#include "input.h"
#include "wordfreq.h"

int
main(int argc, char **argv)
{
    if (argc < 2 || argc > 4)
        error(EXIT_BAD_INPUT, 0, "usage: sde-wordfreq FILE [THREADS [PASSES]]");

    int threads = argc > 2 ? parse_count(argv[2], MAX_THREADS, "THREADS") : 1;
    int passes = argc > 3 ? parse_count(argv[3], 1 << 30, "PASSES") : 1;
    struct text text = read_text(argv[1]);
    struct wordfreq *table = wordfreq_new();

    for (int pass = 0; pass < passes; pass++)
        if (!table ||
            (text.size && !wordfreq_add_text(table, text.bytes, text.size, (size_t)threads)))
            error(EXIT_FAILURE, 0, "out of memory or threads");
    printf("%lld words, %zu distinct\n", wordfreq_totals(table).words, wordfreq_distinct(table));
    wordfreq_free(table);
    free(text.bytes);
    return EXIT_SUCCESS;
}
