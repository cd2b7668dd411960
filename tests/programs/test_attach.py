"""Reading processes that were started without sdetool: ps, -p, --core and --per-thread."""
import csv
import io
import json
import os
import pathlib
import resource
import shutil
import signal
import sys
import unittest

from common import CFLAGS, LIBDIR, STOCK_LIBSDE, built
from job_case import JobTest

BUSY = ("start", "count 1000", "set_depth 7", "send_bytes 64", "record 10")
TOTALS = {"work": 1000, "depth": 7, "bytes": 64, "both": 1064, "latency": 10, "latency:P99": 10, "sizes": 10,
          "keys": 10}
NOBODY = 65534
needs_root = unittest.skipIf(os.geteuid() != 0, "needs root")
unsanitized = unittest.skipIf(CFLAGS, "not under a sanitizer")


class Attach(JobTest):
    def test_the_totals_so_far_are_current_and_pass_gates(self):
        for env in {}, self.publishing:
            job = self.job(*BUSY, env=env)
            events = self.stat("-p", job.pid)
            self.assert_values(events, TOTALS)
            for name in TOTALS:
                self.assertEqual([events["Job::" + name].get(key) for key in ("current", "final")], [True, False])
            result = self.sdetool("stat", "-p", job.pid, "-e", "Job::work", "--expect", "Job::depth == 7")
            self.assertEqual(result.stderr.split(), ["1000", "Job::work"])
            self.sdetool("stat", "-p", job.pid, "--expect", "Job::work < 1000", status=1)
            self.assertIn("Job::work,counter,1000,,current,", self.sdetool("stat", "-p", job.pid, "--csv").stderr)

    def test_the_process_is_not_woken(self):
        job = self.job(*BUSY)
        status = pathlib.Path(f"/proc/{job.pid}/status")
        self.until(status.read_text, lambda text: "sleeping" in text)

        def switches():
            return [line for line in status.read_text().splitlines() if "ctxt_switches" in line]
        before = switches()
        self.stat("-p", job.pid, "--per-thread", "--duration", "50ms")
        self.assertEqual(switches(), before)

    def test_a_stopped_process(self):
        job = self.job(*BUSY)
        job.send_signal(signal.SIGSTOP)
        self.assert_values(self.stat("-p", job.pid), TOTALS)

    @unsanitized
    def test_a_stripped_static_program(self):
        program = self.build("static", "-static", "-s", built("libsde_static"))
        self.assert_values(self.stat("-p", self.job(*BUSY, program=program).pid), TOTALS)

    def test_a_library_that_was_replaced_on_disk(self):
        shutil.copy(LIBDIR / "libsde.so.1", self.dir)
        job = self.job(*BUSY, env={"LD_LIBRARY_PATH": str(self.dir)})
        (self.dir / "libsde.so.1").unlink()
        shutil.copy(STOCK_LIBSDE, self.dir / "libsde.so.1")
        self.assertIn("libsde.so.1 (deleted)", pathlib.Path(f"/proc/{job.pid}/maps").read_text())
        self.assert_values(self.stat("-p", job.pid), TOTALS)

    def test_a_published_process_whose_file_was_removed(self):
        job = self.job(*BUSY, env=self.publishing)
        shutil.rmtree(self.folder)
        self.assert_values(self.stat("-p", job.pid), TOTALS)

    def test_a_process_that_could_not_publish(self):
        job = self.job(*BUSY, env={"SDE_PUBLISH": "/no/such/folder"})
        child = job.order("fork_child", "count 5")
        self.assert_values(self.stat("-p", f"{job.pid},{child}"), {**TOTALS, "work": 1005, "both": 1069})

    @unsanitized
    def test_a_process_whose_main_thread_has_left(self):
        job = self.job(*BUSY)
        job.order("end_main_thread", "count 1")
        self.assert_values(self.stat("-p", job.pid), {"work": 1001, "depth": 7})

    def test_several_processes_are_added_once_each(self):
        first, second = self.job(*BUSY), self.job("start", "count 5", "record 1000", env=self.publishing)
        events = self.stat("-p", f"{first.pid},{second.pid}", "-p", first.pid)
        self.assert_values(events, {"work": 1005, "latency": 20, "latency:P99": 1000, "latency:MEAN": 505})

    def test_a_forked_child_has_only_its_own_counts(self):
        for env in {}, self.publishing:
            job = self.job(*BUSY, env=env)
            child = job.order("fork_child")
            both = f"{job.pid},{child}"
            self.assert_values(self.stat("-p", both), TOTALS)
            job.order("count 5", "send_bytes 2", "record 50")
            own = {"work": 5, "bytes": 2, "both": 7, "latency": 10, "latency:MIN": 50, "sizes": 10, "keys": 10}
            self.assert_values(self.stat("-p", child), own)
            self.assert_values(self.stat("-p", both), {"work": 1005, "bytes": 66, "latency": 20, "depth": 7})
            grandchild = job.order("fork_child", "count 3", "record 70", "read_itself")
            self.assertEqual(job.stderr.readline(), "work 1008, latency 30\n")
            events = self.stat("-p", grandchild, "--per-thread")
            self.assert_values(events, {"work": 3, "latency": 10, "latency:MIN": 70})
            self.assertEqual([(each["tid"], each["value"]) for each in events["Job::work"]["threads"]],
                             [(grandchild, 3)])

    def test_a_childs_level_counts_once_it_has_changed_it(self):
        for env in {}, self.publishing:
            job = self.job(*BUSY, env=env)
            child = job.order("fork_child", "count 1")
            self.assert_values(self.stat("-p", child), {"depth": 7})
            job.order("set_depth 3")
            self.assert_values(self.stat("-p", child), {"depth": 3})
            self.assert_values(self.stat("-p", f"{job.pid},{child}"), {"depth": 10})

    @unsanitized
    def test_a_process_whose_threads_keep_ending(self):
        job = self.job(*BUSY)
        job.order("churn")
        for _ in range(10):
            self.assert_values(self.stat("-p", job.pid), {"work": 1000})

    def test_a_variable_that_was_replaced_unseen_is_not_current(self):
        events = self.stat("-p", self.job(*BUSY, "replace_bytes", "send_bytes 1").pid)
        self.assertEqual([events["Job::bytes"].get(key, False) for key in ("current", "final")], [False, False])

    def test_a_child_that_has_only_changed_a_variable(self):
        job = self.job(*BUSY)
        child = job.order("fork_child", "send_bytes 2")
        self.assert_values(self.stat("-p", child), {"work": 0, "bytes": 2, "both": 2, "latency": 0, "keys": 0})

    def test_what_cannot_be_read_is_unavailable_or_stale(self):
        job = self.job(*BUSY)
        for mark, values in (("unavailable", [None, None, None]), ("stale", [42, 1042, 10])):
            events = self.stat("-p", job.pid)
            for name, value in zip(("Job::answer", "Job::with answer", "Job::sizes:MED"), values):
                self.assertEqual([events[name].get(key) for key in ("value", mark, "current")], [value, True, None])
                result = self.sdetool("stat", "-p", job.pid, "-e", name, "--expect", name + " >= 0", status=1)
                self.assertRegex(result.stderr, rf"(?s)\({mark}\).*gate failed.*{mark}")
                self.assertIn(f",{mark},", self.sdetool("stat", "-p", job.pid, "-e", name, "--csv").stderr)
            job.order("read_itself")

    def test_a_library_that_has_shut_down_keeps_its_counts(self):
        job = self.job(*BUSY, "shut_down")
        events = self.stat("-p", job.pid)
        self.assert_values(events, {"work": 1000, "latency": 10, "bytes": None, "both": None})
        self.assertTrue(events["Job::both"]["unavailable"])

    def test_a_callback_that_sdetool_may_not_call_is_stale(self):
        events = self.stat("--no-callbacks", "--", self.program, *BUSY, "read_itself", input="")
        self.assertEqual([events["Job::" + name].get("stale") for name in ("answer", "with answer", "sizes:MED")],
                         [True, True, None])

    def test_the_output_is_named_by_the_processs_rank(self):
        self.sdetool("stat", "-p", self.job(*BUSY, env={"PMI_RANK": "3"}).pid, "-o", "out.%r")
        self.assertIn("Job::work", (self.dir / "out.3").read_text())

    def test_list(self):
        job = self.job(*BUSY)
        listing = self.sdetool("list", "-p", job.pid).stdout
        self.assertIn("Job::work  [counter, integer, delta]\n    Items done.", listing)
        self.assertIn("Total: 9 events", listing)
        self.assertIn("Job::sizes:MED", self.by_name(self.sdetool("list", "--json", "-p", job.pid).stdout))

    def test_ps(self):
        ranked = self.job("start", "register_awkward_names", env={"PMI_RANK": "3", "PMI_SIZE": "4"})
        plain, idle = self.job("start"), self.job()
        found = {each["pid"]: each for each in json.loads(self.sdetool("ps", "--json").stdout)["processes"]}
        self.assertEqual(found[ranked.pid], {"pid": ranked.pid, "rank": 3, "libraries": ["Job", "s"],
                                             "command": f"{self.program} start register_awkward_names"})
        self.assertIsNone(found[plain.pid]["rank"])
        self.assertNotIn(idle.pid, found)
        self.assertRegex(self.sdetool("ps").stdout, rf"(?m)^ *{ranked.pid} +3  /.*names +Job, s$")


