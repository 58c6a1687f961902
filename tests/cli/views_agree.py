"""Usage: views_agree.py DATABASE SEED CASES TIMED_DATABASE

Gives the database's samples random weights, and makes some idle, some the recorder's and some
Python's. Then, for random selections, compares every view and export with what its tables say. A
failure prints the command, which repeats it.
"""

import json
import random
import re
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import export_parsers as parse

DATABASE, SEED, CASES = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
EVENTS = ["cpu-clock", "wall", "cpu-clock", "off-cpu", "page-faults", "CPU_CLK_UNHALTED"]
chance = random.Random(SEED)
db = sqlite3.connect(DATABASE)
db.row_factory = sqlite3.Row
for script in "all_rows.sql", "unpack_rows.sql":
    db.executescript((Path(__file__).parent.parent / "lib" / script).read_text())


def vary_weights():
    """Of the clock, so that no share by count is near the share by weight."""
    clock = "SELECT id FROM event WHERE is_clock"
    contexts = f"SELECT id FROM context WHERE event IN ({clock})"
    weights = {}
    for table, condition in ("sample", f"context IN ({contexts})"), (
        "total",
        f"event IN ({clock})",
    ):
        rows = db.execute(f"SELECT counts, base FROM {table} WHERE {condition}").fetchall()
        for counts, base in rows:
            entries = [
                each[:2] if isinstance(each, list) else [each, 1] for each in json.loads(counts)
            ]
            for entry in entries:
                weight = weights.setdefault(base + entry[0], 10 ** chance.randint(5, 7))
                entry.append(entry[1] * weight)
            packed = json.dumps(entries, separators=(",", ":"))
            db.execute(
                f"UPDATE {table} SET counts = ? WHERE counts = ? AND base = ? AND {condition}",
                (packed, counts, base),
            )
    db.commit()


def add_python():
    """The loader becomes the interpreter, and the outer calls of the first two runs Python's."""
    db.executescript(
        """UPDATE image SET name = 'libpython3.so', path = '/libpython3.so' WHERE name LIKE 'ld-%';
        CREATE TEMP TABLE chosen AS SELECT symbol.id FROM symbol JOIN image ON image.id = image
            WHERE run <= 2 AND path LIKE '/opt/workloads/%' AND symbol.name = 'main';
        UPDATE symbol SET image = (SELECT id FROM image WHERE kind = 'jit'), name = 'py::main:a.py',
            file = NULL WHERE id IN chosen;
        UPDATE frame SET image = (SELECT id FROM image WHERE kind = 'jit'), inlining = NULL,
            file = NULL WHERE symbol IN chosen;"""
    )


def table(query):
    return {row["id"]: row for row in db.execute(query)}


db.execute("UPDATE app SET kind = 'recorder' WHERE name = 'unshare'")
db.execute("UPDATE app SET kind = 'idle' WHERE name = 'sleep'")
db.execute("UPDATE frame SET idle = 1 WHERE image IN (SELECT id FROM image WHERE kind = 'kernel')")
add_python()
vary_weights()
SAMPLES = db.execute("SELECT * FROM samples").fetchall()
PAIRS = db.execute("SELECT * FROM pairs").fetchall()
CALLS = db.execute("SELECT * FROM calls WHERE kind != 'line'").fetchall()
LINES = db.execute("SELECT * FROM calls WHERE kind = 'line'").fetchall()
TRACE = db.execute("SELECT * FROM traced_calls").fetchall()
INLININGS = table("SELECT * FROM inlining")
STACKS = table(
    """SELECT stack.id, parent, inlining, frame.image, coalesce(symbol.name, image.path) AS name,
    symbol.address AS start, named, image.path, image.kind FROM stack JOIN frame ON frame.id = frame
    JOIN image ON image.id = frame.image LEFT JOIN symbol ON symbol.id = symbol"""
)
HOSTS = dict(map(tuple, db.execute("SELECT run, host FROM runs")))


