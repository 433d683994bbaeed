"""A verification plan: a tree of goals in an operating domain. docs/plans.md describes each key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from roadtest.assessment.domain import Domain
from roadtest.campaign.manifest import MOST_TESTS
from roadtest.core.errors import Location
from roadtest.core.settings_files import locate_keys

Stage: TypeAlias = Literal["perception", "faults", "simulation", "road"]
STAGES: dict[Stage, str] = {
    "perception": "Perception subtasks",
    "faults": "Fault tests",
    "simulation": "Simulation",
    "road": "Track and road",
}
Source: TypeAlias = Literal["scenario", "logs", "output", "sequence"]
"""The key that says where a goal's evidence comes from."""


def _share(value: Any) -> Any:
    found = re.fullmatch(r"\s*(\d*\.?\d+(?:e-?\d+)?)\s*%\s*", value) if isinstance(value, str) else None
    return float(found[1]) / 100 if found else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Share: TypeAlias = Annotated[float, Field(ge=0, le=1), BeforeValidator(_share)]
Budget: TypeAlias = Annotated[int, Field(ge=0, le=MOST_TESTS)]
Texts: TypeAlias = Annotated[list[str], BeforeValidator(_listed)]


class Terms(BaseModel):
    """What a goal asks. It passes all of these on to the goals below it."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    stage: Stage | None = None

    scenario: str | None = None
    mix: Texts = []
    entry: str | None = None
    ego: str | None = None
    set: dict[str, Any] = {}
    require: Texts = []
    dt: float | None = None
    aftermath: float | None = None
    sensor: str | None = None
    simulator: str | None = None
    simulator_param: dict[str, Any] = {}

    tests: Budget | None = None
    closure: Budget = 0
    search: Budget = 0
    max_failures: Budget | None = None
    max_failure_rate: Share | None = None
    avoidable_only: bool = False
    max_not_reached: Share = 0.5
    min_coverage: Share | None = None
    kpis: Texts = []

    max_flaky: Budget | None = None
    flaky_tests: Annotated[int, Field(ge=1, le=1000)] = 100
    repeats: Annotated[int, Field(ge=2, le=1000)] = 5
    min_proved: Share | None = None
    proof_seconds: Annotated[float, Field(gt=0, le=1e9)] = 60.0
    sensor_error: dict[str, Any] = {}
    max_risk: Share | None = None
    exposure: str | None = None
    risk_budget: Annotated[Budget, Field(ge=1)] = 20_000

    logs: Texts = []
    platform: Literal["street", "track"] = "street"
    map: str | None = None
    column: dict[str, str] = {}
    frame_rate: float | None = None
    topic: Texts = []
    min_matches: Annotated[Budget, Field(ge=1)] = 1

    reference: str | None = None
    output: str | None = None
    oracle: str | None = None
    metrics: Texts = []
    families: Texts = []
    sequence: str | None = None
    perceiver: str | None = None
    fault: Texts = []
    severity: Annotated[list[float], BeforeValidator(_listed)] = []
    scene: str | None = None
    rig: str | None = None
    frames: int | None = None

    @property
    def source(self) -> Source | None:
        sources: tuple[Source, ...] = ("logs", "sequence", "output", "scenario")
        return next((name for name in sources if getattr(self, name)), None)

    @property
    def runs_tests(self) -> bool:
        """A goal with no other threshold asks that no test fails."""
        others = (self.max_flaky, self.min_proved, self.max_risk)
        return bool(self.model_fields_set & set(OF_TESTS)) or all(own is None for own in others)


_JUDGING = ("max_failures", "max_failure_rate", "min_coverage", "kpis")
OF_TESTS = ("tests", "closure", "search", "avoidable_only", *_JUDGING)
_SCENARIO = ("scenario", "entry", "ego", "set", "require", "dt", "aftermath", "max_not_reached")
NEEDS = {
    "flaky_tests": "max_flaky",
    "repeats": "max_flaky",
    "proof_seconds": "min_proved",
    "sensor_error": "min_proved",
    "exposure": "max_risk",
    "risk_budget": "max_risk",
}
"""Settings that do nothing without a threshold."""
KEYS: dict[Source, tuple[str, ...]] = {
    "scenario": (
        *(*_SCENARIO, *OF_TESTS, *NEEDS, *NEEDS.values()),
        *("mix", "sensor", "simulator", "simulator_param"),
    ),
    "logs": (
        *_SCENARIO,
        *_JUDGING,
        "logs",
        "platform",
        "map",
        "column",
        "frame_rate",
        "topic",
        "min_matches",
    ),
    "output": ("reference", "output", "oracle", "metrics", "families", "column"),
    "sequence": ("sequence", "perceiver", "oracle", "metrics", "fault", "severity", "scene", "rig", "frames"),
}
_USUAL_STAGE: dict[Source | None, Stage] = {"logs": "road", "output": "perception", "sequence": "faults"}


@dataclass(frozen=True, slots=True)
class PlanFile:
    path: Path
    text: str

    def at(self, *keys: str) -> Location:
        return locate_keys(self.path, self.text, list(keys))

    def beside(self, name: str) -> Path:
        return self.path.parent / name

    def file_or_name(self, name: str) -> str:
        """A path starts at the plan. A bare word is one of Roadtest's own names."""
        return str(self.beside(name)) if Path(name).suffix or len(Path(name).parts) > 1 else name


@dataclass(frozen=True, slots=True)
class PlanGoal:
    keys: tuple[str, ...]
    """Its table's name in the file."""
    title: str
    weight: float
    terms: Terms
    domain: Domain
    """The plan's, as this goal and those above it have narrowed it."""
    goals: tuple["PlanGoal", ...]

    @property
    def name(self) -> str:
        return ".".join(self.keys[1:])

    @property
    def stage(self) -> Stage:
        return self.terms.stage or _USUAL_STAGE.get(self.terms.source, "simulation")

    def leaves(self) -> Iterator["PlanGoal"]:
        if not self.goals:
            yield self
        for goal in self.goals:
            yield from goal.leaves()


@dataclass(frozen=True, slots=True)
class Plan:
    file: PlanFile
    title: str
    description: str
    assumptions: tuple[str, ...]
    domain: Domain
    min_domain_coverage: float
    goals: tuple[PlanGoal, ...]

    def leaves(self) -> list[PlanGoal]:
        return [leaf for goal in self.goals for leaf in goal.leaves()]
