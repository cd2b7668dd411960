import csv
import json
import os
import re
import resource
import shutil
import signal
import time
import unittest

from common import built
from sdetool_case import AWKWARD, FIXTURES, MPIRUN, SdetoolTest


def as_rank(rank, size):
    return {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(size)}


class RecordingTest(SdetoolTest):
    def record(self, *arguments, **options):
        return self.sdetool("record", "-o", "the run", *arguments, **options)

    def record_four_ranks(self, *arguments, **options):
        return self.run_program(*MPIRUN, built("sdetool"), "record", "-o", "the run", "-I", "5ms",
                                *arguments, "--", self.subject, "steps", 10, 100, "sampled", **options)

    def report(self, **options):
        return self.by_name(self.sdetool("report", "--json", "the run", **options).stdout)

    def files(self):
        return sorted((self.dir / "the run").iterdir())

    def export(self, format_name, output="trace", **options):
        self.sdetool("export", "--format", format_name, "-o", output, "the run", **options)
        return (self.dir / output).read_text()


class Record(RecordingTest):
    def test_four_ranks_under_mpirun(self):
        self.record_four_ranks()
        self.assertEqual(len(self.files()), 4)
        count = self.report()["S::count"]
        self.assertEqual([count[key] for key in ("value", "min", "mean", "max", "max_rank", "final")],
                         [10000, 1000, 2500, 4000, 3, True])
        self.assertEqual(count["ranks"], [{"rank": r, "value": 1000 * (r + 1)} for r in range(4)])
        table = self.sdetool("report", "--expect", "S::count == 10000", "the run").stdout
        self.assertRegex(table, r"S::count +10000 +1000 +2500.0 +4000 +3 +[▁-█]{24}\n")
        self.sdetool("report", "--expect", "S::seconds < 5", "the run", status=1)

    def test_another_run_is_refused_unless_forced(self):
        self.record_four_ranks()
        self.assertIn("--force", self.record(self.subject, "threads", status=2).stderr)
        self.record_four_ranks(status=2)
        self.record_four_ranks("--force")
        self.assertEqual(self.report()["S::count"]["value"], 10000)
        self.record("--force", "./missing", status=127)
        self.assertEqual(len(self.files()), 4)
        notes = self.write("the run/notes.txt", "kept")
        self.record("--force", self.subject, "threads")
        self.assertEqual((self.report()["S::count"]["value"], notes.read_text()), (400000, "kept"))

    def test_events_by_rank(self):
        text = "# two kinds\r\ndefault = S::seconds, S::typo\r\n0,2-3=sde:::S::sec*,S::count\r\n"
        for choice in (text, self.write("by rank", "\ufeff" + text)):
            said = self.record_four_ranks("--force", "--events-by-rank", choice).stderr
            self.assertEqual(said.count("no event matches 'S::typo'"), 1)
            self.assertEqual([(name, [entry["rank"] for entry in event["ranks"]])
                              for name, event in self.report().items()],
                             [("S::seconds", [0, 1, 2, 3]), ("S::count", [0, 2, 3])])

    def test_simgrids_form_and_malformed_choices(self):
        said = self.record("--events-by-rank", "default:PAPI_NO_A::", "true", status=2).stderr
        self.assertIn("line 1, column 18", said)
        for choice, column in (("3-1=a", 4), ("x=a", 1), ("0,=a", 3), ("default=a;99999999999=b", 11)):
            self.assertIn(f"column {column}:", self.record("--events-by-rank", choice, "true", status=2).stderr)
        said = self.record("--events-by-rank", "default:PAPI_NO_A:PAPI_NO_B", "true").stderr
        self.assertEqual(re.findall(r"cannot count (\w+)", said), ["PAPI_NO_A", "PAPI_NO_B"])

    def has_sampled(self, name):
        return any(name.encode() in file.read_bytes() for file in self.files()) and name in self.export("csv")

    def test_papis_own_events_are_recorded(self):
        said = self.record("-I10", "-e", "perf::TASK-CLOCK", "true").stderr
        if "cannot count" in said:
            self.skipTest(said)
        shutil.rmtree(self.dir / "the run")
        with self.waiting_subject("record", "-o", "the run", "-I10", "-e", "perf::TASK-CLOCK") as tool:
            deadline = time.monotonic() + 60  # so that a missing sample is a failure, and not a hang
            while not self.has_sampled("perf::TASK-CLOCK"):
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.01)
            tool.communicate()
        self.assertEqual(tool.returncode, 0)
        self.assertGreater(self.export("csv").count("perf::TASK-CLOCK"), 1)

    def test_only_changes_are_stored(self):
        self.record("-I", "1ms", self.subject, "idles")
        self.assertLess(self.files()[0].stat().st_size, 300)

    def test_a_killed_program_keeps_its_counts(self):
        self.record("-I", "10ms", self.subject, "dies", 9, status=137)
        count = self.report()["S::count"]
        self.assertEqual((count["value"], count["final"]), (42, True))

    def test_a_killed_tool_loses_nothing(self):
        with self.waiting_subject("record", "-o", "the run") as tool:
            tool.send_signal(signal.SIGKILL)
            tool.communicate()
        self.assertEqual(self.report()["S::count"]["value"], 43)

    def test_a_full_disk_is_an_error_and_the_program_runs_on(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
        result = self.record("sh", "-c", '"$0" named "$1" && echo done', self.subject, "x" * 900,
                             status=1, preexec_fn=limit, env={"GCOV_PREFIX": os.devnull})
        self.assertEqual(result.stdout, "done\n")
        self.assertRegex(result.stderr, "incomplete: .*File too large")

    def test_torn_missing_and_newer_files(self):
        for rank in (0, 2):
            self.record(self.subject, "steps", 1, 10, env=as_rank(rank, 3))
        last = self.files()[-1]
        content = last.read_bytes()
        last.write_bytes(content[:-2])
        result = self.sdetool("report", "--json", "the run")
        self.assertIn(f"{last.name}' is cut short", result.stderr)
        self.assertIn("rank 1 of 3 is missing", result.stderr)
        self.assertEqual(self.by_name(result.stdout)["S::count"]["value"], 40)
        for length in range(0, len(content), 7):
            last.write_bytes(content[:length] + b"\0" * 9 * (length % 2))
            self.assertIn(self.report()["S::count"]["value"], (10, 40))
        last.write_bytes(content[:8] + b"\x02" + content[9:])
        self.assertIn(f"{last.name}' has format version 2",
                      self.sdetool("report", "the run", status=2).stderr)
        self.assertIn("holds no recording", self.sdetool("report", ".", status=2).stderr)

    def test_a_stored_recording_of_version_1_opens_whole(self):
        shutil.copytree(FIXTURES / "recording-v1", self.dir / "the run")
        self.assertEqual(self.export("csv"), (FIXTURES / "recording-v1.csv").read_text())
        events = self.report()
        self.assertEqual([events["S::big"]["value"], events["S::count"]["marks"],
                          events["S::keys"]["top_counts"], events["T::phase"]["label"]],
                         [9007199254740993, 4, [3, 2, 1], 'solve "A": #1'])

    def test_more_ranks_than_open_files(self):
        self.record(self.subject, "steps", 1, 10, env=as_rank(0, 100))
        content = self.files()[0].read_bytes()
        for rank in range(1, 100):
            self.write(f"the run/rank{rank}-0-1.sde", content[:16] + bytes([rank]) + content[17:])

        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
        self.assertEqual(self.report(preexec_fn=limit)["S::count"]["value"], 1000)
        self.assertEqual(self.export("csv", preexec_fn=limit).count("S::count,sample,10\n"), 100)


class Export(RecordingTest):
    def test_pj_dump_reads_every_rank(self):
        self.record_four_ranks("--mark", "S::count=500")
        self.assertEqual(self.export("paje").count('tr "S::count" "'), 1)
        rows = [line.split(", ") for line in self.run_program("pj_dump", "trace").stdout.splitlines()]
        for rank in range(4):
            own = [row for row in rows if row[1] == f"rank {rank}"]
            counts = [float(row[6]) for row in own if row[2] == "S::count"]
            self.assertEqual((counts, counts[-1]), (sorted(counts), 1000 * (rank + 1)))
            self.assertEqual(sum(row[0] == "Event" for row in own), 2 * (rank + 1))

    def paraver_types(self):
        types = {}
        for block in (self.dir / "trace.pcf").read_text().strip("\n").split("\n\n"):
            heading, definition, *rest = block.split("\n")
            colour, code, name = definition.split(" ", 2)
            self.assertEqual((heading, colour), ("EVENT_TYPE", "0"))
            self.assertIn(int(code), range(2000000, 3000000))
            self.assertNotIn(int(code), [known for known, _ in types.values()])
            types[name] = (int(code), rest)
        return types

    def test_paraver_field_by_field(self):
        program = self.typed_subject()
        for rank in range(2):
            self.record("-I10", "--mark", "T::latency:CNT=50", program, env=as_rank(rank, 2))
        header, *lines = self.export("paraver", "trace.prv").splitlines()
        end = int(re.fullmatch(r"#Paraver \(\d\d/\d\d/\d{4} at \d\d:\d\d\):(\d+)_ns:0:1:2\(1:1,1:1\)",
                               header)[1])
        types = self.paraver_types()
        records = [[int(field) for field in line.split(":")] for line in lines]
        self.assertEqual([record[5] for record in records], sorted(record[5] for record in records))
        for kind, cpu, application, task, thread, moment, code, value in records:
            self.assertEqual((kind, cpu, application, thread), (2, 0, 1, 1))
            self.assertTrue(task in (1, 2) and 0 <= moment <= end and abs(value) < 2**63)
            self.assertIn(code, [known for known, _ in types.values()])
        self.assertEqual(types["T::phase"][1], ["VALUES", "1 assembly", '2 solve "A": #1'])
        code, (precision,) = types["T::residual"]
        for task in (1, 2):
            last = [record[7] for record in records if record[3] == task and record[6] == code][-1]
            self.assertEqual(last / 10 ** int(precision.split()[1]), 1.23456789e-7)
        self.assertEqual((self.dir / "trace.row").read_text(), "LEVEL THREAD SIZE 2\nrank 0\nrank 1\n")

        self.record("--force", "-e", "T::residual", program)
        self.export("paraver", "trace.prv")
        self.assertEqual(self.paraver_types()["T::residual"][0], code)

    def test_perfetto_and_csv_hold_the_same_timeline(self):
        self.record("-I5", "--mark", "S::count=100", self.subject, "forks")
        events = json.loads(self.export("perfetto"))["traceEvents"]
        rows = list(csv.DictReader(self.export("csv").splitlines()))
        samples = [(round(event["ts"] * 1000), event["name"], event["args"]["value"])
                   for event in events if event["ph"] == "C"]
        self.assertEqual(samples, [(int(row["time"].replace(".", "")), row["event"], float(row["value"]))
                                   for row in rows if row["record"] == "sample"])
        self.assertEqual([value for _, name, value in samples if name == "S::count"][-1], 1035)
        self.assertEqual(sum(event["ph"] == "i" for event in events), 10)

    def test_no_name_breaks_a_format(self):
        self.record(self.subject, "named", *AWKWARD, "é" * 2000)
        self.export("paje")
        self.assertEqual(self.run_program("pj_dump", "trace").stdout.count("Variable, rank 0"), 8)
        self.export("paraver", "trace.prv")
        self.assertEqual(len(self.paraver_types()), 8)
        self.assertEqual(len(json.loads(self.export("perfetto"))["traceEvents"]) - 1,
                         len(list(csv.DictReader(self.export("csv").splitlines(True)))))

    def test_bad_usage_and_a_full_disk(self):
        self.record(self.subject, "threads")
        self.assertIn("paje", self.sdetool("export", "-f", "otf", "-o", "x", "the run", status=2).stderr)
        self.assertIn("No space", self.sdetool("export", "-fcsv", "-o/dev/full", "the run", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
