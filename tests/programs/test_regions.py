"""Regions from outside: totals, the tree of --by-region, and slices in every export."""
import csv
import io
import json
import re
import signal
import unittest

from common import built
from phases_case import PhasesTest
from script_case import as_rank, fixture
from sdetool_case import AWKWARD

NESTED = "+n=1000 (solve +n=1 *3 (step sleep +n=10 +m=-2 (io +n=100 )io )step ; (io )io )solve"


def summary(tree):
    return {path: (node["count"], node["events"].get("L::n")) for path, node in tree.items()}


class Totals(PhasesTest):
    def test_they_are_exact_after_sigkill_and_can_be_gated(self):
        events = self.measure(NESTED + " (open kill", "--expect", "L::step:CNT == 3", "--expect",
                              "L::step:TIME >= 6e6", "--expect", "L::io == 4", status=137)
        self.assert_values(events, {"solve": 1, "step:CNT": 3, "io:CNT": 4, "open:CNT": 0, "open:TIME": 0})
        self.assertEqual(events["L::solve:TIME"]["value"], events["L::solve:MAX"]["value"])
        self.assertTrue(all(event["final"] for event in events.values()))
        self.assertEqual([events["L::step" + suffix]["mode"] for suffix in (":CNT", ":TIME", ":MAX")],
                         ["delta", "delta", "instant"])
        self.printed(NESTED, "--expect", "L::step:CNT < 3", status=1)

    def test_a_running_process_and_its_child_add_up(self):
        job = self.spawn(*self.command("(a sleep )a (a )a fork (a )a wait"))
        child = job.answer()
        own = self.stat("-p", child)
        self.assert_values(own, {"a": 1, "a:CNT": 1})
        self.assertEqual(own["L::a:MAX"]["value"], own["L::a:TIME"]["value"])
        self.assert_values(self.stat("-p", f"{job.pid},{child}"), {"a": 3, "a:CNT": 3})
        self.sdetool("stat", "--by-region", "-p", child, status=2)
        job.finish()

    def test_errors_are_shown_beside_their_region(self):
        events = self.measure(")a (b (a )b")
        self.assertEqual([events[name].get("errors") for name in ("L::a", "L::b")], [2, None])
        self.assertRegex(self.printed(")a"), r"L::a +entries +\(1 unmatched")

    def test_the_count_is_split_by_thread(self):
        self.assertRegex(self.printed("(a )a thread (a )a (a )a ;", "--per-thread"),
                         r" 3 +L::a:CNT.*\n +1 +thread .*\n +2 +thread")

    def test_a_window_has_no_longest_entry_from_before_it(self):
        self.sdetool("record", "-I", "1ms", "-o", "run", "--", *self.command("(a )a *200 sleep ; (b )b"))
        seconds = json.loads(self.sdetool("report", "--json", "run").stdout)["seconds"]
        window = self.report("--from", f"{seconds - 0.1}s")
        self.assertEqual([window["L::a:MAX"]["value"], window["L::b:MAX"]["value"], "estimate" in window["L::b:MAX"]],
                         [None, self.report()["L::b:TIME"]["value"], False])

    def test_the_count_can_be_profiled(self):
        said = self.sdetool("profile", "-e", "L::a:CNT", "--every", 1, "--", *self.command("*5 (a )a ;"))
        self.assertRegex(said.stderr, r"100.0% +5 +#+ +obey +phases.c")


