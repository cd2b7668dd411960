"""Every C example in the manual is a file in docs/examples, and prints what the manual says."""
import re
import subprocess
import unittest

from common import LIBDIR, SOURCE, ProgramTest, built

EXAMPLES = {path.read_text(): path for path in (SOURCE / "docs" / "examples").glob("*.c")}
# The tutorial's listings are not whole programs. test_tutorial.py runs them.
PAGES = [SOURCE / "README.md", *(page for page in (SOURCE / "docs").glob("*.md") if page.stem != "tutorial")]
BLOCK = re.compile(r"^```c\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)


class Examples(ProgramTest):
    def test_the_manual_shows_what_the_examples_print(self):
        check = subprocess.check_output(["pkg-config", "--libs", "check"], text=True).split()
        shown = set()
        for page in PAGES:
            for code, output in BLOCK.findall(page.read_text()):
                self.assertIn(code, EXAMPLES.keys(), f"{page.name} shows code that is not an example")
                shown.add(code)
                libraries = check if "sde_check.h" in code else ["-lpapi"] * ("papi.h" in code)
                program = self.compile("example", EXAMPLES[code], built("libsde"), *libraries)
                printed = self.run_program(program, env={"LD_LIBRARY_PATH": str(LIBDIR),
                                                         "ASAN_OPTIONS": "detect_leaks=0"}).stdout
                self.assertEqual(printed, output)
                if "papi.h" not in code:
                    self.assertLessEqual(code.count("\n"), 25)
        self.assertEqual(shown, set(EXAMPLES))


if __name__ == "__main__":
    unittest.main()
