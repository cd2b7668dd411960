/* Random sequences of calls, compared after each with a plain model. MODEL_SEED=N repeats one. */
#include "papi_sets.h"

enum {
    SEEDS = FEWER_IF_SLOW(40),
    STEPS = 4000,
    READERS = 4, /* the first is always open, and the last is PAPI's set */
    WATCHES = 3, /* likewise the last is PAPI's threshold */
    PAPI_READER = READERS - 1,
    PAPI_WATCH = WATCHES - 1,
    KEYS = 5,
    SHARED = KEYS, /* the place of a family's shared member, after those of the keys */
    DEEPEST = 12,
};

/* LEFT and RIGHT, the group of their maximum, and the region TIMED are in a library that never
 * goes. MEMBER is the family's member for the first key. */
enum event {
    DELTA,
    INSTANT,
    LEFT,
    RIGHT,
    REGION,
    TIMED,
    MEMBER,
    VARIABLE,
    CALLBACK,
    RECORDER,
    HISTOGRAM,
    GROUP,
    READABLE,
    SET = READABLE,
    FAMILY,
    EVENTS,
};

static const char *const names[] = {"delta",     "instant",   "left",     "right",    "region",
                                    "timed",     "family{0}", "variable", "callback", "recorder",
                                    "histogram", "group",     "set",      "family"};
static const char *const read_as[] = {"L::delta",        "L::instant",       "M::left",
                                      "M::right",        "L::region:CNT",    "M::timed",
                                      "L::family{0}",    "L::variable",      "L::callback",
                                      "L::recorder:CNT", "L::histogram:SUM", "M::group"};

/* The library reads the clock somewhere inside each call, so a time is known only this well. */
struct bounds {
    long long least, most;
};

static struct {
    bool is_running, is_disabled;
    bool was_registered[EVENTS], is_live[EVENTS];
    long long level[EVENTS];
    long long keys[KEYS];
    struct {
        bool is_open;
        long long change[EVENTS];
    } readers[READERS];
    struct {
        bool is_counting;
        long long every, remaining, crossings;
    } watches[WATCHES];
    struct entry {
        enum event region;
        bool was_enabled;
        struct bounds start, time_before;
    } entries[DEEPEST];
    int depth;
    long long region_errors;
    struct bounds time, longest; /* of TIMED */
    int limit;
    bool has_shared; /* in any life of the family */
    struct {
        bool exists;
        long long total; /* it carries on at a revival */
    } members[KEYS + 1];
} model;

static uint64_t seed, first_seed;
static int step, papi_set = PAPI_NULL;
static void *handles[EVENTS];
static long long variable, behind_callback, seen_crossings[WATCHES];
static struct sde_reader *readers[READERS];
static struct sde_watch *watches[WATCHES];

#define AGREE(got, want, what)                                                                     \
    do {                                                                                           \
        long long got_ = (got), want_ = (want);                                                    \
        if (got_ != want_)                                                                         \
            ck_abort_msg("MODEL_SEED=%llu, step %d: %s is %lld, and the model says %lld",          \
                         (unsigned long long)first_seed, step, what, got_, want_);                 \
    } while (0)
#define SUCCEEDS(call) AGREE(call, 0, #call)

static int
below(int bound)
{
    return (int)(next_random(&seed) % (uint64_t)bound);
}

static bool
is_permanent(enum event event)
{
    return event == LEFT || event == RIGHT || event == GROUP || event == TIMED;
}

static bool
takes_updates(enum event event)
{
    return model.is_live[event] && (is_permanent(event) || !model.is_disabled);
}

static void
model_add(enum event event, long long amount)
{
    model.level[event] += amount;
    for (int i = 0; i < READERS; i++)
        model.readers[i].change[event] += amount;
    for (int i = 0; event == DELTA && i < WATCHES; i++)
        for (model.watches[i].remaining -= model.watches[i].is_counting ? amount : 0;
             model.watches[i].is_counting && model.watches[i].remaining <= 0;
             model.watches[i].remaining += model.watches[i].every)
            model.watches[i].crossings++;
}

static long long
model_value(int reader, enum event event)
{
    const long long *change = model.readers[reader].change;

    if (!model.was_registered[event])
        return event == MEMBER && model.was_registered[FAMILY] && !model.has_shared ? 0 : -1;
    if (event == GROUP)
        return change[LEFT] > change[RIGHT] ? change[LEFT] : change[RIGHT];
    return event == INSTANT || event >= CALLBACK ? model.level[event] : change[event];
}

static long long
read_callback(void *unused)
{
    (void)unused;
    return behind_callback;
}

