"""Expressions, globs, --strict, baselines, JUnit and diff."""
import html
import json
import os
import re
import shutil
import unittest
import xml.etree.ElementTree as ElementTree

from common import SOURCE, built
from script_case import ScriptTest, script
from sdetool_case import AWKWARD, FIXTURES

MARKUP = ["<b>&amp;]]>", "`[x](y)`*_ @me :x:", "\uffff"]


class Expressions(ScriptTest):
    def test_arithmetic(self):
        self.record(["count|misses|1", "count|lookups|10", "count|big|9007199254740993", "real|t|0.25", "count|f(x)|6"])
        for gate in ("L::misses / L::lookups == 0.1", "L::misses + L::lookups * 2 == 21", "(L::misses + L::lookups) * 2 == 22",
                     "L::lookups - L::misses - 2 == 7", "100 / L::lookups / 5 == 2", "( L::t:MILLI + -50 ) == 200",
                     "L::big - 9007199254740992 == 1", "(L::f(x)) * sde:::L::misses == 6", "L::misses\t+\t1==2"):
            self.assertEqual(self.judge("--expect", gate), "")
        self.assertIn("L::misses / L::lookups < 0.05: it is 0.1\n", self.judge("--expect", "L::misses / L::lookups < 0.05", status=1))

    def test_over_ranks(self):
        self.record(["count|work|10", "count|n|5"], ["count|work|30", "count|n|3"], ["count|work|20", "count|n|1", "count|only|1"])
        for gate in ("max(L::work) / mean(L::work) == 1.5", "min(L::work) == 10", "max(L::work / L::n) == 20",
                     "min(L::work / mean(L::work)) == 0.5", "mean(L::only) == 1"):
            self.judge("--expect", gate)
        self.assertIn("only 1 of the job's 3 ranks", self.judge("--strict", "--expect", "mean(L::only) == 1", status=1))
        self.assertIn("L::only has no value on rank 0", self.judge("--expect", "max(L::n + L::only) > 0", status=1))

    def test_a_rank_with_an_empty_collection_is_left_out(self):
        self.record(["integers|r|5"], ["integers|r|9", "empty|r"])
        self.judge("--strict", "--expect", "max(L::r:MAX) == 5", "--expect", "min(L::r:CNT) == 0")

    def test_what_fails_says_why(self):
        self.record(["count|misses|1", "count|zero|0", "real|nan|nan"])
        for gate, cause in (("L::misses / L::zero != 7", "division by zero"), ("max(1 / L::zero) != 7", "division by zero on rank 0"),
                            ("L::mises * 0 == 0", "did you mean L::misses?"), ("L::misses/L::zero < 1", "a space on each side"),
                            ("(L::misses + 1 < 9", "closing bracket"), ("L::misses + < 9", "expected a name"),
                            ("max(L::nan) != 0", "it is"), ("1 + 1 == 2", "never appeared")):
            self.assertIn(cause, self.judge("--expect", gate, status=1))

    def test_a_whole_name_comes_first_and_quotes_give_any_other(self):
        self.record(["count|a|6", "count|b|2", "count|a / L::b|7", 'count|say "x" \\|4', "count|*|1"])
        for gate in "L::a / L::b == 7", '"L::a" / L::b == 3', r'"L::say \"x\" \\" * "L::a / L::b" == 28', "L::* == 1", '"L::b" == 2':
            self.judge("--expect", gate)
        self.judge("--expect", '"L::[ab]" > 0', status=1)

    def test_stat_samples_what_they_need(self):
        events = self.totals("count|a|6", "variable|b|2", "count|e1|0", "count|shown|1",
                             options=("-e", "L::shown", "--expect", "L::a / L::b == 3", "--expect", "L::e? == 0"))
        self.assertEqual(list(events), ["L::shown"])

    def test_the_limit_on_nesting(self):
        self.record(["count|a|1"], ["count|a|1"])
        self.judge("--expect", "max(" * 64 + "L::a" + ")" * 64 + " == 1", "--expect", " + ".join(["L::a"] * 1000) + " == 2000")
        self.write("gates", "L::a > 0\n" + "(" * 65 + "L::a" + ")" * 65 + " == 2\n")
        self.assertRegex(self.judge("--expect-file", "gates", status=2), "line 2.*64 deep")

    def test_globs(self):
        self.record(["count|error_a|0", "count|error_b|0", "count|ok|3", "histogram|h|5", "histogram|g|50"])
        self.judge("--expect", "L::error* == 0", "--expect", "L::* <= 3", "--expect", "L::*:P99 <= 50")
        self.assertIn("L::* < 3: L::ok is 3\n", self.judge("--expect", "L::* < 3", status=1))
        self.assertIn("no event matches", self.judge("--expect", "L::eror* == 0", status=1))


