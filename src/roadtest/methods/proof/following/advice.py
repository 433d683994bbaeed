"""How to split a piece that a table has not proved. No proof rests on it."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.methods.proof.following.clearing import BENT, BY_LEAD, BY_OWN, CENTRE, LOOSE, SAMPLE, SPREAD
from roadtest.methods.proof.loop.handover import EACH, GAP, HARDEST, HARDEST_EVER, LEAD_SPEED, ONCE, OWN_SPEED
from roadtest.methods.proof.sets.machine import MOST, MULTIPLES

_BRAKING = 1.5
"""Roughly by how much a table grows for each metre less in which the lead may stop."""
_SQUARED, _COARSE, _LEAST_PROMISE = 4.0, 1.5, 0.03


class Advice(NamedTuple):
    compared: Mask
    """Whether it was held against a table at all."""
    promise: Floats
    """Roughly the share of it that tables could prove."""
    scores: Floats
    """(piece, input of the tape): how much a split would help."""
    divisible: Mask
    """Whether a half might be proved with no new run of the tape."""


def advice_on(
    found: Floats, told: Floats, cells: Integers, radii: Floats, rates: Floats, roams: Mask
) -> Advice:
    """Each piece lies in the cell with that number, and has such a share of its width along each input.

    `rates` are its lead's mildest and hardest braking.
    """
    compared, first = found[:, SPREAD] > 0, ONCE + EACH * found[:, SAMPLE].astype(np.int64)
    gap, own, lead = (told[cells, first + form] for form in (GAP, OWN_SPEED, LEAD_SPEED))
    slopes, blame = slice(MULTIPLES, MULTIPLES + radii.shape[1]), slice(MULTIPLES + radii.shape[1], None)
    across, up = found[:, [BY_OWN]], found[:, [BY_LEAD]]
    braking, rates = (
        told[cells, np.where(roams, HARDEST_EVER, HARDEST)],
        np.where(roams[:, None], rates[:, 1:], rates),
    )
    with np.errstate(all="ignore"):
        stopping = 0.5 * np.square(lead[:, [MOST]]) / np.maximum(rates, 0.5).prod(axis=1, keepdims=True)
        band = _BRAKING * stopping * np.abs(braking[:, slopes]) * radii
        shrinking = np.abs(gap[:, slopes] - across * own[:, slopes] - up * lead[:, slopes]) * radii + band
        # A bend, and what the forms have lost, shrink with the square of a width.
        moves = (np.abs(own[:, slopes]) + np.abs(lead[:, slopes])) * radii + 1e-12
        shrinking += _SQUARED * found[:, [BENT]] * moves / moves.sum(axis=1, keepdims=True)
        lost = (gap[:, blame] + np.abs(across) * own[:, blame] + np.abs(up) * lead[:, blame]) * radii
        # The table is for the worst of those rates, and the others need less.
        gain = 0.5 * band.sum(axis=1)
        nearness = np.nan_to_num((found[:, CENTRE] + gain) / (found[:, SPREAD] + gain))
    room, loose = shrinking.sum(axis=1), found[:, LOOSE]
    divisible = compared & (found[:, CENTRE] + room > loose) & (room > _COARSE * loose)
    promise = np.clip(0.5 + 0.5 * nearness, _LEAST_PROMISE, 1.0)
    return Advice(compared, promise, shrinking + _SQUARED * lost, divisible)
