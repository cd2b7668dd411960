#include "kinds/family.h"

#include "kinds/metric.h"

enum {
    DEFAULT_LIMIT = 1024,
};

static bool
has_value(const void *entry, const void *value)
{
    return !strcmp(((const struct sdei_family_entry *)entry)->value, value);
}

static uint32_t
hash_of(const char *value)
{
    return value ? sdei_hash(value, strnlen(value, SDEI_MAX_NAME)) : 0;
}

static const struct sdei_family_entry *
find_entry(const struct sdei_family *family, const char *value, uint32_t hash)
{
    return value ? sdei_table_find(&family->by_value, hash, has_value, value) : &family->shared;
}

static struct sdei_event *
member_of(const struct sdei_family_entry *entry)
{
    const struct sdei_membership *link = entry ? atomic_load(&entry->link) : NULL;

    return link && atomic_load(&link->is_active) ? link->member : NULL;
}

/* With no lock, this may say no, wrongly, just as a member joins. */
bool
sdei_family_is_full(const struct sdei_family *family)
{
    size_t members = atomic_load(&family->group.member_count);

    return members - (members && member_of(&family->shared)) >= atomic_load(&family->limit);
}

/* Another thread may be giving the last place to this very value. So the family must be seen to be
 * full before the value is looked up, and an entry with no link yet must go to the lock. */
SDEI_NOINLINE static struct sdei_event *
find_or_share(const struct sdei_family *family, const char **value, uint32_t hash)
{
    bool was_full = sdei_family_is_full(family);
    const struct sdei_family_entry *entry = find_entry(family, *value, hash);
    bool is_joining = entry && !atomic_load(&entry->link);
    struct sdei_event *member = member_of(entry);

    if (member || is_joining || !was_full)
        return member;
    *value = NULL;
    return member_of(&family->shared);
}

struct sdei_event *
sdei_family_find(const struct sdei_family *family, const char **value)
{
    uint32_t hash = hash_of(*value);
    struct sdei_event *member = member_of(find_entry(family, *value, hash));

    return SDEI_LIKELY(member) ? member : find_or_share(family, value, hash);
}

void
sdei_family_await(struct sdei_event *sum, struct sdei_event *member)
{
    atomic_store(&member->owner, sdei_event_obtain_source(sum, &sdei_family_kind));
}

bool
sdei_family_lacks(const struct sdei_event *member)
{
    const struct sdei_source *owner = atomic_load(&member->owner);

    return owner && atomic_load(&member->state) == SDEI_PLACEHOLDER &&
           atomic_load(&owner->event->source) == owner &&
           !atomic_load(&((const struct sdei_family *)owner)->shared.link);
}

struct sdei_family_entry *
sdei_family_obtain_entry(struct sdei_family *family, const char *value)
{
    uint32_t hash = hash_of(value);
    struct sdei_family_entry *entry = (struct sdei_family_entry *)find_entry(family, value, hash);

    if (entry || !sdei_table_reserve(&family->by_value) ||
        !(entry = sdei_alloc_forever(sizeof *entry + strlen(value) + 1)))
        return entry;
    entry->value = memcpy(entry + 1, value, strlen(value) + 1);
    sdei_table_insert(&family->by_value, hash, entry);
    return entry;
}

/* A value that looks like the shared member's has its dots escaped. */
size_t
sdei_family_name_member(const struct sdei_family *family, const char *value, char *name)
{
    static const char digits[] = "0123456789ABCDEF";
    const char *escaped = value && !strcmp(value, SDEI_SHARED_VALUE) ? "." : "{},=%\x7f";
    size_t length = (size_t)(stpcpy(name, family->group.source.event->name) - name);

    name[length++] = '{';
    for (const char *next = value ? value : SDEI_SHARED_VALUE; *next; next++) {
        unsigned char byte = (unsigned char)*next;
        bool is_escaped = byte < ' ' || strchr(escaped, byte);

        if (length + (is_escaped ? 3 : 1) >= SDEI_MAX_NAME)
            return 0;
        name[length++] = (char)(is_escaped ? '%' : byte);
        if (is_escaped) {
            name[length++] = digits[byte >> 4];
            name[length++] = digits[byte & 0xf];
        }
    }
    if (length >= SDEI_MAX_NAME)
        return 0;
    memcpy(name + length, "}", sizeof "}");
    return length + 1;
}

static void
init_family(struct sdei_source *source)
{
    ((struct sdei_family *)source)->by_value.keeps_old_buckets = true;
}

static bool
open_family(struct sdei_source *source, const void *key, bool is_revival)
{
    struct sdei_family *family = (struct sdei_family *)source;

    atomic_store(&family->limit, DEFAULT_LIMIT);
    family->has_new_key = strcmp(family->key, key) != 0;
    if (family->has_new_key)
        memcpy(family->key, key, strlen(key) + 1);
    return sdei_group_open(source, &(uint32_t){PAPI_SDE_SUM}, is_revival);
}

static void
show_family(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    const struct sdei_family *family = (const struct sdei_family *)source;

    if (showing != SDEI_SHOW_REVIVED || family->has_new_key)
        sdei_metric_add_text(metric, SDEI_BLOCK_KEY, sdei_arena_copy_text(family->key), 0);
    sdei_group_show(source, metric, showing);
}

const struct sdei_kind sdei_family_kind = {
    .name = "family",
    .number = SDE_KIND_FAMILY,
    .size = sizeof(struct sdei_family),
    .owns_members = true,
    .init = init_family,
    .open = open_family,
    .show = show_family,
    SDEI_GROUP_ROW,
};
