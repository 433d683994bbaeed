"""The sections of an oracle, with their defaults. docs/perception-oracles.md explains each key."""

from typing import Annotated, Literal, Self, TypeAlias, get_args

from pydantic import Field, field_validator, model_validator

from roadtest.core.errors import suggest
from roadtest.perception.checklist.values import (
    Acceleration,
    Angle,
    ClassName,
    Curve,
    Factor,
    LabelFilter,
    LabelledArea,
    Metres,
    NumberByClass,
    Offset,
    Point,
    Policy,
    Polygon,
    Positive,
    PositiveByClass,
    Region,
    Seconds,
    Settings,
    Share,
    Speed,
    Stage,
    Turn,
)

OVERLAPS = ("image_iou", "ground_iou", "iou_3d", "jiou")
IN_METRES = ("centre", "centre_3d", "nearest_edge", "wasserstein")
DETERMINISTIC = ("centre", "centre_3d", "nearest_edge", "image_iou", "ground_iou", "iou_3d")
Family: TypeAlias = Literal["identity", "hota", "ospa", "amota", "ap", "safety"]
FAMILIES: tuple[Family, ...] = get_args(Family)


class Section(Settings):
    text: str = ""


class FieldsOfView(Section):
    reference: list[Region] = Field(default=[])
    reference_blind: list[Region] = Field(default=[])
    output: list[Region] = Field(default=[])
    outside_reference: Policy = "count"
    outside_output: Policy = "count"

    @model_validator(mode="after")
    def _knows_what_to_ignore(self) -> Self:
        if self.outside_reference == "ignore" and not (self.reference or self.reference_blind):
            raise ValueError("to ignore what is outside the reference's field of view, give that field")
        if self.outside_output == "ignore" and not self.output:
            raise ValueError("to ignore what is outside the output's field of view, give that field")
        return self


class Occlusion(Section):
    hidden: Policy | None = None
    """Without it, nothing is worked out."""
    min_visible: Share = 0.1
    viewpoint: Point = Field(default=[0.0, 0.0])
    height: Metres = 1.6


class Labelling(Section):
    classes: Annotated[list[ClassName], Field(min_length=1)] | None = None
    rename: dict[ClassName, ClassName] = Field(default={})
    filters: list[LabelFilter] = Field(default=[])

    @model_validator(mode="after")
    def _stands_for_known_classes(self) -> Self:
        for name in (own.stands_for for own in self.filters):
            if name is not None and self.classes is not None and name not in self.classes:
                raise ValueError(f"a filter stands for '{name}', which is not among the classes")
        return self


class Areas(Section):
    stage: Stage = "after_matching"
    range: PositiveByClass = Field(default={})
    relevant: list[Region] = Field(default=[])
    no_test: list[Region] = Field(default=[])
    labelled: list[LabelledArea] = Field(default=[])
    road: list[Polygon] = Field(default=[])
    map: str | None = None
    max_road_distance: Metres | None = None
    reachable_within: Seconds | None = None
    keep_colliding_within: Seconds | None = None

    @model_validator(mode="after")
    def _has_a_road(self) -> Self:
        if (self.max_road_distance is not None) != bool(self.road or self.map):
            raise ValueError("max_road_distance goes with road (polygons) or map (a file)")
        return self


class Transform(Section):
    reference: Literal["ego", "world"] | None = None
    output: Literal["ego", "world"] | None = None
    translation: Annotated[list[Offset], Field(min_length=2, max_length=3)] = Field(default=[0.0, 0.0])
    rotation: Turn = 0.0
    position_sigma: Metres = 0.0
    rotation_sigma: Angle = 0.0
    tolerated_sigmas: Annotated[float, Field(ge=0, le=10)] = 0.0


class Distance(Section):
    function: str = "centre"
    threshold: PositiveByClass = Field(default={})
    velocity_penalty: Factor = 0.0
    heading_penalty: Factor = 0.0
    class_penalty: Factor = 0.0
    search_radius: Positive | None = None

    @field_validator("function")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in DETERMINISTIC and ":" not in name:
            raise ValueError(
                f"unknown function '{name}'. {suggest(name, DETERMINISTIC)} Yours is file.py:name"
            )
        return name


