import json
import unittest

from common import CFLAGS, STOCK_LIBSDE, ProgramTest, built

TEXT = " ".join(f"word{i % 700}," for i in range(5000))


class Drivers(ProgramTest):
    def overflow(self, *arguments, **options):
        return self.run_program(built("overflow-driver"), *arguments, **options)

    def test_calls_made_equal_calls_due(self):
        for threads in (1, 4):
            out = self.overflow("--threads", threads, self.write("text", TEXT), "words=7",
                                "WordFreq::collisions=25", "sde:::WordFreq::resizes=1").stdout
            rows = [line.split() for line in out.splitlines()[1:]]
            self.assertEqual(rows[0], ["sde:::WordFreq::words", "5000", "7", "714", "714"])
            self.assertEqual([row[3] for row in rows], [row[4] for row in rows])
            self.assertGreater(int(rows[2][4]), 0)

    @unittest.skipIf(CFLAGS, "a sanitizer's library must be loaded first")
    def test_under_stock(self):
        said = self.run_program(built("accum-driver"), "-p5", self.write("text", TEXT),
                                env={"LD_PRELOAD": STOCK_LIBSDE})
        self.assertEqual(int(said.stdout.splitlines()[-1].split()[-3]), 5000)
        listed = self.overflow("text", "wrods=1", status=2, env={"LD_PRELOAD": STOCK_LIBSDE}).stderr
        self.assertIn("  words\n", listed)
        self.assertNotIn("scan", listed)  # stock has no regions

    def test_the_library_needs_no_libsde_and_shows_its_events_to_sdetool(self):
        program = f"{built('build')}/drivers/sde-wordfreq"
        text = self.write("text", TEXT + " a abcd abcdefghi")
        self.assertNotIn("libsde.so", self.run_program("ldd", program).stdout)
        self.assertEqual(self.run_program(program, text, 3).stdout, "5003 words, 703 distinct\n")
        self.run_program(built("sdetool"), "stat", "--json", "-o", "out.json", program, text, 3)
        values = {event["name"].removeprefix("WordFreq::"): event.get("value")
                  for parent in json.loads((self.dir / "out.json").read_text())["events"]
                  for event in (parent, *parent.get("modifiers", ()))}
        self.assertEqual([values[name + ":CNT"] for name in ("add_text", "scan", "merge", "grow")],
                         [1, 3, 2, values["resizes"]])
        self.assertEqual([values["words_by_length" + member] for member in ("", "{1-4}", "{5-8}", "{9+}")],
                         [5003, 2, 5000, 1])

    def test_verbose_prints_each_call(self):
        out = self.overflow("--verbose", self.write("text", TEXT), "resizes=99", "words=1000").stdout
        self.assertEqual(out.count("vector 0x2, index 1, sde:::WordFreq::words"), 5)

    def test_phases_add_up(self):
        out = self.run_program(built("accum-driver"), "-t3", "-p5", self.write("text", TEXT)).stdout
        words = [int(line.split()[-3]) for line in out.splitlines()[1:]]
        self.assertEqual([sum(words[:5]), *words[5:]], [5000] * 3)

    def test_files_as_people_save_them(self):
        for content, words in ((b"", 0), (b"\xef\xbb\xbf a\r\nb", 2), ("na\u00efve".encode(), 1),
                               ("a\u00a0b \u2014 \u201cc\u201d".encode(), 3)):
            out = self.overflow("-t4", self.write("text", content), "words=1").stdout
            self.assertEqual(int(out.splitlines()[1].split()[1]), words)

    def test_bad_input_says_what_to_do(self):
        text = self.write("text", TEXT)
        wide = self.write("wide", TEXT.encode("utf-16"))
        for arguments, message in (((self.dir / "missing", "words=1"), "Give the path"),
                                   ((self.dir, "words=1"), "Is a directory"),
                                   ((wide, "words=1"), "UTF-16"),
                                   ((text, "wrods=1"), "Choose from:\n  words"),
                                   ((text, "words=0"), "from 1 to"),
                                   ((text, "words"), "needs a threshold")):
            self.assertIn(message, self.overflow(*arguments, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
