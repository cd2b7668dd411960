#include "read/cursor.h"

#include <math.h>

#include "base/memory.h"
#include "kinds/family.h"
#include "registry/remove.h"

static struct sdei_baselines *
create_thread_baselines(void)
{
    struct sdei_baselines *from = sdei_alloc_zeroed(sizeof *from);

    if (from && !(from->thread = sdei_thread_retain())) {
        sdei_free(from, sizeof *from);
        return NULL;
    }
    return from;
}

struct sdei_status
sdei_cursor_open(struct sdei_cursor *cursor, struct sdei_event *event, enum sdei_sampling sampling,
                 bool prefers_thread)
{
    enum sdei_scope scope = sdei_view_scope(event);

    cursor->by_thread = NULL;
    if ((scope == SDEI_SCOPE_THREAD || (prefers_thread && scope == SDEI_SCOPE_UNSAID)) &&
        !(cursor->by_thread = create_thread_baselines()))
        return SDEI_NO_MEMORY;
    cursor->event = event;
    cursor->sampling = sampling;
    cursor->prefers_thread = prefers_thread;
    cursor->view = sdei_view_of(event);
    cursor->pending_remainder = 0;
    cursor->only_total_is_pending = false;
    sdei_baseline_set(&cursor->process.pending, sdei_integer(0), 0);
    sdei_cursor_commit(cursor);
    sdei_event_add_reader(event);
    if (cursor->view)
        sdei_event_add_reader(cursor->view->target);
    return SDEI_OK;
}

void
sdei_cursor_close(struct sdei_cursor *cursor)
{
    struct sdei_baselines *by_thread = cursor->by_thread;

    cursor->by_thread = NULL;
    if (by_thread) {
        sdei_baselines_clear(by_thread);
        sdei_thread_release(by_thread->thread);
        sdei_free(by_thread, sizeof *by_thread);
    }
    sdei_baselines_clear(&cursor->process);
    sdei_event_drop_reader(cursor->event);
    if (cursor->view)
        sdei_event_drop_reader(cursor->view->target);
}

static const struct sdei_event *
subject_of(const struct sdei_cursor *cursor)
{
    return SDEI_UNLIKELY(cursor->view) ? sdei_view_subject(cursor->event) : cursor->event;
}

/* The scope is looked up at each use, because a view stops being one if a library registers an
 * event with the view's name. */
static enum sdei_scope
scope_of(const struct sdei_cursor *cursor)
{
    if (SDEI_LIKELY(!cursor->by_thread))
        return SDEI_SCOPE_PROCESS;

    enum sdei_scope scope = sdei_view_scope(cursor->event);

    return scope == SDEI_SCOPE_UNSAID && !cursor->prefers_thread ? SDEI_SCOPE_PROCESS : scope;
}

/* A member is made by its first count, so until then it has counted 0. Looking at the family first
 * means that a member which is just being made has the one value or the other. */
static bool
sample_for(const struct sdei_baselines *from, const struct sdei_event *subject,
           enum sdei_sampling sampling, struct sdei_sample *sample)
{
    bool is_awaited = SDEI_UNLIKELY(SDEI_LOAD(&subject->owner)) && sdei_family_lacks(subject);

    return (from->thread ? sdei_event_sample_thread(subject, from->thread, sample)
                         : sdei_event_sample(subject, sampling, sample)) ||
           is_awaited;
}

static struct sdei_value
value_of(const struct sdei_baseline *baseline, const struct sdei_event *subject,
         const struct sdei_sample *sample)
{
    return sdei_event_is_instant(subject) ? sample->level : sdei_baseline_measure(baseline, sample);
}

/* Multiplies the value by the view's scale, if it has one, and rounds a real value to an integer.
 * Returns what the rounding left over. */
static double
apply_view(const struct sdei_cursor *cursor, struct sdei_value *value)
{
    int64_t scale = cursor->view->suffixes.scale;

    if (!scale)
        return 0;
    if (!value->is_real) {
        value->bits *= (uint64_t)scale;
        return 0;
    }

    double scaled = value->real * (double)scale + SDEI_LOAD(&cursor->remainder);

    *value = sdei_integer(sdei_value_round(sdei_real(scaled)));

    double remainder = scaled - (double)value->integer;

    /* A remainder of exactly a half would make the next value round to 1 or -1 even if nothing more
     * was counted, so shrink it slightly. One above a half means that the rounding saturated. */
    return fabs(remainder) < 0.5    ? remainder
           : fabs(remainder) == 0.5 ? remainder * (1 - 0x1p-30)
                                    : 0;
}

/* Nobody knows what a callback stood at when it was removed. */
static bool
has_loss(const struct sdei_baselines *from, const struct sdei_event *subject)
{
    return SDEI_UNLIKELY(from->keeps_removed) &&
           (sdei_event_kind(subject)->needs & SDEI_NEEDS_CALLING) &&
           (!sdei_event_is_live(subject) ||
            (atomic_load(&from->was_live) && !sdei_event_is_instant(subject) &&
             atomic_load(&subject->registered_at) > atomic_load(&from->taken_at)));
}

static inline bool
read_from(struct sdei_baselines *from, const struct sdei_event *subject,
          enum sdei_sampling sampling, struct sdei_value *value)
{
    struct sdei_sample sample;
    struct sdei_baseline baseline;

