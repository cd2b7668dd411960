// sde.hpp, with what it counts read back through PAPI.
#include <sde.hpp>

#include <climits>

extern "C" {
#include "malloc_wrapper.h"
#include "papi_sets.h"
}

template <typename Handle>
constexpr bool
    is_plain_handle = sizeof(Handle) == sizeof(void *) && std::is_trivially_copyable_v<Handle>;

static_assert(is_plain_handle<sde::Library> && is_plain_handle<sde::Counter> &&
              is_plain_handle<sde::Histogram> && is_plain_handle<sde::Region> &&
              is_plain_handle<sde::Family>);
static_assert(!std::is_move_constructible_v<sde::ScopedRegion> &&
              !std::is_move_assignable_v<sde::ScopedRegion>);
static_assert(!std::is_copy_constructible_v<sde::Reader> &&
              std::is_nothrow_move_assignable_v<sde::Reader>);

template <typename Value, typename = void>
constexpr bool is_family_value = false;
template <typename Value>
constexpr bool is_family_value<Value, std::void_t<decltype(sde::Family()[Value()])>> = true;

static_assert(is_family_value<short> && !is_family_value<char> && !is_family_value<double>);

static long long
member(const std::string &value)
{
    return total_of(("L::f{" + value + "}").c_str());
}

TEST(handles_outlive_their_library_object)
{
    const sde::Counter counter = sde::Library("L").counter("c");
    const sde::Histogram histogram = sde::Library("L").histogram("h");
    const int set = started("c");

    counter.add();
    counter.add(sizeof(std::int64_t));
    counter.add(-2);
    EQ(stop(set), 7);
    OK(histogram.record(40U));
    EQ(histogram.record(-1), SDE_EINVAL);
    EQ(histogram.record(UINT64_MAX), SDE_EINVAL);
    EQ(read_once("h:SUM"), 40);
}

TEST(the_inline_add_overflows)
{
    const sde::Counter counter = sde::Library("L").counter("c");
    const int set = armed("c", 10, count_call);

    for (int i = 0; i < 35; i++)
        counter.add();
    EQ(stop(set), 35);
    EQ(calls, 3);
}

TEST(a_library_describes_its_events)
{
    const sde::Library owner("L");
    std::int64_t value = 0;

    ck_assert(owner.counter("c", PAPI_SDE_INSTANT));
    OK(owner.describe("c", "The phase."));
    OK(owner.set_unit("c", "phases"));
    OK(owner.set_label("c", 2, "solve"));
    OK(owner.set_aggregation("c", SDE_AGGREGATE_MAX));
    EQ(owner.set_unit("unknown", "s"), SDE_EINVAL);

    const sde_event *event = sde_event_next(nullptr, "L::c");

    EQ(sde_event_mode(event), PAPI_SDE_INSTANT);
    ck_assert_str_eq(sde_event_description(event), "The phase.");
    ck_assert_str_eq(sde_event_unit(event), "phases");
    ck_assert_str_eq(sde_event_label(event, 0, &value), "solve");
    EQ(value, 2);
}

// Case 0 has default handles, 1 has those of failed creations, and 2 has stale ones.
TEST_EACH(empty_and_stale_handles_do_nothing, 3)
{
    const sde::Library owner = _i == 0 ? sde::Library() : sde::Library("L");
    const auto name = [&](const char *good) { return _i == 1 ? nullptr : good; };
    const sde::Counter counter = owner.counter(name("c"));
    const sde::Histogram histogram = owner.histogram(name("h"));
    const sde::Region region = owner.region(name("r"));
    const sde::Family family = owner.family(name("f"), "key");
    const sde::Reader reader({"L::c", "L::h:CNT", "L::r:CNT", "L::f", "libsde::region_errors"},
                             SDE_WAIT);

    EQ(!!counter + !!histogram + !!region + !!family, _i == 2 ? 4 : 0);
    OK(reader.error());
    OK(papi_sde_shutdown(owner.get()));
    {
        const sde::ScopedRegion scope(region);

        counter.add();
        OK(histogram.record(1));
        OK(family.set_limit(1));
        family["a"].add();
        ck_assert(!family[1]);
    }
    for (const sde_value &value : reader.read())
        EQ(value.integer, 0);
}

static void
leave(sde::Region region, bool by_throwing)
{
    const sde::ScopedRegion scope(region);

    if (by_throwing)
        throw 1;
}

