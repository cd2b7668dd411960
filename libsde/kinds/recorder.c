#include "kinds/recorder.h"

#include "base/memory.h"
#include "kinds/external.h"
#include "kinds/statistic.h"

static const struct sdei_modifier modifiers[] = {
    {":CNT", "Number of recorded elements.", &sdei_record_count_kind, 0},
    {":MIN", "Smallest recorded element.", &sdei_quantile_kind, 0},
    {":Q1", "First quartile of the recorded elements.", &sdei_quantile_kind, 25},
    {":MED", "Median of the recorded elements.", &sdei_quantile_kind, 50},
    {":Q3", "Third quartile of the recorded elements.", &sdei_quantile_kind, 75},
    {":MAX", "Largest recorded element.", &sdei_quantile_kind, 100},
};

struct sdei_definition
sdei_recorder_definition(const struct sdei_recorder_details *details)
{
    return (struct sdei_definition){
        .kind = &sdei_recorder_kind,
        .mode = PAPI_SDE_INSTANT,
        .details = details,
        .modifiers = modifiers,
        .modifier_count = details->compare ? SDEI_COUNT_OF(modifiers) : 1,
        .uses = {(uintptr_t)details->compare},
    };
}

static enum sdei_lock
lock_of(const struct sdei_recorder *recorder)
{
    return SDEI_LOCK_RECORDERS + recorder->tapes.slot % SDEI_LOCK_STRIPES;
}

static struct sdei_recorder *
recorder_of(const struct sdei_event *event)
{
    return (struct sdei_recorder *)sdei_event_find_source(event, &sdei_recorder_kind);
}

#define FOR_EACH_TAPE(tape, recorder)                                                              \
    for (struct sdei_tape * (tape) = (struct sdei_tape *)atomic_load(&(recorder)->tapes.first);    \
         (tape); (tape) = (struct sdei_tape *)(tape)->shard.next)

struct sdei_status
sdei_recorder_append(struct sdei_event *event, size_t size, const void *element)
{
    if (!atomic_load(&event->is_enabled))
        return SDEI_OK;

    struct sdei_recorder *recorder = (void *)sdei_event_source_if(event, &sdei_recorder_kind);

    if (!recorder)
        return SDEI_INVALID("not a recorder");
    if (size != atomic_load(&recorder->element_size))
        return SDEI_INVALID("the size is not the recorder's element size");
    if (!element)
        return SDEI_INVALID("the element is NULL");
    sdei_busy_begin();

    struct sdei_tape *tape = (void *)sdei_shard_obtain(&recorder->tapes, &sdei_tape_maker);
    struct sdei_status status = tape ? sdei_tape_append(tape, element, size) : SDEI_NO_MEMORY;

    sdei_busy_end();
    return status;
}

static uint64_t
length_of(const struct sdei_recorder *recorder)
{
    uint64_t length = 0;

    FOR_EACH_TAPE(tape, recorder)
        length += sdei_tape_length(tape);
    return length;
}

/* The caller of the next three holds the recorder's lock. This one fixes the ends of the tapes,
 * which go on growing, and returns their length. A tape that comes later ends at 0. */
static size_t
measure(const struct sdei_recorder *recorder)
{
    size_t length = 0;

    FOR_EACH_TAPE(tape, recorder) {
        tape->measured = atomic_load(&tape->appended);
        length += tape->measured - atomic_load(&tape->discarded);
    }
    return length;
}

static void
discard_all(struct sdei_recorder *recorder)
{
    FOR_EACH_TAPE(tape, recorder)
        sdei_tape_discard(tape, &recorder->tapes);
    sdei_sorted_clear(&recorder->sorted);
}