class Strict(ScriptTest):
    def test_a_value_that_is_not_final(self):
        self.record(["variable|a|5", "count|n|1", "nap|300", "die"], status=137)
        self.write("old.json", self.sdetool("report", "--json", "run").stdout)
        for check in ("--expect", "L::a <= 5"), ("--expect", "L::a + L::n <= 6"), ("--expect", "L::[a] <= 5"), ("--baseline", "old.json"):
            self.assertRegex(self.judge(*check), "warning.*not final")
            self.assertRegex(self.judge("--strict", *check, status=1), "failed.*not final")
        self.judge("--strict", "--expect", "L::n == 1")

    def test_files_that_are_not_one_whole_run(self):
        self.record(["count|n|1"])
        path = next((self.dir / "run").iterdir())
        content = path.read_bytes()
        for name, other in ((path.stem + ".1.sde", b""), (path.stem + ".1.sde", content[:12]), ("copy.sde", content),
                            ("rank1-0123abcd-1.sde", content[:16] + b"\1" + content[17:])):
            self.write("run/" + name, other)
            self.assertIn("no total is final", self.judge("--strict", "--expect", "L::n < 5", status=1))
            (self.dir / "run" / name).unlink()

    def test_processes_that_outlive_the_command(self):
        command = ("sh", "-c", '"$0" "count|n|1"; sleep 2 >/dev/null 2>&1 &', script())
        self.assertIn("still running", self.sdetool("stat", "--strict", "--expect", "L::n == 1", *command, status=1).stderr)

    def test_a_process_that_has_not_loaded_libsde_yet(self):
        """Without the preload, a process looks as it does in the middle of a slow exec."""
        command = ("sh", "-c", '"$0" "count|n|1"; LD_PRELOAD= sleep 2 >/dev/null 2>&1 &', script())
        self.assertIn("still running", self.sdetool("stat", "--strict", "--expect", "L::n == 1", *command, status=1).stderr)
        self.sdetool("stat", "--strict", "--expect", "L::n == 1", script(), "count|n|1")  # it is not this command's

    def test_an_empty_file(self):
        self.record(["count|n|1"])
        for option, text in ("--expect-file", "# nothing\n"), ("--baseline", '{"format": 1, "events": []}'):
            self.assertIn("holds no", self.judge(option, self.write("empty", text)))
            self.judge(option, "empty", "--strict", status=2)