def functions_of(stack, inline):
    """Each name with its image, from the root to the leaf."""
    if not stack:
        return ()
    row, inlined = STACKS[stack], []
    call = inline and row["inlining"]
    while call:
        inlined.insert(0, INLININGS[call]["name"])
        call = INLININGS[call]["parent"]
    name = re.sub(r"\.(cold|isra|constprop|part)\b.*", "", row["name"]) if inline else row["name"]
    return (
        *functions_of(row["parent"], inline),
        *((each, row["image"]) for each in (name, *inlined)),
    )


def names_of(stack, inline):
    return tuple(name for name, _ in functions_of(stack, inline))


def in_own_code(sample):
    """With -x, a wait goes to its innermost caller in the program, if it has one."""
    stack = sample["stack"] if sample["event"] == "off-cpu" else None
    while stack and STACKS[stack]["path"] != sample["app_path"]:
        stack = STACKS[stack]["parent"]
    return (
        {**sample, "stack": stack, "image_path": sample["app_path"], "mode": "user"}
        if stack
        else sample
    )


def without_runtime(sample):
    """As --hide-runtime should leave it. The new stack is added to STACKS."""
    rows, stack = [], sample["stack"]
    while stack:
        rows.insert(0, dict(STACKS[stack]))
        stack = rows[0]["parent"]

    def is_support(row):
        return "libc.so" in row["path"] or row["kind"] == "vdso"

    stand_in = {"name": "[Python runtime]", "image": -1, "inlining": None}
    kept, is_inside, has_owner = [], False, False
    for row in [*rows, None]:
        is_function = row and row["name"].startswith("py::")
        if is_function or (row and ("libpython" in row["path"] or (is_inside and is_support(row)))):
            if all(is_support(each) or each["name"] == "_start" for each in kept if "path" in each):
                kept = [each for each in kept if each is stand_in]
            kept += [row] * is_function
            is_inside, has_owner = True, has_owner or is_function
        else:
            kept += [stand_in] * (is_inside and not has_owner) + [row] * bool(row)
            is_inside, has_owner = False, has_owner or is_inside
    for row in kept:
        STACKS[len(STACKS) + 1] = {**row, "parent": stack}
        stack = len(STACKS)
    return {**sample, "stack": stack}


def add_up(pairs):
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return +sums


