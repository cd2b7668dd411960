"""Follows docs/tutorial.md in an empty folder, with nothing but an installed product.

It installs the build. To check a package instead, name the prefix that it is installed under:

    TEST_PREFIX=/usr python3 tests/programs/test_tutorial.py
"""
import os
import pathlib
import re
import signal
import subprocess
import tempfile
import time
import unittest

PREFIX = os.environ.get("TEST_PREFIX")
if PREFIX:
    os.environ.setdefault("TEST_LIBSDE", "")  # common.py asks for it, and there is no build

from common import CFLAGS, SOURCE, ProgramTest, built

PAGE = (SOURCE / "docs" / "tutorial.md").read_text()
LISTINGS = dict(re.findall(r"\[`(\S+)`\]\(examples/tutorial/\1\):\n\n```c\n(.*?)^```", PAGE, re.S | re.M))
STEPS = [step for session in re.findall(r"^```console\n(.*?)^```", PAGE, re.S | re.M)
         for step in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M)]
# These only look at a background job, which a reader's typing gives time to catch up.
MAY_BE_EARLY = re.compile(r"sdetool stat (-p|--published) ")
END = "end of the step\n"


def pattern(shown):
    """A line of "..." stands for any lines, and "..." inside a line for any text there."""
    return "".join(r"(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
                   for line in shown.splitlines(keepends=True))


class Page(unittest.TestCase):
    def test_the_listings_are_the_files_that_it_links_to(self):
        files = (SOURCE / "docs" / "examples" / "tutorial").glob("*.c")
        self.assertEqual(LISTINGS, {path.name: path.read_text() for path in files})
        self.assertEqual(PAGE.count("```c\n"), len(LISTINGS))

    def test_no_command_is_left_out(self):
        self.assertEqual(PAGE.count("\n$ "), len(STEPS))


@unittest.skipIf(CFLAGS, "an instrumented build")
class Session(ProgramTest):
    def install(self):
        # Not under self.dir, since $(pkg-config) cannot carry the space in that name.
        staged = tempfile.TemporaryDirectory()
        self.addCleanup(staged.cleanup)
        self.run_program("meson", "install", "-C", built("build"), "--no-rebuild", "--destdir", staged.name)
        return next(pathlib.Path(staged.name).rglob("bin")).parent

    def open_shell(self, prefix):
        packages = [path.parent for folder in ("lib*", "lib/*", "share")
                    for path in prefix.glob(f"{folder}/pkgconfig/sde.pc")]
        self.assertTrue(packages and (prefix / "bin" / "sdetool").exists(), f"libsde is not under {prefix}")
        env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": str(packages[0])}
        self.shell = subprocess.Popen(["bash"], cwd=self.dir, env=env, text=True, start_new_session=True,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addCleanup(self.close_shell)

    def close_shell(self):
        os.killpg(self.shell.pid, signal.SIGKILL)  # with its background job
        self.shell.communicate()

    def enter(self, command):
        """Returns the output and the status, and keeps $? for the next command."""
        self.shell.stdin.write(f"(exit ${{status:-0}}); {{ {command}\n}} </dev/null 2>&1\n"
                               f"status=$?; echo {END}echo $status\n")
        self.shell.stdin.flush()
        printed = ""
        while not printed.endswith(END):
            line = self.shell.stdout.readline()
            self.assertTrue(line, f"the shell ended at: {command}\n{printed}")
            printed += line
        return printed[:-len(END)], int(self.shell.stdout.readline())

    def test_each_command_prints_what_the_page_shows(self):
        self.open_shell(pathlib.Path(PREFIX).resolve() if PREFIX else self.install())
        for name, code in LISTINGS.items():
            self.write(name, code)
        for command, shown in STEPS:
            deadline = time.monotonic() + (30 if MAY_BE_EARLY.match(command) else 0)
            printed, status = self.enter(command)
            while not re.fullmatch(pattern(shown), printed) and time.monotonic() < deadline:
                time.sleep(0.05)
                printed, status = self.enter(command)
            if not re.fullmatch(pattern(shown), printed):
                self.assertEqual(printed, shown, command)
            self.assertEqual(status, 1 if "gate failed" in shown else 0, command)


if __name__ == "__main__":
    unittest.main()
