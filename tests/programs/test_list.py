import functools
import os
import re
import subprocess
import unittest

from common import SOURCE, STOCK_LIBSDE, ProgramTest, built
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


OPTION = r"(?<![\w-])(?:--[a-z][a-z0-9-]*|-[A-Za-z?](?!\w))"


@functools.cache
def printed(*arguments):
    result = subprocess.run([built("sdetool"), *arguments], capture_output=True, text=True, timeout=600,
                            env={**os.environ, "LC_ALL": "C", "ARGP_HELP_FMT": ""})
    return result.stdout + result.stderr


def subcommands():
    return re.findall(r"^  (\S+) ", printed("--help"), re.M)


def options_of(command):
    """Maps each spelling of an option to the name of its value, or "". This reads --usage, which argp
    makes from the parser's table, and so shares no mistake with the completion, which reads --help."""
    usage = " ".join(printed(command, "--usage").split())
    options = dict(re.findall(r"\[(--[\w-]+|-\w(?= ))[= ]?(\S*)\](?= |$)", usage))
    return options | {"-" + letter: "" for letter in re.search(r"\[-([\w?]+)\]", usage)[1]}


def export_formats():
    return set(re.split(", | or ", re.search("choose a --format: (.*)", printed("export", "run"))[1]))


def manual_sections(page):
    text = re.sub(r"\\f[BIR]|^\.B ", "", (SOURCE / "docs" / "man" / page).read_text(), flags=re.M)
    parts = re.split(r"^\.SH (.*)\n", text.replace("\\-", "-"), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


def entries(section):
    return re.findall(r"^\.TP\n(.*)\n[^.]", section, re.M)


class Manuals(ProgramTest):
    def test_each_subcommand_has_help_with_its_options_and_an_example(self):
        self.assertGreaterEqual(len(subcommands()), 3)
        for command in subcommands():
            text = printed(command, "--help")
            self.assertEqual(printed("help", command), text)
            self.assertRegex(text, f"Example:\n  .*sdetool {command} ")
            described = re.findall(r"^  (?:(-.), |    )(--[\w-]+)", text, re.M)
            self.assertEqual({name for names in described for name in names if name},
                             set(options_of(command)), command)
        self.run_program(built("sdetool"), "nonsense", status=2)

    def test_the_usage_line_has_the_options_that_are_required(self):
        for command, required in (("break", "-e EVENT --at N --"), ("profile", "-e EVENT --"), ("record", "-o DIR --"),
                                  ("export", "DIR -f FORMAT -o FILE")):
            self.assertIn(f"sdetool {command} [OPTION...] {required}", printed(command, "--help"))

    def test_the_manual_has_exactly_the_subcommands(self):
        sections = manual_sections("sdetool.1")
        titles = list(sections)
        self.assertEqual(titles[titles.index("COMMON OPTIONS") + 1:titles.index("EXIT STATUS")],
                         [command.upper() for command in subcommands()])
        self.assertEqual(re.findall(r"^sdetool (\w+)", sections["SYNOPSIS"], re.M), subcommands())

    def test_each_section_has_exactly_the_options_of_its_subcommand(self):
        sections = manual_sections("sdetool.1")
        for command in subcommands():
            documented = {}
            for entry in entries(sections[command.upper()] + sections["COMMON OPTIONS"]):
                names = []
                for spelling in entry.split(", "):
                    name, _, value = spelling.partition(" ")
                    names.append(name)
                documented |= dict.fromkeys(names, value.replace(" ", ""))
            self.assertEqual(documented, options_of(command), command)

    def test_the_manual_mentions_no_option_or_format_that_does_not_exist(self):
        sections = manual_sections("sdetool.1")
        for command, rest in re.findall(r"sdetool (\w+)(.*)", sections["SYNOPSIS"] + sections["EXAMPLES"]):
            self.assertLessEqual(set(re.findall(OPTION, rest)), set(options_of(command)), command)
        known = {name for command in subcommands() for name in options_of(command)}
        for command in subcommands():
            self.assertEqual(set(re.findall(OPTION, sections[command.upper()])) - known, set(), command)
        self.assertEqual(set(re.split(", | or ", re.search(r"One of (.*)\.", sections["EXPORT"])[1])),
                         export_formats())

    def test_the_library_manual_has_exactly_the_public_functions(self):
        header = (SOURCE / "include" / "sde.h").read_text().partition("/* ---- Private")[0]
        declared = set(re.findall(r"^(?!typedef)\w[^(\n]*\b(sde_\w+)\(", header, re.M))
        documented = " ".join(entries(manual_sections("libsde.7")["FUNCTIONS"]))
        self.assertIn("sde_reader_open", declared)
        self.assertEqual(set(re.findall(r"(\w+)\(\)", documented)), declared)


class Completion(ProgramTest):
    FILES = {"a file", "run"}

    def setUp(self):
        super().setUp()
        self.write("a file", "")
        (self.dir / "run").mkdir()
        self.write("run/sde-test-program", "").chmod(0o755)

    def check(self, expected):
        """Types each line into an interactive bash, and compares what its last word can become."""
        # Escape-* inserts every completion. Control-A then goes back to make the line print itself.
        keys = "".join(f"sdetool {line}\x1b*\x01show \n" for line in expected)
        setup = 'source "$COMPLETION"; set -u; show() { printf "%s\\t" "$@"; echo; }\n'
        path = [os.path.dirname(os.path.abspath(built("sdetool"))), str(self.dir / "run"), os.environ["PATH"]]
        result = self.run_program("bash", "--norc", "-i", input=setup + keys, start_new_session=True,
                                  env={"COMPLETION": str(SOURCE / "packaging" / "sdetool.bash"),
                                       "PATH": os.pathsep.join(path), "INPUTRC": os.devnull,
                                       "HISTFILE": "", "TERM": "dumb"})
        rows = result.stdout.splitlines()
        self.assertEqual(len(rows), len(expected), result.stderr)
        for (line, choices), row in zip(expected.items(), rows):
            offered = {word.rstrip("/") for word in row.split("\t")[1 + line.count(" "):-1]}
            self.assertEqual(offered, set(choices), line)

    def test_subcommands_and_their_options(self):
        own_options = ["-h", "--help", "-V", "--version"]
        for option in own_options:
            self.run_program(built("sdetool"), option)
        self.assertCountEqual(re.findall(OPTION, manual_sections("sdetool.1")["DESCRIPTION"]), own_options)
        self.check({"": [*subcommands(), "help"], "-": own_options, "exp": ["export"], "nonsense ": [],
                    **{f"{command} -": options_of(command) for command in subcommands()}})

    def test_each_kind_of_value(self):
        choices = {"FILE": self.FILES, "LIST|FILE": self.FILES, "DIR": ["run"], "FORMAT": export_formats()}
        # A short and a long option stand for each kind of value.
        lines = {(value, len(name) == 2): f"{command} {name} " for command in subcommands()
                 for name, value in options_of(command).items() if value}
        self.check({line: choices.get(value, []) for (value, _), line in lines.items()})

    def test_values_that_are_joined_to_their_options(self):
        self.check({"export --format=pe": ["--format=perfetto"], "export -fpe": ["-fperfetto"],
                    "export --form pa": ["paje", "paraver"], "export --format=r": ["--format=r"],
                    "export --format=": ["--format=" + min(export_formats()), *sorted(export_formats())[1:]],
                    "stat --output=a": ["--output=a file"], "stat -e Lib::r": ["Lib::r"],
                    "stat -e Lib::a --cs": ["--csv"], "stat --event=Lib::a --cs": ["--csv"]})

    def test_operands(self):
        self.check({"list ": self.FILES, "report ": ["run"], "report -- ": ["run"], "report run ": [],
                    "report run --ht": ["--html"], "export -f csv ": ["run"], "diff run ": self.FILES,
                    "diff run run ": [], "ps ": []})

    def test_the_command_and_its_arguments(self):
        runners = [command for command in subcommands() if "-- COMMAND" in printed(command, "--help")]
        self.assertIn("stat", runners)
        self.check({**{f"{command} -- sde-test-p": ["sde-test-program"] for command in runners},
                    "stat --json sde-test-p": ["sde-test-program"],
                    "stat -- run/s": ["run/sde-test-program"], "stat -- cat ": self.FILES,
                    "stat -- cat --js": ["--js"], "stat cat --js": ["--js"], "stat -- cat -e ": self.FILES})


if __name__ == "__main__":
    unittest.main()
