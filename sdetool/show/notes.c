#include "show/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "show/number.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    MOST_STATES = 10,
};

static size_t
kept_bytes(const struct sdei_top_key *key)
{
    return key->size < sizeof key->bytes ? key->size : sizeof key->bytes;
}

char *
notes_of_key_bytes(const struct sdei_top_key *key)
{
    char *hex = new_zeroed(kept_bytes(key) + 1, 2);

    for (size_t i = 0; i < kept_bytes(key); i++)
        sprintf(hex + 2 * i, "%02x", key->bytes[i]);
    return hex;
}

/* Text may be padded with NULs. A small integer would look like a short text that is. */
static bool
is_text(const struct sdei_top_key *key, const char *text, bool may_be_integer)
{
    char *printable = text_printable(text);
    bool is_sound = *text && !strcmp(printable, text);

    free(printable);
    for (size_t i = strlen(text); i < kept_bytes(key); i++)
        is_sound &= !key->bytes[i];
    return is_sound && (!may_be_integer || 2 * strlen(text) > key->size);
}

char *
notes_of_key(const struct sdei_top_key *key)
{
    char text[sizeof key->bytes + 1] = "";
    const char *cut = key->size > sizeof key->bytes ? "..." : "";
    bool may_be_integer = key->size == sizeof(int32_t) || key->size == sizeof(int64_t);
    union {
        int32_t narrow;
        int64_t wide;
    } number;

    memcpy(text, key->bytes, kept_bytes(key));
    memcpy(&number, key->bytes, sizeof number);
    if (!key->size || is_text(key, text, may_be_integer))
        return new_text("\"%s\"%s", text, cut);
    if (may_be_integer)
        return new_text("%" PRId64, key->size == sizeof(int32_t) ? number.narrow : number.wide);

    char *hex = notes_of_key_bytes(key), *shown = new_text("<%s>%s", hex, cut);

    free(hex);
    return shown;
}

static void
print_top(const struct top_counts *top, FILE *stream)
{
    fprintf(stream, ", %" PRIu64 " distinct; highest counts", top->distinct);
    for (size_t i = 0; i < SET_TOP_COUNTS && top->counts[i]; i++) {
        fprintf(stream, "%s %" PRIu64, i && top->key_count ? "," : "", top->counts[i]);
        if (i < top->key_count) {
            char *key = notes_of_key(&top->keys[i]);

            fprintf(stream, " of %s (type %" PRIu32 ")", key, top->keys[i].type_id);
            free(key);
        }
    }
}

/* With one rank, it is the processes that are worth counting. */
static void
print_states(struct extent extent, const struct run *run, FILE *stream)
{
    struct list states = states_over(extent);

    for (size_t i = 0; i < states.count && i < MOST_STATES; i++) {
        const struct state *state = states.items[i];
        const char *label = event_label(extent.event, state->value);
        uint64_t count = run->size > 1 ? state->ranks : state->processes;

        fprintf(stream, "%s%s in %" PRIu64 " %s", i ? ", " : "",
                label ? label : value_text(state->value).text, count,
                run->size > 1 ? (count == 1 ? "rank" : "ranks")
                              : (count == 1 ? "process" : "processes"));
    }
    if (states.count > MOST_STATES)
        fprintf(stream, ", and %zu more states", states.count - MOST_STATES);
    list_clear(&states, free);
}

char *
notes_of_label(struct extent extent, struct total total)
{
    const char *label = event_label(extent.event, total.value);
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));

    if (total.is_mixed)
        print_states(extent, total.largest->process->run, stream);
    else if (label)
        fputs(label, stream);
    fclose(stream);
    return must(text);
}

/* A member's value is given only if its name does not show it plainly. */
static void
print_key(const struct event *event, FILE *stream)
{
    char *value = event->family ? event_key_value(event) : NULL;

    if (event_kind(event)->owns_members && *event->key)
        fprintf(stream, "  by %s", event->key);
    if (event->family && !value)
        fputs("  all other values", stream);
    else if (value && strchr(event->name + strlen(event->family->name), '%'))
        fprintf(stream, "  %s \"%s\"", event->family->key, value);
    free(value);
}

static void
print_doubt(const struct event *event, struct total total, FILE *stream)
{
    bool has_value = total.value.type != SDE_TYPE_NONE || total.is_mixed;

    if (total.is_too_large) {
        fputs("  (unavailable: too large for 64 bits)", stream);
        return;
    }
    if (total_doubt(total))
        fprintf(stream, "  (%s)", total_doubt(total));
    if (!total.is_stale && !total.is_incomplete &&
        (has_value ? !total.is_final && !total.is_current : !event->parent))
        fputs(has_value                      ? "  (not final)"
              : event->kind == KIND_HARDWARE ? "  (never ran)"
                                             : "  (not sampled, not final)",
              stream);
}

char *
notes_of(struct extent extent, struct total total)
{
    const struct event *event = extent.event;
    const struct run *run = total.largest ? total.largest->process->run : NULL;
    const char *label = event_label(event, total.value);
    const struct top_counts *top = total_top_counts(event, total);
    char *notes;
    size_t size;
    FILE *stream = must(open_memstream(&notes, &size));

    if (run && event_is_state(event) &&
        (total.is_mixed || (run->size > 1 && !total.largest->is_inherited))) {
        fputs("  = ", stream);
        print_states(extent, run, stream);
    } else if (label) {
        fprintf(stream, "  = %s", label);
    }
    if (event_kind(event)->items)
        fprintf(stream, "  %s", event_kind(event)->items);
    print_key(event, stream);
    if (top && top->distinct)
        print_top(top, stream);
    if (top && top->distinct && total.has_partial_top)
        fputs(" (in the largest process)", stream);
    if (event->has_aggregation && event->merge != SDEI_MERGE_SUM)
        fprintf(stream, "  (%s over processes)", event_aggregation_name(event));
    if (event->marks)
        fprintf(stream, "  %" PRIu64 " marks", event->marks);
    if (event->errors)
        fprintf(stream, "  (%" PRIu64 " unmatched or too deep)", event->errors);
    print_doubt(event, total, stream);
    fclose(stream);
    return memmove(notes, notes + strspn(notes, " "), size + 1 - strspn(notes, " "));
}
