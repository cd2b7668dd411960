"""sde_optional.h: programs that are built from a copy of it, and from nothing else of ours."""
import json
import re
import shutil
import unittest

from common import CFLAGS, LIBDIR, SOURCE, STOCK_LIBSDE, ProgramTest, built

INCLUDE = SOURCE / "include"
HEADER = INCLUDE / "sde_optional.h"
EVERYTHING, MAIN, HOST, PART, TOOL = (SOURCE / "tests" / "fixtures" / f"optional_{name}.c"
                                      for name in ("everything", "main", "host", "part", "tool"))
OURS = built("libsde")
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wcast-qual", "-Wundef", "-Werror"]
AS_C = ["-std=c99", "-Wstrict-prototypes", "-Wmissing-prototypes"]
AS_CPP = ["-x", "c++", "-std=c++11", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"]
COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)]
UNBOUND = "version 0\n"
COUNTS = {"All::counter": 15, "All::group": 18, "All::recorder:CNT": 3, "All::recorder:MED": 4,
          "All::tabled:MAX": 7, "All::histogram:SUM": 40, "All::region:CNT": 1, "All::family": 5,
          "All::family{a}": 2, "All::family{...}": 3}

unsanitized = unittest.skipIf(CFLAGS, "a sanitizer must come first, and have its own malloc")


class OptionalTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copy(HEADER, self.dir)

    def build(self, output, *arguments, compiler="cc", flags=CFLAGS):
        """Only the copy is on the include path, with the system's headers."""
        self.run_program(compiler, *flags, "-I.", *arguments, "-o", output)
        return self.dir / output

    def symbols(self, file, *options):
        return {line.split()[-1] for line in self.run_program("nm", *options, file).stdout.splitlines()}

    def events(self, text):
        return {event["name"]: event for parent in json.loads(text)["events"]
                for event in (parent, *parent.get("modifiers", ()))}

    def stat(self, *command):
        self.run_program(built("sdetool"), "stat", "--json", "-o", "out.json", "--", *command)
        return self.events((self.dir / "out.json").read_text())

    def check_counts(self, program):
        events = self.stat(program)
        self.assertEqual({name: events.get(name, {}).get("value") for name in COUNTS}, COUNTS)
        return events