class Tree(PhasesTest):
    def test_gains_include_children_and_times_agree_with_the_totals(self):
        events = self.measure(NESTED + " kill", "--by-region", status=137)
        tree = self.tree()
        self.assertEqual(summary(tree), {"solve": (1, 331), "solve/step": (3, 330), "solve/step/io": (3, 300),
                                         "solve/io": (1, 0)})
        self.assertEqual(tree["solve/step"]["events"], {"L::n": 330, "L::m": -6})
        self.assertEqual(tree["solve/step/io"]["time"] + tree["solve/io"]["time"], events["L::io:TIME"]["value"])
        self.assertEqual(tree["solve"]["own_time"],
                         tree["solve"]["time"] - tree["solve/step"]["time"] - tree["solve/io"]["time"])

    def test_the_table_has_every_region_and_the_chosen_counters(self):
        table = self.printed(NESTED, "--by-region", "-e", "L::n", "--expect", "L::m < 0")
        self.assertRegex(table, r"\nregion +entries +time +own time +L::n\nL::solve +1 .* 331\n"
                                r"  L::step +3 +[\d.]+ +m?s .* 330\n    L::io +3 .* 300\n  L::io +1 .* 0\n$")
        many = self.printed("(a " + " ".join(f"+c{i}={i}" for i in range(9)) + " )a", "--by-region")
        self.assertRegex(many, r"\nL::a +1 .*\n  \+ L::c1 +1\n(.*\n){6}  \+ L::c8 +8\n$")
        self.assertIn("entered no regions", self.printed("+n=1", "--by-region"))

    def test_each_thread_is_charged_only_its_own_counts(self):
        self.measure("(a +n=1 *3 thread +n=1000 (b +n=10 {x=5 )b ; ; thread (b +m=7 )b ; )a", "--by-region")
        tree = self.tree()
        self.assertEqual(summary(tree), {"a": (1, 1), "b": (4, 30)})
        self.assertEqual(tree["b"]["events"], {"L::n": 30, "L::bytes{x}": 15, "L::m": 7})

    def test_a_forked_child_adds_only_what_came_after_the_fork(self):
        events = self.measure("(a +n=1 (b +n=10 sleep fork +n=100 )b (c )c )a", "--by-region")
        tree = self.tree()
        self.assertEqual(summary(tree), {"a": (2, 211), "a/b": (2, 210), "a/c": (2, 0)})
        self.assertEqual(tree["a/b"]["time"], events["L::b:TIME"]["value"])
        self.assertFalse(any("unfinished" in node for node in tree.values()))

    def test_entries_that_never_end_are_marked(self):
        orders = "(main (a (lost +n=1 )a (b +n=2 )b kill"
        self.measure(orders, "--by-region", status=137)
        self.assertEqual({path: (node["count"], node.get("unfinished"), node["own_time"] is None)
                          for path, node in self.tree().items()},
                         {"main": (0, 1, True), "main/a": (1, None, False), "main/a/lost": (0, 1, True),
                          "main/b": (1, None, False)})
        self.assertRegex(self.printed(orders, "--by-region", status=137), r"L::main +0 +- +- +- +\(1 unfinished\)")

    def test_deep_recursion_leaves_the_outer_entries_whole(self):
        events = self.measure("(main *1000 (r +n=1 ; *1000 )r ; )main", "--by-region")
        tree = self.tree()
        self.assertEqual((summary(tree)["main"], summary(tree)["main/r"]), ((1, 1000), (1, 1000)))
        self.assertEqual(tree["main/r"]["time"], events["L::r:TIME"]["value"])
        missing = json.loads((self.dir / "out file.json").read_text())["missing_entries"]
        self.assertEqual([(node["count"], node["events"]["L::n"], "unfinished" in node) for node in tree.values()][1:129],
                         [(1, 1000 - level, False) for level in range(128)])
        self.assertEqual(sum(node["count"] + node.get("unfinished", 0) for node in tree.values()), 1001 - missing)
        self.assertEqual(missing, 872)

    def test_a_full_tree_says_what_it_lacks(self):
        inner = " ".join(f"(i{i} )i{i}" for i in range(128))
        orders = " ".join(f"(o{i} {inner} )o{i}" for i in range(128))
        said = self.sdetool("stat", "--by-region", "--json", "-o", "out", "--", *self.command(orders)).stderr
        document = json.loads((self.dir / "out").read_text())
        self.assertEqual((len(document["regions"]), document["missing_entries"]), (16384, 128))
        self.assertIn("128 region entries are not in the tree", said)


class Hosts(PhasesTest):
    def run_host(self, scenario):
        events = self.stat("--by-region", "--", fixture("region_hosts"), scenario)
        self.assertTrue(all(event["final"] for event in events.values()))
        for name, event in events.items():
            self.assertTrue(0 <= (event["value"] or 0) < 3600e9, name)
        return events

    def test_a_handler_that_forks(self):
        self.assert_values(self.run_host("forking_handler"), {"n": 101, "outer": 101})
        self.assertEqual(summary(self.tree())["outer"], (101, 101))

    def test_a_handler_that_ends_its_threads_entry(self):
        self.assert_values(self.run_host("ending_handler"), {"n": 1})

    def test_a_destructor_that_runs_after_ours(self):
        self.run_host("key_destructor")
        self.assertEqual(summary(self.tree()), {"outer": (1, 1000), "inner": (1, 1)})

    def test_a_clock_that_is_a_day_ahead(self):
        self.assert_values(self.run_host("faked_time"), {"outer": 2})
        self.sdetool("record", "--regions", "-o", "run", "--", fixture("region_hosts"), "faked_time")
        self.assertLess(json.loads(self.sdetool("report", "--json", "run").stdout)["seconds"], 3600)


