import csv
import os
import signal
import socket
import subprocess
import unittest

from common import CFLAGS, built
from sdetool_case import AWKWARD, SdetoolTest


class Stat(SdetoolTest):
    def test_every_kind_at_exit_and_after_shutdown(self):
        for shutdown in ((), ("shutdown",)):
            events = self.stat("--", self.subject, "kinds", *shutdown)
            self.assertEqual(self.values(events), {
                "S::count": 400000, "S::seconds": 0.1, "S::polled": 7, "S::sum": 400007,
                "S::big": 9007199254740993, "S::keys": 6, "S::sizes": 101, "S::sizes:CNT": 101,
                "S::sizes:MIN": 0, "S::sizes:Q1": 25, "S::sizes:MED": 50, "S::sizes:Q3": 75,
                "S::sizes:MAX": 100, "S::bytes": 1, "S::bytes:CNT": 1,
                **{"S::bytes:" + name: None for name in ("MIN", "Q1", "MED", "Q3", "MAX")}})
            self.assertTrue(all(event["final"] for event in events.values()))
            self.assertEqual((events["S::keys"]["distinct"], events["S::keys"]["top_counts"]),
                             (3, [3, 2, 1]))

    def test_the_table_goes_to_stderr_in_the_order_asked(self):
        result = self.sdetool("stat", "-e", "*::seconds", "-e", "sde:::S::count", "-e", "S::cuont",
                              self.subject, "kinds")
        self.assertEqual(result.stdout, "")
        self.assertEqual(result.stderr.split()[:4], ["0.1", "S::seconds", "400000", "S::count"])
        self.assertIn("no event matches 'S::cuont', which is skipped; did you mean S::count?",
                      result.stderr)

    def test_histograms_units_and_labels(self):
        program = self.typed_subject()
        events = self.stat(program)
        self.assertEqual([events["T::latency:" + name]["value"] for name in ("CNT", "MEAN", "P90")],
                         [100, 50.5, 91])
        self.assertEqual(events["T::latency"]["unit"], "us")
        self.assertIn('= solve "A": #1', self.sdetool("stat", program).stderr)

    def test_children_count_once(self):
        values = self.values(self.stat("sh", "-c", '"$0" forks; "$0" steps 1 7', self.subject))
        self.assertEqual([values["S::" + name] for name in ("count", "depth", "polled", "sizes")],
                         [1042, 4, 53, 13])

    def test_callbacks_are_never_called_when_they_must_not_be(self):
        gone = self.stat(self.subject, "unregistered_callback")["S::polled"]
        self.assertEqual((gone["value"], gone["final"]), (None, False))
        self.assertRegex(self.sdetool("stat", "-I10", self.subject, "unregistered_callback",
                                      "slowly").stderr, r"5 +S::polled +\(not final\)")
        self.assertEqual(self.values(self.stat("--no-callbacks", self.subject, "forbidden_callback")),
                         {"S::count": 1, "S::polled": None})

    def test_a_restarted_library_counts_over_all_its_lives(self):
        values = self.values(self.stat(self.subject, "restarts"))
        self.assertEqual(list(values)[:4], ["S::count", "S::sum", "S::sizes", "S::sizes:CNT"])
        self.assertEqual([values["S::" + name] for name in ("count", "sum", "sizes", "sizes:MAX")],
                         [30, 30, 9, 3])

    def test_awkward_endings(self):
        for scenario, status, name, value, is_final in (("forks_under_lock", 0, "S::polled", 3, False),
                                                        ("fails_to_exec", 137, "S::count", 100, True),
                                                        ("late_static", 0, "S::polled", 9, True)):
            event = self.stat(self.subject, scenario, status=status)[name]
            self.assertEqual((event["value"], event["final"]), (value, is_final), scenario)
        said = self.sdetool("stat", self.subject, "forbidden_callback", status=134).stderr
        self.assertRegex(said, r"(?s)1 +S::count\n.*crashed.*--no-callbacks")

    def test_intervals_add_up(self):
        def count_in(line):
            return self.values(self.by_name(line)).get("S::count") or 0

        with self.waiting_subject("stat", "-I", "50ms", "--json") as tool:
            early = 0
            while early < 42:
                early += count_in(tool.stderr.readline())
            tool.stdin.close()
            *late, total = map(count_in, tool.stderr)
        self.assertEqual((tool.returncode, early, sum(late), total), (0, 42, 1, 43))

    def test_ctrl_c_reaches_the_command_and_totals_are_printed(self):
        for send in (os.killpg, os.kill):
            with subprocess.Popen([built("sdetool"), "stat", self.subject, "waits"], text=True,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE, start_new_session=True,
                                  preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as tool:
                tool.stdout.readline()
                send(tool.pid, signal.SIGINT)
                self.assertEqual(tool.wait(), 130)
                self.assertEqual(tool.stderr.read().split(), ["42", "S::count"])

    def test_a_command_that_closes_descriptors_and_leaves_main(self):
        self.assertEqual(self.stat(self.subject, "closes_descriptors")["S::count"]["value"], 3)

    def test_stdin_stdout_and_preload_are_kept(self):
        own = "libasan.so" if any("address" in flag for flag in CFLAGS) else "libm.so.6"
        own = self.run_program("cc", "-print-file-name=" + own).stdout.strip()
        result = self.sdetool("stat", "sh", "-c", 'cat; echo "$LD_PRELOAD"', input="in\n",
                              env={"LD_PRELOAD": own, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertTrue(result.stdout.startswith(f"in\n{own}:"))
        self.assertIn("registered no events", result.stderr)

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_a_static_command_gets_a_hint(self):
        program = self.compile("static", "-static", self.write("a.c", "int main(void) { return 0; }"))
        self.assertIn("statically linked", self.sdetool("stat", program).stderr)
        self.assertIn("statically linked", self.sdetool("list", program, status=2).stderr)

    def test_papis_own_events_share_the_table(self):
        arguments = ("-e", "perf::PAGE-FAULTS", "-e", "PAPI_NO_SUCH", "-e", "S::count", "sh", "-c",
                     '"$0" threads', self.subject)
        said = self.sdetool("stat", *arguments).stderr
        self.assertIn("cannot count PAPI_NO_SUCH, which is skipped", said)
        if "cannot count perf::" in said:
            self.skipTest(said)
        values = self.values(self.stat(*arguments))
        self.assertEqual(list(values), ["perf::PAGE-FAULTS", "S::count"])
        self.assertGreater(values["perf::PAGE-FAULTS"], 50)

    def test_awkward_names_stay_text(self):
        names = ["S::" + name.replace("\udcff", "\\xff") for name in AWKWARD]
        self.assertEqual(list(self.stat(self.subject, "named", *AWKWARD))[1:], names)
        self.sdetool("stat", "--csv", "-o", "out.csv", self.subject, "named", *AWKWARD)
        with open(self.dir / "out.csv", newline="", encoding="utf-8") as file:
            self.assertEqual([row["event"] for row in csv.DictReader(file)][1:], names)
        table = self.sdetool("stat", self.subject, "named", *AWKWARD).stderr
        self.assertEqual(len(table.strip().splitlines()), 1 + len(AWKWARD))
        self.assertNotIn("\x1b", table)

    def test_a_leading_equals_sign_is_no_formula(self):
        source = '#include <sde_lib.h>\nint main(void) { return papi_sde_create_counter(papi_sde_init("=A"), "b", 0, 0); }'
        program = self.compile("formula", self.write("a.c", source), built("libsde"))
        self.assertIn("\n\"'=A::b\",counter,0,", self.sdetool("stat", "--csv", program).stderr)

    def test_output_names_take_placeholders(self):
        self.sdetool("stat", "-o", "%r-%h-%q{NAME}-%%-%p", self.subject, "threads",
                     env={"PMI_RANK": "3", "NAME": "x"})
        self.assertEqual(len(list(self.dir.glob(f"3-{socket.gethostname()}-x-%-[0-9]*"))), 1)

    def test_bad_usage_is_refused_before_the_command_starts(self):
        for arguments, message in ((("-o", "no/such/file"), "cannot write"), (("-o", "%n"), "%r"),
                                   (("-o", "%q{NO_SUCH}"), "not set"), (("-I", "0"), "from 1ms"),
                                   (("--json", "--csv"), "choose one"), (("--nope",), "--help"),
                                   (("--expect-file", "missing"), "cannot read")):
            result = self.sdetool("stat", *arguments, "--", self.subject, status=2)
            self.assertIn(message, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_a_command_that_cannot_run_leaves_the_output_alone(self):
        kept = self.write("kept", "old")
        self.assertIn("cannot run", self.sdetool("stat", "-o", kept, "./missing", status=127).stderr)
        self.assertEqual(kept.read_text(), "old")
        self.assertIn("No space", self.sdetool("stat", "-o", "/dev/full", self.subject, "threads",
                                               status=1).stderr)


class Gates(SdetoolTest):
    def gate(self, *arguments, status):
        return self.sdetool("stat", "-e", "S::count", *arguments, self.subject, "kinds",
                            status=status).stderr

    def test_each_relation(self):
        holding = ["S::count<400001", "sde:::S::count <= 4e5", "S::big == 9007199254740993",
                   "S::big != 9007199254740992", "S::seconds == 0.1", "S::seconds:MILLI >= 100",
                   "S::sizes:MED > 49"]
        self.assertNotIn("S::big", self.gate(*(f"--expect={gate}" for gate in holding), status=0))
        for gate in ("S::count < 400000", "S::count != 400000", "S::big == 9007199254740992"):
            self.assertIn(f"gate failed: {gate}: it is", self.gate("--expect", gate, status=1))

    def test_an_event_that_never_appeared_fails(self):
        self.assertIn("never appeared; did you mean S::sizes:MED?",
                      self.gate("--expect", "S::size:MED < 5", status=1))

    def test_the_commands_status_comes_first(self):
        self.sdetool("stat", "--expect", "S::count > 0", self.subject, status=3)

    def test_names_may_hold_a_relations_bytes(self):
        self.sdetool("stat", "--expect", "S::q<1>=a #2 == 1 # why", self.subject, "named", "q<1>=a #2")

    def test_files_as_people_save_them(self):
        text = "# limits\n\nS::count <= 400000  # comment\n\tS::polled\u00a0== 8"
        for content in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r")):
            said = self.gate("--expect-file", self.write("gates", content), status=1)
            self.assertEqual(said.count("gate failed"), 1)
            self.assertIn("S::polled == 8: it is 7", said)
        self.assertIn("UTF-16", self.gate("--expect-file", self.write("gates", text.encode("utf-16")),
                                          status=2))

    def test_malformed_gates_give_line_and_column(self):
        for gate, column in (("S::a = 5", 6), ("S::a => 5", 6), ("S::a <", 7), ("S::a < 4,000", 9),
                             ("S::a", 5), ("< 5", 1), ("S::a < nan", 8)):
            self.assertIn(f"line 2, column {column}:",
                          self.gate("--expect-file", self.write("gates", "\n" + gate), status=2))


class Profile(SdetoolTest):
    def test_shares_are_exact(self):
        table = self.sdetool("profile", "-e", "S::count", "--every", 1000, "--folded", "folded",
                             "--", self.subject, "threads").stderr
        self.assertRegex(table, r"75.0% +300000 +#{15} +count_on_worker +subject.c:\d+\n"
                                r" *25.0% +100000 +#{5} +count_on_main +subject.c:\d+\n$")
        stacks = [line.rsplit(" ", 1) for line in (self.dir / "folded").read_text().splitlines()]
        self.assertEqual({stack.split(";")[-1]: int(weight) for stack, weight in stacks},
                         {"count_on_worker": 300000, "count_on_main": 100000})
        self.assertTrue(any(stack.endswith(";main;threads;count_on_main") for stack, _ in stacks))

    def test_inlined_functions_and_children(self):
        self.assertRegex(self.sdetool("profile", "-eS::count", "--every=5", self.subject, "forks").stderr,
                         r"100.0% +1035 +#+ +bump ")

    def test_only_counters_that_appear_can_be_profiled(self):
        for event, message in (("S::seconds", "only a created counter"), ("S::cont", "S::count?")):
            self.assertIn(message, self.sdetool("profile", "-e", event, self.subject, "kinds",
                                                status=1).stderr)
        self.sdetool("profile", self.subject, status=2)
        self.sdetool("profile", "-e", "S::count", "--every", 0, self.subject, status=2)


if __name__ == "__main__":
    unittest.main()