class OverTime(JobTest):
    def follow(self, job, *arguments):
        """Gives the tool once it has printed its first interval."""
        tool = self.spawn(built("sdetool"), "stat", "-p", job.pid, "-I", "20ms", "--json", "-o", "-", *arguments)
        self.assert_values(self.by_name(tool.stdout.readline()), {"work": 0, "depth": 7, "latency": 0})
        return tool

    def see(self, tool, name, value):
        seen = 0
        while seen < value:
            seen += self.by_name(tool.stdout.readline())[name]["value"]
        self.assertEqual(seen, value)

    def totals(self, tool, status=0):
        output, errors = tool.stdout.readlines(), tool.stderr.read()
        self.assertEqual(tool.wait(), status, errors)
        self.assertNotIn("time", json.loads(output[-1]))
        return self.by_name(output[-1]), errors

    def test_intervals_until_ctrl_c(self):
        job = self.job(*BUSY)
        tool = self.follow(job, "--expect", "Job::work == 1030")
        job.order("count 30")
        self.see(tool, "Job::work", 30)
        tool.send_signal(signal.SIGINT)
        events, errors = self.totals(tool)
        self.assertEqual((events["Job::work"]["value"], events["Job::work"]["current"], errors), (1030, True, ""))
        self.assertEqual(job.finish(), 0)

    def test_a_duration_gives_the_change(self):
        job = self.job(*BUSY)
        tool = self.follow(job, "--duration", "1h", "--per-thread", "--expect", "Job::work == 30")
        job.order("count 30", "record 5000", "set_depth 2")
        tool.send_signal(signal.SIGTERM)
        events, _ = self.totals(tool)
        self.assert_values(events, {"work": 30, "depth": 2, "bytes": 0, "latency": 10, "latency:MEAN": 5000})
        self.assertAlmostEqual(events["Job::latency:MIN"]["value"], 5000, delta=50)
        self.assertEqual([each["value"] for each in events["Job::work"]["threads"]], [30])
        self.assert_values(self.stat("-p", job.pid, "--duration", "30ms"), {"work": 0, "latency:P50": None})

    def test_a_change_is_never_taken_across_a_reset_or_from_a_stale_value(self):
        job = self.job(*BUSY)
        tool = self.follow(job, "--duration", "1h", "--expect", "Job::both <= 0")
        job.order("reset", "count 3")
        tool.send_signal(signal.SIGINT)
        self.assert_values(self.totals(tool, status=1)[0], {"work": 3, "both": None})
        job.order("read_itself")
        self.assert_values(self.stat("-p", job.pid, "--duration", "1ms"), {"with answer": None, "answer": 42})

    def test_a_replaced_variable_gives_no_negative_change(self):
        job = self.job(*BUSY)
        tool = self.follow(job, "--duration", "1h")
        job.order("replace_bytes", "send_bytes 1")
        tool.send_signal(signal.SIGINT)
        self.assert_values(self.totals(tool)[0], {"bytes": None})

    def test_the_end_of_the_process(self):
        for env, is_final in ({}, False), (self.publishing, True):
            job = self.job(*BUSY, env=env)
            tool = self.follow(job)
            job.order("count 30")
            self.see(tool, "Job::work", 30)
            job.kill()
            events, errors = self.totals(tool)
            work = events["Job::work"]
            self.assertEqual((work["value"], work["final"], "current" in work), (1030, is_final, False))
            self.assertEqual("gone with it" in errors, not is_final)

    def test_an_exec_never_gives_the_new_programs_numbers(self):
        """Without address randomisation, the new program has its arena in the same place."""
        job = self.spawn("setarch", "-R", self.program, *BUSY)
        job.answer()
        tool = self.follow(job)
        job.order("run_again")
        events, errors = self.totals(tool)
        self.assert_values(events, {"work": 1000, "depth": 7})
        self.assertIn("ran another program", errors)
        self.assert_values(self.stat("-p", job.pid), {"work": 7})

    def test_a_process_that_registers_later(self):
        job = self.job()
        self.assertIn("no events of its own yet", self.sdetool("stat", "-p", job.pid).stderr)
        tool = self.spawn(built("sdetool"), "stat", "-p", job.pid, "-I", "20ms", "--json", "-o", "-")
        tool.stdout.readline()
        job.order("start", "count 9")
        tool.send_signal(signal.SIGINT)
        self.assert_values(self.totals(tool)[0], {"work": 9})

    def test_record(self):
        job = self.job(*BUSY, env={"PMI_RANK": "1", "PMI_SIZE": "2"})
        other = self.job("start", "count 1", env={"PMI_RANK": "0", "PMI_SIZE": "2"})
        tool = self.spawn(built("sdetool"), "record", "-o", "run", "-I", "10ms", "-p", f"{job.pid},{other.pid}")
        self.until(lambda: [path.stat().st_size for path in self.dir.glob("run/*.sde")],
                   lambda sizes: len(sizes) == 2 and min(sizes) > 500)
        job.order("count 30")
        tool.send_signal(signal.SIGINT)
        self.assertEqual((tool.wait(), tool.stderr.read()), (0, ""))
        result = self.sdetool("report", "--json", "--expect", "Job::work == 1031", "run")
        self.assertEqual(result.stderr, "")
        self.assertCountEqual(self.by_name(result.stdout)["Job::work"]["ranks"],
                              [{"rank": 0, "value": 1}, {"rank": 1, "value": 1030}])
        self.sdetool("report", "--expect", "Job::answer >= 0", "run", status=1)
        samples = csv.DictReader(io.StringIO(self.sdetool("export", "-f", "csv", "-o", "-", "run").stdout))
        values = [row["value"] for row in samples if (row["event"], row["rank"]) == ("Job::work", "1")]
        self.assertEqual((values[0], values[-1]), ("1000", "1030"))

    def test_record_for_a_time(self):
        self.sdetool("record", "-o", "run", "-p", self.job(*BUSY).pid, "--duration", "200ms")
        report = self.sdetool("report", "--json", "run").stdout
        self.assert_values(self.by_name(report), TOTALS)
        self.assertGreaterEqual(json.loads(report)["seconds"], 0.19)