class Slices(PhasesTest):
    def record_ranks(self, *ranks, options=(), status=0):
        for rank, orders in enumerate(ranks):
            self.sdetool("record", "--regions", "-I", "1ms", "-o", "run", *options, "--", *self.command(orders),
                         env=as_rank(rank, len(ranks)), status=status)

    def export(self, name):
        self.sdetool("export", "-f", name, "-o", "trace.prv", "run")
        return (self.dir / "trace.prv").read_text()

    def slices(self):
        """From the CSV: each is its rank, path, duration in ns and whether it was finished."""
        rows = list(csv.DictReader(io.StringIO(self.export("csv"))))
        times = [int(row["time"].replace(".", "")) for row in rows]
        self.assertEqual(times, sorted(times))
        stacks, found = {}, []
        for row, time in zip(rows, times):
            stack = stacks.setdefault((row["rank"], row["value"]), [])
            if row["record"] == "enter":
                stack.append((row["event"][3:], time))
            elif row["record"] != "sample":
                self.assertEqual(stack[-1][0], row["event"][3:])
                path = "/".join(name for name, _ in stack)
                found.append((int(row["rank"]), path, time - stack.pop()[1], row["record"] == "leave"))
        self.assertFalse(any(stacks.values()))
        return found

    def test_they_add_up_to_the_totals_and_the_tree(self):
        self.record_ranks(NESTED, "(solve thread *20000 (io )io ; ; fork (io )io )solve")
        found = self.slices()
        tree = self.tree(self.sdetool("report", "--by-region", "--json", "run").stdout)
        self.assertEqual({path: (node["count"], node["time"]) for path, node in tree.items()},
                         {path: (sum(each[1] == path for each in found),
                                 sum(each[2] for each in found if each[1] == path))
                          for path in {each[1] for each in found}})
        self.assertEqual((tree["io"]["count"], tree["solve/io"]["count"]), (20000, 3))
        self.assertEqual(sum(each[2] for each in found if each[1].endswith("io")),
                         self.report()["L::io:TIME"]["value"])
        self.assertRegex(self.sdetool("report", "--by-region", "run").stdout, r"\n    L::io +3 .* 300 +0\n")

    def test_what_was_open_at_a_kill_or_a_jump_is_unfinished(self):
        self.record_ranks("thread (t ; (main (a (lost )a (b sleep kill", options=["-e", "L::none"], status=137)
        self.assertEqual([(path, is_finished) for _, path, _, is_finished in self.slices()],
                         [("t", False), ("main/a/lost", False), ("main/a", True), ("main/b", False),
                          ("main", False)])

    def test_every_format_nests_them(self):
        names = [*AWKWARD[:2], "inner"]
        orders = [*("(" + name for name in names), "sleep", *(")" + name for name in reversed(names))]
        self.record_ranks(orders, ["thread", *orders, ";", "(open"])

        self.export("paje")
        states = [line for line in self.run_program("pj_dump", "trace.prv").stdout.splitlines()
                  if line.startswith("State") and line.endswith("L::inner")]
        self.assertEqual([re.sub(r"thread \d+, region, [\d., ]+, (\d)\.0+,", r"\1", line) for line in sorted(states)],
                         ["State, rank 0 2 L::inner", "State, rank 1 2 L::inner"])

        steps = [each for each in json.loads(self.export("perfetto"))["traceEvents"] if each["ph"] in "BE"]
        self.assertEqual([(each["ph"], each["name"][3:]) for each in steps if each["pid"] == 1],
                         [("B", name) for name in names] + [("E", name) for name in reversed(names)])
        self.assertEqual((len({each["tid"] for each in steps}), steps[-1]["args"]), (3, {"unfinished": True}))

        trace = self.export("paraver")
        self.assertIn(":2(2:1,3:1)\n", trace)
        inner = re.search(r"^(\d+) L::inner$", (self.dir / "trace.pcf").read_text(), re.M)[1]
        self.assertEqual(re.findall(r"^2:0:1:1:2:\d+:1999999:(\d+)$", trace, re.M)[2:], [inner, "0", "0", "0"])
        self.assertEqual(len((self.dir / "trace.row").read_text().splitlines()), 6)

    def test_a_stalled_tool_loses_whole_entries_and_says_so(self):
        tool = self.spawn(built("sdetool"), "record", "--regions", "-o", "run", "--",
                          *self.command("(main wait *400000 (a )a ; wait )main"))
        tool.answer()
        tool.send_signal(signal.SIGSTOP)
        tool.order("")
        tool.send_signal(signal.SIGCONT)
        self.assertEqual(tool.finish(), 0)
        missing = int(re.search(r"(\d+) region entries have no slice", tool.stderr.read())[1])
        trace = self.export("csv")
        self.assertEqual([trace.count(f",L::{step},") for step in ("a,enter", "a,leave", "main,leave")],
                         [400000 - missing, 400000 - missing, 1])


if __name__ == "__main__":
    unittest.main()
