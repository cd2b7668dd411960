#include "model/records.h"

#include <string.h>

#include "kinds/family.h"
#include "util/memory.h"
#include "util/text.h"

static void
identify(struct run *run, struct process *process, struct record *record)
{
    uint64_t rank = record_number(record), size = record_number(record);
    uint64_t start = record_number(record), pid = record_number(record);

    record->is_damaged |= rank > MAX_RANK || size > MAX_RANK + 1 || start >= LATEST_TIME;
    if (record->is_damaged || process->is_identified)
        return;
    process->rank = (uint32_t)rank;
    process->pid = pid;
    process->host = must(strndup((const char *)record->next, (size_t)(record->end - record->next)));
    process->start = (int64_t)start;
    process->is_identified = true;
    if (!run->size || process->start < run->start)
        run->start = process->start;
    if (process->start > run->end)
        run->end = process->start;
    size = size > rank ? size : rank + 1;
    run->size = size > run->size ? size : run->size;
}

static void
read_span(struct run *run, struct record *record)
{
    uint64_t start = record_number(record), length = record_number(record);

    record->is_damaged |= start >= LATEST_TIME || length >= LATEST_TIME;
    if (!record->is_damaged && (int64_t)start < run->start)
        run->start = (int64_t)start;
    if (!record->is_damaged && (int64_t)(start + length) > run->end)
        run->end = (int64_t)(start + length);
}

static struct process_event *
process_event_at(const struct process *process, struct record *record, uint64_t index)
{
    record->is_damaged |= index >= process->process_events_defined;
    return record->is_damaged ? NULL : process->process_events.items[index];
}

/* A modifier's name extends its parent's, and it has no modifiers of its own. */
static void
link_to_parent(struct event *event, struct event *parent)
{
    size_t length = strlen(parent->name);

    if (event->parent || event->family || event->modifiers.count || parent->parent ||
        strncmp(event->name, parent->name, length) != 0 || event->name[length] != ':')
        return;

    const struct sdei_modifier *row = sdei_kind_modifier(event_kind(parent), event->name + length);

    event->parent = parent;
    event->merge = row ? row->merge : SDEI_MERGE_MEAN;
    event->figure = row ? row->figure : 0;
    event->is_count = row && row == event_kind(parent)->modifiers;
    list_add(&parent->modifiers, event);
}

static void
link_to_family(struct event *event, struct event *family)
{
    size_t length = strlen(family->name);

    if (!event->parent && !event->family && !strncmp(event->name, family->name, length) &&
        event->name[length] == '{' && text_ends_with(event->name, "}"))
        event->family = family;
    if (event->family == family && !strcmp(event->name + length, SDEI_SHARED_SUFFIX))
        family->shared = event;
}

static void
define(struct run *run, struct process *process, struct record *record)
{
    uint64_t index = record_number(record), parent_number = record_number(record);
    uint64_t order = record_number(record), kind = record_number(record);
    uint64_t type = record_number(record), mode = record_number(record);
    const char *name = record_text(record), *unit = record_text(record);
    const char *description = record_text(record);
    const struct process_event *parent =
        parent_number ? process_event_at(process, record, parent_number - 1) : NULL;

    record->is_damaged |= index > process->process_events_defined || !*name;
    if (record->is_damaged)
        return;
    if (index == process->process_events.count)
        run_add_process_event(run, process,
                              event_obtain_rank_event(run_obtain_event(run, name), process->rank));
    process->process_events_defined += index == process->process_events_defined;

    struct process_event *process_event = process->process_events.items[index];
    struct event *event = process_event->rank_event->event;

    event->kind = (unsigned)kind;
    event->type = (unsigned)type;
    event->mode = (unsigned)mode;
    if (order && (!event->order || order < event->order))
        event->order = order;
    event_update_text(&event->unit, unit);
    event_update_text(&event->description, description);
    if (parent && event_kind(parent->rank_event->event)->owns_members) {
        link_to_family(event, parent->rank_event->event);
        parent = NULL;
    }
    process_event->parent = parent;
    if (parent)
        link_to_parent(event, parent->rank_event->event);
}

