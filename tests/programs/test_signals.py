"""sdetool is as transparent as `env`."""
import contextlib
import ctypes
import fcntl
import os
import pathlib
import select
import signal
import stat
import termios
import unittest

from common import built
from test_guest import GuestTest, reset_signals, state_of

CATCHABLE = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGPIPE,
             signal.SIGALRM, signal.SIGTERM, signal.SIGXCPU, signal.SIGWINCH, signal.SIGRTMIN + 2]
MARKER = signal.SIGRTMAX


def sigqueue(pid, number, value):
    if ctypes.CDLL(None).sigqueue(pid, int(number), ctypes.c_void_p(value)):
        raise OSError(f"cannot queue a signal for {pid}")


def is_pending(pid, number):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("ShdPnd:")[2].split()[0], 16) >> (number - 1) & 1


def children_of(parent):
    children = []
    for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # other processes come and go
            if int(path.read_bytes().rpartition(b")")[2].split()[1]) == parent:
                children.append(int(path.parent.name))
    return children


class SignalsTest(GuestTest):
    fixture = "guest_signals.c"

    @contextlib.contextmanager
    def started(self, *scenario, subcommand=("stat",), **options):
        """Gives the tool once the program is ready, and sets `self.pid` and `self.arenas`."""
        with self.running(built("sdetool"), *subcommand, self.program, *scenario, **options) as tool:
            pid, arenas = tool.stdout.readline().rstrip("\n").split(" ", 1)
            self.pid, self.arenas = int(pid), pathlib.Path(arenas)
            yield tool


class Delivery(SignalsTest):
    def next_signal(self, tool):
        line = tool.stdout.readline()
        self.assertTrue(line, "the program has ended")
        return tuple(map(int, line.split()))

    def check_received(self, tool, expected):
        """sdetool passes signals on in order, so a second copy would come before the marker."""
        self.assertCountEqual([self.next_signal(tool) for _ in expected], expected)
        tool.send_signal(MARKER)
        self.assertEqual(self.next_signal(tool), (MARKER, 0))

    def check_each_comes_once(self, tool, send, numbers=CATCHABLE):
        for number in numbers:
            send(number)
        self.check_received(tool, [(number, 0) for number in numbers])

    def check_ends_well(self, tool, count):
        sigqueue(self.pid, MARKER, 1)
        self.assertRegex(self.finish(tool), rf"\b{count} +G::count\n")

    def test_a_signal_to_the_group_comes_once(self):
        with self.started("listens") as tool:
            self.check_each_comes_once(tool, lambda number: os.killpg(tool.pid, number))
            self.check_ends_well(tool, len(CATCHABLE))

    def test_a_signal_to_sdetool_alone_comes_once(self):
        with self.started("listens") as tool:
            self.check_each_comes_once(tool, tool.send_signal)
            self.check_ends_well(tool, len(CATCHABLE))

    def test_a_signal_to_every_process_in_turn_comes_once(self):
        for order in (list, reversed):
            with self.started("listens") as tool:
                everyone = list(order([tool.pid, *children_of(tool.pid)]))
                self.check_each_comes_once(tool, lambda number: [os.kill(pid, number) for pid in everyone])
                self.check_ends_well(tool, len(CATCHABLE))

    def test_a_signal_to_the_group_does_not_hide_the_next_to_sdetool(self):
        with self.started("listens") as tool:
            self.check_each_comes_once(tool, lambda number: os.killpg(tool.pid, number))
            self.check_each_comes_once(tool, tool.send_signal)
            self.check_ends_well(tool, 2 * len(CATCHABLE))

    def test_a_signal_to_sdetool_straight_after_one_to_the_group_comes_too(self):
        with self.started("listens") as tool:
            os.killpg(tool.pid, signal.SIGUSR1)
            self.assertEqual(self.next_signal(tool), (signal.SIGUSR1, 0))
            # Two that are pending at once would be one, with or without sdetool.
            self.await_condition(lambda: not is_pending(tool.pid, signal.SIGUSR1))
            tool.send_signal(signal.SIGUSR1)
            tool.send_signal(MARKER)
            self.assertEqual(self.next_signal(tool), (signal.SIGUSR1, 0), "the marker came first")
            self.assertEqual(self.next_signal(tool), (MARKER, 0))
            self.check_ends_well(tool, 2)

    def test_real_time_signals_keep_their_number_and_values(self):
        number = signal.SIGRTMIN + 2
        with self.started("listens") as tool:
            everyone = [tool.pid, *children_of(tool.pid)]
            for receivers in ([tool.pid], everyone):
                for value in (7, 8, 9):
                    for pid in receivers:
                        sigqueue(pid, number, value)
                self.check_received(tool, [(number, 7), (number, 8), (number, 9)])
            self.check_ends_well(tool, 6)

    def test_a_program_that_has_left_the_group_gets_each_signal_once(self):
        for move in ("setpgid", "setsid"):
            with self.subTest(move), self.started("listens", move) as tool:
                everyone = [tool.pid, *children_of(tool.pid)]
                self.check_each_comes_once(tool, lambda number: os.killpg(tool.pid, number), CATCHABLE[:4])
                self.check_each_comes_once(tool, lambda number: [os.kill(pid, number) for pid in everyone],
                                           CATCHABLE[4:8])
                self.check_each_comes_once(tool, lambda number: os.killpg(self.pid, number), CATCHABLE[8:])
                self.check_ends_well(tool, len(CATCHABLE))


