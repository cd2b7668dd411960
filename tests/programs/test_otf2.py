"""`export --format otf2`, judged by OTF2's own tools."""
import re
import resource
import struct
import unittest

from records import INSTANT, event, record, sample, write_rank
from script_case import ScriptTest
from sdetool_case import AWKWARD

HARDWARE = 64
BEGIN, END = 0, 1


def limit(which, amount):
    return {"preexec_fn": lambda: resource.setrlimit(which, (amount, amount))}


class Otf2Test(ScriptTest):
    def write_rank(self, *records, **where):
        write_rank(self.dir / "run", records, 10**6, **where)

    def write_count(self, value, *records):
        self.write_rank(event(0, "n"), sample(1, 0, value), *records)

    def export(self, name="trace.otf2", **options):
        return self.sdetool("export", "--format", "otf2", "-o", name, "run", **options).stderr

    def printed(self, *options, anchor="trace.otf2"):
        result = self.run_program("otf2-print", "-Werror", *options, anchor)
        self.assertEqual(result.stderr, "")
        return re.sub(r" <\d+>", "", re.sub(" +", " ", result.stdout))

    def samples(self, **options):
        """Each is its location, time, name, type and value."""
        found = re.findall(r'(?m)^METRIC (\d+) (\d+) .*?\("(.*)"; (\w+); (.*)\)$', self.printed(**options))
        return [(int(location), int(time), *rest) for location, time, *rest in found]

    def last_values(self, **options):
        return {(location, name): value for location, _, name, _, value in self.samples(**options)}


class Contents(Otf2Test):
    def test_four_recorded_ranks(self):
        self.record(*([f"count|n|{2**62 + rank}", f"level|depth|{-rank}"] for rank in range(4)))
        self.assertEqual(self.export(), "")
        self.assertEqual(self.last_values(), {**{(rank, "L::n"): str(2**62 + rank) for rank in range(4)},
                                              **{(rank, "L::depth"): str(-rank) for rank in range(4)}})

    def test_numbers_are_exact(self):
        integers = [-2**63, 2**63 - 1, 2**53 + 1]
        reals = [0.1, 5e-324, 1.7976931348623157e308, float("-inf"), float("nan")]
        self.write_rank(event(0, "i"), event(1, "r"),
                        *(sample(time, time >= 3, value) for time, value in enumerate(integers + reals)))
        self.export()
        found = self.samples()
        self.assertEqual(found[:3], [(0, time, "i", "INT64", str(value)) for time, value in enumerate(integers)])
        self.assertEqual([each[2:4] for each in found[3:]], [("r", "DOUBLE")] * len(reals))
        # otf2-print rounds doubles, so their bits are looked for. OTF2 stores a length, and then the bytes in use.
        for value in reals:
            bits = struct.pack("<d", value).rstrip(b"\0")
            self.assertIn(bytes([len(bits)]) + bits, self.files()["trace/0.evt"])

    def test_an_event_whose_type_changes(self):
        self.write_count(3, sample(2, 0, 0.5), sample(3, 0, 2**53 + 1))
        self.export()
        self.assertEqual([each[3:] for each in self.samples()],
                         [("DOUBLE", "3"), ("DOUBLE", "0.5"), ("DOUBLE", "9.0072e+15")])
        self.assertEqual(re.findall(r'"exact"; INT64; (\d+)', self.printed()), [str(2**53 + 1)])

    def test_definitions_of_metrics(self):
        self.write_rank(event(0, "sent", "B", "What left"), event(1, "phase", "", "Where it is", mode=INSTANT),
                        event(2, "PAPI_TOT_INS", kind=HARDWARE), record(3, 1, 0, "idle"), record(3, 1, 2, "busy"))
        self.export()
        self.assertEqual(re.findall(r'METRIC_MEMBER \d+ Name: "(.*)", Descr.: "(.*)", Type: (\w+), Mode: (\w+),'
                                    r'.*Unit: "(.*)"', self.printed("-G")),
                         [("sent", "What left", "USER", "ACCUMULATED_START", "B"),
                          ("phase", "Where it is (0 = idle, 1 = busy)", "USER", "ABSOLUTE_NEXT", ""),
                          ("PAPI_TOT_INS", "", "PAPI", "ACCUMULATED_START", "")])

    def test_slices_and_marks(self):
        self.write_rank(event(0, "outer"), event(1, "inner"), record(7, 5, 1, 3),
                        record(25, 100, 77, 10, BEGIN, 0, 10, 4 + BEGIN, 1, 10, 4 + END),
                        record(25, 100, 78, 15, BEGIN, 1, 10, END))
        self.export()
        self.assertEqual(re.findall(r'(ENTER|LEAVE) (\d+) (\d+) Region: "(\w+)"(?:\n.*"(unfinished)")?', self.printed()),
                         [("ENTER", "1", "10", "outer", ""), ("ENTER", "2", "15", "inner", ""),
                          ("ENTER", "1", "20", "inner", ""), ("LEAVE", "2", "25", "inner", ""),
                          ("LEAVE", "1", "30", "inner", ""), ("LEAVE", "1", "1000000", "outer", "unfinished")])
        self.assertRegex(self.printed("-G"), r'LOCATION 1 Name: "thread 77".*Events: 4, Group: "rank 0"')
        markers = self.run_program("otf2-marker", "trace.otf2").stdout
        self.assertRegex(markers, r'"unfinished".*\n.*Time: 1000000,.*LOCATION:1.*"outer"')
        self.assertRegex(markers, r'"inner".*\n.*Time: 5,.*LOCATION:0.*"crossings: 3"')

    def test_hosts_and_ranks_with_no_data(self):
        for rank, host in (0, "a"), (1, "b"), (3, "a"):
            self.write_rank(*[event(0, "n"), sample(1, 0, 7)] * (rank == 3), rank=rank, size=5, host=host)
        self.assertIn("rank 2 of 5 is missing", self.export())
        definitions = self.printed("-G")
        self.assertEqual(re.findall(r'LOCATION_GROUP \d+ Name: "(.*)", Type: PROCESS, Parent: "node::(\w+)"', definitions),
                         [("rank 0", "a"), ("rank 1", "b"), ("rank 2 (missing)", "unknown"), ("rank 3", "a"),
                          ("rank 4 (missing)", "unknown")])
        self.assertEqual(definitions.count('Class: "node"'), 3)
        self.assertEqual(self.last_values(), {(3, "n"): "7"})

    def test_awkward_names(self):
        names = [*AWKWARD, "é" * 70000, *(letter + "\1" * 150000 for letter in "abcde")]
        self.write_rank(*(event(index, name) + sample(index, index, 1) + record(7, index, index, 1)
                          for index, name in enumerate(names)))
        self.export()
        shown = ['a "quoted", name', r"two\x0alines", r"escape\x1b[31m", "=1+1", "back\\slash # ; %s", r"\xff",
                 "é" * 32767, *((letter + r"\x01" * 20000)[:65535] for letter in "abcde")]
        self.assertEqual([each[2] for each in self.samples()], shown)
        self.assertEqual(self.run_program("otf2-marker", "trace.otf2").stdout.count("crossings: 1"), len(names))

    def test_more_ranks_than_descriptors_and_more_samples_than_a_chunk(self):
        counts = [20000, 128, 300, *[1] * 37]
        for rank, count in enumerate(counts):
            self.write_rank(event(0, "n"), *(sample(time, 0, time + rank) for time in range(count)), rank=rank)
        self.export(**limit(resource.RLIMIT_NOFILE, 16))
        self.assertGreater((self.dir / "trace/0.evt").stat().st_size, 256 * 1024)
        self.assertEqual(sorted(self.samples()), [(rank, time, "n", "INT64", str(time + rank))
                                                  for rank, count in enumerate(counts) for time in range(count)])