class Case:
    """A selection that at least one sample passes."""

    def __init__(self, event, hides_runtime=False):
        self.inline = chance.random() < 0.5
        self.events = ("cpu-clock", "off-cpu") if event == "wall" else (event,)
        self.samples = [each for each in SAMPLES if each["event"] in self.events]
        self.words, self.focus, self.lists = ["event:" + ",".join(self.events)], None, False
        self.hides_runtime = hides_runtime
        if hides_runtime:
            self.samples = [without_runtime(each) for each in self.samples]
            self.words.append("--hide-runtime")
        elif chance.random() < 0.2:
            self.samples = [in_own_code(each) for each in self.samples]
            self.narrow(
                "-x",
                lambda each: each["event"] == "off-cpu" or each["image_path"] == each["app_path"],
            )
        model = chance.choice(self.samples)
        if event in ("page-faults", "CPU_CLK_UNHALTED"):  # another event answers to that name
            period = db.execute(
                "SELECT period FROM event WHERE id = ?", (model["event_id"],)
            ).fetchone()[0]
            self.narrow(f"count:{period}", lambda each: each["event_id"] == model["event_id"])
        for choose in chance.sample(self.filters(model), chance.randint(0, 3)):
            choose()

    def narrow(self, words, passes):
        self.words += words.split(" ", words.startswith("-"))
        self.samples = list(filter(passes, self.samples))

    def names(self, sample):
        return names_of(sample["stack"], self.inline)

    def filters(self, model):
        def same(tag, column):
            return lambda: self.narrow(
                f"{tag}:{model[column]}", lambda each: each[column] == model[column]
            )

        def focus():
            self.focus = chance.choice(functions)
            self.narrow(f"--focus {self.focus}", lambda each: self.focus in self.names(each))

        def include():
            self.lists = True
            self.narrow(f"-i {leaf}", lambda each: self.names(each)[-1] == leaf)

        def window():
            self.narrow(
                f"--from {model['second']}s", lambda each: each["second"] >= model["second"]
            )
            self.narrow(
                f"--to {model['second'] + 2}s", lambda each: each["second"] < model["second"] + 2
            )

        def host():
            self.narrow(
                f"host:{HOSTS[model['run']]}",
                lambda each: HOSTS[each["run"]] == HOSTS[model["run"]],
            )

        # A name that begins with "_" may have aliases, which match too.
        functions = [name for name in self.names(model) if re.fullmatch(r"[a-z]\w*", name)]
        leaf = self.names(model)[-1]
        possible = [same("image", "app")]
        possible += [focus] * bool(functions) + [include] * (leaf in functions)
        if HOSTS[model["run"]]:  # OProfile keeps none of these
            possible += [same("cpu", "cpu"), same("tid", "tid"), same("tgid", "pid")]
            # With host:, times count from the clock.
            possible += [chance.choice([window, host])]
        return possible

    def run(self, *command):
        source = [] if DATABASE in command else ["--db", DATABASE]
        self.command = [*command, *source, "--root", "empty", *self.words]
        if command[0] != "opgprof":
            self.command += ["-D", "none"] + ["--inline"] * self.inline
        done = subprocess.run(self.command, capture_output=True, timeout=60, check=False)
        self.errors = done.stderr.decode()
        self.expect(done.returncode == 0, self.errors)
        return done.stdout

    def expect(self, holds, what):
        if not holds:
            sys.exit(f"seed {SEED}: {' '.join(self.command)}\n{what}")

    def equal(self, got, wanted, slack=0):
        wrong = {
            key: (got[key], wanted[key])
            for key in {*got, *wanted}
            if abs(got[key] - wanted[key]) > (slack[key] if isinstance(slack, dict) else slack)
        }
        self.expect(not wrong, f"got, and wanted: {wrong}")

    def says_filters(self, text):
        said = " ".join(line for line in str(text).splitlines() if "Counted" in line)
        for word in self.words:
            is_idle = word in ("--from", "0s") and "0s" in self.words
            self.expect(word in said or is_idle, f"it does not name {word}: {said}")

    def rows(self, *options):
        report = json.loads(self.run("opreport", "--format=json", *options))
        self.says_filters(report["scope"])
        self.totals = [each["weight"] for each in report.get("events", []) if each["weight"]]
        return report["rows"]

    def stacks(self, column="weight", from_focus=True):
        def path(sample):
            names = self.names(sample)
            first = names.index(self.focus) if self.focus and from_focus else 0
            return (sample["app"], *names[first:])

        return add_up((path(each), each[column]) for each in self.samples)


def own_of(stacks):
    return add_up((path[-1], amount) for path, amount in stacks.items())


def prefixes_of(stacks):
    return add_up(
        (path[: i + 1], amount) for path, amount in stacks.items() for i in range(len(path))
    )


def check_flat_views(case):
    total = sum(case.stacks().values())
    keys = chance.sample(
        [
            "app",
            "image",
            "module",
            "line",
            "pid",
            "thread",
            "cpu",
            "cgroup",
            "mode",
            "time",
            "host",
        ],
        2,
    )
    for view in (
        ["-l"],
        ["-d"],
        ["-l", "-g", "-m", "lib"][: 2 if "-x" in case.words else 4],
        ["--by", ",".join([*keys, "symbol"])],
    ):
        rows = case.rows(*view)
        for column, title in ("weight", "weight"), ("count", "samples"):
            case.equal(
                add_up((row["symbol"], row[title]) for row in rows), own_of(case.stacks(column))
            )
        case.expect(sum(case.totals) == total, case.totals)
        for row in rows:  # runs at different rates have a column each
            case.expect(
                any(
                    abs(row["percent"] - 100 * row["weight"] / each) < 1e-3 for each in case.totals
                ),
                row,
            )
    by_app = add_up((path[0], weight) for path, weight in case.stacks().items())
    if not case.lists:
        case.equal(add_up((row["app"], row["weight"]) for row in case.rows()), by_app)
    by_mode = add_up((each["mode"], each["weight"]) for each in case.samples)
    case.equal(add_up((row["mode"], row["weight"]) for row in case.rows("--by=mode")), by_mode)
    modes = {"module": "kernel", "outside": "user", "idle": "idle", "recorder": "recorder"}
    for view in [], ["--inclusive"]:
        parts = [row for row in case.rows("--modules", *view) if row["kind"] in modes]
        case.equal(add_up((modes[row["kind"]], row["weight"]) for row in parts), by_mode)
    case.run("opreport", "-l", "--format=csv")
    case.says_filters(case.errors)


