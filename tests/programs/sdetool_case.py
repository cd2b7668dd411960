import contextlib
import json
import os
import subprocess

from common import SOURCE, STOCK_LIBSDE, ProgramTest, built

FIXTURES = SOURCE / "tests" / "fixtures"
MPIRUN = ["mpirun", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "plm", "isolated",
          *["--allow-run-as-root"] * (os.geteuid() == 0), "-n", 4]
AWKWARD = ['a "quoted", name', "two\nlines", "escape\x1b[31m", "=1+1", "back\\slash # ; %s", "\udcff"]


class SdetoolTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.subject = self.compile("the subject", "-D_GNU_SOURCE", FIXTURES / "subject.c",
                                    STOCK_LIBSDE, "-pthread")

    def typed_subject(self):
        return self.compile("typed", FIXTURES / "typed_subject.c", built("libsde"))

    def sdetool(self, *arguments, **options):
        return self.run_program(built("sdetool"), *arguments, **options)

    @contextlib.contextmanager
    def waiting_subject(self, *arguments):
        """Gives the running tool. Its subject has counted 42, and counts 1 more at the end of its input."""
        with subprocess.Popen([built("sdetool"), *arguments, self.subject, "waits"], cwd=self.dir,
                              text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as tool:
            self.assertEqual(tool.stdout.readline(), "ready\n")
            yield tool

    def by_name(self, text):
        document = json.loads(text)
        self.assertEqual(document["format"], 1)
        return {event["name"]: event for parent in document["events"]
                for event in (parent, *parent.get("modifiers", ()))}

    def stat(self, *arguments, **options):
        self.sdetool("stat", "--json", "-o", "out file.json", *arguments, **options)
        return self.by_name((self.dir / "out file.json").read_text())

    def values(self, events):
        return {name: event["value"] for name, event in events.items()}