class Binding(OptionalTest):
    @unsanitized
    def test_one_binary_alone_under_stock_with_papi_and_under_sdetool(self):
        names = " ".join("sde:::All::" + name for name in ("counter", "variable", "callback"))
        tool = self.build("tool.so", "-shared", "-fPIC", TOOL, "-Wl,--no-as-needed", STOCK_LIBSDE, "-lpapi")
        for options in (["-O2", "-pie", "-fPIE"], ["-no-pie", "-fno-PIE"]):
            program = self.build("program", *options, EVERYTHING, MAIN)
            self.assertNotIn("libsde", self.run_program("readelf", "-d", program).stdout)
            self.assertEqual(self.run_program(program).stdout, UNBOUND)

            def run(preloaded):
                return self.run_program(program, env={"LD_PRELOAD": preloaded, "TOOL_EVENTS": names}).stdout

            # Stock cannot disable a library, so it counts 100 more.
            self.assertEqual(run("./" + tool.name), UNBOUND + "115\n7\n11\n")
            self.assertEqual(run(f"{STOCK_LIBSDE} {OURS} ./{tool.name}"), UNBOUND + "115\n7\n11\n")
            self.assertRegex(run(f"{OURS} ./{tool.name}"), r"^version 1\d{6}\n15\n7\n11\n$")
            self.check_counts(program)
        said = self.run_program(built("sdetool"), "stat", program, env={"LD_PRELOAD": STOCK_LIBSDE}).stderr
        self.assertRegex(said, r" 15 +things +All::counter")

    def test_it_does_all_that_the_usual_headers_do(self):
        def outcome(program):
            events = self.check_counts(program)
            said = self.run_program(built("sdetool"), "stat", "-o", "unused", program,
                                    env={"PAPI_VERBOSE": "1", "PAPI_DEBUG": "ALL"})
            listed = self.events(self.run_program(built("sdetool"), "list", "--json", program).stdout)
            self.assertEqual(listed["Hook::sizes:MED"]["type"], "real")
            self.assertIn("PAPI SDE Error: verbose\ndebug\n", said.stderr)
            return [event for name, event in events.items() if "::region" not in name], listed, said.stdout

        self.assertEqual(outcome(self.build("optional", "-O1", EVERYTHING, MAIN)),
                         outcome(self.compile("usual", "-DUSUAL_HEADER", EVERYTHING, MAIN, OURS)))

    def test_a_library_exports_only_its_own_symbols(self):
        for options, exported in ((["-O2", "-flto", "-Wl,--hash-style=sysv"], {"everything"}),
                                  (["-fvisibility=hidden"], set())):
            library = self.build("library.so", "-shared", "-fPIC", "-Wl,--no-undefined", "-Werror",
                                 *options, EVERYTHING, flags=[])
            self.assertEqual(self.symbols(library, "-D", "--defined-only"),
                             exported | {"papi_sde_hook_list_events"})
            if exported:
                self.check_counts(self.build("program", MAIN, library))

    def test_a_program_that_links_libsde_itself(self):
        """A program that is not PIE has addresses of its own for libsde's functions."""
        code = self.build("code.o", "-c", "-fno-PIE", EVERYTHING)
        self.check_counts(self.build("shared", "-no-pie", code, MAIN, "-Wl,--no-as-needed", OURS))
        archive = ["-Wl,-u,papi_sde_init", built("libsde-static")]
        for option in ("-no-pie", "-static")[:1 if CFLAGS else 2]:
            events = self.stat(self.build("archive", option, code, MAIN, *archive))
            self.assertEqual([events["All::counter"]["value"], events["All::family"]["kind"],
                              events["All::recorder:MED"]["type"]], [15, "family", "integer"])
        if not CFLAGS:
            alone = self.build("alone", "-static", "-Wl,--fatal-warnings", code, MAIN)
            self.assertEqual(self.run_program(alone).stdout, UNBOUND)

    def test_a_constructor_counts_and_a_profile_names_its_line(self):
        host = self.build("host.o", "-c", HOST)
        for level in ("-O0", "-O2"):
            part = self.build("part.so", "-shared", "-fPIC", "-g", level, "-DCOUNTS_AT_LOAD", PART)
            program = self.build("program", host, part, "-pthread", "-ldl")
            self.assertEqual(self.stat(program, "idle")["Early::counter"]["value"], 3)
        self.write("main.c", "#include <sde_optional.h>\nvoid part_add(void *), *part_create(void *);\n"
                             'int main(void) { part_add(part_create(papi_sde_init("P"))); return 0; }')
        for level in ("-O0", "-O2"):
            said = self.run_program(built("sdetool"), "profile", "-e", "P::counter", "--every", "1", "--",
                                    self.build("program", "-g", level, "main.c", PART))
            self.assertRegex(said.stdout + said.stderr, r"part_add +optional_part.c:10\n")
            self.assertNotIn("sde_optional", said.stdout + said.stderr)


class LoadedLater(OptionalTest):
    def host(self, *options, flags=CFLAGS):
        """Its other part is a library, built from a later version of the header that has moved every slot."""
        later, count = re.subn(r"(sde_optional_table_\d+|X\(papi_sde_, init,)",
                               lambda found: found[1] + "_later" if "table" in found[1]
                               else "X(sde_, future, int, (void)) " + found[1], HEADER.read_text())
        self.assertEqual(count, 2)
        self.write("later.h", later)
        self.build("part.o", "-c", "-fPIC", "-include", "later.h", PART, flags=flags)
        self.build("host.o", "-c", *options, HOST, flags=flags)
        part = self.build("part.so", "-shared", "part.o", flags=flags)
        return self.build("host", "host.o", part, "-pthread", "-ldl", flags=flags)

    def test_each_scenario_with_each_libsde(self):
        apart = self.host()
        together = self.build("together", "host.o", "part.o", "-pthread", "-ldl")
        for scenario, expected in (("in_a_handler", "1"), ("stand_in", "1"), ("closed", "1"),
                                   ("nulls", "-1 -1"), ("racing", "8000")):
            for program in (apart, together):
                # Stock leaks, and loses counts when threads create one counter at once.
                for libsde in (OURS, STOCK_LIBSDE)[:1 if CFLAGS or scenario == "racing" else 2]:
                    with self.subTest(scenario=scenario, program=program.name, libsde=libsde):
                        self.assertEqual(self.run_program(program, scenario, libsde).stdout, expected + "\n")
        for libsde in ([], [OURS], [STOCK_LIBSDE]):
            self.assertEqual(self.run_program(apart, "no_errors", *libsde).stdout, "clean\n")

    @unsanitized
    def test_racing_to_bind_is_clean_under_threadsanitizer(self):
        """libsde is not instrumented in this build, so only our own accesses are judged."""
        host = self.build("host", "-fsanitize=thread", "-O1", HOST, PART, "-pthread", "-ldl")
        said = self.run_program(host, "racing", OURS, env={"TSAN_OPTIONS": "ignore_noninstrumented_modules=1"})
        self.assertEqual((said.stdout, said.stderr), ("8000\n", ""))

    @unsanitized
    def test_a_host_that_counts_in_malloc(self):
        host = self.host("-DWRAPS_MALLOC")
        for libsde in (OURS, STOCK_LIBSDE):
            self.assertEqual(self.run_program(host, "in_malloc", libsde).stdout, "1\n")


