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


def write_rank(folder, records, end_time, rank=0, size=1, host="h"):
    folder.mkdir(exist_ok=True)
    (folder / f"rank{rank}-00000000-1.sde").write_bytes(
        b"SDETRACE\1\0\0\0" + record(1, rank, size, START, 1, host) + b"".join(records) + record(8, end_time))
