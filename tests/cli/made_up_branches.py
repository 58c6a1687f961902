"""usage: made_up_branches.py mixed|flood|given|trace [NAME=VALUE]... >perf.data

Writes a recording with branch records of these `kinds`; a `member` of its group may have others.
Its program is mapped at 0x400000, and is absent unless `program` names one with the build id
cdcdcdcdcdcdcdcd. The other names are precise, hidden (the kernel's addresses), trace (its type)
and mode (the samples' PERF_RECORD_MISC_CPUMODE).
The last two cases read samples: "IP[,INTERRUPT'S IP] FROM/TO[/M]...", in hex and newest first.
"""
import sys

import made_up_perf as perf
from made_up_perf import KERNEL_MODE, MODULE, PID, PROGRAM, SECOND, TEXT, USER_MODE
from made_up_perf import pack, padded, record, string

ANY, HW_INDEX, COUNTERS = 1 << 3, 1 << 17, 1 << 19
KINDS, MEMBER = (int(perf.SETTINGS.get(name, "0"), 0) for name in ("kinds", "member"))
KINDS = KINDS or ANY
MISPREDICTED, PREDICTED, CALL, WRONG_PATH, RIGHT_PATH = 1, 2, 4 << 20, 1 << 24, 3 << 24
JIT, CGROUP = 0x7F0000000000, 77


def attr(kinds):
    flags = 1 << 18 | 2 * int(perf.SETTINGS.get("precise", 0)) << 15
    head = pack("IIQQQQQ", 0, 128, 0, 1000, perf.SAMPLE_TYPE | 1 << 11, 0, flags)
    return (head.ljust(72, b"\0") + pack("Q", kinds)).ljust(128, b"\0")


def sample(entries, tid=PID, ips=(PROGRAM + 0x20,), time=5 * SECOND):
    """The cgroup comes after the branches, so it is right only if they were all read."""
    chain = [-128, TEXT + 0x10 - 2**64, -512, ips[-1]] if ips[0] >> 63 else [-512, ips[-1]]
    body = pack("QQiiQQQ", perf.CYCLES_ID, ips[0], PID, tid, time, 1, len(chain))
    body += pack(f"{len(chain)}qQ", *chain, len(entries)) + bytes(8 if KINDS & HW_INDEX else 0)
    body += b"".join(pack("QQQ", *entry) for entry in entries)
    body += b"\5" * (8 * len(entries) if (KINDS | MEMBER) & COUNTERS else 0)
    mode = int(perf.SETTINGS.get("mode", KERNEL_MODE if ips[0] >> 63 else USER_MODE))
    return record(9, body + pack("Q", CGROUP), mode)


def mixed():
    loop = (PROGRAM + 0x30, PROGRAM + 0x10)
    return sample([
        (*loop, PREDICTED | 7 << 4),
        (PROGRAM + 0x18, PROGRAM + 0x900, PREDICTED | WRONG_PATH),
        (*loop, MISPREDICTED | 20 << 4 | RIGHT_PATH),
        (0, 0, PREDICTED),
        (*loop, 0),
    ]) + sample([
        (*loop, PREDICTED | 3 << 4),
        (JIT + 8, 0x1234, 0),
        (TEXT + 0x10, MODULE + 0x30, PREDICTED | CALL),
    ], tid=PID + 1)


def flood():
    """420,000 edges among few addresses, by two threads in turn, and then the first edge again."""
    edges = [(PROGRAM + i // 700, PROGRAM + i % 700, PREDICTED) for i in range(420000)]
    return b"".join(sample(edges[i:i + 1000], tid=PID + i // 1000 % 2)
                    for i in range(0, len(edges), 1000)) + sample(edges[:1])


def given():
    samples = []
    for line in sys.stdin:
        ips, *words = line.split()
        entries = [(*(int(end, 16) for end in word.split("/")[:2]),
                    MISPREDICTED if word.endswith("/M") else PREDICTED) for word in words]
        samples.append(sample(entries, ips=[int(ip, 16) for ip in ips.split(",")]))
    return b"".join(samples)


def trace():
    return record(70, pack("II", int(perf.SETTINGS["trace"]), 0)) + given()


START = 0 if "hidden" in perf.SETTINGS else TEXT
PATH = perf.SETTINGS.get("program", "/opt/made-up")
sys.stdout.buffer.write(b"".join([
    b"PERFILE2" + pack("Q", 16),
    record(64, attr(KINDS) + pack("Q", perf.CYCLES_ID)),
    record(64, attr(MEMBER) + pack("Q", perf.DUMMY_ID)) if MEMBER else b"",
    record(80, pack("QI", 17, 1) + string("group") + pack("II", 0, 2)),
    record(80, pack("Q", 6) + string("x86_64")),
    perf.build_id("[kernel.kallsyms]", perf.SETTINGS["kernel"], KERNEL_MODE),
    perf.build_id(PATH, "cd" * 8, USER_MODE),
    perf.mapping(-1, START, 0x100000, START, "[kernel.kallsyms]_text", 0, KERNEL_MODE),
    perf.mapping(-1, MODULE, 0x1000, 0, "[some_fs]", 0, KERNEL_MODE),
    perf.mapping(PID, PROGRAM, 0x2000, 0, PATH, 0, USER_MODE),
    perf.mapping(PID, JIT, 0x1000, 0, "//anon", 0, USER_MODE),
    perf.timed(19, pack("Q", CGROUP) + padded("/last-field"), 0),
    {"mixed": mixed, "flood": flood, "given": given, "trace": trace}[sys.argv[1]](),
]))
