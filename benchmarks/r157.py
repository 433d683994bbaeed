"""How well the regulation's models, run through the engine, find the collisions of JRC's cut-in grid.

    python benchmarks/r157.py DATA/r157/cut_in.csv [--dt 0.05]

docs/drivers.md gives the method and the figures.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl

from roadtest.campaign.columns import take
from roadtest.campaign.rig import BATCH_SIZE
from roadtest.campaign.setup import Setup, Situation
from roadtest.core.arrays import Columns, Mask
from roadtest.motion.categories import CATEGORIES
from roadtest.motion.vehicle import Vehicle
from roadtest.simulation.drivers.built_in import BUILT_IN
from roadtest.simulation.drivers.interface import Command, Observation, batched
from roadtest.simulation.drivers.loading import load_driver
from roadtest.simulation.drivers.pilots import BatchedPilot
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.world import layout as at

RECORDED = {"fsm": "crash_FSM", "rss": "crash_RSS", "careful": "crash_CC_human_driver"}
LENGTH, WIDTH, LANE_WIDTH = 4.3, 1.9, 3.5
LEAD_IN_ACCELERATION, SECONDS_AFTER_LEAD_IN = 1.5, 35.0
JRC_STEP, JRC_SPEED_GAIN = 0.1, 0.15
SLIDING, STEERING = 1000.0, 0.0
"""The speed of a belt that carries both cars, in m/s.

JRC's boxes slide sideways, and the engine's steer. On a fast belt the same relative motion takes no yaw.
"""

# Its numbers only give the rows their columns: `rows_of` sets them all.
SCENARIO = """
scenario jrc_cut_in:
    ego, other: car
    do parallel:
        ego.drive() with:
            speed(60kph, at: start)
            lane(1, at: start)
        other.change_lane(side: same, reference: ego, rate_profile: constant, rate_peak: 1mps) with:
            lane(2, at: start)
            speed(30kph)
            position(30m, ahead_of: ego, at: start)
            avoid_collisions(false)
"""


@dataclass(frozen=True, slots=True)
class Agreement:
    both: int
    only_ours: int
    only_theirs: int

    @staticmethod
    def of(ours: Mask, theirs: Mask) -> "Agreement":
        return Agreement(*(int(part.sum()) for part in (ours & theirs, ours & ~theirs, ~ours & theirs)))

    @property
    def precision(self) -> float:
        return self.both / (self.both + self.only_ours)

    @property
    def recall(self) -> float:
        return self.both / (self.both + self.only_theirs)


@batched
class OnBelt:
    """A model that is shown speeds over the belt, and does not reverse on it."""

    def __init__(self, model: str, belt: float) -> None:
        self._drive, self._belt = BUILT_IN[model](), belt

    def __call__(self, obs: Observation) -> Command:
        speed, objects = obs.speed - self._belt, obs.objects
        seen = SimpleNamespace(
            speed=speed,
            set_speed=obs.set_speed - self._belt,
            objects=objects._replace(along=objects.along - self._belt),
            **{name: getattr(obs, name) for name in ("dt", "acceleration", "length", "width", "lane")},
        )
        return Command(np.maximum(self._drive(seen).acceleration, -speed / obs.dt))


def rows_of(cases: pl.DataFrame, template: Columns, belt: float) -> Columns:
    """The other car gains its lateral speed in a lead-in, which ends at its lane's centre, `dx0_m` ahead."""
    ego_speed, other_speed = (cases[name].to_numpy() / 3.6 for name in ("ego_kph", "other_kph"))
    lateral_speed = cases["vy_mps"].to_numpy()
    moves, ramp = lateral_speed > 0, lateral_speed / LEAD_IN_ACCELERATION
    # JRC's lead-in lasts a whole number of its steps, and it counts them from a speed made this way.
    lead_in = JRC_STEP * np.ceil(np.rint(lateral_speed * 10) * 0.1 / JRC_SPEED_GAIN)
    further_out = lateral_speed * (lead_in - 0.5 * ramp)
    sweep_time = (LANE_WIDTH + further_out) / np.where(moves, lateral_speed, 1.0) + ramp
    own = {
        "ego.length": LENGTH,
        "other.length": LENGTH,
        "ego.width": WIDTH,
        "other.width": WIDTH,
        "ego.start_position": 0.0,
        "ego.start_speed": ego_speed + belt,
        "other.start_position": cases["dx0_m"].to_numpy() + LENGTH + lead_in * (ego_speed - other_speed),
        "other.start_speed": other_speed + belt,
        "other.start_lateral_offset": further_out,
        "parallel.other.lane_change": -1.0 * moves,
        "parallel.other.offset_change": -further_out,
        "parallel.other.lane_change_time": sweep_time,
        "parallel.other.lane_change_ramp": ramp / sweep_time,
    } | {name: lead_in + SECONDS_AFTER_LEAD_IN for name in template if name.endswith(".duration")}
    first = {name: column[0] for name, column in template.items()}
    assert own.keys() - first.keys() == {"parallel.other.offset_change"}, "the scenario's columns changed"
    return {name: value + np.zeros(len(cases)) for name, value in (first | own).items()}


def collisions(cases: pl.DataFrame, model: str, belt: float, dt: float = JRC_STEP) -> Mask:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "jrc_cut_in.osc").write_text(SCENARIO, encoding="utf-8")
        setup = Setup(Situation(file, None, None, (), "straight", Vehicle(), dt, 0.0))
    driver = load_driver(partial(OnBelt, model, belt), {})
    rows = rows_of(cases, setup.generator().rows(0, 0, 1), belt)
    engine, pilot = setup.rig(driver).engine, partial(BatchedPilot, driver, Watchdog(0), {})
    size = min(BATCH_SIZE, engine.largest_batch(float(engine.planned_durations(rows).max())))
    batches = (take(rows, slice(first, first + size)) for first in range(0, len(cases), size))
    with patch.dict(CATEGORIES, car=replace(CATEGORIES["car"], max_speed=CATEGORIES["car"].max_speed + belt)):
        endings = np.concatenate([engine.simulate(batch, pilot).endings for batch in batches])
    assert np.isin(endings, (at.FINISHED, at.COLLISION)).all(), "a case ended early for another reason"
    return endings == at.COLLISION


def agreement(cases: pl.DataFrame, model: str, belt: float, dt: float = JRC_STEP) -> Agreement:
    return Agreement.of(collisions(cases, model, belt, dt), cases[RECORDED[model]].to_numpy() > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("grid", type=Path, help="JRC-FSM's outcomes: cut_in.csv")
    parser.add_argument("--dt", type=float, default=JRC_STEP, help="the engine's step in seconds")
    options = parser.parse_args()
    cases = pl.read_csv(options.grid)
    print(f"{len(cases):,} cases in steps of {options.dt:g} s")
    print("other car  model      both  only ours  only JRC  precision  recall")
    for name, belt in (("slides", SLIDING), ("steers", STEERING)):
        for model in RECORDED:
            found = agreement(cases, model, belt, options.dt)
            print(
                f"{name:10} {model:8} {found.both:6} {found.only_ours:10} {found.only_theirs:9} "
                f"{found.precision:10.1%} {found.recall:7.1%}"
            )


if __name__ == "__main__":
    main()
