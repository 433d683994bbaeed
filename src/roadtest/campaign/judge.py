"""From a trace to each test's verdict, measures and samples."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.columns import ERROR, FAILED, NOT_REACHED, PASSED
from roadtest.core.arrays import Columns, Floats, Integers, Mask
from roadtest.core.digest import trace_digests
from roadtest.core.trace import Trace
from roadtest.logic.expression import Moment
from roadtest.logic.formula import Formula
from roadtest.motion.measures import Closest, closest, least_margin
from roadtest.scenario.coverage import column_of
from roadtest.scenario.matching.matcher import Match, Matcher
from roadtest.scenario.matching.samples import Sampler, idle_in, moments_measured
from roadtest.scenario.model import Scenario
from roadtest.scenario.requirements import judge_tests
from roadtest.scenario.timeline import END, START
from roadtest.simulation.engine import Engine, Outcome
from roadtest.simulation.world import layout as at

_ENDINGS = {
    at.NAN_ACCELERATION: "driver returned NaN for acceleration",
    at.NAN_STEERING: "driver returned NaN for steering",
    at.BAD_LANE_CHANGE: "driver returned a lane_change other than -1, 0 or 1",
}
_GRAVITY = (PASSED, NOT_REACHED, ERROR, FAILED)
_UNMET = {
    "undecided": (NOT_REACHED, "was still open when the test ended"),
    "error": (ERROR, "is NaN"),
    "failed": (FAILED, "does not hold"),
}


class Judge:
    def __init__(self, scenario: Scenario, engine: Engine, requirements: Mapping[str, Formula]) -> None:
        self._requirements = requirements
        self.scenario, self.matcher, self._engine = scenario, Matcher(scenario, engine.corridors), engine
        self._subjects = [engine.ego] if engine.ego >= 0 else list(range(len(engine.names)))
        self._moments = moments_measured(scenario.sampled)
        root = scenario.root
        branches = [child.name for phase in root.walk() if phase.kind == "one_of" for child in phase.children]
        outermost = [
            timeline.name_of(interval.start, interval.end)
            for timeline in self.matcher.timelines
            for interval in timeline.intervals
        ]
        self.phase_columns = {
            f"{named.PHASE}{phase.name}.{edge}": Moment(phase.name, edge)
            for phase in root.walk()
            if phase.name in outermost or phase.name in branches or phase.mixed
            for edge in ("start", "end")
        }
        self._wholes = {root.name, *(phase.name for phase in root.walk() if phase.mixed)}
        """The scenario, and those that it mixes: a collision that cuts one short is its end."""
        self._outermost = frozenset(
            moment
            for phase in root.walk()
            for moment, boundary in ((Moment(phase.name, "start"), START), (Moment(phase.name, "end"), END))
            if phase.name in self._wholes
            or all(each.boundary(moment) == boundary for each in self.matcher.timelines)
        )
        self._idle = {item.name: idle_in(item, root, self.matcher.timelines) for item in scenario.sampled}

    def judge(self, rows: Columns, outcome: Outcome, faults: Mapping[int, str]) -> Columns:
        trace, endings = outcome.trace, outcome.endings
        last, erred = trace.samples - 1, endings >= at.DRIVER_FAULT
        # A match must leave room for the aftermath, or a crash that it set up could go unseen.
        ended_by_ego = (endings == at.COLLISION) | (endings == at.OFF_ROAD)
        latest = np.where(erred, -1, np.where(ended_by_ego, last, last - self._engine.aftermath_steps))
        open_end = (endings == at.COLLISION) & ~erred
        match = self.matcher.match(trace, rows, latest, open_end, self._engine.planned_variants(rows))

        @cache
        def sample_of(moment: Moment) -> Integers:
            samples = match.sample_of(moment)
            return np.where(match.cut_short & (samples < 0) & self._ends_whole(match, moment), last, samples)

        untils = [last, *(np.maximum(sample_of(moment), 0) for moment in self._moments)]
        whole, *so_far = closest(trace, self._engine.judged, np.array(untils))
        known = {until.tobytes(): least for until, least in zip(untils[1:], so_far, strict=True)}

        def closest_until(until: Integers) -> Closest:
            return known.get(until.tobytes()) or closest(trace, self._engine.judged, until[None])[0]

        margins = least_margin(trace, self._subjects)
        results: Columns = {
            "happened": match.happened,
            "cut_short": match.cut_short,
            "collision": ~(whole.distance > 0),
            named.CLEARANCE: whole.distance,
            named.ROAD_MARGIN: margins.min(axis=0),
            named.MIN_GAP: whole.gap,
            named.MIN_TTC: whole.ttc,
            named.IMPACT_SPEED: self._impact_speeds(trace, whole),
            named.DURATION: np.round(last * trace.dt, 9),
            named.DIGEST: trace_digests(trace),
        }
        for column, moment in self.phase_columns.items():
            sample = match.sample_of(moment)
            results[column] = np.where(sample >= 0, np.round(sample * trace.dt, 9), np.nan)
        sampler = Sampler(
            trace,
            rows,
            self._engine.corridors,
            last,
            sample_of=sample_of,
            outermost=self._outermost,
            closest=closest_until,
        )
        violations = (
            self._collisions(results["collision"], whole)
            + self._departures(margins)
            + self._sample_items(sampler, match, results)
        )
        results |= self._verdicts(match, outcome, violations, faults)
        self._apply_requirements(trace, rows, results)
        return results

    def _apply_requirements(self, trace: Trace, rows: Columns, results: Columns) -> None:
        """Add the columns of the user's requirements, and let each make a verdict graver."""
        verdicts = results["verdict"]
        for name, own in judge_tests(self._requirements, trace, rows, self._engine.corridors).items():
            results[named.ROBUSTNESS + name] = np.array([each.robustness for each in own])
            results[named.VACUOUS + name] = np.array([each.vacuous for each in own])
            for test, each in enumerate(own):
                verdict, words = _UNMET.get(each.verdict, (PASSED, ""))
                if _GRAVITY.index(verdict) > _GRAVITY.index(verdicts[test]):
                    verdicts[test] = verdict
                    results["reason"][test] = f"{name}: '{each.part}' {words}\nat {each.time:g} s"

    def _ends_whole(self, match: Match, moment: Moment) -> Mask:
        if moment.edge == "end" and moment.phase in self._wholes:
            return match.sample_of(Moment(moment.phase, "start")) >= 0
        return np.asarray(np.array([each.boundary(moment) == END for each in match.timelines])[match.variant])

    def _collisions(self, collided: Mask, whole: Closest) -> list[tuple[Mask, str]]:
        names, pairs = self._engine.names, self._engine.judged
        found = []
        for index in np.unique(whole.touching[collided]):
            first, second = sorted(pairs[index], key=lambda actor: actor != self._engine.ego)
            found.append(
                (
                    collided & (whole.touching == index),
                    f"no_collision: {names[first]} collided with {names[second]}",
                )
            )
        return found

    def _departures(self, margins: Floats) -> list[tuple[Mask, str]]:
        or_way = ", or its way through the junction" * bool(self.scenario.ways)
        return [
            (~(margin >= 0), f"stay_on_road: {self._engine.names[actor]} left the road{or_way}")
            for actor, margin in zip(self._subjects, margins, strict=True)
        ]

    def _sample_items(self, sampler: Sampler, match: Match, results: Columns) -> list[tuple[Mask, str]]:
        """Add the items' columns, and give the tests in which one had an illegal value."""
        violations = []
        for item in self.scenario.sampled:
            values = sampler.value(item.expression, item.moment)
            dropped = ~np.isfinite(values) | self._idle[item.name][match.variant]
            if item.ignore:
                dropped |= sampler.value(item.ignore, item.moment) == 1
            if item.illegal:
                illegal = sampler.ever(item.illegal, item.moment)
                violations.append((illegal, f"{item.name}: its value is illegal"))
                dropped |= illegal
            results[column_of(item)] = np.where(dropped, np.nan, values)
        return violations

    def _impact_speeds(self, trace: Trace, whole: Closest) -> Floats:
        speeds, tests = np.full(len(trace.samples), np.nan), np.flatnonzero(whole.touching >= 0)
        if len(tests):
            actors = np.array(self._engine.judged)[whole.touching[tests]].T
            speed, heading = (
                trace.column(name)[trace.samples[tests] - 1, actors, tests] for name in ("speed", "heading")
            )
            cos, sin = np.cos(heading), np.sin(heading)
            speeds[tests] = np.sqrt(
                np.diff(speed * cos, axis=0)[0] ** 2 + np.diff(speed * sin, axis=0)[0] ** 2
            )
        return speeds

    def _verdicts(
        self, match: Match, outcome: Outcome, violations: list[tuple[Mask, str]], faults: Mapping[int, str]
    ) -> Columns:
        """Each layer overrides the one before: not reached, then an error, then a failure."""
        verdict, reason = (
            np.full(len(match.happened), PASSED),
            np.full(len(match.happened), None, dtype=object),
        )
        missed = ~match.happened
        verdict[missed], reason[missed] = (
            NOT_REACHED,
            np.array(self.matcher.reasons, dtype=object)[match.broken[missed]],
        )
        reason[missed & (outcome.endings == at.ROAD_END)] = "the road ended before the test did"
        for test in np.flatnonzero(outcome.endings >= at.DRIVER_FAULT).tolist():
            time = (outcome.trace.samples[test] - 1) * outcome.trace.dt
            verdict[test], reason[test] = (
                ERROR,
                faults.get(test) or f"{_ENDINGS[outcome.endings[test]]}\nat {time:g} s",
            )
        for violated, text in reversed(violations):
            verdict[violated], reason[violated] = FAILED, text
        return {"verdict": verdict, "reason": reason}
