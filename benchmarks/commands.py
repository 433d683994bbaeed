"""Each command and its Python function on a small input, a usual one, and one ten times as large.

    python benchmarks/commands.py [CASE...] [--sizes 0.1 1 10] [--only command|python] [--keep DIR]

Times are processor time. A command's is that of its whole process; a function's leaves out the imports and
the loading of kernels. "Growth" is the last time over the one before, divided by the same ratio of the
inputs: above 1, the work grows faster than its input.

To add a case, write a function that makes the input of a size, 1 being the usual one, and add it to CASES.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import count, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl
from mining import traffic
from perception import drives
from scipy import stats

import roadtest
from roadtest.road.opendrive.writer import opendrive_text

EXAMPLES = Path(__file__).parents[1] / "examples"
DETECTOR = f"{EXAMPLES / 'lidar_detector.py'}:detect"
FOLLOWING = """
scenario close_following:
    ego, lead: vehicle
    do parallel(duration: [3s..10s]):
        ego.drive()
        lead.drive() with:
            lane(same_as: ego)
            position([5m..40m], ahead_of: ego)
"""
CONVOY = """
scenario convoy:
    ego, lead, other: vehicle
    do parallel(duration: {seconds}s):
        ego.drive() with:
            speed(60kph, at: start)
        lead.drive() with:
            lane(same_as: ego)
            position(35m, ahead_of: ego, at: start)
            speed(60kph)
        other.drive() with:
            lane(side_of: ego)
            position(12m, ahead_of: ego, at: start)
            speed(60kph)
"""
SCENARIO = "cut_in_and_slow"
EXPOSURE = '[ego_speed]\ndistribution = "norm"\nloc = "60kph"\nscale = "9kph"\n'
FORMULA = "always (gap < 10 => eventually[0s..3s] speed < 20)"
NEW = object()
"""As an argument or an option's value, a path at which nothing is yet."""
_numbers = count()


class Call(NamedTuple):
    size: str
    """The input, in words."""
    function: str
    """Below `roadtest`. With spaces for its dots, it is the command."""
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    is_command: bool = True

    def filled(self) -> tuple[list[Any], dict[str, Any]]:
        def own(value: Any) -> Any:
            return Path(f"new-{os.getpid()}-{next(_numbers)}") if value is NEW else value

        return [*map(own, self.arguments)], {name: own(value) for name, value in self.options.items()}


def made(name: str, make: Callable[[Path], object]) -> Path:
    """An input, which is made once."""
    if not (path := Path(name)).exists():
        make(path)
    return path


def object_lists(size: float, sequences: int = 20, frames: int = 200, objects: int = 30) -> dict[str, Path]:
    shape = round(sequences * size), frames, objects, 80
    tables = cache(lambda: [pl.concat(own) for own in zip(*drives(*shape), strict=True)])
    return {
        role: made(
            f"{role}-{size}-{frames}.csv", lambda path, at=at: tables()[at].write_csv(path, float_precision=3)
        )
        for at, role in enumerate(("reference", "output"))
    }


def on_lists(function: str, **options: Any) -> Callable[[float], Call]:
    return lambda size: Call(f"{240_000 * size:,.0f} boxes", function, (), object_lists(size) | options)


def on_results(function: str, count: int) -> Callable[[float], Call]:
    def call(size: float) -> Call:
        folder = made(
            f"judged-{size}", lambda out: roadtest.perception.evaluate(**object_lists(size), out=out)
        )
        return Call(f"{240_000 * size:,.0f} boxes", function, (folder,) * count, {})

    return call


def record(size: float) -> Call:
    scenario = made(f"convoy-{size}.osc", lambda path: path.write_text(CONVOY.format(seconds=3 * size)))
    options = {"driver": "reference", "sensor": "surround", "aftermath": 0, "out": NEW}
    return Call(f"{30 * size:.0f} sweeps", "perception.record", (scenario,), options)


def sweeps(size: float) -> Path:
    call = record(size)
    return made(
        f"sweeps-{size}",
        lambda out: roadtest.perception.record(*call.arguments, **call.options | {"out": out}),
    )


