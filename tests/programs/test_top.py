"""`sdetool top`, on a real terminal: that of a tmux server of the test's own."""
import re
import shlex
import signal
import unittest

from common import built
from job_case import JobTest


class Top(JobTest):
    def tmux(self, *arguments):
        return self.run_program("tmux", "-u", "-f", "/dev/null", "-S", "socket", *arguments).stdout

    def top(self, *arguments, redirections=""):
        """After sdetool, the pane shows its status, and whether the terminal's modes are as they were."""
        command = shlex.join(map(str, [built("sdetool"), "top", "-I", "50ms", *arguments]))
        script = f'trap : INT; a=$(stty -g); {command} {redirections}; echo "status $?"; [ "$a" = "$(stty -g)" ] && echo sane; cat'
        self.tmux("new-session", "-d", "-x", 120, "-y", 40, "bash", "-c", script)
        self.addCleanup(self.tmux, "kill-server")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def see(self, pattern):
        return self.until(self.screen, lambda text: re.search(pattern, text, re.M))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def names(self, screen):
        return re.findall(r"Job::\S+", screen)

    def test_value_rate_and_history(self):
        job = self.job("start", "count 1000", "set_depth 7", "register_awkward_names")
        self.top("-p", job.pid)
        self.see(r"^Job::work +1000 +0 +▁+$")
        self.see(r"^Job::depth +7 +█+$")
        self.see(r"^Job::answer +- +\(unavailable\)$")
        self.see(r'^Job::k"q\\z\\x0al ')

        def count_and_look():
            job.order("count 100000")
            return self.screen()
        self.until(count_and_look, lambda text: re.search(r"Job::work +\d+ +[\d.]+[kM] .*█", text))
        self.press("q")
        self.see(r"status 0\nsane")

    def test_sort_filter_and_pause(self):
        job = self.job("start", "count 1000", "set_depth 7", "send_bytes 64")
        self.top("-p", job.pid)
        self.see("sorted by rate")
        self.press("s")
        self.assertEqual(self.names(self.see("by value"))[:4], ["Job::both", "Job::work", "Job::bytes", "Job::depth"])
        self.press("s", "r")
        self.assertEqual(self.names(self.see("by name in reverse"))[0], "Job::work")
        self.press("/", "w", "O", "r", "q", "BSpace", "Enter")
        self.assertEqual(self.names(self.see(r"filter: wOr$[\s\S]*q quit")), ["Job::work"])
        self.press("p")
        self.see("PAUSED")
        job.order("count 1")
        self.press("Escape")
        self.assertRegex(self.see("Job::depth"), r"Job::work +1000\s")
        self.press("p")
        self.see(r"Job::work +1001 ")
        self.press("C-c")
        self.see(r"status 0\nsane")

    def test_by_process_and_by_thread(self):
        job = self.job("start", "count 5", "start_workers 2", env={"PMI_RANK": "3", **self.publishing})
        self.top("--published", self.folder)
        self.see(r"^Job::work +305 ")
        self.press("v")
        self.see(rf"^ *{job.pid} +3 +Job::work +305 ")
        self.press("t")
        self.see(rf"^ *{job.pid} +3 +\d+ +worker 2 +Job::work +200 ")

    def test_processes_come_and_go(self):
        self.top("-e", "Job::work")
        self.see("sdetool top")
        job = self.job("start", "count 31337")
        self.see(rf"^ *{job.pid} +0 +Job::work +31337 ")
        job.finish()
        self.see(rf"^ *{job.pid} +0 +Job::work +31337 .*\(ended\)")
        self.see(rf"^ *{self.job('start', 'count 4').pid} +0 +Job::work +4 ")

    def test_any_size(self):
        job = self.job("start", "count 123456789", "register_awkward_names")
        self.top("-p", job.pid, "--per-thread", "-e", "Job::work", "-e", "Job::gr*")
        self.see("123456789")
        for width, height in (60, 10), (24, 6), (1, 1), (9, 3), (200, 50), (30, 8):
            self.tmux("resize-window", "-x", width, "-y", height)
            if width >= 24:
                self.see(r"\A.*\n.*VALUE.*\n(.*\n)?.*Job.* 123456789\b")
        job.finish()
        self.see("^ENDED")
        self.press("q")
        self.tmux("resize-window", "-x", 80, "-y", 24)
        self.see(r"status 0\nsane")

    def test_a_command_keeps_its_output_and_its_status(self):
        self.top("--", "sh", "-c", 'echo early output; echo more >/dev/stderr; "$0" start "count 9" wait_for_file '
                 '>/dev/null; echo its output; exit 3', self.program)
        self.assertNotIn("output", self.see(r"^Job::answer +42 "))
        self.press("q")
        self.see("(?s)early output\nmore\n.*is still running")
        self.write("go on", "")
        self.see(r"(?s)its output.* 9 +Job::work.*status 3\nsane")

    def test_a_commands_redirected_streams_are_its_own(self):
        self.write("in", "start\ncount 9\nwait_for_file\n")
        self.top("--", self.program, redirections="<in >out")
        self.see(r"^Job::work +9 ")
        self.write("go on", "")
        self.see(r"status 0\nsane")
        self.assertRegex((self.dir / "out").read_text(), r"\A(\d+\n){4}\Z")

    def test_ctrl_c_reaches_a_command(self):
        self.top("--", self.program, "start", "count 9", "wait_for_file")
        self.see(r"^Job::work +9 ")
        self.press("C-c")
        self.see(rf"(?s) 9 +Job::work.*status {128 + signal.SIGINT}\nsane")

    def test_an_error_reaches_the_terminal(self):
        self.top("-p", 1 << 30)
        self.see(r"(?s)no such process.*status 2\nsane")

    def test_without_a_terminal(self):
        self.assertIn("stat -I", self.sdetool("top", status=2, input="").stderr)


if __name__ == "__main__":
    unittest.main()
