"""Runs the project's programs as a user would. Meson passes their paths in the environment."""
import os
import pathlib
import subprocess
import tempfile
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]


def built(name):
    return os.environ["TEST_" + name.upper().replace("-", "_")]


# A sanitized libsde needs the same flags in whatever links it.
CFLAGS = os.environ.get("TEST_CFLAGS", "").split()
LIBDIR = pathlib.Path(built("libsde")).parent
STOCK_LIBSDE = subprocess.check_output(["cc", "-print-file-name=libsde.so.1"], text=True).strip()


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="sde test ")
        self.addCleanup(scratch.cleanup)
        self.dir = pathlib.Path(scratch.name)

    def write(self, name, content):
        path = self.dir / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def compile(self, output, *arguments, compiler="cc"):
        self.run_program(compiler, "-O1", "-g", *CFLAGS, "-I", SOURCE / "include", *arguments,
                         "-o", output)
        return self.dir / output

    def run_program(self, *command, status=0, env=None, **options):
        options.setdefault("cwd", self.dir)
        result = subprocess.run([str(word) for word in command], capture_output=True, timeout=600,
                                encoding="utf-8", errors="backslashreplace",
                                env={**os.environ, **(env or {})}, **options)
        self.assertEqual(result.returncode, status, f"{command}\n{result.stdout}\n{result.stderr}")
        return result
