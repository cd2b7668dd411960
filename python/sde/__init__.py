"""Software-defined events of the libraries that this process has loaded.

    with sde.measure("Cache::*") as counts:
        run_workload()
    assert counts["Cache::misses"] < 5

It uses the libsde that those libraries have brought in, and never loads one itself.
"""
from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import difflib
import functools
import os
import threading
from typing import Any, Iterator, Mapping, Union

__all__ = ["Counts", "Error", "Event", "events", "measure"]

Number = Union[int, float]

# These follow the enums and the mode bits of sde.h.
_KINDS = ("counter", "variable", "callback", "group", "recorder", "set", "histogram", "modifier")
_TYPES = ("none", "integer", "real")
_INSTANT = 0x10


class Error(RuntimeError):
    """libsde is not loaded, is too old, or has refused a call."""


@dataclasses.dataclass(frozen=True)
class Event:
    """The words for `kind`, `type` and `mode` are those of sdetool's JSON."""

    name: str
    kind: str
    type: str
    mode: str
    unit: str
    description: str


class _Value(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("integer", ctypes.c_int64), ("real", ctypes.c_double)]


class _Change(ctypes.Structure):
    _fields_ = [("event", ctypes.c_void_p), ("value", _Value)]


_Pointer, _Text, _Int = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "sde_strerror": (_Text, _Int),
    "sde_event_next": (_Pointer, _Pointer, _Text),
    "sde_event_name": (_Text, _Pointer),
    "sde_event_unit": (_Text, _Pointer),
    "sde_event_description": (_Text, _Pointer),
    "sde_event_kind": (_Int, _Pointer),
    "sde_event_type": (_Int, _Pointer),
    "sde_event_mode": (_Int, _Pointer),
    "sde_measurement_open": (_Int, ctypes.POINTER(_Pointer), _Text),
    "sde_measurement_read": (_Int, _Pointer, ctypes.POINTER(_Change), ctypes.c_size_t, ctypes.POINTER(ctypes.c_size_t)),
    "sde_measurement_close": (None, _Pointer),
}


def _find_library() -> ctypes.CDLL:
    """One that is preloaded, or is in the program itself, is the one that libraries bind to."""
    for name in (None, "libsde.so.1", "libsde.so.1.0"):
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
            if hasattr(library, "papi_sde_init"):
                return library
    raise Error("this process has not loaded libsde: import or load the instrumented library first, "
                "or if that uses sde_optional.h, run with LD_PRELOAD=libsde.so.1")


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL:
    library = _find_library()
    for name, (result, *arguments) in _PROTOTYPES.items():
        if not hasattr(library, name):
            raise Error("this process has loaded PAPI's own libsde, or an older one of ours: "
                        "have LD_LIBRARY_PATH lead to the libsde that came with this module")
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def _encode(glob: str) -> bytes:
    if "\0" in glob:
        raise ValueError("a glob cannot hold a NUL")
    return glob.encode(errors="surrogateescape")


def _decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _check(code: int, glob: str) -> None:
    if code != 0:
        raise Error(f"cannot measure {glob!r}: {_decode(_library().sde_strerror(code))}")


def events(glob: str = "*") -> list[Event]:
    """The registered events whose names match, as in a shell."""
    library, encoded = _library(), _encode(glob)
    found: list[Event] = []
    event = library.sde_event_next(None, encoded)
    while event:
        kind = library.sde_event_kind(event)
        found.append(Event(name=_decode(library.sde_event_name(event)),
                           kind=_KINDS[kind] if kind < len(_KINDS) else "unknown",
                           type=_TYPES[library.sde_event_type(event)],
                           mode="instant" if library.sde_event_mode(event) & _INSTANT else "delta",
                           unit=_decode(library.sde_event_unit(event)),
                           description=_decode(library.sde_event_description(event))))
        event = library.sde_event_next(event, encoded)
    return found


class Counts(Mapping[str, Number]):
    """The change of each event, by name: so far inside the block, and over all of it afterwards."""

    def __init__(self, glob: str) -> None:
        self._glob = glob
        self._measurement = _Pointer()
        self._lock = threading.RLock()
        self._changes: dict[str, Number] = {}
        self._unknown: set[str] = set()
        _check(_library().sde_measurement_open(ctypes.byref(self._measurement), _encode(glob)), glob)

    def _fetch(self) -> list[_Change]:
        changes, count = (_Change * 0)(), ctypes.c_size_t()
        while True:
            _check(_library().sde_measurement_read(self._measurement, changes, len(changes), count), self._glob)
            if count.value <= len(changes):
                return list(changes)[:count.value]
            changes = (_Change * count.value)()

    def _read(self) -> dict[str, Number]:
        with self._lock:
            if self._measurement:
                values = {_decode(_library().sde_event_name(each.event)): each.value for each in self._fetch()}
                self._unknown = {name for name, value in values.items() if _TYPES[value.type] == "none"}
                self._changes = {name: value.real if _TYPES[value.type] == "real" else value.integer
                                 for name, value in sorted(values.items()) if name not in self._unknown}
            return self._changes

    def _close(self) -> None:
        with self._lock:
            try:
                self._read()
            finally:
                measurement, self._measurement = self._measurement, _Pointer()
                _library().sde_measurement_close(measurement)

    def __getitem__(self, name: str) -> Number:
        changes = self._read()
        bare = str(name).removeprefix("sde:::")
        if bare in changes:
            return changes[bare]
        if bare in self._unknown:
            raise KeyError(f"{name} has no value: it rests on a callback that was unregistered, or on NULL")
        nearest = difflib.get_close_matches(bare, changes, n=1)
        raise KeyError(f"{name} was not measured" + "".join(f"; did you mean {each}?" for each in nearest))

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def __repr__(self) -> str:
        return repr(self._read())


@contextlib.contextmanager
def measure(glob: str = "*") -> Iterator[Counts]:
    """Measures the numeric events that match, over all threads, even those that come and go."""
    counts = Counts(glob)
    try:
        yield counts
    finally:
        counts._close()