static void
register_event(enum event event)
{
    papi_handle_t owner = is_permanent(event) ? papi_sde_init("M") : library;
    const char *name = names[event];
    void *handle = NULL;

    if (event == MEMBER) /* its first use makes it */
        return;
    if (event <= RIGHT)
        SUCCEEDS(
            papi_sde_create_counter(owner, name, event == INSTANT ? PAPI_SDE_INSTANT : 0, &handle));
    else if (event == VARIABLE)
        SUCCEEDS(papi_sde_register_counter(owner, name, PAPI_SDE_DELTA, 0, &variable));
    else if (event == CALLBACK)
        SUCCEEDS(
            papi_sde_register_counter_cb(owner, name, PAPI_SDE_INSTANT, 0, read_callback, NULL));
    else if (event == RECORDER)
        SUCCEEDS(papi_sde_create_recorder(owner, name, sizeof variable, NULL, &handle));
    else if (event == HISTOGRAM)
        SUCCEEDS(sde_histogram_create(owner, name, (struct sde_histogram **)&handle));
    else if (event == SET)
        SUCCEEDS(papi_sde_create_counting_set(owner, name, &handle));
    else if (event == REGION || event == TIMED)
        SUCCEEDS(sde_region_create(owner, name, (struct sde_region **)&handle));
    else if (event == FAMILY)
        SUCCEEDS(sde_family_create(owner, name, "key", (struct sde_family **)&handle));
    else
        for (enum event member = LEFT; member <= RIGHT; member++)
            SUCCEEDS(papi_sde_add_counter_to_group(owner, names[member], name, PAPI_SDE_MAX));
    if (model.is_live[event] || !(model.is_running || is_permanent(event)))
        return;
    handles[event] = handle;
    model.is_live[event] = model.was_registered[event] = true;
    model.level[event] = event == CALLBACK ? behind_callback : 0;
    if (event == SET)
        memset(model.keys, 0, sizeof model.keys);
    if (event == FAMILY) {
        for (int key = 0; key <= SHARED; key++)
            model.members[key].exists = false;
        model.limit = KEYS;
    }
}

static long long
higher(long long left, long long right)
{
    return left > right ? left : right;
}

static long long
clamp(long long value, struct bounds bounds)
{
    return value > bounds.most ? bounds.most : higher(value, bounds.least);
}

static struct bounds
time_call(void (*call)(struct sde_region *), enum event region)
{
    long long before = clock_now();

    call(handles[region]);
    return (struct bounds){before, clock_now()};
}

/* An entry's time takes the place of all that the entries inside it have added. */
static void
compare_times(const struct entry *entry, struct bounds end)
{
    struct bounds length = {end.least - entry->start.most, end.most - entry->start.least};
    long long time = total_of("M::timed:TIME"), longest = total_of("M::timed:MAX");

    model.time = (struct bounds){entry->time_before.least + length.least,
                                 entry->time_before.most + length.most};
    model.longest = (struct bounds){higher(model.longest.least, length.least),
                                    higher(model.longest.most, length.most)};
    AGREE(time, clamp(time, model.time), "the region's time");
    AGREE(longest, clamp(longest, model.longest), "the longest entry");
    model.time = (struct bounds){time, time};
}

static void
end_entry(enum event region)
{
    struct bounds end = time_call(sde_region_end, region);
    int place = model.depth - 1;

    while (place >= 0 && model.entries[place].region != region)
        place--;
    model.region_errors += place < 0 ? 1 : model.depth - 1 - place;
    AGREE(total_of("libsde::region_errors"), model.region_errors, "the number of errors");
    if (place < 0)
        return;
    model.depth = place;
    if (model.entries[place].was_enabled && takes_updates(region))
        model_add(region, 1);
    if (region == TIMED)
        compare_times(&model.entries[place], end);
}

static void
update_region(enum event region)
{
    if (!model.was_registered[region])
        return;
    if (model.depth == DEEPEST || below(5) < 2)
        end_entry(region);
    else
        model.entries[model.depth++] = (struct entry){
            region, takes_updates(region), time_call(sde_region_begin, region), model.time};
}

static void
compare_family(void)
{
    long long sum = 0, members = 0;
    size_t count;

    for (int key = 0; key <= SHARED; key++) {
        char name[32];

        snprintf(name, sizeof name, key == SHARED ? "L::family{...}" : "L::family{%d}", key);
        AGREE(sde_event_is_live(sde_event_find(name)), model.members[key].exists, name);
        if (model.members[key].exists)
            AGREE(total_of(name), model.members[key].total, name);
        sum += model.members[key].exists ? model.members[key].total : 0;
        members += model.members[key].exists;
    }
    AGREE(total_of("L::family"), sum, "the family's sum");
    SUCCEEDS(sde_event_members(sde_event_find("L::family"), NULL, 0, &count));
    AGREE((long long)count, members, "the number of members");
}

