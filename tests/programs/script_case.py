"""Measures fixtures/script.c, alone or as the ranks of a job."""
import functools
import subprocess
import tempfile

from common import CFLAGS, LIBDIR, SOURCE, built
from job_case import JobTest
from sdetool_case import FIXTURES

SCRATCH = tempfile.TemporaryDirectory()


@functools.cache
def fixture(name):
    subprocess.run(["cc", "-O1", "-g", *CFLAGS, "-D_GNU_SOURCE", "-I", SOURCE / "include", FIXTURES / f"{name}.c",
                    built("libsde"), f"-Wl,-rpath,{LIBDIR}", "-pthread", "-o", f"{SCRATCH.name}/{name}"], check=True)
    return f"{SCRATCH.name}/{name}"


def script():
    return fixture("script")


def as_rank(rank, size, job="job"):
    return {"SDETOOL_RANK": str(rank), "SDETOOL_SIZE": str(size), "SDETOOL_JOB": job}


class ScriptTest(JobTest):
    def setUp(self):
        super(JobTest.__base__, self).setUp()

    def totals(self, *orders, options=(), **settings):
        return self.stat(*options, "--", script(), *orders, **settings)

    def record(self, *ranks, options=(), folder="run", **settings):
        """Each rank is a list of orders."""
        for rank, orders in enumerate(ranks):
            self.sdetool("record", "--force", "-o", folder, *options, "--", script(), *orders,
                         env=as_rank(rank, len(ranks)), **settings)

    def report(self, *options, folder="run", **settings):
        return self.by_name(self.sdetool("report", "--json", *options, folder, **settings).stdout)

    def judge(self, *options, status=0):
        """Returns what report says of the recording."""
        return self.sdetool("report", *options, "run", status=status).stderr

    def assert_values(self, events, expected):
        self.assertEqual({name: events["L::" + name]["value"] for name in expected}, expected)

    def files(self):
        return {str(path.relative_to(self.dir)): path.is_file() and path.read_bytes() for path in self.dir.rglob("*")}
