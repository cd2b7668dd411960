"""Measures fixtures/phases.c, which has regions and a family."""
import json

from script_case import ScriptTest, fixture


class PhasesTest(ScriptTest):
    def command(self, orders):
        return [fixture("phases"), *(orders.split() if isinstance(orders, str) else orders)]

    def measure(self, orders, *options, **settings):
        return self.stat(*options, "--", *self.command(orders), **settings)

    def printed(self, orders, *options, **settings):
        return self.sdetool("stat", *options, "--", *self.command(orders), **settings).stderr

    def tree(self, text=None):
        """By path, as in "a/b", from the given JSON or the last stat's."""
        document = json.loads(text or (self.dir / "out file.json").read_text())
        return {"/".join(name[3:] for name in node["path"]): node for node in document["regions"]}
