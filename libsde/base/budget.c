#include "base/budget.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/memory.h"

static uint64_t limit = UINT64_MAX; /* set at load; any thread reads it */
static _Atomic uint64_t spent;      /* any thread changes and reads these two */
static _Atomic int64_t elements_dropped;

struct sdei_status
sdei_budget_alloc(size_t size, void *(*allocate)(size_t), void **memory)
{
    bool fits = atomic_fetch_add(&spent, size) + size <= limit;

    *memory = fits ? allocate(size) : NULL;
    if (*memory)
        return SDEI_OK;
    atomic_fetch_sub(&spent, size);
    if (fits)
        return SDEI_NO_MEMORY;
    atomic_fetch_add(&elements_dropped, 1);
    return (struct sdei_status){SDE_ENOMEM, "SDE_MEMORY_LIMIT is reached"};
}

bool
sdei_budget_has_room(size_t size)
{
    return atomic_load(&spent) + size <= limit;
}

void
sdei_budget_free(void *memory, size_t size)
{
    if (memory)
        atomic_fetch_sub(&spent, size);
    sdei_free(memory, size);
}

int64_t
sdei_budget_elements_dropped(void)
{
    return atomic_load(&elements_dropped);
}

SDEI_START_THREADS static void
read_limit(void)
{
    static const char units[] = "KMGT";
    const char *text = secure_getenv("SDE_MEMORY_LIMIT");
    char *end;

    if (!text || !*text)
        return;

    uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;

    if (!isdigit((unsigned char)*text) || end[unit != NULL] || number > UINT64_MAX >> shift)
        sdei_log("SDE_MEMORY_LIMIT", text, "ignored: give bytes, or a size such as 512M");
    else
        limit = number << shift;
}