class Threads(JobTest):
    def rows(self, events):
        work = events["Job::work"]
        self.assertEqual(sum(each["value"] for each in work["threads"]), work["value"])
        return sorted((each["name"], each["value"]) for each in work["threads"])

    def test_live_threads_have_their_ids_and_present_names(self):
        for env in {}, self.publishing:
            job = self.job("start", "count 200", "start_workers 3", env=env)
            events = self.stat("-p", job.pid, "--per-thread")
            self.assertEqual(self.rows(events), [("job", 200), ("worker 1", 100), ("worker 2", 200), ("worker 3", 300)])
            self.assertEqual({str(each["tid"]) for each in events["Job::work"]["threads"]},
                             set(os.listdir(f"/proc/{job.pid}/task")))
            self.assertEqual(events["Job::work"]["imbalance"], 1.5)
            self.assertEqual([name for name in events if "threads" in events[name]], ["Job::work"])
        self.assertRegex(self.sdetool("stat", "-p", job.pid, "--per-thread").stderr,
                         rf"800 +Job::work +imbalance 1.50\n +200 +thread {job.pid} job\n")
        table = self.sdetool("stat", "-p", job.pid, "--per-thread", "--csv", "-e", "Job::work", "-o", "-").stdout
        self.assertEqual([(row["value"], row["tid"], row["thread"]) for row in csv.DictReader(io.StringIO(table))][:2],
                         [("800", "", ""), ("200", str(job.pid), "job")])

    def test_one_thread_has_no_imbalance(self):
        self.assertIsNone(self.stat("-p", self.job(*BUSY).pid, "--per-thread")["Job::work"]["imbalance"])

    def test_exited_threads_are_never_charged_to_the_next(self):
        job = self.job("start", "run_workers_in_turn 4")
        self.assertEqual(self.rows(self.stat("-p", job.pid, "--per-thread")),
                         [("(other threads)", 600), ("worker 4", 400)])

    def test_a_reset_starts_every_row_again(self):
        orders = ("start", "run_workers_in_turn 3", "count 9", "reset", "count 5")
        self.assertEqual(self.rows(self.stat("-p", self.job(*orders).pid, "--per-thread")), [("job", 5)])
        self.assertEqual(self.rows(self.stat("--per-thread", "--", self.program, *orders, input="")), [("job", 5)])

    def test_a_commands_exited_threads_keep_their_rows_up_to_the_limit(self):
        events = self.stat("--per-thread", "--", self.program, "start", "run_workers_in_turn 4100", input="")
        kept = [(f"worker {place}", 100 * place) for place in (*range(1, 4097), 4100)]
        self.assertEqual(self.rows(events), sorted([("(other threads)", 100 * (4097 + 4098 + 4099)), *kept]))

    def test_a_forked_child_has_rows_of_its_own(self):
        events = self.stat("--per-thread", "--", self.program, "start", "count 9", input="fork_child\ncount 4\n")
        self.assertEqual(self.rows(events), [("job", 4), ("job", 9)])