class Baselines(ScriptTest):
    OLD = ["count|n|100", "count|zero|0", "count|time|100", "unit|time|ms", "level|low|-100"]

    def save(self, *orders, options=()):
        self.sdetool("stat", "--json", "-o", "old.json", *options, script(), *orders)
        return (self.dir / "old.json").read_text()

    def compare(self, orders, *options, status=0):
        return self.sdetool("stat", "-o", os.devnull, "--baseline", "old.json", *options, script(), *orders, status=status).stderr

    def test_rises_falls_and_news(self):
        self.save(*self.OLD)
        self.assertEqual(self.compare(self.OLD), "")
        self.assertIn("L::n: it rose from 100 to 101 (+1%)", self.compare([*self.OLD, "count|n|1"], status=1))
        self.assertIn("L::n: it is gone", self.compare(self.OLD[1:], status=1))
        said = self.compare([*self.OLD, "count|n|-1", "count|extra|7"])
        self.assertRegex(said, r"L::extra is new, at 7\n.*L::n fell from 100 to 99")
        self.compare([*self.OLD, "count|n|1"], "-e", "L::zero", status=1)
        self.compare(self.OLD, "-e", "L::zero")

    def test_times_must_be_there_and_units_the_same(self):
        self.save("count|t|1000", "unit|t|us")
        self.assertIn("is gone", self.compare(["count|other|1"], status=1))
        self.assertIn("another unit", self.compare(["count|t|100", "unit|t|ms"], "--tolerance", "L::t=5%", status=1))

    def test_only_a_run_that_passes_replaces_its_baseline(self):
        self.save("count|n|5")
        for count, status, kept in (6, 1, 5), (4, 0, 4):
            self.compare([f"count|n|{count}"], "--json", "-o", "old.json", status=status)
            self.assert_values(self.by_name((self.dir / "old.json").read_text()), {"n": kept})
        self.assertEqual(os.listdir(self.dir), ["old.json"])

    def test_a_command_that_fails_is_in_the_junit_file(self):
        for command, status in ("false", 1), ("./missing", 127):
            self.sdetool("stat", "--junit", "out.xml", command, status=status)
            self.assertEqual(ElementTree.parse(self.dir / "out.xml").find("*/*/failure").text, f"it is {status}")

    def test_tolerances(self):
        self.save(*self.OLD)
        for order, options, status in (
                ("count|n|7", ["7%"], 0), ("count|n|8", ["7%"], 1), ("count|zero|1", ["900%"], 1), ("level|low|-95", ["5%"], 0),
                ("level|low|-94", ["5%"], 1), ("count|n|8", ["L::n=10%", "1%"], 0), ("count|n|8", ["L::*=10%", "L::n=1%"], 1),
                ("count|time|900", ["5%"], 0), ("count|time|11", ["sde:::L::t*=10 %"], 1), ("count|time|10", ["L::t*=10%"], 0)):
            self.compare([*self.OLD, order], *(f"--tolerance={option}" for option in options), status=status)
        self.assertIn("names no event", self.compare(self.OLD, "--tolerance", "L::typo=5%"))
        for text in "5", "-5%", "=5%", "L::n=", "nan%", "5%%":
            self.compare(self.OLD, f"--tolerance={text}", status=2)
        self.sdetool("stat", "--tolerance", "5%", "true", status=2)

    def test_a_histogram_of_times_is_judged_by_its_count(self):
        self.save("histogram|h|5", "unit|h|ns")
        self.compare(["histogram|h|500", "unit|h|ns"])
        self.assertIn("L::h:P99", self.compare(["histogram|h|500", "unit|h|ns"], "--tolerance", "L::h=50%", status=1))
        self.compare(["histogram|h|5", "histogram|h|5", "unit|h|ns"], status=1)

    def test_what_cannot_be_read_does_not_pass(self):
        self.save("callback|c|5")
        self.compare(["callback|c|5"])
        self.assertIn("unavailable", self.compare(["callback|c|5"], "--no-callbacks", status=1))

    def test_files_as_people_save_them(self):
        orders = [*self.OLD, *(f"count|{name}|1" for name in (*AWKWARD, "no\u00a0break"))]
        text = self.save(*orders)
        self.record(orders)
        for content in ("\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), re.sub(r"\n +", "\n\u00a0", text) + "\n\n",
                        json.dumps(json.loads(text), sort_keys=True), self.save(*orders, "nap|30", options=("-I", "10ms")),
                        self.sdetool("report", "--json", "run").stdout):
            self.write("old.json", content)
            self.assertEqual(self.compare(orders), "")
            self.compare([*orders, "count|n|1"], status=1)

    def test_the_first_releases_json(self):
        shutil.copytree(FIXTURES / "recording-v1-ranks", self.dir / "run")
        said = self.judge("--baseline", FIXTURES / "recording-v1-ranks.json", status=1)
        self.assertEqual(re.findall(r"failed: L::(\S+): .*estimate", said), ["h:MEAN", "h:P50", "h:P90", "h:P99", "h:P999"])
        self.assertEqual(said.count("\n"), 5)

    def test_a_malformed_file_names_the_line(self):
        start = '{"format": 1,\r\n"events": [\n{"name": "L::{a", "value": 1},\n'
        for content, message in (
                (start + '{"name": "L::b" "value": 1}]}', "line 4: "), (start, "line 3: "), ("", "line 1: the file ends"),
                (start + '\n{"name": "L::b", "value": "1"}]}', "line 5: .*not a number"), (start + '{"value": 1}]}', "line 4: .*name"),
                (start + '{"name": "L::{a", "value": 2}]}', "line 4: .*twice"), (start + '{"name": "L::b"}]}', "line 4: .*stat or report"),
                ('\nwarning\n{}', "line 2: .*-o"), ('{"format": 2, "events": []}', "too new"), ("[]", "line 1: expected"),
                ('{"format": 1, "events": []}\n' * 2, "line 2: .*second run"), ("[" * 100000, "line 1"), ("{}".encode("utf-16"), "UTF-16")):
            self.write("old.json", content)
            self.assertRegex(self.compare([], status=2), message)

    def test_junit(self):
        orders = [*self.OLD, *(f"count|{name}|1" for name in (*AWKWARD, *MARKUP))]
        self.save(*orders)
        self.compare([*orders, "count|n|1"], "--junit", "%r.xml", "--expect", "L::n < 5", "--expect", f"L::{MARKUP[0]} == 1", status=1)
        suite = ElementTree.parse(self.dir / "0.xml").find("testsuite")
        cases = {case.get("name"): case[0].tag for case in suite}
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "skipped")], [str(len(orders) + 1), "2", "1"])
        self.assertEqual([cases[name] for name in ("L::n < 5", "L::n", "L::time", f"L::{MARKUP[0]} == 1", "L::two\\x0alines")],
                         ["failure", "failure", "skipped", "system-out", "system-out"])
        self.assertEqual(suite.find("*/failure").get("message"), "it is 101")
        self.compare(orders, "--junit", "/dev/full", status=1)
        self.compare(orders, "--junit", "no/folder.xml", status=2)

    def test_the_manuals_recipe(self):
        page = (SOURCE / "docs" / "regressions.md").read_text()
        (self.dir / "bin").mkdir()
        for name, target in ("sdetool", built("sdetool")), ("sde-wordfreq", f"{built('build')}/drivers/sde-wordfreq"):
            (self.dir / "bin" / name).symlink_to(target)
        for session in re.findall(r"```console\n(.*?)```", page, re.S):
            commands = re.findall(r"^\$ (.*)\n", session, re.M)
            printed = self.run_program("bash", "-c", "exec 2>&1\n" + "\n".join(commands), env={"PATH": f"{self.dir}/bin:{os.environ['PATH']}"})
            self.assertEqual(printed.stdout, re.sub(r"^\$ .*\n", "", session, flags=re.M))
        self.assertEqual(ElementTree.parse(self.dir / "counts.xml").getroot().get("failures"), "1")


