"""SDE_PUBLISH, and `sdetool stat --published`."""
import contextlib
import os
import pathlib
import random
import resource
import shutil
import struct
import subprocess
import unittest

from common import CFLAGS, LIBDIR, built
from sdetool_case import FIXTURES, SdetoolTest

# Offsets in the header: see docs/arena-format.md.
VERSION, METRICS, BOOT_ID, SEGMENTS = 8, 64, 96, 208
KINDS = {"P::count": 100, "P::latency": 100, "P::latency:P99": 10, "P::latency:MEAN": 10.0, "P::depth": 3,
         "P::seconds": 0.25, "P::answer": 42, "P::sum": 100.25, "P::sizes": 7, "P::keys": 6}
needs_root = unittest.skipIf(os.geteuid() != 0, "needs root")


class PublishTest(SdetoolTest):
    def setUp(self):
        super(SdetoolTest, self).setUp()
        self.program = self.compile("publisher", "-D_GNU_SOURCE", FIXTURES / "publisher.c", built("libsde"),
                                    f"-Wl,-rpath,{LIBDIR}")
        self.folder = self.dir / "the arenas"
        self.folder.mkdir()

    def publish(self, *scenario, folder=None, env=None, **options):
        return self.run_program(self.program, *scenario, **options,
                                env={"SDE_PUBLISH": str(folder or self.folder.name), **(env or {})})

    def published(self, *arguments, **options):
        return self.stat("--published", self.folder, *arguments, **options)

    def files(self):
        return sorted(self.folder.iterdir())

    def assert_totals(self, events, expected, final=True):
        self.assertEqual({name: (events[name]["value"], events[name]["final"]) for name in expected},
                         {name: (value, final) for name, value in expected.items()})

    @contextlib.contextmanager
    def running(self, scenario):
        with subprocess.Popen([self.program, scenario], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env={**os.environ, "SDE_PUBLISH": str(self.folder)}) as process:
            yield process


class Publishing(PublishTest):
    def test_every_kind_is_there_after_the_end(self):
        self.publish("kinds")
        events = self.published()
        self.assert_totals(events, {name: value for name, value in KINDS.items() if name != "P::answer"})
        self.assert_totals(events, {"P::answer": 42, "P::sizes:MED": None}, final=False)
        self.assertEqual([events["P::count"]["description"], events["P::latency"]["unit"],
                          events["P::depth"]["label"]], ["Things counted.", "us", "deep"])
        self.assertNotIn("distinct", events["P::keys"])

    def test_one_private_file_and_no_thread_or_descriptor(self):
        alone = self.run_program(self.program, "describes_itself").stdout
        self.assertEqual(self.files(), [])
        self.assertEqual(self.publish("describes_itself", preexec_fn=lambda: os.umask(0o277)).stdout, alone)
        self.assertEqual([file.stat().st_mode & 0o777 for file in self.files()], [0o600])

    def test_a_process_with_nothing_to_count_leaves_no_file(self):
        self.publish("registers_nothing")
        self.assertEqual(self.files(), [])
        self.publish("forks_to_exec")
        self.assertEqual(len(self.files()), 1)

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_a_static_and_stripped_program_publishes_and_has_the_note(self):
        self.program = self.compile("static", "-static", "-s", "-Wl,--gc-sections", "-D_GNU_SOURCE",
                                    FIXTURES / "publisher.c", built("libsde-static"), "-pthread")
        self.publish("kinds")
        self.assert_totals(self.published(), {"P::count": 100, "P::depth": 3})
        self.assertRegex(self.run_program("readelf", "--notes", self.program).stdout, r"libsde\s+0x00000004")

    def test_a_folder_that_cannot_be_used_changes_nothing(self):
        alone = self.run_program(self.program, "describes_itself").stdout
        for folder, cause in (("missing", "No such file"), (self.write("file", ""), "Not a directory"),
                              ("x" * 5000, "too long")):
            quiet = self.publish("describes_itself", folder=folder)
            self.assertEqual((quiet.stdout, quiet.stderr), (alone, ""))
            self.assertIn(cause, self.publish("describes_itself", folder=folder, env={"PAPI_VERBOSE": "1"}).stderr)

    def in_own_file_system(self, options, script):
        """Runs a script, with the folder mounted anew and "$0" for the program."""
        prefix = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
        mount = f'mount -t tmpfs -o {options} none "$SDE_PUBLISH"'
        env = {"SDE_PUBLISH": str(self.folder), "PAPI_VERBOSE": "1"}
        if subprocess.run([*prefix, mount], env={**os.environ, **env}, capture_output=True).returncode:
            self.skipTest("cannot mount a file system")
        return self.run_program(*prefix, f"{mount} && {script}", self.program, built("sdetool"), env=env)

    def test_a_read_only_or_full_folder_changes_nothing(self):
        for options, cause in (("ro", "Read-only"), ("size=4k", "No space"), ("size=256k", "No space")):
            result = self.in_own_file_system(options, '"$0" grows 20')
            self.assertEqual(result.stdout, "20 1\n")
            self.assertIn(cause, result.stderr)

    def test_totals_are_incomplete_once_the_folder_is_full(self):
        result = self.in_own_file_system("size=256k", '"$0" grows 20 && ! "$1" stat --published "$SDE_PUBLISH" '
                                                      '--expect "P::count > 0"')
        self.assertRegex(result.stderr, r"(?s)could not publish.*No space.*P::count +\(incomplete\).*gate failed")

    def test_the_file_grows_after_a_change_of_folder(self):
        self.assertEqual(self.publish("grows", 1000).stdout, "1000 1\n")
        self.assertGreater(self.files()[0].stat().st_size, 32 << 20)
        self.assert_totals(self.published(), {"P::count": 1000, "P::h1": 1, "P::h1000": 1})

    def test_a_limit_on_file_size_raises_no_signal(self):
        for size, status in ((0, 0), (100000, 1)):
            result = self.publish("grows", 20, env={"GCOV_PREFIX": os.devnull},
                                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
            self.assertEqual(result.stdout, "20 1\n")
            self.assertEqual("File too large" in self.sdetool("stat", "--published", self.folder,
                                                              status=status).stderr, size > 0)

    @unittest.skipIf(CFLAGS, "a sanitizer reserves terabytes")
    def test_a_small_address_space_is_enough(self):
        self.publish("kinds", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (24 << 20, 24 << 20)))
        self.assert_totals(self.published(), {"P::count": 100})

    def test_a_variable_that_was_unmapped_is_not_touched(self):
        self.publish("unmaps_its_variable")
        self.publish("unmaps_its_variable", "and shuts down")
        self.assert_totals(self.published(), {"P::gone": None}, final=False)

    def test_it_still_works_under_sdetool(self):
        self.assert_totals(self.stat(self.program, "kinds", env={"SDE_PUBLISH": self.folder.name}), KINDS)
        self.assert_totals(self.published(), {**KINDS, "P::sizes:MED": 3})
        self.assert_totals(self.stat(self.program, "kinds", env={"SDE_PUBLISH": "missing"}), KINDS)


