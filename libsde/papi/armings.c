#include "papi/armings.h"

#include "base/memory.h"

enum {
    MOST_REMEMBERED = 256,
};

static void
forget(struct sdei_armings *armings, struct sdei_arming **link)
{
    struct sdei_arming *arming = *link;

    if (armings->last_used == arming)
        armings->last_used = NULL;
    *link = arming->next;
    if (arming->progress.owed) {
        sdei_account_add(SDEI_CALLS_OWED, -(int64_t)arming->progress.owed);
        sdei_account_add(SDEI_CALLS_DROPPED, (int64_t)arming->progress.owed);
    }
    sdei_free(arming, sizeof *arming);
}

struct sdei_arming *
sdei_armings_add(struct sdei_armings *armings, uint64_t period, bool is_profile)
{
    static _Atomic uint64_t last_order;
    struct sdei_arming *arming = sdei_alloc(sizeof *arming), **link = &armings->latest;

    if (!arming)
        return NULL;
    *arming = (struct sdei_arming){
        .next = armings->latest,
        .progress = {.period = period,
                     .distance = period,
                     .order = atomic_fetch_add(&last_order, 1)},
        .polled_distance = period,
        .is_profile = is_profile,
    };
    SDEI_IN_ORDER();
    armings->latest = arming;
    armings->sets++;
    armings->were_several |= arming->next != NULL;
    for (size_t count = 0; *link && (count < MOST_REMEMBERED || *link == armings->last_used);
         count++)
        link = &(*link)->next;
    if (*link)
        forget(armings, link);
    return arming;
}

struct sdei_arming *
sdei_armings_latest(const struct sdei_armings *armings, uint64_t period)
{
    struct sdei_arming *arming = armings->latest;

    while (arming && arming->progress.period != period)
        arming = arming->next;
    return arming;
}

struct sdei_arming *
sdei_armings_find(const struct sdei_armings *armings, uint64_t period, uint32_t signature)
{
    for (struct sdei_arming *each = armings->latest; each; each = each->next)
        if ((!period || each->progress.period == period) &&
            (!each->signature || each->signature == signature))
            return each;
    return sdei_armings_latest(armings, period);
}

void
sdei_armings_use(struct sdei_armings *armings, struct sdei_arming *arming, uint32_t signature)
{
    struct sdei_arming **link = &armings->latest;

    while (*link != arming)
        link = &(*link)->next;
    *link = arming->next;
    SDEI_IN_ORDER();
    arming->next = armings->latest;
    arming->signature = signature;
    SDEI_IN_ORDER();
    armings->latest = armings->last_used = arming;
}

void
sdei_armings_note_set(struct sdei_armings *armings, const void *set)
{
    size_t count = 0;
    bool has_replaced = false;

    for (struct sdei_arming **link = &armings->latest; *link;) {
        if (*link != armings->last_used && (*link)->set == set) {
            forget(armings, link);
            has_replaced = true;
        } else {
            link = &(*link)->next;
            count++;
        }
    }
    armings->last_used->set = set;
    if (has_replaced && count < armings->sets)
        armings->sets = count;
}

static bool
all_are_alike(const struct sdei_arming *first)
{
    const struct sdei_arming *each = first;

    while (each && each->progress.period == first->progress.period &&
           (!each->signature || !first->signature || each->signature == first->signature))
        each = each->next;
    return !each;
}

/* We are not told which set was disarmed. If the armings differ in threshold or signature, all are
 * kept: a start picks the one that matches its set, so a stale one does no harm. If they are all
 * alike, a start cannot tell them apart, so we forget the likeliest, which is the latest. */
void
sdei_armings_disarm_one(struct sdei_armings *armings, bool is_last_used_running)
{
    struct sdei_arming *latest = armings->latest;

    if (--armings->sets == 0)
        sdei_armings_clear(armings);
    else if (latest->next && all_are_alike(latest) &&
             !(is_last_used_running && latest == armings->last_used))
        forget(armings, &armings->latest);
}

void
sdei_armings_clear(struct sdei_armings *armings)
{
    while (armings->latest)
        forget(armings, &armings->latest);
    *armings = (struct sdei_armings){0};
}
