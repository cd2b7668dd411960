#include "kinds/group.h"

#include "base/limits.h"
#include "base/memory.h"

/* One member's link to one group. It stays in both lists for ever, so folds need no lock. */
struct sdei_membership {
    struct sdei_membership *next;
    struct sdei_membership *next_of_member; /* guarded by the registry lock */
    struct sdei_event *group, *member;
    _Atomic bool is_active; /* publishes `at_joining` */
    struct sdei_zero at_joining;
};

/* A removed group's tree, as it last was. */
struct frozen {
    struct frozen *next;
    bool is_group;
    uint32_t operation;
    struct frozen *members;
    struct sdei_leaf leaf;
};

/* Written under the registry lock. */
struct group {
    struct sdei_source source;
    _Atomic(struct sdei_membership *) members;
    _Atomic uint32_t operation;
    uint32_t height;       /* levels of groups, this one included; it never shrinks in one life */
    uint64_t search;       /* the last search for a cycle that came by */
    struct sdei_gate gate; /* open while `frozen` stands for the group */
    struct frozen *frozen;
};

struct fold {
    uint32_t operation;
    bool has_value;
    struct sdei_value value;
};

static struct group *
as_group(const struct sdei_event *event)
{
    return (struct group *)sdei_event_source_if(event, &sdei_group_kind);
}

static struct sdei_membership *
active_from(struct sdei_membership *link)
{
    while (link && !atomic_load(&link->is_active))
        link = link->next;
    return link;
}

#define FOR_EACH_MEMBER(link, group)                                                               \
    for (struct sdei_membership * (link) = active_from(atomic_load(&(group)->members)); (link);    \
         (link) = active_from((link)->next))

static void
combine(struct fold *fold, struct sdei_value value)
{
    bool is_real = value.is_real || fold->value.is_real;
    bool is_better = fold->operation == PAPI_SDE_MAX ? sdei_value_is_less(fold->value, value)
                                                     : sdei_value_is_less(value, fold->value);

    if (fold->has_value && fold->operation == PAPI_SDE_SUM)
        fold->value = sdei_value_add(fold->value, value);
    else if (!fold->has_value || is_better)
        fold->value = value;
    if (is_real)
        fold->value = sdei_real(sdei_value_as_real(fold->value));
    fold->has_value = true;
}

static void
combine_nested(struct fold *fold, struct fold nested)
{
    if (nested.has_value)
        combine(fold, nested.value);
}

static bool
sample_leaf(const struct sdei_membership *link, enum sdei_sampling sampling, struct sdei_leaf *leaf)
{
    leaf->event = link->member;
    leaf->is_instant = sdei_event_is_instant(link->member);
    leaf->registered_at = atomic_load(&link->member->registered_at);
    sdei_zero_copy(&leaf->at_joining, &link->at_joining);
    return sdei_event_sample(link->member, sampling, &leaf->sample);
}

static struct fold
fold_frozen(const struct frozen *members, uint32_t operation, sdei_leaf_reader *read, void *reader)
{
    struct fold fold = {.operation = operation};

    for (const struct frozen *each = members; each; each = each->next) {
        if (each->is_group)
            combine_nested(&fold, fold_frozen(each->members, each->operation, read, reader));
        else
            combine(&fold, read(reader, &each->leaf));
    }
    return fold;
}

/* `depth` guards against a cycle that is only apparent, when links change under a slow reader. */
static struct fold
fold_group(struct group *group, enum sdei_sampling sampling, sdei_leaf_reader *read, void *reader,
           unsigned depth)
{
    struct fold fold = {.operation = atomic_load(&group->operation)};
    struct sdei_pass pass;

    FOR_EACH_MEMBER(link, group) {
        struct group *nested = as_group(link->member);
        struct sdei_leaf leaf;

        if (nested && depth < SDEI_MAX_GROUP_DEPTH)
            combine_nested(&fold, fold_group(nested, sampling, read, reader, depth + 1));
        else if (sample_leaf(link, sampling, &leaf))
            combine(&fold, read(reader, &leaf));
    }
    /* Last: the tree is frozen before its links go, so a fold that missed some finds it here. */
    if (depth == 1 && sdei_gate_enter(&group->gate, &pass)) {
        fold = fold_frozen(group->frozen, fold.operation, read, reader);
        sdei_gate_leave(&pass);
    }
    return fold;
}

struct sdei_value
sdei_group_fold(struct sdei_source *group, enum sdei_sampling sampling, sdei_leaf_reader *read,
                void *reader)
{
    return fold_group((struct group *)group, sampling, read, reader, 1).value;
}

static struct frozen *
freeze_members(const struct group *group)
{
    struct frozen *first = NULL, **end = &first;

    FOR_EACH_MEMBER(link, group) {
        const struct group *nested = as_group(link->member);
        struct frozen *copy = sdei_alloc_zeroed(sizeof *copy);

        if (!copy || (!nested && !sample_leaf(link, SDEI_SKIP_CALLBACKS, &copy->leaf))) {
            sdei_free(copy);
            continue;
        }
        if (nested) {
            copy->is_group = true;
            copy->operation = atomic_load(&nested->operation);
            copy->members = freeze_members(nested);
        }
        *end = copy;
        end = &copy->next;
    }
    return first;
}

static void
free_frozen(struct frozen *members)
{
    for (struct frozen *next; members; members = next) {
        next = members->next;
        free_frozen(members->members);
        sdei_free(members);
    }
}

static void
freeze_group(struct sdei_event *event, struct sdei_source *source)
{
    struct group *group = (struct group *)source;

    (void)event;
    group->frozen = freeze_members(group);
    sdei_gate_open(&group->gate);
}

