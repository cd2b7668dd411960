#include "trace/tracer.h"

#include <errno.h>

#include "arena/identity.h"
#include "arena/places.h"
#include "base/memory.h"
#include "base/thread_id.h"
#include "kinds/metric.h"
#include "kinds/region.h"
#include "trace/ring.h"
#include "trace/tree.h"

/* What goes with one stack of entries. Only the thread that holds the stack uses it. */
struct sdei_trace {
    int64_t clock_offset; /* from the clock of regions to the arena's */
    uint32_t tid;
    bool has_slices;
    struct sdei_columns columns;
    struct sdei_tree tree;
    struct sdei_slices *ring;
};

struct sdei_traced_entry {
    struct sdei_node *node; /* NULL if it is not in the tree */
    uint32_t depth;         /* among the traced entries; it stays when frames are folded */
    const struct sdei_metric *metric; /* of its region, or NULL if it has no slice */
    uint64_t *before;                 /* the values of the first `known` columns at its start */
    size_t known, capacity;
};

static _Atomic(struct sdei_untraced *) untraced; /* any thread sets it, once in each arena */

/* A block that loses the race stays at 0. */
static struct sdei_untraced *
obtain_untraced(void)
{
    struct sdei_untraced *block = atomic_load(&untraced);

    if (sdei_arena_holds(block))
        return block;

    sigset_t mask = sdei_block_signals();

    sdei_metrics_open();

    struct sdei_untraced *made = sdei_arena_alloc(SDEI_BLOCK_UNTRACED, sizeof *made);

    if (made)
        sdei_arena_push(&sdei_arena_open()->extras, &made->block);
    if (made && !atomic_compare_exchange_strong(&untraced, &block, made))
        made = block;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return made;
}

SDEI_NOINLINE static void
count_missing(bool lacks_path, bool lacks_slice)
{
    struct sdei_untraced *block = obtain_untraced();

    if (block && lacks_path)
        atomic_fetch_add(&block->paths, 1);
    if (block && lacks_slice)
        atomic_fetch_add(&block->slices, 1);
}

static void
miss_entry(void)
{
    count_missing(true, sdei_places_wishes().slices);
}

/* Its end will not be heard of, but it may well have one. So it is missing, and not unfinished. */
static void
fold_entry(const struct sdei_entry_frame *frame)
{
    if (frame->traced->node) {
        sdei_tree_take_back(frame->traced->node);
        count_missing(true, false);
    }
}

/* Whether some entry that is open below the place has lost its frame, and with it its path. */
static bool
is_inside_folded(const struct sdei_region_stack *stack, size_t place)
{
    while (place-- > SDEI_MAX_NESTING / 2)
        if (stack->frames[place].region && stack->frames[place].folded)
            return true;
    return false;
}

static struct sdei_traced_entry *
traced_at(const struct sdei_region_stack *stack, size_t place)
{
    const struct sdei_entry_frame *frame = &stack->frames[place];

    return frame->region && frame->is_traced ? frame->traced : NULL;
}

/* Puts an entry in the tree, and finds room for its slice. The ring keeps room for the end of every
 * slice that it has begun. */
static void
admit(struct sdei_region_stack *stack, size_t place)
{
    struct sdei_trace *trace = stack->trace;
    const struct sdei_entry_frame *frame = &stack->frames[place];
    struct sdei_traced_entry *entry = frame->traced;
    const struct sdei_traced_entry *outer = NULL;

    for (size_t below = place; !outer && below--;)
        outer = traced_at(stack, below);
    entry->depth = outer ? outer->depth + 1 : 0;
    entry->node = (!outer || outer->node) && !is_inside_folded(stack, place)
                      ? sdei_tree_begin(&trace->tree, outer ? outer->node : NULL, frame->region)
                      : NULL;
    entry->metric = trace->has_slices && sdei_ring_make_room(&trace->ring, place + 2)
                        ? sdei_metric_obtain(frame->region)
                        : NULL;
    /* If a signal handler has just forked, the child will admit the entry again. */
    if (SDEI_UNLIKELY(!entry->node || (trace->has_slices && !entry->metric)) && !stack->is_fresh)
        count_missing(!entry->node, trace->has_slices && !entry->metric);
}

static void
append_step(const struct sdei_trace *trace, const struct sdei_traced_entry *entry,
            enum sdei_step step, int64_t time)
{
    sdei_ring_append(trace->ring,
                     (struct sdei_slice_step){time + trace->clock_offset, (uintptr_t)entry->metric,
                                              trace->tid, entry->depth & 0x3fffffff, step & 3});
}

static void
start_slice(struct sdei_region_stack *stack, size_t place)
{
    const struct sdei_entry_frame *frame = &stack->frames[place];

    if (frame->traced->metric)
        append_step(stack->trace, frame->traced, SDEI_STEP_BEGIN, frame->start);
}

/* It is 0 unless the host fakes the time, which does not reach the arena's clock. */
static int64_t
clock_offset(void)
{
    int64_t before = sdei_monotonic_now(), hosts = sdei_region_clock();

    return before <= hosts && hosts <= sdei_monotonic_now() ? 0 : before - hosts;
}

