"""The metrics of one class, or of all together. docs/perception-metrics.md defines each."""

from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Scores:
    """None is undefined, or not asked for."""

    gt: int
    tp: int
    """With the switches."""
    fp: int
    fn: int
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    moda: float | None = None
    motp: float | None = None
    faf: float | None = None
    soft_recall: float | None = None
    soft_precision: float | None = None

    id_switches: int | None = None
    frag: int | None = None
    mt: int | None = None
    pt: int | None = None
    ml: int | None = None
    mota: float | None = None
    motar: float | None = None
    tid: float | None = None
    lgd: float | None = None

    wrong_class: int | None = None
    ignored_references: int | None = None
    ignored_outputs: int | None = None
    position_error: float | None = None
    size_error: float | None = None
    heading_error: float | None = None
    velocity_error: float | None = None
    attribute_error: float | None = None
    latency: float | None = None

    idtp: int | None = None
    idfp: int | None = None
    idfn: int | None = None
    idf1: float | None = None
    idp: float | None = None
    idr: float | None = None

    hota: float | None = None
    deta: float | None = None
    assa: float | None = None
    loca: float | None = None
    detre: float | None = None
    detpr: float | None = None
    assre: float | None = None
    asspr: float | None = None
    hota_alpha: list[float] | None = None

    ospa: float | None = None
    gospa: float | None = None

    amota: float | None = None
    amotp: float | None = None
    best_mota: "Scores | None" = None
    """The counts and CLEAR's metrics at the threshold on the score where MOTA is highest."""
    min_score: float | None = None
    """In `best_mota`, that threshold."""

    ap: float | None = None
    ap_by_threshold: dict[str, float | None] | None = None
    trans_err: float | None = None
    scale_err: float | None = None
    orient_err: float | None = None
    vel_err: float | None = None
    attr_err: float | None = None
    map: float | None = None
    nds: float | None = None

    gt_imminent: int | None = None
    gt_potential: int | None = None
    gt_other: int | None = None
    recall_imminent: float | None = None
    recall_potential: float | None = None
    recall_other: float | None = None
    rss_critical: int | None = None
    rss_misses: int | None = None
    rss_ghosts: int | None = None
    rss_misjudged: int | None = None
    rss_ignored: int | None = None
    rss_miss_events: int | None = None
    rss_ghost_events: int | None = None
    time_between_misses: float | None = None
    time_between_ghosts: float | None = None
    time_between_misses_low: float | None = None
    time_between_ghosts_low: float | None = None

    undefined: tuple[str, ...] = ()
    """What was asked for and has no value, even if the oracle has TrackEval's stand-in written there."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)

    def defined(self, name: str) -> Any:
        """A metric's value, or None where it has only a stand-in."""
        return None if name in self.undefined else getattr(self, name)

    def to_json(self) -> dict[str, Any]:
        values = {
            name: value.to_json() if isinstance(value, Scores) else value
            for name, value in vars(self).items()
            if value is not None or name in self.undefined
        }
        return values | {
            "undefined": list(self.undefined),
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
        }


COUNTS = frozenset(own.name for own in fields(Scores) if own.type in (int, int | None))
WATCHED = (
    "tp",
    "fp",
    "fn",
    "id_switches",
    "recall",
    "precision",
    "mota",
    "idf1",
    "hota",
    "amota",
    "map",
    "rss_misses",
)
"""The metrics that a sensitivity and a comparison follow."""
