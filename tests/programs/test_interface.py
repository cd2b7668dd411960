"""What programs rely on: symbols, layouts and environment variables. The lists may only grow."""
import os
import re
import unittest

from common import CFLAGS, LIBDIR, SOURCE, ProgramTest, built

ABI = SOURCE / "tests" / "abi"
FIXTURES = SOURCE / "tests" / "fixtures"

# Our own symbols, pure functions, bare system calls, and what only the lock checks themselves use.
HARMLESS = re.compile(r"""sdei?_\w+ | papi_sde_\w+ | _sde_\w+ | _GLOBAL_OFFSET_TABLE_ | _Unwind_\w+
    | mem\w+ | str\w+ | __ctype_\w+ | __errno_location | __stack_chk_fail | __\w+_chk | getauxval
    | syscall | getpid | nanosleep | clock_gettime | stpcpy | getcontext | sig\w+ | __libc_current_sigrt\w+
    | pthread_self | pthread_sigmask | environ | dprintf | abort""", re.VERBOSE)


class Interface(ProgramTest):
    def test_exported_symbols(self):
        out = self.run_program("nm", "-D", "--defined-only", built("libsde")).stdout
        self.assertEqual(sorted(line.split()[-1] for line in out.splitlines()),
                         (ABI / "symbols.txt").read_text().split())

    @unittest.skipIf(CFLAGS, "a sanitizer adds imports of its own")
    def test_every_import_is_harmless_under_a_lock_or_is_checked(self):
        checked = re.findall(r"#define (\w+)\(\.\.\.\) SDEI_CALL_OUT",
                             (SOURCE / "libsde" / "base" / "lock_check.h").read_text())
        out = self.run_program("nm", "--undefined-only", built("libsde-static")).stdout
        imports = set(re.findall(r" U (\w+?)(?:64)?$", out, re.MULTILINE))
        self.assertIn("pthread_create", imports)
        self.assertEqual({name for name in imports - set(checked) if not HARMLESS.fullmatch(name)}, set())

    def test_layouts_and_constants(self):
        ours = self.run_program(self.compile("ours", ABI / "layouts.c")).stdout
        self.assertEqual(ours, (ABI / "layouts.txt").read_text())
        self.write("sde.h", '#include "/usr/include/sde_lib.h"\n')
        self.run_program("cc", "-I.", ABI / "layouts.c", "-o", "stock")
        stock = self.run_program("./stock").stdout
        self.assertGreater(stock.count("\n"), 40)
        self.assertTrue(ours.startswith(stock))

    def numbers(self, program, **environment):
        return [int(word) for word in self.run_program(program, env=environment).stdout.split()]

    def test_the_memory_limit_counts_what_it_drops(self):
        program = self.compile("program", FIXTURES / "environment.c", built("libsde-static"))
        self.assertEqual(self.numbers(program), [20000, 0, 0, 0])
        kept, dropped, refused, _ = self.numbers(program, SDE_MEMORY_LIMIT="64k")
        self.assertTrue(0 < kept <= 8192 and dropped == refused > 20000)
        said = self.run_program(program, env={"SDE_MEMORY_LIMIT": "lots", "PAPI_VERBOSE": "1"})
        self.assertEqual(said.stdout, "20000 0 0 1\n")
        self.assertIn("SDE_MEMORY_LIMIT(lots): ignored", said.stderr)

    @unittest.skipIf(os.geteuid() != 0 or CFLAGS, "needs root to make a set-gid program, and no sanitizer")
    def test_a_privileged_program_ignores_the_environment(self):
        program = self.compile("program", FIXTURES / "environment.c", "-Wl,--no-as-needed",
                               built("agent"), built("libsde"), f"-Wl,-rpath,{LIBDIR}")
        settings = {"SDE_MEMORY_LIMIT": "1", "PAPI_VERBOSE": "1", "SDETOOL_AGENT_PATTERNS": "*",
                    "SDETOOL_AGENT_ARENAS": str(self.dir / "leak"), "SDE_PUBLISH": str(self.dir)}
        os.chown(program, 0, 65534)
        program.chmod(0o2755)
        self.assertEqual((self.numbers(program, **settings), list(self.dir.glob("*.arena"))),
                         ([20000, 0, 0, 0], []))
        program.chmod(0o755)
        self.assertEqual(self.numbers(program, **settings), [0, 40000, 40000, 1])
        self.assertEqual([path.stat().st_mode & 0o777 for path in self.dir.glob("*.arena")], [0o600] * 2)

    def test_an_exit_is_not_taken_for_an_unloading(self):
        libraries = [self.compile(name, "-shared", "-fPIC", *flags, FIXTURES / "exit_order.c",
                                  built("libsde"))
                     for name, flags in (("producer.so", []), ("tool.so", ["-DTOOL"]))]
        program = self.compile("program", self.write("main.c", "int main(void) { return 0; }"),
                               "-Wl,--no-as-needed", *libraries, f"-Wl,-rpath-link,{LIBDIR}")
        self.assertEqual(self.numbers(program, LD_LIBRARY_PATH=str(LIBDIR)), [42])


if __name__ == "__main__":
    unittest.main()