TEST(a_scoped_region_ends_on_every_exit)
{
    const sde::Region region = sde::Library("L").region("r");
    const int set = started("r:CNT");

    {
        const sde::ScopedRegion scope(region);

        EQ(value_of(set), 0);
    }
    leave(region, false);
    try {
        leave(region, true);
    } catch (int) {
        EQ(value_of(set), 3);
    }
    EQ(stop(set), 3);
    EQ(total_of("libsde::region_errors"), 0);
}

TEST(a_family_takes_strings)
{
    const sde::Family family = sde::Library("L").family("f", "key");
    const std::string wide(300, 'x');
    const int set = started("f");

    family["ab"].add();
    family[std::string("ab")].add();
    family[std::string_view("abc", 2)].add();
    EQ(member("ab"), 3);
    for (const std::size_t size : {255U, 256U}) {
        family[std::string_view(wide.data(), size)].add(size);
        EQ(member(wide.substr(0, size)), (long long)size);
    }
    ck_assert_ptr_eq(family[std::string_view()].get(), family[""].get());
    family[std::string("ab\0c", 4)].add();
    family[nullptr].add();
    OK(family.set_limit(1));
    family["late"].add();
    EQ(member("..."), 3);
    EQ(stop(set), 3 + 255 + 256 + 3);
}

TEST(a_family_takes_integers)
{
    const sde::Family family = sde::Library("L").family("f", "key");
    enum Phase {
        SETUP = -7
    };

    family[0].add(1);
    family[SETUP].add(2);
    family[LLONG_MIN].add(3);
    family[ULLONG_MAX].add(4);
    family[std::uint8_t{200}].add(5);
    EQ(member("0"), 1);
    EQ(member("-7"), 2);
    EQ(member("-9223372036854775808"), 3);
    EQ(member("18446744073709551615"), 4);
    EQ(member("200"), 5);
}

#ifdef WRAPS_MALLOC
TEST(finding_a_member_allocates_nothing)
{
    static int allocations;
    const sde::Family family = sde::Library("L").family("f", "key");
    const std::string text(255, 'x');

    family[text].add();
    family[LLONG_MIN].add();
    EQ(total_of("L::f"), 2);
    hook_allocations([] { allocations++; });
    family[text].add();
    family[std::string_view(text)].add();
    family[LLONG_MIN].add();
    hook_allocations(nullptr);
    EQ(allocations, 0);
    EQ(member(text), 3);
}
#endif

TEST(a_reader_reads_takes_and_resets)
{
    const sde::Counter counter = sde::Library("L").counter("c");
    sde_value values[2];

    counter.add(100);

    sde::Reader reader({"L::c", "L::c:MILLI"});

    counter.add(2);
    EQ(reader.read()[1].integer, 2000);
    EQ(reader.take(values, 1), SDE_EINVAL);
    EQ(reader.take()[0].integer, 2);
    counter.add(3);
    OK(reader.read(values, 2));
    EQ(values[0].integer, 3);
    OK(reader.reset());
    EQ(reader.read()[0].integer, 0);
    EQ(sde::Reader(std::vector<std::string>{"L::c"}, SDE_FROM_BEGINNING).read()[0].integer, 105);
}

TEST(a_reader_that_failed_to_open_has_no_values)
{
    sde::Reader reader("L::unknown");
    sde_value value = {SDE_TYPE_INTEGER, 1, 1};

    ck_assert(!reader);
    EQ(reader.error(), SDE_ENOEVNT);
    EQ(reader.reset(), SDE_ENOEVNT);
    EQ(reader.read(&value, 1), SDE_ENOEVNT);
    EQ(value.type, SDE_TYPE_NONE);
    EQ(reader.take().at(0).type, SDE_TYPE_NONE);
    ck_assert(sde::Reader().read().empty());
}

TEST(a_reader_is_closed_once_however_it_is_moved)
{
    const sde::Counter counter = sde::Library("L").counter("c");
    const sde::Reader held("libsde::bytes_held");

    counter.add();
    OK(sde::Reader("L::c").error()); // so that what is kept from a first use is not counted

    const std::int64_t before = held.read()[0].integer;
    {
        sde::Reader first("L::c", SDE_FROM_BEGINNING), second("L::c");
        sde::Reader moved(std::move(first));

        second = std::move(moved);
        EQ(second.read()[0].integer, 1);
        ck_assert_int_gt(held.read()[0].integer, before);
    }
    EQ(held.read()[0].integer, before);
}
