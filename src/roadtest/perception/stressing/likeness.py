"""Simulated data against real: a perceiver's scores on each, and each one's visual complexity."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from roadtest.core.arrays import Floats
from roadtest.core.display import Glance, Shown
from roadtest.perception.percepts import Cloud, Image, PerceptSequence, Pixels, count
from roadtest.perception.stressing.complexity import complexity, height_map
from roadtest.perception.stressing.results import plain
from roadtest.perception.stressing.tally import Tally
from roadtest.perception.stressing.trial import Bench, Condition

_BLOCK = 2.0
"""Frames so many seconds apart are taken to err independently."""
_FEWEST_BLOCKS, _DRAWS = 10, 4000
_MOST_PICTURES = 30
_WIDTH = 640
"""Complexity depends on the resolution, so all images are brought to this width."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None
    """Of a 95% interval."""


@dataclass(frozen=True)
class DataSet:
    sequences: list[str]
    frames: int
    counts: dict[str, int]
    scores: dict[str, Estimate]
    """Empty without labels."""
    objects_per_frame: float | None
    errors: int
    complexity: dict[str, dict[str, Estimate]]
    """By the kind of sensor."""


@dataclass(frozen=True)
class Fidelity(Shown):
    perceiver: str | None
    simulated: DataSet
    real: DataSet
    gap: dict[str, Estimate]
    """The simulated score minus the real one."""
    notes: list[str] = field(default_factory=list)

    @property
    def significant(self) -> bool | None:
        """Whether the interval of the gap in F1 leaves out 0."""
        own = self.gap.get("f1")
        return None if own is None or own.low is None or own.high is None else own.low > 0 or own.high < 0

    def to_json(self) -> dict[str, Any]:
        return dict(plain(self)) | {"significant": self.significant}

    def glance(self) -> Glance:
        gaps = [(name, own.value, own.low, own.high) for name, own in self.gap.items()]
        facts = {"perceiver": self.perceiver, "significant": self.significant}
        return Glance(
            facts, [[("simulated minus real", "gap", "low", "high"), *gaps]], text=" ".join(self.notes)
        )


class Gathering:
    """What is known of one set so far."""

    def __init__(self, sequences: list[PerceptSequence]) -> None:
        self.sequences = sequences
        self.blocks: list[tuple[Floats, int]] = []
        """TP, FP and FN, and the number of frames."""
        self.outputs: int | None = None
        self.errors, self.notes = 0, [note for own in sequences for note in own.notes]

    def perceive(self, bench: Bench, labelled: bool) -> None:
        outcome, tally = bench.watched(Condition())
        self.outputs = (self.outputs or 0) + sum(map(count, bench.survey.clean()))
        self.errors += outcome.mishaps.frames
        if outcome.mishaps.frames:
            self.notes.append(f"The perceiver fails on {bench.sequence.name}: {outcome.mishaps.first}")
        if not labelled:
            self.notes.append(f"{bench.sequence.name} has no labels, so it gives no score.")
        elif not bench.survey.read:
            self.notes.append(
                f"The perceiver reads no sensor of {bench.sequence.name}, so that gives no score."
            )
        elif isinstance(tally, Tally) and len(each := np.array(tally.frame_counts, float).reshape(-1, 3)):
            blocks = np.array_split(
                each, min(len(each), max(1, round(len(each) * bench.sequence.period / _BLOCK)))
            )
            self.blocks += [(own.sum(0), len(own)) for own in blocks]

    def draws(self, random: np.random.Generator) -> dict[str, Floats]:
        """Each score, followed by values that it might as well have had.

        Many blocks are resampled. Few cannot be, so each counts as one frame of independent objects.
        """
        if not self.blocks:
            return {}
        counts, frames = (np.array(own, float) for own in zip(*self.blocks, strict=True))
        total = counts.sum(0)
        drawn = random.dirichlet(total * len(frames) / frames.sum() + 0.5, _DRAWS)
        if len(counts) >= _FEWEST_BLOCKS:
            resampled = random.dirichlet(np.ones(len(counts)), _DRAWS) @ counts * len(counts)
            # As in Student's t, the spread is itself uncertain.
            widened = (resampled - total) * np.sqrt(
                (len(counts) + 1) / random.chisquare(len(counts) - 1, (_DRAWS, 1))
            )
            # Half an object of each kind keeps an interval open where every block is perfect.
            drawn = (total + widened).clip(0) + random.gamma(0.5, size=(_DRAWS, 3))
        tp, fp, fn = np.vstack([total, drawn]).T
        wholes = {"f1": tp + (fp + fn) / 2, "recall": tp + fn, "precision": tp + fp}
        return {name: tp / whole for name, whole in wholes.items() if whole[0]}

    def data_set(self, draws: dict[str, Floats]) -> DataSet:
        frames, total = sum(map(len, self.sequences)), sum((own for own, _ in self.blocks), np.zeros(3))
        return DataSet(
            [own.name for own in self.sequences],
            frames,
            dict(zip(("tp", "fp", "fn"), map(int, total), strict=True)) if self.blocks else {},
            {name: _estimate(own) for name, own in draws.items()},
            None if self.outputs is None else self.outputs / frames,
            self.errors,
            _complexities(self.sequences, -(-frames // _MOST_PICTURES)),
        )


def compared(perceiver: str | None, simulated: Gathering, real: Gathering, seed: int) -> Fidelity:
    random = np.random.default_rng(seed)
    first, second = simulated.draws(random), real.draws(random)
    gap = {name: _estimate(first[name] - second[name]) for name in first if name in second}
    notes = list(dict.fromkeys([*simulated.notes, *real.notes]))
    return Fidelity(perceiver, simulated.data_set(first), real.data_set(second), gap, notes)


def _estimate(draws: Floats) -> Estimate:
    value, (low, high) = float(draws[0]), np.quantile(draws[1:], [0.025, 0.975]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def _complexities(sequences: list[PerceptSequence], step: int) -> dict[str, dict[str, Estimate]]:
    measured: dict[str, list[dict[str, float]]] = defaultdict(list)
    for number, sample in enumerate(sample for sequence in sequences for sample in sequence):
        for reading in () if number % step else [*sample.frame.of("camera"), *sample.frame.of("lidar")]:
            if isinstance(reading, Cloud | Image):
                picture = (
                    height_map(reading.points) if isinstance(reading, Cloud) else _resized(reading.pixels)
                )
                measured[reading.sensor.kind].append(complexity(picture))
    return {
        kind: {name: _mean([row[name] for row in rows]) for name in rows[0]}
        for kind, rows in measured.items()
    }


def _resized(pixels: Pixels) -> Pixels:
    from PIL import Image as Pillow

    height = max(1, round(pixels.shape[0] * _WIDTH / pixels.shape[1]))
    return np.asarray(Pillow.fromarray(pixels).resize((_WIDTH, height), Pillow.Resampling.LANCZOS))


def _mean(values: list[float]) -> Estimate:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    reach = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - reach, mean + reach)
