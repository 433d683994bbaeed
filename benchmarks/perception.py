"""Perception scoring from files to metrics, beside motrics and nuscenes-devkit, in processor time
on one core.

    python benchmarks/perception.py --motrics PYTHON --devkit PYTHON [PART...]

The parts are large, crowd, kitti, tracking and long_tracking, in which the devkit takes minutes.
The peers need other versions of NumPy than Roadtest, so each is named by its own Python.
"In Python" leaves out each tool's imports; "command" is the whole process.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent
DATA = Path(os.environ.get("ROADTEST_TEST_DATA", HERE.parents[1] / "shared" / "data")) / "perception"
LEADERBOARD = {"oracle": "nuscenes-tracking-leaderboard", "class_name": "car"}


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    printed: Any


def process(*words: object) -> Run:
    child = subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed = child.stdout.read() if child.stdout else b""
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {words}\n{printed.decode()}")
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, json.loads(printed))


def command(reference: Path, output: Path, *options: str) -> Run:
    words = "-m", "roadtest", "perception", "evaluate", "--reference", reference, "--output", output
    return process(sys.executable, *words, "--json", *options)


def beside(
    title: str, peer: tuple[str, str], files: tuple[Path, Path], rounds: int, figure: str, **options: str
) -> None:
    """The best of some rounds, in each of which both tools run. The first call loads the kernels."""
    import roadtest

    roadtest.perception.evaluate(*files, **options)
    flags = [word for name, value in options.items() for word in (f"--{name.removesuffix('_name')}", value)]
    best = {}
    for _ in range(rounds):
        theirs = process(peer[1], HERE / "perception_peers.py", peer[0], *files, 1)
        start = time.process_time()
        result = roadtest.perception.evaluate(*files, **options)
        scored = time.process_time()
        result.to_json()
        times = {
            "in Python": (scored - start, theirs.printed[0]),
            "in Python, with intervals and breakdowns": (time.process_time() - start, theirs.printed[0]),
            "command, with intervals and breakdowns": (command(*files, *flags).seconds, theirs.seconds),
        }
        best = {name: tuple(map(min, own, best.get(name, own))) for name, own in times.items()}
    boxes = result.reference.table.height + result.output.table.height
    print(
        f"{title}, {boxes:,} boxes; {figure} {getattr(result.overall, figure):.9g}, "
        f"{peer[0]} {theirs.printed[1]:.9g}"
    )
    for name, (own, other) in best.items():
        print(
            f"  {name:42}{own:8.3f} s   {peer[0]} {other:7.3f} s {other / own:8.1f} times as fast", flush=True
        )


def kitti(options: argparse.Namespace, folder: Path) -> None:
    files, peer = (DATA / "kitti/labels", DATA / "kitti/CIWT"), ("motrics", options.motrics)
    beside("KITTI", peer, files, 5, "tp", oracle="kitti")
    for own in files:
        (folder / own.name).mkdir()
        for copy in range(40):
            for file in own.iterdir():
                shutil.copyfile(file, folder / own.name / f"{copy}-{file.name}")
    beside("KITTI, 40 copies", peer, (folder / "labels", folder / "CIWT"), 2, "tp", oracle="kitti")


def tracking(options: argparse.Namespace, _: Path) -> None:
    files = DATA / "argoverse2/gt.csv", DATA / "argoverse2/pred.csv"
    beside("Argoverse 2 by nuScenes' rules", ("devkit", options.devkit), files, 1, "amota", **LEADERBOARD)


def long_tracking(options: argparse.Namespace, folder: Path) -> None:
    files = cars_as_table("labels", folder), cars_as_table("PC3T", folder)
    beside("KITTI's cars by nuScenes' rules", ("devkit", options.devkit), files, 1, "amota", **LEADERBOARD)


def cars_as_table(name: str, folder: Path) -> Path:
    """In the columns that the devkit's side reads, with an empty row for each frame."""
    import polars as pl

    from roadtest.formats.columns import ColumnMap
    from roadtest.formats.object_lists import read_objects

    cars = read_objects(DATA / "kitti" / name, "output", ColumnMap()).table.filter(pl.col("class") == "Car")
    lengths = [line.split() for line in (DATA / "kitti/seqmap.txt").read_text().splitlines()]
    frames = pl.DataFrame(
        [{"sequence": own[0], "frame": frame} for own in lengths for frame in range(int(own[3]))]
    )
    table = pl.concat([frames, cars.cast({"sequence": pl.String})], how="diagonal")
    named = {
        "log": "sequence",
        "timestamp_ns": pl.col("frame") * 10**8,
        "track_id": "id",
        "ego_x": 0.0,
        "ego_y": 0.0,
    }
    table.select(pl.col("^(x|y|z|score)$"), **named).write_csv(folder / f"{name}.csv")
    return folder / f"{name}.csv"


def drives(sequences: int, frames: int, objects: int, side: float) -> Iterator[tuple[Any, Any]]:
    """Objects that cross a square, and an output with noise, 5% misses, 5% ghosts and some switches."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    frame, slot = np.divmod(np.arange(frames * objects), objects)
    for sequence in range(sequences):
        age = frame + random.integers(0, 100, objects)[slot]
        track = age // 100 * objects + slot
        start, velocity = (
            random.uniform(-side / 2, side / 2, (2, track.max() + 1)),
            random.normal(0, side / 1000, (2, track.max() + 1)),
        )
        place = start[:, track] + velocity[:, track] * (age % 100)
        fixed = {
            "sequence": pl.lit(f"drive-{sequence}"),
            "z": 0.9,
            "length": 0.8,
            "width": 0.7,
            "height": 1.8,
        }
        reference = pl.DataFrame({"time": frame / 10, "id": track, "x": place[0], "y": place[1]})
        reference = reference.with_columns(
            **fixed, heading=np.arctan2(*velocity[::-1])[track], category=pl.lit("pedestrian")
        )
        seen = place + random.normal(0, 0.2, place.shape) + 5 * (random.random(len(track)) < 0.05)
        ids = 2 * track + ((age % 100 > 60) & (track % 5 == 0))
        yield reference, reference.with_columns(x=seen[0], y=seen[1], id=ids, score=random.random(len(track)))


def synthetic(title: str, folder: Path, *shape: Any) -> None:
    files = folder / "reference.csv", folder / "output.csv"
    for number, tables in enumerate(drives(*shape)):
        for table, path in zip(tables, files, strict=True):
            with path.open("ab") as file:
                table.write_csv(file, include_header=not number, float_precision=3)
    run = command(*files)
    boxes = run.printed["reference"]["objects"] + run.printed["output"]["objects"]
    print(
        f"{title}, {boxes:,} boxes as CSV: command {run.seconds:.1f} s, {boxes / run.seconds:,.0f} boxes/s, "
        f"{run.gigabytes:.2f} GB at most; recall {run.printed['overall']['recall']:.3f}"
    )


def large(_: argparse.Namespace, folder: Path) -> None:
    synthetic("50 objects a frame", folder, 100, 1000, 50, 100.0)


def crowd(_: argparse.Namespace, folder: Path) -> None:
    synthetic("500 objects a frame on 40 m by 40 m", folder, 1, 1000, 500, 40.0)


if __name__ == "__main__":
    # A child's peak memory is at least its parent's, so those that measure it come first.
    parts = {part.__name__: part for part in (large, crowd, kitti, tracking, long_tracking)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in ("motrics", "devkit"):
        parser.add_argument(f"--{name}", default=sys.executable, metavar="PYTHON")
    arguments = parser.parse_args()
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # as pip does on installing
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments, Path(scratch))
