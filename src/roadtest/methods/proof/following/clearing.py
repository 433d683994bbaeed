"""Whether all states of a piece of a cell, at any sample that was told, lie above a table of safe gaps."""

import math

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.methods.proof.following.ceilings import PADDING
from roadtest.methods.proof.loop.handover import EACH, GAP, LEAD_SPEED, ONCE, OWN_SPEED
from roadtest.methods.proof.sets.machine import KNOWN, LEAST, MIDDLE, MOST, MULTIPLES, REST

CENTRE, SPREAD, LOOSE, BENT, BY_OWN, BY_LEAD, SAMPLE, FIELDS = range(8)
"""Of a piece, at the sample that came nearest: by how much its centre is above the table; how far from that
the rest may be; how much of this is owed to the forms' errors, and to the table's bend; the table's slopes;
and which sample it is."""
SETTLES, BRISKEST, BRAKING, STEP, SPEEDING_UP = range(5)
"""Of a piece: a speed beyond which the ego does not speed up; its highest acceleration; the mildest braking
of a lead that comes to a stop, or else 0; and the step."""
_ROUNDING = 1e-4
"""In m. It covers that of the table to single precision, and that of what is worked out here."""


@inlined
def restricted(form: Floats, piece: Floats) -> tuple[float, float, float]:
    """A form's centre and ends, where each parameter's symbol has the middle and radius in `piece`."""
    middle, reach = form[MIDDLE], form[REST]
    for at in range(piece.shape[1]):
        middle += form[MULTIPLES + at] * piece[0, at]
        reach += abs(form[MULTIPLES + at]) * piece[1, at]
    reach += 1e-12 * (abs(middle) + reach + abs(form[MIDDLE]))
    return middle, max(form[LEAST], middle - reach), min(form[MOST], middle + reach)


@inlined
def _span(low: float, high: float, spacing: float) -> tuple[int, int]:
    first = int(max(low, 0.0) / spacing)
    return first, max(math.ceil(high / spacing), first + 1)


@inlined
def _fastest(bounds: Floats, gap: float, own: float, lead: float) -> float:
    """The ego goes no further than the lead does, so it has only that way in which to speed up."""
    way = gap + lead * lead / (2 * bounds[BRAKING]) + lead * bounds[STEP] + 1 if bounds[BRAKING] else math.inf
    reached = math.sqrt(own * own + 2 * bounds[BRISKEST] * max(way, 0.0)) + bounds[BRISKEST] * bounds[STEP]
    return float(reached if reached < bounds[SETTLES] else bounds[SETTLES])


@inlined
def _compare(
    found: Floats, told: Floats, piece: Floats, bounds: Floats, gaps: Floats, slowest: float, spacing: float
) -> bool:
    """Says whether this sample comes nearer. A plane that is above a bilinear table's knots is above it."""
    gap, own, lead = told[GAP], told[OWN_SPEED], told[LEAD_SPEED]
    own_speed, low, fastest = restricted(own, piece)
    left, right = _span(low, fastest, spacing)
    lead_speed, low, high = restricted(lead, piece)
    bottom, top = _span(low - PADDING - slowest, high + PADDING - slowest, spacing)
    centre, _, furthest = restricted(gap, piece)
    fastest = _fastest(bounds, furthest, fastest, high + PADDING) + PADDING
    if right >= gaps.shape[1] or top >= len(gaps) or fastest > (gaps.shape[1] - 1) * spacing:
        return False
    near, far = gaps[bottom], gaps[top]
    across = 0.5 * (near[right] - near[left] + far[right] - far[left]) / (right - left)
    up = 0.5 * (far[left] - near[left] + far[right] - near[right]) / (top - bottom)
    least, most = math.inf, -math.inf
    for row in range(bottom, top + 1):
        for column in range(left, right + 1):
            above = gaps[row, column] - across * column - up * row
            least, most = min(least, above), max(most, above)
    across, up, bent = across / spacing, up / spacing, 0.5 * (most - least)
    loose = gap[REST] + abs(across) * own[REST] + abs(up) * (lead[REST] + PADDING)
    spread = bent + loose + _ROUNDING * (1 + 0.01 * abs(centre))
    for at in range(MULTIPLES, MULTIPLES + piece.shape[1]):
        spread += abs(gap[at] - across * own[at] - up * lead[at]) * piece[1, at - MULTIPLES]
    centre -= across * own_speed + up * (lead_speed - slowest) + most - bent
    # What is sure of the centre counts against the part of the spread that smaller pieces would not have.
    before = found[LOOSE] + found[BENT]
    if found[SPREAD] and not (centre - loose - bent) / (spread - loose - bent) > (found[CENTRE] - before) / (
        found[SPREAD] - before
    ):
        return False
    found[CENTRE], found[SPREAD], found[LOOSE], found[BENT] = centre, spread, loose, bent
    found[BY_OWN], found[BY_LEAD] = across, up
    return True


@kernel
def compare_all(
    found: Floats,
    chosen: Integers,
    pieces: Floats,
    bounds: Floats,
    tries: Integers,
    told: Floats,
    room: int,
    gaps: Floats,
    slowest: float,
    spacing: float,
) -> None:
    """`tries` has each piece's cell, and the first and last sample to try."""
    for index in chosen:
        own, (cell, first, last) = found[index], tries[index]
        for sample in range(first, last + 1):
            forms = told[cell, ONCE + EACH * sample :]
            if own[CENTRE] > own[SPREAD] or not forms[GAP, KNOWN]:
                break
            bounded = forms[OWN_SPEED, REST] + forms[LEAD_SPEED, REST] + forms[GAP, REST] < 1e4
            if (
                bounded
                and forms[room, LEAST] > 0
                and _compare(own, forms, pieces[index], bounds[index], gaps, slowest, spacing)
            ):
                own[SAMPLE] = sample


@kernel
def restrict_all(ends: Floats, pieces: Floats, cells: Integers, told: Floats) -> None:
    """(form, low or high, piece), of the forms that are told once."""
    for index in range(len(pieces)):
        for form in range(ONCE):
            _, ends[form, 0, index], ends[form, 1, index] = restricted(
                told[cells[index], form], pieces[index]
            )
