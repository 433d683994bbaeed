"""How wrong the true positives are, and how much the oracle has left out."""

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.objects import SIZE, VELOCITY
from roadtest.perception.engine import Judgement
from roadtest.perception.indexing import Index, rows_of
from roadtest.perception.matching.distances import centre, velocity_difference
from roadtest.perception.matching.overlap import over_union
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, Sums, ratio
from roadtest.perception.rules.ledger import of_classes
from roadtest.perception.scene.boxes import Boxes, wrapped

_AT_ONCE = 1 << 15


def pair_errors(judgement: Judgement, reference: Index, output: Index) -> dict[str, Floats]:
    """The errors that the lists' columns allow, for pairs of rows; NaN where a value is unknown."""
    scene, halves = judgement.scene, judgement.oracle.metrics.half_turn_classes

    def heading(first: Boxes, second: Boxes) -> Floats:
        period = np.where(of_classes(first, scene.labels, halves), np.pi, 2 * np.pi)
        return np.abs(wrapped(first["heading"] - second["heading"], period))

    errors = {}
    for name, columns, measure in (
        ("position", ("x", "y"), centre),
        ("size", SIZE, _size),
        ("heading", ("heading",), heading),
        ("velocity", VELOCITY, velocity_difference),
        ("attribute", ("attribute",), _attribute),
    ):
        # The reference's velocity may be estimated, but the output must state its own.
        true = all(scene.reference.given(own) or own in scene.reference for own in columns)
        if true and (all(map(scene.output.given, columns)) or not len(scene.output)):
            errors[name] = np.empty(len(reference))
            for some in (slice(first, first + _AT_ONCE) for first in range(0, len(reference), _AT_ONCE)):
                errors[name][some] = measure(
                    scene.reference.take(reference[some]), scene.output.take(output[some])
                )
    return errors


def _size(first: Boxes, second: Boxes) -> Floats:
    """1 minus the IoU of the two boxes, laid on the same centre and heading."""
    length, width, height = (np.minimum(first[name], second[name]) for name in SIZE)
    return 1 - over_union(
        length * width * height, *(own["length"] * own["width"] * own["height"] for own in (first, second))
    )


def _attribute(first: Boxes, second: Boxes) -> Floats:
    true, stated = (
        own.source.table["attribute"].gather(own["row"]).cast(str).fill_null("") for own in (first, second)
    )
    return np.where((true == "").to_numpy(), np.nan, (true != stated).to_numpy())


def ignored_objects(judgement: Judgement, side: int) -> Mask:
    """The rows that do not count, without those that only mark an area."""
    markers = judgement.oracle.markers
    return ~judgement.counted[side] & ~of_classes(
        judgement.scene.lists[side], judgement.scene.labels, markers
    )


class Errors:
    def __init__(self, judgement: Judgement) -> None:
        reference, output = judgement.scene.lists
        self._found = rows_of(judgement.matched[REFERENCE])
        partner = judgement.matches.reference_partner[self._found]
        self._errors = {
            f"{name}_error": own for name, own in pair_errors(judgement, self._found, partner).items()
        }
        if "latency" in output:
            self._errors["latency"] = output["latency"][partner]
        self._wrong_class = self._found[reference["group"][self._found] != output["group"][partner]]
        self._ignored = [ignored_objects(judgement, side) for side in (REFERENCE, OUTPUT)]

    def tally(self, cells: Cells) -> Sums:
        found = cells.of(REFERENCE, self._found)
        sums = {
            "wrong_class": cells.sum(REFERENCE, self._wrong_class),
            "ignored_references": cells.sum(REFERENCE, self._ignored[REFERENCE]),
            "ignored_outputs": cells.sum(OUTPUT, self._ignored[OUTPUT]),
        }
        for name, values in self._errors.items():
            known = ~np.isnan(values)
            sums[name], sums[f"known {name}"] = (
                cells.add(found, np.where(known, values, 0)),
                cells.add(found, known),
            )
        return sums

    def scores(self, sums: Sums) -> Sums:
        counts = {name: sums[name] for name in ("wrong_class", "ignored_references", "ignored_outputs")}
        return counts | {name: ratio(sums[name], sums[f"known {name}"]) for name in self._errors}
