"""Reads a road's <planView> into a reference line."""

import numpy as np

from roadtest.core.errors import suggest
from roadtest.road import shapes
from roadtest.road.opendrive.document import MAX_GAP, Node
from roadtest.road.reference_line import ReferenceLine, Segment

MAX_KINK = 0.1  # rad, between two pieces
MAX_TURN = 100.0  # rad, of one piece; a car park's ramp stays well below it
MAX_COORDINATE = 1e9  # m
MAX_LENGTH_ERROR = 0.05  # the share by which a cubic curve may differ from its stated length
MIN_PIECE_LENGTH = 1e-6  # m; exporters leave shorter pieces behind, with meaningless headings
SHAPES = ("line", "arc", "spiral", "poly3", "paramPoly3")
ADDITIONAL_DATA = ("userData", "dataQuality", "include")


def read_reference_line(road: Node, road_length: float) -> ReferenceLine:
    pieces = road.required("planView")[0].required("geometry")
    segments: list[Segment] = []
    owners: list[Node] = []
    end = 0.0
    for piece in sorted(pieces, key=lambda piece: piece.number("s")):
        s, length = piece.number("s"), piece.number("length", low=0)
        if length < MIN_PIECE_LENGTH and (segments or road_length > MAX_GAP):
            continue
        if abs(s - end) > MAX_GAP:
            raise piece.error(
                f"This <geometry> starts at s = {s:g} m, but the pieces before it add up to {end:g} m.",
                f"Each piece must start within {MAX_GAP:g} m of where the last ends.",
            )
        end = s + length
        if end > road_length + MAX_GAP:
            raise piece.error(f"This <geometry> ends at s = {end:g} m, on a road of {road_length:g} m.")
        while segments and segments[-1].s >= s:
            del segments[-1], owners[-1]
        new = _segments(piece, s, max(length, MIN_PIECE_LENGTH))
        segments += new
        owners += [piece] * len(new)
    if end < road_length - MAX_GAP:
        raise road.error(f"The road is {road_length:g} m long, but its geometry ends at s = {end:g} m.")
    line = ReferenceLine.of(segments)
    _check_joints(line, owners[1:])
    return line


def _check_joints(line: ReferenceLine, owners: list[Node]) -> None:
    gaps, kinks = line.mismatches()
    for joint in np.flatnonzero(~((gaps <= MAX_GAP) & (kinks <= MAX_KINK))):
        raise owners[joint].error(
            f"The reference line breaks at s = {line.joints[joint]:g} m, "
            f"with a gap of {gaps[joint]:.3g} m and a kink of {kinks[joint]:.3g} rad.",
            f"Pieces must meet within {MAX_GAP:g} m and {MAX_KINK:g} rad. Check x, y and hdg here, "
            "and the length and shape of the piece before.",
        )


def _segments(piece: Node, s: float, length: float) -> list[Segment]:
    x, y, heading = (piece.number(name, -MAX_COORDINATE, MAX_COORDINATE) for name in ("x", "y", "hdg"))
    start = Segment(s, x, y, heading)
    shape = _shape(piece)
    if shape.tag == "line":
        return [start]
    if shape.tag in ("arc", "spiral"):
        names = ("curvature", "curvature") if shape.tag == "arc" else ("curvStart", "curvEnd")
        first, last = (shape.number(name, -MAX_TURN / length, MAX_TURN / length) for name in names)
        return shapes.spiral(start, length, first, last)
    return _cubic(shape, start, length)


def _shape(piece: Node) -> Node:
    found = [child for child in piece.children() if child.tag not in ADDITIONAL_DATA]
    if len(found) != 1:
        raise piece.error(f"<geometry> holds {len(found)} shapes.", f"Give it one of: {', '.join(SHAPES)}.")
    if found[0].tag not in SHAPES:
        raise found[0].error(f"<{found[0].tag}> is not a known geometry.", suggest(found[0].tag, SHAPES))
    return found[0]


def _cubic(shape: Node, start: Segment, length: float) -> list[Segment]:
    if shape.tag == "poly3":
        curve = np.array([[0, 1, 0, 0], [shape.number(name) for name in "abcd"]])
        last_p = shapes.parameter_at(curve, length)
    else:
        curve = np.array([[shape.number(name + axis) for name in "abcd"] for axis in "UV"])
        p_range = shape.choice("pRange", ("arcLength", "normalized"), "normalized")
        last_p = length if p_range == "arcLength" else 1.0
    true_length = shapes.arc_lengths(curve, np.linspace(0.0, last_p, 17))[-1]
    if true_length < MIN_PIECE_LENGTH / 2 or abs(true_length - length) > MAX_GAP + MAX_LENGTH_ERROR * length:
        raise shape.error(
            f"The curve is {true_length:.6g} m long, but its <geometry> says {length:g} m.",
            "Check the length, the coefficients and, for a <paramPoly3>, pRange.",
        )
    return shapes.cubic(start, length, curve, last_p)
