#include "observe/tracks.h"

#include <stdlib.h>

#include "base/limits.h"
#include "kinds/family.h"
#include "observe/attributes.h"
#include "protocol/settings.h"
#include "util/memory.h"
#include "util/text.h"

static char name_buffer[SDEI_MAX_NAME + 1];

static const char *
name_of(struct sdei_scan *scan, const struct sdei_metric *metric)
{
    scan->is_damaged |= !*arena_scan_text(scan, metric->name, name_buffer, sizeof name_buffer);
    return name_buffer;
}

static uint32_t
order_of(const struct choice *choice, const char *name)
{
    FOR_EACH(const char, pattern, choice->patterns)
        if (pattern_matches(text_bare_name(pattern), name))
            return (uint32_t)pattern_index + 1;
    return 0;
}

static bool
is_of_metric(const void *track, const void *metric)
{
    return ((const struct track *)track)->metric == *(const uint64_t *)metric;
}

static void
give_index(struct tracks *tracks, struct track *track)
{
    if (track->has_index)
        return;
    track->has_index = true;
    track->index = (uint32_t)tracks->by_index.count;
    list_add(&tracks->by_index, track);
}

static struct track *
track_of(const struct tracks *tracks, uint64_t metric)
{
    return sdei_table_find(&tracks->by_metric, sdei_hash_word(metric), is_of_metric, &metric);
}

/* Whether the name is a family's shared member's, and some pattern is for a member of that family.
 */
static bool
qualifies_a_choice(const struct choice *choice, const char *name)
{
    if (!text_ends_with(name, SDEI_SHARED_SUFFIX))
        return false;

    size_t through_brace = (size_t)(strrchr(name, '{') + 1 - name);

    FOR_EACH(const char, pattern, choice->patterns)
        if (!strncmp(text_bare_name(pattern), name, through_brace))
            return true;
    return false;
}

/* A member is chosen by its own name or by its family's. The family is at least named. The shared
 * member is sampled with any other, since it may hold some of that one's counts. */
static void
follow_family(struct tracks *tracks, struct track *track, struct track *family, const char *name)
{
    track->parent = family;
    if (!track->order && qualifies_a_choice(tracks->choice, name))
        track->order = (uint32_t)tracks->choice->patterns->count + 1;
    if (family->order && (!track->order || family->order < track->order))
        track->order = family->order;
    if (track->order)
        give_index(tracks, family);
}

/* A modifier is chosen by its own name or by its parent's, and brings its parent with it. */
static void
follow_parent(struct tracks *tracks, struct sdei_scan *scan, struct track *track, uint64_t address,
              char *name)
{
    struct track *parent = track_of(tracks, address);
    const struct sdei_metric *metric =
        parent && parent->is_parent ? sdei_scan_metric(scan, address) : NULL;
    char *suffix = strrchr(name, ':');

    if (metric && sdei_kind_at(metric->kind)->owns_members) {
        follow_family(tracks, track, parent, name);
        return;
    }
    if (!metric || !suffix)
        return;

    const struct sdei_modifier *row = sdei_kind_modifier(sdei_kind_at(metric->kind), suffix);

    *suffix = '\0';

    uint32_t order = order_of(tracks->choice, name);

    *suffix = ':';
    track->parent = parent;
    track->needs_items = !row || row->merge != SDEI_MERGE_SUM;
    if (order && (!track->order || order < track->order))
        track->order = order;
    if (track->order && !parent->order) {
        parent->order = track->order;
        parent->is_defined = false;
    }
    if (track->order || tracks->choice->defines_all)
        give_index(tracks, parent);
}

static void
add_track(struct tracks *tracks, struct sdei_scan *scan, uint64_t address)
{
    const struct sdei_metric *metric = sdei_scan_metric(scan, address);

    if (!metric)
        return;

    const char *name = name_of(scan, metric);
    uint32_t state = atomic_load(&metric->state);
    const struct sdei_kind *kind = sdei_kind_at(metric->kind);
    bool is_parent = kind->modifiers || kind->owns_members;
    struct track *track = new_zeroed(1, is_parent ? sizeof(struct parent_track) : sizeof *track);

    *track = (struct track){
        .metric = address, .order = order_of(tracks->choice, name), .is_parent = is_parent};
    if (state & SDEI_METRIC_MODIFIER)
        follow_parent(tracks, scan, track, atomic_load(&metric->link), name_buffer);
    else if (state & SDEI_METRIC_OWNED)
        follow_parent(tracks, scan, track, attributes_owner(scan, metric), name_buffer);
    if (track->order || (tracks->choice->defines_all && pattern_matches("*", name)) ||
        (tracks->choice->has_regions && kind->has_entries))
        give_index(tracks, track);
    if (metric->form == SDEI_FORM_VARIABLE)
        variables_add(&tracks->variables, address, track->order);
    tracks->variables.reads_all |=
        metric->form == SDEI_FORM_GROUP && !kind->owns_members && track->order;
    tracks->has_news |= track->has_index && !(state & SDEI_METRIC_INHERITED);
    if (track->is_parent || (track->has_index && tracks->choice->has_regions))
        hash_table_add(&tracks->by_metric, sdei_hash_word(address), track);
    if (track->is_parent)
        list_add(&tracks->parents, track);
    else if (!track->has_index)
        free(track);
}

