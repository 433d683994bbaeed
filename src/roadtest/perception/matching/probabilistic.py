"""Distances between objects whose centres are normally distributed on the ground."""

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.objects import COVARIANCE
from roadtest.perception.matching.overlap import ground_iou
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.ego import turned

SIGMAS = 3.0
"""How far a box is taken to spread."""
_CELLS, _PAIRS_AT_ONCE = 40, 128


def mahalanobis(first: Boxes, second: Boxes) -> Floats:
    """Of the difference of the centres, under the sum of the covariances."""
    xx, yy, xy = (first[name] + second[name] for name in COVARIANCE)
    dx, dy = first["x"] - second["x"], first["y"] - second["y"]
    determinant = np.maximum(xx * yy - xy**2, 1e-24)
    xx, yy = xx + 1e-12, yy + 1e-12
    return np.asarray(np.sqrt(np.maximum(yy * dx**2 - 2 * xy * dx * dy + xx * dy**2, 0) / determinant))


def wasserstein(first: Boxes, second: Boxes) -> Floats:
    """The 2-Wasserstein distance, in its closed form for 2 by 2 covariances."""
    (ax, ay, axy), (bx, by, bxy) = ([own[name] for name in COVARIANCE] for own in (first, second))
    determinants = np.maximum((ax * ay - axy**2) * (bx * by - bxy**2), 0)
    shared = np.sqrt(np.maximum(ax * bx + ay * by + 2 * axy * bxy + 2 * np.sqrt(determinants), 0))
    apart = (first["x"] - second["x"]) ** 2 + (first["y"] - second["y"]) ** 2
    return np.asarray(np.sqrt(apart + np.maximum(ax + ay + bx + by - 2 * shared, 0)))


def widest_sigma(boxes: Boxes) -> Floats:
    """At least the standard deviation in any direction."""
    return np.asarray(np.sqrt(boxes["var_x"] + boxes["var_y"]))


def jiou(first: Boxes, second: Boxes) -> Floats:
    """The Jaccard index of the boxes' spatial distributions (Wang et al. 2020), on a grid.

    Without uncertainty it is the IoU.
    """
    found = ground_iou(first, second)
    uncertain = np.flatnonzero(widest_sigma(first) + widest_sigma(second) > 0)
    for start in range(0, len(uncertain), _PAIRS_AT_ONCE):
        rows = uncertain[start : start + _PAIRS_AT_ONCE]
        found[rows] = _jaccard(*_distributions(first.take(rows), second.take(rows)))
    return found


def _sigmas(boxes: Boxes, heading: Floats) -> tuple[Floats, Floats]:
    """Along and across a heading."""
    mean = (boxes["var_x"] + boxes["var_y"]) / 2
    half, _ = turned(boxes["var_x"] - mean, boxes["cov_xy"], -2 * heading)
    return np.sqrt(np.maximum(mean + half, 0)), np.sqrt(np.maximum(mean - half, 0))


def _distributions(first: Boxes, second: Boxes) -> tuple[Floats, Floats]:
    """Each box's chance to cover each cell of a grid around both, which lies in the first one's axes."""
    from scipy.special import ndtr

    places = [
        turned(own["x"] - first["x"], own["y"] - first["y"], -first["heading"]) for own in (first, second)
    ]
    axes, cells = [], []
    for axis in range(2):
        ends = []
        for own, place in zip((first, second), places, strict=True):
            turn = own["heading"] - first["heading"] + axis * np.pi / 2
            half = (own["length"] * np.abs(np.cos(turn)) + own["width"] * np.abs(np.sin(turn))) / 2
            half += SIGMAS * _sigmas(own, first["heading"])[axis]
            ends += [place[axis] - half, place[axis] + half]
        cells.append((np.max(ends, axis=0) - np.min(ends, axis=0)) / _CELLS)
        axes.append(np.min(ends, axis=0) + cells[axis] * (np.arange(_CELLS)[:, None] + 0.5))

    def coverage(own: Boxes, place: tuple[Floats, Floats]) -> Floats:
        turn = first["heading"] - own["heading"]
        offsets = turned(axes[0][:, None] - place[0], axes[1][None] - place[1], turn)
        chance = np.ones_like(offsets[0])
        for offset, size, sigma in zip(
            offsets, ("length", "width"), _sigmas(own, own["heading"]), strict=True
        ):
            # A sharp edge is blurred by a part of a cell, so that it counts by the share that it covers.
            blur = np.maximum(sigma, 0.25 * np.minimum(*cells)) + 1e-12
            chance *= ndtr((own[size] / 2 - np.abs(offset)) / blur) - ndtr(
                (-own[size] / 2 - np.abs(offset)) / blur
            )
        return chance.reshape(_CELLS**2, -1).T

    return coverage(first, places[0]), coverage(second, places[1])


def _jaccard(p: Floats, q: Floats) -> Floats:
    """The sum over u of 1 / (the sum over v of max(p(v)/p(u), q(v)/q(u))), by sorting on p/q."""
    p, q = p + 1e-100, q + 1e-100
    order = np.argsort(q / p, axis=1)
    p, q = np.take_along_axis(p, order, axis=1), np.take_along_axis(q, order, axis=1)
    later = np.cumsum(q[:, ::-1], axis=1)[:, ::-1] - q
    return np.asarray(np.minimum((1 / (np.cumsum(p, axis=1) / p + later / q)).sum(axis=1), 1.0))