class Compiling(OptionalTest):
    def test_no_warnings(self):
        for compiler in COMPILERS:
            for language in (AS_C, AS_CPP):
                for options in (["-O2"], ["-DSDE_DISABLE"]):
                    said = self.run_program(compiler, *language, *STRICT, *options, "-I.", "-c", EVERYTHING)
                    self.assertEqual(said.stderr, "")

    def test_disabled_calls_succeed_even_beside_a_libsde(self):
        program = self.build("program", "-DSDE_DISABLE", EVERYTHING, MAIN)
        self.assertEqual(self.run_program(program).stdout, UNBOUND)
        self.assertEqual([name for name in self.stat(program) if name.startswith("All")], [])

    def test_disabled_calls_leave_no_trace(self):
        calls = """papi_sde_inc_counter(handle, costly()); sde_counter_add(sde_family_counter(family, "secret"), 1);
            sde_region_begin(region); papi_sde_record(handle, sizeof handle, &handle); sde_region_end(region);
            papi_sde_describe_counter(papi_sde_init("secret"), "secret", "secret"); SDE_ERROR("secret");"""
        creation = 'papi_sde_create_recorder(handle, "secret", 4, papi_sde_compare_int, &handle);'

        def code(compiler, language, body):
            self.write("a.c", "#include <sde_optional.h>\nint costly(void);\nvoid f(void *handle, "
                              f"struct sde_region *region, struct sde_family *family) {{ {body} }}\n")
            self.run_program(compiler, "-x", language, "-O0", "-DSDE_DISABLE", "-I.", "-S", "a.c",
                             *(["-Wall", "-Wextra", "-Werror"] if body else []))
            return [line.strip() for line in (self.dir / "a.s").read_text().splitlines()]

        def instructions(lines):
            return [line for line in lines if re.match(r"[a-z]+\s", line)]

        for compiler in COMPILERS:
            for language in ("c", "c++"):
                self.assertEqual(instructions(code(compiler, language, calls)),
                                 instructions(code(compiler, language, "")))
                self.assertNotRegex("\n".join(code(compiler, language, calls + creation)),
                                    "secret|costly|sde_optional|papi_sde")

    def test_beside_the_other_headers_in_either_order(self):
        body = 'int main() { return !papi_sde_init("L") || sde_set_unit(0, "a", "b"); }\n'
        for other in (*(INCLUDE / name for name in ("sde_lib.h", "sde.h", "sde_lib.hpp", "sde.hpp")),
                      "/usr/include/sde_lib.h"):
            for headers in ((other, HEADER), (HEADER, other)):
                self.write("a.c", "".join(f'#include "{header}"\n' for header in headers) + body)
                language = "c++" if str(other).endswith("pp") else "c"
                self.run_program(self.build("a", "-x", language, "-Wall", "-Werror", "a.c", flags=[]))

    def test_cpp_classes_that_come_after_it_need_no_libsde(self):
        self.write("a.cpp", "#include <sde_optional.h>\n#include <sde.hpp>\n#include <sde_lib.hpp>\n"
                            'static sde::Counter counter = sde::Library("L").counter("c");\n'
                            'int main() { counter.add(3); return papi_sde::PapiSde("L").describe_counter("c", "d"); }')
        program = self.compile("a", "-Wall", "-Wextra", "-Werror", "a.cpp", compiler="c++")
        self.run_program(program)
        self.assertEqual(self.stat(program)["L::c"]["value"], 3)
        self.run_program("c++", "-DSDE_DISABLE", "-Wall", "-Wextra", "-Werror", "-I", INCLUDE, "-c", "a.cpp")

    def test_a_disabled_cpp_library_does_not_silence_another(self):
        self.write("a.cpp", '#include <sde_optional.h>\n#include <sde.hpp>\n'
                            'static int unused = (sde::Library(NAME).family("f", "key")[1].add(5), 0);')
        libraries = [self.compile(name + ".so", "-O0", "-shared", "-fPIC", f'-DNAME="{name}"', *flags, "a.cpp",
                                  compiler="c++") for name, flags in (("Off", ["-DSDE_DISABLE"]), ("On", []))]
        program = self.build("program", self.write("main.c", "int main(void) { return 0; }"),
                             "-Wl,--no-as-needed", *libraries)
        self.assertEqual({name: event["value"] for name, event in self.stat(program).items()},
                         {"On::f": 5, "On::f{1}": 5})

    def test_a_file_that_reads_events_is_told_the_order(self):
        body = "int main(void) { return !sde_event_next(0, 0); }\n"
        self.write("a.c", "#include <sde.h>\n#include <sde_optional.h>\n" + body)
        self.run_program(self.compile("a", "a.c", OURS), env={"LD_LIBRARY_PATH": str(LIBDIR)})
        self.write("a.c", "#include <sde_optional.h>\n#include <sde.h>\n" + body)
        said = self.run_program("cc", "-I", INCLUDE, "-c", "a.c", status=1).stderr
        self.assertIn("include sde.h before sde_optional.h", re.search("error: .*", said)[0])


