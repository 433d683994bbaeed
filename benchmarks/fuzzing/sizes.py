"""Inputs that are short to write and enormous in what they ask for: by name, the kind and the files."""

import gzip
import io

import polars as pl

from benchmarks.fuzzing.readers import DRIVE, PAIR, road

_OBJECTS = "time,id,class,x,y,length,width\n"


def _scenario(text, name="a.osc"):
    return "scenario", {name: text}


def _with(lines):
    return _scenario(PAIR.replace("    do ", "".join(f"    {line}\n" for line in lines) + "    do "))


def _doing(lines, actors="ego, other"):
    return _scenario(f"scenario top:\n {actors}: vehicle\n do " + "".join(f"{line}\n" for line in lines))


def _bomb(head, filler, megabytes=4000):
    """Gzip files may be joined, so that one block is packed only once."""
    return gzip.compress(head.encode()) + gzip.compress(filler.encode() * (10**7 // len(filler))) * (
        megabytes // 10
    )


def _repeated_row(rows=20_000_000):
    content, row = io.BytesIO(), {"time": 0, "actor": 1, "x": 0, "y": 0}
    pl.LazyFrame().select(
        pl.repeat(own, rows, dtype=pl.Int8).alias(name) for name, own in row.items()
    ).sink_parquet(content)
    return content.getvalue()


def _doubling(count, first, step):
    return [first, *(step.format(at + 1, at) for at in range(count))]


_ENTITIES = "".join(_doubling(40, '<!ENTITY e0 "aaaa">', '<!ENTITY e{0} "&e{1};&e{1};">'))
_CHOICE = ["  one_of:", "   ego.drive(duration: 1s)", "   ego.drive(duration: 2s)"]
_CROWD = [f"a{at}" for at in range(63)]

REFUSED = {
    "brackets": lambda: _with([f"keep({'(-' * 5000}gap{')' * 5000} > 0m)"]),
    "negations": lambda: _with([f"keep({'not ' * 20_000}true)"]),
    "long sum": lambda: _with([f"keep(gap{' + gap' * 20_000} > 0m)"]),
    "members": lambda: _with([f"keep(ego{'.a' * 20_000} > 0m)"]),
    "blocks": lambda: _doing(
        [" " * (at + 1) * bool(at) + "serial:" for at in range(1200)] + [" " * 1300 + "ego.drive()"]
    ),
    "large scenario": lambda: _scenario(PAIR + "#" * 2_000_000),
    "import cycle": lambda: ("scenario", {"a.osc": 'import "b.osc"\n' + PAIR, "b.osc": 'import "a.osc"\n'}),
    "import chain": lambda: ("scenario", {f"{at}.osc": f'import "{at + 1}.osc"\n' for at in range(300)}),
    "recursion": lambda: _scenario("scenario top:\n ego: vehicle\n do top()\n"),
    "struct in itself": lambda: _scenario(
        "struct s:\n a, b: s\n" + PAIR.replace("    do ", "    x: s\n    do ")
    ),
    "doubling scenarios": lambda: _scenario(
        "".join(
            _doubling(
                50,
                "scenario s0:\n do wait elapsed(1s)\n",
                "scenario s{0}:\n do serial:\n  s{1}()\n  s{1}()\n",
            )
        )
        + "scenario top:\n ego: vehicle\n do s50()\n"
    ),
    "doubling methods": lambda: _with(
        [
            *_doubling(
                50,
                "def f0() -> length is expression gap",
                "def f{0}() -> length is expression f{1}() + f{1}()",
            ),
            "keep(f50() > 0m)",
        ]
    ),
    "one_of": lambda: _doing(["serial:", *_CHOICE * 100]),
    "phases": lambda: _doing(["serial:", *["  ego.drive(duration: 1s)"] * 600]),
    "actors": lambda: _with([f"a{at}: vehicle" for at in range(1100)]),
    "buckets": lambda: _with(["cover(gap, unit: m, range: [0..1000000], every: 1)"]),
    "a year": lambda: _doing(["ego.drive(duration: 8760h)"]),
    "formula brackets": lambda: ("formula", {"a.stl": f"a: {'(not ' * 5000}x > 0{')' * 5000}"}),
    "formula depth": lambda: ("formula", {"a.stl": f"a: {'always ' * 20_000}x > 0"}),
    "formula chain": lambda: ("formula", {"a.stl": f"a: x > 0{' => x > 0' * 5000}"}),
    "requirements": lambda: (
        "requirement",
        {"a.stl": "".join(f"a{at}: always ego.speed > 0mps\n" for at in range(1001))},
    ),
    "setting depth": lambda: ("setting", {"set.txt": f"gap={'-' * 20_000}1m"}),
    "long road": lambda: ("map", {"a.xodr": road(1e12)}),
    "wound road": lambda: ("map", {"a.xodr": road(1e5, '<arc curvature="1000"/>')}),
    "lanes": lambda: ("map", {"a.xodr": road(lanes=10_000)}),
    "entities": lambda: ("map", {"a.xodr": f"<!DOCTYPE a [{_ENTITIES}]>" + road(shape="<line/>&e40;")}),
    "drive entities": lambda: (
        "drive",
        {"a.xml": f"<!DOCTYPE a [{_ENTITIES}]><commonRoad>&e40;</commonRoad>"},
    ),
    "elements": lambda: ("map", {"a.xodr": road(shape="<a>" * 20_000 + "</a>" * 20_000)}),
    "packed map": lambda: ("map", {"a.xodr.gz": _bomb("<OpenDRIVE>", " ")}),
    "packed line": lambda: ("drive", {"a.csv.gz": _bomb("", "a")}),
    "packed blanks": lambda: ("drive", {"a.csv.gz": _bomb("", " " * 9 + "\n")}),
    "packed drive": lambda: ("drive", {"a.csv.gz": _bomb("time,actor,x,y\n", "0,a,0,0\n")}),
    "packed objects": lambda: ("objects", {"a.csv.gz": _bomb(_OBJECTS, "0,1,car,0,0,4,2\n")}),
    "packed json": lambda: ("objects", {"a.json.gz": _bomb('{"results": [', "0,")}),
    "packed rows": lambda: ("drive", {"a.parquet": _repeated_row()}),
    "nested json": lambda: ("objects", {"a.json": '{"results": ' + "[" * 20_000}),
    **{
        f"{name} {kind}": lambda kind=kind, text=text: (kind, {"a.toml": text()})
        for kind in ("vehicle", "sensor", "oracle", "exposure")
        for name, text in {
            "nested": lambda: "a = " + "[" * 20_000,
            "dotted": lambda: "a" + ".a" * 20_000 + " = 1",
            "digits in": lambda: "length = " + "9" * 20_000,
            "large": lambda: "#" * 2_000_000,
        }.items()
    },
    "orders": lambda: _doing(["parallel:", *["  serial:", *["   ego.drive(duration: [1s..2s])"] * 8] * 8]),
    "many items": lambda: _with(
        [f"cover(c{at}, expression: gap, unit: m, range: [0..1000], every: 1)" for at in range(1100)]
    ),
    "mixes": lambda: _scenario("# roadtest: --mix a.osc\n" * 20_000 + PAIR),
    "header settings": lambda: _scenario(
        "".join(f"# roadtest: --set a{at}=1\n" for at in range(30_000)) + PAIR
    ),
    "header requirements": lambda: _scenario(
        "".join(f"# roadtest: --require a{at}: true\n" for at in range(25_000)) + PAIR
    ),
    "crosses": lambda: _with(
        [f"cover(c{at}, expression: gap, unit: m, range: [0..300], every: 1)" for at in range(40)]
        + [f"cover(x{at}, items: [c{at % 40}, c{(at + 1) % 40}])" for at in range(900)]
    ),
    "doubling fields": lambda: _with(
        [
            *_doubling(200, "var v0: length = ego.speed * 1s", "var v{0}: length = v{1} + v{1}"),
            "keep(v200 > 0m)",
        ]
    ),
    "oracle chain": lambda: ("oracle", {f"{at}.toml": f'extends = "{at + 1}.toml"' for at in range(2000)}),
    **{
        f"exposure {family}": lambda text=text: (
            "exposure",
            {"a.toml": f'[gap]\nloc = 15\ndistribution = "{text}'},
        )
        for family, text in {
            "by quadrature": 'studentized_range"\nk = 3\ndf = 12',
            "by search": 'levy_stable"\nalpha = 1.8\nbeta = 0.5',
            "with a long tail": 'zipf"\na = 1.0001',
            "of many trials": 'betabinom"\nn = 1e12\na = 2\nb = 2',
        }.items()
    },
}
"""Each is past a limit."""

DEMANDING = {
    "crowd": lambda: _doing(
        ["parallel(duration: 5s):", *(f"  {own}.drive()" for own in ["ego", *_CROWD])],
        ", ".join(["ego", *_CROWD]),
    ),
    "many phases": lambda: _doing(["serial:", *["  ego.drive(duration: [0.5s..1s])"] * 490]),
    "many keeps": lambda: _with([f"keep(gap != {10 + at / 1000}m)" for at in range(1100)]),
    "many parameters": lambda: _with([f"p{at}: bool" for at in range(1900)]),
    "power": lambda: _with(["a, b, c: float", "keep(" + " * ".join(["(a + b + c + 1)"] * 60) + " == 7)"]),
    "factors": lambda: _with(
        [
            "a, b: int",
            "keep(a > 1 and b > 1 and a < 1000000000 and b < 1000000000 and a * b == 1000000016000003)",
        ]
    ),
    "blank lines": lambda: _scenario("\n" * 900_000 + PAIR),
    "open string": lambda: _scenario(PAIR + '"' + '\\"' * 400_000),
    "long name": lambda: _with([f"keep({'a' * 900_000} > 0)"]),
    "wide window": lambda: (
        "requirement",
        {"a.stl": "a: always[0s..1e15s] eventually[1e14s..1e15s] ego.speed > 0mps"},
    ),
    "nested until": lambda: ("formula", {"a.stl": f"a: {'(' * 60}x > 0{' until[0..2] y > 1)' * 60}"}),
    "nested equivalence": lambda: ("formula", {"a.stl": f"a: {'(' * 60}flag{' == (x > 1))' * 60}"}),
    "sections": lambda: ("map", {"a.xodr": road(5000, sections=20_000)}),
    "largest road": lambda: ("map", {"a.xodr": road(200_000, lanes=50)}),
    "late sample": lambda: ("drive", {"a.csv": DRIVE + "1e9,ego,car,0,0,0,0,4,2\n"}),
    "far sample": lambda: ("drive", {"a.csv": DRIVE + "7.0,ego,car,1e12,0,0,0,4,2\n"}),
    "slow samples": lambda: (
        "drive",
        {"a.csv": "time,actor,x,y\n" + "".join(f"{at}e6,{own},{at},0\n" for at in range(99) for own in "ab")},
    ),
    "heap of objects": lambda: (
        "objects",
        {"a.csv": _OBJECTS + "".join(f"0,{at},car,0,0,4,2\n" for at in range(20_000))},
    ),
    "fine steps": lambda: _scenario("# roadtest: --dt 0.001\n" + PAIR.replace("3s", "590s")),
    "alternatives": lambda: _with(
        [line for at in range(200) for line in (f"p{at}: length", f"keep(p{at} < 1m or p{at} > 2m)")]
    ),
    "doubling events": lambda: _with(
        _doubling(200, "event e0 is rise(ego.speed > 1mps)", "event e{0} is @e{1} if ego.speed > 2mps")
    ),
    "nested min": lambda: (
        "requirement",
        {"a.stl": f"a: always {'abs(' * 28}ego.speed{' - 1mps)' * 28} in [0mps..9mps]"},
    ),
    "nested ranges": lambda: (
        "requirement",
        {"a.stl": f"a: always {'((' * 20}ego.speed{' in [0mps..9mps]) ? 1mps : ego.speed)' * 20} > 0mps"},
    ),
    "distant drives": lambda: (
        "drive",
        {"a.csv": DRIVE + "".join(f"{3e9 + at / 10},c,car,{at},0,0,10,4,2\n" for at in range(50))},
    ),
    "heap of actors": lambda: (
        "drive",
        {
            "a.csv": DRIVE
            + "".join(
                f"{at / 10},c{own},car,{at + 9},-1.75,0,10,4,2\n" for at in range(40) for own in range(3000)
            )
        },
    ),
    "columns": lambda: (
        "drive",
        {"a.csv": "time,actor,x,y" + "".join(f",c{at}" for at in range(200_000)) + "\n0,a,0,0\n"},
    ),
    "blank settings": lambda: ("sensor", {"a.toml": "\n" * 900_000 + "a = 1"}),
}
"""Each is within the limits or near them, so a result is as good as a refusal."""


def make(name, folder):
    """Writes the files, and gives the kind and the path of the first."""
    kind, files = (REFUSED | DEMANDING)[name]()
    for file, content in files.items():
        (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return kind, folder / next(iter(files))
