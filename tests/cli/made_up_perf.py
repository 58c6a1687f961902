"""usage: made_up_perf.py file|pipe|packed [NAME=VALUE]... >perf.data

Writes a recording from a machine that does not exist; SETTINGS has the names. The fuzzer's
corpus is its three forms. Its samples are 3 in the kernel at _stext+0x10, 2 at _stext+0x110,
1 in a module and 1 in a program, which comes a round before its mapping.
"""
import struct
import sys

SETTINGS = {"arch": "x86_64", "kernel": "ab" * 20, "text": "ffffffff9a000000",
            "pid": 4242, "late": 8}
SETTINGS.update(word.split("=") for word in sys.argv[2:])
TEXT, PID = int(SETTINGS["text"], 16), int(SETTINGS["pid"])
STEXT = TEXT + (0x10000 if SETTINGS["arch"] == "aarch64" else 0)
MODULE, PROGRAM, SECOND = 0xFFFFFFFFC0100000, 0x400000, 10**9
KERNEL_MODE, USER_MODE, CYCLES_ID, DUMMY_ID = 1, 2, 11, 12
# IP, TID, TIME, CALLCHAIN, CPU, IDENTIFIER and CGROUP
SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x20 | 0x80 | 1 << 16 | 1 << 21


def pack(layout, *values):
    return struct.pack("=" + layout, *values)


def padded(text):
    return text.encode() + bytes(8 - len(text) % 8)


def string(text):
    return pack("I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return pack("IHH", kind, misc, 8 + len(body)) + body


def timed(kind, body, time, misc=0, stream=DUMMY_ID):
    return record(kind, body + pack("iiQQQ", PID, PID, time, 1, stream), misc)


def mapping(pid, start, size, offset, path, time, mode):
    return timed(1, pack("iiQQQ", pid, pid, start, size, offset) + padded(path), time, mode)


def sample(address, time, mode=KERNEL_MODE):
    context = -128 if mode == KERNEL_MODE else -512
    fields = pack("QQiiQQQqQQ", CYCLES_ID, address, PID, PID, time, 1, 2, context, address, 77)
    return record(9, fields, mode)


def attr(kind, config):
    return pack("IIQQQQQ", kind, 128, config, 1000, SAMPLE_TYPE, 0, 1 << 18).ljust(128, b"\0")


def build_id(path, digits, mode):
    field = bytes.fromhex(digits).ljust(20, b"\0") + pack("I", len(digits) // 2)
    return record(67, pack("i", -1) + field + padded(path), mode | 1 << 15)


EVENTS = [(attr(1, 9), DUMMY_ID, "dummy:HG"), (attr(0, 0), CYCLES_ID, "cycles")]
BUILD_IDS = build_id("[kernel.kallsyms]", SETTINGS["kernel"], KERNEL_MODE)
BUILD_IDS += build_id("/opt/made-up", "cd" * 8, USER_MODE)
FEATURES = {
    3: string("elsewhere"),
    4: string("6.1.0-made-up"),
    6: string(SETTINGS["arch"]),
    7: pack("II", 4, 4),
    8: string("Imaginary 9000"),
    11: pack("I", 4) + b"".join(map(string, ["perf", "record", "--", "made-up"])),
    12: pack("II", len(EVENTS), 128)
    + b"".join(a + pack("I", 1) + string(name) + pack("Q", id) for a, id, name in EVENTS),
    29: pack("IIQQ", 1, 1, 1700000000 * SECOND, 0),
}
ROUNDS = [
    mapping(-1, TEXT, 0x100000, TEXT, "[kernel.kallsyms]_text", 0, KERNEL_MODE)
    + mapping(-1, MODULE, 0x1000, 0, "/lib/modules/6.1.0-made-up/some-fs.ko.xz", 0, KERNEL_MODE)
    + timed(3, pack("ii", PID, PID) + padded("made-up"), 0)
    + sample(STEXT + 0x10, 5 * SECOND) * 3
    + sample(PROGRAM + 0x20, 6 * SECOND, USER_MODE),
    mapping(PID, PROGRAM, 0x1000, 0, "/opt/made-up", 5 * SECOND + 1, USER_MODE)
    + sample(STEXT + 0x110, 7 * SECOND) * 2
    + timed(2, pack("QQ", CYCLES_ID, 9), 7 * SECOND)
    + timed(5, pack("QQQ", 7 * SECOND, CYCLES_ID, CYCLES_ID), 7 * SECOND, 0, CYCLES_ID)
    + timed(6, pack("QQQ", 8 * SECOND, CYCLES_ID, CYCLES_ID), 8 * SECOND, 0, CYCLES_ID)
    + timed(14, b"", 8 * SECOND) * 2
    + timed(60, b"", 8 * SECOND)
    + sample(MODULE + 0x30, int(SETTINGS["late"]) * SECOND)
    + timed(13, pack("Q", 9), 0, 0, CYCLES_ID),
]
END_OF_ROUND = record(68)


def as_file(data):
    ids = b"".join(pack("Q", id) for _, id, _ in EVENTS)
    attrs = b"".join(a + pack("QQ", 104 + 8 * i, 8) for i, (a, _, _) in enumerate(EVENTS))
    features = {2: BUILD_IDS, **FEATURES}
    start = 104 + len(ids) + len(attrs)
    places, at = b"", start + len(data) + 16 * len(features)
    for body in features.values():
        places += pack("QQ", at, len(body))
        at += len(body)
    header = pack("8Q", 104, 144, 104 + len(ids), len(attrs), start, len(data), 0, 0)
    header += pack("4Q", sum(1 << bit for bit in features), 0, 0, 0)
    return b"PERFILE2" + header + ids + attrs + data + places + b"".join(features.values())


def as_pipe(data):
    attrs = b"".join(record(64, a + pack("Q", id)) for a, id, _ in EVENTS)
    features = b"".join(record(80, pack("Q", bit) + body) for bit, body in FEATURES.items())
    return b"PERFILE2" + pack("Q", 16) + attrs + features + BUILD_IDS + data


def packed(data):
    """A zstd frame of stored blocks, cut inside a record, in both kinds of wrapper."""
    first, second = (pack("I", len(part) << 3)[:3] + part for part in (data[:99], data[99:]))
    old = record(81, bytes.fromhex("28b52ffd0038") + first)
    return old + record(83, pack("Q", len(second)) + second + bytes(5))


DATA = END_OF_ROUND.join(ROUNDS)
FORMS = {"file": as_file(DATA), "pipe": as_pipe(DATA), "packed": as_file(packed(DATA))}
if __name__ == "__main__":
    sys.stdout.buffer.write(FORMS[sys.argv[1]])