class InStep(OptionalTest):
    """These fail when sde.h or sde_lib.h gains or changes something for producers."""

    def macros(self, header):
        lines = self.run_program("cc", "-E", "-dM", header).stdout
        return dict(re.findall(r"^#define (\w+)(.*)$", lines, re.M))

    def producers_text(self):
        typed = (INCLUDE / "sde.h").read_text()
        parts = re.findall(r"/\* ---- (?:Versions|For producers).*?(?=/\* ---- )", typed, re.S)
        self.assertEqual(len(parts), 2)
        return re.sub(r"(?s)/\*.*?\*/", "", (INCLUDE / "sde_lib.h").read_text() + "".join(parts))

    def test_macros(self):
        usual, optional = self.macros(INCLUDE / "sde.h"), self.macros(HEADER)
        names = re.findall(r"^#define (\w+)", self.producers_text(), re.M)
        self.assertGreater(len(names), 30)
        self.assertEqual({name: optional.get(name) for name in names}, {name: usual[name] for name in names})

    def test_types(self):
        def squeezed(text):
            return re.sub(r"\s+", " ", re.sub(r"(?s)/\*.*?\*/", "", text))

        types = re.findall(r"(?ms)^(?:typedef|struct|enum) [^;{(]*(?:\{.*?^\}[^;]*|(?<=typedef )|\(\*[^;]*)?;",
                           self.producers_text())
        self.assertGreaterEqual(len(types), 10)
        self.assertEqual([each for each in types if squeezed(each) not in squeezed(HEADER.read_text())], [])
        readers = re.search(r"(?s)enum sde_type \{.*?visibility pop", HEADER.read_text())[0]
        usual = squeezed((INCLUDE / "sde.h").read_text())
        for each in re.findall(r"(?ms)^\w[^;{]*(?:\{.*?\})?;", readers):
            self.assertIn(squeezed(each), usual)

    def test_functions(self):
        code = re.sub(r"(?m)^#(.*\\\n)*.*", "", self.producers_text())
        names = set(re.findall(r"\b((?:papi_)?sde_\w+)\(", code)) - {"papi_sde_hook_list_events"}
        self.assertGreater(len(names), 35)
        self.assertEqual(names - set(self.macros(HEADER)), set())
        slots = re.findall(r"^ +X\((\w+), (\w+),", HEADER.read_text(), re.M)
        self.write("a.c", "#include <sde.h>\n"
                   + "".join(f"extern __typeof__({name}) *usual_{name};\n" for name in names)
                   + "#include <sde_optional.h>\n"
                   + "".join(f"extern __typeof__({name}) *usual_{name};\n" for name in names)
                   + "".join(f"extern sde_optional_type_{name} *usual_{prefix}{name};\n" for prefix, name in slots))
        self.run_program("cc", "-I", INCLUDE, "-fsyntax-only", "a.c")
        self.assertIn(f"sde_optional_table_{len(slots)}\n", HEADER.read_text())

        # Copies look these up by name, and tell this libsde from stock by one more.
        table = self.run_program("readelf", "--dyn-syms", "--wide", OURS).stdout
        plain = re.findall(r" (?:FUNC|OBJECT) +GLOBAL +DEFAULT +\d+ (\w+)$", table, re.M)
        self.assertEqual({"sde_inline_v1_reached_limit", *map("".join, slots)} - set(plain), set())


if __name__ == "__main__":
    unittest.main()
