#include "model/profile.h"

#include <stdlib.h>

#include "util/memory.h"

struct key {
    const struct call *caller;
    struct source_place place;
};

static bool
is_same_text(const void *left, const void *right)
{
    return !strcmp(left, right);
}

const char *
profile_text(struct profile *profile, const char *text)
{
    uint32_t hash = sdei_hash(text, strlen(text));
    char *copy = sdei_table_find(&profile->texts_by_value, hash, is_same_text, text);

    if (!copy) {
        copy = must(strdup(text));
        hash_table_add(&profile->texts_by_value, hash, copy);
        list_add(&profile->texts, copy);
    }
    return copy;
}

static bool
has_key(const void *record, const void *wanted)
{
    const struct call *call = record;
    const struct key *key = wanted;

    return call->caller == key->caller && call->function == key->place.function &&
           call->location == key->place.location;
}

static struct call *
descend(struct profile *profile, struct call *caller, struct source_place place, uint64_t weight)
{
    struct key key = {caller, place};
    uint32_t hash = sdei_hash(&key, sizeof key);
    struct call *call = sdei_table_find(&profile->calls_by_key, hash, has_key, &key);

    if (!call) {
        call = new_zeroed(1, sizeof *call);
        *call = (struct call){caller, place.function, .location = place.location};
        hash_table_add(&profile->calls_by_key, hash, call);
        list_add(&profile->calls, call);
        list_add(&caller->callees, call);
    }
    call->weight += weight;
    return call;
}

void
profile_add_stack(struct profile *profile, const struct source_place *const *places, size_t depth,
                  uint64_t weight)
{
    struct call *function = &profile->functions, *place = &profile->places;

    function->weight += weight;
    place->weight += weight;
    while (depth-- > 0) {
        function = descend(profile, function, (struct source_place){places[depth]->function, NULL},
                           weight);
        place = descend(profile, place, *places[depth], weight);
    }
    function->own += weight;
    place->own += weight;
}

static void
free_call(void *call)
{
    list_clear(&((struct call *)call)->callees, NULL);
    free(call);
}

void
profile_free(struct profile *profile)
{
    list_clear(&profile->functions.callees, NULL);
    list_clear(&profile->places.callees, NULL);
    list_clear(&profile->calls, free_call);
    list_clear(&profile->texts, free);
    sdei_table_forget(&profile->calls_by_key);
    sdei_table_forget(&profile->texts_by_value);
    *profile = (struct profile){.event = NULL};
}