def check_text(case):
    """The layouts that have no JSON, by each function's share."""
    rows = case.rows("-l")
    if len(case.totals) > 1 or "off-cpu" in case.events:
        return
    wanted = add_up((row["symbol"], row["percent"]) for row in rows)

    def shares(pattern, *command):
        text = case.run(*command).decode()
        case.says_filters(text)
        found = [each for each in re.finditer(pattern, text, re.M)]
        return add_up((each["name"], float(each["share"])) for each in found)

    line = r"^\d+ +(?P<share>\S+) (?:.*? )?(?P<name>{})$".format("|".join(map(re.escape, wanted)))
    case.equal(shares(line, "opreport", "-l", "-m", "all"), wanted, 0.01)
    if case.inline:
        return
    # A differential profile joins clones and files' versions, and leaves the recorder out.
    if not case.lists and all(each["mode"] != "recorder" for each in case.samples):
        plain = Counter(
            {name: share for name, share in wanted.items() if re.fullmatch(r"[a-z]\w*", name)}
        )
        found = shares(line, "opreport", "-l", "{", DATABASE, "}", "{", DATABASE, "}")
        cloned = {name.split(".")[0] for name in wanted if "." in name}
        case.equal(
            *(
                Counter({name: each[name] for name in plain if name not in cloned})
                for each in (found, plain)
            ),
            0.01,
        )
    with_lines = {row["symbol"] for row in case.rows("--by=symbol,line") if row["line"]}
    if with_lines and not case.hides_runtime:
        found = shares(r"/\* (?P<name>\S+) total: +\d+ +(?P<share>\S+)", "opannotate", "--source")
        case.equal(found, Counter({name: wanted[name] for name in with_lines}), 0.01)


def tree_of(rows):
    paths = {None: ()}
    for row in rows:
        paths[row["node"]] = (*paths[row["parent"]], row["symbol"] if row["depth"] else row["app"])
    return add_up((paths[row["node"]], row["weight"]) for row in rows)


def check_stack_views(case):
    case.equal(tree_of(case.rows("--tree", "-t", "0")), prefixes_of(case.stacks()))
    whole = case.stacks(from_focus=False)
    if not case.focus:
        upward = add_up(((path[0], *path[:0:-1]), weight) for path, weight in whole.items())
        case.equal(tree_of(case.rows("--tree=callers", "-t", "0")), prefixes_of(upward))
    if case.lists:  # in the other views, -i chooses rows and not samples
        return
    paths = [(functions_of(each["stack"], case.inline), each["weight"]) for each in case.samples]
    totals = add_up((name, weight) for path, weight in paths for name, _ in set(path))
    case.equal(add_up((row["symbol"], row["weight"]) for row in case.rows("--inclusive")), totals)
    calls = add_up(
        ((a[0], b[0]), weight) for path, weight in paths for a, b in set(zip(path, path[1:]))
    )
    if case.events == ("CPU_CLK_UNHALTED",):
        pairs = [each for each in PAIRS if case.focus in (None, each["callee"])]
        calls = add_up(((each["caller"], each["callee"]), each["count"] * 100000) for each in pairs)
    rows = case.rows("-c")
    for relation, order in ("callee", 1), ("caller", -1):
        arcs = [row for row in rows if row["relation"] == relation]
        case.equal(
            add_up(((row["symbol"], row["other_symbol"])[::order], row["weight"]) for row in arcs),
            calls,
        )


def check_xml(case):
    root = ElementTree.fromstring(case.run("opreport", "--xml"))
    case.says_filters(case.errors)
    units = {each.get("id"): int(each.get("setupcount")) for each in root.iter("eventsetup")}
    classes = {each.get("name"): each.get("event", "0") for each in root.iter("class")}
    names = {each.get("id"): each.get("name") for each in root.iter("symboldata")}
    rows = [
        (names[symbol.get("idref")], int(count.text), units[classes.get(count.get("class"), "0")])
        for symbol in root.iter("symbol")
        for count in symbol.findall("count")
    ]
    slack = max(add_up((name, unit + count) for name, count, unit in rows).values())  # of rounding
    case.equal(
        add_up((name, count * unit) for name, count, unit in rows), own_of(case.stacks()), slack
    )


