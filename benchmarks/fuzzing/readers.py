"""Each kind of input: the public calls that read it, and how a random one is made."""

import atexit
import gzip
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import roadtest
from benchmarks.fuzzing import grammars
from benchmarks.fuzzing.mutations import altered_json, altered_table, damaged, mutated
from roadtest.language.loading import load_scenario

ROOT = Path(__file__).parents[2]
LIBRARY, EXAMPLES = ROOT / "src/roadtest/library", ROOT / "examples"
PAIR = """scenario top:
    ego, other: vehicle
    gap: length with:
        keep(it in [10m..40m])
    do parallel(duration: 3s):
        ego.drive() with:
            speed(50kph, at: start)
        other.drive() with:
            position(gap, ahead_of: ego, at: start)
            lane(same_as: ego)
            speed(40kph)
"""
DRIVE = "time,actor,category,x,y,heading,speed,length,width\n" + "".join(
    f"{step / 10},{name},car,{start + speed * step / 10:.2f},-1.75,0,{speed},4.5,1.8\n"
    for step in range(70)
    for name, start, speed in (("ego", 0, 13.9), ("b", 30, 11.1))
)
_ROAD = """<OpenDRIVE><header revMajor="1" revMinor="6"/><road id="1" length="{0}" junction="-1">
<planView><geometry s="0" x="0" y="0" hdg="0" length="{0}">{1}</geometry></planView>
<lanes>{2}</lanes></road></OpenDRIVE>"""
_LANE = '<lane id="-{0}" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane>'
_SIGNALS = {"x": np.sin(np.arange(40.0)), "y": np.arange(40.0), "flag": np.arange(40) % 3 == 0}
_LARGEST_SEED = 150_000  # bytes


def road(length=500, shape="<line/>", lanes=2, sections=1):
    right = "".join(_LANE.format(lane + 1) for lane in range(lanes))
    section = (
        '<laneSection s="{0}"><center><lane id="0" type="none"/></center><right>{1}</right></laneSection>'
    )
    return _ROAD.format(
        length, shape, "".join(section.format(length * at / sections, right) for at in range(sections))
    )


def read(kind, path):
    """Each has a folder to itself, and writes its results there."""
    beside = path.with_name
    pair, small = beside("pair.osc"), {"tests": 4, "workers": 1, "driver": "idm", "out": beside("out")}
    pair.write_text(PAIR)
    match kind:
        case "language":
            load_scenario(path)
        case "scenario":
            for error in roadtest.check(path).errors:
                raise error
            roadtest.run(path, **small)
        case "formula":
            roadtest.monitor(path, np.arange(40) / 10, _SIGNALS)
        case "requirement":
            roadtest.run(pair, require=path, **small)
        case "setting":
            roadtest.run(pair, set=path.read_text(), **small)
        case "vehicle" | "sensor" | "map":
            roadtest.run(pair, **{kind: path}, **small)
        case "exposure":
            roadtest.risk(pair, exposure=path, budget=200, workers=1, driver="idm", out=beside("out"))
        case "drive":
            roadtest.mine(pair, path, map="straight", out=beside("out"))
        case "oracle" | "objects":
            given = {
                "oracle": EXAMPLES / "perception/oracle.toml",
                "objects": EXAMPLES / "perception/output.csv",
            }
            given[kind] = path
            reference = EXAMPLES / "perception/reference.csv"
            roadtest.perception.evaluate(reference, given["objects"], given["oracle"], out=beside("out"))
        case "campaign":
            roadtest.report(path)
            roadtest.kpi(path)
            roadtest.compare(path, path, out=beside("compared"))
            roadtest.export(path, runs=beside("runs.csv"), traces=beside("traces.csv"))
            roadtest.replay(path, 0)


def make(kind, folder, data, rng):
    """Writes a random input into the folder, and gives its path. `data` is the public test data, or None."""
    if kind == "campaign":
        return _campaign(folder / "campaign", rng)
    seeds, generate = _seeds(kind, data), _GENERATED.get(kind)
    name, text = rng.choice(seeds)
    if generate and rng.random() < 0.5:
        name, text = seeds[0][0], generate(rng)
    else:
        text = mutated(text, rng.choice(seeds)[1], rng)
    content = text.encode()
    if kind in ("drive", "objects") and name.endswith(".csv") and rng.random() < 0.3:
        name, content = _packed(name, dict(seeds)[name].encode(), rng)
    (folder / name).write_bytes(content)
    return folder / name


