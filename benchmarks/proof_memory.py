"""The peak memory of `prove` at its limits: nearly the longest tape, on all workers, and all the cells.

To get there in seconds, a stored proof's cells are halved unexamined; then it is resumed and reported.
"""

import resource
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import roadtest
from roadtest.methods.proof.cells import Partition
from roadtest.methods.proof.stored import read_proof, write_proof

LAYERS = [0.1 * np.random.default_rng(0).normal(size=shape) for shape in ((3, 18), (18, 18), (18, 1))]


@roadtest.batched
def network(obs):
    values = np.stack([obs.lead.gap, obs.speed, obs.lead.speed], axis=1)
    for weights in LAYERS:
        values = np.maximum(values @ weights, 0.0)
    return roadtest.Command(-values[:, 0])


def fill(folder):
    (sheet,) = read_proof(folder).sheets
    low, high = sheet.cells.low.min(axis=0), sheet.cells.high.max(axis=0)
    whole = np.array([name.endswith("lane") for name in sheet.axes])
    partition = Partition(low, high, whole, high > low)
    while len(partition.cells) < partition.room - 100_000:
        partition.refine(partition.widths, lambda: 0.0, 100_000)
    write_proof(folder, {}, [replace(sheet, cells=partition.cells)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        given = {"driver": network, "out": Path(name) / "proof", "seconds": 4}
        roadtest.prove("lead_braking", **given)
        fill(given["out"])
        result = roadtest.prove("lead_braking", cells=Path(name) / "cells.csv", **given)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{result.to_json()['cells']:,} cells; peak memory {megabytes:.0f} MB")