/* Brings the sorted copy up to date. Returns false if memory is out. */
static bool
catch_up(struct sdei_recorder *recorder)
{
    struct sdei_sorted *sorted = &recorder->sorted;
    size_t extra = recorder->may_compare ? measure(recorder) - sorted->count : 0, copied = 0;
    unsigned char *space = extra ? sdei_sorted_reserve(sorted, extra) : NULL;

    if (!space)
        return !extra;
    FOR_EACH_TAPE(tape, recorder) {
        size_t count = tape->measured - tape->sorted;

        sdei_tape_copy(tape, tape->sorted, tape->measured, sorted->element_size,
                       space + copied * sorted->element_size);
        tape->sorted = tape->measured;
        copied += count;
    }
    sdei_sorted_absorb(sorted, copied);
    return true;
}

static void
empty_recorder(struct sdei_event *event, struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    (void)event;
    sdei_lock(lock_of(recorder));
    discard_all(recorder);
    sdei_unlock(lock_of(recorder));
}

void
sdei_recorder_reset(struct sdei_event *event)
{
    empty_recorder(event, &recorder_of(event)->source);
}

/* Tapes are listed newest first, so filling from the end puts the first thread's elements first. */
void *
sdei_recorder_copy(struct sdei_event *event, uint64_t *count)
{
    struct sdei_recorder *recorder = recorder_of(event);

    sdei_lock(lock_of(recorder));

    size_t size = recorder->sorted.element_size, position = measure(recorder);
    unsigned char *elements = sdei_alloc_for_caller(position * size);

    *count = elements ? position : 0;
    FOR_EACH_TAPE(tape, recorder) {
        uint64_t start = atomic_load(&tape->discarded);

        position -= tape->measured - start;
        if (elements)
            sdei_tape_copy(tape, start, tape->measured, size, elements + position * size);
    }
    sdei_unlock(lock_of(recorder));
    return elements;
}

static int
built_in_type(const struct sdei_recorder_details *details)
{
    static const struct {
        int (*compare)(const void *, const void *);
        size_t size;
    } built_in[] = {
        [PAPI_SDE_long_long] = {papi_sde_compare_long_long, sizeof(long long)},
        [PAPI_SDE_int] = {papi_sde_compare_int, sizeof(int)},
        [PAPI_SDE_double] = {papi_sde_compare_double, sizeof(double)},
        [PAPI_SDE_float] = {papi_sde_compare_float, sizeof(float)},
    };

    for (int type = 0; type < (int)SDEI_COUNT_OF(built_in); type++)
        if (details->compare == built_in[type].compare &&
            details->element_size == built_in[type].size)
            return type;
    return SDEI_NOT_BUILT_IN;
}

static void
init_recorder(struct sdei_source *source)
{
    sdei_shards_init(&((struct sdei_recorder *)source)->tapes);
}

static bool
open_recorder(struct sdei_event *event, struct sdei_source *source, const void *new_details,
              bool is_revival)
{
    const struct sdei_recorder_details *details = new_details;
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    (void)event;
    sdei_lock(lock_of(recorder));
    discard_all(recorder);
    recorder->sorted = (struct sdei_sorted){.element_size = details->element_size,
                                            .compare = details->compare,
                                            .type = built_in_type(details)};
    recorder->may_compare = details->compare;
    atomic_store(&recorder->element_size, details->element_size);
    atomic_store(&recorder->type, recorder->sorted.type);
    sdei_unlock(lock_of(recorder));
    return is_revival;
}

static void
enable_recorder(struct sdei_event *event, struct sdei_source *source, bool is_enabled)
{
    const struct sdei_recorder *recorder = (const struct sdei_recorder *)source;
    bool has_words = atomic_load(&recorder->element_size) == sizeof(uint64_t);

    atomic_store(&event->word_slot, is_enabled && has_words ? recorder->tapes.slot : 0);
}

static bool
has_quantile_reader(const struct sdei_event *event)
{
    for (const struct sdei_event *each = event; each; each = sdei_event_next_in_family(event, each))
        if (atomic_load(&each->readers) && sdei_event_source_if(each, &sdei_quantile_kind))
            return true;
    return false;
}

