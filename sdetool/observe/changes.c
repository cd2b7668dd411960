#include "observe/changes.h"

#include <stdlib.h>

#include "observe/attributes.h"

enum {
    PREFETCH_DISTANCE = 8,
};

static bool
has_news(const struct tracks *tracks, struct sdei_scan *scan, bool is_last)
{
    FOR_EACH(const struct track, track, &tracks->by_index) {
        struct sdei_reading reading = track->order && !track->needs_items
                                          ? sdei_scan_value(scan, track->metric)
                                          : (struct sdei_reading){0};

        if ((reading.has_value &&
             (reading.is_level ? !reading.is_inherited : reading.now.bits != 0)) ||
            (is_last && (reading.is_stale || reading.is_unsettled)))
            return true;
    }
    return false;
}

static void
write_flag(struct writer *writer, enum record_type type, const struct track *track, bool flag)
{
    writer_begin(writer, type);
    writer_put(track->index);
    writer_put(flag);
}

/* The scan still has the bins from which it has just taken a histogram's count. */
static void
write_distribution(struct writer *writer, struct sdei_scan *scan, const struct sdei_metric *metric,
                   struct parent_track *parent)
{
    const struct sdei_bins *bins =
        metric->form == SDEI_FORM_BINS ? sdei_scan_bins(scan, parent->track.metric) : NULL;
    struct distribution now = bins ? distribution_of_bins(bins) : (struct distribution){0};

    if (!bins && !attributes_distribution(scan, metric, &now))
        return;

    struct distribution changes = distribution_changes(&now, &parent->written);

    /* A value reaches its bucket before it reaches the sums. */
    if (changes.length || now.low_sum != parent->written.low_sum ||
        now.high_sum != parent->written.high_sum || !parent->track.written_type)
        writer_add_distribution(writer, parent->track.index, &changes);
    distribution_free(&changes);
    distribution_free(&parent->written);
    parent->written = now;
}

static void
write_value(struct writer *writer, struct track *track, struct sdei_value value)
{
    uint8_t type = value.is_real ? SDE_TYPE_REAL : SDE_TYPE_INTEGER;

    if (value.bits == track->written && type == track->written_type)
        return;
    track->written = value.bits;
    track->written_type = type;
    writer_add_value(writer, track->index, value_of_bits(value.bits, value.is_real));
}

static void
write_reset(struct writer *writer, struct track *track, const struct sdei_reading *reading)
{
    uint32_t origins = sdei_hash_word(reading->origins);

    if (track->origins && origins != track->origins) {
        writer_begin(writer, RECORD_RESET);
        writer_put(track->index);
    }
    track->origins = origins;
}

static void
write_inheritance(struct writer *writer, struct track *track, const struct sdei_reading *reading)
{
    bool is_inherited =
        reading->is_inherited && !track->parent && (track->is_inherited || !track->written_type);

    if (is_inherited == track->is_inherited)
        return;
    write_flag(writer, RECORD_INHERITED, track, track->is_inherited = is_inherited);
    track->written_type = SDE_TYPE_NONE; /* so that a value follows */
}

static bool
is_kept_fresh(const struct tracks *tracks, const struct sdei_metric *metric)
{
    return tracks->has_agent && !(tracks->choice->skips_callbacks &&
                                  (metric->form == SDEI_FORM_GROUP ||
                                   (sdei_kind_at(metric->kind)->needs & SDEI_NEEDS_CALLING)));
}

static void
write_doubts(const struct tracks *tracks, struct track *track, const struct sdei_reading *reading,
             const struct sdei_metric *metric, bool is_last)
{
    bool is_stale = reading->is_unsettled ? track->is_stale || (is_last && !track->written_type)
                                          : reading->is_old;

    if (!is_kept_fresh(tracks, metric) && is_stale != track->is_stale)
        write_flag(tracks->writer, RECORD_STALE, track, track->is_stale = is_stale);
    if (is_last && (reading->is_stale || reading->is_unsettled))
        write_flag(tracks->writer, RECORD_FINALITY, track, false);
    if (is_last && sdei_kind_at(metric->kind)->has_entries && atomic_load(&metric->value)) {
        writer_begin(tracks->writer, RECORD_ERRORS);
        writer_put(track->index);
        writer_put(atomic_load(&metric->value));
    }
    if (!(atomic_load(&metric->state) & SDEI_METRIC_ESTIMATE) == track->is_estimate)
        write_flag(tracks->writer, RECORD_ESTIMATE, track,
                   track->is_estimate = !track->is_estimate);
}

static void
sample(struct tracks *tracks, struct sdei_scan *scan, struct track *track, bool is_last)
{
    arena_scan_turn_to_next(scan);

    const struct sdei_metric *metric = sdei_scan_metric(scan, track->metric);

    if (!metric || (track->needs_items && !track->parent->written))
        return;

    bool is_split = tracks->choice->splits_by_thread && sdei_kind_at(metric->kind)->sees_increments;

    if (is_split)
        holdings_begin(&tracks->holdings, scan, track->metric);

    struct sdei_reading reading = sdei_scan_value(scan, track->metric);
    uint32_t state = atomic_load(&metric->state);
    size_t thread_count = 0;
    struct thread_value *threads =
        is_split ? holdings_end(&tracks->holdings, scan, track->metric, &thread_count) : NULL;
    /* A metric that has been superseded counts as 0, which must replace what it counted. */
    bool has_value = reading.has_value || ((state & SDEI_METRIC_SUPERSEDED) && track->written_type);

    if (arena_scan_is_sound(scan) && has_value && !reading.is_unsettled) {
        if (track->is_parent && reading.has_value)
            write_distribution(tracks->writer, scan, metric, (struct parent_track *)track);
        write_reset(tracks->writer, track, &reading);
        write_inheritance(tracks->writer, track, &reading);
        write_value(tracks->writer, track, reading.now);
        if (threads)
            writer_set_threads(tracks->writer, track->index, threads, thread_count);
    } else {
        free(threads);
    }
    if (!scan->is_damaged)
        write_doubts(tracks, track, &reading, metric, is_last);
}

/* A busy counter's tally is in another processor's cache. Asking for several ahead overlaps the
 * waits. */
static void
prefetch(const struct tracks *tracks, struct sdei_scan *scan, size_t index)
{
    const struct track *track =
        index < tracks->by_index.count ? tracks->by_index.items[index] : NULL;
    const struct sdei_metric *metric =
        track && track->order ? sdei_scan_metric(scan, track->metric) : NULL;

    if (metric && metric->form == SDEI_FORM_SUM && atomic_load(&metric->link))
        __builtin_prefetch(scan->read(scan, atomic_load(&metric->link), sizeof(struct sdei_tally)));
}

void
changes_write(struct tracks *tracks, struct sdei_scan *scan, bool is_last)
{
    bool is_mapped = !((const struct arena *)scan->user)->is_copy;

    if (!tracks->has_news && !(tracks->has_news = has_news(tracks, scan, is_last)))
        return;
    tracks_define(tracks, scan);
    tracks_define_again(tracks, scan, is_last);
    FOR_EACH(struct track, track, &tracks->by_index) {
        if (is_mapped)
            prefetch(tracks, scan, track_index + PREFETCH_DISTANCE);
        if (track->order)
            sample(tracks, scan, track, is_last);
    }
}