static void
read_values(struct run *run, struct process *process, struct record *record,
            const struct visitor *visitor)
{
    process->has_ended = process->is_current = false;
    if (visitor->sample)
        visitor->sample(visitor->user, process, process->time - run->start);
    while (record_has_more(record)) {
        uint64_t key = record_number(record), bits = record_number(record);
        struct process_event *process_event = process_event_at(process, record, key / 2);

        if (!process_event)
            return;

        struct sde_value before = process_event->value;

        process_event->value =
            key % 2 ? value_of_bits(bits, true) : value_of_integer(unzigzag(bits));
        process_event->rank_event->event->was_real |= key % 2;
        if (visitor->value)
            visitor->value(visitor->user, process_event, before, process->time - run->start);
    }
}

static void
read_top_counts(struct details *details, uint64_t distinct, struct record *record)
{
    details->has_top = true;
    details->top = (struct top_counts){.distinct = distinct};
    for (size_t i = 0; i < SET_TOP_COUNTS && record_has_more(record); i++)
        details->top.counts[i] = record_number(record);
}

static void
read_key(struct top_counts *top, uint64_t type_id, struct record *record)
{
    struct sdei_top_key key = {.type_id = (uint32_t)type_id,
                               .size = (uint32_t)record_number(record)};

    for (size_t i = 0; i < key.size && i < sizeof key.bytes; i++)
        key.bytes[i] = (unsigned char)record_number(record);
    if (top->key_count < SET_TOP_COUNTS && !record->is_damaged)
        top->keys[top->key_count++] = key;
}

static void
set_aggregation(struct event *event, uint64_t aggregation)
{
    static const enum sdei_merge merges[] = {[SDE_AGGREGATE_SUM] = SDEI_MERGE_SUM,
                                             [SDE_AGGREGATE_MIN] = SDEI_MERGE_MINIMUM,
                                             [SDE_AGGREGATE_MAX] = SDEI_MERGE_MAXIMUM,
                                             [SDE_AGGREGATE_MEAN] = SDEI_MERGE_MEAN};

    if (aggregation > SDE_AGGREGATE_MEAN || event->parent)
        return;
    event->has_aggregation = true;
    event->merge = merges[aggregation];
    event->was_real |= aggregation == SDE_AGGREGATE_MEAN;
}

/* These records start with an index and a number. */
static void
read_about_process_event(struct run *run, struct process *process, struct record *record,
                         const struct visitor *visitor)
{
    uint64_t index = record_number(record), number = record_number(record);
    const char *text = record->type == RECORD_LABEL ? record_text(record) : NULL;
    struct process_event *process_event = process_event_at(process, record, index);

    switch (process_event ? record->type : 0) {
    case RECORD_LABEL:
        event_set_label(process_event->rank_event->event, unzigzag(number), text);
        break;
    case RECORD_AGGREGATION:
        set_aggregation(process_event->rank_event->event, number);
        break;
    case RECORD_FINALITY:
        process_event->is_not_final = !number;
        break;
    case RECORD_STALE:
        process_event->is_stale = number;
        break;
    case RECORD_INHERITED:
        if (process_event->is_inherited && !number)
            process_event->value = (struct sde_value){0}; /* it was never this process's own */
        process_event->is_inherited = number;
        break;
    case RECORD_ERRORS:
        process_event->rank_event->event->errors += number;
        break;
    case RECORD_ESTIMATE:
        process_event->is_estimate = number;
        break;
    case RECORD_SET:
        read_top_counts(process_event_details(process_event), number, record);
        break;
    case RECORD_KEY:
        read_key(&process_event_details(process_event)->top, number, record);
        break;
    case RECORD_MARK:
        process_event->rank_event->event->marks += number;
        if (visitor->mark)
            visitor->mark(visitor->user, process_event, number, process->time - run->start);
        break;
    default:
        break;
    }
}