class Inputs(ScriptTest):
    def test_no_output_overwrites_one(self):
        self.record(["count|n|5"], options=("--profile", "L::n=1"))
        self.write("old.json", self.sdetool("report", "--json", "run").stdout)
        self.write("gates", "L::n < 9\n")
        self.write("app", "#!/bin/sh\n").chmod(0o755)
        (self.dir / "link").symlink_to("old.json")
        self.run_program(script(), "count|n|5", env={"SDE_PUBLISH": str(self.dir)})
        [part], [arena], before = self.dir.glob("run/*.sde"), self.dir.glob("*.arena"), self.files()
        for arguments in (*(("report", option, path, "--baseline", "old.json", "--expect-file", "gates", "run")
                            for option in ("--html", "--svg", "--folded", "--junit")
                            for path in ("link", "gates", part)),
                          ("report", "--html", "run/new.sde", "run"),
                          ("export", "-f", "csv", "-o", part, "run"),
                          ("stat", "--baseline", "old.json", "-o", "old.json", "true"),
                          ("stat", "--baseline", "old.json", "--prometheus", "-o", "old.json", "true"),
                          ("stat", "--published", ".", "-o", arena),
                          ("stat", "--core", "gates", "-o", "gates"),
                          ("profile", "-e", "L::n", "--svg", "app", "./app")):
            with self.subTest(arguments):
                self.assertIn("is an input of this command", self.sdetool(*arguments, status=2).stderr)
                self.assertEqual(self.files(), before)

    def test_a_run_that_fails_leaves_a_baseline_behind_a_link(self):
        self.totals("count|n|5")
        (self.dir / "link").symlink_to("out file.json")
        for count, status, kept in (6, 1, 5), (4, 0, 4):
            self.sdetool("stat", "--json", "--baseline", "link", "-o", "link", script(), f"count|n|{count}", status=status)
            self.assert_values(self.by_name((self.dir / "out file.json").read_text()), {"n": kept})


