"""Totals are exact however the program ends, or else sdetool says that they are not."""
import os
import shutil
import signal
import unittest

from common import CFLAGS, LIBDIR, SOURCE, STOCK_LIBSDE, built
from sdetool_case import FIXTURES
from test_guest import GuestTest, state_of

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
needs_root = unittest.skipUnless(IS_ROOT, "only root can change its user")
# LeakSanitizer needs descriptors, and to trace its own process. Coverage needs to write files.
CONFINED = {"ASAN_OPTIONS": "detect_leaks=0", "GCOV_PREFIX": os.devnull}
ABRUPT_ENDS = {"kill": 137, "segv": 139, "exit_group": 0, "exec": 0}

GO_PROGRAM = """package main

// #include <sde_lib.h>
import "C"
import "unsafe"

func main() {
	var counter unsafe.Pointer
	done := make(chan bool)
	C.papi_sde_create_counter(C.papi_sde_init(C.CString("E")), C.CString("count"), 0, &counter)
	for worker := 0; worker < 4; worker++ {
		go func() {
			for i := 0; i < 2500; i++ {
				C.papi_sde_inc_counter(counter, 1)
			}
			done <- true
		}()
	}
	for worker := 0; worker < 4; worker++ {
		<-done
	}
}
"""


class EndingsTest(GuestTest):
    fixture = "guest_endings.c"

    def check_totals(self, events, count):
        expected = {"count": count, "other": 2 * count, "sum": 3 * count, "spread": count, "sizes": count,
                    "keys": count}
        self.assertEqual({name: self.outcome(events["E::" + name]) for name in expected},
                         {name: (value, True) for name, value in expected.items()})

    def check_exact(self, count, *command, **options):
        self.check_totals(self.stat(*command, **options), count)
        self.record(*command, **options)
        self.check_totals(self.report(), count)

    def copy_for_everyone(self):
        """Returns copies of sdetool and the program, since the build may be in a private folder."""
        self.dir.chmod(0o777)
        for folder, files in (("sdetool", (built("sdetool"), built("agent"), self.program)),
                              ("libsde", (LIBDIR / "libsde.so.1",))):
            (self.dir / folder).mkdir()
            (self.dir / folder).chmod(0o755)
            for file in files:
                os.chmod(shutil.copy(file, self.dir / folder), 0o755)
        return self.dir / "sdetool" / "sdetool", self.dir / "sdetool" / self.program.name


