"""Reads opexport's formats back, for views_agree.py. A stack is a tuple from the application on."""

import base64
import gzip
import json
import re
import struct
from collections import Counter


def folded(data):
    stacks = Counter()
    for line in data.decode().splitlines():
        path, number = line.rsplit(" ", 1)
        stacks[tuple(path.split(";"))] += int(number)
    return stacks


def speedscope(data):
    whole = json.loads(data)
    (profile,) = whole["profiles"]
    stacks = Counter()
    for path, weight in zip(profile["samples"], profile["weights"]):
        stacks[tuple(whole["shared"]["frames"][i]["name"] for i in path)] += weight
    return stacks


def perf_script(data):
    """Each sample as its time in microseconds, tid, event, weight and stack from the root."""
    for block in filter(None, data.decode().split("\n\n")):
        head, *frames = block.split("\n")
        found = re.fullmatch(r"\S.* \d+/(\d+) \[\d+\] (\d+)\.(\d{6}): (\d+) (\S+): ", head)
        names = (re.fullmatch(r"\t *\w+ (.*) \(.*\)", each)[1] for each in reversed(frames))
        yield int(found[2] + found[3]), int(found[1]), found[5], int(found[4]), tuple(names)


def trace(data):
    """The nanoseconds that each stack was on top or waited, and the samples that are instants."""
    spans, instants, lanes, ended = Counter(), Counter(), {}, {}
    for event in json.loads(data)["traceEvents"]:
        lane, now = (event["pid"], event["tid"]), round(event["ts"] * 1000)
        if event["cat"] == "sample":
            instants[tuple(event["args"]["stack"])] += event["args"]["weight"]
        elif event["ph"] in "BE":
            since, path = lanes.get(lane, (0, ()))
            assert now >= since and (event["ph"] == "B" or path[-1][0] == event["name"]), event
            assert event["ph"] == "E" or ended.get(lane) != now, event  # or speedscope errs
            ended[lane] = now if event["ph"] == "E" else None
            if path:
                names = tuple(name for name, kind in path if kind != "wait")
                spans[names, path[-1][1] == "wait"] += now - since
            top = (event["name"], event["cat"])
            lanes[lane] = now, (*path, top) if event["ph"] == "B" else path[:-1]
    assert not any(path for _, path in lanes.values())
    return +spans, instants


def clickhouse(data):
    stacks = Counter()
    for row in map(json.loads, data.splitlines()):
        stacks[(row["app"], *row["stack"])] += row["weight"]
    return stacks


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def protobuf(data):
    """Each field's values, by its number."""
    fields, rest = {}, iter(data)
    for tag in varints(rest):
        value = next(varints(rest))
        if tag & 7 == 2:
            value = bytes(next(rest) for _ in range(value))
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def pprof(data):
    """The stacks, without the inlined functions that a location lists, and the comments."""
    profile = protobuf(gzip.decompress(data))
    strings = [text.decode() for text in profile[6]]
    names = {each[1][0]: strings[each[2][0]] for each in map(protobuf, profile[5])}
    places = {each[1][0]: names[protobuf(each[4][-1])[1][0]] for each in map(protobuf, profile[4])}
    stacks = Counter()
    for sample in map(protobuf, profile[2]):
        app = strings[protobuf(sample[3][0])[2][0]]
        path = [places[place] for place in varints(sample[1][0])]
        stacks[(app, *reversed(path))] += list(varints(sample[2][0]))[1]
    return stacks, [strings[i] for i in profile.get(13, [])]


def callgrind(data):
    """Each function's own cost, the cost of each pair of caller and callee, and for both how
    many separately rounded parts they have."""
    parts = Counter()
    names, current, own, calls, in_call = {}, {}, Counter(), Counter(), False
    for line in data.decode().splitlines():
        if found := re.match(r"(c?fn)=\((\d+)\) ?(.*)", line):
            name = re.sub(r" \(\S+\+0x\w+\)$", "", found[3])
            current[found[1]] = names.setdefault(found[2], name)
            parts[current["fn"] if found[1] == "fn" else (current["fn"], current["cfn"])] += 1
        elif line.startswith("0x") and in_call:
            calls[current["fn"], current["cfn"]] += int(line.split()[2])
        elif line.startswith("0x"):
            own[current["fn"]] += int(line.split()[2])
        in_call = line.startswith("calls=")
    return +own, +calls, parts


def svg(data):
    """Each frame's stack with its part of the width."""
    frame = r"<g><title>(.*?)(?: in .*?)? \([^()]*\)</title>"
    frame += r'<rect x="[^"]*" y="(\d+)" width="([^"]*)"'
    (_, bottom, whole), *frames = re.findall(frame, data.decode())
    parts, path = Counter(), ()
    for name, y, width in frames:
        path = (*path[: (int(bottom) - int(y)) // 17 - 1], name)
        parts[path] += float(width) / float(whole)
    return parts


def page(data):
    packed = re.search(rb'id="data">([^<]*)</script>', data)[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def page_stacks(data):
    paths, path = [()], ()
    for depth, function in list(zip(data["nodes"]["depth"], data["nodes"]["func"]))[1:]:
        path = (*path[: depth - 1], data["functions"][function]["name"])
        paths.append(path)
    stacks = Counter()
    for node, weight in zip(data["rows"]["node"], data["rows"]["weight"]):
        stacks[paths[node]] += weight
    return stacks


def gmon(data):
    """The samples at each address of a 64-bit file, as gprof counts them."""
    samples, at = Counter(), 20
    while at < len(data) and data[at] == 0:
        start, _, bins, rate = struct.unpack_from("=QQII", data, at + 1)
        for i, count in enumerate(struct.unpack_from(f"={bins}H", data, at + 41)):
            samples[start + 2 * i] += count / rate
        at += 41 + 2 * bins
    return +samples


if __name__ == "__main__":
    import sys

    json.dump(page(sys.stdin.buffer.read()), sys.stdout)