def check_exports(case):
    def export(name):
        return case.run("opexport", "--format", name)

    weights, counts = case.stacks(), case.stacks("count")
    has_waits = "off-cpu" in case.events
    is_clock = "cpu-clock" in case.events and not has_waits
    unit = 1
    if is_clock and case.samples:
        query = "SELECT period FROM event WHERE id = ?"
        unit = db.execute(query, (case.samples[0]["event_id"],)).fetchone()[0]

    def in_units(amounts, size=unit):
        return Counter({key: each / size for key, each in amounts.items()})

    measures = weights if has_waits or is_clock else counts
    stacks = parse.folded(export("folded"))
    case.says_filters(case.errors)
    if is_clock:  # rounded cumulatively, so no subtree is off by more than one
        case.equal(prefixes_of(stacks), in_units(prefixes_of(weights)), 1)
    case.equal(stacks, in_units(measures, 1000 if has_waits else unit), 1 if is_clock else 0.5)

    data = export("speedscope")
    case.equal(parse.speedscope(data), weights if "cpu-clock" in case.events else measures)
    case.says_filters(json.loads(data)["name"])

    stacks, comments = parse.pprof(export("pprof"))
    case.equal(stacks, weights)
    case.says_filters(comments)

    case.equal(parse.clickhouse(export("clickhouse")), case.stacks(from_focus=False))

    data = export("callgrind")
    own, calls, roundings = parse.callgrind(data)
    slack = roundings if is_clock else 0
    case.equal(own, in_units(own_of(measures)), slack)
    case.says_filters(data.decode())
    if case.events != ("CPU_CLK_UNHALTED",):  # of recursive calls, only the outermost has a cost
        wanted = Counter()
        for each in case.samples:
            path = functions_of(each["stack"], case.inline)
            first = case.names(each).index(case.focus) if case.focus else 0
            path = [(each["app"], 0), *path[first:]]
            for callee in set(path[1:]):
                wanted[path[path.index(callee) - 1][0], callee[0]] += each[
                    "weight" if measures is weights else "count"
                ]
        case.equal(calls, in_units(wanted), slack)

    data, total = export("svg"), sum(weights.values())
    case.equal(
        parse.svg(data),
        Counter({path: each / total for path, each in prefixes_of(weights).items()}),
        1e-3,
    )
    case.says_filters(data.decode())

    page = parse.page(case.run("opexport", "--format=html", "--with-arguments"))
    case.equal(parse.page_stacks(page), weights)
    case.says_filters(page["scope"])
    info = case.run("opreport", "--info").decode()
    case.expect(page["recordings"][0]["info"] == info, page["recordings"][0]["info"] + info)


def check_gmon(case):
    if case.hides_runtime:  # opgprof is for compiled programs, and has no such option
        return
    own = [
        each
        for each in case.samples
        if each["image_path"] == each["app_path"] and STACKS[each["stack"]]["named"]
    ]
    if case.inline or len(case.events) > 1 or not own:
        return
    program = chance.choice(own)["image_path"]
    case.narrow(f"lib-image:{program}", lambda each: each["image_path"] == program)
    mean = sum(each["weight"] for each in case.samples) / sum(
        each["count"] for each in case.samples
    )
    named = [
        (STACKS[each["stack"]], each["weight"])
        for each in case.samples
        if STACKS[each["stack"]]["named"]
    ]
    wanted = add_up((row["start"], weight / mean) for row, weight in named)
    bins = parse.gmon(case.run("opgprof", "--clones", "-o", "-"))
    case.equal(
        add_up(
            (max(start for start in wanted if start <= at + 1), each) for at, each in bins.items()
        ),
        wanted,
        0.01,
    )
    case.says_filters(case.errors)


