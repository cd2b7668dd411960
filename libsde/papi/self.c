#include "papi/self.h"

#include "base/budget.h"
#include "base/memory.h"
#include "kinds/external.h"
#include "kinds/region.h"
#include "registry/define.h"
#include "threshold/accounts.h"

static long long
read_account(void *account)
{
    return sdei_account_total((enum sdei_call_account)(uintptr_t)account);
}

static long long
read_bytes_held(void *unused)
{
    (void)unused;
    return sdei_bytes_held();
}

static long long
read_elements_dropped(void *unused)
{
    (void)unused;
    return sdei_budget_elements_dropped();
}

static long long
read_region_errors(void *unused)
{
    (void)unused;
    return (long long)atomic_load(&sdei_region_errors);
}

static const struct {
    const char *name;
    papi_sde_fptr_t read;
    int mode;
    enum sdei_call_account account;
    const char *unit, *description;
} self_counters[] = {
    {"overflow_calls_made", read_account, PAPI_SDE_DELTA, SDEI_CALLS_MADE, "calls",
     "Calls of PAPI overflow handlers and watch handlers."},
    {"overflow_calls_owed", read_account, PAPI_SDE_INSTANT, SDEI_CALLS_OWED, "calls",
     "PAPI overflow calls that are waiting for the thread that armed them."},
    {"overflow_calls_dropped", read_account, PAPI_SDE_DELTA, SDEI_CALLS_DROPPED, "calls",
     "Overflow calls beyond one increment's limit, or still owed at disarming."},
    {"bytes_held", read_bytes_held, PAPI_SDE_INSTANT, 0, "bytes",
     "Memory that libsde has allocated and not freed."},
    {"elements_dropped", read_elements_dropped, PAPI_SDE_DELTA, 0, "elements",
     "Records and set insertions refused because of SDE_MEMORY_LIMIT."},
    {"region_errors", read_region_errors, PAPI_SDE_DELTA, 0, "errors",
     "Region ends with no begin, and entries left open or nested too deep."},
};

void
sdei_self_register(void)
{
    struct sdei_library *library;

    if (sdei_library_open("libsde", &library).code != SDE_OK)
        return;
    for (size_t i = 0; i < SDEI_COUNT_OF(self_counters); i++) {
        struct sdei_external_details details = {PAPI_SDE_long_long, self_counters[i].read,
                                                (void *)(uintptr_t)self_counters[i].account};
        struct sdei_definition definition = {.kind = &sdei_callback_kind,
                                             .mode = self_counters[i].mode,
                                             .details = &details,
                                             .is_unshown = true};
        struct sdei_event *event;

        if (sdei_define(library, self_counters[i].name, &definition, &event).code == SDE_OK) {
            atomic_store(&event->unit, self_counters[i].unit);
            atomic_store(&event->description, self_counters[i].description);
        }
    }
}
