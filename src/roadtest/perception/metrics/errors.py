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
from roadtest.perception.scene.boxes import wrapped


def pair_errors(judgement: Judgement, reference: Index, output: Index) -> dict[str, Floats]:
    """The errors that the lists' columns allow, for pairs of rows; NaN where a value is unknown."""
    scene, errors = judgement.scene, {}
    first, second = (
        scene.reference.take(reference.astype(np.int64)),
        scene.output.take(output.astype(np.int64)),
    )

    def available(*names: str) -> bool:
        return first.has(*names) and (all(map(second.given, names)) or not len(scene.output))

    if not len(reference):
        wanted = {"position": ("x", "y"), "size": SIZE, "heading": ("heading",), "velocity": VELOCITY}
        errors = {name: np.zeros(0) for name, columns in wanted.items() if available(*columns)}
        if first.given("attribute") and (second.given("attribute") or not len(scene.output)):
            errors["attribute"] = np.zeros(0)
        return errors
    if available("x", "y"):
        errors["position"] = centre(first, second)
    if available(*SIZE):
        common = np.prod([np.minimum(first[name], second[name]) for name in SIZE], axis=0)
        volumes = [own["length"] * own["width"] * own["height"] for own in (first, second)]
        errors["size"] = 1 - over_union(common, *volumes)
    if available("heading"):
        period = np.where(
            of_classes(first, scene.labels, judgement.oracle.metrics.half_turn_classes), np.pi, 2 * np.pi
        )
        errors["heading"] = np.abs(wrapped(first["heading"] - second["heading"], period))
    if available(*VELOCITY):
        errors["velocity"] = velocity_difference(first, second)
    if first.given("attribute") and second.given("attribute"):
        true, stated = (
            own.source.table["attribute"].gather(own["row"]).cast(str).fill_null("")
            for own in (first, second)
        )
        errors["attribute"] = np.where((true == "").to_numpy(), np.nan, (true != stated).to_numpy())
    return errors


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