def check_comparison(case):
    """Of the profile with itself. Clones are joined, so only the applications are compared."""
    wanted = add_up(
        (each["app"], each["weight"]) for each in case.samples if each["mode"] != "recorder"
    )
    if case.lists or not wanted:
        return
    both = ["--diff", DATABASE, DATABASE]
    rows = [row for row in case.rows(*both, "--by=app") if row["kind"] == "row"]
    for side in "old_weight", "new_weight":
        case.equal(add_up((row["app"], row[side]) for row in rows), wanted)
    page = parse.page(case.run("opexport", *both, "--format=html"))
    case.says_filters(page["scope"])
    case.equal(
        add_up((path[0], weight / 2) for path, weight in parse.page_stacks(page).items()), wanted
    )
    widths = parse.svg(case.run("opexport", *both, "--format=svg"))
    total = sum(wanted.values())
    case.equal(Counter({app: widths[app,] * total for app in wanted}), wanted, total / 1000)


def check_calls(case):
    model = chance.choice(CALLS)
    tag, column = chance.choice([("tid", "tid"), ("cpu", "cpu"), ("image", "app")])
    case.words = [f"{tag}:{model[column]}"]
    chosen = [each for each in CALLS if each[column] == model[column]]
    wanted = add_up((each["linker_name"], each["calls"]) for each in chosen)
    for view in ["--calls"], ["--calls", "--by=thread"], ["--callers"], ["--stacks"]:
        case.equal(add_up((row["function"], row["calls"]) for row in case.rows(*view)), wanted)

    timed = add_up((each["linker_name"], each["timed"]) for each in chosen)
    case.equal(
        add_up((row["function"], row["calls"]) for row in case.rows("--calls", "--histogram")),
        timed,
    )
    hits = add_up((each["line"], each["calls"]) for each in LINES if each[column] == model[column])
    if hits:
        case.equal(add_up((row["line"], row["hits"]) for row in case.rows("--lines")), hits)
    timings = {each["timing"]: each["linker_name"] for each in chosen}
    kept = Counter(timings[each["timing"]] for each in TRACE if each["timing"] in timings)
    if kept:
        case.equal(Counter(row["function"] for row in case.rows("--trace")), kept)

    def caller(call):
        above = call["stack"] and STACKS[call["stack"]]["parent"]
        return names_of(above, case.inline and not call["tail_call"])[-1] if above else "[unknown]"

    callers = add_up(((each["linker_name"], caller(each)), each["calls"]) for each in chosen)
    case.equal(
        add_up(((row["function"], row["caller"]), row["calls"]) for row in case.rows("--callers")),
        callers,
    )
    if any(each[column] == model[column] for each in SAMPLES):
        calls = parse.page(case.run("opexport", "--format=html"))["calls"]
        case.equal(
            add_up((row["name"], row["calls"]) for row in calls if row["scope"] == "all"), wanted
        )


def check_optop(case):
    """It takes no selection, so its list of functions is compared with the report of wall time."""
    case.words, case.inline = [], False
    rows = case.rows("--by=symbol")
    wanted = add_up((row["symbol"], row["percent"]) for row in rows if row["event"] == "wall-time")
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"]
    case.command = ["optop", "--db", DATABASE, "--root", "empty", "-D", "none"]
    subprocess.run(
        [*tmux, "new-session", "-d", "-x", "300", "-y", "300", *case.command], check=True
    )
    try:
        screen, shown, deadline = "", {}, time.monotonic() + 60
        # A capture can fall in the middle of a redraw, when only the first rows are there.
        listed = {name for name, share in wanted.items() if share > 0.03}
        while "q quit" not in screen or "[Waits]" in screen or not listed <= set(shown):
            case.expect(time.monotonic() < deadline, screen)
            if "[Waits]" in screen:
                subprocess.run([*tmux, "send-keys", "1"], check=True)
            time.sleep(0.02)
            screen = subprocess.check_output([*tmux, "capture-pane", "-p"]).decode()
            lines = re.findall(r"^[> ] +([\d.]+)% +[\d.]+% .*  (\S.*?) *$", screen, re.M)
            shown = add_up((name, float(share)) for share, name in lines)
    finally:
        subprocess.run([*tmux, "kill-server"], check=False)
    case.equal(shown, wanted, 0.03)
    case.expect("runs, added up" in screen, screen)


