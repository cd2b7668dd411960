/* How a stack survives what programs do to it.
 *
 * A longjmp leaves frames behind, and nobody can tell those from open entries until an end below
 * them comes. So no entry relies on an outer one: each adds its own time as it ends, less what the
 * entries of the same region inside it have added. When the stack is full, the frames of each
 * region in its upper half are folded into the lowest of them, which keeps their number. Both
 * recursion and left-over frames repeat regions, so that makes room, and that frame still covers
 * the time. The lower half stays as it is, so that its ends still drop what was left above them.
 *
 * A signal handler may make entries of its own at any point. A begin claims its frame before it
 * fills it in, and an end empties its frame before it gives it up. So the handler's frames lie
 * above any that are being changed, and it passes over those. It may end only entries of its own.
 */
#include "kinds/region.h"

#include <time.h>

#include "base/hooks.h"
#include "base/memory.h"
#include "kinds/counter.h"
#include "kinds/figure.h"
#include "kinds/metric.h"

enum {
    HALF = SDEI_MAX_NESTING / 2,
    SMALLEST_SIGNAL_FRAME =
        512, /* the kernel puts more than this between a handler and its thread */
};

/* The places of the modifiers in their table. */
enum {
    COUNT,
    TIME,
    LONGEST,
    MODIFIERS,
};

struct region {
    struct sdei_source source;
    /* Set under the registry lock. One is NULL if another event has its name. */
    _Atomic(struct sdei_event *) modifiers[MODIFIERS];
    /* Any thread raises these. An entry no longer than `record` need not be noted. That goes back
     * to 0 whenever `longest` or the metric of the modifier does. */
    _Atomic uint64_t longest, record;
};

static struct sdei_shards stacks; /* the first region gives it its slot, under the registry lock */

_Atomic(const struct sdei_region_tracer *) sdei_region_tracer;
_Atomic uint64_t sdei_region_errors;

int64_t
sdei_region_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* A region's metric has its errors in its `value`. */
SDEI_NOINLINE static void
count_error(const struct sdei_source *region, const char *cause)
{
    struct sdei_metric *metric = sdei_metric_obtain((struct sdei_source *)region);

    atomic_fetch_add(&sdei_region_errors, 1);
    if (metric)
        atomic_fetch_add(&metric->value, 1);
    sdei_log("region", region->event->name, cause);
}

static struct sdei_shard *
create_stack(uint32_t index)
{
    (void)index;
    return sdei_alloc_lines(sizeof(struct sdei_region_stack));
}

static struct sdei_part *
create_part(struct sdei_shard *shard)
{
    struct sdei_part *part = &((struct sdei_region_stack *)shard)->part;

    *part = (struct sdei_part){{.size = sizeof *part}, (uintptr_t)shard};
    return part;
}

/* A thread that a fork left behind may have had entries open. */
static void
adopt_stack(struct sdei_shard *shard)
{
    struct sdei_region_stack *stack = (struct sdei_region_stack *)shard;

    while (stack->depth)
        stack->frames[--stack->depth].region = NULL;
    stack->changing_at = 0;
    stack->is_fresh = true;
}

/* NULL if memory is out. */
static inline struct sdei_region_stack *
own_stack(void)
{
    static const struct sdei_shard_maker maker = {create_stack, create_part, true, adopt_stack};
    struct sdei_part *part = sdei_part_find(stacks.slot);

    return SDEI_LIKELY(part) ? SDEI_CONTAINER_OF(part, struct sdei_region_stack, part)
                             : (struct sdei_region_stack *)sdei_shard_obtain(&stacks, &maker);
}

/* A handler may have jumped out of the change that seems to be in progress. We can be inside that
 * change only if we are well below it on the stack, or on a stack for signals. */
