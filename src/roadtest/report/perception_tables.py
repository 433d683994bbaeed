"""An evaluation's numbers as tables of text, for the terminal and for the page alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from roadtest.report.wording import share

if TYPE_CHECKING:
    from roadtest.perception.evaluation import Evaluation
    from roadtest.perception.metrics.scores import Scores
    from roadtest.perception.metrics.scoring import Summary
    from roadtest.perception.sensitivity import Variation

ALL = "all"
_SHARES = frozenset(
    [
        "recall",
        "precision",
        "mota",
        "idf1",
        "hota",
        "deta",
        "assa",
        "loca",
        "amota",
        "ap",
        "map",
        "nds",
        "soft_recall",
        "soft_precision",
        "recall_imminent",
        "recall_potential",
        "recall_other",
    ]
)
TITLES = {
    "gt": "Objects",
    "id_switches": "Switches",
    "frag": "Fragments",
    "recall": "Recall",
    "precision": "Precision",
    "soft_recall": "Soft recall",
    "soft_precision": "Soft precision",
    "deta": "DetA",
    "assa": "AssA",
    "loca": "LocA",
    "map": "mAP",
    "tid": "TID (s)",
    "lgd": "LGD (s)",
    "wrong_class": "Wrong class",
    "ignored_references": "Ignored references",
    "ignored_outputs": "Ignored outputs",
    "position_error": "Position (m)",
    "size_error": "Size (1 - IoU)",
    "heading_error": "Heading (rad)",
    "velocity_error": "Velocity (m/s)",
    "attribute_error": "Attribute",
    "latency": "Latency (s)",
    "trans_err": "ATE (m)",
    "scale_err": "ASE",
    "orient_err": "AOE (rad)",
    "vel_err": "AVE (m/s)",
    "attr_err": "AAE",
    "recall_imminent": "Recall: imminent",
    "recall_potential": "potential",
    "recall_other": "other",
    "rss_misses": "RSS misses",
    "rss_ghosts": "RSS ghosts",
    "rss_misjudged": "Misjudged",
    "rss_ignored": "Ignored",
    "time_between_misses": "Between misses (s)",
    "time_between_misses_low": "at least",
    "time_between_ghosts": "Between ghosts (s)",
    "time_between_ghosts_low": "at least",
}
MAIN = "tp fp fn id_switches recall precision mota motp idf1 hota amota amotp ap nds"
SAFETY = (
    "recall_imminent recall_potential recall_other rss_misses rss_ghosts rss_misjudged rss_ignored "
    "time_between_misses time_between_misses_low time_between_ghosts time_between_ghosts_low"
)
MORE = {
    "Tracks": "mt pt ml frag tid lgd deta assa loca",
    "Errors of the true positives": (
        "position_error size_error heading_error velocity_error attribute_error latency wrong_class"
    ),
    "Errors over recall": "trans_err scale_err orient_err vel_err attr_err",
    "Sets, and what is ignored": "ospa gospa soft_recall soft_precision ignored_references ignored_outputs",
}


class Cell(NamedTuple):
    text: str
    interval: str = ""


class Table(NamedTuple):
    head: list[str]
    rows: list[list[Cell]]
    names: int = 1
    """How many columns at the left hold words."""


def title(metric: str) -> str:
    return TITLES.get(metric, metric.upper())


def number(metric: str, value: float | None) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, int):
        return f"{value:,}"
    return share(value) if metric in _SHARES else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def change(metric: str, first: float | None, second: float | None) -> str:
    """In the unit in which `number` shows the two."""
    if first is None or second is None:
        return ""
    if metric in _SHARES:
        return f"{100 * (second - first):+.2f} points"
    return "+" * (second >= first) + number(metric, second - first)


def cell(metric: str, scores: "Scores") -> Cell:
    ends = scores.intervals.get(metric, ()) if scores.defined(metric) is not None else ()
    return Cell(number(metric, scores.defined(metric)), " to ".join(number(metric, end) for end in ends))


def scores_table(first: str, rows: Mapping[str, "Scores"], metrics: str) -> Table | None:
    """Of the metrics that have a value in any row."""
    shown = [name for name in metrics.split() if any(own.defined(name) is not None for own in rows.values())]
    cells = [[Cell(name), *(cell(metric, own) for metric in shown)] for name, own in rows.items()]
    return Table([first, *map(title, shown)], cells) if shown else None


def by_class(summary: "Summary") -> dict[str, "Scores"]:
    """The classes that have any object, and all of them together."""
    present = {name: own for name, own in summary.classes.items() if own.gt + own.fp}
    return present | ({f"({ALL})": summary.overall} if len(present) != 1 or len(summary.classes) > 1 else {})


def best_mota_table(summary: "Summary") -> Table | None:
    best = {
        f"{name}, score from {own.best_mota.min_score:.3g}": own.best_mota
        for name, own in summary.classes.items()
        if own.best_mota
    }
    return scores_table(
        "At the best MOTA", best, "tp fp fn id_switches recall mota motar motp mt ml frag faf tid lgd"
    )


def sensitivity_table(variations: "list[Variation]") -> Table:
    applied = [own for own in variations if not own.not_applicable]
    shown = list(dict.fromkeys(name for own in applied for name in own.shifts if name != "tp"))

    def shift(own: "Variation", name: str) -> Cell:
        if not (value := own.shifts.get(name)):
            return Cell("n/a" if value is None else "0")
        return Cell(f"{value:+,}" if isinstance(value, int) else f"{100 * value:+.2f}")

    rows = [[Cell(own.item), Cell(own.change), *(shift(own, name) for name in shown)] for own in applied]
    return Table(["Item", "If instead", *map(title, shown)], rows, 2)


def confusion_table(evaluation: "Evaluation") -> Table:
    counts = evaluation.confusion
    names = [
        name for name in counts if any(counts[name].values()) or any(row[name] for row in counts.values())
    ]
    rows = [[Cell(name), *(Cell(f"{counts[name][other]:,}") for other in names)] for name in names]
    return Table(["Reference, seen as", *names], rows)
