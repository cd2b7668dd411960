#include "exercise.h"

#include "harness.h"

enum {
    NAME_SIZE = 64,
};

static const char *
full_name(char name[NAME_SIZE], const char *library_name, const char *event)
{
    snprintf(name, NAME_SIZE, "%s::%s", library_name, event);
    return name;
}

static void
use_numbers(papi_handle_t own, const char *library_name)
{
    atomic_llong variable = 20, crossings = 0;
    char name[NAME_SIZE];
    void *counter = NULL;

    REQUIRE(!papi_sde_create_counter(own, "c", PAPI_SDE_DELTA, &counter));
    REQUIRE(!papi_sde_register_counter(own, "v", PAPI_SDE_INSTANT, 0, (void *)&variable));
    REQUIRE(!papi_sde_register_counter_cb(own, "f", PAPI_SDE_INSTANT, 0, load_argument, &variable));
    for (const char *member = "cvf"; *member; member++)
        REQUIRE(!papi_sde_add_counter_to_group(own, (char[]){*member, 0}, "g", PAPI_SDE_SUM));

    struct sde_reader *reader = reader_of(full_name(name, library_name, "g"), 0);
    struct sde_watch *watch = watch_of(full_name(name, library_name, "c"), 2, 0, &crossings);

    bump(counter, 5);
    REQUIRE(integer_of(reader) == 45 && crossings == 2);
    sde_watch_close(watch);
    sde_reader_close(reader);
    REQUIRE(!papi_sde_unregister_counter(own, "v") && !papi_sde_unregister_counter(own, "f"));
}

static void
use_collections(papi_handle_t own, const char *library_name)
{
    char name[NAME_SIZE];
    void *recorder = NULL, *set = NULL;
    uint64_t total = 0, distinct = 0, highest;

    REQUIRE(!papi_sde_create_recorder(own, "r", sizeof(int), papi_sde_compare_int, &recorder));
    REQUIRE(!papi_sde_create_counting_set(own, "s", &set));
    for (int i = 1; i <= 3; i++) {
        REQUIRE(!papi_sde_record(recorder, sizeof i, &i));
        REQUIRE(!papi_sde_counting_set_insert(set, sizeof i, sizeof i, &i, 0));
    }
    REQUIRE(total_of(full_name(name, library_name, "r:MED")) == 2);
    REQUIRE(!sde_event_set_counts(sde_event_next(NULL, full_name(name, library_name, "s")), &total,
                                  &distinct, &highest, 1));
    REQUIRE(distinct == 3);
}

static void
use_region_and_family(papi_handle_t own, const char *library_name)
{
    char name[NAME_SIZE];
    struct sde_region *region = NULL;
    struct sde_family *family = NULL;

    REQUIRE(!sde_region_create(own, "t", &region) && !sde_family_create(own, "m", "key", &family));

    struct sde_reader *entries = reader_of(full_name(name, library_name, "t:CNT"), 0);
    struct sde_reader *sum = reader_of(full_name(name, library_name, "m"), 0);

    sde_region_begin(region);
    bump(sde_family_counter(family, "a"), 2);
    bump(sde_family_counter(family, NULL), 1);
    sde_region_end(region);
    REQUIRE(integer_of(entries) == 1 && integer_of(sum) == 3);
    sde_reader_close(entries);
    sde_reader_close(sum);
}

void
use_everything(const char *library_name)
{
    papi_handle_t own = papi_sde_init(library_name);

    use_numbers(own, library_name);
    use_collections(own, library_name);
    use_region_and_family(own, library_name);
    REQUIRE(!papi_sde_shutdown(own) && !papi_sde_get_counter_handle(own, "c"));
}
