"""A replay, as the page's player takes it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roadtest.campaign.campaign import Campaign, Replay
from roadtest.campaign.compliance import Course
from roadtest.campaign.trace_table import SIGNAL
from roadtest.core.arrays import Floats
from roadtest.core.text import shortened
from roadtest.report import facts, thinning, wording
from roadtest.report.camera import rail
from roadtest.report.packing import packed
from roadtest.report.requirements import course_data

# What one replay may hold: samples of one actor or curve, and of all its actors or curves together.
_MOST_SAMPLES, _MOST_POSES, _MOST_POINTS = 800, 5000, 6400
_FEWEST_SAMPLES = 16
_LONGEST_REASON, _LONGEST_GIST = 8000, 200


def replay_data(campaign: Campaign, replay: Replay, courses: Sequence[Course]) -> dict[str, Any]:
    row, manifest = replay.row, campaign.manifest
    ego = manifest.actors.index(manifest.ego) if manifest.ego else None
    return {
        "test": row["test"],
        "verdict": row["verdict"],
        "verdictText": wording.verdict(row["verdict"]),
        "gist": shortened(facts.gist(row), _LONGEST_GIST),
        "reason": shortened(row["reason"] or "", _LONGEST_REASON),
        "occurrence": facts.origin(row) if campaign.ledger else facts.occurrence(row),
        "collision": row["collision"],
        "phases": facts.phases(row),
        "tables": facts.tables(manifest.columns, row),
        **motion_data(replay, manifest.actors, ego, courses),
    }


def motion_data(
    replay: Replay,
    actors: tuple[str, ...],
    ego: int | None,
    courses: Sequence[Course],
    plotted: Sequence[int] = (),
) -> dict[str, Any]:
    """What moves. Only the actors `plotted` get curves, if any are named."""
    return {
        "ego": ego,
        "requirements": course_data(courses, _column(replay, "time", len(actors))[:, 0]),
        "plots": _plots(replay, actors, ego, list(plotted)),
        **_scene(replay, len(actors)),
    }


def _scene(replay: Replay, actors: int) -> dict[str, Any]:
    time = _column(replay, "time", actors)[:, 0]
    kept = thinning.for_motion(time, _allowance(_MOST_POSES, actors))
    x, y, heading, speed = (_column(replay, name, actors)[kept] for name in ("x", "y", "heading", "speed"))
    beside = rail(replay.route, x, y)
    along, rail_x, rail_y, direction = beside.line
    # Single precision is too coarse for a map's own coordinates, which may be UTM's.
    origin = np.array([x[0, 0], y[0, 0]])
    return {
        "samples": len(time),
        "time": packed(time[kept]),
        "actors": replay.trace.head(actors)[["actor", "category", "length", "width"]].rows(named=True),
        "poses": {
            "x": packed(x.T - origin[0]),
            "y": packed(y.T - origin[1]),
            "heading": packed(heading.T),
            "speed": packed(speed.T * wording.KPH_PER_MPS),
            "along": packed(beside.along.T),
            "aside": packed(beside.aside.T),
        },
        "rail": {
            "along": packed(along),
            "x": packed(rail_x - origin[0]),
            "y": packed(rail_y - origin[1]),
            "direction": packed(direction),
        },
        "road": {
            kind: [packed(points - origin) for points in getattr(replay.road, kind)]
            for kind in ("sidewalks", "surfaces", "solid", "dashed", "crossings", "stop_lines")
        },
        "signs": [(sign.kind, sign.x - origin[0], sign.y - origin[1]) for sign in replay.road.signs],
    }


def _plots(
    replay: Replay, actors: tuple[str, ...], ego: int | None, plotted: list[int]
) -> list[dict[str, Any]]:
    """Speeds, the ego's acceleration (everyone's where there is no ego), and the driver's signals."""
    time, speed = _column(replay, "time", len(actors))[:, 0], _column(replay, "speed", len(actors))
    # Each sample shows the step that follows it, and the last the step that led to it.
    steps = np.diff(speed, axis=0) / np.diff(time)[:, None]
    acceleration = np.concatenate([steps, steps[-1:]]) if len(steps) else np.full_like(speed, np.nan)
    everyone = list(range(len(actors)))
    subjects = everyone if ego is None else [ego]
    plots = [
        ("speed", "km/h", speed * wording.KPH_PER_MPS, plotted or everyone),
        ("acceleration", "m/s²", acceleration, plotted or subjects),
        *(
            (name.removeprefix(SIGNAL), "driver's signal", _column(replay, name, len(actors)), subjects)
            for name in replay.trace.columns
            if name.startswith(SIGNAL)
        ),
    ]
    most = _allowance(_MOST_POINTS, sum(len(shown) for *_, shown in plots))

    def curve(actor: int, values: Floats) -> dict[str, Any]:
        kept = thinning.for_curve(values, most)
        return {"actor": actor, "time": packed(time[kept]), "values": packed(values[kept])}

    return [
        {"name": name, "unit": unit, "curves": [curve(actor, values[:, actor]) for actor in shown]}
        for name, unit, values, shown in plots
    ]


def _allowance(total: int, sharers: int) -> int:
    return max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, total // sharers))


def _column(replay: Replay, name: str, actors: int) -> Floats:
    """With the shape (samples, actors)."""
    return replay.trace.get_column(name).to_numpy().reshape(-1, actors)