class Lives(PublishTest):
    """The program checks what it reads itself, and must pass with a private arena too."""

    def totals_of(self, scenario):
        self.run_program(self.program, scenario)
        self.publish(scenario)
        return self.published()

    def test_a_child_inherits_the_counts_and_shows_only_its_own(self):
        self.assert_totals(self.totals_of("generations"), {
            "P::count": 3030, "P::latency": 3030, "P::depth": 3, "P::sum": 3033, "P::sizes": 7, "P::keys": 5})

    def test_a_fork_handler_that_runs_inside_ours_counts_in_the_right_process(self):
        self.assert_totals(self.totals_of("counts_in_fork_handlers"), {"P::count": 12, "P::latency": 12})

    def test_a_child_with_no_fork_handlers_leaves_its_parent_alone(self):
        self.assert_totals(self.totals_of("forks_without_handlers"), {"P::count": 15, "P::latency": 15})

    def test_a_reset_in_a_child_takes_nothing_from_its_parent(self):
        self.assert_totals(self.totals_of("child_resets"), {"P::count": 102, "P::sizes": 11})

    def test_totals_go_on_over_restarts(self):
        self.assert_totals(self.totals_of("restarts"), {
            "P::count": 6, "P::latency": 9, "P::latency:MAX": 60, "P::latency:P50": 10, "P::depth": 15,
            "P::sum": 15, "P::sizes": 6, "P::keys": 9})
        events = self.stat(self.program, "restarts")
        self.assertEqual([(events[name]["value"], "estimate" in events[name])
                          for name in ("P::sizes:MAX", "P::sizes:MED", "P::keys")], [(2, False), (1, False), (9, True)])

    def test_a_name_that_changes_its_kind_starts_again(self):
        event = self.totals_of("changes_kind")["P::count"]
        self.assertEqual((event["kind"], event["value"], event["final"]), ("variable", 3, True))

    @needs_root
    def test_a_child_that_cannot_publish_tells_its_parents_file(self):
        self.publish("forks_as_another_user", env={"ASAN_OPTIONS": "detect_leaks=0"})
        event = self.published("--expect", "P::count >= 0", status=1)["P::count"]
        self.assertEqual((event["value"], event["final"], event["incomplete"]), (1, False, True))