class Matching(Section):
    algorithm: Literal["hungarian", "greedy", "greedy_by_score"] = "hungarian"
    objective: Literal["most_pairs", "most_similarity"] = "most_pairs"
    cardinality: Literal["1:1", "1:n", "n:1", "n:n"] = "1:1"
    """Outputs to reference objects."""


class Synchronization(Section):
    interpolate: Literal["none", "reference", "output"] = "none"
    tolerance: Seconds = 0.001
    max_gap: Annotated[Seconds, Field(ge=0.001)] = 1.0
    overhang: Policy = "ignore"
    overhang_tolerance: Seconds = 0.0
    fill_gaps: Literal["none", "linear", "reversed"] = "none"
    frame_rate: Annotated[float, Field(ge=0.01, le=10_000)] | None = None


class Tracks(Section):
    unit: Literal["frame", "subsequence", "track"] = "subsequence"
    keep: Literal["last_partner", "previous_frame", "nothing"] = "last_partner"


class Gaps(Section):
    tolerated: Seconds = 0.0
    tolerated_frames: Annotated[int, Field(ge=0, le=100_000)] = 0
    fragments: Literal["after_miss", "after_miss_or_absence"] = "after_miss"


class Latency(Section):
    clock: Literal["acquisition", "output", "output_if_known"] = "acquisition"
    delay: Seconds | None = None
    initial_grace: Seconds = 0.0
    final_grace: Seconds = 0.0


class SoftFieldsOfView(Section):
    reference: Curve | None = None
    output: Curve | None = None
    min_probability: Share = 0.0


class ProbabilisticDistance(Section):
    function: Literal["none", "mahalanobis", "wasserstein", "jiou"] = "none"
    threshold: PositiveByClass = Field(default={})
    reference_sigma: Metres = 0.0
    output_sigma: Metres | None = None


class Confidence(Section):
    min_score: NumberByClass = Field(default={})
    min_score_by_range: Curve | None = None
    score: Literal["own", "track_mean"] = "own"
    max_per_frame: Annotated[int, Field(ge=1)] | None = None
    top_classes: Annotated[int, Field(ge=1)] = 1
    wrong_class: Literal["fn_and_fp", "flagged_tp"] = "fn_and_fp"


class Metrics(Section):
    families: list[Family] = Field(default=["identity", "hota", "ospa"])
    distance_bands: Annotated[list[Positive], Field(max_length=50)] = Field(default=[15.0, 30.0, 50.0])
    resamples: Annotated[int, Field(ge=0, le=10_000)] = 500
    undefined: Literal["null", "as_trackeval"] = "null"
    mostly_tracked: Literal["from_80_percent", "above_80_percent"] = "from_80_percent"
    floor_mota: bool = False
    assumed_frame_time: Seconds | None = None
    ospa_cutoff: Positive | None = None
    ospa_order: Annotated[float, Field(ge=1, le=8)] = 1.0
    ap_thresholds: Annotated[list[Positive], Field(min_length=1, max_length=20)] | None = None
    absent_classes: Literal["skip", "zero"] = "skip"
    half_turn_classes: list[ClassName] = Field(default=[])
    round_classes: list[ClassName] = Field(default=[])
    static_classes: list[ClassName] = Field(default=[])


class Safety(Section):
    ego_length: Positive = 4.8
    ego_width: Positive = 1.9
    ego_centre: Offset = 0.0
    assumed_ego_speed: Speed | None = None
    response_time: Seconds = 0.5
    max_acceleration: Acceleration = 3.5
    min_braking: Acceleration = 4.0
    max_braking: Acceleration = 8.0
    lateral_acceleration: Acceleration = 0.2
    lateral_braking: Acceleration = 0.8
    lateral_margin: Metres = 0.1
