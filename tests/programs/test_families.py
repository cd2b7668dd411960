"""Families from outside: tables, JSON, gates and Prometheus."""
import shutil
import unittest

from phases_case import PhasesTest

ORDERS = ["{p10=1", "+other=5", "{p9=2", '{a,b="c"\n=4', "{...=8", "{late=16", "{later=32", "{p9=64"]
ESCAPED = 'L::bytes{a%2Cb%3D"c"%0A}'


class Families(PhasesTest):
    def test_members_and_their_sum_are_exact_after_sigkill(self):
        events = self.measure([*ORDERS, "kill"], status=137)
        self.assertEqual([(name, event["value"], event.get("key_value")) for name, event in events.items()],
                         [("L::bytes", 127, None), ("L::bytes{%2E%2E%2E}", 8, "..."), (ESCAPED, 4, 'a,b="c"\n'),
                          ("L::bytes{p9}", 66, "p9"), ("L::bytes{p10}", 1, "p10"), ("L::bytes{...}", 48, None),
                          ("L::other", 5, None)])
        self.assertEqual((events["L::bytes"]["kind"], events["L::bytes"]["key"], events[ESCAPED]["family"]),
                         ("family", "peer", "L::bytes"))
        self.assertTrue(all(event["final"] for event in events.values()))

    def test_a_running_process_is_read_from_outside(self):
        job = self.spawn(*self.command([*ORDERS, "wait"]))
        self.assert_values(self.stat("-p", job.answer()), {"bytes": 127, "bytes{p9}": 66})

    def test_children_and_ranks_add_up(self):
        self.assert_values(self.measure("{a=1 fork {a=10 {b=100", "-e", "L::bytes"),
                           {"bytes": 221, "bytes{a}": 21, "bytes{b}": 200})
        for rank, orders in enumerate(["{b=1 +other=1", "+other=1 {a=2 {b=4"]):
            self.sdetool("record", "-o", "run", "--", *self.command(orders),
                         env={"SDETOOL_RANK": str(rank), "SDETOOL_SIZE": "2", "SDETOOL_JOB": "job"})
        self.assertRegex(self.sdetool("report", "run").stdout,
                         r"\nL::bytes +7 .* by peer\n  L::bytes\{a\} +2 .*\n  L::bytes\{b\} +5 .*\nL::other")

    def test_braces_are_plain_text_in_choices_and_gates(self):
        self.assertEqual(list(self.measure(ORDERS, "-e", "L::bytes{p9}")), ["L::bytes{p9}"])
        self.assertEqual(list(self.measure(ORDERS, "-e", "L::bytes{p*}")), ["L::bytes{p10}", "L::bytes{p9}"])
        self.assertEqual(list(self.measure(ORDERS, "-e", "L::bytes{p9,p10}")), [])
        self.assertEqual(len(self.measure(ORDERS, "-e", "L::bytes")), 6)
        self.printed(ORDERS, "-e", "L::other", "--expect", "L::bytes{p9} == 66", "--expect", "L::bytes{*} <= 66",
                     "--expect", "L::bytes{...} / L::bytes < 0.4", "--expect", ESCAPED + " == 4")
        self.assertIn("L::bytes{p9}", self.printed(ORDERS, "--expect", "L::bytes{*} < 66", status=1))

    def test_a_value_that_looks_like_a_glob_does_not_switch_a_gate_off(self):
        self.printed("{*=1 {big=99", "--expect", "L::bytes{*} < 10", status=1)
        self.printed("{*=1 {big=99", "--expect", '"L::bytes{*}" == 1')

    def test_a_member_that_another_process_may_have_shared_is_in_doubt(self):
        command = ["sh", "-c", '"$0" {a=1 {b=1 {c=1 {d=1 {e=1000; "$0" {a=1 {e=5', self.command("")[0]]
        events = self.stat("--", *command)
        self.assertEqual([name for name, event in events.items() if event.get("estimate")], ["L::bytes{e}"])
        said = self.sdetool("stat", "-e", "L::none", "--expect", "L::bytes{e} < 10", *command, status=1)
        self.assertIn("estimate", said.stderr)

    def test_the_table_shows_an_escaped_value_plainly(self):
        self.assertRegex(self.printed(ORDERS), r'127  L::bytes +by peer\n.*\n +4    L::bytes\{a%2C.*peer "a,b="c"')

    @unittest.skipUnless(shutil.which("promtool"), "scripts/test provides Prometheus")
    def test_prometheus_gets_the_members_by_label_and_not_their_sum(self):
        def series(key):
            text = self.printed([*ORDERS[:6], "{x=1"], "--prometheus", "-e", "L::bytes", env={"KEY": key})
            self.run_program("promtool", "check", "metrics", input=text)
            return [line for line in text.splitlines() if line.startswith("sde_")]

        self.assertEqual(series("Peer"), [f'sde_l_bytes_total{{event="L::bytes",{labels},rank="0"}} {value}'
                                          for labels, value in [
            ('peer="p10"', 1), ('peer="p9"', 2), (r'peer="a,b=\"c\"\n"', 4), ('peer="..."', 8),
            ('peer="...",shared="true"', 17)]])
        self.assertIn('key_rank="p10",rank="0"', series("rank")[0])
        self.assertIn('key_2nd_hop="p10"', series("2nd hop")[0])


if __name__ == "__main__":
    unittest.main()
