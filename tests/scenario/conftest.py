from dataclasses import dataclass
from itertools import count
from textwrap import dedent, indent

import numpy as np
import pytest

from roadtest.campaign.columns import VERDICTS
from roadtest.campaign.rig import Rig
from roadtest.campaign.setup import Setup, Situation
from roadtest.core.trace import Trace
from roadtest.motion.vehicle import Vehicle
from roadtest.scenario.generation.generator import Generator
from roadtest.simulation.drivers.loading import load_driver
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.engine import Outcome

DT = 0.05


@dataclass
class Played:
    """One batch of tests. Indexing gives a column of its rows or results."""

    generator: Generator
    rig: Rig
    values: dict
    trace: Trace

    def __getitem__(self, column):
        return self.values[column]

    @property
    def reached(self):
        return np.mean(self["happened"] | self["cut_short"])

    @property
    def verdicts(self):
        return {VERDICTS[verdict] for verdict in self["verdict"]}

    def series(self, column, actor):
        """(time, test), NaN after a test's end."""
        return np.where(
            self.trace.valid, self.trace.column(column)[:, self.trace.actors.index(actor)], np.nan
        )

    def rate(self, column, actor):
        return np.diff(self.series(column, actor), axis=0) / DT

    def at(self, moment, series):
        """The values at a matched moment, such as `cut.end`, in the tests that had it."""
        tests = np.flatnonzero(np.isfinite(times := self[f"match.{moment}"]))
        return series[np.rint(times[tests] / DT).astype(int), tests]

    def gap(self, lead, follower):
        lengths = self[f"{lead}.length"] + self[f"{follower}.length"]
        return self.series("s", lead) - self.series("s", follower) - lengths / 2

    def judged_by(self, other, own_rows=False):
        """The same traces, held against the scenario of another batch, whose first row fills any gaps."""
        tests = len(self.trace.samples)
        rows = {
            name: self[name] if own_rows else np.full(tests, other[name][0])
            for name in other.generator.columns
        }
        rows |= {
            name: self[name]
            for name in rows
            if name.startswith("road.") or name.endswith(("length", "width"))
        }
        return other.rig.judge.judge(rows, Outcome(self.trace, np.zeros(tests, dtype=np.int64)), {})


@pytest.fixture(scope="session")
def scenario_file(tmp_path_factory):
    """A file from the members of a scenario that has the vehicles `ego` and `other`."""
    folder, numbers = tmp_path_factory.mktemp("scenarios"), count()

    def scenario_file(members, name="main", actors="ego, other", top="", suffix=".osc"):
        path = folder / f"scenario{next(numbers)}{suffix}"
        body = (f"{actors}: vehicle\n" if actors else "") + dedent(members).strip("\n")
        path.write_text(f"{dedent(top)}\nscenario {name}:\n{indent(body, '    ')}\n", encoding="utf-8")
        return path

    return scenario_file


@pytest.fixture(scope="session")
def play(scenario_file):
    def play(source, driver="scripted", tests=64, mix=(), settings=(), map="straight", **file):
        path = scenario_file(source, **file) if isinstance(source, str) else source
        setup = Setup(Situation(path, None, None, tuple(settings), map, Vehicle(), DT, 1.0, tuple(mix)))
        generator, rig = setup.generator(), setup.rig(load_driver(driver, {}))
        rows = generator.rows(0, 0, tests) | {"test": np.arange(tests)}
        batch = next(rig.batches(rows, Watchdog(60.0), tests))
        return Played(generator, rig, batch.values, batch.trace)

    return play