void
tracks_discover(struct tracks *tracks, struct sdei_scan *scan, const struct sdei_header *header)
{
    uint64_t newest = atomic_load(&header->metrics);
    struct list addresses = arena_scan_since(scan, newest, tracks->newest_metric);

    for (size_t i = addresses.count; i-- > 0 && arena_scan_is_sound(scan);) {
        arena_scan_turn_to_next(scan);

        uint64_t address = (uintptr_t)addresses.items[i];
        const struct sdei_block *block = sdei_scan_read(scan, address, sizeof *block);

        if (block && (block->type == SDEI_BLOCK_METRIC || !block->type))
            add_track(tracks, scan, address);
    }
    tracks->newest_metric = newest;
    list_clear(&addresses, NULL);
}

/* A group's type and mode follow from its members. One that has none keeps the mode that it had. */
static void
find_type_and_mode(struct sdei_scan *scan, const struct track *track,
                   const struct sdei_metric *metric, struct event_definition *definition)
{
    unsigned type = atomic_load(&metric->type);
    bool is_real = sdei_number_is_real(type);

    definition->mode = atomic_load(&metric->mode);
    if (metric->form == SDEI_FORM_GROUP) {
        struct sdei_reading reading = sdei_scan_value(scan, track->metric);

        is_real = reading.now.is_real;
        if (reading.is_level || (!reading.now.bits && (track->mode & PAPI_SDE_INSTANT)))
            definition->mode |= PAPI_SDE_INSTANT;
    }
    definition->type = sdei_kind_at(metric->kind)->items || type == SDEI_NO_NUMBER ? SDE_TYPE_NONE
                       : is_real                                                   ? SDE_TYPE_REAL
                                 : SDE_TYPE_INTEGER;
}

/* Defines the event, or defines it again if anything about it has changed. */
static void
define(struct tracks *tracks, struct sdei_scan *scan, struct track *track)
{
    static char unit[SDEI_MAX_TEXT + 1], description[SDEI_MAX_TEXT + 1];

    arena_scan_turn_to_next(scan);

    const struct sdei_metric *metric = sdei_scan_metric(scan, track->metric);

    if (!metric)
        return;

    uint64_t newest = atomic_load(&metric->attributes);
    struct event_definition definition = {
        .index = track->index,
        .parent = track->parent && track->parent->has_index ? track->parent->index + 1 : 0,
        .order = track->order,
        .kind = metric->kind,
    };

    find_type_and_mode(scan, track, metric, &definition);
    if (track->is_defined && newest == track->newest_attribute && definition.type == track->type &&
        definition.mode == track->mode)
        return;

    struct list attributes = arena_scan_since(scan, newest, track->newest_attribute);

    track->type = (uint8_t)definition.type;
    track->mode = (uint8_t)definition.mode;
    definition.name = name_of(scan, metric);
    definition.unit = attributes_newest_text(scan, &attributes, SDEI_BLOCK_UNIT, unit);
    definition.description =
        attributes_newest_text(scan, &attributes, SDEI_BLOCK_DESCRIPTION, description);
    if (arena_scan_is_sound(scan))
        writer_define(tracks->writer, &definition);
    attributes_write(tracks->writer, scan, &attributes, track->index);
    track->newest_attribute = newest;
    track->is_defined = true;
    list_clear(&attributes, NULL);
}

void
tracks_define(struct tracks *tracks, struct sdei_scan *scan)
{
    for (; tracks->has_news && tracks->defined < tracks->by_index.count; tracks->defined++)
        define(tracks, scan, tracks->by_index.items[tracks->defined]);
}

/* Where a name has changed its kind and back, the metric in use must be the last to be defined. */
void
tracks_define_again(struct tracks *tracks, struct sdei_scan *scan, bool is_last)
{
    bool has_met_superseded = false;

    for (size_t i = tracks->by_index.count; is_last && i-- > 0;) {
        struct track *track = tracks->by_index.items[i];
        const struct sdei_metric *metric = sdei_scan_metric(scan, track->metric);
        bool is_superseded = metric && (atomic_load(&metric->state) & SDEI_METRIC_SUPERSEDED);

        if (has_met_superseded && !is_superseded)
            track->is_defined = false;
        has_met_superseded |= is_superseded;
    }
    FOR_EACH(struct track, track, &tracks->by_index)
        if (track->order || is_last)
            define(tracks, scan, track);
}

bool
tracks_find(struct tracks *tracks, struct sdei_scan *scan, const char *name, uint64_t *index)
{
    FOR_EACH(const struct track, track, &tracks->by_index) {
        const struct sdei_metric *metric =
            track->order ? sdei_scan_metric(scan, track->metric) : NULL;

        if (metric && !strcmp(name_of(scan, metric), name)) {
            tracks->has_news = true;
            tracks_define(tracks, scan);
            *index = track->index;
            return arena_scan_is_sound(scan);
        }
    }
    return false;
}

/* The metric may be newer than the last look. */
bool
tracks_find_metric(struct tracks *tracks, struct sdei_scan *scan, uint64_t metric, uint64_t *index)
{
    const struct track *track = track_of(tracks, metric);

    if (!track) {
        tracks_discover(tracks, scan, ((const struct arena *)scan->user)->header);
        track = track_of(tracks, metric);
    }
    if (!track || !track->has_index)
        return false;
    if (track->index >= tracks->defined) {
        tracks->has_news = true;
        tracks_define(tracks, scan);
    }
    *index = track->index;
    return !scan->is_damaged;
}

static void
free_parent(void *parent)
{
    distribution_free(&((struct parent_track *)parent)->written);
    free(parent);
}

void
tracks_free(struct tracks *tracks)
{
    FOR_EACH(struct track, track, &tracks->by_index)
        if (!track->is_parent)
            free(track);
    list_clear(&tracks->by_index, NULL);
    sdei_table_forget(&tracks->by_metric);
    list_clear(&tracks->parents, free_parent);
    holdings_free(&tracks->holdings);
    variables_free(&tracks->variables);
}
