"""Hosts that need a process of their own: how they unload, end, and are checked for leaks."""
import unittest

from common import CFLAGS, LIBDIR, SOURCE, ProgramTest, built

FIXTURES = SOURCE / "tests" / "fixtures"
PLUGIN_EVENTS = ["Plugin::variable", "Plugin::callback", "Plugin::counter"]


class Hosts(ProgramTest):
    def host(self, name, *options):
        return self.compile(name, FIXTURES / f"{name}.c", built("libsde"), "-pthread", *options)

    def plugin(self):
        return self.compile("plugin.so", "-shared", "-fPIC", FIXTURES / "unloaded_plugin.c")

    def run_host(self, *command, status=0, **env):
        # A process with only libsde's thread left would take no signal but KILL.
        return self.run_program("timeout", "--foreground", "--signal=KILL", 30, *command,
                                status=status, env={"LD_LIBRARY_PATH": str(LIBDIR), **env})

    def test_a_plugin_unloaded_in_an_exit_handler_keeps_its_last_values(self):
        host, plugin = self.host("unloading_host", "-lpapi"), self.plugin()
        for handler in ("early", "late"):
            with self.subTest(handler):
                self.assertEqual(self.run_host(host, plugin, handler).stdout,
                                 "values 1 42\nvalues 2 42\n")

    def test_an_exit_during_another_threads_dlclose_leaves_the_last_value(self):
        self.assertEqual(self.run_host(self.host("exiting_host"), self.plugin()).stdout, "7\n")

    def test_a_linked_librarys_events_outlast_its_destructors(self):
        library = self.compile("library.so", "-shared", "-fPIC", self.write("library.c", """
            #include <sde_lib.h>
            static long long n;
            __attribute__((constructor)) static void start(void) {
                papi_sde_register_counter(papi_sde_init("L"), "n", 0, 0, &n);
            }"""))
        tool = self.compile("tool.so", "-shared", "-fPIC", self.write("tool.c", """
            #include <sde.h>
            __attribute__((destructor)) static void end(void) {
                puts(sde_event_name(sde_event_next(NULL, "L::*")));
            }"""))
        for kind in ("-pie", "-no-pie"):
            with self.subTest(kind):
                host = self.compile("host", kind, self.write("host.c", "int main(void) {}"),
                                    "-Wl,--no-as-needed", library, tool, built("libsde"))
                self.assertEqual(self.run_host(host).stdout, "L::n\n")

    def test_unloaded_events_stay_in_papis_enumeration_only(self):
        out = self.run_host(self.host("unloading_host", "-lpapi"), self.plugin(), "main").stdout
        self.assertEqual(out.splitlines(), ["values 1 42", "values 2 42", "Plugin::counter",
                                            *("sde:::" + name for name in PLUGIN_EVENTS)])

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_papi_native_avail_lists_all_of_a_hooks_events(self):
        out = self.run_host("papi_native_avail", "-sde", self.plugin(), "-i", "sde:::").stdout
        self.assertEqual([name for name in PLUGIN_EVENTS if "sde:::" + name in out], PLUGIN_EVENTS)

    def test_polling_lasts_as_long_as_the_programs_own_threads(self):
        host = self.host("last_thread", "-lpapi")
        for armed_by in ("watch", "papi"):
            for last in ("main", "worker"):
                with self.subTest(armed_by=armed_by, last=last):
                    # The leak checker cannot stop a process whose main thread has exited.
                    result = self.run_host(host, armed_by, last, ASAN_OPTIONS="detect_leaks=0")
                    self.assertEqual(result.stdout, "exit handler after 100 calls\n")

    def test_the_polling_thread_and_sdetools_do_not_wait_for_each_other(self):
        result = self.run_host(built("sdetool"), "stat", "--expect", "L::v == 1000", "--",
                               self.host("last_thread", "-lpapi"), "watch", "worker",
                               ASAN_OPTIONS="detect_leaks=0")
        self.assertEqual(result.stdout, "exit handler after 100 calls\n")

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_the_leak_sanitizer_sees_what_libsde_points_to(self):
        host = self.host("heap_events", "-fsanitize=leak")
        result = self.run_host(host)
        self.assertEqual((result.stdout, result.stderr), ("5\n", ""))
        self.assertIn("100 byte(s) leaked in 1 allocation(s)",
                      self.run_host(host, "leak", status=23).stderr)


if __name__ == "__main__":
    unittest.main()
