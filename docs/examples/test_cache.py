import ctypes

import sde

cache = ctypes.CDLL("./libcache.so")  # or import an extension module


def test_a_second_lookup_hits() -> None:
    with sde.measure("Cache::*") as counts:
        cache.cache_lookup(7)
        cache.cache_lookup(7)
    assert counts["Cache::misses"] == 1
