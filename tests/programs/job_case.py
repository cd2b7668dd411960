"""Runs fixtures/job.c without sdetool, and gives it orders."""
import os
import subprocess
import time

from common import LIBDIR, built
from sdetool_case import FIXTURES, SdetoolTest


class Job(subprocess.Popen):
    def answer(self):
        return int(self.stdout.readline())

    def order(self, *orders):
        """Returns the pid of the process that obeyed the last."""
        for order in orders:
            self.stdin.write(order + "\n")
            self.stdin.flush()
            pid = self.answer()
        return pid

    def finish(self):
        self.stdin.close()
        return self.wait()


class JobTest(SdetoolTest):
    def setUp(self):
        super(SdetoolTest, self).setUp()
        self.program = self.build("job", built("libsde"), f"-Wl,-rpath,{LIBDIR}")
        self.folder = self.dir / "the arenas"
        self.folder.mkdir()
        self.publishing = {"SDE_PUBLISH": str(self.folder)}

    def build(self, name, *flags):
        return self.compile(name, "-D_GNU_SOURCE", FIXTURES / "job.c", *flags, "-pthread")

    def spawn(self, *command, env=None, **options):
        process = Job([str(word) for word in command], text=True, errors="backslashreplace", cwd=self.dir,
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                      env={**os.environ, **(env or {})}, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def job(self, *orders, program=None, **options):
        job = self.spawn(program or self.program, *orders, **options)
        job.answer()
        return job

    def until(self, get, holds):
        """Returns what `get` gives once that holds."""
        deadline = time.monotonic() + 60
        while not holds(result := get()):
            self.assertLess(time.monotonic(), deadline, result)
            time.sleep(0.02)
        return result

    def assert_values(self, events, expected):
        self.assertEqual({name: events["Job::" + name]["value"] for name in expected}, expected)
