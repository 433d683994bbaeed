"""The share of the safe volume that `prove` proves, in processor time on one core.

Each proof is then held against simulated points of its settled cells, corners and faces included.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

import roadtest
from roadtest.api import options
from roadtest.campaign import columns
from roadtest.campaign.compliance import judge_tests
from roadtest.logic.verdicts import FAILED
from roadtest.methods.proof.clock import without_compiling
from roadtest.methods.proof.session import Session
from roadtest.methods.proof.sets.codes import INFEASIBLE, PROVED, UNKNOWN
from roadtest.scenario.generation.pins import SEED
from roadtest.simulation.drivers.built_in import acc
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.world.layout import FINISHED


@roadtest.batched
class Latch:
    """`acc`, with an emergency brake that holds until the gap is 3 m longer than what set it off."""

    brakes = False

    def __call__(self, obs):
        room = obs.lead.gap - 4 - 0.8 * obs.speed - (obs.speed**2 - obs.lead.speed**2) / 12
        self.brakes = (room < 0) | (self.brakes & (room < 3))
        return roadtest.Command(np.where(self.brakes, -6.0, acc(obs).acceleration))


EXAMPLES = Path(__file__).parents[1] / "examples"
RAMP = EXAMPLES / "on_ramp/on_ramp"
SCENARIOS = {
    "braking": ("lead_braking", {"driver": "acc"}),
    "braking-hybrid": ("lead_braking", {"driver": "hybrid_acc"}),
    "braking-latch": ("lead_braking", {"driver": Latch}),
    "braking-van": ("lead_braking", {"driver": "acc", "vehicle": EXAMPLES / "van.toml"}),
    "cut-in": ("cut_in", {"driver": "acc"}),
    "ramp": (RAMP.with_suffix(".osc"), {"driver": "hybrid_acc"}),
    "ramp-stl": (RAMP.with_suffix(".osc"), {"driver": "hybrid_acc", "require": RAMP.with_suffix(".stl")}),
}
BATCH = 1024


def shares(rng, shape):
    """A third each: inside, on faces, and at corners."""
    own = rng.random(shape)
    return np.where(rng.random(shape) < rng.choice([0.0, 0.4, 1.0], (shape[0], 1)), np.rint(own), own)


def failures(prover, points):
    """Which points are feasible, and which fail. It leaves out the matcher, which fails no test."""
    rig, (rows, feasible) = prover.rig, prover.chart.rows(points)
    places, fails = np.flatnonzero(feasible), np.zeros(len(points), bool)
    places = places[np.argsort(rig.engine.planned_durations(columns.take(rows, places) | {SEED: places}))]
    for first in range(0, len(places), BATCH):
        own, faults = places[first : first + BATCH], {}
        tests = columns.take(rows, own) | {SEED: own + 0.0}
        outcome = rig.engine.simulate(tests, lambda scene: rig.pilot(tests, Watchdog(60), faults, scene))  # noqa: B023
        assert not faults
        ended = {columns.COMPLETE: outcome.endings == FINISHED, columns.DRIVEN: np.ones(len(own))}
        judged = judge_tests(rig.judge.requirements, rig.judge.evidence(tests | ended, outcome.trace))
        fails[own] = np.any([each.verdict == FAILED for each in judged.values()], axis=0)
    return feasible, fails


def contradictions(prover, count):
    """Half of the points are spread by volume, and half by cell, which favours the borders."""
    cells, rng, tried, wrong = prover.partition.cells, np.random.default_rng(1), 0, 0
    cells = cells[cells.status != UNKNOWN]
    volumes = prover.partition.volumes(cells)
    while len(cells) and tried < count:
        some = cells[rng.choice(len(cells), 50_000, p=0.5 * (volumes / volumes.sum() + 1 / len(cells)))]
        feasible, fails = failures(prover, prover.partition.points(some, shares(rng, some.low.shape)))
        wrong += np.sum(feasible & ((some.status == INFEASIBLE) | (fails == (some.status == PROVED))))
        tried += np.sum(feasible)
    return wrong, tried


def measure(name, seconds, points, clock):
    scenario, chosen = SCENARIOS[name]
    began, (prover,) = clock(), Session(options.job("prove", [scenario], chosen), {}).provers
    prover.seeks_counterexamples = False
    while clock() - began < seconds and prover.urgency:
        prover.refine(clock, 1)
    (proved, violated, _), sample = prover.statuses(), prover.survey[0][:20_000]
    fails = failures(prover, sample)[1]
    assert (fails[:2000] == (prover.verdicts(sample[:2000])[0] == columns.FAILED)).all()
    print(
        f"{name}: {proved:.1%} proved, {violated:.1%} violated, {len(prover.partition.cells):,} cells; "
        f"{1 - fails.mean():.1%} is safe, of which {proved / (1 - fails.mean()):.1%} is proved",
        flush=True,
    )
    began, (wrong, tried) = clock(), contradictions(prover, points)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"  {wrong} of {tried:,} points contradict their cell ({clock() - began:.0f} s); "
        f"peak memory {megabytes:.0f} MB",
        flush=True,
    )
    assert not wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(SCENARIOS))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--points", type=int, default=1_000_000)
    given = parser.parse_args()
    for name in given.names or SCENARIOS:
        with without_compiling(time.process_time) as clock:
            measure(name, given.seconds, given.points, clock)
