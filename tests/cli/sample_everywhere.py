"""usage: sample_everywhere.py PROGRAM STEP >perf.data

Writes a recording with one sample at every STEP bytes of the program's .text.
"""
import os
import re
import struct
import subprocess
import sys

PATH, STEP = os.path.abspath(sys.argv[1]), int(sys.argv[2])
HEADERS = subprocess.run(["readelf", "-WSln", PATH], check=True, text=True,
                         capture_output=True).stdout
OFFSET, SIZE = (int(number, 16) for number in
                re.search(r" \.text +PROGBITS +\w+ (\w+) (\w+)", HEADERS).groups())
START, ADDRESS, LENGTH = (int(number, 16) for number in
                          re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", HEADERS).groups())
BUILD_ID = bytes.fromhex(re.search(r"Build ID: (\w+)", HEADERS)[1])
LOADED_AT, PID, USER_MODE, HAS_BUILD_ID, IP_AND_TID = ADDRESS - START, 4242, 2, 1 << 14, 3


def record(kind, body, misc=0):
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


attr = struct.pack("=IIQQQ", 1, 128, 0, 1000, IP_AND_TID).ljust(128, b"\0")
start, end = START & ~0xFFF, (START + LENGTH + 0xFFF) & ~0xFFF
mapping = struct.pack("=iiQQQI20sII", PID, PID, LOADED_AT + start, end - start, start,
                      len(BUILD_ID), BUILD_ID, 5, 2)
mapping += PATH.encode() + bytes(8 - len(PATH.encode()) % 8)
sys.stdout.buffer.write(
    b"PERFILE2" + struct.pack("=Q", 16) + record(64, attr + bytes(8))
    + record(10, mapping, USER_MODE | HAS_BUILD_ID)
    + b"".join(record(9, struct.pack("=Qii", LOADED_AT + offset, PID, PID), USER_MODE)
               for offset in range(OFFSET, OFFSET + SIZE, STEP)))
