"""What is measured, and what it is compared with."""
from typing import NamedTuple, Optional


class Probe(NamedTuple):
    """One workload of one program. "ours" and "stock" are drop_in with either library."""
    program: str
    workload: str
    size: int = 1
    is_published: bool = False


class Comparison(NamedTuple):
    """Either we are to be `faster` times as fast as the other, or to cost `within` times it."""
    title: str
    ours: Probe
    other_name: str
    other: Probe
    faster: Optional[float] = None
    within: Optional[float] = None


class Growth(NamedTuple):
    title: str
    unit: str
    probes: list[Probe]


def against_stock(title: str, workload: str, size: int, faster: Optional[float]) -> Comparison:
    return Comparison(title, Probe("ours", workload, size), "stock", Probe("stock", workload, size),
                      faster)


def growth(title: str, unit: str, program: str, workload: str, *sizes: int) -> Growth:
    return Growth(title, unit, [Probe(program, workload, size) for size in sizes])


INCREMENT = Probe("ours", "increment")

COMPARISONS = [
    against_stock("Increment", "increment", 1, 2),
    Comparison("Increment", INCREMENT, "empty call", Probe("typed", "empty"), within=1.15),
    Comparison("Increment", INCREMENT, "mmv_inc", Probe("peers", "mmv_increment"), 1),
    Comparison("Increment", INCREMENT, "prometheus-cpp", Probe("peers", "prometheus_increment"), 1),
    Comparison("Increment, published", INCREMENT._replace(is_published=True), "unpublished", INCREMENT,
               within=1.05),
    against_stock("Increment, 2 threads", "increment", 2, 12),
    Comparison("Increment, 2 threads", Probe("ours", "increment", 2), "1 thread", INCREMENT, within=1.3),
    against_stock("Increment, armed", "increment_armed", 1, 2),
    against_stock("Increment, armed, 2 threads", "increment_armed", 2, 10),
    Comparison("Inline increment", Probe("typed", "inline_increment"), "volatile ++",
               Probe("typed", "volatile_increment"), within=1.5),
    Comparison("Inline increment, published", Probe("typed", "inline_increment", is_published=True),
               "unpublished", Probe("typed", "inline_increment"), within=1.05),
    Comparison("Watch call, per thread", Probe("typed", "watch_call", 1), "increment", INCREMENT, within=5),
    Comparison("Watch call, process-wide", Probe("typed", "watch_call", 0), "increment", INCREMENT, within=5),
    against_stock("PAPI handler call", "handler_call", 1, None),
    Comparison("PAPI handler call", Probe("ours", "handler_call"), "libpapi's part",
               Probe("ours", "bare_handler_call"), within=1.1),
    against_stock("Record 8 bytes", "record", 1, 2),
    against_stock("Record 8 bytes, 2 threads", "record", 2, 10),
    against_stock("Quartiles of 200,000, first", "first_quartiles", 200000, 3),
    against_stock("Quartiles after one more", "quartiles_again", 200000, 50),
    against_stock("Set insert, 1,000 keys", "set_insert", 1000, 1.3),
    against_stock("Set insert, 20,000 keys", "set_insert", 20000, 500),
    Comparison("Set insert, 1,000,000 keys", Probe("ours", "set_insert", 10**6), "Abseil",
               Probe("peers", "abseil_insert", 10**6), within=1.5),
    Comparison("Histogram record", Probe("typed", "histogram_record"), "prometheus-cpp",
               Probe("peers", "prometheus_histogram"), 4),
    Comparison("Histogram record, 2 threads", Probe("typed", "histogram_record", 2), "prometheus-cpp",
               Probe("peers", "prometheus_histogram", 2), 20),
    Comparison("Region begin and end", Probe("typed", "region_pair"), "2 clock_gettime",
               Probe("typed", "two_clock_calls"), within=1.3),
    Comparison("Region, 8 counters attributed", Probe("typed", "region_with_counters", 10**6), "PAPI_hl_region",
               Probe("ours", "high_level_region", 10**4), 12),
    Comparison("Family add, 100 keys", Probe("typed", "family_add"), "prometheus-cpp",
               Probe("peers", "prometheus_family"), 3),
    Comparison("Family add, 2 threads", Probe("typed", "family_add", 2), "prometheus-cpp",
               Probe("peers", "prometheus_family", 2), 3),
    against_stock("PAPI_accum of 8 events", "accum", 8, 1.3),
    against_stock("PAPI_read of 1 event", "read_one", 1, None),
    Comparison("PAPI_read with libpapi.a", Probe("papi_archive", "read_one"), "libpapi.so",
               Probe("ours", "read_one"), within=1),
    against_stock("Register, of 50,000", "register_events", 50000, 4),
]

GROWTH = [
    growth("Register, by events", "ns each", "ours", "register_events", 1000, 50000, 10**6),
    growth("An idle counter beside its name, by events", "bytes", "typed", "bytes_per_event", 1000, 50000, 10**6),
    growth("Registering known names again, by events", "bytes", "typed", "bytes_to_register_again", 50000),
    growth("Read a counter, by live threads", "ns", "typed", "read_with_threads", 1, 16, 256),
    growth("A thread's first increment, by live threads", "ns", "typed", "first_increment", 2, 2000),
    growth("Increment, by per-thread watches", "ns", "typed", "increment_watched", 30, 300),
    growth("Read a diamond of groups, by depth", "ns", "typed", "read_diamond", 10, 30),
    growth("A thread that touches one counter, by counters", "bytes", "typed", "bytes_per_thread", 1, 10**6),
    growth("Start a thread, count and join, by threads", "ns each", "typed", "short_threads", 1000, 100000),
    growth("Memory gained, by short-lived threads", "bytes", "typed", "bytes_after_short_threads", 100000),
    growth("Record, by records", "ns each", "ours", "record_many", 10**6, 10**7),
    growth("First quartiles, by records", "ns", "ours", "first_quartiles", 10**6, 10**7),
    growth("Quartiles after one more, by records", "ns", "ours", "quartiles_again", 10**6, 10**7),
    growth("Set insert, by keys", "ns each", "ours", "set_insert", 10**6, 10**7),
]
