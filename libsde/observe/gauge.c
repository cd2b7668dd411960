#include "observe/gauge.h"

#include <math.h>

#include "base/memory.h"
#include "registry/remove.h"

static struct sdei_origin *
create_thread_origin(void)
{
    struct sdei_origin *origin = sdei_alloc_zeroed(sizeof *origin);

    if (origin && !(origin->thread = sdei_thread_retain())) {
        sdei_free(origin, sizeof *origin);
        return NULL;
    }
    return origin;
}

struct sdei_status
sdei_gauge_open(struct sdei_gauge *gauge, struct sdei_event *event, enum sdei_sampling sampling,
                bool prefers_thread)
{
    enum sdei_scope scope = sdei_view_scope(event);

    gauge->by_thread = NULL;
    if ((scope == SDEI_SCOPE_THREAD || (prefers_thread && scope == SDEI_SCOPE_UNSAID)) &&
        !(gauge->by_thread = create_thread_origin()))
        return SDEI_NO_MEMORY;
    gauge->event = event;
    gauge->sampling = sampling;
    gauge->prefers_thread = prefers_thread;
    gauge->view = sdei_view_of(event);
    gauge->held_remainder = 0;
    gauge->holds_only_total = false;
    sdei_zero_set(&gauge->process.held, sdei_integer(0), 0);
    sdei_gauge_commit(gauge);
    sdei_event_add_reader(event);
    if (gauge->view)
        sdei_event_add_reader(gauge->view->target);
    return SDEI_OK;
}

void
sdei_gauge_close(struct sdei_gauge *gauge)
{
    struct sdei_origin *by_thread = gauge->by_thread;

    gauge->by_thread = NULL;
    if (by_thread) {
        sdei_member_zeros_clear(&by_thread->members);
        sdei_thread_release(by_thread->thread);
        sdei_free(by_thread, sizeof *by_thread);
    }
    sdei_member_zeros_clear(&gauge->process.members);
    sdei_event_drop_reader(gauge->event);
    if (gauge->view)
        sdei_event_drop_reader(gauge->view->target);
}

static const struct sdei_event *
subject_of(const struct sdei_gauge *gauge)
{
    return SDEI_UNLIKELY(gauge->view) ? sdei_view_subject(gauge->event) : gauge->event;
}

/* Asked each time, since a library may register a view's very name. */
static enum sdei_scope
scope_of(const struct sdei_gauge *gauge)
{
    if (SDEI_LIKELY(!gauge->by_thread))
        return SDEI_SCOPE_PROCESS;

    enum sdei_scope scope = sdei_view_scope(gauge->event);

    return scope == SDEI_SCOPE_UNSAID && !gauge->prefers_thread ? SDEI_SCOPE_PROCESS : scope;
}

static bool
sample_for(const struct sdei_origin *origin, const struct sdei_event *subject,
           enum sdei_sampling sampling, struct sdei_sample *sample)
{
    return origin->thread ? sdei_event_sample_thread(subject, origin->thread, sample)
                          : sdei_event_sample(subject, sampling, sample);
}

static struct sdei_value
value_of(const struct sdei_zero *zero, const struct sdei_event *subject,
         const struct sdei_sample *sample)
{
    return sdei_event_is_instant(subject) ? sample->level : sdei_zero_measure(zero, sample);
}

/* Returns what rounding left over. */
static double
apply_view(const struct sdei_gauge *gauge, struct sdei_value *value)
{
    int64_t scale = gauge->view->suffixes.scale;

    if (!scale)
        return 0;
    if (!value->is_real) {
        value->bits *= (uint64_t)scale;
        return 0;
    }

    double scaled = value->real * (double)scale + SDEI_LOAD(&gauge->remainder);

    *value = sdei_integer(sdei_value_round(sdei_real(scaled)));

    double remainder = scaled - (double)value->integer;

    /* A half would round away from zero again at once, so keep just short of it. */
    return fabs(remainder) < 0.5    ? remainder
           : fabs(remainder) == 0.5 ? remainder * (1 - 0x1p-30)
                                    : 0;
}

static inline bool
read_from(struct sdei_origin *origin, const struct sdei_event *subject, enum sdei_sampling sampling,
          struct sdei_value *value)
{
    struct sdei_sample sample;
    struct sdei_zero zero;

    sdei_zero_copy(&zero,
                   &origin->zero); /* first, or another thread's reset could pass the sample */
    if (sample_for(origin, subject, sampling, &sample)) {
        *value = value_of(&zero, subject, &sample);
        return true;
    }

    struct sdei_source *group = sdei_event_source_if(subject, &sdei_group_kind);

