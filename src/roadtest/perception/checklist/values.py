"""The kinds of value that an oracle's sections hold."""

import math
import re
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from roadtest.core.quantities import in_si
from roadtest.core.units import ACCELERATION, ANGLE, LENGTH, SPEED, TIME

EVERY_CLASS = "*"
CONDITION = re.compile(r"\s*(\w+)\s*(<=|>=|==|!=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")


def _is_condition(text: str) -> str:
    if not CONDITION.fullmatch(text):
        raise ValueError(f"'{text}' is not a column, a comparison and a number, such as 'occlusion > 2'")
    return text


def _is_rising(curve: list[list[float]]) -> list[list[float]]:
    ranges = [point[0] for point in curve]
    if ranges != sorted(set(ranges)) or not all(0 <= point[1] <= 1 for point in curve):
        raise ValueError("give pairs of a range and a probability from 0 to 1, with the ranges rising")
    return curve


def class_name(text: str) -> str:
    return text.strip().lower()


_for_each_class = BeforeValidator(lambda value: value if isinstance(value, dict) else {EVERY_CLASS: value})

Offset: TypeAlias = Annotated[float, in_si(LENGTH), Field(ge=-1e8, le=1e8)]
Metres: TypeAlias = Annotated[float, in_si(LENGTH), Field(ge=0, le=1e6)]
Positive: TypeAlias = Annotated[float, in_si(LENGTH), Field(gt=0, le=1e6)]
Seconds: TypeAlias = Annotated[float, in_si(TIME), Field(ge=0, le=3600)]
Speed: TypeAlias = Annotated[float, in_si(SPEED), Field(ge=0, le=200)]
Acceleration: TypeAlias = Annotated[float, in_si(ACCELERATION), Field(gt=0, le=100)]
Turn: TypeAlias = Annotated[float, in_si(ANGLE), Field(ge=-2 * math.pi, le=2 * math.pi)]
Angle: TypeAlias = Annotated[float, in_si(ANGLE), Field(ge=0, le=2 * math.pi)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Factor: TypeAlias = Annotated[float, Field(ge=0, le=1e6)]
Point: TypeAlias = Annotated[list[Offset], Field(min_length=2, max_length=2)]
Polygon: TypeAlias = Annotated[list[Point], Field(min_length=3)]
Curve: TypeAlias = Annotated[list[Point], Field(min_length=1), AfterValidator(_is_rising)]
ClassName: TypeAlias = Annotated[str, AfterValidator(class_name)]
Condition: TypeAlias = Annotated[str, AfterValidator(_is_condition)]
PositiveByClass: TypeAlias = Annotated[dict[ClassName, Positive], _for_each_class]
NumberByClass: TypeAlias = Annotated[dict[ClassName, float], _for_each_class]
Stage: TypeAlias = Literal["reference", "before_matching", "after_matching"]
Policy: TypeAlias = Literal["count", "ignore"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True, defer_build=True)


class Region(Settings):
    """A polygon, or a sector of a circle."""

    polygon: Polygon | None = None
    range: Positive | None = None
    opening: Angle = 2 * math.pi
    direction: Turn = 0.0
    position: Point = Field(default=[0.0, 0.0])
    frame: Literal["ego", "world", "image"] | None = None
    """By default a sector moves with the ego, and a polygon lies in the lists' own coordinates."""

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if (self.polygon is None) != bool(self.model_fields_set - {"polygon", "frame"}):
            raise ValueError("give either a polygon, or a sector with range, opening, direction and position")
        return self


class LabelFilter(Settings):
    """Sets aside the objects of some classes that meet every condition."""

    reason: str
    classes: list[ClassName] | None = None
    when: Annotated[list[Condition], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = (
        Field(default=[])
    )
    lists: Literal["reference", "output", "both"] = "reference"
    effect: Literal["remove", "excuse", "compete"] = "excuse"
    stands_for: ClassName | None = None
    optional: bool = False
    """Whether a list may lack the columns of the conditions."""

    @model_validator(mode="after")
    def _is_selective(self) -> Self:
        if self.classes is None and not self.when:
            raise ValueError("a filter needs classes or a condition under when")
        if self.effect == "compete" and self.lists != "reference":
            raise ValueError("only reference objects can compete")
        return self


class LabelledArea(Settings):
    """Boxes of the reference that mark a no-test area, and are no objects."""

    label: ClassName
    classes: list[ClassName] | None = None
    image_share: Share | None = None
    """Inside is an image box with more than this share in the area; without it, a box whose centre is."""
    lists: Literal["output", "both"] = "both"
    stage: Stage = "after_matching"
