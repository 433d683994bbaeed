"""From a trace and its match to each test's verdict, measures and samples. It needs no engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.columns import ERROR, FAILED, NOT_REACHED, PASSED
from roadtest.campaign.compliance import judge_tests
from roadtest.campaign.evidence import Evidence
from roadtest.campaign.outcomes import GRAVITY
from roadtest.core.arrays import Columns, Integers, Mask
from roadtest.logic import verdicts
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import Moment
from roadtest.logic.verdicts import Judgements
from roadtest.motion.boxes import Box, Pose, box_at, side_facing
from roadtest.motion.categories import CATEGORIES
from roadtest.motion.measures import Closest, closest
from roadtest.scenario.coverage import column_of
from roadtest.scenario.matching.matcher import Match
from roadtest.scenario.matching.samples import Sampler, idle_in, moments_measured
from roadtest.scenario.model import Scenario
from roadtest.scenario.rulebook import COLLISIONS, NO_COLLISION, OFFENCES, STAY_ON_ROAD, Rulebook, kind_of
from roadtest.scenario.timeline import END, START, Timeline

_UNMET = {
    verdicts.UNDECIDED: (NOT_REACHED, "was still open when the test ended"),
    verdicts.ERROR: (ERROR, "is NaN"),
    verdicts.FAILED: (FAILED, "does not hold"),
}


class Examiner:
    def __init__(self, scenario: Scenario, timelines: Sequence[Timeline], requirements: Rulebook) -> None:
        """`timelines` are the matcher's."""
        self.scenario, self.requirements = scenario, requirements
        self._names = names = [actor.name for actor in scenario.actors]
        self._pairs: dict[frozenset[str], list[tuple[int, int]]] = {}
        """Those whose collision fails a test, by the kinds of actor that name it."""
        for pair in combinations(range(len(names)), 2):
            others = [scenario.actors[index] for index in pair if names[index] != scenario.ego]
            if len(others) == 1 or not scenario.ego:
                self._pairs.setdefault(frozenset(map(kind_of, others)), []).append(pair)
        self._judged = [pair for pairs in self._pairs.values() for pair in pairs]
        self._moments = moments_measured(scenario.sampled)
        root = scenario.root
        branches = [child.name for phase in root.walk() if phase.kind == "one_of" for child in phase.children]
        outermost = [
            timeline.name_of(interval.start, interval.end)
            for timeline in timelines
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
            if phase.name in self._wholes or all(each.boundary(moment) == boundary for each in timelines)
        )
        self._idle = {item.name: idle_in(item, root, timelines) for item in scenario.sampled}

    def examine(self, evidence: Evidence, match: Match, so_far: Columns | None = None) -> Columns:
        """`so_far` has the `verdict` and `reason` that hold unless a requirement or an item is graver."""
        trace = evidence.trace
        last = trace.samples - 1

        @cache
        def sample_of(moment: Moment) -> Integers:
            samples = match.sample_of(moment)
            return np.where(match.cut_short & (samples < 0) & self._ends_whole(match, moment), last, samples)

        untils = [last, *(np.maximum(sample_of(moment), 0) for moment in self._moments)]
        whole, *earlier = self._closest(evidence, np.array(untils))
        known = {until.tobytes(): least for until, least in zip(untils[1:], earlier, strict=True)}

        def closest_until(until: Integers) -> Closest:
            return known.get(until.tobytes()) or closest(trace, self._judged, until[None])[0]

        results: Columns = {
            "verdict": np.where(match.happened, PASSED, NOT_REACHED),
            "reason": np.full(len(last), None),
            **(so_far or {}),
            "happened": match.happened,
            "cut_short": match.cut_short,
            "collision": ~(whole.distance > 0),
            named.CLEARANCE: whole.distance,
            named.ROAD_MARGIN: np.min(list(evidence.margins.values()), axis=0),
            named.MIN_GAP: whole.gap,
            named.MIN_TTC: whole.ttc,
            **self._impacts(evidence, whole),
            named.DURATION: np.round(last * trace.dt, 9),
            named.COMPLETE: evidence.complete & np.ones(len(last), bool),
            named.DRIVEN: np.full(len(last), evidence.driven),
        }
        for column, moment in self.phase_columns.items():
            sample = match.sample_of(moment)
            results[column] = np.where(sample >= 0, np.round(sample * trace.dt, 9), np.nan)
        sampler = Sampler(
            trace,
            evidence.rows,
            evidence.corridors,
            last,
            sample_of=sample_of,
            outermost=self._outermost,
            closest=closest_until,
        )
        judged = judge_tests(self.requirements, evidence)
        for violated, text in (
            *self._collisions(judged, whole),
            *self._departures(evidence),
            *self._sample_items(sampler, match, results),
        ):
            tests = _make_graver(results, violated, FAILED)
            results["reason"][tests] = text
        for name, own in judged.items():
            self._apply(name, own, results)
        return results

    def _closest(self, evidence: Evidence, untils: Integers) -> list[Closest]:
        """Kind by kind, which also gives the default requirements their margins."""
        found, first = closest(evidence.trace, [], untils) if not self._pairs else [], 0
        for pairs in self._pairs.values():
            own = closest(evidence.trace, pairs, untils)
            evidence.clearances[frozenset(pairs)] = own[0].distance
            own = [replace(each, touching=each.touching + first * (each.touching >= 0)) for each in own]
            found, first = [*map(Closest.least, found, own)] or own, first + len(pairs)
        return found

    def _apply(self, name: str, judged: Judgements, results: Columns) -> None:
        """Add a requirement's columns, and let it make verdicts graver."""
        is_default = name in self.requirements.defaults
        results[named.ROBUSTNESS + name] = judged.robustness
        results[named.VIOLATED + name] = np.array([0.0, 1.0, np.nan, np.nan])[judged.verdict]
        if not is_default:
            results[named.VACUOUS + name] = judged.vacuous
        for outcome, (verdict, words) in _UNMET.items() if judged.verdict.any() else ():
            tests = _make_graver(results, judged.verdict == outcome, verdict)
            causes = [f"'{part}' {words}" for part in judged.part[tests]]
            if is_default and verdict == FAILED and name in OFFENCES:
                causes = [f"{self.scenario.ego} {OFFENCES[name]}"] * len(tests)
            times = results[named.DURATION] if is_default and name == "no_timeout" else judged.time
            results["reason"][tests] = [
                f"{name}: {cause}\nat {time:g} s"
                for cause, time in zip(causes, times[tests].tolist(), strict=True)
            ]

    def _ends_whole(self, match: Match, moment: Moment) -> Mask:
        if moment.edge == "end" and moment.phase in self._wholes:
            return match.sample_of(Moment(moment.phase, "start")) >= 0
        return np.asarray(np.array([each.boundary(moment) == END for each in match.timelines])[match.variant])

    def _collisions(self, judged: dict[str, Judgements], whole: Closest) -> list[tuple[Mask, str]]:
        collided, found = np.zeros(len(whole.touching), bool), []
        for name in self.requirements.defaults & COLLISIONS.keys():
            collided |= judged[name].verdict == verdicts.FAILED
        for index in np.unique(whole.touching[collided]):
            first, second = sorted(
                (self._names[actor] for actor in self._judged[index]),
                key=lambda name: name != self.scenario.ego,
            )
            found.append(
                (collided & (whole.touching == index), f"{NO_COLLISION}: {first} collided with {second}")
            )
        return found

    def _departures(self, evidence: Evidence) -> list[tuple[Mask, str]]:
        or_way = ", or its way through the junction" * bool(self.scenario.ways)
        return [
            (~(margin >= 0), f"{STAY_ON_ROAD}: {actor} left the road{or_way}")
            for actor, margin in evidence.margins.items()
            if STAY_ON_ROAD in self.requirements.defaults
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

    def _impacts(self, evidence: Evidence, whole: Closest) -> Columns:
        """With no ego, the side is the first actor's.

        Delta-v is the lighter one's, if the two stick together.
        """
        trace, tests = evidence.trace, np.flatnonzero(whole.touching >= 0)
        speeds, sides, changes, lighter = np.full((4, len(trace.samples)), np.nan)
        if len(tests):
            ego, last = self.scenario.ego, trace.samples[tests] - 1
            pairs = np.array([sorted(pair, key=lambda own: self._names[own] != ego) for pair in self._judged])
            actors = pairs[whole.touching[tests]].T
            after, before = (
                Pose(*trace.states[: len(Pose._fields), sample, actors, tests])
                for sample in (last, np.maximum(last - 1, 0))
            )
            speeds[tests] = np.abs(np.diff(after.speed * np.exp(1j * after.heading), axis=0)[0])
            boxes = box_at(before, trace.length[actors, tests], trace.width[actors, tests])
            sides[tests] = side_facing(*map(Box._make, zip(*boxes, strict=True)))
            read, zeros = variables_from(evidence.rows), np.zeros(len(speeds))
            categories = np.array([evaluate(own.category, read) + zeros for own in self.scenario.actors])
            # A recorded drive may not tell a category, which then counts as a car.
            categories = np.nan_to_num(categories[actors, tests]).astype(np.int64)
            masses = np.array([own.mass for own in CATEGORIES.values()])[categories]
            changes[tests] = speeds[tests] * masses.max(axis=0) / masses.sum(axis=0)
            lighter[tests] = np.where(masses[0] <= masses[1], *categories)
        return {
            named.IMPACT_SPEED: speeds,
            named.IMPACT_SIDE: sides,
            named.DELTA_V: changes,
            named.IMPACT_ON: lighter,
        }


def _make_graver(results: Columns, where: Mask, verdict: int) -> Integers:
    """Gives the tests whose verdict that changed."""
    tests = np.flatnonzero(where & (GRAVITY[results["verdict"]] < GRAVITY[verdict]))
    results["verdict"][tests] = verdict
    return tests
