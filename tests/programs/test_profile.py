"""Which events a profile samples, and profiles of whole jobs."""
import json
import re
import shutil
import unittest

from common import CFLAGS, built
from script_case import ScriptTest, as_rank, fixture
from sdetool_case import MPIRUN

PLUGIN = """#include <sde.h>
static __attribute__((noinline)) void NAME(void *c) { sde_counter_add(c, 1); }
void count(void *c, int times) { while (times--) NAME(c); }
"""
AT_LOAD = """#include <pthread.h>
#include <sde_optional.h>
static void *work(void *c) { for (int i = 0; i < 5000; i++) sde_counter_add(c, 1); return 0; }
__attribute__((constructor)) static void at_load(void) {
    void *c;
    pthread_t thread;
    papi_sde_create_counter(papi_sde_init("L"), "n", PAPI_SDE_DELTA, &c);
    pthread_create(&thread, 0, work, c);
    pthread_join(thread, 0);
}
void count(void) {}
"""


def weights(table):
    return {name: int(events) for events, name in re.findall(r"(?m)^ *[\d.]+% +(\d+) +#* +(\S+)", table)}


class ProfileTest(ScriptTest):
    def profile(self, *options, scenario, **settings):
        return self.sdetool("profile", "-e", "L::n", *options, "--", fixture("sites"), *scenario.split(),
                            **settings).stderr


class Sampling(ProfileTest):
    def test_sites_that_take_turns_get_half_each(self):
        found = weights(self.profile(scenario="alternate"))
        self.assertEqual(found["first"] + found["second"], 1000000)
        self.assertAlmostEqual(found["first"], 500000, delta=60000)

    def test_the_seed_decides(self):
        tables = [self.profile(*seed, "--every", 100, scenario="alternate")
                  for seed in ([], ["--seed", 0], ["--seed", 7], ["--seed", 7], ["--seed=-1"])]
        self.assertEqual([tables.index(table) for table in tables], [0, 0, 2, 2, 4])
        self.profile("--seed", "x", scenario="alternate", status=2)

    def test_threads_and_children_shorter_than_the_period_are_sampled_fairly(self):
        self.assertEqual(weights(self.profile(scenario="short_threads")), {"first": 3000})
        self.assertAlmostEqual(weights(self.profile("--every", 10, scenario="short_children"))["first"], 1000,
                               delta=300)

    def test_a_large_increment_stands_for_all_its_runs(self):
        self.assertEqual(weights(self.profile(scenario="callers")), {"first": 4000, "second": 4000})

    def test_a_cut_stack_says_so(self):
        self.profile("--folded", "folded", scenario="deep")
        self.assertRegex((self.dir / "folded").read_text(), r"^\[more callers\];(descend;){127}first 1000\n$")

    def test_callers_count_recursion_once(self):
        self.assertEqual(weights(self.profile("--callers", "first", scenario="callers")),
                         {"descend": 3000, "callers": 1000})
        self.assertEqual(weights(self.profile("--callers", "desc*", scenario="callers")), {"callers": 3000})
        self.assertIn("callers", weights(self.profile("--callers", "descend(int, long)", scenario="callers")))
        self.assertIn("did you mean first?", self.profile("--callers", "frist", scenario="callers", status=1))


class Hosts(ProfileTest):
    def test_a_script_of_short_programs_is_sampled_fairly_and_the_same_each_time(self):
        tables = [self.sdetool("profile", "-e", "L::n", "--every", 20, "sh", "-c",
                               'for i in $(seq 60); do "$0" a_few; done', fixture("sites")).stderr for _ in range(2)]
        self.assertAlmostEqual(weights(tables[0])["first"], 600, delta=250)
        self.assertEqual(*tables)

    def test_a_signal_handler_is_charged_with_its_own_events(self):
        result = self.sdetool("profile", "-e", "L::n", "--every", 1, fixture("sites"), "interrupted")
        self.assertEqual(weights(result.stderr), dict(zip(("first", "second"), map(int, result.stdout.split()))))

    def test_sampling_goes_on_after_a_jump_out_of_a_handler(self):
        self.assertEqual(weights(self.profile("--every", 1, scenario="timed_out"))["second"], 1000)

    @unittest.skipIf(CFLAGS, "the sanitizers have their own handlers, frames and rules for forks")
    def test_hosts_that_a_sample_could_harm(self):
        self.assertEqual(weights(self.profile("--every", 1, scenario="wild_call")), {"second": 1})
        self.assertEqual(weights(self.profile("--every", 1, scenario="fork_while_counting"))["second"], 10**10)
        tables = [self.profile("--every", 1, scenario=f"small_stack {room}")
                  for room in range(2048, 8192, 512)]
        for table in tables:
            self.assertRegex(table, "second|1 events are unsampled")
        self.assertEqual(weights(tables[-1]), {"second": 1})


