"""A program is the same under sdetool as without it."""
import contextlib
import os
import pathlib
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import unittest

from common import CFLAGS, LIBDIR, ProgramTest, built
from sdetool_case import FIXTURES, SdetoolTest

PATIENCE = 60  # seconds after which a wait is a failure, and not a hang
MARK_SLOTS = 32768


def reset_signals():
    """Whatever started the tests may have ignored some, as a shell does for a background job."""
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)


def state_of(pid):
    return pathlib.Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()


class GuestTest(SdetoolTest):
    """Compiles `fixture` once for a class, as `self.program`."""
    fixture = None

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="sde guest ")
        cls.addClassCleanup(folder.cleanup)
        cls.program = pathlib.Path(folder.name) / "guest"

    def setUp(self):
        ProgramTest.setUp(self)  # these tests have no use for the usual subject
        if not self.program.exists():
            self.build(self.program)

    def build(self, output, *flags, fixture=None):
        return self.compile(output, "-D_GNU_SOURCE", *flags, FIXTURES / (fixture or self.fixture),
                            built("libsde"), f"-Wl,-rpath,{LIBDIR}", "-pthread")

    def run_program(self, *command, **options):
        return super().run_program(*command, **{"preexec_fn": reset_signals, **options})

    def record(self, *arguments, **options):
        return self.sdetool("record", "--force", "-o", "the run", *arguments, **options)

    def report(self):
        return self.by_name(self.sdetool("report", "--json", "the run").stdout)

    def outcome(self, event):
        return event["value"], event["final"]

    def await_condition(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    @contextlib.contextmanager
    def running(self, *command, prepare=os.setsid, stdin=subprocess.PIPE, env=None):
        """Gives a process that leads a group, which is killed if the test fails or hangs."""
        def kill_group():
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

        with subprocess.Popen([str(word) for word in command], cwd=self.dir, text=True, stdin=stdin,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              env={**os.environ, **(env or {})},
                              preexec_fn=lambda: (reset_signals(), prepare())) as process:
            watchdog = threading.Timer(PATIENCE, kill_group)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                watchdog.join()
                kill_group()

    def ask(self, process, line):
        print(line, file=process.stdin, flush=True)
        return process.stdout.readline().strip()

    def finish(self, process, status=0):
        """Ends its input, and returns what it wrote to stderr."""
        said = process.communicate(timeout=PATIENCE)[1]
        self.assertEqual(process.returncode, status, said)
        return said


class Guest(GuestTest):
    fixture = "guest_host.c"

    def check_unchanged(self, options, *events):
        command = (self.program, "describes", *events)
        alone = self.run_program(*command).stdout
        self.assertEqual(alone.count("Threads:"), 2)  # the parent's and the child's
        self.assertEqual(self.sdetool("stat", "--expect", "G::count == 2", *options, *command).stdout, alone)
        self.assertEqual(self.record("-I1", *options, *command).stdout, alone)
        self.assertEqual(self.outcome(self.report()["G::count"]), (2, True))

    def skip_unless_it_runs_alone(self, *command):
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        if result.returncode:
            self.skipTest(f"it fails without sdetool too: {result.stderr}")

    def test_counters_and_histograms_add_no_thread_handler_or_descriptor(self):
        self.check_unchanged(())

    @unittest.skipIf(CFLAGS, "a sanitizer reserves more")
    def test_a_stack_limit_above_the_address_space_limit(self):
        def limit():
            hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 30 if hard == resource.RLIM_INFINITY else hard, hard))
            resource.setrlimit(resource.RLIMIT_AS, (900 << 20, 900 << 20))
        self.assertEqual(self.sdetool("stat", "echo", "ran", preexec_fn=limit).stdout, "ran\n")

    def test_marks_on_a_counter_add_none(self):
        command = (self.program, "describes")
        self.assertEqual(self.record("--mark", "G::count=1", *command).stdout,
                         self.run_program(*command).stdout)
        self.assertEqual(self.report()["G::count"]["marks"], 2)

    def test_events_that_are_not_selected_add_none(self):
        self.check_unchanged(("-e", "G::count"), "callback", "variable")
        self.check_unchanged(("--no-callbacks",), "callback")

    @unittest.skipIf("thread" in str(CFLAGS), "ThreadSanitizer has a thread of its own")
    def test_a_variable_needs_no_thread(self):
        self.assertEqual(self.record("-I1", self.program, "describes", "variable").stdout
                         .count("Threads:\t1\n"), 2)

    @unittest.skipIf("thread" in str(CFLAGS), "ThreadSanitizer has a thread of its own")
    def test_the_child_of_a_program_with_callbacks_has_one_thread(self):
        result = self.sdetool("stat", "--expect", "G::callback == 5", self.program, "describes", "callback")
        self.assertIn("Threads:\t1\n", result.stdout.split("\n\n")[1])

    def test_the_handlers_that_save_a_variable_are_hidden(self):
        self.assertEqual(self.sdetool("stat", self.program, "asks_for_handlers", "variable").stdout,
                         "default default ours default\n" * 3)

    def test_a_sigterm_handler_can_chain_to_the_previous_one(self):
        events = self.stat(self.program, "chains", "variable")
        self.assertEqual(self.outcome(events["G::variable"]), (signal.SIGTERM, True))

    def test_a_program_that_takes_sigint_only_if_it_is_default_gets_it(self):
        events = self.stat(self.program, "takes_sigint_if_default", "variable")
        self.assertEqual(self.outcome(events["G::variable"]), (signal.SIGINT, True))

    def test_a_child_can_enter_a_user_namespace(self):
        self.skip_unless_it_runs_alone(self.program, "unshares")
        for events in ((), ("variable", "callback")):
            self.assertEqual(self.outcome(self.stat(self.program, "unshares", *events)["G::count"]), (2, True))

    @unittest.skipIf(CFLAGS, "it needs a libsde with no other instrumentation")
    def test_a_program_with_thread_sanitizer_can_fork(self):
        program = self.build("with tsan", "-fsanitize=thread")
        self.skip_unless_it_runs_alone(program, "forks")
        for events in ((), ("variable", "callback")):
            self.assertEqual(self.outcome(self.stat(program, "forks", *events)["G::count"]), (2, True))
            self.assertNotIn("ThreadSanitizer", self.record("-I1", program, "forks", *events).stderr)

    @unittest.skipIf(CFLAGS or not shutil.which("valgrind"), "it needs Valgrind, and a plain build")
    def test_valgrind_finds_no_leak_in_a_child(self):
        events = self.stat("valgrind", "-q", "--leak-check=full", "--error-exitcode=1", self.program, "forks")
        self.assertEqual(self.outcome(events["G::count"]), (2, True))

    # In these two, the status shows that the program's own option was obeyed.
    @unittest.skipIf("thread" in str(CFLAGS), "the two sanitizers exclude each other")
    def test_a_script_may_overwrite_asan_options(self):
        program = self.build("with asan", "-fsanitize=address")
        events = self.stat("sh", "-c", 'ASAN_OPTIONS=exitcode=23:symbolize=0 "$0" crashes', program, status=23)
        self.assertEqual(self.outcome(events["G::count"]), (3, True))

    @unittest.skipIf("thread" in str(CFLAGS), "the two sanitizers exclude each other")
    def test_a_program_may_have_its_own_asan_defaults(self):
        program = self.build("with asan", "-fsanitize=address", '-DOWN_ASAN_OPTIONS="exitcode=24:symbolize=0"')
        for options, status in (("", 24), ("exitcode=25", 25)):
            events = self.stat(program, "crashes", status=status, env={"ASAN_OPTIONS": options})
            self.assertEqual(self.outcome(events["G::count"]), (3, True))

    def test_only_the_first_fork_waits_for_a_callback_that_is_locked_out(self):
        result = self.sdetool("stat", "--json", self.program, "forks_with_lock_held", "callback")
        self.assertLessEqual(int(result.stdout), 1)  # each fork that waits has asked for a call
        events = self.by_name(result.stderr)
        self.assertEqual(self.outcome(events["G::callback"]), (5, False))
        self.assertEqual(self.outcome(events["G::count"]), (10, True))

    def test_a_signal_handler_can_mark_while_its_thread_is_inside_a_set(self):
        with self.running(built("sdetool"), "record", "-o", "the run", "-I1", "--mark", "G::count=1",
                          self.program, "counts_inside_a_set") as tool:
            self.finish(tool)
        events = self.report()
        self.assertEqual([events["G::count"]["value"], events["G::count"]["marks"], events["G::keys"]["value"]],
                         [200000, 200000, 100])

    def test_marks_that_do_not_fit_are_merged_and_reported(self):
        with self.running(built("sdetool"), "record", "-o", "the run", "--mark", "G::count=1",
                          self.program, "counts_on_request") as tool:
            self.assertEqual(self.ask(tool, 0), "counted")
            tool.send_signal(signal.SIGSTOP)
            self.await_condition(lambda: state_of(tool.pid) == "T")
            self.assertEqual(self.ask(tool, MARK_SLOTS + 500), "counted")  # so it did not wait
            tool.send_signal(signal.SIGCONT)
            self.assertIn("warning: 500 marks came faster", self.finish(tool))
        count = self.report()["G::count"]
        self.assertEqual((count["value"], count["marks"]), (MARK_SLOTS + 500,) * 2)

    @unittest.skipIf("sanitize" in str(CFLAGS), "a sanitizer has its own malloc")
    def test_counting_with_marks_or_stacks_never_allocates(self):
        program = self.build("allocator", fixture="guest_allocator.c")
        marked = self.record("--mark", "G::count=1", program)
        self.assertEqual(self.report()["G::count"]["marks"], 40000)
        profiled = self.sdetool("profile", "-e", "G::count", "--every", 100, "-o", "profile", program)
        for result in (marked, profiled):
            registering, *counting = map(int, result.stdout.split())
            self.assertGreater(registering, 0)  # so the program's malloc is the one in use
            self.assertEqual(counting, [0, 0])


if __name__ == "__main__":
    unittest.main()
