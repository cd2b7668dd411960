/* Usage: generate FOLDER RANKS STEPS. Writes a recording in which each rank samples ten events
 * at each step. A rank's last value of each integer event is STEPS times the rank plus 1. */
#include <error.h>
#include <stdlib.h>

#include "model/total.h"
#include "model/writer.h"
#include "util/fail.h"
#include "util/memory.h"

enum {
    EVENTS = 10,
};

static void
write_rank(const char *stem, uint64_t rank, uint64_t ranks, int64_t steps)
{
    struct destination destination = {.stem = stem};
    struct writer writer = {.to = &destination,
                            .rank = {.number = rank, .size = ranks},
                            .pid = 1,
                            .host = "",
                            .start = 1000000000000000000};

    for (uint64_t index = 0; index < EVENTS; index++) {
        char name[] = "G::e0";

        name[4] = (char)('0' + index);
        writer_define(&writer,
                      &(struct event_definition){.index = index,
                                                 .order = 1,
                                                 .type = index ? SDE_TYPE_INTEGER : SDE_TYPE_REAL,
                                                 .name = name,
                                                 .unit = "",
                                                 .description = ""});
    }
    for (int64_t step = 1; step <= steps; step++) {
        writer_add_value(&writer, 0, value_of_real(1.0 / (double)step));
        for (uint64_t index = 1; index < EVENTS; index++)
            writer_add_value(&writer, index, value_of_integer(step * (int64_t)(rank + 1)));
        writer.time += 1000000;
    }
    writer_begin(&writer, RECORD_END);
    writer_rest(&writer);
    if (writer.error)
        error(EXIT_FAILURE, writer.error, "%s", writer.path);
    writer_free(&writer);
}

int
main(int argc, char **argv)
{
    if (argc != 4)
        error(EXIT_USAGE, 0, "usage: generate FOLDER RANKS STEPS");
    for (uint64_t rank = 0, ranks = strtoull(argv[2], NULL, 10); rank < ranks; rank++) {
        char *stem = new_text("%s/rank%llu-00000000", argv[1], (unsigned long long)rank);

        write_rank(stem, rank, ranks, strtoll(argv[3], NULL, 10));
        free(stem);
    }
    return EXIT_SUCCESS;
}