class Plugins(ProfileTest):
    def test_one_that_is_replaced_under_its_own_name(self):
        self.write("plugin.c", PLUGIN)
        for name in ("alpha", "bravo"):
            self.compile(name, "-shared", "-fPIC", f"-DNAME={name}", "plugin.c", built("libsde"))
        table = self.profile("--every", 10, scenario="plugins alpha bravo", env={"HOME": str(self.dir)})
        self.assertEqual(weights(table), {"alpha": 1000, "bravo": 2000})

    def test_a_constructor_that_waits_for_a_thread_that_counts(self):
        """As a plugin, it holds the loader's lock. As a dependency, it runs before the agent's constructor."""
        library = self.compile("library.so", "-shared", "-fPIC", self.write("library.c", AT_LOAD))
        program = self.compile("program", self.write("main.c", "int main(void) { return 0; }"),
                               "-Wl,--no-as-needed", library)
        self.assertEqual(weights(self.sdetool("profile", "-e", "L::n", program).stderr), {"work": 5000})
        self.assertEqual(weights(self.profile(scenario="plugins library.so", env={"HOME": str(self.dir)})),
                         {"work": 5000})

    def test_a_program_that_has_changed_gets_no_names(self):
        program = shutil.copy(fixture("sites"), self.dir / "program")
        self.write("plugin.c", '#include <sde.h>\n#include <stdlib.h>\nvoid count(void *c) { sde_counter_add(c, 1000); '
                               'exit(system("cp /bin/true new && mv new ' + str(program).replace(" ", "\\\\ ") + '")); }')
        self.compile("changer", "-shared", "-fPIC", "plugin.c", built("libsde"))
        self.sdetool("profile", "-e", "L::n", "--folded", "folded", program, "plugins", "changer",
                     env={"HOME": str(self.dir)})
        self.assertRegex((self.dir / "folded").read_text(), r";program\+0x[0-9a-f]+;count 1000\n$")


class Jobs(ProfileTest):
    def test_each_rank_has_files_of_its_own(self):
        self.run_program(*MPIRUN, built("sdetool"), "profile", "-e", "L::n", "-o", "table.%r", "--folded", "100%.%r",
                         "--", fixture("sites"), "alternate")
        self.assertGreater(len({(self.dir / f"table.{rank}").read_text() for rank in range(4)}), 1)
        self.assertEqual(len(list(self.dir.glob("100%.[0-3]"))), 4)
        self.assertIn("every rank writes", self.profile("-o", "table", scenario="callers", env=as_rank(0, 2)))

    def test_a_recording_merges_its_ranks_and_needs_no_binaries(self):
        program = shutil.copy(fixture("sites"), self.dir / "program")
        for rank, (scenario, status) in enumerate([("callers", 0), ("callers", 0), ("reset_and_die", 137)]):
            self.sdetool("record", "-o", "run", "-e", "L::other", "--profile", "L::n=10", "--", program, scenario,
                         env=as_rank(rank, 3), status=status)
        program.unlink()
        self.assertEqual(weights(self.sdetool("report", "--folded", "folded", "run").stdout),
                         {"first": 8110, "second": 8060})
        self.assertRegex((self.dir / "folded").read_text(), r";callers;(descend;){4}first 6000\n")
        self.assertEqual(weights(self.sdetool("report", "--callers", "second", "run").stdout),
                         {"callers": 8000, "reset_and_die": 60})
        profile = json.loads(self.sdetool("report", "--json", "run").stdout)["profile"]
        self.assertEqual((profile["event"], profile["every"], profile["sampled"], profile["places"][0]["function"]),
                         ("L::n", 10, 16170, "first"))

    def test_what_cannot_be_done_is_refused(self):
        self.record(["count|n|5"])
        self.assertIn("record --profile", self.sdetool("report", "--callers", "f", "run", status=2).stderr)
        for options in (["--profile", "L::n"], ["--profile", "L::n=0"], ["--profile=L::n=1", "--profile=L::m=1"]):
            self.sdetool("record", "-o", "other", *options, "true", status=2)
        said = self.sdetool("profile", "-e", "L::a", fixture("phases"), "(a", ")a", status=1).stderr
        self.assertIn("such as L::a:CNT", said)


if __name__ == "__main__":
    unittest.main()
