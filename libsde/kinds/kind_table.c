/* The list of all kinds. */
#include "kinds/kind.h"

#include "kinds/counter.h"
#include "kinds/external.h"
#include "kinds/family.h"
#include "kinds/group.h"
#include "kinds/histogram.h"
#include "kinds/recorder.h"
#include "kinds/region.h"
#include "kinds/set.h"

const struct sdei_kind sdei_placeholder_kind = {
    .name = "unknown", .number = SDE_KIND_MODIFIER, .never_blocks = true};

const struct sdei_kind *
sdei_kind_at(unsigned number)
{
    /* All the kinds of modifier share a name and a number, so one stands for them. */
    static const struct sdei_kind *const kinds[] = {
        &sdei_counter_kind,  &sdei_variable_kind, &sdei_callback_kind,  &sdei_group_kind,
        &sdei_recorder_kind, &sdei_set_kind,      &sdei_histogram_kind, &sdei_quantile_kind,
        &sdei_region_kind,   &sdei_family_kind,
    };

    for (size_t i = 0; i < SDEI_COUNT_OF(kinds); i++)
        if (kinds[i]->number == number)
            return kinds[i];
    return &sdei_placeholder_kind;
}

const struct sdei_modifier *
sdei_kind_modifier(const struct sdei_kind *kind, const char *suffix)
{
    for (size_t i = 0; i < kind->modifier_count; i++)
        if (!strcmp(kind->modifiers[i].suffix, suffix))
            return &kind->modifiers[i];
    return NULL;
}