/* For a new thread, or a fork's child. The child shows again the entries that it inherited. */
static void
take_over(struct sdei_region_stack *stack)
{
    struct sdei_trace *trace = stack->trace;

    stack->is_fresh = false;
    trace->clock_offset = clock_offset();
    trace->tid = (uint32_t)sdei_thread_id();
    trace->has_slices = sdei_places_wishes().slices;
    sdei_columns_forget_cells(&trace->columns);
    for (size_t place = 0; place < stack->depth; place++) {
        if (traced_at(stack, place)) {
            admit(stack, place);
            start_slice(stack, place);
        }
    }
}

static bool
has_cells_of(const struct sdei_trace *trace, const struct sdei_region_stack *stack)
{
    return !stack->is_fresh &&
           trace->columns.newest == SDEI_LOAD(&SDEI_LOAD(&stack->shard.holder)->held);
}

/* Brings the trace up to date. If `frame` is not NULL, that gets room for an entry. */
SDEI_NOINLINE static bool
prepare(struct sdei_region_stack *stack, struct sdei_entry_frame *frame)
{
    sigset_t mask = sdei_block_signals();

    if (!stack->trace)
        stack->trace = sdei_alloc_lines(sizeof *stack->trace);
    if (frame && !frame->traced)
        frame->traced = sdei_alloc_lines(sizeof *frame->traced);
    if (stack->trace && stack->is_fresh)
        take_over(stack);

    bool is_ready =
        stack->trace &&
        sdei_columns_update(&stack->trace->columns, atomic_load(&stack->shard.holder)) &&
        (!frame ||
         (frame->traced && sdei_columns_fit(&stack->trace->columns, &frame->traced->before,
                                            &frame->traced->capacity)));

    if (!is_ready)
        sdei_arena_fail(ENOMEM);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return is_ready;
}

static void
note_values(struct sdei_traced_entry *entry, const struct sdei_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        entry->before[i] = sdei_column_value(&columns->all[i]);
    entry->known = columns->count;
}

static void
begin_entry(struct sdei_region_stack *stack, size_t place)
{
    struct sdei_entry_frame *frame = &stack->frames[place];
    const struct sdei_trace *trace = stack->trace;

    if (SDEI_UNLIKELY(!trace || !has_cells_of(trace, stack) || !frame->traced ||
                      frame->traced->capacity < trace->columns.count) &&
        !prepare(stack, frame))
        return;
    admit(stack, place);
    note_values(frame->traced, &stack->trace->columns);
    SDEI_IN_ORDER();
    frame->is_traced = true;
}

/* One step closes the lowest slice from `place` up, and with it those above. Only the slice at the
 * place itself can be completed. */
static void
close_slices(struct sdei_region_stack *stack, size_t place, int64_t time, bool is_completed)
{
    for (size_t each = place; each < stack->depth; each++) {
        const struct sdei_traced_entry *entry = traced_at(stack, each);
        enum sdei_step step = is_completed && each == place ? SDEI_STEP_END : SDEI_STEP_DROP;

        if (entry && entry->metric) {
            append_step(stack->trace, entry, step, time);
            return;
        }
    }
}

static bool
is_ready(struct sdei_region_stack *stack)
{
    return stack->trace && (SDEI_LIKELY(has_cells_of(stack->trace, stack)) || prepare(stack, NULL));
}

static void
end_entry(struct sdei_region_stack *stack, size_t place, int64_t time, uint64_t duration)
{
    if (!is_ready(stack))
        return;

    const struct sdei_traced_entry *entry = traced_at(stack, place);

    if (entry && entry->node)
        sdei_tree_end(entry->node, duration, &stack->trace->columns, entry->before, entry->known);
    if (stack->trace->has_slices)
        close_slices(stack, place, time, true);
}

static void
drop_entries(struct sdei_region_stack *stack, size_t place)
{
    if (is_ready(stack) && stack->trace->has_slices)
        close_slices(stack, place, sdei_region_clock(), false);
}

/* What was counted before the fork is the parent's. A lost thread may have left its trace half
 * changed, so that is given up. Nothing here opens the child's arena. */
static void
restart_entries(struct sdei_region_stack *stack)
{
    const struct sdei_thread *holder = atomic_load(&stack->shard.holder);

    if (!holder || atomic_load(&holder->serial) != sdei_thread_serial()) {
        stack->trace = NULL;
        for (size_t place = 0; place < SDEI_MAX_NESTING; place++)
            if (stack->frames[place].traced)
                stack->frames[place] = (struct sdei_entry_frame){0};
        return;
    }
    if (!stack->trace)
        return;

    struct sdei_columns *columns = &stack->trace->columns;
    bool is_sound = sdei_columns_update(columns, holder);

    stack->is_fresh = true;
    for (size_t place = 0; place < stack->depth; place++) {
        struct sdei_traced_entry *entry = traced_at(stack, place);

        if (entry && (is_sound &= sdei_columns_fit(columns, &entry->before, &entry->capacity)))
            note_values(entry, columns);
    }
    if (!is_sound)
        sdei_arena_fail(ENOMEM);
}

void
sdei_trace_start_if_wanted(void)
{
    static const struct sdei_region_tracer tracer = {
        begin_entry, start_slice, end_entry, drop_entries, fold_entry, miss_entry, restart_entries};

    if (sdei_places_wishes().paths)
        atomic_store(&sdei_region_tracer, &tracer);
}