SDEI_NOINLINE static bool
is_inside_change(const struct sdei_region_stack *stack, uintptr_t here)
{
    stack_t alternate;

    return here + SMALLEST_SIGNAL_FRAME < stack->changing_at ||
           (sigaltstack(NULL, &alternate) == 0 && (alternate.ss_flags & SS_ONSTACK));
}

/* Returns false in a signal handler that has interrupted a begin or an end. */
static SDEI_ALWAYS_INLINE bool
begin_change(struct sdei_region_stack *stack)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool is_alone = SDEI_LIKELY(!stack->changing_at) || !is_inside_change(stack, here);

    if (is_alone)
        stack->changing_at = here;
    SDEI_IN_ORDER();
    return is_alone;
}

static inline void
end_change(struct sdei_region_stack *stack, bool is_alone)
{
    SDEI_IN_ORDER();
    if (is_alone)
        stack->changing_at = 0;
}

/* These search the first `depth` frames. */
static inline struct sdei_entry_frame *
outermost(struct sdei_region_stack *stack, const struct sdei_source *region, size_t depth)
{
    for (size_t place = 0; place < depth; place++)
        if (stack->frames[place].region == region)
            return &stack->frames[place];
    return NULL;
}

static inline struct sdei_entry_frame *
innermost(struct sdei_region_stack *stack, const struct sdei_source *region, size_t depth)
{
    while (depth--)
        if (stack->frames[depth].region == region)
            return &stack->frames[depth];
    return NULL;
}

