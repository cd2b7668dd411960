#include "calls.h"

#include "papi_sets.h"
#include "run.h"

enum {
    HANDLERS = 2,
    ONE_BUCKET_SCALE = 2, /* with offset 0, this sends every sample to the first bucket */
};

atomic_int handles[MAX_SETS];

/* Signal handlers write these at any time. */
static struct {
    atomic_llong calls, samples;
} counts[MAX_SETS][MAX_ENTRIES];
static _Atomic(const char *) complaint;

static atomic_int current_handler[MAX_SETS];

static int
find_own_set(int handle)
{
    for (int i = 0; i < MAX_SETS; i++)
        if (handles[i] == handle && sets[i].owner == this_thread)
            return i;
    return -1;
}

static void
count_overflow(int handler, int handle, long long vector)
{
    int set = find_own_set(handle), indices[MAX_ENTRIES], found = MAX_ENTRIES;

    if (set < 0)
        complaint = "a handler ran on a thread that does not own its set";
    else if (handler != current_handler[set])
        complaint = "a handler ran after it had been replaced";
    else if (PAPI_get_overflow_event_index(handle, vector, indices, &found) != PAPI_OK || !found)
        complaint = "an overflow vector named no event";
    else
        for (int i = 0; i < found; i++)
            counts[set][indices[i]].calls++;
}

static void
first_handler(int handle, void *address, long long vector, void *context)
{
    (void)address, (void)context;
    count_overflow(0, handle, vector);
}

static void
second_handler(int handle, void *address, long long vector, void *context)
{
    (void)address, (void)context;
    count_overflow(1, handle, vector);
}

void
calls_begin(void)
{
    for (int i = 0; i < MAX_SETS; i++)
        handles[i] = PAPI_NULL;
}

int
calls_arm(const struct set *set, const struct entry *entry, int period, bool is_profile)
{
    atomic_llong *bucket = &counts[set->number][entry - set->entries].samples;
    int handle = handles[set->number], code = entry->name->code;

    if (is_profile)
        return PAPI_profil((void *)bucket, sizeof *bucket, 0, ONE_BUCKET_SCALE, handle, code,
                           period, PAPI_PROFIL_POSIX | PAPI_PROFIL_BUCKET_64);

    /* libpapi keeps one handler for the set, and replaces it even when it disarms an event. */
    current_handler[set->number] = random_below(HANDLERS);
    return PAPI_overflow(handle, code, period, PAPI_OVERFLOW_HARDWARE,
                         current_handler[set->number] ? second_handler : first_handler);
}

void
calls_forget(const struct set *set, const struct entry *entry)
{
    counts[set->number][entry - set->entries].calls = 0;
    counts[set->number][entry - set->entries].samples = 0;
}

static long long
count_of(const struct set *set, const struct entry *entry, bool wants_samples)
{
    return wants_samples ? counts[set->number][entry - set->entries].samples
                         : counts[set->number][entry - set->entries].calls;
}

static void
check_entry(const struct set *set, const struct entry *entry)
{
    const struct threshold *threshold = &entry->threshold;
    /* The signal for a polled event may also bring the calls that a counter is owed. */
    long long most = run_has(POLLING) ? threshold->crossings : threshold->paid;
    long long count = count_of(set, entry, set->is_profiled);

    if (count < threshold->paid || count > most)
        run_fail("%s in set %d (threshold %d) has had %lld %s, and the model says %lld to %lld",
                 entry->name->text, set->number, threshold->period, count,
                 set->is_profiled ? "samples" : "calls", threshold->paid, most);
    if (count_of(set, entry, !set->is_profiled))
        run_fail("%s in set %d has had %s", entry->name->text, set->number,
                 set->is_profiled ? "a call, though profiled" : "a sample, though not profiled");
}

void
calls_check(void)
{
    if (complaint)
        run_fail("%s", complaint);
    FOR_EACH_SET(set)
        FOR_EACH_ENTRY(entry, set)
            check_entry(set, entry);
}
