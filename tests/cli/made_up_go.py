"""usage: made_up_go.py 1.18|1.20|1.26 [lld] [arm64] >PROGRAM

Writes a stripped Go program that cannot run, in the layout of that release. With `lld`, its
pointers are only in its relocations. The fuzzer's corpus is some of these. From 0x1100 it has:

    main.outer       16 bytes of line 10, 16 of main.middle, which is inlined at line 11 and is
                     at its line 21, and 16 of main.inner, inlined there and at inner.go:31
    runtime.asmcgocall, runtime.cgocallback and runtime.goexit      48 bytes each, of line 5
"""
import struct
import sys

RELEASE, IS_LLD, IS_ARM = sys.argv[1], "lld" in sys.argv, "arm64" in sys.argv
IS_OLD, UNIT = RELEASE == "1.18", 4 if IS_ARM else 1
TEXT, SIZE, TABLE, MODULE, RELOCATIONS, NOTE = 0x1100, 48, 0x1200, 0x1600, 0x1800, 0x1900
BASE = TEXT - 0x100  # the address of the file's first byte
TOP_FRAME, SP_WRITE = 1, 2
FUNCTIONS = {"main.outer": 0, "runtime.asmcgocall": SP_WRITE, "runtime.cgocallback": SP_WRITE,
             "runtime.goexit": TOP_FRAME}
NAMES = "".join(name + "\0" for name in [*FUNCTIONS, "main.middle", "main.inner"]).encode()
FILES = b"/src/main.go\0/src/inner.go\0"
# A prologue that makes a frame and links it, where it has grown the frame, and by how much.
PROLOGUE, GROWN, FRAME = ((bytes.fromhex("fe0f1ff8fd831ff8fd2300d1"), 4, 16) if IS_ARM else
                          (bytes.fromhex("4883ec0848892c24488d2c24"), 4, 8) if IS_OLD else
                          (bytes.fromhex("554889e5"), 1, 8))
pc_values = bytearray(1)


def pack(layout, *values):
    return struct.pack("<" + layout, *values)


def runs(*values):
    """Adds a table of (value, bytes) pairs. Each number fits in a varint of one byte."""
    start, last = len(pc_values), -1
    for value, size in values:
        change, last = value - last, value
        pc_values.extend([2 * change if change >= 0 else -2 * change - 1, size // UNIT])
    pc_values.append(0)
    return start


def inlined_call(name, site):
    fields = NAMES.index(name.encode()), site
    return bytes(12) + pack("II", *fields) if IS_OLD else bytes(4) + pack("III", *fields, 0)


def function(index, name):
    is_outer = index == 0
    files = runs((0, 32), (1, 16)) if is_outer else runs((0, SIZE))
    lines = runs((10, 12), (11, 4), (21, 16), (31, 16)) if is_outer else runs((5, SIZE))
    indexes = runs((-1, 16), (0, 16), (1, 16)) if is_outer else 0
    frames = runs((0, GROWN), (FRAME, SIZE - GROWN))
    return (pack("9I", index * SIZE, NAMES.index(name.encode()), 0, 0, frames, files, lines, 3, 0)
            + (b"" if IS_OLD else pack("I", 10 if is_outer else 5))
            + pack("4B3I", 0, FUNCTIONS[name], 0, 4, 0, 0, indexes)
            + pack("4i", -1, -1, -1, 0 if is_outer else -1))


def table_and_module():
    records = [function(*each) for each in enumerate(FUNCTIONS)]
    count = len(records)
    index = b"".join(pack("II", i * SIZE, 8 * count + 4 + i * len(records[0]))
                     for i in range(count)) + pack("I", count * SIZE)
    parts = [NAMES, pack("II", 0, FILES.index(b"/src/inner")), FILES, bytes(pc_values),
             index + b"".join(records), inlined_call("main.middle", 12)
             + inlined_call("main.inner", 16)]
    starts = [72 + sum(map(len, parts[:i])) for i in range(len(parts))]
    header = pack("IHBB8Q", 0xFFFFFFF0 if IS_OLD else 0xFFFFFFF1, 0, UNIT, 8, count, 2,
                  0 if RELEASE == "1.26" else TEXT, *starts[:5])
    pointers = {0: TABLE, 21: TEXT + count * SIZE, 22: TEXT,
                38 if IS_OLD else 40: TABLE + starts[5]}
    words = [0] * 48
    for i, length in enumerate([*map(len, parts[:5]), count + 1]):
        words[2 + 3 * i] = words[3 + 3 * i] = length
    for place, address in pointers.items():
        words[place] = 0 if IS_LLD else address
    relocations = b"".join(pack("3Q", MODULE + 8 * place, 1027 if IS_ARM else 8, address)
                           for place, address in pointers.items())
    return header + b"".join(parts), pack("48Q", *words), relocations


def program():
    table, module, relocations = table_and_module()
    sections = [  # name, type, flags, address and content
        (".text", 1, 6, TEXT, PROLOGUE.ljust(SIZE, b"\xcc") * len(FUNCTIONS)),
        (".data.rel.ro" if IS_LLD else ".gopclntab", 1, 2, TABLE, table),
        (".go.module" if RELEASE == "1.26" else ".noptrdata", 1, 3, MODULE, module),
        (".rela.dyn", 4, 2, RELOCATIONS, relocations),
        (".note.gnu.build-id", 7, 2, NOTE, pack("3I", 4, 8, 3) + b"GNU\0" + b"\x60" * 8),
        (".go.buildinfo", 1, 3, NOTE + 32, b"\xff Go buildinf:")]
    names = "\0".join(["", *(each[0] for each in sections), ".shstrtab", ""]).encode()
    sections.append((".shstrtab", 3, 0, NOTE + 64, names))
    body, headers = b"", bytes(64)
    for name, kind, flags, address, content in sections:
        body = body.ljust(address - TEXT, b"\0") + content
        headers += pack("IIQQQQIIQQ", names.index(name.encode()), kind, flags, address,
                        address - BASE, len(content), 0, 0, 1, 0)
    body += bytes(-len(body) % 8)
    end = TEXT - BASE + len(body)
    start = b"\x7fELF\2\1\1".ljust(16, b"\0") + pack(
        "HHIQQQIHHHHHH", 2, 183 if IS_ARM else 62, 1, TEXT, 64, end, 0, 64, 56, 1, 64,
        len(sections) + 1, len(sections)) + pack("II6Q", 1, 5, 0, BASE, BASE, end, end, 1)
    return start.ljust(TEXT - BASE, b"\0") + body + headers


sys.stdout.buffer.write(program())
