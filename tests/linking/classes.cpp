// sde_lib.hpp, used as BLAS++ uses it: from several files, with a PapiSde on the stack.
#include <sde_lib.hpp>

#include <cstdint>
#include <memory>

extern "C" {
#include "papi_sets.h"
}

using papi_sde::PapiSde;

void count_elsewhere(PapiSde::CreatedCounter &counter);

TEST(events_outlive_their_library_object)
{
    std::unique_ptr<PapiSde::CreatedCounter> counter;
    std::unique_ptr<PapiSde::CountingSet> set;
    {
        PapiSde sde("L");

        counter.reset(sde.create_counter("c", PAPI_SDE_INSTANT));
        set.reset(sde.create_counting_set("s"));
        ck_assert(!sde.create_counter("bad", 0x2));
    }
    ++*counter += 10U;
    count_elsewhere(*counter);
    EQ(read_once("c"), 10);

    const int reader = started("s");
    const int gemm[5] = {1, 2, 3, 4, 5};
    long long distinct = 0;

    OK(set->insert(gemm, 1));
    OK(set->insert(gemm, 1));
    OK(set->insert(7.0, 2));
    OK(set->insert(sizeof(int), gemm, 3));
    OK(set->remove(sizeof(int), gemm, 3));
    EQ(free_set_list(stop(reader), &distinct), 3);
    EQ(distinct, 2);
}

static double
halve(const int *number)
{
    return *number / 2.0;
}

static std::int64_t
negate(const int *number)
{
    return -*number;
}

TEST(fixed_width_atomic_and_callback_types)
{
    static std::int64_t wide = 1LL << 40;
    static std::size_t size = 2;
    static std::atomic<long> atomic{3};
    static const int five = 5;
    PapiSde sde("L");

    OK(sde.register_counter("wide", PAPI_SDE_INSTANT, wide));
    OK(sde.register_counter("size", PAPI_SDE_INSTANT, size));
    OK(sde.register_counter("atomic", PAPI_SDE_INSTANT, atomic));
    EQ(sde.register_counter("constant", PAPI_SDE_RW, five), SDE_EINVAL);
    OK(sde.register_counter_cb("half", PAPI_SDE_INSTANT, halve, five));
    OK(sde.register_counter_cb("negative", PAPI_SDE_INSTANT, negate, five));
    for (const char *name : {"wide", "size", "atomic", "negative"})
        OK(sde.add_counter_to_group(name, "all", PAPI_SDE_SUM));
    EQ(read_once("all"), 1LL << 40);
    ck_assert_double_eq(as_double(read_once("half")), 2.5);

    const std::unique_ptr<PapiSde::Recorder> recorder(
        sde.create_recorder("r", sizeof(double), papi_sde_compare_double));

    OK(recorder->record(1.0));
    EQ(recorder->record(1.0F), SDE_EINVAL);
    EQ(read_once("r:CNT"), 1);
}