def check_timed_outputs(case):
    weights = add_up((path[1:], weight) for path, weight in case.stacks().items())
    samples = list(parse.perf_script(case.run("opexport", "--format=perf-script")))
    case.says_filters(case.errors)
    case.equal(add_up((path, weight) for *_, weight, path in samples), weights)
    case.expect([each[0] for each in samples] == sorted(each[0] for each in samples), "order")

    data = case.run("opexport", "--format=trace")
    case.says_filters(json.loads(data)["otherData"]["scope"])
    spans, instants = parse.trace(data)
    if case.events == ("page-faults",):
        case.equal(instants, weights)
        return
    # A stack is also on top in the gap that rounding leaves between two of its callees.
    case.expect(set(weights) <= {path for path, _ in spans}, spans)
    rows = case.rows("--timeline")
    if case.events != ("CPU_CLK_UNHALTED",):
        case.equal(
            add_up((row["tid"], row["running_ns"] + row["waiting_ns"]) for row in rows),
            add_up((each["tid"], each["weight"]) for each in case.samples),
        )


def check_exact_window(path):
    """Of a recording that has times, against the view timed_samples."""
    timed = sqlite3.connect(path)
    start, step = chance.randrange(1, 4000) * 50_000, chance.randrange(2, 600) * 50_000
    end = start + chance.randrange(100, 400) * 1_000_000
    case = Case("cpu-clock")
    case.inline, case.words = False, ["--from", f"{start // 1000}us", "--to", f"{end // 1000}us"]
    steps, running, waiting = Counter(), [], 0
    for at, event, weight in timed.execute("SELECT time_ns, event, weight FROM timed_samples"):
        if event == "off-cpu":
            waiting += max(0, min(end, at + weight) - max(start, at))
        elif start <= at < end:
            steps[at - (at - start) % step] += weight
            running.append(at // 1000)

    def run(*command):
        case.command = [*command, path, *case.words]
        return subprocess.check_output(case.command, timeout=60, stderr=subprocess.DEVNULL)

    def rows(*options):
        return json.loads(run("opreport", "--format=json", *options))["rows"]

    def sums(rows):
        return Counter({each: sum(row[each] for row in rows) for each in wanted})

    by_step = rows("--by=time", "--step", f"{step // 1000}us")
    # The samples of one stack and second share their weight, and a wait's has three digits.
    case.equal(add_up((row["time_ns"], row["running_ns"]) for row in by_step), steps, 1000)
    wanted = Counter(running_ns=sum(steps.values()), waiting_ns=waiting)
    slack = {"running_ns": 1000, "waiting_ns": 1_000_000 + waiting / 100}
    for view in by_step, rows("-l"), rows("--timeline"):
        case.equal(sums(view), wanted, slack)
    exact = sums(by_step)
    script = list(parse.perf_script(run("opexport", "--format=perf-script")))
    times = [at for at, _, event, *_ in script if event != "off-cpu"]
    case.expect(times == sorted(running), times)
    for name in "speedscope", "pprof":
        stacks = getattr(parse, name)(run("opexport", "--format", name))
        total = sum((stacks[0] if name == "pprof" else stacks).values())
        case.expect(total == sum(exact.values()), total)
    spans, _ = parse.trace(run("opexport", "--format=trace"))
    waits = sum(event == "off-cpu" for _, _, event, *_ in script)
    drawn = sum(length for (_, is_wait), length in spans.items() if is_wait)
    # Rounding a wait's start to 100 microseconds can put it under the one before.
    case.expect(abs(drawn - exact["waiting_ns"]) <= 100_000 * waits, drawn)


check_optop(Case("wall"))
for number in range(CASES):
    one = Case(EVENTS[number % len(EVENTS)], hides_runtime=number % 8 in (2, 7))
    # The last two change the selection.
    for check in (
        check_flat_views,
        check_text,
        check_stack_views,
        check_xml,
        check_exports,
        check_timed_outputs,
        check_comparison,
        check_gmon,
        check_calls,
    ):
        check(one)
    check_exact_window(sys.argv[4])
