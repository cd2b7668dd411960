"""Includes run one way, in the order of the tables in docs/architecture.md."""
import re
import unittest

from common import SOURCE

LIBRARY = ["base", "thread", "kinds", "registry", "observe", "papi", "api"]
TOOL = ["base", "protocol", "util", "model", "input", "launch", "show", "export", "commands"]


class Layers(unittest.TestCase):
    def check(self, folder, allowed):
        files = list(folder.glob("*.[ch]"))
        self.assertTrue(files, folder)
        for path in files:
            self.assertLessEqual(set(re.findall(r'#include "(\w+)/', path.read_text())), set(allowed), path)

    def test_the_library(self):
        for place, layer in enumerate(LIBRARY):
            self.check(SOURCE / "libsde" / layer, LIBRARY[:place + 1])

    def test_the_tool(self):
        for place, layer in enumerate(TOOL[1:], 1):
            self.check(SOURCE / "drivers" / "sdetool" / layer, TOOL[:place + 1])
        self.check(SOURCE / "drivers" / "sdetool" / "agent", ["protocol", "agent"])


if __name__ == "__main__":
    unittest.main()