static void
fold_frames(struct sdei_region_stack *stack)
{
    sigset_t mask = sdei_block_signals();
    size_t kept = HALF;

    for (size_t place = HALF; place < stack->depth; place++) {
        struct sdei_entry_frame frame = stack->frames[place];
        struct sdei_entry_frame *first = frame.region ? innermost(stack, frame.region, kept) : NULL;

        stack->frames[place].region = NULL;
        if (first && first >= &stack->frames[HALF]) {
            first->folded += 1 + frame.folded;
            if (frame.is_traced)
                atomic_load(&sdei_region_tracer)->fold(&frame);
            count_error(frame.region, "entries are nested more than 256 deep, or were left open");
        } else if (frame.region) {
            stack->frames[place].traced = stack->frames[kept].traced;
            stack->frames[kept++] = frame;
        }
    }
    stack->depth = kept < stack->depth ? kept : stack->depth;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Frames must not move under a change that we have interrupted. */
SDEI_NOINLINE static bool
make_room(struct sdei_region_stack *stack, const struct sdei_source *region, bool is_alone)
{
    const struct sdei_region_tracer *tracer = SDEI_LOAD(&sdei_region_tracer);

    if (is_alone)
        fold_frames(stack);
    if (stack->depth < SDEI_MAX_NESTING)
        return true;

    struct sdei_entry_frame *outer = innermost(stack, region, stack->depth);

    if (outer)
        outer->folded++;
    if (tracer)
        tracer->miss();
    count_error(region, "entries are nested more than 256 deep");
    return false;
}

/* Reads the clock and the sum at one moment, though a signal handler may add to the sum. */
static inline int64_t
read_clock(const struct sdei_entry_frame *first, uint64_t *credited)
{
    int64_t now;

    do {
        *credited = SDEI_LOAD(&first->credited);
        now = sdei_region_clock();
    } while (SDEI_UNLIKELY(*credited != SDEI_LOAD(&first->credited)));
    return now;
}

static inline void
push(struct sdei_region_stack *stack, size_t place, struct sdei_source *region, bool is_alone)
{
    const struct sdei_region_tracer *tracer = SDEI_LOAD(&sdei_region_tracer);
    struct sdei_entry_frame *frame = &stack->frames[place];

    stack->depth = place + 1;
    SDEI_IN_ORDER();
    SDEI_STORE(&frame->credited, 0);
    frame->folded = 0;
    frame->is_timed = frame->is_traced = false;
    frame->has_interrupted = !is_alone;
    SDEI_IN_ORDER();
    frame->region = region;
    SDEI_IN_ORDER();
    if (SDEI_UNLIKELY(!SDEI_LOAD(&region->event->is_enabled)))
        return;

    const struct sdei_entry_frame *first = outermost(stack, region, place);

    if (SDEI_UNLIKELY(tracer) && is_alone)
        tracer->begin(stack, place);
    else if (SDEI_UNLIKELY(tracer))
        tracer->miss();
    frame->start = read_clock(first ? first : frame, &frame->credited_before);
    SDEI_IN_ORDER();
    frame->is_timed = true;
    if (SDEI_UNLIKELY(tracer) && frame->is_traced)
        tracer->start(stack, place);
}

/* A stale handle still has the source, so that its begins and ends go on matching. */
static inline struct sdei_source *
region_of(const struct sdei_event *event)
{
    struct sdei_source *region = sdei_event_find_source(event, &sdei_region_kind);

    if (SDEI_UNLIKELY(!region))
        sdei_log("region", event->name, "not a region");
    return region;
}

void
sdei_region_begin(const struct sdei_event *event)
{
    struct sdei_source *region = region_of(event);
    struct sdei_region_stack *stack = region ? own_stack() : NULL;

    if (SDEI_UNLIKELY(!stack))
        return;

    bool is_alone = begin_change(stack);

    if (SDEI_LIKELY(stack->depth < SDEI_MAX_NESTING) || make_room(stack, region, is_alone))
        push(stack, stack->depth % SDEI_MAX_NESTING, region, is_alone);
    end_change(stack, is_alone);
}

/* Empties the frames from `place` up, each before it is given up. */
static inline void
pop(struct sdei_region_stack *stack, size_t place)
{
    for (size_t each = stack->depth; each-- > place;) {
        const struct sdei_source *left_open = stack->frames[each].region;

        if (SDEI_UNLIKELY(left_open))
            count_error(left_open, "an entry was left open");
        stack->frames[each].region = NULL;
    }
    SDEI_IN_ORDER();
    stack->depth = place;
}

struct timing {
    bool is_counted;
    uint64_t duration;
    uint64_t uncredited; /* the part of that which no entry inside has added to the region */
};

static inline struct timing
refuse(const struct region *region, const char *cause)
{
    count_error(&region->source, cause);
    return (struct timing){.is_counted = false};
}

/* If a signal handler forks meanwhile, the child restarts the frame after the clock has been read.
 * Neither difference must go below 0 then. */
static inline struct timing
complete(struct sdei_region_stack *stack, struct sdei_entry_frame *frame,
         const struct sdei_source *region, bool is_alone)
{
    const struct sdei_region_tracer *tracer = is_alone ? SDEI_LOAD(&sdei_region_tracer) : NULL;
    size_t place = (size_t)(frame - stack->frames);
    struct timing timing = {.is_counted = frame->is_timed && SDEI_LOAD(&region->event->is_enabled)};

    if (SDEI_LIKELY(timing.is_counted)) {
        struct sdei_entry_frame *first = outermost(stack, region, place);
        uint64_t credited;
        int64_t now = read_clock(first ? first : frame, &credited), elapsed = now - frame->start;
        uint64_t inside = credited - frame->credited_before;

        timing.duration = elapsed > 0 ? (uint64_t)elapsed : 0;
        timing.uncredited = timing.duration > inside ? timing.duration - inside : 0;
        if (first)
            sdei_own_add(&first->credited, timing.uncredited);
        if (SDEI_UNLIKELY(tracer))
            tracer->end(stack, place, now, timing.duration);
    } else if (tracer) {
        tracer->drop(stack, place);
    }
    frame->region = NULL;
    pop(stack, place);
    return timing;
}

static struct sdei_source *
source_of_modifier(const struct region *region, size_t place)
{
    const struct sdei_event *modifier = atomic_load(&region->modifiers[place]);

    return modifier ? atomic_load(&modifier->source) : NULL;
}

SDEI_NOINLINE static void
note_record(struct region *region, uint64_t duration)
{
    struct sdei_source *source = source_of_modifier(region, LONGEST);
    struct sdei_metric *metric = source ? sdei_metric_obtain(source) : NULL;

    sdei_raise_to(&region->longest, duration);
    if (metric && metric->form == SDEI_FORM_PEAK)
        sdei_raise_to(&metric->value, duration);
    sdei_raise_to(&region->record, duration);
}

static SDEI_ALWAYS_INLINE void
add_to(const struct region *region, size_t place, uint64_t amount, void *address)
{
    struct sdei_event *counter = atomic_load(&region->modifiers[place]);

    if (SDEI_LIKELY(counter))
        sdei_counter_add(counter, (int64_t)amount, address);
}

/* The counters may run handlers, so the stack is settled first. The count comes last, so that its
 * handler finds the entry in the other two. In a fork's child, adding the time clears `record`. */
void
sdei_region_end(const struct sdei_event *event, void *address)
{
    struct region *region = (struct region *)region_of(event);

    if (SDEI_UNLIKELY(!region))
        return;

    struct sdei_region_stack *stack = own_stack();
    bool is_alone = stack && begin_change(stack);
    struct sdei_entry_frame *frame = stack ? innermost(stack, &region->source, stack->depth) : NULL;
    struct timing timing = {.is_counted = true};

    if (SDEI_UNLIKELY(!frame))
        timing = refuse(region, stack ? "an end has no begin" : "out of memory");
    else if (SDEI_UNLIKELY(frame->folded))
        frame->folded--;
    else if (SDEI_LIKELY(is_alone) || frame->has_interrupted)
        timing = complete(stack, frame, &region->source, is_alone);
    else
        timing =
            refuse(region, "a signal handler that interrupted a begin or an end made this end");
    end_change(stack, is_alone);
    if (SDEI_UNLIKELY(!timing.is_counted))
        return;
    add_to(region, TIME, timing.uncredited, address);
    if (SDEI_UNLIKELY(timing.duration > SDEI_LOAD(&region->record)))
        note_record(region, timing.duration);
    add_to(region, COUNT, 1, address);
}

static void
drop_open_entries(void)
{
    const struct sdei_region_tracer *tracer = atomic_load(&sdei_region_tracer);
    const struct sdei_thread *thread = atomic_load(&stacks.first) ? sdei_thread_self() : NULL;
    struct sdei_region_stack *stack = thread ? (void *)sdei_shard_held_by(thread, &stacks) : NULL;

    if (!stack || !stack->depth)
        return;

    sigset_t mask = sdei_block_signals();

    if (tracer)
        tracer->drop(stack, 0);
    pop(stack, 0);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* The time before a fork is the parent's, and a job's total must not have it twice. */
static void
restart_open_entries(void)
{
    SDEI_FOR_EACH_SHARD(struct sdei_region_stack, stack, &stacks) {
        int64_t now = stack->depth ? sdei_region_clock() : 0;

        for (size_t place = 0; place < stack->depth; place++) {
            stack->frames[place].start = now;
            stack->frames[place].credited_before = 0;
            SDEI_STORE(&stack->frames[place].credited, 0);
        }
    }
}

static void
restart_in_new_arena(void)
{
    const struct sdei_region_tracer *tracer = atomic_load(&sdei_region_tracer);

    restart_open_entries();
    if (tracer)
        SDEI_FOR_EACH_SHARD(struct sdei_region_stack, stack, &stacks)
            tracer->restart(stack);
}

SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_AT_THREAD_EXIT, drop_open_entries)
SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_IN_FORK_CHILD, restart_open_entries)
SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_LEAVING_ARENA, restart_in_new_arena)

