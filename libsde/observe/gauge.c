#include "observe/gauge.h"

#include "kinds/counter.h"
#include "kinds/recorder.h"
#include "registry/remove.h"

void
sdei_gauge_open(struct sdei_gauge *gauge, struct sdei_event *event, enum sdei_sampling sampling)
{
    gauge->event = event;
    gauge->sampling = sampling;
    sdei_zero_set(&gauge->zero, sdei_integer(0), 0);
    sdei_zero_copy(&gauge->held, &gauge->zero);
    sdei_event_add_reader(event);
}

void
sdei_gauge_close(struct sdei_gauge *gauge)
{
    sdei_member_zeros_clear(&gauge->members);
    sdei_event_drop_reader(gauge->event);
}

static struct sdei_value
value_of(const struct sdei_gauge *gauge, const struct sdei_sample *sample)
{
    return sdei_event_is_instant(gauge->event) ? sample->level
                                               : sdei_zero_measure(&gauge->zero, sample);
}

bool
sdei_gauge_read(struct sdei_gauge *gauge, struct sdei_value *value)
{
    struct sdei_sample sample;
    struct sdei_source *group;

    if (sdei_event_sample(gauge->event, gauge->sampling, &sample))
        *value = value_of(gauge, &sample);
    else if ((group = sdei_event_source_if(gauge->event, &sdei_group_kind)))
        *value = sdei_member_zeros_read(&gauge->members, group, gauge->sampling);
    else
        return false;
    return true;
}

bool
sdei_gauge_hold(struct sdei_gauge *gauge, struct sdei_value *value)
{
    struct sdei_sample sample;
    struct sdei_source *group;

    sdei_member_zeros_begin(&gauge->members);

    bool is_sampled = sdei_event_sample(gauge->event, gauge->sampling, &sample);

    sdei_zero_set(&gauge->held, sample.total, sample.resets);
    if (is_sampled)
        *value = value_of(gauge, &sample);
    else if ((group = sdei_event_source_if(gauge->event, &sdei_group_kind)))
        *value = sdei_member_zeros_hold(&gauge->members, group, gauge->sampling);
    else
        return false;
    return true;
}

void
sdei_gauge_commit(struct sdei_gauge *gauge)
{
    sdei_zero_copy(&gauge->zero, &gauge->held);
    sdei_member_zeros_commit(&gauge->members);
}

struct sdei_status
sdei_gauge_reset(struct sdei_gauge *gauge)
{
    const struct sdei_source *source = atomic_load(&gauge->event->source);
    struct sdei_value discarded;

    if (source && source->kind->is_always_instant)
        return SDEI_OK;
    sdei_gauge_hold(gauge, &discarded);
    if (gauge->members.is_short_of_memory)
        return SDEI_NO_MEMORY;
    sdei_gauge_commit(gauge);
    return SDEI_OK;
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
    *value = value_of(gauge, &sample);
    return true;
}

bool
sdei_gauge_is_live(const struct sdei_event *event)
{
    return sdei_event_is_live(event);
}

bool
sdei_gauge_is_numeric(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source && (source->kind->is_plain_number || sdei_quantile_is_numeric(event));
}

bool
sdei_gauge_is_plain_integer(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind->is_plain_number && !sdei_event_is_real(event);
}