/* The user's comparator may be gone after this, so it does now whatever sorting is still needed. */
static void
close_recorder(struct sdei_event *event, struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    if (atomic_load(&recorder->type) != SDEI_NOT_BUILT_IN)
        return;
    sdei_lock(lock_of(recorder));
    if (has_quantile_reader(event) && catch_up(recorder))
        sdei_sorted_settle(&recorder->sorted);
    else
        sdei_sorted_clear(&recorder->sorted);
    recorder->may_compare = false;
    sdei_unlock(lock_of(recorder));
}

static bool
recorder_points_into(const struct sdei_source *source, struct sdei_range range)
{
    return sdei_range_holds(range,
                            (uintptr_t)((const struct sdei_recorder *)source)->sorted.compare);
}

const struct sdei_kind sdei_recorder_kind = {
    .size = sizeof(struct sdei_recorder),
    .is_always_instant = true,
    .init = init_recorder,
    .open = open_recorder,
    .enable = enable_recorder,
    .close = close_recorder,
    .release = empty_recorder,
    .points_into = recorder_points_into,
};

static struct sdei_recorder *
recorder_behind(const struct sdei_source *statistic)
{
    return (struct sdei_recorder *)sdei_statistic_subject(statistic);
}

static bool
sample_count(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    (void)sampling;
    sample->level.bits = length_of(recorder_behind(source));
    return true;
}

const struct sdei_kind sdei_record_count_kind = {
    SDEI_STATISTIC_OPERATIONS,
    .is_plain_number = true,
    .sample = sample_count,
};

/* The caller holds the recorder's lock. Returns NULL if it is empty, or memory is out. */
static const void *
select_quantile(const struct sdei_source *statistic)
{
    struct sdei_recorder *recorder = recorder_behind(statistic);

    if (!catch_up(recorder) || recorder->sorted.count == 0)
        return NULL;

    size_t count = recorder->sorted.count;
    size_t index = count * (size_t)sdei_statistic_which(statistic) / 100;

    return sdei_sorted_select(&recorder->sorted, index < count ? index : count - 1);
}

void *
sdei_quantile_copy(struct sdei_event *event)
{
    const struct sdei_source *statistic = sdei_event_find_source(event, &sdei_quantile_kind);
    struct sdei_recorder *recorder = recorder_behind(statistic);

    sdei_lock(lock_of(recorder));

    const void *element = select_quantile(statistic);
    void *copy = element ? sdei_alloc_for_caller(recorder->sorted.element_size) : NULL;

    if (copy)
        memcpy(copy, element, recorder->sorted.element_size);
    sdei_unlock(lock_of(recorder));
    return copy;
}

static bool
quantile_is_real(const struct sdei_source *source)
{
    return sdei_type_is_real(atomic_load(&recorder_behind(source)->type));
}

static bool
sample_quantile(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    struct sdei_recorder *recorder = recorder_behind(source);

    (void)sampling;
    sdei_lock(lock_of(recorder));

    int type = recorder->sorted.type;
    const void *element = type == SDEI_NOT_BUILT_IN ? NULL : select_quantile(source);
    bool has_value = element || (type != SDEI_NOT_BUILT_IN && length_of(recorder) == 0);

    sample->level =
        element ? sdei_load_typed(element, type) : sdei_value_from_bits(0, sdei_type_is_real(type));
    sdei_unlock(lock_of(recorder));
    return has_value;
}

const struct sdei_kind sdei_quantile_kind = {
    SDEI_STATISTIC_OPERATIONS,
    .sample = sample_quantile,
    .is_real = quantile_is_real,
};

int
sdei_recorder_type(const struct sdei_event *event)
{
    const struct sdei_source *statistic = sdei_event_source_if(event, &sdei_quantile_kind);
    const struct sdei_recorder *recorder =
        statistic ? recorder_behind(statistic) : recorder_of(event);

    return recorder ? atomic_load(&recorder->type) : SDEI_NOT_BUILT_IN;
}

bool
sdei_quantile_is_numeric(const struct sdei_event *event)
{
    return sdei_event_source_if(event, &sdei_quantile_kind) &&
           sdei_recorder_type(event) != SDEI_NOT_BUILT_IN;
}
