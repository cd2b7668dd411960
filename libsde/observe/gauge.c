#include "observe/gauge.h"

#include <math.h>

#include "kinds/view.h"
#include "registry/remove.h"

void
sdei_gauge_open(struct sdei_gauge *gauge, struct sdei_event *event, enum sdei_sampling sampling)
{
    gauge->event = event;
    gauge->sampling = sampling;
    gauge->view = sdei_view_of(event);
    gauge->held_remainder = 0;
    sdei_zero_set(&gauge->held, sdei_integer(0), 0);
    sdei_gauge_commit(gauge);
    sdei_event_add_reader(event);
    if (gauge->view)
        sdei_event_add_reader(gauge->view->target);
}

void
sdei_gauge_close(struct sdei_gauge *gauge)
{
    sdei_member_zeros_clear(&gauge->members);
    sdei_event_drop_reader(gauge->event);
    if (gauge->view)
        sdei_event_drop_reader(gauge->view->target);
}

static const struct sdei_event *
subject_of(const struct sdei_gauge *gauge)
{
    return SDEI_UNLIKELY(gauge->view) ? sdei_view_subject(gauge->event) : gauge->event;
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
    if (!value->is_real) {
        value->bits *= (uint64_t)gauge->view->scale;
        return 0;
    }

    double scaled = value->real * (double)gauge->view->scale + SDEI_LOAD(&gauge->remainder);

    *value = sdei_integer(sdei_value_round(sdei_real(scaled)));

    double remainder = scaled - (double)value->integer;

    /* A half would round away from zero again at once, so keep just short of it. */
    return fabs(remainder) < 0.5    ? remainder
           : fabs(remainder) == 0.5 ? remainder * (1 - 0x1p-30)
                                    : 0;
}

bool
sdei_gauge_read(struct sdei_gauge *gauge, struct sdei_value *value)
{
    const struct sdei_event *subject = subject_of(gauge);
    struct sdei_sample sample;
    struct sdei_source *group;
    struct sdei_zero zero;

    sdei_zero_copy(&zero,
                   &gauge->zero); /* first, or another thread's reset could pass the sample */
    if (sdei_event_sample(subject, gauge->sampling, &sample))
        *value = value_of(&zero, subject, &sample);
    else if ((group = sdei_event_source_if(subject, &sdei_group_kind)))
        *value = sdei_member_zeros_read(&gauge->members, group, gauge->sampling);
    else
        return false;
    if (subject != gauge->event)
        apply_view(gauge, value);
    return true;
}

bool
sdei_gauge_hold(struct sdei_gauge *gauge, struct sdei_value *value)
{
    const struct sdei_event *subject = subject_of(gauge);
    struct sdei_sample sample;
    struct sdei_source *group;

    sdei_member_zeros_begin(&gauge->members);

    bool is_sampled = sdei_event_sample(subject, gauge->sampling, &sample);

    sdei_zero_set(&gauge->held, sample.total, sample.resets);
    if (is_sampled)
        *value = value_of(&gauge->zero, subject, &sample);
    else if ((group = sdei_event_source_if(subject, &sdei_group_kind)))
        *value = sdei_member_zeros_hold(&gauge->members, group, gauge->sampling);
    else
        return false;
    if (subject != gauge->event) {
        double remainder = apply_view(gauge, value);
        bool adds_up = is_sampled ? !sdei_event_is_instant(subject) : !gauge->members.met_instant;

        gauge->held_remainder = adds_up ? remainder : 0;
    }
    return true;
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
    return gauge->members.is_short_of_memory ? SDEI_NO_MEMORY : SDEI_OK;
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
sample_at(const struct sdei_event *event, uint64_t sum, struct sdei_sample *sample)
{
    const struct sdei_source *source = sdei_event_source_if(event, &sdei_counter_kind);

    *sample = (struct sdei_sample){.resets = atomic_load(&event->resets)};
    if (source)
        sdei_counter_sample_at((const struct sdei_counter *)source, sum, sample);
    return source;
}

bool
sdei_gauge_reset_at(struct sdei_gauge *gauge, uint64_t sum)
{
    struct sdei_sample sample;

    if (!sample_at(gauge->event, sum, &sample))
        return false;
    sdei_zero_set(&gauge->zero, sample.total, sample.resets);
    return true;
}

bool
sdei_gauge_read_at(const struct sdei_gauge *gauge, uint64_t sum, struct sdei_value *value)
{
    struct sdei_sample sample;

    if (!sample_at(gauge->event, sum, &sample))
        return false;
    *value = value_of(&gauge->zero, gauge->event, &sample);
    return true;
}
