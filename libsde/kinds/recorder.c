#include "kinds/recorder.h"

#include <stdlib.h>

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

    struct sdei_tape *tape = (void *)sdei_shard_obtain(&recorder->tapes, &sdei_tape_maker);

    sdei_busy_begin();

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

/* Starts the sorted copy afresh, without freeing it. The caller holds the lock. */
static void
forget_sorted(struct sdei_recorder *recorder)
{
    recorder->sorted = sdei_sorted_empty_like(&recorder->sorted);
    recorder->lent_in = 0;
    recorder->generation++;
    FOR_EACH_TAPE(tape, recorder)
        tape->sorted = atomic_load(&tape->discarded);
}

/* Of what a fork's lost thread may have left half done, only the sorted copy matters. */
static void
lock(struct sdei_recorder *recorder)
{
    if (sdei_lock(&recorder->lock, SDEI_RANK_COLLECTION) ||
        (recorder->lent_in && recorder->lent_in != sdei_fork_epoch()))
        forget_sorted(recorder);
}

static void
unlock(struct sdei_recorder *recorder)
{
    sdei_unlock(&recorder->lock, SDEI_RANK_COLLECTION);
}

/* Fixes the ends of the tapes, which go on growing, and returns their length. A tape that comes
 * later ends at 0. The caller holds the lock. */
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

/* The last chunk of a tape can go only if nobody may be writing it: so that of our own tape, and
 * those of the tapes that no thread holds, which we take for the moment. */
static void
trim_idle_tapes(struct sdei_recorder *recorder)
{
    struct sdei_tape *own = (struct sdei_tape *)sdei_shard_find(recorder->tapes.slot);
    struct sdei_pool trimmed = {0};
    struct sdei_link *link;

    if (own)
        sdei_tape_trim(own);
    while ((link = sdei_pool_take(&recorder->tapes.unheld))) {
        sdei_tape_trim((struct sdei_tape *)link);
        sdei_pool_put(&trimmed, link);
    }
    while ((link = sdei_pool_take(&trimmed)))
        sdei_pool_put(&recorder->tapes.unheld, link);
}

/* The caller holds the lock. */
static void
discard_all(struct sdei_recorder *recorder)
{
    FOR_EACH_TAPE(tape, recorder)
        sdei_tape_discard(tape);
    trim_idle_tapes(recorder);
    sdei_sorted_clear(&recorder->sorted);
    forget_sorted(recorder);
}

static void
empty_recorder(struct sdei_event *event, struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    (void)event;
    lock(recorder);
    discard_all(recorder);
    unlock(recorder);
}

void
sdei_recorder_reset(struct sdei_event *event)
{
    empty_recorder(event, &recorder_of(event)->source);
}

/* Copies the `length` elements that measure() found. Tapes are listed newest first, so filling from
 * the end puts the first thread's elements first. */
static void
copy_measured(const struct sdei_recorder *recorder, size_t length, unsigned char *elements)
{
    size_t size = recorder->sorted.element_size;

    FOR_EACH_TAPE(tape, recorder) {
        uint64_t start = atomic_load(&tape->discarded);

        if (tape->measured <= start)
            continue;
        length -= tape->measured - start;
        sdei_tape_copy(tape, start, tape->measured, size, elements + length * size);
    }
}

/* The host's malloc cannot run under the lock, and the recorder may grow while it does. */
void *
sdei_recorder_copy(struct sdei_event *event, uint64_t *count)
{
    struct sdei_recorder *recorder = recorder_of(event);
    size_t room = length_of(recorder) * atomic_load(&recorder->element_size);

    for (unsigned char *elements; (elements = sdei_alloc_for_caller(room)); free(elements)) {
        lock(recorder);

        size_t length = measure(recorder), bytes = length * recorder->sorted.element_size;

        if (bytes <= room)
            copy_measured(recorder, length, elements);
        unlock(recorder);
        *count = length;
        if (bytes <= room)
            return elements;
        room = 2 * bytes;
    }
    *count = 0;
    return NULL;
}

/* The user's comparator cannot run under the lock, so a reader takes the sorted copy away to work
 * on it. A reader that finds it gone makes one of its own. */
struct loan {
    struct sdei_sorted sorted;
    size_t unsorted; /* elements added after its end */
    uint64_t generation;
    bool is_own_copy;
};

/* The caller of these two holds the lock. This one returns false if memory is out. */
static bool
borrow_sorted(struct sdei_recorder *recorder, struct loan *loan)
{
    size_t size = recorder->sorted.element_size;

    *loan = (struct loan){recorder->sorted, measure(recorder) - recorder->sorted.count,
                          recorder->generation, recorder->lent_in != 0};

    unsigned char *space =
        loan->unsorted ? sdei_sorted_reserve(&loan->sorted, loan->unsorted) : NULL;

    if (loan->unsorted && !space)
        return false;
    if (loan->is_own_copy) {
        copy_measured(recorder, loan->unsorted, space);
        return true;
    }
    FOR_EACH_TAPE(tape, recorder) {
        if (tape->measured <= tape->sorted)
            continue;
        sdei_tape_copy(tape, tape->sorted, tape->measured, size, space);
        space += (tape->measured - tape->sorted) * size;
        tape->sorted = tape->measured;
    }
    recorder->sorted = sdei_sorted_empty_like(&loan->sorted);
    recorder->lent_in = sdei_fork_epoch();
    return true;
}

