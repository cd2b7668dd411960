#include "launch/instruct.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch/parts.h"
#include "protocol/settings.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    LONGEST_SETTING = 120 * 1024, /* the kernel takes no variable over 128 KiB */
};

/* An outer sdetool may have set it. */
static void
set_or_unset(const char *name, const char *text)
{
    if (text)
        setenv(name, text, 1);
    else
        unsetenv(name);
}

static void
set_text(const char *name, char *text)
{
    setenv(name, text, 1);
    free(text);
}

static void
set_number(const char *name, int64_t number)
{
    set_text(name, new_text("%" PRId64, number));
}

static char *
join(const struct list *texts)
{
    char *joined;
    size_t size;
    FILE *stream = must(open_memstream(&joined, &size));

    FOR_EACH(const char, text, texts)
        for (const char *byte = text_bare_name(text);; byte++) {
            /* In a glob, ? stands in for a separator within the text. */
            fputc(!*byte ? *LIST_SEPARATOR : *byte == *LIST_SEPARATOR ? '?' : *byte, stream);
            if (!*byte)
                break;
        }
    fclose(stream);
    if (size > LONGEST_SETTING)
        fail(EXIT_USAGE, "the events' names come to more than 120 KiB: use globs");
    return must(joined);
}

void
instruct_agent(const struct request *request, const struct stack_request *stacks, int64_t epoch)
{
    const char *sanitizer = getenv("ASAN_OPTIONS");
    char *counted = stacks->event ? new_text("%" PRId64 "=%s", stacks->count, stacks->event) : NULL;

    set_number(AGENT_EPOCH, epoch);
    set_number(AGENT_INTERVAL, request->interval);
    set_number(AGENT_NO_CALLBACKS, request->skips_callbacks);
    set_text(AGENT_PATTERNS, join(&request->events));
    set_text(AGENT_MARKS, join(&request->marks));
    set_or_unset(AGENT_PROFILE, stacks->is_break ? NULL : counted);
    set_or_unset(AGENT_BREAK, stacks->is_break ? counted : NULL);
    set_or_unset(AGENT_DEBUGGER, stacks->has_debugger ? "1" : NULL);
    set_number(AGENT_SEED, stacks->seed);
    set_number(AGENT_TOOL, getpid());
    free(counted);
    set_or_unset(SDEI_TOOL_THREADS, request->splits_by_thread ? "1" : NULL);
    set_or_unset(SDEI_TOOL_PATHS, request->has_paths ? "1" : NULL);
    set_or_unset(SDEI_TOOL_SLICES, request->has_slices ? "1" : NULL);
    set_text("ASAN_OPTIONS", new_text(ASAN_OPTION ":%s", sanitizer ? sanitizer : ""));
    part_preload(PART_LIBSDE);
    part_preload(PART_AGENT);
}

void
instruct_library(const struct scratch *scratch, const char *fallback)
{
    setenv(SDEI_TOOL_FOLDER, scratch->arenas, 1);
    setenv(SDEI_TOOL_BOARD, scratch->board_path, 1);
    set_or_unset(SDEI_TOOL_SPARE, scratch->spare);
    set_or_unset(SDEI_TOOL_FALLBACK, fallback);
}
