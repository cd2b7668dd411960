import re
import unittest

from common import SOURCE, STOCK_LIBSDE, built
from sdetool_case import FIXTURES, SdetoolTest


class List(SdetoolTest):
    def listed(self, *arguments, **options):
        return self.by_name(self.sdetool("list", "--json", *arguments, **options).stdout)

    def hooked(self, name, trouble, *libraries):
        return self.compile(f"lib{name}.so", "-shared", "-fPIC", f'-DNAME="{name}"',
                            f"-DTROUBLE={trouble}", FIXTURES / "hooked.c", "-Wl,--no-as-needed",
                            *libraries)

    def test_a_library_with_filters(self):
        self.assertEqual(list(self.listed("-i", "*::word*", "-x", "sde:::*::words*", built("wordfreq"))),
                         ["WordFreq::word_length" + suffix
                          for suffix in ("", ":CNT", ":MIN", ":Q1", ":MED", ":Q3", ":MAX")])

    def test_a_program_is_listed_without_running_main(self):
        result = self.sdetool("list", self.subject, env={"COLUMNS": "40"})
        self.assertEqual(result.stdout, "S::count  [counter, integer, delta]\n"
                                        "    Things that happened, counted one at\n    a time.\n"
                                        "S::from_hook  [variable, real, instant]\n\n"
                                        "Total: 2 events\n")
        self.assertNotIn("main ran", result.stderr)

    def test_a_run(self):
        events = self.listed("--", self.subject, "kinds", "shutdown")
        self.assertEqual([events["S::" + name]["kind"] for name in ("big", "polled", "sum", "keys")],
                         ["counter", "callback", "group", "set"])

    def test_hooks_that_crash_or_hang_are_reported_and_the_rest_listed(self):
        top = self.hooked("Top", 0, self.hooked("Crash", "raise(SIGSEGV)"),
                          self.hooked("Hang", "pause()"), self.hooked("Last", 0), STOCK_LIBSDE)
        result = self.sdetool("list", "--json", top, status=1)
        self.assertEqual(set(self.by_name(result.stdout)), {"Top::c", "Crash::c", "Hang::c", "Last::c"})
        self.assertIn("libCrash.so crashed", result.stderr)
        self.assertIn("libHang.so hangs", result.stderr)

    def test_validation_uses_papi(self):
        events = self.listed("--validate", "--", self.subject, "named", "fine", "x" * 2000)
        self.assertEqual([event["available"] for event in events.values()], [True, True, False])
        self.assertIn("11 events, 11 available",
                      self.sdetool("list", "--validate", built("wordfreq")).stdout)

    def test_bad_files_are_refused(self):
        needy = self.hooked("Needy", 0, self.hooked("Gone", 0))
        (self.dir / "libGone.so").unlink()
        for path, message in (("missing", "No such file"), (self.write("text", "hello"), "not an ELF"),
                              (self.dir, "not an ELF"), (needy, "libGone.so")):
            self.assertIn(message, self.sdetool("list", path, status=2).stderr)

    def test_each_subcommand_has_an_example_and_its_options_are_documented(self):
        commands = re.findall(r"^  (\w+) ", self.sdetool("--help").stdout, re.M)
        self.assertGreaterEqual(len(commands), 3)
        manual = (SOURCE / "docs" / "man" / "sdetool.1").read_text().replace("\\-", "-")
        for command in commands:
            text = self.sdetool(command, "--help").stdout
            self.assertRegex(text, f"Example:\n  .*sdetool {command} ")
            for option in set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", text, re.M)) - {"--usage"}:
                self.assertIn(option, manual)
        self.sdetool("nonsense", status=2)


if __name__ == "__main__":
    unittest.main()
