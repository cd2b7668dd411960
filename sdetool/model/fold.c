#include "model/fold.h"

#include "model/total.h"

/* The heir's event in the same place, which has no value if it is new. */
static struct process_event *
obtain_in_heir(struct run *run, struct process *heir, const struct process_event *like)
{
    FOR_EACH(struct process_event, each, &like->rank_event->process_events)
        if (each->process == heir)
            return each;

    struct process_event *made = run_add_process_event(run, heir, like->rank_event);

    made->parent = like->parent ? obtain_in_heir(run, heir, like->parent) : NULL;
    return made;
}

/* A stale count will never be any fresher, and must not hide those of the living for ever. */
static void
fold_event(struct process_event *kept, struct process_event *gone)
{
    if (gone->is_stale && !event_is_instant(gone->rank_event->event)) {
        gone->is_stale = false;
        gone->is_not_final = true;
    }

    struct list both = {(void *[]){kept, gone}, 2};
    struct total total = total_over((struct extent){gone->rank_event->event, &both, NULL});

    if (gone->details && gone->details->has_distribution) {
        process_event_details(kept)->has_distribution = true;
        distribution_add(&kept->details->distribution, &gone->details->distribution);
    }
    if (gone->details && gone->details->has_top && total.largest == gone) {
        process_event_details(kept)->has_top = true;
        kept->details->top = gone->details->top;
    }
    kept->is_inherited = gone->is_inherited && (kept->is_inherited || !kept->value.type);
    kept->folded += kept->value.type && gone->value.type && !gone->is_inherited;
    kept->value = total.value;
    kept->is_not_final = !total.is_final;
    kept->is_stale = total.is_stale;
    kept->is_too_large = total.is_too_large;
    /* A figure of several processes must go on coming from their buckets. */
    kept->is_estimate |=
        gone->is_estimate || total.is_estimate || total.has_partial_top ||
        (kept->parent && kept->folded && gone->rank_event->event->merge == SDEI_MERGE_MEAN);
}

/* Modifiers come after their parents, and are folded first, since they depend on them. */
static void
fold_process(struct run *run, struct process *heir, struct process *gone)
{
    FOR_EACH(const struct process_event, each, &gone->process_events)
        obtain_in_heir(run, heir, each);
    for (size_t i = gone->process_events.count; i-- > 0;) {
        struct process_event *each = gone->process_events.items[i];

        fold_event(obtain_in_heir(run, heir, each), each);
    }
    FOR_EACH(struct process_event, each, &gone->process_events) {
        list_remove(&each->rank_event->process_events, each);
        process_event_free(each);
    }
    list_remove(&run->processes, gone);
    process_free(gone);
}

static struct process *
obtain_heir(struct run *run, uint32_t rank)
{
    FOR_EACH(struct process, process, &run->processes)
        if (process->is_gone && !process->pid && process->rank == rank)
            return process;

    struct process *heir = run_add_process(run);

    heir->rank = rank;
    heir->is_identified = heir->has_ended = heir->is_gone = true;
    return heir;
}

void
run_fold_gone(struct run *run)
{
    for (size_t i = run->processes.count; i-- > 0;) {
        struct process *process = run->processes.items[i];

        if (process->is_gone && process->pid)
            fold_process(run, obtain_heir(run, process->rank), process);
    }
}
