"""How to split a piece that a table has not proved. No proof rests on it."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.methods.proof.following.clearing import BENT, BY_LEAD, BY_OWN, CENTRE, LOOSE, SAMPLE, SPREAD
from roadtest.methods.proof.loop.handover import EACH, GAP, HARDEST, LEAD_SPEED, ONCE, OWN_SPEED
from roadtest.methods.proof.sets.machine import MOST, MULTIPLES

_BRAKING = 0.3
"""Roughly the share of a change in the lead's stopping distance that shows in a table."""
_SQUARED, _COARSE, _LEAST_PROMISE = 4.0, 1.5, 0.05


class Advice(NamedTuple):
    compared: Mask
    """Whether it was held against a table at all."""
    promise: Floats
    """Roughly the share of it that tables could prove."""
    scores: Floats
    """(piece, input of the tape): how much a split would help."""
    divisible: Mask
    """Whether a half might be proved with no new run of the tape."""


def advice_on(found: Floats, told: Floats, cells: Integers, radii: Floats) -> Advice:
    """Each piece lies in the cell with that number, and has such a share of its width along each input."""
    compared, first = found[:, SPREAD] > 0, ONCE + EACH * found[:, SAMPLE].astype(np.int64)
    gap, own, lead = (told[cells, first + form] for form in (GAP, OWN_SPEED, LEAD_SPEED))
    slopes, blame = slice(MULTIPLES, MULTIPLES + radii.shape[1]), slice(MULTIPLES + radii.shape[1], None)
    across, up, braking = found[:, [BY_OWN]], found[:, [BY_LEAD]], told[cells, HARDEST]
    with np.errstate(all="ignore"):
        stopping = 0.5 * np.square(lead[:, [MOST]] / np.maximum(braking[:, [MOST]], 0.5))
        shrinking = np.abs(gap[:, slopes] - across * own[:, slopes] - up * lead[:, slopes])
        shrinking = (shrinking + _BRAKING * stopping * np.abs(braking[:, slopes])) * radii
        # A bend, and what the forms have lost, shrink with the square of a width.
        moves = (np.abs(own[:, slopes]) + np.abs(lead[:, slopes])) * radii + 1e-12
        shrinking += _SQUARED * found[:, [BENT]] * moves / moves.sum(axis=1, keepdims=True)
        lost = (gap[:, blame] + np.abs(across) * own[:, blame] + np.abs(up) * lead[:, blame]) * radii
        promise = np.clip(0.5 + 0.5 * np.nan_to_num(found[:, CENTRE] / found[:, SPREAD]), _LEAST_PROMISE, 1.0)
    room, loose = shrinking.sum(axis=1), found[:, LOOSE]
    divisible = compared & (found[:, CENTRE] + room > loose) & (room > _COARSE * loose)
    return Advice(compared, promise, shrinking + _SQUARED * lost, divisible)
