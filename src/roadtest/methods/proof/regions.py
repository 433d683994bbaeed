"""The largest boxes, with a few bounds each, that hold nothing but proved and infeasible cells."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.methods.triage.features import Feature

_MOST_AXES, _MOST_REGIONS, _GRID, _LEAST_GAIN, _POINTS = 6, 3, 32, 0.02, 4000
_WORTH_OF_A_BOUND = 0.97
"""One more bound has to gain more than this loses."""


@dataclass(frozen=True, slots=True)
class Region:
    bounds: dict[str, tuple[float | None, float | None]]
    """For each parameter that it bounds, the least and the most, in SI units."""
    share: float
    """Of the feasible volume."""
    sentence: str


def safe_regions(
    features: Mapping[str, Feature], box: Floats, doubtful: Floats, points: Floats
) -> list[Region]:
    """Over the features' axes: `box` is (low or high, axis), `doubtful` (low or high, cell, axis).

    `points` are spread evenly over what is feasible.
    """
    if not doubtful.shape[1]:
        return [Region({}, 1.0, "safe in every feasible test")]
    names, points = list(features), points[:_POINTS]
    spans = np.maximum(box[1] - box[0], 1e-300)
    narrowness = (doubtful[1] - doubtful[0]).mean(axis=0) / spans
    axes = [
        axis
        for axis in np.argsort(narrowness)[:_MOST_AXES].tolist()
        if narrowness[axis] < 1 and box[1, axis] > box[0, axis]
    ]
    found: list[tuple[dict[tuple[int, int], float], Mask]] = []
    # With the axes turned so that each bound is a most, only a cell's lowest corner counts.
    lowest = {
        (axis, side): (side < 0) + side * (doubtful[int(side < 0), :, axis] - box[0, axis]) / spans[axis]
        for axis in axes
        for side in (1, -1)
    }
    for limits in _candidates(axes, lowest):
        bounds = {
            (axis, side): _inward(features[names[axis]], box[0, axis] + spans[axis] * share, side)
            for (axis, side), share in limits.items()
        }
        inside = np.all([side * (points[:, axis] - at) <= 0 for (axis, side), at in bounds.items()], axis=0)
        found.append((bounds, inside))
    regions, covered = list[Region](), np.zeros(len(points), np.bool_)
    found.sort(key=lambda own: len(own[0]))
    while found and len(regions) < _MOST_REGIONS:
        gains = [(inside & ~covered).mean() * _WORTH_OF_A_BOUND ** len(own) for own, inside in found]
        bounds, inside = found.pop(best := int(np.argmax(gains)))
        if gains[best] < (_LEAST_GAIN if regions else 1e-9):
            break
        if _is_clear(bounds, doubtful, list(map(_is_whole, features.values()))):
            covered |= inside
            regions.append(_region(features, bounds, float(inside.mean())))
    return regions


def _is_whole(feature: Feature) -> bool:
    return bool(feature.members) or feature.column.kind == "integer"


def _candidates(
    axes: list[int], lowest: Mapping[tuple[int, int], Floats]
) -> Iterator[dict[tuple[int, int], float]]:
    """By axis and side (1 for a most, -1 for a least), as shares of the box."""
    for count in (1, 2, 3):
        for chosen, sides in product(combinations(axes, count), product((1, -1), repeat=count)):
            corners = [lowest[own] for own in zip(chosen, sides, strict=True)]
            room = np.ones((_GRID,) * (count - 1) + (1,))
            places = [np.clip(own * _GRID + 1e-9, 0, _GRID - 1).astype(np.int64) for own in corners[1:]]
            np.minimum.at(
                room.reshape(-1),
                np.ravel_multi_index([*places, np.zeros(len(corners[0]), np.int64)], room.shape),
                corners[0],
            )
            volume = np.ones(room.shape)
            for axis, reach in enumerate(np.indices(room.shape)[:-1]):
                room, volume = np.minimum.accumulate(room, axis=axis), volume * (reach + 1) / _GRID
            best = np.unravel_index((room * volume).argmax(), room.shape)
            shares = [float(room[best]), *((int(at) + 1) / _GRID for at in best[:-1])]
            if min(shares) > 0 and max(shares) < 1:
                yield {
                    (axis, side): share if side > 0 else 1 - share
                    for axis, side, share in zip(chosen, sides, shares, strict=True)
                }


def _inward(feature: Feature, value: float, side: int) -> float:
    if _is_whole(feature):
        return float(np.ceil(value) - 1 if side > 0 else np.floor(value) + 1)
    options = [own for own in feature.rounded(value, 3) if side * (own - value) <= 0]
    return options[0] if options else value


def _is_clear(bounds: Mapping[tuple[int, int], float], doubtful: Floats, whole: list[bool]) -> bool:
    """A face that it shares with a doubtful cell belongs to a settled one too."""
    apart = np.zeros(doubtful.shape[1], np.bool_)
    for (axis, side), at in bounds.items():
        beyond = side * (doubtful[int(side < 0), :, axis] - at)
        apart |= beyond > 0 if whole[axis] else beyond >= 0
    return bool(apart.all())


def _region(features: Mapping[str, Feature], bounds: Mapping[tuple[int, int], float], share: float) -> Region:
    listed, clauses, ends = list(features.values()), [], dict[str, tuple[float | None, float | None]]()
    for (axis, side), at in sorted(bounds.items()):
        feature = listed[axis]
        ends[feature.name] = (None, at) if side > 0 else (at, None)
        if feature.members:
            members = feature.members[: int(at) + 1] if side > 0 else feature.members[int(at) :]
            clauses.append(f"{feature.name} is {' or '.join(members)}")
        else:
            clauses.append(f"{feature.name} is at {'most' if side > 0 else 'least'} {feature.spoken(at)}")
    *others, last = clauses
    return Region(ends, share, f"safe whenever {', '.join(others)}{' and ' * bool(others)}{last}")
