"""The Python module, with a library that it loads."""
import os
import sys
import unittest

from common import CFLAGS, LIBDIR, SOURCE, STOCK_LIBSDE, ProgramTest, built

EXAMPLES = SOURCE / "docs" / "examples"
PRELUDE = """
import ctypes, sde
lib = ctypes.CDLL(%r)
lib.papi_sde_init.restype = ctypes.c_void_p
L = ctypes.c_void_p(lib.papi_sde_init(b"L"))
def count(name, amount):
    counter = ctypes.c_void_p()
    lib.papi_sde_create_counter(L, name, 0, ctypes.byref(counter))
    lib.papi_sde_inc_counter(counter, ctypes.c_longlong(amount))
"""


@unittest.skipIf(CFLAGS, "Python cannot load a sanitized library")
class Python(ProgramTest):
    ENV = {"PYTHONPATH": str(SOURCE / "python")}

    def python(self, code, library=built("libsde"), **options):
        return self.run_program(sys.executable, "-c", (PRELUDE % library if library else "") + code, env=self.ENV, **options)

    def test_events(self):
        out = self.python("count(b'n', 1); count(b'\\xff', 1); lib.sde_set_unit(L, b'n', b'B'); print(ascii(sde.events('L::*')))").stdout
        self.assertRegex(out, r"^\[Event\(name='L::n', kind='counter', type='integer', mode='delta', unit='B', description=''\), "
                              r"Event\(name='L::\\udcff'")

    def test_changes_inside_and_after_the_block(self):
        out = self.python("""
level = ctypes.c_double(1.5)
lib.papi_sde_register_counter(L, b"level", 0x10, 2, ctypes.byref(level))
count(b"old", 100)
with sde.measure("L::*") as counts:
    count(b"old", 2**60 + 1)
    print(counts["sde:::L::old"])
    count(b"brief", 3)
    lib.papi_sde_unregister_counter(L, b"brief")
    level.value = 1
count(b"old", 5)
print(dict(counts), "L::nothing" in counts)
counts["L::breif"]
""", status=1)
        self.assertEqual(out.stdout, f"{2**60 + 1}\n{{'L::brief': 3, 'L::level': -0.5, 'L::old': {2**60 + 1}}} False\n")
        self.assertIn("did you mean L::brief?", out.stderr)

    def test_no_libsde_or_stock(self):
        self.assertIn("has not loaded libsde", self.python("import sde; sde.events()", library=None, status=1).stderr)
        self.assertIn("PAPI's own libsde", self.python("sde.events()", library=STOCK_LIBSDE, status=1).stderr)

    @unittest.skipUnless(os.path.exists("/usr/bin/pytest-3"), "needs Debian's pytest")
    def test_the_manuals_example(self):
        self.assertIn((EXAMPLES / "test_cache.py").read_text(), (SOURCE / "docs" / "testing.md").read_text())
        self.compile("libcache.so", "-shared", "-fPIC", SOURCE / "tests" / "fixtures" / "cache.c", built("libsde"), f"-Wl,-rpath,{LIBDIR}")
        result = self.run_program("/usr/bin/pytest-3", "-q", "-p", "no:cacheprovider", EXAMPLES / "test_cache.py", env=self.ENV)
        self.assertIn("1 passed", result.stdout)


if __name__ == "__main__":
    unittest.main()