/* Waiting under the registry lock is safe here: a frozen fold calls nothing of the user's. */
static void
thaw_group(struct sdei_event *event, struct sdei_source *source)
{
    struct group *group = (struct group *)source;

    (void)event;
    sdei_gate_close(&group->gate);
    sdei_gate_wait(&group->gate);
    free_frozen(group->frozen);
    group->frozen = NULL;
}

static bool
open_group(struct sdei_event *event, struct sdei_source *source, const void *details,
           bool is_revival)
{
    struct group *group = (struct group *)source;

    thaw_group(event, source);
    atomic_store(&group->operation, *(const uint32_t *)details);
    group->height = 1;
    return is_revival;
}

static void
close_group(struct sdei_event *event, struct sdei_source *source)
{
    (void)event;
    FOR_EACH_MEMBER(link, (struct group *)source)
        atomic_store(&link->is_active, false);
}

static bool
has_real_member(const struct group *group, unsigned depth)
{
    FOR_EACH_MEMBER(link, group) {
        const struct group *nested = as_group(link->member);

        if (nested ? depth < SDEI_MAX_GROUP_DEPTH && has_real_member(nested, depth + 1)
                   : sdei_event_is_real(link->member))
            return true;
    }
    return false;
}

static bool
group_is_real(const struct sdei_source *source)
{
    return has_real_member((const struct group *)source, 1);
}

const struct sdei_kind sdei_group_kind = {
    .size = sizeof(struct group),
    .is_plain_number = true,
    .open = open_group,
    .freeze = freeze_group,
    .close = close_group,
    .release = thaw_group,
    .is_real = group_is_real,
};

static bool
reaches(struct sdei_event *from, const struct sdei_event *target, uint64_t search)
{
    struct group *group = as_group(from);

    if (from == target)
        return true;
    if (!group || group->search == search)
        return false;
    group->search = search;
    FOR_EACH_MEMBER(link, group)
        if (reaches(link->member, target, search))
            return true;
    return false;
}

static uint32_t
height_of(const struct sdei_event *event)
{
    return sdei_event_is_live(event) && as_group(event) ? as_group(event)->height : 0;
}

/* Whether the group, and every group above it, can be as tall as `height` asks. */
static bool
can_grow(const struct sdei_event *group, uint32_t height)
{
    if (height <= height_of(group))
        return true;
    for (const struct sdei_membership *link = group->memberships; link; link = link->next_of_member)
        if (atomic_load(&link->is_active) && !can_grow(link->group, height + 1))
            return false;
    return height <= SDEI_MAX_GROUP_DEPTH;
}

static void
grow(const struct sdei_event *group, uint32_t height)
{
    if (height <= height_of(group))
        return;
    as_group(group)->height = height;
    for (const struct sdei_membership *link = group->memberships; link; link = link->next_of_member)
        if (atomic_load(&link->is_active))
            grow(link->group, height + 1);
}

static struct sdei_membership *
find_link(const struct sdei_event *group, const struct sdei_event *member)
{
    struct sdei_membership *link = member->memberships;

    while (link && link->group != group)
        link = link->next_of_member;
    return link;
}

struct sdei_status
sdei_group_prepare_member(struct sdei_event *group, struct sdei_event *member, uint32_t operation)
{
    static uint64_t searches;

    if (!atomic_load(&member->source)->kind->is_plain_number)
        return SDEI_INVALID("the member is not numeric");
    if (sdei_event_is_live(group) && !as_group(group))
        return SDEI_INVALID("the group's name belongs to another kind of event");
    if (sdei_event_is_live(group) && atomic_load(&as_group(group)->operation) != operation)
        return SDEI_INVALID("the group has another operation");
    if (reaches(member, group, ++searches))
        return SDEI_INVALID("the group would contain itself");
    if (!can_grow(group, height_of(member) + 1))
        return SDEI_INVALID("groups would nest more than 32 deep");
    if (find_link(group, member))
        return SDEI_OK;

    struct sdei_membership *link = sdei_keep(sizeof *link);

    if (!link)
        return SDEI_NO_MEMORY;
    link->group = group;
    link->member = member;
    link->next_of_member = member->memberships;
    member->memberships = link;
    SDEI_PUSH(&((struct group *)sdei_event_find_source(group, &sdei_group_kind))->members, link);
    return SDEI_OK;
}

void
sdei_group_add_member(struct sdei_event *group, struct sdei_event *member)
{
    struct sdei_membership *link = find_link(group, member);
    struct sdei_sample sample;

    if (atomic_load(&link->is_active))
        return;
    /* With no reader, leave the user's variable alone: a listing hook's may be a dummy. */
    if (atomic_load(&group->readers) || sdei_groups_are_read(group)) {
        sdei_event_sample(member, SDEI_SKIP_CALLBACKS, &sample);
        sdei_zero_set(&link->at_joining, sample.total, sample.resets);
    }
    atomic_store(&link->is_active, true);
    grow(group, height_of(member) + 1);
}

void
sdei_groups_forget_member(const struct sdei_event *member)
{
    for (struct sdei_membership *link = member->memberships; link; link = link->next_of_member)
        atomic_store(&link->is_active, false);
}

bool
sdei_groups_are_read(const struct sdei_event *member)
{
    for (const struct sdei_membership *link = member->memberships; link;
         link = link->next_of_member)
        if (atomic_load(&link->is_active) &&
            (atomic_load(&link->group->readers) || sdei_groups_are_read(link->group)))
            return true;
    return false;
}
