"""Corridors: the stretches of a map on which a test can be placed, as tables for the engine."""

from dataclasses import dataclass

from roadtest.core.arrays import Floats, Integers

X, Y, HEADING, CURVATURE, PAVED_RIGHT, PAVED_LEFT, FIRST_EDGE = range(7)
"""Columns of `Corridors.table`. Lane n lies between the columns FIRST_EDGE + n - 1 and FIRST_EDGE + n."""


@dataclass(frozen=True, slots=True)
class Corridors:
    """All the corridors of a map, each an element of the one-dimensional arrays.

    A corridor is a longest stretch of one road, in one direction of travel, along which the same
    adjacent driving lanes go on unbroken and are wide enough to drive in. Its coordinates face the
    traffic: `s` grows in the direction of travel, at the rate of OpenDRIVE's s; `t` is the offset
    from the road's reference line, positive to the driver's left; lane 1 is at the driver's right.

    Row `first_row + i` of the table describes the place `start + i * spacing`, and the last row is
    at `end`. X, Y, HEADING and CURVATURE are the reference line's, in the direction of travel, with
    no jump of 2π in HEADING. The other columns are offsets `t`: the two edges of the paved surface,
    oncoming lanes and shoulders included, and then the lanes' edges from right to left.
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