def stress(size: float) -> Call:
    options = {"perceiver": DETECTOR, "fault": "fog", "workers": 1, "out": NEW}
    return Call(record(size).size, "perception.stress", (sweeps(size),), options)


def fidelity(size: float) -> Call:
    options = {"simulated": sweeps(size), "real": sweeps(size), "perceiver": DETECTOR}
    return Call(record(size).size, "perception.fidelity", (), options)


def log(size: float) -> Path:
    """A usual one has 10 minutes at 25 Hz, with 50 vehicles in view."""
    return made(f"traffic-{size}.csv", lambda path: traffic(600 * size, seed=1).write_csv(path))


def on_log(function: str, *scenario: str, share: float = 1, **options: Any) -> Callable[[float], Call]:
    def call(size: float) -> Call:
        made("following.osc", lambda path: path.write_text(FOLLOWING))
        arguments = (*scenario, log(round(size * share, 3)))
        return Call(f"{10 * size * share:g} min", function, arguments, {"map": "straight"} | options)

    return call


def on_long_drive(function: str, *scenario: str, **options: Any) -> Callable[[float], Call]:
    """One ego behind one car, with no end to either track."""

    def call(size: float) -> Call:
        made("following.osc", lambda path: path.write_text(FOLLOWING))
        time = np.arange(0, 1000 * size, 0.1)
        cars = {"ego": 9 * time, "lead": 9 * time + 40 + 20 * np.sin(time / 9)}
        rows = pl.concat(
            pl.DataFrame({"time": time, "actor": name, "x": x, "y": -5.25}) for name, x in cars.items()
        )
        arguments = (*scenario, made(f"long-{size}.csv", rows.write_csv))
        return Call(f"{1000 * size:,.0f} s", function, arguments, {"map": "straight"} | options)

    return call


def many_sequences(size: float) -> Call:
    files = object_lists(size, 1000, 10, 12)
    return Call(f"{1000 * size:,.0f} sequences", "perception.evaluate", (), files)


def many_logs(size: float) -> Call:
    def write(folder: Path) -> None:
        folder.mkdir()
        for seed in range(round(200 * size)):
            traffic(2, seed).gather_every(3).write_csv(folder / f"{seed}.csv")

    arguments = "cut_in", made(f"logs-{size}", write)
    return Call(f"{200 * size:,.0f} logs", "mine", arguments, {"map": "straight", "out": NEW})


def vary(size: float) -> Call:
    mined = made("mined", lambda out: roadtest.mine("cut_in", log(0.1), map="straight", out=out))
    options = {"tests": round(1000 * size), "workers": 1, "out": NEW}
    return Call(f"{options['tests']:,} tests", "vary", (mined, 0), options)


def campaign(tests: int, driver: str = "acc") -> Path:
    options = {"tests": tests, "driver": driver, "workers": 1}
    return made(f"run-{driver}-{tests}", lambda out: roadtest.run(SCENARIO, out=out, **options))


def export(option: str, tests: int, ending: str = "") -> Callable[[float], Call]:
    def call(size: float) -> Call:
        own = round(tests * size)
        return Call(f"{own:,} tests", "export", (campaign(own),), {option: f"export-{own}/{option}{ending}"})

    return call


def simulating(function: str, counted: str, usual: int, **options: Any) -> Callable[[float], Call]:
    def call(size: float) -> Call:
        made("exposure.toml", lambda path: path.write_text(EXPOSURE))
        source = campaign(2000) if function == "triage" else SCENARIO
        own = {counted: round(usual * size), "workers": 1, "out": NEW}
        return Call(f"{own[counted]:,} tests", function, (source,), options | own)

    return call


def on_campaigns(function: str, *rest: Any, drivers: str = "acc", **options: Any) -> Callable[[float], Call]:
    def call(size: float) -> Call:
        tests = round(2000 * size)
        folders = (campaign(tests, driver) for driver in drivers.split())
        return Call(f"{tests:,} tests", function, (*folders, *rest), options)

    return call


def monitor_campaign(size: float) -> Call:
    arguments = "always ego.speed < 150kph", campaign(round(2000 * size))
    return Call(f"{2000 * size:,.0f} tests", "monitor_campaign", arguments, {}, False)


