// The same work on other libraries, those of them that were found at build time.
#include <cstdlib>
#include <filesystem>
#include <string>

#include "harness.h"

#ifdef HAVE_MMV
#include <pcp/pmapi.h>

#include <pcp/mmv_stats.h>

static void *mapping;
static pmAtomValue *metric;

static void
mmv_bump(long times)
{
    for (; times > 0; times--)
        mmv_inc(mapping, metric);
}

// mmv_inc is not safe across threads, so it is timed on one.
static double
mmv_increment(long threads)
{
    std::string folder = std::filesystem::temp_directory_path() / "sde-mmv-XXXXXX";

    check_count(mkdtemp(folder.data()) != nullptr, true);
    std::filesystem::create_directory(folder + "/mmv");
    setenv("PCP_TMP_DIR", folder.c_str(), 1);

    mmv_registry_t *registry = mmv_stats_registry("bench", 1, static_cast<mmv_stats_flags_t>(0));

    mmv_stats_add_metric(registry, "c", 1, MMV_TYPE_U64, MMV_SEM_COUNTER, pmUnits{}, 0, "", "");
    mapping = mmv_stats_start(registry);
    metric = mmv_lookup_value_desc(mapping, "c", nullptr);
    std::filesystem::remove_all(folder);
    if (!metric)
        std::exit(EXIT_FAILURE);

    const double each = time_per_operation(mmv_bump, 20000000, threads);

    check_count(metric->ll, 20000000);
    return each;
}
#endif

#ifdef HAVE_PROMETHEUS
#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>

static prometheus::Counter counter;
static prometheus::Histogram *histogram;

static void
prometheus_bump(long times)
{
    for (; times > 0; times--)
        counter.Increment();
}

static double
prometheus_increment(long threads)
{
    const double each = time_per_operation(prometheus_bump, 5000000, threads);

    check_count(static_cast<long long>(counter.Value()), 5000000 * threads);
    return each;
}

static void
observe(long times)
{
    for (long long value = 0; times > 0; times--, value = next_key(value, 50000))
        histogram->Observe(static_cast<double>(value));
}

static double
prometheus_histogram(long threads)
{
    prometheus::Histogram::BucketBoundaries bounds;

    for (int i = 1; i <= 50; i++)
        bounds.push_back(i * 1000.0);
    histogram = new prometheus::Histogram(bounds);

    const double each = time_per_operation(observe, 2000000, threads);

    check_count(static_cast<long long>(histogram->Collect().histogram.sample_count),
                2000000 * threads);
    return each;
}

// The labels are built ahead, so that only the lookup and the add are timed.
static prometheus::Family<prometheus::Counter> *family;
static prometheus::Labels *labels;

static void
look_up_and_add(long times)
{
    for (int key = 0; times > 0; times--, key = next_family_key(key))
        family->Add(labels[key]).Increment();
}

static double
prometheus_family(long threads)
{
    family = new prometheus::Family<prometheus::Counter>("f", "", {});
    labels = new prometheus::Labels[FAMILY_KEYS];
    for (int key = 0; key < FAMILY_KEYS; key++)
        labels[key] = {{"peer", "node" + std::to_string(key)}};
    look_up_and_add(FAMILY_KEYS);

    const double each = time_per_operation(look_up_and_add, 1000000, threads);

    for (int key = 0; key < FAMILY_KEYS; key++)
        check_count(static_cast<long long>(family->Add(labels[key]).Value()),
                    1 + 1000000 / FAMILY_KEYS * threads);
    return each;
}
#endif

#ifdef HAVE_ABSEIL
#include <absl/container/flat_hash_map.h>

static absl::flat_hash_map<long long, long long> counts;
static long keys;

static void
count_keys(long times)
{
    for (long long key = 0; times > 0; times--, key = next_key(key, keys))
        counts[key]++;
}

static double
abseil_insert(long distinct)
{
    keys = distinct;

    const double each = time_per_operation(count_keys, 3 * distinct, 1);

    check_count(static_cast<long long>(counts.size()) * counts[1], 3 * distinct);
    return each;
}
#endif

const workload workloads[] = {
#ifdef HAVE_MMV
    WORKLOAD(mmv_increment),
#endif
#ifdef HAVE_PROMETHEUS
    WORKLOAD(prometheus_increment),
    WORKLOAD(prometheus_histogram),
    WORKLOAD(prometheus_family),
#endif
#ifdef HAVE_ABSEIL
    WORKLOAD(abseil_insert),
#endif
    {nullptr, nullptr},
};