    /* Copy the baseline before sampling, or another thread's reset could move it past our
     * sample. */
    sdei_baseline_copy(&baseline, &from->own);
    if (sample_for(from, subject, sampling, &sample)) {
        *value = value_of(&baseline, subject, &sample);
        return !has_loss(from, subject);
    }

    struct sdei_group *group = sdei_as_group(subject);

    return group && sdei_group_read(group, from, sampling, false, value);
}

bool
sdei_cursor_read(struct sdei_cursor *cursor, struct sdei_value *value)
{
    const struct sdei_event *subject = subject_of(cursor);
    enum sdei_scope scope = scope_of(cursor);
    bool has_value = (scope != SDEI_SCOPE_PROCESS &&
                      read_from(cursor->by_thread, subject, cursor->sampling, value)) ||
                     (scope != SDEI_SCOPE_THREAD &&
                      read_from(&cursor->process, subject, cursor->sampling, value));

    if (has_value && subject != cursor->event)
        apply_view(cursor, value);
    return has_value;
}

/* Sets `adds_up` if successive values can be summed to a total, as those of DELTA events can. Only
 * then should a rounding remainder be carried into the next value. */
static bool
take_from(struct sdei_baselines *from, const struct sdei_event *subject,
          enum sdei_sampling sampling, struct sdei_value *value, bool *adds_up)
{
    struct sdei_sample sample;

    sdei_baselines_begin_take(from);

    bool has_value = sample_for(from, subject, sampling, &sample);
    struct sdei_group *group = has_value ? NULL : sdei_as_group(subject);

    sdei_baseline_set(&from->pending, sample.total, sample.resets);
    if (has_value)
        *value = value_of(&from->own, subject, &sample);
    else if (group)
        has_value = sdei_group_read(group, from, sampling, true, value);
    *adds_up = group ? !from->met_instant : !sdei_event_is_instant(subject);
    if (SDEI_UNLIKELY(from->keeps_removed)) {
        has_value = has_value && !has_loss(from, subject);
        atomic_store(&from->was_live, sdei_event_is_live(subject));
    }
    return has_value;
}

bool
sdei_cursor_begin_take(struct sdei_cursor *cursor, struct sdei_value *value)
{
    const struct sdei_event *subject = subject_of(cursor);
    enum sdei_scope scope = scope_of(cursor);
    struct sdei_value unused;
    bool adds_up = false;
    bool has_value = scope != SDEI_SCOPE_PROCESS &&
                     take_from(cursor->by_thread, subject, cursor->sampling, value, &adds_up);

    cursor->only_total_is_pending = false;
    if (scope != SDEI_SCOPE_THREAD && !has_value)
        has_value = take_from(&cursor->process, subject, cursor->sampling, value, &adds_up);
    else if (scope != SDEI_SCOPE_THREAD && sdei_as_group(subject))
        take_from(&cursor->process, subject, cursor->sampling, &unused, &adds_up);
    if (has_value && subject != cursor->event) {
        double remainder = apply_view(cursor, value);

        cursor->pending_remainder = adds_up ? remainder : 0;
    }
    return has_value;
}

struct sdei_status
sdei_cursor_begin_reset(struct sdei_cursor *cursor)
{
    struct sdei_value discarded;

    if (sdei_event_kind(subject_of(cursor))->is_always_instant)
        return SDEI_OK;
    sdei_cursor_begin_take(cursor, &discarded);
    cursor->pending_remainder = 0;
    return cursor->process.is_short_of_memory ||
                   (cursor->by_thread && cursor->by_thread->is_short_of_memory)
               ? SDEI_NO_MEMORY
               : SDEI_OK;
}

void
sdei_cursor_commit_all(struct sdei_cursor *cursor)
{
    SDEI_STORE(&cursor->remainder, cursor->pending_remainder);
    sdei_baselines_commit(&cursor->process);
    if (SDEI_UNLIKELY(cursor->by_thread))
        sdei_baselines_commit(cursor->by_thread);
}

struct sdei_status
sdei_cursor_reset(struct sdei_cursor *cursor)
{
    struct sdei_status status = sdei_cursor_begin_reset(cursor);

    if (status.code == SDE_OK)
        sdei_cursor_commit(cursor);
    return status;
}

static bool
sample_at(const struct sdei_cursor *cursor, uint64_t sum, struct sdei_sample *sample)
{
    const struct sdei_event *event = sdei_view_unscaled(cursor->event);
    const struct sdei_counter *counter = cursor->by_thread ? NULL : sdei_as_counter(event);

    *sample = (struct sdei_sample){.resets = atomic_load(&event->resets)};
    if (counter)
        sdei_counter_sample_at(counter, sum, sample);
    return counter;
}

void
sdei_cursor_reset_at(struct sdei_cursor *cursor, uint64_t sum)
{
    struct sdei_sample sample;

    if (sample_at(cursor, sum, &sample))
        sdei_baseline_set(&cursor->process.own, sample.total, sample.resets);
}

bool
sdei_cursor_read_at(const struct sdei_cursor *cursor, uint64_t sum, struct sdei_value *value)
{
    struct sdei_sample sample;

    if (!sample_at(cursor, sum, &sample))
        return false;
    *value = value_of(&cursor->process.own, subject_of(cursor), &sample);
    return true;
}
