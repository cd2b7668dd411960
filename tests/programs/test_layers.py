"""The shape that docs/architecture.md describes: includes run one way, and kinds stay in one folder."""
import graphlib
import re
import unittest

from common import SOURCE

LIBRARY = ["base", "layout", "arena", "thread", "kinds", "registry", "trace", "read", "threshold", "papi", "api"]
TOOL = ["protocol", "util", "symbols", "model", "observe", "input", "launch", "show", "judge", "picture", "export",
        "commands", "plugins"]
# sdetool has the library built in, and may use its lower layers.
SHARED = ["base", "layout", "kinds", "registry"]


def sources(folder):
    return sorted(folder.rglob("*.[ch]"))


def includes(path):
    return re.findall(r'#include "(\w+/\w+)\.h"', path.read_text())


def folders(root):
    return sorted(path.name for path in root.iterdir() if path.is_dir())


class Layers(unittest.TestCase):
    def check(self, folder, allowed):
        self.assertTrue(sources(folder), folder)
        for path in sources(folder):
            self.assertLessEqual({name.split("/")[0] for name in includes(path)}, set(allowed), path)

    def test_the_library(self):
        self.assertEqual(folders(SOURCE / "libsde"), sorted(LIBRARY))
        for place, layer in enumerate(LIBRARY):
            self.check(SOURCE / "libsde" / layer, LIBRARY[:place + 1])

    def test_the_tool(self):
        self.assertEqual(folders(SOURCE / "sdetool"), sorted(TOOL + ["agent"]))
        for place, layer in enumerate(TOOL):
            self.check(SOURCE / "sdetool" / layer, TOOL[:place + 1] + (SHARED if place else []))
        self.check(SOURCE / "sdetool" / "agent", ["base", "layout", "protocol", "agent"])

    def test_no_two_modules_include_each_other(self):
        for root in SOURCE / "libsde", SOURCE / "sdetool":
            graph = {}
            for path in sources(root):
                module = f"{path.parent.name}/{path.stem}"
                graph.setdefault(module, set()).update(set(includes(path)) - {module})
            graphlib.TopologicalSorter(graph).prepare()

    def test_only_a_kinds_own_code_and_its_public_functions_name_it(self):
        """self.c registers events, as a public function does."""
        paths = [path for root in ("libsde", "sdetool") for path in sources(SOURCE / root)
                 if path.parent.name not in ("kinds", "api") and path.name != "self.c"]
        self.assertTrue(paths)
        for path in paths:
            code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
            self.assertEqual(re.findall(r'&sdei_\w+_kind\b|SDE_KIND_\w+|":(?:CNT|SUM|MIN|MAX)"', code), [], path)


if __name__ == "__main__":
    unittest.main()
