"""How the values of several processes, lives and intervals make one."""
import csv
import json
import os
import random
import re
import shutil
import unittest

from common import CFLAGS, built
from script_case import ScriptTest, script
from sdetool_case import FIXTURES

SUM, MIN, MAX, MEAN = range(4)
STATES = ["label|state|1|converged", "label|state|4|diverged"]
FIGURES = {"h": {"P50": 500, "P90": 900, "P99": 990, "P999": 999}, "i": {"Q1": 250, "MED": 500, "Q3": 750},
           "r": {"Q1": 250, "MED": 500, "Q3": 750}}


class Distributions(ScriptTest):
    def random_orders(self, chance, values, depth=0):
        orders = []
        for _ in range(chance.randrange(1, 6)):
            scale = 10 ** chance.randrange(0, 13)
            for _ in range(chance.choice((0, 1, 5, 40))):
                name, order, value = chance.choice((
                    ("h", "histogram", chance.randrange(scale)), ("n", "count", chance.randrange(scale)),
                    ("v", "variable", chance.randrange(scale)), ("i", "integers", chance.randrange(-scale, scale)),
                    ("r", "reals", chance.uniform(-1, 2) * scale / 1e6)))
                values[name].append(value)
                orders.append(f"{order}|{name}|{value!r}")
            turn = chance.random()
            if turn < 0.3 and depth < 2:
                orders += ["branch", *self.random_orders(chance, values, depth + 1), "leave"]
            elif turn < 0.55:
                orders.append("restart")
        return orders

    def assert_distribution(self, events, name, values):
        values = sorted(values)
        self.assert_values(events, {name: len(values), name + ":CNT": len(values), name + ":MIN": values[0],
                                    name + ":MAX": values[-1]})
        for figure, rank in FIGURES[name].items():
            event, wanted = events[f"L::{name}:{figure}"], values[len(values) * rank // 1000]
            self.assertAlmostEqual(event["value"], wanted, delta=abs(wanted) / 100, msg=figure)
            self.assertEqual((event["final"], "estimate" in event), (True, False))

    def test_random_values_over_ranks_forks_and_restarts(self):
        first = int(os.environ.get("NUMBERS_SEED", 1))
        for seed in range(first, first + int(os.environ.get("NUMBERS_RUNS", 6 if CFLAGS else 30))):
            chance, values = random.Random(seed), {name: [] for name in "hirnv"}
            ranks = [self.random_orders(chance, values) for _ in range(chance.randrange(1, 6))]
            self.record(*ranks, options=("-I", chance.choice(("1ms", "100ms"))))
            events = self.report("--strict")
            with self.subTest(seed=seed):
                self.assert_values(events, {name: sum(values[name]) for name in "nv" if values[name]})
                for name in filter(values.get, "hir"):
                    self.assert_distribution(events, name, values[name])
                if values["h"]:
                    self.assert_values(events, {"h:SUM": sum(values["h"])})
                    self.assertAlmostEqual(events["L::h:MEAN"]["value"] * len(values["h"]), sum(values["h"]),
                                           delta=sum(values["h"]) / 1e12)

    @unittest.skipUnless(CFLAGS, "only a sanitizer allocates as a thread starts")
    def test_a_fork_just_after_the_agent_has_started_its_thread(self):
        for _ in range(25):
            self.run_program("timeout", "-sKILL", 60, built("sdetool"), "stat", "-I", "100ms", script(),
                             "reals|r|1", "branch", "reals|r|2", "branch", "leave", "leave")

    def test_one_process_is_exact(self):
        events = self.totals(*(f"reals|r|{value}" for value in (-1000.5, 1234.5678, 99999.25)),
                             *(f"integers|i|{value}" for value in (-2**63, 1000001, 2**63 - 1)))
        self.assert_values(events, {"r:MED": 1234.5678, "r:MIN": -1000.5, "i:MED": 1000001, "i:MIN": -2**63})

    def test_small_integers_zero_and_infinities_merge_exactly(self):
        self.record(["integers|i|-127", "integers|i|0", "reals|r|-inf", "reals|r|0"],
                    ["integers|i|-100", "integers|i|127", "integers|i|3", "reals|r|0", "reals|r|0", "reals|r|nan"])
        self.assert_values(self.report(), {"i:Q1": -100, "i:MED": 0, "i:Q3": 3, "r:MED": 0, "r:MIN": None})
        self.judge("--expect", "L::r:MIN < -1e300")

    def test_a_reset_drops_only_the_present_life(self):
        events = self.totals("integers|i|1", "restart", "integers|i|100", "nap|50", "empty|i", "integers|i|5",
                             "integers|i|6", options=("-e", "L::i"))
        self.assert_values(events, {"i": 3, "i:MED": 5, "i:MAX": 6, "i:MIN": 1})

    def test_each_interval_has_its_own_values(self):
        tool = self.spawn(built("sdetool"), "stat", "-I", "20ms", "--json", "-o", "/dev/stderr", script(),
                          *["integers|i|5"] * 9, "hold", "integers|i|70", "hold")
        for wanted in 5, 70:
            tool.answer()
            self.until(lambda: self.by_name(tool.stderr.readline()).get("L::i:MED", {}).get("value"),
                       lambda median: median == wanted)
            tool.stdin.write("\n")
            tool.stdin.flush()
        self.assert_values(self.by_name(tool.stderr.readlines()[-1]), {"i:MED": 5, "i": 10})

    def test_an_old_recordings_estimates_are_marked_and_pass_no_gate(self):
        shutil.copytree(FIXTURES / "recording-v1-ranks", self.dir / "run")
        events = self.report()
        self.assertEqual([events["L::h:" + name].get("estimate") for name in ("P99", "MAX", "CNT")], [True, None, None])
        self.assertIn("only an estimate", self.judge("--expect", "L::h:P99 < 1e9", status=1))
        self.judge("--expect", "L::h:MAX == 10000", "--expect", "L::h == 4")
        shutil.copy(next((self.dir / "run").iterdir()), self.dir / "run/rank0-0-1.sde")
        self.assertIn("L::h:P99,estimate,", self.sdetool("export", "-fcsv", "-o-", "run").stdout)
        self.assertIn('"L::h:P99 (estimate)"', self.sdetool("export", "-fperfetto", "-o-", "run").stdout)
        self.assertRegex(self.sdetool("report", "run").stdout, r"L::h:P99 .*\(estimate\)")


class Levels(ScriptTest):
    def test_each_aggregation(self):
        for aggregation, total in (SUM, 14), (MIN, 1), (MAX, 9), (MEAN, 3.5):
            self.record(*([f"level|a|{value}", f"aggregate|a|{aggregation}", "label|a|1|one", f"count|b|{value}",
                           f"aggregate|b|{aggregation}"] for value in (2, 9, 1, 2)))
            events = self.report()
            self.assert_values(events, {"a": total, "b": total})
            self.assertEqual(events["L::a"]["aggregation"], ("sum", "min", "max", "mean")[aggregation])

    def test_a_nan_is_never_hidden(self):
        for aggregation in MIN, MAX:
            for values in ("nan", 1), (1, "nan"):
                self.record(*([f"real|a|{value}", f"aggregate|a|{aggregation}"] for value in values))
                self.judge("--expect", "L::a < 2", status=1)

    def test_a_child_has_its_parents_aggregation(self):
        events = self.totals("level|a|5", f"aggregate|a|{MEAN}", "branch", "level|a|8", "leave", "branch", "count|n|1", "leave")
        self.assert_values(events, {"a": 6.5})

    def test_what_has_no_aggregation(self):
        for orders in (["count|a|1", "aggregate|a|4"], ["histogram|h|1", "aggregate|h|1"],
                       ["histogram|h|1", "aggregate|h:SUM|1"], ["aggregate|unknown|1"]):
            self.run_program(script(), *orders, status=3)

    def test_states_are_counted_and_never_summed(self):
        self.record(*[["level|state|1", *STATES]] * 4)
        state = self.report()["L::state"]
        self.assertEqual((state["value"], state["label"], state["mean"]), (1, "converged", None))
        self.judge("--expect", "L::state == 1")
        self.record(*([f"level|state|{value}", *STATES] for value in (1, 4, 1, 7)))
        state = self.report()["L::state"]
        self.assertEqual((state["value"], state["final"], [(each["label"], each["ranks"]) for each in state["states"]]),
                         (None, True, [("converged", 2), ("diverged", 1), (None, 1)]))
        self.assertIn("converged in 2 ranks, diverged in 1 rank, 7 in 1 rank", self.sdetool("report", "run").stdout)
        self.judge("--expect", "L::state != 13", "--expect", "L::state <= 7", "--expect", "max(L::state) == 7")
        for gate in "L::state == 1", "L::state != 4", "L::state + 0 >= 0":
            self.judge("--expect", gate, status=1)

    def test_the_states_of_children(self):
        orders = ["level|state|1", *STATES, "branch", "count|n|1", "leave", "branch", "level|state|4", "leave"]
        self.assertIn('L::state,variable,,,yes,"converged in 1 process, diverged in 1 process"',
                      self.sdetool("stat", "--csv", script(), *orders).stderr)

    def test_a_childs_level_counts_only_if_it_has_changed(self):
        orders = ["level|a|7", "join|a|all", "branch", "count|n|1", "leave", "branch", "level|a|2", "leave"]
        events = self.totals(*orders)
        self.assert_values(events, {"a": 9, "all": 9})
        self.assertEqual(events["L::all"]["mode"], "instant")
        self.record(orders)
        self.assertEqual(re.findall(r"L::a,sample,(\d+)", self.sdetool("export", "-fcsv", "-o-", "run").stdout)[-1], "9")


class Objects(ScriptTest):
    def test_a_sum_keeps_its_removed_members(self):
        events = self.totals("count|a|90", "join|a|all", "join|a|most|max", "drop|a", "variable|b|30", "join|b|all", "drop|b",
                             "level|c|1000", "join|c|all", "drop|c", "count|d|5", "join|d|most|max")
        self.assert_values(events, {"all": 120, "most": 5})
        self.assertTrue(events["L::all"]["final"])

    def test_members_that_come_back(self):
        life = ["count|a|10", "join|a|all", "drop|a"]
        self.assert_values(self.totals(*life * 3, "count|a|500"), {"all": 30, "a": 530})
        self.assert_values(self.totals(*life, "restart", "count|b|1", "join|b|all", "restart"), {"all": 11})

    def test_a_removed_group_within_a_group(self):
        self.assert_values(self.totals("count|a|3", "join|a|inner", "join|inner|all", "drop|a", "drop|inner"), {"all": 3})

    def test_a_child_does_not_count_them_again(self):
        orders = ["count|a|10", "join|a|all", "drop|a", "branch", "count|b|1", "join|b|all", "drop|b"]
        self.assert_values(self.totals(*orders, "leave"), {"all": 11})
        job = self.spawn(script(), *orders, "hold", "leave")
        self.assert_values(self.stat("-p", job.answer()), {"all": 1})
        self.assert_values(self.stat("-p", job.pid), {"all": 10})
        job.finish()

    def test_an_unregistered_callback_keeps_its_last_sample(self):
        orders = ["callback|a|1000", "join|a|all", "nap|1000", "drop|a"]
        events = self.totals(*orders, options=("--expect", "L::a == 1000"))
        self.assertEqual([(event["value"], event["final"]) for event in events.values()], [(1000, False)] * 2)

    def test_a_sets_top_keys(self):
        orders = ["insert|s|7|a <b>"] * 4 + ["insert|s|-12"] * 3 + ["insert|s|2|\x01\x02\x03"] * 2 + ["insert|s|0|" + "x" * 70]
        self.record(orders)
        for events in self.totals(*orders), self.report():
            self.assertEqual([(key["key"], key["type_id"], key["count"], key["size"]) for key in events["L::s"]["top_keys"]],
                             [('"a <b>"', 7, 4, 5), ("-12", 0, 3, 8), ("<010203>", 2, 2, 3), (f'"{"x" * 64}"...', 0, 1, 70)])
        self.assertIn('4 of "a <b>" (type 7), 3 of -12 (type 0)', self.sdetool("report", "run").stdout)
        self.record(orders, orders)
        self.judge("--strict", "--expect", "L::s == 20")


class Windows(ScriptTest):
    def test_totals_and_gates_for_a_window(self):
        self.record(["count|n|100", "level|a|1", "histogram|h|1000", "integers|i|1000", "nap|600",
                     "count|n|20", "level|a|2", "histogram|h|10", "integers|i|-10", "nap|600",
                     "count|late|1", "count|n|3", "level|a|3", "histogram|h|99", "integers|i|99"], options=("-I", "10ms"))
        rows = csv.DictReader(self.sdetool("export", "-fcsv", "-o-", "run").stdout.splitlines())
        times = [float(row["time"]) for row in rows if row["event"] == "L::n" and row["value"] in ("100", "120", "123")]
        first, second = (f"{(times[i] + times[i + 1]) / 2}s" for i in (0, 1))
        self.assert_values(self.report("--from", first, "--to", second, "--strict", "--expect", "L::n == 20"),
                           {"n": 20, "a": 2, "h": 1, "h:P99": 10, "h:SUM": 10, "i": 1, "i:MAX": -10})
        self.assert_values(self.report("--to", first), {"n": 100, "late": 0, "a": 1, "i:MED": 1000})
        self.assert_values(self.report("--from", first, "--to", "1h"), {"n": 23, "a": 3, "h:MAX": 99, "i:MIN": -10})
        self.assertRegex(self.sdetool("report", "--from", first, "run").stdout, r"from [\d.]+ s to [\s\S]*L::n +23 ")
        self.assertIn("past the end", self.judge("--from", "1h", status=2))
        self.judge("--from", "2s", "--to", "1s", status=2)
        self.judge("--from", "2", status=2)


class TooLarge(ScriptTest):
    HALF = f"count|n|{2**62}"
    FORKED = [HALF, "branch", HALF, "leave"]

    def test_a_total_over_ranks_has_no_value_and_passes_nothing(self):
        self.record(["count|n|5"], folder="old")
        self.write("old.json", self.sdetool("report", "--json", "old").stdout)
        self.record([self.HALF], [self.HALF])
        event = self.report()["L::n"]
        self.assertEqual([event[key] for key in ("value", "final", "unavailable", "too_large", "max")],
                         [None, False, True, True, 2**62])
        self.assertRegex(self.sdetool("report", "run").stdout, r"L::n +- .*\(unavailable: too large for 64 bits\)\n")
        for gate in "L::n < 10", "L::n > 10", "L::* < 10", "L::n / 2 < 10":
            self.assertIn("is too large for 64 bits", self.judge("--expect", gate, status=1))
        self.assertIn('marked "too_large"', self.judge("--baseline", "old.json", status=1))
        self.write("large.json", self.sdetool("report", "--json", "run").stdout)
        self.assertIn('marked "too_large" in the baseline',
                      self.sdetool("report", "--baseline", "large.json", "old", status=1).stderr)

    def test_only_the_whole_sum_has_to_fit(self):
        self.record([self.HALF], [self.HALF], ["count|n|-1"])
        self.assert_values(self.report(), {"n": 2**63 - 1})
        self.judge("--expect", "L::n:MILLI < 10", status=1)

    def test_a_total_over_the_processes_of_a_rank(self):
        self.record(self.FORKED, ["count|n|1"])
        event = self.report()["L::n"]
        self.assertEqual([event["max"], event["ranks"][0]["too_large"]], [None, True])
        result = self.sdetool("export", "-f", "csv", "-o", "-", "run")
        self.assertIn("L::n on rank 0 that are too large", result.stderr)
        self.assertNotIn(",-", result.stdout)
        self.assertIn('reason="too large"', self.sdetool("stat", "--prometheus", script(), *self.FORKED).stderr)


class Exports(ScriptTest):
    def levels(self, *values):
        tool = self.spawn(built("sdetool"), "record", "--force", "-o", "run", "-I", "5ms", script(),
                          *(order for value in values for order in (f"real|x|{value}", "hold")))
        for value in values:
            tool.answer()
            self.until(lambda: self.run_program("sh", "-c", '"$0" export -fcsv -o- run; true', built("sdetool")).stdout,
                       lambda text: re.search(r"sample,(.*)\n\Z", text) and float(text.rsplit(",", 1)[1]) == value)
            tool.stdin.write("\n")
            tool.stdin.flush()
        self.assertEqual(tool.finish(), 0)

    def test_paraver_keeps_small_values_beside_a_huge_one(self):
        self.levels(1.7e308, 0.4, 0.025, -3e30)
        self.assertIn("clamped", self.sdetool("export", "-fparaver", "-o", "out", "run").stderr)
        scale = 10 ** int(re.search(r"PRECISION (\d+)", (self.dir / "out.pcf").read_text())[1])
        values = [int(line.rsplit(":", 1)[1]) for line in (self.dir / "out.prv").read_text().splitlines()[1:]]
        self.assertEqual([values[0], values[1] / scale, values[2] / scale, values[3]], [92 * 10**17, 0.4, 0.025, -92 * 10**17])

    def test_no_viewer_gets_a_subnormal(self):
        self.levels(5e-324, 1.0)
        trace = json.loads(self.sdetool("export", "-fperfetto", "-o-", "run").stdout)
        self.assertEqual([event["args"]["value"] for event in trace["traceEvents"] if event["ph"] == "C"], [0, 1])
        self.sdetool("export", "-fpaje", "-o", "out", "run")
        self.assertEqual(self.run_program("pj_dump", "out").stdout.count("Variable, rank 0"), 2)


class KernelCounters(ScriptTest):
    def setUp(self):
        super().setUp()
        said = self.sdetool("stat", "-e", "perf::PAGE-FAULTS", "true").stderr
        if "cannot count" in said:
            self.skipTest(said)

    def on_one_processor(self, *arguments, **options):
        """The counter runs only on the last processor, as if the others were of another kind."""
        first, *_, last = sorted(os.sched_getaffinity(0))
        self.run_program("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-DPROCESSOR={last}", FIXTURES / "one_processor.c", "-o", "one.so")
        return self.run_program("taskset", "-c", first, "env", "LD_PRELOAD=./one.so", built("sdetool"), "stat", "-e",
                                "perf::PAGE-FAULTS", *(str(word).format(last=last) for word in arguments), **options).stderr

    def test_context_switches_are_counted_or_refused(self):
        said = self.sdetool("stat", "--expect", "perf::CONTEXT-SWITCHES <= 5", script(), *["nap|1"] * 20, status=1).stderr
        self.assertRegex(said, r"cannot count|it is \d\d")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2 or CFLAGS, "needs two processors, and no sanitizer")
    def test_one_that_never_ran_has_no_value(self):
        said = self.on_one_processor("--expect", "perf::PAGE-FAULTS >= 0", "true", status=1)
        self.assertRegex(said, r" - +perf::PAGE-FAULTS +\(never ran\)")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2 or CFLAGS, "needs two processors, and no sanitizer")
    def test_one_that_ran_for_part_of_the_time_is_an_estimate(self):
        spin = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
        command = ("--expect", "perf::PAGE-FAULTS >= 0", "sh", "-c", f"{spin}; exec taskset -c {{last}} sh -c '{spin}'")
        self.assertIn("scaled from multiplexing", self.on_one_processor("-I", "5ms", "--csv", "-o", "out.csv", *command))
        rows = list(csv.DictReader((self.dir / "out.csv").read_text().splitlines()))
        self.assertEqual(rows[-1]["final"], "estimate")
        self.assertGreaterEqual(min(int(row["value"] or 0) for row in rows), 0)
        self.on_one_processor("--strict", *command, status=1)


if __name__ == "__main__":
    unittest.main()
