"""Builds records as docs/recording-format.md describes them, so that times and values are known."""
import struct

INSTANT = 0x10
START = 10**18


def encode(*fields):
    data = b""
    for field in fields:
        if isinstance(field, str):
            data += field.encode(errors="surrogateescape") + b"\0"
            continue
        while field > 127:
            data += bytes([field & 127 | 128])
            field >>= 7
        data += bytes([field])
    return data


def record(kind, *fields):
    data = encode(*fields)
    return struct.pack("<I", len(data) << 8 | kind) + data


def event(index, name, unit="", description="", mode=0, kind=0):
    return record(2, index, 0, 1, kind, 1, mode, name, unit, description)


def sample(time, index, value):
    if isinstance(value, float):
        return record(4, time, 2 * index + 1, *struct.unpack("<Q", struct.pack("<d", value)))
    return record(4, time, 2 * index, value << 1 ^ value >> 63)