static void
read_distribution(const struct process *process, struct record *record)
{
    struct process_event *process_event = process_event_at(process, record, record_number(record));
    struct distribution changes = {
        .buckets = new_zeroed((size_t)(record->end - record->next) / 2, sizeof *changes.buckets)};
    uint64_t scale = record_number(record);
    const struct details *known = process_event ? process_event->details : NULL;
    int64_t end = scale == SCALE_HISTOGRAM ? SDEI_BUCKETS : SDEI_ELEMENT_KEYS;

    record->is_damaged |= scale > SCALE_REALS || (known && known->has_distribution &&
                                                  !known->distribution.scale != !scale);
    changes.scale = record->is_damaged ? SCALE_HISTOGRAM : (enum scale)scale;
    changes.minimum = value_of_bits(record_number(record), scale == SCALE_REALS);
    changes.maximum = value_of_bits(record_number(record), scale == SCALE_REALS);
    changes.high_sum = record_number(record);
    changes.low_sum = record_number(record);
    for (int64_t lowest = scale == SCALE_HISTOGRAM ? 0 : -end;
         record_has_more(record) && !record->is_damaged;) {
        int64_t key = unzigzag(record_number(record));
        uint64_t count = record_number(record);

        record->is_damaged |= key < lowest || key >= end;
        if (!record->is_damaged) {
            changes.buckets[changes.length++] = (struct bucket){key, count};
            lowest = key + 1;
        }
    }
    if (process_event && !record->is_damaged) {
        process_event_details(process_event)->has_distribution = true;
        distribution_apply(&process_event->details->distribution, &changes);
    }
    distribution_free(&changes);
}

static void
read_reset(const struct process *process, struct record *record)
{
    struct process_event *process_event = process_event_at(process, record, record_number(record));

    if (process_event)
        process_event_details(process_event)->resets++;
}

static struct event *
read_event(const struct process *process, struct record *record)
{
    const struct process_event *found = process_event_at(process, record, record_number(record));

    return found ? found->rank_event->event : NULL;
}

static void
read_profile(struct profile *profile, struct process *process, struct record *record)
{
    const struct event *event = read_event(process, record);
    uint64_t period = record_number(record);

    if (record->is_damaged)
        return;
    if (!profile->event) {
        profile->event = event;
        profile->period = period;
    }
    process->is_profiled = event == profile->event;
    profile->has_other_events |= !process->is_profiled;
    if (process->is_profiled && period != profile->period)
        profile->period = 0;
}

static void
read_place(struct profile *profile, struct process *process, struct record *record)
{
    struct source_place *place = new_zeroed(1, sizeof *place);

    place->function = profile_text(profile, record_text(record));
    place->location = profile_text(profile, record_text(record));
    list_add(&process->places, place);
}

static void
read_stack(struct profile *profile, const struct process *process, struct record *record)
{
    const struct source_place *places[MAX_PLACES];
    uint64_t weight = record_number(record);
    size_t depth = 0;

    while (depth < MAX_PLACES && record_has_more(record) && !record->is_damaged) {
        uint64_t number = record_number(record);

        record->is_damaged |= number >= process->places.count;
        if (!record->is_damaged)
            places[depth++] = process->places.items[number];
    }
    if (record->is_damaged || !process->is_profiled || !weight)
        return;
    if (weight > INT64_MAX - profile->functions.weight - profile->lost)
        profile->is_too_large = true;
    else if (depth)
        profile_add_stack(profile, places, depth, weight);
    else
        profile->lost += weight;
}

static void
read_family(const struct process *process, struct record *record)
{
    struct event *event = read_event(process, record);
    const char *key = record_text(record);

    if (event)
        event_update_text(&event->key, key);
}

/* `number` counts from 1, and 0 is the root. */
static struct path *
path_at(struct run *run, const struct process *process, struct record *record, uint64_t number)
{
    record->is_damaged |= number > process->paths.count;
    return number && !record->is_damaged ? process->paths.items[number - 1] : &run->paths.root;
}

static void
read_path(struct run *run, struct process *process, struct record *record)
{
    struct path *parent = path_at(run, process, record, record_number(record));
    const struct event *region = read_event(process, record);
    uint64_t count = record_number(record), unfinished = record_number(record);
    uint64_t time = record_number(record);

    record->is_damaged |= parent->depth >= SDEI_MOST_PATHS;
    if (record->is_damaged)
        return;

    struct path *path = paths_obtain(&run->paths, parent, region, &parent->children);

    path->count += count;
    path->unfinished += unfinished;
    path->time += time;
    list_add(&process->paths, path);
}

