"""From recorded drives to the episodes in which a driver would have done wrong, or otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roadtest.campaign.compliance import courses, judge_tests
from roadtest.campaign.evidence import Evidence
from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.trace import COLUMNS, Trace
from roadtest.formats.drives import Drive
from roadtest.language.parsing.source import Source
from roadtest.language.requirements import rulebook
from roadtest.logic import verdicts
from roadtest.methods.shadow.company import Company
from roadtest.methods.shadow.episodes import MOST_SHOWN, Episode, Scenery, scenery_of
from roadtest.methods.shadow.listening import Listener
from roadtest.methods.shadow.rolling import Rolled, Roller, scenario_of
from roadtest.methods.shadow.spells import Paths, spells_in
from roadtest.motion import encounters
from roadtest.motion.vehicle import Vehicle
from roadtest.scenario.rulebook import COLLISIONS, Rulebook
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.watchdog import Watchdog

COMPARED_AFTER = 1.0  # s
ASIDE = 1.5
"""Metres across the road between a driver that steers and the human, which make a sharp difference."""
LULL = 2.0
"""Seconds between two telling moments of one episode, at most."""
_AT_ONCE = 1024
_SPEED, _T = COLUMNS.index("speed"), COLUMNS.index("t")


@dataclass(frozen=True, slots=True)
class Terms:
    driver: LoadedDriver
    vehicle: Vehicle
    requirements: tuple[Source, ...]
    dt: float
    horizon: float
    difference: float
    """In m/s², between the driver's and the human's mean acceleration."""
    set_speed: float | None
    seed: int


@dataclass
class Shadower:
    terms: Terms
    watchdog: Watchdog
    episodes: list[Episode] = field(default_factory=list)
    shown: list[tuple[Episode, Scenery]] = field(default_factory=list)
    """The gravest."""
    faults: list[dict[str, Any]] = field(default_factory=list)
    egos: int = 0
    moments: int = 0
    recorded: float = 0.0
    """The egos' seconds; of those, the driver answered `shadowed`."""
    shadowed: float = 0.0
    tried: set[str] = field(default_factory=set)
    """The logs of which the driver was shown something."""
    without_map: bool = False
    _rulebooks: dict[tuple[int, ...], Rulebook] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rules((1, 0, 0))

    def add(self, drives: Sequence[Drive]) -> None:
        """They share their map, or have none."""
        terms, spells = self.terms, spells_in(drives, self.terms.dt)
        self.recorded += spells.recorded
        if not len(spells.stints.track):
            return
        self.tried |= {drives[index].source for index in np.unique(spells.tracks.drive[spells.stints.track])}
        horizon = max(round(terms.horizon / terms.dt), 1)
        company = Company.of(spells, horizon)
        heard = Listener(company, terms.driver, self.watchdog, terms.set_speed, terms.seed).listen()
        for spell, fault in sorted(heard.faults.items()):
            self._note_fault(company, spell, heard.answered[spell], fault)
        roller = Roller(company, heard, terms.vehicle, horizon)
        trial = _Trial(self, company, roller, self._rules(roller.counts))
        moments = np.flatnonzero(company.step + 1 < heard.answered[company.spell])
        self.egos += len(np.unique(spells.stints.track))
        self.moments += len(moments)
        self.shadowed += float(heard.answered.sum() * terms.dt)
        self.without_map |= isinstance(spells.road, Paths)
        if len(moments):
            trial.run(moments)

    def _rules(self, counts: tuple[int, ...]) -> Rulebook:
        if counts not in self._rulebooks:
            self._rulebooks[counts] = rulebook(
                self.terms.requirements, scenario_of(counts, self.terms.horizon)
            )
        return self._rulebooks[counts]

    def _note_fault(self, company: Company, spell: int, step: int, reason: str) -> None:
        self.faults.append(_whose(company, spell) | {"time": _time(company, spell, step), "reason": reason})