    return group &&
           sdei_member_zeros_read(&origin->members, group,
                                  (struct sdei_fold){sampling, origin->thread, NULL, NULL}, value);
}

bool
sdei_gauge_read(struct sdei_gauge *gauge, struct sdei_value *value)
{
    const struct sdei_event *subject = subject_of(gauge);
    enum sdei_scope scope = scope_of(gauge);
    bool has_value =
        (scope != SDEI_SCOPE_PROCESS &&
         read_from(gauge->by_thread, subject, gauge->sampling, value)) ||
        (scope != SDEI_SCOPE_THREAD && read_from(&gauge->process, subject, gauge->sampling, value));

    if (has_value && subject != gauge->event)
        apply_view(gauge, value);
    return has_value;
}

/* `adds_up` says whether successive values make a total, as those of DELTA events do. */
static bool
hold_from(struct sdei_origin *origin, const struct sdei_event *subject, enum sdei_sampling sampling,
          struct sdei_value *value, bool *adds_up)
{
    struct sdei_sample sample;

    sdei_member_zeros_begin(&origin->members);

    bool has_value = sample_for(origin, subject, sampling, &sample);
    struct sdei_source *group = has_value ? NULL : sdei_event_source_if(subject, &sdei_group_kind);

    sdei_zero_set(&origin->held, sample.total, sample.resets);
    if (has_value)
        *value = value_of(&origin->zero, subject, &sample);
    else if (group)
        has_value =
            sdei_member_zeros_hold(&origin->members, group,
                                   (struct sdei_fold){sampling, origin->thread, NULL, NULL}, value);
    *adds_up = group ? !origin->members.met_instant : !sdei_event_is_instant(subject);
    return has_value;
}

bool
sdei_gauge_hold(struct sdei_gauge *gauge, struct sdei_value *value)
{
    const struct sdei_event *subject = subject_of(gauge);
    enum sdei_scope scope = scope_of(gauge);
    struct sdei_value unused;
    bool adds_up = false;
    bool has_value = scope != SDEI_SCOPE_PROCESS &&
                     hold_from(gauge->by_thread, subject, gauge->sampling, value, &adds_up);

    gauge->holds_only_total = false;
    if (scope != SDEI_SCOPE_THREAD && !has_value)
        has_value = hold_from(&gauge->process, subject, gauge->sampling, value, &adds_up);
    else if (scope != SDEI_SCOPE_THREAD && sdei_event_source_if(subject, &sdei_group_kind))
        hold_from(&gauge->process, subject, gauge->sampling, &unused, &adds_up);
    if (has_value && subject != gauge->event) {
        double remainder = apply_view(gauge, value);

        gauge->held_remainder = adds_up ? remainder : 0;
    }
    return has_value;
}

struct sdei_status
sdei_gauge_hold_for_reset(struct sdei_gauge *gauge)
{
    const struct sdei_source *source = atomic_load(&subject_of(gauge)->source);
    struct sdei_value discarded;

    if (source && source->kind->is_always_instant)
        return SDEI_OK;
    sdei_gauge_hold(gauge, &discarded);
    gauge->held_remainder = 0;
    return gauge->process.members.is_short_of_memory ||
                   (gauge->by_thread && gauge->by_thread->members.is_short_of_memory)
               ? SDEI_NO_MEMORY
               : SDEI_OK;
}

struct sdei_status
sdei_gauge_reset(struct sdei_gauge *gauge)
{
    struct sdei_status status = sdei_gauge_hold_for_reset(gauge);

    if (status.code == SDE_OK)
        sdei_gauge_commit(gauge);
    return status;
}

static bool
sample_at(const struct sdei_gauge *gauge, uint64_t sum, struct sdei_sample *sample)
{
    const struct sdei_event *event = sdei_view_unscaled(gauge->event);
    const struct sdei_source *source =
        gauge->by_thread ? NULL : sdei_event_source_if(event, &sdei_counter_kind);

    *sample = (struct sdei_sample){.resets = atomic_load(&event->resets)};
    if (source)
        sdei_counter_sample_at((const struct sdei_counter *)source, sum, sample);
    return source;
}

bool
sdei_gauge_reset_at(struct sdei_gauge *gauge, uint64_t sum)
{
    struct sdei_sample sample;

    if (!sample_at(gauge, sum, &sample))
        return false;
    sdei_zero_set(&gauge->process.zero, sample.total, sample.resets);
    return true;
}

bool
sdei_gauge_read_at(const struct sdei_gauge *gauge, uint64_t sum, struct sdei_value *value)
{
    struct sdei_sample sample;

    if (!sample_at(gauge, sum, &sample))
        return false;
    *value = value_of(&gauge->process.zero, subject_of(gauge), &sample);
    return true;
}