class Files(Otf2Test):
    def setUp(self):
        super().setUp()
        self.write_count(1)

    def assert_refused(self, name, message, status=2, **options):
        before = self.files()
        self.assertRegex(self.export(name, status=status, **options), rf"\Asdetool: .*{message}.*\n\Z")
        self.assertEqual(self.files(), before)

    def test_names(self):
        (self.dir / "dir").mkdir()
        self.assertEqual(self.export("dir/a.otf2"), "")
        self.assertEqual(self.export("dir/b.1"), "sdetool: the file to open is 'dir/b.1.otf2'\n")
        self.assertEqual(sorted(path.name for path in (self.dir / "dir").iterdir()),
                         ["a", "a.def", "a.otf2", "b.1", "b.1.def", "b.1.otf2"])
        self.assertEqual(self.last_values(anchor="dir/b.1.otf2"), {(0, "n"): "1"})
        for name in "dir/", ".", "dir/..", ".otf2":
            self.assert_refused(name, "give the archive a name")
        self.assert_refused("absent/trace", "No such file")
        self.assertIn("give a file", self.export("-", status=2))

    def test_an_earlier_export_is_replaced_whole(self):
        self.write_rank(event(0, "n"), record(7, 5, 0, 1), rank=1)
        self.export()
        self.assertLessEqual({"trace.marker", "trace/1.evt"}, set(self.files()))
        (self.dir / "run/rank1-00000000-1.sde").unlink()
        self.write_count(2)
        self.export("trace")
        self.assertEqual(self.last_values(), {(0, "n"): "2"})
        self.assertEqual({name for name in self.files() if not name.startswith("run")},
                         {"trace", "trace.otf2", "trace.def", "trace/0.evt", "trace/0.def"})

    def test_nothing_else_is_replaced(self):
        self.assert_refused("run", "needs the name 'run'")
        for name, content in ("a.otf2", "my notes"), ("b.otf2", ""), ("c.def", "x"), ("d.marker", "x"), ("e", "x"):
            self.write(name, content)
            self.assert_refused(name[0], f"needs the name '{name}'")
        self.export()
        notes = self.write("trace/notes", "mine")
        self.assert_refused("trace", "'trace/notes' is no part")
        notes.unlink()
        (self.dir / "trace").rename(self.dir / "moved")
        (self.dir / "trace").symlink_to("moved")
        self.assert_refused("trace", "needs the name 'trace'")

    def test_another_tools_archive_is_kept(self):
        self.export()
        self.write("trace.otf2", self.files()["trace.otf2"].replace(b"sdetool", b"Score-P"))
        self.assertIn("Score-P", self.printed("-I"))
        self.assert_refused("trace", "needs the name 'trace.otf2'")

    def test_a_failed_export_changes_nothing(self):
        self.export()
        # The limit is met by the spool, by a location's file, by the definitions and by the markers.
        for records in ([sample(2, 0, 2)] * 1000, [sample(time, 0, 2**60) for time in range(120)],
                        [event(1, "x" * 3000)], [record(7, 5, 0, 1)] * 200):
            self.write_count(2, *records)
            for name in "trace", "other":
                self.assert_refused(name, f"cannot write '{name}.otf2': .*too large", status=1,
                                    **limit(resource.RLIMIT_FSIZE, 2000))


if __name__ == "__main__":
    unittest.main()
