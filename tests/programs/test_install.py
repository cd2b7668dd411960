"""Installs, moves the installed tree to a path with a space, and uses it from there."""
import os
import re
import shutil
import tempfile
import unittest

from common import CFLAGS, SOURCE, STOCK_LIBSDE, ProgramTest, built

FIRST = SOURCE / "docs" / "examples" / "first.c"
LINKING = SOURCE / "tests" / "linking"
IDLE_TOOL = "int main(void) { return 0; }\n"


@unittest.skipIf(CFLAGS, "an instrumented build")
class Installed(ProgramTest):
    def setUp(self):
        super().setUp()
        self.run_program("meson", "install", "-C", built("build"), "--no-rebuild", "--destdir",
                         self.dir / "staged")
        self.prefix = self.dir / "moved"
        shutil.move(next((self.dir / "staged").rglob("bin")).parent, self.prefix)
        self.libdir = next(self.prefix.rglob("libsde.so.1")).parent
        self.env = {"PATH": f"{self.prefix}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": "",
                    "PKG_CONFIG_PATH": str(self.libdir / "pkgconfig")}
        shutil.copy(FIRST, self.dir)

    def shell(self, script, **options):
        return self.run_program("bash", "-c", script, env=self.env, **options)

    def avoid_the_space(self):
        """$(pkg-config) cannot carry a space, so this gives it a path to the tree that has none."""
        plain = tempfile.TemporaryDirectory()
        self.addCleanup(plain.cleanup)
        os.symlink(self.prefix, f"{plain.name}/tree")
        self.env["PKG_CONFIG_PATH"] = f"{plain.name}/tree/{self.libdir.relative_to(self.prefix)}/pkgconfig"

    def needed(self, program):
        return set(re.findall(r"NEEDED.*\[(.*)\]", self.shell(f"readelf -d {program}").stdout))

    def check_library(self, program, library_folder):
        loaded = re.search(r"libsde.so.1 => (.*) \(", self.shell(f"ldd {program}").stdout)[1]
        self.assertTrue(os.path.samefile(loaded, library_folder / "libsde.so.1"))

    def check_idle_tool(self, program):
        """It was linked with libsde and libm, and calls neither."""
        self.assertEqual(self.needed(program), {"libsde.so.1", "libc.so.6"})
        self.check_library(program, self.libdir)

    def check_consumer(self, program, library_folder):
        self.check_library(program, library_folder)
        self.shell(f"sdetool stat --expect 'Cache::misses == 250' {program}")

    def test_everything_is_there(self):
        names = {path.name for path in self.prefix.rglob("*")}
        self.assertLessEqual({"libsde.so", "libsde.a", "sde.h", "sde_lib.h", "sde_lib.hpp", "sde_check.h",
                              "sde.hpp", "sde_gtest.hpp", "__init__.py", "py.typed", "papi_sde_fortran_typed.f90",
                              "papi_sde_fortran_wrappers.f90", "sdetool.1", "libsde.7"}, names)
        offered = self.shell("source moved/share/bash-completion/completions/sdetool; COMP_CWORD=2;"
                             "COMP_WORDS=(sdetool stat --exp); _sdetool sdetool; echo ${COMPREPLY[@]}")
        self.assertEqual(offered.stdout, "--expect --expect-file\n")

    def test_the_main_job(self):
        self.write("text", "word " * 1000)
        self.assertRegex(self.shell("sde-overflow-driver -t4 text words=7").stdout, "1000 +7 +142 +142")
        self.shell("sdetool stat --expect 'WordFreq::words == 1000' sde-wordfreq text 4")
        self.assertIn("Total: 11 events", self.shell("sdetool list moved/bin/sde-wordfreq").stdout)

    def test_the_readmes_session(self):
        session = re.search(r"```console\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)[1]
        commands = re.findall(r"^\$ (.*)\n", session, re.M)
        self.avoid_the_space()
        self.assertEqual(self.shell(" && ".join(commands)).stderr, re.sub(r"(?m)^\$ .*\n", "", session))
        self.check_consumer("./first", self.libdir)

    def test_pkg_config_keeps_libsde_and_nothing_else(self):
        self.avoid_the_space()
        self.write("tool.c", IDLE_TOOL)
        for options in ("", "-fuse-ld=gold", "-Wl,--gc-sections", "-O2 -flto"):
            self.shell(f"cc {options} -Wl,--as-needed tool.c $(pkg-config --libs sde) -lm")
            self.check_idle_tool("./a.out")
        self.shell("cc -Wl,--no-as-needed tool.c $(pkg-config --libs sde) $(pkg-config --libs sde) -lm")
        self.assertIn("libm.so.6", self.needed("a.out"))

    def test_pkg_config_through_meson_and_cmake(self):
        """Both merge repeated libraries, so one tool of each names libsde ahead of sde.pc's words."""
        self.avoid_the_space()
        self.write("tool.c", IDLE_TOOL)
        self.write("meson.build", """
            project('consumer', 'c')
            cc = meson.get_compiler('c')
            sde = dependency('sde')
            early = cc.find_library('sde', dirs: sde.get_variable('libdir'))
            executable('once', 'tool.c', dependencies: [sde, cc.find_library('m')])
            executable('twice', 'tool.c', dependencies: [early, sde, cc.find_library('m')])""")
        self.write("CMakeLists.txt", """
            cmake_minimum_required(VERSION 3.13)
            project(consumer C)
            add_link_options(-Wl,--as-needed)
            find_package(PkgConfig)
            pkg_check_modules(SDE REQUIRED IMPORTED_TARGET sde)
            list(GET SDE_LINK_LIBRARIES -1 early)
            add_executable(once tool.c)
            add_executable(twice tool.c)
            target_link_libraries(once PkgConfig::SDE m)
            target_link_libraries(twice ${early} PkgConfig::SDE m)""")
        self.shell("meson setup meson && ninja -C meson && cmake -G Ninja -B cmake && ninja -C cmake")
        for program in ("meson/once", "meson/twice", "cmake/once", "cmake/twice"):
            self.check_idle_tool(program)

    def test_static_links(self):
        self.avoid_the_space()
        self.shell("flags=$(pkg-config --static --cflags --libs sde) && cc -static first.c $flags && ./a.out &&"
                   "cc first.c -Wl,-Bstatic $flags -Wl,-Bdynamic -o partly && ./partly")
        self.assertNotIn("libsde.so.1", self.needed("partly"))

    def test_go(self):
        self.avoid_the_space()
        self.env.update(GOCACHE=str(self.dir / "cache"), GOPROXY="off")
        self.run_program("go", "build", "-o", "first", LINKING / "first.go", env=self.env)
        self.check_consumer("./first", self.libdir)

    def test_fortran(self):
        self.write("a.f90", "use papi_sde_fortran_wrappers\ntype(c_ptr) :: l, c\n"
                            "call papif_sde_init('F', l)\ncall papif_sde_create_counter(l, 'c', 0, c)\n"
                            "call papif_sde_inc_counter(c, 3_c_long_long)\nend\n")
        self.run_program("gfortran", "a.f90", "-I", self.prefix / "include", "-L", self.libdir,
                         "-lsde_fortran", "-lsde")
        self.shell("sdetool stat --expect 'F::c == 3' ./a.out")

    def test_fortran_without_the_typed_routines_links_with_stock(self):
        """The program also has names of its own that sde.h has, as one with its own bindings would."""
        self.write("a.f90", "use papi_sde_fortran_wrappers\ntype(c_ptr) :: l, sde_value, sde_region_begin\n"
                            "integer :: SDE_WAIT, SDE_ENOEVNT, error\ncall papif_sde_init('F', l)\n"
                            "call papif_sde_create_counter(l, 'c', 0, sde_value, error)\n"
                            "print '(i0, l2)', error, c_associated(sde_value)\nend\n")
        include = self.prefix / "include"
        for module in (["a.f90", "-I", include, self.libdir / "libsde_fortran.a"],
                       ["-std=f2003", include / "papi_sde_fortran_wrappers.f90", "a.f90"]):
            self.run_program("gfortran", *module, STOCK_LIBSDE)
            self.assertEqual(self.shell("./a.out").stdout, "0 T\n")

    def test_the_manuals_cpp_and_fortran_examples(self):
        page = (SOURCE / "docs" / "languages.md").read_text()
        self.avoid_the_space()
        for language, name, builds in (
            ("cpp", "a.cpp", ["c++ -std=c++11 -fno-exceptions a.cpp $(pkg-config --cflags --libs sde)"]),
            ("fortran", "a.f90", ["gfortran -fopenmp a.f90 $(pkg-config --cflags --libs sde-fortran)",
                                  "gfortran -std=f2003 moved/include/papi_sde_fortran_{wrappers,typed}.f90"
                                  " a.f90 $(pkg-config --libs sde)"]),
        ):
            (code, output), = re.findall(rf"```{language}\n(.*?)```\n\n```text\n(.*?)```", page, re.S)
            self.write(name, code)
            for build in builds:
                self.assertEqual(self.shell(build + " && ./a.out").stdout, output)

    def check_both_fortran_variants(self, ours, papis):
        """Builds a shared library with each, from these arguments, and reads both in one process."""
        self.avoid_the_space()
        self.env.update(LINKING=str(LINKING), SUPPORT=str(SOURCE / "tests" / "support"))
        self.shell(f"""set -e
            mkdir ours papis
            build="gfortran -shared -fPIC -Wl,--no-undefined"
            (cd ours && $build {ours.format('"$LINKING"/fortran_producer.f90')} -o ../libours.so)
            (cd papis && $build {papis.format('"$LINKING"/fortran_papi_*.f90')} -o ../libpapis.so)
            cc -D_GNU_SOURCE -I"$SUPPORT" "$LINKING"/fortran_papi.c "$SUPPORT"/{{harness,papi_sets}}.c \\
                ./libours.so ./libpapis.so $(pkg-config --cflags --libs sde papi check)""")
        self.assertIn("Checks: 3, Failures: 0, Errors: 0", self.shell("./a.out").stdout)

    def test_fortran_variants_through_pkg_config(self):
        # As under the prefix /usr, pkg-config drops the -I of the headers' own folder.
        flags = ("$(PKG_CONFIG_SYSTEM_INCLUDE_PATH=$(pkg-config --variable=includedir sde)"
                 " pkg-config --cflags --libs %s)")
        self.check_both_fortran_variants("{} " + flags % "sde-fortran", "{} " + flags % "sde-fortran-papi")
        self.assertNotRegex(self.shell("echo " + flags % "sde").stdout, r"(^| )-I")
        self.assertRegex(self.shell("sdetool list ./libpapis.so").stdout, r"(?s)Hook::variable.*A level")
        self.assertIn("sde:::Hook::recorder:CNT", self.shell(
            "LD_LIBRARY_PATH=$(pkg-config --variable=libdir sde) papi_native_avail -sde ./libpapis.so -i sde:::").stdout)

    def test_fortran_sources_build_by_themselves(self):
        for source in (self.prefix / "include").rglob("*.[fF]90"):
            shutil.copy(source, self.dir)
        self.check_both_fortran_variants("../papi_sde_fortran_wrappers.f90 {} $(pkg-config --libs sde)",
                                         "../papi_sde_fortran_wrappers.F90 {} $(pkg-config --libs sde)")

    def test_fortran_variants_share_no_link_name(self):
        ours, papis = (self.run_program("nm", "-gj", "--defined-only", self.libdir / name).stdout.split()
                       for name in ("libsde_fortran.a", "libsde_fortran_papi.a"))
        self.assertIn("__papi_sde_fortran_wrappers_MOD_papif_sde_create_counter", ours)
        self.assertEqual({name.split("_MOD_")[0] for name in papis if "_MOD_" in name},
                         {"__sde_papi_base", "__sde_papi_hooks", "__sde_papi_bindings", "__sde_papi_routines"})
        self.assertEqual(set(ours) & set(papis), set())

    def test_cmake(self):
        self.write("tool.c", IDLE_TOOL)
        self.write("CMakeLists.txt", """
            cmake_minimum_required(VERSION 3.13)
            project(consumer C)
            add_link_options(-Wl,--as-needed)
            find_package(sde 1.0 REQUIRED)
            find_path(SDE_INCLUDE sde_lib.h)
            find_library(SDE_LIBRARY sde)
            foreach(name package static plain)
              add_executable(${name} first.c)
            endforeach()
            add_executable(tool tool.c)
            target_link_libraries(package sde::sde)
            target_link_libraries(tool sde::sde)
            target_link_libraries(static sde::sde_static)
            target_include_directories(plain PRIVATE ${SDE_INCLUDE})
            target_link_libraries(plain ${SDE_LIBRARY})""")
        self.shell('cmake -G Ninja -B out -DCMAKE_PREFIX_PATH="$PWD/moved" && ninja -C out && out/static')
        self.check_consumer("out/package", self.libdir)
        self.check_consumer("out/plain", self.libdir)
        self.assertIn("libsde.so.1", self.shell("readelf -d out/tool").stdout)

    def test_a_meson_wrap_builds_only_the_library(self):
        shutil.copytree(SOURCE, self.dir / "upstream", ignore=shutil.ignore_patterns("build*", ".git"))
        (self.dir / "subprojects").mkdir()
        self.write("subprojects/sde.wrap", f"[wrap-git]\nurl = file://{self.dir}/upstream\n"
                                           "revision = main\n[provide]\ndependency_names = sde\n")
        self.write("meson.build", "project('consumer', 'c')\n"
                                  "executable('first', 'first.c', dependencies: dependency('sde'))\n")
        self.shell("cd upstream && git init -qb main && git add . &&"
                   "git -c user.name=test -c user.email=test@example.invalid commit -qm test && cd .. &&"
                   "CFLAGS=-DPACKAGERS_FLAG LDFLAGS=-Wl,-z,now meson setup out --wrap-mode=forcefallback &&"
                   "ninja -C out")
        subproject = self.dir / "out" / "subprojects" / "sde"
        self.check_consumer("out/first", subproject / "libsde")
        self.assertEqual({path.relative_to(subproject).parts[0] for path in subproject.rglob("*.o")}, {"libsde"})
        self.assertRegex((self.dir / "out" / "compile_commands.json").read_text(), "PACKAGERS_FLAG.*counter.c")
        self.assertIn("BIND_NOW", self.run_program("readelf", "-d", subproject / "libsde" / "libsde.so").stdout)


if __name__ == "__main__":
    unittest.main()