class Refusals(JobTest):
    def refused(self, pid, words, *tool, **options):
        for command in ("stat",), ("list",), ("record", "-o", "never"):
            result = self.run_program(*(tool or [built("sdetool")]), *command, "-p", pid, status=2, **options)
            self.assertIn(words, result.stderr)
        self.assertFalse((self.dir / "never").exists())

    def test_no_such_process(self):
        job = self.job()
        job.finish()
        self.refused(job.pid, "no such process")
        self.sdetool("stat", "-p", job.pid, "-o", "out", status=2)
        self.assertFalse((self.dir / "out").exists())

    def test_no_libsde(self):
        self.refused(os.getpid(), "has no libsde")

    def test_stock_libsde(self):
        self.refused(self.job(program=self.stock_user()).pid, "PAPI's own, or our first release")

    def stock_user(self):
        script = f"import ctypes; ctypes.CDLL({STOCK_LIBSDE!r}); print(0, flush=True); input()"
        self.write("stock", f"#!{sys.executable}\n{script}").chmod(0o755)
        return self.dir / "stock"

    @unittest.skipIf(os.uname().machine != "x86_64", "x86-64 only")
    def test_a_32_bit_process(self):
        self.write("a.s", ".globl _start\n_start: mov $29, %eax\nint $0x80\n")
        self.run_program("cc", "-m32", "-nostdlib", "-static", "a.s", "-o", "narrow")
        try:
            process = self.spawn(self.dir / "narrow")
        except OSError:
            self.skipTest("the kernel runs no 32-bit programs")
        self.until(pathlib.Path(f"/proc/{process.pid}/status").read_text, lambda text: "sleeping" in text)
        self.refused(process.pid, "32-bit")

    def test_a_fork_without_handlers(self):
        job = self.job(*BUSY)
        self.refused(job.order("fork_child 1"), "cannot be told from its parent's")

    def as_nobody(self):
        self.dir.chmod(0o777)
        self.folder.chmod(0o777)
        shutil.copy(LIBDIR / "libsde.so.1", self.dir)
        return shutil.copy(built("sdetool"), self.dir)

    @needs_root
    @unsanitized
    def test_another_users_process(self):
        self.refused(self.job(*BUSY).pid, "belongs to another user (root)", self.as_nobody(), user=NOBODY)

    @needs_root
    @unsanitized
    def test_a_process_that_the_kernel_hides(self):
        tool = self.as_nobody()
        job = self.job(*BUSY, "hide", user=NOBODY, env={"LD_LIBRARY_PATH": str(self.dir)})
        self.refused(job.pid, "SDE_PUBLISH", tool, user=NOBODY)

    @unsanitized
    def test_without_leave_to_read_memory_a_published_process_is_still_found(self):
        """Like Yama, this lets /proc/PID/maps be read, and refuses process_vm_readv."""
        self.write("refuse.c", "#include <errno.h>\nlong process_vm_readv(void) { errno = EPERM; return -1; }")
        env = {"LD_PRELOAD": "./" + self.compile("refuse.so", "-shared", "-fPIC", "refuse.c").name}
        self.refused(self.job(*BUSY).pid, "SDE_PUBLISH", env=env)
        job = self.job(*BUSY, env=self.publishing)
        events = self.stat("-p", job.pid, env=env)
        self.assert_values(events, {"work": 1000, "depth": None})
        self.assertTrue(events["Job::depth"]["unavailable"])
        self.assert_values(self.stat("-p", job.order("fork_child", "count 5"), env=env), {"work": 5})

    def test_bad_usage(self):
        for arguments, words in ((("-p", "12x"), "process ids"), (("-p", ""), "process ids"),
                                 (("-p", 1, "--", "true"), "either -p or a command"),
                                 (("-p", 1, "--core", "x"), "only one of"),
                                 (("--duration", "1s", "--", "true"), "goes with -p"),
                                 (("-p", 1, "--duration", "10"), "with its unit"),
                                 (("--core", "x", "-I", "1s"), "-I needs"),
                                 (("-p", 1, "--prometheus", "--json"), "choose one")):
            self.assertIn(words, self.sdetool("stat", *arguments, status=2).stderr)


