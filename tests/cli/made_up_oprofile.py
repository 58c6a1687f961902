"""usage: made_up_oprofile.py FILE [FIELD=VALUE]... [KEY:COUNT]...

Writes one of OProfile's sample files, and the folders above it. A KEY is an offset, or
CALLER>CALLEE. The fields are those of the header below; numbers may be hexadecimal.
"""
import os
import struct
import sys

CAPACITY = 128

path, *words = sys.argv[1:]
header = {"version": 0x13, "kernel": 0, "mtime": 0, "callee_kernel": 0, "capacity": CAPACITY}
nodes = [(0, 0)]
for word in words:
    if "=" in word:
        name, value = word.split("=")
        header[name] = int(value, 0)
        continue
    offsets, count = word.split(":")
    key = 0
    for offset in offsets.split(">"):
        key = key << 32 | int(offset, 0)
    nodes.append((key, int(count, 0)))

os.makedirs(os.path.dirname(path), exist_ok=True)
with open(path, "wb") as out:
    out.write(struct.pack("<4s6I4xdQI4x2Q", b"DAE\n", header["version"], 69, 0x76, 0, 100000,
                          header["kernel"], 2500, header["mtime"], header["callee_kernel"], 0, 0))
    out.write(bytes(header.get("extra", 0)))
    out.write(struct.pack("<2I24x", header["capacity"], header.get("used", len(nodes))))
    for key, count in nodes:
        out.write(struct.pack("<QII", key, count, 0))
    # The unused nodes, and then the hash buckets.
    out.write(bytes(16 * (CAPACITY - len(nodes)) + 4 * CAPACITY))
