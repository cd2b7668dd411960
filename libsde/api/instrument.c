/* sde.h: the inline increment, histograms and regions. */
#include "api/register.h"
#include "kinds/counter.h"
#include "kinds/histogram.h"
#include "kinds/region.h"
#include "trace/tracer.h"

#ifdef SDEI_OFFERS_INLINE_ADD
/* The inline increment of sde.h reads these structs directly. It reaches the directory as
 * sde_inline_v1_table, which thread/thread.c exports. */
#define IS_IN_PLACE(field)                                                                         \
    (offsetof(struct sdei_tally, field) == offsetof(struct sde_inline_v1_cell, field))
_Static_assert(offsetof(struct sdei_event, counter_slot) == 0 &&
                   offsetof(struct sdei_directory, parts) == sizeof(void *) && IS_IN_PLACE(value) &&
                   IS_IN_PLACE(limit) && IS_IN_PLACE(nested) && IS_IN_PLACE(is_adding),
               "programs are compiled against this layout");
#else
/* An empty table makes the inline increment call papi_sde_inc_counter(). */
static void *const empty_table[1];
__thread void *const *sde_inline_v1_table = empty_table;
#endif

void
sde_inline_v1_reached_limit(void *counter, int64_t amount, struct sde_inline_v1_cell *cell)
{
    sdei_counter_reached_limit(counter, amount, __builtin_return_address(0),
                               (struct sdei_tally *)cell);
}

int
sde_histogram_create(papi_handle_t library, const char *name, struct sde_histogram **histogram)
{
    struct sdei_definition definition = {.kind = &sdei_histogram_kind, .mode = PAPI_SDE_INSTANT};

    return sdei_api_register(__func__, library, name, &definition, histogram);
}

int
sde_histogram_record(struct sde_histogram *histogram, int64_t value)
{
    return histogram ? sdei_histogram_record((struct sdei_event *)histogram, value) : SDE_OK;
}

int
sde_region_create(papi_handle_t library, const char *name, struct sde_region **region)
{
    if (library)
        sdei_trace_start_if_wanted();
    return sdei_api_register(__func__, library, name,
                             &(struct sdei_definition){.kind = &sdei_region_kind}, region);
}

void
sde_region_begin(struct sde_region *region)
{
    if (region)
        sdei_region_begin((const struct sdei_event *)region);
}

void
sde_region_end(struct sde_region *region)
{
    if (region)
        sdei_region_end((const struct sdei_event *)region, __builtin_return_address(0));
}