/* It is about the path before it. */
static void
read_gain(struct run *run, const struct process *process, struct record *record)
{
    struct path *path = path_at(run, process, record, process->paths.count);
    const struct event *counter = read_event(process, record);
    int64_t gain = unzigzag(record_number(record));

    record->is_damaged |= !process->paths.count;
    if (!record->is_damaged)
        paths_obtain(&run->paths, path, counter, &path->gains)->gain += gain;
}

static void
read_steps(struct run *run, struct process *process, struct record *record,
           const struct visitor *visitor)
{
    uint64_t tid = record_number(record), elapsed = 0;
    const struct lane *lane = record->is_damaged ? NULL : run_obtain_lane(run, process, tid);

    while (record_has_more(record) && !record->is_damaged) {
        elapsed += record_number(record);

        uint64_t code = record_number(record);
        struct step step = {lane, (enum sdei_step)(code % 4), (uint32_t)(code / 4), NULL};
        struct event *region = step.kind == SDEI_STEP_BEGIN ? read_event(process, record) : NULL;

        if ((step.region = region))
            region->has_slices = true;
        record->is_damaged |= elapsed > (uint64_t)(process->time - process->start);
        if (record->is_damaged)
            return;

        int64_t time = process->start + (int64_t)elapsed;

        if (process->time - time > run->lateness)
            run->lateness = process->time - time;
        if (visitor->step)
            visitor->step(visitor->user, step, time - run->start);
    }
}

bool
record_take_time(struct run *run, struct process *process, struct record *record)
{
    if (!record_has_time(record->type))
        return false;

    uint64_t elapsed = record_number(record);

    record->is_damaged |= elapsed >= LATEST_TIME || !process->is_identified;
    if (record->is_damaged)
        return false;
    /* Never backwards, so that exports are in order whatever a file says. */
    if (process->start + (int64_t)elapsed > process->time)
        process->time = process->start + (int64_t)elapsed;
    if (process->time > run->end)
        run->end = process->time;
    return true;
}

void
record_apply(struct run *run, struct process *process, struct record *record,
             const struct visitor *visitor)
{
    static const struct visitor nobody;

    visitor = visitor ? visitor : &nobody;
    record->is_damaged |= !process->is_identified && record->type != RECORD_PROCESS;
    if (record->is_damaged)
        return;
    switch (record->type) {
    case RECORD_PROCESS:
        identify(run, process, record);
        break;
    case RECORD_EVENT:
        define(run, process, record);
        break;
    case RECORD_SAMPLE:
        read_values(run, process, record, visitor);
        break;
    case RECORD_LABEL:
    case RECORD_SET:
    case RECORD_FINALITY:
    case RECORD_STALE:
    case RECORD_ESTIMATE:
    case RECORD_INHERITED:
    case RECORD_AGGREGATION:
    case RECORD_KEY:
    case RECORD_ERRORS:
    case RECORD_MARK:
        read_about_process_event(run, process, record, visitor);
        break;
    case RECORD_DISTRIBUTION:
        read_distribution(process, record);
        break;
    case RECORD_RESET:
        read_reset(process, record);
        break;
    case RECORD_SPAN:
        read_span(run, record);
        break;
    case RECORD_ATTACH:
        process->was_attached = true;
        break;
    case RECORD_DETACH:
        process->is_current = true;
        break;
    case RECORD_END:
        process->has_ended = true;
        break;
    case RECORD_PROFILE:
        read_profile(&run->profile, process, record);
        break;
    case RECORD_PLACE:
        read_place(&run->profile, process, record);
        break;
    case RECORD_STACK:
        read_stack(&run->profile, process, record);
        break;
    case RECORD_FAMILY:
        read_family(process, record);
        break;
    case RECORD_PATH:
        read_path(run, process, record);
        break;
    case RECORD_GAIN:
        read_gain(run, process, record);
        break;
    case RECORD_STEPS:
        read_steps(run, process, record, visitor);
        break;
    case RECORD_UNTRACED:
        run->entries_without_path += record_number(record);
        run->entries_without_slice += record_number(record);
        break;
    case RECORD_INCOMPLETE:
        run_mark_incomplete(run, record_text(record));
        break;
    default: /* a later release may add types that can be skipped */
        break;
    }
}
