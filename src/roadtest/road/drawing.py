"""A piece of road as outlines and lines, for a view from above."""

from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road.bands import Band, follow, paved_surfaces
from roadtest.road.lanes import Paint
from roadtest.road.road import Road

SAMPLE_SPACING = 0.5  # m
THINNING_TOLERANCE = 0.04  # m; sampling adds up to 1 cm


@dataclass(frozen=True, slots=True, eq=False)
class Drawing:
    """Polylines in world coordinates, each of shape (n, 2)."""

    surfaces: tuple[Floats, ...]
    """The outlines of the paved surface. The last point of each repeats its first."""
    solid: tuple[Floats, ...]
    dashed: tuple[Floats, ...]


def draw(road: Road, start: float, end: float) -> Drawing:
    """The part of a road between two of its s."""
    strips = [strip for strip in road.strips if max(strip.start, start) < min(strip.end, end)]

    def lines(paint: Paint) -> tuple[Floats, ...]:
        bands = follow(strips, lambda strip: [(edge,) for edge in sorted(strip.painted(paint))])
        return tuple(line for band in bands for line in _polylines(road, band, start, end))

    sides = (_polylines(road, band, start, end) for band in follow(strips, paved_surfaces))
    surfaces = tuple(np.concatenate([right, left[::-1], right[:1]]) for right, left in sides)
    return Drawing(surfaces, lines(Paint.SOLID), lines(Paint.DASHED))


def _polylines(road: Road, band: Band, start: float, end: float) -> list[Floats]:
    start, end = max(start, band.start), min(end, band.end)
    offsets = band.offsets()
    joints = np.concatenate([offsets.starts, offsets.starts - 1e-6])
    s = np.linspace(start, end, int((end - start) / SAMPLE_SPACING) + 2)
    s = np.sort(np.concatenate([s, joints[(start < joints) & (joints < end)]]))
    poses = road.line.at(s)
    return [_thinned(np.column_stack(poses.beside(t))) for t in offsets.at(s)]


def _thinned(points: Floats) -> Floats:
    """Douglas and Peucker's simplification of a polyline."""
    plane = points[:, 0] + 1j * points[:, 1]
    kept = [0]
    pending = [len(points) - 1]
    while pending:
        first, last = kept[-1], pending[-1]
        chord, relative = plane[last] - plane[first], plane[first:last] - plane[first]
        share = np.clip((relative / chord).real, 0, 1) if chord else 0.0
        distance = np.abs(relative - share * chord)
        if distance.max() > THINNING_TOLERANCE:
            pending.append(first + int(distance.argmax()))
        else:
            kept.append(pending.pop())
    return points[kept]
