"""Corridors: the stretches of a map on which a test can be placed, as tables for the engine."""

from dataclasses import dataclass

from roadtest.core.arrays import Floats, Integers

X, Y, HEADING, CURVATURE, PAVED_RIGHT, PAVED_LEFT, SPEED_LIMIT, FIRST_EDGE = range(8)
"""Columns of `Corridors.table`. Lane n lies between the columns FIRST_EDGE + n - 1 and FIRST_EDGE + n."""


@dataclass(frozen=True, slots=True)
class Corridors:
    """All the corridors of a map, each an element of the one-dimensional arrays.

    A corridor is a run of adjacent lanes in one direction of travel. Its coordinates follow its centre
    line, midway between the outer lane edges: `s` is that line's length in the direction of travel,
    and `t` the offset from it, positive to the driver's left. Lane 1 is at the driver's right.

    Row `first_row + i` of the table describes the place `start + i * spacing`, and the last row is
    at `end`. X, Y, HEADING and CURVATURE are the centre line's, with no jump of 2π in HEADING.
    SPEED_LIMIT is the lowest of the lanes', in m/s, and infinite where there is none. The other columns
    are offsets `t`: the two edges of the paved surface, oncoming lanes and shoulders included, and the
    lanes' edges from right to left.
    """

    table: Floats
    first_row: Integers
    rows: Integers
    start: Floats
    end: Floats
    spacing: Floats
    lanes: Integers
    origin: Floats
    """The `s` at which a scenario's 0 m lies; NaN where the generator may choose."""