@unsanitized
class Cores(JobTest):
    def crash(self, *orders, **options):
        if pathlib.Path("/proc/sys/kernel/core_pattern").read_text()[0] in "|/" or \
                resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
            self.skipTest("the kernel leaves no core file in the working folder")
        before = set(self.dir.iterdir())
        job = self.spawn("sh", "-c", 'ulimit -c "$(ulimit -Hc)"; exec "$@"', "sh", options.pop("program", self.program),
                         *orders, "abort", **options)
        self.assertEqual(job.wait(), -signal.SIGABRT)
        (core,) = set(self.dir.iterdir()) - before
        return core.rename(self.dir / f"crash of {job.pid}")

    def gcore(self, job):
        self.run_program("gcore", "-o", "taken", job.pid)
        return self.dir / f"taken.{job.pid}"

    def check(self, core):
        events = self.stat("--core", core, "--per-thread")
        self.assert_values(events, {**TOTALS, "answer": None})
        self.assertEqual([events["Job::" + name]["final"] for name in TOTALS], [True] * len(TOTALS))
        self.assertEqual([each["value"] for each in events["Job::work"]["threads"]], [1000])
        self.sdetool("stat", "--core", core, "--expect", "Job::answer == 0", status=1)

    def test_the_kernels(self):
        self.check(self.crash(*BUSY))

    def test_a_static_programs_with_the_program_gone(self):
        program = self.build("static", "-static", "-s", built("libsde_static"))
        core = self.crash(*BUSY, program=program)
        program.unlink()
        self.check(core)

    def test_gcores(self):
        job = self.job(*BUSY)
        core = self.gcore(job)
        job.order("count 1")
        self.check(core)

    def test_a_published_process_is_followed_to_its_file(self):
        core = self.crash(*BUSY, env=self.publishing)
        self.check(core)
        self.sdetool("stat", "--published", self.folder, "--prune")
        self.assertRegex(self.sdetool("stat", "--core", core, status=2).stderr, "the arenas/.*arena.*is gone")

    def test_a_published_process_that_ran_on(self):
        job = self.job(*BUSY, env=self.publishing)
        core = self.gcore(job)
        job.order("count 1")
        result = self.sdetool("stat", "--core", core, "--expect", "Job::work == 1000", status=1)
        self.assertIn("ran on after", result.stderr)

    def test_files_that_will_not_do(self):
        whole = self.gcore(self.job(*BUSY)).read_bytes()
        for content, words in ((whole[:len(whole) // 2], "truncated core"), (whole[:100], "truncated core"),
                               (b"", "truncated core"), (b"\x28\xb5\x2f\xfd" * 99, "unpack it first"),
                               (whole[:4] + b"\1" + whole[5:], "32-bit"), (self.program.read_bytes(), "not a core")):
            self.assertIn(words, self.sdetool("stat", "--core", self.write("bad", content), status=2).stderr)
        self.assertIn("cannot read", self.sdetool("stat", "--core", "none", status=2).stderr)
        self.assertIn("no libsde", self.sdetool("stat", "--core", self.gcore(self.spawn("cat")), status=2).stderr)


if __name__ == "__main__":
    unittest.main()
