#include "observe/gauge.h"

#include "kinds/counter.h"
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

    if (!sdei_event_sample(gauge->event, gauge->sampling, &sample))
        return false;
    *value = value_of(gauge, &sample);
    return true;
}

bool
sdei_gauge_hold(struct sdei_gauge *gauge, struct sdei_value *value)
{
    struct sdei_sample sample;
    bool has_value = sdei_event_sample(gauge->event, gauge->sampling, &sample);

    sdei_zero_set(&gauge->held, sample.total, sample.resets);
    if (has_value)
        *value = value_of(gauge, &sample);
    return has_value;
}

void
sdei_gauge_commit(struct sdei_gauge *gauge)
{
    sdei_zero_copy(&gauge->zero, &gauge->held);
}

struct sdei_status
sdei_gauge_reset(struct sdei_gauge *gauge)
{
    struct sdei_value discarded;

    sdei_gauge_hold(gauge, &discarded);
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

    return source && source->kind->sample;
}

bool
sdei_gauge_has_instant_part(const struct sdei_event *event)
{
    return sdei_event_is_instant(event);
}
