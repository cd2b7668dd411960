/* Reading groups, with no lock. */
#include "base/limits.h"
#include "base/memory.h"
#include "base/table.h"
#include "kinds/group_graph.h"

struct result {
    bool has_value;
    struct sdei_value value;
};

struct walk {
    const struct sdei_fold *fold;
    bool (*is_wanted)(const struct sdei_event *leaf); /* for a search, which has no fold */
    bool met_process_wide_leaf;
    struct sdei_table visits; /* of shared groups */
};

struct visit {
    const struct sdei_group *group;
    struct result result;
};

typedef struct result group_visitor(struct walk *walk, const struct sdei_group *group,
                                    unsigned depth);

static bool
is_visit_of(const void *visit, const void *group)
{
    return ((const struct visit *)visit)->group == group;
}

/* `depth` guards against a cycle that is only apparent, when links change under a slow reader.
 * Without memory to remember a visit, the result is still right. */
static struct result
visit_once(struct walk *walk, const struct sdei_group *group, unsigned depth,
           group_visitor *visitor)
{
    if (depth > SDEI_MAX_GROUP_DEPTH)
        return (struct result){0};
    if (!SDEI_LOAD(&group->is_shared))
        return visitor(walk, group, depth);

    uint32_t hash = sdei_hash(&(uintptr_t){(uintptr_t)group}, sizeof(uintptr_t));
    struct visit *visit = sdei_table_find(&walk->visits, hash, is_visit_of, group);
    struct result result = visit ? visit->result : visitor(walk, group, depth);

    if (!visit && sdei_table_reserve(&walk->visits) && (visit = sdei_alloc(sizeof *visit))) {
        *visit = (struct visit){group, result};
        sdei_table_insert(&walk->visits, hash, visit);
    }
    return result;
}

static void
combine(struct result *all, uint32_t operation, struct sdei_value value)
{
    bool is_real = value.is_real || all->value.is_real;
    bool is_better = operation == PAPI_SDE_MAX ? sdei_value_is_less(all->value, value)
                                               : sdei_value_is_less(value, all->value);

    if (all->has_value && operation == PAPI_SDE_SUM)
        all->value = sdei_value_add(all->value, value);
    else if (!all->has_value || is_better)
        all->value = value;
    if (is_real)
        all->value = sdei_real(sdei_value_as_real(all->value));
    all->has_value = true;
}

/* A thread that nobody was reading at the freezing has no note, and reads as 0. */
static bool
recall_leaf(const struct sdei_frozen_link *frozen, const struct sdei_thread *thread,
            struct sdei_leaf *leaf)
{
    *leaf = frozen->leaf;
    if (!thread)
        return true;

    static const struct sdei_thread_note none;
    const struct sdei_thread_note *note = sdei_find_note(&frozen->link, thread);

    if (!note || note->serial != atomic_load(&thread->serial))
        note = &none;
    leaf->sample = note->at_freezing;
    sdei_zero_copy(&leaf->at_joining, &note->at_joining);
    return frozen->counts_by_thread;
}

static struct result
fold_members(struct walk *walk, const struct sdei_group *group, unsigned depth)
{
    const struct sdei_fold *fold = walk->fold;
    uint32_t operation = atomic_load(&group->operation);
    struct result all = {0};

    FOR_EACH_MEMBER(link, group) {
        const struct sdei_frozen_link *frozen = group->is_copy ? (void *)link : NULL;
        const struct sdei_group *nested = frozen ? frozen->nested : sdei_as_group(link->member);
        struct result part = {0};
        struct sdei_leaf leaf;

        if (nested)
            part = visit_once(walk, nested, depth + 1, fold_members);
        else if (frozen ? recall_leaf(frozen, fold->thread, &leaf)
                        : sdei_sample_leaf(link, fold->sampling, fold->thread, &leaf))
            part = (struct result){true, fold->read(fold->reader, &leaf)};
        else if (fold->thread)
            walk->met_process_wide_leaf = true;
        if (part.has_value)
            combine(&all, operation, part.value);
    }
    return all;
}

bool
sdei_group_fold(struct sdei_source *source, const struct sdei_fold *fold, struct sdei_value *value)
{
    struct sdei_group *group = (struct sdei_group *)source;
    struct walk walk = {.fold = fold};
    struct sdei_pass pass;

    *value = fold_members(&walk, group, 1).value;
    /* Last: the graph is frozen before its links go, so a fold that missed some finds it here. */
    if (sdei_gate_enter(&group->gate, &pass)) {
        if (group->frozen)
            *value = fold_members(&walk, group->frozen, 1).value;
        sdei_gate_leave(&pass);
    }
    sdei_table_free(&walk.visits, sizeof(struct visit));
    return !walk.met_process_wide_leaf;
}

/* The result has a value if a wanted leaf was found. */
static struct result
search_members(struct walk *walk, const struct sdei_group *group, unsigned depth)
{
    FOR_EACH_MEMBER(link, group) {
        const struct sdei_group *nested = sdei_as_group(link->member);

        if (nested ? visit_once(walk, nested, depth + 1, search_members).has_value
                   : walk->is_wanted(link->member))
            return (struct result){.has_value = true};
    }
    return (struct result){0};
}

static bool
has_leaf(const struct sdei_source *group, bool (*is_wanted)(const struct sdei_event *leaf))
{
    struct walk walk = {.is_wanted = is_wanted};
    bool is_found = search_members(&walk, (const struct sdei_group *)group, 1).has_value;

    sdei_table_free(&walk.visits, sizeof(struct visit));
    return is_found;
}

bool
sdei_group_is_real(const struct sdei_source *source)
{
    return has_leaf(source, sdei_event_is_real);
}

static bool
is_process_wide(const struct sdei_event *leaf)
{
    return !atomic_load(&leaf->source)->kind->sample_thread;
}

bool
sdei_group_counts_by_thread(const struct sdei_source *group)
{
    return !has_leaf(group, is_process_wide);
}