def check_phases(size: float) -> Call:
    phases = round(10 * size)
    legs = "".join(
        f"            lead.drive(duration: [1s..2s]) with:\n"
        f"                speed([{40 + phase % 3 * 5}kph..70kph], at: end)\n"
        for phase in range(phases)
    )
    text = "scenario long:\n    ego, lead: vehicle\n    do parallel:\n        ego.drive()\n        serial:\n"
    path = made(f"phases-{phases}.osc", lambda path: path.write_text(text + legs))
    return Call(f"{phases} phases", "check", (path,), {})


def check_actors(size: float) -> Call:
    names = [f"car{number}" for number in range(max(round(6 * size), 1))]
    text = f"scenario queue:\n    ego, {', '.join(names)}: vehicle\n    do parallel(duration: 5s):\n"
    text += "        ego.drive()\n" + "".join(
        f"        {name}.drive() with:\n            position([20m..40m], ahead_of: {behind}, at: start)\n"
        for behind, name in pairwise(["ego", *names])
    )
    path = made(f"actors-{len(names)}.osc", lambda path: path.write_text(text))
    return Call(f"{len(names) + 1} actors", "check", (path,), {})


def on_signals(function: str) -> Callable[[float], Call]:
    def call(size: float) -> Call:
        gap, speed = 15 + np.random.default_rng(0).normal(size=(2, round(1000 * size), 1000)).cumsum(axis=2)
        arguments = FORMULA, np.arange(1000) / 10, {"gap": gap, "speed": speed}
        return Call(f"{gap.size:,} samples", function, arguments, {}, False)

    return call


def find_failure(size: float) -> Call:
    """It has none, so the whole budget is spent."""
    arguments = (lambda x: 9 + np.sin(5 * x).sum(axis=1) * np.cos(x[:, 0])), np.zeros(8), np.full(8, 3)
    return Call(
        f"{1000 * size:,.0f} points", "find_failure", arguments, {"budget": round(1000 * size)}, False
    )


def estimate_probability(size: float) -> Call:
    arguments = (lambda x: 14 - x.sum(axis=1) - 0.1 * x[:, 0] ** 2), [stats.norm()] * 10
    options = {"budget": round(20_000 * size), "precision": 1e-3}
    return Call(f"{options['budget']:,} points", "estimate_probability", arguments, options, False)


def load_road(size: float) -> Call:
    """Crossroads in a grid, each with four arms and twelve ways through it."""

    def write(path: Path) -> None:
        text, whole = opendrive_text(roadtest.load_road("crossroads")), None
        for copy in range(round(30 * size)):
            own = ElementTree.fromstring(text)
            for element in own.iter():
                names = ["elementId", "incomingRoad", "connectingRoad", "junction", "high", "low"]
                for name in names + ["id"] * (element.tag in ("road", "junction", "signal", "object")):
                    if element.get(name, "-1") != "-1":
                        element.set(name, f"{element.get(name)}x{copy}")
                for name, shift in (
                    zip("xy", divmod(copy, 20), strict=True) if element.tag == "geometry" else ()
                ):
                    element.set(name, str(float(element.attrib[name]) + 1000 * shift))
            if whole is None:
                whole = own
            else:
                whole.extend(own[1:])
        ElementTree.ElementTree(whole).write(path)

    return Call(f"{30 * size:.0f} junctions", "load_road", (made(f"{size}.xodr", write),), {}, False)


