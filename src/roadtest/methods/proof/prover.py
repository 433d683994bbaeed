"""Branch and bound over a scenario's charts, guided and checked by simulation."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.rig import Batch, Rig
from roadtest.core.arrays import Columns, Floats, Integers, Mask
from roadtest.core.errors import Location, RoadtestError
from roadtest.methods.proof.cells import Cells, Divide, Partition
from roadtest.methods.proof.charts import Chart
from roadtest.methods.proof.following.shortcut import Shortcut
from roadtest.methods.proof.following.tables import Tables
from roadtest.methods.proof.locating import locate
from roadtest.methods.proof.loop.recording import TUBE, record_loop
from roadtest.methods.proof.loop.rows import refuse
from roadtest.methods.proof.loop.temporal import Certainty
from roadtest.methods.proof.outlook import Outlook
from roadtest.methods.proof.sets import machine
from roadtest.methods.proof.sets.codes import INFEASIBLE, PROVED, UNKNOWN, VIOLATED
from roadtest.methods.proof.sets.graph import Refusal
from roadtest.methods.proof.sets.tape import Care, Findings
from roadtest.methods.proof.tactics import Tactics
from roadtest.scenario.generation.pins import SEED
from roadtest.simulation.drivers.watchdog import Watchdog

MOST_COUNTEREXAMPLES = 16
UNSAFE = (named.FAILED, named.ERROR)
"""The verdicts that no test of a proved cell has."""
_CANDIDATES, _CHECKED, _SURVEY, _MOST_SURVEYS = 6, 8, 2**16, 8
_WORTH_OF_A_VIOLATION, _WORTH_OF_NOTHING_FOUND = 0.25, 0.02
_FOR_CEILINGS, _FOR_TABLES = 4.0, 0.5
"""Seconds that are granted to `Tables`, for each one spent on the tape."""
_SHOWN_BYTES, _LATER = 100e6, 1.5
_RANKING = 0.03
"""The share of the time that may go to ranking cells."""
_PLACE = "test.place"


class Outcomes(NamedTuple):
    verdicts: Integers
    """-1 where a point is not feasible."""
    happened: Mask
    durations: Floats


class Prover:
    """Of one chart. Raises InputError for what cannot be enclosed."""

    def __init__(
        self, rig: Rig, chart: Chart, errors: Mapping[str, float], seed: int, watchdog: Watchdog
    ) -> None:
        self.rig, self.chart, self._seed, self._watchdog = rig, chart, seed, watchdog
        self.loop = record_loop(rig, chart, errors)
        self.matters = np.isin(np.arange(len(chart.axes)), self.loop.inputs)
        self.partition = Partition(*chart.box, self.matters)
        self.counterexamples: list[Floats] = []
        self.seeks_counterexamples, self.contradicted = True, False
        generator, self._rng = chart.generator, np.random.default_rng(seed)
        self._tactics = Tactics(1, self._rng)
        self._outlook = Outlook(self.partition.low, self.partition.high, self._rng)
        self._ranked_until = -np.inf
        handover = self.loop.handover
        self._tables = Tables(handover, rig.driver, errors, rig.engine.dt) if handover else None
        self.hindrance = self.loop.hindrance
        """Why there are no tables, as far as that was known when they were freed."""
        self.awaits_tables = False
        """Whether they were still being prepared by then."""
        self._further: Divide | None = None
        """For the cells that were examined last."""
        own = [any(source is each for each in chart.sources) for _, source in generator.sources]
        self.weight = float(generator.shares[own].sum())
        """The share of a run's tests that come from this chart."""

    @cached_property
    def survey(self) -> tuple[Floats, float]:
        """Points that are spread evenly over what is feasible, and the share of the box which that is."""
        rng, whole, found, tried = np.random.default_rng(0), self._whole_box, list[Floats](), 0
        while sum(map(len, found)) < _SURVEY // 2 and tried < _MOST_SURVEYS * _SURVEY:
            points = self.partition.points(whole, rng.random((_SURVEY, len(self.chart.axes))))
            found.append(points[self.chart.rows(points, wanted=False)[1]])
            tried += _SURVEY
        share = sum(map(len, found)) / tried
        if share * tried < 1000:
            drawn = self.chart.sources[-1].rows(list(self.chart.axes), 4096, rng)
            points = np.stack([drawn[name] + np.zeros(4096) for name in self.chart.axes], axis=1)
            found = [points[self.chart.rows(points, wanted=False)[1]]]
        return np.concatenate(found), max(share, 1 / tried)

    @property
    def urgency(self) -> float:
        return self.partition.urgency * self.weight / self.survey[1]

    def share_memory(self, charts: int) -> None:
        self.partition.room //= charts
        if self._tables:
            self._tables.room /= charts

    def free_tables(self) -> None:
        """They are no part of the answer, and reporting needs the room."""
        if tables := self._tables:
            self.hindrance, self.awaits_tables = tables.hindrance, not (tables.ready or tables.hindrance)
        self._tables = self._further = None

    def first_rows(self, count: int) -> Columns:
        """Tests to begin with: some at the corners, where failures are likeliest."""
        rng = np.random.default_rng(self._seed)
        corners = self.partition.points(
            self._whole_box, np.rint(rng.random((count // 4, len(self.chart.axes))))
        )
        corners = np.unique(corners[self.chart.rows(corners, wanted=False)[1]], axis=0)
        inside = rng.permutation(self.survey[0])[: count - len(corners)]
        return self.chart.rows(np.vstack([corners, inside]))[0]

    def check_against_engine(self) -> None:
        """Simulate some tests, each of which must stay inside its own enclosure."""
        points = self.survey[0][:_CHECKED]
        tubes = self.loop.tubes(points, points)
        proved = self.loop.tape.run(points, points).status == PROVED
        try:
            for batch in self.simulate(points):
                places, erred = batch.values[_PLACE], batch.values["verdict"] == named.ERROR
                if (outside(batch, tubes[places]) | (erred & proved[places])).any():
                    self.disagree()
        except Refusal:  # The driver has kept a set.
            self.disagree()

    def simulate(self, points: Floats) -> Iterator[Batch]:
        """The feasible ones. Each result has its point's number."""
        rows, feasible = self.chart.rows(points)
        places = np.flatnonzero(feasible)
        if len(places):
            own = named.take(rows, places) | {
                SEED: self.chart.generator.seeds(self._seed, places),
                _PLACE: places,
            }
            yield from self.rig.batches(own, self._watchdog, 2048)

    def verdicts(self, points: Floats) -> Outcomes:
        count = len(points)
        found = Outcomes(np.full(count, -1), np.zeros(count, np.bool_), np.zeros(count))
        for batch in self.simulate(points):
            for own, name in zip(found, ("verdict", "happened", named.DURATION), strict=True):
                own[batch.values[_PLACE]] = batch.values[name]
        return found

    def refine(self, clock: Callable[[], float], workers: int) -> None:
        tape = self.loop.tape
        most = int(_SHOWN_BYTES / (16 * (tape.outputs + tape.forms_told * (len(tape.inputs) + 3)) + 1)) + 1
        self.partition.refine(partial(self.examine, workers), clock, min(most, 4096 * workers), self._divide)
        if (began := clock()) > self._ranked_until:
            self.partition.rank(self._outlook.favour)
            self._ranked_until = began + (clock() - began) / _RANKING

    def shares(self) -> Floats:
        """Each cell's share of the feasible volume."""
        cells, (points, feasible) = self.partition.cells, self.survey
        if feasible == 1 and not (cells.status == INFEASIBLE).any():
            return self.partition.volumes(cells)
        return np.bincount(locate(cells, points) + 1, minlength=len(cells) + 1)[1:] / max(len(points), 1)

    def statuses(self) -> Floats:
        """The shares of the feasible volume that are proved, violated, and proved but not known to happen."""
        cells, weights = self.partition.cells, self.shares()
        kinds = (
            cells.status == PROVED,
            cells.status == VIOLATED,
            (cells.status == PROVED) & (cells.happens == 0),
        )
        return np.array([weights[own].sum() for own in kinds])

    @property
    def _whole_box(self) -> Cells:
        return Cells.of(self.partition.low[None], self.partition.high[None], np.ones(1))

    def examine(self, workers: int, cells: Cells) -> Floats:
        began = time.process_time()
        witnesses, (verdicts, _, durations), feasible = self._try_one_each(cells)
        fails = verdicts == named.FAILED
        # If all of a cell fails, that shows soon after its own test has ended.
        persists = fails & (cells.until == 0)
        until = np.where(persists, (durations + _LATER) / self.rig.engine.dt, cells.until).astype(np.int64)
        findings = self.loop.tape.run(cells.low, cells.high, persists, workers, until=until)
        cells.status[:], doubts = self._concluded(findings)
        # One that was cut short keeps the doubt that it was split for.
        cells.doubt[:] = np.where((doubts < 0) & (cells.status == UNKNOWN), cells.doubt, doubts)
        scores, hopeful = _scores(findings), (verdicts >= 0) & ~fails
        if tables := self._tables:
            tables.grant((time.process_time() - began) * (_FOR_TABLES if tables.ready else _FOR_CEILINGS))
        if tables and tables.ready:
            shortcut = Shortcut(tables, cells, findings.told, self.loop.tape.inputs, hopeful)
            self._further = partial(shortcut.divide, self.partition, feasible)
        settled, careful = cells.status != UNKNOWN, np.zeros(len(cells), np.bool_)
        attempt = partial(self._try_carefully, workers, cells, scores, careful)
        seconds = time.process_time() - began
        self._tactics.follow(
            settled, seconds, hopeful & self._outlook.worth_care(cells), [attempt], cells.doubt
        )
        self._outlook.note(cells, cells.status == PROVED, careful)
        self._hold_against(cells, verdicts)
        cells.urgency[:] = (
            self.partition.volumes(cells) * feasible * np.where(fails, _WORTH_OF_A_VIOLATION, 1)
        )
        if self.seeks_counterexamples and not self.counterexamples:
            corners = np.where(
                findings.slopes > 0, cells.low, np.where(findings.slopes < 0, cells.high, witnesses)
            )
            corners = corners[cells.status == UNKNOWN]
            found = [*witnesses[fails], *corners[self.verdicts(corners)[0] == named.FAILED]]
            self.counterexamples += found[:MOST_COUNTEREXAMPLES]
        return scores

    def _divide(self, cells: Cells, scores: Floats) -> tuple[Cells, Integers]:
        divide, self._further = self._further or self.partition.halve, None
        pieces, origins = divide(cells, scores)
        if len(won := np.flatnonzero(pieces.status != cells.status[origins])):
            proved = pieces[won]
            self._hold_against(proved, self._try_one_each(proved)[1].verdicts)
            pieces[won] = proved
        return pieces, origins

    def witnesses(self, cells: Cells) -> tuple[Floats, Floats]:
        """A point of each cell, feasible if one is found; and about how much of the cell is feasible."""
        count, axes = cells.low.shape
        candidates = self.partition.points(cells, self._rng.random((_CANDIDATES, count, axes)))
        feasible = self.chart.rows(candidates.reshape(_CANDIDATES * count, axes), wanted=False)[1]
        feasible = feasible.reshape(-1, count)
        return candidates[feasible.argmax(axis=0), np.arange(count)], feasible.mean(axis=0)

    def _try_one_each(self, cells: Cells) -> tuple[Floats, Outcomes, Floats]:
        witnesses, feasible = self.witnesses(cells)
        outcomes = self.verdicts(witnesses)
        cells.happens[:] = np.where(outcomes.verdicts < 0, -1, outcomes.happened)
        return witnesses, outcomes, np.maximum(feasible, _WORTH_OF_NOTHING_FOUND)

    def _hold_against(self, cells: Cells, verdicts: Integers) -> None:
        wrong = cells.status == np.where(np.isin(verdicts, UNSAFE), PROVED, VIOLATED)
        if ((wrong | (cells.status == INFEASIBLE)) & (verdicts >= 0)).any():
            self.disagree()
        cells.status[verdicts == named.ERROR] = UNKNOWN

    def _try_carefully(self, workers: int, cells: Cells, scores: Floats, tried: Mask, own: Integers) -> Mask:
        findings = self.loop.tape.run(cells.low[own], cells.high[own], False, workers, Care())
        cells.status[own], cells.doubt[own] = self._concluded(findings)
        scores[own], tried[own] = _scores(findings), True
        return np.asarray(cells.status[own] == PROVED)

    def _concluded(self, findings: Findings) -> tuple[Integers, Integers]:
        loop, reports = self.loop, findings.reports
        status, doubt = findings.status.copy(), reports[:, machine.DOUBT].copy()
        if not loop.formulas:
            return status, doubt
        shown = findings.shown.reshape(len(status), loop.samples, len(loop.predicates), 2)
        possible = np.where(reports[:, machine.COMPLETE], reports[:, machine.POSSIBLE], loop.samples)
        certainty = Certainty(loop.predicates, shown, reports[:, machine.SURE], possible, self.rig.engine.dt)
        for name, formula in loop.formulas.items():
            open_ = (status == PROVED) & ~certainty.at_start(formula, True)
            status[open_], doubt[open_] = UNKNOWN, loop.labels.index(name)
            status[
                (status == UNKNOWN) & (reports[:, machine.SURE] > 0) & certainty.at_start(formula, False)
            ] = VIOLATED
        return status, doubt

    def disagree(self) -> None:
        self.contradicted = True
        if not self.rig.driver.built_in:
            cause = "the driver does not do on arrays of numbers what it did on sets"
            remedy = "It must not draw random numbers, read a clock, keep state between tests, or mix tests."
            refuse(cause, Location("--driver"), remedy)
        raise RoadtestError("A simulation contradicts the enclosure, so nothing is proved. Please report it.")


def _scores(findings: Findings) -> Floats:
    return findings.noise + 0.5 * np.abs(findings.slopes)


def outside(batch: Batch, tubes: Floats) -> Mask:
    """For each test, whether it ever left its tube. `tubes` is as `Loop.tubes` gives it."""
    trace = batch.trace
    steps = min(trace.steps, tubes.shape[1])
    states = np.stack([trace.column(name)[:steps] for name in TUBE], axis=-1).transpose(2, 0, 1, 3)
    beyond = (states < tubes[:, :steps, ..., 0]) | (states > tubes[:, :steps, ..., 1])
    return np.asarray((beyond.any(axis=(2, 3)) & (np.arange(steps) < trace.samples[:, None])).any(axis=1))