class Totals(EndingsTest):
    def test_they_are_final_after_any_end(self):
        for end, status in ABRUPT_ENDS.items():
            with self.subTest(end):
                self.check_exact(200, self.program, "alone", end, status=status)

    def test_they_are_final_after_any_end_of_forked_children(self):
        for end, status in ABRUPT_ENDS.items():
            with self.subTest(end):
                self.check_exact(400, self.program, "family", end, status=status)

    @needs_root
    def test_they_are_final_after_a_change_of_user(self):
        for scenario, count in (("alone", 200), ("family", 400)):
            for end, status in (("exit", 0), ("kill", 137)):
                with self.subTest(scenario=scenario, end=end):
                    self.check_exact(count, self.program, scenario, "setuid", end, status=status, env=CONFINED)

    def test_running_out_of_descriptors_after_the_first_event_loses_nothing(self):
        self.check_exact(200, self.program, "after_first_event", "no_descriptors", env=CONFINED)

    @needs_root
    def test_setuid_after_the_first_event_loses_nothing(self):
        self.check_exact(200, self.program, "after_first_event", "setuid", env=CONFINED)

    @needs_root
    def test_setuid_before_a_process_first_counts_loses_nothing(self):
        events = self.stat(self.program, "before_first_event", "setuid", env=CONFINED)
        self.assertEqual(self.outcome(events["E::count"]), (1, True))
        self.check_exact(200, self.program, "after_first_event", "fork", "setuid", env=CONFINED)

    @needs_root
    def test_a_child_that_becomes_root_again_loses_nothing(self):
        self.check_exact(200, self.program, "after_first_event", "lower_euid", "fork", "raise_euid", env=CONFINED)

    def test_a_daemon_goes_on_being_recorded(self):
        def has_totals():
            count = self.report()["E::count"]
            return self.outcome(count) == (200, True)

        said = self.record(self.program, "after_first_event", "daemon", env=CONFINED).stderr
        self.assertIn("has left processes running", said)
        self.write("go on", "")
        self.await_condition(has_totals)

    def test_a_process_that_loads_libsde_long_after_the_command_is_recorded(self):
        late = 'p=$LD_PRELOAD; LD_PRELOAD= sh -c \'sleep 1; LD_PRELOAD=$1 exec "$0" alone exit\' "$0" "$p"'
        self.record("sh", "-c", f'"$0" alone exit; {late} >/dev/null 2>&1 &', self.program)
        self.await_condition(lambda: self.outcome(self.report()["E::count"]) == (400, True))

    def test_sdetool_stops_and_goes_on_with_a_program_that_stops_itself(self):
        with self.running(built("sdetool"), "stat", "--expect", "E::count == 200", self.program, "alone", "stop",
                          prepare=lambda: os.setpgid(0, 0)) as tool:
            self.await_condition(lambda: state_of(tool.pid) == "T")
            os.killpg(tool.pid, signal.SIGCONT)
            self.assertEqual(tool.wait(), 0)

    def test_chdir_loses_nothing_even_if_the_arena_must_grow(self):
        self.check_exact(200, self.program, "after_first_event", "chdir", env={"TMPDIR": "."})
        events = self.stat("-e", "E::15000", self.program, "grows", "chdir", env={"TMPDIR": "."})
        self.assertEqual(self.outcome(events["E::15000"]), (15000, True))

    def test_a_limit_on_file_size_that_leaves_room_loses_nothing(self):
        self.check_exact(400, "sh", "-c", 'ulimit -f 2048 && exec "$0" family', self.program)

    def test_another_host_leaves_its_totals_in_the_recording(self):
        elsewhere = ("env", f"SDETOOL_AGENT_ARENAS={self.dir}/missing/", f"SDETOOL_AGENT_BOARD={self.dir}/absent",
                     f"SDETOOL_AGENT_SPARE={self.dir}/missing/")
        self.record(*elsewhere, self.program, "family")
        self.check_totals(self.report(), 400)
        self.record(*elsewhere, self.program, "variable", "change")
        self.assertEqual(self.outcome(self.report()["E::level"]), (2, True))

    @unittest.skipIf("sanitize" in str(CFLAGS), "a sanitizer cannot be linked statically")
    def test_a_static_program_is_counted(self):
        program = self.compile("static", "-static", "-D_GNU_SOURCE", FIXTURES / self.fixture,
                               built("libsde-static"), "-pthread")
        self.check_exact(400, program, "family")
        self.check_exact(400, program, "family", "kill", status=137)

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_a_go_program_is_counted_exactly(self):
        shutil.copy(SOURCE / "include" / "sde_lib.h", self.dir)
        self.run_program("go", "build", "-o", "in go", self.write("main.go", GO_PROGRAM),
                         env={"GOCACHE": str(self.dir / "cache"), "GOPROXY": "off", "CGO_LDFLAGS": STOCK_LIBSDE})
        self.assertEqual(self.outcome(self.stat("./in go")["E::count"]), (10000, True))


