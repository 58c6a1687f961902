"""usage: made_up_accesses.py [WORD]... <SCRIPT >perf.data

Writes a recording of loads and stores, as perf does to a pipe. The WORD `struct` gives it
PERF_SAMPLE_WEIGHT_STRUCT, and `all` every field that can lie near the weight. With `atom`,
stores are those of an E-core, which the kernel calls loads. The script's lines:

    map PID START SIZE OFFSET PATH [INODE]     with an inode, it is MAP_SHARED
    code PID START SIZE OFFSET PATH
    fork CHILD PARENT | exec PID | second
    COUNT PID/TID CPU IP ADDRESS[+STEP] FIELD=VALUE,... LATENCY

The fields are those of union perf_mem_data_src, or words of SOURCES. Stores are of a second event.
"""
import struct
import sys

SHIFTS = {"op": 0, "lvl": 5, "snoop": 19, "lock": 24, "tlb": 26, "num": 33, "remote": 37,
          "snoopx": 38}
SOURCES = {"load": "op=2", "store": "op=4", "l1": "lvl=0x0a,num=1,snoop=2",
           "l3": "lvl=0x42,num=3,snoop=2", "hitm": "lvl=0x42,num=3,snoop=16", "locked": "lock=2"}
HAS_STRUCT, HAS_ALL, IS_ATOM = (word in sys.argv for word in ("struct", "all", "atom"))
# IP, TID, TIME, ADDR, CPU, DATA_SRC and IDENTIFIER
SAMPLE_TYPE = 0xF | 0x80 | 1 << 15 | 1 << 16 | (1 << 24 if HAS_STRUCT else 1 << 14)
# TRANSACTION, PHYS_ADDR, CGROUP and DATA_PAGE_SIZE
SAMPLE_TYPE |= 1 << 17 | 1 << 19 | 1 << 21 | 1 << 22 if HAS_ALL else 0
TAIL = struct.pack("4Q", 0xAAAA, 0xBBBB, 1, 4096) if HAS_ALL else b""
LOADS, STORES, ROUND = 1, 2, 20000
STORE_CODE = 0x6D0 if IS_ATOM else 0x82D0
now = 10**9


def emit(kind, body=b"", misc=2):
    sys.stdout.buffer.write(struct.pack("IHH", kind, misc, 8 + len(body)) + body)


def sideband(kind, body, pid, misc=2):
    emit(kind, body + struct.pack("iiQQQ", pid, pid, now, 0, LOADS), misc)


def name(text):
    return text.encode() + bytes(8 - len(text) % 8)


def source_of(words):
    fields = ",".join(SOURCES.get(word, word) for word in words.split(","))
    pairs = (field.split("=") for field in fields.split(","))
    return sum(int(value, 0) << SHIFTS[field] for field, value in pairs)


def add_map(pid, start, size, offset, path, inode=None, misc=2 | 1 << 13):
    place = struct.pack("iiQQQ", int(pid), int(pid), int(start, 0), int(size, 0), int(offset, 0))
    identity = struct.pack("IIQQII", 0, 25, int(inode or 0), 0, 3, 1 if inode else 2)
    sideband(10, place + identity + name(path), int(pid), misc)


def add_samples(count, task, cpu, ip, place, words, latency):
    pid, tid = map(int, task.split("/"))
    address, step = (int(part, 0) for part in (place + "+0").split("+")[:2])
    source = source_of(words)
    weight = int(latency) | (0x1234 << 32 if HAS_STRUCT else 0)
    mode = 1 if int(ip, 0) >> 63 else 2
    head = struct.pack("QQiiQ", STORES if source & 4 else LOADS, int(ip, 0), pid, tid, now)
    source ^= 4 | 2 if IS_ATOM and source & 4 else 0
    rest = struct.pack("QQQ", int(cpu), weight, source) + TAIL
    for i in range(int(count)):
        emit(9, head + struct.pack("Q", address + i * step) + rest, mode)
        if i % ROUND == ROUND - 1:
            emit(68)
            head = head[:-8] + struct.pack("Q", now + i // ROUND + 1)


sys.stdout.buffer.write(b"PERFILE2" + struct.pack("Q", 16))
for stream, config, title in (LOADS, 0x1CD, "loads"), (STORES, STORE_CODE, "stores"):
    attr = struct.pack("IIQQQQQ", 4, 128, config, 1000, SAMPLE_TYPE, 0, 1 << 18 | 2 << 15)
    emit(64, attr.ljust(128, b"\0") + struct.pack("Q", stream), 0)
    emit(78, struct.pack("QQ", 2, stream) + name(title), 0)
for verb, *arguments in filter(None, map(str.split, sys.stdin)):
    now += 10**9 if verb == "second" else 1000
    if verb == "map":
        add_map(*arguments)
    elif verb == "code":
        add_map(*arguments, misc=2)
    elif verb == "fork":
        child, parent = map(int, arguments)
        sideband(7, struct.pack("iiiiQ", child, parent, child, parent, now), parent)
    elif verb == "exec":
        pid = int(arguments[0])
        sideband(3, struct.pack("ii", pid, pid) + name("other"), pid, 2 | 1 << 13)
    elif verb != "second":
        add_samples(verb, *arguments)
