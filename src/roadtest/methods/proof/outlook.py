"""Where careful runs are likely to prove cells, by how they fared nearby. No proof rests on it."""

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.methods.proof.cells import Cells

_NEIGHBOURS, _REMEMBERED = 12, 20_000
_FEWEST_PROOFS, _LATEST_PROOFS = 20, 200
_LEAST_FAVOUR, _PROBED = 1 / 16, 0.04
_LARGER = 1.5
"""A cell may be so many times as large as one that was proved, and still have a chance."""


class Outlook:
    """Of the cells of one box. It has a say only while most proofs need a careful run."""

    def __init__(self, low: Floats, high: Floats, rng: np.random.Generator) -> None:
        self._varies, self._rng = high > low, rng
        self._spans = (high - low)[self._varies]
        self._centres = self._widths = np.zeros((0, len(self._spans)))
        self._proved = self._took_care = np.zeros(0, np.bool_)

    @property
    def _has_a_say(self) -> bool:
        return bool(self._took_care.sum() >= max(_FEWEST_PROOFS, 0.5 * len(self._took_care)))

    def note(self, cells: Cells, proved: Mask, careful: Mask) -> None:
        """A cell that only a plain run has failed to prove says nothing."""
        known = proved | careful
        centres, widths = self._shapes(cells[known])
        self._centres = np.vstack([self._centres, centres])[-_REMEMBERED:]
        self._widths = np.vstack([self._widths, widths])[-_REMEMBERED:]
        self._proved = np.append(self._proved, proved[known])[-_REMEMBERED:]
        self._took_care = np.append(self._took_care, careful[proved])[-_LATEST_PROOFS:]

    def worth_care(self, cells: Cells) -> Mask:
        """Those near a proved cell of about their size or more, and a few others to find new ground."""
        if not self._has_a_say:
            return np.ones(len(cells), np.bool_)
        volumes = self._shapes(cells)[1].prod(axis=1)
        alike = _LARGER * self._proved_nearby(cells) >= volumes[:, None]
        return np.asarray(alike.any(axis=1) | (self._rng.random(len(cells)) < _PROBED))

    def favour(self, cells: Cells) -> Floats:
        """From `_LEAST_FAVOUR`, where nothing nearby was proved, to 1."""
        if not self._has_a_say:
            return np.ones(len(cells))
        share: Floats = (self._proved_nearby(cells) > 0).mean(axis=1)
        return np.asarray(np.clip(3 * share, _LEAST_FAVOUR, 1.0))

    def _shapes(self, cells: Cells) -> tuple[Floats, Floats]:
        low, high = (ends[:, self._varies] / self._spans for ends in (cells.low, cells.high))
        # A single value of a whole number has no width.
        return 0.5 * low + 0.5 * high, np.where(high > low, high - low, 0.5)

    def _proved_nearby(self, cells: Cells) -> Floats:
        """(cell, neighbour): its volume if it was proved, and else 0. Distances are in usual cells."""
        from scipy.spatial import KDTree

        unit = self._widths.mean(axis=0)
        tree = KDTree(self._centres / unit, balanced_tree=False, compact_nodes=False)
        nearest = tree.query(self._shapes(cells)[0] / unit, _NEIGHBOURS, eps=0.3)[1]
        return np.asarray((self._widths.prod(axis=1) * self._proved)[nearest])