class Variables(EndingsTest):
    """The variable starts at 1, and the steps `change` and `sampled` each add 1."""

    def recorded(self, *arguments, **options):
        self.record("-I5", self.program, *arguments, **options)
        return self.outcome(self.report()["E::level"])

    def test_they_are_final_after_an_orderly_end(self):
        for end, status in (("exit", 0), ("_exit", 0), ("exec", 0), ("term", 143)):
            with self.subTest(end):
                events = self.stat(self.program, "variable", "change", end, status=status)
                self.assertEqual(self.outcome(events["E::level"]), (2, True))
                self.assertEqual(self.recorded("variable", "sampled", "change", end, status=status), (3, True))

    def test_a_child_adds_its_own_change(self):
        for fork in ("fork", "_Fork"):
            events = self.stat(self.program, "variable", "change", fork, "change", "_exit")
            self.assertEqual(self.outcome(events["E::level"]), (3, True))

    def test_a_change_that_a_publishing_child_never_showed_leaves_them_not_final(self):
        (self.dir / "arenas").mkdir()
        self.run_program(self.program, "variable", "change_in_child", env={"SDE_PUBLISH": "arenas"})
        self.assertEqual(self.outcome(self.stat("--published", "arenas")["E::level"]), (1, False))

    def test_after_an_abrupt_end_they_have_their_last_sample(self):
        for end in ("kill", "segv", "exit_group"):
            with self.subTest(end):
                self.assertEqual(self.recorded("variable", "sampled", "sampled", end, status=ABRUPT_ENDS[end]),
                                 (3, False))

    def test_a_failed_exec_does_not_leave_them_final(self):
        self.assertEqual(self.recorded("variable", "failed_exec", "sampled", "kill", status=137), (2, False))
        self.assertEqual(self.recorded("variable", "failed_exec", "change", "exit"), (2, True))

    @unittest.skipIf("thread" in str(CFLAGS), "ThreadSanitizer makes a fork of a vfork")
    def test_the_exit_of_a_vfork_child_does_not_make_them_final(self):
        self.assertEqual(self.recorded("variable", "vfork", "sampled", "kill", status=137), (2, False))

    @unittest.skipIf("thread" in str(CFLAGS), "ThreadSanitizer cannot join the main thread")
    def test_they_are_read_after_main_has_left(self):
        self.assertEqual(self.recorded("main_leaves", "sampled", "sampled", "kill", status=137), (3, False))

    def test_a_process_that_may_not_be_read_gets_a_warning_and_a_final_value(self):
        tool, program = self.copy_for_everyone()
        ordinary = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}
        said = self.run_program(tool, "record", "-o", "the run", "-I5", program, "undumpable", "change",
                                env=CONFINED, **ordinary).stderr
        self.assertRegex(said, "warning: variables cannot be read.*PR_SET_DUMPABLE.*ptrace_scope")
        self.assertEqual(self.outcome(self.report()["E::level"]), (2, True))


class Incomplete(EndingsTest):
    def check_incomplete(self, cause, *command, tool=None):
        def run(*arguments):
            result = self.run_program(tool or built("sdetool"), *arguments, *command, status=1, env=CONFINED)
            self.assertEqual(result.stdout, "ran on\n")
            self.assertRegex(result.stderr, "incomplete: .*" + cause)
            self.assertNotIn("registered no events", result.stderr)
            return result.stderr

        gate = ("--expect", "E::count >= 0")  # any total would pass it
        run("stat", "--json", "-o", "totals")
        for event in self.by_name((self.dir / "totals").read_text()).values():
            self.assertEqual((event.get("incomplete"), event["final"]), (True, False), event["name"])
        self.assertRegex(run("stat", *gate), "E::count >= 0.*incomplete")
        run("record", "-e", "E::count", "-o", "the run")
        self.assertRegex(self.sdetool("report", *gate, "the run", status=1).stderr, "E::count >= 0.*incomplete")

    @needs_root
    def test_a_child_forked_after_setuid(self):
        self.check_incomplete("Permission denied", self.program, "after_first_event", "setuid", "fork")

    @needs_root
    def test_a_program_run_as_another_user(self):
        # The other user could not follow the path that sdetool uses for a folder with a space.
        program = self.copy_for_everyone()[1]
        self.check_incomplete("Permission denied", "env", "-u", "LD_PRELOAD",
                              f"LD_LIBRARY_PATH={self.dir}/libsde", "setpriv", f"--reuid={NOBODY}",
                              f"--regid={NOBODY}", "--clear-groups", program, "before_first_event")

    def test_no_descriptors_before_the_first_event(self):
        self.check_incomplete("Too many open files", self.program, "before_first_event", "no_descriptors")

    def test_no_descriptors_when_the_arena_must_grow(self):
        self.check_incomplete("Too many open files", "-e", "E::count", "-e", "E::15000", self.program, "grows",
                              "no_descriptors")

    def test_a_limit_on_file_size_that_leaves_no_room(self):
        self.check_incomplete("File too large", "sh", "-c", 'ulimit -f 1 && exec "$0" before_first_event',
                              self.program)

    def test_a_limit_on_file_size_that_the_arena_outgrows(self):
        self.check_incomplete("File too large", "-e", "E::count", "-e", "E::15000", "sh", "-c",
                              'ulimit -f 2048 && exec "$0" grows', self.program)


if __name__ == "__main__":
    unittest.main()
