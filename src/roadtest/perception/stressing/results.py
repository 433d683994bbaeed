"""What a stress test finds. docs/perception-stress.md defines each number."""

from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from roadtest.core.display import Glance, Shown
from roadtest.core.stored import RESULT_FORMAT
from roadtest.perception.percepts import Frame, Objects

_UNLISTED = {"listed": False}


@dataclass(frozen=True, eq=False)
class Example:
    """A frame before and after a fault, each with the perceiver's output."""

    before: Frame
    after: Frame
    clean: Objects
    output: Objects
    focus: Objects = field(default_factory=dict)
    """The objects that the fault hides, inserts or attacks."""
    close: bool = False
    """Whether only the first of them is to be shown."""


@dataclass(frozen=True)
class Failure:
    """The perceiver raised, or returned nonsense. Such a frame is scored as one without any output."""

    frames: int
    time: float | None
    message: str
    """The time and the message are the first frame's."""
    severity: float = 0.0


@dataclass(frozen=True)
class Recovery:
    start: float
    end: float
    """Of the fault."""
    recovered: bool
    seconds: float | None
    """None if it never has."""


@dataclass(frozen=True)
class Curve:
    name: str
    problem: str
    sensors: list[str]
    reached: bool
    """Whether it changes anything that the perceiver reads. If not, the curve counts in no mean."""
    severities: list[float]
    scores: list[float | None]
    """Both begin with severity 0, which is the clean run."""
    rr: float | None
    ce: float | None
    recovery: Recovery | None
    reported: dict[str, list[float | None]]
    """The share of the objects `hidden`, `inserted` or `phantom` that the perceiver reports, by severity."""
    errors: list[Failure]
    pictures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Prediction:
    horizon: float
    score: float | None
    standing: float | None
    """The score if each object were forecast to stay where it is."""
    position_error: float | None


@dataclass(frozen=True)
class Share:
    objects: int
    found: int
    recall: float | None

    @classmethod
    def of(cls, found: int, objects: int) -> "Share":
        return cls(objects, found, found / objects if objects else None)


@dataclass(frozen=True)
class HeldOut:
    classes: list[str]
    rare: Share
    others: Share


@dataclass(frozen=True)
class Attack:
    label: str
    place: dict[str, float]
    severity: float | None
    """The least at which the object was missed; None if the search did not get that far."""
    queries: int


@dataclass(frozen=True)
class Search:
    time: float
    metres: float | None
    levels: int | None
    """The bounds at severity 1, if points or pixels were changed."""
    attacks: list[Attack]
    errors: int
    message: str
    example: Example | None = field(metadata=_UNLISTED, repr=False)
    pictures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StressResult(Shown):
    sequence: str
    perceiver: str
    frames: int
    rig: dict[str, str]
    seed: int
    metric: str
    reference: str
    """`labels`, or `clean`: the perceiver's own output on the clean frames."""
    scored: str
    """The same in words."""
    oracle: str | None
    fingerprint: str | None
    clean: float | None
    counts: dict[str, int]
    faults: list[Curve]
    options: dict[str, Any] = field(default_factory=dict)
    baseline: str | None = None
    not_applicable: dict[str, str] = field(default_factory=dict)
    without: dict[str, float | None] = field(default_factory=dict)
    """The score with each sensor lost."""
    prediction: list[Prediction] = field(default_factory=list)
    hidden: Share | None = None
    held_out: HeldOut | None = None
    search: Search | None = None
    clean_errors: Failure | None = None
    notes: list[str] = field(default_factory=list)
    report: Path | None = None

    @property
    def mrr(self) -> float | None:
        return _mean([own.rr for own in self.faults])

    @property
    def mce(self) -> float | None:
        return _mean([own.ce for own in self.faults])

    @property
    def by_problem(self) -> dict[str, dict[str, float | None]]:
        problems = {
            own.problem: [other for other in self.faults if other.problem == own.problem]
            for own in self.faults
        }
        return {
            name: {"mrr": _mean([own.rr for own in curves]), "mce": _mean([own.ce for own in curves])}
            for name, curves in problems.items()
        }

    @property
    def depends_on(self) -> list[str]:
        """The sensors whose loss alone takes a fifth of the clean score or more, the worst first."""
        scores = {name: score for name, score in self.without.items() if score is not None}
        return [
            name
            for name in sorted(scores, key=scores.__getitem__)
            if self.clean and scores[name] <= 0.8 * self.clean
        ]

    @property
    def errors(self) -> int:
        """The frames, of all runs, on which the perceiver failed."""
        failures = [self.clean_errors, *(failure for own in self.faults for failure in own.errors)]
        return sum(own.frames for own in failures if own) + (self.search.errors if self.search else 0)

    @property
    def has_verdict(self) -> bool:
        return bool(self.clean)

    def to_json(self) -> dict[str, Any]:
        derived = ("mrr", "mce", "by_problem", "depends_on", "errors")
        return {"format": RESULT_FORMAT} | dict(plain(self)) | {name: getattr(self, name) for name in derived}

    def glance(self) -> Glance:
        names = ("clean", "mrr", "mce", "errors", "metric", "frames", "perceiver", "sequence", "report")
        curves = sorted(self.faults, key=lambda own: (own.rr is None, own.rr))
        table = [("fault", "problem", "share kept"), *((own.name, own.problem, own.rr) for own in curves)]
        return Glance({name: getattr(self, name) for name in names}, [table], text=" ".join(self.notes))


def plain(value: Any) -> Any:
    """As JSON has it."""
    if is_dataclass(value):
        return {
            own.name: plain(getattr(value, own.name)) for own in fields(value) if own.metadata != _UNLISTED
        }
    if isinstance(value, dict):
        return {name: plain(own) for name, own in value.items()}
    return (
        [*map(plain, value)] if isinstance(value, list) else str(value) if isinstance(value, Path) else value
    )


def _mean(values: list[float | None]) -> float | None:
    known = [own for own in values if own is not None]
    return fmean(known) if known else None