static void
update_family(int key, long long amount)
{
    void *counter =
        sde_family_counter(handles[FAMILY], key == SHARED ? NULL : (char[]){(char)('0' + key), 0});
    int places = model.limit;

    sde_counter_add(counter, amount);
    AGREE(counter != NULL, model.is_live[FAMILY], "whether there is a member");
    if (!counter)
        return;
    for (int each = 0; each < KEYS; each++)
        places -= model.members[each].exists;
    if (!model.members[key].exists && places <= 0)
        key = SHARED;
    model.members[key].exists = true;
    model.has_shared |= key == SHARED;
    model.members[key].total += takes_updates(FAMILY) ? amount : 0;
    if (key == 0) {
        model.is_live[MEMBER] = model.was_registered[MEMBER] = true;
        model_add(MEMBER, takes_updates(FAMILY) ? amount : 0);
    }
    compare_family();
}

static void
update_set(void)
{
    long long key = below(KEYS);
    int change = below(3) ? 1 : -1;

    SUCCEEDS(change > 0
                 ? papi_sde_counting_set_insert(handles[SET], sizeof key, sizeof key, &key, 0)
                 : papi_sde_counting_set_remove(handles[SET], sizeof key, &key, 0));
    if (takes_updates(SET) && model.keys[key] + change >= 0) {
        model.keys[key] += change;
        model.level[SET] += change;
    }
}

static void
update_event(enum event event)
{
    long long amount = below(40) - (event == HISTOGRAM ? 0 : 8);

    if (event == REGION || event == TIMED) {
        update_region(event);
        return;
    }
    if (event == MEMBER || event == FAMILY) {
        update_family(event == MEMBER ? 0 : below(KEYS + 1), amount);
        return;
    }
    if (event <= RIGHT && below(2))
        sde_counter_add(handles[event], amount);
    else if (event <= RIGHT)
        SUCCEEDS(papi_sde_inc_counter(handles[event], amount));
    else if (event == RECORDER)
        SUCCEEDS(papi_sde_record(handles[event], sizeof amount, &amount));
    else if (event == HISTOGRAM)
        SUCCEEDS(sde_histogram_record(handles[event], amount));
    else if (event == SET)
        update_set();
    else if (event != GROUP && model.was_registered[event])
        *(event == VARIABLE ? &variable : &behind_callback) += amount;
    if (event == VARIABLE || event == CALLBACK ? model.is_live[event]
                                               : event < GROUP && takes_updates(event))
        model_add(event, event == RECORDER ? 1 : amount);
}

static void
reset_event(enum event event)
{
    if (event == FAMILY || event == MEMBER) { /* they have no reset, so the limit changes */
        model.limit = below(KEYS);
        SUCCEEDS(sde_family_set_limit(handles[FAMILY], (size_t)model.limit));
    }
    if (event > RIGHT && event != RECORDER)
        return;
    SUCCEEDS(
        (event == RECORDER ? papi_sde_reset_recorder : papi_sde_reset_counter)(handles[event]));
    for (int i = 0; model.is_live[event] && i < READERS; i++)
        model.level[event] = model.readers[i].change[event] = 0;
}

static void
change_lifetime(enum event event)
{
    int choice = below(12);

    if (choice == 0) {
        SUCCEEDS(papi_sde_shutdown(library));
        model.is_running = false;
        for (enum event each = 0; each < EVENTS; each++)
            model.is_live[each] &= is_permanent(each);
    } else if (choice < 5) {
        model.is_running = papi_sde_init("L") == library;
    } else if (choice < 9) {
        model.is_disabled = choice == 5;
        SUCCEEDS((model.is_disabled ? papi_sde_disable : papi_sde_enable)(library));
    } else if (!is_permanent(event)) {
        int expected = model.is_running && !model.is_live[event] ? SDE_EINVAL : SDE_OK;

        AGREE(papi_sde_describe_counter(library, names[event], "text"), expected, "describing");
        AGREE(papi_sde_unregister_counter(library, names[event]), expected, "unregistering");
        model.is_live[event] = false;
        if (event == FAMILY)
            model.is_live[MEMBER] = false;
        if (event == MEMBER)
            model.members[0].exists = false;
    }
}

