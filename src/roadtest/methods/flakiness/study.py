"""What the repeats of each test add up to.

The measures are Osikowicz, McMinn and Shin's: a test's distinct behaviours, the share of tests with
several, and the standard deviation of each kind of violation's count.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.runner import Bench
from roadtest.core.arrays import Floats, Integers
from roadtest.methods.flakiness.parting import Parting, partings
from roadtest.methods.flakiness.preparations import Check, check_preparations
from roadtest.methods.flakiness.repeating import Replays, in_one_process, replay_tests
from roadtest.methods.flakiness.taping import sees_renderings

CONFIDENCE, MOST_REPLAYED = 0.95, 8
Cause = Literal["driver", "simulator", "both", "unknown"]


@dataclass(frozen=True, slots=True)
class Divergence:
    """A test whose traces are not all the same."""

    test: int
    behaviours: int
    traces: int
    in_one_process: bool
    across_processes: bool
    """Whether the repeats that each came first in a process differ."""
    parting: Parting | None
    replays: Replays | None
    cause: Cause


@dataclass(frozen=True, slots=True)
class Spread:
    """Of one kind of violation: the sample standard deviation of its count over a test's repeats."""

    tests: int
    """Those in which the count varies."""
    mean: float | None
    """Over the flaky tests."""
    most: float


@dataclass(frozen=True, slots=True)
class Study:
    verdicts: Integers
    """With the shape (test, repeat). So has `behaviours`, which numbers a test's from 0."""
    behaviours: Integers
    traces: Integers
    """How many different ones each test has."""
    deviations: dict[str, Floats]
    """For each kind of violation and each test."""
    divergences: tuple[Divergence, ...]
    """The flakiest first."""
    checks: tuple[Check, ...]

    @property
    def distinct(self) -> Integers:
        return np.asarray(self.behaviours.max(axis=1) + 1)

    @property
    def flaky(self) -> int:
        return int(np.sum(self.distinct > 1))

    @property
    def spreads(self) -> dict[str, Spread]:
        flaky = self.distinct > 1
        return {
            kind: Spread(
                int(np.sum(own > 0)), float(own[flaky].mean()) if flaky.any() else None, float(own.max())
            )
            for kind, own in self.deviations.items()
        }

    @property
    def causes(self) -> Counter[Cause]:
        return Counter(own.cause for own in self.divergences)

    @property
    def cause(self) -> Cause | None:
        known = self.causes.keys() - {"unknown"}
        return "both" if len(known) > 1 else known.pop() if known else "unknown" if self.divergences else None

    def high(self, seen: int, chances: int = 1) -> float:
        """Clopper and Pearson's upper bound, with so many chances in each test that did more than err."""
        from scipy.special import betaincinv

        trials = chances * int(np.sum((self.verdicts != named.ERROR).any(axis=1)))
        return float(betaincinv(seen + 1, trials - seen, CONFIDENCE)) if seen < trials else 1.0


def study_repeats(bench: Bench, tests: int, repeats: int) -> Study:
    campaign, rig = bench.campaign(), bench.crew.shift.rig
    kinds = [column for column in campaign.manifest.columns if column.name.startswith(named.VIOLATED)]
    others = [column for column in campaign.manifest.columns if column.name in ("verdict", named.DIGEST)]
    values = named.from_frame([*kinds, *others], campaign.runs)
    runs = np.arange(tests * repeats).reshape(repeats, tests).T
    verdicts, digests = values["verdict"].astype(np.int64)[runs], values[named.DIGEST][runs]
    counts = {own.name.removeprefix(named.VIOLATED): values[own.name][runs] == 1 for own in kinds}
    behaviours, traces = (
        _numbered(np.stack([verdicts, *counts.values()], axis=-1)),
        _numbered(digests[..., None]),
    )
    distinct, together = behaviours.max(axis=1) + 1, in_one_process(repeats)

    diverged = np.flatnonzero(traces.any(axis=1) | (distinct > 1))
    diverged = diverged[np.argsort(-distinct[diverged], kind="stable")]
    replayed = diverged[: MOST_REPLAYED * (rig.driver.target is not None)].tolist()
    replays = replay_tests(bench, replayed) if replayed else {}
    found = partings(campaign, runs[diverged], traced=not rig.built_in)
    return Study(
        verdicts,
        behaviours,
        traces.max(axis=1) + 1,
        {kind: own.std(axis=1, ddof=1) for kind, own in counts.items()},
        tuple(
            Divergence(
                test,
                int(distinct[test]),
                int(traces[test].max()) + 1,
                bool(traces[test, :together].any()),
                bool(traces[test, together:].any()),
                parting,
                replays.get(test),
                _cause(parting, replays.get(test), sees_renderings(rig)),
            )
            for test, parting in zip(diverged.tolist(), found, strict=True)
        ),
        check_preparations(rig),
    )


def _numbered(features: np.ndarray) -> Integers:
    """For each test, a number for each repeat, which equal ones share, in the order of first sight."""
    numbers = np.zeros(features.shape[:2], dtype=np.int64)
    for test in np.flatnonzero((features != features[:, :1]).any(axis=(1, 2))):
        seen: dict[bytes, int] = {}
        numbers[test] = [seen.setdefault(own.tobytes(), len(seen)) for own in features[test]]
    return numbers


def _cause(parting: Parting | None, replays: Replays | None, rendered: bool) -> Cause:
    """With rendered frames, another command may be the answer to another frame."""
    side = parting and parting.side
    driver = not rendered and (side == "driver" or bool(replays and replays.driver))
    simulator = side == "simulator" or bool(replays and replays.simulator)
    return "both" if driver and simulator else "driver" if driver else "simulator" if simulator else "unknown"
