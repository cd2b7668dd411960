"""Profiles name the function, file and line that counted, however the program was built."""
import collections
import pathlib
import re
import shutil
import unittest

from common import CFLAGS, LIBDIR, SOURCE, ProgramTest, built

FIXTURES = SOURCE / "tests" / "fixtures" / "symbols"
C, CPP, FORTRAN = (FIXTURES / name for name in ("plain.c", "classes.cpp", "modules.f90"))
FORTRAN_BUILD = pathlib.Path(built("build")) / "fortran"
WRAPPER = re.compile(r"libsde|sde_counter_add\b|sde_optional|sde_inline|papif?_sde|sde::Counter|MOD_")

# It is sdetool that a sanitizer is to check, and a few builds reach all of its code.
unless_sanitized = unittest.skipIf(CFLAGS, "slow under a sanitizer")


def marked_lines(source):
    """The locations that count in each function, according to the fixture's comments."""
    lines = collections.defaultdict(list)
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if mark := re.search(r"(?:/\*|!) in (.*?)(?: \*/)?$", line):
            lines[mark[1]].append(f"{source.name}:{number}")
    return lines


class Symbols(ProgramTest):
    def build(self, command, *arguments):
        compiler, *flags = command.split()
        # Clang's sanitizers cannot share a process with GCC's.
        if CFLAGS and "clang" in compiler:
            self.skipTest("libsde has GCC's sanitizer")
        self.run_program(compiler, *flags, *CFLAGS, "-I", SOURCE / "include", *arguments, "-pthread",
                         "-Wl,--no-as-needed", built("libsde"), f"-Wl,-rpath,{LIBDIR}", "-o", "a")

    def build_fortran(self, flags, source=FORTRAN, folder=FORTRAN_BUILD, name="libsde_fortran.a"):
        if not (folder / name).exists():
            self.skipTest("built without this Fortran module")
        self.build("gfortran " + flags, source, "-I", folder, folder / name)

    def profile(self, **env):
        """Gives each function's events and location, and keeps the warnings and the stacks."""
        self.said = self.run_program(built("sdetool"), "profile", "-e", "L::n", "--every", 1, "-o", "table",
                                     "--folded", "folded", "--", "./a", env=env).stderr
        self.stacks = (self.dir / "folded").read_text()
        rows = re.findall(r"% +(\d+) +#* +(.*?) +(\S+)$", (self.dir / "table").read_text(), re.M)
        return [(function, int(events), location) for events, function, location in rows]

    def check(self, source):
        rows, lines = self.profile(), marked_lines(source)
        self.assertCountEqual([row[:2] for row in rows], [(name, len(lines[name])) for name in lines])
        for function, _, location in rows:
            self.assertIn(location, lines[function])
        self.assertNotRegex(self.stacks, WRAPPER)
        self.assertEqual(self.said, "")

    def check_builds(self, source, *commands):
        for command in commands:
            with self.subTest(command):
                self.build(command, "-fopenmp", source)
                self.check(source)

    def check_symbols(self, source, hint, renamed=None):
        rows, lines = self.profile(), marked_lines(source)
        self.assertEqual({row[0] for row in rows}, {(renamed or {}).get(name, name) for name in lines})
        self.assertEqual({row[2] for row in rows}, {"a"})
        self.assertNotRegex(self.stacks, WRAPPER)
        self.assertEqual(self.said.count(hint), 1, self.said)

    def test_gcc(self):
        self.check_builds(C, "gcc -g -O2 -flto", "gcc -g -O2 -gsplit-dwarf")

    @unless_sanitized
    def test_gcc_formats(self):
        self.check_builds(C, "gcc -gdwarf-4 -gz -no-pie", "gcc -g1 -O2")

    def test_clang(self):
        self.check_builds(C, "clang -g", "clang -g -O2 -gsplit-dwarf", "clang -gline-tables-only -O2")

    def test_gnu_cpp(self):
        self.check_builds(CPP, "g++ -g -O2")

    def test_clang_cpp(self):
        self.check_builds(CPP, "clang++ -g -O2", "clang++ -gline-tables-only")

    def test_fortran(self):
        for flags in "-g", "-g1 -O2":
            with self.subTest(flags):
                self.build_fortran(flags + " -fopenmp")
                self.check(FORTRAN)

    @unless_sanitized
    def test_fortran_with_papis_interface(self):
        source = self.write("papi.f90", FORTRAN.read_text().replace("DELTA, counter", "DELTA, c_loc(counter)"))
        self.build_fortran("-g -O2", source, FORTRAN_BUILD / "papi", "libsde_fortran_papi.a")
        self.check(source)

    @unless_sanitized
    def test_fortran_symbols(self):
        self.build_fortran("-fopenmp")
        self.check_symbols(FORTRAN, "build it with -g", {"simulation": "main"})

    @unless_sanitized
    def test_cpp_symbols(self):
        self.build("g++ -fopenmp", CPP)
        self.check_symbols(CPP, "build it with -g")

    @unless_sanitized
    def test_a_renamed_header_is_hidden_and_a_users_sde_h_is_not(self):
        shutil.copy(SOURCE / "include" / "sde_optional.h", self.dir / "events.h")
        source = self.write("sde.h", C.read_text())
        self.build("gcc -g", '-DCOPIED_HEADER="events.h"', "-xc", source, "-xnone")
        self.check(source)

    @unless_sanitized
    def test_a_scoped_region_and_an_operator_that_looks_like_a_glob(self):
        self.build("g++ -g", self.write("region.cpp", """#include <sde.hpp>
            namespace { struct S { sde::Region r;
                void operator*() { sde::ScopedRegion in(r); }
                void operator++() { sde::ScopedRegion in(r); } }; }
            int main() { S s{sde::Library("L").region("r")}; *s; ++s; ++s; }"""))
        profile = built("sdetool"), "profile", "-e", "L::r:CNT", "--every", 1
        self.assertRegex(self.run_program(*profile, "./a").stderr, r" 2 +#+ +.*S::operator\+\+ +region.cpp:4\n")
        self.assertIn("calls: 1 events", self.run_program(*profile, "--callers", "S::operator*", "./a").stderr)

    def test_a_separate_debug_file_and_none(self):
        self.build("gcc -g -O2 -Wl,--build-id=0x5de05de0", C)
        self.run_program("objcopy", "--only-keep-debug", "a", "a.debug")
        self.run_program("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", "a")
        self.check(C)

        # The file moves to where only debuginfod, which must stay off, would find it.
        served = self.dir / "buildid" / "5de05de0"
        served.mkdir(parents=True)
        (self.dir / "a.debug").rename(served / "debuginfo")
        rows = self.profile(DEBUGINFOD_URLS=self.dir.as_uri(), DEBUGINFOD_CACHE_PATH=str(self.dir / "cache"))
        self.assertEqual(sum(row[1] for row in rows), 7)
        for function, _, _ in rows:
            self.assertRegex(function, r"^a\+0x[0-9a-f]+$")
        self.assertEqual(self.said.count("do not strip it"), 1, self.said)

    @unless_sanitized
    def test_gdb_opens_past_inlined_wrappers(self):
        self.build("gcc -g -O2", C)
        result = self.run_program(built("sdetool"), "break", "-e", "L::n", "--at", 1, "--gdb", "--", "./a",
                                  input="set width 0\nframe\n", env={"DEBUGINFOD_URLS": ""})
        self.assertRegex(result.stdout, r"#\d+ .*inlined \(\) at .*" + marked_lines(C)["inlined"][0])

    @unless_sanitized
    def test_a_plugin_that_has_moved_with_its_debug_files(self):
        self.build("gcc -g -O2 -gsplit-dwarf -shared -fPIC -Dmain=run", C)
        self.run_program("objcopy", "--only-keep-debug", "a", "a.debug")
        self.run_program("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", "a", "stripped")
        (self.dir / "moved").mkdir()
        for path in [path for path in self.dir.iterdir() if path.is_file()]:
            path.rename(self.dir / "moved" / path.name)
        host = self.write("host.c", """#include <dlfcn.h>
            int main(void) {
                void *plugin = dlopen("./moved/plugin", RTLD_NOW);
                return ((int (*)(int, char **))dlsym(plugin, "run"))(1, 0) || dlclose(plugin);
            }""")
        self.build("gcc -g", host, "-ldl")
        for name in "a", "stripped":
            with self.subTest(name):
                shutil.copy(self.dir / "moved" / name, self.dir / "moved" / "plugin")
                self.check(C)

    @unless_sanitized
    def test_a_missing_dwo_file(self):
        self.build("gcc -g -O2 -gsplit-dwarf", C)
        next(self.dir.glob("*.dwo")).unlink()
        rows = self.profile()
        self.assertEqual({row[0] for row in rows}, set(marked_lines(C)) - {"inlined"} | {"main"})
        self.assertLessEqual({row[2].split(":")[0] for row in rows}, {"a", C.name})
        self.assertEqual(self.said.count(".dwo file"), 1, self.said)


if __name__ == "__main__":
    unittest.main()