static bool
sample_longest(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    (void)sampling;
    sample->level.bits = atomic_load(&((struct region *)sdei_figure_parent(source))->longest);
    return true;
}

/* A metric has the longest entry of its own process, over all the region's lives. */
static void
forget_record(struct sdei_source *source, struct sdei_metric *metric)
{
    sdei_store_if_changed(&metric->value, 0);
    sdei_store_if_changed(&((struct region *)sdei_figure_parent(source))->record, 0);
}

static void
show_longest(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    if (showing != SDEI_SHOW_REVIVED)
        forget_record(source, metric);
}

static const struct sdei_kind longest_kind = {
    SDEI_FIGURE_ROW,         .is_plain_number = true,  .never_blocks = true,
    .form = SDEI_FORM_PEAK,  .sample = sample_longest, .show = show_longest,
    .disown = forget_record,
};

static const struct sdei_modifier modifiers[MODIFIERS] = {
    [COUNT] = {SDEI_COUNT_SUFFIX, "Completed entries.", &sdei_counter_kind,
               .merge = SDEI_MERGE_SUM},
    [TIME] = {":TIME", "Time inside, summed over threads.", &sdei_counter_kind,
              .merge = SDEI_MERGE_SUM, .unit = "ns"},
    [LONGEST] = {":MAX", "The longest entry.", &longest_kind, .merge = SDEI_MERGE_MAXIMUM,
                 .unit = "ns"},
};