class Reading(PublishTest):
    def test_the_living_are_read_and_only_the_dead_are_pruned(self):
        self.publish("kinds")
        with self.running("waits") as process:
            process.stdout.readline()
            self.assert_totals(self.published("--prune"), {"P::count": 142}, final=False)
            self.assertEqual([file.name.split("-")[0] for file in self.files()], [str(process.pid)])
            if yama_allows_siblings():
                self.assert_totals(self.published(), {"P::depth": 7}, final=False)
            process.kill()
        events = self.published("--prune", "--expect", "P::count == 42")
        self.assert_totals(events, {"P::count": 42})
        self.assertEqual((events["P::depth"]["final"], self.files()), (False, []))
        self.assertIn("no process has published", self.sdetool("stat", "--published", self.folder).stderr)

    def test_a_child_does_not_keep_its_parent_alive(self):
        with self.running("leaves_an_idle_child") as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            self.assert_totals(self.published(), {"P::count": 1})

    def test_nothing_is_pruned_if_the_totals_cannot_be_written(self):
        self.publish("kinds")
        self.sdetool("stat", "--published", self.folder, "--prune", "-o", "/dev/full", status=1)
        self.assertEqual(len(self.files()), 1)

    def patched(self, offset, content):
        (file,) = self.files()
        with open(file, "r+b") as stream:
            stream.seek(offset)
            stream.write(content)
        return file

    def test_another_hosts_file_is_never_final_nor_pruned(self):
        self.publish("kinds")
        self.patched(BOOT_ID, b"another")
        self.assert_totals(self.published("--prune"), {"P::count": 100}, final=False)
        self.assertEqual(len(self.files()), 1)

    def test_a_bad_file_is_named_and_kept_and_passes_no_gate(self):
        self.publish("kinds")
        (good,) = self.files()
        content = good.read_bytes()
        (first,), (base,) = struct.unpack_from("Q", content, METRICS), struct.unpack_from("Q", content, SEGMENTS)

        def changed(offset, number, width="Q"):
            return content[:offset] + struct.pack(width, number) + content[offset + struct.calcsize(width):]
        for bad, message in ((b"", "cut short"), (content[:100], "cut short"), (content[:-1], "cut short"),
                             (b"text\n" * 999, "not an arena"), (changed(VERSION, 2, "I"), "format version 2"),
                             (changed(VERSION, 1 << 24, "I"), "byte order"), (changed(METRICS, 8), "damaged"),
                             (changed(first - base + 8, first), "no end"), (changed(SEGMENTS + 16, 1), "damaged")):
            self.write("the arenas/bad.arena", bad)
            said = self.sdetool("stat", "--published", self.folder, "--prune", "--expect", "P::count > 0", status=1).stderr
            self.assertRegex(said, f"(?s)bad.arena' [^\n]*{message}.*100 +P::count +\\(incomplete\\).*gate failed")
            self.assertEqual([file.name for file in self.files()], ["bad.arena"])
            good.write_bytes(content)

    def test_a_copy_of_a_file_is_counted_once(self):
        self.publish("kinds")
        shutil.copy(self.files()[0], self.folder / "copy.arena")
        self.assert_totals(self.published(), {"P::count": 100})

    def test_only_an_old_draft_is_pruned(self):
        old, new = (self.write(f"the arenas/{name}.arena.draft", "") for name in ("old", "new"))
        os.utime(old, (0, 0))
        self.published("--prune")
        self.assertEqual(self.files(), [new])

    def test_other_things_in_the_folder(self):
        self.write("the arenas/notes.txt", "mine")
        self.assertIn("notes.txt' is not an arena", self.sdetool("stat", "--published", self.folder, status=1).stderr)
        self.publish("kinds")
        self.assertIn("notes.txt' is not an arena", self.sdetool("stat", "--published", self.folder, "--prune").stderr)
        os.mkfifo(self.folder / "pipe.arena")
        self.assertIn("not a regular file", self.sdetool("stat", "--published", self.folder, status=1).stderr)
        self.assertEqual([file.name for file in self.files()], ["notes.txt", "pipe.arena"])

    def test_random_damage_never_crashes(self):
        content = (FIXTURES / "arenas-v1" / "parent.arena").read_bytes()
        words = [offset for offset in range(0, len(content), 8) if any(content[offset:offset + 8])]
        chance = random.Random(1)
        for number in range(300):
            damaged = bytearray(content)
            for offset in chance.sample(words, 3):
                source = chance.choice(words)
                damaged[offset:offset + 8] = chance.choice((content[source:source + 8], chance.randbytes(8)))
            self.write(f"the arenas/{number}.arena", bytes(damaged))
        self.assertGreater(self.sdetool("stat", "--published", self.folder, status=1).stderr.count("is damaged"), 30)

    def test_stored_arenas_of_version_1_open_whole(self):
        shutil.copy(FIXTURES / "arenas-v1" / "parent.arena", self.folder)
        events = self.published()
        self.assert_totals(events, {**KINDS, "P::sizes:MED": 3}, final=False)
        self.assertEqual([events["P::keys"]["top_counts"], events["P::depth"]["label"], events["P::latency"]["unit"]],
                         [[3, 2, 1], "deep", "us"])
        self.assert_totals(self.stat("--published", FIXTURES / "arenas-v1"),
                           {"P::count": 1110, "P::sizes": 8, "P::keys": 7}, final=False)

    def test_bad_usage(self):
        for arguments, message in ((("--published", "missing"), "No such file"), (("--prune", "true"), "goes with"),
                                   (("--published", ".", "true"), "either"), (("--published", ".", "-I1s"), "-I")):
            self.assertIn(message, self.sdetool("stat", *arguments, status=2).stderr)


def yama_allows_siblings():
    scope = pathlib.Path("/proc/sys/kernel/yama/ptrace_scope")
    return not scope.exists() or scope.read_text().strip() == "0"


if __name__ == "__main__":
    unittest.main()