CASES: dict[str, Callable[[float], Call]] = {
    "list": lambda _: Call("", "list", (), {}),
    "init": lambda _: Call("", "init", (NEW,), {}),
    "check-phases": check_phases,
    "check-actors": check_actors,
    "run": simulating("run", "tests", 2000),
    "close-coverage": simulating("run", "tests", 2000, close_coverage=True),
    "falsify": simulating("falsify", "budget", 2000),
    "falsify-in-vain": simulating(
        "falsify", "budget", 2000, driver="reference", set="ego_speed=[30kph..40kph]"
    ),
    "triage": simulating("triage", "budget", 3000),
    "flaky": simulating("flaky", "tests", 100),
    "risk": simulating("risk", "budget", 5000, exposure="exposure.toml", precision=0.001),
    "replay": on_campaigns("replay", 7),
    "kpi": on_campaigns("kpi", by="speed_and_gap"),
    "report": on_campaigns("report", drivers="acc idm", out=NEW),
    "compare": on_campaigns("compare", drivers="acc idm", out=NEW),
    "monitor-campaign": monitor_campaign,
    "robustness": on_signals("robustness"),
    "monitor": on_signals("monitor"),
    "find-failure": find_failure,
    "estimate-probability": estimate_probability,
    "evaluate": on_lists("perception.evaluate"),
    "evaluate-out": on_lists("perception.evaluate", oracle="safety", metric="all", out=NEW),
    "evaluate-sequences": many_sequences,
    "oracle": lambda _: Call("2 presets", "perception.oracle", ("kitti", "safety"), {}),
    "perception-compare": on_results("perception.compare", 2),
    "fit": on_results("perception.fit", 1),
    "record": record,
    "stress": stress,
    "fidelity": fidelity,
    "mine": on_log("mine", "cut_in", out=NEW),
    "mine-following": on_log("mine", "following.osc", out=NEW),
    "mine-many-logs": many_logs,
    "judge": on_log("judge", require="always ttc(ego, others) > 1s", share=0.2),
    "mine-long": on_long_drive("mine", "following.osc", out=NEW),
    "judge-long": on_long_drive("judge", require="always ttc(ego, others) > 1s"),
    "shadow-long": on_long_drive("shadow", driver="idm", out=NEW),
    "vary": vary,
    "shadow": on_log("shadow", driver="idm", share=0.2, out=NEW),
    "load-road": load_road,
    "export-runs": export("runs", 2000, ".csv"),
    "export-junit": export("junit", 2000, ".xml"),
    "export-traces": export("traces", 2000, ".parquet"),
    "export-xosc": export("xosc", 50),
    "export-osi": export("traces", 50, ".osi"),
}


def processor_time() -> float:
    return sum(os.times()[:4])


def as_command(call: Call) -> float:
    arguments, options = call.filled()
    flags = [f"--{name.replace('_', '-')}" + f"={own}" * (own is not True) for name, own in options.items()]
    words = [sys.executable, "-m", "roadtest", *call.function.split("."), *arguments, *flags]
    start, done = (
        processor_time(),
        subprocess.run([*map(str, words)], capture_output=True, text=True, check=False),
    )
    if done.returncode == 2 or not done.stdout:
        raise SystemExit(done.stderr)
    return processor_time() - start


def in_python(call: Call) -> float:
    (arguments, options), start = call.filled(), processor_time()
    result = attrgetter(call.function)(roadtest)(*arguments, **options)
    # Some results are worked out when they are first read.
    _ = result.to_json() if call.is_command else getattr(result, "all_corridors", None)
    return processor_time() - start


def report(name: str, sizes: list[float], only: str | None) -> None:
    calls = [CASES[name](size) for size in sizes]
    in_python(CASES[name](0.1))
    for way, timed in (("command", as_command), ("python", in_python)):
        if only in (None, way) and (way == "python" or calls[0].is_command):
            times = [timed(call) for call in calls]
            cells = [f"{call.size:>18} {own:6.2f} s" for call, own in zip(calls, times, strict=True)]
            if sizes[1:] and times[-2] > 0:
                cells.append(f"growth {times[-1] / times[-2] * sizes[-2] / sizes[-1]:.2f}")
            print(f"{name:22}{way:8}", *cells, flush=True)
    for path in Path().glob(f"new-{os.getpid()}-*"):
        shutil.rmtree(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--sizes", type=float, nargs="+", default=[0.1, 1.0, 10.0])
    parser.add_argument("--only", choices=["command", "python"])
    parser.add_argument("--keep", metavar="DIR", help="a folder in which inputs are kept for the next time")
    options = parser.parse_args()
    # As pip does on installing. A checkout may have no bytecode, and each command would then compile it anew.
    compileall.compile_dir(Path(roadtest.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(options.keep or scratch)
        for name in options.cases:
            report(name, options.sizes, options.only)


if __name__ == "__main__":
    main()
