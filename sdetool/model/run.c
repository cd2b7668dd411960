#include "model/run.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "util/memory.h"

static const char no_text[] = ""; /* a run may have millions of events, which share it */

static bool
has_name(const void *event, const void *name)
{
    return !strcmp(((const struct event *)event)->name, name);
}

static int
compare_ranks(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

struct process *
run_add_process(struct run *run)
{
    struct process *process = new_zeroed(1, sizeof *process);

    process->run = run;
    list_add(&run->processes, process);
    return process;
}

struct process_event *
run_add_process_event(struct run *run, struct process *process, struct rank_event *rank_event)
{
    struct process_event *process_event = new_zeroed(1, sizeof *process_event);

    *process_event = (struct process_event){rank_event, process, .id = run->process_events_made++};
    list_add(&rank_event->process_events, process_event);
    list_add(&process->process_events, process_event);
    return process_event;
}

static int
compare_tids(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct lane *
run_obtain_lane(struct run *run, struct process *process, uint64_t tid)
{
    struct lane **found = tfind(&tid, &process->threads_by_tid, compare_tids);

    if (found)
        return *found;

    struct lane *lane = new_zeroed(1, sizeof *lane);

    *lane = (struct lane){tid, process, .id = run->lanes.count};
    must(tsearch(lane, &process->threads_by_tid, compare_tids));
    list_add(&run->lanes, lane);
    return lane;
}

void
run_mark_incomplete(struct run *run, const char *reason)
{
    if (!run->incomplete)
        run->incomplete = must(strdup(reason));
}

bool *
run_present_ranks(const struct run *run)
{
    bool *is_present = new_zeroed(run->size + 1, sizeof *is_present);

    FOR_EACH(const struct process, process, &run->processes)
        is_present[process->rank] |= process->is_identified;
    return is_present;
}

uint64_t
run_count_missing_ranks(const struct run *run)
{
    bool *is_present = run_present_ranks(run);
    uint64_t missing = 0;

    for (uint64_t rank = 0; rank < run->size; rank++)
        missing += !is_present[rank];
    free(is_present);
    return missing;
}

struct event *
run_find_event(const struct run *run, const char *name)
{
    return sdei_table_find(&run->events_by_name, sdei_hash(name, strlen(name)), has_name, name);
}

struct event *
run_obtain_event(struct run *run, const char *name)
{
    struct event *event = run_find_event(run, name);
    size_t length = strlen(name);

    if (event)
        return event;
    event = new_zeroed(1, sizeof *event + length + 1);
    memcpy(event->name, name, length + 1);
    event->unit = event->description = event->key = no_text;
    event->id = run->events.count;
    hash_table_add(&run->events_by_name, sdei_hash(name, length), event);
    list_add(&run->events, event);
    return event;
}

struct rank_event *
event_find_rank_event(const struct event *event, uint32_t rank)
{
    struct rank_event *first = event->rank_events.count ? event->rank_events.items[0] : NULL;
    struct rank_event **found = first && first->rank == rank
                                    ? &first
                                    : tfind(&rank, &event->rank_events_by_rank, compare_ranks);

    return found ? *found : NULL;
}

struct rank_event *
event_obtain_rank_event(struct event *event, uint32_t rank)
{
    struct rank_event *rank_event = event_find_rank_event(event, rank);

    if (rank_event)
        return rank_event;
    rank_event = new_zeroed(1, sizeof *rank_event);
    *rank_event = (struct rank_event){.rank = rank, .event = event};
    if (event->rank_events.count)
        must(tsearch(rank_event, &event->rank_events_by_rank, compare_ranks));
    list_add(&event->rank_events, rank_event);
    return rank_event;
}

struct details *
process_event_details(struct process_event *process_event)
{
    if (!process_event->details)
        process_event->details = new_zeroed(1, sizeof *process_event->details);
    return process_event->details;
}

struct details *
details_copy(const struct details *details)
{
    if (!details)
        return NULL;

    struct details *copy = memcpy(new_zeroed(1, sizeof *copy), details, sizeof *copy);

    copy->distribution = distribution_copy(&details->distribution);
    copy->threads = new_zeroed(copy->thread_count, sizeof *copy->threads);
    for (size_t i = 0; i < copy->thread_count; i++)
        copy->threads[i] = details->threads[i];
    return copy;
}

void
details_free(struct details *details)
{
    if (!details)
        return;
    distribution_free(&details->distribution);
    free(details->threads);
    free(details);
}

static void
free_text(const char *text)
{
    if (text != no_text)
        free((char *)text);
}

void
event_update_text(const char **field, const char *text)
{
    if (*text && strcmp(*field, text) != 0) {
        free_text(*field);
        *field = must(strdup(text));
    }
}

static int
compare_label(const void *value, const void *item)
{
    return ORDER(*(const int64_t *)value, (*(struct label *const *)item)->value);
}

static struct label *
find_label(const struct event *event, int64_t value)
{
    struct label **found = event->labels.count
                               ? bsearch(&value, event->labels.items, event->labels.count,
                                         sizeof(void *), compare_label)
                               : NULL;

    return found ? *found : NULL;
}

void
event_set_label(struct event *event, int64_t value, const char *text)
{
    struct label *label = find_label(event, value);

    if (!label) {
        size_t place = event->labels.count;

        label = new_zeroed(1, sizeof *label);
        label->value = value;
        list_add(&event->labels, label);
        for (; place > 0 && compare_label(&value, &event->labels.items[place - 1]) < 0; place--)
            event->labels.items[place] = event->labels.items[place - 1];
        event->labels.items[place] = label;
    }
    free(label->text);
    label->text = must(strdup(text));
}

const char *
event_label(const struct event *event, struct sde_value value)
{
    const struct label *label =
        value.type == SDE_TYPE_INTEGER ? find_label(event, value.integer) : NULL;

    return label ? label->text : NULL;
}

const char *
run_nearest_name(const struct run *run, const char *name)
{
    struct sdei_nearest nearest = {.wanted = name};

    FOR_EACH(const struct event, event, &run->events)
        sdei_nearest_offer(&nearest, event->name);
    return nearest.name;
}

static bool
is_shared_member(const struct event *event)
{
    return event == event->family->shared;
}

char *
event_key_value(const struct event *member)
{
    if (is_shared_member(member))
        return NULL;

    const char *next = member->name + strlen(member->family->name) + 1;
    char *value = new_zeroed(strlen(next), 1);

    for (char *end = value; next[1]; next++) {
        bool is_escape =
            *next == '%' && isxdigit((unsigned char)next[1]) && isxdigit((unsigned char)next[2]);

        *end++ = (char)(is_escape ? strtol((char[]){next[1], next[2], '\0'}, NULL, 16) : *next);
        next += is_escape ? 2 : 0;
    }
    return value;
}

int
event_compare_in_family(const void *left_item, const void *right_item)
{
    const struct event *left = left_item, *right = right_item;
    const struct event *left_head = event_follows_family(left) ? left->family : left;
    const struct event *right_head = event_follows_family(right) ? right->family : right;

    if (left_head != right_head)
        return ORDER(left_head->id, right_head->id);
    if (left == left_head || right == right_head)
        return (left != left_head) - (right != right_head);
    return is_shared_member(left) != is_shared_member(right)
               ? is_shared_member(left) - is_shared_member(right)
               : strverscmp(left->name, right->name);
}

static int
compare_orders(const void *left_item, const void *right_item)
{
    const struct event *left = left_item, *right = right_item;

    return left->order != right->order ? ORDER(left->order, right->order)
                                       : event_compare_in_family(left, right);
}

struct list
run_chosen_events(const struct run *run)
{
    struct list chosen = {0};

    FOR_EACH(const struct event, event, &run->events)
        if (event->order && !event->parent)
            list_add(&chosen, event);
    list_sort(&chosen, compare_orders);
    return chosen;
}

struct list
run_chosen_with_modifiers(const struct run *run)
{
    return run_chosen_by_first(run, UINT64_MAX);
}

struct list
run_chosen_by_first(const struct run *run, uint64_t count)
{
    struct list parents = run_chosen_events(run), all = {0};

    FOR_EACH(const struct event, event, &parents) {
        if (event->order > count)
            break;
        list_add(&all, event);
        FOR_EACH(const struct event, modifier, &event->modifiers)
            if (modifier->order && modifier->order <= count)
                list_add(&all, modifier);
    }
    list_clear(&parents, NULL);
    return all;
}

static void
keep(void *item)
{
    (void)item;
}

static void
free_label(void *item)
{
    free(((struct label *)item)->text);
    free(item);
}

void
process_event_free(void *item)
{
    details_free(((struct process_event *)item)->details);
    free(item);
}

static void
free_rank_event(void *item)
{
    list_clear(&((struct rank_event *)item)->process_events, process_event_free);
    free(item);
}

static void
free_event(void *item)
{
    struct event *event = item;

    free_text(event->unit);
    free_text(event->description);
    free_text(event->key);
    list_clear(&event->modifiers, NULL);
    list_clear(&event->labels, free_label);
    list_clear(&event->rank_events, free_rank_event);
    tdestroy(event->rank_events_by_rank, keep);
    free(event);
}

void
process_free(void *item)
{
    struct process *process = item;

    stream_rest(&process->stream);
    free(process->stream.path);
    free(process->host);
    list_clear(&process->process_events, NULL);
    list_clear(&process->places, free);
    list_clear(&process->paths, NULL);
    tdestroy(process->threads_by_tid, keep);
    free(process);
}

void
run_free(struct run *run)
{
    sdei_table_forget(&run->events_by_name);
    free(run->incomplete);
    paths_free(&run->paths);
    profile_free(&run->profile);
    list_clear(&run->lanes, free);
    list_clear(&run->events, free_event);
    list_clear(&run->processes, process_free);
    *run = (struct run){0};
}

const struct sdei_kind *
event_kind(const struct event *event)
{
    return sdei_kind_at(event->kind);
}

const char *
event_kind_name(const struct event *event)
{
    return event->kind == KIND_HARDWARE ? "hardware"
           : event->parent              ? "modifier"
                                        : event_kind(event)->name;
}

const char *
event_type_name(const struct event *event)
{
    return event->type == SDE_TYPE_INTEGER ? "integer"
           : event->type == SDE_TYPE_REAL  ? "real"
                                           : "none";
}

const char *
event_aggregation_name(const struct event *event)
{
    static const char *const names[] = {[SDEI_MERGE_SUM] = "sum",
                                        [SDEI_MERGE_MINIMUM] = "min",
                                        [SDEI_MERGE_MAXIMUM] = "max",
                                        [SDEI_MERGE_MEAN] = "mean"};

    return names[event->merge];
}