def _packed(name, content, rng):
    if rng.random() < 0.2:
        return f"{name}.gz", damaged(gzip.compress(content, mtime=0), rng)
    content = altered_table(pl.read_csv(content), rng)
    return "table.parquet", damaged(content, rng) if rng.random() < 0.3 else content


@cache
def _campaigns():
    """One of each method that stores files of its own."""
    home = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, home)
    for name, text in (("pair.osc", PAIR), _WRITTEN["drive"], _WRITTEN["exposure"]):
        (home / name).write_text(text)
    pair, alone = home / "pair.osc", {"workers": 1, "driver": "acc"}
    return [
        ROOT / "tests/campaign/format1/cut_in",
        roadtest.mine(pair, home / "a.csv", map="straight", out=home / "mined").out,
        roadtest.risk(pair, exposure=home / "a.toml", budget=200, out=home / "risk", **alone).out,
        roadtest.falsify("cut_in", budget=60, out=home / "hunt", **alone).out,
    ]


def _campaign(folder, rng):
    shutil.copytree(rng.choice(_campaigns()), folder)
    file = rng.choice(sorted(folder.rglob(rng.choice(("*.json", "*.parquet")))))
    if rng.random() < 0.15:
        file.write_bytes(damaged(file.read_bytes(), rng))
    elif file.suffix == ".json":
        file.write_bytes(altered_json(file.read_bytes(), rng))
    else:
        file.write_bytes(altered_table(pl.read_parquet(file), rng))
    return folder


_GENERATED = {
    "language": grammars.scenario,
    "scenario": grammars.scenario,
    "formula": lambda rng: f"a: {grammars.formula(rng)}",
    "requirement": lambda rng: f"a: {grammars.requirement(rng)}",
    "setting": grammars.setting,
}
_WRITTEN = {
    "formula": ("a.stl", "a: always (x > 0 => eventually[0s..1s] (y >= 2 until[0..3] not flag))\n"),
    "requirement": (
        "a.stl",
        "a: always (distance(ego, other) < 6m => eventually[0s..6s] ego.speed >= 5mph)\n",
    ),
    "setting": ("set.txt", "gap=[12m..20m]"),
    "exposure": (
        "a.toml",
        'per_hour = 2\n[gap]\ndistribution = "gamma"\na = 2\nloc = "9m"\nscale = "5m"\nsamples = 30\n',
    ),
    "drive": ("a.csv", DRIVE),
    "map": ("a.xodr", road()),
}
_FILES = {
    "scenario": ("scenarios/*.osc", "*.osc", "scenarios/m-sdl/*.sdl"),
    "language": ("scenarios/*.osc", "**/*.osc", "scenarios/*/**/*.*sc", "scenarios/m-sdl/*.sdl"),
    "vehicle": ("starter/vehicle.toml", "van.toml"),
    "sensor": ("sensors/*.toml", "t_junction/*.toml"),
    "oracle": ("oracles/*.toml", "perception/*.toml"),
    "objects": ("perception/output.csv",),
    "map": ("maps/**/*.xodr",),
}
KINDS = (*dict.fromkeys([*_FILES, *_WRITTEN]), "campaign")


@cache
def _seeds(kind, data):
    """Names and texts. None names code to run."""
    homes = [LIBRARY, EXAMPLES, *([data] if data else [])]
    files = sorted(
        {file for home in homes for pattern in _FILES.get(kind, ()) for file in home.glob(pattern)}
    )
    small = [file for file in files if file.stat().st_size < _LARGEST_SEED]
    seeds = [(f"input{file.suffix}", file.read_text("utf-8", "replace")) for file in small]
    seeds.sort(key=lambda seed: seed[0])
    return [seed for seed in seeds if "perceiver" not in seed[1]] or [_WRITTEN[kind]]
