import re
import shutil
import unittest

from common import CFLAGS, LIBDIR, SOURCE, STOCK_LIBSDE, ProgramTest, built

HERE = SOURCE / "tests" / "linking"
PARTS = [HERE / "linked_main.c", HERE / "plugin.c", HERE / "tool.c"]
OURS = {"LD_LIBRARY_PATH": str(LIBDIR)}
EXPECTED = "35 35 35 3\n"


class Linking(ProgramTest):
    def check_linked(self, *libraries):
        program = self.compile("program", *PARTS, *libraries)
        self.assertEqual(self.run_program(program, env=OURS).stdout, EXPECTED)

    def test_a_binary_built_against_stock(self):
        self.check_linked(STOCK_LIBSDE, "-lpapi", "-no-pie")

    def test_a_binary_that_needs_the_unversioned_name(self):
        upstream = self.compile("upstream.so", "-shared", "-Wl,-soname,libsde.so",
                                "-Wl,--whole-archive", built("libsde-static"),
                                "-Wl,--no-whole-archive")
        self.check_linked(upstream, "-lpapi")

    def test_archives_in_either_order(self):
        papi = ["-l:libpapi.a", "-lpfm"]
        self.check_linked(built("libsde-static"), *papi)
        self.check_linked(*papi, built("libsde-static"))
        self.check_linked(built("libsde"), *papi)

    def test_reads_do_not_unwind_whichever_libpapi_is_linked(self):
        for papi in (["-lpapi"], ["-l:libpapi.a", "-lpfm"]):
            program = self.compile("reads", "-D_GNU_SOURCE", HERE / "counted_reads.c", *papi, STOCK_LIBSDE)
            self.assertEqual(self.run_program(program, env=OURS).stdout, "100 0\n")

    @unittest.skipIf(CFLAGS, "a sanitizer's library cannot be loaded twice")
    def test_a_plugin_in_a_namespace_of_its_own(self):
        plugin = self.compile("plugin.so", "-shared", "-fPIC", HERE / "plugin.c", built("libsde"))
        self.write("host.c", '#include <dlfcn.h>\nint main(int n, char **a) { ((void (*)(int))dlsym('
                   'dlmopen(LM_ID_NEWLM, a[1], RTLD_NOW), "plugin_work"))(35); return 7; }')
        self.run_program(self.compile("host", "-D_GNU_SOURCE", "host.c", "-ldl"), plugin, env=OURS, status=7)

    def check_own_event_is_first(self, *arguments):
        program = self.compile("first", HERE / "first_event.c", *arguments)
        self.assertEqual(self.run_program(program, env=OURS).stdout, "sde:::libsde::overflow_calls_made\n")

    def test_a_static_tool_that_calls_nothing_of_ours_has_our_events(self):
        self.check_own_event_is_first("-l:libpapi.a", "-lpfm", built("libsde-static"))

    @unittest.skipIf(CFLAGS, "a sanitizer has its own malloc")
    def test_our_events_come_before_those_of_the_hosts_malloc(self):
        self.check_own_event_is_first("-DCOUNTS_IN_MALLOC", built("libsde"), "-lpapi")

    def test_our_events_come_before_those_of_a_static_programs_constructor(self):
        early = self.write("early.c", '#include <sde_lib.h>\n__attribute__((constructor)) static void f(void)\n'
                           '{ papi_sde_create_counter(papi_sde_init("L"), "c", 0, 0); }\n')
        self.check_own_event_is_first(early, built("libsde-static"), "-l:libpapi.a", "-lpfm")

    def test_local_loading_with_papi_last_then_unloading_and_reloading(self):
        plugin = self.compile("plugin.so", "-shared", "-fPIC", HERE / "plugin.c", built("libsde"))
        tool = self.compile("tool.so", "-shared", "-fPIC", HERE / "tool.c", "-lpapi")
        main = self.compile("main", HERE / "loading_main.c")
        self.assertEqual(self.run_program(main, plugin, tool, env=OURS).stdout.splitlines(),
                         [EXPECTED.strip(), "unloaded", "2 2 0 3", "1003 3 3 104"])

    def test_the_archive_inside_a_plugin(self):
        plugin = self.compile("plugin.so", "-shared", "-fPIC", HERE / "plugin.c",
                              built("libsde-static"))
        tool = self.compile("tool.so", "-shared", "-fPIC", HERE / "tool.c", "-lpapi")
        main = self.compile("main", HERE / "loading_main.c")
        self.assertTrue(self.run_program(main, plugin, tool).stdout.startswith(EXPECTED))

    def exports(self, library):
        out = self.run_program("nm", "-D", "--defined-only", library).stdout
        return {line.split()[-1] for line in out.splitlines()}

    def test_everything_that_stock_exports(self):
        self.assertGreaterEqual(len(self.exports(STOCK_LIBSDE)), 34)
        self.assertEqual(self.exports(STOCK_LIBSDE) - self.exports(built("libsde")), set())

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_only_libc_is_needed(self):
        out = self.run_program("readelf", "-d", built("libsde")).stdout
        needed = [line.split("[")[1] for line in out.splitlines() if "NEEDED" in line]
        self.assertEqual([name for name in needed if not name.startswith("ld-")], ["libc.so.6]"])

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_static_tls_fits_a_cache_line(self):
        segments = self.run_program("readelf", "--segments", "--wide", built("libsde")).stdout
        [size] = [line.split()[5] for line in segments.splitlines() if line.split()[:1] == ["TLS"]]
        self.assertLessEqual(int(size, 16), 64)

    @unittest.skipIf(CFLAGS, "an instrumented build")
    def test_papi_native_avail_lists_the_example(self):
        out = self.run_program("papi_native_avail", "-sde", built("wordfreq"), "-i", "sde:::",
                               env=OURS).stdout
        for name in ("libsde::bytes_held", "WordFreq::words", "WordFreq::probes",
                     "WordFreq::word_length:MED", "WordFreq::initials"):
            self.assertIn("sde:::" + name, out)

    def test_other_cpp_types_are_refused_when_compiling(self):
        for type_name, status in (("int", 0), ("short", 1), ("unsigned", 1), ("char *", 1)):
            source = self.write("a.cpp", f'#include <sde_lib.hpp>\n{type_name} v;\n'
                                'int r = papi_sde::PapiSde("L").register_counter("v", 0, v);\n')
            said = self.run_program("c++", "-std=c++11", "-fsyntax-only", "-I", SOURCE / "include",
                                    source, status=status).stderr
            self.assertEqual("an event must be" in said, bool(status))

    def test_sde_hpp_warns_of_an_unnamed_scoped_region_and_of_nothing_else(self):
        source = self.write("a.cpp", """#include <sde.hpp>
            void f(sde::Library l, std::size_t n) {
                const sde::ScopedRegion named(l.region("r"));
                sde::ScopedRegion{l.region("r")};
                sde::ScopedRegion(l.region("r"));
                l.family("f", "k")[n].add(l.histogram("h").record(n));
            }""")
        for compiler in filter(shutil.which, ("g++", "clang++")):
            for standard in ("-std=c++11", "-std=c++20"):
                said = self.run_program(compiler, standard, "-Wall", "-Wextra", "-Wconversion", "-Wshadow",
                                        "-pedantic", "-fno-exceptions", "-fsyntax-only", "-I",
                                        SOURCE / "include", source).stderr
                self.assertEqual(re.findall(r"([\w.]+:\d+):\d+: warning", said), ["a.cpp:4", "a.cpp:5"], said)

    def test_each_header_compiles_alone(self):
        for header in sorted((SOURCE / "include").glob("*.h*")):
            source = self.write("alone", f"#include <{header.name}>\n")
            for language in (["c++", "-std=c++11"], ["c", "-std=c11"])[:1 + (header.suffix == ".h")]:
                self.run_program("cc", "-x", *language, "-Wall", "-Wextra", "-Wconversion",
                                 "-Wpedantic", "-Werror", "-fsyntax-only", "-I", header.parent,
                                 source)


if __name__ == "__main__":
    unittest.main()
