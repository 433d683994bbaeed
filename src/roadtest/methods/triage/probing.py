"""Finding a region's limits with fresh tests, since a search's own crowd around what it has found.

Each probe is a failing test with some of its values drawn anew, and those that fail breed further. A value
that does not matter is then as spread among the failures as among the passes.
"""

from dataclasses import dataclass

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.outcomes import judged
from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.methods.triage.errands import Errand
from roadtest.methods.triage.grouping import Evidence, Group
from roadtest.methods.triage.regions import Region, fit_region, inside
from roadtest.methods.triage.symptoms import Symptom
from roadtest.scenario.generation.pins import SEED
from roadtest.scenario.generation.space import Space

_POOL, _WALK = 8192, 30
_FEWEST, JOINING_TESTS = 8, 6
_ROUNDS = (True, True, True, True, False, True, False, False)
"""Whether each breeds from the failures, or is drawn all over the region that fits so far."""
_CHECK_SHARE = 0.15
_PLENTY = 200
"""With this many failures, a random campaign has shown the region by itself."""


@dataclass(frozen=True, slots=True)
class Probed:
    region: Region
    failing: int
    tried: int
    """Tests that were drawn inside the region once it was settled, and that passed or failed."""


class Prober:
    def __init__(self, space: Space, evidence: Evidence, rng: np.random.Generator) -> None:
        self._space, self._evidence, self._rng = space, evidence, rng
        self._names = [feature.name for feature in evidence.features] or space.columns[:1]
        self._pool = space.sample(_POOL, rng)
        self._pool_rows = space.evaluate(self._pool, self._names)[0]

    def joined(self, first: Floats, second: Floats, symptom: Symptom) -> Errand[bool]:
        """Whether failures lie halfway between the nearest points of two groups, which then are one."""
        gaps = np.abs(first[:, None] - second).sum(axis=2)
        own = np.argsort(gaps.min(axis=1))[:JOINING_TESTS]
        points = self._space.halfway(first[own], second[gaps.argmin(axis=1)[own]])
        if not len(points := points[self._space.feasible(points)]):
            return False
        return bool(symptom.shown_by((yield from self._tried(points))).mean() > 0.3)

    def probe(self, group: Group, failures: Floats, allowance: int) -> Errand[Probed | None]:
        """`failures` are points of the group. None if there are too few tests to tell anything."""
        checks, region = max(int(_CHECK_SHARE * allowance), _FEWEST), group.region
        if allowance < checks:
            return None
        size = (allowance - checks) // len(_ROUNDS)
        if size >= 4 and len(failures) and not (self._evidence.random and group.members.sum() >= _PLENTY):
            failures, region = yield from self._explore(group, failures, size)
        if not len(points := self._drawn(region, checks, failures)):
            return None
        values = yield from self._tried(points)
        return Probed(region, int(group.symptom.shown_by(values).sum()), int(judged(values).sum()))

    def _explore(self, group: Group, failures: Floats, size: int) -> Errand[tuple[Floats, Region]]:
        def apart(rows: Columns) -> Mask:
            return np.asarray(~np.any([inside(other, rows) for other in group.siblings], axis=0))

        def fitted() -> Region:
            values = named.join(probes)
            values = named.take(values, judged(values))
            failing = group.symptom.shown_by(values)
            return fit_region(features, values, failing, np.ones(len(failing))) or group.region

        causes = self._space.stated_at(failures[0])
        features = [each for each in self._evidence.features if each.declared or each.name in causes]
        probes, share = list[Columns](), 0.3
        for breeding in _ROUNDS:
            if breeding:
                # The latest failures have strayed furthest.
                parents = failures[-1 - (len(failures) * self._rng.random(size) ** 2).astype(np.int64)]
                points = self._space.varied(parents, share, self._rng, self._names, apart)
            elif not len(points := self._drawn(fitted(), size, failures)):
                continue
            probes.append(values := (yield from self._tried(points)))
            failing = group.symptom.shown_by(values)
            failures = np.concatenate([failures, points[failing]])
            share = float(np.clip(share * (0.5 + 1.2 * failing.mean()) ** breeding, 0.05, 1.0))
        return failures, fitted()

    def _tried(self, points: Floats) -> Errand[Columns]:
        seeds = self._space.generator.seeds(int(self._rng.integers(2**62)), np.arange(len(points)))
        return (yield self._space.rows(points) | {SEED: seeds})

    def _drawn(self, region: Region, count: int, failures: Floats) -> Floats:
        """As `run` draws them; or, in a region too small for that, at the end of random walks."""
        found = np.flatnonzero(inside(region, self._pool_rows))
        if len(found) >= count:
            return np.asarray(self._pool[self._rng.choice(found, count, replace=False)])

        def allowed(rows: Columns) -> Mask:
            return inside(region, rows)

        failures = failures[allowed(self._space.evaluate(failures, self._names)[0])]
        starts = np.concatenate([self._pool[found], failures[: (len(found) < _FEWEST) * len(failures)]])
        points = starts[self._rng.integers(len(starts), size=count)] if len(starts) else starts
        for _ in range(_WALK):
            points = self._space.varied(points, 0.2, self._rng, self._names, allowed)
        return points
