"""usage: perf_branches.py edges|stacks PERF PERF.DATA DATABASE

Compares what perf script says of a recording with a profile's SQL views, and prints the totals.
Each side names an address by its file and its distance from the lowest one seen there, which does
not depend on whether either found the file.
"""
import collections
import os
import re
import sqlite3
import subprocess
import sys

WHAT, PERF, DATA, DATABASE = sys.argv[1:]
SQL = sqlite3.connect(f"file:{DATABASE}?mode=ro", uri=True)
MODES = dict(SQL.execute("SELECT name, mode FROM image"))
ENTRY = re.compile(r"0x([0-9a-f]+)/0x([0-9a-f]+)/([MP-])N?/././(\d+)")


def script(*options):
    return subprocess.run([PERF, "script", "--force", "-i", DATA, *options], check=True, text=True,
                          capture_output=True, errors="replace").stdout


def rebase(counts):
    lowest = {}
    for key in counts:
        for name, address in key:
            lowest[name] = min(address, lowest.get(name, address))
    return {tuple((name, address - lowest[name]) for name, address in key): value
            for key, value in counts.items()}


class Mappings:
    """Follows perf script's own lines about mappings and tasks."""
    MMAP = re.compile(r"PERF_RECORD_MMAP2? (-?\d+)/-?\d+: \[(\w+)\((\w+)\) @ (\w+).*?\]: \S+ (.*)")
    FORK = re.compile(r"PERF_RECORD_FORK\((\d+):\d+\):\((\d+):")

    def __init__(self):
        self.of = collections.defaultdict(list)

    def read(self, line):
        if match := self.MMAP.search(line):
            self.of[int(match[1])].append((*(int(n, 0) for n in match.group(2, 3, 4)), match[5]))
        elif (match := self.FORK.search(line)) and match[1] != match[2]:
            self.of[int(match[1])][:0] = self.of[int(match[2])]
        return "PERF_RECORD_" in line

    def place(self, pid, address):
        for start, size, offset, path in reversed(self.of[-1 if address >> 63 else pid]):
            if not start <= address < start + size or path.startswith("[kernel"):
                continue
            if address >> 63:
                return re.sub(r"\.ko.*|[][]", "", os.path.basename(path)).replace("-", "_"), address
            if path.startswith("//anon"):
                return "anon", address
            return os.path.basename(path), address - start + offset
        return "kernel" if address >> 63 else "[unknown]", address


def our_place(image, module, mode, address):
    name = module or ("kernel" if mode == "kernel" else "anon" if image[:5] == "anon " else image)
    return name, int(address, 16)


def perf_samples():
    """Each sample's entries that are not empty."""
    mappings = Mappings()
    for line in script("-G", "-F", "pid,ip,brstack", "--show-mmap-events",
                       "--show-task-events").splitlines():
        if mappings.read(line):
            continue
        pid = int(line.split()[0])
        entries = [(int(entry[0], 16), int(entry[1], 16), entry[2], int(entry[3]))
                   for entry in ENTRY.findall(line)]
        yield [(mappings.place(pid, source), mappings.place(pid, target), flag, cycles)
               for source, target, flag, cycles in entries if source or target]


def add(counts, key, values):
    counts[key] = [a + b for a, b in zip(counts.get(key, [0] * len(values)), values)]


def edges():
    theirs, ours = {}, {}
    for entries in perf_samples():
        for source, target, flag, cycles in entries:
            add(theirs, (source, target), (1, flag == "M", flag == "P", cycles))
    for row in SQL.execute("""SELECT from_image, from_module, from_address, to_image, to_module,
            to_address, count, mispredicted, predicted, cycles FROM branches"""):
        key = tuple(our_place(image, module, MODES[image], address)
                    for image, module, address in (row[:3], row[3:6]))
        add(ours, key, [value or 0 for value in row[6:]])
    return theirs, ours


def stacks():
    """The callers in user code. Below them perf has the last call's target, and we the address."""
    theirs, ours = {}, {}
    for entries in perf_samples():
        add(theirs, tuple(entry[0] for entry in entries), (1,))
    nodes = {row[0]: row[1:] for row in SQL.execute(
        "SELECT stack, caller, image, address FROM stacks")}
    for node, count in SQL.execute("SELECT stack, count FROM samples"):
        frames = []
        while node:
            node, image, address = nodes[node]
            if image != "[truncated]" and MODES[image] == "user":
                frames.append(our_place(image, None, "user", address))
        add(ours, tuple(frames[1:]), (count,))
    return theirs, ours


THEIRS, OURS = map(rebase, {"edges": edges, "stacks": stacks}[WHAT]())
for KEY in sorted(THEIRS.keys() | OURS.keys()):
    if THEIRS.get(KEY) != OURS.get(KEY):
        sys.exit(f"{KEY}: perf has {THEIRS.get(KEY)}, and we have {OURS.get(KEY)}")
print(len(OURS), *map(sum, zip(*OURS.values())))