@dataclass(frozen=True)
class _Trial:
    """Of one group of drives."""

    whole: Shadower
    company: Company
    roller: Roller
    rules: Rulebook

    def run(self, moments: Integers) -> None:
        broken, sharpness = (
            np.concatenate(own)
            for own in zip(*(self._screen(some) for some in _batches(moments)), strict=True)
        )
        telling = np.flatnonzero(broken.any(axis=1) | (sharpness >= 1))
        spell, step = self.company.spell[moments[telling]], self.company.step[moments[telling]]
        apart = (np.diff(spell) != 0) | (np.diff(step) * self.whole.terms.dt > LULL + 1e-9)
        runs = np.split(telling, np.flatnonzero(apart) + 1) if len(telling) else []
        # The earliest moment that goes wrong left the driver most time; else the sharpest tells most.
        keys = [
            run[(broken[run].any(axis=1) if broken[run].any() else sharpness[run]).argmax()] for run in runs
        ]
        for some in _batches(np.arange(len(runs))):
            own = np.array(keys)[some]
            self._describe(moments[own], [moments[runs[index]] for index in some], broken[own])

    def _evidence(self, trace: Trace) -> Evidence:
        road = self.company.spells.road
        return Evidence(self.roller.scenario, None if isinstance(road, Paths) else road, trace, {})

    def _verdicts(self, trace: Trace) -> Integers:
        """(test, requirement)"""
        return np.array([own.verdict for own in judge_tests(self.rules, self._evidence(trace)).values()]).T

    def _screen(self, moments: Integers) -> tuple[Mask, Floats]:
        """Which requirements each moment's commands break, and their difference as a share of a sharp one."""
        rolled = self.roller.roll(moments)
        found = self._verdicts(rolled.trace).reshape(len(moments), -1)
        broken = found == verdicts.FAILED
        if len(tests := np.flatnonzero(broken.any(axis=1))):
            # What is broken as the driver takes over is not its doing.
            start = rolled.as_recorded(tests)
            broken[tests] &= (
                self._verdicts(replace(start, samples=np.minimum(start.samples, 2))) != verdicts.FAILED
            )
        for test, index in zip(*np.nonzero(found == verdicts.ERROR), strict=True):
            reason, moment = f"{list(self.rules)[index]} is NaN", moments[test]
            if not any(own["reason"] == reason for own in self.whole.faults):
                self.whole._note_fault(
                    self.company, self.company.spell[moment], self.company.step[moment], reason
                )
        own, human, aside = self._compared(rolled)
        return broken, np.fmax(np.abs(own - human) / self.whole.terms.difference, np.abs(aside) / ASIDE)

    def _compared(self, rolled: Rolled) -> tuple[Floats, Floats, Floats]:
        """The driver's and the human's acceleration, and how far left of the human the driver steers."""
        trace, tests = rolled.trace, np.arange(len(rolled.steered))
        steps = max(round(min(COMPARED_AFTER, self.whole.terms.horizon) / trace.dt), 1)
        speeds = trace.states[_SPEED, :, 0, : len(tests)], rolled.human[_SPEED]
        own, human = (
            np.where(trace.samples > steps, (v[steps] - v[0]) / (steps * trace.dt), np.nan) for v in speeds
        )
        last = trace.samples - 1
        return own, human, (trace.states[_T, last, 0, tests] - rolled.human[_T, last, tests]) * rolled.steered

    def _describe(self, keys: Integers, runs: Sequence[Integers], broken: Mask) -> None:
        company, whole, rolled = self.company, self.whole, self.roller.roll(keys)
        trace, (own, human, aside) = rolled.trace, self._compared(rolled)
        human_too = self._verdicts(rolled.as_recorded(np.arange(len(keys)))) == verdicts.FAILED
        went, found = courses(self.rules, self._evidence(trace)), []
        for test, (key, run) in enumerate(zip(keys, runs, strict=True)):
            spell, first = company.spell[key], company.step[key]
            facts: dict[str, Any] = {"reason": _difference(own[test], human[test], aside[test], whole.terms)}
            last = reached = int(trace.samples[test]) - 1
            if broken[test].any():
                course = went[test][index := int(broken[test].argmax())]
                facts = {"requirement": course.name, "robustness": course.robustness}
                named = "" if str(course.part) in course.name else f"{course.name}: "
                facts |= {"reason": f"{named}'{course.part}' does not hold"}
                facts |= {"human_too": bool(human_too[test, index])}
                reached = round((course.time or 0) / trace.dt)
                if course.name in COLLISIONS and course.name in self.rules.defaults:
                    last, track = _first_touch(rolled, test)
                    other, reached = company.spells.tracks.ids(np.array([track]))[0], last
                    facts |= {"other": other, "reason": f"{course.name}: it would have hit {other}"}
            else:
                reached = min(round(COMPARED_AFTER / trace.dt), last)
            end = min(company.step[run[-1]] + company.every, company.spells.stints.counts[spell] - 1)
            episode = Episode(
                **_whose(company, spell),
                start=_time(company, spell, company.step[run[0]]),
                end=_time(company, spell, max(end, first + reached)),
                moment=_time(company, spell, first),
                time=_time(company, spell, first + reached),
                speed=float(rolled.human[_SPEED, 0, test]),
                acceleration=float(own[test]),
                human_acceleration=float(human[test]),
                aside=float(aside[test]),
                **facts,
            )
            found.append((episode, test, last))
        whole.episodes += [episode for episode, *_ in found]
        for episode, test, last in sorted(found, key=lambda each: each[0].rank)[:MOST_SHOWN]:
            if len(whole.shown) < MOST_SHOWN or episode.rank < whole.shown[-1][0].rank:
                whole.shown.append((episode, scenery_of(company.spells, rolled, test, last, went[test])))
                whole.shown.sort(key=lambda each: each[0].rank)
                del whole.shown[MOST_SHOWN:]


def _batches(values: Integers) -> list[Integers]:
    return [values[first : first + _AT_ONCE] for first in range(0, len(values), _AT_ONCE)]


def _whose(company: Company, spell: int) -> dict[str, Any]:
    tracks, track = company.spells.tracks, company.spells.stints.track[spell]
    drive = tracks.drives[tracks.drive[track]]
    return {"source": drive.source, "recording": drive.name, "ego": drive.ids[tracks.actor[track]]}


def _time(company: Company, spell: int, step: int) -> float:
    stints = company.spells.stints
    return float(company.spells.tracks.time(stints.track[spell], stints.first[spell] + step))


def _first_touch(rolled: Rolled, test: int) -> tuple[int, int]:
    """The sample and the track. Of a graze between two samples, the nearest."""
    trace = rolled.trace.select(np.array([test]))
    apart = np.array([encounters.distances(trace, 0, other)[:, 0] for other in range(1, len(trace.actors))]).T
    sample, slot = np.unravel_index(np.maximum(apart, 0).argmin(), apart.shape)
    return int(sample), int(rolled.others[test, slot])


def _difference(own: float, human: float, aside: float, terms: Terms) -> str:
    if not abs(own - human) / terms.difference >= abs(aside) / ASIDE:
        return f"it would have been {abs(aside):.1f} m {'left' if aside > 0 else 'right'} of the human"
    return f"it would have {_pace(own)} where the human {_pace(human)}"


def _pace(acceleration: float) -> str:
    if abs(acceleration) < 0.3:
        return "held the speed"
    return f"{'braked' if acceleration < 0 else 'accelerated'} at {abs(acceleration):.1f} m/s²"
