/* sde.h: readers. */
#include <sde.h>

#include "api/errors.h"
#include "api/handles.h"
#include "api/names.h"
#include "base/limits.h"
#include "base/memory.h"
#include "kinds/numeric.h"
#include "read/cursor.h"

struct sde_reader {
    size_t bytes, count;
    struct sdei_cursor cursors[];
};

#define NULL_ARGUMENT SDEI_INVALID("an argument is NULL")

static struct sdei_status
add_cursor(struct sde_reader *reader, const char *name, unsigned flags)
{
    struct sdei_event *event;
    struct sdei_status status = sdei_api_request(name, flags, &event);

    if (status.code != SDE_OK)
        return status;
    if (sdei_event_is_live(sdei_view_subject(event)) && !sdei_event_is_numeric(event))
        return SDEI_INVALID("not a number; a recorder or histogram is read by its modifiers, such "
                            "as :CNT, and quantiles need a built-in comparator");

    struct sdei_cursor *cursor = &reader->cursors[reader->count];

    status = sdei_cursor_open(
        cursor, event, flags & SDE_NO_CALLBACKS ? SDEI_SKIP_CALLBACKS : SDEI_CALL_CALLBACKS, false);
    if (status.code != SDE_OK)
        return status;
    reader->count++;
    cursor->process.keeps_removed = flags & SDE_KEEP_REMOVED;
    return flags & SDE_FROM_BEGINNING ? SDEI_OK : sdei_cursor_reset(cursor);
}

int
sde_reader_open(struct sde_reader **result, const char *const *names, size_t count, unsigned flags)
{
    if (!result || (count && !names))
        return sdei_api_fail(__func__, NULL, NULL_ARGUMENT);
    if (flags & ~(SDE_WAIT | SDE_FROM_BEGINNING | SDE_NO_CALLBACKS | SDE_KEEP_REMOVED))
        return sdei_api_fail(__func__, NULL, SDEI_INVALID("unknown flag"));
    if (count > SDEI_MAX_EVENTS)
        return sdei_api_fail(__func__, NULL, SDEI_INVALID("more than 4194304 names"));

    size_t bytes = sizeof(struct sde_reader) + count * sizeof(struct sdei_cursor);
    struct sde_reader *reader = sdei_alloc_zeroed(bytes);

    if (!reader)
        return sdei_api_fail(__func__, NULL, SDEI_NO_MEMORY);
    reader->bytes = bytes;
    for (size_t i = 0; i < count; i++) {
        struct sdei_status status = add_cursor(reader, names[i], flags);

        if (status.code != SDE_OK) {
            sde_reader_close(reader);
            return sdei_api_fail(__func__, names[i], status);
        }
    }
    *result = reader;
    return SDE_OK;
}

void
sde_reader_close(struct sde_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->count; i++)
        sdei_cursor_close(&reader->cursors[i]);
    sdei_free(reader, reader->bytes);
}

int
sde_reader_read(struct sde_reader *reader, struct sde_value *values)
{
    if (!reader || !values)
        return sdei_report(__func__, NULL, NULL_ARGUMENT);
    for (size_t i = 0; i < reader->count; i++) {
        struct sdei_value value;

        values[i] = sdei_public_value(sdei_cursor_read(&reader->cursors[i], &value), &value);
    }
    return SDE_OK;
}

int
sde_reader_take(struct sde_reader *reader, struct sde_value *values)
{
    if (!reader || !values)
        return sdei_report(__func__, NULL, NULL_ARGUMENT);
    for (size_t i = 0; i < reader->count; i++) {
        struct sdei_value value;

        values[i] = sdei_public_value(sdei_cursor_begin_take(&reader->cursors[i], &value), &value);
        sdei_cursor_commit(&reader->cursors[i]);
    }
    return SDE_OK;
}

/* The first pass does all that can fail, so that a failure changes no baseline. */
int
sde_reader_reset(struct sde_reader *reader)
{
    struct sdei_status status = reader ? SDEI_OK : NULL_ARGUMENT;

    for (size_t i = 0; status.code == SDE_OK && i < reader->count; i++)
        status = sdei_cursor_begin_reset(&reader->cursors[i]);
    for (size_t i = 0; status.code == SDE_OK && i < reader->count; i++)
        sdei_cursor_commit(&reader->cursors[i]);
    return sdei_report(__func__, NULL, status);
}
