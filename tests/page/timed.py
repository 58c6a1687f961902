"""Replaces the samples of a made-up profile with timed ones, from lines on stdin of

    tid|comm|leaf|start|end|every|state|waker

Times are in milliseconds. A line with `every` is a clock sample of 1 ms that often, and any other
is a wait. The format is that of lib/store/time_list.h.
"""

import json
import sqlite3
import sys
from collections import defaultdict

db = sqlite3.connect(sys.argv[1])
db.executescript("""DELETE FROM sample; DELETE FROM total; DELETE FROM context; DELETE FROM task;
    UPDATE run SET resolution = 100000, totals_until = 0""")
events = dict(db.execute("SELECT name, id FROM event"))
stacks = dict(
    db.execute("""SELECT name, stack.id FROM stack JOIN frame ON frame.id = frame
    JOIN symbol ON symbol.id = symbol""")
)
known = {}


def row_id(table, **values):
    key = (table, *values.values())
    if key not in known:
        sql = f"INSERT INTO {table}({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        known[key] = db.execute(sql, key[1:]).lastrowid
    return known[key]


def digits(number):
    return bytes([number // 100 + 1, number % 100 + 1])


seconds = defaultdict(list)
for line in sys.stdin:
    tid, comm, leaf, start, end, every, state, waker = (line.rstrip("\n").split("|") + [""] * 3)[:8]
    start, end = int(start), int(end)
    labels = None
    for key, value in ("state", state), ("waker", waker):
        labels = row_id("label", parent=labels, key=key, value=value) if value else labels
    task = row_id("task", run=1, pid=11, tid=int(tid), comm=comm, app=1)
    event = events["cpu-clock" if every else "off-cpu"]
    context = row_id("context", event=event, task=task, cpu=0, labels=labels)
    while start < end:
        second, offset = divmod(start, 1000)
        length = min(end - start, 1000 - offset)
        if every:
            offsets = range(offset, offset + length, int(every))
            entry = [stacks[leaf], len(offsets)]
            times = b"".join(digits(10 * each) for each in offsets)
        else:
            entry = [stacks[leaf], 1, length * 10**6]
            times = digits(10 * offset) + digits(10 * length + 6 if length < 1000 else 1007)
        seconds[second].append((context, json.dumps([entry], separators=(",", ":")), times))
        start += length
for second, rows in seconds.items():
    for part, (context, counts, times) in enumerate(rows):
        db.execute("INSERT INTO sample VALUES (?, ?, ?, ?, 0)", (second, part, context, counts))
        db.execute("INSERT INTO sample_time VALUES (?, ?, ?)", (second, part, times))
db.commit()