/* `how` is PAPI's function, or stands for the one like it in sde.h. */
static void
compare_reader(int reader, int (*how)(int, long long *))
{
    struct sde_value typed[READABLE];
    long long values[READABLE] = {0};

    if (reader == PAPI_READER)
        SUCCEEDS(how(papi_set, values));
    else
        SUCCEEDS((how == PAPI_accum ? sde_reader_take : sde_reader_read)(readers[reader], typed));
    for (enum event event = 0; event < READABLE; event++) {
        if (reader != PAPI_READER)
            values[event] = typed[event].type == SDE_TYPE_NONE ? -1 : typed[event].integer;
        AGREE(values[event], model_value(reader, event), read_as[event]);
    }
}

static void
use_reader(int reader)
{
    bool is_papi = reader == PAPI_READER, *is_open = &model.readers[reader].is_open;
    int choice = below(5);

    if (!*is_open) {
        SUCCEEDS(is_papi ? PAPI_start(papi_set)
                         : sde_reader_open(&readers[reader], read_as, READABLE, SDE_WAIT));
        *is_open = true;
    } else if (choice == 0 && reader > 0) {
        compare_reader(reader, PAPI_stop);
        sde_reader_close(readers[reader]);
        readers[reader] = NULL;
        *is_open = false;
    } else if (choice == 1) {
        SUCCEEDS(is_papi ? PAPI_reset(papi_set) : sde_reader_reset(readers[reader]));
    } else {
        compare_reader(reader, PAPI_accum);
    }
    memset(model.readers[reader].change, 0, sizeof model.readers[reader].change);
    model.watches[PAPI_WATCH].is_counting =
        model.readers[PAPI_READER].is_open && model.watches[PAPI_WATCH].every;
}

static void
count_crossings(struct sde_watch *watch, uint64_t vector, uint64_t crossed, void *address,
                void *count)
{
    (void)watch, (void)vector, (void)address;
    *(long long *)count += (long long)crossed;
}

static void
use_watch(int watch)
{
    int every = model.watches[watch].every ? 0 : 1 + below(30);

    if (watch == PAPI_WATCH && model.readers[PAPI_READER].is_open)
        return;
    if (watch == PAPI_WATCH)
        arm(papi_set, "delta", every, count_call);
    else if (every)
        SUCCEEDS(sde_watch_open(&watches[watch], &(struct sde_threshold){"L::delta", every}, 1,
                                SDE_WAIT | (below(2) ? SDE_PER_THREAD : 0), count_crossings,
                                &seen_crossings[watch]));
    else
        sde_watch_close(watches[watch]);
    model.watches[watch].every = model.watches[watch].remaining = every;
    model.watches[watch].is_counting = every && watch != PAPI_WATCH;
}

static void
compare_everything(void)
{
    uint64_t total, distinct;

    seen_crossings[PAPI_WATCH] = calls;
    for (int i = 0; i < WATCHES; i++)
        AGREE(seen_crossings[i], model.watches[i].crossings, "a threshold's count");
    for (int i = 0; i < READERS; i++)
        if (model.readers[i].is_open)
            compare_reader(i, PAPI_read);
    if (model.is_live[SET]) {
        SUCCEEDS(sde_event_set_counts(sde_event_next(NULL, "L::set"), &total, &distinct, NULL, 0));
        AGREE((long long)total, model.level[SET], "the set's size");
    }
}

static void
set_up_model(void)
{
    model.is_running = true;
    for (enum event event = 0; event < EVENTS; event++)
        if (is_permanent(event))
            register_event(event);
    init_papi();
    OK(PAPI_create_eventset(&papi_set));
    for (enum event event = 0; event < READABLE; event++) {
        char name[32];

        snprintf(name, sizeof name, "@%s", read_as[event]);
        OK(PAPI_add_event(papi_set, code_of(name)));
    }
    use_reader(0);
}

TEST_EACH(the_library_agrees_with_the_model, SEEDS)
{
    const char *chosen = getenv("MODEL_SEED");

    seed = first_seed = chosen ? strtoull(chosen, NULL, 10) : (uint64_t)_i + 1;
    set_up_model();
    for (step = 0; step < STEPS; step++) {
        enum event event = below(4) ? below(EVENTS) : DELTA;
        int choice = below(100);

        if (choice < 55)
            update_event(event);
        else if (choice < 70)
            register_event(event);
        else if (choice < 73)
            reset_event(event);
        else if (choice < 80)
            change_lifetime(event);
        else if (choice < 95)
            use_reader(below(READERS));
        else
            use_watch(below(WATCHES));
        compare_everything();
    }
    ck_assert_int_gt(model.watches[0].crossings + model.watches[1].crossings, 0);
}