static void
return_sorted(struct sdei_recorder *recorder, struct loan *loan)
{
    if (loan->is_own_copy || loan->generation != recorder->generation) {
        sdei_sorted_clear(&loan->sorted);
    } else {
        recorder->sorted = loan->sorted;
        recorder->lent_in = 0;
    }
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
    lock(recorder);
    discard_all(recorder);
    recorder->sorted = (struct sdei_sorted){.element_size = details->element_size,
                                            .compare = details->compare,
                                            .type = built_in_type(details)};
    recorder->comparator = (uintptr_t)details->compare;
    recorder->is_removed = false;
    if (details->compare && recorder->sorted.type == SDEI_NOT_BUILT_IN)
        sdei_gate_open(&recorder->gate);
    atomic_store(&recorder->element_size, details->element_size);
    atomic_store(&recorder->type, recorder->sorted.type);
    unlock(recorder);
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

static void
close_recorder(struct sdei_event *event, struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    (void)event;
    lock(recorder);
    recorder->is_removed = true;
    unlock(recorder);
}

/* The user's comparator may be gone after this, so it does now whatever sorting is still needed.
 * Threads that do so at once all leave the same result. */
static void
finish_recorder(struct sdei_event *event, struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;
    bool should_sort = has_quantile_reader(event) && !sdei_gate_own_pass(&recorder->gate);
    struct sdei_pass pass;
    struct loan loan;

    lock(recorder);
    if (!recorder->is_removed || !sdei_gate_enter(&recorder->gate, &pass)) {
        unlock(recorder);
        return;
    }
    if (should_sort && borrow_sorted(recorder, &loan)) {
        unlock(recorder);
        sdei_sorted_absorb(&loan.sorted, loan.unsorted);
        sdei_sorted_settle(&loan.sorted);
        lock(recorder);
    } else {
        loan.sorted = sdei_sorted_empty_like(&recorder->sorted);
    }
    sdei_sorted_clear(&recorder->sorted);
    forget_sorted(recorder);
    recorder->sorted = loan.sorted;
    sdei_gate_close(&recorder->gate);
    unlock(recorder);
    sdei_gate_leave(&pass);
}

static const struct sdei_gate *
gate_of(const struct sdei_source *source)
{
    return &((const struct sdei_recorder *)source)->gate;
}

static bool
recorder_points_into(const struct sdei_source *source, struct sdei_range range)
{
    return sdei_range_holds(range, ((const struct sdei_recorder *)source)->comparator);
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
    .gate = gate_of,
    .finish = finish_recorder,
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

enum selection {
    SELECTED,
    IS_EMPTY,
    FAILED,
};

static enum selection
select_from(const struct sdei_sorted *sorted, const struct sdei_source *quantile, void *output)
{
    size_t count = sorted->count, index = count * (size_t)sdei_statistic_which(quantile) / 100;

    if (count == 0)
        return IS_EMPTY;
    memcpy(output, sdei_sorted_select(sorted, index < count ? index : count - 1),
           sorted->element_size);
    return SELECTED;
}

/* Copies the quantile's element to `output`. The caller holds the lock, and this may drop it. */
static enum selection
select_quantile(const struct sdei_source *quantile, void *output)
{
    struct sdei_recorder *recorder = recorder_behind(quantile);
    enum selection result = FAILED;
    struct sdei_pass pass;
    struct loan loan;
    bool calls_user = sdei_gate_enter(&recorder->gate, &pass);

    if (!calls_user && recorder->sorted.type == SDEI_NOT_BUILT_IN) /* it is finished, and settled */
        return select_from(&recorder->sorted, quantile, output);
    if (borrow_sorted(recorder, &loan)) {
        if (calls_user)
            unlock(recorder);
        sdei_sorted_absorb(&loan.sorted, loan.unsorted);
        result = select_from(&loan.sorted, quantile, output);
        if (calls_user)
            lock(recorder);
        return_sorted(recorder, &loan);
    }
    if (calls_user)
        sdei_gate_leave(&pass);
    return result;
}

void *
sdei_quantile_copy(struct sdei_event *event)
{
    const struct sdei_source *quantile = sdei_event_find_source(event, &sdei_quantile_kind);
    struct sdei_recorder *recorder = recorder_behind(quantile);
    size_t size = atomic_load(&recorder->element_size);
    void *copy = length_of(recorder) ? sdei_alloc_for_caller(size) : NULL;

    lock(recorder);

    bool is_selected = copy && size == recorder->sorted.element_size &&
                       select_quantile(quantile, copy) == SELECTED;

    unlock(recorder);
    if (is_selected)
        return copy;
    free(copy);
    return NULL;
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
    lock(recorder);

    int type = recorder->sorted.type;
    union sdei_typed element = {0};
    bool has_value = type != SDEI_NOT_BUILT_IN && select_quantile(source, &element) != FAILED;

    unlock(recorder);
    sample->level = sdei_load_typed(&element, type);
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
