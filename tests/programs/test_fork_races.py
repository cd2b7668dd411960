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

    def test_nor_once_forks_have_stopped_waiting(self):
        self.record("-I1", self.program, "after_a_timeout")
        self.assertFalse(self.report()["F::locked"]["final"])

    def test_a_callback_is_final_only_if_no_child_counted_its_change_again(self):
        counted = int(self.record(self.program, "while_a_callbacks_value_rises").stdout)
        value, is_final = self.outcome(self.report()["F::called"])
        self.assertTrue(value == counted or not is_final, (value, counted))
        self.assertEqual(self.outcome(self.stat(self.program, "beside_an_idle_thread")["F::called"]), (5, True))

    def test_a_child_with_no_fork_handlers_calls_no_callback(self):
        self.assertEqual(self.outcome(self.stat(self.program, "without_handlers")["F::called"]), (1000, False))

    def test_a_callback_that_missed_its_last_call_is_not_made_final_by_the_next(self):
        self.assertFalse(self.stat(self.program, "after_a_callback_is_replaced")["F::called"]["final"])

    def test_a_removed_group_is_as_final_as_its_variable(self):
        self.assertEqual([[self.outcome(events[name]) for name in ("F::variable", "F::group")]
                          for _, events in self.published_and_observed("with_a_variable_in_a_group")],
                         [[(10, False)] * 2, [(10, True)] * 2])

    def test_a_child_that_is_terminated_in_malloc_dies(self):
        self.assertIn("F::locked", self.stat(self.program, "and_terminate_in_malloc"))


if __name__ == "__main__":
    unittest.main()
