"""A fork at an awkward moment gives the child a true copy of the counts, and leaves the totals exact."""
import unittest

from common import CFLAGS
from test_guest import GuestTest

FORKS = 100


@unittest.skipIf("sanitize" in str(CFLAGS), "a sanitizer's own locks do not survive these forks")
class ForkRaces(GuestTest):
    fixture = "fork_races.c"

    def published_and_observed(self, scenario):
        """Gives what the parent counted, and the totals, under SDE_PUBLISH and then under sdetool."""
        (self.dir / "arenas").mkdir()
        counted = self.run_program(self.program, scenario, env={"SDE_PUBLISH": "arenas"}).stdout
        yield int(counted), self.stat("--published", "arenas")
        counted = self.record(self.program, scenario).stdout
        yield int(counted), self.report()

    def test_in_a_signal_handler(self):
        for counted, events in self.published_and_observed("in_a_signal_handler"):
            # Each child may make the one increment that its parent was about to make.
            self.assertIn(events["F::0"]["value"] - counted, range(FORKS + 1))

    def test_while_a_thread_counts(self):
        for counted, events in self.published_and_observed("while_a_thread_counts"):
            self.assertEqual(self.outcome(events["F::0"]), (counted, True))

    def test_on_several_threads(self):
        for _, events in self.published_and_observed("on_several_threads"):
            self.assertEqual([self.outcome(events[f"F::{i}"]) for i in range(4)], [(FORKS, True)] * 4)

    def test_no_child_is_born_with_a_callbacks_lock_held(self):
        self.assertIn("F::locked", self.stat(self.program, "while_a_callback_holds_a_lock"))

    def test_a_child_that_is_terminated_in_malloc_dies(self):
        self.assertIn("F::locked", self.stat(self.program, "and_terminate_in_malloc"))


if __name__ == "__main__":
    unittest.main()
