/* Whether a choice of events by rank is well formed must not depend on the rank. */
#include "fuzz.h"
#include "input/by_rank.h"
#include "util/list.h"
#include "util/memory.h"

static size_t
error_column(const char *line, uint64_t rank)
{
    struct rank_choice choice = {.rank = rank};
    struct syntax_error error = by_rank_parse(line, &choice);

    INVARIANT(choice.has_own || !choice.own.count);
    FOR_EACH(const char, name, &choice.own)
        INVARIANT(*name && strstr(line, name));
    list_clear(&choice.own, free);
    list_clear(&choice.fallback, free);
    return error.column;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = must(strndup((const char *)data, size));
    size_t column = error_column(line, 0);

    INVARIANT(column <= size + 1 && column == error_column(line, 5));
    free(line);
    return 0;
}