class Diff(ScriptTest):
    def test_files_and_recordings_largest_first(self):
        self.record(["count|same|5", "count|up|1000", "count|down|10", "count|gone|1", "count|zero|0", "real|r|0.5"], folder="old")
        self.record(["count|same|5", "count|up|1100", "count|down|5", "count|new|2", "count|zero|3", "real|r|0.625"])
        self.write("new.json", self.sdetool("report", "--json", "run").stdout)
        text = self.sdetool("diff", "--json", "old", "run").stdout
        self.assertEqual(text, self.sdetool("diff", "--json", "old", "new.json").stdout)
        self.assertEqual([[event[key] for key in ("name", "old", "new", "change", "percent", "status")] for event in json.loads(text)["events"]],
                         [["L::zero", 0, 3, 3, None, "rose"], ["L::down", 10, 5, -5, -50, "fell"], ["L::r", 0.5, 0.625, 0.125, 25, "rose"],
                          ["L::up", 1000, 1100, 100, 10, "rose"], ["L::gone", 1, None, None, None, "gone"],
                          ["L::new", None, 2, None, None, "new"], ["L::same", 5, 5, 0, 0, "same"]])
        self.assertRegex(self.sdetool("diff", "old", "run").stdout, r"L::up +1000 +1100 +\+100 +\+10.0%\nL::gone +1 +- +- +- +gone\n")
        for arguments in ["old"], ["old", "run", "run"], ["old", "missing"], ["--json", "--markdown", "old", "run"]:
            self.sdetool("diff", *arguments, status=2)

    def test_names_stay_text_in_markdown(self):
        names = [*MARKUP[:2], "a|b\\", "two\nlines"]
        self.write("a.json", json.dumps({"format": 1, "events": [{"name": name, "value": 1, "stale": True} for name in names]}))
        rows = [line.split("|") for line in self.sdetool("diff", "--markdown", "a.json", "a.json").stdout.splitlines()]
        self.assertEqual({len(row) for row in rows}, {8})
        cells = [re.fullmatch(r" <code>([^<>`*_\[\]\\@]*)</code> ", row[1])[1] for row in rows[2:]]
        self.assertCountEqual(map(html.unescape, cells), [*names[:3], "two\\x0alines"])
        self.assertIn("stale", rows[2][6])


if __name__ == "__main__":
    unittest.main()
