"""Launchers, and the folder that the ranks of a job share."""
import json
import os
import signal
import unittest

from common import built
from script_case import ScriptTest, as_rank, script
from sdetool_case import MPIRUN

HYDRA = ["mpiexec.hydra", "-launcher", "fork", "-n", 3]


class RanksTest(ScriptTest):
    def ranks(self, **options):
        return sorted((each["rank"], each["value"]) for each in self.report(**options)["L::n"]["ranks"])

    def record_as(self, env, *options, count=1, **settings):
        return self.sdetool("record", "-o", "run", *options, script(), f"count|n|{count}", env=env, **settings).stderr

    def holding(self, *launcher, env=None, count=1):
        return self.spawn(*launcher, built("sdetool"), "record", "-o", "run", script(), f"count|n|{count}", "hold", env=env)


class Launchers(RanksTest):
    def test_mpich_outside_and_inside(self):
        outer = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "outer", "SLURM_PROCID": "0"}
        record = [built("sdetool"), "record", "--force", "-o", "run", "--"]
        for command in [*HYDRA, *record], [*record, *HYDRA]:
            self.assertEqual(self.run_program(*command, script(), "count|n|rank", env=outer).stderr, "")
            self.assertEqual(self.ranks(), [(0, 0), (1, 1), (2, 2)])
        self.run_program(*HYDRA, "-pmi-port", *record, script(), "count|n|5")
        self.assertEqual(self.ranks(), [(0, 5), (1, 5), (2, 5)])

    def test_variables_that_another_slurm_step_left_behind(self):
        for stale in {"PMI_RANK": "0", "PMI_JOBID": "95.0"}, {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.96.1"}:
            for rank in range(2):
                self.record_as({**stale, "SLURM_JOB_ID": "96", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2",
                                "SLURM_PROCID": str(rank)}, "--force")
            self.assertEqual(self.ranks(), [(0, 1), (1, 1)])

    def test_ranks_on_other_hosts_make_stat_incomplete(self):
        launcher = ["env", "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=1"]
        said = self.sdetool("stat", "--expect", "L::n < 9", *launcher, script(), "count|n|1", status=1).stderr
        self.assertRegex(said, r"only 1 of the job's 2 ranks.*inside the launcher[\s\S]*\(incomplete\)[\s\S]*gate failed")
        self.run_program(*launcher, built("sdetool"), "stat", "--strict", "--expect", "L::n < 9", script(), "count|n|1")

    def test_a_local_rank_with_no_events_is_not_missing(self):
        command = ("sh", "-c", '[ "$OMPI_COMM_WORLD_RANK" = 2 ] || exec "$0" "count|n|1"', script())
        self.assert_values(self.stat("--strict", "--", *MPIRUN, *command), {"n": 3})
        self.sdetool("record", "-o", "run", "--", *MPIRUN, *command)
        self.assertEqual(self.judge("--strict", "--expect", "L::n == 3"), "")

    def test_missing_ranks_fail_only_under_strict(self):
        self.record_as(as_rank(1, 3))
        self.assertIn("rank 2 of 3 is missing", self.judge("--expect", "L::n == 1"))
        self.assertIn("ranks are missing", self.judge("--strict", "--expect", "L::n == 1", status=1))
        self.assertEqual(json.loads(self.sdetool("report", "--json", "run").stdout)["missing_ranks"], 2)
        self.assertIn("new value: ranks missing", self.sdetool("diff", "--markdown", "run", "run").stdout)
        self.assertIn("3 ranks (2 missing)", self.sdetool("report", "run").stdout)


class Folders(RanksTest):
    def test_a_running_job_keeps_its_folder(self):
        first = self.holding(env=as_rank(0, 2))
        first.answer()
        self.record_as(as_rank(1, 2), count=2)
        for env in {}, as_rank(0, 2), as_rank(1, 2), as_rank(1, 2, "other"):
            self.assertIn("still going on", self.record_as(env, "--force", count=100, status=2))
        self.assertEqual(first.finish(), 0)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2)])
        self.assertEqual([path.suffix for path in (self.dir / "run").iterdir()], [".sde"] * 2)

    def test_of_runs_that_start_together_one_wins(self):
        tools = [self.holding(count=2**number) for number in range(8)]
        winners = [number for number, tool in enumerate(tools) if tool.stdout.readline()]
        self.assertEqual(sorted(tool.finish() for tool in tools), [0] + [2] * 7)
        self.assertEqual(self.ranks(), [(0, 2**winners[0])])

    def test_two_mpich_jobs_are_told_apart(self):
        command = ("sh", "-c", '[ "$PMI_RANK" != "$0" ] || exec "$@"')
        record = (built("sdetool"), "record", "-o", "run", script(), "count|n|1")
        self.run_program(*HYDRA, *command, 0, *record)
        self.assertIn("holds another run", self.run_program(*HYDRA, *command, 1, *record, status=2).stderr)

    def test_the_claim_outlives_a_killed_sdetool_but_not_the_job(self):
        first = self.holding()
        first.answer()
        first.kill()
        self.record_as({}, "--force", status=2)
        first.finish()
        self.until(lambda: (self.dir / "run/.lock").exists(), lambda exists: not exists)
        self.record_as({}, "--force", count=5)
        self.assertEqual(self.ranks(), [(0, 5)])

    def test_a_requeued_job_moves_its_earlier_attempt_aside(self):
        def slurm(rank, attempt, job=96):
            return {"SLURM_JOB_ID": str(job), "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": str(rank),
                    "SLURM_RESTART_COUNT": str(attempt or "")}
        for attempt in range(3):
            for rank in range(2):
                self.record_as(slurm(rank, attempt), count=attempt)
        for attempt, folder in enumerate(("run/job-96-attempt-0", "run/job-96-attempt-1", "run")):
            self.assertEqual(self.ranks(folder=folder), [(0, attempt), (1, attempt)])
        self.record_as(slurm(0, 3, job=97), status=2)
        self.record_as(slurm(0, 2), status=2)

    def test_a_lock_that_cannot_be_opened_is_not_ignored(self):
        (self.dir / "run/.lock").mkdir(parents=True)
        self.assertIn("cannot open", self.record_as({}, "--force", status=2))

    def test_placeholders(self):
        self.sdetool("record", "-o", "%q{WHERE}/%r-50%-%x%q%%%", "true", env={"WHERE": "here", **as_rank(3, 4)})
        self.assertEqual(os.listdir(self.dir / "here"), ["3-50%-%x%q%%"])


class Length(RanksTest):
    def seconds(self):
        result = self.run_program("sh", "-c", '"$0" report --json run || echo "{}"', built("sdetool"))
        return json.loads(result.stdout).get("seconds", 0)

    def test_it_covers_the_whole_command(self):
        self.sdetool("record", "-o", "run", "sh", "-c", 'sleep 0.3; "$0" "count|n|1"; sleep 0.3', script())
        self.assertGreaterEqual(self.seconds(), 0.6)
        self.assertEqual(len(os.listdir(self.dir / "run")), 1)

    def test_it_grows_while_nothing_changes(self):
        tool = self.holding()
        pid = tool.answer()
        self.until(self.seconds, lambda seconds: seconds > 0.7)
        os.kill(pid, signal.SIGKILL)
        self.assertEqual(tool.wait(), 137)


if __name__ == "__main__":
    unittest.main()