class JobControl(SignalsTest):
    def terminal(self):
        """Returns its keyboard, and the options that make it a process's own."""
        keyboard, device = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, device)
        return keyboard, {"stdin": device,
                          "prepare": lambda: (os.setsid(), fcntl.ioctl(device, termios.TIOCSCTTY, 0))}

    def test_ctrl_c_kills_sdetool_after_it_has_printed(self):
        keyboard, options = self.terminal()
        with self.started("echoes", **options) as tool:
            os.write(keyboard, b"\x03")
            self.assertRegex(self.finish(tool, -signal.SIGINT), r"42 +G::count\n")

    def test_ctrl_c_ends_a_shells_loop(self):
        keyboard, options = self.terminal()
        with self.running("bash", "-c", 'for run in echoes finds_closed; do "$@" $run; done', "bash",
                          built("sdetool"), "stat", self.program, **options) as shell:
            shell.stdout.readline()
            os.write(keyboard, b"\x03")
            self.assertEqual(self.finish(shell, -signal.SIGINT).count("G::count"), 1)

    def test_ctrl_c_that_the_program_survives_does_not_kill_sdetool(self):
        keyboard, options = self.terminal()
        with self.started("listens", **options) as tool:
            os.write(keyboard, b"\x03")
            self.assertEqual(tool.stdout.readline(), f"{signal.SIGINT:d} 0\n")
            sigqueue(tool.pid, MARKER, 1)
            self.assertRegex(self.finish(tool), r"\b1 +G::count\n")

    def test_a_fatal_signal_from_a_process_gives_128_plus_its_number(self):
        for number in (signal.SIGINT, signal.SIGUSR1):
            with self.started("echoes") as tool:
                os.killpg(tool.pid, number)
                self.assertRegex(self.finish(tool, 128 + number), r"42 +G::count\n")

    # From here on the group stays in our session, since the kernel does not stop an orphaned one.
    def test_ctrl_z_stops_both_and_sigcont_resumes_both(self):
        for send in (os.killpg, os.kill):
            with self.started("echoes", prepare=os.setpgrp) as tool:
                send(tool.pid, signal.SIGTSTP)
                self.await_condition(lambda: state_of(tool.pid) == state_of(self.pid) == "T")
                self.assertEqual(os.waitid(os.P_PID, tool.pid, os.WSTOPPED).si_status, signal.SIGTSTP)
                send(tool.pid, signal.SIGCONT)
                self.assertEqual(self.ask(tool, "awake"), "awake")
                self.assertRegex(self.finish(tool), r"43 +G::count\n")

    def test_a_job_that_was_resumed_can_be_stopped_through_sdetool(self):
        with self.started("listens", "stoppable", prepare=os.setpgrp) as tool:
            os.killpg(tool.pid, signal.SIGTSTP)
            self.await_condition(lambda: state_of(tool.pid) == state_of(self.pid) == "T")
            os.killpg(tool.pid, signal.SIGCONT)
            self.assertEqual(tool.stdout.readline(), f"{signal.SIGCONT:d} 0\n")
            # Until sdetool has run again, a stop would take its default action there.
            tool.send_signal(MARKER)
            self.assertEqual(tool.stdout.readline(), f"{MARKER:d} 0\n")
            tool.send_signal(signal.SIGTSTP)
            tool.send_signal(MARKER)
            self.await_condition(lambda: state_of(self.pid) == "T" or select.select([tool.stdout], [], [], 0)[0])
            self.assertEqual(state_of(self.pid), "T", "the marker came, and the stop did not")
            os.kill(self.pid, signal.SIGKILL)
            tool.send_signal(signal.SIGCONT)
            self.finish(tool, 128 + signal.SIGKILL)

    def test_ctrl_z_that_the_program_takes_does_not_stop_sdetool(self):
        with self.started("listens", prepare=os.setpgrp) as tool:
            os.killpg(tool.pid, signal.SIGTSTP)
            self.assertEqual(tool.stdout.readline(), f"{signal.SIGTSTP:d} 0\n")
            sigqueue(tool.pid, MARKER, 1)
            self.assertRegex(self.finish(tool), r"\b1 +G::count\n")