/* The region itself reads as its count. */
static bool
sample_region(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    const struct sdei_event *count = atomic_load(&((struct region *)source)->modifiers[COUNT]);

    return count && sdei_event_sample(count, sampling, sample);
}

static void
sample_own_entries(const struct sdei_source *source, const struct sdei_thread *thread,
                   struct sdei_sample *sample)
{
    const struct sdei_event *count =
        atomic_load(&((const struct region *)source)->modifiers[COUNT]);

    if (count)
        sdei_event_sample_thread(count, thread, sample);
}

static void
show_count(struct sdei_source *source)
{
    struct sdei_metric *metric = sdei_metric_of(source);
    struct sdei_source *count = source_of_modifier((struct region *)source, COUNT);

    if (metric && count)
        sdei_arena_point(&metric->link, sdei_metric_obtain_member(count));
}

static void
disown_errors(struct sdei_source *source, struct sdei_metric *metric)
{
    (void)source;
    sdei_store_if_changed(&metric->value, 0);
}

static void
init_region(struct sdei_source *source)
{
    (void)source;
    if (!stacks.slot)
        sdei_shards_init(&stacks);
}

static bool
open_region(struct sdei_source *source, const void *details, bool is_revival)
{
    struct region *region = (struct region *)source;

    (void)details;
    for (size_t place = 0; place < MODIFIERS; place++) {
        const struct sdei_event *modifier = atomic_load(&region->modifiers[place]);

        if (modifier && sdei_event_is_live(modifier)) /* its name has been taken since */
            atomic_store(&region->modifiers[place], NULL);
    }
    atomic_store(&region->longest, 0);
    atomic_store(&region->record, 0);
    return is_revival;
}

static void
bind_modifier(struct sdei_source *source, const struct sdei_modifier *row,
              struct sdei_event *modifier)
{
    atomic_store(&((struct region *)source)->modifiers[row - modifiers], modifier);
    show_count(source);
}

const struct sdei_kind sdei_region_kind = {
    .name = "region",
    .number = SDE_KIND_REGION,
    .size = sizeof(struct region),
    .items = "entries",
    .modifiers = modifiers,
    .modifier_count = MODIFIERS,
    .is_plain_number = true,
    .never_blocks = true,
    .has_entries = true,
    .form = SDEI_FORM_ALIAS,
    .init = init_region,
    .open = open_region,
    .bind = bind_modifier,
    .sample = sample_region,
    .sample_thread = sample_own_entries,
    .show_members = show_count,
    .disown = disown_errors,
};
