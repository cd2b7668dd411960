"""sdetool break, and the command that a failed gate suggests."""
import os
import pty
import re
import select
import shlex
import signal
import unittest

from common import CFLAGS, built
from script_case import ScriptTest, fixture
from sdetool_case import AWKWARD, FIXTURES


class Break(ScriptTest):
    def stop_at(self, total, scenario, *options, **settings):
        return self.sdetool("break", "-e", "L::n", "--at", total, *options, "--", fixture("sites"), scenario,
                            start_new_session=True, **settings)  # away from any terminal, which gdb would read

    def test_it_finds_the_one_increment_among_several_threads(self):
        result = self.stop_at(40001, "together")
        self.assertRegex(result.stderr, r"^before, in (\d+)\n\nL::n reached 40001 in thread \1 of process \d+:\n"
                                        r"  #0 +second +sites.c:\d+\n  #1 +count_together +sites.c:\d+\n(  #.*\n)*after\n$")
        self.assertEqual(result.stdout, "done\n")
        for total in (1, 40000, 40002, 80001):
            self.assertEqual(re.findall(r"#0 +(\w+)", self.stop_at(total, "together").stderr), ["first"])

    def test_it_says_how_far_the_count_got(self):
        self.assertIn("never reached 80002: in the end it got to 80001\n", self.stop_at(80002, "together", status=1).stderr)
        self.assertIn("it got to 5 in any one process, and 1000 in all of them",
                      self.stop_at(6, "short_children", status=1).stderr)
        self.sdetool("break", "-e", "L::m", "--at", 1, fixture("sites"), "callers", status=1)
        self.sdetool("break", "-e", "L::n", fixture("sites"), "callers", status=2)

    def test_the_total_starts_again_at_a_reset_and_may_be_jumped_over(self):
        self.assertRegex(self.stop_at(70, "reset_and_die", status=137).stderr, "#0 +second")

    def test_a_revived_level_starts_again_too(self):
        self.assertRegex(self.stop_at(10, "revived").stderr, "#0 +second")

    def test_a_child_stops_although_its_parent_has(self):
        self.assertEqual(re.findall(r"#0 +(\w+)", self.stop_at(10, "again_in_child").stderr), ["first", "second"])

    @unittest.skipIf(CFLAGS, "the sanitizers allow no thread after such a fork")
    def test_a_child_that_was_forked_in_the_middle_of_an_increment(self):
        self.assertEqual(re.findall(r"#0 +(\w+)", self.stop_at(10**9, "fork_while_counting").stderr), ["first"] * 10)

    @unittest.skipIf(CFLAGS, "the leak checker does not work under a debugger")
    def test_gdb_opens_on_that_thread_in_that_frame(self):
        # gdb would otherwise wrap a frame's line where the path of the source is long.
        orders = 'set width 0\necho ==\nframe\nprint amount\nthread\nup\nprint (long)number\ncontinue\n'
        result = self.stop_at(40001, "together", "--gdb", input=orders)
        session = result.stdout.split("==")[1]
        self.assertRegex(session, r"#\d+ .*second \(.*sites.c:\d+")
        self.assertIn(f"LWP {re.match(r'before, in (.*)', result.stderr)[1]})", session)
        self.assertRegex(session, r"(?s)\$1 = 1\n.*\$2 = 2\n.*done\n.*exited normally")
        self.assertIn("done\n", self.stop_at(40001, "together", "--gdb", input="").stdout)
        self.assertIn("needs gdb", self.stop_at(1, "together", "--gdb", env={"PATH": "/nowhere"}, status=2).stderr)

    @unittest.skipIf(CFLAGS, "the leak checker does not work under a debugger")
    def test_on_a_terminal_gdb_leaves_the_input_alone_and_takes_ctrl_c(self):
        command = shlex.join(map(str, [built("sdetool"), "break", "-e", "L::n", "--at", 1, "--gdb", "sh", "-c",
                                       '"$0" together; wc -l', fixture("sites")]))
        shell, terminal = pty.fork()
        if not shell:
            os.execvpe("sh", ["sh", "-c", f"seq 5000 | {command}; echo status $?"], {**os.environ, "TERM": "dumb"})
        self.addCleanup(os.waitpid, shell, 0)
        self.addCleanup(os.close, terminal)
        gap = rb"\s+(\[Inferior 1 \(process \d+\) detached\]\s+)?"  # the program may be quicker than gdb
        for awaited, keys in ((rb"first \(.*\(gdb\) ", b"\3"), (rb"Quit.*\(gdb\) ", b"quit\n"), (rb"y or n", b"y\n"),
                              (rb"done" + gap + rb"5000" + gap + rb"status 0", b"")):
            shown = b""
            while not re.search(awaited, shown, re.S):
                self.assertTrue(select.select([terminal], [], [], 60)[0], shown)
                shown += os.read(terminal, 4096)
            os.write(terminal, keys)

    def test_the_program_goes_on_if_sdetool_is_killed_at_the_stop(self):
        gdb = self.write("gdb", "#!/bin/sh\nkill -KILL $PPID\n")
        gdb.chmod(0o755)
        result = self.stop_at(40001, "together", "--gdb", env={"PATH": f"{self.dir}:{os.environ['PATH']}"},
                              status=-signal.SIGKILL)
        self.assertEqual(result.stdout, "done\n")


class Suggestion(ScriptTest):
    def suggested(self, gate, *command):
        said = self.sdetool("stat", "--expect", gate, "--", *command, status=1).stderr
        return re.findall(r"(?ms)^  (sdetool break .*)\n", said)

    def test_it_names_the_first_total_that_was_too_high(self):
        command = [fixture("sites"), "callers"]
        for gate, total in (("L::n <= 4000", 4001), ("L::n < 4000", 4000), ("L::* <= 2.5", 3), ("L::n == 0", 1),
                            ("L::n < 8000", 8000)):
            self.assertEqual(self.suggested(gate, *command),
                             [f"sdetool break -e L::n --at {total} -- {command[0]} callers"])

    def test_there_is_none_where_it_cannot_help(self):
        for gate in "L::n / 2 < 1", "L::n > 9", "L::n > 5", "L::n >= 9", "L::n == 9", "L::n != 5":
            self.assertEqual(self.suggested(gate, fixture("script"), "count|n|5"), [], gate)
        program = self.compile("static", "-s", "-D_GNU_SOURCE", FIXTURES / "script.c", built("libsde_static"),
                               "-pthread", "-ldl")
        self.assertIn("it is 5\n", self.sdetool("stat", "--expect", "L::n < 1", program, "count|n|5", status=1).stderr)
        self.assertEqual(self.suggested("L::n < 1", program, "count|n|5"), [])
        self.assertEqual(self.suggested("L::v < 1", fixture("script"), "level|v|5"), [])

    def test_a_shell_can_run_it_whatever_the_words(self):
        for name in (*AWKWARD, "it's $(exit) `x`", "\t1'%s\\n\"$x!", "ends\n\n"):
            [line] = self.suggested("L::* < 1", fixture("phases"), f"+{name}=3")
            path = f"{os.path.dirname(built('sdetool'))}:{os.environ['PATH']}"
            self.assertIn("reached 1 in", self.run_program("sh", "-c", line, env={"PATH": path}).stderr)


if __name__ == "__main__":
    unittest.main()