class Surroundings(SignalsTest):
    def test_a_hangup_does_nothing_under_nohup(self):
        with self.running("nohup", built("sdetool"), "stat", self.program, "echoes") as tool:
            tool.stdout.readline()
            os.killpg(tool.pid, signal.SIGHUP)
            self.assertEqual(self.ask(tool, "still here"), "still here")
            self.assertRegex(self.finish(tool), r"43 +G::count\n")

    def test_ignored_and_blocked_signals_are_inherited(self):
        def prepare():
            reset_signals()
            for number in (signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD):
                signal.signal(number, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1, signal.SIGTERM])

        command = ("sed", "-n", r"/^Sig\(Ign\|Blk\)/p", "/proc/self/status")
        self.assertEqual(self.sdetool("stat", "--", *command, preexec_fn=prepare).stdout,
                         self.run_program(*command, preexec_fn=prepare).stdout)

    def test_closed_standard_descriptors_stay_closed(self):
        for closed in ([0], [1], [0, 1], [0, 1, 2]):
            options = {"preexec_fn": lambda: [os.close(descriptor) for descriptor in closed]}
            expected = (sum(10 ** descriptor for descriptor in closed), True)
            with self.subTest(closed):
                self.assertEqual(self.outcome(self.stat(self.program, "finds_closed", **options)["G::count"]),
                                 expected)
                self.record(self.program, "finds_closed", **options)
                self.assertEqual(self.outcome(self.report()["G::count"]), expected)

    def test_tmpdir_need_not_exist(self):
        missing = self.dir / "missing"
        result = self.sdetool("stat", "--expect", "G::count == 42", "sh", "-c", '"$0" echoes && echo "$TMPDIR"',
                              self.program, input="", env={"TMPDIR": str(missing)})
        self.assertEqual(result.stdout.splitlines()[-1], str(missing))
        self.assertFalse(missing.exists())

    def test_the_scratch_folder_is_private_and_is_removed(self):
        with self.started("echoes") as tool:
            self.assertEqual(stat.S_IMODE(self.arenas.stat().st_mode), 0o700)
            self.assertEqual([stat.S_IMODE(file.stat().st_mode) for file in self.arenas.iterdir()], [0o600])
            self.finish(tool)
        self.assertFalse(self.arenas.parent.exists())

    def outlive_sdetool(self, *subcommand):
        with self.started("echoes", subcommand=subcommand) as tool:
            self.assertTrue(self.arenas.is_dir())
            tool.kill()
            tool.wait()
            self.assertEqual(self.ask(tool, "unharmed"), "unharmed")
            self.finish(tool, -signal.SIGKILL)
        self.await_condition(lambda: not self.arenas.parent.exists())

    def test_a_killed_stat_leaves_the_program_running_and_no_folder(self):
        self.outlive_sdetool("stat")

    def test_a_killed_record_still_gets_final_totals(self):
        self.outlive_sdetool("record", "-o", "the run")
        events = self.report()
        self.assertEqual([self.outcome(events[name]) for name in ("G::count", "G::lines")],
                         [(43, True), (1, True)])


if __name__ == "__main__":
    unittest.main()
